//! From a path to a running save. Nothing is written to a save until all of it has been read and imported.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::Arc;

use redb::StorageBackend;
use redb::backends::InMemoryBackend;
use statecast::{Migration, Server};

use super::players::Players;
use super::storage::Storage;
use super::tables::{self, Contents, Pending};
use super::writer::Writer;
use super::{Persist, Save, SaveSettings, reservation};
use crate::{Error, ErrorKind};

/// A save that has been checked and locked, whose entities are not yet in the world. See [`Save::prepare`].
#[derive(Debug)]
pub struct PreparedSave {
    name: String,
    storage: Storage,
    contents: Contents,
    settings: SaveSettings,
}

impl Save {
    /// Opens a save, or makes one, and puts its entities into a new server. Register the game's components and prefabs
    /// first: [`Server::import`] says how they are matched with the saved ones.
    ///
    /// A file that is in use, damaged, of a newer format or version, or whose values do not fit is left untouched.
    pub fn open(server: &mut Server, path: impl AsRef<Path>, settings: SaveSettings) -> Result<Save, Error> {
        Save::prepare(server, path, settings)?.load(server)
    }

    /// The first half of [`open`](Self::open), for a game that makes entities as it registers its types. It checks the
    /// file, and has the server go on from the saved tick and ids. Do not tick before [`load`](PreparedSave::load).
    pub fn prepare(server: &mut Server, path: impl AsRef<Path>, settings: SaveSettings) -> Result<PreparedSave, Error> {
        let name = format!("the save {:?}", path.as_ref());
        let storage =
            lock_or_create(path.as_ref()).map_err(|error| error.during(format_args!("cannot open {name}")))?;
        PreparedSave::new(server, name, storage, settings)
    }

    /// A save that ends with the process. Players still find their entities when they come back.
    pub fn in_memory(server: &mut Server, settings: SaveSettings) -> Result<PreparedSave, Error> {
        let storage = Storage(Arc::new(InMemoryBackend::new()));
        tables::create(storage.clone())?;
        PreparedSave::new(server, "the save in memory".into(), storage, settings)
    }
}

/// A new save is made under another name, so that a kill leaves a whole one or none.
fn lock_or_create(path: &Path) -> Result<Storage, Error> {
    let open =
        |path: &Path, create| OpenOptions::new().read(true).write(true).create(create).truncate(false).open(path);
    match open(path, false) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        opened => return Storage::lock(opened?, File::try_lock),
    }
    let draft = path.with_added_extension("new");
    let storage = Storage::lock(open(&draft, true)?, File::try_lock)?;
    if path.symlink_metadata().is_ok() {
        return Err(Error::new(ErrorKind::InUse, "another server has just made it, or it is a broken link"));
    }
    storage.set_len(0).map_err(io::Error::other)?;
    tables::create(storage.clone())?;
    fs::rename(&draft, path)?;
    // Not every system can sync a folder.
    _ = File::open(std::path::absolute(path)?.parent().unwrap_or(path)).and_then(|folder| folder.sync_all());
    Ok(storage)
}

impl PreparedSave {
    pub(super) fn new(
        server: &mut Server,
        name: String,
        storage: Storage,
        settings: SaveSettings,
    ) -> Result<Self, Error> {
        let mut check = || {
            let (_, contents) = tables::inspect(&storage)?;
            settings.check_version(contents.version)?;
            contents.world.iter().try_for_each(|world| server.skip_to(world.tick()))?;
            server.skip_ids(contents.ids.get(&server.origin()).copied().unwrap_or_default());
            server.world_mut().register::<Persist>()?;
            Ok::<_, Error>(contents)
        };
        let contents = check().map_err(|error| error.during(format_args!("cannot open {name}")))?;
        Ok(PreparedSave { name, storage, contents, settings })
    }

    /// Whether it has never had a checkpoint, so that the game must make its world.
    pub fn is_new(&self) -> bool {
        self.contents.world.is_none()
    }

    /// The second half of [`Save::open`]: puts the saved entities into the server.
    pub fn load(self, server: &mut Server) -> Result<Save, Error> {
        let name = self.name.clone();
        self.start(server).map_err(|error| error.during(format_args!("cannot open {name}")))
    }

    fn start(self, server: &mut Server) -> Result<Save, Error> {
        let PreparedSave { name, storage, contents, settings } = self;
        if let Some(world) = &contents.world {
            let migrate = |entity: &mut Migration| (settings.migrate)(contents.version, entity);
            server.import(world, (contents.version < settings.version).then_some(&migrate))?;
            if let Some(level) = world.level().filter(|level| server.level() != Some(level)) {
                server.change_level(level, &server.world().entities().collect::<Vec<_>>())?;
            }
        }
        let (database, reserved) = (tables::open(storage.clone())?, reservation(server));
        tables::reserve(&database, (server.origin(), reserved))?;
        server.limit_ids(reserved);
        let mut save = Save {
            name,
            is_new: contents.world.is_none(),
            writer: Writer::start(storage, database)?,
            tracker: server.track(),
            unwritten: Vec::new(),
            edits: Pending::default(),
            players: Players::new(contents.seats, contents.away),
            notes: contents.notes,
            reserved,
            begun: (0, server.current_tick()),
            saved: 0,
            is_wanted: false,
            is_failing: false,
            events: Default::default(),
            settings,
        };
        save.see_off_players(server, contents.world.as_ref());
        Ok(save)
    }
}

impl SaveSettings {
    pub(super) fn check_version(&self, saved: u32) -> Result<(), Error> {
        if saved > self.version {
            let text = format_args!("version {saved} of the game wrote it, and this is version {}", self.version);
            return Err(Error::new(ErrorKind::Newer, text));
        }
        Ok(())
    }
}
