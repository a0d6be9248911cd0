//! What waits for a room's game loop.

use statecast::DisconnectReason;

use crate::limits;

/// Datagrams end to end, each with a label.
#[derive(Debug)]
pub(super) struct Queue<L> {
    entries: Vec<(L, usize)>,
    bytes: Vec<u8>,
}

impl<L> Default for Queue<L> {
    fn default() -> Queue<L> {
        Queue { entries: Vec::new(), bytes: Vec::new() }
    }
}

impl<L> Queue<L> {
    /// What it keeps of its buffers after a burst has passed. There are thousands of these, so it is little.
    const KEPT_BYTES: usize = 1024;
    const KEPT_ENTRIES: usize = 16;

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// What it counts for against the limits.
    pub(super) fn cost(&self) -> usize {
        self.bytes.len() + self.entries.len() * limits::ENTRY_COST
    }

    pub(super) fn push(&mut self, label: L, datagram: &[u8]) {
        self.entries.push((label, datagram.len()));
        self.bytes.extend_from_slice(datagram);
    }

    pub(super) fn drain(&mut self, mut take: impl FnMut(L, &[u8])) {
        let (entries, mut end) = (self.entries.len(), 0);
        for (label, length) in self.entries.drain(..) {
            end += length;
            take(label, &self.bytes[end - length..end]);
        }
        self.bytes.clear();
        self.bytes.shrink_to(Self::KEPT_BYTES.max(4 * end));
        self.entries.shrink_to(Self::KEPT_ENTRIES.max(4 * entries));
    }
}

/// One connection's place in a room.
#[derive(Debug, Default)]
pub(super) struct Seat {
    /// Whether the room has been told of it.
    pub(super) is_known: bool,
    pub(super) unread: Queue<()>,
    pub(super) closed: Option<DisconnectReason>,
}

/// The bytes that wait in all seats, held to the limits of a listener's own inbox. So a room that has stalled costs
/// bounded memory, and the other rooms' clients keep their reserve.
#[derive(Debug, Default)]
pub(super) struct Load {
    pub(super) bytes: usize,
    pub(super) dropped: u64,
}

impl Load {
    pub(super) fn put(&mut self, seat: &mut Seat, datagram: &[u8]) {
        let cost = datagram.len() + limits::ENTRY_COST;
        let is_crowded = self.bytes + cost > limits::MAX_SERVER_INBOX_TOTAL;
        if seat.unread.cost() + cost <= if is_crowded { limits::SERVER_INBOX_RESERVE } else { limits::MAX_SERVER_INBOX }
        {
            self.bytes += cost;
            return seat.unread.push((), datagram);
        }
        self.dropped += 1;
        if self.dropped.is_power_of_two() {
            tracing::warn!(self.dropped, "datagram dropped: a peer floods, or its room does not call `receive`");
        }
    }

    pub(super) fn take(&mut self, seat: &mut Seat, mut take: impl FnMut(&[u8])) {
        self.bytes -= seat.unread.cost();
        seat.unread.drain(|(), datagram| take(datagram));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(load: &mut Load) -> Seat {
        let (mut seat, dropped) = (Seat::default(), load.dropped);
        while load.dropped == dropped {
            load.put(&mut seat, &[0; 1024 - limits::ENTRY_COST]);
        }
        seat
    }

    #[test]
    fn c9_stalled_rooms_hold_bounded_memory_and_leave_each_other_client_its_reserve() {
        let mut load = Load::default();
        let mut seats: Vec<_> =
            (0..limits::MAX_SERVER_INBOX_TOTAL / limits::MAX_SERVER_INBOX).map(|_| fill(&mut load)).collect();
        assert!(seats.iter().all(|seat| seat.unread.cost() == limits::MAX_SERVER_INBOX));
        assert_eq!(fill(&mut load).unread.cost(), limits::SERVER_INBOX_RESERVE);
        seats.iter_mut().for_each(|seat| load.take(seat, |_| {}));
        assert_eq!(fill(&mut load).unread.cost(), limits::MAX_SERVER_INBOX);
    }
}
