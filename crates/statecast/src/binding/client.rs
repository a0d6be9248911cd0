//! The binder of a client.

use std::hash::Hash;

use super::held::{Item, Lane, weigh};
use super::stages::{Maker, Stream};
use super::{BindEvent, Binder, placed_twice};
use crate::base::{EntityId, Error, Name};
use crate::client::{Client, ClientEvent};
use crate::schema::check_name;
use crate::world::{Departure, World, WorldEvent};

/// The [`Binder`] for a [`Client`].
///
/// While an entity waits for its object, so do its changes, triggers and events of ownership and authority, the calls
/// that are made on it or name it, and later calls on their channels. So does [`Loaded`](ClientEvent::Loaded).
pub type ClientBinder<O> = Binder<O, ClientEvent>;

impl Stream for ClientEvent {
    const IS_SERVER: bool = false;

    fn from_world(event: WorldEvent) -> ClientEvent {
        ClientEvent::World(event)
    }
}

impl<O: Clone + Eq + Hash> Binder<O, ClientEvent> {
    /// The next event, in place of [`Client::poll_event`]. Drain them on every frame.
    pub fn poll(&mut self, client: &mut Client) -> Option<BindEvent<O, ClientEvent>> {
        loop {
            if let Some(event) = self.next_ready(client.world()) {
                return Some(event);
            }
            match client.poll_event() {
                Some(event) => self.take(client.world(), event, Maker::Game),
                None => return self.finish(client.world()),
            }
        }
    }

    /// [`poll`](Self::poll), for events that were already taken from the client, as a simulator does. They must be all
    /// that led up to `world`, and should be those of one packet.
    pub fn poll_from(
        &mut self,
        world: &World,
        events: &mut impl Iterator<Item = ClientEvent>,
    ) -> Option<BindEvent<O, ClientEvent>> {
        loop {
            if let Some(event) = self.next_ready(world) {
                return Some(event);
            }
            match events.next() {
                Some(event) => self.take(world, event, Maker::Game),
                None => return self.finish(world),
            }
        }
    }

    /// [`poll`](Self::poll), for a host's own player in a game that keeps one scene for both sides.
    ///
    /// An entity gets the object that the server's binder has for it, with no [`Spawn`](BindEvent::Spawn) and no
    /// [`ComponentBound`](BindEvent::ComponentBound), and it is left to the server's side to delete. Only an entity
    /// that the server's side [skipped](Self::skip) raises `Spawn` here.
    #[cfg(feature = "server")]
    pub fn poll_shared(
        &mut self,
        client: &mut Client,
        host: &super::ServerBinder<O>,
    ) -> Option<BindEvent<O, ClientEvent>> {
        loop {
            if let Some(event) = self.next_ready(client.world()) {
                return Some(event);
            }
            let event = client.poll_event();
            let is_last = event.is_none();
            let first = if is_last { 0 } else { self.waiting.for_host.len() };
            event.into_iter().for_each(|event| self.take(client.world(), event, Maker::Host));
            for entity in self.waiting.for_host.split_off(first) {
                self.share(client.world(), entity, host);
            }
            if is_last {
                return self.finish(client.world());
            }
        }
    }

    #[cfg(feature = "server")]
    fn share(&mut self, world: &World, entity: EntityId, host: &super::ServerBinder<O>) {
        if !self.waiting.is_unanswered(entity) {
            return;
        }
        match host.entries.get(&entity).filter(|_| !host.waiting.contains(entity)).map(|entry| &entry.object) {
            Some(None) => self.ask_game(world, entity),
            // A handle that the server has used again may not yet be free here.
            Some(Some(object)) if self.provide(entity, object.clone()).is_ok() => _ = self.lend(entity),
            _ => self.waiting.for_host.push(entity),
        }
    }

    /// In host mode: gives up an entity's object to the server's side, which from now on fills it in and deletes it.
    ///
    /// Answer the server's [`Spawn`](BindEvent::Spawn) with it, so that what the host's own player made is not made twice.
    pub fn lend(&mut self, entity: EntityId) -> Option<O> {
        let entry = self.entries.get_mut(&entity)?;
        entry.is_shared = entry.object.is_some();
        entry.object.clone()
    }

    /// Names an object that was loaded with the level. It is bound, with no [`Spawn`](BindEvent::Spawn), whenever the
    /// entity that the server placed under that name is in view, and is [`Gone`](BindEvent::Gone) if that was despawned.
    ///
    /// Each `LevelChanged` forgets the names, so place objects between that and `ready`. If the server has no levels,
    /// place them before connecting.
    pub fn place(&mut self, name: &str, object: O) -> Result<(), Error> {
        check_name(name).map_err(|error| error.about("a placed object"))?;
        self.check_is_free(&object)?;
        match self.level.entities.get(name) {
            _ if self.level.gone.contains(name) => {}
            Some(&entity) if self.waiting.is_unanswered(entity) => return self.provide(entity, object),
            None if !self.level.idle.contains_key(name) => {}
            _ => return Err(placed_twice(name)),
        }
        if self.level.gone.contains(name) {
            self.ready.push_back(BindEvent::Gone { name: name.into(), object });
        } else {
            self.level.idle.insert(name.into(), object);
        }
        Ok(())
    }

    /// Keeps the objects of a [kept world](crate::ClientSettings::keep_world) for a new client that joins the same world,
    /// as after a change of host. Call it after `Disconnected`, and poll the new client from then on.
    ///
    /// Each object is bound again when its entity appears. Those that have not by `Loaded` are unbound. Without this
    /// call, all are unbound when the new client connects, since another game's ids mean other things.
    pub fn carry_over(&mut self) {
        for entity in self.newest_first() {
            self.cancel(entity);
            let object = self.unbind(entity);
            match (self.entries.remove(&entity).and_then(|entry| entry.name), object) {
                (Some(name), Some(object)) => _ = self.level.idle.insert(name, object),
                (None, Some(object)) => _ = self.offered.insert(entity, object),
                (_, None) => {}
            }
        }
        self.level.entities.clear();
        self.unborn.clear();
    }

    fn newest_first(&self) -> Vec<EntityId> {
        let mut entities: Vec<_> = self.entries.iter().map(|(entity, entry)| (entry.since, *entity)).collect();
        entities.sort_unstable();
        entities.into_iter().rev().map(|entry| entry.1).collect()
    }

    fn finish(&mut self, world: &World) -> Option<BindEvent<O, ClientEvent>> {
        self.read_roster(world);
        self.catch_up(world);
        self.next_ready(world)
    }

    fn read_roster(&mut self, world: &World) {
        let mut early = std::mem::take(&mut self.waiting.for_roster);
        let gone = |(name, object): (Name, O)| BindEvent::Gone { name, object };
        self.ready.extend(self.level.read_roster(world).into_iter().map(gone));
        // One may have left and come back since.
        early.sort_unstable();
        early.dedup();
        early.retain(|entity| self.waiting.is_unasked(*entity));
        early.into_iter().for_each(|entity| self.find_object(world, entity, Maker::Game));
    }

    fn take(&mut self, world: &World, event: ClientEvent, maker: Maker) {
        let item = match event {
            ClientEvent::World(event) => return self.take_world_event(world, event, maker),
            ClientEvent::Connected { .. } => {
                self.newest_first().into_iter().for_each(|entity| self.leave(entity, Departure::Disconnected));
                self.end_level();
                self.level.old_roster = None;
                Item::new(event, None)
            }
            ClientEvent::LevelChanged { .. } => {
                self.level.idle.clear();
                self.level.old_roster = self.level.old_roster.max(self.level.roster);
                self.end_level();
                Item::new(event, None)
            }
            ClientEvent::Loaded => {
                self.read_roster(world);
                let mut absent: Vec<EntityId> = self.offered.keys().copied().collect();
                absent.sort_unstable();
                absent.into_iter().rev().for_each(|entity| self.leave(entity, Departure::Disconnected));
                Item { names: self.waiting.entities().collect(), ..Item::new(event, None) }
            }
            ClientEvent::OwnershipGained { entity }
            | ClientEvent::OwnershipLost { entity }
            | ClientEvent::AuthorityGained { entity }
            | ClientEvent::AuthorityLost { entity } => Item::new(event, Some(entity)),
            ClientEvent::Possessed { pawn } => Item { lane: Some(Lane::Pawn), ..Item::new(event, pawn) },
            ClientEvent::Call(ref call) => {
                let (schema, mut names) = (world.schema(), Vec::new());
                call.args.references(&mut names);
                let info = schema.find_call(&call.namespace, &call.name).and_then(|index| schema.call(index));
                let lane = info.and_then(|info| info.def.channel).map(Lane::Channel);
                let (subject, weight) = (call.entity, weigh(&call.args));
                let was_absent = subject.is_some_and(|entity| !self.entries.contains_key(&entity));
                Item { is_call: true, was_absent, names, lane, weight, ..Item::new(event, subject) }
            }
            // A verdict stays behind the authority that it brought, and comes even if its entity goes.
            ClientEvent::Accepted { entity, .. } => Item { names: vec![entity], ..Item::new(event, None) },
            ClientEvent::Reply(ref reply) => {
                let mut names = Vec::new();
                reply.value.references(&mut names);
                let weight = weigh(&reply.value);
                Item { names, weight, ..Item::new(event, None) }
            }
            _ => Item::new(event, None),
        };
        self.deliver(item);
    }

    /// What was held for the last level must not run in the next.
    fn end_level(&mut self) {
        for item in self.held.take(|item| item.is_call || matches!(item.event, ClientEvent::Loaded)) {
            self.ready.extend(item.is_call.then_some(BindEvent::Stranded(item.event)));
        }
        self.level.follow(None);
        self.forget_names();
    }
}
