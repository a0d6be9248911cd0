//! One client's authority over one entity, and how the server's own writes win over it.
//!
//! A client does not take the server's value of a field while its own writes to it are on their way. So when the server
//! changes a field that the client has written, it *overrules* it: it tells the client outright, and ignores the
//! writes to that field that the client made before it heard.

use std::collections::BTreeMap;

use super::{Desk, Entry};
use crate::base::{ClientId, Slot};
use crate::requests::Write;
use crate::schema::{FieldId, Stored};
use crate::store::Cell;
use crate::world::State;

#[derive(Debug)]
pub(super) struct Grant {
    pub(super) client: ClientId,
    pub(super) epoch: u32,
    /// The fields that still hold what the client wrote, with the newest request that did.
    written: BTreeMap<FieldId, (u64, Stored)>,
    /// The number of each field's last overruling.
    overruled: BTreeMap<FieldId, u64>,
}

impl Grant {
    pub(super) fn new(client: ClientId, epoch: u32) -> Grant {
        Grant { client, epoch, written: BTreeMap::new(), overruled: BTreeMap::new() }
    }

    /// Overrules what the server has changed on this tick.
    pub(super) fn review(&mut self, state: &State, slot: Slot, desk: &mut Desk) {
        // The holder of an entity that it has just made goes on with its own copy, so the spawn counts as its write.
        if let Some((number, values)) = desk.unechoed.remove(&state.store.pages.id(slot)) {
            let (kept, amended): (Vec<_>, Vec<_>) = values.into_iter().partition(|it| state.holds(slot, it.0, &it.1));
            self.written.extend(kept.into_iter().map(|(field, value)| (field, (number, value))));
            self.overrule(state, slot, amended.into_iter().map(|it| it.0).collect(), desk);
        }
        let is_changed = |field: &FieldId, written: &mut (u64, Stored)| {
            let column = state.store.column(*field);
            let is_quiet =
                state.store.cell(slot, *field).is_some_and(|cell| column.changed(cell.row) < state.store.now);
            !is_quiet && !state.holds(slot, *field, &written.1)
        };
        let fields = self.written.extract_if(.., is_changed).map(|written| written.0).collect();
        self.overrule(state, slot, fields, desk);
    }

    fn overrule(&mut self, state: &State, slot: Slot, fields: Vec<FieldId>, desk: &mut Desk) {
        if !fields.is_empty() {
            let number = desk.overrule(state.store.pages.id(slot), fields.clone());
            self.overruled.extend(fields.into_iter().map(|field| (field, number)));
        }
    }

    /// Takes out of a request what was overruled, and the values that a later request has replaced. Returns false if
    /// overruling left nothing.
    pub(super) fn sift(&self, entry: &mut Entry) -> bool {
        let Entry { number, heard, proposal, .. } = entry;
        let count = proposal.writes.len();
        proposal.writes.retain(|(field, _)| self.overruled.get(field).is_none_or(|overruling| overruling <= heard));
        let is_overruled = proposal.writes.is_empty() && count > 0;
        proposal
            .writes
            .retain(|(field, write)| !(matches!(write, Write::Value(_)) && self.is_replaced(*field, *number)));
        !is_overruled
    }

    fn is_replaced(&self, field: FieldId, number: u64) -> bool {
        self.written.get(&field).is_some_and(|written| written.0 > number)
    }

    /// Notes a request that has just been applied.
    pub(super) fn record(&mut self, state: &State, slot: Slot, entry: &Entry, desk: &mut Desk) {
        let mut reordered = Vec::new();
        for (field, _) in entry.proposal.writes.iter().filter(|write| !matches!(write.1, Write::Fire(_))) {
            // Edits that were accepted out of order may have left something that the client never had.
            // Nor has a write been kept that came before the adding of its component.
            let is_lost = !state.schema.is_presence(*field) && state.store.cell(slot, *field).is_none();
            if is_lost || self.is_replaced(*field, entry.number) {
                self.written.remove(field);
                reordered.push(*field);
                continue;
            }
            if state.schema.is_presence(*field) && state.store.cell(slot, *field).is_none() {
                let component = state.schema.info(*field).component;
                self.written.retain(|field, _| state.schema.info(*field).component != component);
            }
            // It adds what is there, since its earlier removal was not applied. The client takes the rest to be new.
            let is_old = |cell: Cell| state.store.column(*field).changed(cell.row) < state.store.now;
            if state.schema.is_presence(*field) && state.store.cell(slot, *field).is_some_and(is_old) {
                let fields = state.schema.component_info(state.schema.info(*field).component).own_fields();
                reordered.extend(fields.filter(|own| entry.proposal.writes.iter().all(|write| write.0 != *own)));
            }
            self.written.insert(*field, (entry.number, state.stored(slot, *field)));
        }
        reordered.sort_unstable();
        self.overrule(state, slot, reordered, desk);
    }
}
