//! Which of the server's ticks is arriving now, on average.
//!
//! It is a phase-locked loop on the arrival of packets: their mean lateness corrects the reading, and what is left over
//! corrects the speed, so a server that runs steadily fast or slow is followed with no standing error.

use super::Dial;
use crate::base::{Moment, Tick, Time};

/// The seconds over which lateness is averaged.
const MEMORY: f64 = 2.0;
/// The share by which the server's real rate is believed to differ from its stated one, at most.
const MAX_DRIFT: f64 = 0.1;
/// Packets that are this many seconds off, for as long, mean that one side has stalled.
const STALL: f64 = 0.25;

#[derive(Debug, Default)]
pub(crate) struct Clock {
    lock: Option<Lock>,
    jumps: u32,
}

#[derive(Debug)]
struct Lock {
    dial: Dial,
    rate: f64,
    drift: f64,
    jitter: f64,
    newest: Tick,
    heard: Time,
    samples: f64,
    /// Since when every packet has been far off, and how many that is.
    astray: Option<(Time, u32)>,
}

impl Lock {
    fn new(now: Time, newest: Tick, rate: f64) -> Lock {
        let dial = Dial::new(now, Moment::new(newest, rate), rate);
        Lock { dial, rate, drift: 0.0, jitter: 0.0, newest, heard: now, samples: 1.0, astray: None }
    }
}

impl Clock {
    /// Datagrams arrive without a time, so whatever next learns the time dates the newest of them with this.
    pub(crate) fn observe(&mut self, now: Time, newest: Tick, rate: f64) {
        let rate = rate.clamp(0.1, 1000.0);
        let lock = self.lock.get_or_insert_with(|| Lock::new(now, newest, rate));
        if newest == lock.newest {
            return;
        }
        let (aim, elapsed) = (lock.dial.aim(now), now.since(lock.heard).as_secs_f64());
        let early = Moment::new(newest, rate).ticks_since(aim);
        (lock.newest, lock.heard) = (newest, now);

        if early.abs() > (STALL * rate).max(2.0) + 4.0 * lock.jitter {
            let (since, count) = lock.astray.get_or_insert((now, 0));
            *count += 1;
            // Late packets may be a queue that is draining. Early ones can only mean that the clock is wrong.
            if early > 0.0 || *count >= 3 && now.since(*since).as_secs_f64() >= STALL {
                *lock = Lock { jitter: lock.jitter, ..Lock::new(now, newest, rate) };
                self.jumps = self.jumps.wrapping_add(1);
            }
            return;
        }
        lock.astray = None;
        lock.samples += 1.0;
        let steady = (elapsed / MEMORY).min(0.25);
        let gain = steady.max(lock.samples.recip());
        let bound = 1.0 + 4.0 * lock.jitter;
        let error = early.clamp(-bound, bound);
        lock.jitter += (error.abs() - lock.jitter) * gain;
        // A quarter of the gain's square damps the loop critically.
        lock.drift =
            (lock.drift + error / rate * steady / (4.0 * MEMORY.max(4.0 * elapsed))).clamp(-MAX_DRIFT, MAX_DRIFT);
        lock.dial.steer(now, aim.plus_ticks(error * gain), rate * (1.0 + lock.drift));
    }

    /// The tick whose packet would arrive now if it were neither early nor late. It goes back only in a jump.
    pub(crate) fn arriving(&self, now: Time) -> Option<Moment> {
        self.lock.as_ref().map(|lock| lock.dial.read(now))
    }

    /// How far from that packets arrive, on average, in ticks.
    pub(crate) fn jitter(&self) -> f64 {
        self.lock.as_ref().map_or(0.0, |lock| lock.jitter)
    }

    /// How many of the server's ticks pass in one of this machine's seconds.
    pub(crate) fn speed(&self) -> f64 {
        self.lock.as_ref().map_or(0.0, |lock| lock.rate * (1.0 + lock.drift))
    }

    /// Counts the times that the clock was set, not steered.
    pub(crate) fn jumps(&self) -> u32 {
        self.jumps
    }
}
