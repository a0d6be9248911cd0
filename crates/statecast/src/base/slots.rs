//! Where entities sit. Slots come in pages of 64, so that a set of them is one word per page.

use super::{Order, Paged};

/// An entity's place in the store. A server and its clients use the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(pub(crate) u32);

impl Slot {
    pub(crate) fn at(page: u32, index: usize) -> Slot {
        Slot(page << 6 | index as u32)
    }

    pub(crate) fn page(self) -> u32 {
        self.0 >> 6
    }

    /// Its place within its page.
    pub(crate) fn index(self) -> usize {
        (self.0 & 63) as usize
    }

    pub(crate) fn bit(self) -> u64 {
        1 << self.index()
    }

    pub(crate) fn run(self) -> Run {
        Run { page: self.page(), mask: self.bit() }
    }
}

/// Some of the slots of one page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) page: u32,
    pub(crate) mask: u64,
}

impl Run {
    pub(crate) fn slots(self) -> impl Iterator<Item = Slot> {
        ones(self.mask).map(move |index| Slot::at(self.page, index))
    }

    /// Those of its slots that are also in `mask`.
    pub(crate) fn only(self, mask: u64) -> Run {
        Run { page: self.page, mask: self.mask & mask }
    }

    /// Takes in the slots of `other` if they are of the same page, and returns whether they were.
    #[inline]
    pub(crate) fn absorb(&mut self, other: Run) -> bool {
        let same = self.page == other.page;
        if same {
            self.mask |= other.mask;
        }
        same
    }

    pub(crate) fn len(self) -> usize {
        // Baseline x86-64 has no instruction for counting, and in a large world most runs have one slot.
        if self.mask & self.mask.wrapping_sub(1) == 0 {
            usize::from(self.mask != 0)
        } else {
            self.mask.count_ones() as usize
        }
    }
}

/// The positions of the set bits, lowest first.
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}

/// Adds a run to the end of a list, or to the last run there if that is of the same page.
#[inline]
pub(crate) fn append(runs: &mut Vec<Run>, run: Run) {
    if !runs.last_mut().is_some_and(|last| last.absorb(run)) {
        runs.push(run);
    }
}

/// Sorts runs by page and leaves one, not empty, per page.
pub(crate) fn tidy(runs: &mut Vec<Run>) {
    runs.order_unstable_by_key(|run| run.page);
    runs.dedup_by(|next, kept| kept.absorb(*next));
    runs.retain(|run| run.mask != 0);
}

/// A bit per slot.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlotSet(Paged<u64>);

impl SlotSet {
    #[inline]
    pub(crate) fn page(&self, page: u32) -> u64 {
        self.0.get(page).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn page_mut(&mut self, page: u32) -> &mut u64 {
        self.0.entry(page)
    }

    #[inline]
    pub(crate) fn contains(&self, slot: Slot) -> bool {
        self.page(slot.page()) & slot.bit() != 0
    }

    pub(crate) fn add(&mut self, run: Run) {
        if run.mask != 0 {
            *self.page_mut(run.page) |= run.mask;
        }
    }

    pub(crate) fn remove(&mut self, run: Run) {
        if let Some(word) = self.0.get_mut(run.page) {
            *word &= !run.mask;
        }
    }

    pub(crate) fn set(&mut self, slot: Slot, member: bool) {
        if member { self.add(slot.run()) } else { self.remove(slot.run()) }
    }

    /// Whether nothing was ever added: the cheap test that lets a caller skip a whole feature.
    pub(crate) fn is_unused(&self) -> bool {
        self.0.len() == 0
    }

    /// The words of the pages that a server uses, for loops that must be tight.
    #[inline]
    pub(crate) fn words(&self) -> &[u64] {
        self.0.shared()
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = Run> {
        self.0.iter().filter(|(_, mask)| **mask != 0).map(|(page, &mask)| Run { page, mask })
    }

    pub(crate) fn clear(&mut self) {
        self.0.reset();
    }
}
