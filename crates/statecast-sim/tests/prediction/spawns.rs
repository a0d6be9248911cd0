use statecast::{ClientEvent, ClientId, Departure, EntityId, ServerSettings, WorldEvent};
use statecast_sim::Sim;

use crate::arena::*;

fn shots(sim: &Sim, client: ClientId) -> Vec<EntityId> {
    sim.client(client).world().iter::<Shot>().map(|shot| shot.0).collect()
}

fn story(sim: &Sim, client: ClientId) -> Vec<String> {
    let line = |event: &ClientEvent| match event {
        ClientEvent::World(WorldEvent::Appeared { .. }) => Some("Appeared".into()),
        ClientEvent::World(WorldEvent::Disappeared { reason, .. }) => Some(format!("{reason:?}")),
        ClientEvent::SpawnPaired { .. } => Some("Paired".into()),
        _ => None,
    };
    sim.events(client).iter().filter_map(line).collect()
}

#[test]
fn a_predicted_shot_shows_at_once_and_hands_over_to_the_servers_without_a_hitch() {
    let (mut sim, mut game, client, _) = start(slow());
    game.tap(FIRE);
    let mut path = Vec::new();
    for _ in 0..20 {
        sim.play(&mut game, 1);
        let [shot] = shots(&sim, client)[..] else { panic!("there must be exactly one shot") };
        let flown = sim.client(client).predicted_tick().unwrap().get() - game.sounds[0].get();
        assert_eq!(x(sim.client(client).world(), shot), 2.0 * flown as f32);
        path.push(shot);
    }
    let real = sim.world().iter::<Shot>().next().unwrap().0;
    let paired = |event: &ClientEvent| matches!(event, ClientEvent::SpawnPaired { predicted, entity, .. } if (*predicted, *entity) == (path[0], real));
    assert!(path[0] != real && path[19] == real && sim.events(client).iter().any(paired));
    sim.play(&mut game, 30);
    assert_eq!(story(&sim, client), ["Appeared", "Paired", "Replaced", "Appeared", "Despawned"]);
    assert_eq!((game.rollbacks.len(), game.sounds.len()), (0, 1));
}

#[test]
fn a_shot_that_the_server_does_not_fire_is_withdrawn_even_over_budget() {
    for crowd in [0, 300] {
        let (mut sim, mut game, client, _) = start_with(ServerSettings::default().budget(Some(1500)), slow());
        let crowd: Vec<_> = (0..crowd).map(|_| sim.world_mut().spawn(Health(0)).unwrap()).collect();
        game.is_truce = true;
        game.tap(FIRE);
        for tick in 0..26 {
            (1..)
                .zip(&crowd)
                .for_each(|(salt, id)| sim.world_mut().set(*id, Health((tick + salt) * salt * 7919)).unwrap());
            sim.play(&mut game, 1);
            assert!(tick > 3 || shots(&sim, client).len() == 1);
        }
        assert_eq!(shots(&sim, client), []);
        let is_withdrawn = |event: &&ClientEvent| {
            matches!(event, ClientEvent::World(WorldEvent::Disappeared { reason: Departure::Mispredicted, .. }))
        };
        assert_eq!(sim.events(client).iter().filter(is_withdrawn).count(), 1);
    }
}

#[test]
fn replays_on_every_tick_neither_spawn_a_shot_again_nor_play_its_sound_again() {
    let (mut sim, mut game, client, pawn) = start(slow().jitter(ms(10)));
    game.press(FIRE);
    for points in 0..120 {
        if points == 60 {
            game.press(STILL);
        }
        sim.world_mut().set(pawn, Health(points)).unwrap();
        sim.play(&mut game, 1);
    }
    let fired = sim.world().get::<Gun>(pawn).unwrap().fired as usize;
    assert!(fired >= 20 && game.rollbacks.len() > 100);
    let count = |word: &str| story(&sim, client).iter().filter(|line| *line == word).count();
    assert_eq!(
        [game.sounds.len(), count("Paired"), count("Appeared"), count("Mispredicted")],
        [fired, fired, 2 * fired, 0]
    );
}

#[test]
fn a_shot_that_a_correction_puts_off_keeps_its_stand_in_and_its_one_sound() {
    let (mut sim, mut game, client, pawn) = start(slow());
    let first = sim.client(client).predicted_tick().unwrap().get() + 2;
    game.script = Box::new(move |tick| if (first..first + 3).contains(&tick) { FIRE } else { STILL });
    let wait = first - 1 - sim.server().current_tick().get();
    sim.play(&mut game, wait);
    sim.world_mut().set(pawn, Gun { cooldown: 2, fired: 0 }).unwrap();
    sim.play(&mut game, 20);
    assert_eq!((game.rollbacks.len(), game.sounds.len()), (1, 1));
    assert_eq!(story(&sim, client), ["Appeared", "Paired", "Replaced", "Appeared"]);
}

#[test]
fn an_effect_that_only_a_replay_comes_to_is_played_once() {
    let (mut sim, mut game, client, pawn) = start(slow());
    sim.world_mut().set(pawn, Gun { cooldown: 200, fired: 0 }).unwrap();
    sim.play(&mut game, 20);
    sim.world_mut().set(pawn, Gun::default()).unwrap();
    game.tap(FIRE);
    sim.play(&mut game, 1);
    assert_eq!(game.sounds, []);
    sim.play(&mut game, 20);
    assert_eq!((game.sounds.len(), shots(&sim, client).len()), (1, 1));
}

#[test]
fn a_shot_that_ends_before_the_server_is_heard_does_not_come_back() {
    let (mut sim, mut game, client, _) = start(slow());
    game.shot_life = 1;
    game.tap(FIRE);
    sim.play(&mut game, 4);
    for _ in 0..20 {
        assert_eq!(shots(&sim, client), []);
        sim.play(&mut game, 1);
    }
    assert_eq!((sim.client(client).world().len(), game.rollbacks.len()), (sim.world().len(), 0));
}

#[test]
fn another_players_shot_is_neither_paired_nor_predicted() {
    let (mut sim, mut game, first, _) = start(slow());
    let (second, _) = enter(&mut sim, slow());
    sim.play(&mut game, 60);
    let tick = sim.server().current_tick().get() + 12;
    game.script = Box::new(move |now| if now == tick { FIRE } else { STILL });
    sim.play(&mut game, 25);
    for client in [first, second] {
        let (own, all) = (sim.client(client), shots(&sim, client));
        assert!(all.len() == 2 && all.iter().all(|shot| own.is_predicted(*shot) == own.owns(*shot)));
        assert_eq!(story(&sim, client).iter().filter(|line| *line == "Paired").count(), 1);
    }
}
