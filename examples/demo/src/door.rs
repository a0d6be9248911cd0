//! Open a door: **a call through the controller** (`docs/ownership.md`, `docs/calls.md`).
//!
//! A client may call only on what it owns, and nobody owns a door. So it calls on its own controller, names the door in
//! an argument, and the server decides. That the door is open is a field, so whoever comes by later sees it.

use statecast::{Call, EntityId, Error, IncomingCall, PrefabDef, Replicate, Server, World};

use crate::body::{Body, Point, is_near, place};
use crate::cart::Cart;
use crate::game::TICK_RATE;
use crate::map::Land;
use crate::player::Player;
use crate::verdict::{Verdict, require};
use crate::view;

/// How near a player must be. Clients offer it a little later, since they are ahead of the server.
const REACH: f64 = 3.0;
const OPEN_TICKS: u16 = 4 * TICK_RATE;

/// A door, two tiles wide.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Door {
    /// Whether it lets anyone through.
    pub is_open: bool,
    /// Ticks until it shuts. `to = server` keeps it off the wire.
    #[net(to = server)]
    pub shuts_in: u16,
}

/// Opens a door.
#[derive(Call, Debug)]
#[net(to = server)]
pub struct Open {
    /// Any id that the client likes: it may be stale, or not a door.
    pub door: EntityId,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    world.add_prefab(PrefabDef::new("door").with(Body::default()).with(Door::default()))?;
    world.add_call(Open::definition())?;
    let land = Land::of(world);
    land.find("D").try_for_each(|[x, y]| view::spawn(server, "door", Body::at([x + 0.5, y])).map(drop))
}

pub(crate) fn check(call: &IncomingCall, world: &World, avatar: EntityId) -> Verdict {
    let Some(Open { door }) = call.get() else { return Ok(()) };
    // One answer for both faults, so that guessing at ids tells nothing of what is out of view.
    let is_at_hand = place(world, door).is_some_and(|place| is_near(world, avatar, place, REACH));
    require(world.has::<Door>(door) && is_at_hand, "there is no such door within reach")
}

pub(crate) fn run(server: &mut Server, call: &IncomingCall) -> Result<(), Error> {
    let Some(Open { door }) = call.get() else { return Ok(()) };
    server.world_mut().set(door, Door { is_open: true, shuts_in: OPEN_TICKS })
}

/// Shuts each door a while after the last player or cart has left it.
pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    for (entity, door) in world.iter::<Door>().filter(|(_, door)| door.is_open).collect::<Vec<_>>() {
        let position = world.get_field(entity, Body::POSITION)?;
        let is_mover = |other: &EntityId| world.has::<Player>(*other) || world.has::<Cart>(*other);
        let is_in_use = world.entities().filter(is_mover).any(|mover| is_near(world, mover, position, REACH));
        let shuts_in = if is_in_use { OPEN_TICKS } else { door.shuts_in.saturating_sub(1) };
        world.set(entity, Door { is_open: shuts_in > 0, shuts_in })?;
    }
    Ok(())
}

/// Whether a shut door covers a point. Doors are not predicted, so a client that walks at one as it opens is corrected.
pub(crate) fn is_shut_at(world: &World, [x, y]: Point) -> bool {
    let shut = world.iter::<Door>().filter(|(_, door)| !door.is_open);
    shut.filter_map(|(entity, _)| place(world, entity)).any(|at| (x - at[0]).abs() < 1.0 && (y - at[1]).abs() < 0.5)
}
