use std::{fmt, io};

/// Why a file could not be written or read. Its text says what happened; [`kind`](Self::kind) is for code.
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
    /// The system could not open, read or write the file. One that exists is never overwritten.
    Io(io::ErrorKind),
    /// The disk did not keep up with the game.
    TooSlow,
    /// Another process, or another [`Save`](crate::Save), has the file open.
    InUse,
    /// It is another sort of file.
    Foreign,
    /// A newer release of statecast wrote it, or a newer version of the game.
    Newer,
    /// Its bytes are not those that were written.
    Damaged,
    /// It ends before its first tick.
    Empty,
    /// The save has its [`max_users`](crate::SaveSettings::max_users).
    Full,
    /// An argument makes no sense, or the server refused.
    Invalid,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, text: impl fmt::Display) -> Error {
        Error { kind, text: text.to_string() }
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

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::new(ErrorKind::Io(error.kind()), error)
    }
}

impl From<statecast::Error> for Error {
    fn from(error: statecast::Error) -> Error {
        Error::new(ErrorKind::Invalid, error)
    }
}

/// Shows the text, so that `unwrap` and `fn main() -> Result` explain themselves.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}
