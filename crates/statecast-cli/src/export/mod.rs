//! `statecast export`: a recording or a save as JSON Lines.

mod json;
mod lines;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lines::{Lines, Place};
use statecast_save::{Recording, SaveFile};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A recording or a save
    file: PathBuf,
}

pub(crate) fn note_cut(recording: &Recording) {
    if recording.is_cut_short() {
        let last = *recording.ticks().end();
        writeln!(io::stderr(), "note: the recording was cut short, or is still being written; it ends at tick {last}")
            .ok();
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut lines = Lines::new(BufWriter::new(io::stdout().lock()));
    let written = if is_save(&args.file) { save(&args.file, &mut lines) } else { recording(&args.file, &mut lines) };
    match written?.and_then(|()| lines.flush()) {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the export"),
    }
}

/// A file that cannot be read is left for the reader of recordings to explain.
fn is_save(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"redb"
}

/// The outer error is of reading, and the inner of writing.
fn recording(path: &Path, lines: &mut Lines<impl Write>) -> Result<io::Result<()>> {
    let mut recording = match Recording::open(path) {
        Err(error) if error.kind() == statecast_save::ErrorKind::Foreign => bail!("{error}, nor a save"),
        opened => opened?,
    };
    note_cut(&recording);
    let mut written = lines.head(&recording);
    while written.is_ok()
        && let Some(changes) = recording.advance().with_context(|| format!("cannot read {path:?}"))?
    {
        written = lines.tick(recording.state(), &changes);
    }
    Ok(written)
}

/// Its errors are as [`recording`]'s.
fn save(path: &Path, lines: &mut Lines<impl Write>) -> Result<io::Result<()>> {
    let save = SaveFile::open(path)?;
    let (world, mut away) = (save.world(), save.users_away());
    let mut written = lines.save_head(&save).and_then(|()| lines.snapshot(world)).and_then(|()| {
        save.users_here().try_for_each(|(user, seat)| lines.user(world.tick(), user, Some(seat), Place::World))
    });
    while written.is_ok()
        && let Some((user, kept)) = away.next().transpose().with_context(|| format!("cannot read {path:?}"))?
    {
        let controller = kept.entities().find(|entity| kept.is_controller(*entity));
        written = lines.user(kept.tick(), user, controller, Place::Away).and_then(|()| lines.snapshot(&kept));
    }
    Ok(written)
}
