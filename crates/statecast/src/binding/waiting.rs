//! The entities that have appeared and are not yet active.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::BoundComponent;
use super::held::weigh;
use crate::base::{EntityId, Map};
use crate::schema::{ComponentId, FieldId};
use crate::world::World;

#[derive(Debug, Default)]
pub(super) struct Waiting {
    since: u64,
    /// The game has seen a step of it, and so must hear if it is cancelled.
    pub(super) is_known: bool,
    is_answered: bool,
    parent: Option<EntityId>,
    /// The watched components as they were on arrival.
    pub(super) first: Vec<BoundComponent>,
    /// The components whose changes are held. Any other is bound as it is at the time.
    pub(super) followed: Vec<ComponentId>,
    /// The numbers of those changes.
    changes: Vec<u64>,
    /// It has given up its changes, to stay within the limit.
    is_folded: bool,
    /// The world may have moved on since it appeared.
    is_old: bool,
}

impl Waiting {
    /// Whether it would be bound with the newest values of a watched component, which unread events could repeat.
    pub(super) fn needs_newest(&self, world: &World, entity: EntityId) -> bool {
        self.is_old && world.components(entity).any(|id| world.state.is_watched(id) && !self.followed.contains(&id))
            || self.is_folded
    }

    fn bytes(&self) -> usize {
        self.first.iter().map(|component| weigh(&component.values)).sum()
    }
}

#[derive(Debug, Default)]
pub(super) struct Waitlist {
    all: Map<EntityId, Waiting>,
    /// Those whose first values have not been copied, which is spared if they are answered at once.
    new: Vec<EntityId>,
    /// Those that are not folded, oldest first.
    unfolded: BTreeMap<u64, EntityId>,
    /// Parents, with the children that wait for nothing else.
    behind: BTreeSet<(EntityId, EntityId)>,
    /// Those that may be ready, and those that are not to be tried while the world is ahead of its events.
    pub(super) due: VecDeque<EntityId>,
    pub(super) deferred: Vec<EntityId>,
    /// In host mode, those that wait for the server's binder.
    pub(super) for_host: Vec<EntityId>,
    /// On a client, placed entities that wait for their roster.
    pub(super) for_roster: Vec<EntityId>,
    /// On a server, targets that were not active when a holder was bound. A replica has an index of all references.
    pub(super) references: BTreeSet<(EntityId, EntityId, FieldId)>,
    bytes: usize,
}

impl Waitlist {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn contains(&self, entity: EntityId) -> bool {
        self.all.contains_key(&entity)
    }

    /// In no order.
    pub(super) fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.all.keys().copied()
    }

    pub(super) fn is_unanswered(&self, entity: EntityId) -> bool {
        self.all.get(&entity).is_some_and(|waiting| !waiting.is_answered)
    }

    pub(super) fn is_unasked(&self, entity: EntityId) -> bool {
        self.all.get(&entity).is_some_and(|waiting| !waiting.is_known)
    }

    pub(super) fn answered(&self, entity: EntityId) -> Option<&Waiting> {
        self.all.get(&entity).filter(|waiting| waiting.is_answered)
    }

    pub(super) fn add(&mut self, entity: EntityId, since: u64) {
        self.all.insert(entity, Waiting { since, ..Waiting::default() });
        self.unfolded.insert(since, entity);
        self.new.push(entity);
    }

    pub(super) fn make_known(&mut self, entity: EntityId) {
        self.all.entry(entity).and_modify(|waiting| waiting.is_known = true);
    }

    pub(super) fn answer(&mut self, entity: EntityId) {
        self.all.entry(entity).and_modify(|waiting| (waiting.is_answered, waiting.is_known) = (true, true));
        self.due.push_back(entity);
    }

    pub(super) fn put_behind(&mut self, child: EntityId, parent: EntityId) {
        if let Some(old) = self.all.get_mut(&child).and_then(|waiting| waiting.parent.replace(parent)) {
            self.behind.remove(&(old, child));
        }
        self.behind.insert((parent, child));
    }

    /// Takes an entity off the list, which makes its children due.
    pub(super) fn remove(&mut self, entity: EntityId) -> Option<Waiting> {
        let waiting = self.all.remove(&entity)?;
        self.bytes -= waiting.bytes();
        self.unfolded.remove(&waiting.since);
        waiting.parent.into_iter().for_each(|parent| _ = self.behind.remove(&(parent, entity)));
        let children = (entity, EntityId::NONE)..=(entity, EntityId::from_bits(u64::MAX));
        self.due.extend(self.behind.extract_if(children, |_| true).map(|pair| pair.1));
        Some(waiting)
    }

    /// Copies the first values of those that are new, before the world moves on. Returns whether there were any.
    pub(super) fn copy_first_values(&mut self, world: &World) -> bool {
        let had_new = !self.new.is_empty();
        for entity in self.new.drain(..) {
            let Some(waiting) = self.all.get_mut(&entity).filter(|waiting| !waiting.is_folded) else { continue };
            waiting.is_old = true;
            waiting.followed = world.components(entity).filter(|id| world.state.is_watched(*id)).collect();
            waiting.first = waiting.followed.iter().map(|id| BoundComponent::read(world, entity, *id)).collect();
            self.bytes += waiting.bytes();
        }
        had_new
    }

    /// Whether a change to a component must be held under this number. If not, binding will include it.
    pub(super) fn follow(&mut self, entity: EntityId, component: ComponentId, is_added: bool, number: u64) -> bool {
        let Some(waiting) = self.all.get_mut(&entity) else { return true };
        if is_added && !waiting.is_folded && !waiting.followed.contains(&component) {
            waiting.followed.push(component);
        }
        let follows = waiting.followed.contains(&component);
        waiting.changes.extend(follows.then_some(number));
        follows
    }

    /// Makes the entity that has waited longest give up its changes, and returns their numbers.
    pub(super) fn fold_oldest(&mut self) -> Option<Vec<u64>> {
        let waiting = self.all.get_mut(&self.unfolded.pop_first()?.1)?;
        self.bytes -= waiting.bytes();
        (waiting.first, waiting.followed, waiting.is_folded) = (Vec::new(), Vec::new(), true);
        Some(std::mem::take(&mut waiting.changes))
    }
}
