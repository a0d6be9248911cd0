use std::time::Duration;

use statecast_derive::Replicate;

use super::ramp::Ramp;
use crate::base::Moment;

/// A field that counts by itself on every machine. It is sent only when it is set, paused, resumed or changes speed.
///
/// Read it at [`Server::moment`](crate::Server::moment) or [`Client::shown_moment`](crate::Client::shown_moment). The
/// default stands at zero.
///
/// ```
/// use std::time::Duration;
/// use statecast::{Moment, Tick, Timer};
///
/// let at = |tick| Moment::new(Tick::new(tick), 30.0);
/// let fuse = Timer::countdown(Duration::from_secs(3), at(100));
/// assert_eq!(fuse.read(at(130)), Duration::from_secs(2));
/// assert!(fuse.is_finished(at(190)));
/// ```
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[net(name = "statecast.Timer")]
pub struct Timer {
    seconds: Ramp,
    /// The speed that it has while it is not paused: negative for a countdown.
    speed: f32,
    is_paused: bool,
}

impl Timer {
    /// Counts down from `duration`, and stops at zero.
    pub fn countdown(duration: Duration, now: Moment) -> Timer {
        Timer { seconds: Ramp::new(duration.as_secs_f64(), -1.0, now), speed: -1.0, is_paused: false }
    }

    /// Counts up from zero.
    pub fn stopwatch(now: Moment) -> Timer {
        Timer { seconds: Ramp::new(0.0, 1.0, now), speed: 1.0, is_paused: false }
    }

    /// What is left of a countdown, or what a stopwatch has counted.
    pub fn read(&self, now: Moment) -> Duration {
        Duration::try_from_secs_f64(self.seconds.at(now).max(0.0)).unwrap_or(Duration::MAX)
    }

    /// Whether it is not a stopwatch and reads zero.
    pub fn is_finished(&self, now: Moment) -> bool {
        self.speed <= 0.0 && self.read(now).is_zero()
    }

    /// Makes it read `reading` now, and go on from there.
    pub fn set(&mut self, reading: Duration, now: Moment) {
        self.seconds = Ramp::new(reading.as_secs_f64(), self.seconds.speed, now);
    }

    /// Stops it where it is.
    pub fn pause(&mut self, now: Moment) {
        self.is_paused = true;
        self.seconds.set_speed(0.0, now);
    }

    /// Lets it go on.
    pub fn resume(&mut self, now: Moment) {
        self.is_paused = false;
        self.seconds.set_speed(self.speed, now);
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Makes it count that many seconds in a second, in its own direction. The least is a millionth.
    pub fn set_speed(&mut self, speed: f32, now: Moment) {
        self.speed = speed.max(1e-6) * if self.speed > 0.0 { 1.0 } else { -1.0 };
        if !self.is_paused {
            self.resume(now);
        }
    }
}
