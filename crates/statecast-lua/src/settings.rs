use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use statecast::{Client, Server, Value, World};

pub(crate) type GameFunction = Rc<dyn Fn(Side<'_>, &[Value]) -> Result<Value, String>>;

/// The limits of the sandbox, and what the game adds to it.
#[derive(Clone)]
#[must_use]
pub struct ModSettings {
    pub(crate) time_limit: Duration,
    pub(crate) memory_limit: usize,
    pub(crate) seed: Option<u64>,
    pub(crate) functions: Vec<(String, GameFunction)>,
}

/// The end on which a mod has called one of the [game's functions](ModSettings::function).
#[derive(Debug)]
pub enum Side<'a> {
    /// The server.
    Server(&'a mut Server),
    /// A client.
    Client(&'a mut Client),
}

impl Side<'_> {
    /// Its world.
    pub fn world_mut(&mut self) -> &mut World {
        match self {
            Side::Server(server) => server.world_mut(),
            Side::Client(client) => client.world_mut(),
        }
    }
}

impl Default for ModSettings {
    fn default() -> ModSettings {
        ModSettings { time_limit: Duration::from_secs(1), memory_limit: 256 << 20, seed: None, functions: Vec::new() }
    }
}

impl ModSettings {
    /// How long one file or callback may run before it is stopped, from a millisecond to an hour. The default is a second.
    pub fn time_limit(self, time_limit: Duration) -> ModSettings {
        ModSettings { time_limit, ..self }
    }

    /// The bytes that all mods together may take, garbage included. It is at least 4 MiB, and by default 256.
    pub fn memory_limit(self, memory_limit: usize) -> ModSettings {
        ModSettings { memory_limit, ..self }
    }

    /// Makes `math.random` give the same numbers on every run.
    pub fn seed(self, seed: u64) -> ModSettings {
        ModSettings { seed: Some(seed), ..self }
    }

    /// Gives mods a function, as `require("game").NAME`. An `Err` is a script error at the line that called it.
    pub fn function(
        mut self,
        name: &str,
        function: impl Fn(Side<'_>, &[Value]) -> Result<Value, String> + 'static,
    ) -> ModSettings {
        self.functions.push((name.into(), Rc::new(function)));
        self
    }

    pub(crate) fn check(&self) -> Result<(), crate::Error> {
        if !(Duration::from_millis(1)..=Duration::from_secs(3600)).contains(&self.time_limit) {
            return Err(crate::Error::new("`time_limit` must be from a millisecond to an hour"));
        }
        if !(4 << 20..=usize::MAX >> 3).contains(&self.memory_limit) {
            return Err(crate::Error::new("`memory_limit` must be at least 4 MiB, and less than 2 EiB"));
        }
        Ok(())
    }
}

impl fmt::Debug for ModSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModSettings")
            .field("time_limit", &self.time_limit)
            .field("memory_limit", &self.memory_limit)
            .finish_non_exhaustive()
    }
}
