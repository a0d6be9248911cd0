//! What a client needs and has not been sent.

use crate::base::{Run, SlotSet, Tick};

/// Runs, each with the tick since which it has been due. A send rate puts that in the future.
#[derive(Debug, Default)]
pub(crate) struct Owed {
    debts: Vec<(Run, Tick)>,
    /// Whether they may be out of order, or name a slot twice.
    untidy: bool,
}

impl Owed {
    pub(crate) fn is_empty(&self) -> bool {
        self.debts.is_empty()
    }

    pub(crate) fn add(&mut self, run: Run, since: Tick) {
        if run.mask != 0 {
            self.debts.push((run, since));
            self.untidy = true;
        }
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = Run> {
        self.debts.iter().map(|debt| debt.0)
    }

    pub(crate) fn debts(&self) -> &[(Run, Tick)] {
        &self.debts
    }

    /// Makes whatever is owed of `urgent` due now.
    pub(crate) fn hurry(&mut self, urgent: &SlotSet, now: Tick) {
        for index in 0..self.debts.len() {
            let (run, _) = self.debts[index];
            self.add(run.only(urgent.page(run.page)), now);
        }
    }

    /// Sorts by page, keeps each slot's oldest debt, and drops those to slots that the client has no business with.
    pub(crate) fn tidy(&mut self, visible: &SlotSet, known: &SlotSet) {
        if std::mem::take(&mut self.untidy) {
            self.debts.sort_unstable_by_key(|(run, since)| (run.page, *since));
        }
        let mut taken = Run { page: u32::MAX, mask: 0 };
        self.debts.retain_mut(|(run, _)| {
            if run.page != taken.page {
                taken = Run { page: run.page, mask: !(visible.page(run.page) | known.page(run.page)) };
            }
            run.mask &= !taken.mask;
            taken.mask |= run.mask;
            run.mask != 0
        });
        self.debts.dedup_by(|next, kept| next.1 == kept.1 && kept.0.absorb(next.0));
    }

    /// Forgets the slots that `paid` gives for each debt.
    pub(crate) fn pay(&mut self, paid: impl Fn(Run, Tick) -> u64) {
        self.debts.retain_mut(|(run, since)| {
            run.mask &= !paid(*run, *since);
            run.mask != 0
        });
    }

    pub(super) fn trim(&mut self, spare: usize) {
        self.debts.shrink_to(2 * self.debts.len() + spare);
    }
}
