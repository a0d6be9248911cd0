//! Which entities are in range of which viewpoints, exactly, without testing every pair on every tick.
//!
//! Entities and viewpoints each have an *anchor*, which is moved up to them when they stray by more than the slack.
//! A pair whose anchors are further than twice the slack from its threshold cannot cross it until one is moved, so
//! only the other pairs are watched.

mod eye;
mod places;
mod viewpoint;

pub(crate) use eye::Eye;
use eye::Ranges;
use places::Places;
use viewpoint::Source;
pub use viewpoint::{Space, Viewpoint};

use super::{Rules, Viewer, Viewers};
use crate::base::{EntityId, Run, Slot, prefetch, tidy};
use crate::ready::TransformFields;
use crate::schema::{FieldId, Float, PARENT, PAWN, Type};
use crate::server::threads::share;
use crate::store::Cell;
use crate::world::State;

type Point = [f64; 3];

#[inline]
fn squared(a: &Point, b: &Point) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

#[derive(Debug)]
pub(crate) struct Grid {
    space: Space,
    ranges: Ranges,
    /// The fields that are positions, out of the schema's first so many.
    fields: (Vec<FieldId>, usize),
    /// The one position that is relative to a parent.
    transform: Option<TransformFields>,
    places: Places,
    moved: Vec<Run>,
}

impl Grid {
    pub(crate) fn new(space: Space, radius: f64, hysteresis: f64) -> Grid {
        let ranges = Ranges { radius, leave_at: 1.0 + hysteresis, slack: radius / 50.0, is_flat: space != Space::Xyz };
        let places = Places::new(radius, ranges.slack);
        Grid { space, ranges, fields: (Vec::new(), 0), transform: None, places, moved: Vec::new() }
    }

    pub(crate) fn is_radius(radius: f64) -> bool {
        (1e-9..=1e30).contains(&radius)
    }

    pub(crate) fn default_radius(&self) -> f64 {
        self.ranges.radius
    }

    /// These may have moved, or gained or lost a position or the rule of distance.
    #[inline]
    pub(crate) fn moved(&mut self, run: Run) {
        if run.mask != 0 {
            self.moved.push(run);
        }
    }

    /// Hears of a write. An entity that moves, turns or changes parent takes the transforms beneath it along.
    pub(super) fn carry(&mut self, state: &State, rules: &Rules, field: FieldId, runs: impl Iterator<Item = Run>) {
        self.follow_schema(state);
        let carries =
            |transform: TransformFields| field == PARENT || state.schema.info(field).component == transform.component;
        if self.transform.is_some_and(carries) && !state.graph.family.is_unused() {
            for top in runs.flat_map(|run| run.only(state.graph.family.page(run.page)).slots()) {
                let tree = state.graph.parents.tree(top).into_iter().map(|below| below.0);
                self.moved.extend(tree.filter(|slot| rules.ranged.contains(*slot)).map(Slot::run));
            }
        }
    }

    fn follow_schema(&mut self, state: &State) {
        if self.fields.1 < state.schema.fields.len() {
            let added = (self.fields.1..state.schema.fields.len()).map(|index| FieldId(index as u32));
            self.fields.0.extend(added.filter(|field| state.schema.info(*field).def.is_position));
            self.fields.1 = state.schema.fields.len();
            self.transform = TransformFields::find(&state.schema);
        }
    }

    pub(crate) fn radius(&self, slot: Slot) -> Option<f64> {
        self.places.get(slot).map(|place| place.radius).filter(|radius| *radius > 0.0)
    }

    pub(crate) fn set_radius(&mut self, slot: Slot, radius: Option<f64>) {
        if self.places.set_radius(slot, radius.unwrap_or(0.0)) {
            self.moved(slot.run());
        }
    }

    /// The viewers have forgotten the slot already.
    pub(super) fn release(&mut self, slot: Slot) {
        self.places.lift(slot);
        self.places.set_radius(slot, 0.0);
    }

    /// The field that holds an entity's position.
    #[inline]
    pub(crate) fn cell(&self, state: &State, slot: Slot) -> Option<Cell> {
        self.fields.0.iter().find_map(|field| state.store.cell(slot, *field))
    }

    /// An entity's position, with only the coordinates that count.
    #[inline]
    pub(crate) fn position(&self, state: &State, slot: Slot) -> Option<Point> {
        let cell = self.cell(state, slot)?;
        if let Some(transform) =
            self.transform.filter(|it| it.translation == cell.field && state.graph.family.contains(slot))
        {
            return Some(self.project(state.global_placement(transform, slot).translation));
        }
        let Type::Array(item, len) = &state.schema.info(cell.field).def.ty else { return None };
        let lanes = state.store.column(cell.field).lanes(cell.row);
        if let (Type::Float(Float::Stepped { step, range: None }), &[x, y, z]) = (&**item, lanes) {
            return Some(self.project([x, y, z].map(|lane| Float::scale(*step, f64::from(lane as i32)))));
        }
        let mut parts = lanes.chunks_exact(lanes.len() / *len as usize).filter_map(|lanes| item.restore_float(lanes));
        let (x, y) = (parts.next()?, parts.next()?);
        Some(parts.next().map_or([x, y, 0.0], |z| self.project([x, y, z])))
    }

    #[inline]
    fn project(&self, [x, y, z]: Point) -> Point {
        match self.space {
            Space::Xyz => [x, y, z],
            Space::Xy => [x, y, 0.0],
            Space::Xz => [x, z, 0.0],
        }
    }

    /// The distance from the viewpoint that sees an entity best, with the radius that applies there.
    pub(crate) fn nearest(&self, state: &State, viewer: &Viewer, slot: Slot) -> Option<(f64, f64)> {
        let mut eyes = viewer.eyes.iter().filter_map(|eye| Some((eye, eye.position?))).peekable();
        let position = eyes.peek().and_then(|_| self.position(state, slot))?;
        let own = self.places.get(slot).map_or(0.0, |place| place.radius);
        let each = eyes.map(|(eye, from)| (squared(&from, &position).sqrt(), eye.radius_for(own, &self.ranges)));
        each.min_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)))
    }

    /// The place and the radius of each of a viewer's eyes that has a place.
    pub(crate) fn view_ranges(&self, viewer: &Viewer) -> impl Iterator<Item = (Point, f64)> {
        viewer.eyes.iter().filter_map(|eye| Some((eye.position?, eye.radius_for(0.0, &self.ranges))))
    }

    /// The bits of the cell of a viewer's first viewpoint, interleaved.
    fn locality(&self, viewer: &Viewer) -> u32 {
        let spread = |part: f64| {
            let cell = (4.0 * part / self.ranges.radius) as i64 as u32;
            [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)]
                .iter()
                .fold(cell & 0xffff, |bits, (shift, mask)| (bits | bits << shift) & mask)
        };
        viewer.eyes.first().and_then(|eye| eye.anchor).map_or(0, |[x, y, z]| spread(x) | spread(y + z) << 1)
    }

    /// Brings every eye's `near` up to date, and marks what changed as dirty for its viewer.
    pub(super) fn update(&mut self, state: &State, rules: &Rules, viewers: &mut Viewers, threads: usize) {
        self.follow_schema(state);
        tidy(&mut self.moved);
        for index in 0..self.moved.len() {
            self.moved.get(index + 2).iter().flat_map(|next| next.slots()).for_each(|slot| self.places.prefetch(slot));
            for slot in self.moved[index].slots() {
                match self.position(state, slot).filter(|_| rules.ranged.contains(slot)) {
                    Some(position) => self.places.settle(slot, position),
                    None => self.places.lift(slot),
                }
            }
        }
        self.moved.clear();
        if !self.fields.0.is_empty() {
            let anchorings = &mut self.places.anchorings;
            anchorings.sort_unstable_by(|a, b| a.anchor[0].total_cmp(&b.anchor[0]));
            let widest = anchorings.iter().fold(0f64, |widest, anchoring| widest.max(anchoring.radius));
            let fastest = std::mem::take(&mut self.places.longest_move).sqrt();
            share(&mut vec![(); threads], &mut viewers.all, |(), part| self.move_eyes(state, part, fastest, widest));
            self.places.anchorings.clear();
        }
    }

    /// `fastest` is the longest move of an entity that kept its anchor, and `widest` the greatest radius of one that did not.
    fn move_eyes(&self, state: &State, viewers: &mut [Viewer], fastest: f64, widest: f64) {
        let ranges = &self.ranges;
        for index in 0..viewers.len() {
            let ahead = |by: usize| viewers.get(index + by).map_or(&[][..], |viewer| &viewer.eyes);
            prefetch::slice(ahead(4));
            ahead(2).iter().for_each(Eye::prefetch);
            let (viewer, mut has_new_anchor) = (&mut viewers[index], false);
            for eye in &mut viewer.eyes {
                let entity = |entity: EntityId| self.position(state, state.store.pages.slot(entity)?);
                let position = match eye.viewpoint.source {
                    Source::Pawn => state.link(viewer.controller, PAWN).and_then(entity),
                    Source::Entity(id) => entity(id),
                    Source::Fixed(point) => Some(self.project(point)),
                };
                match (std::mem::replace(&mut eye.position, position), eye.anchor, position) {
                    (Some(old), Some(anchor), Some(new)) if squared(&anchor, &new) <= ranges.slack.powi(2) => {
                        let moved = fastest + squared(&old, &new).sqrt();
                        if moved > 0.0 {
                            eye.check_watched(moved, &self.places, ranges, &mut viewer.dirty);
                        }
                    }
                    (None, _, None) => {}
                    _ => {
                        eye.look_round(&self.places, ranges, &mut viewer.dirty);
                        has_new_anchor = true;
                    }
                }
                eye.meet_anchorings(widest, &self.places, ranges, &mut viewer.dirty);
            }
            if has_new_anchor {
                viewer.locality = self.locality(viewer);
            }
        }
    }
}
