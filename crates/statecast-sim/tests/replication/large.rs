//! Values larger than a datagram, and worlds of many entities.

use statecast::{ClientEvent, ErrorKind, Replicate, ServerEvent, limits};
use statecast_sim::Sim;

use crate::stage::*;

/// The limit is on the encoded value, which starts with its length.
const LONGEST_FILE: usize = limits::MAX_VALUE - 6;

#[test]
fn a_value_over_a_mebibyte_arrives_whole_under_loss_while_small_ones_keep_flowing() {
    let (mut sim, client) = pair(rough());
    let clock = sim.world_mut().spawn(score(0)).unwrap();
    sim.rest();
    let map = file(1_200_000, 0);
    let entity = sim.world_mut().spawn(map.clone()).unwrap();
    for tick in 1.. {
        sim.world_mut().set(clock, score(tick)).unwrap();
        sim.step();
        let lag = tick - sim.replica(client).get::<Score>(clock).unwrap().points;
        assert!(lag < 30 && tick < 600, "the clock is {lag} ticks late on tick {tick}");
        if sim.replica(client).contains(entity) {
            break;
        }
    }
    assert!(sim.replica(client).get(entity) == Ok(map));
    assert!(sim.bytes_to(client) < 2_200_000, "{} bytes", sim.bytes_to(client));
}

#[test]
fn c2_a_large_value_that_changes_on_every_tick_still_arrives_and_is_never_a_mixture() {
    let (mut sim, client) = pair(rough());
    let entity = sim.world_mut().spawn((score(0), file(50_000, 0))).unwrap();
    let mut seen = std::collections::BTreeSet::new();
    for version in 1..200 {
        sim.world_mut().insert(entity, (score(version), file(50_000, version as u64))).unwrap();
        sim.step();
        if let Ok(Score { points }) = sim.replica(client).get(entity) {
            assert!(sim.replica(client).get(entity) == Ok(file(50_000, points as u64)));
            seen.insert(points);
        }
    }
    assert!(seen.len() >= 3, "{seen:?}");
    sim.settle();
    assert_eq!(sim.replica(client).get(entity), Ok(score(199)));
}

#[test]
fn a_value_at_the_limit_arrives_and_one_past_it_is_refused() {
    let (mut sim, client) = pair(distant().loss(0.05));
    let longest = file(LONGEST_FILE, 0);
    let entity = sim.world_mut().spawn(longest.clone()).unwrap();
    assert_refused(sim.world_mut().set(entity, file(LONGEST_FILE + 1, 1)), ErrorKind::TooLarge, "File.bytes");
    sim.settle();
    assert!(sim.replica(client).get(entity) == Ok(longest));
}

#[test]
fn a_collection_cannot_be_edited_past_the_limit() {
    #[derive(Replicate, Default)]
    struct Album {
        photos: Vec<Vec<u8>>,
    }

    let mut sim = Sim::new(1);
    // Each photo's length takes 5 bytes.
    let (world, photo) = (sim.world_mut(), vec![7; limits::MAX_VALUE / 4 - 5]);
    let (three, longer) = (vec![photo.clone(); 3], [&photo[..], &[7]].concat());
    let album = world.spawn(Album { photos: three.clone() }).unwrap();
    assert_refused(world.list_push(album, Album::PHOTOS, longer.clone()), ErrorKind::TooLarge, "Album.photos");
    let photos = [three, vec![longer]].concat();
    assert_refused(world.set(album, Album { photos }), ErrorKind::TooLarge, "Album.photos");
    assert_eq!(world.count(album, Album::PHOTOS), Ok(3));
    world.list_push(album, Album::PHOTOS, photo.clone()).unwrap();
    world.spawn(Album { photos: vec![photo; 4] }).unwrap();
}

#[test]
fn an_entity_despawned_while_its_large_value_is_on_the_way_leaves_nothing_behind() {
    let (mut sim, client) = pair(rough());
    let entity = sim.world_mut().spawn(file(1 << 20, 0)).unwrap();
    sim.run(30);
    sim.world_mut().despawn(entity).unwrap();
    let heir = sim.world_mut().spawn(file(5000, 1)).unwrap();
    sim.settle();
    assert_eq!(sim.told(client), lines!["{heir} appeared"]);
    assert_eq!(sim.replica(client).get(heir), Ok(file(5000, 1)));
}

#[test]
fn a_world_of_100_000_entities_loads_under_loss_while_it_changes() {
    #[derive(Replicate, Debug, Default, PartialEq)]
    struct Tree {
        #[net(precision = 0.01)]
        place: [f32; 3],
        age: u16,
    }

    let mut sim = Sim::new(1);
    let tree = |n: u32| Tree { place: [n * 7919 % 4001, n % 13, n * 104 % 3989].map(|at| at as f32), age: n as u16 };
    let trees: Vec<_> = (0..100_000).map(|n| sim.world_mut().spawn(tree(n)).unwrap()).collect();
    let client = sim.join(rough());
    let mut progress = Vec::new();
    while !sim.events(client).contains(&ClientEvent::Loaded) {
        assert!(progress.len() < 900, "still loading after 30 seconds");
        sim.world_mut().set_field(trees[progress.len() * 97], Tree::AGE, 1).unwrap();
        sim.step();
        progress.push(sim.client(client).progress());
    }
    assert!(progress.is_sorted() && progress.iter().any(|share| (0.3..0.7).contains(share)));
    assert_eq!(sim.replica(client).iter::<Tree>().count(), 100_000);
    assert!(sim.server_events().iter().any(|event| matches!(event, ServerEvent::Loaded { .. })));

    sim.settle();
    assert!(trees.iter().all(|tree| sim.replica(client).get::<Tree>(*tree) == sim.world().get(*tree)));
    sim.rest();
    sim.run(30);
    assert!(sim.bytes_to(client) < 300, "at rest it took {} bytes a second", sim.bytes_to(client));
}
