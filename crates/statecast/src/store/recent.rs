//! The last few ticks of a column's changing rows, side by side.
//!
//! With many clients each row is read many times a tick, at random, and its stamp, its lanes and its ring are all in
//! different places. Copying them once, in order, to a table that fits the processor's cache is several times faster.

use crate::base::{Tick, prefetch};

/// How many ticks the table has, the current one included: enough for a round trip of eight.
pub(super) const DEPTH: usize = 11;

/// Where the rows of one block are in the table.
#[derive(Clone, Copy, Debug, Default)]
struct Block {
    /// The rows that are in the table, and those of them that changed on this very tick.
    listed: u64,
    fresh: u64,
    first: u32,
}

#[derive(Debug, Default)]
pub(super) struct Recent {
    /// The tick for which it was made, or zero.
    now: Tick,
    blocks: Vec<Block>,
    /// By place: the row, and how long ago it changed.
    rows: Vec<u32>,
    ages: Vec<u8>,
    /// By place: the row's lanes now and on each tick before.
    samples: Vec<u32>,
}

impl Recent {
    pub(super) fn clear(&mut self) {
        self.rows.drain(..).for_each(|row| self.blocks[row as usize / 64] = Block::default());
        self.ages.clear();
        self.now = Tick(0);
    }

    /// Starts a table for a column of `rows`, of which at most `changing` will be added.
    pub(super) fn begin(&mut self, now: Tick, rows: usize, changing: usize, width: usize) {
        self.now = now;
        self.blocks.resize(rows / 64, Block::default());
        self.samples.resize(changing * DEPTH * width, 0);
    }

    /// Adds a row that changed `age` ticks ago, and returns the room for its samples. Rows must come in order.
    #[inline(always)]
    pub(super) fn add(&mut self, row: u32, age: u8, width: usize) -> &mut [u32] {
        let (block, place) = (&mut self.blocks[row as usize / 64], self.rows.len());
        block.first = if block.listed == 0 { place as u32 } else { block.first };
        block.listed |= 1 << (row % 64);
        block.fresh |= u64::from(age == 0) << (row % 64);
        self.rows.push(row);
        self.ages.push(age);
        &mut self.samples[place * DEPTH * width..][..DEPTH * width]
    }

    /// How long ago a tick was, if the table goes back that far.
    #[inline]
    pub(super) fn age(&self, tick: Tick) -> Option<usize> {
        self.now.0.checked_sub(tick.0).filter(|age| self.now != Tick(0) && *age < DEPTH as u64).map(|age| age as usize)
    }

    /// Where a row is, if it has changed in the table's time. This takes no memory by row, which would miss the cache.
    #[inline(always)]
    pub(super) fn place(&self, row: u32) -> Option<usize> {
        let (block, bit) = (&self.blocks[row as usize / 64], 1u64 << (row % 64));
        let before = if block.listed == u64::MAX { row % 64 } else { (block.listed & (bit - 1)).count_ones() };
        (block.listed & bit != 0).then_some((block.first + before) as usize)
    }

    /// Whether a row changed less than `age` ticks ago, which is at least one.
    #[inline(always)]
    pub(super) fn changed_within(&self, row: u32, age: usize) -> bool {
        self.blocks[row as usize / 64].fresh >> (row % 64) & 1 != 0
            || self.place(row).is_some_and(|place| usize::from(self.ages[place]) < age)
    }

    /// The samples at a place, newest first.
    #[inline(always)]
    pub(super) fn samples(&self, place: usize, width: usize) -> &[u32] {
        &self.samples[place * DEPTH * width..][..DEPTH * width]
    }

    /// Asks for the samples at a place, as far back as `age`.
    #[inline(always)]
    pub(super) fn prefetch(&self, place: usize, age: usize, width: usize) {
        prefetch::item(&self.samples, place * DEPTH * width);
        prefetch::item(&self.samples, (place * DEPTH + age) * width);
    }
}
