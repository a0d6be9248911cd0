//! What a row's lanes were at recent ticks. Only rows that are changing pay for it.
//!
//! A row has a bit for each of the 64 ticks up to its last change, and a ring of the values that those changes
//! replaced. Counting the bits after a tick says how far back in the ring to look, so a lookup takes constant time.

use crate::base::{Tick, prefetch};

/// The oldest sample that can be looked up is this many ticks before the one being written.
pub(crate) const WINDOW: u64 = 63;

/// Samples in a ring of each size class. Class zero is no ring.
const CAPACITY: [usize; 4] = [0, 4, 16, 64];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    /// The tick of the last change, or zero if there was none since the entity arrived.
    pub(super) stamp: Tick,
    /// Bit `n` is set if it changed `n` ticks before `stamp`.
    changes: u64,
    /// Where its ring starts, counted in samples.
    ring: u32,
    /// Where the next sample goes, before wrapping to the ring's size.
    head: u8,
    class: u8,
    /// Whether it is in `History::rows`.
    listed: bool,
}

impl Mark {
    pub(super) const UNCHANGED: Mark = Mark { stamp: Tick(0), changes: 0, ring: 0, head: 0, class: 0, listed: false };

    /// Forgets the past. The ring stays until the next sweep.
    pub(super) fn reset(&mut self) {
        (self.stamp, self.changes) = (Tick(0), 0);
    }

    fn sample(&self, back: usize) -> usize {
        self.ring as usize
            + (usize::from(self.head).wrapping_sub(back) & CAPACITY[usize::from(self.class & 3)].wrapping_sub(1))
    }
}

/// The rings of one column.
#[derive(Debug, Default)]
pub(super) struct History {
    samples: Vec<u32>,
    free: [Vec<u32>; 4],
    /// The marks that have a ring.
    rows: Vec<u32>,
}

impl History {
    /// The lanes as they were at the end of `tick`, or `None` if they have not changed since.
    #[inline(always)]
    pub(super) fn at(&self, mark: &Mark, tick: Tick, width: usize) -> Option<&[u32]> {
        let later = match mark.stamp.0.saturating_sub(tick.0) {
            ticks @ ..64 => mark.changes & ((1 << ticks) - 1),
            _ => mark.changes,
        };
        // A row that changes on every tick is the common case, and needs no count, which baseline x86-64 lacks.
        let back = if later & later.wrapping_add(1) == 0 { later.trailing_ones() } else { later.count_ones() };
        (back > 0).then(|| &self.samples[mark.sample(back as usize) * width..][..width])
    }

    /// Asks for where a row's next sample goes.
    #[inline(always)]
    pub(super) fn prefetch(&self, mark: &Mark, width: usize) {
        prefetch::item(&self.samples, mark.sample(0) * width);
    }

    /// Asks for that, and for its sample at a tick, were it to have changed on each.
    #[inline(always)]
    pub(super) fn prefetch_back_to(&self, mark: &Mark, tick: Tick, width: usize) {
        self.prefetch(mark, width);
        prefetch::item(&self.samples, mark.sample(mark.stamp.0.wrapping_sub(tick.0) as usize) * width);
    }

    /// Keeps `old`, which a change at `now` replaces. Returns how many bytes that allocated.
    #[inline(always)]
    pub(super) fn push(&mut self, mark: &mut Mark, row: usize, now: Tick, old: &[u32]) -> usize {
        let ticks = now.0 - mark.stamp.0;
        mark.changes = if ticks < 64 { mark.changes << ticks } else { 0 };
        let full = mark.class < 3 && mark.changes.count_ones() as usize >= CAPACITY[usize::from(mark.class)];
        let allocated = if full { self.grow(mark, row, old.len()) } else { 0 };
        let at = mark.sample(0) * old.len();
        // Rings lie in the order in which their rows began to change, which is mostly the order of the writes.
        prefetch::item(&self.samples, at + 8 * CAPACITY[3] * old.len());
        super::column::copy_lanes(&mut self.samples[at..][..old.len()], old);
        mark.head = mark.head.wrapping_add(1);
        mark.changes |= 1;
        allocated
    }

    #[cold]
    fn grow(&mut self, mark: &mut Mark, row: usize, width: usize) -> usize {
        let (class, before) = (usize::from(mark.class), self.samples.len());
        let ring = self.free[class + 1].pop().unwrap_or_else(|| {
            self.samples.resize(before + CAPACITY[class + 1] * width, 0);
            (before / width) as u32
        });
        for index in 0..CAPACITY[class] {
            let from = mark.sample(CAPACITY[class] - index) * width;
            self.samples.copy_within(from..from + width, (ring as usize + index) * width);
        }
        if class > 0 {
            self.free[class].push(mark.ring);
        }
        if !mark.listed {
            self.rows.push(row as u32);
        }
        *mark = Mark { ring, head: CAPACITY[class] as u8, class: mark.class + 1, listed: true, ..*mark };
        (self.samples.len() - before) * size_of::<u32>()
    }

    /// Takes back the rings of rows that have come to rest.
    pub(super) fn sweep(&mut self, marks: &mut [Mark], now: Tick) {
        self.rows.retain(|row| {
            let mark = &mut marks[*row as usize];
            let recent = mark.changes != 0 && mark.stamp.0 + WINDOW >= now.0;
            if !recent {
                self.free[usize::from(mark.class)].push(mark.ring);
                *mark = Mark { stamp: mark.stamp, ..Mark::default() };
            }
            recent
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tick_in_the_window_reads_as_it_was_written() {
        let (mut history, mut marks) = (History::default(), [Mark::default()]);
        let mut truth = vec![0u32];
        for tick in 1..2000u64 {
            let current = truth[tick as usize - 1];
            // Spells of constant, sparse and no change, so that rings grow, wrap and are taken back.
            let changes = [true, tick % 7 == 0, false, tick % 3 != 0][tick as usize / 150 % 4];
            if changes {
                history.push(&mut marks[0], 0, Tick(tick), &[current]);
                marks[0].stamp = Tick(tick);
            }
            truth.push(if changes { tick as u32 } else { current });
            history.sweep(&mut marks, Tick(tick));
            for past in tick.saturating_sub(WINDOW)..=tick {
                let read = history.at(&marks[0], Tick(past), 1).map_or(truth[tick as usize], |lanes| lanes[0]);
                assert_eq!(read, truth[past as usize], "tick {past} seen from {tick}");
            }
        }
    }
}
