//! Activation that waits for assets, and objects that come with the level.

use crate::support::*;

#[derive(Component, Replicate, Clone, PartialEq)]
#[require(Loading)]
struct Model;

#[derive(Call)]
#[net(to = owner)]
struct Wave(u8);

fn game() -> App {
    let mut app = app();
    app.replicate::<Model>().add_call::<Wave>();
    app.add_observer(|it: On<Activated>, models: Query<(), With<Health>>, mut log: ResMut<Log>| {
        log.lines.extend(models.contains(it.entity).then(|| "activated".into()));
    });
    app.add_observer(|it: On<Called<Wave>>, mut log: ResMut<Log>| log.say(format!("wave {}", it.0)));
    app
}

fn finish_loading(sim: &mut AppSim, app: AppId) {
    for entity in sim.all::<Loading>(app) {
        sim.world_mut(app).entity_mut(entity).remove::<Loading>();
    }
    sim.step();
}

#[test]
fn l4_changes_and_calls_wait_for_an_entity_that_is_loading_on_a_host_and_a_client_alike() {
    let (mut sim, host, client) = hosted(game);
    for player in [host, client] {
        let hero = sim.spawn(host, (Model, Health(1), Owner(sim.controller(player, host).unwrap())));
        sim.settle();
        sim.put(host, hero, Health(2));
        sim.command(host, |commands| _ = commands.entity(hero).call(Wave(1)).call(Wave(2)));
        sim.rest();
        assert_eq!((sim.lines(player), sim.read(host, hero, client)), (vec![], Some(Health(1))));
        finish_loading(&mut sim, player);
        assert_eq!(sim.lines(player), ["activated", "wave 1", "wave 2"]);
        assert_eq!(sim.read(host, hero, player), Some(Health(2)));
        sim.world_mut(host).despawn(hero);
    }
}

#[test]
fn l4_a_child_waits_for_its_parent_and_a_despawn_cancels_both() {
    let (mut sim, server, [ann, bob]) = served(game);
    let cart = sim.spawn(server, (Model, Health(1)));
    sim.spawn(server, (Health(2), ChildOf(cart)));
    sim.rest();
    assert_eq!((sim.lines(ann), sim.all::<Health>(ann).len()), (vec![], 2));
    finish_loading(&mut sim, bob);
    assert_eq!(sim.lines(bob), ["activated"; 2]);
    sim.world_mut(server).despawn(cart);
    sim.rest();
    assert_eq!((sim.lines(ann), sim.all::<Health>(ann), sim.errors(ann)), (vec![], vec![], vec![]));
}

#[test]
fn l8_what_both_sides_place_is_bound_and_not_spawned_twice_and_a_late_joiner_loses_what_is_gone() {
    let level = || {
        let mut app = app();
        app.world_mut().spawn_batch(["door", "vase"].map(|name| (Placed(name.into()), Health(9))));
        app
    };
    let (mut sim, host, early) = hosted(level);
    let [door, vase] = sim.all::<Placed>(host).try_into().unwrap();
    sim.put(host, door, Health(3));
    sim.world_mut(host).despawn(vase);
    sim.settle();
    let late = sim.join(level(), host, lossy());
    sim.settle();
    for client in [early, late] {
        assert_eq!([sim.all::<Placed>(client), sim.all::<Health>(client)], [[sim.seen(host, door, client)]; 2]);
        assert_eq!((sim.read(host, door, client), sim.errors(client)), (Some(Health(3)), vec![]));
    }
}

#[test]
fn a_torn_off_entity_becomes_the_clients_own() {
    let (mut sim, server, [ann, _]) = served(app);
    let corpse = sim.spawn(server, Health(1));
    let arm = sim.spawn(server, (Health(2), ChildOf(corpse)));
    sim.settle();
    let copies = [corpse, arm].map(|entity| sim.seen(server, entity, ann));
    let id = sim.world(server).get::<NetId>(corpse).unwrap().get();
    sim.world_mut(server).resource_mut::<NetServer>().tear_off(id).unwrap();
    sim.rest();
    sim.put(ann, copies[0], Health(0));
    sim.rest();
    assert_eq!(copies.map(|copy| sim.world(ann).get(copy)), [Some(&Health(0)), Some(&Health(2))]);
    assert_eq!(
        (sim.world(ann).get(copies[1]), sim.world(ann).get::<NetId>(copies[1])),
        (Some(&ChildOf(copies[0])), None)
    );
    assert_eq!(sim.errors(ann), NONE);
}
