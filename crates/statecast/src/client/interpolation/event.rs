use crate::base::EntityId;
use crate::schema::FieldId;
use crate::world::Departure;

/// The moment shown has reached something that happened to an entity with an interpolated component.
///
/// A [`WorldEvent`](crate::WorldEvent) says what is known, as soon as it is known. These follow when it is time to draw
/// it, in the order in which they happened to each entity.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ShownEvent {
    /// Start drawing it.
    #[non_exhaustive]
    Appeared { entity: EntityId },
    /// Stop drawing it. It left the world a little earlier.
    #[non_exhaustive]
    Disappeared { entity: EntityId, reason: Departure },
    /// It is shown under another parent.
    #[non_exhaustive]
    ParentChanged { entity: EntityId, old: Option<EntityId>, new: Option<EntityId> },
    /// It jumped, so a trail or a following camera should too.
    #[non_exhaustive]
    Teleported { entity: EntityId },
    /// A trigger of an interpolated component was fired that many times.
    #[non_exhaustive]
    Triggered { entity: EntityId, field: FieldId, times: u32 },
}

impl ShownEvent {
    /// The entity that it happened to.
    pub fn entity(&self) -> EntityId {
        match *self {
            ShownEvent::Appeared { entity }
            | ShownEvent::Disappeared { entity, .. }
            | ShownEvent::ParentChanged { entity, .. }
            | ShownEvent::Teleported { entity }
            | ShownEvent::Triggered { entity, .. } => entity,
        }
    }
}
