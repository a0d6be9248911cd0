use statecast::{Client, ClientEvent, ClientId, Time};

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
}

impl Peer {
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
