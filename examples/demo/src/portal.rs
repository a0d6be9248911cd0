//! Go down to the cave: **handover** (`docs/shards.md`).
//!
//! The cave is another server. `hand_over` moves a player's controller there with all that hangs from it, under the same
//! ids, and the client follows by itself. The ball stays, since its holder has authority over it and does not own it.

use statecast::{Call, ClientId, EntityId, Error, IncomingCall, Replicate, Server, Snapshot, To, Value, World};
use statecast_shard::{Shard, ShardEvent};

use crate::body::{Body, Point, is_near};
use crate::cart::Board;
use crate::map::Land;
use crate::marker::Marker;
use crate::player;
use crate::verdict::{Verdict, require};

const REACH: f64 = 0.75;
/// Where a player comes out, from the portal. It is on no line that a key which is still held would walk back along.
const EXIT: Point = [-3.0, -1.0];

/// How far a player is on its way through the portal.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    /// It is somewhere else.
    #[default]
    Outside,
    /// The other shard is being asked. It plays on meanwhile.
    Leaving,
    /// It was refused, and must step out before it tries again.
    Barred,
}

/// Someone who can use the portal.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Traveller {
    /// Where it is in that.
    #[net(to = server)]
    pub stage: Stage,
}

/// To one client: the portal did not take you.
#[derive(Call, Debug)]
#[net(to = clients)]
pub struct Barred {
    /// The reason.
    pub why: String,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    server.world_mut().add_call(Barred::definition())
}

/// What a land's shard is called.
pub fn shard_name(land: Land) -> &'static str {
    match land {
        Land::Island => "island",
        Land::Cave => "cave",
    }
}

/// Where a land's portal is.
pub fn place(land: Land) -> Point {
    land.find("P").next().expect("each map has a portal")
}

/// What leaves is what the player owns by then, which must not be a cart that the other shard was never asked about.
pub(crate) fn check(call: &IncomingCall, world: &World, avatar: EntityId) -> Verdict {
    let is_leaving = world.get_field(avatar, Traveller::STAGE) == Ok(Stage::Leaving);
    require(!is_leaving || call.get::<Board>().is_none(), "you are in the portal")
}

/// Hands over each player who has stepped in.
pub(crate) fn tick(server: &mut Server, shard: &mut Shard) -> Result<(), Error> {
    let land = Land::of(server.world());
    let (portal, other) = (place(land), if land == Land::Island { Land::Cave } else { Land::Island });
    for (avatar, Traveller { stage }) in server.world().iter::<Traveller>().collect::<Vec<_>>() {
        let Some(client) = server.world().owning_client(avatar) else { continue };
        let Some(controller) = server.controller(client) else { continue };
        match (stage, is_near(server.world(), avatar, portal, REACH)) {
            (Stage::Outside, true) => match shard.hand_over(server, controller, shard_name(other), &Value::Nil) {
                Ok(()) => server.world_mut().set_field(avatar, Traveller::STAGE, Stage::Leaving)?,
                Err(reason) => bar(server, client, &reason)?,
            },
            (Stage::Barred, false) => server.world_mut().set_field(avatar, Traveller::STAGE, Stage::Outside)?,
            _ => {}
        }
    }
    Ok(())
}

/// Acts on an event of the shard.
pub(crate) fn handle(server: &mut Server, shard: &mut Shard, event: ShardEvent) -> anyhow::Result<()> {
    match event {
        ShardEvent::Welcomed { client, .. } => player::join(server, client)?,
        ShardEvent::Offered { offer, entities, .. } if has_cart(&entities) => {
            shard.refuse(offer, "a cart does not fit, so get off and walk in")?;
        }
        ShardEvent::Stayed { entity: controller, reason, .. } => {
            server.world().owning_client(controller).map_or(Ok(()), |client| bar(server, client, &reason))?;
        }
        ShardEvent::Arrived { entities, .. } | ShardEvent::Returned { entities, .. } => {
            entities.into_iter().try_for_each(|entity| come_out(server.world_mut(), entity))?;
        }
        ShardEvent::Failed(error) => return Err(error.into()),
        _ => {}
    }
    Ok(())
}

fn has_cart(entities: &Snapshot) -> bool {
    let cart = entities.schema().find_component("Cart");
    entities.entities().flat_map(|entity| entities.components(entity)).any(|component| Some(component) == cart)
}

fn bar(server: &mut Server, client: ClientId, reason: &statecast_shard::Error) -> Result<(), Error> {
    let Some(avatar) = player::avatar(server.world(), client) else { return Ok(()) };
    server.world_mut().set_field(avatar, Traveller::STAGE, Stage::Barred)?;
    server.call(To::Client(client), &Barred { why: reason.to_string() }).map(drop)
}

/// An entity arrives as it left, with a position on the other map.
fn come_out(world: &mut World, entity: EntityId) -> Result<(), Error> {
    if world.has::<Traveller>(entity) {
        let [x, y] = place(Land::of(world));
        world.set_field(entity, Body::POSITION, [x + EXIT[0], y + EXIT[1]])?;
        world.set_field(entity, Traveller::STAGE, Stage::Outside)?;
    }
    // A player owns its flags, so they have come too, and here they would mark nothing.
    if world.has::<Marker>(entity) { world.despawn(entity) } else { Ok(()) }
}
