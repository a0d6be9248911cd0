//! Puts a snapshot's entities into a server's world. All that can fail is done first, in a plan.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::migration::{KEPT, Migration, Policy};
use super::{Links, Record, Snapshot};
use crate::base::limits::{MAX_ANCESTORS, MAX_ENTITIES};
use crate::base::{EntityId, Error, ErrorKind, Name};
use crate::schema::{
    Audience, ComponentDef, ComponentId, FieldDef, FieldId, PAWN, PrefabId, Recorded, Schema, Stored, Type, Value,
};
use crate::store::Pool;
use crate::world::{State, World};

type Hook<'a> = Option<&'a dyn Fn(&mut Migration) -> Result<(), Error>>;
type Values = Vec<(FieldId, Stored)>;

/// An entity as it will be, in the new schema.
struct Planned<'a> {
    id: EntityId,
    prefab: Option<PrefabId>,
    pool: Pool,
    links: Links,
    /// To write over the prefab's: those that are as in the snapshot, under its numbers, and then the others.
    copied: &'a [(FieldId, Stored)],
    values: Values,
    policy: Policy,
}

impl Planned<'_> {
    fn values<'a>(&'a self, alike: &'a [Option<FieldId>]) -> impl Iterator<Item = (FieldId, &'a Stored)> {
        let copied = self.copied.iter().filter_map(|(field, value)| Some((alike[field.0 as usize]?, value)));
        copied.chain(self.values.iter().map(|(field, value)| (*field, value)))
    }
}

/// An import that cannot fail any more.
pub(crate) struct Plan<'a> {
    /// If it must grow.
    schema: Option<Schema>,
    entities: Vec<Planned<'a>>,
    alike: Vec<Option<FieldId>>,
}

struct Planner<'a, 'w> {
    snapshot: &'a Snapshot,
    /// The game's own definitions, and then those that only the snapshot has.
    schema: Cow<'w, Schema>,
    /// By the snapshot's numbers, the fields of the components whose values can be copied as they are.
    alike: Vec<Option<FieldId>>,
}

impl<'a, 'w> Planner<'a, 'w> {
    fn new(snapshot: &'a Snapshot, schema: &'w Schema) -> Planner<'a, 'w> {
        let mut planner =
            Planner { snapshot, schema: Cow::Borrowed(schema), alike: vec![None; snapshot.schema.fields.len()] };
        snapshot.schema.components().for_each(|(_, def)| planner.compare(&def.name));
        planner
    }

    fn compare(&mut self, name: &str) {
        let (theirs, own) = (&self.snapshot.schema, &self.schema);
        let Some((old, new)) = theirs.find_component(name).zip(own.find_component(name)).filter(|_| name != KEPT)
        else {
            return;
        };
        let same = |field: FieldId| {
            let def = &theirs.info(field).def;
            own.find_field(new, &def.name).filter(|found| own.info(*found).def.ty == def.ty)
        };
        if theirs.fields_of(old).all(|field| same(field).is_some()) {
            theirs.fields_of(old).for_each(|field| self.alike[field.0 as usize] = same(field));
            self.alike[theirs.component_info(old).presence().0 as usize] = Some(own.component_info(new).presence());
        }
    }

    /// The game's component of that name, or else the snapshot's.
    fn component(&mut self, name: &str) -> Result<ComponentId, Error> {
        if let Some(own) = self.schema.find_component(name) {
            return Ok(own);
        }
        let theirs = &self.snapshot.schema;
        let def = match theirs.find_component(name) {
            _ if name == KEPT => ComponentDef::new(KEPT)
                .field(FieldDef::new("values", Type::Dynamic).to(Audience::Server).record(Recorded::Never)),
            Some(component) => theirs.component_info(component).def.clone(),
            None => return Err(Error::new(ErrorKind::Unknown, format_args!("register component `{name}` first"))),
        };
        self.schema.to_mut().add_component(def).inspect(|_| self.compare(name))
    }

    /// The game's prefab of that name, or else the snapshot's, less the starting values that no longer fit.
    fn prefab(&mut self, name: &str) -> Result<PrefabId, Error> {
        if let Some(own) = self.schema.find_prefab(name) {
            return Ok(own);
        }
        let theirs = &self.snapshot.schema;
        let unknown = || Error::new(ErrorKind::Unknown, format_args!("register prefab `{name}` first"));
        let mut def = theirs.find_prefab(name).and_then(|prefab| theirs.prefab(prefab)).ok_or_else(unknown)?.clone();
        for (component, record) in &mut def.components {
            let (component, Value::Record(members)) = (self.component(component)?, record) else { continue };
            let field = |name: &Name| self.schema.find_field(component, name);
            members.retain(|(name, value)| field(name).is_some_and(|field| self.schema.store(field, value).is_ok()));
        }
        self.schema.to_mut().import_prefab(def)
    }

    fn entity(&mut self, record: &'a Record, hook: Hook) -> Result<Planned<'a>, Error> {
        let (snapshot, theirs) = (self.snapshot, &self.snapshot.schema);
        let own = &record.values
            [record.values.partition_point(|value| Schema::is_built_in(theirs.info(value.0).component))..];
        let old_prefab = record.prefab.and_then(|prefab| theirs.prefab(prefab));
        let policy = Policy::of(theirs, record);
        let mut chosen = policy.audiences.iter().filter_map(|audience| self.schema.find_title(&audience.0));
        let is_plain = hook.is_none()
            && !chosen.any(|field| self.is_server_only(field))
            && own.iter().all(|value| self.alike[value.0.0 as usize].is_some());
        let copied = if is_plain && snapshot.is_whole { own } else { &[] };
        let (prefab, values, policy) = if is_plain {
            let seen = own[copied.len()..].iter().filter(|(field, value)| snapshot.was_seen(record, *field, value));
            let values = seen.filter_map(|(field, value)| Some((self.alike[field.0 as usize]?, value.clone())));
            (old_prefab.map(|def| def.name.clone()), values.collect(), policy)
        } else {
            let mut migration = Migration::of(snapshot, record, |field, value| snapshot.was_seen(record, field, value));
            hook.map_or(Ok(()), |hook| hook(&mut migration))?;
            (migration.prefab, self.convert(migration.components, &migration.policy)?, migration.policy)
        };
        for component in policy.components(theirs) {
            self.component(&theirs.component_info(component).def.name)?;
        }
        let prefab = prefab.map(|name| self.prefab(&name)).transpose()?;
        let mut planned =
            Planned { id: record.id, prefab, pool: Pool::Plain(None), links: record.links, copied, values, policy };
        let first = planned.values(&self.alike).next().map(|value| self.schema.info(value.0).component);
        planned.pool = prefab.map_or(Pool::Plain(first), Pool::Prefab);
        // What its old prefab gave it and it lacks was removed. What only the new one has is new to it.
        // A successor cannot tell which of the server's own components that was, so it takes it to be any that it knew.
        let starting = prefab.iter().flat_map(|prefab| &self.schema.prefabs[prefab.0 as usize].def.components);
        let is_untold =
            |name: &Name| theirs.find_component(name).is_some_and(|id| theirs.component_info(id).def.is_server_only());
        let untold = starting.filter(|part| snapshot.is_successors && is_untold(&part.0));
        for (name, _) in old_prefab.iter().flat_map(|def| &def.components).chain(untold) {
            let Some(info) = self.schema.find_component(name).map(|id| self.schema.component_info(id)) else {
                continue;
            };
            if planned.values(&self.alike).all(|value| value.0 != info.presence())
                && (snapshot.is_whole || !info.def.is_server_only())
            {
                planned.values.push((info.presence(), self.schema.info(info.presence()).default.clone()));
            }
        }
        Ok(planned)
    }

    fn is_server_only(&self, field: FieldId) -> bool {
        self.schema.info(field).def.audience == Audience::Server
    }

    /// What the schema has no place for is kept: values, and the audiences of fields that it does not send.
    fn convert(&mut self, components: Vec<(Name, Vec<(Name, Value)>)>, policy: &Policy) -> Result<Values, Error> {
        let (mut values, mut kept, mut audiences) = (Values::new(), Vec::new(), Vec::new());
        for (name, members) in components {
            let (component, mut unknown) = (self.component(&name)?, Vec::new());
            values.push((self.schema.component_info(component).presence(), Stored::present()));
            for (member, value) in members {
                let field = self.schema.find_field(component, &member);
                let field = field.filter(|field| self.schema.info(*field).def.ty != Type::Trigger);
                if field.is_none_or(|field| self.is_server_only(field)) {
                    audiences.extend(policy.entry(&name, &member));
                }
                let Some(field) = field else {
                    unknown.push((member, value));
                    continue;
                };
                let mut known = value.clone();
                self.schema.info(field).def.ty.trim(&mut known);
                values.push((field, self.schema.store(field, &known)?));
                unknown.extend((known != value).then_some((member, value)));
            }
            kept.extend((!unknown.is_empty()).then_some((name, Value::Record(unknown))));
        }
        kept.extend((!audiences.is_empty()).then(|| (KEPT.into(), Value::Map(audiences))));
        if !kept.is_empty() {
            let component = self.component(KEPT)?;
            values.push((self.schema.component_info(component).presence(), Stored::present()));
            values.extend(self.schema.store_record(component, &Value::record([("values", Value::Record(kept))]))?);
        }
        Ok(values)
    }

    fn finish(mut self, world: &World, hook: Hook, stand_ins: BTreeSet<EntityId>) -> Result<Plan<'a>, Error> {
        let records = self.snapshot.records.values();
        let mut entities = Vec::with_capacity(records.len() + stand_ins.len());
        for record in records {
            entities
                .push(self.entity(record, hook).map_err(|error| error.about(format_args!("entity {}", record.id)))?);
        }
        let (links, pool) = (Links { is_controller: true, ..Links::default() }, Pool::Plain(None));
        let stand_in =
            |id| Planned { id, prefab: None, pool, links, copied: &[], values: Vec::new(), policy: Policy::default() };
        entities.extend(stand_ins.into_iter().map(stand_in));
        let mut pools = BTreeMap::<Pool, usize>::new();
        entities.iter().for_each(|planned| *pools.entry(planned.pool).or_default() += 1);
        if !world.state.store.pages.has_room(pools.into_iter()) {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format_args!("it does not fit a world of {MAX_ENTITIES} slots"),
            ));
        }
        Ok(Plan {
            schema: if let Cow::Owned(schema) = self.schema { Some(schema) } else { None },
            entities,
            alike: self.alike,
        })
    }
}

impl Snapshot {
    /// For a world that is running. Only the definitions that the entities need are added.
    pub(crate) fn plan(&self, world: &World, hook: Hook) -> Result<Plan<'_>, Error> {
        Planner::new(self, world.schema()).finish(world, hook, BTreeSet::new())
    }

    /// For an empty world, which takes every definition. The owners that the snapshot lacks, other clients'
    /// controllers as a rule, get stand-ins, so that what each owned stays together.
    pub(crate) fn plan_whole(&self, world: &World) -> Result<Plan<'_>, Error> {
        let mut planner = Planner::new(self, world.schema());
        self.schema.components().try_for_each(|(_, def)| planner.component(&def.name).map(drop))?;
        self.schema.prefabs().try_for_each(|(_, def)| planner.prefab(&def.name).map(drop))?;
        for def in self.schema.calls().filter(|def| world.schema().find_call(&def.namespace, &def.name).is_none()) {
            planner.schema.to_mut().add_call(def.clone())?;
        }
        let owners = self.records.values().filter_map(|record| record.links.owner);
        planner.finish(world, None, owners.filter(|owner| !self.contains(*owner)).collect())
    }

    /// An origin that the world has not used: `wanted`, if that is later than all of its own.
    pub(crate) fn origin_after(&self, wanted: u32) -> u32 {
        let taken: BTreeSet<u32> = self.entities().map(EntityId::origin).collect();
        let mut free = (wanted.max(self.last_origin + 1)..=EntityId::MAX_ORIGIN).chain(1..self.last_origin);
        free.find(|origin| !taken.contains(origin)).unwrap_or(1)
    }

    /// A client reads the default of a field that it is not sent. The prefab's value is then the better guess.
    fn was_seen(&self, record: &Record, field: FieldId, value: &Stored) -> bool {
        let info = self.schema.info(field);
        // The only controller that a client sees is its own.
        let is_owned = || {
            let owners = std::iter::successors(Some(record), |record| self.record(record.links.owner?));
            owners.take(MAX_ANCESTORS).any(|owner| owner.links.is_controller)
        };
        match info.def.audience {
            _ if self.is_whole || *value != info.default => true,
            Audience::Everyone | Audience::FirstSend | Audience::FirstSendThenOwner => true,
            Audience::Owner => is_owned(),
            Audience::AllButOwner => !is_owned(),
            Audience::Group(_) | Audience::Clients(_) | Audience::Server => false,
        }
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.entities.iter().map(|planned| planned.id)
    }

    /// Leaves out owners, and parents that are this server's own: a mirror must not end with one of those.
    pub(crate) fn for_mirrors(mut self, is_own: impl Fn(EntityId) -> bool) -> Self {
        for links in self.entities.iter_mut().map(|planned| &mut planned.links) {
            (links.owner, links.parent) = (None, links.parent.filter(|parent| !is_own(*parent)));
        }
        self
    }

    /// An entity that is here already is brought up to date. Returns who is to see each.
    pub(crate) fn carry_out(
        self,
        world: &mut World,
    ) -> Result<impl Iterator<Item = (EntityId, Policy)> + use<'a>, Error> {
        if let Some(grown) = self.schema {
            world.extend_schema(|schema| Ok(std::mem::replace(schema, grown)))?;
        }
        let mut linked = Vec::new();
        for planned in &self.entities {
            // Mirrors that have changed places would otherwise form a ring on the way.
            if world.parent(planned.id).is_some_and(|parent| Some(parent) != planned.links.parent) {
                world.set_parent(planned.id, None)?;
            }
            seat(&mut world.state, planned, &self.alike);
            linked.extend((planned.links != Links::default()).then_some(planned));
        }
        linked.into_iter().for_each(|planned| link(world, planned.id, planned.links));
        Ok(self.entities.into_iter().map(|planned| (planned.id, planned.policy)))
    }
}

fn seat(state: &mut State, planned: &Planned, alike: &[Option<FieldId>]) {
    if let Some(slot) = state.store.pages.slot(planned.id) {
        let starting = planned.prefab.iter().flat_map(|prefab| &state.schema.prefabs[prefab.0 as usize].values);
        let named: Vec<FieldId> =
            planned.values(alike).map(|value| value.0).chain(starting.map(|value| value.0)).collect();
        let own = state.store.components(slot).filter(|component| !Schema::is_built_in(*component));
        let gone = own.map(|id| state.schema.component_info(id).presence()).filter(|field| !named.contains(field));
        let gone: Values = gone.map(|presence| (presence, state.schema.info(presence).default.clone())).collect();
        let gone = gone.iter().map(|(field, value)| (*field, value));
        return gone.chain(planned.values(alike)).for_each(|(field, value)| state.write(slot, field, value));
    }
    let slot = state.store.pages.vacancy(planned.pool, 0).expect("the pages were counted");
    state.arrive(slot, planned.id, planned.prefab);
    if planned.links.is_controller {
        state.mark_controller(slot);
    }
    for (field, value) in planned.values(alike) {
        let cell = state.store.cell_or_make(slot, field);
        state.store.put(cell, value);
    }
}

/// A client's entities are of different ticks, so its links can form a ring that the server's never did.
fn link(world: &mut World, entity: EntityId, links: Links) {
    let [parent, owner, pawn] =
        [links.parent, links.owner, links.pawn].map(|link| link.filter(|it| world.contains(*it)));
    let parent = (world.parent(entity) != parent).then(|| world.set_parent(entity, parent));
    let owner = owner.map(|owner| world.set_owner(entity, Some(owner)));
    for error in parent.into_iter().chain(owner).filter_map(Result::err) {
        tracing::warn!("a link of the snapshot was left out: {error}");
    }
    if let Some(slot) = world.state.store.pages.slot(entity).filter(|_| links.is_controller) {
        world.state.set_link(slot, PAWN, pawn);
    }
}
