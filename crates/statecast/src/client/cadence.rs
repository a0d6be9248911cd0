//! When a client says hello, pings and sends its writes.

use std::time::Duration;

use crate::base::{Time, Within};

const HELLO_INTERVAL: Duration = Duration::from_millis(100);
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// After a ping that had to be repeated, which measures nothing.
const SECOND_PING: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(super) struct Cadence {
    pub(super) last_sent: Option<Time>,
    last_ping: Option<Time>,
    next_batch: Time,
    /// When the first hello went, and when the first answer had come.
    greeting: (Option<Time>, Option<Time>),
}

impl Cadence {
    /// How long nothing has been sent for.
    pub(super) fn quiet(&self, now: Time) -> Duration {
        self.last_sent.map_or(Duration::MAX, |sent| now.since(sent))
    }

    /// How long the first answer took, which is at least a round trip.
    pub(super) fn handshake(&self, now: Time) -> Duration {
        self.greeting.1.unwrap_or(now).since(self.greeting.0.unwrap_or(now))
    }

    pub(super) fn note_answer(&mut self, now: Time) {
        self.greeting.1.get_or_insert(now);
    }

    /// Each `take_` says whether one is due, and if so counts it as sent.
    pub(super) fn take_hello(&mut self, now: Time) -> bool {
        let is_due = self.quiet(now) >= HELLO_INTERVAL;
        if is_due {
            self.greeting.0.get_or_insert(now);
            self.last_sent = Some(now);
        }
        is_due
    }

    pub(super) fn take_ping(&mut self, now: Time, doubts_round_trip: bool) -> bool {
        let interval = if doubts_round_trip { SECOND_PING } else { PING_INTERVAL };
        let is_due = self.last_ping.is_none_or(|pinged| now.since(pinged) >= interval);
        self.last_ping = if is_due { Some(now) } else { self.last_ping };
        is_due
    }

    pub(super) fn take_batch(&mut self, now: Time, rate: f64) -> bool {
        let period = Duration::from_secs_f64(rate.recip().within(0.0, 3600.0));
        // A game that ticks at this very rate comes a little early half the time, and must not miss its turn for that.
        let is_due = now + period / 4 >= self.next_batch;
        self.next_batch = if is_due { self.next_batch.max(now) + period } else { self.next_batch };
        is_due
    }
}
