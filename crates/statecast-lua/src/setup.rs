use statecast::Server;
use statecast_save::PreparedSave;
use statecast_shard::{Cluster, Shard, ShardSettings};

use crate::Error;

/// The save and the cluster of a server with mods, for [`ServerMods::start_with`](crate::ServerMods::start_with).
///
/// The default is a shard named [`LONE`](Self::LONE), alone in its cluster, whose save ends with the process.
#[derive(Debug)]
#[must_use]
pub struct ShardSetup {
    pub(crate) name: String,
    save: Option<PreparedSave>,
    cluster: Cluster,
    address: Option<String>,
}

impl Default for ShardSetup {
    fn default() -> ShardSetup {
        ShardSetup::new(ShardSetup::LONE)
    }
}

impl ShardSetup {
    /// What mods call a server that was given no name.
    pub const LONE: &str = "main";

    /// A name has 1 to 64 ASCII letters, digits, `_` and `-`.
    pub fn new(name: &str) -> ShardSetup {
        ShardSetup { name: name.into(), save: None, cluster: Cluster::local(), address: None }
    }

    /// A save from [`Save::prepare`](statecast_save::Save::prepare). It is loaded once every `modmain.lua` has run.
    pub fn save(self, save: PreparedSave) -> ShardSetup {
        ShardSetup { save: Some(save), ..self }
    }

    /// Where it meets the other shards.
    pub fn cluster(self, cluster: &Cluster) -> ShardSetup {
        ShardSetup { cluster: cluster.clone(), ..self }
    }

    /// Where other shards send clients to reach this server. Without one it takes no players from them.
    pub fn address(self, address: impl ToString) -> ShardSetup {
        ShardSetup { address: Some(address.to_string()), ..self }
    }

    pub(crate) fn is_new(&self) -> bool {
        self.save.as_ref().is_none_or(PreparedSave::is_new)
    }

    pub(crate) fn join(self, server: &mut Server) -> Result<Shard, Error> {
        let save = self.save.map(|save| save.load(server)).transpose().map_err(Error::new)?;
        let settings = self.address.iter().fold(ShardSettings::new(&self.name), ShardSettings::address);
        Shard::join(server, &self.cluster, settings, save).map_err(Error::new)
    }
}
