//! What the inspector remembers of a server. Only the game's thread touches it.

mod history;
mod problems;

use std::time::Duration;

pub(crate) use history::{History, Sample, Series, Sort};
pub(crate) use problems::{Counts, Kind, Problems};
use statecast::{Server, Time};

#[derive(Debug, Default)]
pub(crate) struct Notes {
    /// The server's current tick, and the time that it was last given.
    pub(crate) tick: u64,
    pub(crate) now: Time,
    pub(crate) ticks: Histogram,
    pub(crate) problems: Problems,
    /// Only while a page is open.
    pub(crate) history: Option<History>,
}

impl Notes {
    /// A page has shown that it is open.
    pub(crate) fn keep_history(&mut self, server: &Server) -> &History {
        let history = self.history.get_or_insert_with(|| History::new(server, self.now));
        history.asked = self.now;
        history
    }
}

const BOUNDS_MICROS: [u64; 11] = [50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000];

/// How long ticks have taken.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    counts: [u64; BOUNDS_MICROS.len() + 1],
    pub(crate) sum: Duration,
}

impl Histogram {
    pub(crate) fn add(&mut self, time: Duration) {
        self.counts[BOUNDS_MICROS.iter().take_while(|bound| time > Duration::from_micros(**bound)).count()] += 1;
        self.sum += time;
    }

    pub(crate) fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Each bound in seconds, with how many took no longer.
    pub(crate) fn buckets(&self) -> impl Iterator<Item = (String, u64)> {
        let bounds = BOUNDS_MICROS.iter().map(|bound| (*bound as f64 / 1e6).to_string()).chain(["+Inf".into()]);
        bounds.zip((1..).map(|end| self.counts[..end].iter().sum()))
    }
}
