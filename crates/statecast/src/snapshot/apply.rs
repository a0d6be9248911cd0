//! Brings a snapshot forward by some changes. They are checked first, so that a refusal leaves its entities alone.

use std::collections::btree_map::Entry;
use std::fmt::Display;

use super::changes::UNFIT;
use super::{Changes, Known, Links, Op, Patch, Record, Snapshot};
use crate::base::limits::MAX_ENTITIES;
use crate::base::{EntityId, Error, ErrorKind};
use crate::schema::{Definition, FieldId, Item, Schema, Stored, Type};
use crate::store::Edit;

fn require(holds: bool, text: impl Display) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Invalid, text)) }
}

impl Snapshot {
    /// Applies the changes that follow it, at a cost that follows their size. If they do not fit it, it is unchanged
    /// but that its schema may have grown.
    pub fn apply(&mut self, changes: &Changes) -> Result<(), Error> {
        require(changes.known == Known::of(&self.schema), "the changes follow another schema than this snapshot's")?;
        changes.definitions.iter().try_for_each(|definition| self.define(definition.clone()))?;
        self.apply_defined(changes)
    }

    pub(super) fn define(&mut self, definition: Definition) -> Result<(), Error> {
        let before = self.schema.len();
        self.schema.add(definition)?;
        require(self.schema.len() > before, "a definition is given twice")
    }

    /// For when the schema has the changes' definitions.
    pub(super) fn apply_defined(&mut self, changes: &Changes) -> Result<(), Error> {
        self.check(changes)?;
        for patch in &changes.patches {
            let (id, prefab) = (patch.id, patch.birth.flatten());
            let fresh = || Record { id, prefab, links: Links::default(), values: Vec::with_capacity(patch.ops.len()) };
            let record = self.records.entry(id).or_insert_with(fresh);
            record.links = patch.links.unwrap_or(record.links);
            patch.ops.iter().for_each(|(field, op)| record.apply(&self.schema, *field, op));
            self.last_origin = self.last_origin.max(id.origin());
        }
        changes.left.iter().for_each(|(entity, _)| _ = self.records.remove(entity));
        self.level = changes.level.clone().or(self.level.take());
        self.tick = changes.tick;
        Ok(())
    }

    /// Applies one patch in which an entity enters, and keeps its values where `apply` would copy them.
    pub(super) fn enter(&mut self, patch: Patch) -> Result<(), Error> {
        let (id, count) = (patch.id, self.records.len() + 1);
        let entry = self.records.entry(id);
        let record = if let Entry::Occupied(here) = &entry { Some(here.get()) } else { None };
        require(patch.fits(&self.schema), UNFIT)?;
        check_patch(&self.schema, record, &patch).map_err(|error| error.about(format_args!("entity {id}")))?;
        check_count(count)?;
        let set = |(field, op)| if let Op::Set(value) = op { Some((field, value)) } else { None };
        let values = patch.ops.into_iter().filter_map(set).collect();
        entry.or_insert(Record { id, prefab: patch.birth.flatten(), links: patch.links.unwrap_or_default(), values });
        self.last_origin = self.last_origin.max(id.origin());
        Ok(())
    }

    fn check(&self, changes: &Changes) -> Result<(), Error> {
        changes.check(&self.schema)?;
        for patch in &changes.patches {
            check_patch(&self.schema, self.record(patch.id), patch)
                .map_err(|error| error.about(format_args!("entity {}", patch.id)))?;
        }
        let is_patched = |entity: EntityId| changes.patches.binary_search_by_key(&entity, |patch| patch.id).is_ok();
        for entity in changes.signals.iter().map(|signal| signal.entity).chain(changes.left.iter().map(|left| left.0)) {
            require(self.contains(entity) || is_patched(entity), format_args!("entity {entity} is not here"))?;
        }
        let entered = changes.patches.iter().filter(|patch| patch.birth.is_some()).count();
        check_count(self.records.len() + entered)
    }
}

fn check_count(entities: usize) -> Result<(), Error> {
    require(entities <= MAX_ENTITIES, format_args!("more than {MAX_ENTITIES} entities"))
}

fn check_patch(schema: &Schema, record: Option<&Record>, patch: &Patch) -> Result<(), Error> {
    require(patch.id != EntityId::NONE, "no entity has this id")?;
    require(record.is_some() || patch.birth.is_some(), "it changes, but is not here")?;
    require(record.is_none() || patch.birth.is_none(), "it enters, but is here already")?;
    let value = |field: FieldId| record.and_then(|record| record.value(field));
    // The last presence that the patch set or unset. It comes just before its fields.
    let mut given = None;
    for (field, op) in &patch.ops {
        let info = schema.info(*field);
        let presence = schema.component_info(info.component).presence();
        if *field == presence {
            given = Some((presence, matches!(op, Op::Set(_))));
            continue;
        }
        let is_given = given.filter(|given| given.0 == presence).map(|given| given.1);
        let checked = match (op, value(*field)) {
            _ if !is_given.unwrap_or_else(|| value(presence).is_some()) => require(false, "it lacks the component"),
            (Op::Edit(edits), Some(Stored::Items(items))) => check_size(&info.def.ty, items, edits),
            (Op::Edit(_), _) => require(false, "the collection to edit is not here"),
            _ => Ok(()),
        };
        checked.map_err(|error| error.about(schema.title(*field)))?;
    }
    Ok(())
}

fn find(items: &[Item], key: &[u8]) -> Result<usize, usize> {
    items.binary_search_by(|item| item.0[..].cmp(key))
}

fn check_size(ty: &Type, items: &[Item], edits: &[Edit]) -> Result<(), Error> {
    let (mut len, mut bytes) = (items.len(), items.iter().map(|item| ty.entry_size(&item.0, &item.1)).sum::<usize>());
    for (key, value) in edits {
        if let Ok(index) = find(items, key) {
            (len, bytes) = (len - 1, bytes - ty.entry_size(key, &items[index].1));
        }
        if let Some(value) = value {
            (len, bytes) = (len + 1, bytes + ty.entry_size(key, value));
        }
    }
    Type::check_collection(len, bytes)
}

fn edit(items: &mut Vec<Item>, edits: &[Edit]) {
    let mut added = Vec::new();
    let mut removed = Vec::new();
    for (key, value) in edits {
        match (find(items, key), value) {
            (Ok(index), Some(value)) => items[index].1 = value.clone(),
            (Ok(_), None) => removed.push(key),
            (Err(_), Some(value)) => added.push((key.clone(), value.clone())),
            (Err(_), None) => {}
        }
    }
    if !removed.is_empty() {
        items.retain(|item| removed.binary_search(&&item.0).is_err());
    }
    if !added.is_empty() {
        // Two sorted runs, which this sort merges.
        items.append(&mut added);
        items.sort_by(|a, b| a.0.cmp(&b.0));
    }
}

impl Record {
    fn apply(&mut self, schema: &Schema, field: FieldId, op: &Op) {
        match (op, self.values.binary_search_by_key(&field, |value| value.0)) {
            (Op::Set(value), Ok(index)) => self.values[index].1 = value.clone(),
            (Op::Set(value), Err(index)) => self.values.insert(index, (field, value.clone())),
            (Op::Unset, Ok(index)) => {
                let fields = &schema.component_info(schema.info(field).component).fields;
                let end = if schema.is_presence(field) { fields.end } else { field.0 + 1 };
                self.values.drain(index..self.values.partition_point(|value| value.0.0 < end));
            }
            (Op::Edit(edits), Ok(index)) => {
                if let Stored::Items(items) = &mut self.values[index].1 {
                    edit(items, edits);
                }
            }
            (Op::Unset | Op::Edit(_), Err(_)) => {}
        }
    }
}
