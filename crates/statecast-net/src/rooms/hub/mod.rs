//! All that the router and the rooms share.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use statecast::{Capacity, DisconnectReason, Server};

use crate::rooms::farewell::Farewell;
use crate::rooms::lobby::Lobby;
use crate::rooms::seat::{Load, Queue, Seat};
use crate::{Error, JoinRefusal, PeerId, PeerInfo, ServerTransport, TransportEvent};

/// What happens to a connection, on its way into or out of a room. Only a datagram has bytes.
#[derive(Debug)]
pub(super) enum Step {
    Opened,
    Datagram,
    /// Boxed, so that the common steps are small.
    Closed(Box<DisconnectReason>),
}

impl Step {
    pub(super) fn event(self, datagram: &[u8]) -> TransportEvent<'_> {
        match self {
            Step::Opened => TransportEvent::Opened,
            Step::Datagram => TransportEvent::Datagram(datagram),
            Step::Closed(reason) => TransportEvent::Closed(*reason),
        }
    }
}

#[derive(Default)]
pub(super) struct Hub {
    pub(super) transports: Vec<Box<dyn ServerTransport>>,
    table: Table,
}

/// A transport's index, and its own name for a connection.
type Line = (usize, PeerId);

/// Where each connection leads. Rooms know connections by ids of the router's own, which are never used again.
#[derive(Default)]
struct Table {
    routes: HashMap<Line, Route>,
    lines: HashMap<PeerId, Line>,
    last_id: u64,
    lobby: Lobby,
    rooms: HashMap<Arc<str>, Place>,
    load: Load,
    /// To be closed, once the transport that reported them is free.
    refused: Vec<(PeerId, Farewell)>,
}

struct Route {
    id: PeerId,
    stage: Stage,
}

enum Stage {
    Lobby,
    Room(Arc<str>),
    Refused,
}

#[derive(Default)]
struct Place {
    seats: BTreeMap<PeerId, Seat>,
    waker: Option<Waker>,
    /// Whether it has been woken since it last received.
    is_awake: bool,
}

impl Place {
    fn wake(&mut self) {
        if let (false, Some(waker)) = (std::mem::replace(&mut self.is_awake, true), &self.waker) {
            waker.wake_by_ref();
        }
    }
}

impl Table {
    fn hear(&mut self, line: Line, event: TransportEvent<'_>, now: Instant) {
        match event {
            TransportEvent::Opened => {
                self.hang_up(line, DisconnectReason::Transport("the peer opened a new connection".into()));
                self.last_id += 1;
                let id = PeerId(self.last_id);
                self.routes.insert(line, Route { id, stage: Stage::Lobby });
                self.lines.insert(id, line);
                self.lobby.enter(id, now);
            }
            TransportEvent::Datagram(datagram) => self.deliver(line, datagram),
            TransportEvent::Closed(reason) => self.hang_up(line, reason),
        }
    }

    fn deliver(&mut self, line: Line, datagram: &[u8]) {
        let Some(Route { id, stage }) = self.routes.get_mut(&line) else { return };
        if let Stage::Lobby = stage {
            let Some(code) = Server::room_of(datagram) else { return };
            self.lobby.leave(*id);
            *stage = match self.rooms.get_key_value(code.as_str()) {
                Some((code, _)) => Stage::Room(code.clone()),
                None => {
                    let refusal = if code.is_empty() { JoinRefusal::NoRoom } else { JoinRefusal::UnknownRoom };
                    self.refused.push((*id, Farewell::refusing(datagram, refusal)));
                    Stage::Refused
                }
            };
        }
        if let Stage::Room(code) = stage
            && let Some(place) = self.rooms.get_mut(code)
        {
            self.load.put(place.seats.entry(*id).or_default(), datagram);
            place.wake();
        }
    }

    /// The other end has gone.
    fn hang_up(&mut self, line: Line, reason: DisconnectReason) {
        let Some(Route { id, stage }) = self.routes.remove(&line) else { return };
        self.lines.remove(&id);
        self.lobby.leave(id);
        let Stage::Room(code) = stage else { return };
        let Some(place) = self.rooms.get_mut(&code) else { return };
        match place.seats.get_mut(&id) {
            Some(seat) if seat.is_known => {
                seat.closed = Some(reason);
                place.wake();
            }
            // Those who come and go while a room is not reading must leave nothing behind.
            _ => place.seats.remove(&id).into_iter().for_each(|mut seat| self.load.take(&mut seat, |_| {})),
        }
    }
}

impl Hub {
    /// Moves what has arrived to the rooms, and closes the connections that lead to none.
    pub(super) fn route(&mut self, now: Instant) {
        for (index, transport) in self.transports.iter_mut().enumerate() {
            transport.receive(&mut |peer, event| self.table.hear((index, peer), event, now));
        }
        let mut unwanted = std::mem::take(&mut self.table.refused);
        while let Some((id, reason)) = self.table.lobby.expel(now) {
            // With no last datagram, which a client that resumes would take as final.
            unwanted.push((id, Farewell { datagrams: Vec::new(), reason }));
        }
        for (id, farewell) in &unwanted {
            tracing::debug!(reason = %farewell.reason, "a connection found no room");
            self.dismiss(*id, farewell);
        }
        if !unwanted.is_empty() {
            self.flush();
        }
    }

    pub(super) fn open(&mut self, code: Arc<str>) -> Result<(), Error> {
        if self.is_open(&code) {
            return Err(Error::RoomTaken(code.to_string()));
        }
        self.table.rooms.insert(code, Place::default());
        Ok(())
    }

    pub(super) fn is_open(&self, code: &str) -> bool {
        self.table.rooms.contains_key(code)
    }

    pub(super) fn close_room(&mut self, code: &str) {
        let Some(place) = self.table.rooms.remove(code) else { return };
        let farewell = Farewell::shutting_down("the room was closed");
        for (id, mut seat) in place.seats {
            self.table.load.take(&mut seat, |_| {});
            self.dismiss(id, &farewell);
        }
        self.flush();
    }

    pub(super) fn set_waker(&mut self, code: &str, waker: Waker) {
        if let Some(place) = self.table.rooms.get_mut(code) {
            // Something may have come while there was nobody to wake.
            if place.is_awake {
                waker.wake_by_ref();
            }
            place.waker = Some(waker);
        }
    }

    /// Hands a room all that waits for it, and what each of its connections can carry, in the order of their ids.
    pub(super) fn collect(
        &mut self,
        code: &str,
        steps: &mut Queue<(PeerId, Step)>,
        open: &mut Vec<(PeerId, Capacity)>,
    ) {
        let Table { rooms, lines, load, .. } = &mut self.table;
        let Some(place) = rooms.get_mut(code) else { return };
        place.is_awake = false;
        place.seats.retain(|&id, seat| {
            if !std::mem::replace(&mut seat.is_known, true) {
                steps.push((id, Step::Opened), &[]);
            }
            load.take(seat, |datagram| steps.push((id, Step::Datagram), datagram));
            open.extend(lines.get(&id).map(|&(index, peer)| (id, self.transports[index].capacity(peer))));
            let Some(reason) = seat.closed.take() else { return true };
            steps.push((id, Step::Closed(reason.into())), &[]);
            false
        });
    }

    /// Carries out what a room has sent.
    pub(super) fn dispatch(&mut self, code: &str, steps: &mut Queue<(PeerId, Step)>) {
        steps.drain(|(id, step), datagram| {
            // A room can reach only its own connections.
            let Some(seats) = self.table.rooms.get_mut(code).map(|place| &mut place.seats) else { return };
            match step {
                Step::Datagram if seats.contains_key(&id) => self.send(id, datagram),
                Step::Closed(reason) => {
                    if let Some(mut seat) = seats.remove(&id) {
                        self.table.load.take(&mut seat, |_| {});
                        self.close(id, &reason);
                    }
                }
                _ => {}
            }
        });
        self.flush();
    }

    pub(super) fn peer(&self, id: PeerId) -> PeerInfo {
        self.table.lines.get(&id).map(|&(index, peer)| self.transports[index].peer(peer)).unwrap_or_default()
    }

    pub(super) fn dropped(&self) -> u64 {
        self.table.load.dropped
    }

    fn send(&mut self, id: PeerId, datagram: &[u8]) {
        if let Some(&(index, peer)) = self.table.lines.get(&id) {
            self.transports[index].send(peer, datagram);
        }
    }

    fn close(&mut self, id: PeerId, reason: &DisconnectReason) {
        if let Some((index, peer)) = self.table.lines.remove(&id) {
            self.table.routes.remove(&(index, peer));
            self.transports[index].close(peer, reason);
        }
    }

    fn dismiss(&mut self, id: PeerId, farewell: &Farewell) {
        farewell.datagrams.iter().for_each(|datagram| self.send(id, datagram));
        self.close(id, &farewell.reason);
    }

    fn flush(&mut self) {
        self.transports.iter_mut().for_each(|transport| transport.flush());
    }
}

#[cfg(test)]
mod tests;
