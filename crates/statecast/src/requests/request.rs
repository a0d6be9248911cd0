use std::fmt;

use crate::base::{ClientId, EntityId, Error, ErrorKind};
use crate::schema::{ComponentId, FieldId, PrefabId, Replicate, Value};
use crate::world::{Component, FieldKey, World};

/// Names one request. It is the same on the client that made it and on the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId {
    pub(crate) client: ClientId,
    pub(crate) number: u64,
}

impl RequestId {
    /// The client that made the request.
    pub fn client(self) -> ClientId {
        self.client
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of client {}", self.number, self.client)
    }
}

/// What a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RequestKind {
    /// To replicate an entity that the client made.
    Spawn,
    /// To apply a batch of writes that the client made under its authority.
    Change,
    /// To despawn an entity that the client owns or has authority over.
    Despawn,
    /// To be given authority over an entity.
    Authority,
}

/// One thing that accepting a request would do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Change {
    /// The entity gains a component. A spawn lists all that it would have.
    #[non_exhaustive]
    Added { component: ComponentId },
    /// The entity loses a component.
    #[non_exhaustive]
    Removed { component: ComponentId },
    /// A field goes from the server's value, or in a spawn from its starting value, to the client's. For a trigger, `new`
    /// is how often it is fired.
    #[non_exhaustive]
    Field { field: FieldId, old: Value, new: Value },
}

/// A client's wish, which changes nothing until the server [accepts](crate::Server::accept) it.
///
/// Its values have the right types and are in range. Entity ids in them have not been checked, and may be stale.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// What to [`accept`](crate::Server::accept) or [`refuse`](crate::Server::refuse).
    pub id: RequestId,
    /// The client that really sent it.
    pub sender: ClientId,
    /// The entity that it is about. In a spawn, that is not on the server yet.
    pub entity: EntityId,
    /// What it asks for.
    pub kind: RequestKind,
    /// In a spawn, the prefab that the entity was made from.
    pub prefab: Option<PrefabId>,
    /// For a spawn or a change: all that it would do, in the schema's order. That includes writes to a component which
    /// the entity lacks for now, since an earlier request may yet add it.
    pub changes: Vec<Change>,
}

impl Request {
    /// The old and the proposed value of a field, if the request changes it.
    pub fn change<F: FieldKey>(&self, world: &World, key: F) -> Option<(F::Value, F::Value)> {
        let (old, new) = self.values(key.id(world).ok()?)?;
        F::Value::from_value(old).zip(F::Value::from_value(new))
    }

    /// A component as it would be if the request were accepted now. It is an error if the entity would lack it.
    pub fn proposed<T: Component>(&self, world: &World) -> Result<T, Error> {
        let (state, slot) = (&world.state, world.state.store.pages.slot(self.entity));
        let component = world.component_id::<T>()?;
        let info = state.schema.component_info(component);
        let has_it = slot.is_some_and(|slot| state.store.cell(slot, info.presence()).is_some());
        let lists = |change: Change| self.changes.contains(&change);
        if !(has_it || lists(Change::Added { component })) || lists(Change::Removed { component }) {
            let text = format_args!("entity {} would have no `{}`", self.entity, info.def.name);
            return Err(Error::new(ErrorKind::NoComponent, text));
        }
        world.assemble(|field| match self.values(field) {
            Some((_, new)) => new.clone(),
            None => state.value_before(slot, self.prefab, field),
        })
    }

    fn values(&self, wanted: FieldId) -> Option<(&Value, &Value)> {
        self.changes.iter().find_map(|change| match change {
            Change::Field { field, old, new } if *field == wanted => Some((old, new)),
            _ => None,
        })
    }
}
