//! The form in which the store keeps a field's value.

use std::sync::Arc;

use smallvec::SmallVec;

use super::blob::{bytes_as_list, sort_by_key, too_large};
use super::{Type, Value};
use crate::base::Error;
use crate::base::limits::{MAX_PARTS, MAX_VALUE};

pub(crate) type Bytes = SmallVec<[u8; 16]>;

/// An entry of a collection, as key and value. A set's values are empty, and a list's keys are places.
pub(crate) type Item = (Bytes, Bytes);

/// Which form a type takes.
#[derive(Clone, Debug)]
pub(crate) enum Layout {
    /// Integers of these widths, with a history to delta-code against.
    Lanes(Vec<u8>),
    /// Bytes that are sent whole.
    Blob,
    /// Entries that are sent one by one.
    Items,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stored {
    Lanes(SmallVec<[u32; 4]>),
    Blob(Arc<[u8]>),
    /// Sorted by key.
    Items(Vec<Item>),
}

impl Stored {
    /// The presence of a component that an entity has.
    pub(crate) fn present() -> Stored {
        Stored::Lanes([1][..].into())
    }

    pub(crate) fn lanes(&self) -> &[u32] {
        if let Stored::Lanes(lanes) = self { lanes } else { &[] }
    }
}

/// A list is a map from places to values, so that an edit leaves every other item's key alone.
///
/// A place is a binary fraction: a four-byte whole part, then any further bytes, of which the last is not zero. Places
/// sort as their bytes do, and there is always room between two.
pub(crate) mod list_key {
    use super::Bytes;

    /// A list whose places would grow longer than this is numbered afresh, and so sent whole.
    pub(crate) const LONGEST: usize = 64;
    pub(crate) const FIRST: u32 = 1 << 31;

    pub(crate) fn whole(number: u32) -> Bytes {
        Bytes::from_slice(&number.to_be_bytes())
    }

    pub(crate) fn split(key: &[u8]) -> (u32, &[u8]) {
        key.split_first_chunk().map_or((0, &[]), |(whole, fraction)| (u32::from_be_bytes(*whole), fraction))
    }

    /// A place between two neighbours, either of which may be the list's end.
    pub(crate) fn between(before: Option<&[u8]>, after: Option<&[u8]>) -> Option<Bytes> {
        let (before, after) = match (before, after) {
            (None, None) => return Some(whole(FIRST)),
            (Some(before), None) => return split(before).0.checked_add(1).map(whole),
            (None, Some(after)) => return split(after).0.checked_sub(1).map(whole),
            (Some(before), Some(after)) => (before, after),
        };
        if let Some(next) = split(before).0.checked_add(1).map(whole).filter(|next| next[..] < *after) {
            return Some(next);
        }
        let mut key = whole(split(before).0);
        let mut bounded = split(before).0 == split(after).0;
        for at in 4..LONGEST {
            let low = before.get(at).map_or(0, |byte| u16::from(*byte));
            let high = if bounded { after.get(at).map_or(0, |byte| u16::from(*byte)) } else { 256 };
            if high > low + 1 {
                // Runs of items are inserted front to back, so a small step leaves the room where it is wanted.
                key.push(if at < before.len() { low + 1 } else { low + (high - low).div_ceil(8) } as u8);
                return Some(key);
            }
            bounded &= high == low;
            key.push(low as u8);
        }
        None
    }
}

impl Type {
    pub(crate) fn layout(&self) -> Layout {
        match self {
            Type::List(_) | Type::Set(_) | Type::Map(..) => Layout::Items,
            _ => self.widths().map_or(Layout::Blob, Layout::Lanes),
        }
    }

    /// The types of a collection's keys and values, where it has them.
    pub(crate) fn entry_types(&self) -> (Option<&Type>, Option<&Type>) {
        match self {
            Type::List(item) => (None, Some(item)),
            Type::Set(key) => (Some(key), None),
            Type::Map(key, item) => (Some(key), Some(item)),
            _ => (None, None),
        }
    }

    pub(crate) fn store(&self, layout: &Layout, value: &Value) -> Result<Stored, Error> {
        match layout {
            Layout::Lanes(widths) => {
                let mut lanes = SmallVec::from_elem(0, widths.len());
                self.quantise(value, &mut lanes).map(|()| Stored::Lanes(lanes))
            }
            Layout::Blob => self.encode(value).map(|bytes| Stored::Blob(bytes.into())),
            Layout::Items => {
                let items = self.items(value)?;
                Type::check_collection(items.len(), items.iter().map(|item| self.entry_size(&item.0, &item.1)).sum())?;
                Ok(Stored::Items(items))
            }
        }
    }

    /// What an entry counts towards the limit on a value's size. A list's places are not the game's doing.
    pub(crate) fn entry_size(&self, key: &[u8], value: &[u8]) -> usize {
        value.len() + if matches!(self, Type::List(_)) { 0 } else { key.len() }
    }

    pub(crate) fn check_collection(len: usize, bytes: usize) -> Result<(), Error> {
        match (len, bytes) {
            (..=MAX_PARTS, ..=MAX_VALUE) => Ok(()),
            (..=MAX_PARTS, _) => Err(too_large("bytes", MAX_VALUE)),
            _ => Err(too_large("items", MAX_PARTS)),
        }
    }

    fn items(&self, value: &Value) -> Result<Vec<Item>, Error> {
        let encode = |ty: &Type, value| ty.encode(value).map(|bytes| Bytes::from_slice(&bytes));
        match (self, value) {
            (Type::List(_), Value::Bytes(bytes)) => self.items(&bytes_as_list(bytes)),
            (Type::List(item), Value::List(values)) => (0..)
                .zip(values)
                .map(|(index, value)| match encode(item, value) {
                    Ok(bytes) => Ok((list_key::whole(list_key::FIRST.saturating_add(index)), bytes)),
                    Err(error) => Err(error.about(format_args!("item {index}"))),
                })
                .collect(),
            (Type::Set(key), Value::List(values)) => {
                let items = values.iter().map(|value| Ok((encode(key, value)?, Bytes::new())));
                sort_by_key(items.collect::<Result<_, Error>>()?, false)
            }
            (Type::Map(key, item), Value::Map(pairs)) => {
                let items = pairs.iter().map(|pair| Ok((encode(key, &pair.0)?, encode(item, &pair.1)?)));
                sort_by_key(items.collect::<Result<_, Error>>()?, true)
            }
            _ => Err(self.refuse(value)),
        }
    }

    /// Like [`restore`](Self::restore) it is total: bytes from a broken server read as zero.
    pub(crate) fn load_bytes(&self, bytes: &[u8]) -> Value {
        self.decode(bytes).unwrap_or_else(|_| self.zero())
    }

    /// An entry's key and value. A list has no key, and a set no value.
    pub(crate) fn load_entry(&self, key: &[u8], value: &[u8]) -> (Value, Value) {
        let load = |ty: Option<&Type>, bytes| ty.map_or(Value::Nil, |ty| ty.load_bytes(bytes));
        let (key_type, value_type) = self.entry_types();
        (load(key_type, key), load(value_type, value))
    }

    pub(crate) fn load_entries<'a>(&self, entries: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Value {
        let pairs = entries.map(|(key, value)| self.load_entry(key, value));
        match self {
            Type::List(_) => Value::List(pairs.map(|pair| pair.1).collect()),
            Type::Set(_) => Value::List(pairs.map(|pair| pair.0).collect()),
            _ => Value::Map(pairs.collect()),
        }
    }

    pub(crate) fn load(&self, stored: &Stored) -> Value {
        match stored {
            Stored::Lanes(lanes) => self.restore(lanes),
            Stored::Blob(bytes) => self.load_bytes(bytes),
            Stored::Items(items) => self.load_entries(items.iter().map(|(key, value)| (&key[..], &value[..]))),
        }
    }
}
