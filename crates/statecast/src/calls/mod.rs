//! Calls as a game sees them, on either side.

mod dropped;
mod incoming;
mod outgoing;

pub use dropped::{DropReason, DroppedCall};
pub(crate) use incoming::ReplyTo;
pub use incoming::{IncomingCall, Reply};
pub(crate) use outgoing::Encoded;
pub use outgoing::{Call, CallId, Callable, DynamicCall};
