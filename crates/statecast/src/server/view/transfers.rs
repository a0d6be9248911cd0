//! Units that are larger than a datagram. One version is pinned and its fragments are repeated until all arrive;
//! sending it "as it is now" might never finish. Meanwhile its entities get no other records.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{Flight, Owed};
use crate::base::{Run, SlotSet, Tick};
use crate::link::Packer;
use crate::wire::Fragment;

/// No transfer starts while this many bytes are under way, which bounds what either end keeps.
const BACKLOG: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct FragmentId {
    lane: u8,
    tick: Tick,
    /// None for the word that the unit was given up.
    index: Option<usize>,
}

#[derive(Debug)]
struct Transfer {
    tick: Tick,
    /// None once it is given up. It keeps its lane and its share of the backlog until the client has heard.
    bytes: Option<Arc<[u8]>>,
    size: usize,
    members: Vec<Run>,
    unsent: VecDeque<Option<usize>>,
    unacked: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Transfers {
    lanes: BTreeMap<u8, Transfer>,
    /// The lane that sent last.
    turn: u8,
    pub(crate) pinned: SlotSet,
}

impl Transfers {
    pub(crate) fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    pub(crate) fn has_room(&self) -> bool {
        self.lanes.len() < 256 && self.lanes.values().map(|transfer| transfer.size).sum::<usize>() < BACKLOG
    }

    /// There must be room.
    pub(crate) fn start(&mut self, tick: Tick, bytes: Arc<[u8]>, members: &[Run]) {
        let (size, count) = (bytes.len(), bytes.len().div_ceil(Fragment::SIZE));
        let lane = (0..=255).find(|lane| !self.lanes.contains_key(lane)).unwrap_or_default();
        members.iter().for_each(|run| self.pinned.add(*run));
        let (members, unsent) = (members.to_vec(), (0..count).map(Some).collect());
        self.lanes.insert(lane, Transfer { tick, bytes: Some(bytes), size, members, unsent, unacked: count });
    }

    /// Gives up the units that hold any of these slots, because the client's right to them has changed.
    pub(super) fn abort(&mut self, slots: Run, owed: &mut Owed, now: Tick) {
        if self.pinned.page(slots.page) & slots.mask == 0 {
            return;
        }
        let holds = |run: &Run| run.page == slots.page && run.mask & slots.mask != 0;
        for transfer in self.lanes.values_mut().filter(|transfer| transfer.members.iter().any(holds)) {
            for run in std::mem::take(&mut transfer.members) {
                self.pinned.remove(run);
                owed.add(run, now);
            }
            (transfer.bytes, transfer.unsent, transfer.unacked) = (None, [None].into(), 1);
        }
    }

    /// Writes fragments while the packer has used fewer than `limit` bits. Lanes take turns.
    pub(crate) fn write(&mut self, now: Tick, packer: &mut Packer, flight: &mut Flight, limit: usize) {
        while packer.used() < limit {
            let after = self.lanes.range(self.turn..).filter(|lane| *lane.0 != self.turn);
            let Some((&lane, transfer)) = after.chain(&self.lanes).find(|lane| !lane.1.unsent.is_empty()) else {
                return;
            };
            let (tick, index) = (transfer.tick, transfer.unsent[0]);
            let mut pieces = transfer.bytes.as_deref().unwrap_or_default().chunks(Fragment::SIZE);
            let (count, at) = (pieces.len(), index.unwrap_or(0));
            let fragment = Fragment { lane, tick, count, index: at, bytes: pieces.nth(at).unwrap_or_default() };
            let Some(packet) = packer.put(|w| fragment.write(now, w)) else { return };
            flight.log_fragment(packet, FragmentId { lane, tick, index });
            self.lanes.entry(lane).and_modify(|transfer| _ = transfer.unsent.pop_front());
            self.turn = lane;
        }
    }

    pub(super) fn resolve(&mut self, id: FragmentId, arrived: bool) {
        let is_current =
            |transfer: &&mut Transfer| transfer.tick == id.tick && transfer.bytes.is_some() == id.index.is_some();
        match self.lanes.get_mut(&id.lane).filter(is_current) {
            Some(transfer) if arrived => transfer.unacked -= 1,
            Some(transfer) => transfer.unsent.push_back(id.index),
            None => {}
        }
    }

    /// A unit that the client has applied: its tick, and its entities.
    pub(super) fn pop_done(&mut self) -> Option<(Tick, Vec<Run>)> {
        let lane = *self.lanes.iter().find(|lane| lane.1.unacked == 0)?.0;
        let transfer = self.lanes.remove(&lane)?;
        transfer.members.iter().for_each(|run| self.pinned.remove(*run));
        Some((transfer.tick, transfer.members))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c9_no_large_value_starts_while_4_mebibytes_are_on_their_way() {
        let mut transfers = Transfers::default();
        transfers.start(Tick(1), vec![0; BACKLOG - 1].into(), &[]);
        assert!(transfers.has_room());
        transfers.start(Tick(1), vec![0].into(), &[]);
        assert!(!transfers.has_room());
    }
}
