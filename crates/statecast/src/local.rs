//! The link between a server and a client in one process.

use crate::base::limits::MAX_DATAGRAM;
use crate::base::{Capacity, ClientId, Error, Name};
use crate::client::Client;
use crate::schema::check_name;
use crate::server::Server;

/// Joins a host's own or an offline player to its [`Server`], in memory.
///
/// The player is an ordinary [`Client`], and gets the same events as a remote one. But it is admitted without being
/// asked about, has no budget, and never times out, so a game may stall or pause for as long as it likes. End it with
/// [`Client::disconnect`] or [`Server::kick`], and one more [`carry`](Self::carry).
///
/// ```
/// use std::time::Duration;
/// use statecast::{Client, ClientSettings, LocalLink, Server, ServerSettings, Time};
///
/// let mut server = Server::new(ServerSettings::default())?;
/// let mut client = Client::new(ClientSettings::default());
/// let link = LocalLink::new(&mut server, &mut client);
/// let ball = server.world_mut().spawn(())?;
///
/// for tick in 0..5 {
///     let now = Time::from(tick * Duration::from_millis(33));
///     while server.poll_event().is_some() {}
///     server.tick(now);
///     link.carry(&mut server, &mut client);
///     while client.poll_event().is_some() {}
///     client.tick(now);
///     link.carry(&mut server, &mut client);
/// }
/// assert!(client.world().contains(ball));
/// # Ok::<(), statecast::Error>(())
/// ```
#[derive(Debug)]
pub struct LocalLink {
    id: ClientId,
}

impl LocalLink {
    /// Opens a connection for a new client, which joins after its first tick.
    pub fn new(server: &mut Server, client: &mut Client) -> LocalLink {
        LocalLink::open(server, client, None)
    }

    /// Like [`new`](Self::new), for a player with a user id.
    pub fn with_user(server: &mut Server, client: &mut Client, user: &str) -> Result<LocalLink, Error> {
        check_name(user).map_err(|error| error.about("user id"))?;
        Ok(LocalLink::open(server, client, Some(user.into())))
    }

    fn open(server: &mut Server, client: &mut Client, user: Option<Name>) -> LocalLink {
        let (id, capacity) = (server.connect_locally(user), Capacity::new(MAX_DATAGRAM, usize::MAX));
        server.set_capacity(id, capacity);
        client.set_capacity(capacity);
        client.connect_locally();
        LocalLink { id }
    }

    /// The player's id on the server.
    pub fn client(&self) -> ClientId {
        self.id
    }

    /// Moves all that waits, both ways. Call it after each tick of either. It runs no game code and loses nothing.
    pub fn carry(&self, server: &mut Server, client: &mut Client) {
        while let Some(datagram) = client.poll_transmit() {
            server.handle_datagram(self.id, datagram);
        }
        while let Some(datagram) = server.poll_transmit(self.id) {
            client.handle_datagram(datagram);
        }
        if let Some(reason) = server.poll_close(self.id) {
            client.handle_close(reason);
        } else if let Some(reason) = client.poll_close() {
            server.handle_close(self.id, reason);
        }
    }
}
