//! The entities in one client's view that have changed lately.
//!
//! In a large world a client sees a small part of what changes, spread over most pages. Keeping that part as a list
//! spares going through the whole world's changes for every client.

use crate::base::{Run, SlotSet};

/// Sorted by page. It may have more than it needs to, but nothing that is out of view.
#[derive(Debug, Default)]
pub(crate) struct Lively(Vec<Run>);

impl Lively {
    pub(crate) fn runs(&self) -> &[Run] {
        &self.0
    }

    pub(crate) fn add(&mut self, run: Run) {
        match self.0.binary_search_by_key(&run.page, |known| known.page) {
            _ if run.mask == 0 => {}
            Ok(index) => self.0[index].mask |= run.mask,
            Err(index) => self.0.insert(index, run),
        }
    }

    pub(crate) fn remove(&mut self, run: Run) {
        if let Ok(index) = self.0.binary_search_by_key(&run.page, |known| known.page) {
            self.0[index].mask &= !run.mask;
        }
    }

    /// Drops what has come to rest.
    pub(crate) fn prune(&mut self, lively: &SlotSet) {
        self.0.retain_mut(|run| {
            run.mask &= lively.page(run.page);
            run.mask != 0
        });
    }
}
