//! What one viewpoint has in range.

use super::places::{Place, Places};
use super::{Point, Viewpoint, squared};
use crate::base::{Run, Slot, SlotSet, ones};

/// The distances that every eye goes by.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ranges {
    pub(super) radius: f64,
    /// An entity in sight leaves at this many times its radius.
    pub(super) leave_at: f64,
    pub(super) slack: f64,
    pub(super) is_flat: bool,
}

impl Ranges {
    /// How far apart two anchors can be from where both were on the last tick, if each has moved up by a step at most.
    /// A little is added here, as to the margin, so that rounding cannot matter.
    pub(super) fn drift(&self) -> f64 {
        6.03 * self.slack
    }

    /// How far a pair's distance can be from that of its anchors.
    fn margin(&self) -> f64 {
        2.01 * self.slack
    }
}

#[derive(Debug)]
pub(crate) struct Eye {
    pub(super) viewpoint: Viewpoint,
    pub(crate) position: Option<Point>,
    /// None when everything in sight must be looked at again.
    pub(super) anchor: Option<Point>,
    pub(crate) near: SlotSet,
    /// The pairs that may cross their threshold, each with how far it is from it. That is a lower bound, which loses on
    /// each tick whatever the eye and the fastest entity moved, and the pair is decided again when it runs out.
    watch: Vec<(Slot, f32)>,
}

impl Eye {
    pub(crate) fn of_pawn() -> Eye {
        Eye { viewpoint: Viewpoint::pawn(), position: None, anchor: None, near: SlotSet::default(), watch: Vec::new() }
    }

    pub(crate) fn set_viewpoint(&mut self, viewpoint: Viewpoint) {
        self.anchor = self.anchor.filter(|_| self.viewpoint.radius == viewpoint.radius);
        self.viewpoint = viewpoint;
    }

    #[inline]
    pub(super) fn radius_for(&self, own: f64, ranges: &Ranges) -> f64 {
        if own > 0.0 { own } else { self.viewpoint.radius.unwrap_or(ranges.radius) }
    }

    #[inline]
    fn set_near(&mut self, slot: Slot, near: bool, dirty: &mut Vec<Run>) {
        if self.near.contains(slot) != near {
            self.near.set(slot, near);
            dirty.push(slot.run());
        }
    }

    /// Decides one pair. If it must be watched, returns how far it is from its threshold, in slacks.
    #[inline]
    fn decide(&mut self, slot: Slot, place: Option<&Place>, ranges: &Ranges, dirty: &mut Vec<Run>) -> Option<f32> {
        let Some(((from, anchor), place)) =
            self.position.zip(self.anchor).zip(place.filter(|place| place.is_anchored()))
        else {
            self.set_near(slot, false, dirty);
            return None;
        };
        let (radius, distance) = (self.radius_for(place.radius, ranges), squared(&from, &place.position));
        let threshold = |near: bool| if near { radius * ranges.leave_at } else { radius };
        let near = distance <= threshold(self.near.contains(slot)).powi(2);
        self.set_near(slot, near, dirty);
        let apart = squared(&anchor, &place.anchor).sqrt() - threshold(near);
        let is_watched = if near { apart >= -ranges.margin() } else { apart <= ranges.margin() };
        is_watched.then(|| ((distance.sqrt() - threshold(near)).abs() / ranges.slack) as f32 * 0.99)
    }

    /// Decides a pair whose entity has a new anchor.
    pub(super) fn consider(&mut self, slot: Slot, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        let gap = self.decide(slot, places.get(slot), ranges, dirty);
        match (self.watch.iter().position(|pair| pair.0 == slot), gap) {
            (Some(index), Some(gap)) => self.watch[index].1 = gap,
            (Some(index), None) => _ = self.watch.swap_remove(index),
            (None, gap) => self.watch.extend(gap.map(|gap| (slot, gap))),
        }
    }

    /// Decides the watched pairs that may have crossed, now that no two have drawn closer or further than `moved`.
    pub(super) fn check_watched(&mut self, moved: f64, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        // The least step is larger than any rounding of a gap, however little was moved.
        let step = (moved / ranges.slack) as f32 + 1e-3;
        self.watch.iter_mut().for_each(|pair| pair.1 = pair.1.min(16.0) - step);
        self.decide_due(places, ranges, dirty);
    }

    /// Decides the watched pairs whose gaps have run out.
    fn decide_due(&mut self, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        for start in (0..self.watch.len()).step_by(64).rev() {
            let pairs = &self.watch[start..self.watch.len().min(start + 64)];
            let due = pairs.iter().rev().fold(0, |mask, pair| mask << 1 | u64::from(pair.1 <= 0.0));
            // These are far apart in memory. Touching all first lets the processor fetch them side by side.
            let touch =
                |slot: Slot| self.near.page(slot.page()) ^ places.get(slot).map_or(0, |place| place.radius.to_bits());
            std::hint::black_box(ones(due).fold(0, |sum, index| sum ^ touch(pairs[index].0)));
            // From the back, so that what takes a dropped pair's place has been dealt with.
            for index in ones(due.reverse_bits()).map(|back| start + 63 - back) {
                let slot = self.watch[index].0;
                match self.decide(slot, places.get(slot), ranges, dirty) {
                    Some(gap) => self.watch[index].1 = gap,
                    None => _ = self.watch.swap_remove(index),
                }
            }
        }
    }

    /// Anchors the eye where it is, and decides all that may have come into range or gone out of it.
    pub(super) fn look_round(&mut self, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        let old = std::mem::replace(&mut self.anchor, self.position);
        let is_step = old.zip(self.anchor).is_some_and(|(old, new)| squared(&old, &new) <= 4.0 * ranges.slack.powi(2));
        if !is_step {
            for slot in self.near.runs().flat_map(Run::slots).collect::<Vec<_>>() {
                self.decide(slot, places.get(slot), ranges, dirty);
            }
        }
        self.watch.clear();
        let Some(from) = self.position else { return };
        let own = self.radius_for(0.0, ranges);
        let reach = |radius: Option<f64>| radius.unwrap_or(own) * ranges.leave_at + ranges.drift();
        let square = |distance: f64| distance * distance.abs();
        places.around(&from, ranges.is_flat, reach, |radius, members| {
            // Anchors alone decide most pairs: those that were in range and still are, and those clearly in or out.
            let bound = |distance: f64| if radius.is_some() { -1.0 } else { square(distance) };
            let (unchanged, inside) =
                (if is_step { bound(own - ranges.drift()) } else { -1.0 }, bound(own - ranges.margin()));
            let (outside, beyond) =
                (square(radius.unwrap_or(own) * ranges.leave_at + ranges.margin()), square(reach(radius)));
            for (slot, anchor) in members {
                match squared(anchor, &from) {
                    apart if (apart > beyond) | (apart < unchanged) => {}
                    apart if (apart > outside) | (apart < inside) => self.set_near(*slot, apart < inside, dirty),
                    _ => self.watch.push((*slot, 0.0)),
                }
            }
        });
        self.decide_due(places, ranges, dirty);
    }
}
