use std::fmt;
use std::sync::Arc;
use std::task::Waker;

use statecast::{Capacity, DisconnectReason};

use super::Rooms;
use super::hub::Step;
use super::seat::Queue;
use crate::signal::lock;
use crate::{PeerId, PeerInfo, ServerTransport, TransportEvent};

/// The connections that named one room code, as a transport for a [`ServerNet`](crate::ServerNet).
///
/// [`Rooms::open`] makes it. Dropping it closes the room: its clients are told so, and its code is free again.
pub struct Room {
    rooms: Rooms,
    code: Arc<str>,
    incoming: Queue<(PeerId, Step)>,
    outgoing: Queue<(PeerId, Step)>,
    /// As of the last `receive`, in the order of the ids.
    capacities: Vec<(PeerId, Capacity)>,
}

impl Room {
    pub(super) fn new(rooms: Rooms, code: Arc<str>) -> Room {
        Room { rooms, code, incoming: Queue::default(), outgoing: Queue::default(), capacities: Vec::new() }
    }

    /// Its code.
    pub fn code(&self) -> &str {
        &self.code
    }
}

impl ServerTransport for Room {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        self.capacities.clear();
        lock(self.rooms.hub()).collect(&self.code, &mut self.incoming, &mut self.capacities);
        self.incoming.drain(|(peer, step), datagram| report(peer, step.event(datagram)));
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.outgoing.push((peer, Step::Datagram), datagram);
    }

    fn close(&mut self, peer: PeerId, reason: &DisconnectReason) {
        self.outgoing.push((peer, Step::Closed(reason.clone().into())), &[]);
    }

    fn capacity(&mut self, peer: PeerId) -> Capacity {
        let found = self.capacities.binary_search_by_key(&peer, |&(peer, _)| peer);
        found.map(|index| self.capacities[index].1).unwrap_or_default()
    }

    fn peer(&self, peer: PeerId) -> PeerInfo {
        PeerInfo { room: Some(self.code().into()), ..lock(self.rooms.hub()).peer(peer) }
    }

    fn flush(&mut self) {
        if !self.outgoing.is_empty() {
            lock(self.rooms.hub()).dispatch(&self.code, &mut self.outgoing);
        }
    }

    fn set_waker(&mut self, waker: Waker) {
        lock(self.rooms.hub()).set_waker(&self.code, waker);
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.flush();
        lock(self.rooms.hub()).close_room(&self.code);
    }
}

impl fmt::Debug for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Room").field("connections", &self.capacities.len()).finish_non_exhaustive()
    }
}
