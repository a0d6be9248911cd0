//! What the core and a transport tell each other about a connection.

use std::fmt;
use std::time::Duration;

use super::limits;

/// One connection to a server. A server never gives the same id twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub(crate) u64);

impl ClientId {
    /// Its number: a server counts connections from 1.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a client shows in order to be admitted, such as a join token. It is a secret, so `Debug` does not show it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Credentials(pub(crate) Vec<u8>);

impl Credentials {
    /// The bytes that the client [set](crate::Client::set_credentials); none if it did not.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Credentials({} bytes)", self.0.len())
    }
}

/// What a transport can carry on one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub(crate) datagram: usize,
    pub(crate) room: usize,
}

impl Capacity {
    /// Datagrams of up to `datagram` bytes, and `room` bytes in all on the next tick.
    ///
    /// The core uses no datagram larger than [`limits::MAX_DATAGRAM`], and ends a connection that cannot carry
    /// [`limits::MIN_DATAGRAM`].
    pub fn new(datagram: usize, room: usize) -> Capacity {
        Capacity { datagram: datagram.min(limits::MAX_DATAGRAM), room }
    }

    /// The largest datagram, in bytes.
    pub fn datagram(self) -> usize {
        self.datagram
    }

    /// How many bytes fit on the next tick.
    pub fn room(self) -> usize {
        self.room
    }
}

/// 1,100 bytes per datagram, which QUIC carries on any path, and no limit on room.
impl Default for Capacity {
    fn default() -> Capacity {
        Capacity::new(1100, usize::MAX)
    }
}

/// Why a connection ended. Both ends are told the same reason, if the link still works.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// One end heard nothing from the other for too long.
    #[error("timed out")]
    TimedOut,
    /// The client ended it, with these words.
    #[error("the client left: {0}")]
    Left(String),
    /// The server ended this connection, with these words.
    #[error("kicked: {0}")]
    Kicked(String),
    /// The server ended every connection, with these words.
    #[error("the server shut down: {0}")]
    Shutdown(String),
    /// The server did not admit the client: it is full, speaks another protocol version, or its game said no.
    #[error("refused: {0}")]
    Refused(String),
    /// One end broke the protocol or passed a limit.
    #[error("protocol violation: {0}")]
    Protocol(String),
    /// The transport failed, or could not connect.
    #[error("transport failed: {0}")]
    Transport(String),
    /// The client was [sent away](crate::Server::send_away), to follow its player to another server.
    #[error("moved to another server")]
    Moved,
}

impl DisconnectReason {
    /// Whether the link failed, and neither end meant the connection to end.
    pub(crate) fn is_interruption(&self) -> bool {
        matches!(self, DisconnectReason::TimedOut | DisconnectReason::Transport(_))
    }

    /// The reason as a code and at most [`limits::MAX_REASON`] bytes of text, for a transport's own close message.
    pub fn to_parts(&self) -> (u8, &str) {
        let (code, text) = match self {
            DisconnectReason::TimedOut => (1, ""),
            DisconnectReason::Left(text) => (2, text.as_str()),
            DisconnectReason::Kicked(text) => (3, text.as_str()),
            DisconnectReason::Shutdown(text) => (4, text.as_str()),
            DisconnectReason::Refused(text) => (5, text.as_str()),
            DisconnectReason::Protocol(text) => (6, text.as_str()),
            DisconnectReason::Transport(text) => (7, text.as_str()),
            DisconnectReason::Moved => (8, ""),
        };
        (code, &text[..text.floor_char_boundary(limits::MAX_REASON)])
    }

    /// The inverse of [`to_parts`](Self::to_parts). The text is a peer's, so it is cut to the limit and control
    /// characters become spaces. An unknown code reads as [`Transport`](Self::Transport).
    pub fn from_parts(code: u8, text: &[u8]) -> DisconnectReason {
        let text = String::from_utf8_lossy(&text[..text.len().min(limits::MAX_REASON)]).replace(char::is_control, " ");
        match code {
            1 => DisconnectReason::TimedOut,
            2 => DisconnectReason::Left(text),
            3 => DisconnectReason::Kicked(text),
            4 => DisconnectReason::Shutdown(text),
            5 => DisconnectReason::Refused(text),
            6 => DisconnectReason::Protocol(text),
            8 => DisconnectReason::Moved,
            _ => DisconnectReason::Transport(text),
        }
    }
}

/// Figures for one connection, as one end sees them. Bytes are the core's own, without the transport's headers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed time from sending to reading the acknowledgement. It includes the wait for each end's next tick.
    pub round_trip: Duration,
    /// The share of the server's recent packets that did not arrive in time, from 0 to 1.
    pub loss: f32,
    /// Bytes handed to the transport.
    pub bytes_sent: u64,
    /// Bytes taken from the transport.
    pub bytes_received: u64,
    /// Datagrams handed to the transport.
    pub datagrams_sent: u64,
    /// Datagrams taken from the transport.
    pub datagrams_received: u64,
    /// Calls, made by either end, that did not run.
    pub calls_dropped: u64,
    /// On a server, the ticks on which the client was sending inputs.
    pub inputs: u64,
    /// Those of them whose input did not arrive in time.
    pub late_inputs: u64,
    /// On a client, its rollbacks, apart from those that the game asked for.
    pub rollbacks: u64,
    /// On a client, the steps that were replays.
    pub replayed_steps: u64,
}

impl Stats {
    /// With the counts that a server keeps of another connection added.
    pub(crate) fn plus(self, other: &Stats) -> Stats {
        Stats {
            bytes_sent: self.bytes_sent + other.bytes_sent,
            bytes_received: self.bytes_received + other.bytes_received,
            datagrams_sent: self.datagrams_sent + other.datagrams_sent,
            datagrams_received: self.datagrams_received + other.datagrams_received,
            calls_dropped: self.calls_dropped + other.calls_dropped,
            inputs: self.inputs + other.inputs,
            late_inputs: self.late_inputs + other.late_inputs,
            ..self
        }
    }
}
