//! One predicted entity and its recent past.

use std::collections::VecDeque;

use super::smoothing::{Fades, Timing};
use super::snapshot::{Rules, Snapshot};
use crate::base::{Slot, Tick};
use crate::schema::{FieldId, Value};
use crate::world::{Sample, State};

#[derive(Debug)]
pub(super) struct Track {
    /// Where the server's values are. A stand-in has none.
    pub(super) home: Option<Slot>,
    pub(super) face: Slot,
    /// The newest tick at which it has been held against the server.
    pub(super) checked: Tick,
    /// A step spawned it, so before its first state it was nothing.
    pub(super) is_spawned: bool,
    /// One for each tick from `first` to the last that was stepped. There is always one.
    states: VecDeque<Snapshot>,
    first: Tick,
    /// What it was before the rollback that is under way.
    before: Option<Snapshot>,
    has_teleported: bool,
    fades: Fades,
}

impl Track {
    /// Takes the face's values to be those of `tick`.
    pub(super) fn new(state: &State, (home, face): (Option<Slot>, Slot), tick: Tick, rules: &Rules) -> Track {
        let (states, fades) = ([Snapshot::take(state, face, rules, None)].into(), Fades::default());
        let is_spawned = home.is_none();
        Track { home, face, checked: tick, is_spawned, states, first: tick, before: None, has_teleported: false, fades }
    }

    /// Keeps the result of the next tick's step.
    pub(super) fn record(&mut self, state: &mut State, rules: &Rules) {
        let mut snapshot = Snapshot::take(state, self.face, rules, self.states.back());
        let forced =
            state.store.cells(self.face).filter(|cell| state.store.column(cell.field).forced(cell.row).is_some());
        for cell in forced.collect::<Vec<_>>() {
            snapshot.has_jumped |= state.schema.info(cell.field).def.interpolation.blends();
            state.store.unforce(cell);
        }
        if snapshot.has_jumped {
            self.fades.clear();
        }
        self.states.push_back(snapshot);
    }

    /// Makes sure that there is a state for `tick`, and returns its place.
    fn reach(&mut self, tick: Tick) -> usize {
        while self.first > tick {
            let earlier = self.states.front().filter(|_| !self.is_spawned).cloned().unwrap_or_default();
            self.states.push_front(earlier);
            self.first.0 -= 1;
        }
        ((tick.0 - self.first.0) as usize).min(self.states.len() - 1)
    }

    /// Holds the state at `tick` against the server's. If they differ, it takes the server's and names a field.
    pub(super) fn check(&mut self, state: &State, tick: Tick, is_owner: bool, rules: &Rules) -> Option<FieldId> {
        let (home, index, last) = (self.home?, self.reach(tick), std::mem::replace(&mut self.checked, tick));
        let field = self.states[index].mismatch(state, home, is_owner, rules)?;
        self.states[index].correct(state, home, is_owner, rules);
        let mut blended =
            state.store.cells(home).filter(|cell| state.schema.info(cell.field).def.interpolation.blends());
        self.has_teleported |= blended.any(|cell| state.store.column(cell.field).forced(cell.row) > Some(last));
        Some(field)
    }

    /// Notes what is being drawn, before a rollback.
    pub(super) fn remember(&mut self, state: &State, rules: &Rules) {
        self.before = Some(Snapshot::take(state, self.face, rules, self.states.back()));
    }

    pub(super) fn roll_back(&mut self, state: &mut State, to: Tick, rules: &Rules) {
        let index = self.reach(to);
        self.states.truncate(index + 1);
        self.states[index].restore(state, self.face, rules);
        self.checked = self.checked.min(to);
    }

    /// Starts to fade out what the replay has changed.
    pub(super) fn end_replay(&mut self, state: &State, rules: &Rules, timing: Timing) {
        match (self.before.take(), std::mem::take(&mut self.has_teleported)) {
            (_, true) => self.fades.clear(),
            (Some(before), _) => self.fades.add(state, self.face, &before, rules, timing),
            (None, _) => {}
        }
    }

    /// Copies the components that are not predicted from the server's.
    pub(super) fn follow(&self, state: &mut State, rules: &Rules) {
        let Some(home) = self.home else { return };
        for field in state.fields_of(&[home, self.face], []) {
            if rules.follows(&state.schema, field) {
                state.copy_field(home, self.face, field);
            }
        }
    }

    /// Forgets the ticks before `floor`, but keeps two to draw between.
    pub(super) fn prune(&mut self, floor: Tick) {
        let count = (floor.0.saturating_sub(self.first.0) as usize).min(self.states.len().saturating_sub(2));
        self.states.drain(..count);
        self.first.0 += count as u64;
    }

    /// What to draw for a field, that fraction of the way from the last tick but one to the last.
    pub(super) fn sample(&self, state: &State, field: FieldId, now: Value, fraction: f64, timing: Timing) -> Sample {
        let (schema, mut recent) = (&state.schema, self.states.iter().rev());
        if !schema.info(field).def.interpolation.blends() {
            return Sample::Value(now);
        }
        let before = recent.next().filter(|last| !last.has_jumped).and(recent.next());
        let faded = |value| self.fades.apply(schema, field, value, timing);
        match before.and_then(|before| before.value(schema, field)) {
            Some(before) => Sample::Between(faded(before), faded(now), fraction),
            None => Sample::Value(faded(now)),
        }
    }
}
