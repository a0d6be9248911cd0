//! For a player, entities arriving and leaving, and those that a client makes.

use bevy_ecs::prelude::*;
use statecast::{Departure, Disposal, EntityId, Error};

use super::{NetClient, reports};
use crate::channels::{self, Backlog, Precision};
use crate::components::PlayerMarkers;
use crate::entities::{self, Marks, edit, entity_of, mark};
use crate::error::{attempt, not_allowed};
use crate::events::raise;
use crate::{
    Disappeared, HasAuthority, Loading, NetEntities, Owned, Placed, Possessed, Predicted, PredictedSpawn, Replicated,
    Smooth, home, links, prediction,
};

/// An entity that a client has made, and what is to be done once its components are stored.
pub(super) enum Made {
    Request(Entity, EntityId),
    /// A replay spawned it again. The first entity stays, and takes the values of this one.
    Repeat(Entity, EntityId),
}

/// An entity has come into view. It is activated once it is not loading.
pub(super) fn arrive(world: &mut World, id: EntityId) {
    let entity = if home::remote(world).is_some() {
        let mut client = world.resource_mut::<NetClient>();
        let stand_in = client.paired.remove(&id);
        if let Some(index) = client.lingering.iter().position(|lingering| lingering.0 == id) {
            let (_, earlier) = client.lingering.remove(index);
            entities::despawn(world, earlier);
        }
        let entity = stand_in.filter(|it| world.get_entity(*it).is_ok()).unwrap_or_else(|| world.spawn_empty().id());
        entities::materialise(world, entity, id);
        Some(entity)
    } else {
        entity_of(world, id)
    };
    match entity {
        Some(entity) => offer(world, id, entity),
        None => world.resource_mut::<NetClient>().binder.skip(id),
    }
}

fn offer(world: &mut World, id: EntityId, entity: Entity) {
    let (is_loading, is_here) = (world.get::<Loading>(entity).is_some(), entity_of(world, id) == Some(entity));
    let mut client = world.resource_mut::<NetClient>();
    if is_loading && is_here {
        client.loading.push((id, entity));
    } else if !is_here || client.binder.provide(id, entity).is_err() {
        client.binder.skip(id);
    }
}

pub(super) fn offer_loaded(world: &mut World) {
    for (id, entity) in std::mem::take(&mut world.resource_mut::<NetClient>().loading) {
        offer(world, id, entity);
    }
}

pub(super) fn cancel(world: &mut World, id: EntityId) {
    world.resource_mut::<NetClient>().loading.retain(|loading| loading.0 != id);
    let is_placed = |entity: &Entity| world.get::<Placed>(*entity).is_some();
    if let Some(entity) = entity_of(world, id).filter(|entity| home::remote(world).is_some() && !is_placed(entity)) {
        entities::despawn(world, entity);
    }
}

pub(super) fn depart(world: &mut World, id: EntityId, entity: Entity, reason: Departure, disposal: Disposal) {
    raise(world, Disappeared { entity, reason });
    reports::forget(world, entity);
    let Some(client) = home::remote(world) else {
        return edit(world, entity, |entity| _ = entity.remove::<PlayerMarkers>());
    };
    let lingers = world.get::<Smooth>(entity).is_some() && client.is_shown(id);
    links::orphan(world, entity);
    if disposal == Disposal::Keep || lingers {
        entities::part(world, entity);
    } else {
        entities::despawn(world, entity);
    }
    if disposal != Disposal::Keep && lingers {
        world.resource_mut::<NetClient>().lingering.push((id, entity));
    }
}

/// For when entities have come or gone. statecast tells of neither for what a client has itself written, and a field that
/// names a despawned entity would be written back as naming none.
pub(super) fn reload_writable(world: &mut World) {
    let writable = |entities: Query<(Entity, &crate::NetId), With<HasAuthority>>| {
        entities.iter().map(|(entity, id)| (entity, id.0)).collect::<Vec<_>>()
    };
    for (entity, id) in world.run_system_cached(writable).unwrap_or_default() {
        channels::load_unwritten(world, entity, id);
    }
}

/// On a client, the entity becomes an ordinary one of the game's own.
pub(super) fn tear_off(world: &mut World, id: EntityId, entity: Entity) {
    let is_remote = home::remote(world).is_some();
    if is_remote {
        channels::load_all(world, entity, id, Precision::Exact);
    }
    raise(world, Disappeared { entity, reason: Departure::TornOff });
    reports::forget(world, entity);
    let NetClient { client, binder, .. } = world.resource_mut::<NetClient>().into_inner();
    binder.unbind(id);
    // Its children go the same way, and are still to be read.
    let children: Vec<_> = client.world().children(id).collect();
    children.into_iter().for_each(|child| _ = client.world_mut().set_parent(child, None));
    _ = client.world_mut().despawn(id);
    if is_remote {
        entities::part(world, entity);
        edit(world, entity, |entity| _ = entity.remove::<Replicated>());
    }
}

/// The Bevy entity of a predicted spawn goes on as that of the server's entity.
pub(super) fn hand_over(world: &mut World, stand_in: EntityId, id: EntityId) {
    let mut client = world.resource_mut::<NetClient>();
    if let Some(entity) = client.binder.unbind(stand_in) {
        client.paired.insert(id, entity);
        entities::part(world, entity);
    }
}

/// On a client, spawns again an entity that the game despawned and that statecast turns out to keep.
pub(crate) fn revive(world: &mut World, id: EntityId) {
    // To predict a despawn is to take the entity's components off.
    let is_missing = |client: &statecast::Client| match client.is_predicted(id) {
        true => client.world().components(id).next().is_some(),
        false => client.world().contains(id),
    };
    if !home::remote(world).is_some_and(is_missing) || entity_of(world, id).is_some() {
        return;
    }
    let entity = world.spawn_empty().id();
    let NetClient { client, binder, pawn, .. } = world.resource_mut::<NetClient>().into_inner();
    if binder.bind(client.world(), id, entity).is_err() {
        world.despawn(entity);
        return;
    }
    let (is_owned, has_authority, is_pawn) = (client.owns(id), client.has_authority(id), client.pawn() == Some(id));
    *pawn = if is_pawn { Some(entity) } else { *pawn };
    entities::materialise(world, entity, id);
    mark(world, entity, Owned, is_owned);
    mark(world, entity, HasAuthority, has_authority);
    mark(world, entity, Possessed, is_pawn);
    // Nothing in statecast has changed, so nothing says which fields and links name it.
    for (id, other) in world.resource::<NetEntities>().sorted() {
        if world.get::<Loading>(other).is_none() && world.get::<Predicted>(other).is_none() {
            links::mirror_all(world, other);
            channels::load_unwritten(world, other, id);
        }
    }
    raise(world, crate::Activated { entity });
}

/// On a client, makes statecast's entity for one that the game has marked.
pub(crate) fn make(world: &mut World, entity: Entity) -> Result<Option<EntityId>, Error> {
    if let Some(Placed(name)) = world.get::<Placed>(entity).cloned() {
        return world.resource_mut::<NetClient>().binder.place(&name, entity).map(|()| None);
    }
    if world.resource::<Backlog>().is_stepping {
        return predict(world, entity);
    }
    let NetClient { client, binder, made, .. } = world.resource_mut::<NetClient>().into_inner();
    if client.id().is_none() {
        world.resource_mut::<Marks>().marked.push(entity);
        return Ok(None);
    }
    let id = binder.spawn(client.world_mut(), entity, ())?;
    made.push(Made::Request(entity, id));
    Ok(Some(id))
}

fn predict(world: &mut World, entity: Entity) -> Result<Option<EntityId>, Error> {
    let Some((step, key)) = prediction::spawning_step(world, entity) else {
        // Another player's spawn is the server's to make.
        let is_anothers = world.get::<PredictedSpawn>(entity).is_some();
        world.despawn(entity);
        let text = "a spawn in `PredictedUpdate` needs a `PredictedSpawn`, or a system that runs only if `has_server`";
        return if is_anothers { Ok(None) } else { Err(not_allowed(text)) };
    };
    let NetClient { client, binder, made, .. } = world.resource_mut::<NetClient>().into_inner();
    let id = match step.spawn(client.world_mut(), key, ()) {
        Ok(id) => id,
        Err(error) => {
            world.despawn(entity);
            return Err(error);
        }
    };
    if binder.object(id).is_some() {
        made.push(Made::Repeat(entity, id));
        world.resource_mut::<Backlog>().fresh.push((entity, id));
        return Ok(None);
    }
    binder.bind(client.world(), id, entity)?;
    mark(world, entity, Predicted, true);
    Ok(Some(id))
}

pub(crate) fn finish_making(world: &mut World) {
    let made = world.get_resource_mut::<NetClient>().map(|mut client| std::mem::take(&mut client.made));
    for made in made.into_iter().flatten() {
        match made {
            Made::Request(entity, id) => {
                attempt(world, Some(entity), |world| world.resource_mut::<NetClient>().replicate(id));
            }
            Made::Repeat(repeat, id) => {
                _ = world.try_despawn(repeat);
                entity_of(world, id).into_iter().for_each(|it| channels::load_all(world, it, id, Precision::Exact));
            }
        }
    }
}

/// On a client, the game has despawned an entity. That is a prediction or a request, and is undone if it proves wrong.
pub(crate) fn end(world: &mut World, _: Entity, id: EntityId) -> Result<(), Error> {
    let is_stepping = world.resource::<Backlog>().is_stepping;
    let Some(mut client) = world.get_resource_mut::<NetClient>() else { return Ok(()) };
    client.binder.unbind(id);
    let is_ours = is_stepping || !client.is_predicted(id);
    if !client.world().contains(id) || is_ours && client.world_mut().despawn(id).is_ok() {
        return Ok(());
    }
    client.request_despawn(id).map(drop)
}
