//! Entities and components beginning and ending.

use std::collections::BTreeSet;

use super::ids::Ids;
use super::state::{Side, Staged, State};
use super::{Bundle, Component, Departure, World};
use crate::base::limits::{ID_LEASE, MAX_ENTITIES};
use crate::base::{EntityId, Error, ErrorKind, FIRST_LOCAL_PAGE, Run, Slot};
use crate::schema::{ComponentId, OWNER, PARENT, PAWN, PrefabId, Stored, Value};
use crate::store::Pool;

/// The slots that were filled, and those whose entity ended, in the current tick or packet.
#[derive(Debug, Default)]
pub(crate) struct Lives {
    pub(crate) born: Vec<Slot>,
    pub(crate) ended: Vec<(Slot, Departure)>,
    /// The old and new slot of each entity that was torn off. The new one is never sent.
    pub(crate) moved: Vec<(Slot, Slot)>,
    /// Those of `born` that this client made, and that its game therefore has already.
    pub(crate) adopted: Vec<Slot>,
}

impl World {
    /// Makes an entity with a component or a tuple of them.
    ///
    /// A connected client may too. Its entity has its final id at once, and is the client's alone until it asks to
    /// [`replicate`](crate::Client::replicate) it.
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
    ///
    /// A predicted entity only loses its components, so that a rollback can undo it, and goes when the server says so.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), Error> {
        if let Some(face) = self.state.predicted_face(entity) {
            self.state.strip(face);
            return Ok(());
        }
        let slot = self.state.disposable(entity, "ask with `request_despawn`")?;
        self.state.check_has_no_client(slot, "despawned; kick the client instead")?;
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
    pub(crate) fn presence(&self, component: ComponentId) -> Result<crate::FieldId, Error> {
        let info = self.schema.components.get(component.0 as usize);
        info.map(|info| info.presence()).ok_or_else(|| foreign("component"))
    }

    /// A vacant one counts too, since a client may yet inherit it.
    pub(crate) fn check_not_controller(&self, slot: Slot, done: &str) -> Result<(), Error> {
        self.check_has_no_client(slot, done)?;
        if !self.is_controller(slot) {
            return Ok(());
        }
        let text = format_args!("entity {} is a controller, so it cannot be {done}", self.store.pages.id(slot));
        Err(Error::new(ErrorKind::NotAllowed, text))
    }

    pub(crate) fn check_has_no_client(&self, slot: Slot, done: &str) -> Result<(), Error> {
        let Some(client) = self.graph.controls(slot) else { return Ok(()) };
        let entity = self.store.pages.id(slot);
        let text = format_args!("entity {entity} is the controller of client {client}, so it cannot be {done}");
        Err(Error::new(ErrorKind::NotAllowed, text))
    }

    pub(super) fn vacancy(&mut self, pool: Pool) -> Result<Slot, Error> {
        let first_page = if self.is_server() { 0 } else { FIRST_LOCAL_PAGE };
        let full = || Error::new(ErrorKind::TooLarge, format_args!("the world is full at {MAX_ENTITIES} slots"));
        self.store.pages.vacancy(pool, first_page).ok_or_else(full)
    }

    pub(crate) fn spawn(&mut self, prefab: Option<PrefabId>, staged: &Staged) -> Result<EntityId, Error> {
        if self.side == Side::Unconnected {
            return Err(Error::new(ErrorKind::NotAllowed, "a client can spawn entities only once it is connected"));
        }
        if prefab.is_some_and(|prefab| self.schema.prefab(prefab).is_none()) {
            return Err(foreign("prefab"));
        }
        self.check_staged(None, staged)?;
        let slot = self.place(prefab, staged.first().map(|write| write.0))?;
        let entity = self.next_id()?;
        self.arrive(slot, entity, prefab);
        self.drafts.private.set(slot, !self.is_server());
        staged.iter().for_each(|(field, value)| self.write(slot, *field, value));
        Ok(entity)
    }

    /// A free slot for an entity of that prefab, or else with that first field.
    pub(crate) fn place(&mut self, prefab: Option<PrefabId>, first: Option<crate::FieldId>) -> Result<Slot, Error> {
        let plain = Pool::Plain(first.map(|field| self.schema.info(field).component));
        self.vacancy(if self.is_server() { prefab.map_or(plain, Pool::Prefab) } else { Pool::Local })
    }

    fn next_id(&mut self) -> Result<EntityId, Error> {
        match &mut self.side {
            Side::Server { next, reserved, .. } if next.counter() >= reserved.0 => {
                Err(Error::new(ErrorKind::TooLarge, "the reserved ids are used up, until the save is next written"))
            }
            Side::Server { next, lent, .. } if next.counter() < *lent => {
                Ok(std::mem::replace(next, EntityId::from_bits(next.to_bits() + 1)))
            }
            Side::Server { .. } => {
                Err(Error::new(ErrorKind::TooLarge, "this origin has used all its ids; start with another"))
            }
            _ => self.ids.take(),
        }
    }

    /// The first of a block of ids for a client. Blocks come from the top of the origin, so that the server's own ids
    /// stay close together, and never from its lower half, so that clients cannot leave the server without any.
    pub(crate) fn lend_ids(&mut self) -> Option<EntityId> {
        let Side::Server { next, lent, reserved } = &mut self.side else { return None };
        let is_free = |first: &u64| *first > (next.counter() + EntityId::MAX_COUNTER) / 2 && *first >= reserved.1;
        *lent = lent.checked_sub(ID_LEASE).filter(is_free)?;
        Some(EntityId::new(next.origin(), *lent))
    }

    /// An origin that none of these entities has, above `used`.
    pub(crate) fn fresh_origin(&self, used: u32) -> u32 {
        let pages = &self.store.pages;
        let taken: BTreeSet<u32> =
            pages.alive.runs().flat_map(Run::slots).map(|slot| pages.id(slot).origin()).collect();
        let highest = taken.last().map_or(used, |last| used.max(*last));
        let mut free = (highest + 1..=EntityId::MAX_ORIGIN).chain(1..highest);
        free.find(|origin| *origin != used && !taken.contains(origin)).unwrap_or(1)
    }

    /// Makes a replica the client's own, as the game last saw it. `origin` was its server's.
    pub(crate) fn keep(&mut self, origin: u32) {
        self.keep_drafts();
        (self.is_kept, self.ids) = (true, Ids::of_origin(self.fresh_origin(origin)));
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

    pub(crate) fn living_tree(&self, top: Slot) -> Vec<Slot> {
        let tree = self.graph.parents.tree(top).into_iter().map(|(slot, _)| slot);
        tree.filter(|slot| self.store.pages.alive.contains(*slot)).collect()
    }

    pub(crate) fn despawn(&mut self, top: Slot) {
        self.end_all(&self.living_tree(top), Departure::Despawned);
    }

    /// What they owned goes to the server. Their children are the caller's business.
    pub(crate) fn end_all(&mut self, tree: &[Slot], why: Departure) {
        tree.iter().for_each(|slot| self.leave_pawn(*slot));
        tree.iter().for_each(|slot| self.end(*slot, why));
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
        self.store.journal.iter_mut().filter(|note| note.slot == old).for_each(|note| note.slot = new);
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
        #[cfg(feature = "server")]
        self.mirrors.remove(slot.run());
        self.release_draft(slot);
        self.graph.release(slot);
        self.store.release(slot);
    }
}

pub(super) fn foreign(what: &str) -> Error {
    Error::new(ErrorKind::Unknown, format_args!("that {what} id is not from this world's schema; look it up by name"))
}
