//! What clients ask for, and carrying it out in both worlds.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use statecast::{Change, Error, Request, RequestKind};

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

pub(super) fn surface(world: &mut World, request: Request) {
    let entity = world.resource::<NetEntities>().name(request.entity);
    if request.kind == RequestKind::Change && world.get::<AutoAccept>(entity).is_some() {
        return accept(world, &request, None);
    }
    raise(world, Requested { entity, sender: controller_of(world, request.sender), kind: request.kind, request });
}

/// `promised` is the entity for a spawn. A request that no longer holds is part of ordinary play, and its client is told.
pub(crate) fn accept(world: &mut World, request: &Request, promised: Option<Entity>) {
    let Some(home) = world.get_resource::<NetServer>().map(|server| server.world()) else { return };
    let mut touched: Vec<_> = components(home, request).collect();
    touched.dedup();
    let ports: Vec<Port> = touched.into_iter().filter_map(|it| world.resource::<Ports>().find(home, it)).collect();
    let entity = entity_of(world, request.entity);
    // What the server has written meanwhile must be there to win, and so must an authority that it has taken away.
    entities::adopt(world);
    links::apply(world);
    ports.iter().for_each(|port| entity.into_iter().for_each(|entity| (port.store)(world, entity)));
    let mut server = world.resource_mut::<NetServer>();
    if let Err(error) = server.accept(request.id) {
        tracing::debug!("{error}");
        return server.stillborn.extend(promised);
    }
    match (request.kind, entity) {
        (RequestKind::Spawn, _) => _ = take_up(world, promised, request.entity),
        (RequestKind::Authority, Some(entity)) => links::mirror(world, entity, Link::Authority),
        (_, Some(entity)) => ports.iter().for_each(|port| (port.load)(world, entity, request.entity, Precision::Keep)),
        (_, None) => {}
    }
}
