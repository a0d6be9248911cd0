use std::fs::File;
use std::path::Path;

use redb::Database;
use statecast::{EntityId, Snapshot};

use super::storage::Storage;
use super::tables::{self, Contents, unreadable};
use crate::Error;

/// A save that is opened only to be read, with no server. It is never written to, and no server can open it meanwhile.
#[derive(Debug)]
pub struct SaveFile {
    database: Database,
    contents: Contents,
    world: Snapshot,
}

impl SaveFile {
    /// Checks and reads a save. Errors are as for [`Save::open`](crate::Save::open).
    pub fn open(path: impl AsRef<Path>) -> Result<SaveFile, Error> {
        let read = || tables::inspect(&Storage::lock(File::open(&path)?, File::try_lock_shared)?);
        let about = |error: Error| error.during(format_args!("cannot open the save {:?}", path.as_ref()));
        let (database, mut contents) = read().map_err(about)?;
        Ok(SaveFile { database, world: contents.world.take().unwrap_or_default(), contents })
    }

    /// The version of the file's format.
    pub fn format(&self) -> u32 {
        tables::FORMAT
    }

    /// The [version of the game's data](crate::SaveSettings::version).
    pub fn version(&self) -> u32 {
        self.contents.version
    }

    /// The world at the last checkpoint, with the players who were in it.
    pub fn world(&self) -> &Snapshot {
        &self.world
    }

    /// The users whose entities are in the [`world`](Self::world), with their controllers.
    pub fn users_here(&self) -> impl Iterator<Item = (&str, EntityId)> {
        self.contents.seats.iter().map(|(user, controller)| (user.as_str(), *controller))
    }

    /// The users whose entities were put away when they left, with those entities as their version left them.
    pub fn users_away(&self) -> impl Iterator<Item = Result<(&str, Snapshot), Error>> {
        self.contents.away.iter().map(|user| {
            let (_, bytes) = tables::read_player(&self.database, user)?.unwrap_or_default();
            Ok((user.as_str(), Snapshot::from_bytes(&bytes).map_err(unreadable)?))
        })
    }

    /// Its [notes](crate::Save::set_note), in the order of their keys.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.contents.notes.iter().map(|(key, note)| (key.as_str(), &note[..]))
    }
}
