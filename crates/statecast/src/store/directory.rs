use crate::base::{EntityId, Map, Slot};

/// How many consecutive ids share a row.
const ROW: usize = 16;
const VACANT: u32 = u32::MAX;

/// The slot of each living entity. Games go through entities in about the order in which they made them, so neighbouring
/// ids are kept together, where a plain hash map would miss the cache for each.
#[derive(Debug, Default)]
pub(super) struct Directory {
    places: Map<u64, u32>,
    rows: Vec<[u32; ROW]>,
    free: Vec<u32>,
    len: usize,
}

fn split(entity: EntityId) -> (u64, usize) {
    (entity.to_bits() / ROW as u64, entity.to_bits() as usize % ROW)
}

impl Directory {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn footprint(&self) -> usize {
        self.rows.len() * (size_of::<[u32; ROW]>() + 32)
    }

    #[inline]
    pub(super) fn get(&self, entity: EntityId) -> Option<Slot> {
        let (key, index) = split(entity);
        Some(self.rows[*self.places.get(&key)? as usize][index]).filter(|slot| *slot != VACANT).map(Slot)
    }

    pub(super) fn insert(&mut self, entity: EntityId, slot: Slot) {
        let (key, index) = split(entity);
        let place = *self.places.entry(key).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.rows.push([VACANT; ROW]);
                self.rows.len() as u32 - 1
            })
        });
        self.len += usize::from(std::mem::replace(&mut self.rows[place as usize][index], slot.0) == VACANT);
    }

    pub(super) fn remove(&mut self, entity: EntityId) {
        let (key, index) = split(entity);
        let Some(&place) = self.places.get(&key) else { return };
        self.len -= usize::from(std::mem::replace(&mut self.rows[place as usize][index], VACANT) != VACANT);
        if self.rows[place as usize] == [VACANT; ROW] {
            self.places.remove(&key);
            self.free.push(place);
        }
    }
}
