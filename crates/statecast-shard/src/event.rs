use statecast::{ClientId, DynamicCall, EntityId, Snapshot, Value};
use statecast_save::SaveEvent;

use crate::Error;

/// Names an [offer](ShardEvent::Offered), to refuse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OfferId(pub(crate) u64);

/// Something that happened to a [`Shard`](crate::Shard).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ShardEvent {
    /// A call to run, before the next update. Whatever it does to the world is saved together with its having run.
    #[non_exhaustive]
    Call { from: String, call: DynamicCall },
    /// A client that was [welcomed](crate::Shard::welcome) plays here. If it `is_new` to the game, give it a pawn. A
    /// client whose player lives on another shard is sent there instead, and leaves with no such event.
    #[non_exhaustive]
    Welcomed { client: ClientId, is_new: bool },
    /// Another shard would hand over `entity`, with all else in `entities`, and they fit. They are accepted unless the
    /// game [refuses](crate::Shard::refuse) before the next update. They may yet change, or not come.
    #[non_exhaustive]
    Offered { offer: OfferId, from: String, entity: EntityId, entities: Box<Snapshot>, note: Value },
    /// `entity` is now in this world, among `entities`. The clients of its players join soon.
    #[non_exhaustive]
    Arrived { from: String, entity: EntityId, entities: Vec<EntityId>, note: Value },
    /// An entity that was handed over has left this world.
    #[non_exhaustive]
    Departed { to: String, entity: EntityId },
    /// An entity was not handed over, and is where it was.
    #[non_exhaustive]
    Stayed { to: String, entity: EntityId, reason: Error },
    /// An entity that had departed is back as it left, among `entities`: the other shard could no longer take it.
    #[non_exhaustive]
    Returned { to: String, entity: EntityId, entities: Vec<EntityId>, reason: Error },
    /// Another shard is running.
    #[non_exhaustive]
    Up { shard: String },
    /// Another shard has stopped, or has not been heard of for some seconds.
    #[non_exhaustive]
    Down { shard: String },
    /// An event of the shard's save.
    Save(SaveEvent),
    /// Something went wrong, such as losing NATS. The shard goes on, and tries again.
    Failed(Error),
}
