use statecast_derive::Replicate;

use crate::base::{Moment, Tick};

/// A number that changes steadily, and so needs sending only when its speed does.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ramp {
    /// The tick at which it was last set, and its value then.
    tick: u64,
    value: f64,
    /// How much it changes in a second.
    pub(super) speed: f32,
}

impl Ramp {
    pub(super) fn new(value: f64, speed: f32, now: Moment) -> Ramp {
        Ramp { tick: now.tick().get(), value: value - f64::from(speed) * now.fraction() / now.tick_rate(), speed }
    }

    /// Before it was set, it has the value that it was set to.
    pub(super) fn at(self, now: Moment) -> f64 {
        let value =
            self.value + f64::from(self.speed) * now.ticks_after(Tick::new(self.tick)).max(0.0) / now.tick_rate();
        if value.is_finite() { value } else { self.value }
    }

    /// The same speed again changes nothing, so nothing is sent.
    pub(super) fn set_speed(&mut self, speed: f32, now: Moment) {
        if speed != self.speed {
            *self = Ramp::new(self.at(now), speed, now);
        }
    }
}
