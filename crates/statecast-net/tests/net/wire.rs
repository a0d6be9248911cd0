//! The two ends of the QUIC transport with no game on them, recording what they report.

use std::time::Duration;

use statecast::DisconnectReason;
use statecast_net::{
    ClientTransport, Connection, ConnectionSettings, JoinAddress, Listener, PeerId, ServerTransport, TransportEvent,
};

use crate::{PATIENCE, until};

#[derive(Debug, Default)]
pub(crate) struct Heard {
    pub(crate) opened: bool,
    pub(crate) datagrams: Vec<Vec<u8>>,
    pub(crate) closed: Option<DisconnectReason>,
}

impl Heard {
    fn record(&mut self, event: TransportEvent<'_>) {
        assert_eq!(self.closed, None, "nothing comes after the close");
        assert_eq!(self.opened, event != TransportEvent::Opened && (self.opened || !is_close(&event)));
        match event {
            TransportEvent::Opened => self.opened = true,
            TransportEvent::Datagram(datagram) => self.datagrams.push(datagram.to_vec()),
            TransportEvent::Closed(reason) => self.closed = Some(reason),
            _ => unreachable!(),
        }
    }
}

fn is_close(event: &TransportEvent<'_>) -> bool {
    matches!(event, TransportEvent::Closed(_))
}

pub(crate) fn patient() -> ConnectionSettings {
    ConnectionSettings::default().connect_timeout(PATIENCE - Duration::from_secs(10))
}

pub(crate) struct Caller {
    pub(crate) connection: Connection,
    pub(crate) heard: Heard,
}

impl Caller {
    /// Waits for the handshake to end.
    pub(crate) fn dial(address: &JoinAddress, settings: ConnectionSettings) -> Result<Caller, DisconnectReason> {
        let connection = Connection::open_with(address, settings).unwrap();
        let mut caller = Caller { connection, heard: Heard::default() };
        caller.until("the handshake ends", |heard| heard.opened || heard.closed.is_some());
        match caller.heard.closed.clone() {
            Some(reason) if !caller.heard.opened => Err(reason),
            _ => Ok(caller),
        }
    }

    pub(crate) fn receive(&mut self) -> &Heard {
        self.connection.receive(&mut |event| self.heard.record(event));
        &self.heard
    }

    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, done: impl Fn(&Heard) -> bool) {
        until(what, || done(self.receive()).then_some(()));
    }

    pub(crate) fn reason(&mut self) -> DisconnectReason {
        until("the client hears a reason", || self.receive().closed.clone())
    }
}

/// Why a client cannot connect to `address`; `None` if it can.
pub(crate) fn refusal(address: &JoinAddress) -> Option<DisconnectReason> {
    Caller::dial(address, patient()).err()
}

/// A listener with one client.
pub(crate) struct Host {
    pub(crate) listener: Listener,
    pub(crate) peer: PeerId,
    pub(crate) heard: Heard,
}

impl Host {
    pub(crate) fn connect(listener: Listener, address: &JoinAddress) -> (Host, Caller) {
        let caller = Caller::dial(address, patient()).unwrap();
        let mut host = Host { listener, peer: PeerId(0), heard: Heard::default() };
        host.until("the listener has the connection", |heard| heard.opened);
        (host, caller)
    }

    pub(crate) fn pair() -> (Host, Caller) {
        let listener = Listener::bind("127.0.0.1:0").unwrap();
        let address = listener.address();
        Host::connect(listener, &address)
    }

    pub(crate) fn receive(&mut self) -> &Heard {
        self.listener.receive(&mut |peer, event| {
            self.peer = peer;
            self.heard.record(event);
        });
        &self.heard
    }

    pub(crate) fn send(&mut self, datagram: &[u8]) {
        self.listener.send(self.peer, datagram);
        self.listener.flush();
    }

    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, done: impl Fn(&Heard) -> bool) {
        until(what, || done(self.receive()).then_some(()));
    }
}
