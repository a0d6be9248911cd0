//! The built-in transport: QUIC datagrams.
//!
//! Each socket has one thread, which runs all its connections in one loop and reads the socket before it sends, so no
//! load can starve receiving. The game's thread only copies bytes into and out of a mailbox.
//!
//! | The game's thread | Shared | The network thread |
//! |---|---|---|
//! | `listener`, `connection`: the public ends | `mailbox`, `batch` | `driver`: the loop |
//! | `port`: owns the thread | | `gate`, `dialer`: how connections begin |
//! | `backlog`: the room on a link | | `link`: one connection; `socket`; `window` |

mod backlog;
mod batch;
mod config;
mod connection;
mod dialer;
mod driver;
mod gate;
mod link;
mod listener;
mod mailbox;
mod port;
mod reason;
mod socket;
mod tls;
mod window;

pub use connection::{Connection, ConnectionSettings};
pub use listener::{Listener, ListenerSettings};
