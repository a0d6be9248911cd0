//! Turns one step's notes into events. A step is a tick on the server and a packet on a client.

use std::cmp::Reverse;

use super::drafts::Voice;
use super::lives::Lives;
use super::references::References;
use super::{FieldKey, State, World};
use crate::base::limits::MAX_ANCESTORS;
use crate::base::{EntityId, Order, Slot};
use crate::schema::{ComponentId, FieldId, HOLDER, OWNER, PARENT, Replicate, Schema, Stored, Type, Value};
use crate::store::{Note, Noted};

/// Why an entity is no longer replicated here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Departure {
    /// It was despawned.
    Despawned,
    /// This client may no longer see it. It may appear again.
    OutOfView,
    /// The server stopped replicating it. It stays in this world with its last state, and the client may write to it.
    TornOff,
    /// It has moved to another shard, or been put away in a save with its player. It may appear again.
    Moved,
    /// The connection ended.
    Disconnected,
    /// This client made it, and the server refused to replicate it.
    Refused,
    /// It stood in for a [predicted spawn](crate::Step::spawn), and the server's entity has taken its place.
    Replaced,
    /// It stood in for a predicted spawn that the server did not make.
    Mispredicted,
}

/// Something that happened in a world.
///
/// Events are made once a step is whole: on the server at its tick, and on a client when a packet has been applied.
/// Writes within a step count as one. Each step's events come in this order:
///
/// 1. [`Disappeared`](Self::Disappeared), children before parents;
/// 2. [`Appeared`](Self::Appeared), parents before children;
/// 3. changes to the other entities, by entity id; within an entity, its parent, owner and authority, then components and fields
///    in the schema's order;
/// 4. [`Resolved`](Self::Resolved).
///
/// Events about components, fields and items come only for components that are [watched](World::watch). An entity that
/// appears, or a component that is added, raises none for its first values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum WorldEvent {
    /// An entity is here, with all of its visible state.
    #[non_exhaustive]
    Appeared { entity: EntityId },
    /// An entity is no longer replicated here.
    #[non_exhaustive]
    Disappeared { entity: EntityId, reason: Departure },
    /// An entity has another parent.
    #[non_exhaustive]
    ParentChanged { entity: EntityId, old: Option<EntityId>, new: Option<EntityId> },
    /// An entity's own owner link changed.
    #[non_exhaustive]
    OwnerChanged { entity: EntityId, old: Option<EntityId>, new: Option<EntityId> },
    /// Authority over an entity went from one client to another, each named by its controller. `None` is the server.
    #[non_exhaustive]
    AuthorityChanged { entity: EntityId, old: Option<EntityId>, new: Option<EntityId> },
    /// An entity gained a component.
    #[non_exhaustive]
    Added { entity: EntityId, component: ComponentId },
    /// An entity lost a component.
    #[non_exhaustive]
    Removed { entity: EntityId, component: ComponentId },
    /// A field has another value, or a change was forced. A collection reports its items instead, unless forced.
    #[non_exhaustive]
    Changed { entity: EntityId, field: FieldId, old: Value, new: Value },
    /// A collection gained an item. `key` is a map's key, a set's item, or a list's index. Applying a list's events
    /// in order to its old value gives its new one.
    #[non_exhaustive]
    ItemAdded { entity: EntityId, field: FieldId, key: Value, new: Value },
    /// An item of a list or map has another value.
    #[non_exhaustive]
    ItemChanged { entity: EntityId, field: FieldId, key: Value, old: Value, new: Value },
    /// A collection lost an item.
    #[non_exhaustive]
    ItemRemoved { entity: EntityId, field: FieldId, key: Value, old: Value },
    /// A trigger was fired that many times. This needs no watching.
    #[non_exhaustive]
    Triggered { entity: EntityId, field: FieldId, times: u32 },
    /// On a client, the entity that a field names has just appeared. This needs no watching.
    #[non_exhaustive]
    Resolved { entity: EntityId, field: FieldId, target: EntityId },
}

impl WorldEvent {
    /// The entity that it happened to.
    pub fn entity(&self) -> EntityId {
        match *self {
            WorldEvent::Appeared { entity }
            | WorldEvent::Disappeared { entity, .. }
            | WorldEvent::ParentChanged { entity, .. }
            | WorldEvent::OwnerChanged { entity, .. }
            | WorldEvent::AuthorityChanged { entity, .. }
            | WorldEvent::Added { entity, .. }
            | WorldEvent::Removed { entity, .. }
            | WorldEvent::Changed { entity, .. }
            | WorldEvent::ItemAdded { entity, .. }
            | WorldEvent::ItemChanged { entity, .. }
            | WorldEvent::ItemRemoved { entity, .. }
            | WorldEvent::Triggered { entity, .. }
            | WorldEvent::Resolved { entity, .. } => entity,
        }
    }

    /// The old and new value, if this is a [`Changed`](Self::Changed) event for that field.
    pub fn change<F: FieldKey>(&self, world: &World, key: F) -> Option<(F::Value, F::Value)> {
        match self {
            WorldEvent::Changed { field, old, new, .. } if key.id(world).ok()? == *field => {
                F::Value::from_value(old).zip(F::Value::from_value(new))
            }
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Events {
    /// By component.
    watched: Vec<bool>,
    references: References,
}

impl Events {
    pub(super) fn set_watched(&mut self, component: ComponentId, watched: bool) {
        self.watched.resize(self.watched.len().max(component.0 as usize + 1), false);
        self.watched[component.0 as usize] = watched;
    }

    pub(crate) fn footprint(&self) -> usize {
        self.references.len() * 48
    }
}

/// The first note of each sort for a cell, which holds what the step began with.
struct Before<'a> {
    value: Option<&'a Stored>,
    items: Vec<(&'a [u8], Option<&'a [u8]>)>,
    forced: bool,
}

impl<'a> Before<'a> {
    fn new(notes: &'a [Note]) -> Before<'a> {
        let mut before = Before { value: None, items: Vec::new(), forced: false };
        for note in notes.iter().rev() {
            match &note.what {
                Noted::Value(value) => before.value = Some(value),
                Noted::Item(key, old) => before.items.push((key, old.as_deref())),
                Noted::Forced => before.forced = true,
            }
        }
        before.items.reverse();
        before.items.order_by_key(|item| item.0);
        before.items.dedup_by_key(|item| item.0);
        before
    }
}

impl State {
    /// Ends a step. Returns who began and ended in it; the caller releases the slots of those that ended.
    pub(crate) fn finish_step(&mut self, mut emit: impl FnMut(WorldEvent)) -> Lives {
        let mut lives = std::mem::take(&mut self.lives);
        let mut journal = std::mem::take(&mut self.store.journal);
        journal.order_by_key(|note| (self.store.pages.id(note.slot), note.slot, note.field));
        // Those that end are ordered by the links that the game last saw, and those that begin by the new ones.
        lives.ended.order_by_cached_key(|(slot, _)| (Reverse(self.depth(*slot)), self.store.pages.id(*slot)));
        if !self.is_server() {
            self.index_replica(&lives, &journal);
        }
        lives.born.order_by_cached_key(|slot| (self.depth(*slot), self.store.pages.id(*slot)));

        let pages = &self.store.pages;
        for &(slot, reason) in &lives.ended {
            if !(pages.unborn.contains(slot) || reason == Departure::TornOff && self.is_server()) {
                emit(WorldEvent::Disappeared { entity: pages.id(slot), reason });
            }
        }
        lives.adopted.order_unstable();
        let is_new = |slot: &&Slot| pages.alive.contains(**slot) && lives.adopted.binary_search(slot).is_err();
        let appeared = lives.born.iter().filter(is_new).map(|slot| pages.id(*slot));
        appeared.clone().for_each(|entity| emit(WorldEvent::Appeared { entity }));
        for &slot in lives.adopted.iter().filter(|slot| pages.alive.contains(**slot)) {
            [PARENT, OWNER, HOLDER]
                .into_iter()
                .filter_map(|field| self.link_event(slot, field, None))
                .for_each(&mut emit);
        }
        let component = |note: &Note| (note.slot, self.schema.info(note.field).component);
        for notes in journal.chunk_by(|a, b| component(a) == component(b)) {
            match self.voice(notes[0].slot) {
                Voice::Silent => {}
                voice => self.component_events(notes, voice, &mut emit),
            }
        }
        for target in appeared.filter(|_| self.events.references.len() > 0) {
            for (holder, field) in self.events.references.holders(target) {
                emit(WorldEvent::Resolved { entity: pages.id(holder), field, target });
            }
        }

        lives.born.iter().for_each(|slot| self.store.pages.unborn.remove(slot.run()));
        journal.clear();
        self.store.journal = journal;
        self.release_closed_drafts();
        lives
    }

    /// Whether anything has happened that has yet to raise its events.
    pub(crate) fn is_in_step(&self) -> bool {
        let has_lives = !(self.lives.born.is_empty() && self.lives.ended.is_empty());
        has_lives || !self.store.journal.is_empty() || self.drafts.is_closing()
    }

    /// Forgets what the entity in a slot names. It must have no notes.
    pub(super) fn unindex_references(&mut self, slot: Slot) {
        for cell in self.store.cells(slot).filter(|cell| self.schema.info(cell.field).has_references) {
            let value = self.store.column(cell.field).value(cell.row, &self.schema.info(cell.field).def.ty);
            self.events.references.remove(slot, cell.field, &value);
        }
    }

    fn link_event(&self, slot: Slot, field: FieldId, old: Option<EntityId>) -> Option<WorldEvent> {
        let (entity, new) = (self.store.pages.id(slot), self.link(slot, field));
        match field {
            _ if old == new => None,
            PARENT => Some(WorldEvent::ParentChanged { entity, old, new }),
            OWNER => Some(WorldEvent::OwnerChanged { entity, old, new }),
            HOLDER => Some(WorldEvent::AuthorityChanged { entity, old, new }),
            _ => None,
        }
    }

    pub(crate) fn is_watched(&self, component: ComponentId) -> bool {
        self.events.watched[component.0 as usize]
    }

    /// On a replica, the fields that name an entity.
    pub(crate) fn holders_of(&self, target: EntityId) -> impl Iterator<Item = (EntityId, FieldId)> {
        self.events.references.holders(target).map(|(holder, field)| (self.store.pages.id(holder), field))
    }

    fn depth(&self, slot: Slot) -> usize {
        if self.graph.family.contains(slot) { self.graph.parents.chain(slot).take(MAX_ANCESTORS).count() } else { 0 }
    }

    /// A replica learns of links and references as values, and indexes them here.
    fn index_replica(&mut self, lives: &Lives, journal: &[Note]) {
        let State { schema, store, events, drafts, .. } = self;
        let indexed =
            |field: FieldId| schema.info(field).has_references && !Schema::is_built_in(schema.info(field).component);
        // An entity that was torn off took its notes with it, but is indexed under the slot that it left.
        let origin = |slot: Slot| lives.moved.iter().find(|moved| moved.1 == slot).map_or(slot, |moved| moved.0);
        for notes in journal
            .chunk_by(|a, b| (a.slot, a.field) == (b.slot, b.field))
            .filter(|notes| indexed(notes[0].field) && !drafts.is_draft(notes[0].slot))
        {
            let (Note { slot, field, .. }, before) = (&notes[0], Before::new(notes));
            let (info, column, holder) = (schema.info(*field), store.column(*field), origin(*slot));
            let Some((first, _)) = store.rows(info.component, slot.page()) else { continue };
            let (ty, row) = (&info.def.ty, first + slot.index());
            if let Some(old) = before.value {
                events.references.remove(holder, *field, &ty.load(old));
                events.references.add(holder, *field, &column.value(row, ty));
            }
            for (key, old) in before.items {
                let entry = |value| Value::Map(vec![ty.load_entry(key, value)]);
                old.into_iter().for_each(|old| events.references.remove(holder, *field, &entry(old)));
                let new = column.collection(row).get(key);
                new.into_iter().for_each(|new| events.references.add(holder, *field, &entry(new)));
            }
        }
        let values = |slot: Slot| {
            let cells = store.cells(slot).filter(|cell| indexed(cell.field));
            cells.map(|cell| (cell.field, store.column(cell.field).value(cell.row, &schema.info(cell.field).def.ty)))
        };
        let moved = lives.moved.iter().map(|moved| &moved.1).filter(|slot| !store.pages.unborn.contains(**slot));
        let arrived = || lives.born.iter().chain(moved.clone());
        for &slot in arrived() {
            values(slot).for_each(|(field, value)| events.references.add(slot, field, &value));
        }
        for &(slot, _) in &lives.ended {
            values(slot).for_each(|(field, value)| events.references.remove(slot, field, &value));
        }
        let mut relinked: Vec<Slot> = arrived().copied().filter(|slot| store.cell(*slot, PARENT).is_some()).collect();
        relinked.extend(journal.iter().filter(|note| note.field == PARENT).map(|note| note.slot));
        relinked.extend(lives.ended.iter().flat_map(|ended| self.graph.parents.below(ended.0)));
        for slot in relinked.into_iter().filter(|slot| self.store.pages.alive.contains(*slot)) {
            self.graph.set_parent(slot, self.link(slot, PARENT).and_then(|parent| self.store.pages.slot(parent)));
        }
    }

    /// The events of one component of one living entity, whose notes are sorted by field.
    fn component_events(&self, notes: &[Note], voice: Voice, emit: &mut impl FnMut(WorldEvent)) {
        let (slot, component) = (notes[0].slot, self.schema.info(notes[0].field).component);
        let (entity, presence) = (self.store.pages.id(slot), self.schema.component_info(component).presence());
        let present = self.store.cell(slot, presence).is_some();
        let watched = self.events.watched[component.0 as usize] && voice != Voice::Home;
        for notes in notes.chunk_by(|a, b| a.field == b.field) {
            let (field, before) = (notes[0].field, Before::new(notes));
            if Schema::is_built_in(component) {
                let Some(&[low, high]) = before.value.map(Stored::lanes) else { continue };
                self.link_event(slot, field, EntityId::from_lanes(low, high).some()).into_iter().for_each(&mut *emit);
            } else if field != presence {
                if voice != Voice::Draft || self.schema.info(field).def.ty != Type::Trigger {
                    self.field_events(slot, field, before, watched, emit);
                }
            } else if before.value.is_some_and(|old| (*old == Stored::present()) != present) {
                match (watched, present) {
                    (true, true) => emit(WorldEvent::Added { entity, component }),
                    (true, false) => emit(WorldEvent::Removed { entity, component }),
                    (false, _) => {}
                }
                return;
            }
        }
    }

    fn field_events(
        &self,
        slot: Slot,
        field: FieldId,
        before: Before,
        watched: bool,
        emit: &mut impl FnMut(WorldEvent),
    ) {
        let Some(cell) = self.store.cell(slot, field) else { return };
        let (entity, ty, column) =
            (self.store.pages.id(slot), &self.schema.info(field).def.ty, self.store.column(field));
        if *ty == Type::Trigger {
            if before.forced {
                let old = before.value.map(|old| old.lanes()[0]).filter(|old| *old != Type::UNTOLD);
                let times = old.map(|old| (column.lanes(cell.row)[0] + Type::UNTOLD - old) % Type::UNTOLD);
                // A count that went back was reset, by removing the component and adding it again.
                let times = times.filter(|times| *times <= Type::UNTOLD / 2).unwrap_or(1).max(1);
                emit(WorldEvent::Triggered { entity, field, times });
            }
            return;
        }
        if !watched {
            return;
        }
        for (key, old) in before.items {
            let collection = column.collection(cell.row);
            let (Ok(index) | Err(index)) = collection.find(key);
            let (key_type, item_type) = ty.entry_types();
            let load = |value: &[u8]| item_type.map_or(Value::Nil, |ty| ty.load_bytes(value));
            let new = collection.get(key);
            let key = key_type.map_or(Value::Int(index as i128), |ty| ty.load_bytes(key));
            match (old, new) {
                (None, Some(new)) => emit(WorldEvent::ItemAdded { entity, field, key, new: load(new) }),
                (Some(old), None) => emit(WorldEvent::ItemRemoved { entity, field, key, old: load(old) }),
                (Some(old), Some(new)) if old != new => {
                    emit(WorldEvent::ItemChanged { entity, field, key, old: load(old), new: load(new) });
                }
                _ => {}
            }
        }
        if before.forced || before.value.is_some_and(|old| !column.holds(cell.row, old)) {
            let new = column.value(cell.row, ty);
            emit(WorldEvent::Changed {
                entity,
                field,
                old: before.value.map_or_else(|| new.clone(), |old| ty.load(old)),
                new,
            });
        }
    }
}
