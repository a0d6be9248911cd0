//! Events that wait for objects, and the order among them.

use std::collections::{BTreeMap, BTreeSet};

use super::BoundComponent;
use crate::base::EntityId;
use crate::schema::Value;

/// Events of one lane never pass each other, whichever entities they wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    Channel(u8),
    Pawn,
    ParentOf(EntityId),
}

#[derive(Debug)]
pub(super) struct Item<E> {
    pub(super) event: E,
    /// The entity that it happens to. If that goes first, a call is stranded and anything else is moot.
    pub(super) subject: Option<EntityId>,
    pub(super) is_call: bool,
    /// The subject was not here when it happened, as when a call goes to the owner of a hidden entity.
    pub(super) was_absent: bool,
    /// For a component that was added: its first values.
    pub(super) added: Option<BoundComponent>,
    /// Other entities that it names.
    pub(super) names: Vec<EntityId>,
    pub(super) lane: Option<Lane>,
    /// The bytes of the values in the event.
    pub(super) weight: usize,
}

impl<E> Item<E> {
    pub(super) fn new(event: E, subject: Option<EntityId>) -> Item<E> {
        Item {
            event,
            subject,
            is_call: false,
            was_absent: false,
            added: None,
            names: Vec::new(),
            lane: None,
            weight: 0,
        }
    }

    fn bytes(&self) -> usize {
        // What a call names is in its weight, and what `Loaded` names is bounded by the world.
        let added = self.added.as_ref().map_or(0, |added| weigh(&added.values));
        size_of::<Self>() + self.weight + added
    }
}

/// Roughly how many bytes a value takes. Its depth is bounded, since it was encoded or decoded.
pub(super) fn weigh(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(items) => items.iter().map(weigh).sum(),
            Value::Map(pairs) => pairs.iter().map(|(key, item)| weigh(key) + weigh(item)).sum(),
            Value::Record(members) => members.iter().map(|member| size_of_val(&member.0) + weigh(&member.1)).sum(),
            Value::Variant(_, data) => weigh(data),
            _ => 0,
        }
}

/// Each item has a number, which gives the order of arrival.
#[derive(Debug)]
pub(super) struct Held<E> {
    /// With how many entities each still waits for.
    items: BTreeMap<u64, (Item<E>, usize)>,
    blocked: BTreeSet<(EntityId, u64)>,
    lanes: BTreeSet<(Lane, u64)>,
    /// Those that wait for nothing, and lead their lanes.
    free: BTreeSet<u64>,
    bytes: usize,
}

impl<E> Held<E> {
    pub(super) fn new() -> Held<E> {
        Held {
            items: BTreeMap::new(),
            blocked: BTreeSet::new(),
            lanes: BTreeSet::new(),
            free: BTreeSet::new(),
            bytes: 0,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(super) fn leader(&self, lane: Lane) -> Option<u64> {
        self.lanes.range((lane, 0)..=(lane, u64::MAX)).next().map(|entry| entry.1)
    }

    /// Keeps an item until the entities that are waiting now are released, and its lane is clear.
    pub(super) fn push(&mut self, number: u64, item: Item<E>, is_waiting: impl Fn(EntityId) -> bool) {
        let concerned = item.subject.iter().chain(&item.names).copied();
        let blockers = concerned.filter(|entity| is_waiting(*entity) && self.blocked.insert((*entity, number))).count();
        self.lanes.extend(item.lane.map(|lane| (lane, number)));
        self.bytes += item.bytes();
        self.items.insert(number, (item, blockers));
        self.free_if_clear(number);
    }

    fn free_if_clear(&mut self, number: u64) {
        if let Some((item, 0)) = self.items.get(&number)
            && item.lane.is_none_or(|lane| self.leader(lane) == Some(number))
        {
            self.free.insert(number);
        }
    }

    /// Nothing waits for this entity any more.
    pub(super) fn release(&mut self, entity: EntityId) {
        let freed: Vec<_> = self.blocked.extract_if((entity, 0)..=(entity, u64::MAX), |_| true).collect();
        for (_, number) in freed {
            self.items.entry(number).and_modify(|held| held.1 -= 1);
            self.free_if_clear(number);
        }
    }

    pub(super) fn remove(&mut self, number: u64) -> Option<Item<E>> {
        let (item, _) = self.items.remove(&number)?;
        self.bytes -= item.bytes();
        self.free.remove(&number);
        item.subject.iter().chain(&item.names).for_each(|entity| _ = self.blocked.remove(&(*entity, number)));
        if let Some(lane) = item.lane {
            self.lanes.remove(&(lane, number));
            self.leader(lane).into_iter().for_each(|next| self.free_if_clear(next));
        }
        Some(item)
    }

    pub(super) fn pop_free(&mut self) -> Option<(u64, Item<E>)> {
        let number = *self.free.first()?;
        Some((number, self.remove(number)?))
    }

    pub(super) fn pop_oldest(&mut self) -> Option<Item<E>> {
        self.remove(*self.items.first_key_value()?.0)
    }

    /// Takes out all that pass a test, oldest first.
    pub(super) fn take(&mut self, test: impl Fn(&Item<E>) -> bool) -> Vec<Item<E>> {
        let numbers: Vec<u64> = self.items.iter().filter(|held| test(&held.1.0)).map(|held| *held.0).collect();
        numbers.into_iter().filter_map(|number| self.remove(number)).collect()
    }
}
