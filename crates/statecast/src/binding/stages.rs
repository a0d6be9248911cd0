//! An entity's way from appearing to being active, and on to its end. It is the same on both sides.

use std::hash::Hash;

use super::held::{Item, Lane, weigh};
use super::{BindEvent, Binder, BoundComponent, Disposal, level};
use crate::base::{EntityId, Name};
use crate::schema::{FieldId, PLACED, Value};
use crate::world::{Departure, Side, World, WorldEvent};

/// The events of one side.
pub(super) trait Stream {
    const IS_SERVER: bool;

    fn from_world(event: WorldEvent) -> Self;
}

/// Who is to find an object for an entity that has none waiting for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Maker {
    Game,
    Host,
}

#[allow(private_bounds, reason = "none of these is public")]
impl<O: Clone + Eq + Hash, E: Stream> Binder<O, E> {
    /// The next event that needs nothing new from the client or server. After `None`, the world may move on.
    pub(super) fn next_ready(&mut self, world: &World) -> Option<BindEvent<O, E>> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Some(event);
            } else if let Some((number, item)) = self.held.pop_free() {
                self.hand_over(number, item);
            } else if let Some(entity) = self.waiting.due.pop_front() {
                self.try_to_activate(world, entity, false);
            } else if self.waiting.copy_first_values(world) {
                self.keep_to_limit();
            } else {
                return None;
            }
        }
    }

    /// Does what must wait until every event so far has been read.
    pub(super) fn catch_up(&mut self, world: &World) {
        self.waiting.due.extend(self.waiting.deferred.drain(..));
        while let Some(entity) = self.waiting.due.pop_front() {
            self.try_to_activate(world, entity, true);
        }
        let pages = &world.state.store.pages;
        for entity in std::mem::take(&mut self.unborn) {
            match pages.slot(entity) {
                Some(slot) => self.unborn.extend(pages.unborn.contains(slot).then_some(entity)),
                None => self.leave(entity, Departure::Despawned),
            }
        }
    }

    pub(super) fn take_world_event(&mut self, world: &World, event: WorldEvent, maker: Maker) {
        let entity = event.entity();
        if self.entries.get(&entity).is_some_and(|entry| entry.is_roster) {
            if matches!(event, WorldEvent::Disappeared { .. }) {
                self.entries.remove(&entity);
            }
            return;
        }
        match event {
            WorldEvent::Appeared { .. } => self.appear(world, event, maker),
            // What is torn off stays in the world, and so keeps its object.
            WorldEvent::Disappeared { reason, .. } if reason != Departure::TornOff => {
                self.leave(entity, reason);
                self.ready.push_back(BindEvent::Other(E::from_world(event)));
            }
            // It is raised afresh when the target is activated.
            WorldEvent::Resolved { .. } => {}
            WorldEvent::ParentChanged { new, .. } => {
                self.waiting.due.extend(self.waiting.contains(entity).then_some(entity));
                let item = Item::new(E::from_world(event), Some(entity));
                self.deliver(Item { names: new.into_iter().collect(), lane: Some(Lane::ParentOf(entity)), ..item });
            }
            event => self.take_change(world, event),
        }
    }

    fn take_change(&mut self, world: &World, event: WorldEvent) {
        let (entity, of) = (event.entity(), |field: &FieldId| Some(world.schema().info(*field).component));
        let (component, values) = match &event {
            WorldEvent::Added { component, .. } | WorldEvent::Removed { component, .. } => {
                (Some(*component), [None; 3])
            }
            WorldEvent::Changed { field, old, new, .. } => (of(field), [Some(old), Some(new), None]),
            WorldEvent::ItemAdded { field, key, new, .. } => (of(field), [Some(key), Some(new), None]),
            WorldEvent::ItemChanged { field, key, old, new, .. } => (of(field), [Some(key), Some(old), Some(new)]),
            WorldEvent::ItemRemoved { field, key, old, .. } => (of(field), [Some(key), Some(old), None]),
            _ => (None, [None; 3]),
        };
        let is_added = matches!(event, WorldEvent::Added { .. });
        let mut weight = 0;
        if let Some(component) = component.filter(|_| self.waiting.contains(entity)) {
            if !self.waiting.follow(entity, component, is_added, self.numbered + 1) {
                return;
            }
            weight = values.into_iter().flatten().map(weigh).sum();
        }
        let added = component.filter(|added| is_added && world.components(entity).any(|has| has == *added));
        let added = added.map(|component| BoundComponent::read(world, entity, component));
        self.deliver(Item { added, weight, ..Item::new(E::from_world(event), Some(entity)) });
    }

    fn appear(&mut self, world: &World, event: WorldEvent, maker: Maker) {
        let entity = event.entity();
        if level::is_roster(world, entity) {
            self.enter(entity, None).is_roster = true;
            if !E::IS_SERVER && Some(entity) > self.level.old_roster {
                self.level.follow(Some(entity));
            }
            return;
        }
        self.ready.push_back(BindEvent::Other(E::from_world(event)));
        if self.entries.contains_key(&entity) {
            return;
        }
        let since = self.enter(entity, None).since;
        self.waiting.add(entity, since);
        self.find_object(world, entity, maker);
    }

    pub(super) fn find_object(&mut self, world: &World, entity: EntityId, maker: Maker) {
        if !E::IS_SERVER && maker == Maker::Game && self.level.is_unsure(world, entity) {
            return self.waiting.for_roster.push(entity);
        }
        let name = self.level.name_of(world, entity);
        self.level.entities.extend(name.clone().map(|name| (name, entity)));
        self.entries.entry(entity).and_modify(|entry| entry.name.clone_from(&name));
        let placed = || self.level.idle.remove(name.as_ref()?);
        if self.offered.remove(&entity).or_else(placed).is_some_and(|object| self.provide(entity, object).is_ok()) {
            return;
        }
        match maker {
            Maker::Host => self.waiting.for_host.push(entity),
            Maker::Game => self.ask_game(world, entity),
        }
    }

    pub(super) fn ask_game(&mut self, world: &World, entity: EntityId) {
        // One that is about to disappear is not worth an object. The roster can overtake the entity that it names.
        let is_doomed = |name: &Option<Name>| name.as_ref().is_some_and(|name| self.level.gone.contains(name));
        if let Some(entry) = self.entries.get(&entity).filter(|entry| world.contains(entity) && !is_doomed(&entry.name))
        {
            self.waiting.make_known(entity);
            self.ready.push_back(BindEvent::Spawn { entity, name: entry.name.clone() });
        }
    }

    fn try_to_activate(&mut self, world: &World, entity: EntityId, is_caught_up: bool) {
        let Some(waiting) = self.waiting.answered(entity).filter(|_| world.contains(entity)) else { return };
        let parent = world.parent(entity).filter(|parent| world.contains(*parent));
        if let Some(parent) = parent.filter(|parent| self.waiting.contains(*parent)) {
            return self.waiting.put_behind(entity, parent);
        }
        let is_parent_unread = parent.is_some_and(|parent| !self.entries.contains_key(&parent));
        if !is_caught_up && (is_parent_unread || waiting.needs_newest(world, entity)) {
            return self.waiting.deferred.push(entity);
        }
        let Some((waiting, entry)) = self.waiting.remove(entity).zip(self.entries.get(&entity)) else { return };
        if let Some(object) = entry.object.clone() {
            if !entry.is_shared {
                let unfollowed = world.components(entity).filter(|component| !waiting.followed.contains(component));
                let mut components = waiting.first;
                components.extend(unfollowed.map(|component| BoundComponent::read(world, entity, component)));
                components.sort_by_key(|component| component.id);
                let name = level::find(world, PLACED).map(|placed| placed.0);
                for component in components.into_iter().filter(|component| Some(component.id) != name) {
                    self.note_references(world, entity, &component);
                    self.ready.push_back(BindEvent::ComponentBound { entity, object: object.clone(), component });
                }
            }
            self.ready.push_back(BindEvent::Activated { entity, object });
        }
        self.held.release(entity);
        let mut holders = self.take_references(entity);
        holders.extend(world.state.holders_of(entity));
        // A holder that is still waiting will find this object when it is bound.
        holders.retain(|(holder, _)| self.entries.contains_key(holder) && !self.waiting.contains(*holder));
        let resolved =
            holders.into_iter().map(|(holder, field)| WorldEvent::Resolved { entity: holder, field, target: entity });
        self.ready.extend(resolved.map(|event| BindEvent::Other(E::from_world(event))));
    }

    fn note_references(&mut self, world: &World, holder: EntityId, component: &BoundComponent) {
        let (Side::Server { .. }, Value::Record(members)) = (world.state.side, &component.values) else { return };
        for (field, (_, value)) in world.schema().fields_of(component.id).zip(members) {
            let mut targets = Vec::new();
            value.references(&mut targets);
            let is_settled = |target: &EntityId| self.entries.contains_key(target) && !self.waiting.contains(*target);
            targets.retain(|target| world.contains(*target) && !is_settled(target));
            self.waiting.references.extend(targets.into_iter().map(|target| (target, holder, field)));
        }
    }

    fn take_references(&mut self, target: EntityId) -> Vec<(EntityId, FieldId)> {
        let all = (target, EntityId::NONE, FieldId(0))..=(target, EntityId::from_bits(u64::MAX), FieldId(u32::MAX));
        self.waiting.references.extract_if(all, |_| true).map(|(_, holder, field)| (holder, field)).collect()
    }

    pub(super) fn cancel(&mut self, entity: EntityId) {
        if let Some(waiting) = self.waiting.remove(entity) {
            self.ready.extend(waiting.is_known.then_some(BindEvent::Cancelled { entity }));
            self.held.release(entity);
        }
    }

    pub(super) fn leave(&mut self, entity: EntityId, reason: Departure) {
        self.cancel(entity);
        self.take_references(entity);
        if let Some(object) = self.offered.remove(&entity) {
            // On a server it is a restored entity that was placed, and then despawned before its first tick.
            self.level.unlisted.extend(self.level.entities.extract_if(|_, named| *named == entity).map(|pair| pair.0));
            self.ready.push_back(BindEvent::Unbound { entity, object, reason, disposal: self.disposal });
        }
        let Some(entry) = self.entries.remove(&entity) else { return };
        let name = entry.name.filter(|name| self.level.entities.get(name) == Some(&entity));
        if let Some(name) = &name {
            self.level.entities.remove(name);
            self.level.unlisted.extend(E::IS_SERVER.then(|| name.clone()));
        }
        let Some(object) = entry.object else { return };
        self.entities.remove(&object);
        // The level's own object stays for as long as its entity may come back.
        let name = name.filter(|name| reason != Departure::Despawned && !self.level.gone.contains(name));
        let usual = if name.is_some() { Disposal::Keep } else { self.disposal };
        let disposal = if entry.is_shared { Disposal::Keep } else { entry.disposal.unwrap_or(usual) };
        if let Some(name) = name.filter(|_| disposal == Disposal::Keep && !entry.is_shared) {
            self.level.idle.insert(name, object.clone());
        }
        self.ready.push_back(BindEvent::Unbound { entity, object, reason, disposal });
    }

    /// Hands an event to the game, now or when its turn comes.
    pub(super) fn deliver(&mut self, item: Item<E>) {
        let is_clear = self.waiting.len() == 0 && self.held.is_empty()
            || item.subject.iter().chain(&item.names).all(|entity| !self.waiting.contains(*entity))
                && item.lane.is_none_or(|lane| self.held.leader(lane).is_none());
        if is_clear {
            return self.emit(item);
        }
        let number = self.next_number();
        self.held.push(number, item, |entity| self.waiting.contains(entity));
        self.keep_to_limit();
    }

    fn hand_over(&mut self, number: u64, item: Item<E>) {
        let is_here = |subject: EntityId| self.entries.get(&subject).is_some_and(|entry| entry.since < number);
        let can_hear = |subject| if item.was_absent { !self.waiting.contains(subject) } else { is_here(subject) };
        if item.subject.is_none_or(can_hear) {
            self.emit(item);
        } else if item.is_call {
            self.ready.push_back(BindEvent::Stranded(item.event));
        }
    }

    fn emit(&mut self, item: Item<E>) {
        if let Some((entity, component)) = item.subject.zip(item.added)
            && let Some(entry) = self.entries.get(&entity).filter(|entry| !entry.is_shared)
            && let Some(object) = entry.object.clone()
        {
            self.ready.push_back(BindEvent::ComponentBound { entity, object, component });
        }
        self.ready.push_back(BindEvent::Other(item.event));
    }

    fn keep_to_limit(&mut self) {
        while self.held_bytes() > self.hold_limit {
            if let Some(changes) = self.waiting.fold_oldest() {
                changes.into_iter().for_each(|number| _ = self.held.remove(number));
            } else if let Some(item) = self.held.pop_oldest() {
                tracing::warn!("an event was stranded at the binder's `hold_limit`; is every `Spawn` answered?");
                self.ready.push_back(BindEvent::Stranded(item.event));
            } else {
                return;
            }
        }
    }
}
