//! A game that builds its objects from a binder's events alone, and checks each against the rules.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{
    BindEvent, ClientBinder, ClientEvent, ComponentId, Departure, Disposal, EntityId, FieldId, IncomingCall, Value,
    World, WorldEvent,
};

pub(super) const PLACED: u32 = 12;
/// Objects from this number up were loaded with a level.
pub(super) const FIRST_PLACED: u32 = 1 << 20;

/// A level's objects. Each level uses the same names.
pub(super) fn objects_of(level: u32) -> Range<u32> {
    FIRST_PLACED + level * PLACED..FIRST_PLACED + (level + 1) * PLACED
}

pub(super) fn name_of(object: u32) -> String {
    (object % PLACED).to_string()
}

type Values = BTreeMap<ComponentId, BTreeMap<FieldId, Value>>;

#[derive(Debug, Default)]
struct Life {
    is_asked: bool,
    is_cancelled: bool,
    is_skipped: bool,
    object: Option<u32>,
    is_active: bool,
    values: Values,
    /// Triggers and gains of ownership or authority that the client has raised, less those that the binder has.
    owed: i64,
}

/// How often each rare thing happened, so that the test knows that it tried them.
pub(super) type Tally = BTreeMap<&'static str, u32>;

pub(super) struct Scene {
    pub(super) binder: ClientBinder<u32>,
    limit: usize,
    dice: SplitMix64,
    lives: BTreeMap<EntityId, Life>,
    /// The frames that each object has left to load.
    loading: BTreeMap<EntityId, u64>,
    /// Every object that has not been deleted.
    pub(super) objects: BTreeSet<u32>,
    made: u32,
    /// The level that is being loaded.
    pub(super) next_level: Option<u32>,
    /// By channel: calls that the client has raised and the binder has not, and whether their entities were here then.
    calls: [VecDeque<(IncomingCall, bool)>; 2],
    pub(super) tally: Tally,
}

fn channel(call: &IncomingCall) -> usize {
    usize::from(call.name == *"Chat")
}

fn owed(event: &ClientEvent) -> Option<(EntityId, i64)> {
    match *event {
        ClientEvent::World(WorldEvent::Triggered { entity, times, .. }) => Some((entity, times.into())),
        ClientEvent::OwnershipGained { entity, .. } | ClientEvent::AuthorityGained { entity, .. } => {
            Some((entity, 1000))
        }
        _ => None,
    }
}

impl Scene {
    pub(super) fn new(seed: u64, limit: usize) -> Scene {
        let mut binder = ClientBinder::default().hold_limit(limit);
        objects_of(0).for_each(|object| binder.place(&name_of(object), object).unwrap());
        Scene {
            binder,
            limit,
            dice: SplitMix64::seed_from_u64(seed),
            lives: BTreeMap::new(),
            loading: BTreeMap::new(),
            objects: objects_of(0).collect(),
            made: 0,
            next_level: None,
            calls: Default::default(),
            tally: Tally::new(),
        }
    }

    /// Lets objects load for a frame. The binder hears of those that are done along with the next packet, or without.
    pub(super) fn load(&mut self) {
        self.loading.values_mut().for_each(|frames| *frames -= 1);
        for (entity, _) in self.loading.extract_if(.., |_, frames| *frames == 0).collect::<Vec<_>>() {
            self.answer(entity);
        }
    }

    /// Finishes loading a level, if one is being loaded.
    pub(super) fn enter_level(&mut self) -> bool {
        let Some(level) = self.next_level.take() else { return false };
        self.objects.extend(objects_of(level));
        objects_of(level).for_each(|object| self.binder.place(&name_of(object), object).unwrap());
        true
    }

    fn answer(&mut self, entity: EntityId) {
        if self.dice.next_u32().is_multiple_of(8) {
            self.lives.get_mut(&entity).unwrap().is_skipped = true;
            self.binder.skip(entity);
        } else {
            self.objects.insert(self.made);
            self.binder.provide(entity, self.made).unwrap();
            self.made += 1;
        }
    }

    pub(super) fn read(&mut self, world: &World, events: &[ClientEvent]) {
        let changes_level = events.iter().any(|event| matches!(event, ClientEvent::LevelChanged { .. }));
        let mut events = events.iter().cloned();
        loop {
            let mut noted = events.by_ref().inspect(|event| {
                if let ClientEvent::Call(call) = event {
                    self.calls[channel(call)]
                        .push_back((call.clone(), call.entity.is_some_and(|id| world.contains(id))));
                }
                owed(event).into_iter().for_each(|(entity, owed)| self.lives.get_mut(&entity).unwrap().owed += owed);
            });
            let Some(event) = self.binder.poll_from(world, &mut noted) else { break };
            self.handle(world, event, changes_level);
        }
        assert!(self.binder.held_bytes() <= self.limit);
        for (entity, life) in self.lives.iter().filter(|life| life.1.is_active) {
            let fields = |component| world.schema().fields_of(component);
            let values = |component| fields(component).map(|field| (field, world.get_field(*entity, field).unwrap()));
            let mut real: Values = world.components(*entity).map(|id| (id, values(id).collect())).collect();
            real.retain(|id, _| !world.schema().component(*id).unwrap().name.starts_with("statecast."));
            assert_eq!(life.values, real, "the object of {entity} is not as its entity is");
            assert_eq!(life.owed, 0, "{entity} lost a trigger or a gain of ownership or authority");
        }
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    #[track_caller]
    fn life(&mut self, entity: EntityId) -> &mut Life {
        self.lives.get_mut(&entity).unwrap_or_else(|| panic!("{entity} has not appeared"))
    }

    /// Whether it is not here, or can hear events.
    fn is_settled(&self, entity: EntityId) -> bool {
        self.lives.get(&entity).is_none_or(|life| life.is_active || life.is_skipped)
    }

    fn handle(&mut self, world: &World, event: BindEvent<u32, ClientEvent>, is_last_of_level: bool) {
        match event {
            BindEvent::Spawn { entity, name, .. } => {
                assert_eq!(name, None, "a placed object was spawned again");
                assert!(!std::mem::replace(&mut self.life(entity).is_asked, true));
                match self.dice.next_u64() % 40 {
                    0..10 => self.answer(entity),
                    frames => _ = self.loading.insert(entity, frames - 9),
                }
            }
            BindEvent::Made { entity, object, .. } => {
                assert!(self.objects.contains(&object) && self.life(entity).object.replace(object).is_none());
            }
            BindEvent::ComponentBound { entity, object, component, .. } => {
                let Value::Record(members) = component.values else { panic!("not a record") };
                let values = world.schema().fields_of(component.id).zip(members.into_iter().map(|member| member.1));
                let life = self.life(entity);
                assert!(life.object == Some(object) && life.values.insert(component.id, values.collect()).is_none());
            }
            BindEvent::Activated { entity, object, .. } => {
                let mut ancestors = std::iter::successors(world.parent(entity), |above| {
                    world.parent(*above).filter(|_| !self.lives[above].is_active && !self.lives[above].is_skipped)
                });
                assert!(ancestors.all(|above| self.is_settled(above)), "{entity} is active before its parent");
                let life = self.life(entity);
                assert!(life.object == Some(object) && !std::mem::replace(&mut life.is_active, true));
            }
            BindEvent::Cancelled { entity, .. } => {
                self.loading.remove(&entity);
                self.count("cancelled");
                let life = self.life(entity);
                assert!(!life.is_active && !std::mem::replace(&mut life.is_cancelled, true));
            }
            BindEvent::Unbound { entity, object, disposal, reason, .. } => {
                let life = self.life(entity);
                assert!(life.object.take() == Some(object) && (life.is_active || life.is_cancelled));
                match disposal {
                    Disposal::Delete => assert!(self.objects.remove(&object)),
                    _ if reason == Departure::OutOfView => self.count("kept"),
                    _ => panic!("{entity} was {reason:?} and its object kept"),
                }
            }
            BindEvent::Gone { name, object, .. } => {
                assert!(*name == name_of(object) && self.objects.remove(&object));
                self.count("gone");
            }
            BindEvent::Stranded(event) => {
                let is_orphan = matches!(&event, ClientEvent::Call(call) if call.entity.is_some() || is_last_of_level);
                assert!(is_orphan || self.limit < 1 << 20, "{event:?} was stranded");
                self.count(if is_orphan { "stranded" } else { "over the limit" });
                self.account(&event);
            }
            BindEvent::Other(event) => {
                if let ClientEvent::Call(call @ IncomingCall { entity: Some(entity), .. }) = &event {
                    let was_here = self.calls[channel(call)][0].1;
                    assert!(!was_here || self.lives.contains_key(entity), "{call:?} is not marked as stranded");
                }
                self.account(&event);
                self.hear(world, event);
            }
            _ => unreachable!("a binder raised an event that this test does not know"),
        }
    }

    fn account(&mut self, event: &ClientEvent) {
        if let ClientEvent::Call(call) = event {
            assert_eq!(
                self.calls[channel(call)].pop_front().map(|raised| raised.0).as_ref(),
                Some(call),
                "a call is out of order"
            );
        }
        owed(event).into_iter().for_each(|(entity, owed)| self.life(entity).owed -= owed);
    }

    fn hear(&mut self, world: &World, event: ClientEvent) {
        match event {
            ClientEvent::World(WorldEvent::Appeared { entity, .. }) => {
                assert!(self.lives.insert(entity, Life::default()).is_none());
            }
            ClientEvent::World(WorldEvent::Disappeared { entity, .. }) => {
                let life = self.lives.remove(&entity).unwrap();
                assert!(life.object.is_none(), "{entity} went and its object was not unbound");
                assert!(!self.loading.contains_key(&entity), "{entity} went and its spawn was not cancelled");
            }
            ClientEvent::World(event) => {
                assert!(self.is_settled(event.entity()), "{event:?} came early");
                if let WorldEvent::Resolved { target, .. } = event {
                    assert!(self.is_settled(target), "{event:?} came early");
                    self.count("resolved");
                }
                let life = self.life(event.entity());
                if life.is_active {
                    apply(world, &mut life.values, event);
                }
            }
            ClientEvent::Call(call) => {
                assert!(call.entity.is_none_or(|entity| self.is_settled(entity)), "{call:?} came early")
            }
            ClientEvent::OwnershipGained { entity, .. }
            | ClientEvent::AuthorityGained { entity, .. }
            | ClientEvent::Possessed { pawn: Some(entity), .. } => {
                assert!(self.is_settled(entity), "{event:?} came early");
            }
            ClientEvent::LevelChanged { level, .. } => {
                self.objects.retain(|object| *object < FIRST_PLACED || self.binder.entity(object).is_some());
                self.next_level = level.parse().ok();
                self.count("in another level");
            }
            ClientEvent::Loaded => self.count("loaded"),
            ClientEvent::Disconnected { reason, .. } => panic!("{reason}"),
            _ => {}
        }
    }

    /// For when all has arrived and loaded.
    pub(super) fn check_at_rest(&self, world: &World) {
        assert_eq!((self.binder.waiting(), self.binder.held_bytes()), (0, 0));
        assert!(self.calls.iter().all(|calls| calls.is_empty()), "calls were lost: {:?}", self.calls);
        assert!(self.lives.keys().all(|entity| world.contains(*entity) && self.is_settled(*entity)));
        // The one more is the roster.
        assert_eq!(self.lives.len() + 1, world.len());
        let bound: Vec<_> =
            self.lives.iter().filter_map(|(entity, life)| Some((*entity, life.object.as_ref()?))).collect();
        assert_eq!(self.binder.objects().collect::<Vec<_>>(), bound);
    }
}

/// Panics unless the event starts from what the object has.
fn apply(world: &World, values: &mut Values, event: WorldEvent) {
    fn cell<'a>(world: &World, values: &'a mut Values, field: FieldId) -> &'a mut Value {
        values.get_mut(&world.schema().field(field).unwrap().0).unwrap().get_mut(&field).unwrap()
    }
    fn list<'a>(value: &'a mut Value, key: &Value) -> (&'a mut Vec<Value>, usize) {
        let (Value::List(items), Value::Int(index)) = (value, key) else { panic!("not a list") };
        (items, *index as usize)
    }
    match event {
        WorldEvent::Added { component, .. } => assert!(values.contains_key(&component)),
        WorldEvent::Removed { component, .. } => assert!(values.remove(&component).is_some()),
        WorldEvent::Changed { field, old, new, .. } => {
            assert_eq!(std::mem::replace(cell(world, values, field), new), old);
        }
        WorldEvent::ItemAdded { field, key, new, .. } => {
            let (items, index) = list(cell(world, values, field), &key);
            items.insert(index, new);
        }
        WorldEvent::ItemChanged { field, key, old, new, .. } => {
            let (items, index) = list(cell(world, values, field), &key);
            assert_eq!(std::mem::replace(&mut items[index], new), old);
        }
        WorldEvent::ItemRemoved { field, key, old, .. } => {
            let (items, index) = list(cell(world, values, field), &key);
            assert_eq!(items.remove(index), old);
        }
        _ => {}
    }
}
