use std::cell::RefMut;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fmt;
use std::ops::DerefMut;

use statecast::{ClientId, EntityId, Server, ServerEvent, ServerSettings, Transform, Value};
use statecast_save::SaveEvent;
use statecast_shard::{Shard, ShardEvent};

use crate::events::{self, Event};
use crate::host::{End, Place, Post};
use crate::vm::Vm;
use crate::{Error, Mod, ModSettings, Output, ShardSetup, mods};

/// The mods of a server. Pass every event to [`handle`](Self::handle), and call [`tick`](Self::tick) before each of the
/// server's. See the [crate](crate) for an example.
pub struct ServerMods {
    vm: Vm,
    ticks: u64,
    /// Mods hear of a newcomer only once the game has, so that a pawn which it gives becomes their player.
    joined: Vec<Event>,
    /// The clients that the shard has yet to be shown. That waits until the server's events have been heard, so that a
    /// player who comes straight back has first been seen to go.
    newcomers: VecDeque<ClientId>,
    /// The clients that the shard has not welcomed, and may send elsewhere, with what mods will hear of each if it does.
    strangers: BTreeMap<ClientId, Vec<Event>>,
}

impl ServerMods {
    /// Runs every mod's `modmain.lua`, and then every `server.lua`. Call it once, after the game has registered what
    /// mods may use, and before any client joins. Nothing is saved, and shard calls reach only this server.
    pub fn start(server: &mut Server, mods: &[Mod], settings: &ModSettings) -> Result<ServerMods, Error> {
        let mods = ServerMods::begin(server, mods, settings, Place::default())?;
        mods.vm.finish_starting(server);
        Ok(mods)
    }

    /// [`start`](Self::start), with a save, other shards, or both. The mods then run the [`Shard`]: they welcome clients
    /// and update it. End with [`close`](Self::close).
    ///
    /// ```
    /// # use statecast::{Server, ServerSettings};
    /// # use statecast_lua::{Mod, ModSettings, Output, ServerMods, ShardSetup};
    /// # use statecast_save::{Save, SaveSettings};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("world.save");
    /// let mods = [Mod::new("m", [("server.lua", "print(TheWorld.isnew)")])?];
    /// for is_new in ["true", "false"] {
    ///     let mut server = Server::new(ServerSettings::default())?;
    ///     let setup = ShardSetup::default().save(Save::prepare(&mut server, &path, SaveSettings::default())?);
    ///     let mut mods = ServerMods::start_with(&mut server, &mods, &ModSettings::default(), setup)?;
    ///     assert_eq!(mods.poll_output(), Some(Output::Print(is_new.into())));
    ///     mods.close(&mut server)?;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start_with(
        server: &mut Server,
        mods: &[Mod],
        settings: &ModSettings,
        setup: ShardSetup,
    ) -> Result<ServerMods, Error> {
        let place = Place { name: setup.name.clone(), is_new: setup.is_new(), post: Post::Busy, leaving: Vec::new() };
        let mods = ServerMods::begin(server, mods, settings, place)?;
        mods::announce_shard(server.world_mut())?;
        let made: HashSet<_> = server.world().entities().collect();
        let shard = setup.join(server)?;
        let loaded: Vec<_> = server.world().entities().filter(|entity| !made.contains(entity)).collect();
        mods.vm.host.borrow_mut().place.post = Post::Shard(Box::new(shard));
        mods.vm.finish_starting(server);
        mods.restore(server, &loaded, None);
        Ok(mods)
    }

    fn begin(server: &mut Server, mods: &[Mod], settings: &ModSettings, place: Place) -> Result<ServerMods, Error> {
        let spare = Server::new(ServerSettings::default()).map_err(Error::new)?;
        let vm = Vm::new(End::Server(Box::new(spare)), mods, settings)?;
        vm.host.borrow_mut().place = place;
        mods::publish(server.world_mut(), mods)?;
        server.world_mut().register::<Transform>().map_err(Error::new)?;
        vm.begin(server, mods);
        let (joined, newcomers, strangers) = Default::default();
        Ok(ServerMods { vm, ticks: 0, joined, newcomers, strangers })
    }

    /// Shows the mods an event, before the game acts on it. Returns true if it is a request that a mod has answered.
    pub fn handle(&mut self, server: &mut Server, event: &ServerEvent) -> bool {
        self.welcome(server);
        let for_mods = events::of_server(event, server.world(), &self.vm.host.borrow().watched);
        let has_shard = self.shard().is_some();
        match event {
            ServerEvent::Joined { client, .. } if has_shard => {
                self.newcomers.push_back(*client);
                self.strangers.insert(*client, Vec::from_iter(for_mods));
            }
            ServerEvent::Joined { .. } => self.joined.extend(for_mods),
            ServerEvent::Left { client, .. } if self.strangers.remove(client).is_some() => {}
            ServerEvent::Loaded { client, .. } if self.strangers.contains_key(client) => {
                self.strangers.entry(*client).or_default().extend(for_mods);
            }
            _ => for_mods.into_iter().for_each(|event| self.vm.raise(server, event)),
        }
        let answered = std::mem::take(&mut self.vm.host.borrow_mut().answered);
        matches!(event, ServerEvent::Request(request) if answered.contains(&request.id))
    }

    /// The shard's next event, which the mods have been shown. A game that wants them drains these after the server's,
    /// and gives its pawns at [`Welcomed`](ShardEvent::Welcomed). Failures are also [output](Self::poll_output).
    pub fn poll_shard_event(&mut self, server: &mut Server) -> Option<ShardEvent> {
        self.welcome(server);
        let event = loop {
            if let Some(event) = self.shard()?.poll_event(server) {
                break event;
            }
            let client = self.newcomers.pop_front()?;
            self.shard()?.welcome(server, client);
        };
        match &event {
            ShardEvent::Welcomed { client, is_new, .. } => {
                if let Some(controller) = server.controller(*client).filter(|_| !is_new) {
                    self.restore(server, &server.belongings(&[controller]), None);
                }
                self.joined.extend(self.strangers.remove(client).into_iter().flatten());
            }
            ShardEvent::Arrived { entity, entities, .. } | ShardEvent::Returned { entity, entities, .. } => {
                self.restore(server, entities, Some(*entity));
            }
            ShardEvent::Save(SaveEvent::Failed(error)) => self.vm.report(error),
            ShardEvent::Failed(error) => self.vm.report(error),
            _ => {}
        }
        events::of_shard(&event).into_iter().for_each(|event| self.vm.raise(server, event));
        Some(event)
    }

    /// Runs the shard calls, dirty events, steps, tasks and `tick` handlers that are due, and then updates the shard.
    pub fn tick(&mut self, server: &mut Server) {
        while self.poll_shard_event(server).is_some() {}
        let own_calls = match &mut self.vm.host.borrow_mut().place.post {
            Post::Lone(calls) => std::mem::take(calls),
            _ => Vec::new(),
        };
        own_calls.into_iter().for_each(|call| self.vm.raise(server, call));
        self.ticks += 1;
        let seconds = self.ticks as f64 / server.tick_rate();
        self.vm.tick(server, seconds);
        if let Some((mut shard, saving)) = self.take_shard() {
            shard.update_with(server, |server| self.vm.raise_patiently(server, saving));
            self.vm.host.borrow_mut().place.post = Post::Shard(shard);
        }
    }

    /// Raises an event of the game's own, for `statecast.on(name, ..)`.
    pub fn emit(&mut self, server: &mut Server, name: &str, data: Value) {
        self.welcome(server);
        self.vm.raise(server, Event::new(name, data));
    }

    /// The next thing that a mod has printed or got wrong.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.vm.poll_output()
    }

    /// The shard, if they were [started with one](Self::start_with): for the game's own calls and handovers.
    pub fn shard(&mut self) -> Option<impl DerefMut<Target = Shard>> {
        RefMut::filter_map(self.vm.host.borrow_mut(), |host| host.place.shard().ok()).ok()
    }

    /// Has the mods save their state, and [closes](Shard::close) the shard if there is one. Only their output is left.
    pub fn close(&mut self, server: &mut Server) -> Result<(), Error> {
        let Some((shard, saving)) = self.take_shard() else { return Ok(()) };
        self.vm.raise_patiently(server, saving);
        shard.close(server).map_err(Error::new)
    }

    /// The shard, which is out of the mods' reach while it saves, and the event that tells them to.
    fn take_shard(&self) -> Option<(Box<Shard>, Event)> {
        let Place { post, leaving, .. } = &mut self.vm.host.borrow_mut().place;
        match std::mem::replace(post, Post::Busy) {
            Post::Shard(shard) => {
                leaving.retain(|entity| shard.is_leaving(*entity));
                Some((shard, Event::with("saving", [("leaving", events::list(leaving))])))
            }
            other => {
                *post = other;
                None
            }
        }
    }

    /// `entity` is the one that was handed over.
    fn restore(&self, server: &mut Server, entities: &[EntityId], entity: Option<EntityId>) {
        let members = [("entities", events::list(entities)), ("entity", entity.into())];
        self.vm.raise_patiently(server, Event::with("restored", members));
    }

    fn welcome(&mut self, server: &mut Server) {
        self.joined.drain(..).for_each(|joined| self.vm.raise(server, joined));
    }
}

impl fmt::Debug for ServerMods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerMods").field("ticks", &self.ticks).finish_non_exhaustive()
    }
}
