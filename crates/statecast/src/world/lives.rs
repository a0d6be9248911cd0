//! Entities and components beginning and ending.

use super::state::{Side, Staged, State};
use super::{Bundle, Component, Departure, World};
use crate::base::limits::MAX_ENTITIES;
use crate::base::{EntityId, Error, ErrorKind, FIRST_LOCAL_PAGE, Slot};
use crate::schema::{ComponentId, OWNER, PARENT, PAWN, PrefabId, Stored, Value};
use crate::store::Pool;

/// The slots that were filled, and those whose entity ended, in the current tick or packet.
#[derive(Debug, Default)]
pub(crate) struct Lives {
    pub(crate) born: Vec<Slot>,
    pub(crate) ended: Vec<(Slot, Departure)>,
    /// The old and new slot of each entity that was torn off. The new one is never sent.
    pub(crate) moved: Vec<(Slot, Slot)>,
}

impl World {
    /// Makes an entity with a component or a tuple of them.
    pub fn spawn(&mut self, components: impl Bundle) -> Result<EntityId, Error> {
        self.spawn_with(None, components)
    }

    /// Makes an entity from a prefab. `overrides` adds components or replaces the prefab's; pass `()` for none.
    pub fn spawn_prefab(&mut self, prefab: PrefabId, overrides: impl Bundle) -> Result<EntityId, Error> {
        self.spawn_with(Some(prefab), overrides)
    }

    fn spawn_with(&mut self, prefab: Option<PrefabId>, components: impl Bundle) -> Result<EntityId, Error> {
        self.with_staged(|world, staged| {
            components.stage(&mut super::Writer::bundle(world, staged))?;
            world.state.spawn(prefab, staged)
        })
    }

    /// Ends an entity and its children. What it owned goes to the server.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), Error> {
        let slot = self.state.writable(entity)?;
        self.state.check_not_controller(slot, "despawned; kick the client instead")?;
        self.state.despawn(slot);
        Ok(())
    }

    /// Adds components to an entity, or replaces the values of those that it has.
    pub fn insert(&mut self, entity: EntityId, components: impl Bundle) -> Result<(), Error> {
        let slot = self.state.writable(entity)?;
        self.with_staged(|world, staged| {
            components.stage(&mut super::Writer::bundle(world, staged))?;
            world.state.commit(slot, staged)
        })
    }

    /// Adds a component by id if the entity lacks it, and sets the fields that a [record](Value::record) names.
    pub fn insert_values(&mut self, entity: EntityId, component: ComponentId, values: &Value) -> Result<(), Error> {
        let slot = self.state.writable(entity)?;
        let mut staged = vec![(self.state.presence(component)?, Stored::present())];
        staged.extend(self.state.schema.store_record(component, values)?);
        self.state.commit(slot, &staged)
    }

    /// Takes a component off an entity.
    pub fn remove<T: Component>(&mut self, entity: EntityId) -> Result<(), Error> {
        let component = self.types.register::<T>(&mut self.state)?.component;
        self.remove_component(entity, component)
    }

    /// Takes a component off an entity, by id.
    pub fn remove_component(&mut self, entity: EntityId, component: ComponentId) -> Result<(), Error> {
        let cell = self.state.cell(self.state.writable(entity)?, self.state.presence(component)?)?;
        self.state.store.put_lanes(cell, &[0]);
        Ok(())
    }

    /// Lends the buffer for staged values, so that a write need not allocate.
    #[inline]
    pub(super) fn with_staged<T>(&mut self, stage: impl FnOnce(&mut World, &mut Staged) -> T) -> T {
        let mut staged = std::mem::take(&mut self.state.staged);
        let result = stage(self, &mut staged);
        staged.clear();
        self.state.staged = staged;
        result
    }
}

impl State {
    fn presence(&self, component: ComponentId) -> Result<crate::FieldId, Error> {
        let info = self.schema.components.get(component.0 as usize);
        info.map(|info| info.presence()).ok_or_else(|| foreign("component"))
    }

    pub(crate) fn check_not_controller(&self, slot: Slot, done: &str) -> Result<(), Error> {
        let Some(client) = self.graph.controls(slot) else { return Ok(()) };
        let entity = self.store.pages.id(slot);
        let text = format_args!("entity {entity} is the controller of client {client}, so it cannot be {done}");
        Err(Error::new(ErrorKind::NotAllowed, text))
    }

    fn vacancy(&mut self, pool: Pool) -> Result<Slot, Error> {
        let first_page = if self.is_server() { 0 } else { FIRST_LOCAL_PAGE };
        let full = || Error::new(ErrorKind::TooLarge, format_args!("the world is full at {MAX_ENTITIES} slots"));
        self.store.pages.vacancy(pool, first_page).ok_or_else(full)
    }

    pub(crate) fn spawn(&mut self, prefab: Option<PrefabId>, staged: &Staged) -> Result<EntityId, Error> {
        let Side::Server { next: entity } = self.side else {
            return Err(Error::new(ErrorKind::NotAllowed, "only the server can spawn entities; send it a call"));
        };
        if entity.counter() == EntityId::MAX_COUNTER {
            return Err(Error::new(ErrorKind::TooLarge, "this origin has used all its ids; start with another"));
        }
        if prefab.is_some_and(|prefab| self.schema.prefab(prefab).is_none()) {
            return Err(foreign("prefab"));
        }
        self.check_staged(None, staged)?;
        let first = staged.first().map(|(field, _)| self.schema.info(*field).component);
        let slot = self.vacancy(prefab.map_or(Pool::Plain(first), Pool::Prefab))?;
        self.side = Side::Server { next: EntityId::from_bits(entity.to_bits() + 1) };
        self.arrive(slot, entity, prefab);
        staged.iter().for_each(|(field, value)| self.write(slot, *field, value));
        Ok(entity)
    }

    /// Seats an entity with its prefab's values.
    pub(crate) fn arrive(&mut self, slot: Slot, entity: EntityId, prefab: Option<PrefabId>) {
        self.store.pages.occupy(slot, entity, prefab);
        self.lives.born.push(slot);
        self.put_prefab(slot);
    }

    pub(crate) fn put_prefab(&mut self, slot: Slot) {
        for (field, value) in
            self.store.pages.prefab(slot).iter().flat_map(|id| &self.schema.prefabs[id.0 as usize].values)
        {
            let cell = self.store.cell_or_make(slot, *field);
            self.store.put(cell, value);
        }
    }

    pub(crate) fn end(&mut self, slot: Slot, why: Departure) {
        self.store.pages.kill(slot);
        self.lives.ended.push((slot, why));
    }

    fn living_tree(&self, top: Slot) -> Vec<Slot> {
        let tree = self.graph.parents.tree(top).into_iter().map(|(slot, _)| slot);
        tree.filter(|slot| self.store.pages.alive.contains(*slot)).collect()
    }

    pub(crate) fn despawn(&mut self, top: Slot) {
        let tree = self.living_tree(top);
        tree.iter().for_each(|slot| self.leave_pawn(*slot));
        tree.iter().for_each(|slot| self.end(*slot, Departure::Despawned));
        let owned = tree.iter().flat_map(|slot| self.graph.owners.below(*slot));
        for orphan in owned.filter(|slot| self.store.pages.alive.contains(*slot)).collect::<Vec<_>>() {
            self.link_owner(orphan, None);
        }
    }

    /// Clears the `pawn` of the controller that possesses an entity, if one does.
    pub(super) fn leave_pawn(&mut self, slot: Slot) {
        let pawn = Some(self.store.pages.id(slot));
        if let Some(controller) = self.graph.owners.above(slot).filter(|owner| self.link(*owner, PAWN) == pawn) {
            self.set_link(controller, PAWN, None);
        }
    }

    /// Moves an entity to a slot that is never sent, and ends it in its old one, whose values are then final.
    pub(crate) fn move_out(&mut self, old: Slot) -> Result<Slot, Error> {
        let new = self.vacancy(Pool::Local)?;
        let pages = &mut self.store.pages;
        let (entity, prefab, seen) = (pages.id(old), pages.prefab(old), pages.seen(old));
        self.end(old, Departure::TornOff);
        self.store.pages.occupy(new, entity, prefab);
        self.store.pages.set_seen(new, seen);
        self.store.copy(old, new);
        if self.store.pages.unborn.contains(old) {
            self.lives.born.push(new);
        } else {
            self.store.pages.unborn.remove(new.run());
        }
        self.lives.moved.push((old, new));
        Ok(new)
    }

    /// Stops replicating an entity and its children, after their state as it is now.
    pub(crate) fn tear_off(&mut self, top: Slot) -> Result<(), Error> {
        // Clients' copies must not hang from an entity that may go. The graph keeps the link, which still decides who
        // is sent the final state.
        if self.link(top, PARENT).is_some() {
            self.set_link(top, PARENT, None);
            self.graph.ties.reparented.insert(top, self.store.now);
        }
        let tree = self.living_tree(top);
        tree.iter().for_each(|slot| self.leave_pawn(*slot));
        let moved = tree.iter().map(|old| self.move_out(*old)).collect::<Result<Vec<_>, _>>()?;
        for (old, new) in tree.into_iter().zip(moved) {
            let slot = |state: &State, field| state.store.pages.slot(state.link(new, field)?);
            self.graph.set_parent(new, slot(self, PARENT));
            self.graph.set_owner(new, slot(self, OWNER));
            let owned = self.graph.owners.below(old).filter(|slot| self.store.pages.alive.contains(*slot));
            owned.collect::<Vec<_>>().into_iter().for_each(|slot| self.graph.set_owner(slot, Some(new)));
        }
        Ok(())
    }

    pub(crate) fn release(&mut self, slot: Slot) {
        self.graph.release(slot);
        self.store.release(slot);
    }
}

pub(super) fn foreign(what: &str) -> Error {
    Error::new(ErrorKind::Unknown, format_args!("that {what} id is not from this world's schema; look it up by name"))
}
