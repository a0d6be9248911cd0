//! What a save holds, and how. `docs/saves.md` is the specification, and every later release must read it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use redb::{Database, ReadableDatabase, ReadableTable, StorageBackend, TableDefinition, WriteTransaction};
use statecast::{EntityId, IdCount, Snapshot};

use super::storage::Storage;
use crate::{Error, ErrorKind};

pub(super) const FORMAT: u32 = 1;
const MAGIC: [u8; 4] = *b"redb";
const CACHE: usize = 64 << 20;

/// `format` and `version`.
const NUMBERS: TableDefinition<&str, u32> = TableDefinition::new("statecast");
/// A snapshot with no entities: the schema, the tick and the level.
const HEAD: TableDefinition<(), &[u8]> = TableDefinition::new("head");
const IDS: TableDefinition<u32, (u64, u64)> = TableDefinition::new("ids");
const ENTITIES: TableDefinition<u64, &[u8]> = TableDefinition::new("entities");
const SEATS: TableDefinition<&str, u64> = TableDefinition::new("seats");
const PLAYERS: TableDefinition<&str, (u32, &[u8])> = TableDefinition::new("players");
const NOTES: TableDefinition<&str, &[u8]> = TableDefinition::new("notes");

/// The entities of a player who is away: the version of the game's data, and a snapshot.
pub(super) type Stowed = (u32, Arc<[u8]>);

/// Keys to write, or with `None` to remove.
pub(super) type Edits<T> = BTreeMap<String, Option<T>>;

/// All of a save but the players who are away.
#[derive(Debug, Default)]
pub(super) struct Contents {
    pub(super) version: u32,
    /// `None` until the first checkpoint.
    pub(super) world: Option<Snapshot>,
    pub(super) ids: BTreeMap<u32, IdCount>,
    pub(super) seats: BTreeMap<String, EntityId>,
    pub(super) away: BTreeSet<String>,
    pub(super) notes: BTreeMap<String, Arc<[u8]>>,
}

#[derive(Debug, Default)]
pub(super) struct Pending {
    pub(super) seats: Edits<EntityId>,
    pub(super) players: Edits<Stowed>,
    pub(super) notes: Edits<Arc<[u8]>>,
}

/// One checkpoint.
#[derive(Debug)]
pub(super) struct Batch {
    pub(super) number: u64,
    pub(super) version: u32,
    /// Whether it replaces every entity. The first of a run does, since the schema's numbers are that run's own.
    pub(super) is_whole: bool,
    pub(super) head: Snapshot,
    /// Sorted. Those that `entities` lacks are not to be kept.
    pub(super) changed: Vec<EntityId>,
    pub(super) entities: Snapshot,
    pub(super) ids: (u32, IdCount),
    pub(super) edits: Pending,
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Damaged, format_args!("it is damaged, so restore a backup: {what}"))
}

/// An error of the database's.
fn fault(error: impl Into<redb::Error>) -> Error {
    match error.into() {
        redb::Error::Io(error)
            if !matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData) =>
        {
            error.into()
        }
        error @ (redb::Error::PreviousIo | redb::Error::DatabaseClosed) => io::Error::other(error).into(),
        error => damaged(error),
    }
}

/// An error in a snapshot's bytes.
pub(super) fn unreadable(error: statecast::Error) -> Error {
    if error.kind() == statecast::ErrorKind::Unknown { Error::new(ErrorKind::Newer, error) } else { damaged(error) }
}

pub(super) fn open(storage: Storage) -> Result<Database, Error> {
    Database::builder().set_cache_size(CACHE).create_with_backend(storage).map_err(fault)
}

/// Makes an empty save in empty storage.
pub(super) fn create(storage: Storage) -> Result<(), Error> {
    commit(&open(storage)?, |write| {
        write.open_table(NUMBERS)?.insert("format", FORMAT)?;
        write.open_table(HEAD)?;
        write.open_table(IDS)?;
        write.open_table(ENTITIES)?;
        write.open_table(SEATS)?;
        write.open_table(PLAYERS)?;
        write.open_table(NOTES)?;
        Ok(())
    })
}

/// Checks every page's checksum and reads the save, all without writing to it. The database is a private copy.
pub(super) fn inspect(storage: &Storage) -> Result<(Database, Contents), Error> {
    let mut magic = [0; 4];
    if storage.read(0, &mut magic).is_err() || magic != MAGIC {
        return Err(Error::new(ErrorKind::Foreign, "it is not a statecast save"));
    }
    let attempt = || {
        let mut builder = Database::builder();
        let database =
            builder.set_cache_size(CACHE).set_check_integrity_on_open(true).create_with_backend(storage.overlay()?);
        let database = database.map_err(fault)?;
        check_format(&database)?;
        read(&database).map(|contents| (database, contents))
    };
    // The database asserts some things of a header before it has checked it.
    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err(damaged("its header makes no sense")))
}

fn check_format(database: &Database) -> Result<(), Error> {
    let numbers = database.begin_read().map_err(fault)?.open_table(NUMBERS).ok();
    match numbers.and_then(|numbers| Some(numbers.get("format").ok()??.value())) {
        Some(FORMAT) => Ok(()),
        None | Some(0) => Err(Error::new(ErrorKind::Foreign, "it is a database, but not a statecast save")),
        Some(format) => {
            let text = format_args!("it has format {format}, and this version of statecast reads up to {FORMAT}");
            Err(Error::new(ErrorKind::Newer, text))
        }
    }
}

fn read(database: &Database) -> Result<Contents, Error> {
    let (read, mut contents) = (database.begin_read().map_err(fault)?, Contents::default());
    let mut lists = || {
        contents.version = read.open_table(NUMBERS)?.get("version")?.map_or(0, |version| version.value());
        for row in read.open_table(IDS)?.iter()? {
            let (origin, (made, lent)) = row.map(|(origin, count)| (origin.value(), count.value()))?;
            contents.ids.insert(origin, IdCount { made, lent });
        }
        for row in read.open_table(SEATS)?.iter()? {
            row.map(|(user, id)| contents.seats.insert(user.value().into(), EntityId::from_bits(id.value())))?;
        }
        for row in read.open_table(PLAYERS)?.iter()? {
            contents.away.insert(row?.0.value().into());
        }
        for row in read.open_table(NOTES)?.iter()? {
            row.map(|(key, note)| contents.notes.insert(key.value().into(), note.value().into()))?;
        }
        Ok::<_, redb::Error>((read.open_table(HEAD)?, read.open_table(ENTITIES)?))
    };
    let (head, entities) = lists().map_err(fault)?;
    if let Some(head) = head.get(()).map_err(fault)? {
        let world = contents.world.insert(Snapshot::from_bytes(head.value()).map_err(unreadable)?);
        for row in entities.iter().map_err(fault)? {
            let (id, bytes) = row.map_err(fault)?;
            world.add_entity_bytes(EntityId::from_bits(id.value()), bytes.value()).map_err(unreadable)?;
        }
    }
    Ok(contents)
}

pub(super) fn read_player(database: &Database, user: &str) -> Result<Option<Stowed>, Error> {
    let read = || {
        let row = database.begin_read()?.open_table(PLAYERS)?.get_owned(user)?;
        Ok::<_, redb::Error>(row.map(|row| (row.value().0, row.value().1.into())))
    };
    read().map_err(fault)
}

fn commit(database: &Database, fill: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>) -> Result<(), Error> {
    let mut write = database.begin_write().map_err(fault)?;
    // Otherwise a damaged checkpoint would be taken for an unfinished one, and the one before it opened in silence.
    write.set_two_phase_commit(true);
    fill(&write).map_err(fault)?;
    write.commit().map_err(fault)
}

pub(super) fn reserve(database: &Database, (origin, ids): (u32, IdCount)) -> Result<(), Error> {
    commit(database, |write| Ok(write.open_table(IDS)?.insert(origin, (ids.made, ids.lent)).map(drop)?))
}

/// `written` has every entity that the save may have, so that the others cost no search.
pub(super) fn write(database: &Database, batch: &Batch, written: &mut BTreeSet<EntityId>) -> Result<(), Error> {
    let (head, entities) = (batch.head.to_bytes()?, &batch.entities);
    let rows =
        entities.entities().map(|id| Ok((id, entities.entity_to_bytes(id)?))).collect::<Result<Vec<_>, Error>>()?;
    let gone: Vec<_> = batch.changed.iter().filter(|id| !entities.contains(**id) && written.contains(id)).collect();
    written.extend(entities.entities());
    commit(database, |write| {
        write.open_table(NUMBERS)?.insert("version", batch.version)?;
        write.open_table(HEAD)?.insert((), &head[..])?;
        write.open_table(IDS)?.insert(batch.ids.0, (batch.ids.1.made, batch.ids.1.lent))?;
        if batch.is_whole {
            write.delete_table(ENTITIES)?;
        }
        let mut table = write.open_table(ENTITIES)?;
        gone.iter().try_for_each(|id| table.remove(id.to_bits()).map(drop))?;
        rows.iter().try_for_each(|(id, bytes)| table.insert(id.to_bits(), &bytes[..]).map(drop))?;
        edit(write, SEATS, &batch.edits.seats, |controller| controller.to_bits())?;
        edit(write, PLAYERS, &batch.edits.players, |(version, bytes)| (*version, &bytes[..]))?;
        edit(write, NOTES, &batch.edits.notes, |note| &note[..])
    })?;
    gone.into_iter().for_each(|id| _ = written.remove(id));
    Ok(())
}

fn edit<'a, T, V: redb::Value + 'static>(
    write: &WriteTransaction,
    table: TableDefinition<&'static str, V>,
    edits: &'a Edits<T>,
    row: impl Fn(&'a T) -> V::SelfType<'a>,
) -> Result<(), redb::Error> {
    let mut table = write.open_table(table)?;
    for (key, value) in edits {
        match value {
            Some(value) => table.insert(key.as_str(), row(value))?,
            None => table.remove(key.as_str())?,
        };
    }
    Ok(())
}
