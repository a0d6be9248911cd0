//! What the packets that did arrive say about the entities that they leave out.
//!
//! A resting entity is never mentioned, so silence must be told from loss: after silence an entity stands, and after
//! loss it is likely to be moving still.

use crate::base::Tick;
use crate::wire::Header;

#[derive(Debug, Default)]
pub(super) struct Coverage {
    newest: Tick,
    /// The tick before that on which the server sent anything.
    previous: Tick,
    /// Bit `n` is set if nothing is missing of the tick `n` before the newest.
    whole: u128,
    /// The newest whole tick after which the server owed nothing. What it left out did not change on it.
    quiet: Tick,
    /// The last tick that could be shown without the packets that have come since this was last taken.
    pub(super) awaited: Option<Tick>,
}

/// The lowest `count` bits.
fn low_bits(count: u64) -> u128 {
    if count < 128 { (1 << count) - 1 } else { u128::MAX }
}

impl Coverage {
    pub(super) fn newest(&self) -> Tick {
        self.newest
    }

    /// Before a packet's records. `stride` is how many ticks of motion a packet carries: none, if all is at rest, so
    /// that a loss then delays nothing.
    pub(super) fn begin(&mut self, header: &Header, stride: u64) {
        let (tick, previous) = (header.tick.0, header.previous.0);
        if tick <= self.newest.0 {
            return;
        }
        // The horizon bounds the loss where the server had been silent before it.
        let lost = previous.saturating_sub(self.newest.max(header.horizon).0);
        let lost = if stride == 0 { 0 } else { lost + stride * u64::from(self.whole & 1 == 0) };
        self.awaited.get_or_insert(Tick((tick - 1).saturating_sub(lost)));
        let (shift, silent) = (tick - self.newest.0, low_bits(tick - previous) & !1);
        self.whole = silent | if shift < 128 { self.whole << shift } else { 0 };
        (self.newest, self.previous) = (header.tick, header.previous);
    }

    /// After the records of the packet that made the newest tick whole.
    pub(super) fn complete(&mut self, settled: bool) {
        self.whole |= 1;
        if settled {
            self.quiet = self.newest;
        }
    }

    /// Whether an entity that is sent every `interval` ticks has let a turn pass since its record at `last`.
    pub(super) fn has_passed_over(&self, last: Tick, interval: u64) -> bool {
        let since = self.newest.0.saturating_sub(last.0).min(128);
        let mut turns = (self.newest.0 % interval..since).step_by(interval as usize);
        self.quiet > last || turns.any(|age| self.whole >> age & 1 != 0)
    }

    /// Whether the gap between a record at `last` and one on the newest tick is the server's doing, and not loss alone.
    pub(super) fn explains_gap(&self, last: Tick) -> bool {
        let gap = self.newest.0.saturating_sub(last.0);
        gap == 1 || self.whole & low_bits(gap) & !1 != 0
    }

    /// The newest tick until which an entity rested, if it was last sent at `last`, is sent every `interval` ticks and
    /// has a record now.
    pub(super) fn rested_until(&self, last: Tick, interval: u64) -> Tick {
        match self.quiet > last && self.quiet == self.previous {
            // It would have been sent within an interval of changing, and the server has sent nothing.
            true => self.quiet.max(Tick(self.newest.0.saturating_sub(interval))),
            false => self.quiet.max(last),
        }
    }
}
