//! What a request would do to the world, and doing it.

use std::collections::BTreeMap;

use crate::base::{Error, Slot};
use crate::requests::{Ask, Change, Proposal, Write};
use crate::schema::{FieldId, Item, PrefabId, Stored, Type, Value};
use crate::store::Edit;
use crate::world::State;

/// The entity that a request is about: the one in a slot, or for a spawn a fresh one of a prefab.
#[derive(Clone, Copy, Debug)]
pub(super) struct Subject<'a> {
    state: &'a State,
    slot: Option<Slot>,
    prefab: Option<PrefabId>,
    writes: &'a [(FieldId, Write)],
}

fn edited(base: Stored, edits: &[Edit]) -> Vec<Item> {
    let mut items: BTreeMap<_, _> =
        if let Stored::Items(items) = base { items.into_iter().collect() } else { BTreeMap::new() };
    for (key, value) in edits {
        match value {
            Some(value) => items.insert(key.clone(), value.clone()),
            None => items.remove(key),
        };
    }
    items.into_iter().collect()
}

impl<'a> Subject<'a> {
    pub(super) fn new(state: &'a State, proposal: &'a Proposal) -> Subject<'a> {
        let prefab = if let Ask::Spawn(prefab) = proposal.ask { prefab } else { None };
        Subject { state, slot: state.store.pages.slot(proposal.entity), prefab, writes: &proposal.writes }
    }

    fn before(&self, field: FieldId) -> Stored {
        self.state.stored_before(self.slot, self.prefab, field)
    }

    fn will_have(&self, presence: FieldId) -> bool {
        match self.writes.binary_search_by_key(&presence, |write| write.0).map(|index| &self.writes[index].1) {
            Ok(Write::Value(value)) => *value == Stored::present(),
            _ => self.before(presence) == Stored::present(),
        }
    }

    /// Roughly the bytes that describing and applying the request goes through. A small edit to a large collection is
    /// cheap to send, and must not be cheap to make the server do.
    pub(super) fn work(&self) -> usize {
        let size = |field: FieldId| {
            let (column, cell) = (self.state.store.column(field), self.state.store.cell(self.slot?, field)?);
            Some(match self.state.schema.info(field).default {
                Stored::Lanes(_) => 0,
                Stored::Blob(_) => column.blob(cell.row).len(),
                Stored::Items(_) => column.collection(cell.row).footprint(),
            })
        };
        self.writes.iter().map(|(field, write)| write.weight() + size(*field).unwrap_or(0)).sum()
    }

    /// Refuses edits that would take a collection past its limits.
    pub(super) fn check_sizes(&self) -> Result<(), Error> {
        self.writes.iter().try_for_each(|(field, write)| {
            let Write::Edits(edits) = write else { return Ok(()) };
            let (ty, items) = (&self.state.schema.info(*field).def.ty, edited(self.before(*field), edits));
            Type::check_collection(items.len(), items.iter().map(|item| ty.entry_size(&item.0, &item.1)).sum())
                .map_err(|error| error.about(self.state.schema.title(*field)))
        })
    }

    /// Lists every write, also one that would do nothing as things stand: by the time of the verdict it may.
    pub(super) fn changes(&self) -> Vec<Change> {
        let schema = &self.state.schema;
        let prefab = self.prefab.iter().flat_map(|prefab| &schema.prefabs[prefab.0 as usize].values);
        let named = prefab.map(|value| value.0).chain(self.writes.iter().map(|write| write.0));
        let mut changes = BTreeMap::new();
        for presence in named.filter(|field| schema.is_presence(*field)) {
            let component = schema.info(presence).component;
            let change =
                if self.will_have(presence) { Change::Added { component } } else { Change::Removed { component } };
            changes.insert(presence, change);
        }
        for (field, write) in self.writes.iter().filter(|write| !schema.is_presence(write.0)) {
            let ty = &schema.info(*field).def.ty;
            let new = match write {
                Write::Value(value) => ty.load(value),
                Write::Edits(edits) => ty.load(&Stored::Items(edited(self.before(*field), edits))),
                Write::Fire(times) => Value::from(*times),
            };
            let old = self.state.value_before(self.slot, self.prefab, *field);
            changes.insert(*field, Change::Field { field: *field, old, new });
        }
        changes.into_values().collect()
    }
}

/// Makes the writes exactly, whatever a field's threshold: the client has applied that already.
pub(super) fn apply(state: &mut State, slot: Slot, writes: &[(FieldId, Write)]) {
    for (field, write) in writes {
        match (write, state.store.cell(slot, *field)) {
            (Write::Value(value), cell) if cell.is_some() || state.schema.is_presence(*field) => {
                state.write(slot, *field, value)
            }
            (Write::Edits(edits), Some(cell)) => state.edit(cell, edits.clone()),
            (Write::Fire(times), Some(cell)) => state.fire(cell, *times),
            _ => {}
        }
    }
}
