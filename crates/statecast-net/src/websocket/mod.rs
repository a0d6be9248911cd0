//! WebSocket, for browsers that have no WebTransport or no UDP, and for Node. Each binary message is one datagram.
//!
//! | File | Job |
//! |---|---|
//! | `driver` | The thread's loop |
//! | `link` | One connection |
//! | `handshake` | Its HTTP request, and who may make one |
//! | `flow` | How much it may have on the way |
//! | `reason` | How it ends |
//! | `stream` | Its socket, with or without TLS |

mod driver;
mod flow;
mod handshake;
mod link;
mod reason;
mod stream;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use socket2::{Domain, Protocol, Socket, Type};
use statecast::DisconnectReason;

use crate::listener::Rules;
use crate::port::{Port, socket_failed};
use crate::{Error, PeerId};

/// WebSockets are numbered from here, apart from the listener's other connections.
pub(crate) const FIRST_PEER: PeerId = PeerId(1 << 63);

/// The connections that the system holds until they are accepted.
const BACKLOG: i32 = 1024;

/// `[::]` takes IPv4 as well, as it does for UDP.
pub(crate) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, Some(Protocol::TCP))?;
    if address.is_ipv6() {
        socket.set_only_v6(false).ok();
    }
    // So that a restart need not wait for the last run's connections to fade. On Windows it would share the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

pub(crate) fn listen(socket: TcpListener, rules: Arc<Rules>, farewell: DisconnectReason) -> Result<Port, Error> {
    let tls = Arc::new(rules.shown.tls(rustls::DEFAULT_VERSIONS, &[b"http/1.1"])?);
    Port::spawn(farewell, move |poll, mailbox| {
        driver::run(socket, poll, link::Context { rules, tls, mailbox }).map_err(socket_failed)
    })
}
