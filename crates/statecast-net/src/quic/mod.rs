//! QUIC datagrams, for native clients and, inside WebTransport, for browsers.
//!
//! Each socket has one thread, which runs all its connections in one loop and reads the socket before it sends, so no
//! load can starve receiving.
//!
//! | File | Job |
//! |---|---|
//! | `connection` | A client's public end, on the game's thread |
//! | `driver` | The loop |
//! | `gate`, `dialer` | How connections begin |
//! | `link`, `session` | One connection, and its WebTransport |

mod ceiling;
mod config;
mod connection;
mod dialer;
mod driver;
mod gate;
mod link;
mod reason;
mod session;
mod socket;
mod tls;
mod window;

use std::sync::Arc;

use statecast::DisconnectReason;

pub use connection::{Connection, ConnectionSettings};
pub use session::read_session_stream;
pub(crate) use socket::Bound;

use crate::Error;
use crate::identity::NATIVE_PROTOCOL;
use crate::listener::Rules;
use crate::port::{Port, socket_failed};

pub(crate) fn listen(bound: Bound, rules: Arc<Rules>, farewell: DisconnectReason) -> Result<Port, Error> {
    let tls = rules.shown.tls(&[&rustls::version::TLS13], &[NATIVE_PROTOCOL, session::PROTOCOL])?;
    let endpoint = config::endpoint(Some(config::server(tls)?));
    Port::spawn(farewell, move |poll, mailbox| {
        let socket = socket::Socket::new(bound, poll).map_err(socket_failed)?;
        driver::Driver::new(gate::Gate::new(rules), endpoint, socket, mailbox).run()
    })
}
