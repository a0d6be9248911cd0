//! Seeded games of random links, stalls and meddling by the server, with a checker on every step.
//!
//! `STATECAST_SEEDS=0..2000` runs other seeds.

use std::collections::{BTreeMap, BTreeSet};

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{
    Cause, Client, ClientEvent, ClientId, EntityId, Error, Scope, Server, ServerSettings, Step, Tick, Time, Visibility,
    WorldEvent,
};
use statecast_sim::{Game, LinkSettings, Sim};

use crate::arena::*;

struct Dice(SplitMix64);

impl Dice {
    fn below(&mut self, end: u64) -> u64 {
        self.0.next_u64() % end
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }

    fn link(&mut self) -> LinkSettings {
        let link =
            LinkSettings::default().delay(ms(self.pick(&[0, 5, 40, 75, 200]))).jitter(ms(self.pick(&[0, 20, 80])));
        let link = link.loss(self.pick(&[0.0, 0.05, 0.3])).duplication(self.pick(&[0.0, 0.2]));
        link.reordering(self.pick(&[0.0, 0.1]), ms(150)).max_datagram(self.pick(&[400, 1100]))
    }
}

/// The arena, with what each side has done so far.
struct Checked {
    arena: Arena,
    /// Each input that a client ever made for a tick, newest last. A client makes another only after a reset.
    made: BTreeMap<(ClientId, Tick), Vec<Move>>,
    /// The tick that each client must step next.
    next: BTreeMap<ClientId, u64>,
    truth: BTreeMap<(EntityId, Tick), f32>,
    here: BTreeMap<ClientId, BTreeSet<EntityId>>,
}

impl Game for Checked {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        for (step, input) in server.inputs::<Move>()?.into_iter().filter(|(step, _)| !step.is_missing) {
            assert!(self.made[&(step.client, step.tick)].contains(&input), "an input that was never made");
        }
        self.arena.tick(server)?;
        let tick = server.current_tick();
        self.truth.extend(server.world().iter::<Body>().map(|(entity, body)| ((entity, tick), body.x)));
        Ok(())
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        assert_eq!(self.next.insert(step.client, step.tick.get() + 1), Some(step.tick.get()), "a tick out of turn");
        self.arena.step(client, step)?;
        let (input, made) = (client.input()?, self.made.entry((step.client, step.tick)).or_default());
        match (step.is_replay, step.is_missing) {
            (false, _) => made.push(input),
            (true, false) => assert_eq!(made.last(), Some(&input), "a replay with another input"),
            (true, true) => assert_eq!(input, STILL),
        }
        Ok(())
    }

    fn roll_back(&mut self, client: &mut Client, to: Tick, cause: Cause) -> Result<(), Error> {
        let next = client.id().and_then(|id| self.next.insert(id, to.get() + 1));
        assert!(cause == Cause::Reset || next > Some(to.get()), "a rollback into the future");
        // What the server has confirmed for that very tick must now be what the world reads.
        for entity in client.predicted().filter(|entity| client.confirmed_tick(*entity) == Some(to)) {
            if let Some(truth) = self.truth.get(&(entity, to)) {
                assert_eq!(x(client.world(), entity), *truth, "{entity} after {cause:?}");
            }
        }
        self.arena.roll_back(client, to, cause)
    }

    fn client_event(&mut self, id: ClientId, _: &Client, event: &ClientEvent) -> Result<(), Error> {
        let here = self.here.entry(id).or_default();
        match event {
            ClientEvent::World(WorldEvent::Appeared { entity, .. }) => assert!(here.insert(*entity), "{event:?}"),
            ClientEvent::World(WorldEvent::Disappeared { entity, .. }) => assert!(here.remove(entity), "{event:?}"),
            ClientEvent::SpawnPaired { predicted, .. } => assert!(here.contains(predicted), "{event:?}"),
            ClientEvent::Disconnected { reason, .. } => panic!("client {id} was disconnected: {reason}"),
            _ => {}
        }
        Ok(())
    }

    fn draw(&mut self, client: &Client, _: Time) -> Result<(), Error> {
        for entity in client.predicted().filter(|entity| client.world().has::<Body>(*entity)) {
            assert!(client.shown::<Body>(entity)?.x.is_finite());
        }
        Ok(())
    }
}

fn meddle(sim: &mut Sim, game: &mut Checked, dice: &mut Dice, clients: &[ClientId]) {
    let mut things: Vec<EntityId> = sim.world().iter::<Body>().map(|thing| thing.0).collect();
    things.push(sim.world_mut().spawn((Body::default(), Gun::default(), Seat::default())).unwrap());
    let (client, thing) = (dice.pick(clients), dice.pick(&things));
    // A move that is refused, as many are on a client that lacks the entity, changes nothing.
    match dice.below(16) {
        0 => sim.set_link(client, dice.link()),
        1 => sim.freeze(client, ms(dice.pick(&[50, 300, 2500]))),
        2 => sim.stall_server(ms(dice.pick(&[50, 300, 2500]))),
        3 => sim.set_frame_rate(client, Some(dice.pick(&[15.0, 60.0, 144.0]))),
        4 | 5 => sim.world_mut().update(thing, |body: &mut Body| body.x += 7.0).unwrap(),
        6 if !sim.world().has::<Shot>(thing) => sim.server_mut().possess(client, thing).unwrap(),
        7 => sim.world_mut().despawn(thing).unwrap(),
        8 => _ = sim.client_mut(client).predict(thing, dice.pick(&[None, Some(true), Some(true), Some(false)])),
        9 => sim.client_mut(client).set_scope(dice.pick(&[Scope::Owned, Scope::Pawn])),
        10 => sim.server_mut().set_visibility(thing, Visibility::OwnerOnly).unwrap(),
        11 => game.arena.is_truce ^= true,
        12 => _ = sim.world_mut().remove::<Gun>(thing),
        13 => sim.server_mut().set_authority(thing, dice.pick(&[None, Some(client)])).unwrap(),
        14 => _ = sim.server_mut().resync(client),
        _ => {}
    }
    let (salt, seat) = (dice.below(1000), dice.pick(&[EntityId::NONE, EntityId::NONE, thing]));
    game.arena.script = Box::new(move |tick| Move { fire: (tick + salt) % 9 < 3, board: seat, ..weaving(tick + salt) });
}

fn run(seed: u64) {
    let mut dice = Dice(SplitMix64::seed_from_u64(seed));
    let settings = ServerSettings::default().tick_rate(dice.pick(&[20.0, 30.0, 60.0])).timeout(ms(60_000));
    let settings = settings.send_rate(dice.pick(&[None, None, Some(10.0)])).budget(dice.pick(&[None, Some(2000)]));
    let mut sim = empty(settings.first_tick(Tick::new(dice.pick(&[1, 16_000]))), seed);
    let (made, next, truth, here) = Default::default();
    let mut game = Checked { arena: Arena::new(), made, next, truth, here };
    game.arena.shot_life = dice.pick(&[0, 3, 20]);
    sim.check_replays();
    let clients: Vec<ClientId> = (0..=dice.below(3)).map(|_| sim.add_client(dice.link())).collect();
    while sim.server().clients().count() < clients.len() {
        sim.play(&mut game, 1);
    }
    for &client in &clients {
        let pawn = sim.world_mut().spawn((Body::default(), Gun::default())).unwrap();
        sim.server_mut().possess(client, pawn).unwrap();
    }
    for _ in 0..40 {
        meddle(&mut sim, &mut game, &mut dice, &clients);
        sim.play(&mut game, 1 + dice.below(15));
    }

    // Once the links are good and everyone stands still, each client must hold just what the server does.
    clients.iter().for_each(|client| sim.set_link(*client, slow()));
    game.arena.press(STILL);
    sim.play(&mut game, 400);
    game.arena.forget();
    sim.play(&mut game, 60);
    game.arena.rollbacks.retain(|rollback| rollback.1 != Cause::Asked);
    assert_eq!((game.arena.missing(), &game.arena.rollbacks[..]), (0, &[][..]));
    for client in clients.iter().map(|id| sim.client(*id)) {
        assert_eq!(client.world().entities().collect::<BTreeSet<_>>(), game.here[&client.id().unwrap()]);
        for entity in client.world().entities() {
            let state = |world: &statecast::World| {
                let moving = (world.get::<Body>(entity).ok(), world.get::<Gun>(entity).ok());
                (world.contains(entity), moving, world.get::<Seat>(entity).ok(), world.get::<Riding>(entity).ok())
            };
            assert_eq!(state(client.world()), state(sim.world()), "{entity}");
        }
    }
}

#[test]
fn c1_predicting_clients_step_in_turn_and_end_up_with_the_servers_state() {
    let seeds = std::env::var("STATECAST_SEEDS").unwrap_or("0..60".into());
    let bounds = seeds.split_once("..").and_then(|(first, end)| first.parse::<u64>().ok().zip(end.parse().ok()));
    let (first, end) = bounds.expect("STATECAST_SEEDS is a range such as 0..2000");
    let failed: Vec<u64> = (first..end).filter(|seed| std::panic::catch_unwind(|| run(*seed)).is_err()).collect();
    assert_eq!(failed, [0; 0], "these seeds failed");
}
