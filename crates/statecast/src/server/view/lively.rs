//! The entities in one client's view that have changed lately.
//!
//! In a large world a client sees a small part of what changes, spread over most pages. Keeping that part as a list
//! spares going through the whole world's changes for every client.

use crate::base::{Run, SlotSet};

#[derive(Debug, Default)]
pub(crate) struct Lively {
    /// Sorted by page. It may have more than it needs to, but nothing that is out of view.
    runs: Vec<Run>,
    /// All that changed on the last tick was in view, and nothing has left since.
    pub(crate) sees_all_news: bool,
}

impl Lively {
    pub(crate) fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub(crate) fn add(&mut self, run: Run) {
        if run.mask == 0 {
            return;
        }
        match self.runs.binary_search_by_key(&run.page, |known| known.page) {
            Ok(index) => self.runs[index].mask |= run.mask,
            Err(index) => self.runs.insert(index, run),
        }
    }

    pub(crate) fn remove(&mut self, run: Run) {
        self.sees_all_news = false;
        if let Ok(index) = self.runs.binary_search_by_key(&run.page, |known| known.page) {
            self.runs[index].mask &= !run.mask;
        }
    }

    /// Drops what has come to rest.
    pub(crate) fn prune(&mut self, lively: &SlotSet) {
        self.runs.retain_mut(|run| {
            run.mask &= lively.page(run.page);
            run.mask != 0
        });
    }
}
