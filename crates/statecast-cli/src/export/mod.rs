//! `statecast export`: a recording as JSON Lines.

mod json;
mod lines;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use lines::Lines;
use statecast_save::Recording;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A recording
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
    let mut recording = Recording::open(&args.file)?;
    note_cut(&recording);
    let mut lines = Lines::new(BufWriter::new(io::stdout().lock()));
    let mut written = lines.head(&recording);
    while written.is_ok()
        && let Some(changes) = recording.advance().with_context(|| format!("cannot read {:?}", args.file))?
    {
        written = lines.tick(recording.state(), &changes);
    }
    match written.and_then(|()| lines.flush()) {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the export"),
    }
}
