//! Where a client's own writes go.
//!
//! An entity stays in its server slot, its *home*, which only the decoder writes, so no baseline ever holds a client's
//! value. While the client may write to it, the game reads and writes a copy in a local slot, its *draft*. Links are
//! the server's alone and are always read from the home.

use super::State;
use crate::base::{EntityId, Error, Map, Order, Run, Slot, SlotSet};
use crate::schema::{ComponentId, FieldId, PrefabId, Schema, Stored, Type, Value};
use crate::store::Pool;

#[derive(Debug, Default)]
pub(crate) struct Drafts {
    by_home: Map<Slot, Slot>,
    pub(crate) homes: SlotSet,
    slots: SlotSet,
    /// Homes and drafts that parted in this step. The draft still has the step's events.
    closing: Vec<(Slot, Slot)>,
    /// Entities that this client made and has not asked to replicate.
    pub(crate) private: SlotSet,
    /// Drafts, and entities waiting for the verdict on their spawn, whose writes are for the server.
    pub(crate) offered: SlotSet,
    /// Drafts that can be read and no longer written.
    pub(crate) locked: SlotSet,
    /// Drafts that hold a prediction, and the stand-ins for predicted spawns.
    pub(crate) predicted: SlotSet,
}

/// Which of a slot's notes make events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Voice {
    Whole,
    /// Links and triggers. A trigger is heard from the server alone, so that it is heard once.
    Home,
    /// All the rest.
    Draft,
    Silent,
}

impl Drafts {
    #[inline]
    pub(crate) fn of(&self, home: Slot) -> Option<Slot> {
        if self.by_home.is_empty() { None } else { self.by_home.get(&home).copied() }
    }

    /// Those of a run that the game reads, given those that are alive.
    #[inline]
    pub(super) fn faces(&self, run: Run, alive: u64) -> Run {
        run.only(alive & !self.homes.page(run.page) | self.slots.page(run.page))
    }

    pub(super) fn is_draft(&self, slot: Slot) -> bool {
        self.slots.contains(slot) || self.closing.iter().any(|closing| closing.1 == slot)
    }

    pub(super) fn is_closing(&self) -> bool {
        !self.closing.is_empty()
    }

    fn pair(&mut self, home: Slot, draft: Slot) {
        self.by_home.insert(home, draft);
        self.homes.add(home.run());
        self.slots.add(draft.run());
    }

    fn part(&mut self, home: Slot) -> Option<Slot> {
        let draft = self.of(home)?;
        self.by_home.remove(&home);
        self.homes.remove(home.run());
        self.slots.remove(draft.run());
        self.forget(draft);
        Some(draft)
    }

    fn forget(&mut self, slot: Slot) {
        [&mut self.private, &mut self.offered, &mut self.locked, &mut self.predicted]
            .into_iter()
            .for_each(|set| set.remove(slot.run()));
    }
}

impl State {
    /// The slot whose values the game reads.
    #[inline]
    pub(crate) fn face(&self, slot: Slot) -> Slot {
        self.drafts.of(slot).unwrap_or(slot)
    }

    /// Gives an entity a draft, unless it has one. Its own writes of this step must have raised their events.
    pub(crate) fn open_draft(&mut self, home: Slot) -> Result<Slot, Error> {
        if let Some(draft) = self.drafts.of(home) {
            return Ok(draft);
        }
        let draft = match self.drafts.closing.iter().position(|closing| closing.0 == home) {
            Some(index) => self.drafts.closing.remove(index).1,
            None => {
                let draft = self.vacancy(Pool::Local)?;
                let pages = &mut self.store.pages;
                pages.seat(draft, pages.id(home), pages.prefab(home));
                self.store.copy(home, draft);
                self.store.pages.unborn.remove(draft.run());
                draft
            }
        };
        self.drafts.pair(home, draft);
        Ok(draft)
    }

    /// Puts the server's values back in a draft.
    pub(crate) fn reset_draft(&mut self, home: Slot) {
        self.drafts.of(home).into_iter().for_each(|draft| self.copy_values(home, draft));
    }

    /// Has the game read the server's values again. The step's events tell it what that changed.
    pub(crate) fn close_draft(&mut self, home: Slot) {
        self.reset_draft(home);
        let draft = self.drafts.part(home);
        self.drafts.closing.extend(draft.map(|draft| (home, draft)));
    }

    /// Makes every draft the truth, for a world that has lost its server.
    pub(super) fn keep_drafts(&mut self) {
        for home in self.drafts.homes.runs().flat_map(Run::slots).collect::<Vec<_>>() {
            self.copy_values(self.face(home), home);
            self.close_draft(home);
        }
    }

    /// The server has sent an entity that this client made. What the game has been using becomes its draft.
    pub(crate) fn adopt(&mut self, own: Slot, home: Slot, prefab: Option<PrefabId>) {
        let entity: EntityId = self.store.pages.id(own);
        self.unindex_references(own);
        self.store.pages.kill(own);
        self.arrive(home, entity, prefab);
        self.drafts.pair(home, own);
        self.lives.adopted.push(home);
    }

    pub(super) fn voice(&self, slot: Slot) -> Voice {
        let pages = &self.store.pages;
        if self.drafts.of(slot).is_some() || self.drafts.closing.iter().any(|closing| closing.0 == slot) {
            if pages.alive.contains(slot) { Voice::Home } else { Voice::Silent }
        } else if pages.alive.contains(slot) {
            Voice::Whole
        } else if self.drafts.is_draft(slot) && pages.slot(pages.id(slot)).is_some() {
            Voice::Draft
        } else {
            Voice::Silent
        }
    }

    pub(super) fn release_closed_drafts(&mut self) {
        std::mem::take(&mut self.drafts.closing).into_iter().for_each(|(_, draft)| self.store.release(draft));
    }

    /// For a slot that is being emptied.
    pub(super) fn release_draft(&mut self, slot: Slot) {
        self.drafts.part(slot).into_iter().for_each(|draft| self.store.release(draft));
        self.drafts.forget(slot);
    }

    /// The fields, presence first, of the game's components that are in `more` or that any of these slots has.
    pub(crate) fn fields_of(&self, slots: &[Slot], more: impl IntoIterator<Item = ComponentId>) -> Vec<FieldId> {
        let mut components: Vec<_> = slots.iter().flat_map(|slot| self.store.components(*slot)).chain(more).collect();
        components.order_unstable();
        components.dedup();
        components.retain(|component| !Schema::is_built_in(*component));
        components.into_iter().flat_map(|id| self.schema.component_info(id).fields.clone().map(FieldId)).collect()
    }

    /// What a field holds, which is its default if the entity lacks the component.
    pub(crate) fn stored(&self, slot: Slot, field: FieldId) -> Stored {
        match self.store.cell(slot, field) {
            Some(cell) => self.store.column(field).stored(cell.row),
            None => self.schema.info(field).default.clone(),
        }
    }

    /// What a field holds in the entity in `slot`, or with none in a fresh one of `prefab`.
    pub(crate) fn stored_before(&self, slot: Option<Slot>, prefab: Option<PrefabId>, field: FieldId) -> Stored {
        let starting =
            prefab.and_then(|prefab| self.schema.prefabs.get(prefab.0 as usize)).map_or(&[][..], |info| &info.values);
        match (slot, starting.binary_search_by_key(&field, |value| value.0)) {
            (Some(slot), _) => self.stored(slot, field),
            (None, Ok(index)) => starting[index].1.clone(),
            (None, Err(_)) => self.schema.info(field).default.clone(),
        }
    }

    /// The same, as a game reads it.
    pub(crate) fn value_before(&self, slot: Option<Slot>, prefab: Option<PrefabId>, field: FieldId) -> Value {
        match &self.schema.info(field).def.ty {
            Type::Trigger => Type::Trigger.zero(),
            ty => ty.load(&self.stored_before(slot, prefab, field)),
        }
    }

    /// Whether [`stored`](Self::stored) would give `value`.
    pub(crate) fn holds(&self, slot: Slot, field: FieldId, value: &Stored) -> bool {
        match self.store.cell(slot, field) {
            Some(cell) => self.store.column(field).holds(cell.row, value),
            None => self.schema.info(field).default == *value,
        }
    }

    /// Copies one field or presence exactly, and returns whether that changed it. A trigger has no value to copy.
    pub(crate) fn copy_field(&mut self, from: Slot, to: Slot, field: FieldId) -> bool {
        let value = self.stored(from, field);
        let has_place = self.schema.is_presence(field) || self.store.cell(to, field).is_some();
        let differs = has_place && self.schema.info(field).def.ty != Type::Trigger && !self.holds(to, field, &value);
        if differs {
            let cell = self.store.cell_or_make(to, field);
            self.store.put(cell, &value);
        }
        differs
    }

    fn copy_values(&mut self, from: Slot, to: Slot) {
        self.fields_of(&[from, to], []).into_iter().for_each(|field| _ = self.copy_field(from, to, field));
    }
}
