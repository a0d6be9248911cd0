//! Board a cart: **possession** (`docs/ownership.md`).
//!
//! `possess` makes the cart the client's pawn. The client's inputs, its prediction and its view all move to the cart,
//! with no more code.

use statecast::{Call, ClientId, EntityId, Error, IncomingCall, PrefabDef, Replicate, Server, Step, World};

use crate::body::{Body, is_near, place};
use crate::home::Home;
use crate::map::Land;
use crate::step::Controls;
use crate::verdict::{Verdict, require};
use crate::{view, walk};

const REACH: f64 = 3.0;
/// Tiles a second.
const TOP_SPEED: f64 = 11.0;
/// The share of the way to the wanted velocity that one tick covers.
const GRIP: f64 = 0.1;
const BOUNCE: f64 = -0.3;

/// A cart, which is faster than walking and slower to turn.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Cart {
    /// Only the driver needs it, to predict.
    #[net(precision = 0.01, to = owner)]
    pub velocity: [f64; 2],
    /// The avatar on board, if any.
    pub driver: EntityId,
}

/// Boards a free cart.
#[derive(Call, Debug)]
#[net(to = server)]
pub struct Board {
    /// Which.
    pub cart: EntityId,
}

/// Gets off. On foot it does nothing.
#[derive(Call, Debug)]
#[net(to = server)]
pub struct Alight;

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    world.add_prefab(PrefabDef::new("cart").with(Body::default()).with(Cart::default()).with(Home::default()))?;
    world.add_call(Board::definition())?;
    world.add_call(Alight::definition())?;
    let land = Land::of(world);
    land.find("C").try_for_each(|at| view::spawn(server, "cart", (Body::at(at), Home::at(at))).map(drop))
}

pub(crate) fn check(call: &IncomingCall, world: &World, avatar: EntityId) -> Verdict {
    let Some(Board { cart }) = call.get() else { return Ok(()) };
    let is_at_hand = place(world, cart).is_some_and(|place| is_near(world, avatar, place, REACH));
    require(world.has::<Cart>(cart) && is_at_hand, "there is no such cart within reach")?;
    require(world.owner(cart).is_none(), "that cart is taken")?;
    require(world.iter::<Cart>().all(|(_, other)| other.driver != avatar), "you are driving already")
}

pub(crate) fn run(server: &mut Server, call: &IncomingCall, client: ClientId, avatar: EntityId) -> Result<(), Error> {
    if let Some(Board { cart }) = call.get() {
        server.possess(client, cart)?;
        // The last pawn is left with no owner. This one is still the player's, and the bag hangs from it.
        let controller = server.controller(client);
        server.world_mut().set_owner(avatar, controller)?;
        server.world_mut().set_field(cart, Cart::DRIVER, avatar)?;
    }
    if let Some(Alight) = call.get()
        && let Some(cart) = server.pawn(client).filter(|pawn| *pawn != avatar)
    {
        server.possess(client, avatar)?;
        server.world_mut().set(cart, Cart::default())?;
    }
    Ok(())
}

/// What a client owns is despawned when it leaves, and the cart should stay.
pub(crate) fn leave_behind(server: &mut Server, controller: EntityId, pawn: EntityId) -> Result<(), Error> {
    let is_taken_over = server.clients().any(|client| server.controller(client) == Some(controller));
    if is_taken_over || !server.world().has::<Cart>(pawn) {
        return Ok(());
    }
    server.world_mut().set_owner(pawn, None)?;
    server.world_mut().set(pawn, Cart::default())
}

/// The cart's part of the step function.
pub(crate) fn drive(world: &mut World, step: &Step, pawn: EntityId, controls: &Controls) -> Result<(), Error> {
    let (mut body, old): (Body, _) = (world.get(pawn)?, world.get_field(pawn, Cart::VELOCITY)?);
    let heading = controls.heading();
    let [x, y] = [0, 1].map(|axis| old[axis] + (heading[axis] * TOP_SPEED - old[axis]) * GRIP);
    if x * x + y * y > 1.0 {
        body.facing = y.atan2(x);
    }
    let [stops_x, stops_y] = walk::slide(world, step, &mut body.position, [x, y]);
    world.set(pawn, body)?;
    world.set_field(pawn, Cart::VELOCITY, [if stops_x { x * BOUNCE } else { x }, if stops_y { y * BOUNCE } else { y }])
}

/// Takes each driver along.
pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    for (entity, cart) in world.iter::<Cart>().collect::<Vec<_>>() {
        if world.contains(cart.driver) {
            world.set(cart.driver, world.get::<Body>(entity)?)?;
        }
    }
    Ok(())
}
