//! The binder of a server.

use std::hash::Hash;

use super::level;
use super::stages::{Maker, Stream};
use super::{BindEvent, Binder, placed_twice};
use crate::base::{EntityId, Error};
use crate::schema::{ComponentDef, ComponentId, FieldDef, PLACED, ROSTER, Type, Value, check_name};
use crate::server::{Server, ServerEvent};
use crate::world::{Bundle, World, WorldEvent};

/// The [`Binder`] for a [`Server`].
///
/// Most of a server's objects come first, and get their entities by [`spawn`](Binder::spawn). Any other entity raises
/// [`Spawn`](BindEvent::Spawn): a controller, or one that a client made or a snapshot brought. Its world events then
/// wait for it. Calls and requests never wait, since who may make them is checked as they leave the server's queue.
pub type ServerBinder<O> = Binder<O, ServerEvent>;

impl Stream for ServerEvent {
    const IS_SERVER: bool = true;

    fn from_world(event: WorldEvent) -> ServerEvent {
        ServerEvent::World(event)
    }
}

impl<O: Clone + Eq + Hash> Binder<O, ServerEvent> {
    /// The next event, in place of [`Server::poll_event`]. Drain them on every tick.
    pub fn poll(&mut self, server: &mut Server) -> Option<BindEvent<O, ServerEvent>> {
        self.poll_with(server, Server::poll_event)
    }

    /// [`poll`](Self::poll), with another way to get the server's next event, such as [`Server::poll_validated`].
    pub fn poll_with(
        &mut self,
        server: &mut Server,
        mut next: impl FnMut(&mut Server) -> Option<ServerEvent>,
    ) -> Option<BindEvent<O, ServerEvent>> {
        loop {
            if let Some(event) = self.next_ready(server.world()) {
                return Some(event);
            }
            let event = next(server);
            let (world, is_last) = (server.world_mut(), event.is_none());
            self.notice_new_level(world);
            match event {
                Some(ServerEvent::World(event)) => {
                    if self.level.roster.is_none() && level::is_roster(world, event.entity()) {
                        self.adopt_roster(world, event.entity());
                    }
                    self.take_world_event(world, event, Maker::Game);
                }
                Some(event) => return Some(BindEvent::Other(event)),
                None => self.catch_up(world),
            }
            self.level.list_gone(world);
            if is_last {
                return self.next_ready(world);
            }
        }
    }

    /// Gives an object that was loaded with the level an entity, which clients bind to their own object of that name.
    ///
    /// In a world that was [restored](Server::restore), the entity may be there already: the object is then bound to
    /// it, with the usual events, and `components` is not used. If it was despawned, this returns `None` and raises
    /// [`Gone`](BindEvent::Gone). A name that is gone stays so until the level changes, and every client is told it.
    pub fn place(
        &mut self,
        world: &mut World,
        name: &str,
        object: O,
        components: impl Bundle,
    ) -> Result<Option<EntityId>, Error> {
        self.place_with(world, name, object, |world| world.spawn(components))
    }

    /// [`place`](Self::place), with another way to make the entity, such as [`World::spawn_prefab`].
    pub fn place_with(
        &mut self,
        world: &mut World,
        name: &str,
        object: O,
        spawn: impl FnOnce(&mut World) -> Result<EntityId, Error>,
    ) -> Result<Option<EntityId>, Error> {
        check_name(name).map_err(|error| error.about("a placed object"))?;
        self.check_is_free(&object)?;
        let placed = self.open_roster(world)?;
        match self.level.entities.get(name).copied() {
            Some(entity) if self.object(entity).is_some() || self.offered.contains_key(&entity) => {
                Err(placed_twice(name))
            }
            Some(entity) if world.contains(entity) => self.offer(entity, object).map(|()| Some(entity)),
            None if !self.level.gone.contains(name) => {
                let entity = spawn(world)?;
                let values = Value::record([("name", name.into()), ("roster", self.level.roster.into())]);
                world.insert_values(entity, placed, &values)?;
                self.bind(world, entity, object).map(|()| Some(entity))
            }
            _ => {
                self.level.unlisted.push(name.into());
                self.level.list_gone(world);
                self.ready.push_back(BindEvent::Gone { name: name.into(), object });
                Ok(None)
            }
        }
    }

    /// Has an object take the values of an entity that is already in the world.
    fn offer(&mut self, entity: EntityId, object: O) -> Result<(), Error> {
        if !self.entries.contains_key(&entity) {
            self.offered.insert(entity, object);
            self.unborn.push(entity);
            return Ok(());
        }
        if !self.waiting.is_unanswered(entity) {
            // It was skipped, and so starts again.
            self.waiting.remove(entity);
            let number = self.next_number();
            self.waiting.add(entity, number);
        }
        self.provide(entity, object)
    }

    /// Makes sure that the level has a roster. Returns the component for names.
    fn open_roster(&mut self, world: &mut World) -> Result<ComponentId, Error> {
        self.notice_new_level(world);
        if let Some((placed, _)) = level::find(world, PLACED).filter(|_| self.level.roster.is_some()) {
            return Ok(placed);
        }
        let (name, level) = (FieldDef::new("name", Type::Text), FieldDef::new("roster", Type::Entity));
        let placed = world.add_component(ComponentDef::new(PLACED).field(name).field(level))?;
        let roster = world.add_component(ComponentDef::new(ROSTER).field(FieldDef::new("gone", Type::Text.list())))?;
        match holders(world, roster).first() {
            Some(&restored) => self.adopt_roster(world, restored),
            None => {
                let entity = world.spawn(())?;
                world.insert_values(entity, roster, &Value::Nil)?;
                self.adopt_roster(world, entity);
            }
        }
        Ok(placed)
    }

    fn adopt_roster(&mut self, world: &mut World, roster: EntityId) {
        self.level.follow(Some(roster));
        self.level.read_roster(world);
        self.enter(roster, None).is_roster = true;
        let Some((placed, _)) = level::find(world, PLACED) else { return };
        for entity in holders(world, placed) {
            let Some((name, _)) = level::placement(world, entity) else { continue };
            // A client's snapshot can have placed entities and lack their roster.
            if world.insert_values(entity, placed, &Value::record([("roster", roster.into())])).is_ok() {
                self.entries.entry(entity).and_modify(|entry| entry.name = Some(name.clone()));
                self.level.entities.insert(name, entity);
            }
        }
    }

    /// The roster goes with its level. Entities that were kept lose their names, which the next level may use again.
    fn notice_new_level(&mut self, world: &mut World) {
        if self.level.roster.is_none_or(|roster| world.contains(roster)) {
            return;
        }
        self.level.follow(None);
        self.forget_names();
        if let Some((placed, _)) = level::find(world, PLACED) {
            holders(world, placed).into_iter().for_each(|kept| _ = world.remove_component(kept, placed));
        }
    }
}

fn holders(world: &World, component: ComponentId) -> Vec<EntityId> {
    let store = &world.state.store;
    let living = store.holders(component).iter().flat_map(|run| run.only(store.pages.alive.page(run.page)).slots());
    living.map(|slot| store.pages.id(slot)).collect()
}
