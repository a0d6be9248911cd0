use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use statecast::{Client, DisconnectReason};

use crate::backoff::Backoff;
use crate::identity::random;
use crate::signal::Signal;
use crate::{ClientTransport, Connection, Error, JoinAddress, Login, PeerInfo, TransportEvent};

/// Joins one [`Client`] to a transport.
///
/// Each frame, call [`receive`](Self::receive), then `Client::tick`, then [`send`](Self::send). Neither blocks. To
/// leave, call `Client::disconnect` and `send`, and drop this.
///
/// When the link drops, it dials again for as long as `Client::is_resuming`, if its transport
/// [can](ClientTransport::can_reopen). Keep the loop running meanwhile. When the server sends the client on to another,
/// it [follows](ClientTransport::redirect), with no new login.
pub struct ClientNet {
    transport: Box<dyn ClientTransport>,
    signal: Arc<Signal>,
    closed: bool,
    /// `None` once the client has what it needs for its hello.
    login: Option<Login>,
    backoff: Backoff,
    handover: Option<Handover>,
}

/// A move that the game has yet to hear of. Until it does, the client is still the last server's, and takes nothing that
/// concerns the next.
enum Handover {
    Dialled,
    Failed(DisconnectReason),
}

impl ClientNet {
    /// Connects over QUIC with the default settings. It returns at once: see [`Connection::open`].
    pub fn connect(address: &JoinAddress) -> Result<ClientNet, Error> {
        Ok(ClientNet::new(Connection::open(address)?))
    }

    /// Plays over `transport`.
    pub fn new(mut transport: impl ClientTransport) -> ClientNet {
        let signal = Arc::<Signal>::default();
        transport.set_waker(signal.clone().into());
        let (login, backoff) = (Some(Login::default()), Backoff::default());
        ClientNet { transport: Box::new(transport), signal, closed: false, login, backoff, handover: None }
    }

    /// Shows `login` to the server's [`Doorkeeper`](crate::Doorkeeper). An error if it is too long for a hello, or if
    /// the hello has been sent.
    pub fn with_login(mut self, login: Login) -> Result<ClientNet, Error> {
        login.check()?;
        match self.login.replace(login) {
            Some(_) => Ok(self),
            None => Err(Error::Setting("the client has said hello. Give the login before the first `receive`".into())),
        }
    }

    /// The transport, if it is a `T`.
    pub fn transport<T: ClientTransport>(&self) -> Option<&T> {
        (&*self.transport as &dyn Any).downcast_ref()
    }

    /// The transport, if it is a `T`, to change its settings.
    pub fn transport_mut<T: ClientTransport>(&mut self) -> Option<&mut T> {
        (&mut *self.transport as &mut dyn Any).downcast_mut()
    }

    /// Gives the client what has arrived, and tells it how much the connection can carry on the next tick.
    pub fn receive(&mut self, client: &mut Client) {
        // Cleared first, so that what arrives from here on ends the next wait.
        self.signal.clear();
        if !self.finish_handover(client) {
            return;
        }
        self.redial(client);
        if self.closed {
            return;
        }
        self.transport.receive(&mut |event| match event {
            TransportEvent::Opened => {}
            TransportEvent::Datagram(datagram) => client.handle_datagram(datagram),
            TransportEvent::Closed(reason) => {
                self.closed = true;
                if let Some(address) = client.destination() {
                    // If no later try does better, the game is told only that the client timed out.
                    tracing::warn!(%reason, address, "a connection failed while the client was moving");
                }
                client.handle_close(reason);
            }
        });
        if !self.closed {
            self.introduce(client);
            client.set_capacity(self.transport.capacity());
        }
    }

    fn redial(&mut self, client: &mut Client) {
        if !client.is_resuming() && client.destination().is_none() {
            self.backoff = Backoff::default();
        } else if self.closed && self.backoff.is_due(Instant::now()) {
            if let Some(address) = client.destination() {
                self.handover = self.redirect(address).err().map(Handover::Failed);
            } else {
                tracing::debug!("dialling again, to resume");
                self.closed = false;
                self.transport.reopen();
            }
        }
    }

    /// The reason is a refusal, since after a failure of the transport the client would wait for another try.
    fn redirect(&mut self, address: &str) -> Result<(), DisconnectReason> {
        tracing::debug!(address, "dialling the next server");
        let outcome = self.transport.redirect(address);
        self.closed = outcome.is_err();
        outcome.map_err(|why| DisconnectReason::Refused(format!("the client cannot follow to the next server: {why}")))
    }

    /// Dials in the frame in which the last connection closed, so that the handshake runs between frames.
    fn begin_handover(&mut self, address: &str) {
        (self.login, self.backoff) = (Some(Login::default()), Backoff::default());
        self.handover = Some(self.redirect(address).map_or_else(Handover::Failed, |()| Handover::Dialled));
    }

    /// Whether the client is ready to hear from the transport.
    fn finish_handover(&mut self, client: &mut Client) -> bool {
        // The ticket stands in for credentials. The client lets them be set once the game has read `Moving`.
        let is_over = |_: &mut Handover| client.destination().is_none() || client.set_credentials(&[]).is_ok();
        if let Some(Handover::Failed(reason)) = self.handover.take_if(is_over) {
            client.handle_close(reason);
            return false;
        }
        self.handover.is_none()
    }

    /// Gives the client its room, credentials and resume key, once the connection is open: a player's key signs
    /// something that is known only then.
    fn introduce(&mut self, client: &mut Client) {
        let Some(login) = &self.login else { return };
        // The hellos so far lack all three.
        while client.poll_transmit().is_some() {}
        let Some(peer) = self.transport.peer().filter(|_| self.handover.is_none()) else { return };
        if let Err(error) = prepare_hello(client, login, &peer, self.transport.can_reopen()) {
            self.closed = true;
            let reason = DisconnectReason::Transport(error.to_string());
            self.transport.close(&reason);
            client.handle_close(reason);
        }
        self.login = None;
    }

    /// Sends what the client has to send, and closes the connection if the client has ended it.
    pub fn send(&mut self, client: &mut Client) {
        let closing = if self.closed {
            // What was meant for the last connection must not reach, or close, the next.
            while client.poll_transmit().is_some() {}
            client.poll_close()
        } else {
            self.transmit(client)
        };
        if let (Some(DisconnectReason::Moved), Some(address)) = (closing, client.destination()) {
            self.begin_handover(address);
        }
    }

    /// Returns why it closed the connection, if it did.
    fn transmit(&mut self, client: &mut Client) -> Option<DisconnectReason> {
        self.introduce(client);
        while let Some(datagram) = client.poll_transmit() {
            self.transport.send(datagram);
        }
        let closing = client.poll_close();
        if let Some(reason) = &closing {
            self.closed = true;
            self.transport.close(reason);
        }
        self.transport.flush();
        closing
    }

    /// Blocks until there may be something to [`receive`](Self::receive), or for `timeout`. False if it timed out.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        self.signal.wait(timeout)
    }

    /// Like [`wait`](Self::wait), for any async runtime. It can be cancelled, and nothing is lost.
    pub async fn ready(&mut self) {
        self.signal.raised().await
    }
}

/// Leaves alone what the game has set on the client itself and this end has no value for.
fn prepare_hello(
    client: &mut Client,
    login: &Login,
    peer: &PeerInfo,
    can_resume: bool,
) -> Result<(), Box<dyn std::error::Error>> {
    if let Some(room) = &peer.room {
        client.set_room(room)?;
    }
    if !login.is_empty() {
        client.set_credentials(&login.credentials(peer)?)?;
    }
    if can_resume {
        client.set_resume_key(random()?)?;
    }
    Ok(())
}

impl fmt::Debug for ClientNet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientNet").field("closed", &self.closed).finish_non_exhaustive()
    }
}
