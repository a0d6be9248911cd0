//! Which entities are in range of which viewpoints, exactly, without testing every pair on every tick.
//!
//! Entities and viewpoints each have an *anchor*, which is moved up to them when they stray by more than the slack.
//! A pair whose anchors are further than twice the slack from its threshold cannot cross it until one is moved, so
//! only the other pairs are watched.

use std::collections::BTreeMap;

use super::{Rules, Viewer, Viewers};
use crate::base::{EntityId, Map, Run, Slot, SlotSet, tidy};
use crate::schema::{FieldId, PAWN, Type};
use crate::store::Cell;
use crate::world::State;

type Point = [f64; 3];
type CellKey = [i64; 3];

/// Which coordinates of a position count towards distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// All of them.
    #[default]
    Xyz,
    /// The ground of a world where z is up.
    Xy,
    /// The ground of a world where y is up.
    Xz,
}

/// A place from which a client sees entities whose visibility is [`Distance`](crate::Visibility::Distance).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    source: Source,
    radius: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Pawn,
    Entity(EntityId),
    Fixed(Point),
}

impl Viewpoint {
    /// Wherever the client's pawn is. This is every client's one viewpoint at first.
    pub fn pawn() -> Viewpoint {
        Viewpoint { source: Source::Pawn, radius: None }
    }

    /// Wherever that entity is. It sees nothing while the entity has no position.
    pub fn of(entity: EntityId) -> Viewpoint {
        Viewpoint { source: Source::Entity(entity), radius: None }
    }

    /// A fixed place. For positions with two coordinates, leave zero the one that the [`Space`] ignores, or else z.
    pub fn at(position: [f64; 3]) -> Viewpoint {
        Viewpoint { source: Source::Fixed(position), radius: None }
    }

    /// How far it sees entities that have no radius of their own, in place of the server's `view_radius`.
    pub fn radius(self, radius: f64) -> Viewpoint {
        Viewpoint { radius: Some(radius), ..self }
    }

    pub(crate) fn is_valid(&self) -> bool {
        let finite = !matches!(self.source, Source::Fixed(point) if point.iter().any(|part| !part.is_finite()));
        finite && self.radius.is_none_or(Grid::is_radius)
    }
}

#[derive(Debug)]
pub(crate) struct Eye {
    viewpoint: Viewpoint,
    pub(crate) position: Option<Point>,
    /// None when everything in sight must be looked at again.
    anchor: Option<Point>,
    pub(super) near: SlotSet,
    watch: Vec<Slot>,
    watched: SlotSet,
}

impl Eye {
    pub(super) fn of_pawn() -> Eye {
        let (near, watched) = (SlotSet::default(), SlotSet::default());
        Eye { viewpoint: Viewpoint::pawn(), position: None, anchor: None, near, watch: Vec::new(), watched }
    }
}

impl Viewer {
    /// Each keeps what the viewpoint before it in the list had in sight, so a moving camera has hysteresis too.
    pub(crate) fn set_viewpoints(&mut self, viewpoints: &[Viewpoint]) {
        self.dirty.extend(self.eyes.iter().skip(viewpoints.len()).flat_map(|eye| eye.near.runs()));
        self.eyes.resize_with(viewpoints.len(), Eye::of_pawn);
        for (eye, viewpoint) in self.eyes.iter_mut().zip(viewpoints) {
            eye.anchor = eye.anchor.filter(|_| eye.viewpoint.radius == viewpoint.radius);
            eye.viewpoint = *viewpoint;
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    position: Point,
    anchor: Point,
    /// Zero if the viewpoint's counts.
    radius: f64,
    /// One more than its index in its cell, or zero if it is in none.
    member: u32,
    level: i16,
}

/// Entities whose radii are alike share a level, so that one that is seen from afar does not widen every search.
const NO_RADIUS: i16 = i16::MIN;

#[derive(Debug)]
pub(crate) struct Grid {
    space: Space,
    radius: f64,
    /// An entity in sight leaves at this many times its radius.
    leave_at: f64,
    slack: f64,
    /// The fields that are positions, out of the schema's first so many.
    fields: (Vec<FieldId>, usize),
    /// By slot.
    places: Vec<Place>,
    levels: BTreeMap<i16, Map<CellKey, Vec<(Slot, Point)>>>,
    moved: Vec<Run>,
    /// For this tick: each entity that was anchored again, with how far from its new anchor it may have been seen.
    anchored: Vec<(Slot, Point, f64)>,
    /// For this tick: each anchor of an eye, with its viewer and its index, sorted along x.
    lookouts: Vec<(Point, u32, u32)>,
}

fn squared(a: &Point, b: &Point) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

impl Grid {
    pub(crate) fn new(space: Space, radius: f64, hysteresis: f64) -> Grid {
        Grid {
            space,
            radius,
            leave_at: 1.0 + hysteresis,
            slack: radius / 50.0,
            fields: (Vec::new(), 0),
            places: Vec::new(),
            levels: BTreeMap::new(),
            moved: Vec::new(),
            anchored: Vec::new(),
            lookouts: Vec::new(),
        }
    }

    pub(crate) fn is_radius(radius: f64) -> bool {
        (1e-9..=1e30).contains(&radius)
    }

    pub(crate) fn default_radius(&self) -> f64 {
        self.radius
    }

    /// These may have moved, or gained or lost a position or the rule of distance.
    #[inline]
    pub(crate) fn moved(&mut self, run: Run) {
        if run.mask != 0 {
            self.moved.push(run);
        }
    }

    fn place_mut(&mut self, slot: Slot) -> &mut Place {
        if self.places.len() <= slot.0 as usize {
            self.places.resize(slot.0 as usize + 1, Place::default());
        }
        &mut self.places[slot.0 as usize]
    }

    pub(crate) fn set_radius(&mut self, slot: Slot, radius: Option<f64>) {
        if self.place_mut(slot).radius != radius.unwrap_or(0.0) {
            self.lift(slot);
            self.place_mut(slot).radius = radius.unwrap_or(0.0);
            self.moved(slot.run());
        }
    }

    /// The field that holds an entity's position.
    #[inline]
    pub(crate) fn cell(&self, state: &State, slot: Slot) -> Option<Cell> {
        self.fields.0.iter().find_map(|field| state.store.cell(slot, *field))
    }

    /// An entity's position, with only the coordinates that count.
    pub(crate) fn position(&self, state: &State, slot: Slot) -> Option<Point> {
        let cell = self.cell(state, slot)?;
        let Type::Array(item, len) = &state.schema.info(cell.field).def.ty else { return None };
        let lanes = state.store.column(cell.field).lanes(cell.row);
        let each = if lanes.len() == *len as usize { 1 } else { 2 };
        let part =
            |index: usize| lanes.get(index * each..(index + 1) * each).and_then(|lanes| item.restore_float(lanes));
        let (x, y) = (part(0)?, part(1)?);
        Some(part(2).map_or([x, y, 0.0], |z| self.project([x, y, z])))
    }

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
        let own = self.places.get(slot.0 as usize).map_or(0.0, |place| place.radius);
        let each = eyes.map(|(eye, from)| (squared(&from, &position).sqrt(), self.radius_for(own, eye)));
        each.min_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)))
    }

    fn radius_for(&self, own: f64, eye: &Eye) -> f64 {
        if own > 0.0 { own } else { eye.viewpoint.radius.unwrap_or(self.radius) }
    }

    fn cell_size(&self, level: i16) -> f64 {
        if level == NO_RADIUS { self.radius } else { 2f64.powi(level.into()) }
    }

    fn cell_of(point: &Point, size: f64) -> CellKey {
        point.map(|part| (part / size).floor() as i64)
    }

    /// Takes an entity out of its cell, and has the eyes that may have seen it look again.
    fn lift(&mut self, slot: Slot) {
        let Some(place) = self.places.get(slot.0 as usize).copied().filter(|place| place.member > 0) else { return };
        self.places[slot.0 as usize].member = 0;
        self.anchored.push((slot, place.anchor, place.radius));
        let key = Grid::cell_of(&place.anchor, self.cell_size(place.level));
        let Some(cells) = self.levels.get_mut(&place.level) else { return };
        let Some(members) = cells.get_mut(&key) else { return };
        members.swap_remove(place.member as usize - 1);
        match members.get(place.member as usize - 1) {
            Some((swapped, _)) => self.places[swapped.0 as usize].member = place.member,
            None if members.is_empty() => _ = cells.remove(&key),
            None => {}
        }
    }

    fn settle(&mut self, slot: Slot, position: Point) {
        let slack = self.slack;
        let place = self.place_mut(slot);
        place.position = position;
        if place.member > 0 && squared(&position, &place.anchor) <= slack * slack {
            return;
        }
        let (radius, is_step) =
            (place.radius, place.member > 0 && squared(&position, &place.anchor) <= 4.0 * slack * slack);
        self.lift(slot);
        if is_step {
            // The search round the new anchor is wide enough to cover the old one.
            self.anchored.pop();
        }
        let level = if radius > 0.0 { radius.max(slack).log2().ceil() as i16 } else { NO_RADIUS };
        let key = Grid::cell_of(&position, self.cell_size(level));
        let members = self.levels.entry(level).or_default().entry(key).or_default();
        members.push((slot, position));
        self.places[slot.0 as usize] =
            Place { position, anchor: position, radius, member: members.len() as u32, level };
        self.anchored.push((slot, position, radius));
    }

    /// The viewers have forgotten the slot already.
    pub(super) fn release(&mut self, slot: Slot) {
        if (slot.0 as usize) < self.places.len() {
            self.lift(slot);
            self.places[slot.0 as usize] = Place::default();
        }
    }

    /// Brings every eye's `near` up to date, and marks what changed as dirty for its viewer.
    pub(super) fn update(&mut self, state: &State, rules: &Rules, viewers: &mut Viewers) {
        let added = (self.fields.1..state.schema.fields.len()).map(|index| FieldId(index as u32));
        self.fields.0.extend(added.filter(|field| state.schema.info(*field).def.is_position));
        self.fields.1 = state.schema.fields.len();
        if self.fields.0.is_empty() {
            return self.moved.clear();
        }

        let mut moved = std::mem::take(&mut self.moved);
        tidy(&mut moved);
        for slot in moved.iter().flat_map(|run| run.slots()) {
            match self.position(state, slot).filter(|_| rules.ranged.contains(slot)) {
                Some(position) => self.settle(slot, position),
                None => self.lift(slot),
            }
        }
        self.lookouts.clear();
        let mut widest = 0f64;
        for (index, viewer) in (0..).zip(&mut viewers.all) {
            for (number, eye) in (0..).zip(&mut viewer.eyes) {
                let entity = |entity: EntityId| self.position(state, state.store.pages.slot(entity)?);
                let position = match eye.viewpoint.source {
                    Source::Pawn => state.link(viewer.controller, PAWN).and_then(entity),
                    Source::Entity(id) => entity(id),
                    Source::Fixed(point) => Some(self.project(point)),
                };
                let stirred = std::mem::replace(&mut eye.position, position) != position || !moved.is_empty();
                match eye.anchor.zip(position) {
                    Some((anchor, position)) if squared(&anchor, &position) <= self.slack * self.slack => {
                        if stirred {
                            self.check_watched(eye, &mut viewer.dirty);
                        }
                        widest = widest.max(self.radius_for(0.0, eye));
                        self.lookouts.push((anchor, index, number));
                    }
                    _ if position.is_none() && !stirred => {}
                    _ => self.look_round(eye, &mut viewer.dirty),
                }
            }
        }
        self.show_anchored(widest, viewers);
        moved.clear();
        self.moved = moved;
    }

    /// Decides one pair, and returns whether it must be watched.
    #[inline]
    fn decide(&self, eye: &mut Eye, slot: Slot, dirty: &mut Vec<Run>) -> bool {
        let place = &self.places[slot.0 as usize];
        let was_near = eye.near.contains(slot);
        let radius = self.radius_for(place.radius, eye);
        let threshold = |near: bool| if near { radius * self.leave_at } else { radius };
        let seen_from = eye.position.zip(eye.anchor).filter(|_| place.member > 0);
        let near = seen_from.is_some_and(|(from, _)| squared(&from, &place.position) <= threshold(was_near).powi(2));
        if near != was_near {
            eye.near.set(slot, near);
            dirty.push(slot.run());
        }
        // A little more than twice the slack, so that rounding cannot matter.
        let margin = 2.01 * self.slack;
        seen_from.is_some_and(|(_, anchor)| match (near, squared(&anchor, &place.anchor)) {
            (true, apart) => threshold(true) <= margin || apart >= (threshold(true) - margin).powi(2),
            (false, apart) => apart <= (threshold(false) + margin).powi(2),
        })
    }

    fn consider(&self, eye: &mut Eye, slot: Slot, dirty: &mut Vec<Run>) {
        if self.decide(eye, slot, dirty) && !eye.watched.contains(slot) {
            eye.watched.add(slot.run());
            eye.watch.push(slot);
        }
    }

    fn check_watched(&self, eye: &mut Eye, dirty: &mut Vec<Run>) {
        let mut watch = std::mem::take(&mut eye.watch);
        watch.retain(|slot| {
            let stays = self.decide(eye, *slot, dirty);
            if !stays {
                eye.watched.remove(slot.run());
            }
            stays
        });
        eye.watch = watch;
    }

    /// Anchors an eye where it is, and decides all that it saw or may now see.
    fn look_round(&self, eye: &mut Eye, dirty: &mut Vec<Run>) {
        eye.anchor = eye.position;
        eye.watch.drain(..).for_each(|slot| eye.watched.remove(slot.run()));
        for page in 0..self.places.len().div_ceil(64) as u32 {
            Run { page, mask: eye.near.page(page) }.slots().for_each(|slot| self.consider(eye, slot, dirty));
        }
        let Some(from) = eye.position else { return };
        for (&level, cells) in &self.levels {
            let size = self.cell_size(level);
            let reach = 2.01 * self.slack + if level == NO_RADIUS { self.radius_for(0.0, eye) } else { size };
            let mut visit = |members: &Vec<(Slot, Point)>| {
                for (slot, _) in members.iter().filter(|member| squared(&member.1, &from) <= reach * reach) {
                    if !eye.near.contains(*slot) {
                        self.consider(eye, *slot, dirty);
                    }
                }
            };
            let corner = |sign: f64| {
                let mut corner = Grid::cell_of(&from.map(|part| part + sign * reach), size);
                corner[2] = if self.space == Space::Xyz { corner[2] } else { 0 };
                corner
            };
            let (low, high) = (corner(-1.0), corner(1.0));
            if (0..3).map(|axis| high[axis] as f64 - low[axis] as f64 + 1.0).product::<f64>() > cells.len() as f64 {
                // The order does not matter: only sets come of it.
                cells.values().for_each(visit);
            } else {
                let columns = (low[0]..=high[0]).flat_map(|x| (low[1]..=high[1]).map(move |y| (x, y)));
                let keys = columns.flat_map(|(x, y)| (low[2]..=high[2]).map(move |z| [x, y, z]));
                keys.filter_map(|key| cells.get(&key)).for_each(&mut visit);
            }
        }
    }

    /// Shows each entity that was anchored again to the eyes that have not just looked round.
    fn show_anchored(&mut self, widest: f64, viewers: &mut Viewers) {
        if !self.anchored.is_empty() {
            self.lookouts.sort_unstable_by(|a, b| a.0[0].total_cmp(&b.0[0]));
        }
        for &(slot, anchor, radius) in &self.anchored {
            let reach = if radius > 0.0 { radius } else { widest } * self.leave_at + 4.02 * self.slack;
            let first = self.lookouts.partition_point(|lookout| lookout.0[0] < anchor[0] - reach);
            let strip = self.lookouts[first..].iter().take_while(|lookout| lookout.0[0] <= anchor[0] + reach);
            for &(_, viewer, eye) in strip.filter(|lookout| squared(&lookout.0, &anchor) <= reach * reach) {
                let viewer = &mut viewers.all[viewer as usize];
                self.consider(&mut viewer.eyes[eye as usize], slot, &mut viewer.dirty);
            }
        }
        self.anchored.clear();
    }
}
