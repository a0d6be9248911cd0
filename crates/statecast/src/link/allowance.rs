//! How much a client may send. Reading takes the server time, so this is what bounds one client's share of a tick.

use crate::base::Time;
use crate::base::limits::MAX_UPLOAD_RATE;

/// What a datagram counts for beyond its length, since a short one costs nearly as much to read.
const DATAGRAM_COST: i64 = 256;
/// What a new connection has, so that connecting again and again gains little.
const START: i64 = MAX_UPLOAD_RATE as i64 / 8;

#[derive(Debug, Default)]
pub(crate) struct Allowance {
    /// In bytes, beyond [`START`].
    saved: i64,
    refilled: Option<Time>,
}

impl Allowance {
    fn refill(&mut self, now: Time, per_second: usize, most: i64) {
        let micros = now.as_micros().saturating_sub(self.refilled.replace(now).unwrap_or(now).as_micros());
        self.saved = most.min(self.saved + micros.min(1_000_000) as i64 * per_second as i64 / 1_000_000);
    }

    /// On a server: it saves up to a second's worth, for what arrives together after a stall.
    pub(crate) fn tick(&mut self, now: Time) {
        self.refill(now, MAX_UPLOAD_RATE, MAX_UPLOAD_RATE as i64 - START);
    }

    /// On a server: whether a datagram of that length may be read.
    pub(crate) fn admit(&mut self, len: usize) -> bool {
        let is_within = self.saved + START >= len as i64 + DATAGRAM_COST;
        if is_within {
            self.spend(len);
        }
        is_within
    }

    /// On a client: the bytes of messages that it may send now. It keeps to half, so jitter never takes it past the limit.
    pub(crate) fn room(&mut self, now: Time) -> usize {
        self.refill(now, MAX_UPLOAD_RATE / 2, 0);
        (self.saved + START / 2).max(0) as usize
    }

    pub(crate) fn spend(&mut self, len: usize) {
        self.saved = (self.saved - len as i64 - DATAGRAM_COST).max(-START);
    }
}
