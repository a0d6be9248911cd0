//! Shows the server's entities a little late, and so smoothly.
//!
//! The replica holds what is newest. For each entity with an interpolated component, a *track* beside it holds the
//! values that are still to be shown. Tracks are kept by id and own their values, so they outlive a despawn, a slot and
//! a lost connection. Nothing is worked out for a frame until the game reads it.

mod coverage;
mod event;
mod front;
mod pace;
mod playhead;
mod screen;
mod series;
mod settings;
mod track;

use std::collections::VecDeque;
use std::time::Duration;

use coverage::Coverage;
pub use event::ShownEvent;
use playhead::Playhead;
use screen::Screen;
pub use settings::InterpolationSettings;
use track::{Record, Stage, Track, View};

use super::ClientEvent;
use super::timeline::Clock;
use crate::base::limits::MAX_ANCESTORS;
use crate::base::{EntityId, Map, Moment, Order, Slot, Tick, Time};
use crate::bits::Malformed;
use crate::ready::TransformFields;
use crate::schema::{ComponentId, Schema};
use crate::wire::{Form, Header, Welcome};
use crate::world::{State, WorldEvent};

/// The seconds over which an entity eases into its place under a new parent.
const BOARDING: f64 = 0.25;

#[derive(Debug)]
struct Pending {
    tick: Tick,
    event: ShownEvent,
    /// For a change of parent: it came with a teleport.
    is_jump: bool,
}

#[derive(Debug, Default)]
pub(super) struct Interpolator {
    settings: InterpolationSettings,
    /// By component, as far as the last that is interpolated, and how many have been looked at.
    interpolated: (Vec<bool>, usize),
    transform: Option<TransformFields>,
    /// The server sends on every so many ticks.
    every: u64,
    coverage: Coverage,
    playhead: Playhead,
    tracks: Map<EntityId, Track>,
    /// The tracks that are open, and those that have begun in this step.
    open: Vec<EntityId>,
    begun: Vec<(EntityId, Tick)>,
    /// What is still to be shown, as it arrived, and whether any of it is of an entity that is shown at once.
    pending: VecDeque<Pending>,
    is_hurried: bool,
    /// Tracks that have ended. They are kept a while, since a child that is shown later may hang from one.
    ended: VecDeque<(Moment, EntityId)>,
    footprint: usize,
    components: Vec<ComponentId>,
}

/// Whether this client writes to an entity, and so shows its own values.
fn has_draft(state: &State, entity: EntityId) -> bool {
    state.store.pages.slot(entity).is_some_and(|slot| state.face(slot) != slot)
}

/// Taking in packets.
impl Interpolator {
    pub(super) fn new(settings: InterpolationSettings) -> Interpolator {
        Interpolator { settings, ..Interpolator::default() }
    }

    /// Whether the schema has anything to interpolate.
    pub(super) fn is_in_use(&self) -> bool {
        !self.interpolated.0.is_empty()
    }

    fn is_interpolated(&self, component: ComponentId) -> bool {
        self.interpolated.0.get(component.0 as usize) == Some(&true)
    }

    fn view(&self) -> Option<View> {
        let shown = self.playhead.shown()?;
        Some(View { shown, reach: self.settings.extrapolation.as_secs_f64() * shown.tick_rate() })
    }

    /// Before the first frame, everything is still to be shown.
    fn view_or_start(&self) -> View {
        self.view().unwrap_or(View { shown: Moment::new(Tick(0), 1.0), reach: 0.0 })
    }

    pub(super) fn begin(&mut self, welcome: &Welcome) {
        self.every = welcome.every;
    }

    /// Before the records of a packet that is not late.
    pub(super) fn begin_packet(&mut self, header: &Header) {
        self.coverage.begin(header, if self.open.is_empty() { 0 } else { self.every });
    }

    fn follow_schema(&mut self, schema: &Schema) {
        let (flags, known) = &mut self.interpolated;
        for (index, info) in schema.components.iter().enumerate().skip(*known) {
            if info.def.is_interpolated() {
                flags.resize(index, false);
                flags.push(true);
                self.transform = TransformFields::find(schema);
            }
        }
        *known = schema.components.len();
    }

    /// After a block has been applied.
    pub(super) fn record(
        &mut self,
        state: &State,
        form: Form,
        slots: impl Iterator<Item = Slot>,
        memory: usize,
    ) -> Result<(), Malformed> {
        if !state.schema.interpolates {
            return Ok(());
        }
        self.follow_schema(&state.schema);
        for slot in slots {
            let entity = state.store.pages.id(slot);
            if !matches!(form, Form::Leave(_)) {
                self.record_one(state, slot, form.baseline(state.store.now));
            }
            if let Some(track) = self.tracks.get_mut(&entity).filter(|_| state.store.pages.used.contains(slot)) {
                track.had_draft = state.face(slot) != slot;
                self.is_hurried |= track.had_draft && self.pending.back().is_some_and(|it| it.event.entity() == entity);
            }
            if self.footprint + self.pending.len() * size_of::<Pending>() > memory {
                return Err(Malformed("what is still to be shown is larger than this client's `memory_limit`"));
            }
        }
        Ok(())
    }

    fn record_one(&mut self, state: &State, slot: Slot, baseline: Option<Tick>) {
        let (entity, tick, view) = (state.store.pages.id(slot), state.store.now, self.view_or_start());
        let mut components = std::mem::take(&mut self.components);
        components.clear();
        components.extend(state.store.components(slot).filter(|component| self.is_interpolated(*component)));
        if self.tracks.get(&entity).is_some_and(|track| track.stage == Stage::Gone) {
            self.forget(entity);
        }
        let relative = self.transform.map(|fields| fields.component);
        let record = Record { state, slot, components: &components, relative, baseline, coverage: &self.coverage };
        if !components.is_empty() && !self.tracks.contains_key(&entity) {
            // One that gains its first interpolated component, or that this client made, is on the screen already.
            let is_new = state.store.pages.unborn.contains(slot) && state.face(slot) == slot;
            let rates = components.iter().map(|component| state.schema.component_info(*component).def.rate);
            let interval = |rate: f64| (view.shown.tick_rate() / rate - 1e-9).ceil().min(1e9) as u64;
            let interval = rates.map(|rate| rate.map_or(1, interval)).min().unwrap_or(1).max(1);
            let interval = interval.checked_next_multiple_of(self.every).unwrap_or(interval);
            let track = Track::new(&record, if is_new { Stage::Coming } else { Stage::Shown }, interval);
            self.footprint += track.footprint();
            self.tracks.insert(entity, track);
        }
        if let Some(track) = self.tracks.get_mut(&entity) {
            let (size, was_open) = (track.footprint(), track.is_open);
            if !track.is_here {
                track.appearances += 1;
                self.begun.push((entity, tick));
            }
            let news = track.add(&record, view);
            self.footprint = self.footprint + track.footprint() - size;
            self.open.extend((track.is_open && !was_open).then_some(entity));
            let parent = news.parents.map(|(old, new)| ShownEvent::ParentChanged { entity, old, new });
            let events = parent.into_iter().chain(news.is_teleport.then_some(ShownEvent::Teleported { entity }));
            self.pending.extend(events.map(|event| Pending { tick: track.last, event, is_jump: news.is_teleport }));
        }
        self.components = components;
    }

    /// After the packet that made its tick whole. What it left out has stopped.
    pub(super) fn complete_tick(&mut self, schema: &Schema, settled: bool) {
        self.coverage.complete(settled);
        let view = self.view_or_start();
        self.open.retain(|entity| {
            let Some(track) = self.tracks.get_mut(entity).filter(|track| track.is_open) else { return false };
            if self.coverage.has_passed_over(track.last, track.pace.interval()) {
                let size = track.footprint();
                track.close(schema, view);
                self.footprint = self.footprint + track.footprint() - size;
            }
            track.is_open
        });
        // A track that stopped and started again between two whole ticks is listed twice.
        if self.open.len() > self.tracks.len() {
            self.open.order_unstable();
            self.open.dedup();
        }
    }

    /// Schedules what a step brought, whose events are those from `first` on.
    pub(super) fn finish_step(&mut self, state: &State, events: &mut VecDeque<ClientEvent>, first: usize) {
        if self.tracks.is_empty() {
            return;
        }
        let depth =
            |entity| state.store.pages.slot(entity).map(|slot| state.graph.parents.chain(slot).take(MAX_ANCESTORS));
        let mut begun = std::mem::take(&mut self.begun);
        begun.order_by_cached_key(|(entity, _)| (depth(*entity).map(Iterator::count), *entity));
        begun.into_iter().for_each(|(entity, tick)| self.schedule(state, tick, ShownEvent::Appeared { entity }));
        for event in events.range(first..) {
            let ClientEvent::World(event) = event else { continue };
            let Some(track) = self.tracks.get_mut(&event.entity()).filter(|track| track.is_here) else { continue };
            let last = track.last;
            match *event {
                WorldEvent::Disappeared { entity, reason } => {
                    track.is_here = false;
                    self.schedule(state, self.coverage.newest().max(last), ShownEvent::Disappeared { entity, reason });
                }
                WorldEvent::Triggered { entity, field, times }
                    if self.is_interpolated(state.schema.info(field).component) =>
                {
                    self.schedule(state, last, ShownEvent::Triggered { entity, field, times });
                }
                _ => {}
            }
        }
        if std::mem::take(&mut self.is_hurried) {
            self.release(state, self.pending.len(), events, |_, _| false);
        }
    }

    fn schedule(&mut self, state: &State, tick: Tick, event: ShownEvent) {
        self.is_hurried |= self.is_prompt(state, event.entity());
        self.pending.push_back(Pending { tick, event, is_jump: false });
    }

    /// Whether an entity is, or until its end was, shown from its draft, so that nothing about it is to wait.
    fn is_prompt(&self, state: &State, entity: EntityId) -> bool {
        has_draft(state, entity) || self.tracks.get(&entity).is_some_and(|track| track.had_draft && !track.is_here)
    }

    fn forget(&mut self, entity: EntityId) {
        self.footprint -= self.tracks.remove(&entity).map_or(0, |track| track.footprint());
    }
}

/// Letting time pass.
impl Interpolator {
    /// Moves the moment shown, and raises the events that it passes.
    pub(super) fn advance(&mut self, state: &State, clock: &Clock, now: Time, events: &mut VecDeque<ClientEvent>) {
        self.playhead.advance(now, clock, self.coverage.awaited.take(), &self.settings);
        let Some(shown) = self.playhead.shown() else { return };
        let reached = self.pending.iter().take_while(|pending| pending.tick <= shown.tick()).count();
        self.release(state, reached, events, |track, tick| track.pace.moment(shown).tick() >= tick);
        while let Some((_, entity)) = self.ended.pop_front_if(|ended| shown.seconds_since(ended.0) > pace::MAX_LAG) {
            if self.tracks.get(&entity).is_some_and(|track| track.stage == Stage::Gone) {
                self.forget(entity);
            }
        }
    }

    /// The connection is over: raises all that is still to be shown, and leaves the world to speak for itself.
    pub(super) fn end(&mut self, state: &State, events: &mut VecDeque<ClientEvent>) {
        self.release(state, self.pending.len(), events, |_, _| true);
        (self.tracks, self.open, self.ended, self.footprint) = Default::default();
    }

    /// Whether a tick has been shown: of an entity, or of the world.
    pub(super) fn has_shown(&self, state: &State, entity: Option<EntityId>, tick: Tick) -> bool {
        let Some(shown) = self.playhead.shown() else { return false };
        match entity.and_then(|entity| Some((entity, self.tracks.get(&entity)?))) {
            Some((entity, track)) => has_draft(state, entity) || track.pace.moment(shown).tick() >= tick,
            None => shown.tick() >= tick,
        }
    }

    pub(super) fn delay(&self) -> Duration {
        self.playhead.delay()
    }

    /// Raises those of the first `count` pending events that are due.
    fn release(
        &mut self,
        state: &State,
        count: usize,
        events: &mut VecDeque<ClientEvent>,
        is_due: impl Fn(&Track, Tick) -> bool,
    ) {
        let mut waiting = Vec::new();
        for _ in 0..count {
            let Some(pending) = self.pending.pop_front() else { break };
            let entity = pending.event.entity();
            let Some(track) = self.tracks.get(&entity) else { continue };
            if is_due(track, pending.tick) || self.is_prompt(state, entity) {
                events.extend(self.show(state, pending).map(ClientEvent::Shown));
            } else {
                waiting.push(pending);
            }
        }
        waiting.into_iter().rev().for_each(|pending| self.pending.push_front(pending));
    }

    fn show(&mut self, state: &State, Pending { event, is_jump, .. }: Pending) -> Option<ShownEvent> {
        let (entity, view) = (event.entity(), self.view_or_start());
        // Where it is on the screen, as seen from the parent that it is about to have.
        let place = match event {
            ShownEvent::ParentChanged { new, .. } if !is_jump => {
                let screen = Screen::new(self, state);
                screen.global(Some(entity)).relative_to(screen.global(new))
            }
            _ => None,
        };
        let track = self.tracks.get_mut(&entity)?;
        match event {
            ShownEvent::Appeared { .. } => (track.stage, track.appearances) = (Stage::Shown, track.appearances - 1),
            ShownEvent::Disappeared { .. } => {
                track.stage = if track.appearances > 0 { Stage::Coming } else { Stage::Gone };
                self.ended.push_back((view.shown, entity));
            }
            ShownEvent::ParentChanged { new, .. } => {
                track.shown_parent = (new, track.shown_parent.1.saturating_add(1));
                let (size, cursor) = (track.footprint(), track.cursor(view));
                let places = place.filter(|_| track.stage == Stage::Shown).zip(self.transform);
                for (field, value) in places.into_iter().flat_map(|(place, fields)| place.values(fields)) {
                    if let Some(series) = track.series_mut(field) {
                        series.fade_from(&state.schema.info(field).def, cursor, value, BOARDING);
                    }
                }
                self.footprint = self.footprint + track.footprint() - size;
            }
            ShownEvent::Teleported { .. } | ShownEvent::Triggered { .. } => {}
        }
        (track.stage == Stage::Shown || matches!(event, ShownEvent::Disappeared { .. })).then_some(event)
    }
}
