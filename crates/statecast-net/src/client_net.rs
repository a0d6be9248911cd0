use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use statecast::Client;

use crate::signal::Signal;
use crate::{ClientTransport, Connection, Error, JoinAddress, TransportEvent};

/// Joins one [`Client`] to a transport.
///
/// Each frame, call [`receive`](Self::receive), then `Client::tick`, then [`send`](Self::send). Neither blocks. To
/// leave, call `Client::disconnect` and `send`, and drop this.
pub struct ClientNet {
    transport: Box<dyn ClientTransport>,
    signal: Arc<Signal>,
    closed: bool,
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
        ClientNet { transport: Box::new(transport), signal, closed: false }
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
        if self.closed {
            return;
        }
        self.transport.receive(&mut |event| match event {
            TransportEvent::Opened => {}
            TransportEvent::Datagram(datagram) => client.handle_datagram(datagram),
            TransportEvent::Closed(reason) => {
                self.closed = true;
                client.handle_close(reason);
            }
        });
        if !self.closed {
            client.set_capacity(self.transport.capacity());
        }
    }

    /// Sends what the client has to send, and closes the connection if the client has ended it.
    pub fn send(&mut self, client: &mut Client) {
        if self.closed {
            return;
        }
        while let Some(datagram) = client.poll_transmit() {
            self.transport.send(datagram);
        }
        if let Some(reason) = client.poll_close() {
            self.closed = true;
            self.transport.close(&reason);
        }
        self.transport.flush();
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

impl fmt::Debug for ClientNet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientNet").field("closed", &self.closed).finish_non_exhaustive()
    }
}
