//! The last few ticks of the entities that are changing, side by side.
//!
//! With many clients each entity is read many times a tick, at random, and its stamps, lanes and rings are all in
//! different places. A compact copy, which each tick adds one plane to, fits the processor's cache. It changes no bytes.

use super::Store;
use super::column::{copy_lanes, with_width};
use crate::base::{Run, Slot, Tick, prefetch, wide};
use crate::codec::Lane;
use crate::schema::{ComponentId, FieldId};

/// How many ticks a table has, the current one included. A slot rests for longer than this before it is reused.
pub(crate) const DEPTH: usize = 16;
/// The age of a field that has not changed in that time.
const OLD: u8 = DEPTH as u8;
/// A component with more lanes or fields than this has no table.
const WIDEST: usize = 32;
/// Entities that have come to rest are dropped every this many ticks.
const PRUNING: u64 = 64;

#[derive(Debug, Default)]
pub(crate) struct Recent {
    now: Tick,
    /// Sorted by component.
    tables: Vec<Table>,
    joining: Vec<Slot>,
}

/// One component's. An entity's *place* is its rank among those that are listed.
#[derive(Debug)]
pub(crate) struct Table {
    component: ComponentId,
    /// The component's first field, which is its presence, and where each field's lanes are in an entity's record.
    first: u32,
    lanes: Vec<std::ops::Range<usize>>,
    width: usize,
    /// Every change after this tick is in the table.
    since: Tick,
    now: Tick,
    slots: Vec<Slot>,
    /// By page: the slots that are listed, and the place of the first.
    pages: Vec<(u64, u32)>,
    /// By field and place: how long ago it changed, up to [`OLD`].
    ages: Vec<Vec<u8>>,
    /// By tick, modulo the depth, and place: a record of lanes.
    planes: [Vec<u32>; DEPTH],
}

impl Recent {
    pub(crate) fn clear(&mut self) {
        self.tables.clear();
    }

    /// Adds a tick. `written` is all that it changed, sorted by field.
    pub(crate) fn advance(&mut self, store: &Store, mut written: &[(FieldId, Run)]) {
        let now = store.now;
        if std::mem::replace(&mut self.now, now).0 + 1 != now.0 {
            self.clear();
        }
        self.tables.iter_mut().for_each(|table| table.begin(now));
        while let Some(&(field, _)) = written.first() {
            let component = store.column(field).component;
            let end = store.tables[component.0 as usize].fields.end;
            let own;
            (own, written) = written.split_at(written.partition_point(|written| written.0.0 < end));
            let index = self.tables.partition_point(|table| table.component < component);
            if self.tables.get(index).is_none_or(|table| table.component != component) {
                let Some(table) = Table::new(store, component) else { continue };
                self.tables.insert(index, table);
            }
            self.tables[index].record(store, own, &mut self.joining);
        }
    }

    /// A component's table, if that has every change after a tick.
    #[inline]
    pub(crate) fn table(&self, component: ComponentId, after: Tick) -> Option<&Table> {
        let table = &self.tables[self.tables.binary_search_by_key(&component, |table| table.component).ok()?];
        (table.since <= after && table.reaches(after)).then_some(table)
    }
}

impl Table {
    fn new(store: &Store, component: ComponentId) -> Option<Table> {
        let (fields, mut width) = (store.tables[component.0 as usize].fields.clone(), 0);
        let span = |field: u32| {
            let (column, start) = (store.column(FieldId(field)), width);
            width += if column.is_presence { 0 } else { column.default.lanes().len() };
            start..width
        };
        let lanes: Vec<_> = fields.clone().map(span).collect();
        (width.max(lanes.len()) <= WIDEST).then(|| Table {
            component,
            first: fields.start,
            ages: vec![Vec::new(); lanes.len()],
            lanes,
            width,
            since: Tick(store.now.0 - 1),
            now: store.now,
            slots: Vec::new(),
            pages: Vec::new(),
            planes: Default::default(),
        })
    }

    #[inline]
    pub(crate) fn reaches(&self, tick: Tick) -> bool {
        self.now.0 - tick.0 < DEPTH as u64
    }

    fn begin(&mut self, now: Tick) {
        self.ages.iter_mut().for_each(|ages| ages.iter_mut().for_each(|age| *age = (*age + 1).min(OLD)));
        let [last, next] = [std::mem::replace(&mut self.now, now), now].map(|tick| tick.0 as usize % DEPTH);
        if let Ok([last, next]) = self.planes.get_disjoint_mut([last, next]) {
            next.copy_from_slice(last);
        }
        if now.0.is_multiple_of(PRUNING) {
            self.prune();
        }
    }

    fn is_old(&self, place: usize) -> bool {
        self.ages.iter().all(|ages| ages[place] == OLD)
    }

    fn prune(&mut self) {
        let (mut kept, width) = (0, self.width);
        for place in 0..self.slots.len() {
            if self.is_old(place) {
                continue;
            }
            if kept < place {
                self.slots[kept] = self.slots[place];
                self.ages.iter_mut().for_each(|ages| ages[kept] = ages[place]);
                self.planes
                    .iter_mut()
                    .for_each(|plane| plane.copy_within(place * width..(place + 1) * width, kept * width));
            }
            kept += 1;
        }
        if kept < self.slots.len() {
            self.resize(kept);
            self.index();
        }
        // After a tick on which a whole world was written.
        if self.slots.capacity() > 4 * kept + 4096 {
            self.slots.shrink_to_fit();
            self.planes.iter_mut().for_each(Vec::shrink_to_fit);
        }
    }

    fn resize(&mut self, len: usize) {
        self.slots.resize(len, Slot(0));
        self.ages.iter_mut().for_each(|ages| ages.resize(len, OLD));
        self.planes.iter_mut().for_each(|plane| plane.resize(len * self.width, 0));
    }

    fn index(&mut self) {
        self.pages.clear();
        self.pages.resize(self.slots.last().map_or(0, |last| last.page() as usize + 1), (0, 0));
        for (place, slot) in self.slots.iter().enumerate().rev() {
            let page = &mut self.pages[slot.page() as usize];
            *page = (page.0 | slot.bit(), place as u32);
        }
    }

    #[inline(always)]
    fn page(&self, page: u32) -> (u64, u32) {
        self.pages.get(page as usize).copied().unwrap_or_default()
    }

    /// Makes places for slots, which are sorted and new.
    fn admit(&mut self, joining: &[Slot]) {
        let (mut end, width) = (self.slots.len(), self.width);
        self.resize(end + joining.len());
        for (before, &slot) in joining.iter().enumerate().rev() {
            let start = self.slots[..end].partition_point(|listed| *listed < slot);
            let place = start + before;
            if start < end {
                self.slots.copy_within(start..end, place + 1);
                self.ages.iter_mut().for_each(|ages| ages.copy_within(start..end, place + 1));
                self.planes
                    .iter_mut()
                    .for_each(|plane| plane.copy_within(start * width..end * width, (place + 1) * width));
            }
            (self.slots[place], end) = (slot, start);
            self.ages.iter_mut().for_each(|ages| ages[place] = OLD);
        }
        self.index();
    }

    fn record(&mut self, store: &Store, written: &[(FieldId, Run)], joining: &mut Vec<Slot>) {
        joining.clear();
        joining.extend(written.iter().flat_map(|(_, run)| run.only(!self.page(run.page).0).slots()));
        if !joining.is_empty() {
            joining.sort_unstable();
            joining.dedup();
            self.admit(joining);
        }
        for runs in written.chunk_by(|a, b| a.0 == b.0) {
            record_field(self, store, runs);
        }
    }

    /// Reads all of an entity's planes from the history. While it rested, its slot may have had another entity.
    #[cold]
    fn refill(&mut self, store: &Store, place: usize, row: usize) {
        for tick in self.now.0.saturating_sub(DEPTH as u64 - 1)..=self.now.0 {
            let record = &mut self.planes[tick as usize % DEPTH][place * self.width..];
            for (field, lanes) in (self.first..).zip(&self.lanes).filter(|field| !field.1.is_empty()) {
                copy_lanes(&mut record[lanes.clone()], store.column(FieldId(field)).lanes_at(row, Tick(tick)));
            }
        }
    }

    /// Finds the places of up to 64 slots, and returns a bit for each that has one.
    #[inline]
    pub(crate) fn find(&self, slots: &[Slot], places: &mut [u32; 64]) -> u64 {
        find(self, slots, places)
    }

    /// A bit for each of up to 64 places at which a field changed after a tick.
    #[inline]
    pub(crate) fn changed_after(&self, field: FieldId, places: &[u32], tick: Tick) -> u64 {
        let (ages, limit) = (&self.ages[(field.0 - self.first) as usize][..], (self.now.0 - tick.0) as u8);
        match span(places).and_then(|span| ages[span].first_chunk::<64>()) {
            // Eight at a time: the top bit of each byte of the difference is its answer, and the product collects them.
            Some(ages) => ages.as_chunks().0.iter().rev().fold(0, |mask, eight| {
                const EACH: u64 = 0x0101_0101_0101_0101;
                let younger = (EACH * (0x7f + u64::from(limit)) - u64::from_le_bytes(*eight)) >> 7 & EACH;
                mask << 8 | younger.wrapping_mul(0x0102_0408_1020_4080) >> 56
            }),
            None => places.iter().rev().fold(0, |mask, place| mask << 1 | u64::from(ages[*place as usize] < limit)),
        }
    }

    /// Lays out a field of up to 64 places lane by lane: as they are, and as they were at two ticks that it reaches.
    pub(crate) fn gather(&self, field: FieldId, places: &[u32], ticks: (Tick, Tick), out: [&mut [Lane]; 3]) {
        let (lanes, stride) = (self.lanes[(field.0 - self.first) as usize].clone(), self.width);
        let [now, newer, older] =
            [self.now, ticks.0, ticks.1].map(|tick| &self.planes[tick.0 as usize % DEPTH][lanes.start..]);
        // With equal lengths, one check of bounds serves all three.
        let (newer, older) = (&newer[..now.len()], &older[..now.len()]);
        with_width!(lanes.len(), |width| {
            let mut out = out.map(|out| &mut out[..width]);
            for (index, place) in (0..64).zip(places) {
                let record = *place as usize * stride..*place as usize * stride + width;
                for (out, plane) in out.iter_mut().zip([now, newer, older]) {
                    out.iter_mut().zip(&plane[record.clone()]).for_each(|(lane, value)| lane[index] = *value);
                }
            }
        });
    }

    /// Asks for what `gather` will read.
    #[inline]
    pub(crate) fn prefetch(&self, places: &[u32], ticks: (Tick, Tick)) {
        for tick in [self.now, ticks.0, ticks.1] {
            let plane = &self.planes[tick.0 as usize % DEPTH];
            places.iter().for_each(|place| prefetch::item(plane, *place as usize * self.width));
        }
    }
}

/// The places as a range, if they follow each other.
#[inline]
fn span(places: &[u32]) -> Option<std::ops::Range<usize>> {
    let first = *places.first()?;
    let gaps = places.iter().zip(0..).fold(0, |gaps, (place, index)| gaps | place ^ (first + index));
    (gaps == 0).then(|| first as usize..first as usize + places.len())
}

wide! {
    fn find(table: &Table, slots: &[Slot], places: &mut [u32; 64]) -> u64 {
        let mut found = 0;
        if slots.len() == 64
            && slots[0].page() == slots[63].page()
            && let (u64::MAX, first) = table.page(slots[0].page())
        {
            *places = std::array::from_fn(|index| first + index as u32);
            return u64::MAX;
        }
        for ((place, slot), index) in places.iter_mut().zip(slots).zip(0..64) {
            let (listed, first) = table.page(slot.page());
            let is_listed = listed & slot.bit() != 0;
            *place = if is_listed { first + (listed & (slot.bit() - 1)).count_ones() } else { 0 };
            found |= u64::from(is_listed) << index;
        }
        found
    }
}

wide! {
    /// `runs` are all of one field, and listed.
    fn record_field(table: &mut Table, store: &Store, runs: &[(FieldId, Run)]) {
        let (column, field) = (store.column(runs[0].0), (runs[0].0.0 - table.first) as usize);
        let (lanes, plane) = (table.lanes[field].clone(), table.now.0 as usize % DEPTH);
        for (_, run) in runs {
            let Some((first_row, _)) = store.rows(table.component, run.page) else { continue };
            let (listed, first) = table.page(run.page);
            for slot in run.slots() {
                let (place, row) = ((first + (listed & (slot.bit() - 1)).count_ones()) as usize, first_row + slot.index());
                if table.ages[field][place] == OLD && table.is_old(place) {
                    table.refill(store, place, row);
                }
                table.ages[field][place] = 0;
                if !lanes.is_empty() {
                    copy_lanes(&mut table.planes[plane][place * table.width..][lanes.clone()], column.lanes(row));
                }
            }
        }
    }
}
