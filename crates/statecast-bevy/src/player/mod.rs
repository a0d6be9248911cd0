//! The player's half: its resource, and its part of each frame.

mod display;
mod events;
mod lives;
mod reports;

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use bevy_platform::collections::HashMap;
use statecast::{Client, ClientBinder, EntityId, LocalLink};
use statecast_net::ClientNet;

pub(crate) use display::stop_showing;
pub(crate) use events::handle_events;
pub(crate) use lives::{end, finish_making, make, revive};
pub(crate) use reports::{Reports, add_report};

use crate::calls::{Calls, Side};
use crate::{NetServer, entities, home, modes, prediction};

/// The [`Client`], while this app [has a player](crate::has_player): for its figures, levels, tolerances and all else
/// that has no component. Write values through the Bevy world, not through this one's.
#[derive(Resource)]
pub struct NetClient {
    client: Client,
    binder: ClientBinder<Entity>,
    link: Link,
    /// The entities that have arrived and have not been handed to the binder, oldest first.
    loading: Vec<(EntityId, Entity)>,
    /// Entities that have left, and are still shown.
    lingering: Vec<(EntityId, Entity)>,
    /// The stand-ins whose real entities are about to appear.
    paired: HashMap<EntityId, Entity>,
    made: Vec<lives::Made>,
    pawn: Option<Entity>,
}

pub(crate) enum Link {
    Local(LocalLink),
    Remote(SyncCell<ClientNet>),
}

impl NetClient {
    pub(crate) fn new(client: Client, link: Link) -> NetClient {
        let (binder, loading, lingering, paired, made) = Default::default();
        NetClient { client, binder, link, loading, lingering, paired, made, pawn: None }
    }

    /// Its connection. A host's own player has none.
    pub fn net(&mut self) -> Option<&mut ClientNet> {
        if let Link::Remote(net) = &mut self.link { Some(net.get()) } else { None }
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.link, Link::Remote(_))
    }

    pub(crate) fn local_id(&self) -> Option<statecast::ClientId> {
        if let Link::Local(link) = &self.link { Some(link.client()) } else { None }
    }
}

impl Deref for NetClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for NetClient {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl std::fmt::Debug for NetClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.client.fmt(f)
    }
}

pub(crate) fn receive(world: &mut World) {
    // What was written since the last frame's sending was written under the rights of that frame.
    if home::remote(world).is_some() {
        entities::flush(world);
    }
    if let NetClient { client, link: Link::Remote(net), .. } = world.resource_mut::<NetClient>().into_inner() {
        net.get().receive(client);
    }
    handle_events(world);
}

/// On a client, brings prediction and then the screen up to this frame.
pub(crate) fn advance(world: &mut World) {
    if home::remote(world).is_some() {
        // A holder may have written in the fixed loop, and what is shown would replace that.
        entities::flush(world);
        prediction::run_client(world);
        let now = home::now(world);
        world.resource_mut::<NetClient>().tick(now);
        display::show(world);
    }
}

pub(crate) fn send(world: &mut World) {
    if home::remote(world).is_some() {
        entities::flush(world);
    }
    let now = home::now(world);
    world.resource_mut::<NetClient>().tick(now);
    carry(world);
}

/// Sends what the client has to send. For a host's own player, it also brings what the server has.
pub(crate) fn carry(world: &mut World) {
    match world.get_resource_mut::<NetClient>().map(Mut::into_inner) {
        Some(NetClient { client, link: Link::Remote(net), .. }) => net.get().send(client),
        Some(_) => _ = world.run_system_cached(carry_locally),
        None => {}
    }
}

fn carry_locally(mut server: ResMut<NetServer>, mut client: ResMut<NetClient>) {
    if let NetClient { client, link: Link::Local(link), .. } = &mut *client {
        link.carry(&mut server, client);
    }
}

/// The player has been sent on, and its entities have departed. The binder stays, for what was placed with the level.
fn leave_server(world: &mut World) {
    let NetClient { loading, lingering, paired, made, pawn, .. } = world.resource_mut::<NetClient>().into_inner();
    let left: Vec<_> = lingering.drain(..).chain(paired.drain()).collect();
    (*loading, *made, *pawn) = Default::default();
    left.into_iter().for_each(|(_, entity)| entities::despawn(world, entity));
    world.resource_mut::<Calls>().abandon(Side::Player);
    modes::reset(world);
}

/// Ends the player's half. Unless its world is handed on, observers hear of that as of any disconnection.
pub(crate) fn stop(world: &mut World, why: &str, is_handed_on: bool) {
    let Some(mut client) = world.get_resource_mut::<NetClient>() else { return };
    client.disconnect(why);
    carry(world);
    if !is_handed_on {
        handle_events(world);
    }
    let lingering = world.remove_resource::<NetClient>().map(|client| client.lingering).unwrap_or_default();
    lingering.into_iter().for_each(|(_, entity)| entities::despawn(world, entity));
    for (_, entity) in world.resource::<crate::NetEntities>().sorted() {
        reports::forget(world, entity);
        entities::edit(world, entity, |entity| _ = entity.remove::<crate::components::PlayerMarkers>());
    }
}
