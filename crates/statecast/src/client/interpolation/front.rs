//! How a game reads what to draw.

use std::time::Duration;

use super::series::{Cursor, Span};
use super::track::{Stage, Track};
use super::{Interpolator, Screen};
use crate::base::{EntityId, Error, ErrorKind, Moment, Tick};
use crate::client::Client;
use crate::ready::Transform;
use crate::schema::{ComponentId, FieldId, Replicate, Value};
use crate::world::{Component, FieldKey, Sample, misfit};

/// What to draw. All of it moves on in [`tick`](Client::tick), and stands still between two.
impl Client {
    fn interpolator(&self) -> &Interpolator {
        &self.connection.replica.interpolator
    }

    fn screen(&self) -> Screen<'_> {
        Screen::new(self.interpolator(), &self.world.state).with(&self.connection.stepper)
    }

    /// A component as it is to be drawn now.
    ///
    /// If any of its fields is interpolated, all are read at the entity's [moment](Self::shown_moment_of): from its
    /// first values while it is not yet [shown](Self::is_shown), and for a little while after it has left the world.
    /// Those of a predicted entity are between its last two steps, plus what is left of any correction. Any other
    /// component, and any other entity that this client writes to, read as in the [world](Self::world).
    ///
    /// ```
    /// use statecast::{Client, Error, Replicate};
    ///
    /// #[derive(Replicate, Default)]
    /// struct Body {
    ///     #[net(precision = 0.01, interpolate)]
    ///     position: [f32; 3],
    /// }
    ///
    /// fn positions(client: &Client) -> Vec<[f32; 3]> {
    ///     client.shown_iter::<Body>().map(|(_, body)| body.position).collect()
    /// }
    /// ```
    pub fn shown<T: Component>(&self, entity: EntityId) -> Result<T, Error> {
        let Ok(component) = self.world.component_id::<T>() else { return self.world.get(entity) };
        match self.shown_track(entity, component)? {
            Some((track, cursor)) => {
                self.world.read_sampled(entity, &|field| track.sample(self.world.schema(), field, cursor))
            }
            None => {
                let (plain, screen) = (self.world.get(entity)?, self.screen());
                if screen.predicted(entity, self.world.schema().component_info(component).presence()).is_none() {
                    return Ok(plain);
                }
                self.world
                    .read_sampled(entity, &|field| screen.predicted(entity, field).unwrap_or(Sample::Value(Value::Nil)))
            }
        }
    }

    /// Every entity that is [shown](Self::is_shown) with a component, and that component as it is to be drawn.
    pub fn shown_iter<T: Component>(&self) -> impl Iterator<Item = (EntityId, T)> {
        let component = self.world.component_id::<T>().ok();
        self.shown_entities()
            .filter(move |entity| component.is_some_and(|component| self.shows_component(*entity, component)))
            .filter_map(|entity| Some((entity, self.shown(entity).ok()?)))
    }

    /// Whether an entity has a component as it is shown.
    pub fn shows_component(&self, entity: EntityId, component: ComponentId) -> bool {
        match self.screen().track_of(entity, component) {
            Some((track, cursor)) => track.has(self.world.schema(), component, cursor),
            None => self.world.components(entity).any(|has| has == component),
        }
    }

    /// One field as it is to be drawn now. One that the game blends itself is given as the earlier of its
    /// [two values](Self::shown_between).
    pub fn shown_field<F: FieldKey>(&self, entity: EntityId, field: F) -> Result<F::Value, Error> {
        let (id, schema) = (field.id(&self.world)?, self.world.schema());
        let Some((track, cursor)) = self.shown_track(entity, schema.info(id).component)? else {
            return match self.screen().predicted(entity, id) {
                Some(sample) => self.typed(entity, id, &sample.into_value(&schema.info(id).def)),
                None => self.world.get_field(entity, field),
            };
        };
        self.typed(entity, id, &track.sample(schema, id, cursor).into_value(&schema.info(id).def))
    }

    /// The two values that a field is shown between, and how far from the first to the second, for a game that blends
    /// them itself. At rest they are equal. The fraction passes 1 only for a field that statecast extrapolates.
    pub fn shown_between<F: FieldKey>(&self, entity: EntityId, field: F) -> Result<(F::Value, F::Value, f64), Error> {
        let (id, schema) = (field.id(&self.world)?, self.world.schema());
        let (def, track) = (&schema.info(id).def, self.shown_track(entity, schema.info(id).component)?);
        let span = track.and_then(|(track, cursor)| Some(track.series(id)?.span(def.interpolation, cursor)));
        match span.map(|span: Span| span.sample(def)).or_else(|| self.screen().predicted(entity, id)) {
            Some(Sample::Between(from, to, share)) => {
                Ok((self.typed(entity, id, &from)?, self.typed(entity, id, &to)?, share))
            }
            _ => Ok((self.shown_field(entity, field)?, self.shown_field(entity, field)?, 0.0)),
        }
    }

    fn typed<T: Replicate>(&self, entity: EntityId, field: FieldId, value: &Value) -> Result<T, Error> {
        T::from_value(value).ok_or_else(|| misfit(self.world.schema(), field, entity))
    }

    fn shown_track(&self, entity: EntityId, component: ComponentId) -> Result<Option<(&Track, Cursor)>, Error> {
        match self.screen().track_of(entity, component) {
            Some((track, cursor)) if !track.has(self.world.schema(), component, cursor) => {
                let name = &self.world.schema().component_info(component).def.name;
                let text = format_args!("entity {entity} has no `{name}` at the moment that is shown");
                Err(Error::new(ErrorKind::NoComponent, text))
            }
            found => Ok(found),
        }
    }

    /// Whether an entity is to be drawn. One with an interpolated component is from its
    /// [`ShownEvent::Appeared`](super::ShownEvent::Appeared) to its `Disappeared`, and any other while it is here.
    pub fn is_shown(&self, entity: EntityId) -> bool {
        self.screen().is_shown(entity)
    }

    /// Every entity that is to be drawn.
    pub fn shown_entities(&self) -> impl Iterator<Item = EntityId> {
        self.world.entities().filter(|entity| self.is_shown(*entity)).chain(self.screen().lingering())
    }

    /// The parent that an entity is to be drawn under, and that its shown [`Transform`] is relative to.
    pub fn shown_parent(&self, entity: EntityId) -> Option<EntityId> {
        self.screen().parent(entity)
    }

    /// Where an entity with a [`Transform`] is to be drawn in the world: its own, within those of its shown ancestors.
    pub fn shown_global_transform(&self, entity: EntityId) -> Result<Transform, Error> {
        self.shown::<Transform>(entity).map(|_| self.screen().global(Some(entity)).into())
    }

    /// The moment of the server's that is being shown. It never goes back. `None` until the client is connected.
    pub fn shown_moment(&self) -> Option<Moment> {
        self.interpolator().playhead.shown()
    }

    /// The moment at which one entity is shown. One that is sent every `n` ticks is shown `n - 1` ticks later than the
    /// rest, which is to say at an earlier moment.
    pub fn shown_moment_of(&self, entity: EntityId) -> Option<Moment> {
        let shown = self.shown_moment()?;
        Some(self.screen().track(entity).map_or(shown, |(_, cursor)| cursor.moment))
    }

    /// The two ticks whose values an interpolated entity is shown between, and how far from the first to the second.
    /// They are further apart after a loss, and equal at rest. The fraction passes 1 when it extrapolates.
    pub fn shown_ticks(&self, entity: EntityId) -> Option<(Tick, Tick, f64)> {
        self.screen().track(entity).map(|(track, cursor)| track.ticks(self.world.schema(), cursor))
    }

    /// Whether an entity was in motion and has run out of samples, so that what is shown of it is a guess.
    pub fn is_starved(&self, entity: EntityId) -> bool {
        self.screen().track(entity).is_some_and(|(track, cursor)| {
            track.stage == Stage::Shown && track.is_here && track.is_open && cursor.moment.ticks_after(track.last) > 0.0
        })
    }

    /// How long after their mean arrival ticks are shown. It adapts to jitter and loss.
    pub fn interpolation_delay(&self) -> Duration {
        self.interpolator().delay()
    }
}
