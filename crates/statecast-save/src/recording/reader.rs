use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::ops::RangeInclusive;
use std::path::Path;

use statecast::{Changes, EntityId, Snapshot, Tick};

use super::format::{END, Header, TICK, damaged};
use super::index::Index;
use super::source::Source;
use crate::{Error, ErrorKind};

/// An open recording, and the world as it was at one point in it. It starts before the first tick, with an empty world.
///
/// Opening checks every checksum, so a file that opens is as it was written. Only one state is in memory at a time.
pub struct Recording {
    source: Source,
    index: Index,
    state: Snapshot,
    /// The changes that follow `state`.
    next: Option<Header>,
}

impl Recording {
    /// Opens a file. One that was cut short, or is still being written, opens up to its last whole tick.
    pub fn open(path: impl AsRef<Path>) -> Result<Recording, Error> {
        let path = path.as_ref();
        let opened = path.metadata().map_err(Error::from).and_then(|metadata| match metadata.is_file() {
            true => Recording::new(File::open(path)?),
            false => Err(Error::new(ErrorKind::Foreign, "it is not a plain file")),
        });
        opened.map_err(|error| error.during(format_args!("cannot open the recording {path:?}")))
    }

    /// Opens a recording that is kept elsewhere, such as in a [`Cursor`](std::io::Cursor).
    pub fn new(file: impl Read + Seek + Send + 'static) -> Result<Recording, Error> {
        let mut source = Source::open(file)?;
        let index = Index::scan(&mut source)?;
        Ok(Recording { source, next: Some(index.first), index, state: Snapshot::default() })
    }

    /// How many ticks made a second.
    pub fn tick_rate(&self) -> f64 {
        self.index.head.tick_rate
    }

    /// Its first and last tick, as its server numbered them.
    pub fn ticks(&self) -> RangeInclusive<Tick> {
        self.index.first.tick..=self.index.last_tick
    }

    /// The controller of the client whose view it is, or `None` if it is of the whole world.
    pub fn viewer(&self) -> Option<EntityId> {
        self.index.head.viewer
    }

    /// Whether its recorder never finished it, so that the game may have gone on for longer.
    pub fn is_cut_short(&self) -> bool {
        self.index.is_cut_short
    }

    /// The world at the point that has been reached, with the schema that it had by then.
    pub fn state(&self) -> &Snapshot {
        &self.state
    }

    /// The next tick on which anything happened.
    pub fn next_tick(&self) -> Option<Tick> {
        self.next.map(|header| header.tick)
    }

    /// Goes on to the [next tick](Self::next_tick), and returns what happened on it.
    pub fn advance(&mut self) -> Result<Option<Changes>, Error> {
        let Some(header) = self.next else { return Ok(None) };
        let (body, next) = (self.source.body(header)?, self.changes_from(header.end())?);
        let changes = self.state.apply_bytes(&body).map_err(|error| unreadable(header, &error))?;
        self.next = next;
        check_tick(header, changes.tick()).map(|()| Some(changes))
    }

    /// Goes to the state on a tick, or on the first or last if it is outside them. It reads on from the nearest key
    /// frame, so it costs a few times the size of the world however long the recording is.
    pub fn seek(&mut self, tick: Tick) -> Result<(), Error> {
        let tick = tick.max(self.index.first.tick);
        let key = self.index.keys[..self.index.keys.partition_point(|key| key.tick <= tick)].last().copied();
        let is_past = self.state.tick() > tick;
        match key {
            Some(key) if is_past || self.next_tick().is_some_and(|next| next <= key.tick) => {
                let state = Snapshot::from_bytes(&self.source.body(key)?).map_err(|error| unreadable(key, &error))?;
                check_tick(key, state.tick())?;
                (self.next, self.state) = (self.changes_from(key.end())?, state);
            }
            None if is_past => (self.next, self.state) = (Some(self.index.first), Snapshot::default()),
            _ => {}
        }
        while self.next_tick().is_some_and(|next| next <= tick) {
            self.advance()?;
        }
        Ok(())
    }

    /// The file's size in bytes.
    pub(super) fn size(&self) -> u64 {
        self.source.len
    }

    fn changes_from(&mut self, mut offset: u64) -> Result<Option<Header>, Error> {
        while let Some(header) = self.source.header(offset)?.filter(|header| header.kind != END) {
            if header.kind == TICK {
                return Ok(Some(header));
            }
            offset = header.end();
        }
        Ok(None)
    }
}

fn unreadable(header: Header, error: &statecast::Error) -> Error {
    match error.kind() {
        statecast::ErrorKind::Unknown => Error::new(ErrorKind::Newer, format_args!("tick {}: {error}", header.tick)),
        _ => damaged(header.offset, format_args!("tick {}: {error}", header.tick)),
    }
}

fn check_tick(header: Header, tick: Tick) -> Result<(), Error> {
    if tick == header.tick { Ok(()) } else { Err(damaged(header.offset, "a record names two ticks")) }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("ticks", &self.ticks()).field("state", &self.state).finish_non_exhaustive()
    }
}
