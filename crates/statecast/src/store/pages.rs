//! Which entity sits in which slot.

use std::mem::size_of;

use super::directory::Directory;
use crate::base::{EntityId, FIRST_LOCAL_PAGE, Paged, Slot, SlotSet, SortedSet, Tick};
use crate::schema::{ComponentId, PrefabId};

/// Entities of one pool share pages, so those that are alike, and change alike, sit together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pool {
    Prefab(PrefabId),
    /// By first component.
    Plain(Option<ComponentId>),
    Local,
}

#[derive(Debug)]
struct Page {
    pool: Option<Pool>,
    /// Every component that has rows for this page, sorted.
    components: Vec<ComponentId>,
    ids: [EntityId; 64],
    /// One more than the prefab's number, or zero.
    prefabs: [u32; 64],
    /// On a replica, the tick of the newest record of each slot. It outlives the entity.
    seen: [Tick; 64],
}

#[derive(Debug, Default)]
pub(crate) struct Pages {
    pages: Paged<Option<Box<Page>>>,
    allocated: usize,
    with_room: SortedSet<(Pool, u32)>,
    slots: Directory,
    /// Slots that hold values. Those of a despawned entity stay until nobody needs them.
    pub(crate) used: SlotSet,
    pub(crate) alive: SlotSet,
    /// Entities that arrived in the current tick or packet.
    pub(crate) unborn: SlotSet,
}

impl Pages {
    pub(crate) fn footprint(&self) -> usize {
        self.allocated * size_of::<Page>() + self.slots.footprint()
    }

    /// Whether no entity has ever been here.
    pub(crate) fn is_unused(&self) -> bool {
        self.allocated == 0
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    fn page(&self, page: u32) -> Option<&Page> {
        self.pages.get(page)?.as_deref()
    }

    fn page_mut(&mut self, page: u32) -> &mut Page {
        self.pages.entry(page).get_or_insert_with(|| {
            self.allocated += 1;
            let (ids, seen) = ([EntityId::NONE; 64], [Tick(0); 64]);
            Box::new(Page { pool: None, components: Vec::new(), ids, prefabs: [0; 64], seen })
        })
    }

    /// The slot of a living entity.
    #[inline]
    pub(crate) fn slot(&self, entity: EntityId) -> Option<Slot> {
        self.slots.get(entity)
    }

    #[inline]
    pub(crate) fn id(&self, slot: Slot) -> EntityId {
        self.page(slot.page()).map_or(EntityId::NONE, |page| page.ids[slot.index()])
    }

    #[inline]
    pub(crate) fn prefab(&self, slot: Slot) -> Option<PrefabId> {
        self.page(slot.page())?.prefabs[slot.index()].checked_sub(1).map(PrefabId)
    }

    pub(crate) fn seen(&self, slot: Slot) -> Tick {
        self.page(slot.page()).map_or(Tick(0), |page| page.seen[slot.index()])
    }

    pub(crate) fn set_seen(&mut self, slot: Slot, tick: Tick) {
        self.page_mut(slot.page()).seen[slot.index()] = tick;
    }

    #[inline]
    pub(crate) fn components(&self, page: u32) -> &[ComponentId] {
        self.page(page).map_or(&[], |page| &page.components)
    }

    pub(super) fn add_component(&mut self, page: u32, component: ComponentId) {
        let components = &mut self.page_mut(page).components;
        components.insert(components.partition_point(|known| *known < component), component);
    }

    /// The lowest free slot of a pool, in a new page from `first_page` on if need be.
    pub(crate) fn vacancy(&mut self, pool: Pool, first_page: u32) -> Option<Slot> {
        let with_room = self.with_room.range((pool, 0)..=(pool, u32::MAX)).next().copied();
        let page = match with_room {
            Some((_, page)) => page,
            None => {
                let page = self.pages.end(first_page);
                if page - first_page >= FIRST_LOCAL_PAGE {
                    return None;
                }
                self.page_mut(page).pool = Some(pool);
                self.with_room.insert((pool, page));
                page
            }
        };
        Some(Slot::at(page, self.used.page(page).trailing_ones() as usize))
    }

    /// Whether a server has slots for that many more entities of each pool.
    pub(crate) fn has_room(&self, wanted: impl Iterator<Item = (Pool, usize)>) -> bool {
        let free = |pool: Pool| {
            let pages = self.with_room.range((pool, 0)..=(pool, u32::MAX));
            pages.map(|(_, page)| self.used.page(*page).count_zeros() as usize).sum()
        };
        let pages: usize = wanted.map(|(pool, count)| count.saturating_sub(free(pool)).div_ceil(64)).sum();
        self.pages.end(0) as usize + pages <= FIRST_LOCAL_PAGE as usize
    }

    /// Seats an unborn entity in a free slot.
    pub(crate) fn occupy(&mut self, slot: Slot, entity: EntityId, prefab: Option<PrefabId>) {
        self.seat(slot, entity, prefab);
        self.slots.insert(entity, slot);
        self.alive.add(slot.run());
    }

    /// Takes a free slot for values that are not the entity's own.
    pub(crate) fn seat(&mut self, slot: Slot, entity: EntityId, prefab: Option<PrefabId>) {
        let page = self.page_mut(slot.page());
        page.ids[slot.index()] = entity;
        page.prefabs[slot.index()] = prefab.map_or(0, |prefab| prefab.0 + 1);
        let pool = page.pool;
        for set in [&mut self.used, &mut self.unborn] {
            set.add(slot.run());
        }
        if let Some(pool) = pool.filter(|_| self.used.page(slot.page()) == u64::MAX) {
            self.with_room.remove(&(pool, slot.page()));
        }
    }

    /// Ends an entity's life, and leaves its values where they are.
    pub(crate) fn kill(&mut self, slot: Slot) {
        self.slots.remove(self.id(slot));
        self.alive.remove(slot.run());
    }

    pub(super) fn release(&mut self, slot: Slot) {
        self.used.remove(slot.run());
        self.unborn.remove(slot.run());
        if let Some(pool) = self.page_mut(slot.page()).pool {
            self.with_room.insert((pool, slot.page()));
        }
    }
}
