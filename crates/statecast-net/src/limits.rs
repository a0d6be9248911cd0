//! The fixed limits of the transports, of admission and of rooms. Those that a game can change are in its settings.

use std::time::Duration;

/// The largest datagram that is sent, in bytes. With QUIC's headers it fits every path from the first packet.
pub const MAX_DATAGRAM: usize = 1100;
/// The most room that one connection offers for one tick, in bytes.
pub const MAX_TICK_BYTES: usize = 2 << 20;
/// The most bytes that wait to be sent on one connection. Only a sender that ignores its room can reach this.
pub const MAX_SEND_QUEUE: usize = 2 * MAX_TICK_BYTES;
/// The most bytes from one client that wait for the server's game loop.
pub const MAX_SERVER_INBOX: usize = 2 * MAX_TICK_BYTES;
/// The most bytes from all clients that wait for the server's game loop, beyond each one's [`SERVER_INBOX_RESERVE`].
pub const MAX_SERVER_INBOX_TOTAL: usize = 64 << 20;
/// The bytes that may wait for each client, however much the others send.
pub const SERVER_INBOX_RESERVE: usize = 16 << 10;
/// The most bytes that wait for a client's game loop.
pub const MAX_CLIENT_INBOX: usize = 32 << 20;
/// The most handshakes that a listener has under way. For one more, the oldest is closed once it has had a second.
pub const MAX_HANDSHAKES: usize = 1024;
/// With this many handshakes under way, a new client must first prove that its address is its own.
pub const MAX_UNPROVEN_HANDSHAKES: usize = 64;
/// How many handshakes one address may begin in a second, over UDP and over TCP each. More are ignored, or closed. All
/// over UDP that have not proved their address count as one, and past this must prove it.
pub const MAX_HANDSHAKE_RATE: u32 = 100;
/// How many it may begin at once.
pub const MAX_HANDSHAKE_BURST: u32 = 500;
/// The longest that a listener waits for a handshake to finish.
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// The most TCP connections that have not yet become WebSockets. Further ones wait, and push out the oldest once it
/// has had a second.
pub const MAX_WEBSOCKET_HANDSHAKES: usize = 256;
/// The longest HTTP request that opens a WebSocket, and the longest frame on a WebTransport session's stream, in bytes.
pub const MAX_BROWSER_REQUEST: usize = 16 << 10;
/// When a WebSocket's reader is this much later than usual, nothing more is written until it has caught up.
pub const WEBSOCKET_STALL: Duration = Duration::from_millis(150);
/// How long browsers are shown each self-made certificate. A join address has this one's hash and the next one's.
pub const RENEWAL_PERIOD: Duration = Duration::from_secs(12 * 24 * 3600);
/// The longest that dropping a listener or a connection waits for the other side to hear why.
pub const CLOSE_TIME: Duration = Duration::from_secs(2);
/// The most certificate hashes in a join address.
pub const MAX_HASHES: usize = 8;
/// The largest identity, key or PEM file, in bytes.
pub const MAX_FILE_SIZE: usize = 1 << 20;
/// The longest wait between two attempts to resume.
pub const REDIAL_WAIT: Duration = Duration::from_secs(2);
/// The longest password, in bytes.
pub const MAX_PASSWORD: usize = 128;
/// How many wrong passwords one address may give in a row before it must wait.
pub const MAX_GUESSES: u32 = 5;
/// How long it takes an address to earn one more guess.
pub const GUESS_TIME: Duration = Duration::from_secs(10);
/// For how many addresses guesses, or handshakes, are counted. Further ones share one count.
pub const MAX_SOURCES: usize = 1024;
/// The most connections that have not yet named a room. For one more, the oldest is closed.
pub const MAX_LOBBY: usize = 1024;
/// The longest that a connection may take to name a room.
pub const LOBBY_TIME: Duration = Duration::from_secs(10);

/// What a queued datagram counts for beyond its length, so that empty ones cannot fill memory.
pub(crate) const ENTRY_COST: usize = 64;
