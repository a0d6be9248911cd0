//! Spawning, reading and writing, thresholds, forced and local values, and triggers.

use statecast::{EntityId, ErrorKind, Replicate, Trigger};
use statecast_sim::{Direction, LinkSettings, Sim};

use crate::stage::*;

/// A watched score of 10 that the client already has.
fn scored(link: LinkSettings) -> (Sim, statecast::ClientId, EntityId) {
    let (mut sim, client) = pair(link);
    sim.watch::<Score>();
    let entity = sim.world_mut().spawn(score(10)).unwrap();
    sim.rest();
    (sim, client, entity)
}

#[test]
fn components_come_and_go_and_iteration_follows() {
    let (mut sim, client) = pair(rough());
    let [a, b, c] = [1, 2, 3].map(|points| sim.world_mut().spawn(score(points)).unwrap());
    sim.settle();
    let world = sim.world_mut();
    world.insert(a, label("first")).unwrap();
    world.update(a, |score: &mut Score| score.points *= 10).unwrap();
    world.remove::<Score>(b).unwrap();
    world.despawn(c).unwrap();
    sim.settle();
    for world in [sim.world(), sim.replica(client)] {
        assert_eq!(world.iter::<Score>().collect::<Vec<_>>(), [(a, score(10))]);
        assert_eq!(world.iter::<Label>().collect::<Vec<_>>(), [(a, label("first"))]);
        assert!(world.contains(b) && !world.contains(c));
    }
}

#[test]
fn a_component_that_comes_back_keeps_nothing_from_before() {
    let (mut sim, client) = pair(perfect());
    let entity = sim.world_mut().spawn((score(5), label("old"), Bag { items: vec![1, 2] })).unwrap();
    sim.rest();
    sim.hold(client, Direction::ToClient);
    sim.world_mut().remove::<Score>(entity).unwrap();
    sim.world_mut().remove::<Label>(entity).unwrap();
    sim.world_mut().remove::<Bag>(entity).unwrap();
    sim.step();
    sim.take_held(client, Direction::ToClient);
    sim.release(client, Direction::ToClient);
    sim.world_mut().insert(entity, (score(0), label(""), Bag::default())).unwrap();
    sim.settle();
    let replica = sim.replica(client);
    assert_eq!(replica.get(entity), Ok(score(0)));
    assert_eq!((replica.get(entity), replica.get(entity)), (Ok(label("")), Ok(Bag::default())));
}

#[test]
fn d6_a_real_change_is_told_on_both_sides_and_an_equal_write_is_not_even_sent() {
    let (mut sim, client, entity) = scored(perfect());
    assert_eq!(sim.cost(client, |world| world.set(entity, score(10)).unwrap()), 0);
    assert_eq!((sim.told_server(), sim.told(client)), (lines![], lines![]));

    sim.world_mut().set(entity, score(11)).unwrap();
    sim.settle();
    assert_eq!(sim.told_server(), lines!["{entity} points 10 -> 11"]);
    assert_eq!(sim.told(client), sim.told_server());
}

#[test]
fn d6_only_the_server_writes() {
    let (mut sim, client, entity) = scored(perfect());
    let replica = sim.client_mut(client).world_mut();
    assert_refused(replica.set_field(entity, Score::POINTS, 99), ErrorKind::NotAllowed, "Score.points");
    assert_refused(replica.set(entity, score(99)), ErrorKind::NotAllowed, "Score");
    assert_refused(replica.despawn(entity), ErrorKind::NotAllowed, "server");
    assert_eq!(replica.get(entity), Ok(score(10)));
}

#[test]
fn d7_a_local_value_on_the_server_is_silent_and_makes_the_next_write_a_change() {
    let (mut sim, client, entity) = scored(rough());
    sim.world_mut().set_local(entity, Score::POINTS, 7).unwrap();
    let newcomer = sim.join(perfect());
    sim.settle();
    assert_eq!(sim.world().get(entity), Ok(score(7)));
    assert_eq!([client, newcomer].map(|client| sim.replica(client).get(entity)), [Ok(score(10)), Ok(score(10))]);
    assert_eq!(sim.told(client), lines![]);

    sim.clear_logs();
    sim.world_mut().set(entity, score(10)).unwrap();
    sim.settle();
    assert_eq!(sim.told_server(), lines!["{entity} points 10 -> 10"]);
    assert_eq!(sim.told(client), sim.told_server());
}

#[test]
fn d7_d19_a_timer_runs_locally_on_a_client_until_the_server_sets_it() {
    let (mut sim, client, timer) = scored(rough());
    sim.client_mut(client).world_mut().set_local(timer, Score::POINTS, 4).unwrap();
    sim.world_mut().insert(timer, label("another field")).unwrap();
    sim.settle();
    assert_eq!((sim.replica(client).get(timer), sim.told(client)), (Ok(score(4)), lines![]));

    sim.world_mut().set(timer, score(5)).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get(timer), Ok(score(5)));
}

#[test]
fn d7_a_local_value_set_as_an_entity_appears_outlasts_changes_to_its_other_fields() {
    let (mut sim, client) = pair(distant());
    let timer = sim.world_mut().spawn((score(10), label(""))).unwrap();
    for tick in 0..30 {
        sim.world_mut().set(timer, label(&tick.to_string())).unwrap();
        sim.step();
        if sim.told(client) == lines!["{timer} appeared"] {
            sim.client_mut(client).world_mut().set_local(timer, Score::POINTS, 4).unwrap();
            sim.clear_logs();
        }
    }
    assert_eq!(sim.replica(client).get(timer), Ok(score(4)));
}

#[test]
fn d8_a_forced_change_is_told_once_and_ends_a_clients_local_value() {
    for seed in 0..20 {
        let (mut sim, client) = seeded_pair(seed, rough());
        sim.watch::<Score>();
        let entity = sim.world_mut().spawn(score(10)).unwrap();
        sim.rest();
        sim.client_mut(client).world_mut().set_local(entity, Score::POINTS, 4).unwrap();
        sim.world_mut().force(entity, Score::POINTS).unwrap();
        sim.run(90);
        assert_eq!(sim.told_server(), lines!["{entity} points 10 -> 10"]);
        assert_eq!(sim.told(client), sim.told_server(), "seed {seed}");
        assert_eq!(sim.replica(client).get(entity), Ok(score(10)));
    }
}

#[derive(Replicate, Default)]
struct Gun {
    shot: Trigger,
    heat: u16,
}

fn shots(sim: &Sim, client: statecast::ClientId) -> u32 {
    sim.told(client).iter().filter_map(|line| line.split_once("shot x")?.1.parse::<u32>().ok()).sum()
}

#[test]
fn d9_a_trigger_fires_once_on_each_side_and_not_for_a_late_joiner() {
    let (mut sim, client) = pair(rough());
    let gun = sim.world_mut().spawn(Gun::default()).unwrap();
    sim.rest();
    sim.world_mut().update(gun, |gun: &mut Gun| gun.shot.fire()).unwrap();
    sim.world_mut().update(gun, |gun: &mut Gun| gun.heat += 1).unwrap();
    sim.settle();
    assert_eq!(sim.told_server(), lines!["{gun} shot x1"]);

    let late = sim.join(rough());
    sim.run(60);
    assert_eq!((shots(&sim, client), shots(&sim, late)), (1, 0));
}

#[test]
fn d9_no_firing_is_lost_or_counted_twice_on_a_rough_link() {
    for seed in 0..20 {
        let (mut sim, client) = seeded_pair(seed, rough());
        let gun = sim.world_mut().spawn(Gun::default()).unwrap();
        sim.rest();
        for _ in 0..100 {
            sim.world_mut().force(gun, Gun::SHOT).unwrap();
            sim.step();
        }
        sim.settle();
        assert_eq!(shots(&sim, client), 100, "seed {seed}");
    }
}

#[test]
fn d9_a_trigger_keeps_counting_past_sixteen_bits() {
    let (mut sim, client) = pair(perfect());
    let gun = sim.world_mut().spawn(Gun::default()).unwrap();
    sim.rest();
    for _ in 0..70 {
        sim.world_mut().set_field(gun, "Gun.shot", 1000.into()).unwrap();
        sim.step();
    }
    assert_eq!(shots(&sim, client), 70_000);
}

#[derive(Replicate, Debug, Default, PartialEq)]
struct Drift {
    #[net(precision = 0.01, threshold = 0.5)]
    place: [f32; 2],
    #[net(angle, threshold = 0.1)]
    yaw: f32,
}

#[test]
fn l13_a_threshold_withholds_small_changes_until_they_add_up() {
    let (mut sim, client) = pair(perfect());
    let raft = sim.world_mut().spawn(Drift { place: [0.1, 0.0], yaw: 0.0 }).unwrap();
    let mut read = Vec::new();
    for x in [0.3, 0.5, 0.7, 0.9, 1.3] {
        sim.world_mut().set_field(raft, Drift::PLACE, [x, 0.0]).unwrap();
        sim.settle();
        assert_eq!(sim.replica(client).get::<Drift>(raft), sim.world().get(raft));
        read.push(sim.replica(client).get_field(raft, Drift::PLACE).unwrap()[0]);
    }
    assert_eq!(read, [0.1, 0.1, 0.7, 0.7, 1.3]);
}

#[test]
fn l13_a_threshold_on_an_angle_measures_the_short_way_round() {
    let (mut sim, client) = pair(perfect());
    let raft = sim.world_mut().spawn(Drift { yaw: 3.12, ..Drift::default() }).unwrap();
    assert_eq!(sim.cost(client, |world| world.set_field(raft, Drift::YAW, -3.12).unwrap()), 0);
    assert_ne!(sim.cost(client, |world| world.set_field(raft, Drift::YAW, -3.0).unwrap()), 0);
}

#[test]
fn l14_only_the_field_that_changed_is_sent() {
    #[derive(Replicate, Default)]
    struct Book {
        text: String,
        page: u16,
    }

    let (mut sim, client) = pair(perfect());
    let book = sim.world_mut().spawn(Book { text: "words ".repeat(100), page: 1 }).unwrap();
    let cost = sim.cost(client, |world| world.update(book, |book: &mut Book| book.page += 1).unwrap());
    assert!((1..=8).contains(&cost), "{cost} bytes");
}

#[test]
fn d19_an_update_on_the_server_publishes_its_local_value() {
    let (mut sim, client, timer) = scored(rough());
    sim.world_mut().set_local(timer, Score::POINTS, 7).unwrap();
    assert_eq!(sim.world().get_replicated(timer, "Score.points"), Ok(10.into()));
    sim.world_mut().update(timer, |_: &mut Score| {}).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get(timer), Ok(score(7)));
}

#[test]
fn d9_firings_are_counted_while_the_entitys_arrival_is_still_unacknowledged() {
    let (mut sim, client) = pair(perfect());
    sim.world_mut().register::<Gun>().unwrap();
    sim.rest();
    sim.hold(client, Direction::ToServer);
    let gun = sim.world_mut().spawn(Gun::default()).unwrap();
    sim.run_until(|sim| sim.replica(client).contains(gun));
    sim.hold(client, Direction::ToClient);
    sim.world_mut().force(gun, Gun::SHOT).unwrap();
    sim.step();
    sim.take_held(client, Direction::ToClient);
    sim.release(client, Direction::ToClient);
    sim.world_mut().force(gun, Gun::SHOT).unwrap();
    sim.run(5);
    assert_eq!(shots(&sim, client), 2);
}

#[test]
fn assign_adds_or_sets_a_component_and_holds_compares_it_once_rounded() {
    #[derive(statecast::Replicate, Default)]
    struct Probe {
        #[net(precision = 0.5)]
        depth: f32,
        notes: Vec<u8>,
        path: Vec<u32>,
    }
    let probe = |depth, last| Probe { depth, notes: vec![1], path: vec![7, last] };
    let mut sim = statecast_sim::Sim::new(1);
    let world = sim.world_mut();
    let entity = world.spawn(()).unwrap();
    assert!(!world.holds(entity, &Probe::default()));
    for depth in [1.1, 2.1] {
        world.assign(entity, &probe(depth, 8)).unwrap();
        assert_eq!(world.get_field(entity, Probe::DEPTH), Ok(depth.floor()));
        let held = [probe(depth + 0.1, 8), probe(depth + 0.2, 8), probe(depth, 9)].map(|it| world.holds(entity, &it));
        assert_eq!(held, [true, false, false]);
    }
}
