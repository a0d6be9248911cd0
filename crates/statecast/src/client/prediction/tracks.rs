//! Which entities are predicted, and how they go back and forth together.

use std::collections::VecDeque;

use super::smoothing::Timing;
use super::snapshot::Rules;
use super::track::Track;
use super::{Cause, Scope};
use crate::base::limits::MAX_PREDICTED;
use crate::base::{ClientId, EntityId, FIRST_LOCAL_PAGE, Run, Slot, SortedMap, SortedSet, Tick};
use crate::client::ClientEvent;
use crate::client::replica::Replica;
use crate::link::Messages;
use crate::schema::HOLDER;
use crate::wire::Control;
use crate::world::{Departure, Made, State, tag_value};

#[derive(Debug, Default)]
pub(super) struct Tracks {
    pub(super) all: SortedMap<EntityId, Track>,
    pub(super) rules: Rules,
    pub(super) scope: Scope,
    /// Exceptions to the scope.
    pub(super) chosen: SortedMap<EntityId, bool>,
    /// Those that the server has been asked to confirm on every send.
    pub(super) told: SortedSet<EntityId>,
    /// No rollback goes before this tick.
    pub(super) floor: Tick,
}

/// The newest tick at which the server is known to have had what a slot holds.
fn confirmed(state: &State, replica: &Replica, home: Slot) -> Tick {
    state.store.pages.seen(home).max(replica.arrivals.complete)
}

impl Tracks {
    /// Forgets the entities that have gone, and lets go of those that this client now has authority over.
    pub(super) fn tidy(&mut self, state: &mut State, controller: EntityId) {
        self.all.retain(|entity, track| {
            let is_ours = state.predicted_face(*entity) == Some(track.face);
            let home = track.home.filter(|home| is_ours && state.link(*home, HOLDER) == Some(controller));
            home.into_iter().for_each(|home| state.close_draft(home));
            is_ours && home.is_none()
        });
    }

    fn wanted(&mut self, state: &State, replica: &Replica, controller: EntityId) -> SortedMap<EntityId, Slot> {
        let pages = &state.store.pages;
        self.chosen.retain(|entity, _| pages.slot(*entity).is_some());
        let pawn = replica.pawn.filter(|_| self.scope != Scope::Chosen);
        let chosen = self.chosen.keys().copied();
        let spawned = self
            .all
            .iter()
            .filter(|(_, track)| track.is_spawned && track.home.is_some_and(|home| replica.owned.contains(home)));
        let owned =
            (self.scope == Scope::Owned).then(|| replica.owned.runs().flat_map(Run::slots)).into_iter().flatten();
        let owned = owned.map(|slot| pages.id(slot)).filter(|entity| *entity != controller);
        let mut wanted = SortedMap::new();
        for entity in pawn.into_iter().chain(chosen).chain(spawned.map(|entry| *entry.0)).chain(owned) {
            let Some(home) = pages.slot(entity).filter(|slot| slot.page() < FIRST_LOCAL_PAGE) else { continue };
            // Any other draft is that of an authority, which may still be winding up.
            let is_free = state.drafts.of(home).is_none_or(|draft| state.drafts.predicted.contains(draft));
            if is_free && state.link(home, HOLDER) != Some(controller) && self.chosen.get(&entity) != Some(&false) {
                wanted.insert(entity, home);
            }
            if wanted.len() == MAX_PREDICTED {
                break;
            }
        }
        wanted
    }

    /// Starts and stops predicting entities, and tells the server. Returns the earliest that must catch up to `head`.
    pub(super) fn select(
        &mut self,
        state: &mut State,
        (replica, messages): (&Replica, &mut Messages),
        controller: EntityId,
        head: Tick,
    ) -> Option<(Tick, Cause)> {
        self.rules.followed.extend(state.schema.tag().map(|tag| state.schema.info(tag).component));
        let wanted = self.wanted(state, replica, controller);
        let unwanted = self.all.extract_if(.., |entity, track| track.home.is_some() && !wanted.contains_key(entity));
        unwanted.filter_map(|(_, track)| track.home).for_each(|home| state.close_draft(home));
        let mut earliest: Option<(Tick, Cause)> = None;
        for (&entity, &home) in &wanted {
            if !self.all.contains_key(&entity)
                && let Ok(face) = state.open_draft(home)
            {
                state.drafts.predicted.add(face.run());
                let tick = confirmed(state, replica, home).max(self.floor).min(head);
                self.all.insert(entity, Track::new(state, (Some(home), face), tick, &self.rules));
                earliest = earliest.filter(|earliest| earliest.0 <= tick).or(Some((tick, Cause::Began { entity })));
            }
        }
        // Those that stop go first, so that the server never counts more than the limit.
        for entity in self.told.extract_if(.., |entity| !wanted.contains_key(entity)) {
            messages.send_control(&Control::Predicting { entity, is_predicted: false });
        }
        for entity in wanted.into_keys().filter(|entity| self.told.insert(*entity)) {
            messages.send_control(&Control::Predicting { entity, is_predicted: true });
        }
        self.all.values().for_each(|track| track.follow(state, &self.rules));
        earliest
    }

    /// Holds what the server has confirmed up to `head` against what was predicted. Returns the earliest mismatch.
    pub(super) fn check(&mut self, state: &State, replica: &Replica, head: Tick) -> Option<(Tick, Cause)> {
        let mismatches = self.all.iter_mut().filter_map(|(&entity, track)| {
            let home = track.home?;
            let tick = confirmed(state, replica, home);
            if tick <= track.checked || tick > head || tick < self.floor {
                return None;
            }
            let field = track.check(state, tick, replica.owned.contains(home), &self.rules)?;
            Some((tick, Cause::Mismatch { entity, field }))
        });
        mismatches.min_by_key(|mismatch| mismatch.0)
    }

    pub(super) fn remember(&mut self, state: &State) {
        self.all.values_mut().for_each(|track| track.remember(state, &self.rules));
    }

    pub(super) fn roll_back(&mut self, state: &mut State, to: Tick, cause: Cause) {
        self.all.values_mut().for_each(|track| track.roll_back(state, to, &self.rules));
        state.marks.roll_back(to, matches!(cause, Cause::Mismatch { .. }));
    }

    /// Keeps the result of the step of `tick`, and takes up what it spawned.
    pub(super) fn record(&mut self, state: &mut State, tick: Tick) {
        self.all.values_mut().for_each(|track| track.record(state, &self.rules));
        let new = state.marks.stand_ins().map(|mark| mark.entity).filter(|entity| !self.all.contains_key(entity));
        for entity in new.collect::<Vec<_>>() {
            let track = state.predicted_face(entity).map(|face| Track::new(state, (None, face), tick, &self.rules));
            self.all.extend(track.map(|track| (entity, track)));
        }
    }

    pub(super) fn end_replay(&mut self, state: &mut State, timing: Timing) {
        let unclaimed = state.marks.end_replay();
        self.withdraw(state, unclaimed);
        self.all.values_mut().for_each(|track| track.end_replay(state, &self.rules, timing));
    }

    pub(super) fn withdraw(&mut self, state: &mut State, stand_ins: Vec<EntityId>) {
        for entity in stand_ins {
            self.all.remove(&entity);
            state.predicted_face(entity).into_iter().for_each(|slot| state.end(slot, Departure::Mispredicted));
        }
    }

    /// Forgets the ticks that every entity has been checked past, and those before `oldest`.
    pub(super) fn prune(&mut self, state: &mut State, oldest: Tick, newest: Tick) {
        let checked = self.all.values().filter(|track| track.home.is_some()).map(|track| track.checked);
        self.floor = checked.fold(newest, Tick::min).max(oldest).max(self.floor);
        self.all.values_mut().for_each(|track| track.prune(self.floor));
        state.marks.prune(self.floor);
    }

    /// Gives up all that was predicted. The server's values are read again.
    pub(super) fn clear(&mut self, state: &mut State) {
        let stand_ins = state.marks.clear();
        self.withdraw(state, stand_ins);
        let homes = std::mem::take(&mut self.all).into_values().filter_map(|track| track.home);
        homes.for_each(|home| state.close_draft(home));
    }

    /// Puts the entities that a packet has just brought in the places of their stand-ins.
    pub(super) fn pair(&mut self, state: &mut State, client: ClientId, events: &mut VecDeque<ClientEvent>) {
        let Some(tag) = state.schema.tag() else { return };
        let tagged = |slot: &Slot| state.store.pages.alive.contains(*slot) && state.store.cell(*slot, tag).is_some();
        for home in state.lives.born.iter().copied().filter(tagged).collect::<Vec<_>>() {
            let (entity, value) = (state.store.pages.id(home), state.stored(home, tag));
            let mark = state.marks.stand_ins().find(|mark| {
                self.all.contains_key(&mark.entity)
                    && matches!(mark.made, Made::Spawn(key, _) if tag_value(client, mark.tick, key) == value)
            });
            let Some((predicted, tick)) = mark.map(|mark| (mark.entity, mark.tick)) else { continue };
            let Some((face, mut track)) = state.open_draft(home).ok().zip(self.all.remove(&predicted)) else {
                continue;
            };
            // Like any entity that appears, it raises no events for its first values.
            state.store.pages.unborn.add(face.run());
            for field in state.fields_of(&[track.face, face], []) {
                if !self.rules.follows(&state.schema, field) {
                    state.copy_field(track.face, face, field);
                }
            }
            state.store.pages.unborn.remove(face.run());
            state.drafts.predicted.add(face.run());
            state.end(track.face, Departure::Replaced);
            (track.home, track.face, track.checked) = (Some(home), face, Tick(tick.0 - 1));
            self.all.insert(entity, track);
            for mark in state.marks.stand_ins().filter(|mark| mark.entity == predicted) {
                (mark.entity, mark.is_paired) = (entity, true);
            }
            events.push_back(ClientEvent::SpawnPaired { predicted, entity });
        }
    }
}
