//! The moment that is shown: as little behind the arriving packets as lets nearly every frame fall between two.

use std::collections::VecDeque;
use std::time::Duration;

use super::InterpolationSettings;
use crate::base::{Moment, Tick, Time};
use crate::client::timeline::Clock;

/// The delay covers the packets of this long, or this many if that is fewer, apart from one in `TOLERATED`.
const MEMORY: Duration = Duration::from_secs(10);
const SAMPLES: usize = 320;
const TOLERATED: usize = 150;
/// What is added to the delay, in ticks and as a share of the jitter.
const MARGIN: (f64, f64) = (0.1, 0.5);
/// A packet that is this many seconds late ends an outage, which says nothing of the packets to come.
const OUTAGE: f64 = 0.4;
/// Further behind than this many seconds, it jumps.
const HOPELESS: f64 = 1.0;

#[derive(Debug, Default)]
pub(super) struct Playhead {
    shown: Option<(Time, Moment)>,
    /// For each recent packet, the delay in ticks at which it would have come just in time.
    needs: VecDeque<(Time, f64)>,
    /// What covers those, and how many have come since that was worked out.
    enough: (f64, u32),
    jumps: u32,
    /// How far the moment shown is behind the arriving packets, in seconds.
    delay: f64,
}

impl Playhead {
    pub(super) fn shown(&self) -> Option<Moment> {
        self.shown.map(|shown| shown.1)
    }

    pub(super) fn delay(&self) -> Duration {
        Duration::try_from_secs_f64(self.delay).unwrap_or_default()
    }

    /// `awaited` is the last tick that could be shown without the packets that have just come.
    pub(super) fn advance(
        &mut self,
        now: Time,
        clock: &Clock,
        awaited: Option<Tick>,
        settings: &InterpolationSettings,
    ) {
        let Some(arriving) = clock.arriving(now) else { return };
        let (rate, then) = (arriving.tick_rate(), self.shown.map_or(now, |shown| shown.0));
        let ticks = now.since(then).as_secs_f64() * clock.speed();
        if std::mem::replace(&mut self.jumps, clock.jumps()) != clock.jumps() {
            // They were measured against a clock that was wrong.
            self.needs.clear();
        } else if let Some(awaited) = awaited {
            // After a long frame, the wait was the game's and not the link's.
            let need = arriving.ticks_after(awaited) - (ticks - 1.0).max(0.0);
            if need < OUTAGE * rate + 1.0 {
                self.learn(now, need, rate);
            }
        }
        let [least, most] = [settings.delay.start(), settings.delay.end()].map(|bound| bound.as_secs_f64() * rate);
        let delay = (self.enough.0.max(1.0) + MARGIN.0 + MARGIN.1 * clock.jitter()).max(least).min(most);
        let target = arriving.plus_ticks(-delay);
        let shown = self.shown().map_or(target, |shown| {
            let behind = target.ticks_since(shown) - ticks;
            // Too little delay starves frames and too much only lags, so it slows down harder than it speeds up.
            let correction = match behind / rate {
                HOPELESS.. => behind,
                seconds @ 0.0.. => behind.min(ticks * (0.02 + 0.5 * seconds).min(0.25)),
                seconds => behind.max(-ticks * (0.05 - 4.0 * seconds).min(1.0)),
            };
            shown.plus_ticks(ticks + correction)
        });
        self.shown = Some((then.max(now), shown));
        self.delay = arriving.seconds_since(shown);
    }

    fn learn(&mut self, now: Time, need: f64, rate: f64) {
        // A stall is one event, however many packets come in the burst that ends it.
        if self.needs.back().is_some_and(|last| now.since(last.0).as_secs_f64() * rate < 0.25 && need < last.1) {
            return;
        }
        while self.needs.len() >= SAMPLES || self.needs.front().is_some_and(|first| now.since(first.0) > MEMORY) {
            self.needs.pop_front();
        }
        self.needs.push_back((now, need));
        self.enough.1 += 1;
        if need > self.enough.0 || self.enough.1 >= 16 || self.needs.len() < 16 {
            let mut greatest = [f64::MIN; SAMPLES / TOLERATED + 1];
            for &(_, mut need) in &self.needs {
                greatest.iter_mut().for_each(|kept| (*kept, need) = (kept.max(need), kept.min(need)));
            }
            self.enough = (greatest[self.needs.len() / TOLERATED], 0);
        }
    }
}
