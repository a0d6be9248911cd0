//! Writes to many entities, a step at a time for a batch of them.
//!
//! One write is a chain of reads that may each miss the cache: the directory, the stamp, the history. Taking each step
//! for the whole batch lets the processor wait for them side by side, and makes the loop over a field a tight one.

use smallvec::SmallVec;

use super::state::Staged;
use super::types::{Mapping, PLAIN_LANES};
use super::{Component, State, Writer};
use crate::base::{EntityId, Error};

const BATCH: usize = 32;

impl State {
    pub(super) fn takes_batches(&self, mapping: &Mapping) -> bool {
        let is_simple = || mapping.fields.iter().flatten().flatten().all(|field| self.store.column(*field).is_simple());
        cfg!(feature = "server") && self.is_server() && mapping.is_plain && is_simple()
    }

    pub(super) fn set_batched<T: Component>(
        &mut self,
        writes: impl Iterator<Item = (EntityId, T)>,
        mapping: &Mapping,
        staged: &mut Staged,
    ) -> Result<(), Error> {
        let (mut writes, mut batch) = (writes.fuse(), SmallVec::<[(EntityId, T); BATCH]>::new());
        let (mut rows, mut lanes) = ([0; BATCH], [[0; PLAIN_LANES]; BATCH]);
        loop {
            batch.clear();
            batch.extend(writes.by_ref().take(BATCH));
            if batch.is_empty() {
                return Ok(());
            }
            let found = self.find_rows(batch.iter().map(|write| write.0), mapping, &mut rows);
            let quantised = batch[..found]
                .iter()
                .zip(&mut lanes)
                .map(|((_, value), lanes)| value.write(&mut Writer::plain(&self.schema, mapping, lanes)));
            let ready = quantised.take_while(Result::is_ok).count();
            self.put_rows(mapping, &rows[..ready], &lanes);
            // From one that is new or wrong.
            batch[ready..].iter().try_for_each(|(entity, value)| self.set_named(*entity, mapping, value, staged))?;
        }
    }

    /// Returns how many it has found before one that needs more than a plain write.
    #[inline]
    fn find_rows(&self, entities: impl Iterator<Item = EntityId>, mapping: &Mapping, rows: &mut [usize]) -> usize {
        let row = |entity| {
            let slot = self.writable(entity).ok().filter(|slot| !self.store.pages.unborn.contains(*slot))?;
            Some(self.store.cell(slot, mapping.presence)?.row)
        };
        let found = entities.map_while(row).zip(&mut *rows).map(|(found, row)| *row = found).count();
        for field in mapping.fields.iter().flatten().flatten() {
            rows[..found].iter().for_each(|row| self.store.column(*field).prefetch(*row));
        }
        found
    }

    fn put_rows(&mut self, mapping: &Mapping, rows: &[usize], lanes: &[[u32; PLAIN_LANES]]) {
        for field in mapping.fields.iter().flatten().flatten() {
            rows.iter().for_each(|row| self.store.column(*field).prefetch_history(*row));
        }
        let mut start = 0;
        for &field in mapping.fields.iter().flatten().flatten() {
            self.store.put_many(field, rows.iter().zip(lanes).map(|(row, lanes)| (*row, &lanes[start..])));
            start += self.schema.info(field).default.lanes().len();
        }
    }
}
