//! Prefabs: named starting values, of which only differences are sent.

use statecast::{EntityId, ErrorKind, PrefabDef, PrefabId, Value};
use statecast_sim::Sim;

use crate::stage::*;

fn parts() -> (Score, Label, Bag) {
    (score(500), label(&"a goblin ".repeat(40)), Bag { items: (0..100).collect() })
}

fn add_goblin(sim: &mut Sim) -> PrefabId {
    let (score, label, bag) = parts();
    sim.world_mut().add_prefab(PrefabDef::new("goblin").with(score).with(label).with(bag)).unwrap()
}

#[test]
fn d12_a_spawn_from_a_prefab_sends_none_of_its_values() {
    let (mut sim, client) = pair(perfect());
    let (prefab, mut goblin) = (add_goblin(&mut sim), EntityId::NONE);
    let plain = sim.cost(client, |world| _ = world.spawn(parts()).unwrap());
    let cost = sim.cost(client, |world| goblin = world.spawn_prefab(prefab, ()).unwrap());
    assert!(cost <= 12 && plain > 500, "{cost} bytes against {plain}");

    let replica = sim.replica(client);
    assert_eq!((replica.get(goblin).unwrap(), replica.get(goblin).unwrap(), replica.get(goblin).unwrap()), parts());
    assert_eq!(replica.prefab(goblin), replica.schema().find_prefab("goblin"));
}

#[test]
fn d12_an_override_sends_only_the_field_that_differs() {
    let (mut sim, client) = pair(perfect());
    let (prefab, mut chief) = (add_goblin(&mut sim), EntityId::NONE);
    let cost = sim.cost(client, |world| chief = world.spawn_prefab(prefab, (score(900), parts().1)).unwrap());
    assert!(cost <= 20, "{cost} bytes");
    assert_eq!(sim.replica(client).get(chief), Ok(score(900)));
}

#[test]
fn d12_u28_an_edit_to_a_prefabs_list_sends_only_the_edit_to_a_newcomer() {
    let (mut sim, client) = pair(perfect());
    let prefab = add_goblin(&mut sim);
    let cost = sim.cost(client, |world| {
        let thief = world.spawn_prefab(prefab, ()).unwrap();
        world.list_push(thief, Bag::ITEMS, 7).unwrap();
    });
    assert!(cost <= 30, "{cost} bytes");
    assert_eq!(contents(sim.replica(client)), contents(sim.world()));
}

#[test]
fn c8_a_late_joiner_sees_what_was_taken_from_a_prefab_or_set_back_to_a_default() {
    let (mut sim, early) = pair(rough());
    let prefab = add_goblin(&mut sim);
    let goblin = sim.world_mut().spawn_prefab(prefab, ()).unwrap();
    sim.settle();
    sim.world_mut().remove::<Label>(goblin).unwrap();
    sim.world_mut().insert(goblin, (score(0), Bag::default(), Aim { target: goblin })).unwrap();
    let late = sim.join(rough());
    sim.settle();
    for client in [early, late] {
        assert!(!sim.replica(client).has::<Label>(goblin));
        assert_eq!(contents(sim.replica(client)), contents(sim.world()));
    }
}

#[test]
fn a_prefab_built_from_values_is_the_same_as_one_built_from_types() {
    let mut sim = Sim::new(1);
    let world = sim.world_mut();
    let typed = world.add_prefab(PrefabDef::new("coin").with(score(5))).unwrap();
    let coin = |points: i32| PrefabDef::new("coin").with_values("Score", Value::record([("points", points.into())]));
    assert_eq!(world.add_prefab(coin(5)), Ok(typed));
    assert_refused(world.add_prefab(coin(6)), ErrorKind::Invalid, "coin");
    assert_refused(
        world.add_prefab(PrefabDef::new("gem").with_values("Shine", Value::Nil)),
        ErrorKind::Unknown,
        "Shine",
    );
}
