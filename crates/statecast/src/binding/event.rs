use crate::base::{EntityId, Name};
use crate::schema::{ComponentId, Value};
use crate::world::{Component, Departure, World};

/// A step in binding an entity to an object `O`, or one of the events `E` of the client or server itself.
///
/// An entity that needs an object raises, in turn: `Appeared`, [`Spawn`](Self::Spawn), [`Made`](Self::Made), one
/// [`ComponentBound`](Self::ComponentBound) for each component, [`Activated`](Self::Activated), all that happened to it
/// meanwhile, and in the end [`Unbound`](Self::Unbound) and `Disappeared`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum BindEvent<O, E> {
    /// An entity needs an object. Answer with [`provide`](crate::Binder::provide) or [`skip`](crate::Binder::skip), now
    /// or many frames later. It has a `name` if the server placed it with the level and this side did not.
    #[non_exhaustive]
    Spawn { entity: EntityId, name: Option<Name> },
    /// An entity has its object: one that the game provided, placed or shares.
    #[non_exhaustive]
    Made { entity: EntityId, object: O },
    /// Give the object this component. It comes again whenever a [watched](World::watch) component is added.
    #[non_exhaustive]
    ComponentBound { entity: EntityId, object: O, component: BoundComponent },
    /// The object has all its components, and its parent is active.
    #[non_exhaustive]
    Activated { entity: EntityId, object: O },
    /// The entity went before it was activated: stop making its object.
    #[non_exhaustive]
    Cancelled { entity: EntityId },
    /// An object has lost its entity.
    #[non_exhaustive]
    Unbound { entity: EntityId, object: O, reason: Departure, disposal: Disposal },
    /// An object that was placed with the level no longer exists in this game: delete it.
    #[non_exhaustive]
    Gone { name: Name, object: O },
    /// An event that cannot wait for its objects any longer. Either it is a call whose entity or level has gone, or it
    /// was the oldest when the [`hold_limit`](crate::Binder::hold_limit) was passed.
    Stranded(E),
    /// Any other event, once the objects that it concerns are active.
    Other(E),
}

/// What to do with an object that has lost its entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Disposal {
    /// Delete it.
    #[default]
    Delete,
    /// Leave it in the game, no longer replicated.
    Keep,
}

/// The values that an object's component starts from.
///
/// They are from before the changes that were held for the object, so applying those events in turn is exact. The
/// world may be further on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoundComponent {
    /// Which component it is.
    pub id: ComponentId,
    /// A [record](Value::record) of its fields.
    pub values: Value,
}

impl BoundComponent {
    pub(super) fn read(world: &World, entity: EntityId, id: ComponentId) -> BoundComponent {
        let schema = world.schema();
        let member = |field| Some((schema.info(field).def.name.clone(), world.get_field(entity, field).ok()?));
        BoundComponent { id, values: Value::Record(schema.fields_of(id).filter_map(member).collect()) }
    }

    /// The values as `T`, if it is that component. `world` is the one that raised the event.
    pub fn get<T: Component>(&self, world: &World) -> Option<T> {
        world.component_id::<T>().ok().filter(|id| *id == self.id)?;
        let member = |field| self.values.member(&world.schema().info(field).def.name).cloned().unwrap_or_default();
        let read = world.assemble(member);
        read.inspect_err(|error| tracing::warn!("a component was not bound: {error}")).ok()
    }
}
