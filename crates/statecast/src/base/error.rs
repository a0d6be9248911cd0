use std::fmt;

/// Why something was refused. Whatever returned it has changed nothing.
///
/// Its text says what happened, to what, and what to do; [`kind`](Self::kind) is for code.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.1)]
pub struct Error(Box<(ErrorKind, String)>);

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The entity was despawned, never existed, or is not on this client.
    NoEntity,
    /// The entity lacks the component.
    NoComponent,
    /// The client is not connected.
    NoClient,
    /// The schema has nothing of that name or id.
    Unknown,
    /// A number is NaN or infinite.
    NotFinite,
    /// A number or an index is outside its range.
    OutOfRange,
    /// Something passes one of the [`limits`](crate::limits).
    TooLarge,
    /// A value is not of the field's type, or a type cannot be mapped to the server's.
    WrongType,
    /// A definition or a setting makes no sense, or clashes with another.
    Invalid,
    /// The link would make an entity its own ancestor or owner.
    Cycle,
    /// This side may not do that.
    NotAllowed,
}

impl Error {
    /// An error of that kind, for a hand-written [`Replicate`](crate::Replicate) or [`Codec`](crate::Codec).
    #[cold]
    pub fn new(kind: ErrorKind, text: impl fmt::Display) -> Error {
        Error(Box::new((kind, text.to_string())))
    }

    /// Its sort.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    pub(crate) fn not_connected(client: super::ClientId) -> Error {
        Error::new(ErrorKind::NoClient, format_args!("client {client} is not connected"))
    }

    /// Names the thing that it happened to.
    #[cold]
    pub(crate) fn about(self, subject: impl fmt::Display) -> Error {
        Error::new(self.kind(), format_args!("{subject}: {self}"))
    }
}

/// Shows the text, so that `unwrap` and `fn main() -> Result` explain themselves.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}
