use std::time::Duration;

use crate::base::Time;
use crate::wire::Header;

/// A token bucket of bytes, which may be overdrawn by the last item of a tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    per_second: Option<u64>,
    /// The time between two sends. No more than two of them can be saved up.
    period: Duration,
    bytes: f64,
    filled: Option<Time>,
}

impl Budget {
    pub(crate) fn new(per_second: Option<u64>, period: Duration) -> Budget {
        Budget { per_second, period, bytes: 0.0, filled: None }
    }

    pub(crate) fn set(&mut self, per_second: Option<u64>) {
        self.per_second = per_second;
    }

    /// What may be spent on items now, which leaves room for the headers of full datagrams; `usize::MAX` if there is no limit.
    pub(super) fn bits(&mut self, now: Time, datagram: usize) -> usize {
        let elapsed = self.filled.replace(now).map_or(self.period, |filled| now.since(filled));
        let Some(rate) = self.per_second.map(|rate| rate as f64) else { return usize::MAX };
        self.bytes = (self.bytes + rate * elapsed.as_secs_f64()).min(2.0 * rate * self.period.as_secs_f64());
        let headers = self.bytes as usize / datagram * Header::LONGEST;
        ((self.bytes - headers as f64) * 8.0) as usize
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        if self.per_second.is_some() {
            self.bytes -= bytes as f64;
        }
    }
}
