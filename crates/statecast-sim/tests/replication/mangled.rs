//! A peer that breaks the protocol or passes a client's memory limit is told so. `fuzz/` has damaged datagrams.

use statecast::{Client, ClientSettings, ComponentDef, DisconnectReason, FieldDef, PrefabDef, Type, World, limits};
use statecast_sim::{Direction, Sim};

use crate::stage::*;

/// A `memory_limit` is rough: it applies to each of three things, and buffers grow by doubling.
const SLACK: usize = 4;
const MEMORY_LIMIT: usize = 1 << 20;

fn small_client() -> Client {
    Client::new(ClientSettings::default().memory_limit(MEMORY_LIMIT))
}

#[test]
fn nonsense_ends_the_connection_and_both_ends_are_told() {
    for direction in [Direction::ToClient, Direction::ToServer] {
        for nonsense in [vec![], vec![3; 20], vec![0; limits::MAX_DATAGRAM + 1]] {
            let (mut sim, client) = pair(perfect());
            sim.deliver(client, direction, &nonsense);
            sim.run(2);
            assert!(matches!(sim.farewell(client), Some(DisconnectReason::Protocol(_))));
            assert_eq!(sim.farewell_on_server(client), sim.farewell(client));
        }
    }
}

/// Asserts that a small client leaves the world that `build` makes, and says why, before it has allocated too much.
#[track_caller]
fn is_too_much(build: impl FnOnce(&mut World)) {
    let mut sim = Sim::new(1);
    build(sim.world_mut());
    let client = sim.add_client_with(small_client(), perfect());
    sim.hold(client, Direction::ToClient);
    let (mut held, mut most) = (0, 0);
    for _ in 0..600 {
        sim.step();
        for datagram in sim.take_held(client, Direction::ToClient) {
            let allocated = allocation_counter::measure(|| sim.client_mut(client).handle_datagram(&datagram));
            most = most.max(held + allocated.bytes_max as i64);
            held += allocated.bytes_current;
        }
    }
    assert!(most < (SLACK * MEMORY_LIMIT) as i64, "{most} bytes were allocated");
    let farewell = sim.farewell(client);
    assert!(matches!(&farewell, Some(DisconnectReason::Protocol(why)) if why.contains("memory_limit")), "{farewell:?}");
}

#[test]
fn too_many_entities_end_the_connection_at_the_memory_limit() {
    is_too_much(|world| (0..100_000).for_each(|_| _ = world.spawn(score(0)).unwrap()));
}

#[test]
fn too_large_a_value_ends_the_connection_at_the_memory_limit() {
    is_too_much(|world| _ = world.spawn(file(3 << 20, 0)).unwrap());
}

#[test]
fn a_long_list_of_small_items_ends_the_connection_at_the_memory_limit() {
    is_too_much(|world| _ = world.spawn(Bag { items: vec![0; 150_000] }).unwrap());
}

#[test]
fn a_schema_with_huge_defaults_ends_the_connection_at_the_memory_limit() {
    let fog = ComponentDef::new("Fog").field(FieldDef::new("cells", Type::Bool.array(500_000)));
    is_too_much(|world| _ = world.add_component(fog).unwrap());
}

#[test]
fn many_copies_of_a_prefabs_long_list_end_the_connection_at_the_memory_limit() {
    is_too_much(|world| {
        let hoard = world.add_prefab(PrefabDef::new("hoard").with(Bag { items: vec![0; 3000] })).unwrap();
        (0..64).for_each(|_| _ = world.spawn_prefab(hoard, ()).unwrap());
    });
}
