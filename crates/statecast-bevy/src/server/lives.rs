//! On a server, entities beginning and ending.

use bevy_ecs::prelude::*;
use statecast::{EntityId, Error};

use super::NetServer;
use crate::entities::{self, entity_of};
use crate::links::{self, Link};
use crate::{Placed, Replicated, prediction};

/// Makes statecast's entity for one that the game has marked. A placed one may have one already, or be gone; the binder
/// then says which.
pub(crate) fn make(world: &mut World, entity: Entity) -> Result<Option<EntityId>, Error> {
    let (placed, predicted) = (world.get::<Placed>(entity).cloned(), prediction::spawning_step(world, entity));
    let NetServer { server, binder, .. } = world.resource_mut::<NetServer>().into_inner();
    let home = server.world_mut();
    match (placed, predicted) {
        (Some(Placed(name)), _) => {
            let mut made = None;
            binder.place_with(home, &name, entity, |home| home.spawn(()).inspect(|id| made = Some(*id)))?;
            Ok(made)
        }
        (None, Some((step, key))) => {
            let id = step.spawn(home, key, ())?;
            binder.bind(home, id, entity)?;
            entities::pair(world, entity, id);
            links::mirror(world, entity, Link::Owner);
            Ok(Some(id))
        }
        (None, None) => binder.spawn(home, entity, ()).map(Some),
    }
}

/// Gives a Bevy entity to one that began in statecast: a controller, or one that a client or a snapshot brought.
pub(crate) fn take_up(world: &mut World, promised: Option<Entity>, id: EntityId) -> Entity {
    let entity = promised.unwrap_or_else(|| world.spawn_empty().id());
    let NetServer { server, binder, .. } = world.resource_mut::<NetServer>().into_inner();
    if binder.provide(id, entity).or_else(|_| binder.bind(server.world(), id, entity)).is_err() {
        // It has ended already, as the controller of a client that left at once may have.
        world.resource_mut::<NetServer>().stillborn.push(entity);
        return entity;
    }
    entities::materialise(world, entity, id);
    entity
}

/// The game has despawned an entity, or taken its mark off. To despawn a controller is to kick its player.
pub(crate) fn end(world: &mut World, entity: Entity, id: EntityId) -> Result<(), Error> {
    let is_marked = |child: &EntityId| entity_of(world, *child).is_some_and(|it| world.get::<Replicated>(it).is_some());
    let spared: Vec<_> = world.resource::<NetServer>().world().children(id).filter(is_marked).collect();
    let NetServer { server, binder, .. } = world.resource_mut::<NetServer>().into_inner();
    spared.into_iter().try_for_each(|child| server.world_mut().set_parent(child, None))?;
    match server.world().owning_client(id).filter(|_| server.world().owner(id).is_none()) {
        Some(client) => {
            server.kick(client, "the server despawned this player's controller");
            binder.unbind(id);
            Ok(())
        }
        None => binder.despawn(server.world_mut(), &entity),
    }
}
