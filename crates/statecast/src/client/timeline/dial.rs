use crate::base::{Moment, Time, Within};

/// A reading of the server's timeline that is corrected by running a little fast or slow, so it never jumps unasked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dial {
    at: Time,
    reading: Moment,
    /// Ticks a second, corrections apart.
    speed: f64,
    /// The ticks that are still to be gained or lost.
    pending: f64,
}

impl Dial {
    /// The share of its speed by which it may be fast or slow while it is corrected.
    pub(crate) const SLEW: f64 = 0.05;

    pub(crate) fn new(at: Time, reading: Moment, speed: f64) -> Dial {
        Dial { at, reading, speed, pending: 0.0 }
    }

    pub(crate) fn read(&self, now: Time) -> Moment {
        let ticks = now.since(self.at).as_secs_f64() * self.speed;
        self.reading.plus_ticks(ticks + self.pending.within(-ticks * Dial::SLEW, ticks * Dial::SLEW))
    }

    /// What it would read if every correction were done.
    pub(crate) fn aim(&self, now: Time) -> Moment {
        self.reading.plus_ticks(now.since(self.at).as_secs_f64() * self.speed + self.pending)
    }

    /// Makes it close on a timeline that reads `aim` now and runs at `speed`.
    pub(crate) fn steer(&mut self, now: Time, aim: Moment, speed: f64) {
        let reading = self.read(now);
        *self = Dial { at: self.at.max(now), reading, speed, pending: aim.ticks_since(reading) };
    }
}
