use std::sync::Arc;
use std::time::Instant;

use quinn_proto::{ConnectionHandle, Incoming, Transmit};
use statecast::DisconnectReason;

use super::driver::{Links, Role};
use super::link::Outcome;
use super::reason;
use super::socket::Socket;
use crate::listener::Rules;
use crate::signal::lock;
use crate::{CertificateHash, limits};

/// Lets clients in, within a listener's limits.
pub(super) struct Gate {
    rules: Arc<Rules>,
    handshakes: usize,
    /// The hashes that browsers were last told.
    announced: Arc<[CertificateHash]>,
}

impl Gate {
    pub(super) fn new(rules: Arc<Rules>) -> Gate {
        Gate { announced: rules.shown.hashes(), rules, handshakes: 0 }
    }
}

impl Role for Gate {
    fn incoming(&mut self, links: &mut Links, incoming: Incoming, buffer: &mut Vec<u8>) -> Option<Transmit> {
        let (remote, limit) = (incoming.remote_address(), self.rules.max_connections);
        // Connections that come and go while the game is not reading would otherwise grow the inbox without end.
        let unread = lock(&links.mailbox.inbox).opened();
        if links.len().max(unread) >= limit {
            tracing::debug!(%remote, limit, "refused: the listener is at `max_connections`");
            return Some(links.endpoint.refuse(incoming, buffer));
        }
        if self.handshakes >= limits::HANDSHAKES {
            links.endpoint.ignore(incoming);
            return None;
        }
        // Forged senders cannot answer a retry, so they can hold only a few places, and never most of them.
        let unproven = limits::UNPROVEN_HANDSHAKES.min(limit / 2);
        if self.handshakes >= unproven && !incoming.remote_address_validated() {
            let retry = links.endpoint.retry(incoming, buffer);
            return retry.map_err(|error| links.endpoint.ignore(error.into_incoming())).ok();
        }
        let now = Instant::now();
        match links.endpoint.accept(incoming, now, buffer, None) {
            Ok((handle, quic)) => {
                self.handshakes += 1;
                links.add(handle, quic, now + limits::HANDSHAKE_TIME, Some(self.rules.clone()));
                None
            }
            Err(error) => {
                tracing::info!(%remote, error = ?error.cause.to_string(), "a handshake failed");
                error.response
            }
        }
    }

    fn handshake_ended(&mut self, links: &mut Links, handle: ConnectionHandle, outcome: Outcome) {
        self.handshakes -= 1;
        let Some(remote) = links.get(handle).map(|link| link.quic.remote_address()) else { return };
        match outcome {
            Outcome::Opened => {}
            Outcome::Failed(error) => tracing::info!(%remote, error = ?reason::for_log(&error), "a handshake failed"),
            Outcome::NoSession(why) => {
                tracing::info!(%remote, error = ?why.to_string(), "a WebTransport handshake failed");
            }
        }
    }

    /// It needs no timer: a connection that could be told anything has traffic.
    fn advance(&mut self, links: &mut Links, _socket: &Socket) -> Result<Option<Instant>, DisconnectReason> {
        let hashes = self.rules.shown.hashes();
        if hashes != self.announced {
            links.touch_all(|link| link.announce(&hashes));
            self.announced = hashes;
        }
        Ok(None)
    }
}
