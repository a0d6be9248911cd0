use statecast::{Client, ClientEvent, ClientId, Server, Time};

use crate::Direction;

/// Looks inside a step, through [`Sim::step_with`](crate::Sim::step_with). Every method has a default that changes
/// nothing, and `()` is the probe that does nothing at all.
pub trait Probe {
    /// A client has handled one datagram, and these are all the events that it caused. It is also called when a client
    /// has events for another reason, such as a timeout.
    fn handled(&mut self, _id: ClientId, _client: &Client, _events: &[ClientEvent]) {}

    /// Follows [`handled`](Self::handled), for a game that answers events by writing or calling.
    fn react(&mut self, _id: ClientId, _client: &mut Client, _events: &[ClientEvent]) {}

    /// A client that has a [frame rate](crate::Sim::set_frame_rate) has read its events, and is about to tick.
    fn frame(&mut self, _id: ClientId, _client: &mut Client, _now: Time) {}

    /// It has ticked, and this is what its player sees.
    fn drawn(&mut self, _id: ClientId, _client: &Client, _now: Time) {}

    /// A datagram has come off its link. What this returns is delivered in its place, so a probe can damage it, lose
    /// it or pass it through a real socket.
    fn carry(&mut self, _id: ClientId, _direction: Direction, datagram: Vec<u8>) -> Option<Vec<u8>> {
        Some(datagram)
    }

    /// The server has ticked, and has heard nothing since.
    fn ticked(&mut self, _server: &mut Server) {}

    /// Wraps each piece of the server's own work, so that it can be timed. It must call `work`.
    fn server_work(&mut self, work: impl FnOnce()) {
        work();
    }
}

impl Probe for () {}
