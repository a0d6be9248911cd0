//! Clients that are being sent on to another server.

use std::time::Duration;

use super::Stage;
use crate::base::limits::MAX_ADDRESS;
use crate::base::{ClientId, DisconnectReason, Error, ErrorKind, Time};
use crate::link::Socket;
use crate::server::Server;
use crate::wire::{ResumeKey, Ticket, is_address, write_forward};

/// Nothing acknowledges the word but the client's going, so it is said this often.
const REPEAT: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct Forwarding {
    pub(super) key: Option<ResumeKey>,
    to: Option<(Ticket, String)>,
    since: Option<Time>,
    said: Option<Time>,
}

impl Forwarding {
    /// The client is back after an outage, by when its ticket may be too old.
    pub(super) fn restart(&mut self) {
        (self.to, self.since) = (None, None);
    }

    fn say(&self, socket: &mut Socket) {
        let word = write_forward(self.to.as_ref().map(|(ticket, address)| (*ticket, address.as_str())));
        socket.send(|out| out.extend(word));
    }

    /// Returns how long the client has been waiting.
    pub(super) fn tick(&mut self, socket: Option<&mut Socket>, now: Time) -> Duration {
        if let Some(socket) = socket.filter(|_| self.said.is_none_or(|said| now.since(said) >= REPEAT)) {
            self.say(socket);
            self.said = Some(now);
        }
        now.since(*self.since.get_or_insert(now))
    }
}

/// Sending clients on. `statecast-shard` does all of this for a game.
impl Server {
    /// Ends a client's part in this game, with [`Left`](crate::ServerEvent::Left) and the reason
    /// [`Moved`](DisconnectReason::Moved), but keeps its connection until it is [directed](Self::direct) elsewhere or
    /// [kicked](Self::kick). It waits, and may resume, for the `timeout` and the `grace` period together.
    pub fn send_away(&mut self, client: ClientId) -> Result<(), Error> {
        let key = self.peers.session(client)?.key;
        if self.is_local(client) {
            let text = format_args!("client {client} is the host's own player, and cannot go to another server");
            return Err(Error::new(ErrorKind::NotAllowed, text));
        }
        self.end_session(client, DisconnectReason::Moved);
        let forwarding = Box::new(Forwarding { key, to: None, since: None, said: None });
        self.peers.all.modify(client, |peer| peer.stage = Stage::Forwarding(forwarding));
        Ok(())
    }

    /// For a client that was [sent away](Self::send_away), whether it is connected and needs
    /// [directing](Self::direct), as it does again after resuming. `None` once it has gone.
    pub fn needs_directions(&self, client: ClientId) -> Option<bool> {
        let peer = self.peers.all.get(&client)?;
        let Stage::Forwarding(forwarding) = &peer.stage else { return None };
        Some(peer.carrier.is_some() && forwarding.to.is_none())
    }

    /// Tells a client that was [sent away](Self::send_away) where to go, with a ticket that the server there has
    /// [issued](Self::issue_ticket). The address is as its transport would be given it.
    pub fn direct(&mut self, client: ClientId, address: &str, ticket: Ticket) -> Result<(), Error> {
        if !is_address(address) {
            let text = format_args!("an address needs 1 to {MAX_ADDRESS} visible ASCII characters");
            return Err(Error::new(ErrorKind::Invalid, text));
        }
        let Some(Stage::Forwarding(forwarding)) = self.peers.all.get_mut(&client).map(|peer| &mut peer.stage) else {
            return Err(Error::new(ErrorKind::NoClient, format_args!("client {client} is not waiting to be sent on")));
        };
        (forwarding.to, forwarding.said) = (Some((ticket, address.into())), None);
        Ok(())
    }
}
