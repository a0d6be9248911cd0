//! Editing a list, map or set in place, without copying the rest of it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::{FieldKey, State, World};
use crate::base::{EntityId, Error, ErrorKind};
use crate::schema::{Bytes, Replicate, Type, Value, list_key};
use crate::store::{Cell, Collection};

mod sealed {
    use super::*;

    pub trait Sealed {}

    impl Sealed for Value {}
    impl<T> Sealed for Vec<T> {}
    impl<T> Sealed for VecDeque<T> {}
    impl<T> Sealed for BTreeSet<T> {}
    impl<T, S> Sealed for HashSet<T, S> {}
    impl<K, T> Sealed for BTreeMap<K, T> {}
    impl<K, T, S> Sealed for HashMap<K, T, S> {}
}

/// What a list field is read as.
pub trait ListField: sealed::Sealed {
    /// Its items.
    type Item: Replicate;
}

/// What a set field is read as.
pub trait SetField: sealed::Sealed {
    /// Its items.
    type Item: Replicate;
}

/// What a map field is read as.
pub trait MapField: sealed::Sealed {
    /// Its keys.
    type Key: Replicate;
    /// Its values.
    type Item: Replicate;
}

macro_rules! holds {
    ($($sort:ident for [$($generics:tt)*] $ty:ty { $($name:ident = $part:ty),* })*) => {
        $(impl<$($generics)*> $sort for $ty { $(type $name = $part;)* })*
    };
}

holds! {
    ListField for [] Value { Item = Value }
    ListField for [T: Replicate] Vec<T> { Item = T }
    ListField for [T: Replicate] VecDeque<T> { Item = T }
    SetField for [] Value { Item = Value }
    SetField for [T: Replicate] BTreeSet<T> { Item = T }
    SetField for [T: Replicate, S] HashSet<T, S> { Item = T }
    MapField for [] Value { Key = Value, Item = Value }
    MapField for [K: Replicate, T: Replicate] BTreeMap<K, T> { Key = K, Item = T }
    MapField for [K: Replicate, T: Replicate, S] HashMap<K, T, S> { Key = K, Item = T }
}

/// These work on the replicated value, beneath any [local](Self::set_local) one, and an edit drops the local one.
impl World {
    /// How many items a list, map or set has.
    pub fn count(&self, entity: EntityId, field: impl FieldKey) -> Result<usize, Error> {
        let cell = self.readable_cell(entity, field)?;
        Ok(self.state.collection(cell, "a list, map or set", |ty| ty.entry_types() != (None, None))?.len())
    }

    /// A list's item.
    pub fn list_get<F, L>(&self, entity: EntityId, field: F, index: usize) -> Result<L::Item, Error>
    where
        F: FieldKey<Value = L>,
        L: ListField,
    {
        let cell = self.readable_cell(entity, field)?;
        self.state.read_item(cell, self.state.list_entry(cell, index)?.1)
    }

    /// Adds an item to the end of a list.
    pub fn list_push<F, L>(&mut self, entity: EntityId, field: F, item: L::Item) -> Result<(), Error>
    where
        F: FieldKey<Value = L>,
        L: ListField,
    {
        self.list_insert(entity, field, self.count(entity, field)?, item)
    }

    /// Puts an item into a list, before the one at `index`.
    pub fn list_insert<F, L>(&mut self, entity: EntityId, field: F, index: usize, item: L::Item) -> Result<(), Error>
    where
        F: FieldKey<Value = L>,
        L: ListField,
    {
        let (cell, state) = (self.writable_cell(entity, field)?, &mut self.state);
        let before = index.checked_sub(1).map(|before| state.list_entry(cell, before)).transpose();
        let before = before.map_err(|_| state.no_index(cell, index))?.map(|entry| entry.0);
        let list = state.list(cell)?;
        let value = state.encode_item(cell, &item)?;
        if let Some(place) = list_key::between(before, list.at(index).map(|entry| entry.0)) {
            return state.put_entry(cell, place, Some(value));
        }
        state.check_room(cell, &[], &value)?;
        let mut values: Vec<Bytes> = list.iter().map(|entry| entry.1.into()).collect();
        values.insert(index, value);
        let renumbered: Vec<_> = (list_key::FIRST..).map(list_key::whole).zip(values).collect();
        state.edit(cell, list.edits_to(&renumbered));
        Ok(())
    }

    /// Replaces a list's item.
    pub fn list_set<F, L>(&mut self, entity: EntityId, field: F, index: usize, item: L::Item) -> Result<(), Error>
    where
        F: FieldKey<Value = L>,
        L: ListField,
    {
        let (cell, state) = (self.writable_cell(entity, field)?, &mut self.state);
        state.put_entry(cell, state.list_entry(cell, index)?.0.into(), Some(state.encode_item(cell, &item)?))
    }

    /// Takes an item out of a list.
    pub fn list_remove<F, L>(&mut self, entity: EntityId, field: F, index: usize) -> Result<L::Item, Error>
    where
        F: FieldKey<Value = L>,
        L: ListField,
    {
        let (cell, state) = (self.writable_cell(entity, field)?, &mut self.state);
        let (place, value) = state.list_entry(cell, index)?;
        let item = state.read_item(cell, value)?;
        state.put_entry(cell, place.into(), None).map(|()| item)
    }

    /// A map's value for a key.
    pub fn map_get<F, M>(&self, entity: EntityId, field: F, key: &M::Key) -> Result<Option<M::Item>, Error>
    where
        F: FieldKey<Value = M>,
        M: MapField,
    {
        let (cell, state) = (self.readable_cell(entity, field)?, &self.state);
        state.map(cell)?.get(&state.encode_key(cell, key)?).map(|value| state.read_item(cell, value)).transpose()
    }

    /// Sets a map's value for a key.
    pub fn map_insert<F, M>(&mut self, entity: EntityId, field: F, key: M::Key, item: M::Item) -> Result<(), Error>
    where
        F: FieldKey<Value = M>,
        M: MapField,
    {
        let (cell, state) = (self.writable_cell(entity, field)?, &mut self.state);
        state.map(cell)?;
        state.put_entry(cell, state.encode_new_key(cell, &key)?, Some(state.encode_item(cell, &item)?))
    }

    /// Takes a key out of a map, and returns its value if it had one.
    pub fn map_remove<F, M>(&mut self, entity: EntityId, field: F, key: &M::Key) -> Result<Option<M::Item>, Error>
    where
        F: FieldKey<Value = M>,
        M: MapField,
    {
        let (cell, item) = (self.writable_cell(entity, field)?, self.map_get(entity, field, key)?);
        self.state.put_entry(cell, self.state.encode_key(cell, key)?, None).map(|()| item)
    }

    /// Whether a set has an item.
    pub fn set_contains<F, S>(&self, entity: EntityId, field: F, item: &S::Item) -> Result<bool, Error>
    where
        F: FieldKey<Value = S>,
        S: SetField,
    {
        let (cell, state) = (self.readable_cell(entity, field)?, &self.state);
        let set = state.collection(cell, "a set", |ty| matches!(ty, Type::Set(_)))?;
        Ok(set.get(&state.encode_key(cell, item)?).is_some())
    }

    /// Adds an item to a set, and returns whether it is new.
    pub fn set_insert<F, S>(&mut self, entity: EntityId, field: F, item: S::Item) -> Result<bool, Error>
    where
        F: FieldKey<Value = S>,
        S: SetField,
    {
        let (cell, had) = (self.writable_cell(entity, field)?, self.set_contains(entity, field, &item)?);
        self.state.put_entry(cell, self.state.encode_new_key(cell, &item)?, Some(Bytes::new())).map(|()| !had)
    }

    /// Takes an item out of a set, and returns whether it was there.
    pub fn set_remove<F, S>(&mut self, entity: EntityId, field: F, item: &S::Item) -> Result<bool, Error>
    where
        F: FieldKey<Value = S>,
        S: SetField,
    {
        let (cell, had) = (self.writable_cell(entity, field)?, self.set_contains(entity, field, item)?);
        self.state.put_entry(cell, self.state.encode_key(cell, item)?, None).map(|()| had)
    }
}

impl State {
    fn ty(&self, cell: Cell) -> &Type {
        &self.schema.info(cell.field).def.ty
    }

    fn collection(&self, cell: Cell, wanted: &str, is_wanted: fn(&Type) -> bool) -> Result<&Collection, Error> {
        if is_wanted(self.ty(cell)) {
            return Ok(self.store.column(cell.field).collection(cell.row));
        }
        let text = format_args!("{} is {}, not {wanted}", self.schema.title(cell.field), self.ty(cell));
        Err(Error::new(ErrorKind::WrongType, text))
    }

    fn list(&self, cell: Cell) -> Result<&Collection, Error> {
        self.collection(cell, "a list", |ty| matches!(ty, Type::List(_)))
    }

    fn map(&self, cell: Cell) -> Result<&Collection, Error> {
        self.collection(cell, "a map", |ty| matches!(ty, Type::Map(..)))
    }

    fn list_entry(&self, cell: Cell, index: usize) -> Result<(&[u8], &[u8]), Error> {
        self.list(cell)?.at(index).ok_or_else(|| self.no_index(cell, index))
    }

    fn no_index(&self, cell: Cell, index: usize) -> Error {
        let (field, len) = (self.schema.title(cell.field), self.list(cell).map(Collection::len));
        let beyond = |len| {
            Error::new(ErrorKind::OutOfRange, format_args!("{field}: index {index} is past the end of a list of {len}"))
        };
        len.map_or_else(|error| error, beyond)
    }

    fn read_item<T: Replicate>(&self, cell: Cell, bytes: &[u8]) -> Result<T, Error> {
        let value = self.ty(cell).entry_types().1.map(|ty| ty.load_bytes(bytes));
        value.as_ref().and_then(T::from_value).ok_or_else(|| self.misfit(cell))
    }

    fn encode_part(&self, cell: Cell, ty: Option<&Type>, part: &impl Replicate) -> Result<(Bytes, Value), Error> {
        let encoded =
            part.to_value().and_then(|value| Ok((ty.unwrap_or(&Type::Dynamic).encode(&value)?[..].into(), value)));
        encoded.map_err(|error| error.about(self.schema.title(cell.field)))
    }

    fn encode_key(&self, cell: Cell, key: &impl Replicate) -> Result<Bytes, Error> {
        Ok(self.encode_part(cell, self.ty(cell).entry_types().0, key)?.0)
    }

    fn encode_new_key(&self, cell: Cell, key: &impl Replicate) -> Result<Bytes, Error> {
        let (bytes, value) = self.encode_part(cell, self.ty(cell).entry_types().0, key)?;
        self.check_references(cell.field, &value, Some(cell.slot)).map(|()| bytes)
    }

    fn encode_item(&self, cell: Cell, item: &impl Replicate) -> Result<Bytes, Error> {
        let (bytes, value) = self.encode_part(cell, self.ty(cell).entry_types().1, item)?;
        self.check_references(cell.field, &value, Some(cell.slot)).map(|()| bytes)
    }

    fn check_room(&self, cell: Cell, key: &[u8], value: &[u8]) -> Result<(), Error> {
        let (ty, collection) = (self.ty(cell), self.store.column(cell.field).collection(cell.row));
        let (keys, values) = collection.bytes();
        let old = collection.get(key).map(|old| ty.entry_size(key, old));
        let bytes = values + if matches!(ty, Type::List(_)) { 0 } else { keys } + ty.entry_size(key, value);
        Type::check_collection(collection.len() + usize::from(old.is_none()), bytes - old.unwrap_or(0))
            .map_err(|error| error.about(self.schema.title(cell.field)))
    }

    fn put_entry(&mut self, cell: Cell, key: Bytes, value: Option<Bytes>) -> Result<(), Error> {
        value.iter().try_for_each(|value| self.check_room(cell, &key, value))?;
        let column = self.store.column(cell.field);
        let was_local = column.local(cell.row).is_some();
        if column.collection(cell.row).get(&key) != value.as_deref() {
            self.edit(cell, vec![(key, value)]);
        }
        if was_local {
            self.store.force(cell);
        }
        Ok(())
    }
}
