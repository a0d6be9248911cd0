//! The statecast world that the Bevy world mirrors: the server's where there is one, and otherwise the client's.

use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use statecast::Client;

use crate::{NetClient, NetServer};

pub(crate) fn world(world: &World) -> Option<&statecast::World> {
    let server = world.get_resource::<NetServer>().map(|server| server.world());
    server.or_else(|| remote(world).map(Client::world))
}

/// The client, unless it is a host's own player.
pub(crate) fn remote(world: &World) -> Option<&Client> {
    world.get_resource::<NetClient>().filter(|client| client.is_remote()).map(|client| &**client)
}

pub(crate) fn now(world: &World) -> statecast::Time {
    world.resource::<Time<Real>>().elapsed().into()
}
