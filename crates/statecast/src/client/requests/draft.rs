//! One entity whose writes are for the server: what there is to send, and which of the server's values to take.
//!
//! A field follows the server unless the client has written to it and the verdict is still to come. So the echo of an
//! old write never undoes a newer one.

use crate::base::{Slot, SortedMap, Tick};
use crate::requests::Write;
use crate::schema::{Audience, FieldId, Stored, Type};
use crate::world::State;

/// A value for each field. One that is not listed has its default.
#[derive(Debug, Default)]
struct Values(SortedMap<FieldId, Stored>);

impl Values {
    fn of(state: &State, slot: Slot) -> Values {
        let mut values = Values::default();
        state.fields_of(&[slot], []).into_iter().for_each(|field| values.take(state, slot, field));
        values
    }

    fn get<'a>(&'a self, state: &'a State, field: FieldId) -> &'a Stored {
        self.0.get(&field).unwrap_or(&state.schema.info(field).default)
    }

    fn match_with(&self, state: &State, slot: Slot, field: FieldId) -> bool {
        state.holds(slot, field, self.get(state, field))
    }

    fn take(&mut self, state: &State, slot: Slot, field: FieldId) {
        if state.holds(slot, field, &state.schema.info(field).default) {
            self.0.remove(&field);
        } else if !self.match_with(state, slot, field) {
            self.0.insert(field, state.stored(slot, field));
        }
    }
}

/// The requests that write to a field and have no verdict. Those before `since` were given up when it was last reset.
#[derive(Clone, Copy, Debug)]
struct Pending {
    since: u64,
    count: usize,
}

#[derive(Debug, Default)]
pub(super) struct Draft {
    /// The epoch of its authority, or `None` while its spawn waits.
    pub(super) epoch: Option<u32>,
    pub(super) stream: Option<usize>,
    /// What the draft held when it was last sent or took a value. Any difference is a write that is yet to be sent.
    base: Values,
    /// What the home held when the draft last took a value. A field that is hidden from this client never differs, and
    /// so keeps what the client wrote.
    known: Values,
    pending: SortedMap<FieldId, Pending>,
}

impl Draft {
    /// For a draft that is a copy of its home.
    pub(super) fn copied(state: &State, home: Slot, epoch: u32) -> Draft {
        let (base, known) = (Values::of(state, state.face(home)), Values::of(state, home));
        Draft { epoch: Some(epoch), base, known, ..Draft::default() }
    }

    /// For a new entity, of which the server knows only the prefab. Triggers that were fired before are not repeated.
    pub(super) fn spawned(state: &State, slot: Slot) -> Draft {
        let prefab = state.store.pages.prefab(slot).map(|prefab| &state.schema.prefabs[prefab.0 as usize]);
        let base = Values(prefab.iter().flat_map(|prefab| prefab.values.iter().cloned()).collect());
        let mut draft = Draft { base, ..Draft::default() };
        draft.skip_triggers(state, slot);
        draft
    }

    fn skip_triggers(&mut self, state: &State, slot: Slot) {
        let triggers = state.store.cells(slot).filter(|cell| state.schema.info(cell.field).def.ty == Type::Trigger);
        triggers.for_each(|cell| self.base.take(state, slot, cell.field));
    }

    fn fields(&self, state: &State, slots: &[Slot]) -> Vec<FieldId> {
        let listed = self.base.0.keys().chain(self.known.0.keys());
        state.fields_of(slots, listed.map(|field| state.schema.info(*field).component))
    }

    /// What has been written to the draft in `slot` and not sent.
    pub(super) fn unsent(&self, state: &State, slot: Slot) -> Vec<(FieldId, Write)> {
        let write = |field: FieldId| {
            let (base, column) = (self.base.get(state, field), state.store.column(field));
            if state.schema.is_presence(field) {
                return Some(Write::Value(state.stored(slot, field)));
            }
            let row = state.store.cell(slot, field)?.row;
            Some(match base {
                _ if state.schema.info(field).def.ty == Type::Trigger => {
                    let times = (column.lanes(row)[0] + Type::UNTOLD - base.lanes()[0] % Type::UNTOLD) % Type::UNTOLD;
                    // A count that went back was reset, by removing the component and adding it again.
                    Write::Fire(Some(times).filter(|times| (1..=Type::UNTOLD / 2).contains(times))?)
                }
                Stored::Items(base) => Write::Edits(column.collection(row).edits_since_items(base)),
                _ => Write::Value(column.stored(row)),
            })
        };
        let written =
            self.fields(state, &[slot]).into_iter().filter(|field| !self.base.match_with(state, slot, *field));
        written.filter_map(|field| Some((field, write(field)?))).collect()
    }

    /// All that was unsent has gone, and request `number` has these fields.
    pub(super) fn mark_sent(&mut self, state: &State, slot: Slot, number: u64, fields: &[FieldId]) {
        self.fields(state, &[slot]).into_iter().for_each(|field| self.base.take(state, slot, field));
        for field in fields {
            self.pending.entry(*field).or_insert(Pending { since: number, count: 0 }).count += 1;
        }
    }

    /// Counts off a request that has its verdict, and returns those of its fields that still hung on it.
    pub(super) fn settle(&mut self, number: u64, mut fields: Vec<FieldId>) -> Vec<FieldId> {
        fields.retain(|field| self.pending.get(field).is_some_and(|pending| pending.since <= number));
        for field in &fields {
            self.pending.get_mut(field).into_iter().for_each(|pending| pending.count -= 1);
        }
        self.pending.retain(|_, pending| pending.count > 0);
        fields
    }

    /// The spawn was accepted, and `home` has it as the server amended it.
    pub(super) fn adopt(&mut self, state: &mut State, home: Slot, is_owner: bool) {
        let draft = state.face(home);
        self.skip_triggers(state, draft);
        self.known = Values(self.base.0.clone());
        let is_unsent = |field: &FieldId| is_owner && state.schema.info(*field).def.audience == Audience::AllButOwner;
        self.known.0.retain(|field, _| !is_unsent(field));
        let amended =
            self.fields(state, &[home]).into_iter().filter(|field| !self.known.match_with(state, home, *field));
        let amended: Vec<FieldId> = amended.collect();
        self.follow(state, home, &amended);
    }

    /// Takes the server's news in the fields that wait for nothing, and its values in those of `reset` whatever they
    /// hold. A component that comes or goes, or whose presence is reset, takes its fields with it.
    pub(super) fn follow(&mut self, state: &mut State, home: Slot, reset: &[FieldId]) {
        let (draft, now) = (state.face(home), state.store.now);
        let (mut is_whole, mut is_unsettled) = (false, false);
        for field in self.fields(state, &[home, draft]) {
            let is_presence = state.schema.is_presence(field);
            // While a component's coming or going is unsent, so are its fields, even those that read as they did.
            let is_unsent = is_unsettled && !is_presence || !self.base.match_with(state, draft, field);
            let is_free = !self.pending.contains_key(&field) && !is_unsent;
            let is_reset = reset.contains(&field) || is_whole && !is_presence;
            let takes = is_reset || is_free && !self.known.match_with(state, home, field);
            let has_changed = takes && state.copy_field(home, draft, field);
            if takes {
                self.pending.remove(&field);
                // A draft that lacks the component cannot take the value, and must send its own if it adds that again.
                self.base.take(state, if is_unsettled && !is_presence { home } else { draft }, field);
                self.known.take(state, home, field);
            }
            if is_presence {
                (is_whole, is_unsettled) = (has_changed || is_reset, is_unsent && !takes);
            }
            if is_free && was_forced(state, home, field, now) {
                state.store.cell(draft, field).into_iter().for_each(|cell| state.store.force(cell));
            }
        }
    }
}

/// Whether the step at hand forced a change, and has yet to raise its event.
fn was_forced(state: &State, home: Slot, field: FieldId, now: Tick) -> bool {
    let (column, cell) = (state.store.column(field), state.store.cell(home, field));
    let is_noted = || state.store.journal.iter().any(|note| (note.slot, note.field) == (home, field));
    state.schema.info(field).def.ty != Type::Trigger
        && cell.is_some_and(|cell| column.has_forced() && column.forced(cell.row) == Some(now))
        && is_noted()
}
