//! The binder's events, as components and observers. A host's own player shares the server's entities, and so is told
//! of them and never writes them.

use bevy_ecs::prelude::*;
use bevy_state::state::NextState;
use statecast::{BindEvent, ClientEvent, ComponentId, Departure, EntityId, FieldId, RequestKind, WorldEvent};

use super::{NetClient, lives, reports};
use crate::calls::{self, Side};
use crate::channels::{self, Ports, Precision};
use crate::entities::{self, entity_of, mark};
use crate::events::raise;
use crate::links::{self, Link};
use crate::{
    Accepted, Activated, ClientState, Connected, CoreEvent, Disconnected, HasAuthority, LocalController, NetEntities,
    Owned, Placed, Possessed, Refused, Replica, Triggered, home,
};

pub(crate) fn handle_events(world: &mut World) {
    lives::offer_loaded(world);
    let mut has_other_cast = false;
    loop {
        let NetClient { client, binder, .. } = world.resource_mut::<NetClient>().into_inner();
        let Some(event) = binder.poll(client) else { break };
        match event {
            BindEvent::Spawn { entity: id, .. } => lives::arrive(world, id),
            BindEvent::Activated { entity: id, object, .. } => {
                has_other_cast = true;
                activate(world, id, object);
            }
            BindEvent::Cancelled { entity: id, .. } => lives::cancel(world, id),
            BindEvent::Unbound { entity: id, object, reason, disposal, .. } => {
                has_other_cast = true;
                lives::depart(world, id, object, reason, disposal);
            }
            BindEvent::Gone { object, .. } => entities::despawn(world, object),
            BindEvent::Other(event) | BindEvent::Stranded(event) => handle(world, event),
            _ => {}
        }
    }
    if has_other_cast && home::remote(world).is_some() {
        links::find_owners(world);
        lives::reload_writable(world);
    }
}

fn activate(world: &mut World, id: EntityId, entity: Entity) {
    if home::remote(world).is_some() {
        // The server's may have lost a component that it had when the level was loaded.
        if world.get::<Placed>(entity).is_some() {
            channels::ports(world).iter().for_each(|port| (port.share)(world, entity));
        }
        // It may be a placed one, or have changed while it was loading.
        entities::materialise(world, entity, id);
    }
    mark(world, entity, LocalController, world.resource::<NetClient>().controller() == Some(id));
    reports::all(world, entity, id);
    raise(world, Activated { entity });
}

fn set_state(world: &mut World, state: ClientState) {
    world.resource_mut::<NextState<ClientState>>().as_mut().set_if_neq(state);
}

fn mark_id<M: Component>(world: &mut World, id: EntityId, marker: M, has_it: bool) {
    if let Some(entity) = entity_of(world, id) {
        mark(world, entity, marker, has_it);
    }
}

fn handle(world: &mut World, event: ClientEvent) {
    let name = |id| world.resource::<NetEntities>().name(id);
    match event {
        ClientEvent::World(event) => handle_change(world, event),
        ClientEvent::Call(call) => calls::run(world, Side::Player, call),
        ClientEvent::Reply(reply) => calls::answer(world, Side::Player, reply),
        ClientEvent::OwnershipGained { entity: id, .. } => mark_id(world, id, Owned, true),
        ClientEvent::OwnershipLost { entity: id, .. } => mark_id(world, id, Owned, false),
        ClientEvent::AuthorityGained { entity: id, .. } => mark_id(world, id, HasAuthority, true),
        ClientEvent::AuthorityLost { entity: id, .. } => mark_id(world, id, HasAuthority, false),
        ClientEvent::Possessed { pawn, .. } => {
            let new = pawn.and_then(|id| entity_of(world, id));
            let old = std::mem::replace(&mut world.resource_mut::<NetClient>().pawn, new);
            old.into_iter().chain(new).for_each(|entity| mark(world, entity, Possessed, Some(entity) == new));
        }
        ClientEvent::SpawnPaired { predicted, entity: id, .. } => lives::hand_over(world, predicted, id),
        ClientEvent::Accepted { entity: id, kind, .. } => {
            let entity = name(id);
            if kind == RequestKind::Spawn {
                mark(world, entity, Replica, true);
            }
            raise(world, Accepted { entity, kind });
        }
        ClientEvent::Refused(request) => {
            lives::revive(world, request.entity);
            raise(world, Refused { entity: world.resource::<NetEntities>().name(request.entity), request });
        }
        ClientEvent::Connected { .. } => {
            set_state(world, ClientState::Connected);
            raise(world, Connected);
        }
        ClientEvent::Disconnected { reason, .. } => {
            set_state(world, ClientState::Disconnected);
            raise(world, Disconnected { reason });
        }
        event => {
            match event {
                ClientEvent::Interrupted { .. } => set_state(world, ClientState::Resuming),
                ClientEvent::Resumed => set_state(world, ClientState::Connected),
                ClientEvent::Moving { .. } => {
                    super::leave_server(world);
                    set_state(world, ClientState::Connecting);
                }
                _ => {}
            }
            raise(world, CoreEvent(event));
        }
    }
}

fn handle_change(world: &mut World, event: WorldEvent) {
    let (id, is_remote) = (event.entity(), home::remote(world).is_some());
    let Some(entity) = entity_of(world, id) else { return };
    let of = |field: FieldId| world.resource::<NetClient>().world().schema().field(field).map(|found| found.0);
    match event {
        WorldEvent::Added { component, .. } | WorldEvent::Removed { component, .. } => {
            refresh(world, entity, id, Some(component))
        }
        WorldEvent::Changed { field, .. }
        | WorldEvent::ItemAdded { field, .. }
        | WorldEvent::ItemChanged { field, .. }
        | WorldEvent::ItemRemoved { field, .. }
        | WorldEvent::Resolved { field, .. } => refresh(world, entity, id, of(field)),
        WorldEvent::Triggered { field, times, .. } => raise(world, Triggered { entity, field, times }),
        WorldEvent::ParentChanged { .. } if is_remote => links::mirror(world, entity, Link::Parent),
        WorldEvent::OwnerChanged { .. } if is_remote => links::mirror(world, entity, Link::Owner),
        WorldEvent::Disappeared { reason: Departure::TornOff, .. } => lives::tear_off(world, id, entity),
        _ => {}
    }
}

fn refresh(world: &mut World, entity: Entity, id: EntityId, component: Option<ComponentId>) {
    let Some(component) = component else { return };
    let (client, is_remote) = (world.resource::<NetClient>(), home::remote(world).is_some());
    let port = world.resource::<Ports>().find(client.world(), component).filter(|_| is_remote);
    let report = reports::find(world, component);
    port.into_iter().for_each(|port| (port.load)(world, entity, id, Precision::Keep));
    if let Some(report) = report {
        // Its observers must not find the entity's other components a packet behind.
        if is_remote {
            channels::load_unwritten(world, entity, id);
        }
        report(world, entity, Some(id));
    }
}
