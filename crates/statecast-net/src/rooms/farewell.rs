//! Last words for a connection that has no room.
//!
//! A transport need not carry a reason itself, so they must be in the core's own datagrams. An empty server is asked
//! for those, which also knows what to tell a client of another version, or one that comes to resume.

use statecast::{Admission, ClientId, DisconnectReason, Server, ServerSettings};

use crate::JoinRefusal;

#[derive(Debug)]
pub(super) struct Farewell {
    pub(super) datagrams: Vec<Vec<u8>>,
    pub(super) reason: DisconnectReason,
}

impl Farewell {
    pub(super) fn refusing(hello: &[u8], refusal: JoinRefusal) -> Farewell {
        let words = refusal.to_string();
        let ask = |server: &mut Server, client| {
            server.handle_datagram(client, hello);
            // It fails if the server has refused the hello for a reason of its own.
            server.turn_away(client, &words).ok();
        };
        Farewell::from_server(ask, DisconnectReason::Refused(words.clone()))
    }

    pub(super) fn shutting_down(why: &str) -> Farewell {
        Farewell::from_server(|server, _| server.shutdown(why), DisconnectReason::Shutdown(why.into()))
    }

    fn from_server(end: impl FnOnce(&mut Server, ClientId), reason: DisconnectReason) -> Farewell {
        let mut farewell = Farewell { datagrams: Vec::new(), reason };
        if let Ok(mut server) = Server::new(ServerSettings::default().admission(Admission::Ask)) {
            let client = server.connect();
            end(&mut server, client);
            farewell.datagrams.extend(std::iter::from_fn(|| server.poll_transmit(client).map(Vec::from)));
            farewell.reason = server.poll_close(client).unwrap_or(farewell.reason);
        }
        farewell
    }
}
