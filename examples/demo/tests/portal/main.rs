//! The portal, with both servers and a native client over QUIC.

mod trip;

use statecast_demo::bag::{Bag, Stone};
use statecast_demo::ball::Ball;
use statecast_demo::body::{Body, place};
use statecast_demo::bot::Bot;
use statecast_demo::cart::{Alight, Board, Cart};
use statecast_demo::day::Day;
use statecast_demo::map::Land;
use statecast_demo::marker::Marker;
use statecast_demo::portal;

use crate::trip::{Trip, first};

#[test]
fn c12_a_player_goes_down_and_back_with_the_same_pawn_and_bag_and_sees_one_clock() {
    let mut trip = Trip::start();
    let (pawn, bag) = (trip.pawn(), first::<Bag>(trip.island.server.world()));
    let full = Bag { stones: vec![Stone::Topaz; 6] };
    trip.island.server.world_mut().set(bag, full.clone()).unwrap();
    let clock = first::<Day>(trip.island.server.world());

    for land in [Land::Cave, Land::Island] {
        trip.walk_through_to(land);
        assert_eq!((trip.pawn(), trip.client.world().get(bag)), (pawn, Ok(full.clone())));
        let has_pawn = [&trip.island, &trip.cave].map(|realm| realm.server.world().contains(pawn));
        assert_eq!(has_pawn, [land == Land::Island, land == Land::Cave]);
        let before = trip.client.world().get::<Day>(clock).unwrap();
        trip.until("the clock to move on", |trip| trip.client.world().get(clock) != Ok(before));
    }
}

#[test]
fn a_driver_is_told_why_it_stays_and_can_then_walk_in_without_the_cart() {
    let mut trip = Trip::start();
    let (avatar, cart) = (trip.pawn(), first::<Cart>(trip.island.server.world()));
    trip.put(avatar, place(trip.island.server.world(), cart).unwrap());
    trip.client.call(&Board { cart }).unwrap();
    trip.until("the cart", |trip| trip.client.pawn() == Some(cart));

    trip.put(cart, portal::place(Land::Island));
    trip.until("a notice", |trip| !trip.notices.is_empty());
    trip.client.call(&Alight).unwrap();
    trip.until("its own feet", |trip| trip.client.pawn() == Some(avatar));
    trip.put(avatar, Land::Island.find("S").next().unwrap());
    trip.walk_through_to(Land::Cave);

    assert_eq!(trip.notices, [r#"shard "cave" refused: a cart does not fit, so get off and walk in"#]);
    assert_eq!(trip.island.server.world().get(cart), Ok(Cart::default()));
}

#[test]
fn the_ball_stays_on_the_island_and_flags_are_pulled_up() {
    let mut trip = Trip::start();
    let (avatar, ball) = (trip.pawn(), first::<Ball>(trip.island.server.world()));
    let at = place(trip.island.server.world(), ball).unwrap();
    trip.put(avatar, at);
    let world = trip.client.world_mut();
    let flag = world.spawn_prefab(world.schema().find_prefab("marker").unwrap(), (Body::at(at), Marker::default()));
    let flag = flag.unwrap();
    trip.client.replicate(flag).unwrap();
    trip.client.request_authority(ball).unwrap();
    trip.until("both", |trip| trip.client.has_authority(ball) && trip.island.server.world().contains(flag));

    trip.put(avatar, portal::place(Land::Island));
    trip.until("the cave", |trip| trip.land() == Some(Land::Cave));
    let (island, cave) = (trip.island.server.world(), trip.cave.server.world());
    assert_eq!((island.contains(ball), island.authority(ball), cave.contains(ball)), (true, None, false));
    assert!(!island.contains(flag) && !cave.contains(flag));
}

#[test]
fn a_bot_goes_down_and_comes_back_of_its_own_accord() {
    let mut trip = Trip::start();
    // The portal is this one's first whim.
    let is_keen = |number: &usize| {
        let mut dice = fastrand::Rng::with_seed(*number as u64);
        dice.u32(..3000) > 0 && dice.u8(..10) == 9
    };
    trip.bot = (0..100).find(is_keen).map(Bot::new);
    for land in [Land::Cave, Land::Island] {
        trip.until("the bot to travel", |trip| trip.land() == Some(land));
    }
}
