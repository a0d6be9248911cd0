//! One field of every entity that has its component.

use std::sync::Arc;

use super::collection::{Collection, Edit};
use super::history::{History, Mark};
use crate::base::{IS_COMPACT, Map, Tick, prefetch};
use crate::codec::Lane;
use crate::schema::{Bytes, ComponentId, FieldInfo, Stored, Type, Value};

/// `copy_from_slice` calls `memcpy`, which costs more than copying the few lanes that most fields have.
#[inline]
pub(super) fn copy_lanes(to: &mut [u32], from: &[u32]) {
    match (to, from) {
        ([x], [a]) => *x = *a,
        ([x, y], [a, b]) => (*x, *y) = (*a, *b),
        ([x, y, z], [a, b, c]) => (*x, *y, *z) = (*a, *b, *c),
        (to, from) => to.copy_from_slice(from),
    }
}

/// Runs `body` with the commonest widths as constants, which turns its loops over lanes into a few moves.
macro_rules! with_width {
    ($value:expr, |$width:ident| $body:expr) => {
        with_width!($value, |$width| $body, 1 2 3 4)
    };
    ($value:expr, |$width:ident| $body:expr, $($constant:literal)*) => {
        match $value {
            $($constant => {
                let $width = $constant;
                $body
            })*
            $width => $body,
        }
    };
}
pub(super) use with_width;

/// Of `lanes`, `blobs` and `collections`, only the one that matches the default's form has rows.
#[derive(Debug)]
pub(crate) struct Column {
    pub(super) component: ComponentId,
    pub(super) is_presence: bool,
    pub(super) noted: bool,
    pub(super) default: Stored,
    /// By block: the rows written since changes were last taken.
    pub(super) written: Vec<u64>,
    /// The newest stamp of any row, which lets an encoder skip a quiet column.
    latest: Tick,
    width: usize,
    /// By block: where its marks end, or zero if nothing in it has ever changed.
    chunks: Vec<u32>,
    marks: Vec<Mark>,
    lanes: Vec<u32>,
    history: History,
    blobs: Vec<Arc<[u8]>>,
    /// Rows share the default until they are edited.
    collections: Vec<Arc<Collection>>,
    default_collection: Arc<Collection>,
    forced: Map<usize, Tick>,
    latest_forced: Tick,
    local: Map<usize, Stored>,
}

impl Column {
    pub(super) fn new(info: &FieldInfo, is_presence: bool) -> Column {
        Column {
            component: info.component,
            is_presence,
            noted: false,
            default: info.default.clone(),
            written: Vec::new(),
            latest: Tick(0),
            width: info.default.lanes().len(),
            chunks: Vec::new(),
            marks: Vec::new(),
            lanes: Vec::new(),
            history: History::default(),
            blobs: Vec::new(),
            collections: Vec::new(),
            default_collection: Arc::new(Collection::new(if let Stored::Items(items) = &info.default {
                items
            } else {
                &[]
            })),
            forced: Map::default(),
            latest_forced: Tick(0),
            local: Map::default(),
        }
    }

    /// Adds 64 rows of defaults, and returns their size.
    pub(super) fn add_block(&mut self) -> usize {
        self.chunks.push(0);
        let rows = self.chunks.len() * 64;
        self.written.push(0);
        let row_size = match &self.default {
            Stored::Lanes(lanes) => {
                (0..64).for_each(|_| self.lanes.extend_from_slice(lanes));
                size_of_val(&lanes[..])
            }
            Stored::Blob(bytes) => {
                self.blobs.resize(rows, bytes.clone());
                size_of::<Arc<[u8]>>()
            }
            Stored::Items(_) => {
                self.collections.resize(rows, self.default_collection.clone());
                size_of::<Arc<Collection>>()
            }
        };
        64 * (size_of::<Mark>() + row_size)
    }

    #[inline]
    pub(crate) fn latest(&self) -> Tick {
        self.latest
    }

    /// Beyond `marks` if the row has none.
    #[inline(always)]
    fn mark_index(&self, row: usize) -> usize {
        (self.chunks[row / 64] as usize + row % 64).wrapping_sub(64)
    }

    #[inline(always)]
    fn mark(&self, row: usize) -> &Mark {
        self.marks.get(self.mark_index(row)).unwrap_or(&Mark::UNCHANGED)
    }

    #[cold]
    fn add_marks(&mut self, row: usize) {
        self.marks.resize(self.marks.len() + 64, Mark::UNCHANGED);
        self.chunks[row / 64] = self.marks.len() as u32;
    }

    /// The tick of a row's last change.
    #[inline]
    pub(crate) fn changed(&self, row: usize) -> Tick {
        self.mark(row).stamp
    }

    #[inline]
    pub(crate) fn lanes(&self, row: usize) -> &[u32] {
        &self.lanes[row * self.width..][..self.width]
    }

    /// A row's lanes as they were at the end of a tick within the history's window.
    pub(crate) fn lanes_at(&self, row: usize, tick: Tick) -> &[u32] {
        self.history.at(self.mark(row), tick, self.width).unwrap_or(self.lanes(row))
    }

    /// A bit for each of up to 64 rows that changed after a tick.
    #[inline]
    pub(crate) fn changed_after(&self, rows: &[u32], tick: Tick) -> u64 {
        rows.iter().rev().fold(0, |mask, row| mask << 1 | u64::from(self.changed(*row as usize) > tick))
    }

    /// Lays out up to 64 rows lane by lane: as they are, and as they were at two ticks within the history's window.
    pub(crate) fn gather(&self, rows: &[u32], ticks: (Tick, Tick), out: [&mut [Lane]; 3]) {
        with_width!(self.width, |width| self.gather_wide(width, rows, ticks, out));
    }

    #[inline(always)]
    fn gather_wide(&self, width: usize, rows: &[u32], ticks: (Tick, Tick), out: [&mut [Lane]; 3]) {
        let [now, newer, older] = out.map(|lanes| &mut lanes[..width]);
        for &row in rows.iter().filter(|_| !IS_COMPACT) {
            self.history.prefetch_back_to(self.mark(row as usize), ticks.1, width);
        }
        for (index, &row) in (0..64).zip(rows) {
            let (mark, current) = (self.mark(row as usize), &self.lanes[row as usize * width..][..width]);
            let then = self.history.at(mark, ticks.0, width).unwrap_or(current);
            let before = self.history.at(mark, ticks.1, width).unwrap_or(current);
            for lane in 0..width {
                (now[lane][index], newer[lane][index], older[lane][index]) = (current[lane], then[lane], before[lane]);
            }
        }
    }

    pub(crate) fn blob(&self, row: usize) -> &[u8] {
        &self.blobs[row]
    }

    pub(crate) fn collection(&self, row: usize) -> &Collection {
        &self.collections[row]
    }

    pub(crate) fn stored(&self, row: usize) -> Stored {
        match self.default {
            Stored::Lanes(_) => Stored::Lanes(self.lanes(row).into()),
            Stored::Blob(_) => Stored::Blob(self.blobs[row].clone()),
            Stored::Items(_) => {
                Stored::Items(self.collections[row].iter().map(|(key, value)| (key.into(), value.into())).collect())
            }
        }
    }

    pub(crate) fn size(&self, row: usize) -> usize {
        match self.default {
            Stored::Lanes(_) => size_of_val(self.lanes(row)),
            Stored::Blob(_) => self.blobs[row].len(),
            Stored::Items(_) => self.collections[row].bytes().0 + self.collections[row].bytes().1,
        }
    }

    pub(crate) fn value(&self, row: usize, ty: &Type) -> Value {
        match self.default {
            Stored::Lanes(_) => ty.restore(self.lanes(row)),
            Stored::Blob(_) => ty.load_bytes(&self.blobs[row]),
            Stored::Items(_) => ty.load_entries(self.collections[row].iter()),
        }
    }

    #[inline]
    pub(crate) fn holds(&self, row: usize, value: &Stored) -> bool {
        match value {
            Stored::Lanes(lanes) => self.lanes(row).iter().zip(lanes).all(|(a, b)| a == b),
            Stored::Blob(bytes) => self.blobs[row] == *bytes,
            Stored::Items(items) => self.collections[row].iter().eq(items.iter().map(|item| (&*item.0, &*item.1))),
        }
    }

    pub(crate) fn has_forced(&self) -> bool {
        !self.forced.is_empty()
    }

    /// No row was forced after this tick.
    pub(crate) fn latest_forced(&self) -> Tick {
        self.latest_forced
    }

    /// The tick of a row's last forced change.
    pub(crate) fn forced(&self, row: usize) -> Option<Tick> {
        self.forced.get(&row).copied()
    }

    #[inline]
    pub(crate) fn local(&self, row: usize) -> Option<&Stored> {
        if self.local.is_empty() { None } else { self.local.get(&row) }
    }

    /// Returns how many bytes the history grew by. A second write in a tick replaces the first.
    #[inline]
    pub(super) fn stamp(&mut self, row: usize, now: Tick) -> usize {
        self.stamp_wide(self.width, row, now)
    }

    #[inline(always)]
    fn stamp_wide(&mut self, width: usize, row: usize, now: Tick) -> usize {
        if self.chunks[row / 64] == 0 {
            self.add_marks(row);
        }
        let index = self.mark_index(row);
        // Games mostly write to entities in the order in which they made them.
        prefetch::item(&self.marks, index + 8);
        let mark = &mut self.marks[index];
        if mark.stamp >= now {
            return 0;
        }
        let old = &self.lanes[row * width..][..width];
        let allocated = if old.is_empty() { 0 } else { self.history.push(mark, index, now, old) };
        mark.stamp = now;
        self.latest = self.latest.max(now);
        allocated
    }

    /// Whether a write needs no more than [`put_many`](Self::put_many) does.
    pub(crate) fn is_simple(&self) -> bool {
        !self.noted && !self.is_presence && self.local.is_empty()
    }

    /// Asks for what writing a row will read first, and then for where it will keep the old value.
    #[inline]
    pub(crate) fn prefetch(&self, row: usize) {
        prefetch::item(&self.marks, self.mark_index(row));
        prefetch::item(&self.lanes, row * self.width);
    }

    #[inline]
    pub(crate) fn prefetch_history(&self, row: usize) {
        self.history.prefetch(self.mark(row), self.width);
    }

    /// Writes the rows that differ, from the start of each one's slice. `opened` hears of each block's first write.
    /// Returns how many bytes the history grew by.
    #[inline]
    pub(super) fn put_many<'a>(
        &mut self,
        writes: impl Iterator<Item = (usize, &'a [u32])>,
        now: Tick,
        mut opened: impl FnMut(u32),
    ) -> usize {
        let mut allocated = 0;
        with_width!(self.width, |width| {
            for (row, lanes) in writes {
                let lanes = &lanes[..width];
                if self.lanes[row * width..][..width].iter().zip(lanes).fold(0, |differs, (a, b)| differs | a ^ b) != 0
                {
                    allocated += self.stamp_wide(width, row, now);
                    self.lanes[row * width..][..width].copy_from_slice(lanes);
                    self.note_written(row, &mut opened);
                }
            }
        });
        allocated
    }

    #[inline]
    pub(super) fn set_lanes(&mut self, row: usize, lanes: &[u32]) {
        if !self.local.is_empty() && self.lanes(row) != lanes {
            self.local.remove(&row);
        }
        copy_lanes(&mut self.lanes[row * self.width..][..self.width], lanes);
    }

    /// Writes up to 64 rows from their lanes side by side, even those that are equal. Otherwise as `put_many`.
    pub(super) fn put_block(&mut self, rows: &[u32], lanes: &[Lane], now: Tick, mut opened: impl FnMut(u32)) -> usize {
        let mut allocated = 0;
        with_width!(self.width, |width| {
            for (index, row) in (0..64).zip(rows.iter().map(|row| *row as usize)) {
                allocated += self.stamp_wide(width, row, now);
                self.lanes[row * width..][..width]
                    .iter_mut()
                    .zip(&lanes[..width])
                    .for_each(|(to, from)| *to = from[index]);
                self.note_written(row, &mut opened);
            }
        });
        allocated
    }

    #[inline(always)]
    fn note_written(&mut self, row: usize, opened: &mut impl FnMut(u32)) {
        if self.written[row / 64] == 0 {
            opened((row / 64) as u32);
        }
        self.written[row / 64] |= 1 << (row % 64);
    }

    pub(super) fn set_blob(&mut self, row: usize, bytes: Arc<[u8]>, footprint: &mut usize) {
        if !self.local.is_empty() && self.blobs[row] != bytes {
            self.local.remove(&row);
        }
        // Rows share the default, so it costs nothing.
        let size = |blob: &Arc<[u8]>| match &self.default {
            Stored::Blob(default) if Arc::ptr_eq(default, blob) => 0,
            _ => blob.len(),
        };
        *footprint = *footprint + size(&bytes) - size(&self.blobs[row]);
        self.blobs[row] = bytes;
    }

    pub(super) fn edit(
        &mut self,
        row: usize,
        edits: Vec<Edit>,
        now: Option<Tick>,
        footprint: &mut usize,
        mut note: impl FnMut(&Bytes, Option<&Bytes>),
    ) {
        if edits.is_empty() {
            return;
        }
        let (before, mut changed) = (self.collection_footprint(row), false);
        Arc::make_mut(&mut self.collections[row]).apply(edits, now, |key, old| {
            changed = true;
            note(key, old);
        });
        *footprint = *footprint + self.collection_footprint(row) - before;
        if changed {
            self.set_local(row, None);
        }
    }

    fn collection_footprint(&self, row: usize) -> usize {
        let collection = &self.collections[row];
        if Arc::ptr_eq(collection, &self.default_collection) {
            0
        } else {
            size_of::<Collection>() + collection.footprint()
        }
    }

    pub(super) fn force(&mut self, row: usize, now: Tick) {
        self.forced.insert(row, now);
        self.latest_forced = self.latest_forced.max(now);
    }

    pub(super) fn unforce(&mut self, row: usize) {
        self.forced.remove(&row);
    }

    pub(super) fn set_local(&mut self, row: usize, value: Option<Stored>) {
        match value {
            Some(value) => _ = self.local.insert(row, value),
            None if self.local.is_empty() => {}
            None => _ = self.local.remove(&row),
        }
    }

    pub(super) fn forget_extras(&mut self, row: usize) {
        self.set_local(row, None);
        if self.has_forced() {
            self.forced.remove(&row);
        }
    }

    pub(super) fn reset(&mut self, row: usize, footprint: &mut usize) {
        let index = self.mark_index(row);
        self.marks.get_mut(index).into_iter().for_each(Mark::reset);
        self.written[row / 64] &= !(1 << (row % 64));
        self.forget_extras(row);
        match &self.default {
            Stored::Lanes(lanes) => copy_lanes(&mut self.lanes[row * self.width..][..self.width], lanes),
            Stored::Blob(bytes) => self.set_blob(row, bytes.clone(), footprint),
            Stored::Items(_) => {
                *footprint -= self.collection_footprint(row);
                self.collections[row] = self.default_collection.clone();
            }
        }
    }

    pub(super) fn sweep(&mut self, now: Tick) {
        self.history.sweep(&mut self.marks, now);
    }
}
