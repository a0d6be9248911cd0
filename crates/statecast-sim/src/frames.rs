use std::time::Duration;

use statecast::Time;

/// The frames of a client that ticks at its own rate.
#[derive(Debug)]
pub(crate) struct Frames {
    start: Time,
    per_second: f64,
    drawn: u64,
}

impl Frames {
    #[track_caller]
    pub(crate) fn new(start: Time, per_second: f64) -> Frames {
        assert!((0.01..=10_000.0).contains(&per_second), "a frame rate is from 0.01 to 10,000, not {per_second}");
        Frames { start, per_second, drawn: 0 }
    }

    /// From the count, so that rounding does not add up. They begin part of a frame late, since a real client's do not
    /// fall on the server's ticks.
    pub(crate) fn next(&self) -> Time {
        self.start + Duration::from_secs_f64((self.drawn as f64 + 0.4) / self.per_second)
    }

    /// Leaves out those before a time.
    pub(crate) fn skip_to(&mut self, time: Time) {
        self.drawn = self.drawn.max((time.since(self.start).as_secs_f64() * self.per_second).ceil() as u64);
    }

    /// Whether one is due, which then counts as drawn.
    pub(crate) fn take_due(&mut self, now: Time) -> bool {
        let is_due = self.next() <= now;
        self.drawn += u64::from(is_due);
        is_due
    }
}
