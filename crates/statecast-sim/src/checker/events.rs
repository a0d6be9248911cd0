//! What one event means: where it belongs among others, and what it does to a value.

use statecast::{ClientEvent, ComponentId, EntityId, FieldId, Schema, Type, Value, WorldEvent};

use super::state::{order, sort};

pub(super) type Place = (u8, EntityId, Option<ComponentId>, Option<FieldId>, u8);

/// Where an event belongs in the documented order.
pub(super) fn place(schema: &Schema, event: &ClientEvent) -> Option<Place> {
    let stage = |stage| Some((stage, EntityId::NONE, None, None, 0));
    let event = match event {
        ClientEvent::AuthorityLost { .. } => return stage(0),
        ClientEvent::OwnershipLost { .. } => return stage(1),
        ClientEvent::World(event) => event,
        ClientEvent::OwnershipGained { .. } => return stage(6),
        ClientEvent::Possessed { .. } => return stage(7),
        ClientEvent::AuthorityGained { .. } => return stage(8),
        ClientEvent::Disconnected { .. } => return stage(9),
        _ => return None,
    };
    match *event {
        WorldEvent::Disappeared { .. } => stage(2),
        WorldEvent::Appeared { .. } => stage(3),
        WorldEvent::ParentChanged { entity, .. } => Some((4, entity, None, None, 0)),
        WorldEvent::OwnerChanged { entity, .. } => Some((4, entity, None, None, 1)),
        WorldEvent::AuthorityChanged { entity, .. } => Some((4, entity, None, None, 2)),
        WorldEvent::Added { entity, component, .. } | WorldEvent::Removed { entity, component, .. } => {
            Some((4, entity, Some(component), None, 0))
        }
        WorldEvent::Resolved { .. } => stage(5),
        _ => field_of(event).map(|field| (4, event.entity(), schema.field(field).map(|def| def.0), Some(field), 0)),
    }
}

pub(crate) fn field_of(event: &WorldEvent) -> Option<FieldId> {
    match *event {
        WorldEvent::Changed { field, .. }
        | WorldEvent::ItemAdded { field, .. }
        | WorldEvent::ItemChanged { field, .. }
        | WorldEvent::ItemRemoved { field, .. }
        | WorldEvent::Triggered { field, .. } => Some(field),
        _ => None,
    }
}

/// Whether it is about an entity's components and values, which a draft has of its own, and not its life or links.
pub(super) fn is_about_values(event: &WorldEvent) -> bool {
    field_of(event).is_some() || matches!(event, WorldEvent::Added { .. } | WorldEvent::Removed { .. })
}

/// Applies an event to a field's value, unless the event's idea of the old value is wrong.
pub(crate) fn apply(ty: &Type, value: &mut Value, event: &WorldEvent) -> bool {
    let sorted = |ty: &Type, value: &Value| {
        let mut value = value.clone();
        sort(ty, &mut value);
        value
    };
    let (key, old, new) = match event {
        WorldEvent::Changed { old, new, .. } => {
            let fits = sorted(ty, old) == *value;
            if fits {
                *value = sorted(ty, new);
            }
            return fits;
        }
        WorldEvent::Triggered { times, .. } => return *ty == Type::Trigger && *times > 0,
        WorldEvent::ItemAdded { key, new, .. } => (key, None, Some(new)),
        WorldEvent::ItemChanged { key, old, new, .. } if old != new => (key, Some(old), Some(new)),
        WorldEvent::ItemRemoved { key, old, .. } => (key, Some(old), None),
        _ => return false,
    };
    match (ty, value) {
        (Type::List(item), Value::List(items)) => {
            let Value::Int(index) = *key else { return false };
            let [old, new] = [old, new].map(|value| value.map(|value| sorted(item, value)));
            splice(items, index.try_into().unwrap_or(usize::MAX), old, new)
        }
        (Type::Set(item), Value::List(items)) => {
            let key = sorted(item, key);
            let found @ (Ok(index) | Err(index)) = items.binary_search_by(|other| order(other, &key));
            let [old, new] = [old, new].map(|value| value.map(|_| key.clone()));
            found.is_ok() == old.is_some() && splice(items, index, old, new)
        }
        (Type::Map(key_type, item), Value::Map(pairs)) => {
            let key = sorted(key_type, key);
            let found @ (Ok(index) | Err(index)) = pairs.binary_search_by(|other| order(&other.0, &key));
            let [old, new] = [old, new].map(|value| value.map(|value| (key.clone(), sorted(item, value))));
            found.is_ok() == old.is_some() && splice(pairs, index, old, new)
        }
        _ => false,
    }
}

/// Puts `new` in place of `old`, either of which may be nothing, if `old` is what is at `index`.
fn splice<T: PartialEq>(items: &mut Vec<T>, index: usize, old: Option<T>, new: Option<T>) -> bool {
    let fits = index <= items.len() && old.as_ref().is_none_or(|old| items.get(index) == Some(old));
    if fits {
        items.splice(index..index + usize::from(old.is_some()), new);
    }
    fits
}
