//! A collection's entries, whole or as edits.

use super::read_below;
use crate::base::limits::MAX_PARTS;
use crate::bits::{BitReader, BitWriter, Longest, Malformed};
use crate::schema::{Bytes, Type, Value, list_key, read_text, write_text};
use crate::store::Edit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// These are all the entries.
    Whole,
    Edits,
}

/// The entries are sorted by key. Returns `None` once `w` is longer than `limit`.
pub(super) fn write_entries<'a>(
    ty: &Type,
    extent: Extent,
    entries: impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> + Clone,
    limit: usize,
    w: &mut BitWriter,
) -> Option<()> {
    let (key_type, value_type) = ty.entry_types();
    let mut place = i64::from(list_key::FIRST) - 1;
    w.bit(extent == Extent::Whole);
    w.uint(entries.size_hint().1? as u64);
    for (key, value) in entries {
        if w.len() + 8 * (key.len() + value.map_or(0, <[u8]>::len)) > limit {
            return None;
        }
        if key_type.is_some() {
            write_text(w, key);
        } else {
            let (whole, fraction) = list_key::split(key);
            w.int(i64::from(whole) - place - 1);
            place = whole.into();
            w.uint(fraction.len() as u64);
            w.bytes(fraction);
        }
        if extent == Extent::Edits {
            w.bit(value.is_some());
        }
        value.filter(|_| value_type.is_some()).into_iter().for_each(|value| write_text(w, value));
    }
    Some(())
}

/// About what an entry costs while it is read and applied, apart from its bytes.
const ENTRY_COST: usize = 320;

/// Refuses entries that would take more than `memory` bytes before it reads them.
pub(super) fn read_entries(ty: &Type, memory: usize, r: &mut BitReader) -> Result<(Extent, Vec<Edit>), Malformed> {
    let (key_type, value_type) = ty.entry_types();
    let mut place = i64::from(list_key::FIRST) - 1;
    let extent = if r.bit()? { Extent::Whole } else { Extent::Edits };
    let mut edits: Vec<Edit> = Vec::new();
    // Edits may remove about as many entries as remain.
    let count = read_below(r, 3 * MAX_PARTS, "a collection passes `MAX_PARTS`")?;
    if count * ENTRY_COST > memory {
        return Err(Malformed("a collection is larger than this client's `memory_limit`"));
    }
    for _ in 0..count {
        let key = match key_type {
            Some(ty) => read_blob(ty, memory, r)?.into(),
            None => {
                place = (place + 1).saturating_add(r.int()?);
                let mut key = list_key::whole(place.try_into().map_err(|_| Malformed("a list's place is too far"))?);
                let len = read_below(r, list_key::LONGEST - 3, "a list's place is too long")?;
                key.extend_from_slice(&r.bytes(len)?);
                key
            }
        };
        if edits.last().is_some_and(|last| last.0 >= key) {
            return Err(Malformed("a collection's items are out of order"));
        }
        let value = match (extent == Extent::Whole || r.bit()?, value_type) {
            (false, _) => None,
            (true, Some(ty)) => Some(read_blob(ty, memory, r)?.into()),
            (true, None) => Some(Bytes::new()),
        };
        edits.push((key, value));
    }
    Ok((extent, edits))
}

/// Bytes that are a value of `ty`.
pub(super) fn read_blob(ty: &Type, memory: usize, r: &mut BitReader) -> Result<Vec<u8>, Malformed> {
    let bytes = read_text(r, Longest::VALUE)?;
    ty.decode_within(&bytes, memory / (2 * size_of::<Value>())).map(|_| bytes)
}
