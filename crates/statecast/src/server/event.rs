use std::fmt;

use crate::base::{ClientId, Credentials, DisconnectReason, EntityId, Name};
use crate::calls::{DroppedCall, IncomingCall, Reply};
use crate::requests::{RefusedRequest, Request};
use crate::world::WorldEvent;

/// Something that happened on a server. All come from one queue, in order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ServerEvent {
    /// Under [`Admission::Ask`](crate::Admission::Ask), a client wants to join. Answer with
    /// [`admit`](crate::Server::admit) or [`turn_away`](crate::Server::turn_away), now or within the `timeout`. It is sent
    /// nothing until then. `room` is the code that it gave, or empty.
    #[non_exhaustive]
    Applied { client: ClientId, credentials: Credentials, room: String },
    /// A client was admitted, as `user` if the game named one. `controller` was made for it, unless it has
    /// [taken over](crate::SecondLogin::TakeOver) another's.
    #[non_exhaustive]
    Joined { client: ClientId, controller: EntityId, user: Option<Name> },
    /// A client has loaded the current level, and is now sent it.
    #[non_exhaustive]
    Ready { client: ClientId },
    /// A client's link has failed. It keeps its place, its authority and its calls for the
    /// [`grace`](crate::ServerSettings::grace) period, and [`Resumed`](Self::Resumed) or [`Left`](Self::Left) follows.
    #[non_exhaustive]
    Interrupted { client: ClientId, reason: DisconnectReason },
    /// A client that was interrupted is back, and is sent what it missed.
    #[non_exhaustive]
    Resumed { client: ClientId },
    /// A client has acknowledged everything that it could see when it joined, or when it was ready for the level.
    #[non_exhaustive]
    Loaded { client: ClientId },
    /// A client that had joined is gone. Its entities stay until the next tick, when the
    /// [`LeavePolicy`](crate::LeavePolicy) applies.
    #[non_exhaustive]
    Left {
        client: ClientId,
        controller: EntityId,
        pawn: Option<EntityId>,
        user: Option<Name>,
        reason: DisconnectReason,
    },
    /// Something changed in the world.
    World(WorldEvent),
    /// A call to run.
    Call(IncomingCall),
    /// The answer to a call that the server made.
    Reply(Reply),
    /// A call from or to a client did not run, or may not have.
    CallDropped(DroppedCall),
    /// A client asks for something. Answer with [`accept`](crate::Server::accept) or [`refuse`](crate::Server::refuse).
    Request(Request),
    /// A request was refused other than by the game's own answer: by a rule, a limit, the validation hook or the clock.
    Refused(RefusedRequest),
    /// A client's copy of an entity did not match its [checksum](crate::ServerSettings::checksums), and is sent afresh.
    #[non_exhaustive]
    Desync { client: ClientId, entity: EntityId },
    /// A client has acknowledged the whole of a [resync](crate::Server::resync).
    #[non_exhaustive]
    Resynced { client: ClientId },
    /// Since the last tick, `dropped` of a client's calls or datagrams passed a limit. They raise no other event here.
    #[non_exhaustive]
    LimitPassed { client: ClientId, limit: Limit, dropped: u64 },
}

/// A limit that a client can [pass](ServerEvent::LimitPassed) and stay connected. It prints as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// [`ServerSettings::call_rate`](crate::ServerSettings::call_rate).
    CallRate,
    /// [`ServerSettings::call_queue`](crate::ServerSettings::call_queue).
    CallQueue,
    /// [`limits::MAX_UPLOAD_RATE`](crate::limits::MAX_UPLOAD_RATE).
    UploadRate,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::CallRate => "call_rate",
            Limit::CallQueue => "call_queue",
            Limit::UploadRate => "MAX_UPLOAD_RATE",
        })
    }
}
