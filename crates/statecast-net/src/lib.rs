//! Carries a statecast game over QUIC, WebTransport and WebSocket, or over a transport of your own.
//!
//! A [`ServerNet`] joins a `Server` to a [`Listener`], and a [`ClientNet`] joins a `Client` to the [`JoinAddress`] that
//! the listener gives. Browsers join at the same address. Connections that leave the machine are encrypted, and the
//! server is verified. Sockets run on threads of their own, so the game's loop may be a plain one or a task in any
//! async runtime.
//!
//! ```
//! use statecast::{Client, ClientEvent, ClientSettings, Server, ServerSettings};
//! use statecast_net::{ClientNet, Clock, Listener, ServerNet};
//!
//! let listener = Listener::bind("127.0.0.1:0")?;
//! let mut client = Client::new(ClientSettings::default());
//! let mut client_net = ClientNet::connect(&listener.address())?;
//! let (mut server, mut net) = (Server::new(ServerSettings::default())?, ServerNet::new(listener));
//! let mut clock = Clock::new(server.tick_rate())?;
//!
//! while client.id().is_none() {
//!     net.receive(&mut server);
//!     server.tick(clock.now());
//!     net.send(&mut server);
//!
//!     client_net.receive(&mut client);
//!     if let Some(ClientEvent::Disconnected { reason, .. }) = client.poll_event() {
//!         return Err(reason.into());
//!     }
//!     client.tick(clock.now());
//!     client_net.send(&mut client);
//!     clock.wait();
//! }
//! assert_eq!(server.clients().next(), client.id());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Doorkeeper`] admits clients by their [`Login`], and [`Rooms`] puts many servers behind one listener. A
//! `ClientNet` resumes a dropped connection on its own.
//!
//! For Steam or a relay, implement [`ServerTransport`] and [`ClientTransport`]. Several can serve one game.

mod address;
mod allowances;
mod backoff;
mod client_net;
mod clock;
mod door;
mod error;
mod files;
mod identity;
pub mod limits;
mod listener;
mod origin;
mod port;
mod quic;
mod rooms;
mod server_net;
mod signal;
mod transport;
mod websocket;

pub use address::{AddressError, CertificateHash, JoinAddress};
pub use client_net::ClientNet;
pub use clock::Clock;
pub use door::{Claims, Doorkeeper, JoinRefusal, Login, PlayerKey, TokenIssuer, TokenKey};
pub use error::Error;
pub use identity::Identity;
pub use listener::{Listener, ListenerSettings};
#[doc(hidden)]
pub use quic::read_session_stream as __read_session_stream;
pub use quic::{Connection, ConnectionSettings};
pub use rooms::{Room, Rooms};
pub use server_net::ServerNet;
pub use transport::{ClientTransport, PeerId, PeerInfo, ServerTransport, TransportEvent};
