//! Seeded games in which users come and go over lossy links, trade and ride on each other, and the server is killed.
//! The world is compared with a [`Ledger`] after every move, and the contract is checked on every step.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use statecast::{Admission, ClientId, EntityId, ErrorKind, LeavePolicy, Server, ServerEvent, ServerSettings};
use statecast_save::{Persist, Save, SaveSettings};
use statecast_sim::{LinkSettings, Sim};

use super::ledger::{Ledger, Thing, Things};
use super::{Chest, chest, place};
use crate::support::dice;

const USERS: [&str; 3] = ["ann", "bob", "cat"];

/// One run of the server.
struct Run {
    sim: Sim,
    save: Save,
    clients: BTreeMap<&'static str, ClientId>,
}

impl Run {
    /// It takes a checkpoint only when told to.
    fn open(path: &Path, policy: LeavePolicy, seed: u64) -> Run {
        let mut server = Server::new(ServerSettings::default().admission(Admission::Ask).leave_policy(policy)).unwrap();
        server.world_mut().register::<Chest>().unwrap();
        let save = Save::open(&mut server, path, SaveSettings::default().interval(Duration::from_secs(3600))).unwrap();
        let mut sim = Sim::with_server(server, seed);
        sim.check_contract();
        Run { sim, save, clients: BTreeMap::new() }
    }

    fn step(&mut self) {
        self.save.update(self.sim.server_mut());
        self.sim.step();
    }

    /// Returns the new controller, and whether the save knew the user.
    fn join(&mut self, user: &'static str) -> (EntityId, bool) {
        let client = self.sim.add_client(LinkSettings::default().delay(Duration::from_millis(40)).loss(0.1));
        let has_applied =
            |event: &ServerEvent| matches!(event, ServerEvent::Applied { client: it, .. } if *it == client);
        self.sim.run_until(|sim| sim.server_events().iter().any(has_applied));
        self.clients.insert(user, client);
        let server = self.sim.server_mut();
        server.admit(client, Some(user)).unwrap();
        (server.controller(client).unwrap(), self.save.welcome(server, client).unwrap())
    }

    /// What the ledger has, but for the pawn of a controller with no client, which cannot be asked for.
    #[track_caller]
    fn assert_is(&self, ledger: &Ledger, when: &str) {
        let (server, world) = (self.sim.server(), self.sim.world());
        let read = |entity| {
            let user = USERS.into_iter().find(|user| self.save.user_of(entity) == Some(user));
            let expected = || ledger.world.get(&entity)?.pawn;
            Thing {
                coins: world.get::<Chest>(entity).map_or(0, |chest| chest.coins),
                persists: world.get::<Persist>(entity).is_ok() || world.is_controller(entity),
                parent: world.parent(entity),
                owner: world.owner(entity),
                pawn: user.and_then(|user| self.clients.get(user).map_or_else(expected, |it| server.pawn(*it))),
                user,
            }
        };
        let things: Things = world.entities().map(|entity| (entity, read(entity))).collect();
        for entity in things.keys().chain(ledger.world.keys()) {
            assert_eq!(things.get(entity), ledger.world.get(entity), "{when}, entity {entity}");
        }
        let is_kept = |user| ledger.away.contains_key(user) || ledger.controller(user).is_some();
        assert_eq!(USERS.map(|user| self.save.has_user(user)), USERS.map(is_kept), "{when}");
    }
}

/// Whether a link was made. Only a cycle may prevent it.
fn is_linked(outcome: Result<(), statecast::Error>) -> bool {
    outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Cycle, "{error}")).is_ok()
}

fn write(run: &mut Run, ledger: &mut Ledger, user: &str, roll: &mut impl FnMut(u64) -> u64) {
    let all: Vec<_> = ledger.world.keys().copied().collect();
    let mut pick = || all.get(roll(all.len() as u64 + 1) as usize).copied();
    let (item, other) = (pick().filter(|entity| ledger.world[entity].user.is_none()), pick());
    let (server, coins) = (run.sim.server_mut(), roll(1000) as u32);
    match (roll(12), item, other, run.clients.get(user)) {
        (0..3, Some(item), ..) if is_linked(server.world_mut().set_owner(item, other)) => ledger.set_owner(item, other),
        (3..6, Some(item), ..) if is_linked(server.world_mut().set_parent(item, other)) => {
            ledger.thing(item).parent = other;
        }
        (6..8, Some(item), _, Some(&client)) => {
            server.possess(client, item).unwrap();
            ledger.possess(server.controller(client).unwrap(), item);
        }
        (8, Some(item), ..) => {
            server.world_mut().despawn(item).unwrap();
            ledger.despawn(item);
        }
        (9.., _, Some(entity), _) => {
            server.world_mut().insert(entity, chest(coins)).unwrap();
            ledger.thing(entity).coins = coins;
        }
        _ if all.len() < 12 => {
            let (world, persists) = (server.world_mut(), roll(5) > 0);
            let entity = if persists { world.spawn((chest(coins), Persist)) } else { world.spawn(chest(coins)) };
            ledger.world.insert(entity.unwrap(), Thing { coins, persists, ..Thing::default() });
        }
        _ => {}
    }
}

/// Returns how many entities came back with users, besides their controllers.
fn play(seed: u64) -> usize {
    let ((_folder, path), mut roll) = (place(), dice(seed));
    let policy = [LeavePolicy::Despawn, LeavePolicy::Despawn, LeavePolicy::ToServer, LeavePolicy::Keep];
    let policy = policy[seed as usize % policy.len()];
    let (mut run, mut returned) = (Run::open(&path, policy, seed), 0);
    let (mut ledger, mut on_disk) = (Ledger::default(), Ledger::default());
    for turn in 0..400 {
        let (user, action) = (USERS[roll(3) as usize], roll(100));
        let when = format!("seed {seed}, {policy:?}, turn {turn}, action {action} of {user}");
        match action {
            // For a user who is here, this is a second login.
            0..8 => {
                returned += ledger.away.get(user).map_or(0, |things| things.len() - 1);
                let (controller, is_known) = run.join(user);
                assert_eq!(is_known, ledger.join(user, controller), "{when}");
            }
            8..13 => {
                run.clients.remove(user).into_iter().for_each(|client| run.sim.server_mut().kick(client, "bye"));
                (0..2).for_each(|_| run.step());
                ledger.leave(user, policy);
            }
            13..17 => {
                run.save.flush(run.sim.server_mut()).unwrap();
                on_disk = ledger.clone();
            }
            17..19 => {
                run.sim.converge();
                let Run { mut sim, save, .. } = run;
                if action == 17 {
                    save.close(sim.server_mut()).unwrap();
                    on_disk = ledger;
                } else {
                    drop(save);
                }
                (run, ledger) = (Run::open(&path, policy, seed + turn), on_disk.clone());
                ledger.reopen(policy);
            }
            19 if ledger.away.remove(user).is_some() => run.save.forget_user(run.sim.server_mut(), user),
            20..35 => run.step(),
            _ => write(&mut run, &mut ledger, user, &mut roll),
        }
        run.assert_is(&ledger, &when);
    }
    run.sim.converge();
    returned
}

fn check(seeds: std::ops::Range<u64>) {
    let returned: usize = seeds.clone().map(play).sum();
    assert!(returned >= seeds.count(), "only {returned} entities came back with users");
}

#[test]
fn c8_users_who_leave_at_random_or_outlive_a_kill_come_back_to_what_they_had() {
    check(0..40);
}

#[test]
#[ignore = "takes minutes"]
fn c8_users_come_back_to_what_they_had_in_many_more_games() {
    check(40..3000);
}
