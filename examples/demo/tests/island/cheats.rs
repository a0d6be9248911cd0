//! What a changed client may try.

use statecast::{ClientId, Component, EntityId};
use statecast_demo::bag::Gem;
use statecast_demo::ball::Ball;
use statecast_demo::body::{Body, Point, place};
use statecast_demo::cart::{Board, Cart};
use statecast_demo::chat::Say;
use statecast_demo::door::{Door, Open};
use statecast_demo::marker::Marker;
use statecast_demo::player::{Player, Rename};
use statecast_sim::LinkSettings;

use crate::support::Island;

fn start() -> (Island, ClientId, EntityId) {
    let mut island = Island::new(1);
    island.sim.check_contract();
    let (client, avatar) = island.join(LinkSettings::default());
    (island, client, avatar)
}

fn first<T: Component>(island: &Island) -> (EntityId, Point) {
    let entity = island.sim.world().iter::<T>().next().unwrap().0;
    (entity, place(island.sim.world(), entity).unwrap())
}

#[track_caller]
fn assert_refused(island: &mut Island, client: ClientId, words: &str) {
    let refusals = island.refusals(client);
    assert!(refusals.contains(words), "{refusals:?} does not say {words:?}");
}

#[test]
fn a_door_or_a_cart_out_of_reach_is_refused_and_so_are_bad_words() {
    let (mut island, client, avatar) = start();
    let ((door, _), (cart, _)) = (first::<Door>(&island), first::<Cart>(&island));
    island.sim.client_mut(client).call(&Open { door }).unwrap();
    assert_refused(&mut island, client, "no such door within reach");
    island.sim.client_mut(client).call(&Board { cart }).unwrap();
    assert_refused(&mut island, client, "no such cart within reach");
    island.sim.client_mut(client).call(&Rename { name: "two\nlines".into() }).unwrap();
    assert_refused(&mut island, client, "control characters");
    island.sim.client_mut(client).call(&Say { text: " ".into() }).unwrap();
    assert_refused(&mut island, client, "that is blank");

    assert!(!island.sim.world().get::<Door>(door).unwrap().is_open);
    assert_eq!(island.sim.server().pawn(client), Some(avatar));
}

#[test]
fn c7_a_marker_that_is_far_off_or_more_than_a_marker_is_refused_and_one_in_anothers_colour_is_amended() {
    let (mut island, client, avatar) = start();
    let here = place(island.sim.world(), avatar).unwrap();
    let plant = |island: &mut Island, at: Point, is_gem: bool| {
        let world = island.sim.client_mut(client).world_mut();
        let prefab = world.schema().find_prefab("marker").unwrap();
        let marker = world.spawn_prefab(prefab, (Body::at(at), Marker { hue: 1 })).unwrap();
        is_gem.then(|| world.insert(marker, Gem::default()).unwrap());
        island.sim.client_mut(client).replicate(marker).unwrap();
        marker
    };
    plant(&mut island, [here[0] - 12.0, here[1]], false);
    assert_refused(&mut island, client, "too far");
    plant(&mut island, here, true);
    assert_refused(&mut island, client, "only markers");
    let marker = plant(&mut island, here, false);
    assert_eq!(island.refusals(client), "");

    let world = island.sim.world();
    let hue = world.get::<Player>(avatar).unwrap().hue;
    assert_eq!(world.iter::<Marker>().collect::<Vec<_>>(), [(marker, Marker { hue })]);
}

#[test]
fn c7_the_balls_holder_can_neither_throw_it_nor_write_its_score() {
    let (mut island, client, avatar) = start();
    let (ball, at) = first::<Ball>(&island);
    island.sim.world_mut().set(avatar, Body::at(at)).unwrap();
    island.run(5);
    island.sim.client_mut(client).request_authority(ball).unwrap();
    assert_eq!(island.refusals(client), "");

    island.sim.client_mut(client).world_mut().set(ball, Ball { goals: 9 }).unwrap();
    assert_refused(&mut island, client, "may only be moved");
    island.sim.client_mut(client).world_mut().set(ball, Body::at([at[0] - 7.0, at[1]])).unwrap();
    assert_refused(&mut island, client, "must stay near you");
    assert_eq!((island.sim.world().get(ball), first::<Ball>(&island).1), (Ok(Ball { goals: 0 }), at));
}
