//! The names of objects that both sides load with the level.
//!
//! It is all ordinary state. A placed entity has its name in a component, and one entity that every client sees, the
//! roster, lists the names that are gone. So joining, resyncing and snapshots need nothing more, and a change of level,
//! which despawns the roster, forgets the names.

use std::collections::BTreeSet;

use crate::base::{EntityId, Map, Name};
use crate::schema::{ComponentId, FieldId, PLACED, ROSTER, Value};
use crate::world::World;

/// A component of the binder's own, and its first field.
pub(super) fn find(world: &World, name: &str) -> Option<(ComponentId, FieldId)> {
    let component = world.schema().find_component(name)?;
    Some((component, world.schema().fields_of(component).next()?))
}

pub(super) fn is_roster(world: &World, entity: EntityId) -> bool {
    find(world, ROSTER).is_some_and(|(roster, _)| world.components(entity).any(|component| component == roster))
}

/// The name that an entity was placed under, and the roster of its level.
pub(super) fn placement(world: &World, entity: EntityId) -> Option<(Name, EntityId)> {
    let (placed, _) = find(world, PLACED).filter(|placed| world.components(entity).any(|has| has == placed.0))?;
    let mut values = world.schema().fields_of(placed).filter_map(|field| world.get_field(entity, field).ok());
    match (values.next()?, values.next()?) {
        (Value::Text(name), Value::Entity(roster)) => Some((name.into(), roster)),
        _ => None,
    }
}

#[derive(Debug)]
pub(super) struct Level<O> {
    pub(super) roster: Option<EntityId>,
    /// On a client, the last level's. What is left of that level can still arrive, and its names must not bind.
    pub(super) old_roster: Option<EntityId>,
    /// How many of the roster's names have been read. It only grows.
    read: usize,
    pub(super) gone: BTreeSet<Name>,
    /// The placed entities that are here.
    pub(super) entities: Map<Name, EntityId>,
    /// On a client, the placed objects whose entities are not here.
    pub(super) idle: Map<Name, O>,
    /// On a server, names that are gone and not yet in the roster.
    pub(super) unlisted: Vec<Name>,
}

impl<O> Level<O> {
    pub(super) fn new() -> Level<O> {
        let (gone, entities, idle) = (BTreeSet::new(), Map::default(), Map::default());
        Level { roster: None, old_roster: None, read: 0, gone, entities, idle, unlisted: Vec::new() }
    }

    /// An entity's name, if it was placed in this level.
    pub(super) fn name_of(&self, world: &World, entity: EntityId) -> Option<Name> {
        placement(world, entity).filter(|placed| Some(placed.1) == self.roster).map(|placed| placed.0)
    }

    /// Whether an entity came before its roster, and so may be of this level or be left over from the last.
    pub(super) fn is_unsure(&self, world: &World, entity: EntityId) -> bool {
        placement(world, entity).is_some_and(|placed| Some(placed.1) > self.roster.max(self.old_roster))
    }

    pub(super) fn follow(&mut self, roster: Option<EntityId>) {
        (self.roster, self.read) = (roster, 0);
        self.gone.clear();
    }

    /// Reads what was added to the roster, and returns the idle objects that it names.
    pub(super) fn read_roster(&mut self, world: &World) -> Vec<(Name, O)> {
        let mut doomed = Vec::new();
        let Some((roster, (_, field))) = self.roster.and_then(|roster| Some((roster, find(world, ROSTER)?))) else {
            return doomed;
        };
        while self.read < world.count(roster, field).unwrap_or(0) {
            if let Ok(Value::Text(name)) = world.list_get(roster, field, self.read) {
                doomed.extend(self.idle.remove_entry(name.as_str()));
                self.gone.insert(name.into());
            }
            self.read += 1;
        }
        doomed
    }

    /// On a server, adds the names that are newly gone to the roster, unless the whole level has gone.
    pub(super) fn list_gone(&mut self, world: &mut World) {
        for name in std::mem::take(&mut self.unlisted) {
            if let Some((roster, (_, field))) = self.roster.zip(find(world, ROSTER))
                && world.contains(roster)
                && self.gone.insert(name.clone())
                && let Err(error) = world.list_push(roster, field, name.as_str().into())
            {
                tracing::error!("late joiners will not learn that {name:?} is gone: {error}");
            }
        }
    }
}
