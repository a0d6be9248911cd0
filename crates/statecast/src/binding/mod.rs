//! Ties entities to a game's own objects. It stands on the events of a client or a server, as a game could.

mod client;
mod event;
mod held;
mod level;
#[cfg(feature = "server")]
mod server;
mod stages;
mod waiting;

use std::collections::VecDeque;
use std::hash::Hash;

pub use client::ClientBinder;
pub use event::{BindEvent, BoundComponent, Disposal};
use held::Held;
use level::Level;
#[cfg(feature = "server")]
pub use server::ServerBinder;
use waiting::Waitlist;

use crate::base::{EntityId, Error, ErrorKind, Map, Name};
use crate::world::{Bundle, FieldKey, Side, World};

/// An entity that the binder has heard of.
#[derive(Debug)]
struct Entry<O> {
    object: Option<O>,
    /// The number of the event that it came with. Held events from before that are of an earlier stay in view.
    since: u64,
    name: Option<Name>,
    disposal: Option<Disposal>,
    /// Another binder fills in the object and deletes it.
    is_shared: bool,
    is_roster: bool,
}

/// Keeps entities and the game's own objects in step, for any engine. `O` is the game's handle for an object.
///
/// It is a [`ClientBinder`] or a [`ServerBinder`](crate::ServerBinder). Make it along with its client or server, and
/// call its `poll` in place of their `poll_event`. An object that it is never told of costs nothing.
///
/// ```
/// use statecast::{BindEvent, Client, ClientBinder, Error};
///
/// fn frame(client: &mut Client, binder: &mut ClientBinder<usize>, sprites: &mut Vec<bool>) -> Result<(), Error> {
///     while let Some(event) = binder.poll(client) {
///         match event {
///             BindEvent::Spawn { entity, .. } => {
///                 sprites.push(false);
///                 binder.provide(entity, sprites.len() - 1)?; // or on a later frame
///             }
///             BindEvent::Activated { object, .. } => sprites[object] = true,
///             BindEvent::Unbound { object, .. } => sprites[object] = false,
///             _ => {}
///         }
///     }
///     Ok(())
/// }
/// ```
pub struct Binder<O, E> {
    entries: Map<EntityId, Entry<O>>,
    entities: Map<O, EntityId>,
    /// Objects for entities that have yet to appear.
    offered: Map<EntityId, O>,
    /// Bound before they appeared. One that is despawned by then raises no event, so these are looked after.
    unborn: Vec<EntityId>,
    waiting: Waitlist,
    held: Held<E>,
    level: Level<O>,
    ready: VecDeque<BindEvent<O, E>>,
    numbered: u64,
    disposal: Disposal,
    hold_limit: usize,
}

impl<O, E> Default for Binder<O, E> {
    fn default() -> Binder<O, E> {
        Binder {
            entries: Map::default(),
            entities: Map::default(),
            offered: Map::default(),
            unborn: Vec::new(),
            waiting: Waitlist::default(),
            held: Held::new(),
            level: Level::new(),
            ready: VecDeque::new(),
            numbered: 0,
            disposal: Disposal::default(),
            hold_limit: 16 << 20,
        }
    }
}

/// Settings.
impl<O, E> Binder<O, E> {
    /// What becomes of an object that loses its entity. The default is to delete it.
    #[must_use]
    pub fn disposal(self, disposal: Disposal) -> Binder<O, E> {
        Binder { disposal, ..self }
    }

    /// Roughly how many bytes are held for objects that are not yet active. The default is 16 MiB.
    ///
    /// Past it, the entities that have waited longest give up their changes and are bound with their newest values
    /// instead. If that is not enough, the oldest events come as [`Stranded`](BindEvent::Stranded).
    #[must_use]
    pub fn hold_limit(self, hold_limit: usize) -> Binder<O, E> {
        Binder { hold_limit, ..self }
    }
}

/// Looking things up.
impl<O: Clone + Eq + Hash, E> Binder<O, E> {
    /// An entity's object, from when it is provided until it is unbound.
    pub fn object(&self, entity: EntityId) -> Option<&O> {
        self.entries.get(&entity)?.object.as_ref()
    }

    /// An object's entity.
    pub fn entity(&self, object: &O) -> Option<EntityId> {
        self.entities.get(object).copied()
    }

    /// Every entity that has an object, in the order of their ids.
    pub fn objects(&self) -> impl Iterator<Item = (EntityId, &O)> {
        let mut all: Vec<_> = self.entities.iter().map(|(object, entity)| (*entity, object)).collect();
        all.sort_unstable_by_key(|pair| pair.0);
        all.into_iter()
    }

    /// Whether an entity has an object that has been activated.
    pub fn is_active(&self, entity: EntityId) -> bool {
        self.object(entity).is_some() && !self.waiting.contains(entity)
    }

    /// How many entities wait for an object, or for their parent's.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Roughly how many bytes are held for them: see [`hold_limit`](Self::hold_limit).
    pub fn held_bytes(&self) -> usize {
        self.held.bytes() + self.waiting.bytes()
    }

    /// The id to store in `field` so that it refers to an object. If the object has no entity, the error names the field.
    pub fn reference(&self, world: &World, field: impl FieldKey, object: &O) -> Result<EntityId, Error> {
        if let Some(entity) = self.entity(object) {
            return Ok(entity);
        }
        let error = Error::new(ErrorKind::NoEntity, "that object has no binding; `spawn` an entity for it first");
        Err(error.about(world.schema().title(field.id(world)?)))
    }
}

/// Answering [`Spawn`](BindEvent::Spawn).
impl<O: Clone + Eq + Hash, E> Binder<O, E> {
    /// Hands over the object that was made for an entity. The next polls bind and activate it.
    ///
    /// It fails if the spawn was [cancelled](BindEvent::Cancelled) or already answered; the object is then the game's.
    pub fn provide(&mut self, entity: EntityId, object: O) -> Result<(), Error> {
        if !self.waiting.is_unanswered(entity) {
            let text = format_args!("entity {entity} is not waiting for an object: it has gone, or was answered");
            return Err(Error::new(ErrorKind::NoEntity, text));
        }
        self.check_is_free(&object)?;
        self.attach(entity, object.clone());
        self.waiting.answer(entity);
        self.ready.push_back(BindEvent::Made { entity, object });
        Ok(())
    }

    /// Says that an entity needs no object, as a controller or a scoreboard may not. Its events then come as they are.
    pub fn skip(&mut self, entity: EntityId) {
        if self.waiting.is_unanswered(entity) {
            self.waiting.answer(entity);
        }
    }
}

/// Objects that exist before their entities. These raise no events.
impl<O: Clone + Eq + Hash, E> Binder<O, E> {
    /// Makes an entity for an object. On a client it is local until it is replicated, and keeps the object then.
    pub fn spawn(&mut self, world: &mut World, object: O, components: impl Bundle) -> Result<EntityId, Error> {
        self.check_is_free(&object)?;
        let entity = world.spawn(components)?;
        self.bind(world, entity, object).map(|()| entity)
    }

    /// Ties an object that is ready to an entity that has none, such as one just spawned from a prefab.
    pub fn bind(&mut self, world: &World, entity: EntityId, object: O) -> Result<(), Error> {
        world.state.slot(entity)?;
        self.check_is_free(&object)?;
        let problem = if self.waiting.is_unanswered(entity) {
            "is waiting for its object; use `provide`"
        } else if self.object(entity).is_some() || self.offered.contains_key(&entity) {
            "already has an object; `unbind` it first"
        } else {
            if !self.entries.contains_key(&entity) {
                self.enter(entity, self.level.name_of(world, entity));
                self.unborn.push(entity);
            }
            self.attach(entity, object);
            return Ok(());
        };
        Err(Error::new(ErrorKind::NotAllowed, format_args!("entity {entity} {problem}")))
    }

    /// Parts an entity from its object, and leaves both in the game.
    pub fn unbind(&mut self, entity: EntityId) -> Option<O> {
        let entry = self.entries.get_mut(&entity)?;
        entry.is_shared = false;
        entry.object.take().inspect(|object| _ = self.entities.remove(object))
    }

    /// Despawns the entity of an object that the game is deleting. Its children's objects are unbound as usual.
    pub fn despawn(&mut self, world: &mut World, object: &O) -> Result<(), Error> {
        let entity =
            self.entity(object).ok_or_else(|| Error::new(ErrorKind::NoEntity, "that object has no binding"))?;
        // It may have gone with its parent, and the event be yet to come.
        if world.contains(entity) {
            world.despawn(entity)?;
        }
        self.unbind(entity);
        if let Side::Server { .. } = world.state.side {
            self.level.unlisted.extend(self.entries.get(&entity).and_then(|entry| entry.name.clone()));
            self.level.list_gone(world);
        }
        Ok(())
    }

    /// Sets what becomes of one entity's object, in place of the binder's [`disposal`](Self::disposal).
    pub fn set_disposal(&mut self, entity: EntityId, disposal: Disposal) -> Result<(), Error> {
        let unknown = || Error::new(ErrorKind::NoEntity, format_args!("the binder does not have entity {entity}"));
        self.entries.get_mut(&entity).ok_or_else(unknown)?.disposal = Some(disposal);
        Ok(())
    }

    fn check_is_free(&self, object: &O) -> Result<(), Error> {
        let Some(entity) = self.entity(object) else { return Ok(()) };
        Err(Error::new(ErrorKind::NotAllowed, format_args!("that object is already bound to entity {entity}")))
    }

    fn next_number(&mut self) -> u64 {
        self.numbered += 1;
        self.numbered
    }

    fn enter(&mut self, entity: EntityId, name: Option<Name>) -> &mut Entry<O> {
        self.level.entities.extend(name.clone().map(|name| (name, entity)));
        let since = self.next_number();
        let entry = Entry { object: None, since, name, disposal: None, is_shared: false, is_roster: false };
        self.entries.entry(entity).insert_entry(entry).into_mut()
    }

    fn attach(&mut self, entity: EntityId, object: O) {
        self.entities.insert(object.clone(), entity);
        self.entries.entry(entity).and_modify(|entry| entry.object = Some(object));
    }

    /// The entities that are here are no longer part of the level.
    fn forget_names(&mut self) {
        for (_, entity) in self.level.entities.drain() {
            self.entries.entry(entity).and_modify(|entry| entry.name = None);
        }
    }
}

fn placed_twice(name: &str) -> Error {
    Error::new(ErrorKind::Invalid, format_args!("the level already has an object named {name:?}; names must differ"))
}

impl<O, E> std::fmt::Debug for Binder<O, E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (objects, waiting) = (self.entities.len(), self.waiting.len());
        f.debug_struct("Binder").field("objects", &objects).field("waiting", &waiting).finish_non_exhaustive()
    }
}
