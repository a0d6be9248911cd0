//! How often one entity is sent, and how much later than the rest it must be shown for that.

use crate::base::Moment;

/// The most by which an entity is shown later than the rest, in seconds.
pub(super) const MAX_LAG: f64 = 2.0;
/// The share of its speed that an entity's time loses while its lag grows, and gains while it shrinks.
const SLOWER: f64 = 0.5;
const FASTER: f64 = 0.1;

#[derive(Debug)]
pub(super) struct Pace {
    /// The last gaps between records of an entity in motion, in ticks.
    gaps: [u32; 3],
    /// The lag in ticks when the interval last changed, and the moment shown then.
    origin: Option<(f64, Moment)>,
}

impl Pace {
    pub(super) fn new(interval: u64) -> Pace {
        Pace { gaps: [interval.clamp(1, u32::MAX.into()) as u32; 3], origin: None }
    }

    /// The median gap, so that one record that was lost or hurried changes nothing.
    pub(super) fn interval(&self) -> u64 {
        let [a, b, c] = self.gaps;
        a.min(b).max(a.max(b).min(c)).into()
    }

    pub(super) fn learn(&mut self, gap: u64, shown: Moment) {
        let (interval, lag) = (self.interval(), self.lag(shown));
        self.gaps = [gap.clamp(1, u32::MAX.into()) as u32, self.gaps[0], self.gaps[1]];
        if self.interval() != interval {
            self.origin = Some((lag, shown));
        }
    }

    fn lag(&self, shown: Moment) -> f64 {
        let wanted = ((self.interval() - 1) as f64).min(MAX_LAG * shown.tick_rate());
        self.origin.map_or(wanted, |(lag, since)| {
            let ticks = shown.ticks_since(since);
            wanted.min(lag + SLOWER * ticks).max(lag - FASTER * ticks)
        })
    }

    /// The entity's own moment. It moves on whenever `shown` does.
    pub(super) fn moment(&self, shown: Moment) -> Moment {
        shown.plus_ticks(-self.lag(shown))
    }
}
