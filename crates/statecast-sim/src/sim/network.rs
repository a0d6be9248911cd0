//! What a test does to links and to single datagrams.

use statecast::ClientId;

use super::{Sim, known, valid};
use crate::route::Route;
use crate::{Direction, Fate, Link, LinkSettings};

/// Interfering with the network.
impl Sim {
    /// One of a client's two links.
    #[track_caller]
    pub fn link(&self, id: ClientId, direction: Direction) -> &Link {
        &self.peer(id).routes[direction as usize].link
    }

    /// Changes a client's link, both ways.
    #[track_caller]
    pub fn set_link(&mut self, id: ClientId, link: LinkSettings) {
        self.set_one_way(id, Direction::ToClient, link.clone());
        self.set_one_way(id, Direction::ToServer, link);
    }

    /// Changes a client's link in one direction.
    #[track_caller]
    pub fn set_one_way(&mut self, id: ClientId, direction: Direction, link: LinkSettings) {
        valid(self.route_mut(id, direction).link.set_settings(link));
    }

    /// Decides the fate of each datagram sent from now on, before the link does.
    #[track_caller]
    pub fn filter(&mut self, id: ClientId, direction: Direction, filter: impl FnMut(&[u8]) -> Fate + Send + 'static) {
        self.route_mut(id, direction).filter = Some(Box::new(filter));
    }

    /// Holds back every datagram sent from now on.
    #[track_caller]
    pub fn hold(&mut self, id: ClientId, direction: Direction) {
        self.filter(id, direction, |_| Fate::Hold);
    }

    /// Takes the datagrams held so far, to drop them or to [`deliver`](Self::deliver) them in an order of your own.
    #[track_caller]
    pub fn take_held(&mut self, id: ClientId, direction: Direction) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.route_mut(id, direction).held)
    }

    /// Ends a hold or a filter, and puts the datagrams still held on the link.
    #[track_caller]
    pub fn release(&mut self, id: ClientId, direction: Direction) {
        let now = self.now;
        self.route_mut(id, direction).release(now);
    }

    /// Hands any bytes to one end at once, past the filter and the link.
    #[track_caller]
    pub fn deliver(&mut self, id: ClientId, direction: Direction, datagram: &[u8]) {
        self.hand_over(id, direction, datagram, &mut ());
    }

    #[track_caller]
    pub(super) fn route_mut(&mut self, id: ClientId, direction: Direction) -> &mut Route {
        &mut known(self.peers.get_mut(&id), id).routes[direction as usize]
    }
}
