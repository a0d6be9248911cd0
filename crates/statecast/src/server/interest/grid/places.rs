//! Where the entities that are seen by distance are, in cells by their anchors.

use std::collections::BTreeMap;

use super::{Point, squared};
use crate::base::{Map, Slot, prefetch};

type CellKey = [i64; 3];

/// Entities whose radii are alike share a level, so that one that is seen from afar does not widen every search.
const NO_RADIUS: i16 = i16::MIN;
const SPARE_CELLS: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Place {
    pub(super) position: Point,
    pub(super) anchor: Point,
    /// Zero if the viewpoint's counts.
    pub(super) radius: f64,
    /// One more than its index in its cell, or zero if it is in none.
    member: u32,
    level: i16,
}

impl Place {
    pub(super) fn is_anchored(&self) -> bool {
        self.member > 0
    }
}

/// An entity's anchor was set or removed on this tick.
#[derive(Clone, Copy, Debug)]
pub(super) struct Anchoring {
    pub(super) slot: Slot,
    pub(super) anchor: Point,
    pub(super) radius: f64,
    /// It moved up by no more than twice the slack.
    pub(super) is_step: bool,
}

#[derive(Debug)]
pub(super) struct Places {
    /// The size of the cells of entities that have no radius.
    size: f64,
    slack: f64,
    by_slot: Vec<Place>,
    levels: BTreeMap<i16, Map<CellKey, Vec<(Slot, Point)>>>,
    /// The lists of cells that have emptied, for those that fill.
    spare: Vec<Vec<(Slot, Point)>>,
    /// Sorted along x while eyes read them.
    pub(super) anchorings: Vec<Anchoring>,
    /// The square of the longest move on this tick of an entity that kept its anchor.
    pub(super) longest_move: f64,
}

fn cell_of(point: &Point, size: f64) -> CellKey {
    point.map(|part| (part / size).floor() as i64)
}

impl Places {
    pub(super) fn new(size: f64, slack: f64) -> Places {
        Places {
            size,
            slack,
            by_slot: Vec::new(),
            levels: BTreeMap::new(),
            spare: Vec::new(),
            anchorings: Vec::new(),
            longest_move: 0.0,
        }
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Option<&Place> {
        self.by_slot.get(slot.0 as usize)
    }

    #[inline]
    pub(super) fn prefetch(&self, slot: Slot) {
        prefetch::item(&self.by_slot, slot.0 as usize);
    }

    #[inline]
    fn get_mut(&mut self, slot: Slot) -> &mut Place {
        if self.by_slot.len() <= slot.0 as usize {
            self.by_slot.resize(slot.0 as usize + 1, Place::default());
        }
        &mut self.by_slot[slot.0 as usize]
    }

    fn cell_size(&self, level: i16) -> f64 {
        if level == NO_RADIUS { self.size } else { 2f64.powi(level.into()) }
    }

    /// Returns whether that is a change, after which the entity must be settled again.
    pub(super) fn set_radius(&mut self, slot: Slot, radius: f64) -> bool {
        let is_change = self.get(slot).map_or(0.0, |place| place.radius) != radius;
        if is_change {
            self.lift(slot);
            self.get_mut(slot).radius = radius;
        }
        is_change
    }

    /// Takes an entity out of its cell, and has the eyes that may have seen it look again.
    pub(super) fn lift(&mut self, slot: Slot) {
        let Some(place) = self.get(slot).copied().filter(Place::is_anchored) else { return };
        self.by_slot[slot.0 as usize].member = 0;
        self.anchorings.push(Anchoring { slot, anchor: place.anchor, radius: place.radius, is_step: false });
        let key = cell_of(&place.anchor, self.cell_size(place.level));
        let Some(cells) = self.levels.get_mut(&place.level) else { return };
        let Some(members) = cells.get_mut(&key) else { return };
        members.swap_remove(place.member as usize - 1);
        match members.get(place.member as usize - 1) {
            Some((swapped, _)) => self.by_slot[swapped.0 as usize].member = place.member,
            None if members.is_empty() => {
                self.spare.extend(cells.remove(&key));
                self.spare.truncate(SPARE_CELLS);
            }
            None => {}
        }
    }

    #[inline]
    pub(super) fn settle(&mut self, slot: Slot, position: Point) {
        let slack = self.slack;
        let place = self.get_mut(slot);
        let moved = squared(&std::mem::replace(&mut place.position, position), &position);
        if place.is_anchored() && squared(&position, &place.anchor) <= slack * slack {
            self.longest_move = self.longest_move.max(moved);
        } else {
            self.anchor(slot);
        }
    }

    fn anchor(&mut self, slot: Slot) {
        let old = self.by_slot[slot.0 as usize];
        let Place { position, radius, .. } = old;
        let is_step = old.is_anchored() && squared(&position, &old.anchor) <= 4.0 * self.slack * self.slack;
        let level = if radius > 0.0 { radius.max(self.slack).log2().ceil() as i16 } else { NO_RADIUS };
        let [from, key] = [old.anchor, position].map(|point| cell_of(&point, self.cell_size(level)));
        let stays = is_step && from == key;
        if !stays {
            self.lift(slot);
            // The search round the new anchor is wide enough to cover a step.
            self.anchorings.pop_if(|_| is_step);
        }
        let members =
            self.levels.entry(level).or_default().entry(key).or_insert_with(|| self.spare.pop().unwrap_or_default());
        let member = if stays { old.member } else { members.len() as u32 + 1 };
        members.resize(members.len().max(member as usize), (slot, position));
        members[member as usize - 1] = (slot, position);
        self.by_slot[slot.0 as usize] = Place { position, anchor: position, radius, member, level };
        self.anchorings.push(Anchoring { slot, anchor: position, radius, is_step });
    }

    /// Visits each cell that may have an anchor within `reach(radius)` of a point, with the greatest radius that its
    /// entities have of their own. The order is not defined.
    pub(super) fn around(
        &self,
        from: &Point,
        is_flat: bool,
        reach: impl Fn(Option<f64>) -> f64,
        mut visit: impl FnMut(Option<f64>, &[(Slot, Point)]),
    ) {
        for (&level, cells) in &self.levels {
            let size = self.cell_size(level);
            let radius = (level != NO_RADIUS).then_some(size);
            let corner = |sign: f64| {
                let [x, y, z] = cell_of(&from.map(|part| part + sign * reach(radius)), size);
                [x, y, if is_flat { 0 } else { z }]
            };
            let (low, high) = (corner(-1.0), corner(1.0));
            if (0..3).map(|axis| high[axis] as f64 - low[axis] as f64 + 1.0).product::<f64>() > cells.len() as f64 {
                cells.values().for_each(|members| visit(radius, members));
                continue;
            }
            for x in low[0]..=high[0] {
                for y in low[1]..=high[1] {
                    (low[2]..=high[2]).filter_map(|z| cells.get(&[x, y, z])).for_each(|members| visit(radius, members));
                }
            }
        }
    }
}
