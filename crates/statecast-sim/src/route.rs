//! One direction of a simulated connection: a link, and what a test does to the datagrams before it.

use std::fmt;

use statecast::Time;

use crate::Link;

/// Which way a datagram goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the server to a client.
    ToClient,
    /// From a client to the server.
    ToServer,
}

/// What a [filter](crate::Sim::filter) does with a datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It goes on the link, which may still lose it.
    Pass,
    /// It waits to be [released](crate::Sim::release) or [taken](crate::Sim::take_held).
    Hold,
    /// It is lost.
    Drop,
}

pub(crate) type Filter = Box<dyn FnMut(&[u8]) -> Fate + Send>;

pub(crate) struct Route {
    pub(crate) link: Link,
    pub(crate) filter: Option<Filter>,
    pub(crate) held: Vec<Vec<u8>>,
    pub(crate) sent: Vec<Vec<u8>>,
    /// Its connection is broken, and there is no new one yet.
    pub(crate) is_severed: bool,
}

impl Route {
    pub(crate) fn new(link: Link) -> Route {
        Route { link, filter: None, held: Vec::new(), sent: Vec::new(), is_severed: false }
    }

    pub(crate) fn sever(&mut self) {
        self.is_severed = true;
        self.held.clear();
        self.link.empty();
    }

    pub(crate) fn send(&mut self, now: Time, datagram: &[u8]) {
        self.sent.push(datagram.to_vec());
        if self.is_severed {
            return;
        }
        match self.filter.as_mut().map_or(Fate::Pass, |filter| filter(datagram)) {
            Fate::Pass => self.launch(now, datagram),
            Fate::Hold => self.held.push(datagram.to_vec()),
            Fate::Drop => {}
        }
    }

    pub(crate) fn release(&mut self, now: Time) {
        self.filter = None;
        for datagram in std::mem::take(&mut self.held) {
            self.launch(now, &datagram);
        }
    }

    /// The sender was told the link's capacity, so an oversized datagram is its fault and must fail the test.
    fn launch(&mut self, now: Time, datagram: &[u8]) {
        if let Err(error) = self.link.send(now, datagram) {
            panic!("{error}");
        }
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Route")
            .field("link", &self.link.stats())
            .field("held", &self.held.len())
            .finish_non_exhaustive()
    }
}
