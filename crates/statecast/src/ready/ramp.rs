use statecast_derive::Replicate;

use crate::base::{Moment, Tick};
use crate::schema::{Replicate as _, Value};

/// A number that changes steadily, and so needs sending only when its speed does.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ramp {
    /// The tick at which it was last set, and its value then.
    since_tick: u64,
    value: f64,
    /// How much it changes in a second.
    pub(super) speed: f32,
}

impl Ramp {
    pub(super) fn new(value: f64, speed: f32, now: Moment) -> Ramp {
        Ramp { since_tick: now.tick().get(), value: value - f64::from(speed) * now.fraction() / now.tick_rate(), speed }
    }

    /// Before it was set, it has the value that it was set to.
    pub(super) fn at(self, now: Moment) -> f64 {
        let value =
            self.value + f64::from(self.speed) * now.ticks_after(Tick::new(self.since_tick)).max(0.0) / now.tick_rate();
        if value.is_finite() { value } else { self.value }
    }

    /// The same speed again changes nothing, so nothing is sent.
    pub(super) fn set_speed(&mut self, speed: f32, now: Moment) {
        if speed != self.speed {
            *self = Ramp::new(self.at(now), speed, now);
        }
    }
}

/// Moves every ramp in a value from one server's clock to another's. They are known by their members' names.
pub(crate) fn retime(value: &mut Value, there: Moment, here: Moment) {
    let is_ramp = matches!(value, Value::Record(members) if members.iter().map(|it| it.0.as_str()).eq(["since_tick", "value", "speed"]));
    if let Some(ramp) = is_ramp.then(|| Ramp::from_value(value)).flatten() {
        let ahead = (-there.ticks_after(Tick::new(ramp.since_tick))).max(0.0) * here.tick_rate() / there.tick_rate();
        let moved = Ramp::new(ramp.at(there), ramp.speed, here);
        let moved = Ramp { since_tick: moved.since_tick.saturating_add(ahead as u64), ..moved };
        // One that stands still reads the same on any clock, and is then no change.
        *value = if ramp.speed == 0.0 { Ramp { since_tick: 0, ..ramp } } else { moved }.to_value().unwrap_or_default();
        return;
    }
    match value {
        Value::List(items) => items.iter_mut().for_each(|item| retime(item, there, here)),
        Value::Map(pairs) => pairs.iter_mut().for_each(|pair| retime(&mut pair.1, there, here)),
        Value::Record(members) => members.iter_mut().for_each(|member| retime(&mut member.1, there, here)),
        Value::Variant(_, data) => retime(data, there, here),
        _ => {}
    }
}
