//! The server's half: its resource, its tick and its events.

mod lives;
mod requests;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use statecast::{BindEvent, ClientId, Server, ServerBinder, ServerEvent, WorldEvent};
use statecast_net::ServerNet;

pub(crate) use lives::{end, make, take_up};
pub(crate) use requests::accept;
pub use requests::{Proposals, Requested};

use crate::calls::{self, Side};
use crate::entities::{self, edit, entity_of};
use crate::events::raise;
use crate::links::{self, Link};
use crate::{Controller, CoreEvent, Joined, Left, home, player};

/// The [`Server`], while this app [has one](crate::has_server): for groups, kicks, levels, `explain` and all else that
/// has no component. Write values through the Bevy world, not through this one's.
#[derive(Resource)]
pub struct NetServer {
    server: Server,
    pub(crate) binder: ServerBinder<Entity>,
    net: Option<SyncCell<ServerNet>>,
    controllers: BTreeMap<ClientId, Entity>,
    /// Entities that were promised for spawns which then failed. They last until the commands for them have run.
    stillborn: Vec<Entity>,
}

impl NetServer {
    pub(crate) fn new(server: Server) -> NetServer {
        NetServer {
            server,
            binder: ServerBinder::default(),
            net: None,
            controllers: BTreeMap::new(),
            stillborn: Vec::new(),
        }
    }

    /// The server with its transports, as a [`Doorkeeper`](statecast_net::Doorkeeper) takes them. It has none offline.
    pub fn parts(&mut self) -> (&mut Server, Option<&mut ServerNet>) {
        (&mut self.server, self.net.as_mut().map(SyncCell::get))
    }

    /// Changes transports. Those who came by the old ones, which is all but `stays`, are told `why` they must go.
    pub(crate) fn set_net(&mut self, net: Option<ServerNet>, stays: Option<ClientId>, why: &str) {
        let remote: Vec<_> = self.server.clients().filter(|client| Some(*client) != stays).collect();
        remote.into_iter().for_each(|client| self.server.kick(client, why));
        self.send();
        self.net = net.map(SyncCell::new);
    }

    pub(crate) fn send(&mut self) {
        if let (server, Some(net)) = self.parts() {
            net.send(server);
        }
    }
}

impl Deref for NetServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for NetServer {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}

impl std::fmt::Debug for NetServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.server.fmt(f)
    }
}

pub(crate) fn receive(world: &mut World) {
    if let (server, Some(net)) = world.resource_mut::<NetServer>().parts() {
        net.receive(server);
    }
    handle_events(world);
}

pub(crate) fn tick(world: &mut World) {
    for entity in std::mem::take(&mut world.resource_mut::<NetServer>().stillborn) {
        _ = world.try_despawn(entity);
    }
    entities::flush(world);
    let (now, mut server) = (home::now(world), world.resource_mut::<NetServer>());
    server.tick(now);
    server.send();
    player::carry(world);
    handle_events(world);
}

pub(crate) fn handle_events(world: &mut World) {
    loop {
        let NetServer { server, binder, .. } = world.resource_mut::<NetServer>().into_inner();
        match binder.poll(server) {
            None => return,
            Some(BindEvent::Spawn { entity: id, .. }) => _ = take_up(world, None, id),
            Some(BindEvent::Made { entity: id, object, .. }) if entity_of(world, id).is_none() => {
                entities::materialise(world, object, id);
                links::note_all(world, object);
            }
            Some(BindEvent::Unbound { object, .. } | BindEvent::Gone { object, .. }) => {
                entities::despawn(world, object)
            }
            Some(BindEvent::Other(event)) => handle(world, event),
            Some(_) => {}
        }
    }
}

fn handle(world: &mut World, event: ServerEvent) {
    match event {
        ServerEvent::Joined { client, controller: id, user, .. } => {
            let controller = entity_of(world, id).unwrap_or_else(|| take_up(world, None, id));
            world.resource_mut::<NetServer>().controllers.insert(client, controller);
            edit(world, controller, |entity| _ = entity.insert(Controller { client, user }));
            raise(world, Joined { controller });
        }
        ServerEvent::Left { client, reason, .. } => {
            if let Some(controller) = world.resource_mut::<NetServer>().controllers.remove(&client) {
                raise(world, Left { controller, reason });
                edit(world, controller, |entity| _ = entity.remove::<Controller>());
            }
        }
        ServerEvent::World(event) => {
            let link = match event {
                WorldEvent::ParentChanged { .. } => Link::Parent,
                WorldEvent::OwnerChanged { .. } => Link::Owner,
                WorldEvent::AuthorityChanged { .. } => Link::Authority,
                _ => return,
            };
            entity_of(world, event.entity()).into_iter().for_each(|entity| links::mirror(world, entity, link));
        }
        ServerEvent::Call(call) => calls::run(world, Side::Server, call),
        ServerEvent::Reply(reply) => calls::answer(world, Side::Server, reply),
        ServerEvent::Request(request) => requests::surface(world, request),
        event => raise(world, CoreEvent(event)),
    }
}

/// The entity that stands for a client. What a leaver sent last comes before its `Left`, so it still has one.
pub(crate) fn controller_of(world: &World, client: ClientId) -> Entity {
    world.resource::<NetServer>().controllers.get(&client).copied().unwrap_or(Entity::PLACEHOLDER)
}
