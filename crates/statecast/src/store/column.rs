//! One field of every entity that has its component.

use std::sync::Arc;

use super::collection::{Collection, Edit};
use super::history::{History, Mark};
use super::recent::{DEPTH, Recent};
use crate::base::{Map, Tick, prefetch};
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
    marks: Vec<Mark>,
    lanes: Vec<u32>,
    history: History,
    recent: Recent,
    blobs: Vec<Arc<[u8]>>,
    /// Rows share the default until they are edited.
    collections: Vec<Arc<Collection>>,
    default_collection: Arc<Collection>,
    forced: Map<usize, Tick>,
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
            marks: Vec::new(),
            lanes: Vec::new(),
            history: History::default(),
            recent: Recent::default(),
            blobs: Vec::new(),
            collections: Vec::new(),
            default_collection: Arc::new(Collection::new(if let Stored::Items(items) = &info.default {
                items
            } else {
                &[]
            })),
            forced: Map::default(),
            local: Map::default(),
        }
    }

    /// Adds 64 rows of defaults, and returns their size.
    pub(super) fn add_block(&mut self) -> usize {
        let rows = self.marks.len() + 64;
        self.marks.resize(rows, Mark::default());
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

    /// The tick of a row's last change.
    #[inline]
    pub(crate) fn changed(&self, row: usize) -> Tick {
        self.marks[row].stamp
    }

    #[inline]
    pub(crate) fn lanes(&self, row: usize) -> &[u32] {
        &self.lanes[row * self.width..][..self.width]
    }

    /// A row's lanes as they were at the end of a tick within the history's window.
    pub(crate) fn lanes_at(&self, row: usize, tick: Tick) -> &[u32] {
        self.history.at(&self.marks[row], tick, self.width).unwrap_or(self.lanes(row))
    }

    /// A bit for each of up to 64 rows that changed after a tick.
    #[inline]
    pub(crate) fn changed_after(&self, rows: &[u32], tick: Tick) -> u64 {
        match self.recent.age(tick) {
            Some(age) => {
                rows.iter().rev().fold(0, |mask, row| mask << 1 | u64::from(self.recent.changed_within(*row, age)))
            }
            None => {
                rows.iter().rev().fold(0, |mask, row| mask << 1 | u64::from(self.marks[*row as usize].stamp > tick))
            }
        }
    }

    /// Lays out up to 64 rows lane by lane: as they are, and as they were at two ticks within the history's window.
    pub(crate) fn gather(&self, rows: &[u32], ticks: (Tick, Tick), out: [&mut [Lane]; 3]) {
        with_width!(self.width, |width| self.gather_wide(width, rows, ticks, out));
    }

    #[inline(always)]
    fn gather_wide(&self, width: usize, rows: &[u32], ticks: (Tick, Tick), out: [&mut [Lane]; 3]) {
        let [now, newer, older] = out.map(|lanes| &mut lanes[..width]);
        let ages = self.recent.age(ticks.0).zip(self.recent.age(ticks.1));
        let mut places = [u32::MAX; 64];
        if let Some(ages) = ages {
            for (place, found) in
                places.iter_mut().zip(rows).filter_map(|(place, row)| Some((place, self.recent.place(*row)?)))
            {
                self.recent.prefetch(found, ages.1, width);
                *place = found as u32;
            }
        }
        for (index, &row) in (0..64).zip(rows) {
            let listed = ages.filter(|_| places[index] != u32::MAX);
            let [current, then, before] =
                match listed.map(|ages| (self.recent.samples(places[index] as usize, width), ages)) {
                    Some((samples, ages)) => {
                        [&samples[..width], &samples[ages.0 * width..][..width], &samples[ages.1 * width..][..width]]
                    }
                    None => {
                        let (mark, current) = (&self.marks[row as usize], &self.lanes[row as usize * width..][..width]);
                        let then = self.history.at(mark, ticks.0, width).unwrap_or(current);
                        [current, then, self.history.at(mark, ticks.1, width).unwrap_or(current)]
                    }
                };
            for lane in 0..width {
                (now[lane][index], newer[lane][index], older[lane][index]) = (current[lane], then[lane], before[lane]);
            }
        }
    }

    /// Makes the table of recent samples, if there are any. It must be cleared before the next write.
    pub(super) fn tabulate(&mut self, now: Tick) {
        if self.width > 0 && now.0 - self.latest.0 < DEPTH as u64 {
            self.history.sort_rows();
            self.recent.begin(now, self.marks.len(), self.history.rows().len(), self.width);
            with_width!(self.width, |width| self.tabulate_wide(width, now));
        }
    }

    #[inline(always)]
    fn tabulate_wide(&mut self, width: usize, now: Tick) {
        let rows = self.history.rows();
        for (index, &row) in rows.iter().enumerate() {
            if let Some(&[near, .., far]) = rows.get(index + 8..index + 24) {
                prefetch::item(&self.marks, far as usize);
                prefetch::item(&self.lanes, far as usize * width);
                self.history.prefetch(&self.marks[near as usize], DEPTH, width);
            }
            let mark = &self.marks[row as usize];
            if let age @ ..DEPTH = (now.0 - mark.stamp.0).min(64) as usize
                && mark.stamp != Tick(0)
            {
                let current = &self.lanes[row as usize * width..][..width];
                self.history.unroll(mark, age, current, self.recent.add(row, age as u8, width));
            }
        }
    }

    pub(super) fn clear_table(&mut self) {
        self.recent.clear();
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
        // Games mostly write to entities in the order in which they made them.
        prefetch::item(&self.marks, row + 60);
        let mark = &mut self.marks[row];
        if mark.stamp >= now {
            return 0;
        }
        let old = &self.lanes[row * self.width..][..self.width];
        let allocated = if old.is_empty() { 0 } else { self.history.push(mark, row, now, old) };
        mark.stamp = now;
        self.latest = self.latest.max(now);
        allocated
    }

    #[inline]
    pub(super) fn set_lanes(&mut self, row: usize, lanes: &[u32]) {
        if !self.local.is_empty() && self.lanes(row) != lanes {
            self.local.remove(&row);
        }
        copy_lanes(&mut self.lanes[row * self.width..][..self.width], lanes);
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
        self.marks[row].reset();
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
