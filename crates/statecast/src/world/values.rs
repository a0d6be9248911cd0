//! Reading and writing components and single fields.

use super::component::stage;
use super::state::Staged;
use super::types::{Mapping, PLAIN_LANES};
use super::{Component, FieldKey, Reader, State, World, Writer};
use crate::base::{EntityId, Error, ErrorKind, Slot};
use crate::schema::{FieldId, Replicate, Stored, Type};
use crate::store::Cell;

impl World {
    /// A copy of a component.
    ///
    /// On a client, fields are matched with the server's by name. One that the server lacks has its default, and one
    /// whose value does not fit the type is an error.
    pub fn get<T: Component>(&self, entity: EntityId) -> Result<T, Error> {
        let slot = self.state.readable(entity)?;
        let mapping = self.types.find::<T>(&self.state.schema)?;
        T::read(&mut Reader::new(&self.state, &mapping, self.state.cell(slot, mapping.presence)?))
    }

    /// Whether an entity is here and has a component.
    pub fn has<T: Component>(&self, entity: EntityId) -> bool {
        let found = self.state.store.pages.slot(entity).zip(self.types.find::<T>(&self.state.schema).ok());
        found.is_some_and(|(slot, mapping)| self.state.store.cell(self.state.face(slot), mapping.presence).is_some())
    }

    /// Every entity that has a component, with a copy of it. One that [`get`](Self::get) would refuse is left out,
    /// with a warning in the log.
    pub fn iter<T: Component>(&self) -> impl Iterator<Item = (EntityId, T)> {
        let store = &self.state.store;
        let mapping = self.types.find::<T>(&self.state.schema).ok();
        let runs = mapping.as_ref().map_or(&[][..], |mapping| store.holders(mapping.component));
        let slots = runs.iter().flat_map(|run| self.state.drafts.faces(*run, store.pages.alive.page(run.page)).slots());
        let mut warned = false;
        slots.filter_map(move |slot| {
            let mapping = mapping.as_ref()?;
            let read = T::read(&mut Reader::new(&self.state, mapping, store.cell(slot, mapping.presence)?));
            if let Some(error) = read.as_ref().err().filter(|_| !std::mem::replace(&mut warned, true)) {
                tracing::warn!("left out of an iteration: {error}");
            }
            Some((store.pages.id(slot), read.ok()?))
        })
    }

    /// Replaces the values of a component that the entity has. Only the fields that really change are sent.
    pub fn set<T: Component>(&mut self, entity: EntityId, component: T) -> Result<(), Error> {
        let mapping = self.types.register::<T>(&mut self.state)?;
        self.with_staged(|world, staged| world.state.set_named(entity, &mapping, &component, staged))
    }

    /// [`set`](Self::set) for many entities, and faster. It stops at the first that fails; those before it are written.
    /// By then it may have taken a few more from `writes`.
    pub fn set_many<T: Component>(&mut self, writes: impl IntoIterator<Item = (EntityId, T)>) -> Result<(), Error> {
        let mapping = self.types.register::<T>(&mut self.state)?;
        self.with_staged(|World { state, .. }, staged| {
            if state.takes_batches(&mapping) {
                return state.set_batched(writes.into_iter(), &mapping, staged);
            }
            writes.into_iter().try_for_each(|(entity, component)| state.set_named(entity, &mapping, &component, staged))
        })
    }

    /// [`set`](Self::set) from a borrowed value, or [`insert`](Self::insert) if the entity lacks the component. It is for
    /// copying from a game's own objects.
    pub fn assign<T: Component>(&mut self, entity: EntityId, component: &T) -> Result<(), Error> {
        let mapping = self.types.register::<T>(&mut self.state)?;
        let slot = self.state.writable(entity).map_err(|error| error.about(T::definition().name))?;
        self.with_staged(|World { state, .. }, staged| {
            if let Some(cell) = state.store.cell(slot, mapping.presence) {
                return state.set(cell, &mapping, component, staged);
            }
            staged.push((mapping.presence, Stored::present()));
            component.write(&mut Writer::staging(&state.schema, &mapping, staged))?;
            state.commit(slot, staged)
        })
    }

    /// Whether an entity has a component with these values, once they are rounded. Where this side may write, a
    /// difference below a field's threshold is none. It tells whether a game's own copy is out of date.
    pub fn holds<T: Component>(&self, entity: EntityId, component: &T) -> bool {
        let (state, mut staged) = (&self.state, Staged::new());
        let Some((slot, mapping)) = state.store.pages.slot(entity).zip(self.types.find::<T>(&state.schema).ok()) else {
            return false;
        };
        let Some(cell) = state.store.cell(state.face(slot), mapping.presence) else { return false };
        let is_same = |(field, value): &(FieldId, Stored)| {
            let (def, column) = (&state.schema.info(*field).def, state.store.column(*field));
            match (&def.ty, value) {
                (Type::Trigger, _) => value.lanes()[0] == 0,
                (Type::List(_), Stored::Items(items)) => column.collection(cell.row).list_edits_to(items).is_empty(),
                _ if column.holds(cell.row, value) => true,
                _ => {
                    def.threshold != 0.0
                        && state.writable(entity).is_ok()
                        && state.is_too_small(cell.slot, *field, value)
                }
            }
        };
        component.write(&mut Writer::staging(&state.schema, &mapping, &mut staged)).is_ok()
            && staged.iter().all(is_same)
    }

    /// Reads a component, lets `change` alter it, and writes it back.
    ///
    /// It starts from the rounded value, so steps smaller than half a field's precision, or than its threshold, are
    /// lost. Keep such values in the game's own objects, and [`set`](Self::set) them.
    pub fn update<T: Component, R>(&mut self, entity: EntityId, change: impl FnOnce(&mut T) -> R) -> Result<R, Error> {
        let mapping = self.types.register::<T>(&mut self.state)?;
        let slot = self.state.writable(entity).map_err(|error| error.about(T::definition().name))?;
        let cell = self.state.cell(slot, mapping.presence)?;
        let mut component = T::read(&mut Reader::new(&self.state, &mapping, cell))?;
        let result = change(&mut component);
        self.with_staged(|world, staged| world.state.set(cell, &mapping, &component, staged))?;
        Ok(result)
    }

    /// One field's value.
    pub fn get_field<F: FieldKey>(&self, entity: EntityId, field: F) -> Result<F::Value, Error> {
        self.state.read(self.readable_cell(entity, field)?, Some)
    }

    /// One field's value as the server has sent it, beneath any [local](Self::set_local) one and a client's own writes.
    pub fn get_replicated<F: FieldKey>(&self, entity: EntityId, field: F) -> Result<F::Value, Error> {
        let cell = self.state.named_cell(self.state.slot(entity), field.id(self)?)?;
        let value = match &self.state.schema.info(cell.field).def.ty {
            Type::Trigger => Type::Trigger.zero(),
            ty => self.state.store.column(cell.field).value(cell.row, ty),
        };
        F::Value::from_value(&value).ok_or_else(|| self.state.misfit(cell))
    }

    /// How many bytes a field's value takes as it is stored. Reading it takes time in proportion, and this takes none.
    #[doc(hidden)]
    pub fn field_size(&self, entity: EntityId, field: impl FieldKey) -> Result<usize, Error> {
        self.readable_cell(entity, field).map(|cell| self.state.store.column(cell.field).size(cell.row))
    }

    /// Sets one field.
    pub fn set_field<F: FieldKey>(&mut self, entity: EntityId, field: F, value: F::Value) -> Result<(), Error> {
        let cell = self.writable_cell(entity, field)?;
        self.state.commit(cell.slot, &[(cell.field, stage(&self.state.schema, cell.field, &value)?)])
    }

    /// Makes a field count as changed, here and on clients, though its value is the same.
    pub fn force(&mut self, entity: EntityId, field: impl FieldKey) -> Result<(), Error> {
        let cell = self.writable_cell(entity, field)?;
        match self.state.schema.info(cell.field).def.ty {
            Type::Trigger => self.state.fire(cell, 1),
            _ => self.state.store.force(cell),
        }
        Ok(())
    }

    /// Sets a field for this side's own reads, with no event and nothing sent. It works on a client too.
    ///
    /// The value lasts until the field next changes. On a server, the next write to it is a change even if it is equal.
    pub fn set_local<F: FieldKey>(&mut self, entity: EntityId, field: F, value: F::Value) -> Result<(), Error> {
        let cell = self.readable_cell(entity, field)?;
        if self.state.schema.info(cell.field).def.ty == Type::Trigger {
            let error = Error::new(ErrorKind::WrongType, "a trigger has no value to set locally");
            return Err(error.about(self.state.schema.title(cell.field)));
        }
        let value = stage(&self.state.schema, cell.field, &value)?;
        self.state.store.set_local(cell, Some(value));
        Ok(())
    }

    pub(crate) fn readable_cell(&self, entity: EntityId, field: impl FieldKey) -> Result<Cell, Error> {
        self.state.named_cell(self.state.readable(entity), field.id(self)?)
    }

    pub(super) fn writable_cell(&self, entity: EntityId, field: impl FieldKey) -> Result<Cell, Error> {
        self.state.named_cell(self.state.writable(entity), field.id(self)?)
    }
}

impl State {
    fn named_cell(&self, slot: Result<Slot, Error>, field: FieldId) -> Result<Cell, Error> {
        slot.and_then(|slot| self.cell(slot, field)).map_err(|error| error.about(self.schema.title(field)))
    }

    #[inline]
    pub(super) fn set_named<T: Component>(
        &mut self,
        entity: EntityId,
        mapping: &Mapping,
        value: &T,
        staged: &mut Staged,
    ) -> Result<(), Error> {
        let slot = self.writable(entity).map_err(|error| error.about(T::definition().name))?;
        self.set(self.cell(slot, mapping.presence)?, mapping, value, staged)
    }

    /// `cell` is any of the component's.
    #[inline]
    fn set<T: Component>(
        &mut self,
        cell: Cell,
        mapping: &Mapping,
        value: &T,
        staged: &mut Staged,
    ) -> Result<(), Error> {
        if !mapping.is_plain {
            staged.clear();
            value.write(&mut Writer::staging(&self.schema, mapping, staged))?;
            return self.commit(cell.slot, staged);
        }
        let mut all = [0; PLAIN_LANES];
        value.write(&mut Writer::plain(&self.schema, mapping, &mut all))?;
        let mut rest = &all[..];
        for &field in mapping.fields.iter().flatten().flatten() {
            let column = self.store.column(field);
            let (old, cell) = (column.lanes(cell.row), Cell { field, ..cell });
            let lanes = rest.split_off(..old.len()).unwrap_or_default();
            if column.local(cell.row).is_some() {
                self.write(cell.slot, field, &Stored::Lanes(lanes.into()));
            } else if old.iter().zip(lanes).any(|(old, new)| old != new) {
                self.store.put_lanes(cell, lanes);
            }
        }
        Ok(())
    }
}
