//! The schema: definitions in the order in which they were added, checked and numbered.

use std::ops::Range;

use xxhash_rust::xxh64::xxh64;

use super::built_in::{self, PLACED, ROSTER};
use super::types::{check_name, check_names};
use super::validation::{check_call, check_field, invalid};
use super::{Audience, CallDef, ComponentDef, Definition, FieldDef, Layout, PrefabDef, Stored, Type, Value};
use crate::base::limits::{MAX_DEFINITIONS, MAX_SCHEMA, MAX_SCHEMA_PARTS};
use crate::base::{Error, ErrorKind, Map, Name, Order};

/// A component's number in one [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub(crate) u32);

/// A field's number in one [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId(pub(crate) u32);

/// A prefab's number in one [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PrefabId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CallIndex(pub(crate) u32);

#[derive(Clone, Debug)]
pub(crate) struct FieldInfo {
    pub(crate) def: FieldDef,
    pub(crate) component: ComponentId,
    pub(crate) layout: Layout,
    pub(crate) default: Stored,
    pub(crate) has_references: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct ComponentInfo {
    pub(crate) def: ComponentDef,
    /// The first is a hidden bool that says whether an entity has the component, so adding and removing are changes
    /// like any other.
    pub(crate) fields: Range<u32>,
    /// How many definitions a client must know to know this one.
    pub(crate) needs: u32,
}

impl ComponentInfo {
    pub(crate) fn presence(&self) -> FieldId {
        FieldId(self.fields.start)
    }

    pub(crate) fn own_fields(&self) -> impl Iterator<Item = FieldId> + use<> {
        (self.fields.start + 1..self.fields.end).map(FieldId)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct PrefabInfo {
    pub(crate) def: PrefabDef,
    /// Presence and starting values, sorted by field. Clients are told only those of fields for everyone.
    pub(crate) values: Vec<(FieldId, Stored)>,
    pub(crate) needs: u32,
    /// It came with a snapshot, perhaps a client's, so the game may yet add it with the values that are not sent.
    is_imported: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct CallInfo {
    pub(crate) def: CallDef,
    pub(crate) args: Type,
}

/// All of a game's components, prefabs and calls. It only grows, and a client holds a copy of its server's.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(crate) components: Vec<ComponentInfo>,
    pub(crate) fields: Vec<FieldInfo>,
    pub(crate) prefabs: Vec<PrefabInfo>,
    pub(crate) calls: Vec<CallInfo>,
    /// Whether any component is interpolated.
    pub(crate) interpolates: bool,
    component_names: Map<Name, ComponentId>,
    prefab_names: Map<Name, PrefabId>,
    call_names: Map<(Name, Name), CallIndex>,
    /// Each definition as clients get it, with the hash of all up to it.
    encoded: Vec<(Vec<u8>, u64)>,
    size: usize,
    pub(super) parts: usize,
}

fn clash() -> Error {
    invalid("the name is already registered with another definition; rename one of them")
}

impl Schema {
    /// How many definitions every schema starts with.
    pub(crate) const BUILT_IN: u32 = 5;

    pub(crate) fn new() -> Schema {
        let mut schema = Schema {
            components: Vec::new(),
            fields: Vec::new(),
            prefabs: Vec::new(),
            calls: Vec::new(),
            interpolates: false,
            component_names: Map::default(),
            prefab_names: Map::default(),
            call_names: Map::default(),
            encoded: Vec::new(),
            size: 0,
            parts: 0,
        };
        for def in built_in::components() {
            schema.add_component(def).expect("the built-in components are valid");
        }
        schema
    }

    /// The game's components, in the order in which they were added.
    pub fn components(&self) -> impl Iterator<Item = (ComponentId, &ComponentDef)> {
        (0..).map(ComponentId).zip(self.components.iter().map(|info| &info.def)).skip(Schema::BUILT_IN as usize)
    }

    /// The prefabs. A client's lack the starting values of fields that are not for everyone.
    pub fn prefabs(&self) -> impl Iterator<Item = (PrefabId, &PrefabDef)> {
        (0..).map(PrefabId).zip(self.prefabs.iter().map(|info| &info.def))
    }

    /// The calls.
    pub fn calls(&self) -> impl Iterator<Item = &CallDef> {
        self.calls.iter().map(|info| &info.def)
    }

    /// The component of that name.
    pub fn find_component(&self, name: &str) -> Option<ComponentId> {
        self.component_names.get(name).copied().filter(|id| !Schema::is_built_in(*id))
    }

    /// The field of that name in a component.
    pub fn find_field(&self, component: ComponentId, name: &str) -> Option<FieldId> {
        self.fields_of(component).find(|field| self.info(*field).def.name == *name)
    }

    /// The prefab of that name.
    pub fn find_prefab(&self, name: &str) -> Option<PrefabId> {
        self.prefab_names.get(name).copied()
    }

    /// A component's definition.
    pub fn component(&self, component: ComponentId) -> Option<&ComponentDef> {
        self.components.get(component.0 as usize).map(|info| &info.def)
    }

    /// A component's fields, in the order of its definition.
    pub fn fields_of(&self, component: ComponentId) -> impl Iterator<Item = FieldId> + use<> {
        self.components.get(component.0 as usize).map(ComponentInfo::own_fields).into_iter().flatten()
    }

    /// A field's component and definition.
    pub fn field(&self, field: FieldId) -> Option<(ComponentId, &FieldDef)> {
        self.fields.get(field.0 as usize).map(|info| (info.component, &info.def))
    }

    /// A prefab's definition.
    pub fn prefab(&self, prefab: PrefabId) -> Option<&PrefabDef> {
        self.prefabs.get(prefab.0 as usize).map(|info| &info.def)
    }

    pub(crate) fn is_built_in(component: ComponentId) -> bool {
        component.0 < Schema::BUILT_IN
    }

    /// Whether no client may write it, even with authority.
    pub(crate) fn is_reserved(&self, component: ComponentId) -> bool {
        Schema::is_built_in(component) || [PLACED, ROSTER].contains(&self.component_info(component).def.name.as_str())
    }

    #[inline]
    pub(crate) fn info(&self, field: FieldId) -> &FieldInfo {
        &self.fields[field.0 as usize]
    }

    #[inline]
    pub(crate) fn component_info(&self, component: ComponentId) -> &ComponentInfo {
        &self.components[component.0 as usize]
    }

    pub(crate) fn is_presence(&self, field: FieldId) -> bool {
        self.component_info(self.info(field).component).presence() == field
    }

    /// `Component.field`, for messages.
    pub(crate) fn title(&self, field: FieldId) -> String {
        let info = self.info(field);
        format!("{}.{}", self.component_info(info.component).def.name, info.def.name)
    }

    /// The field whose [title](Self::title) that is. A name may have dots of its own.
    pub(crate) fn find_title(&self, title: &str) -> Option<FieldId> {
        let split_at = |(dot, _)| self.find_field(self.find_component(&title[..dot])?, &title[dot + 1..]);
        title.match_indices('.').find_map(split_at)
    }

    pub(crate) fn find_call(&self, namespace: &Name, name: &Name) -> Option<CallIndex> {
        self.call_names.get(&(namespace.clone(), name.clone())).copied()
    }

    pub(crate) fn call(&self, call: CallIndex) -> Option<&CallInfo> {
        self.calls.get(call.0 as usize)
    }

    /// What a client assumes of a field when an entity of that prefab arrives without it.
    pub(crate) fn base<'a>(&'a self, prefab: Option<&'a PrefabInfo>, field: FieldId) -> &'a Stored {
        let info = self.info(field);
        let values = prefab.filter(|_| info.def.audience == Audience::Everyone).map_or(&[][..], |info| &info.values);
        values.binary_search_by_key(&field, |value| value.0).map_or(&info.default, |index| &values[index].1)
    }

    /// How many definitions it has.
    pub(crate) fn len(&self) -> u32 {
        self.encoded.len() as u32
    }

    /// The hash of the first `count` definitions, if it has that many.
    pub(crate) fn hash(&self, count: u32) -> Option<u64> {
        self.encoded.get((count as usize).checked_sub(1)?).map(|entry| entry.1)
    }

    pub(crate) fn encoded(&self, index: u32) -> &[u8] {
        &self.encoded[index as usize].0
    }

    pub(crate) fn add(&mut self, definition: Definition) -> Result<(), Error> {
        match definition {
            Definition::Component(def) => self.add_component(def).map(drop),
            Definition::Prefab(def) => self.add_prefab(def).map(drop),
            Definition::Call(def) => self.add_call(def).map(drop),
        }
    }

    /// The last step of adding a definition that can fail. Returns the new length.
    fn append(&mut self, definition: &Definition) -> Result<u32, Error> {
        let bytes = definition.encode(self)?;
        let has_room = self.encoded.len() < MAX_DEFINITIONS && self.size + bytes.len() <= MAX_SCHEMA;
        let Some(parts) = Definition::parts_with(&bytes, self).filter(|_| has_room) else {
            let limits = format_args!("{MAX_DEFINITIONS} definitions, {MAX_SCHEMA} bytes or {MAX_SCHEMA_PARTS} parts");
            return Err(Error::new(ErrorKind::TooLarge, format_args!("the schema would pass {limits}")));
        };
        self.parts = parts;
        self.size += bytes.len();
        let hash = xxh64(&bytes, self.hash(self.len()).unwrap_or(0));
        self.encoded.push((bytes, hash));
        Ok(self.len())
    }

    /// Adding the same definition again gives the same id, and so it is with prefabs and calls.
    pub(crate) fn add_component(&mut self, mut def: ComponentDef) -> Result<ComponentId, Error> {
        let id = ComponentId(self.components.len() as u32);
        let name = def.name.clone();
        let about = |error: Error| error.about(format_args!("component {name:?}"));
        check_name(&name).and_then(|()| check_names(def.fields.iter().map(|field| &field.name))).map_err(about)?;
        if def.rate.is_some_and(|rate| !(rate.is_finite() && rate > 0.0)) {
            return Err(about(invalid("a send rate must be a number above zero")));
        }
        let audience = if def.is_server_only() { Audience::Server } else { Audience::Everyone };
        let mut fields = vec![check_field(&mut FieldDef::new("(presence)", Type::Bool).to(audience), id)?];
        for field in &mut def.fields {
            fields.push(check_field(field, id).map_err(|error| error.about(format_args!("{name}.{}", field.name)))?);
        }
        if let Some(&known) = self.component_names.get(&name) {
            let same = self.component_info(known).def == def && !Schema::is_built_in(known);
            return if same { Ok(known) } else { Err(about(clash())) };
        }
        let needs = self.append(&Definition::Component(def.clone())).map_err(about)?;
        let first = self.fields.len() as u32;
        self.fields.extend(fields);
        self.interpolates |= def.is_interpolated();
        self.components.push(ComponentInfo { def, fields: first..self.fields.len() as u32, needs });
        self.component_names.insert(name, id);
        Ok(id)
    }

    pub(crate) fn add_prefab(&mut self, mut def: PrefabDef) -> Result<PrefabId, Error> {
        let name = def.name.clone();
        let about = |error: Error| error.about(format_args!("prefab {name:?}"));
        check_name(&name).and_then(|()| check_names(def.components.iter().map(|part| &part.0))).map_err(about)?;
        for component in std::mem::take(&mut def.typed) {
            component.and_then(|component| self.add_component(component)).map_err(about)?;
        }
        let mut values = Vec::new();
        for (component, record) in &def.components {
            let unknown = || Error::new(ErrorKind::Unknown, format_args!("register component `{component}` first"));
            let component = self.find_component(component).ok_or_else(unknown).map_err(about)?;
            values.push((self.component_info(component).presence(), Stored::present()));
            values.extend(self.store_record(component, record).map_err(about)?);
        }
        values.order_by_key(|value| value.0);
        values.dedup_by_key(|value| value.0);
        values.retain(|(field, value)| *value != self.info(*field).default);
        if values.iter().any(|value| self.info(value.0).def.ty == Type::Trigger) {
            return Err(about(invalid("a trigger has no starting value")));
        }
        let mut named = Vec::new();
        values.iter().for_each(|(field, value)| self.info(*field).def.ty.load(value).references(&mut named));
        if !named.is_empty() {
            return Err(about(invalid("a starting value cannot name an entity")));
        }
        if let Some(&known) = self.prefab_names.get(&name) {
            let info = &self.prefabs[known.0 as usize];
            let is_sent_alike = || {
                Definition::Prefab(def.clone()).encode(self).is_ok_and(|bytes| bytes == self.encoded(info.needs - 1))
            };
            if info.values != values && !(info.is_imported && is_sent_alike()) {
                return Err(about(clash()));
            }
            self.prefabs[known.0 as usize] = PrefabInfo { def, values, needs: info.needs, is_imported: false };
            return Ok(known);
        }
        let needs = self.append(&Definition::Prefab(def.clone())).map_err(about)?;
        let id = PrefabId(self.prefabs.len() as u32);
        self.prefabs.push(PrefabInfo { def, values, needs, is_imported: false });
        self.prefab_names.insert(name, id);
        Ok(id)
    }

    pub(crate) fn import_prefab(&mut self, def: PrefabDef) -> Result<PrefabId, Error> {
        self.add_prefab(def).inspect(|prefab| self.prefabs[prefab.0 as usize].is_imported = true)
    }

    /// The stored form of the fields that a record names.
    pub(crate) fn store_record(&self, component: ComponentId, record: &Value) -> Result<Vec<(FieldId, Stored)>, Error> {
        let name = &self.component_info(component).def.name;
        let members = match record {
            Value::Record(members) => members.as_slice(),
            Value::Nil => &[],
            _ => return Err(Type::Struct(Vec::new()).refuse(record).about(name)),
        };
        let store = |(member, value): &(Name, Value)| {
            let unknown = || Error::new(ErrorKind::Unknown, format_args!("`{name}` has no field {member:?}"));
            let field = self.find_field(component, member).ok_or_else(unknown)?;
            self.store(field, value).map(|stored| (field, stored))
        };
        members.iter().map(store).collect()
    }

    pub(crate) fn store(&self, field: FieldId, value: &Value) -> Result<Stored, Error> {
        let info = self.info(field);
        info.def.ty.store(&info.layout, value).map_err(|error| error.about(self.title(field)))
    }

    pub(crate) fn add_call(&mut self, def: CallDef) -> Result<CallIndex, Error> {
        let title = def.title();
        let about = |error: Error| error.about(format_args!("call {title:?}"));
        let args = Type::Struct(def.args.clone());
        check_call(&def, &args).map_err(about)?;
        if let Some(known) = self.find_call(&def.namespace, &def.name) {
            return if self.calls[known.0 as usize].def == def { Ok(known) } else { Err(about(clash())) };
        }
        self.append(&Definition::Call(def.clone())).map_err(about)?;
        let index = CallIndex(self.calls.len() as u32);
        self.call_names.insert((def.namespace.clone(), def.name.clone()), index);
        self.calls.push(CallInfo { def, args });
        Ok(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_may_take_the_last_byte_and_the_last_part_of_a_schema() {
        let add = |size, parts| {
            let mut schema = Schema { size, parts, ..Schema::new() };
            let def = ComponentDef::new("A").field(FieldDef::new("f", Type::Bool));
            schema.add_component(def).map(|_| (schema.size, schema.parts)).map_err(|error| error.kind())
        };
        let (bytes, parts) = add(0, 0).unwrap();
        assert_eq!(parts, 16 + 2, "a field, its type and its default");
        assert_eq!(add(MAX_SCHEMA - bytes, MAX_SCHEMA_PARTS - parts), Ok((MAX_SCHEMA, MAX_SCHEMA_PARTS)));
        assert_eq!(add(MAX_SCHEMA - bytes + 1, 0), Err(ErrorKind::TooLarge));
        assert_eq!(add(0, MAX_SCHEMA_PARTS - parts + 1), Err(ErrorKind::TooLarge));
    }
}
