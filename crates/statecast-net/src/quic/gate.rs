use std::time::Instant;

use quinn_proto::{ConnectionHandle, Incoming, Transmit};

use super::driver::{Links, Role};
use super::link::Outcome;
use crate::limits;
use crate::signal::lock;

/// Lets clients in, within a listener's limits.
pub(super) struct Gate {
    max_connections: usize,
    handshakes: usize,
}

impl Gate {
    pub(super) fn new(max_connections: usize) -> Gate {
        Gate { max_connections, handshakes: 0 }
    }
}

impl Role for Gate {
    fn incoming(&mut self, links: &mut Links, incoming: Incoming, buffer: &mut Vec<u8>) -> Option<Transmit> {
        let remote = incoming.remote_address();
        // Connections that come and go while the game is not reading would otherwise grow the inbox without end.
        let unread = lock(&links.mailbox.inbox).opened();
        if links.len().max(unread) >= self.max_connections {
            tracing::debug!(%remote, limit = self.max_connections, "refused: the listener is at `max_connections`");
            return Some(links.endpoint.refuse(incoming, buffer));
        }
        if self.handshakes >= limits::HANDSHAKES {
            links.endpoint.ignore(incoming);
            return None;
        }
        // Forged senders cannot answer a retry, so they can hold only a few places, and never most of them.
        let unproven = limits::UNPROVEN_HANDSHAKES.min(self.max_connections / 2);
        if self.handshakes >= unproven && !incoming.remote_address_validated() {
            let retry = links.endpoint.retry(incoming, buffer);
            return retry.map_err(|error| links.endpoint.ignore(error.into_incoming())).ok();
        }
        let now = Instant::now();
        match links.endpoint.accept(incoming, now, buffer, None) {
            Ok((handle, quic)) => {
                self.handshakes += 1;
                links.add(handle, quic, now + limits::HANDSHAKE_TIME, limits::SERVER_INBOX);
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
        if let (Outcome::Failed(error), Some(link)) = (outcome, links.get(handle)) {
            tracing::info!(remote = %link.quic.remote_address(), error = ?error.to_string(), "a handshake failed");
        }
    }
}
