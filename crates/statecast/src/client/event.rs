use crate::base::{ClientId, DisconnectReason, EntityId};
use crate::calls::{DroppedCall, IncomingCall, Reply};
use crate::world::WorldEvent;

/// Something that happened on a client. All come from one queue, in order.
///
/// One packet's events are: [`OwnershipLost`](Self::OwnershipLost), [`World`](Self::World),
/// [`OwnershipGained`](Self::OwnershipGained), [`Possessed`](Self::Possessed), and then calls and replies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ClientEvent {
    /// The server admitted this client, and the schema is here. Calls may be made from now on.
    #[non_exhaustive]
    Connected { client: ClientId, controller: EntityId },
    /// Everything that this client could see when it joined has arrived.
    Loaded,
    /// The connection is over, or could not be made. Every entity has disappeared first, and no event follows.
    #[non_exhaustive]
    Disconnected { reason: DisconnectReason },
    /// Something changed in the world.
    World(WorldEvent),
    /// This client owns an entity that is here, and has its owner fields.
    #[non_exhaustive]
    OwnershipGained { entity: EntityId },
    /// This client no longer owns an entity, or an entity that it owned is about to disappear.
    #[non_exhaustive]
    OwnershipLost { entity: EntityId },
    /// This client has another pawn, which is here, or none.
    #[non_exhaustive]
    Possessed { pawn: Option<EntityId> },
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
    /// It decides the entity's state, because the entity was torn off.
    Authority,
    /// It controls the entity: its controller or its pawn.
    Autonomous,
    /// It follows the server.
    Simulated,
}
