//! A world's entities, links and values with their schema, apart from any server, client or packet.

#[cfg(feature = "server")]
mod import;

use crate::base::{EntityId, Run, Slot};
use crate::schema::{
    AUDIENCES, ComponentId, FieldId, OWNER, PARENT, PAWN, PrefabId, Schema, Stored, Type, VISIBILITY, Value,
};
use crate::world::{Side, State, World};

#[derive(Clone, Debug)]
struct Record {
    id: EntityId,
    prefab: Option<PrefabId>,
    parent: Option<EntityId>,
    owner: Option<EntityId>,
    pawn: Option<EntityId>,
    is_controller: bool,
    /// Its policy, and every field of each of its components, presence included. They are sorted.
    values: Vec<(FieldId, Stored)>,
}

impl Record {
    fn read(state: &State, slot: Slot, policy: Vec<(FieldId, Stored)>) -> Record {
        let (store, schema) = (&state.store, &state.schema);
        let mut values: Vec<_> =
            policy.into_iter().filter(|(field, value)| *value != schema.info(*field).default).collect();
        if let Some(&(field, _)) = values.first() {
            values.insert(0, (schema.component_info(schema.info(field).component).presence(), Stored::present()));
        }
        let kept = store.cells(state.face(slot)).filter(|cell| {
            let info = schema.info(cell.field);
            // A trigger has no value, only a count of what has already happened.
            !Schema::is_built_in(info.component) && info.def.ty != Type::Trigger
        });
        values.extend(kept.map(|cell| (cell.field, store.column(cell.field).stored(cell.row))));
        Record {
            id: store.pages.id(slot),
            prefab: store.pages.prefab(slot),
            parent: state.link(slot, PARENT),
            owner: state.link(slot, OWNER),
            pawn: state.link(slot, PAWN),
            is_controller: store.cell(slot, PAWN).is_some(),
            values,
        }
    }

    fn value(&self, field: FieldId) -> Option<&Stored> {
        Some(&self.values[self.values.binary_search_by_key(&field, |value| value.0).ok()?].1)
    }
}

/// A copy of a [`World`] at one moment: its entities with their ids, links and values, and its schema.
///
/// A server [restores](crate::Server::restore) one to host that world. It leaves out local values, ties and authority.
///
/// ```
/// use statecast::{Replicate, Server, ServerSettings};
///
/// #[derive(Replicate, Default)]
/// struct Score(u32);
///
/// let mut first = Server::new(ServerSettings::default())?;
/// let board = first.world_mut().spawn(Score(7))?;
///
/// let mut second = Server::new(ServerSettings::default())?;
/// second.restore(&first.snapshot())?;
/// assert_eq!(second.world().get::<Score>(board)?.0, 7);
/// assert_ne!(second.world_mut().spawn(())?.origin(), board.origin());
/// # Ok::<(), statecast::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot {
    schema: Schema,
    /// Sorted by id.
    records: Vec<Record>,
    is_whole: bool,
    /// The highest origin that the world has used, and one that it has not.
    last_origin: u32,
    fresh_origin: u32,
}

impl World {
    /// A copy of all that is here.
    ///
    /// On a server, use [`Server::snapshot`](crate::Server::snapshot): the world alone does not know what is hidden.
    pub fn snapshot(&self) -> Snapshot {
        // Only a successor is sent these, and a server does not keep its own up to date without one.
        let fields = if self.state.side == Side::Replica { &[VISIBILITY, AUDIENCES][..] } else { &[] };
        Snapshot::of(self, |slot| fields.iter().map(|field| (*field, self.state.stored(slot, *field))).collect())
    }
}

impl Snapshot {
    /// `policy` gives the built-in fields that say who sees an entity.
    pub(crate) fn of(world: &World, policy: impl Fn(Slot) -> Vec<(FieldId, Stored)>) -> Snapshot {
        let state = &world.state;
        let slots = state.store.pages.alive.runs().flat_map(Run::slots);
        let mut records: Vec<Record> = slots.map(|slot| Record::read(state, slot, policy(slot))).collect();
        records.sort_unstable_by_key(|record| record.id);
        let own = match state.side {
            Side::Server { next, .. } => next.origin(),
            _ => state.ids.origin().unwrap_or(0),
        };
        let last_origin = records.last().map_or(own, |last| own.max(last.id.origin()));
        let (schema, fresh_origin) = (state.schema.clone(), state.fresh_origin(last_origin));
        Snapshot { schema, records, is_whole: world.is_whole(), last_origin, fresh_origin }
    }

    /// Whether it is the whole world: a server's, or its successor's. Otherwise it is only what one client saw, which
    /// lacks the entities out of its view and has defaults for the fields that it was not sent.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The schema, whose ids the other methods use.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Its entities, in the order of their ids.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = EntityId> {
        self.records.iter().map(|record| record.id)
    }

    /// Whether it has an entity.
    pub fn contains(&self, entity: EntityId) -> bool {
        self.record(entity).is_some()
    }

    /// The prefab that an entity was spawned from.
    pub fn prefab(&self, entity: EntityId) -> Option<PrefabId> {
        self.record(entity)?.prefab
    }

    /// An entity's parent.
    pub fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.record(entity)?.parent
    }

    /// The next link in an entity's chain of owners. Unless the snapshot is whole, it may not have that entity.
    pub fn owner(&self, entity: EntityId) -> Option<EntityId> {
        self.record(entity)?.owner
    }

    /// An entity's components; none if the snapshot does not have it.
    pub fn components(&self, entity: EntityId) -> impl Iterator<Item = ComponentId> {
        let fields = self.record(entity).into_iter().flat_map(|record| &record.values).map(|value| value.0);
        let components = fields.filter(|field| self.schema.is_presence(*field));
        components.map(|field| self.schema.info(field).component).filter(|component| !Schema::is_built_in(*component))
    }

    /// One field's value, if the entity has its component. A trigger has none.
    pub fn value(&self, entity: EntityId, field: FieldId) -> Option<Value> {
        let stored = self.record(entity)?.value(field)?;
        Some(self.schema.info(field).def.ty.load(stored))
    }

    fn record(&self, entity: EntityId) -> Option<&Record> {
        Some(&self.records[self.records.binary_search_by_key(&entity, |record| record.id).ok()?])
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut text = f.debug_struct("Snapshot");
        text.field("entities", &self.records.len()).field("is_whole", &self.is_whole).finish_non_exhaustive()
    }
}
