//! Which of the server's packets have been applied.
//!
//! State that comes after a later tick's is not used, and so is not acknowledged: the server then treats it as lost.
//! Ticks therefore never go back on a client, and nothing that is stale can undo a spawn, a despawn or a tie.

use std::collections::VecDeque;

use crate::base::{Tick, Within};
use crate::bits::BitWriter;
use crate::wire::{Ack, Header, Received};

/// How many ticks an acknowledgement can speak of.
const REMEMBERED: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Arrivals {
    /// Oldest first, and only those that the server may still be waiting to hear of.
    ticks: VecDeque<Received>,
    /// The server's horizon, as of the newest tick.
    horizon: Tick,
    /// Every packet after this tick and before the newest has arrived.
    unbroken_since: Tick,
    /// The newest tick at which everything that is here was as it is now, and nothing was missing.
    pub(crate) complete: Tick,
    pub(crate) owes_ack: bool,
    loss: f32,
}

impl Arrivals {
    pub(crate) fn newest(&self) -> Option<Tick> {
        self.ticks.back().map(|received| received.tick)
    }

    pub(crate) fn loss(&self) -> f32 {
        self.loss
    }

    /// Whether every packet of the newest tick has arrived.
    pub(crate) fn is_whole(&self) -> bool {
        self.ticks.back().is_some_and(Received::is_whole)
    }

    /// Returns whether the packet's state is to be applied.
    pub(crate) fn admit(&mut self, header: &Header) -> bool {
        if self.newest() < Some(header.tick) {
            self.begin_tick(header);
        }
        let Some(newest) = self.ticks.back_mut().filter(|newest| newest.tick == header.tick) else { return false };
        if !newest.insert(header.index as u32) {
            return false;
        }
        newest.count = newest.count.or(header.is_last.then_some(header.index as u32 + 1));
        self.owes_ack = true;
        if header.settled && self.all_through().is_some() {
            self.complete = header.tick;
        }
        true
    }

    fn begin_tick(&mut self, header: &Header) {
        let is_unbroken = self.ticks.back().is_some_and(|last| last.tick == header.previous && last.is_whole());
        if let Some(last) = self.ticks.back() {
            // Whole ticks that went missing are taken to have had as many packets as the last.
            let arrived: usize = last.ranges.iter().map(|range| range.len()).sum();
            let sent = last.count.unwrap_or(last.ranges.last().map_or(0, |range| range.end) + 1);
            let skipped =
                header.previous.0.saturating_sub(last.tick.0).div_ceil((header.tick.0 - header.previous.0).max(1));
            let shares = std::iter::repeat_n(1.0, skipped.min(64) as usize).chain([1.0 - arrived as f32 / sent as f32]);
            shares.for_each(|lost| self.loss = (self.loss + (lost - self.loss) / 128.0).within(0.0, 1.0));
            self.loss = if self.loss < 1e-6 { 0.0 } else { self.loss };
        }
        if !is_unbroken {
            self.unbroken_since = header.previous;
        }
        self.horizon = header.horizon;
        self.ticks.retain(|received| received.tick > header.horizon);
        if self.ticks.len() >= REMEMBERED {
            self.ticks.pop_front();
        }
        self.ticks.push_back(Received { tick: header.tick, ..Received::default() });
    }

    /// The newest tick, if no packet that the server is waiting to hear of is missing.
    pub(crate) fn all_through(&self) -> Option<Tick> {
        self.ticks
            .back()
            .filter(|newest| newest.is_whole() && self.unbroken_since <= self.horizon)
            .map(|newest| newest.tick)
    }

    /// For when `all_through` cannot speak for everything. Some packet must have arrived.
    pub(crate) fn write_ack(&self, w: &mut BitWriter) {
        Ack::write(self.ticks.iter().rev(), w);
    }
}
