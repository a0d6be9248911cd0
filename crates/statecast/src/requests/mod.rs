//! What a client asks of the server, as a game sees it on either side, and as it travels.

mod proposal;
mod refusal;
mod request;

pub(crate) use proposal::{Ask, Proposal, Write};
pub use refusal::{Refusal, RefusedRequest};
pub use request::{Change, Request, RequestId, RequestKind};
