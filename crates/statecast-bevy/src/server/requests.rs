//! What clients ask for, and carrying it out in both worlds.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use statecast::{BindEvent, Change, Error, Request, RequestKind, ServerEvent};

use super::{NetServer, controller_of, take_up};
use crate::channels::{Port, Ports, Precision};
use crate::entities::{self, entity_of};
use crate::events::raise;
use crate::links::{self, Link};
use crate::{AutoAccept, NetEntities};

/// On a server: a player asks for something. Answer with [`accept`](crate::NetCommands::accept) or
/// [`refuse`](crate::NetCommands::refuse), now or from a copy some ticks later.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Requested {
    /// The entity that it is about. For a spawn, that is in no world.
    pub entity: Entity,
    /// The controller of the player that really sent it.
    pub sender: Entity,
    /// What it asks for.
    pub kind: RequestKind,
    /// All that it would do. A client can propose any registered component, so look at all of `changes`.
    pub request: Request,
}

/// Reads what a [`Requested`] proposes.
#[derive(SystemParam, Debug)]
pub struct Proposals<'w> {
    server: Res<'w, NetServer>,
    entities: Res<'w, NetEntities>,
}

impl Proposals<'_> {
    /// A component as it would be if the request were accepted now. It is an error if the entity would lack it.
    ///
    /// `T` is the type that is sent, which for a `Transform` is [`statecast::Transform`].
    pub fn get<T: statecast::Component>(&self, requested: &Requested) -> Result<T, Error> {
        self.entities.mapped(|| requested.request.proposed(self.server.world()))
    }

    /// Whether the request adds, removes or changes no component but `T`.
    pub fn touches_only<T: statecast::Component>(&self, requested: &Requested) -> bool {
        let wanted = self.server.world().component_id::<T>().ok();
        components(self.server.world(), &requested.request).all(|component| Some(component) == wanted)
    }
}

fn components(home: &statecast::World, request: &Request) -> impl Iterator<Item = statecast::ComponentId> {
    request.changes.iter().filter_map(|change| match change {
        Change::Added { component, .. } | Change::Removed { component, .. } => Some(*component),
        Change::Field { field, .. } => home.schema().field(*field).map(|found| found.0),
        _ => None,
    })
}

fn ports_of(ports: &Ports, home: &statecast::World, request: &Request) -> Vec<Port> {
    let mut touched: Vec<_> = components(home, request).collect();
    touched.dedup();
    touched.into_iter().filter_map(|component| ports.find(home, component)).collect()
}

/// A resource travels as a component, so a client could otherwise set it by way of any entity that it may write to.
fn check(ports: &[Port]) -> Result<(), String> {
    if ports.iter().any(|port| port.is_resource) { Err("only the server may change a resource".into()) } else { Ok(()) }
}

fn adds_or_removes(request: &Request) -> bool {
    request.changes.iter().any(|change| matches!(change, Change::Added { .. } | Change::Removed { .. }))
}

/// The server's next event. What [`Server::auto_accept`](statecast::Server::auto_accept) lets through on the way
/// raises none, and is loaded here.
pub(super) fn poll(world: &mut World) -> Option<BindEvent<Entity, ServerEvent>> {
    let mut accepted = Vec::new();
    let event = world.resource_scope(|world, server: Mut<NetServer>| {
        let mut note = |request: &Request, home: &statecast::World| {
            let ports = ports_of(world.resource(), home, request);
            check(&ports).map(|()| accepted.push((request.entity, ports)))
        };
        let NetServer { server, binder, .. } = server.into_inner();
        binder.poll_with(server, |server| server.poll_validated(|_, _| Ok(()), &mut note))
    });
    for (id, ports) in accepted {
        if let Some(entity) = entity_of(world, id) {
            ports.iter().for_each(|port| port.load_unless_written(world, entity, id));
        }
    }
    event
}

pub(super) fn surface(world: &mut World, request: Request) {
    if let Err(why) = check(&ports_of(world.resource(), world.resource::<NetServer>().world(), &request)) {
        _ = world.resource_mut::<NetServer>().refuse(request.id, &why);
        return;
    }
    let entity = world.resource::<NetEntities>().name(request.entity);
    if request.kind == RequestKind::Change && world.get::<AutoAccept>(entity).is_some() && !adds_or_removes(&request) {
        accept(world, &request, None);
        return;
    }
    raise(world, Requested { entity, sender: controller_of(world, request.sender), kind: request.kind, request });
}

/// Returns whether it was accepted. `promised` is the entity for a spawn. A request that no longer holds is part of
/// ordinary play, and its client is told.
pub(crate) fn accept(world: &mut World, request: &Request, promised: Option<Entity>) -> bool {
    let Some(server) = world.get_resource::<NetServer>() else {
        promised.into_iter().for_each(|entity| _ = world.try_despawn(entity));
        return false;
    };
    let ports = ports_of(world.resource(), server.world(), request);

    // What the server has written meanwhile must be there to win, and so must an authority that it has taken away.
    entities::flush_rights(world);
    let entity = entity_of(world, request.entity);
    ports.iter().for_each(|port| entity.into_iter().for_each(|entity| (port.store)(world, entity)));

    let mut server = world.resource_mut::<NetServer>();
    if let Err(error) = server.accept(request.id) {
        tracing::debug!("{error}");
        server.stillborn.extend(promised);
        return false;
    }
    match (request.kind, entity) {
        (RequestKind::Spawn, _) => _ = take_up(world, promised, request.entity),
        (RequestKind::Authority, Some(entity)) => links::mirror(world, entity, Link::Authority),
        (_, Some(entity)) => ports.iter().for_each(|port| (port.load)(world, entity, request.entity, Precision::Keep)),
        (_, None) => {}
    }
    true
}
