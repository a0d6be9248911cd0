//! How far ahead of the server's packets a client runs, so that its inputs arrive just in time.
//!
//! The server reports how early the newest input was. Taking that from the lead with which the input was made gives a
//! *trip*: the lead that would just have done. A trip does not depend on the lead, so the delay of the reports cannot
//! make the control swing. The lead is the second longest of the recent trips, which covers jitter, loss and frames
//! alike, and ignores a lone outage.

use std::collections::VecDeque;

use super::{Clock, Dial};
use crate::base::{Moment, Tick, Time, Within};

/// With this many trips remembered, fewer than 1 in 500 inputs is late on a link whose character does not change.
const REMEMBERED: usize = 512;
/// The seconds of calm after which much longer trips are forgotten early.
const CALM: f64 = 4.0;
/// The seconds that count as a stall, and the most that the lead allows for unsteadiness.
const STALL: f64 = 0.25;

#[derive(Debug)]
pub(crate) struct Pace {
    dial: Dial,
    rate: f64,
    lead: f64,
    /// Oldest first.
    trips: VecDeque<f64>,
    /// The least lead, and for how many more trips, while they are too few to go by.
    guess: (f64, usize),
    /// The input that the last trip was of.
    measured: Tick,
    jumps: u32,
    lost: f64,
    last_frame: Time,
}

impl Pace {
    /// A lead to start with, given a round trip in ticks.
    pub(crate) fn guess(round_trip: f64) -> f64 {
        round_trip + 1.0 + (round_trip / 2.0).min(2.0)
    }

    pub(crate) fn lead(&self) -> f64 {
        self.lead
    }

    /// `arriving` is the tick whose packet is taken to be arriving now.
    pub(crate) fn new(now: Time, clock: &Clock, arriving: Moment, lead: f64, rate: f64) -> Pace {
        let lead = Pace::bound(lead, rate);
        let dial = Dial::new(now, arriving.plus_ticks(lead), clock.speed());
        let (trips, jumps) = (VecDeque::new(), clock.jumps());
        Pace {
            dial,
            rate,
            lead,
            trips,
            guess: (lead, REMEMBERED / 4),
            measured: Tick(0),
            jumps,
            lost: clock.lost(),
            last_frame: now,
        }
    }

    fn bound(lead: f64, rate: f64) -> f64 {
        lead.within(1.0, crate::wire::window(rate) as f64 - 2.0)
    }

    /// A stall's length in ticks.
    pub(crate) fn stall(&self) -> f64 {
        (STALL * self.rate).max(4.0)
    }

    /// Starts a frame. Returns the moment to have stepped to, and how far that is ahead of the clock.
    pub(crate) fn advance(&mut self, now: Time, clock: &Clock, newest: Tick) -> (Moment, f64) {
        let (newest, reading) = (Moment::new(newest, self.rate), self.dial.read(now));
        let arriving = clock.expected(now).unwrap_or(newest);
        // Packets that come later do not show that inputs may leave later. If they may, the reports will say so.
        let lost = clock.lost() - std::mem::replace(&mut self.lost, clock.lost());
        if lost > 0.0 {
            self.trips.iter_mut().chain([&mut self.lead, &mut self.guess.0]).for_each(|ticks| *ticks += lost);
        }
        if std::mem::replace(&mut self.jumps, clock.jumps()) != self.jumps {
            // The reports kept this dial right while the clock was wrong, so only the measure has changed.
            self.lead = Pace::bound(reading.ticks_since(arriving), self.rate);
            self.trips.clear();
            self.guess = (self.lead, 16);
        }
        let aim = arriving.plus_ticks(self.lead);
        // The server may have stalled too, as a host's does, so a jump goes no further than its packets vouch for.
        let sure = aim.plus_ticks((newest.ticks_since(arriving) + 1.0).min(0.0));
        let has_stalled = now.since(self.last_frame).as_secs_f64() * self.rate > self.stall();
        if has_stalled || sure.ticks_since(reading) > 2.0 {
            self.dial = Dial::new(now, sure, clock.speed());
        }
        self.dial.steer(now, aim, clock.speed());
        self.last_frame = now;
        let reading = self.dial.read(now);
        (reading, reading.ticks_since(arriving))
    }

    /// Takes the trip of the newest input that the server had. One that stays the newest counts once, at its worst.
    pub(crate) fn measure(&mut self, input: Tick, trip: f64) {
        match self.trips.back_mut().filter(|_| input == self.measured) {
            Some(last) => *last = last.max(trip),
            None => {
                self.trips.push_back(trip);
                self.guess.1 = self.guess.1.saturating_sub(1);
            }
        }
        self.measured = input;
        let calm = ((CALM * self.rate) as usize).clamp(16, REMEMBERED);
        let recent = |count: usize| self.trips.iter().rev().take(count).copied();
        let is_calm = second_longest(recent(calm)) + self.stall() / 2.0 < self.lead;
        let usual = recent(16).fold(f64::MAX, f64::min);
        self.trips.drain(..self.trips.len().saturating_sub(if is_calm { calm } else { REMEMBERED }));
        let needed = second_longest(self.trips.iter().copied()).min(usual + self.stall());
        self.lead = Pace::bound(if self.guess.1 > 0 { needed.max(self.guess.0) } else { needed }, self.rate);
    }
}

fn second_longest(trips: impl Iterator<Item = f64>) -> f64 {
    trips.fold((0.0f64, 0.0f64), |(first, second), trip| (first.max(trip), second.max(first.min(trip)))).1
}
