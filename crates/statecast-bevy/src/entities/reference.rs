//! `Entity` fields. A field's conversion takes no context, so the map is lent to the thread while statecast reads or
//! writes. That serves every way in which a value is made: components, calls, replies, requests and rewinds.

use std::cell::RefCell;

use bevy_ecs::entity::{Entity, EntityGeneration, EntityIndex};
use statecast::{EntityId, Error, Hints, Replicate, Type, Value};

use super::{NetEntities, unreplicated};

/// What an `Entity` field is sent as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference(pub(crate) Entity);

/// How `Entity` fields are sent, and which entities are noted on the way.
#[derive(Debug)]
pub(crate) enum Rule {
    /// An entity with no id fails the write. One that stands for an absent entity which has arrived since is noted.
    Strict,
    /// An entity with no id is sent as none, and noted.
    Lenient,
    /// The same, and every entity is noted.
    Survey,
    /// The same, and these are sent as none too.
    Without(Vec<Entity>),
    /// Like `Lenient`, but these fail the write.
    Refusing(Vec<Entity>),
}

struct Scope {
    entities: NetEntities,
    rule: Rule,
    met: Vec<Entity>,
}

thread_local! {
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// Puts the outer scope back, after a panic too.
struct Outer(Option<Scope>);

impl Drop for Outer {
    fn drop(&mut self) {
        SCOPE.set(self.0.take());
    }
}

pub(super) fn scope<T>(entities: &NetEntities, rule: Rule, act: impl FnOnce() -> T) -> (T, Vec<Entity>) {
    let _outer = Outer(SCOPE.replace(Some(Scope { entities: entities.clone(), rule, met: Vec::new() })));
    (act(), SCOPE.take().map(|scope| scope.met).unwrap_or_default())
}

/// No world has this many entities, so the indices from here on are free to hold ids.
const FIRST_ABSENT: u32 = 1 << 31;

/// Stands for an entity that is not here. It holds the id, so a component that is written back still names that entity.
pub(super) fn absent(id: EntityId) -> Entity {
    let (high, low) = ((id.to_bits() >> 32) as u32, id.to_bits() as u32);
    let index = high.checked_add(FIRST_ABSENT).filter(|_| id != EntityId::NONE).and_then(EntityIndex::from_raw_u32);
    index
        .map_or(Entity::PLACEHOLDER, |index| Entity::from_index_and_generation(index, EntityGeneration::from_bits(low)))
}

pub(super) fn id_of_absent(entity: Entity) -> Option<EntityId> {
    if entity == Entity::PLACEHOLDER {
        return Some(EntityId::NONE);
    }
    let high = entity.index_u32().checked_sub(FIRST_ABSENT)?;
    Some(EntityId::from_bits(u64::from(high) << 32 | u64::from(entity.generation().to_bits())))
}

impl Replicate for Reference {
    fn wire_type(_: &Hints) -> Type {
        Type::Entity
    }

    fn to_value(&self) -> Result<Value, Error> {
        let (entity, absent) = (self.0, id_of_absent(self.0));
        let look_up = |scope: &mut Option<Scope>| {
            let Some(Scope { entities, rule, met }) = scope else { return absent };
            let id = absent.or_else(|| entities.id(entity));
            let is_noted = match rule {
                Rule::Strict => absent.is_some_and(|id| entities.entity(id).is_some()),
                Rule::Survey => true,
                _ => id.is_none(),
            };
            met.extend(is_noted.then_some(entity));
            match rule {
                Rule::Strict => id,
                Rule::Refusing(refused) if refused.contains(&entity) => None,
                Rule::Without(dropped) if dropped.contains(&entity) => Some(EntityId::NONE),
                _ => id.or(Some(EntityId::NONE)),
            }
        };
        let id = SCOPE.with_borrow_mut(look_up);
        id.map(Value::Entity).ok_or_else(|| unreplicated(self.0))
    }

    fn from_value(value: &Value) -> Option<Reference> {
        let Value::Entity(id) = *value else { return None };
        let entity = SCOPE.with_borrow(|scope| scope.as_ref()?.entities.entity(id));
        Some(Reference(entity.unwrap_or_else(|| absent(id))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absent_entity_keeps_its_id_and_is_in_no_world() {
        let world = bevy_ecs::world::World::new();
        for id in [0, 1, 1 << 40, (78 << 40) - 1, u64::MAX >> 2].map(EntityId::from_bits) {
            assert_eq!(id_of_absent(absent(id)), Some(id));
            assert!(world.get_entity(absent(id)).is_err());
        }
        assert_eq!(absent(EntityId::from_bits(u64::MAX)), Entity::PLACEHOLDER);
    }
}
