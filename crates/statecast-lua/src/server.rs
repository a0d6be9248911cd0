use std::fmt;

use statecast::{Server, ServerEvent, ServerSettings, Transform, Value};

use crate::events::{self, Event};
use crate::host::End;
use crate::vm::Vm;
use crate::{Error, Mod, ModSettings, Output, mods};

/// The mods of a server. Pass every event to [`handle`](Self::handle), and call [`tick`](Self::tick) before each of the
/// server's. See the [crate](crate) for an example.
pub struct ServerMods {
    vm: Vm,
    ticks: u64,
    /// Mods hear of a newcomer only once the game has, so that a pawn which it gives becomes their player.
    joined: Option<Event>,
}

impl ServerMods {
    /// Runs every mod's `modmain.lua`, and then every `server.lua`. Call it once, after the game has registered what
    /// mods may use, and before any client joins.
    pub fn start(server: &mut Server, mods: &[Mod], settings: &ModSettings) -> Result<ServerMods, Error> {
        let spare = Server::new(ServerSettings::default()).map_err(Error::new)?;
        let vm = Vm::new(End::Server(Box::new(spare)), mods, settings)?;
        mods::publish(server.world_mut(), mods)?;
        server.world_mut().register::<Transform>().map_err(Error::new)?;
        vm.start(server, mods);
        Ok(ServerMods { vm, ticks: 0, joined: None })
    }

    /// Shows the mods an event, before the game acts on it. Returns true if it is a request that a mod has answered.
    pub fn handle(&mut self, server: &mut Server, event: &ServerEvent) -> bool {
        self.welcome(server);
        let for_mods = events::of_server(event, server.world(), &self.vm.host.borrow().watched);
        match for_mods {
            Some(joined) if matches!(event, ServerEvent::Joined { .. }) => self.joined = Some(joined),
            Some(event) => self.vm.raise(server, event),
            None => {}
        }
        let answered = std::mem::take(&mut self.vm.host.borrow_mut().answered);
        matches!(event, ServerEvent::Request(request) if answered.contains(&request.id))
    }

    /// Runs the dirty events, steps, tasks and `tick` handlers that are due.
    pub fn tick(&mut self, server: &mut Server) {
        self.welcome(server);
        self.ticks += 1;
        let seconds = self.ticks as f64 / server.tick_rate();
        self.vm.tick(server, seconds);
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

    fn welcome(&mut self, server: &mut Server) {
        self.joined.take().into_iter().for_each(|joined| self.vm.raise(server, joined));
    }
}

impl fmt::Debug for ServerMods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerMods").field("ticks", &self.ticks).finish_non_exhaustive()
    }
}
