use std::fmt;

/// Why a shard could not do something. Its text says what happened; [`kind`](Self::kind) is for code.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    kind: ErrorKind,
    text: String,
}

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Another shard has that name or that id origin.
    Clash,
    /// NATS cannot be reached, or refuses.
    Unreachable,
    /// No shard of that name is running, or it did not answer.
    NotLive,
    /// The other shard has no room for the players.
    Full,
    /// The other shard's game refused, or the entities do not fit its schema.
    Refused,
    /// It passes one of the [`limits`](crate::limits).
    TooLarge,
    /// The save failed.
    Save,
    /// An argument makes no sense, or the server refused.
    Invalid,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, text: impl fmt::Display) -> Error {
        Error { kind, text: text.to_string() }
    }

    pub(crate) fn invalid(text: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Invalid, text)
    }

    /// Its sort.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says what was being done.
    pub(crate) fn during(self, action: impl fmt::Display) -> Error {
        Error::new(self.kind, format_args!("{action}: {self}"))
    }
}

impl From<statecast::Error> for Error {
    fn from(error: statecast::Error) -> Error {
        Error::invalid(error)
    }
}

impl From<statecast_save::Error> for Error {
    fn from(error: statecast_save::Error) -> Error {
        Error::new(ErrorKind::Save, error)
    }
}

/// Shows the text, so that `unwrap` and `fn main() -> Result` explain themselves.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}
