//! One entity in plain values, on its way from one schema to another.

use super::{Record, Snapshot};
use crate::base::{EntityId, Moment, Name};
use crate::schema::{AUDIENCES, ComponentId, FieldId, Schema, Stored, VISIBILITY, Value};

/// The component in which an entity carries what its server's schema has no place for.
pub(super) const KEPT: &str = "statecast.Kept";

type Members = Vec<(Name, Value)>;

/// Who sees an entity, in the words of the built-in fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    pub(crate) visibility: String,
    pub(crate) audiences: Vec<(String, String)>,
}

fn text(value: Value) -> String {
    if let Value::Text(text) = value { text } else { String::new() }
}

fn texts((title, word): (Value, Value)) -> (String, String) {
    (text(title), text(word))
}

impl Policy {
    pub(super) fn of(schema: &Schema, record: &Record) -> Policy {
        if record.value(VISIBILITY).or(record.value(AUDIENCES)).is_none() {
            return Policy::default();
        }
        let read = |field| record.value(field).map(|stored| schema.info(field).def.ty.load(stored)).unwrap_or_default();
        let pairs = if let Value::Map(pairs) = read(AUDIENCES) { pairs } else { Vec::new() };
        Policy { visibility: text(read(VISIBILITY)), audiences: pairs.into_iter().map(texts).collect() }
    }

    /// The entry for a field that has an audience of its own.
    pub(super) fn entry(&self, component: &str, field: &str) -> Option<(Value, Value)> {
        let entry = self.audiences.iter().find(|entry| entry.0.rsplit_once('.') == Some((component, field)))?;
        Some((entry.0.as_str().into(), entry.1.as_str().into()))
    }

    /// Those that it sets audiences in. An audience outlasts its component's removal, so the entity may lack them.
    pub(super) fn components<'a>(&'a self, schema: &'a Schema) -> impl Iterator<Item = ComponentId> + 'a {
        let fields = self.audiences.iter().filter_map(|audience| schema.find_title(&audience.0));
        fields.map(|field| schema.info(field).component)
    }
}

/// One entity as an older program left it, for a hook to alter before it is [imported](crate::Server::import).
///
/// What it lacks is skipped, so a hook need not ask first.
///
/// ```
/// use statecast::{Replicate, Server, ServerSettings};
///
/// #[derive(Replicate, Default)]
/// struct Life { hp: u8 }
///
/// #[derive(Replicate, Default)]
/// struct Health { points: u16 }
///
/// let mut old = Server::new(ServerSettings::default())?;
/// let hero = old.world_mut().spawn(Life { hp: 7 })?;
///
/// let mut new = Server::new(ServerSettings::default())?;
/// new.world_mut().register::<Health>()?;
/// new.import(&old.snapshot(), Some(&|entity| {
///     entity.rename_component("Life", "Health");
///     entity.rename_field("Health", "hp", "points");
///     Ok(())
/// }))?;
/// assert_eq!(new.world().get::<Health>(hero)?.points, 7);
/// # Ok::<(), statecast::Error>(())
/// ```
#[derive(Debug)]
pub struct Migration {
    entity: EntityId,
    pub(super) prefab: Option<Name>,
    pub(super) components: Vec<(Name, Members)>,
    pub(super) policy: Policy,
}

impl Migration {
    pub(super) fn of(snapshot: &Snapshot, record: &Record, keep: impl Fn(FieldId, &Stored) -> bool) -> Migration {
        let (schema, mut components) = (&snapshot.schema, Vec::<(Name, Members)>::new());
        for (field, value) in record.values.iter().filter(|(field, value)| keep(*field, value)) {
            let info = schema.info(*field);
            if Schema::is_built_in(info.component) {
                continue;
            }
            if schema.is_presence(*field) {
                components.push((schema.component_info(info.component).def.name.clone(), Vec::new()));
            } else if let Some((_, members)) = components.last_mut() {
                members.push((info.def.name.clone(), info.def.ty.load(value)));
            }
        }
        let prefab = record.prefab.and_then(|prefab| schema.prefab(prefab)).map(|def| def.name.clone());
        let mut migration = Migration { entity: record.id, prefab, components, policy: Policy::of(schema, record) };
        if let Some(Value::Record(kept)) = migration.take(KEPT, "values") {
            for (component, kept) in kept {
                // What was kept of a component that the game has since removed goes with it.
                match (migration.members(&component), kept) {
                    (Some(members), Value::Record(kept)) => graft_members(members, kept),
                    (_, Value::Map(audiences)) => migration.policy.audiences.extend(audiences.into_iter().map(texts)),
                    _ => {}
                }
            }
        }
        migration.remove(KEPT);
        migration
    }

    fn members(&mut self, component: &str) -> Option<&mut Members> {
        self.components.iter_mut().find(|found| found.0 == *component).map(|found| &mut found.1)
    }

    /// Its id.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// The name of its prefab.
    pub fn prefab(&self) -> Option<&str> {
        self.prefab.as_deref()
    }

    /// Gives it another prefab, or none.
    pub fn set_prefab(&mut self, prefab: Option<&str>) {
        self.prefab = prefab.map(Name::from);
    }

    /// Whether it has a component.
    pub fn has(&self, component: &str) -> bool {
        self.components.iter().any(|found| found.0 == *component)
    }

    /// A field's value.
    pub fn get(&self, component: &str, field: &str) -> Option<&Value> {
        let members = &self.components.iter().find(|found| found.0 == *component)?.1;
        members.iter().find(|member| member.0 == *field).map(|member| &member.1)
    }

    /// Takes a field's value out, for good unless it is [set](Self::set) somewhere. An audience that was set for it does
    /// not go with it, so first [move](Self::move_field) or [rename](Self::rename_field) a field that may be secret.
    pub fn take(&mut self, component: &str, field: &str) -> Option<Value> {
        let members = self.members(component)?;
        Some(members.remove(members.iter().position(|member| member.0 == *field)?).1)
    }

    /// Sets a field, and adds its component if need be.
    pub fn set(&mut self, component: &str, field: &str, value: impl Into<Value>) {
        self.take(component, field);
        self.add(component);
        self.members(component)
            .into_iter()
            .zip([value])
            .for_each(|(all, value)| all.push((field.into(), value.into())));
    }

    /// Adds a component with its starting values, unless it has it.
    pub fn add(&mut self, component: &str) {
        if !self.has(component) {
            self.components.push((component.into(), Vec::new()));
        }
    }

    /// Drops a component for good.
    pub fn remove(&mut self, component: &str) {
        self.components.retain(|found| found.0 != *component);
    }

    /// Moves a component's fields, with their audiences, to one of another name.
    pub fn rename_component(&mut self, old: &str, new: &str) {
        for (title, _) in &mut self.policy.audiences {
            if let Some((_, field)) = title.rsplit_once('.').filter(|parts| parts.0 == old) {
                *title = format!("{new}.{field}");
            }
        }
        let Some(members) = self.members(old).map(std::mem::take) else { return };
        self.remove(old);
        self.add(new);
        members.into_iter().for_each(|(field, value)| self.set(new, &field, value));
    }

    /// Moves a field's value, with its audience, to one of another name.
    pub fn rename_field(&mut self, component: &str, old: &str, new: &str) {
        self.shift((component, old), (component, new));
    }

    /// Moves a field's value, with its audience, to the field of that name in another component.
    pub fn move_field(&mut self, component: &str, field: &str, to: &str) {
        self.shift((component, field), (to, field));
    }

    fn shift(&mut self, old: (&str, &str), new: (&str, &str)) {
        if let Some(value) = self.take(old.0, old.1) {
            self.set(new.0, new.1, value);
        }
        let title = format!("{}.{}", old.0, old.1);
        let audience = self.policy.audiences.iter_mut().find(|audience| audience.0 == title);
        audience.into_iter().for_each(|audience| audience.0 = format!("{}.{}", new.0, new.1));
    }

    /// Makes its [timers](crate::Timer) and [animations](crate::Animator) read at `here`, on this server's clock, what
    /// they did at `there`, on the clock of the server that it comes from.
    #[doc(hidden)]
    pub fn retime(&mut self, there: Moment, here: Moment) {
        let members = self.components.iter_mut().flat_map(|component| &mut component.1);
        members.for_each(|member| crate::ready::retime(&mut member.1, there, here));
    }
}

fn graft_members(members: &mut Members, kept: Members) {
    for (name, kept) in kept {
        match members.iter_mut().find(|member| member.0 == name) {
            Some(member) => graft(&mut member.1, kept),
            None => members.push((name, kept)),
        }
    }
}

/// Gives a value the members that were trimmed from it, wherever it is still clear what they belong to.
fn graft(value: &mut Value, kept: Value) {
    match (value, kept) {
        (Value::Record(members), Value::Record(kept)) => graft_members(members, kept),
        (Value::Variant(name, data), Value::Variant(old, kept)) if *name == old => graft(data, *kept),
        (Value::Map(pairs), Value::Map(kept)) => {
            let mut kept = std::collections::VecDeque::from(kept);
            for (key, item) in pairs {
                let found = kept.iter().position(|pair| pair.0 == *key).and_then(|index| kept.remove(index));
                found.into_iter().for_each(|pair| graft(item, pair.1));
            }
        }
        // An item has no name, so it is known by still having the values that it had.
        (Value::List(items), Value::List(kept)) => {
            let mut kept = std::collections::VecDeque::from(kept);
            for item in items {
                let found = kept.iter().position(|old| agree(item, old)).and_then(|index| kept.remove(index));
                found.into_iter().for_each(|old| graft(item, old));
            }
        }
        _ => {}
    }
}

/// Whether they are equal in all the members that both have.
fn agree(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Record(members), _) => members.iter().all(|(name, a)| b.member(name).is_none_or(|b| agree(a, b))),
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(a, b)),
        (Value::Map(a), Value::Map(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(&a.1, &b.1)),
        (Value::Variant(name, a), Value::Variant(other, b)) => name == other && agree(a, b),
        _ => a == b,
    }
}
