use std::io;
use std::path::PathBuf;

/// Why something could not be set up.
///
/// What goes wrong with a connection later is not an error: it reaches the game as a
/// [`DisconnectReason`](statecast::DisconnectReason).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The listener's socket could not be opened.
    #[error("cannot listen on {address:?}: {cause}. Give a free port on this machine, such as \"0.0.0.0:4433\"")]
    #[non_exhaustive]
    Bind {
        /// The address that was asked for.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A file could not be read.
    #[error("cannot read {path:?}: {cause}")]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file could not be written. What it held before is still there.
    #[error("cannot write {path:?}: {cause}")]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// An identity file is damaged, or is some other file.
    #[error(
        "{path:?} is not a usable identity file: {problem}. It was left as it is: restore it, or move it away to get \
         a new identity and a new join address"
    )]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A PEM file does not hold what it should.
    #[error("cannot use the PEM file {path:?}: {problem}")]
    #[non_exhaustive]
    Pem {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A key for tokens, or a player's key, cannot be used. Its file was left as it is.
    #[error("cannot use the key{}: {problem}", path.as_ref().map_or_else(String::new, |path| format!(" in {path:?}")))]
    #[non_exhaustive]
    Key {
        /// The file, if it came from one.
        path: Option<PathBuf>,
        /// What is wrong with it.
        problem: String,
    },
    /// A room with this code is open already.
    #[error("the room {0:?} is open already. Choose another code, or drop that room first")]
    RoomTaken(String),
    /// A setting is out of range; the text names it.
    #[error("{0}")]
    Setting(String),
    /// The system gave no thread, event queue or random numbers.
    #[error("cannot start networking: {0}")]
    System(io::Error),
}

impl Error {
    pub(crate) fn system(cause: impl std::error::Error) -> Error {
        Error::System(io::Error::other(cause.to_string()))
    }
}
