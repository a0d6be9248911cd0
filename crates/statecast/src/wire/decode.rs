//! Applies a [block](super::block) to a replica. Every bit is a peer's, so every one is checked.

use super::entries::{Extent, read_blob, read_entries};
use super::{Form, Rolls, Samples, Traffic, read_below};
use crate::base::limits::MAX_ENTITIES;
use crate::base::{EntityId, IS_COMPACT, Slot, Tick, ones};
use crate::bits::{BitReader, Malformed};
use crate::codec::{self, Lane, MAX_LANES, Past};
use crate::schema::{FIRST_OWN_FIELD, FieldId, Layout, PrefabId, Stored};
use crate::store::Cell;
use crate::world::{Departure, State};

/// Ids are coded as differences from the start of origin 1, which is where most servers count from.
pub(super) const USUAL_ID: [u32; 2] = [0, 1 << 8];

#[derive(Debug)]
pub(crate) struct Decoder {
    pub(crate) traffic: Traffic,
    /// The replica may grow to this many bytes.
    pub(crate) memory: usize,
    /// The complete tick before this packet. What was fired or forced by then was not for this client.
    pub(crate) complete: Tick,
    rolls: Rolls,
    numbers: Vec<u32>,
    cells: Vec<Cell>,
    now: Vec<Lane>,
    newer: Vec<Lane>,
    older: Vec<Lane>,
}

/// Adds the bits read since `mark` to a count.
fn tally(count: &mut u64, mark: &mut usize, r: &BitReader) {
    *count += (r.position() - std::mem::replace(mark, r.position())) as u64;
}

impl Decoder {
    pub(crate) fn new(memory: usize) -> Decoder {
        let lanes = || vec![[0; 64]; MAX_LANES];
        let traffic = Traffic::default();
        Decoder {
            traffic,
            memory,
            complete: Tick(0),
            rolls: Rolls::default(),
            numbers: vec![],
            cells: vec![],
            now: lanes(),
            newer: lanes(),
            older: lanes(),
        }
    }

    /// The slots of the last block.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.numbers.iter().copied().map(Slot)
    }

    fn check_memory(&self, state: &State) -> Result<(), Malformed> {
        if state.store.footprint() + state.events.footprint() > self.memory {
            return Err(Malformed("the world is larger than this client's `memory_limit`"));
        }
        Ok(())
    }

    /// Reads all that follows the block's form, as of `state.store.now`. A block of a large unit has no `horizon`.
    pub(crate) fn block(
        &mut self,
        state: &mut State,
        form: Form,
        horizon: Option<Tick>,
        r: &mut BitReader,
    ) -> Result<(), Malformed> {
        let mut mark = r.position();
        self.rolls.read(matches!(form, Form::Update { .. }), horizon, r, &mut self.numbers)?;
        if horizon.is_some() {
            self.rolls.add(state.store.now, &self.numbers);
        }
        if self.numbers.last().is_some_and(|last| *last as usize >= MAX_ENTITIES) {
            return Err(Malformed("a slot is out of range"));
        }
        tally(&mut self.traffic.ids, &mut mark, r);
        match form {
            Form::Leave(why) => self.leave(state, why)?,
            Form::Enter { .. } => {
                let locals = self.slots().flat_map(|slot| state.store.locals(slot)).collect::<Vec<_>>();
                self.enter(state, r)?;
                self.outright_fields(state, form, r)?;
                state.store.restore_locals(locals);
                tally(&mut self.traffic.spawns, &mut mark, r);
            }
            _ if self.slots().any(|slot| !state.store.pages.alive.contains(slot)) => {
                return Err(Malformed("an update to an entity that is not here"));
            }
            Form::Update { samples: Some(samples), .. } => {
                self.outright_fields(state, form, r)?;
                self.changed_fields(state, samples, r)?;
            }
            _ => self.outright_fields(state, form, r)?,
        }
        let now = state.store.now;
        self.slots().for_each(|slot| state.store.pages.set_seen(slot, now));
        self.check_memory(state)
    }

    fn leave(&self, state: &mut State, why: Departure) -> Result<(), Malformed> {
        for slot in self.slots() {
            match why {
                _ if !state.store.pages.alive.contains(slot) => {}
                Departure::TornOff => {
                    // The complete tick no longer speaks for it, and its confirmed tick must not go back.
                    state.store.pages.set_seen(slot, state.store.now);
                    state.move_out(slot).map_err(|_| Malformed("too much was torn off"))?;
                }
                _ => state.end(slot, why),
            }
        }
        Ok(())
    }

    fn enter(&mut self, state: &mut State, r: &mut BitReader) -> Result<(), Malformed> {
        codec::read_values(r, &[32, 32], self.numbers.len(), &USUAL_ID, &mut self.now[..2])?;
        codec::read_values(r, &[17], self.numbers.len(), &[0], &mut self.now[2..3])?;
        for (index, slot) in self.slots().enumerate() {
            let entity = EntityId::from_lanes(self.now[0][index], self.now[1][index]);
            let prefab = self.now[2][index].checked_sub(1).map(PrefabId);
            if prefab.is_some_and(|prefab| state.schema.prefab(prefab).is_none()) {
                return Err(Malformed("an unknown prefab"));
            }
            let pages = &state.store.pages;
            match pages.slot(entity) {
                None if entity != EntityId::NONE && !pages.used.contains(slot) => state.arrive(slot, entity, prefab),
                Some(own) if state.drafts.offered.contains(own) && !pages.used.contains(slot) => {
                    state.adopt(own, slot, prefab)
                }
                // The server has not heard that it arrived, so it starts over from the prefab.
                Some(held) if held == slot && pages.prefab(slot) == prefab => {
                    let presences = state.store.components(slot).map(|id| state.schema.component_info(id).presence());
                    let cells: Vec<Cell> = presences.filter_map(|field| state.store.cell(slot, field)).collect();
                    cells.into_iter().for_each(|cell| state.store.put_lanes(cell, &[0]));
                    state.put_prefab(slot);
                }
                _ => return Err(Malformed("an entity's slot or id is taken")),
            }
            self.check_memory(state)?;
        }
        Ok(())
    }

    /// Reads which field comes next, if any, and finds the cells of the entities that carry it.
    fn next_field(
        &mut self,
        state: &mut State,
        next: &mut usize,
        r: &mut BitReader,
    ) -> Result<Option<FieldId>, Malformed> {
        if !r.bit()? {
            return Ok(None);
        }
        let index = *next + read_below(r, state.schema.fields.len().saturating_sub(*next), "an unknown field")?;
        let field = FieldId(index as u32);
        *next = index + 1;
        self.cells.clear();
        let is_presence = state.schema.is_presence(field);
        for slot in ones(codec::read_subset(r, self.numbers.len())?).map(|index| Slot(self.numbers[index])) {
            let cell = if is_presence {
                self.check_memory(state)?;
                state.store.cell_or_make(slot, field)
            } else {
                state.store.cell(slot, field).ok_or(Malformed("a field of a component that the entity lacks"))?
            };
            self.cells.push(cell);
        }
        Ok(Some(field))
    }

    fn outright_fields(&mut self, state: &mut State, form: Form, r: &mut BitReader) -> Result<(), Malformed> {
        let (mut next, mut mark) = (0, r.position());
        // All of an entering entity counts as its spawn.
        let is_counted = !matches!(form, Form::Enter { .. });
        while let Some(field) = self.next_field(state, &mut next, r)? {
            let mut forced = 0u64;
            for (index, cell) in self.cells.iter().enumerate().take(if r.bit()? { 64 } else { 0 }) {
                let tick = r.uint()?.checked_sub(1).map(|age| state.store.now.0.saturating_sub(age));
                // A record repeats a forced change until it is acknowledged, and only the first one counts.
                let known = state.store.pages.seen(cell.slot).max(self.complete);
                forced |= u64::from(tick.is_some_and(|tick| tick > known.0)) << index;
            }
            if is_counted {
                tally(&mut self.traffic.masks, &mut mark, r);
            }
            self.outright_values(state, field, r)?;
            ones(forced).for_each(|index| state.store.force(self.cells[index]));
            if is_counted {
                tally(self.traffic.field_mut(&state.schema, field), &mut mark, r);
            }
        }
        self.traffic.masks += u64::from(is_counted);
        Ok(())
    }

    fn outright_values(&mut self, state: &mut State, field: FieldId, r: &mut BitReader) -> Result<(), Malformed> {
        let info = state.schema.info(field);
        if let Layout::Lanes(widths) = &info.layout {
            codec::read_values(r, widths, self.cells.len(), info.default.lanes(), &mut self.now)?;
            self.put_lanes(state, widths.len());
            return self.check_memory(state);
        }
        for &cell in &self.cells {
            let info = state.schema.info(field);
            if matches!(info.layout, Layout::Blob) {
                state.store.put(cell, &Stored::Blob(read_blob(&info.def.ty, self.memory, r)?.into()));
            } else {
                match read_entries(&info.def.ty, self.memory, r)? {
                    (Extent::Edits, edits) => state.store.edit(cell, edits),
                    (Extent::Whole, entries) => {
                        let items = entries.into_iter().map(|(key, value)| (key, value.unwrap_or_default()));
                        state.store.put(cell, &Stored::Items(items.collect()));
                    }
                }
            }
            self.check_memory(state)?;
        }
        Ok(())
    }

    fn changed_fields(&mut self, state: &mut State, samples: Samples, r: &mut BitReader) -> Result<(), Malformed> {
        let (mut next, mut mark) = (FIRST_OWN_FIELD.0 as usize, r.position());
        let (newer, older) = samples.ticks(state.store.now);
        while let Some(field) = self.next_field(state, &mut next, r)? {
            tally(&mut self.traffic.masks, &mut mark, r);
            let Layout::Lanes(widths) = &state.schema.info(field).layout else {
                return Err(Malformed("a change to a field that has no lanes"));
            };
            let mut rows = [0; 64];
            self.cells.iter().zip(&mut rows).for_each(|(cell, row)| *row = cell.row as u32);
            let samples_of = [&mut self.now[..], &mut self.newer, &mut self.older];
            state.store.column(field).gather(&rows[..self.cells.len()], (newer, older), samples_of);
            let past =
                Past { newer: &self.newer, older: &self.older, age: samples.age.into(), gap: samples.gap.into() };
            codec::read_changes(r, widths, self.cells.len(), &past, &mut self.now)?;
            let is_born = |cell: &Cell| !state.store.pages.unborn.contains(cell.slot);
            if !IS_COMPACT && state.store.column(field).is_simple() && self.cells.iter().all(is_born) {
                state.store.put_block(field, &rows[..self.cells.len()], &self.now);
            } else {
                self.put_lanes(state, widths.len());
            }
            tally(self.traffic.field_mut(&state.schema, field), &mut mark, r);
            self.check_memory(state)?;
        }
        self.traffic.masks += 1;
        Ok(())
    }

    fn put_lanes(&self, state: &mut State, width: usize) {
        let mut lanes = [0; MAX_LANES];
        for (index, cell) in self.cells.iter().enumerate() {
            lanes.iter_mut().zip(&self.now[..width]).for_each(|(lane, column)| *lane = column[index]);
            state.store.put_lanes(*cell, &lanes[..width]);
        }
    }
}
