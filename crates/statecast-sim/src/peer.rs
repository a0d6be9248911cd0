use statecast::{Client, ClientEvent, ClientId, Server, Time};

use crate::checker::Witness;
use crate::frames::Frames;
use crate::route::Route;
use crate::{Direction, Probe};

/// A simulated client with its links.
#[derive(Debug)]
pub(crate) struct Peer {
    pub(crate) client: Client,
    pub(crate) events: Vec<ClientEvent>,
    pub(crate) ended: bool,
    /// By [`Direction`].
    pub(crate) routes: [Route; 2],
    pub(crate) frames: Option<Frames>,
    /// The server's name for the last connection, until its transport has reported the end of it.
    pub(crate) connection: Option<ClientId>,
    /// Whether the client's transport takes itself to be connected.
    pub(crate) is_open: bool,
    /// Dialling fails until then.
    pub(crate) away_until: Time,
}

impl Peer {
    pub(crate) fn new(id: ClientId, client: Client, routes: [Route; 2]) -> Peer {
        let (events, connection) = (Vec::new(), Some(id));
        Peer { client, events, ended: false, routes, frames: None, connection, is_open: true, away_until: Time::ZERO }
    }

    pub(crate) fn open(&mut self, connection: ClientId) {
        (self.connection, self.is_open) = (Some(connection), true);
        self.routes.iter_mut().for_each(|route| route.is_severed = false);
    }

    pub(crate) fn sever(&mut self) {
        self.routes.iter_mut().for_each(Route::sever);
    }

    /// Puts the server's datagrams on the link.
    pub(crate) fn collect(&mut self, server: &mut Server, now: Time) {
        let Some(connection) = self.connection else { return };
        while let Some(datagram) = server.poll_transmit(connection) {
            self.routes[Direction::ToClient as usize].send(now, datagram);
        }
        // Links carry no close message: the other end reads the core's own goodbye, or times out.
        self.connection.take_if(|_| server.poll_close(connection).is_some());
    }

    /// After a datagram or a server's tick. A client that has frames only reads its events.
    pub(crate) fn wake(&mut self, now: Time) {
        if self.frames.is_none() {
            self.tick(now);
        }
        self.log_events();
    }

    /// Runs a frame, if one is due.
    pub(crate) fn frame(&mut self, id: ClientId, now: Time, witness: &mut Option<Witness>, probe: &mut impl Probe) {
        if self.frames.as_mut().is_some_and(|frames| frames.take_due(now)) {
            let first = self.events.len();
            probe.frame(id, &mut self.client, now);
            self.tick(now);
            self.log_events();
            self.check(id, first, witness);
            if self.events.len() > first {
                probe.handled(id, &self.client, &self.events[first..]);
                probe.react(id, &mut self.client, &self.events[first..]);
            }
            probe.drawn(id, &self.client, now);
        }
    }

    fn tick(&mut self, now: Time) {
        let route = &mut self.routes[Direction::ToServer as usize];
        self.client.set_capacity(route.link.capacity(now));
        self.client.tick(now);
        while let Some(datagram) = self.client.poll_transmit() {
            route.send(now, datagram);
        }
        // A client that has ended keeps its links, which have yet to carry its goodbye.
        if self.client.poll_close().is_some() && self.client.is_resuming() {
            self.is_open = false;
            self.sever();
        }
    }

    fn log_events(&mut self) {
        while let Some(event) = self.client.poll_event() {
            self.ended |= matches!(event, ClientEvent::Disconnected { .. });
            self.events.push(event);
        }
    }

    /// Checks the client, whose events from `first` on are new.
    pub(crate) fn check(&self, id: ClientId, first: usize, witness: &mut Option<Witness>) {
        let Some(witness) = witness else { return };
        if let Err(violation) = witness.checker.check(id, &self.client, &self.events[first..], None) {
            panic!("{violation}");
        }
    }

    /// When its next datagram arrives or its next frame is due.
    pub(crate) fn next_due(&self) -> Option<Time> {
        let arrivals = self.routes.iter().filter_map(|route| route.link.next_arrival());
        arrivals.chain(self.frames.as_ref().map(Frames::next)).min()
    }
}
