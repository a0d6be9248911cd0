//! Which of the server's ticks is arriving now, on average.
//!
//! Three things move it, each kept from the others. Jitter is averaged. A *step*, such as a new route or a stall, is
//! taken whole once every packet has shown it for a while. Drift is the median of how the quickest packets gain or lose,
//! so a step, which an integrator would take for drift, leaves it alone.

use std::collections::VecDeque;

use super::Dial;
use crate::base::{Moment, Order, Tick, Time, Within};

/// The seconds over which lateness is averaged.
const MEMORY: f64 = 2.0;
/// Packets that are this many seconds off, for as long, mean that one side has stalled.
const STALL: f64 = 0.25;
/// A packet that comes this many seconds later than its tick explains spoils a measure of drift.
const HITCH: f64 = 0.125;
/// The least step in seconds, which is more than waiting for a frame explains, and how long it must last.
const STEP: (f64, f64) = (0.025, 0.5);
/// Drift is measured over this many spells of this many seconds.
const SPELLS: (usize, f64) = (9, 0.5);
/// The shares by which the server's real rate is believed to differ from its stated one. Less is within the noise, and
/// the average follows it 10 ms behind at worst.
const DRIFT: (f64, f64) = (0.005, 0.25);

#[derive(Debug, Default)]
pub(crate) struct Clock {
    lock: Option<Lock>,
    drift: Drift,
    jumps: u32,
    lost: f64,
}

#[derive(Debug)]
struct Lock {
    dial: Dial,
    rate: f64,
    jitter: f64,
    newest: Tick,
    heard: Time,
    samples: f64,
    /// The packets that have all been off on one side by a step, and by a stall.
    astray: [Option<Astray>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Astray {
    since: Time,
    count: u32,
    /// By how many ticks the nearest of them was early.
    least: f64,
}

impl Astray {
    /// Follows the run of packets that are off by more than `band`. Returns by how much, once it has lasted.
    fn follow(run: &mut Option<Astray>, now: Time, early: f64, band: f64, seconds: f64) -> Option<f64> {
        run.take_if(|run| early.abs() <= band || run.least * early < 0.0);
        if early.abs() <= band {
            return None;
        }
        let astray = run.get_or_insert(Astray { since: now, count: 0, least: early });
        astray.count += 1;
        astray.least = astray.least.abs().min(early.abs()).copysign(early);
        run.take_if(|run| run.count >= 3 && now.since(run.since).as_secs_f64() >= seconds).map(|run| run.least)
    }
}

#[derive(Debug, Default)]
struct Drift {
    share: f64,
    /// When this spell began, its quickest packet, and that of the last.
    spell: Option<(Time, (Time, Moment))>,
    last: Option<(Time, Moment)>,
    slopes: VecDeque<f64>,
}

impl Drift {
    fn observe(&mut self, now: Time, tick: Moment) {
        let (began, quickest) = self.spell.get_or_insert((now, (now, tick)));
        if now.since(*began).as_secs_f64() < SPELLS.1 {
            if tick.seconds_since(quickest.1) > now.since(quickest.0).as_secs_f64() * (1.0 + self.share) {
                *quickest = (now, tick);
            }
            return;
        }
        let quickest = *quickest;
        self.spell = Some((now, (now, tick)));
        let Some(last) = self.last.replace(quickest) else { return };
        let seconds = quickest.0.since(last.0).as_secs_f64();
        self.slopes.resize(SPELLS.0, 0.0);
        self.slopes.pop_front();
        self.slopes.push_back((quickest.1.seconds_since(last.1) - seconds) / seconds.max(SPELLS.1 / 2.0));
        let mut sorted = Vec::from_iter(self.slopes.iter().copied());
        sorted.order_by(f64::total_cmp);
        // Chance alone often puts the median off zero, and seldom all but two.
        let is_clear = sorted[2] > DRIFT.0 || sorted[SPELLS.0 - 3] < -DRIFT.0;
        self.share = if is_clear { sorted[SPELLS.0 / 2].within(-DRIFT.1, DRIFT.1) } else { 0.0 };
    }
}

impl Lock {
    fn new(now: Time, newest: Tick, rate: f64, speed: f64) -> Lock {
        let dial = Dial::new(now, Moment::new(newest, rate), speed);
        Lock { dial, rate, jitter: 0.0, newest, heard: now, samples: 1.0, astray: [None; 2] }
    }
}

impl Clock {
    /// Datagrams arrive without a time, so whatever next learns the time dates the newest of them with this.
    pub(crate) fn observe(&mut self, now: Time, newest: Tick, rate: f64) {
        let rate = rate.within(0.1, 1000.0);
        let lock = self.lock.get_or_insert_with(|| Lock::new(now, newest, rate, rate));
        if newest == lock.newest {
            return;
        }
        let (aim, elapsed) = (lock.dial.aim(now), now.since(lock.heard).as_secs_f64());
        // Stalls that come one after another would pass for a slow server, and be believed long after the last.
        if elapsed - newest.0.saturating_sub(lock.newest.0) as f64 / rate > HITCH {
            (self.drift.spell, self.drift.last) = (None, None);
        }
        self.drift.observe(now, Moment::new(newest, rate));
        let (early, speed) = (-aim.ticks_after(newest), rate * (1.0 + self.drift.share));
        (lock.newest, lock.heard) = (newest, now);

        let stall = (STALL * rate).max(2.0) + (4.0 * lock.jitter).min(STALL * rate);
        // Late packets may be a queue that is draining. Early ones can only mean that the clock is wrong.
        if Astray::follow(&mut lock.astray[1], now, early, stall, STALL).is_some() || early > stall {
            *lock = Lock { jitter: lock.jitter, ..Lock::new(now, newest, rate, speed) };
            self.jumps = self.jumps.wrapping_add(1);
            return;
        }
        if early < -stall {
            return;
        }
        let step = Astray::follow(&mut lock.astray[0], now, early, STEP.0 * rate, STEP.1).unwrap_or(0.0);
        self.lost -= step.min(0.0);
        lock.samples += 1.0;
        let (gain, bound) = ((elapsed / MEMORY).min(0.25).max(lock.samples.recip()), 1.0 + 4.0 * lock.jitter);
        let error = (early - step).within(-bound, bound);
        lock.jitter += (error.abs() - lock.jitter) * gain;
        lock.dial.steer(now, aim.plus_ticks(step + error * gain), speed);
    }

    /// The tick whose packet would arrive now if it were neither early nor late. It goes back only in a jump.
    pub(crate) fn arriving(&self, now: Time) -> Option<Moment> {
        self.lock.as_ref().map(|lock| lock.dial.read(now))
    }

    /// The same with every step taken at once, where [`arriving`](Self::arriving) closes on it gently.
    pub(crate) fn expected(&self, now: Time) -> Option<Moment> {
        self.lock.as_ref().map(|lock| lock.dial.aim(now))
    }

    /// The ticks by which steps have put it back, in all.
    pub(crate) fn lost(&self) -> f64 {
        self.lost
    }

    /// How far from that packets arrive, on average, in ticks.
    pub(crate) fn jitter(&self) -> f64 {
        self.lock.as_ref().map_or(0.0, |lock| lock.jitter)
    }

    /// How many of the server's ticks pass in one of this machine's seconds.
    pub(crate) fn speed(&self) -> f64 {
        self.lock.as_ref().map_or(0.0, |lock| lock.rate * (1.0 + self.drift.share))
    }

    /// Counts the times that the clock was set, not steered.
    pub(crate) fn jumps(&self) -> u32 {
        self.jumps
    }
}
