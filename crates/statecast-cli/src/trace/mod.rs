//! `statecast trace`: replicates a motion trace, checks what the clients get, and tells what it costs.

mod args;
mod audit;
mod dump;
mod loopback;
mod player;
mod replay;
mod report;

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

pub(crate) use args::Args;
use dump::Dump;
use report::Report;

use crate::{input, motion};

pub(crate) fn run(args: &Args) -> Result<()> {
    let motion = input::read(&args.file).and_then(|text| Ok(motion::parse(&text)?));
    let motion = motion.with_context(|| format!("cannot read the trace {:?}", args.file))?;
    for note in motion.notes() {
        eprintln!("note: {note}");
    }
    let link = args.link_settings()?;
    let inputs = [Some(args.file.as_path()), args.link.as_deref()];
    let dump = args.dump.as_deref().map(|path| Dump::create(path, inputs.into_iter().flatten())).transpose()?;

    let report = Report::new(args, &motion, replay::run(args, &motion, &link, dump)?);
    let text = if args.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot print the result"),
        _ => report.verdict(),
    }
}
