//! Saves: a world that outlives its process.

mod file;
mod opening;
mod players;
mod settings;
mod storage;
mod tables;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

pub use file::SaveFile;
pub use opening::PreparedSave;
use players::Players;
pub use settings::SaveSettings;
use statecast::{ComponentId, EntityId, IdCount, Migration, Replicate, Server, Tick, Tracker};
use tables::{Batch, Edits, Pending};
use writer::Writer;

use crate::Error;

/// How many ids are reserved ahead of use. A kill skips them, and an origin has room for 30,000 kills.
const AHEAD: IdCount = IdCount { made: 1 << 22, lent: 1 << 24 };
/// How many events are kept for a game that does not read them.
const EVENTS: usize = 64;

/// Marks an entity to be saved. Clients are not told of it.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[net(name = "statecast.Persist")]
pub struct Persist {
    /// A component is kept from clients by having only such fields.
    #[net(to = server)]
    secret: bool,
}

/// The marker, to be written as a struct without fields would be.
#[allow(non_upper_case_globals, reason = "it stands for a unit struct")]
pub const Persist: Persist = Persist { secret: false };

/// Something that happened to a [`Save`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SaveEvent {
    /// A checkpoint is on the disk.
    #[non_exhaustive]
    Saved {
        /// The tick that was under way when it was taken.
        tick: Tick,
    },
    /// A checkpoint could not be written, as on a full disk, or a player could not be put away. Nothing is lost while
    /// the process runs: the next checkpoint has it all.
    Failed(Error),
}

/// Keeps the entities that are marked to [`Persist`](struct@Persist), and each user's apart, in a file.
///
/// On each tick, the game calls [`welcome`](Self::welcome) for each client that joins, and [`update`](Self::update)
/// when the world is in a state that it would be content to start from.
///
/// ```
/// use statecast::{Replicate, Server, ServerSettings, Time};
/// use statecast_save::{Persist, Save, SaveSettings};
///
/// #[derive(Replicate, Default)]
/// struct Tree { rings: u32 }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("world.save");
/// for run in 1..=3 {
///     let mut server = Server::new(ServerSettings::default())?;
///     server.world_mut().register::<Tree>()?;
///     let mut save = Save::open(&mut server, &path, SaveSettings::default())?;
///     if save.is_new() {
///         server.world_mut().spawn((Tree::default(), Persist))?;
///     }
///     let (oak, Tree { rings }) = server.world().iter().next().unwrap();
///     assert_eq!(rings, run - 1);
///     server.world_mut().set(oak, Tree { rings: run })?;
///     server.tick(Time::ZERO);
///     save.update(&mut server);
///     save.close(&mut server)?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Save {
    name: String,
    settings: SaveSettings,
    is_new: bool,
    writer: Writer,
    tracker: Tracker,
    /// What changed before a checkpoint that failed.
    unwritten: Vec<EntityId>,
    edits: Pending,
    players: Players,
    notes: BTreeMap<String, Arc<[u8]>>,
    reserved: IdCount,
    /// The number and the tick of the last checkpoint that was begun, and the number of the last that was written.
    begun: (u64, Tick),
    saved: u64,
    is_wanted: bool,
    is_failing: bool,
    events: VecDeque<SaveEvent>,
}

fn reservation(server: &Server) -> IdCount {
    let used = server.ids_used();
    IdCount { made: used.made + AHEAD.made, lent: used.lent + AHEAD.lent }
}

/// The components that make an entity persist. The roster lists which of a level's placed objects are gone.
struct Marks([Option<ComponentId>; 2]);

impl Marks {
    fn of(server: &Server) -> Marks {
        Marks(["statecast.Persist", "statecast.Roster"].map(|name| server.world().schema().find_component(name)))
    }

    /// Guests' controllers are saved too, so that the leave policy can be applied to what they own after a kill.
    fn persists(&self, server: &Server, entity: EntityId) -> bool {
        let is_marked = server.world().components(entity).any(|component| self.0.contains(&Some(component)));
        is_marked && !server.is_mirror(entity) || server.world().is_controller(entity)
    }
}

impl Save {
    /// Whether it had never had a checkpoint when it was opened, so that the game must make its world.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Puts away the players who have left, and begins a checkpoint if one is due. It does not wait for the disk.
    pub fn update(&mut self, server: &mut Server) {
        self.update_with(server, |_| {});
    }

    /// [`update`](Self::update), for a game that keeps state outside the world. `prepare` is called if anything is
    /// about to be saved, to write that state into components.
    pub fn update_with(&mut self, server: &mut Server, prepare: impl FnOnce(&mut Server)) {
        _ = self.collect(server, false);
        let (leavers, is_due) = (self.players.leavers(server), self.writer.batch.is_none() && self.is_due(server));
        if is_due || !leavers.is_empty() {
            prepare(server);
        }
        self.stow_all(server, leavers);
        if is_due {
            self.begin(server, reservation(server));
        }
    }

    /// The next event. Only the last 64 are kept.
    pub fn poll_event(&mut self) -> Option<SaveEvent> {
        self.events.pop_front()
    }

    /// Has a checkpoint begun as soon as it can be, and returns its number. It has all that was done before this call.
    pub fn checkpoint(&mut self) -> u64 {
        self.is_wanted = true;
        self.begun.0 + 1
    }

    /// Whether the checkpoint of this number, or a later one, is on the disk. This is as of the last update.
    pub fn is_saved(&self, checkpoint: u64) -> bool {
        checkpoint <= self.saved
    }

    /// Takes a checkpoint now, and waits until it is on the disk.
    pub fn flush(&mut self, server: &mut Server) -> Result<(), Error> {
        self.write_now(server, reservation(server))
    }

    /// [Flushes](Self::flush), and frees the file. The next run skips no ids, so this server can issue no more.
    pub fn close(mut self, server: &mut Server) -> Result<(), Error> {
        _ = self.collect(server, true);
        server.limit_ids(server.ids_used());
        self.write_now(server, server.ids_used())
    }

    fn write_now(&mut self, server: &mut Server, reserved: IdCount) -> Result<(), Error> {
        _ = self.collect(server, true);
        self.begin(server, reserved);
        self.collect(server, true)
    }

    fn is_due(&self, server: &Server) -> bool {
        let (used, ticks) = (server.ids_used(), server.current_tick().get() - self.begun.1.get());
        let runs_low =
            used.made + AHEAD.made / 2 > self.reserved.made || used.lent + AHEAD.lent / 2 > self.reserved.lent;
        let elapsed = ticks as f64 / server.tick_rate() + 1e-9;
        // After a failure the database is opened afresh, which reads all of it.
        let may_hurry = !self.is_failing || elapsed >= 1.0;
        elapsed >= self.settings.interval.as_secs_f64() || (self.is_wanted || runs_low) && may_hurry
    }

    fn begin(&mut self, server: &Server, reserved: IdCount) {
        let (mut changed, marks, is_whole) = (self.tracker.take(server), Marks::of(server), self.saved == 0);
        if is_whole || !self.unwritten.is_empty() {
            changed.append(&mut self.unwritten);
            changed.extend(server.world().entities().take_while(|_| is_whole));
            changed.sort_unstable();
            changed.dedup();
        }
        let kept: Vec<_> = changed.iter().copied().filter(|entity| marks.persists(server, *entity)).collect();
        (self.begun, self.is_wanted) = ((self.begun.0 + 1, server.current_tick()), false);
        self.writer.begin(Batch {
            number: self.begun.0,
            version: self.settings.version,
            is_whole,
            head: server.export(&[]),
            changed,
            entities: server.export(&kept),
            ids: (server.origin(), reserved),
            edits: std::mem::take(&mut self.edits),
        });
    }

    /// Hears how the checkpoint that was being written went.
    fn collect(&mut self, server: &mut Server, waits: bool) -> Result<(), Error> {
        let Some((batch, outcome)) = self.writer.finish(waits) else { return Ok(()) };
        let outcome = outcome.map_err(|error| error.during(format_args!("cannot write {}", self.name)));
        self.is_failing = outcome.is_err();
        match outcome.clone() {
            Ok(()) => {
                (self.saved, self.reserved) = (batch.number, batch.ids.1);
                server.limit_ids(self.reserved);
                self.tell(SaveEvent::Saved { tick: batch.head.tick() });
            }
            Err(error) => {
                (self.unwritten, self.is_wanted) = (batch.changed.clone(), true);
                redo(&mut self.edits.seats, &batch.edits.seats);
                redo(&mut self.edits.players, &batch.edits.players);
                redo(&mut self.edits.notes, &batch.edits.notes);
                self.tell(SaveEvent::Failed(error));
            }
        }
        self.writer.discard(batch);
        outcome
    }

    fn tell(&mut self, event: SaveEvent) {
        if let SaveEvent::Failed(error) = &event {
            tracing::error!("{error}");
        }
        self.events.drain(..(self.events.len() + 1).saturating_sub(EVENTS));
        self.events.push_back(event);
    }
}

fn redo<T: Clone>(newer: &mut Edits<T>, failed: &Edits<T>) {
    failed.iter().for_each(|(key, value)| _ = newer.entry(key.clone()).or_insert_with(|| value.clone()));
}

/// Notes, and entities from elsewhere. Shards are built on these.
impl Save {
    /// Keeps bytes under a key, or with `None` removes them, in the same checkpoint as the changes made to the world
    /// beside it. All notes stay in memory. Keys that start with `statecast.` are taken.
    pub fn set_note(&mut self, key: &str, note: Option<&[u8]>) {
        let note = note.map(Arc::<[u8]>::from);
        let old = match note.clone() {
            Some(note) => self.notes.insert(key.into(), note),
            None => self.notes.remove(key),
        };
        if old != note {
            self.edits.notes.insert(key.into(), note);
        }
    }

    /// A note.
    pub fn note(&self, key: &str) -> Option<&[u8]> {
        self.notes.get(key).map(|note| &note[..])
    }

    /// The notes whose keys start so, in the order of their keys.
    pub fn notes<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        let later = self.notes.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        later.map(|(key, note)| (key.as_str(), &note[..])).take_while(move |note| note.0.starts_with(prefix))
    }

    /// The [version of the game's data](SaveSettings::version).
    pub fn version(&self) -> u32 {
        self.settings.version
    }

    /// Runs the migration hook on an entity of an earlier version.
    pub fn migrate(&self, version: u32, entity: &mut Migration) -> Result<(), statecast::Error> {
        if version < self.settings.version { (self.settings.migrate)(version, entity) } else { Ok(()) }
    }
}
