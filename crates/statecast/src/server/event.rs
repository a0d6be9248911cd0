use crate::base::{ClientId, DisconnectReason, EntityId};
use crate::calls::{DropReason, DroppedCall, IncomingCall, Reply};
use crate::world::WorldEvent;

/// Something that happened on a server. All come from one queue, in order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ServerEvent {
    /// A client was admitted, and `controller` was made for it.
    #[non_exhaustive]
    Joined { client: ClientId, controller: EntityId },
    /// A client has acknowledged everything that it could see when it joined.
    #[non_exhaustive]
    Loaded { client: ClientId },
    /// A client that had joined is gone. Its entities stay until the next tick, when the
    /// [`LeavePolicy`](crate::LeavePolicy) applies.
    #[non_exhaustive]
    Left { client: ClientId, controller: EntityId, pawn: Option<EntityId>, reason: DisconnectReason },
    /// Something changed in the world.
    World(WorldEvent),
    /// A call to run.
    Call(IncomingCall),
    /// The answer to a call that the server made.
    Reply(Reply),
    /// A call from or to a client did not run, or may not have.
    CallDropped(DroppedCall),
    /// Since the last tick, `dropped` of a client's calls passed a limit. They raise no other event here.
    #[non_exhaustive]
    LimitPassed { client: ClientId, reason: DropReason, dropped: u64 },
}
