//! Connections, from the first hello to the last goodbye.

mod session;

use std::collections::BTreeMap;

pub(super) use session::Session;

use crate::base::{ClientId, Error, Time};
use crate::link::Socket;

#[derive(Debug)]
pub(super) enum Stage {
    /// No hello yet. It has been so since this time.
    Greeting(Option<Time>),
    Playing(Box<Session>),
    /// Over, since this time. It waits for the transport to collect the goodbye.
    Closed(Option<Time>),
}

#[derive(Debug)]
pub(super) struct Peer {
    pub(super) socket: Socket,
    pub(super) stage: Stage,
}

#[derive(Debug, Default)]
pub(super) struct Peers {
    pub(super) all: BTreeMap<ClientId, Peer>,
    opened: u64,
}

impl Peers {
    pub(super) fn open(&mut self) -> ClientId {
        self.opened += 1;
        self.all.insert(ClientId(self.opened), Peer { socket: Socket::default(), stage: Stage::Greeting(None) });
        ClientId(self.opened)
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
