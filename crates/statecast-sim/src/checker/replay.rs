//! C4 and C5, without the server: one packet's events come in order, and turn the old replica into the new one.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{ClientEvent, ComponentId, Departure, EntityId, FieldId, Schema, Type, Value, WorldEvent};

use super::replica::Replica;
use super::state::{State, definition, order, references, sort, title};
use super::violation::{Promise, Verdict, Violation, brief, require};

/// What the events said that only the server's record can confirm.
#[derive(Debug, Default)]
pub(super) struct Told {
    pub(super) departures: BTreeMap<EntityId, Departure>,
    pub(super) appeared: BTreeSet<EntityId>,
    /// How often each trigger fired, and 1 for each field that changed to the value that it had.
    pub(super) signals: BTreeMap<(EntityId, FieldId), u64>,
    pub(super) changed: BTreeSet<(EntityId, FieldId)>,
    pub(super) disconnected: bool,
}

struct Replay<'a> {
    schema: &'a Schema,
    before: &'a Replica,
    after: &'a Replica,
    /// The entities that events have changed, as those events left them.
    edited: BTreeMap<EntityId, State>,
    owned: BTreeSet<EntityId>,
    pawn: Option<EntityId>,
    resolved: Vec<(EntityId, FieldId, EntityId)>,
    told: Told,
}

/// Events about entities in `torn` are passed over: the client's game may write to those.
pub(super) fn replay(
    schema: &Schema,
    (before, after): (&Replica, &Replica),
    events: &[ClientEvent],
    is_torn: impl Fn(EntityId) -> bool,
) -> Result<Told, Violation> {
    let owned = before.entities.iter().filter(|held| held.1.owned).map(|held| *held.0).collect();
    let (edited, resolved, told) = Default::default();
    let mut replay = Replay { schema, before, after, edited, owned, pawn: before.pawn, resolved, told };
    let mut last: Option<(Place, &ClientEvent)> = None;
    for event in events {
        if let Some(place) = place(schema, event) {
            if let Some((_, earlier)) = last.filter(|last| last.0 > place) {
                let text = format_args!("{} came after {}", brief(event), brief(earlier));
                return Err(Violation::new(Promise::WholeLives, text));
            }
            last = Some((place, event));
        }
        match event {
            ClientEvent::World(event) => {
                let entity = event.entity();
                let is_own = !matches!(event, WorldEvent::Appeared { .. }) && is_torn(entity);
                if !is_own {
                    replay.world_event(event).map_err(|violation| violation.entity(entity))?;
                }
            }
            event => replay.client_event(event)?,
        }
    }
    replay.finish()
}

type Place = (u8, EntityId, Option<ComponentId>, Option<FieldId>, u8);

/// Where an event belongs in the documented order.
fn place(schema: &Schema, event: &ClientEvent) -> Option<Place> {
    let stage = |stage| Some((stage, EntityId::NONE, None, None, 0));
    let event = match event {
        ClientEvent::OwnershipLost { .. } => return stage(0),
        ClientEvent::World(event) => event,
        ClientEvent::OwnershipGained { .. } => return stage(5),
        ClientEvent::Possessed { .. } => return stage(6),
        ClientEvent::Disconnected { .. } => return stage(7),
        _ => return None,
    };
    match *event {
        WorldEvent::Disappeared { .. } => stage(1),
        WorldEvent::Appeared { .. } => stage(2),
        WorldEvent::ParentChanged { entity, .. } => Some((3, entity, None, None, 0)),
        WorldEvent::OwnerChanged { entity, .. } => Some((3, entity, None, None, 1)),
        WorldEvent::Added { entity, component, .. } | WorldEvent::Removed { entity, component, .. } => {
            Some((3, entity, Some(component), None, 0))
        }
        WorldEvent::Resolved { .. } => stage(4),
        _ => field_of(event).map(|field| (3, event.entity(), schema.field(field).map(|def| def.0), Some(field), 0)),
    }
}

fn field_of(event: &WorldEvent) -> Option<FieldId> {
    match *event {
        WorldEvent::Changed { field, .. }
        | WorldEvent::ItemAdded { field, .. }
        | WorldEvent::ItemChanged { field, .. }
        | WorldEvent::ItemRemoved { field, .. }
        | WorldEvent::Triggered { field, .. } => Some(field),
        _ => None,
    }
}

impl Replay<'_> {
    fn is_here(&self, entity: EntityId) -> bool {
        self.told.appeared.contains(&entity)
            || self.before.entities.contains_key(&entity) && !self.told.departures.contains_key(&entity)
    }

    fn client_event(&mut self, event: &ClientEvent) -> Verdict {
        match *event {
            ClientEvent::OwnershipLost { entity, .. } => {
                require!(self.owned.remove(&entity), WholeLives, "it lost {entity}, which it did not own");
            }
            ClientEvent::OwnershipGained { entity, .. } => {
                require!(self.owned.insert(entity), WholeLives, "it gained {entity}, which it owned already");
            }
            ClientEvent::Possessed { pawn, .. } => self.pawn = pawn,
            ClientEvent::Disconnected { .. } => self.told.disconnected = true,
            _ => {}
        }
        Ok(())
    }

    fn world_event(&mut self, event: &WorldEvent) -> Verdict {
        let entity = event.entity();
        match *event {
            WorldEvent::Appeared { .. } => {
                require!(!self.is_here(entity), WholeLives, "it appeared while it was here");
                if let Some(parent) = self.after.entities.get(&entity).and_then(|held| held.state.parent) {
                    require!(self.is_here(parent), TrueReferences, "it appeared before its parent {parent}");
                }
                self.told.appeared.insert(entity);
            }
            WorldEvent::Disappeared { reason, .. } => {
                require!(self.is_here(entity), WholeLives, "it disappeared while it was not here");
                if let Some(parent) = self.before.entities.get(&entity).and_then(|held| held.state.parent) {
                    require!(self.is_here(parent), TrueReferences, "it disappeared after its parent {parent}");
                }
                self.told.departures.insert(entity, reason);
            }
            WorldEvent::Resolved { .. } if self.after.torn.contains_key(&entity) => {}
            WorldEvent::Resolved { field, target, .. } => self.resolved.push((entity, field, target)),
            _ => {
                let stays = self.is_here(entity) && !self.told.appeared.contains(&entity);
                require!(stays, WholeLives, "{} is not between its appearing and disappearing", brief(event));
                let named = |violation: Violation, schema| match field_of(event) {
                    Some(field) => violation.field(title(schema, field)),
                    None => violation,
                };
                self.change(entity, event).map_err(|violation| named(violation, self.schema))?;
            }
        }
        Ok(())
    }

    fn change(&mut self, entity: EntityId, event: &WorldEvent) -> Verdict {
        let state = self.edited.entry(entity).or_insert_with(|| self.before.entities[&entity].state.clone());
        let fits = match *event {
            WorldEvent::ParentChanged { old, new, .. } => {
                old != new && std::mem::replace(&mut state.parent, new) == old
            }
            WorldEvent::OwnerChanged { old, new, .. } => old != new && std::mem::replace(&mut state.owner, new) == old,
            WorldEvent::Added { component, .. } => {
                let part = self.after.entities.get(&entity).and_then(|held| held.state.part(component));
                part.filter(|_| state.part(component).is_none()).map(|part| state.add(part.clone())).is_some()
            }
            WorldEvent::Removed { component, .. } => {
                state.parts.extract_if(.., |part| part.component == component).count() == 1
            }
            _ => {
                let Some(field) = field_of(event) else { return Ok(()) };
                let Some(cell) = state.cell_mut(field) else {
                    return Err(Violation::new(Promise::WholeLives, "it has an event, but not the field's component"));
                };
                let fits = apply(&definition(self.schema, field).ty, &mut cell.value, event);
                require!(fits, WholeLives, "{} does not follow from {}", brief(event), brief(&cell.value));
                match event {
                    WorldEvent::Triggered { times, .. } => {
                        *self.told.signals.entry((entity, field)).or_default() += u64::from(*times);
                    }
                    WorldEvent::Changed { old, new, .. } => {
                        self.told.changed.insert((entity, field));
                        self.told.signals.extend((old == new).then_some(((entity, field), 1)));
                    }
                    _ => {}
                }
                true
            }
        };
        require!(fits, WholeLives, "{event:?} does not follow from what it was");
        Ok(())
    }

    fn finish(mut self) -> Result<Told, Violation> {
        let all = self
            .before
            .entities
            .keys()
            .chain(self.after.entities.keys().filter(|entity| !self.before.entities.contains_key(entity)));
        for &entity in all.chain(&self.told.appeared) {
            self.compare(entity).map_err(|violation| violation.entity(entity))?;
        }
        let (told, has) = (self.pawn, self.after.pawn);
        require!(told == has, WholeLives, "its events say that its pawn is {told:?}, but it is {has:?}");
        self.check_resolved()?;
        Ok(self.told)
    }

    fn compare(&self, entity: EntityId) -> Verdict {
        let Some(held) = self.after.entities.get(&entity) else {
            require!(!self.is_here(entity), WholeLives, "it is not here, and no event says so");
            require!(!self.owned.contains(&entity), WholeLives, "it left without `OwnershipLost`");
            return Ok(());
        };
        require!(self.is_here(entity), WholeLives, "it is here, and no event says so");
        require!(self.owned.contains(&entity) == held.owned, WholeLives, "no event says that `owns` is {}", held.owned);
        if self.told.appeared.contains(&entity) {
            return Ok(());
        }
        let replayed = self.edited.get(&entity).unwrap_or(&self.before.entities[&entity].state);
        if *replayed == held.state {
            return Ok(());
        }
        let differ = |told: String, has: String| {
            Violation::new(Promise::WholeLives, format_args!("its events lead to {told}, but it reads {has}"))
        };
        let mut cells = replayed.cells().zip(held.state.cells());
        Err(match cells.find(|(told, has)| told.field == has.field && told != has) {
            Some((told, has)) => differ(brief(&told.value), brief(&has.value)).field(title(self.schema, has.field)),
            None => differ(brief(replayed), brief(&held.state)),
        })
    }

    /// Each field that names an entity that has just appeared is told so, once.
    fn check_resolved(&mut self) -> Verdict {
        let (mut expected, mut named) = (Vec::new(), Vec::new());
        for (&entity, held) in self.after.entities.iter().filter(|_| !self.told.appeared.is_empty()) {
            for cell in held.state.cells() {
                references(&cell.value, &mut named);
                let arrived = named.drain(..).filter(|target| self.told.appeared.contains(target));
                expected.extend(arrived.map(|target| (entity, cell.field, target)));
            }
        }
        expected.sort_unstable();
        expected.dedup();
        self.resolved.sort_unstable();
        let count = |list: &[_], item| list.iter().filter(|other| *other == item).count();
        let mut all = expected.iter().chain(&self.resolved).filter(|_| expected != self.resolved);
        let Some(wrong @ &(entity, field, target)) = all.find(|it| count(&expected, *it) != count(&self.resolved, *it))
        else {
            return Ok(());
        };
        let (raised, due) = (count(&self.resolved, wrong), count(&expected, wrong));
        let text = format_args!("`Resolved` was raised {raised} times for {target}, not {due}");
        Err(Violation::new(Promise::TrueReferences, text).entity(entity).field(title(self.schema, field)))
    }
}

/// Applies an event to a field's value, unless the event's idea of the old value is wrong.
fn apply(ty: &Type, value: &mut Value, event: &WorldEvent) -> bool {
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
