//! Which Bevy entity is which statecast entity.

mod lives;
mod reference;

use std::sync::Arc;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use statecast::{EntityId, Error, ErrorKind};

pub(crate) use lives::{Marks, adopt, despawn, flush, materialise, pair, part, plugin};
pub use reference::Reference;
pub(crate) use reference::Rule;

/// Translates between this app's entities and the ids that name them on every machine.
#[derive(Resource, Clone, Debug, Default)]
pub struct NetEntities(Arc<Maps>);

#[derive(Clone, Debug, Default)]
struct Maps {
    ids: EntityHashMap<EntityId>,
    entities: HashMap<EntityId, Entity>,
}

impl NetEntities {
    /// An entity's id, from the tick or frame after it is marked.
    pub fn id(&self, entity: Entity) -> Option<EntityId> {
        self.0.ids.get(&entity).copied()
    }

    /// The entity of that id, if it is here.
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        self.0.entities.get(&id).copied()
    }

    /// Every entity that is replicated here, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (EntityId, Entity)> {
        self.0.entities.iter().map(|(id, entity)| (*id, *entity))
    }

    /// Runs `read` with `Entity` fields mapped. It is needed only to read such a component straight from a
    /// [`NetServer`](crate::NetServer) or a [`NetClient`](crate::NetClient), as a rewind does.
    pub fn mapped<T>(&self, read: impl FnOnce() -> T) -> T {
        reference::scope(self, Rule::Strict, read).0
    }

    /// Like [`mapped`](Self::mapped), and also returns the entities that the rule notes.
    pub(crate) fn mapped_with<T>(&self, rule: Rule, act: impl FnOnce() -> T) -> (T, Vec<Entity>) {
        reference::scope(self, rule, act)
    }

    pub(crate) fn require(&self, entity: Entity) -> Result<EntityId, Error> {
        self.id(entity).ok_or_else(|| unreplicated(entity))
    }

    /// What a field that names `id` holds: its entity, or a value that no entity has.
    pub(crate) fn name(&self, id: EntityId) -> Entity {
        self.entity(id).unwrap_or_else(|| reference::absent(id))
    }

    /// The inverse.
    pub(crate) fn named(&self, entity: Entity) -> Option<EntityId> {
        self.id(entity).or_else(|| reference::id_of_absent(entity))
    }

    /// In the order of their ids.
    pub(crate) fn sorted(&self) -> Vec<(EntityId, Entity)> {
        let mut all: Vec<_> = self.iter().collect();
        all.sort_unstable();
        all
    }

    fn insert(&mut self, id: EntityId, entity: Entity) {
        let maps = Arc::make_mut(&mut self.0);
        maps.ids.insert(entity, id);
        maps.entities.insert(id, entity);
    }

    fn remove(&mut self, entity: Entity) -> Option<EntityId> {
        let maps = Arc::make_mut(&mut self.0);
        maps.ids.remove(&entity).inspect(|id| _ = maps.entities.remove(id))
    }
}

fn unreplicated(entity: Entity) -> Error {
    Error::new(ErrorKind::NoEntity, format_args!("entity {entity} is not replicated; mark it `Replicated`"))
}

pub(crate) fn id_of(world: &World, entity: Entity) -> Option<EntityId> {
    world.resource::<NetEntities>().id(entity)
}

pub(crate) fn entity_of(world: &World, id: EntityId) -> Option<Entity> {
    world.resource::<NetEntities>().entity(id)
}

/// Changes an entity, unless an observer has despawned it meanwhile.
pub(crate) fn edit(world: &mut World, entity: Entity, change: impl FnOnce(&mut EntityWorldMut)) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        change(&mut entity);
    }
    world.flush();
}

/// Gives an entity a marker, or takes it away.
pub(crate) fn mark<M: Component>(world: &mut World, entity: Entity, marker: M, has_it: bool) {
    edit(world, entity, |entity| match (entity.contains::<M>(), has_it) {
        (false, true) => _ = entity.insert(marker),
        (true, false) => _ = entity.remove::<M>(),
        _ => {}
    });
}
