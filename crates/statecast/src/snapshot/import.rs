//! Puts a snapshot into a server's empty world. All that can fail is done on copies first.

use std::collections::{BTreeMap, BTreeSet};

use super::{Record, Snapshot};
use crate::base::limits::{MAX_DEPTH, MAX_ENTITIES};
use crate::base::{EntityId, Error, ErrorKind};
use crate::schema::{Audience, FieldId, PAWN, PrefabId, Schema, Stored};
use crate::store::Pool;
use crate::world::{Side, State, World};

/// An entity as it will be, in the new schema.
struct Planned {
    id: EntityId,
    prefab: Option<PrefabId>,
    pool: Pool,
    is_controller: bool,
    /// To write over the prefab's.
    values: Vec<(FieldId, Stored)>,
}

struct Import<'a> {
    snapshot: &'a Snapshot,
    /// The game's own definitions, and then those that only the snapshot has.
    schema: Schema,
    /// By the snapshot's numbers.
    fields: Vec<Option<FieldId>>,
    prefabs: Vec<PrefabId>,
}

impl<'a> Import<'a> {
    fn new(snapshot: &'a Snapshot, mut schema: Schema) -> Result<Import<'a>, Error> {
        let theirs = &snapshot.schema;
        let mut fields = Vec::new();
        for (index, info) in theirs.components.iter().enumerate() {
            let built_in = (index < Schema::BUILT_IN as usize).then(|| theirs.info(info.presence()).component);
            let known = built_in.or_else(|| schema.find_component(&info.def.name));
            let component = known.map_or_else(|| schema.add_component(info.def.clone()), Ok)?;
            fields.push(Some(schema.component_info(component).presence()));
            fields.extend(info.def.fields.iter().map(|field| schema.find_field(component, &field.name)));
        }
        let mut prefabs = Vec::new();
        for (_, def) in theirs.prefabs() {
            prefabs.push(schema.find_prefab(&def.name).map_or_else(|| schema.import_prefab(def.clone()), Ok)?);
        }
        for def in theirs.calls() {
            if schema.find_call(&def.namespace, &def.name).is_none() {
                schema.add_call(def.clone())?;
            }
        }
        Ok(Import { snapshot, schema, fields, prefabs })
    }

    fn plan(&self, record: &Record) -> Result<Planned, Error> {
        let (theirs, prefab) = (&self.snapshot.schema, record.prefab.map(|prefab| self.prefabs[prefab.0 as usize]));
        let mut values = Vec::new();
        for (field, value) in record.values.iter().filter(|(field, value)| self.was_seen(record, *field, value)) {
            let info = theirs.info(*field);
            match self.fields[field.0 as usize] {
                Some(own) if self.schema.info(own).def.ty == info.def.ty => values.push((own, value.clone())),
                Some(own) => values.push((own, self.schema.store(own, &info.def.ty.load(value))?)),
                None if *value == info.default => {}
                None => {
                    let text = "this program's component lacks the field, so its value would be lost";
                    return Err(Error::new(ErrorKind::Unknown, text).about(theirs.title(*field)));
                }
            }
        }
        let first = values.iter().map(|value| self.schema.info(value.0).component).find(|id| !Schema::is_built_in(*id));
        let starting = prefab.iter().flat_map(|prefab| &self.schema.prefabs[prefab.0 as usize].values);
        let removed = starting.map(|value| value.0).filter(|field| self.was_removed(record, *field));
        values.extend(removed.map(|presence| (presence, self.schema.info(presence).default.clone())));
        let pool = prefab.map_or(Pool::Plain(first), Pool::Prefab);
        Ok(Planned { id: record.id, prefab, pool, is_controller: record.links.is_controller, values })
    }

    /// A client reads the default of a field that it is not sent. The prefab's value is then the better guess.
    fn was_seen(&self, record: &Record, field: FieldId, value: &Stored) -> bool {
        let info = self.snapshot.schema.info(field);
        // The only controller that a client sees is its own.
        let is_owned = || {
            let owners = std::iter::successors(Some(record), |record| self.snapshot.record(record.links.owner?));
            owners.take(MAX_DEPTH).any(|owner| owner.links.is_controller)
        };
        match info.def.audience {
            _ if self.snapshot.is_whole || *value != info.default => true,
            Audience::Everyone | Audience::FirstSend | Audience::FirstSendThenOwner => true,
            Audience::Owner => is_owned(),
            Audience::AllButOwner => !is_owned(),
            Audience::Group(_) | Audience::Clients(_) | Audience::Server => false,
        }
    }

    /// Whether this is the presence of a component that the entity is known not to have.
    fn was_removed(&self, record: &Record, field: FieldId) -> bool {
        let (theirs, def) = (&self.snapshot.schema, &self.schema.component_info(self.schema.info(field).component).def);
        let known = self.schema.is_presence(field).then(|| theirs.find_component(&def.name)).flatten();
        known.map(|component| theirs.component_info(component)).is_some_and(|info| {
            record.value(info.presence()).is_none() && (self.snapshot.is_whole || !info.def.is_server_only())
        })
    }
}

impl Snapshot {
    /// Fills a server's world, which has never had an entity, or changes nothing.
    pub(crate) fn import(&self, world: &mut World) -> Result<(), Error> {
        let Side::Server { next, lent } = world.state.side else {
            return Err(Error::new(ErrorKind::NotAllowed, "only a server can restore a snapshot"));
        };
        let origin = if next.origin() > self.last_origin { next.origin() } else { self.fresh_origin() };
        let import = Import::new(self, world.schema().clone())?;
        let plan = |record| import.plan(record).map_err(|error| error.about(format_args!("entity {}", record.id)));
        let mut planned = self.records.values().map(plan).collect::<Result<Vec<_>, _>>()?;
        planned.extend(self.unseen_owners().into_iter().map(|id| Planned {
            id,
            prefab: None,
            pool: Pool::Plain(None),
            is_controller: true,
            values: Vec::new(),
        }));
        check_room(&planned)?;

        world.extend_schema(|schema| Ok(std::mem::replace(schema, import.schema)))?;
        let state = &mut world.state;
        state.side = Side::Server { next: EntityId::new(origin, next.counter()), lent };
        planned.into_iter().for_each(|planned| seat(state, planned));
        self.records.values().for_each(|record| link(world, record));
        Ok(())
    }

    /// An origin that the world has not used.
    fn fresh_origin(&self) -> u32 {
        let taken: BTreeSet<u32> = self.entities().map(EntityId::origin).collect();
        let mut free = (self.last_origin + 1..=EntityId::MAX_ORIGIN).chain(1..self.last_origin);
        free.find(|origin| !taken.contains(origin)).unwrap_or(1)
    }

    /// Other clients' controllers, as a rule. They get stand-ins, so that what each owned stays together.
    fn unseen_owners(&self) -> BTreeSet<EntityId> {
        self.records.values().filter_map(|record| record.links.owner).filter(|owner| !self.contains(*owner)).collect()
    }
}

fn check_room(planned: &[Planned]) -> Result<(), Error> {
    let mut pools = BTreeMap::<Pool, usize>::new();
    planned.iter().for_each(|planned| *pools.entry(planned.pool).or_default() += 1);
    if pools.values().map(|count| count.next_multiple_of(64)).sum::<usize>() > MAX_ENTITIES {
        return Err(Error::new(ErrorKind::TooLarge, format_args!("it does not fit a world of {MAX_ENTITIES} slots")));
    }
    Ok(())
}

fn seat(state: &mut State, planned: Planned) {
    let slot = state.store.pages.vacancy(planned.pool, 0).expect("the pages were counted");
    state.arrive(slot, planned.id, planned.prefab);
    if planned.is_controller {
        state.mark_controller(slot);
    }
    for (field, value) in planned.values {
        let cell = state.store.cell_or_make(slot, field);
        state.store.put(cell, &value);
    }
}

/// A client's entities are of different ticks, so its links can form a ring that the server's never did.
fn link(world: &mut World, record: &Record) {
    let parent = record.links.parent.map(|parent| world.set_parent(record.id, Some(parent)));
    let owner = record.links.owner.map(|owner| world.set_owner(record.id, Some(owner)));
    for error in parent.into_iter().chain(owner).filter_map(Result::err) {
        tracing::warn!("a link of the snapshot was left out: {error}");
    }
    if let Some(slot) = world.state.store.pages.slot(record.id) {
        let pawn = record.links.pawn.filter(|pawn| world.contains(*pawn));
        world.state.set_link(slot, PAWN, pawn);
    }
}
