//! The promises about state, each as one story.

use std::collections::{BTreeMap, HashMap};

use statecast::{ClientId, EntityId, Replicate, Tick};
use statecast_sim::{Direction, Fate, Sim};

use crate::stage::*;

#[derive(Replicate, Default)]
struct Ledger {
    debts: HashMap<String, u32>,
}

/// One tick of a small game in which entities are born, change in every way, and die.
fn play(sim: &mut Sim, living: &mut Vec<EntityId>, turn: u32) {
    let world = sim.world_mut();
    living.push(world.spawn((score(turn as i32), Bag::default())).unwrap());
    let pick = |stride: u32| living[(turn * stride) as usize % living.len()];
    world.update(pick(3), |score: &mut Score| score.points ^= 1).unwrap();
    world.list_push(pick(5), Bag::ITEMS, turn).unwrap();
    world.insert(pick(7), (label(&turn.to_string()), Aim { target: pick(11) })).unwrap();
    world.insert(pick(13), Ledger { debts: (0..turn % 9).map(|n| (n.to_string(), turn)).collect() }).unwrap();
    if world.has::<Label>(pick(17)) {
        world.remove::<Label>(pick(17)).unwrap();
    }
    if turn % 3 == 2 {
        world.despawn(living.swap_remove(turn as usize * 19 % living.len())).unwrap();
    }
    sim.step();
}

fn played(seed: u64) -> (Sim, ClientId) {
    let (mut sim, client) = seeded_pair(seed, rough().bursts(0.02, 10));
    let mut living = Vec::new();
    (0..200).for_each(|turn| play(&mut sim, &mut living, turn));
    sim.settle();
    (sim, client)
}

#[test]
fn c1_once_writes_stop_a_client_holds_exactly_what_the_server_holds() {
    for seed in 0..10 {
        let (sim, client) = played(seed);
        assert_eq!(sim.replica(client).iter::<Score>().count(), 134);
        assert_eq!(contents(sim.replica(client)), contents(sim.world()), "seed {seed}");
    }
}

#[test]
fn c1_a_value_that_returns_to_the_acknowledged_one_is_still_sent() {
    let (mut sim, client) = pair(perfect());
    let entity = sim.world_mut().spawn(score(1)).unwrap();
    sim.rest();
    sim.filter(client, Direction::ToServer, |_| Fate::Drop);
    for points in [2, 1] {
        sim.world_mut().set(entity, score(points)).unwrap();
        sim.step();
        assert_eq!(sim.replica(client).get(entity), Ok(score(points)));
    }
}

#[test]
fn c2_an_entity_is_always_as_it_was_at_its_confirmed_tick_which_never_goes_back() {
    let (mut sim, client) = pair(rough());
    let entities: Vec<_> = (0..40).map(|_| sim.world_mut().spawn((score(0), file(100, 0))).unwrap()).collect();
    let (mut history, mut confirmed) = (BTreeMap::new(), vec![None; 40]);
    for turn in 1..300 {
        for (index, entity) in entities.iter().enumerate().filter(|(index, _)| turn % (index + 1) < 2) {
            sim.world_mut().set(*entity, score(turn as i32)).unwrap();
            sim.world_mut().set(*entity, file(100, (turn / (index + 1)) as u64)).unwrap();
        }
        let read = |world: &statecast::World, entity| (world.get::<Score>(entity), world.get::<File>(entity));
        let now: Vec<_> = entities.iter().map(|entity| read(sim.world(), *entity)).collect();
        history.insert(sim.server().current_tick(), now);
        sim.step();
        for (index, entity) in entities.iter().enumerate() {
            let tick = sim.client(client).confirmed_tick(*entity);
            assert!(tick >= std::mem::replace(&mut confirmed[index], tick));
            assert!(tick.is_none_or(|tick| read(sim.replica(client), *entity) == history[&tick][index]));
        }
    }
    assert!(confirmed.iter().all(|tick| *tick > Some(Tick::new(300))), "{confirmed:?}");
}

#[test]
fn in_an_idle_world_an_entity_is_confirmed_once_a_second() {
    let (mut sim, client) = pair(perfect());
    let rock = sim.world_mut().spawn(score(1)).unwrap();
    sim.rest();
    for _ in 0..100 {
        let tick = sim.server().current_tick();
        sim.step();
        assert!(tick.get() - sim.client(client).confirmed_tick(rock).unwrap().get() <= 30);
    }
}

#[test]
fn an_entity_at_rest_is_confirmed_at_each_tick_on_which_another_moves() {
    let (mut sim, client) = pair(perfect());
    let [rock, bird] = [1, 1].map(|points| sim.world_mut().spawn(score(points)).unwrap());
    sim.rest();
    for points in 0..100 {
        let tick = sim.server().current_tick();
        sim.world_mut().set(bird, score(points)).unwrap();
        sim.step();
        assert_eq!(sim.client(client).confirmed_tick(rock), Some(tick));
    }
}

#[test]
fn silence_after_a_lost_packet_confirms_nothing_until_the_loss_is_repaired() {
    let (mut sim, client) = pair(distant());
    let rock = sim.world_mut().spawn(score(1)).unwrap();
    sim.rest();
    let moved_at = Some(sim.server().current_tick());
    sim.world_mut().set(rock, score(2)).unwrap();
    sim.filter(client, Direction::ToClient, |_| Fate::Drop);
    sim.step();
    sim.release(client, Direction::ToClient);
    sim.run_until(|sim| {
        let has_moved = sim.replica(client).get(rock) == Ok(score(2));
        assert_eq!(sim.client(client).confirmed_tick(rock) >= moved_at, has_moved);
        has_moved
    });
}

/// How often a client sees coins in neither or both of two purses, too large to share a packet, that trade them.
fn torn_trades(trade: impl Fn(&mut Sim, [EntityId; 2])) -> usize {
    let (mut sim, client) = pair(rough());
    let purses = [0, 1].map(|salt| sim.world_mut().spawn((score(0), file(800, salt))).unwrap());
    sim.rest();
    let torn = |turn: &i32| {
        if turn % 4 == 0 {
            sim.world_mut().insert(purses[0], (score(*turn), file(800, *turn as u64))).unwrap();
            sim.world_mut().insert(purses[1], (score(-turn), file(800, *turn as u64))).unwrap();
            trade(&mut sim, purses);
        }
        sim.step();
        purses.iter().map(|purse| sim.replica(client).get::<Score>(*purse).unwrap().points).sum::<i32>() != 0
    };
    let count = (1..300).filter(torn).count();
    sim.settle();
    assert_eq!(sim.replica(client).get(purses[0]), Ok(score(296)));
    count
}

#[test]
fn c2_tied_entities_change_in_the_same_step_where_untied_ones_do_not() {
    assert_ne!(torn_trades(|_, _| {}), 0);
    assert_eq!(torn_trades(|sim, purses| _ = sim.world_mut().tie(&purses).unwrap()), 0);
}

#[test]
fn c2_a_tie_that_ends_at_once_still_makes_that_ticks_change_atomic() {
    let briefly = |sim: &mut Sim, purses: [EntityId; 2]| {
        let tie = sim.world_mut().tie(&purses).unwrap();
        sim.world_mut().untie(tie);
    };
    assert_eq!(torn_trades(briefly), 0);
}

#[test]
fn c4_every_entity_appears_then_changes_then_disappears_with_a_reason() {
    let (mut sim, client) = pair(rough());
    sim.watch::<Score>();
    sim.watch::<Bag>();
    let mut living = Vec::new();
    (0..200).for_each(|turn| play(&mut sim, &mut living, turn));
    sim.settle();
    sim.set_link(client, perfect());
    sim.server_mut().kick(client, "closing time");
    sim.run(10);

    let mut lives = BTreeMap::<String, Vec<String>>::new();
    for line in sim.told(client) {
        let (entity, what) = line.split_once(' ').unwrap();
        lives.entry(entity.into()).or_default().push(what.into());
    }
    assert_eq!(lives.remove("1:1"), Some(lines!["disconnected"]), "the controller");
    assert!(lives.len() > living.len());
    for (entity, life) in lives {
        let end = if living.iter().any(|alive| alive.to_string() == entity) { "disconnected" } else { "despawned" };
        let [first, changes @ .., last] = &life[..] else { panic!("{entity}: {life:?}") };
        assert_eq!((first.as_str(), last.as_str()), ("appeared", end));
        assert!(changes.iter().all(|change| change.contains(' ')), "{entity}: {life:?}");
    }
}

#[test]
fn c5_a_reference_to_a_despawned_entity_never_reaches_another() {
    let (mut sim, client) = pair(rough());
    let prey = sim.world_mut().spawn(score(1)).unwrap();
    let hunter = sim.world_mut().spawn(Aim { target: prey }).unwrap();
    sim.settle();
    sim.world_mut().despawn(prey).unwrap();
    for _ in 0..200 {
        assert_ne!(sim.world_mut().spawn(score(2)), Ok(prey));
        sim.step();
    }
    for world in [sim.world(), sim.replica(client)] {
        assert_eq!(world.get(hunter), Ok(Aim { target: prey }));
        assert!(!world.contains(prey));
    }
}

#[test]
fn c8_a_late_joiner_and_one_back_from_an_outage_end_like_one_who_saw_it_all() {
    let (mut sim, steady) = pair(perfect());
    let (absent, mut late, mut living) = (sim.join(rough()), None, Vec::new());
    for turn in 0..300 {
        match turn {
            50 => sim.set_link(absent, perfect().loss(1.0)),
            200 => late = Some(sim.add_client(rough())),
            290 => sim.set_link(absent, rough()),
            _ => {}
        }
        play(&mut sim, &mut living, turn);
    }
    sim.settle();
    assert_eq!(sim.replica(steady).iter::<Score>().count(), living.len());
    assert_eq!(contents(sim.replica(absent)), contents(sim.replica(steady)));
    assert_eq!(contents(sim.replica(late.unwrap())), contents(sim.replica(steady)));
}

#[test]
fn c11_the_same_calls_and_seed_give_the_same_bytes_even_from_hash_maps() {
    let bytes = |seed| {
        let (sim, client) = played(seed);
        [Direction::ToClient, Direction::ToServer].map(|direction| sim.sent(client, direction).to_vec())
    };
    assert!(bytes(1) == bytes(1));
    assert!(bytes(1) != bytes(2));
}
