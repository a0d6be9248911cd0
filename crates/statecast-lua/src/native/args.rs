//! A native function's arguments, taken in turn.

use mlua::{Table, UserDataRef, Value as LuaValue};
use statecast::{ClientId, ComponentId, EntityId, FieldId, FieldKey, PrefabId};

use crate::events::Ticket;
use crate::host::{Fault, Host};
use crate::values::{entity_of, sort};

pub(super) struct Args {
    values: [LuaValue; 4],
    taken: usize,
}

/// What `get` and `set` work on.
pub(super) enum Part {
    Component(ComponentId),
    Field(FieldId),
}

impl Args {
    pub(super) fn new(values: [LuaValue; 4]) -> Args {
        Args { values, taken: 0 }
    }

    pub(super) fn any(&mut self) -> LuaValue {
        self.taken += 1;
        self.values.get_mut(self.taken - 1).map_or(LuaValue::Nil, |value| std::mem::replace(value, LuaValue::Nil))
    }

    pub(super) fn expected(&self, what: &str, found: &LuaValue) -> Fault {
        let hint =
            if what.starts_with("an entity") && found.is_table() { "; `statecast.entity_of` gives its id" } else { "" };
        format!("argument {} must be {what}, and is {}{hint}", self.taken, sort(found)).into()
    }

    fn take<T>(&mut self, what: &str, read: impl FnOnce(&LuaValue) -> Option<T>) -> Result<T, Fault> {
        let value = self.any();
        read(&value).ok_or_else(|| self.expected(what, &value))
    }

    /// `None` for nil.
    pub(super) fn optional<T>(&mut self, take: impl FnOnce(&mut Args) -> Result<T, Fault>) -> Result<Option<T>, Fault> {
        if self.values.get(self.taken).is_some_and(|value| !value.is_nil()) {
            return take(self).map(Some);
        }
        self.taken += 1;
        Ok(None)
    }

    pub(super) fn entity(&mut self) -> Result<EntityId, Fault> {
        self.take("an entity", |value| value.as_light_userdata().map(entity_of))
    }

    pub(super) fn text(&mut self) -> Result<String, Fault> {
        self.take("a string", |value| Some(value.as_string()?.to_string_lossy()))
    }

    pub(super) fn number(&mut self) -> Result<f64, Fault> {
        self.take("a number", number)
    }

    pub(super) fn whole<T: TryFrom<i64>>(&mut self, what: &str) -> Result<T, Fault> {
        self.take(what, |value| value.as_i64()?.try_into().ok())
    }

    pub(super) fn flag(&mut self) -> Result<bool, Fault> {
        self.take("true or false", LuaValue::as_boolean)
    }

    pub(super) fn table(&mut self) -> Result<Table, Fault> {
        self.take("a table", |value| value.as_table().cloned())
    }

    pub(super) fn ticket(&mut self) -> Result<UserDataRef<Ticket>, Fault> {
        self.take("the event to answer", |event| event.as_table()?.raw_get("ticket").ok())
    }

    pub(super) fn client(&mut self, host: &mut Host) -> Result<ClientId, Fault> {
        host.client_id(self.take("a client's number", number)?)
    }

    pub(super) fn component(&mut self, host: &mut Host) -> Result<ComponentId, Fault> {
        host.component(&self.text()?)
    }

    pub(super) fn prefab(&mut self, host: &mut Host) -> Result<PrefabId, Fault> {
        let name = self.text()?;
        let found = host.world().schema().find_prefab(&name);
        found.ok_or_else(|| format!("the schema has no prefab {name:?}; the server must `add_prefab` it").into())
    }

    pub(super) fn part(&mut self, host: &mut Host) -> Result<Part, Fault> {
        let value = self.any();
        if let Some(field) = value.as_usize().and_then(|handle| host.fields.get(handle)) {
            return Ok(Part::Field(*field));
        }
        let name =
            value.as_string().ok_or_else(|| self.expected("a name such as \"Body.position\"", &value))?.to_str()?;
        match host.world().schema().find_component(&name) {
            Some(component) => Ok(Part::Component(component)),
            None if name.contains('.') => Ok(Part::Field((&*name).id(host.world())?)),
            None => host.component(&name).map(Part::Component),
        }
    }

    pub(super) fn field(&mut self, host: &mut Host) -> Result<FieldId, Fault> {
        match self.part(host)? {
            Part::Field(field) => Ok(field),
            Part::Component(_) => Err("that is a component; name one of its fields, as in \"Body.position\"".into()),
        }
    }
}

pub(super) fn number(value: &LuaValue) -> Option<f64> {
    value.as_number().or_else(|| Some(value.as_i64()? as f64))
}

/// Who is meant by `{ clients = { 1, 2 } }` or `{ group = "red" }`.
pub(super) enum Crowd {
    Clients(Vec<ClientId>),
    Group(String),
}

impl Crowd {
    pub(super) fn of(host: &mut Host, table: &Table) -> Result<Crowd, Fault> {
        match (table.raw_get::<Option<Vec<f64>>>("clients"), table.raw_get::<Option<String>>("group")) {
            (Ok(Some(numbers)), Ok(None)) => host.client_ids(&numbers).map(Crowd::Clients),
            (Ok(None), Ok(Some(group))) => Ok(Crowd::Group(group)),
            _ => Err("name the clients with { clients = { 1, 2 } } or { group = \"red\" }".into()),
        }
    }
}

/// The one of `choices` that a word names.
pub(super) fn choose<T: std::fmt::Debug>(word: &str, choices: impl IntoIterator<Item = T>) -> Result<T, Fault> {
    let mut known = Vec::new();
    for choice in choices {
        match crate::events::word(&choice) {
            name if name == word => return Ok(choice),
            name => known.push(name),
        }
    }
    Err(format!("{word:?} is not one of {}", known.join(", ")).into())
}
