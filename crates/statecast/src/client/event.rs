use super::ShownEvent;
use crate::base::{ClientId, DisconnectReason, EntityId, Name};
use crate::calls::{DroppedCall, IncomingCall, Reply};
use crate::requests::{RefusedRequest, RequestId, RequestKind};
use crate::world::WorldEvent;

/// Something that happened on a client. All come from one queue, in order.
///
/// One packet's events are: [`SpawnPaired`](Self::SpawnPaired),
/// [`AuthorityLost`](Self::AuthorityLost), [`OwnershipLost`](Self::OwnershipLost),
/// [`World`](Self::World), [`OwnershipGained`](Self::OwnershipGained), [`Possessed`](Self::Possessed),
/// [`AuthorityGained`](Self::AuthorityGained), verdicts, and then calls and replies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ClientEvent {
    /// The server admitted this client, and the schema is here. Calls may be made from now on.
    #[non_exhaustive]
    Connected { client: ClientId, controller: EntityId },
    /// The server is in this level. Load it, and then say that the client is [`ready`](crate::Client::ready).
    #[non_exhaustive]
    LevelChanged { level: Name },
    /// Everything that this client could see when it joined, or when it was ready for the level, has arrived.
    Loaded,
    /// The link has failed, and the client is trying to come back. The world stands still, and calls and requests wait.
    /// [`Resumed`](Self::Resumed) or [`Disconnected`](Self::Disconnected) follows.
    #[non_exhaustive]
    Interrupted { reason: DisconnectReason },
    /// The connection is back as it was, and what was missed follows.
    Resumed,
    /// The connection is over, or could not be made. Every entity of the server's has disappeared first, unless the
    /// world is [kept](crate::ClientSettings::keep_world). Only events about the client's own writes follow.
    #[non_exhaustive]
    Disconnected { reason: DisconnectReason },
    /// The client is following its player to the server at this address. Every entity has disappeared first, and it is
    /// now as a new client: [`Connected`](Self::Connected) or [`Disconnected`](Self::Disconnected) follows. Ids of
    /// components and fields, and what was set for prediction, were the last server's.
    #[non_exhaustive]
    Moving { address: String },
    /// The server's entity for a [predicted spawn](crate::Step::spawn) has arrived. The stand-in disappears next, and
    /// the entity appears with its predicted values.
    #[non_exhaustive]
    SpawnPaired { predicted: EntityId, entity: EntityId },
    /// Something changed in the world.
    World(WorldEvent),
    /// The moment shown has reached something that happened to an interpolated entity.
    Shown(ShownEvent),
    /// This client owns an entity that is here, and has its owner fields.
    #[non_exhaustive]
    OwnershipGained { entity: EntityId },
    /// This client no longer owns an entity, or an entity that it owned is about to disappear.
    #[non_exhaustive]
    OwnershipLost { entity: EntityId },
    /// This client has another pawn, which is here, or none.
    #[non_exhaustive]
    Possessed { pawn: Option<EntityId> },
    /// This client may write to an entity, and its writes are sent.
    #[non_exhaustive]
    AuthorityGained { entity: EntityId },
    /// It no longer may. The events that follow bring the entity to the server's values.
    #[non_exhaustive]
    AuthorityLost { entity: EntityId },
    /// The server accepted a request, and the result is here. Accepted changes raise no event.
    #[non_exhaustive]
    Accepted { request: RequestId, entity: EntityId, kind: RequestKind },
    /// A request was refused. Whatever it had changed here is back to the server's values.
    Refused(RefusedRequest),
    /// This client's copy of an entity did not match the server's checksum. The server will send it afresh.
    #[non_exhaustive]
    Desync { entity: EntityId },
    /// A resync is done: the world holds what the server says, and nothing else of the server's.
    Resynced,
    /// A call to run.
    Call(IncomingCall),
    /// The answer to a call that this client made.
    Reply(Reply),
    /// A call that this client made did not run, or may not have.
    CallDropped(DroppedCall),
}

/// What a client is to an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It writes the entity's state: it made the entity, was given authority over it, or was left with it.
    Authority,
    /// It controls the entity: its controller or its pawn.
    Autonomous,
    /// It follows the server.
    Simulated,
}
