use std::fmt;

use super::Tick;
use crate::base::Within;

/// A time on the server's timeline: a tick and a fraction of the next. It knows the tick rate, so it can count seconds.
///
/// At a whole tick, the world is as that tick left it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Moment {
    tick: Tick,
    fraction: f64,
    tick_rate: f64,
}

impl Moment {
    /// A whole tick of a server that has `tick_rate` of them in a second.
    pub const fn new(tick: Tick, tick_rate: f64) -> Moment {
        Moment { tick, fraction: 0.0, tick_rate }
    }

    /// The last whole tick.
    pub fn tick(self) -> Tick {
        self.tick
    }

    /// How far it is towards the next, from 0 up to but not including 1.
    pub fn fraction(self) -> f64 {
        self.fraction
    }

    /// How many ticks make a second.
    pub fn tick_rate(self) -> f64 {
        self.tick_rate
    }

    /// How many ticks after a whole tick this is; negative if it is before it.
    pub fn ticks_after(self, tick: Tick) -> f64 {
        self.tick.0.wrapping_sub(tick.0) as i64 as f64 + self.fraction
    }

    /// How many ticks after `earlier` this is; negative if it is before it.
    pub fn ticks_since(self, earlier: Moment) -> f64 {
        self.ticks_after(earlier.tick) - earlier.fraction
    }

    /// The same in seconds.
    pub fn seconds_since(self, earlier: Moment) -> f64 {
        self.ticks_since(earlier) / self.tick_rate
    }

    /// The moment that many ticks later, or earlier if they are negative. It stops at tick zero.
    #[must_use]
    pub fn plus_ticks(self, ticks: f64) -> Moment {
        let sum = self.fraction + if ticks.is_nan() { 0.0 } else { ticks.within(-1e18, 1e18) };
        let whole = sum.floor();
        match self.tick.0.checked_add_signed(whole as i64) {
            // A tiny negative sum rounds up to a fraction of 1.
            Some(tick) => Moment { tick: Tick(tick), fraction: (sum - whole).min(1.0 - f64::EPSILON), ..self },
            None if whole < 0.0 => Moment::new(Tick(0), self.tick_rate),
            None => self,
        }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.tick, (self.fraction * 1000.0) as u32)
    }
}
