//! `Entity` fields and hierarchy.

use std::collections::{BTreeMap, HashSet};

use crate::support::*;

fn hunter(prey: Entity, arrows: u8) -> Hunter {
    Hunter { prey: Some(prey), arrows }
}

#[test]
fn c5_entity_fields_are_mapped_in_every_container() {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    enum Order {
        Rest,
        Follow(Entity),
    }
    #[derive(Component, Replicate, Clone, Debug, PartialEq)]
    struct Pack {
        leader: Entity,
        pair: [Entity; 2],
        line: Vec<Entity>,
        fed: HashSet<Entity>,
        orders: BTreeMap<Entity, Order>,
    }
    let pack = |[a, b]: [Entity; 2]| Pack {
        leader: a,
        pair: [b, a],
        line: vec![a, b, a],
        fed: [b].into(),
        orders: [(a, Order::Rest), (b, Order::Follow(a))].into(),
    };
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = app();
        app.replicate::<Pack>();
        app
    });
    sim.world_mut(ann).spawn_batch([(); 9]);
    let wolves = [(); 2].map(|()| sim.spawn(server, ()));
    sim.put(server, wolves[0], pack(wolves));
    sim.settle();
    let copies = wolves.map(|wolf| sim.seen(server, wolf, ann));
    assert_ne!(copies, wolves);
    assert_eq!(sim.read(server, wolves[0], ann), Some(pack(copies)));
}

#[test]
fn c5_a_field_names_no_entity_while_its_target_is_hidden_and_the_target_each_time_it_is_here() {
    let (mut sim, server, [ann, _]) = served(app);
    let deer = sim.spawn(server, NetVisibility::Hidden);
    let archer = sim.spawn(server, hunter(deer, 0));
    for _ in 0..2 {
        sim.put(server, deer, NetVisibility::Hidden);
        sim.settle();
        let prey = sim.read::<Hunter>(server, archer, ann).unwrap().prey.unwrap();
        assert!(sim.world(ann).get_entity(prey).is_err());
        sim.put(server, deer, NetVisibility::Always);
        sim.settle();
        assert_eq!(sim.read(server, archer, ann), Some(hunter(sim.seen(server, deer, ann), 0)));
    }
}

#[test]
fn c5_a_holder_that_writes_a_component_back_keeps_a_target_that_it_cannot_see() {
    let (mut sim, server, [ann, _]) = served(app);
    let (deer, controller) = (sim.spawn(server, ()), sim.controller(ann, server).unwrap());
    let archer = sim.spawn(server, (hunter(deer, 5), Authority(controller), AutoAccept));
    sim.settle();
    sim.put(server, deer, NetVisibility::Hidden);
    sim.settle();
    let copy = sim.seen(server, archer, ann);
    sim.world_mut(ann).get_mut::<Hunter>(copy).unwrap().arrows = 4;
    sim.rest();
    assert_eq!(sim.world(server).get(archer), Some(&hunter(deer, 4)));
}

#[test]
fn r3_a_reference_to_an_unreplicated_entity_is_an_error_that_names_the_field_and_the_other_fields_go_on() {
    let (mut sim, server, [ann, _]) = served(app);
    let local = sim.world_mut(server).spawn_empty().id();
    let archer = sim.spawn(server, (Hunter { prey: None, arrows: 9 }, Health(1)));
    sim.settle();
    sim.put(server, archer, (hunter(local, 8), Health(2)));
    sim.settle();
    assert_one_says(sim.errors(server), &["Hunter.prey", "mark it `Replicated`"]);
    assert_eq!(sim.read(server, archer, ann), Some(hunter(Entity::PLACEHOLDER, 8)));
    assert_eq!(sim.read(server, archer, ann), Some(Health(2)));

    sim.put(server, local, Replicated);
    sim.settle();
    assert_eq!(sim.read(server, archer, ann), Some(hunter(sim.seen(server, local, ann), 8)));
}

#[test]
fn a_reference_to_a_despawned_entity_is_no_error() {
    let (mut sim, server, [ann, _]) = served(app);
    let deer = sim.spawn(server, ());
    let archer = sim.spawn(server, hunter(deer, 2));
    sim.settle();
    sim.world_mut(server).despawn(deer);
    sim.put(server, archer, hunter(deer, 1));
    sim.settle();
    assert_eq!(sim.read(server, archer, ann), Some(hunter(Entity::PLACEHOLDER, 1)));
    assert_eq!(sim.errors(server), NONE);
}

#[test]
fn c5_hierarchy_follows_swaps_and_a_child_outlives_the_parent_that_it_left() {
    let (mut sim, server, [ann, _]) = served(app);
    let scene = sim.world_mut(server).spawn_empty().id();
    let cart = sim.spawn(server, ChildOf(scene));
    let rider = sim.spawn(server, ChildOf(cart));
    let parents = |sim: &AppSim| [cart, rider].map(|it| sim.read::<ChildOf>(server, it, ann).map(|parent| parent.0));
    sim.settle();
    let copies = [cart, rider].map(|entity| sim.seen(server, entity, ann));
    assert_eq!(parents(&sim), [None, Some(copies[0])]);

    sim.put(server, rider, ChildOf(scene));
    sim.put(server, cart, ChildOf(rider));
    sim.settle();
    assert_eq!(parents(&sim), [Some(copies[1]), None]);

    sim.put(server, cart, ChildOf(scene));
    sim.world_mut(server).despawn(rider);
    sim.settle();
    assert_eq!((sim.seen(server, cart, ann), parents(&sim)[0]), (copies[0], None));
    assert!(sim.world(ann).get_entity(copies[1]).is_err());
    assert_eq!(sim.world(server).get(cart), Some(&ChildOf(scene)));
    assert_eq!([sim.errors(server), sim.errors(ann)], [NONE; 2]);
}

#[test]
fn a_reference_to_an_entity_whose_despawn_was_just_accepted_holds_nothing_up() {
    let (mut sim, server, [ann, _]) = served(app);
    let deer = sim.spawn(server, Owner(sim.controller(ann, server).unwrap()));
    let archer = sim.spawn(server, ());
    sim.world_mut(server).add_observer(move |requested: On<Requested>, mut commands: Commands| {
        commands.accept(&requested);
        commands.entity(archer).insert(hunter(deer, 3));
    });
    sim.settle();
    let copy = sim.seen(server, deer, ann);
    sim.world_mut(ann).despawn(copy);
    sim.rest();
    assert_eq!((sim.read(server, archer, ann), sim.errors(server)), (Some(hunter(Entity::PLACEHOLDER, 3)), vec![]));
}

#[test]
fn r3_a_step_leaves_the_server_its_reference_to_an_entity_that_is_not_replicated_yet() {
    let (mut sim, server, [ann, _]) = served(app);
    let shoot = |mut hunter: Single<&mut Hunter>| hunter.arrows = hunter.arrows.saturating_sub(1);
    sim.world_mut(server).resource_mut::<Schedules>().add_systems(PredictedUpdate, shoot);
    let deer = sim.world_mut(server).spawn_empty().id();
    let archer = sim.spawn(server, hunter(deer, 3));
    sim.rest();
    sim.put(server, deer, Replicated);
    sim.settle();
    assert_eq!(sim.read(server, archer, ann), Some(hunter(sim.seen(server, deer, ann), 0)));
}
