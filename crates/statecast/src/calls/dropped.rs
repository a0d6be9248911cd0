use std::fmt;

use super::CallId;
use crate::base::limits::MAX_REASON;
use crate::base::{ClientId, EntityId, Name};

/// Why a call did not run, or may not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DropReason {
    /// The caller does not own the entity, and the call is not open.
    #[error("the caller does not own the entity. Make the call on the caller's controller, or declare it `open`")]
    NotOwner,
    /// The caller does not own the entity, and sees it only as a spectator.
    #[error("the caller is spectating, so it may make calls only on what it owns")]
    Spectating,
    /// The entity was despawned, or the client cannot see it.
    #[error("the entity is gone, or the client cannot see it")]
    NoEntity,
    /// The server's validation hook refused it, with these words.
    #[error("the server refused it: {0}")]
    Refused(String),
    /// The client passed [`call_rate`](crate::ServerSettings::call_rate).
    #[error("the client passed the server's `call_rate`")]
    TooFast,
    /// Too many calls, or too many bytes of them, were waiting for this connection.
    #[error(
        "too many calls were waiting on this connection: see `call_queue`, `MAX_OPEN_CALLS` and `MAX_OPEN_CALL_BYTES`"
    )]
    QueueFull,
    /// The client left the call's audience before the call reached it.
    #[error("the client left the call's audience before it arrived")]
    LeftAudience,
    /// The level changed after it was made.
    #[error("it was made in an earlier level")]
    OldLevel,
    /// No reply came in time. The call may have run.
    #[error("no reply came in time; it may have run")]
    TimedOut,
    /// The connection ended before the outcome was known. The call may have run.
    #[error("the connection ended; it may have run")]
    Disconnected,
}

impl DropReason {
    /// Whether the call is certain not to have run.
    pub fn is_certain(&self) -> bool {
        !matches!(self, DropReason::TimedOut | DropReason::Disconnected)
    }

    pub(crate) fn to_parts(&self) -> (u64, &str) {
        match self {
            DropReason::NotOwner => (0, ""),
            DropReason::NoEntity => (1, ""),
            DropReason::Spectating => (6, ""),
            DropReason::OldLevel => (7, ""),
            DropReason::TooFast => (2, ""),
            DropReason::QueueFull => (3, ""),
            DropReason::Refused(text) => (4, &text[..text.floor_char_boundary(MAX_REASON)]),
            DropReason::LeftAudience | DropReason::TimedOut | DropReason::Disconnected => (5, ""),
        }
    }

    pub(crate) fn from_parts(code: u64, text: &[u8]) -> DropReason {
        match code {
            0 => DropReason::NotOwner,
            1 => DropReason::NoEntity,
            2 => DropReason::TooFast,
            3 => DropReason::QueueFull,
            4 => DropReason::Refused(String::from_utf8_lossy(text).replace(char::is_control, " ")),
            6 => DropReason::Spectating,
            7 => DropReason::OldLevel,
            _ => DropReason::LeftAudience,
        }
    }
}

/// A call that did not run, or may not have. Both its sender and the server are told. Its `Display` explains it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DroppedCall {
    /// Its id, if this side made it and it is reliable.
    pub id: Option<CallId>,
    /// On a server, the client that it came from or was for.
    pub client: Option<ClientId>,
    /// Its name, after its namespace and a dot if it has one.
    pub name: Name,
    /// The entity that it was made on.
    pub entity: Option<EntityId>,
    /// Why.
    pub reason: DropReason,
    /// On a server, who owned the entity when the reason is [`NotOwner`](DropReason::NotOwner).
    pub(crate) owner: Option<ClientId>,
}

impl DroppedCall {
    pub(crate) fn new(id: Option<CallId>, name: Name, entity: Option<EntityId>, reason: DropReason) -> DroppedCall {
        DroppedCall { id, client: None, name, entity, reason, owner: None }
    }
}

impl fmt::Display for DroppedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call `{}`", self.name)?;
        if let Some(client) = self.client {
            write!(f, " {} client {client}", if self.id.is_some() { "to" } else { "from" })?;
        }
        if let Some(entity) = self.entity {
            write!(f, " on entity {entity}")?;
        }
        match (self.client, &self.reason, self.owner) {
            (Some(_), DropReason::NotOwner, Some(owner)) => write!(f, " (owner: client {owner})")?,
            (Some(_), DropReason::NotOwner, None) => write!(f, " (owner: server)")?,
            _ => {}
        }
        write!(f, " {}: {}", if self.reason.is_certain() { "dropped" } else { "failed" }, self.reason)
    }
}
