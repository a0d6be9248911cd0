//! What one viewpoint has in range.

use super::places::{Anchoring, Places};
use super::{Point, Viewpoint, squared};
use crate::base::{Run, Slot, SlotSet, ones, prefetch};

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

#[derive(Clone, Copy, Debug)]
struct Pair {
    slot: Slot,
    /// How far it is from its threshold at least, in slacks. On each tick that loses whatever the eye and the fastest
    /// entity moved, and the pair is decided again when it runs out.
    gap: f32,
    /// A copy of its bit, which is far away in memory.
    is_near: bool,
}

#[derive(Debug)]
pub(crate) struct Eye {
    pub(super) viewpoint: Viewpoint,
    pub(crate) position: Option<Point>,
    /// None when everything in sight must be looked at again.
    pub(super) anchor: Option<Point>,
    pub(crate) near: SlotSet,
    /// The pairs that may cross their threshold.
    watch: Vec<Pair>,
}

impl Eye {
    pub(crate) fn of_pawn() -> Eye {
        Eye { viewpoint: Viewpoint::pawn(), position: None, anchor: None, near: SlotSet::default(), watch: Vec::new() }
    }

    pub(super) fn prefetch(&self) {
        prefetch::slice(&self.watch);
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

    /// Decides one pair, and returns it if it must be watched.
    #[inline]
    fn decide(
        &mut self,
        slot: Slot,
        was_near: bool,
        places: &Places,
        ranges: &Ranges,
        dirty: &mut Vec<Run>,
    ) -> Option<Pair> {
        let place = places.get(slot).filter(|place| place.is_anchored());
        let Some(((from, anchor), place)) = self.position.zip(self.anchor).zip(place) else {
            self.set_near(slot, false, dirty);
            return None;
        };
        let (radius, distance) = (self.radius_for(place.radius, ranges), squared(&from, &place.position));
        let threshold = |near: bool| if near { radius * ranges.leave_at } else { radius };
        let is_near = distance <= threshold(was_near).powi(2);
        if is_near != was_near {
            self.set_near(slot, is_near, dirty);
        }
        let apart = squared(&anchor, &place.anchor).sqrt() - threshold(is_near);
        let is_watched = if is_near { apart >= -ranges.margin() } else { apart <= ranges.margin() };
        let gap = ((distance.sqrt() - threshold(is_near)).abs() / ranges.slack) as f32 * 0.99;
        is_watched.then_some(Pair { slot, gap, is_near })
    }

    /// Decides the entities that have a new anchor, or none, where that may matter. `widest` is their greatest radius.
    pub(super) fn meet_anchorings(&mut self, widest: f64, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        let Some(from) = self.anchor else { return };
        let own = self.radius_for(0.0, ranges);
        let farthest = own.max(widest) * ranges.leave_at + ranges.drift();
        let rest = &places.anchorings[places.anchorings.partition_point(|it| it.anchor[0] < from[0] - farthest)..];
        for chunk in rest[..rest.partition_point(|it| it.anchor[0] <= from[0] + farthest)].chunks(64) {
            let matters = |&Anchoring { anchor, radius, is_step, .. }: &Anchoring| {
                let (radius, apart) = (if radius > 0.0 { radius } else { own }, squared(&from, &anchor));
                let (reach, unchanged) = (radius * ranges.leave_at + ranges.drift(), radius - ranges.drift());
                (apart <= reach * reach) & !(is_step & (apart < unchanged * unchanged.abs()))
            };
            let chosen = chunk.iter().rev().fold(0, |mask, anchoring| mask << 1 | u64::from(matters(anchoring)));
            ones(chosen).for_each(|index| prefetch::item(self.near.words(), chunk[index].slot.page() as usize));
            ones(chosen).for_each(|index| self.consider(chunk[index].slot, places, ranges, dirty));
        }
    }

    fn consider(&mut self, slot: Slot, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        let pair = self.decide(slot, self.near.contains(slot), places, ranges, dirty);
        match (self.watch.iter().position(|pair| pair.slot == slot), pair) {
            (Some(index), Some(pair)) => self.watch[index] = pair,
            (Some(index), None) => _ = self.watch.swap_remove(index),
            (None, pair) => self.watch.extend(pair),
        }
    }

    /// Decides the watched pairs that may have crossed, now that no two have drawn closer or further than `moved`.
    pub(super) fn check_watched(&mut self, moved: f64, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        // The least step is larger than any rounding of a gap, however little was moved.
        let step = (moved / ranges.slack) as f32 + 1e-3;
        self.watch.iter_mut().for_each(|pair| pair.gap = pair.gap.min(16.0) - step);
        self.decide_due(places, ranges, dirty);
    }

    /// Decides the watched pairs whose gaps have run out.
    fn decide_due(&mut self, places: &Places, ranges: &Ranges, dirty: &mut Vec<Run>) {
        for start in (0..self.watch.len()).step_by(64).rev() {
            let pairs = &self.watch[start..self.watch.len().min(start + 64)];
            let due = pairs.iter().rev().fold(0, |mask, pair| mask << 1 | u64::from(pair.gap <= 0.0));
            ones(due).for_each(|index| places.prefetch(pairs[index].slot));
            // From the back, so that what takes a dropped pair's place has been dealt with.
            for index in ones(due.reverse_bits()).map(|back| start + 63 - back) {
                let Pair { slot, is_near, .. } = self.watch[index];
                match self.decide(slot, is_near, places, ranges, dirty) {
                    Some(pair) => self.watch[index] = pair,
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
                self.decide(slot, true, places, ranges, dirty);
            }
        }
        self.watch.clear();
        let Some(from) = self.position else { return };
        self.near.words().chunks(192).take(8).for_each(prefetch::slice);
        let own = self.radius_for(0.0, ranges);
        let reach = |radius: Option<f64>| radius.unwrap_or(own) * ranges.leave_at + ranges.drift();
        let square = |distance: f64| distance * distance.abs();
        places.around(&from, ranges.is_flat, reach, |_, members| prefetch::slice(members));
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
                    _ => self.watch.push(Pair { slot: *slot, gap: 0.0, is_near: self.near.contains(*slot) }),
                }
            }
        });
        self.decide_due(places, ranges, dirty);
    }
}
