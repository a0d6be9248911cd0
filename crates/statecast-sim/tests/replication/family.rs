//! Parents and children.

use statecast::{EntityId, ErrorKind, limits};
use statecast_sim::Sim;

use crate::stage::*;

/// A ship, its turret and the turret's gun, spawned youngest first.
fn fleet(sim: &mut Sim) -> [EntityId; 3] {
    let world = sim.world_mut();
    let [gun, turret, ship] = [(); 3].map(|()| world.spawn(score(0)).unwrap());
    world.set_parent(gun, Some(turret)).unwrap();
    world.set_parent(turret, Some(ship)).unwrap();
    [ship, turret, gun]
}

#[test]
fn c5_a_child_appears_after_its_parent_and_disappears_before_it() {
    for seed in 0..20 {
        let (mut sim, client) = seeded_pair(seed, rough());
        let [ship, turret, gun] = fleet(&mut sim);
        sim.settle();
        assert_eq!(sim.replica(client).parent(gun), Some(turret));
        assert_eq!(sim.replica(client).children(ship).collect::<Vec<_>>(), [turret]);
        sim.world_mut().despawn(ship).unwrap();
        sim.settle();
        let expected = lines![
            "{ship} appeared",
            "{turret} appeared",
            "{gun} appeared",
            "{gun} despawned",
            "{turret} despawned",
            "{ship} despawned",
        ];
        assert_eq!((sim.told_server(), sim.told(client)), (expected.clone(), expected), "seed {seed}");
    }
}

#[test]
fn c5_a_family_of_many_packets_never_shows_a_child_without_its_parent() {
    let (mut sim, client) = pair(rough());
    let all: Vec<_> = (0..500).map(|salt| sim.world_mut().spawn(file(60, salt)).unwrap()).collect();
    for index in 0..499 {
        sim.world_mut().set_parent(all[index], Some(all[499 - (498 - index) / 3])).unwrap();
    }
    let present = |sim: &Sim| {
        let replica = sim.replica(client);
        assert!(replica.entities().filter_map(|child| replica.parent(child)).all(|parent| replica.contains(parent)));
        replica.iter::<File>().count()
    };
    sim.run_until(|sim| present(sim) == 500);
    sim.world_mut().despawn(all[499]).unwrap();
    sim.run_until(|sim| present(sim) == 0);
}

#[test]
fn c5_a_child_moved_away_outlives_its_old_parent() {
    for seed in 0..20 {
        let (mut sim, client) = seeded_pair(seed, rough());
        let [ship, turret, gun] = fleet(&mut sim);
        sim.rest();
        let fort = sim.world_mut().spawn(()).unwrap();
        sim.world_mut().set_parent(turret, Some(fort)).unwrap();
        sim.world_mut().despawn(ship).unwrap();
        sim.run_until(|sim| {
            let replica = sim.replica(client);
            assert!(replica.contains(gun) && replica.contains(replica.parent(turret).unwrap()), "seed {seed}");
            !replica.contains(ship)
        });
        assert!(sim.told(client).contains(&format!("{turret} parent {ship} -> {fort}")));
    }
}

#[test]
fn c5_a_client_never_sees_a_cycle_while_parent_and_child_swap() {
    let (mut sim, client) = pair(rough());
    let [mut top, mut below] = [0, 1].map(|salt| sim.world_mut().spawn(file(700, salt)).unwrap());
    for turn in 0..200 {
        let world = sim.world_mut();
        world.set_parent(top, None).unwrap();
        world.set_parent(below, Some(top)).unwrap();
        world.set_many([(top, file(700, turn)), (below, file(700, turn))]).unwrap();
        sim.step();
        assert!(sim.replica(client).parent(top).is_none() || sim.replica(client).parent(below).is_none());
        (top, below) = (below, top);
    }
    sim.settle();
    assert_eq!(sim.replica(client).parent(top), Some(below));
}

#[test]
fn a_cycle_or_too_long_a_line_is_refused() {
    let (mut sim, client) = pair(rough());
    let [ship, _, gun] = fleet(&mut sim);
    let world = sim.world_mut();
    assert_refused(world.set_parent(ship, Some(gun)), ErrorKind::Cycle, &ship.to_string());
    assert_refused(world.set_parent(ship, Some(ship)), ErrorKind::Cycle, &ship.to_string());

    let mut last = gun;
    for _ in 2..limits::MAX_ANCESTORS {
        let next = world.spawn(score(0)).unwrap();
        world.set_parent(next, Some(last)).unwrap();
        last = next;
    }
    let extra = world.spawn(score(0)).unwrap();
    assert_refused(world.set_parent(extra, Some(last)), ErrorKind::TooLarge, "ancestors");
    assert_refused(world.set_parent(ship, Some(extra)), ErrorKind::TooLarge, "ancestors");
    assert_eq!([ship, extra].map(|entity| world.parent(entity)), [None, None]);
    sim.settle();
    assert_eq!(contents(sim.replica(client)), contents(sim.world()));
}
