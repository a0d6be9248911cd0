use std::fmt;

use super::{RequestId, RequestKind};
use crate::base::EntityId;
use crate::base::limits::MAX_REASON;

/// Why a request was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The game refused it, with these words.
    #[error("the server said: {0}")]
    Declined(String),
    /// The game gave no verdict within [`request_timeout`](crate::ServerSettings::request_timeout).
    #[error("the server did not answer in time; it must `accept` or `refuse` each `ServerEvent::Request`")]
    Unanswered,
    /// The entity was despawned, or the client cannot see it.
    #[error("the entity is gone, or the client cannot see it")]
    NoEntity,
    /// The client does not have the authority, or has since lost the one under which it wrote.
    #[error("the client does not have authority over the entity")]
    NoAuthority,
    /// The server had written to the same fields, and the client had yet to hear of it.
    #[error("the server had just written to the same fields")]
    Overruled,
    /// No client may ask for that. The text says what.
    #[error("{0}")]
    NotAllowed(String),
    /// It passes a limit, which the text names.
    #[error("{0}")]
    OverLimit(String),
    /// It was made before the level changed.
    #[error("it was made in an earlier level")]
    OldLevel,
    /// The connection ended before the verdict came. It may have been accepted.
    #[error("the connection ended; it may have been accepted")]
    Disconnected,
}

impl Refusal {
    pub(crate) fn to_parts(&self) -> (u64, &str) {
        let (code, text) = match self {
            Refusal::Declined(text) => (0, text.as_str()),
            Refusal::Unanswered => (1, ""),
            Refusal::NoEntity => (2, ""),
            Refusal::NoAuthority => (3, ""),
            Refusal::Overruled => (4, ""),
            Refusal::NotAllowed(text) => (5, text.as_str()),
            Refusal::OverLimit(text) => (6, text.as_str()),
            Refusal::OldLevel => (7, ""),
            Refusal::Disconnected => (8, ""),
        };
        (code, &text[..text.floor_char_boundary(MAX_REASON)])
    }

    pub(crate) fn from_parts(code: u64, text: &[u8]) -> Refusal {
        let text = String::from_utf8_lossy(text).replace(char::is_control, " ");
        match code {
            1 => Refusal::Unanswered,
            2 => Refusal::NoEntity,
            3 => Refusal::NoAuthority,
            4 => Refusal::Overruled,
            5 => Refusal::NotAllowed(text),
            6 => Refusal::OverLimit(text),
            7 => Refusal::OldLevel,
            8 => Refusal::Disconnected,
            _ => Refusal::Declined(text),
        }
    }
}

/// A request that changed nothing on the server. Its `Display` explains it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefusedRequest {
    /// Which request, and whose.
    pub id: RequestId,
    /// The entity that it was about.
    pub entity: EntityId,
    /// What it asked for.
    pub kind: RequestKind,
    /// Why it was refused.
    pub reason: Refusal,
}

impl fmt::Display for RefusedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wish = match self.kind {
            RequestKind::Spawn => "to replicate",
            RequestKind::Change => "to change",
            RequestKind::Despawn => "to despawn",
            RequestKind::Authority => "for authority over",
        };
        write!(f, "client {}'s request {wish} entity {} was refused: {}", self.id.client, self.entity, self.reason)
    }
}
