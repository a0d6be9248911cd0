use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use statecast::Migration;

type Hook = dyn Fn(u32, &mut Migration) -> Result<(), statecast::Error> + Send + Sync;

/// How a [`Save`](crate::Save) behaves.
#[derive(Clone)]
#[must_use]
pub struct SaveSettings {
    pub(super) interval: Duration,
    pub(super) version: u32,
    pub(super) max_users: usize,
    pub(super) migrate: Arc<Hook>,
}

impl Default for SaveSettings {
    fn default() -> SaveSettings {
        SaveSettings {
            interval: Duration::from_secs(1),
            version: 0,
            max_users: 1_000_000,
            migrate: Arc::new(|_, _| Ok(())),
        }
    }
}

impl SaveSettings {
    /// How much of the game's time passes between checkpoints, which is what a kill can lose. The default is a second.
    pub fn interval(self, interval: Duration) -> SaveSettings {
        SaveSettings { interval, ..self }
    }

    /// The most users that it keeps, after which [`welcome`](crate::Save::welcome) refuses new ones. Those that it has,
    /// and those that another shard hands over, are still kept. The default is a million.
    pub fn max_users(self, max_users: usize) -> SaveSettings {
        SaveSettings { max_users, ..self }
    }

    /// The version of the game's data, which is 0 at first. Raise it for a change that names cannot carry, such as a
    /// rename. `migrate` is given each entity that an earlier version saved, once, with that version.
    pub fn version(
        self,
        version: u32,
        migrate: impl Fn(u32, &mut Migration) -> Result<(), statecast::Error> + Send + Sync + 'static,
    ) -> SaveSettings {
        SaveSettings { version, migrate: Arc::new(migrate), ..self }
    }
}

impl fmt::Debug for SaveSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = f.debug_struct("SaveSettings");
        text.field("interval", &self.interval)
            .field("version", &self.version)
            .field("max_users", &self.max_users)
            .finish_non_exhaustive()
    }
}
