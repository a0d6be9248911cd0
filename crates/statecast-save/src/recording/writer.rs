//! Turns changes into a file's records. It keeps its own copy of the world, so key frames cost the server nothing.

use std::io::Write;

use statecast::{Changes, Snapshot, Tick};

use super::format::{self, END, HEAD, Head, KEY, TICK};
use crate::Error;

/// A key frame follows once the changes since the last come to this many times its size, and to `LEAST_GAP` bytes. Key
/// frames then cost a share of what changed, and a seek reads a few times the world's size.
const KEY_SPACING: u64 = 4;
const LEAST_GAP: u64 = 256 << 10;

pub(super) struct Writer {
    file: Box<dyn Write + Send>,
    offset: u64,
    state: Snapshot,
    /// The titles of the calls that are not recorded.
    pub(super) left_out: Vec<String>,
    /// The last tick that has a record, and the last that has a key frame.
    written: Option<Tick>,
    keyed: Option<Tick>,
    /// The offset from which a key frame is due.
    next_key: u64,
    /// The last tick, even if nothing happened on it.
    tick: Tick,
}

impl Writer {
    pub(super) fn start(mut file: Box<dyn Write + Send>, head: Head) -> Result<Writer, Error> {
        let prologue = format::prologue();
        file.write_all(&prologue)?;
        let (offset, state, tick) = (prologue.len() as u64, Snapshot::default(), Tick::default());
        let mut writer =
            Writer { file, offset, state, left_out: Vec::new(), written: None, keyed: None, next_key: 0, tick };
        writer.record(HEAD, tick, &head.to_bytes()).map(|()| writer)
    }

    /// Each record goes to the system at once, so a process that dies loses only what was still queued.
    fn record(&mut self, kind: u8, tick: Tick, body: &[u8]) -> Result<(), Error> {
        let record = format::record(self.offset, kind, tick, body)?;
        self.file.write_all(&record)?;
        self.offset += record.len() as u64;
        Ok(())
    }

    pub(super) fn changes(&mut self, mut changes: Changes) -> Result<(), Error> {
        self.tick = changes.tick();
        if changes.is_empty() && self.written.is_some() {
            return Ok(());
        }
        self.state.apply(&changes)?;
        changes.retain_calls(self.state.schema(), |call| self.left_out.iter().all(|title| call.title() != **title));
        let body = changes.to_bytes(self.state.schema())?;
        self.record(TICK, self.tick, &body)?;
        if self.written.replace(self.tick).is_none() {
            self.note_key(body.len());
        }
        if self.offset >= self.next_key { self.key_frame() } else { Ok(()) }
    }

    pub(super) fn key_frame(&mut self) -> Result<(), Error> {
        if self.keyed != self.written {
            let body = self.state.to_bytes()?;
            self.record(KEY, self.state.tick(), &body)?;
            self.note_key(body.len());
        }
        Ok(())
    }

    fn note_key(&mut self, size: usize) {
        (self.keyed, self.next_key) = (self.written, self.offset + LEAST_GAP.max(KEY_SPACING * size as u64));
    }

    pub(super) fn flush(&mut self) -> Result<(), Error> {
        Ok(self.file.flush()?)
    }

    pub(super) fn finish(mut self) -> Result<(), Error> {
        self.record(END, self.tick, &[])?;
        self.flush()
    }
}
