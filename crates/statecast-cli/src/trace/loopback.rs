//! Passes datagrams through real QUIC connections, one at a time.
//!
//! The caller waits for each to arrive, so trace time stands still meanwhile and a run is as quick as the sockets.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use statecast::ClientId;
use statecast_net::{
    ClientTransport, Connection, ConnectionSettings, Listener, PeerId, ServerTransport, TransportEvent,
};
use statecast_sim::Direction;

/// Loopback loses nothing with one datagram under way, so this only has to outlast a busy machine.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Loopback {
    /// First, so that it is dropped first and closes every connection at once.
    listener: Listener,
    connections: BTreeMap<ClientId, (PeerId, Connection)>,
    waker: Waker,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// What a wait was for, or why it is in vain.
type Outcome<T> = Option<Result<T>>;

impl Loopback {
    pub(super) fn open(clients: impl Iterator<Item = ClientId>) -> Result<Loopback> {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut listener = Listener::bind("127.0.0.1:0")?;
        listener.set_waker(waker.clone());
        let mut loopback = Loopback { listener, connections: BTreeMap::new(), waker };
        for id in clients {
            loopback.connect(id).with_context(|| format!("cannot connect client {id} over QUIC"))?;
        }
        Ok(loopback)
    }

    /// One at a time, so that the peer which opens is known to be this client.
    fn connect(&mut self, id: ClientId) -> Result<()> {
        let settings = ConnectionSettings::default().connect_timeout(PATIENCE);
        let mut connection = Connection::open_with(&self.listener.address(), settings)?;
        connection.set_waker(self.waker.clone());
        wait(|outcome| connection.receive(&mut |event| *outcome = Some(content(event).map(drop))))?;
        let peer =
            wait(|outcome| self.listener.receive(&mut |peer, event| *outcome = Some(content(event).map(|_| peer))))?;
        self.connections.insert(id, (peer, connection));
        Ok(())
    }

    /// Sends a datagram from one end, and returns what the other end receives.
    pub(super) fn carry(&mut self, id: ClientId, direction: Direction, datagram: &[u8]) -> Result<Vec<u8>> {
        let (peer, connection) = self.connections.get_mut(&id).context("no such connection")?;
        match direction {
            Direction::ToClient => {
                self.listener.send(*peer, datagram);
                self.listener.flush();
                wait(|outcome| connection.receive(&mut |event| *outcome = Some(content(event))))
            }
            Direction::ToServer => {
                connection.send(datagram);
                connection.flush();
                wait(|outcome| {
                    self.listener.receive(&mut |from, event| {
                        let stranger = || Err(anyhow!("another program connected to the run's port"));
                        *outcome = Some(if from == *peer { content(event) } else { stranger() });
                    });
                })
            }
        }
    }
}

fn content(event: TransportEvent<'_>) -> Result<Vec<u8>> {
    match event {
        TransportEvent::Datagram(datagram) => Ok(datagram.to_vec()),
        TransportEvent::Closed(reason) => Err(reason.into()),
        _ => Ok(Vec::new()),
    }
}

fn wait<T>(mut poll: impl FnMut(&mut Outcome<T>)) -> Result<T> {
    let start = Instant::now();
    loop {
        let mut outcome = None;
        poll(&mut outcome);
        match (outcome, PATIENCE.checked_sub(start.elapsed())) {
            (Some(outcome), _) => return outcome,
            (None, Some(left)) => thread::park_timeout(left),
            (None, None) => bail!("nothing arrived in {PATIENCE:?}; is UDP blocked on 127.0.0.1?"),
        }
    }
}
