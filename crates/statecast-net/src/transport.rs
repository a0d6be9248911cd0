//! What a way of carrying datagrams must offer.

use std::any::Any;
use std::task::Waker;

use statecast::{Capacity, DisconnectReason};

/// A transport's own name for one of its connections. Different transports may use the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub u64);

/// Something that happened on one connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportEvent<'a> {
    /// The connection is open. This comes first; a client's transport may leave it out.
    Opened,
    /// A datagram arrived.
    Datagram(&'a [u8]),
    /// The other side or the link ended the connection. This comes last.
    Closed(DisconnectReason),
}

/// The server's end of a way to carry datagrams, for a [`ServerNet`](crate::ServerNet).
///
/// Datagrams may be lost, repeated or reordered: the core repairs that, and keeps connections alive and times them
/// out. They must arrive whole, unaltered and from whom they claim, so encryption is the transport's job. No method
/// may block.
pub trait ServerTransport: Any + Send {
    /// Reports what has happened since the last call. It must return even if datagrams keep arriving.
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>));

    /// Sends a datagram, at the latest in the next [`flush`](Self::flush).
    fn send(&mut self, peer: PeerId, datagram: &[u8]);

    /// Ends a connection after what was sent on it, and forgets it. The core's last datagram holds the reason too, so
    /// a transport with no close message of its own can ignore it.
    fn close(&mut self, peer: PeerId, reason: &DisconnectReason);

    /// What a connection can carry on the next tick. A transport that queues should count its queue against the room,
    /// so that a slow link gets less state, not older state.
    fn capacity(&mut self, _peer: PeerId) -> Capacity {
        Capacity::default()
    }

    /// Ends one round of sends and closes, for a transport that sends in batches.
    fn flush(&mut self) {}

    /// Takes what to wake whenever there is something to [`receive`](Self::receive). A transport that never wakes it
    /// still works, but does not cut [`ServerNet::wait`](crate::ServerNet::wait) short.
    fn set_waker(&mut self, _waker: Waker) {}
}

/// A client's end of a way to carry datagrams, for a [`ClientNet`](crate::ClientNet).
///
/// The rules are those of [`ServerTransport`].
pub trait ClientTransport: Any + Send {
    /// Reports what has happened since the last call. It must return even if datagrams keep arriving.
    fn receive(&mut self, report: &mut dyn FnMut(TransportEvent<'_>));

    /// Sends a datagram, at the latest in the next [`flush`](Self::flush). While still connecting it may drop it.
    fn send(&mut self, datagram: &[u8]);

    /// Ends the connection after what was sent on it.
    fn close(&mut self, reason: &DisconnectReason);

    /// What the connection can carry on the next tick.
    fn capacity(&mut self) -> Capacity {
        Capacity::default()
    }

    /// Ends one round of sends, for a transport that sends in batches.
    fn flush(&mut self) {}

    /// Takes what to wake whenever there is something to [`receive`](Self::receive).
    fn set_waker(&mut self, _waker: Waker) {}
}
