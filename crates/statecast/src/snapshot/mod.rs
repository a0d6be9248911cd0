//! A world's entities, links and values with their schema, apart from any server, client or packet.

mod apply;
mod changes;
mod difference;
mod form;
#[cfg(feature = "server")]
mod import;
#[cfg(feature = "server")]
mod migration;
#[cfg(feature = "server")]
mod parts;

use std::collections::BTreeMap;

pub(crate) use changes::{Called, Known, Op, Patch, Signal};
pub use changes::{Changes, Delta};
#[cfg(feature = "server")]
pub(crate) use import::Plan;
#[cfg(feature = "server")]
pub use migration::Migration;
#[cfg(feature = "server")]
pub(crate) use migration::Policy;

use crate::base::{EntityId, Name, Run, Slot, Tick};
use crate::schema::{
    AUDIENCES, ComponentId, FieldId, HOLDER, OWNER, PARENT, PAWN, PrefabId, Schema, Stored, Type, VISIBILITY, Value,
};
use crate::world::{Side, State, World};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Links {
    pub(crate) parent: Option<EntityId>,
    pub(crate) owner: Option<EntityId>,
    pub(crate) pawn: Option<EntityId>,
    pub(crate) authority: Option<EntityId>,
    pub(crate) is_controller: bool,
}

impl Links {
    pub(crate) fn of(state: &State, slot: Slot) -> Links {
        let [parent, owner, pawn, authority] = [PARENT, OWNER, PAWN, HOLDER].map(|field| state.link(slot, field));
        Links { parent, owner, pawn, authority, is_controller: state.is_controller(slot) }
    }
}

#[derive(Clone, Debug)]
struct Record {
    id: EntityId,
    prefab: Option<PrefabId>,
    links: Links,
    /// Its policy, and its components' presence and fields, but for any that a capture withheld. They are sorted.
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
        Record { id: store.pages.id(slot), prefab: store.pages.prefab(slot), links: Links::of(state, slot), values }
    }

    fn value(&self, field: FieldId) -> Option<&Stored> {
        Some(&self.values[self.values.binary_search_by_key(&field, |value| value.0).ok()?].1)
    }
}

/// A copy of a [`World`] at one moment: its entities with their ids, links and values, and its schema.
///
/// A server [restores](crate::Server::restore) one to host that world. It leaves out local values and ties.
/// [`Changes`] bring one from tick to tick, and both have [bytes](Self::to_bytes) that every later release reads. The
/// default is an empty world, to which the first changes of a [capture](crate::Server::capture) apply.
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
    records: BTreeMap<EntityId, Record>,
    is_whole: bool,
    /// It is whole, but its prefabs are as clients are sent them: without the components for the server only.
    is_successors: bool,
    /// The highest origin that the world has used.
    last_origin: u32,
    tick: Tick,
    /// How often the level had changed, and its name.
    pub(crate) level: Option<(u64, Name)>,
}

impl Default for Snapshot {
    fn default() -> Snapshot {
        let (records, last_origin, tick, level) = Default::default();
        Snapshot { schema: Schema::new(), records, is_whole: false, is_successors: false, last_origin, tick, level }
    }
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
        Snapshot::of_slots(world, world.state.store.pages.alive.runs().flat_map(Run::slots), policy)
    }

    pub(crate) fn of_slots(
        world: &World,
        slots: impl Iterator<Item = Slot>,
        policy: impl Fn(Slot) -> Vec<(FieldId, Stored)>,
    ) -> Snapshot {
        let state = &world.state;
        let records = slots.map(|slot| Record::read(state, slot, policy(slot)));
        let records: BTreeMap<_, _> = records.map(|record| (record.id, record)).collect();
        let own = match state.side {
            Side::Server { next, .. } => next.origin(),
            _ => state.ids.origin().unwrap_or(0),
        };
        let last_origin = records.last_key_value().map_or(own, |last| own.max(last.0.origin()));
        let (schema, tick) = (state.schema.clone(), state.store.now);
        let (is_whole, is_successors) =
            (world.is_whole(), world.is_whole() && !matches!(state.side, Side::Server { .. }));
        Snapshot { schema, records, is_whole, is_successors, last_origin, tick, level: None }
    }

    /// The tick that it was taken on, or that of the last changes applied to it.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The level that its server had last changed to.
    pub fn level(&self) -> Option<&str> {
        self.level.as_ref().map(|level| level.1.as_str())
    }

    /// Whether it is the whole world: a server's, or its successor's. Otherwise it is only what one client saw, which
    /// lacks the entities out of its view and has defaults for the fields that it was not sent. One that was built
    /// from a capture is not whole either, since it does not say who may see what.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The schema, whose ids the other methods use.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Its entities, in the order of their ids.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = EntityId> {
        self.records.keys().copied()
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
        self.record(entity)?.links.parent
    }

    /// The next link in an entity's chain of owners. Unless the snapshot is whole, it may not have that entity.
    pub fn owner(&self, entity: EntityId) -> Option<EntityId> {
        self.record(entity)?.links.owner
    }

    /// The controller of the client that had authority over an entity.
    pub fn authority(&self, entity: EntityId) -> Option<EntityId> {
        self.record(entity)?.links.authority
    }

    /// Whether an entity is a client's controller.
    pub fn is_controller(&self, entity: EntityId) -> bool {
        self.record(entity).is_some_and(|record| record.links.is_controller)
    }

    /// The entity that a controller possesses.
    pub fn pawn(&self, controller: EntityId) -> Option<EntityId> {
        self.record(controller)?.links.pawn
    }

    /// An entity's components; none if the snapshot does not have it.
    pub fn components(&self, entity: EntityId) -> impl Iterator<Item = ComponentId> {
        let fields = self.record(entity).into_iter().flat_map(|record| &record.values).map(|value| value.0);
        let components = fields.filter(|field| self.schema.is_presence(*field));
        components.map(|field| self.schema.info(field).component).filter(|component| !Schema::is_built_in(*component))
    }

    /// One field's value, if the entity has its component. A trigger has none, nor has a field that was not captured.
    pub fn value(&self, entity: EntityId, field: FieldId) -> Option<Value> {
        let stored = self.record(entity)?.value(field)?;
        Some(self.schema.info(field).def.ty.load(stored))
    }

    fn record(&self, entity: EntityId) -> Option<&Record> {
        self.records.get(&entity)
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut text = f.debug_struct("Snapshot");
        text.field("entities", &self.records.len()).field("is_whole", &self.is_whole).finish_non_exhaustive()
    }
}
