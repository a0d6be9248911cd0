//! Connections, from the first hello to the last goodbye.

mod admission;
mod forwarding;
mod session;
mod table;
mod transport;

use std::collections::BTreeMap;

pub use admission::{Admission, SecondLogin};
use forwarding::Forwarding;
pub(super) use session::Session;
use table::Table;

use crate::base::{Capacity, ClientId, DisconnectReason, Error, Name, Stats, Time};
use crate::link::Socket;
use crate::wire::{Hello, ResumeKey};

fn is_key(own: Option<ResumeKey>, given: Option<ResumeKey>) -> bool {
    own.zip(given).is_some_and(|(own, given)| own.opens(&given))
}

#[derive(Debug)]
pub(super) enum Stage {
    /// No hello yet. It has been so since this time.
    Greeting(Option<Time>),
    /// The game has been asked about it, since this time.
    Applying(Box<Hello>, Option<Time>),
    Playing(Box<Session>),
    /// It has been sent away, and has yet to go.
    Forwarding(Box<Forwarding>),
    /// Over, since this time. It waits for the transport to collect the goodbye.
    Closed(Option<Time>),
}

#[derive(Debug)]
pub(super) struct Peer {
    pub(super) socket: Socket,
    pub(super) stage: Stage,
    /// The connection that it is on; none while it is interrupted.
    carrier: Option<ClientId>,
    /// Who a host's own player is to be admitted as.
    local_user: Option<Name>,
    /// How many datagrams were past its allowance since the last tick.
    unread: u64,
}

#[derive(Debug, Default)]
pub(super) struct Peers {
    pub(super) all: Table,
    opened: u64,
    /// The counts of the connections that are no longer in `all`.
    pub(super) ended: Stats,
    /// The client that each connection has taken up, where that is not the connection's own.
    resumed: BTreeMap<ClientId, ClientId>,
    /// Connections that a client has been taken off, since this time, until the transport hears why.
    dismissed: BTreeMap<ClientId, (DisconnectReason, Option<Time>)>,
}

impl Peers {
    fn open(&mut self) -> ClientId {
        self.opened += 1;
        let id = ClientId(self.opened);
        let (socket, stage) = (Socket::default(), Stage::Greeting(None));
        self.all.push(id, Peer { socket, stage, carrier: Some(id), local_user: None, unread: 0 });
        id
    }

    #[inline]
    fn client_on(&self, connection: ClientId) -> ClientId {
        self.resumed.get(&connection).copied().unwrap_or(connection)
    }

    #[inline]
    fn carried_by(&mut self, connection: ClientId) -> Option<(ClientId, &mut Peer)> {
        let client = self.client_on(connection);
        Some((client, self.all.get_mut(&client).filter(|peer| peer.carrier == Some(connection))?))
    }

    /// Takes a client off its connection, if it is on one. With no room to send, its view just notes what it is owed.
    fn detach(&mut self, client: ClientId, reason: DisconnectReason) -> bool {
        let Some((peer, connection)) =
            self.all.get_mut(&client).and_then(|peer| peer.carrier.take().map(|c| (peer, c)))
        else {
            return false;
        };
        peer.socket.restart(Capacity { room: 0, ..Capacity::default() });
        self.resumed.remove(&connection);
        self.dismissed.insert(connection, (reason, None));
        true
    }

    /// Puts a client that is on no connection on one that is no client's.
    fn attach(&mut self, client: ClientId, connection: ClientId) {
        let capacity = self.take(connection).map(|new| new.socket.capacity).unwrap_or_default();
        if let Some(Peer { socket, stage, carrier, .. }) = self.all.get_mut(&client) {
            socket.restart(capacity);
            match stage {
                Stage::Playing(session) => session.restart(),
                Stage::Forwarding(forwarding) => forwarding.restart(),
                _ => {}
            }
            *carrier = Some(connection);
            self.resumed.insert(connection, client);
        }
    }

    fn resume_key(&self, client: ClientId) -> Option<ResumeKey> {
        match &self.all.get(&client)?.stage {
            Stage::Playing(session) => session.key,
            Stage::Forwarding(forwarding) => forwarding.key,
            _ => None,
        }
    }

    fn remove(&mut self, client: ClientId) {
        self.take(client).and_then(|peer| self.resumed.remove(&peer.carrier?));
    }

    fn take(&mut self, client: ClientId) -> Option<Peer> {
        self.all.remove(&client).inspect(|peer| self.ended = self.ended.plus(&peer.socket.stats))
    }

    pub(super) fn session(&self, client: ClientId) -> Result<&Session, Error> {
        match self.all.get(&client).map(|peer| &peer.stage) {
            Some(Stage::Playing(session)) => Ok(session),
            _ => Err(Error::not_connected(client)),
        }
    }

    pub(super) fn session_mut(&mut self, client: ClientId) -> Result<&mut Session, Error> {
        match self.all.get_mut(&client).map(|peer| &mut peer.stage) {
            Some(Stage::Playing(session)) => Ok(session),
            _ => Err(Error::not_connected(client)),
        }
    }

    /// In order of id, which is also the order of the viewers.
    pub(super) fn sessions(&self) -> impl Iterator<Item = (ClientId, &Session)> + Clone {
        self.all.iter().filter_map(|(client, peer)| match &peer.stage {
            Stage::Playing(session) => Some((*client, &**session)),
            _ => None,
        })
    }

    pub(super) fn sessions_mut(&mut self) -> impl Iterator<Item = (ClientId, &mut Session, &mut Socket)> {
        self.all.iter_mut().filter_map(|(client, peer)| match &mut peer.stage {
            Stage::Playing(session) => Some((*client, &mut **session, &mut peer.socket)),
            _ => None,
        })
    }
}
