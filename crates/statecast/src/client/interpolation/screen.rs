//! What is on the screen: tracks where there are any, and the world for all the rest.

use super::series::Cursor;
use super::track::{Stage, Track};
use super::{Interpolator, has_draft};
use crate::base::limits::MAX_ANCESTORS;
use crate::base::{EntityId, Order};
use crate::client::prediction::Stepper;
use crate::ready::Placement;
use crate::schema::{ComponentId, FieldId, PARENT, Value};
use crate::world::{Sample, State};

#[derive(Clone, Copy, Debug)]
pub(super) struct Screen<'a> {
    interpolator: &'a Interpolator,
    state: &'a State,
    stepper: Option<&'a Stepper>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(interpolator: &'a Interpolator, state: &'a State) -> Screen<'a> {
        Screen { interpolator, state, stepper: None }
    }

    /// Has it show predicted entities between their steps.
    pub(super) fn with(self, stepper: &'a Stepper) -> Screen<'a> {
        Screen { stepper: Some(stepper), ..self }
    }

    /// A field of a predicted entity.
    pub(super) fn predicted(self, entity: EntityId, field: FieldId) -> Option<Sample> {
        self.stepper?.sample(self.state, entity, field)
    }

    /// An entity's track, unless it is shown as the world has it.
    pub(super) fn track(self, entity: EntityId) -> Option<(&'a Track, Cursor)> {
        self.remembered(entity).filter(|(track, _)| track.stage != Stage::Gone)
    }

    /// The same, or that of an entity that has lately gone.
    fn remembered(self, entity: EntityId) -> Option<(&'a Track, Cursor)> {
        let track = self.interpolator.tracks.get(&entity).filter(|_| !has_draft(self.state, entity))?;
        // One that was torn off has gone, and is the world's again.
        let is_local = track.stage == Stage::Gone && self.state.store.pages.slot(entity).is_some();
        (!is_local).then(|| (track, track.cursor(self.interpolator.view_or_start())))
    }

    /// The track that a component is read from, if it is read from one.
    pub(super) fn track_of(self, entity: EntityId, component: ComponentId) -> Option<(&'a Track, Cursor)> {
        self.interpolator.is_interpolated(component).then(|| self.track(entity)).flatten()
    }

    pub(super) fn is_shown(self, entity: EntityId) -> bool {
        match self.track(entity) {
            Some((track, _)) => track.stage == Stage::Shown,
            None => self.state.store.pages.slot(entity).is_some(),
        }
    }

    /// The entities that have left the world and are still shown.
    pub(super) fn lingering(self) -> impl Iterator<Item = EntityId> {
        let tracks = self.interpolator.tracks.iter().filter(|(_, track)| track.stage == Stage::Shown && !track.is_here);
        let mut all: Vec<_> =
            tracks.map(|(id, _)| *id).filter(|id| self.state.store.pages.slot(*id).is_none()).collect();
        all.order_unstable();
        all.into_iter()
    }

    pub(super) fn parent(self, entity: EntityId) -> Option<EntityId> {
        match self.remembered(entity) {
            Some((track, _)) => track.shown_parent.0,
            None => self.state.link(self.state.store.pages.slot(entity)?, PARENT),
        }
    }

    /// Where an entity is shown within its parent, if it has a transform.
    fn local(self, entity: EntityId) -> Option<Placement> {
        let (schema, fields) = (&self.state.schema, self.interpolator.transform?);
        match self.remembered(entity).filter(|_| self.interpolator.is_interpolated(fields.component)) {
            Some((track, cursor)) => track.has(schema, fields.component, cursor).then(|| {
                Placement::read(fields, |field| track.sample(schema, field, cursor).into_value(&schema.info(field).def))
            }),
            None if self.predicted(entity, fields.translation).is_some() => Some(Placement::read(fields, |field| {
                self.predicted(entity, field).map_or(Value::Nil, |sample| sample.into_value(&schema.info(field).def))
            })),
            None => self.state.placement(fields, self.state.store.pages.slot(entity)?),
        }
    }

    /// Where an entity is shown in the world. Entities are at different moments, so the chain may briefly be a cycle.
    pub(super) fn global(self, entity: Option<EntityId>) -> Placement {
        let above = |link: &EntityId| self.parent(*link).filter(|parent| Some(*parent) != entity);
        let chain = std::iter::successors(entity, above).take(MAX_ANCESTORS + 1);
        Placement::compose(chain.filter_map(|link| self.local(link)))
    }
}
