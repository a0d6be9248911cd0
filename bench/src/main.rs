//! Measures statecast beside other replication libraries. `docs/benchmarks.md` gives the method.

mod library;
#[cfg(feature = "lua")]
mod lua;
mod measure;
mod report;
mod run;
mod save;
mod scene;
mod squeeze;
mod workload;

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand};
use serde::Serialize;
use serde_json::json;

use library::Library;
use report::TraceRow;
use run::{Record, Replay, Trace};
use scene::Recording;
use workload::{WORKLOADS, Workload};

/// Runs statecast and its peers on the same motion.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench", args_conflicts_with_subcommands = true)]
struct Arguments {
    /// arena, sparse, idle, idle-1000, join, world, world-threads, live-arena, live-world, rooms, or one such as
    /// arena-x10 with ten times the entities [default: all of them]
    #[arg(value_parser = Workload::named)]
    workload: Option<Workload>,
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Args)]
struct Options {
    /// Run this library alone
    #[arg(long)]
    library: Option<Library>,
    /// Print an array of rows as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Measure one client's bandwidth on a motion trace, at 100 ms round trip
    Trace {
        /// CSV, plain or gzip, with the columns tick,entity,x,y,z,yaw
        file: PathBuf,
        /// The trace's ticks a second
        #[arg(long, value_name = "HZ", value_parser = rate)]
        rate: f64,
        #[command(flatten)]
        options: Options,
    },
    /// Measure 10,000 netvar writes a tick to 50 clients, from Lua and from Rust
    #[cfg(feature = "lua")]
    Lua {
        /// Print an array of rows as JSON
        #[arg(long)]
        json: bool,
    },
    /// Measure `sparse` with a checkpoint every second and without, and opening its world beside `join`
    Save {
        /// Print an array of rows as JSON
        #[arg(long)]
        json: bool,
    },
    /// Measure how fresh a client's state stays over QUIC when its link's capacity falls
    Squeeze {
        /// Print an array of rows as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print an SVG of the rows that `--json` gave
    Plot { rows: PathBuf },
    /// Run a workload with real clients, check them, and write what the server received to a new tape
    Record(Pass),
    /// Run the server alone on a tape: the process to profile
    Replay(Pass),
    #[command(hide = true)]
    Serve {
        #[arg(value_parser = Workload::named)]
        workload: Workload,
    },
    #[command(hide = true)]
    Watch {
        #[arg(value_parser = Workload::named)]
        workload: Workload,
        address: statecast_net::JoinAddress,
    },
}

#[derive(Args)]
struct Pass {
    #[arg(value_parser = Workload::named)]
    workload: Workload,
    library: Library,
    tape: PathBuf,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (1.0..=1_000.0).contains(rate)).ok_or("give a number from 1 to 1000")
}

impl Options {
    fn libraries(&self) -> Vec<Library> {
        self.library.map_or_else(Library::built, |library| vec![library])
    }

    fn print<R: Serialize>(&self, rows: &[R], text: fn(&[R]) -> String) -> Result<()> {
        if self.json { print_json(&rows) } else { Ok(io::stdout().write_all(text(rows).as_bytes())?) }
    }
}

fn print_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// A run that fails gives no row and fails the command, but the rows of the other runs are still printed.
fn workloads(only: Option<Workload>, options: &Options) -> Result<()> {
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for workload in only.map_or_else(|| WORKLOADS.to_vec(), Workload::with_baselines) {
        let all =
            options.library.map_or_else(|| [Library::built(), Library::COLYSEUS.into()].concat(), |one| vec![one]);
        for library in all.into_iter().filter(|library| library.can_run(&workload)) {
            eprintln!("running {} on {library}", workload.name);
            match measure::measure(workload, library) {
                Ok(row) => rows.push(row),
                Err(error) => failures.push(format!("{} on {library}: {error:#}", workload.name)),
            }
        }
    }
    ensure!(rows.len() + failures.len() > 0, "that library does not run that workload");
    options.print(&rows, report::workloads)?;
    if options.json {
        eprint!("{}", report::workloads(&rows));
    }
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}

fn trace(file: &Path, rate: f64, options: &Options) -> Result<()> {
    let recording = Recording::read(file)?;
    let ticks = recording.ticks().count();
    let mut rows = Vec::new();
    for library in options.libraries() {
        let bytes = library.run(Trace { recording: &recording, rate }).with_context(|| format!("{library} failed"))?;
        let trace = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let seconds = ticks as f64 / rate;
        rows.push(TraceRow { trace, library, ticks, kbit_per_client: bytes as f64 * 8.0 / 1e3 / seconds });
    }
    options.print(&rows, report::traces)
}

fn run(arguments: Arguments) -> Result<()> {
    match arguments.command {
        None => workloads(arguments.workload, &arguments.options),
        Some(Command::Trace { file, rate, options }) => trace(&file, rate, &options),
        #[cfg(feature = "lua")]
        Some(Command::Lua { json }) => Options { library: None, json }.print(&lua::measure(lua::FULL)?, lua::describe),
        Some(Command::Save { json }) => {
            let [sparse, join] = ["sparse", "join"].map(|name| Workload::named(name).map_err(anyhow::Error::msg));
            Options { library: None, json }.print(&save::measure(sparse?, join?)?, save::describe)
        }
        Some(Command::Squeeze { json }) => {
            let rows = squeeze::measure(Workload::named("arena").map_err(anyhow::Error::msg)?)?;
            Options { library: None, json }.print(&rows, squeeze::describe)
        }
        Some(Command::Plot { rows: file }) => {
            let read = || anyhow::Ok(serde_json::from_slice::<Vec<_>>(&std::fs::read(&file)?)?);
            let rows = read().with_context(|| format!("cannot read the rows in {file:?}"))?;
            Ok(io::stdout().write_all(report::plot(&rows)?.as_bytes())?)
        }
        Some(Command::Serve { workload }) => Ok(writeln!(io::stdout(), "{}", json!(run::live::serve(&workload)?))?),
        Some(Command::Watch { workload, address }) => print_json(&run::live::watch(&workload, &address)?),
        Some(Command::Record(Pass { workload, library, tape })) => {
            let file = File::create_new(&tape).with_context(|| format!("cannot create the tape {tape:?}"))?;
            print_json(&library.run(Record { workload, tape: BufWriter::new(file) })?)
        }
        Some(Command::Replay(Pass { workload, library, tape })) => {
            let file = File::open(&tape).with_context(|| format!("cannot open the tape {tape:?}"))?;
            print_json(&library.run(Replay { workload, tape: BufReader::new(file) })?)
        }
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
