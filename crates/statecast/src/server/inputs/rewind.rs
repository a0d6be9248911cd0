//! Lag compensation: reading the store's recent past as one client's screen showed it.

use super::Queue;
use crate::base::{ClientId, EntityId, Error, ErrorKind, Moment, Slot, Tick};
use crate::schema::{ComponentId, Layout, Replicate, Type};
use crate::server::Server;
use crate::store::{Cell, WINDOW};
use crate::wire::{Aim, Input};
use crate::world::{Component, FieldKey, Sample};

/// The world as a client saw it when it made its input for the current tick. It only reads, so nothing needs undoing.
///
/// Interpolated fields are blended as they were on the screen. What the client predicts is read as it is now, since
/// that is what it showed. Text, bytes and collections have no past, and read as they are now too.
#[derive(Clone, Copy, Debug)]
pub struct Rewind<'a> {
    server: &'a Server,
    queue: Option<&'a Queue>,
    aims: &'a [Aim],
    moment: Moment,
    oldest: Tick,
    is_limited: bool,
}

/// That share of the way from one tick to another.
#[derive(Clone, Copy, Debug)]
struct Span(Tick, Tick, f64);

/// Lag compensation.
impl Server {
    /// The world as a client saw it when it made its input for the current tick, but no further back than the
    /// settings' [`max_rewind`](crate::ServerSettings::max_rewind). For a missing input it assumes the last one's lag.
    pub fn rewind(&self, client: ClientId) -> Result<Rewind<'_>, Error> {
        let (queue, now) = (self.peers.session(client)?.inputs.as_deref(), self.current_tick());
        let on_time = queue.and_then(|queue| queue.on_time(now));
        let input = on_time.or(queue.and_then(Queue::last).map(|last| last.1));
        // Whole ticks, and never more than the limit.
        let reach = ((self.settings.max_rewind.as_secs_f64() * self.tick_rate() + 1e-9) as u64).min(WINDOW).min(now.0);
        let lag = input.map_or(0.0, |input| f64::from(input.lag) / Input::TICK);
        Ok(Rewind {
            server: self,
            queue,
            aims: on_time.map_or(&[], |input| &input.aims),
            moment: Moment::new(now, self.tick_rate()).plus_ticks(-lag.min(reach as f64)),
            oldest: Tick(now.0 - reach),
            is_limited: lag > reach as f64,
        })
    }
}

impl Rewind<'_> {
    /// The moment that it reads. An entity with a lower send rate was shown, and is read, a little earlier.
    pub fn moment(&self) -> Moment {
        self.moment
    }

    /// Whether the client's screen was further back than the limit, so that this is not what it saw.
    pub fn is_limited(&self) -> bool {
        self.is_limited
    }

    /// A component as it was shown. It is an error if the entity or the component is gone, or had yet to be.
    pub fn get<T: Component>(&self, entity: EntityId) -> Result<T, Error> {
        let world = self.server.world();
        let (cell, span) = self.find(entity, world.component_id::<T>()?)?;
        world.read_sampled(entity, &|field| self.sample(Cell { field, ..cell }, span))
    }

    /// One field as it was shown.
    pub fn get_field<F: FieldKey>(&self, entity: EntityId, field: F) -> Result<F::Value, Error> {
        let (schema, field) = (self.server.world().schema(), field.id(self.server.world())?);
        let (cell, span) = self.find(entity, schema.info(field).component)?;
        let value = self.sample(Cell { field, ..cell }, span).into_value(&schema.info(field).def);
        let unfit = || Error::new(ErrorKind::WrongType, "its value does not fit this type").about(schema.title(field));
        F::Value::from_value(&value).ok_or_else(unfit)
    }

    /// Every entity that had a component then and still has, whether or not the client could see it.
    pub fn iter<T: Component>(&self) -> impl Iterator<Item = (EntityId, T)> {
        let (store, component) = (&self.server.world().state.store, self.server.world().component_id::<T>().ok());
        let runs = component.into_iter().flat_map(|component| store.holders(component));
        let slots = runs.flat_map(|run| run.only(store.pages.alive.page(run.page)).slots());
        slots.map(|slot| store.pages.id(slot)).filter_map(|entity| Some((entity, self.get(entity).ok()?)))
    }

    /// The component's presence, and when it is to be read.
    fn find(&self, entity: EntityId, component: ComponentId) -> Result<(Cell, Span), Error> {
        let state = &self.server.world().state;
        let (slot, info) = (state.slot(entity)?, state.schema.component_info(component));
        let (cell, span) = (state.cell(slot, info.presence())?, self.span(entity, slot, component));
        let then = if span.2 < 1.0 { span.0 } else { span.1 };
        let is_unborn = state.store.pages.unborn.contains(slot) && then < state.store.now;
        if is_unborn || self.server.replicator.inputs.is_born_after(entity, then) {
            return Err(Error::new(ErrorKind::NoEntity, format_args!("entity {entity} was spawned after tick {then}")));
        }
        if state.store.column(cell.field).lanes_at(cell.row, then) == [0] {
            let text = format_args!("entity {entity} had no `{}` at tick {then}", info.def.name);
            return Err(Error::new(ErrorKind::NoComponent, text));
        }
        Ok((cell, span))
    }

    fn span(&self, entity: EntityId, slot: Slot, component: ComponentId) -> Span {
        let (state, now) = (&self.server.world().state, self.server.current_tick());
        if self.queue.is_some_and(|queue| queue.predicted.contains(&entity)) {
            return Span(now, now, 0.0);
        }
        let before = |tick: Tick, ticks: u64| Tick(tick.0.saturating_sub(ticks));
        if let Some(aim) = self.aims.iter().find(|aim| aim.entity == entity) {
            let (to, share) = (before(now, aim.to.into()), f64::from(aim.share) / Aim::WHOLE);
            let from = before(to, aim.gap.into());
            // A screen shows nothing beyond the present, so one that claims to is not believed, nor one past the limit.
            if from >= self.oldest && f64::from(aim.gap) * (share - 1.0) <= f64::from(aim.to) {
                return Span(from, to, share);
            }
        }
        let def = &state.schema.component_info(component).def;
        let interval = self.server.replicator.pacing.interval_of(slot, def.rate);
        let moment = self.moment.plus_ticks(if def.is_interpolated() { 1.0 - interval as f64 } else { 0.0 });
        let from = before(moment.tick(), moment.tick().0 % interval);
        if from < self.oldest {
            let tick = moment.tick().max(self.oldest);
            return Span(tick, tick, 0.0);
        }
        let share = ((moment.tick().0 - from.0) as f64 + moment.fraction()) / interval as f64;
        Span(from, Tick(from.0 + interval).min(now), share)
    }

    fn sample(&self, cell: Cell, Span(from, to, share): Span) -> Sample {
        let state = &self.server.world().state;
        let (info, column) = (state.schema.info(cell.field), state.store.column(cell.field));
        if !matches!(info.layout, Layout::Lanes(_)) || info.def.ty == Type::Trigger {
            return Sample::Value(state.value(cell));
        }
        let at = |tick| info.def.ty.restore(column.lanes_at(cell.row, tick));
        match column.forced(cell.row) {
            // A teleport is not a path.
            Some(tick) if from < tick && tick <= to => Sample::Value(at(if share < 1.0 { from } else { to })),
            _ => Sample::Between(at(from), at(to), share),
        }
    }
}
