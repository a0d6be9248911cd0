//! A hash of one entity as a client should hold it. It goes out with a record of the same tick.

use xxhash_rust::xxh64::Xxh64;

use super::{Access, Kind, read_below};
use crate::base::Slot;
use crate::base::limits::MAX_ENTITIES;
use crate::bits::{BitReader, BitWriter, Malformed};
use crate::schema::{FieldId, Stored, Type};
use crate::world::State;

/// The most fields that a checksum may leave out, so that it fits any datagram.
const MOST_SKIPPED: usize = 48;

#[derive(Clone, Debug)]
pub(crate) struct Checksum {
    pub(crate) slot: Slot,
    /// The fields that were sent once, and may differ by now.
    skipped: Vec<FieldId>,
    hash: u32,
}

/// A field at its default is left out, so one that is hidden hashes as the client reads it.
fn hash(state: &State, slot: Slot, counts: impl Fn(FieldId) -> bool) -> u32 {
    let mut hasher = Xxh64::new(state.store.pages.id(slot).to_bits());
    let mut add = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].map(|part| hasher.update(part));
    for cell in state.store.cells(slot) {
        let (info, column) = (state.schema.info(cell.field), state.store.column(cell.field));
        if info.def.ty == Type::Trigger || column.holds(cell.row, &info.default) || !counts(cell.field) {
            continue;
        }
        add(&cell.field.0.to_le_bytes());
        match info.default {
            Stored::Lanes(_) => column.lanes(cell.row).iter().for_each(|lane| _ = add(&lane.to_le_bytes())),
            Stored::Blob(_) => _ = add(column.blob(cell.row)),
            Stored::Items(_) => column.collection(cell.row).iter().for_each(|(key, value)| _ = (add(key), add(value))),
        }
    }
    hasher.digest() as u32
}

impl Checksum {
    pub(crate) fn of(state: &State, slot: Slot, access: impl Fn(FieldId) -> Access) -> Option<Checksum> {
        let fields = state.store.cells(slot).map(|cell| cell.field);
        let skipped: Vec<FieldId> = fields.filter(|field| access(*field) == Access::First).collect();
        let hash = hash(state, slot, |field| access(field) == Access::Full);
        (skipped.len() <= MOST_SKIPPED).then_some(Checksum { slot, skipped, hash })
    }

    pub(crate) fn matches(&self, state: &State) -> bool {
        hash(state, self.slot, |field| !self.skipped.contains(&field)) == self.hash
    }

    pub(crate) fn write(&self, w: &mut BitWriter) {
        Kind::Checksum.write(w);
        w.golomb(self.slot.0.into(), 6);
        w.uint(self.skipped.len() as u64);
        self.skipped.iter().for_each(|field| w.uint(field.0.into()));
        w.bits(self.hash.into(), 32);
    }

    pub(crate) fn read(r: &mut BitReader) -> Result<Checksum, Malformed> {
        let slot =
            Some(r.golomb(6)?).filter(|slot| *slot < MAX_ENTITIES as u64).ok_or(Malformed("a slot is out of range"))?;
        let skipped = 0..read_below(r, MOST_SKIPPED + 1, "a checksum leaves out too many fields")?;
        let skipped = skipped.map(|_| Ok(FieldId(r.uint()? as u32))).collect::<Result<_, _>>()?;
        Ok(Checksum { slot: Slot(slot as u32), skipped, hash: r.bits(32)? as u32 })
    }
}
