//! C4 and C5, without the server: one packet's events come in order, and turn the old replica into the new one.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{ClientEvent, ComponentId, Departure, EntityId, FieldId, Schema, WorldEvent};

use super::Knowledge;
use super::events::{Place, apply, field_of, is_about_values, place};
use super::follower::Context;
use super::replica::Replica;
use super::state::{Part, State, definition, references, title};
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
    /// A game's own local values hide those of a draft, so only a random world's drafts can be followed.
    follows_drafts: bool,
    before: &'a Replica,
    after: &'a Replica,
    /// The entities that events have changed, as those events left them.
    edited: BTreeMap<EntityId, State>,
    /// Components that were added to drafts. The events of later steps may follow, from first values that are unknown.
    fresh: BTreeSet<(EntityId, ComponentId)>,
    owned: BTreeSet<EntityId>,
    pawn: Option<EntityId>,
    resolved: Vec<(EntityId, FieldId, EntityId)>,
    told: Told,
}

pub(super) fn replay(
    Context { schema, knowledge, .. }: Context,
    (before, after): (&Replica, &Replica),
    events: &[ClientEvent],
) -> Result<Told, Violation> {
    let owned = before.entities.iter().filter(|held| held.1.owned).map(|held| *held.0).collect();
    let (follows_drafts, pawn) = (knowledge == Knowledge::Writes, before.pawn);
    let (edited, fresh, resolved, told) = Default::default();
    let mut replay = Replay { schema, follows_drafts, before, after, edited, fresh, owned, pawn, resolved, told };
    let mut last: Option<(Place, &ClientEvent)> = None;
    for event in events {
        // The client's own writes and its verdicts are steps of their own, before and after the packet's.
        let is_in_turn = match event {
            ClientEvent::World(event) if replay.is_own_business(event) => continue,
            ClientEvent::World(event) => !(is_about_values(event) && replay.is_drafted(event.entity())),
            _ => true,
        };
        if let Some(place) = place(schema, event).filter(|_| is_in_turn) {
            if let Some((_, earlier)) = last.filter(|last| last.0 > place) {
                let text = format_args!("{} came after {}", brief(event), brief(earlier));
                return Err(Violation::new(Promise::WholeLives, text));
            }
            last = Some((place, event));
        }
        match event {
            ClientEvent::World(event) => replay.world_event(event).map_err(|it| it.entity(event.entity()))?,
            event => replay.client_event(event)?,
        }
    }
    replay.finish()
}

impl Replay<'_> {
    fn is_here(&self, entity: EntityId) -> bool {
        self.told.appeared.contains(&entity)
            || self.is_adopted(entity)
            || self.before.entities.contains_key(&entity) && !self.told.departures.contains_key(&entity)
    }

    /// The client made it, and it has now come from the server.
    fn is_adopted(&self, entity: EntityId) -> bool {
        self.before.own.contains(&entity) && self.after.entities.contains_key(&entity)
    }

    fn is_drafted(&self, entity: EntityId) -> bool {
        self.before.has_draft(entity) || self.after.has_draft(entity)
    }

    /// Whether it follows from what the client's game did, of which nothing is known here.
    fn is_own_business(&self, event: &WorldEvent) -> bool {
        let (Replay { before, after, .. }, entity) = (self, event.entity());
        let is_own = |entity| {
            let is_new = after.own.contains(&entity) && !after.torn.contains_key(&entity);
            before.own.contains(&entity) || is_new && !before.entities.contains_key(&entity)
        };
        match *event {
            WorldEvent::Resolved { target, .. } => is_own(target) || is_own(entity) && !self.is_adopted(entity),
            WorldEvent::Appeared { .. } if self.is_adopted(entity) => false,
            _ => is_own(entity) || is_about_values(event) && self.is_drafted(entity) && !self.follows_drafts,
        }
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
        let is_drafted = self.is_drafted(entity);
        let state = self.edited.entry(entity).or_insert_with(|| self.before.entities[&entity].face().clone());
        let fits = match *event {
            WorldEvent::ParentChanged { old, new, .. } => {
                old != new && std::mem::replace(&mut state.parent, new) == old
            }
            WorldEvent::OwnerChanged { old, new, .. } => old != new && std::mem::replace(&mut state.owner, new) == old,
            WorldEvent::AuthorityChanged { old, new, .. } => {
                old != new && std::mem::replace(&mut state.holder, new) == old
            }
            WorldEvent::Added { component, .. } => {
                let part = self.after.entities.get(&entity).and_then(|held| held.face().part(component)).cloned();
                let passing = || Part { component, added: Default::default(), cells: Vec::new() };
                self.fresh.extend(is_drafted.then_some((entity, component)));
                let part = part.or(is_drafted.then(passing)).filter(|_| state.part(component).is_none());
                part.map(|part| state.add(part)).is_some()
            }
            WorldEvent::Removed { component, .. } => {
                self.fresh.remove(&(entity, component));
                state.parts.extract_if(.., |part| part.component == component).count() == 1
            }
            // A trigger is heard from the server, whatever the draft has.
            WorldEvent::Triggered { field, times, .. } if is_drafted => {
                *self.told.signals.entry((entity, field)).or_default() += u64::from(times);
                true
            }
            _ => {
                let is_fresh = |field| self.schema.field(field).is_some_and(|it| self.fresh.contains(&(entity, it.0)));
                let Some(field) = field_of(event).filter(|field| !is_fresh(*field)) else { return Ok(()) };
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
        if self.told.appeared.contains(&entity) || self.is_adopted(entity) {
            return Ok(());
        }
        let (replayed, has) = (self.edited.get(&entity).unwrap_or(self.before.entities[&entity].face()), held.face());
        let links = |state: &State| (state.parent, state.owner, state.holder);
        if replayed == has || links(replayed) == links(has) && self.is_drafted(entity) && !self.follows_drafts {
            return Ok(());
        }
        let differ = |told: String, has: String| {
            Violation::new(Promise::WholeLives, format_args!("its events lead to {told}, but it reads {has}"))
        };
        let mut cells = replayed.cells().zip(has.cells());
        Err(match cells.find(|(told, has)| told.field == has.field && told != has) {
            Some((told, has)) => differ(brief(&told.value), brief(&has.value)).field(title(self.schema, has.field)),
            None => differ(brief(replayed), brief(has)),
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
