//! Quantised values in columns, with the tick of each one's last change and its recent past.
//!
//! The same store serves a server and a replica. It checks nothing: `World` and the decoder do that first.

mod collection;
mod column;
mod directory;
mod history;
mod pages;
mod recent;

use std::mem::size_of;

pub(crate) use collection::{Collection, Edit};
pub(crate) use column::Column;
pub(crate) use history::WINDOW;
pub(crate) use pages::{Pages, Pool};
pub(crate) use recent::{DEPTH as RECENT_TICKS, Recent, Table as RecentTable};

use crate::base::{Paged, Run, Slot, Tick};
use crate::codec::Lane;
use crate::schema::{Bytes, ComponentId, FieldId, Schema, Stored};

/// One field of one entity. The entity has a row in the field's component.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub(crate) slot: Slot,
    pub(crate) field: FieldId,
    pub(crate) row: usize,
}

/// What a write replaced, kept until events are made.
#[derive(Debug)]
pub(crate) struct Note {
    pub(crate) slot: Slot,
    pub(crate) field: FieldId,
    pub(crate) what: Noted,
}

#[derive(Debug)]
pub(crate) enum Noted {
    Value(Stored),
    Item(Bytes, Option<Bytes>),
    /// It counts as changed even if it is equal.
    Forced,
}

/// Which entities have a component. It gets 64 rows for each page in which one ever has.
#[derive(Debug)]
struct Table {
    fields: std::ops::Range<u32>,
    /// By page: one more than the number of its block of rows, or zero.
    blocks: Paged<u32>,
    /// By block.
    present: Vec<Run>,
}

#[derive(Debug, Default)]
pub(crate) struct Store {
    /// The tick that writes belong to.
    pub(crate) now: Tick,
    pub(crate) pages: Pages,
    pub(crate) journal: Vec<Note>,
    tables: Vec<Table>,
    columns: Vec<Column>,
    /// The blocks of columns that were written since the last `take_changes`.
    written: Vec<(FieldId, u32)>,
    /// The components that were written within the window, sorted, with when they last were.
    stirring: Vec<(ComponentId, Tick)>,
    footprint: usize,
    swept: Tick,
}

impl Store {
    /// Makes room for what was added to the schema.
    pub(crate) fn grow(&mut self, schema: &Schema) {
        let tables = schema.components[self.tables.len()..].iter();
        self.tables.extend(tables.map(|info| Table {
            fields: info.fields.clone(),
            blocks: Paged::default(),
            present: vec![],
        }));
        let fields = (self.columns.len()..schema.fields.len()).map(|index| FieldId(index as u32));
        self.columns.extend(fields.map(|field| Column::new(schema.info(field), schema.is_presence(field))));
    }

    /// Roughly how many bytes it holds, so that a replica can bound what a server makes it allocate.
    pub(crate) fn footprint(&self) -> usize {
        self.footprint + self.pages.footprint() + self.journal.len() * size_of::<Note>()
    }

    #[inline]
    pub(crate) fn column(&self, field: FieldId) -> &Column {
        &self.columns[field.0 as usize]
    }

    /// Starts keeping notes of writes to a field.
    pub(crate) fn note_writes(&mut self, field: FieldId) {
        self.columns[field.0 as usize].noted = true;
    }

    /// The first row of a page in a component, and which of the page's slots have the component.
    #[inline]
    pub(crate) fn rows(&self, component: ComponentId, page: u32) -> Option<(usize, u64)> {
        let table = &self.tables[component.0 as usize];
        let block = table.blocks.get(page)?.checked_sub(1)? as usize;
        Some((block * 64, table.present[block].mask))
    }

    /// The cell, if the entity has the field's component.
    #[inline]
    pub(crate) fn cell(&self, slot: Slot, field: FieldId) -> Option<Cell> {
        let (first, present) = self.rows(self.column(field).component, slot.page())?;
        (present & slot.bit() != 0).then_some(Cell { slot, field, row: first + slot.index() })
    }

    /// The cell, whether or not the entity has the field's component.
    #[inline]
    pub(crate) fn cell_or_make(&mut self, slot: Slot, field: FieldId) -> Cell {
        let component = self.column(field).component;
        let first = self.rows(component, slot.page()).map_or_else(|| self.add_rows(component, slot.page()), |r| r.0);
        Cell { slot, field, row: first + slot.index() }
    }

    #[cold]
    fn add_rows(&mut self, component: ComponentId, page: u32) -> usize {
        let table = &mut self.tables[component.0 as usize];
        let pages = table.blocks.len();
        table.present.push(Run { page, mask: 0 });
        *table.blocks.entry(page) = table.present.len() as u32;
        self.footprint += (table.blocks.len() - pages) * size_of::<u32>();
        self.footprint += table.fields.clone().map(|field| self.columns[field as usize].add_block()).sum::<usize>();
        self.pages.add_component(page, component);
        (table.present.len() - 1) * 64
    }

    /// The slots that have a component, despawned ones included.
    pub(crate) fn holders(&self, component: ComponentId) -> &[Run] {
        &self.tables[component.0 as usize].present
    }

    /// An entity's components, in the schema's order.
    pub(crate) fn components(&self, slot: Slot) -> impl Iterator<Item = ComponentId> {
        let has =
            move |component: &ComponentId| self.rows(*component, slot.page()).is_some_and(|r| r.1 & slot.bit() != 0);
        self.pages.components(slot.page()).iter().copied().filter(has)
    }

    /// Every cell of an entity, presence included.
    pub(crate) fn cells(&self, slot: Slot) -> impl Iterator<Item = Cell> {
        let fields = self.components(slot).flat_map(|component| self.tables[component.0 as usize].fields.clone());
        fields.filter_map(move |field| self.cell(slot, FieldId(field)))
    }

    /// Stamps a cell that is about to be written. An unborn entity is sent whole, so it needs no stamps or notes.
    #[inline]
    fn stamp(&mut self, cell: Cell) -> bool {
        if self.pages.unborn.contains(cell.slot) {
            return false;
        }
        let column = &mut self.columns[cell.field.0 as usize];
        self.footprint += column.stamp(cell.row, self.now);
        let written = &mut column.written[cell.row / 64];
        if *written == 0 {
            self.written.push((cell.field, (cell.row / 64) as u32));
        }
        *written |= cell.slot.bit();
        true
    }

    fn note(&mut self, cell: Cell, what: Noted) {
        self.journal.push(Note { slot: cell.slot, field: cell.field, what });
    }

    /// Writes lanes even if they are equal: a replica needs a sample for every tick that it is sent.
    #[inline]
    pub(crate) fn put_lanes(&mut self, cell: Cell, lanes: &[u32]) {
        if self.stamp(cell) && self.column(cell.field).noted {
            self.note(cell, Noted::Value(self.column(cell.field).stored(cell.row)));
        }
        let column = &mut self.columns[cell.field.0 as usize];
        column.set_lanes(cell.row, lanes);
        if column.is_presence {
            let component = column.component;
            self.set_present(component, cell, lanes[0] != 0);
        }
    }

    /// Writes the lanes that differ, to a [simple](Column::is_simple) field of entities that are not unborn.
    #[inline]
    pub(crate) fn put_many<'a>(&mut self, field: FieldId, writes: impl Iterator<Item = (usize, &'a [u32])>) {
        let opened = |block| self.written.push((field, block));
        self.footprint += self.columns[field.0 as usize].put_many(writes, self.now, opened);
    }

    /// The same for a block that a replica has been sent, in which equal lanes count too.
    pub(crate) fn put_block(&mut self, field: FieldId, rows: &[u32], lanes: &[Lane]) {
        let opened = |block| self.written.push((field, block));
        self.footprint += self.columns[field.0 as usize].put_block(rows, lanes, self.now, opened);
    }

    /// The fields of an absent component hold their defaults, on both sides, so they agree when it comes back.
    fn set_present(&mut self, component: ComponentId, cell: Cell, present: bool) {
        let table = &mut self.tables[component.0 as usize];
        let mask = &mut table.present[cell.row / 64].mask;
        let was_present = *mask & cell.slot.bit() != 0;
        *mask = *mask & !cell.slot.bit() | if present { cell.slot.bit() } else { 0 };
        if was_present && !present {
            for field in table.fields.clone().skip(1).map(FieldId) {
                let default = self.column(field).default.clone();
                self.put(Cell { field, ..cell }, &default);
                self.columns[field.0 as usize].forget_extras(cell.row);
            }
        }
    }

    pub(crate) fn put(&mut self, cell: Cell, value: &Stored) {
        match value {
            Stored::Lanes(lanes) => self.put_lanes(cell, lanes),
            Stored::Blob(bytes) => {
                if self.stamp(cell) && self.column(cell.field).noted {
                    self.note(cell, Noted::Value(self.column(cell.field).stored(cell.row)));
                }
                self.columns[cell.field.0 as usize].set_blob(cell.row, bytes.clone(), &mut self.footprint);
            }
            Stored::Items(items) => self.edit(cell, self.column(cell.field).collection(cell.row).edits_to(items)),
        }
    }

    /// Applies edits that are sorted by key, one to a key.
    pub(crate) fn edit(&mut self, cell: Cell, edits: Vec<Edit>) {
        let born = self.stamp(cell);
        let column = &mut self.columns[cell.field.0 as usize];
        let noted = born && column.noted;
        let journal = &mut self.journal;
        let note = |key: &Bytes, old: Option<&Bytes>| {
            if noted {
                journal.push(Note { slot: cell.slot, field: cell.field, what: Noted::Item(key.clone(), old.cloned()) });
            }
        };
        column.edit(cell.row, edits, born.then_some(self.now), &mut self.footprint, note);
    }

    /// Makes a cell count as changed, to the network and to events, whatever it holds.
    pub(crate) fn force(&mut self, cell: Cell) {
        if self.stamp(cell) {
            self.columns[cell.field.0 as usize].force(cell.row, self.now);
            self.note(cell, Noted::Forced);
        }
        self.set_local(cell, None);
    }

    /// Forgets that a cell was forced. A draft's steps share one tick, so that is how each is told from the next.
    pub(crate) fn unforce(&mut self, cell: Cell) {
        self.columns[cell.field.0 as usize].unforce(cell.row);
    }

    /// Lays a value over a cell for local reads, until the cell next changes.
    pub(crate) fn set_local(&mut self, cell: Cell, value: Option<Stored>) {
        self.columns[cell.field.0 as usize].set_local(cell.row, value);
    }

    /// An entity's local values, each with the value beneath it.
    pub(crate) fn locals(&self, slot: Slot) -> impl Iterator<Item = (Cell, Stored, Stored)> {
        let cells = self.pages.used.contains(slot).then(|| self.cells(slot)).into_iter().flatten();
        cells.filter_map(|cell| {
            let column = self.column(cell.field);
            Some((cell, column.local(cell.row)?.clone(), column.stored(cell.row)))
        })
    }

    /// Lays local values back over the cells that have been written afresh and turn out not to have changed.
    pub(crate) fn restore_locals(&mut self, locals: Vec<(Cell, Stored, Stored)>) {
        for (cell, local, beneath) in locals {
            let column = self.column(cell.field);
            let is_same = column.holds(cell.row, &beneath) && column.forced(cell.row) != Some(self.now);
            if is_same && self.cell(cell.slot, cell.field).is_some() {
                self.set_local(cell, Some(local));
            }
        }
    }

    /// What the next [`take_changes`](Self::take_changes) would report.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (FieldId, Run)> {
        self.written.iter().map(|&(field, block)| {
            let column = self.column(field);
            let page = self.tables[column.component.0 as usize].present[block as usize].page;
            (field, Run { page, mask: column.written[block as usize] })
        })
    }

    /// Reports what was written since the last call, a field and a page at a time.
    pub(crate) fn take_changes(&mut self, mut visit: impl FnMut(FieldId, Run)) {
        for (field, block) in self.written.drain(..) {
            let column = &mut self.columns[field.0 as usize];
            match self.stirring.binary_search_by_key(&column.component, |stirring| stirring.0) {
                Ok(index) => self.stirring[index].1 = self.now,
                Err(index) => self.stirring.insert(index, (column.component, self.now)),
            }
            let page = self.tables[column.component.0 as usize].present[block as usize].page;
            visit(field, Run { page, mask: std::mem::take(&mut column.written[block as usize]) });
        }
        if self.now.0.abs_diff(self.swept.0) >= 64 {
            self.swept = self.now;
            self.stirring.retain(|stirring| stirring.1.0 + WINDOW >= self.now.0);
            self.columns.iter_mut().for_each(|column| column.sweep(self.now));
        }
    }

    /// The components in which anything may have changed after a tick, if that is recent and they are few.
    pub(crate) fn stirring(&self, after: Tick) -> Option<impl Iterator<Item = ComponentId>> {
        let is_known = self.stirring.len() <= 8 && after.0 + WINDOW >= self.now.0;
        is_known.then(|| self.stirring.iter().filter(move |stirring| stirring.1 > after).map(|stirring| stirring.0))
    }

    /// Copies an entity's values to a fresh slot.
    pub(crate) fn copy(&mut self, from: Slot, to: Slot) {
        let values: Vec<_> =
            self.cells(from).map(|cell| (cell.field, self.column(cell.field).stored(cell.row))).collect();
        for (field, value) in values {
            let cell = self.cell_or_make(to, field);
            self.put(cell, &value);
            let local = self.cell(from, field).and_then(|old| self.column(field).local(old.row).cloned());
            self.set_local(cell, local);
        }
    }

    /// Empties a slot for reuse.
    pub(crate) fn release(&mut self, slot: Slot) {
        for component in self.pages.components(slot.page()) {
            let table = &mut self.tables[component.0 as usize];
            let block = *table.blocks.entry(slot.page()) as usize - 1;
            table.present[block].mask &= !slot.bit();
            for field in table.fields.clone() {
                self.columns[field as usize].reset(block * 64 + slot.index(), &mut self.footprint);
            }
        }
        self.pages.release(slot);
    }
}
