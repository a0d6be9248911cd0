//! The last few ticks of a column's changing rows, side by side.
//!
//! With many clients each row is read many times a tick, at random, and its stamp, its lanes and its ring are all in
//! different places. Copying them once, in order, to a table that fits the processor's cache is several times faster.

use crate::base::Tick;

/// How many ticks the table has, the current one included: enough for a round trip of eight.
pub(super) const DEPTH: usize = 11;

const AGE_BITS: u32 = 4;

#[derive(Debug, Default)]
pub(super) struct Recent {
    /// The tick for which it was made, or zero.
    now: Tick,
    /// By row: one more than its place in the table, above how long ago it changed; zero if that is too long ago.
    index: Vec<u32>,
    rows: Vec<u32>,
    /// For each of `rows`, its lanes now and on each tick before.
    samples: Vec<u32>,
}

impl Recent {
    pub(super) fn clear(&mut self) {
        self.rows.drain(..).for_each(|row| self.index[row as usize] = 0);
        self.now = Tick(0);
    }

    /// Starts a table for a column of `rows`, of which at most `changing` will be added.
    pub(super) fn begin(&mut self, now: Tick, rows: usize, changing: usize, width: usize) {
        self.now = now;
        self.index.resize(rows, 0);
        self.samples.resize(changing * DEPTH * width, 0);
    }

    /// Adds a row that changed `age` ticks ago, and returns the room for its samples.
    #[inline(always)]
    pub(super) fn add(&mut self, row: u32, age: u32, width: usize) -> &mut [u32] {
        self.rows.push(row);
        self.index[row as usize] = (self.rows.len() as u32) << AGE_BITS | age;
        &mut self.samples[(self.rows.len() - 1) * DEPTH * width..][..DEPTH * width]
    }

    /// How long ago a tick was, if the table goes back that far.
    #[inline]
    pub(super) fn age(&self, tick: Tick) -> Option<usize> {
        self.now.0.checked_sub(tick.0).filter(|age| self.now != Tick(0) && *age < DEPTH as u64).map(|age| age as usize)
    }

    /// Whether a row changed less than `age` ticks ago.
    #[inline]
    pub(super) fn changed_within(&self, row: u32, age: usize) -> bool {
        let entry = self.index[row as usize];
        (entry != 0) & (entry % (1 << AGE_BITS) < age as u32)
    }

    /// A row's samples, newest first, if it has changed in their time.
    #[inline(always)]
    pub(super) fn samples(&self, row: u32, width: usize) -> Option<&[u32]> {
        let place = (self.index[row as usize] >> AGE_BITS).checked_sub(1)? as usize;
        Some(&self.samples[place * DEPTH * width..][..DEPTH * width])
    }
}
