//! `statecast bots`: many clients with no screen, to load a server.

mod bot;
mod report;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use statecast_net::limits::{MAX_HANDSHAKE_BURST, MAX_HANDSHAKE_RATE};

use super::console::Console;
use crate::{dial, stop};
use bot::Bot;
use report::Report;

/// Bots take their turns in this many groups, so that their packets are spread over a frame as players' are.
const GROUPS: usize = 16;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    server: dial::Args,
    /// The mods that each runs: the server's, and any script of its own. With none, they only watch
    #[arg(value_name = "MOD")]
    mods: Vec<PathBuf>,
    /// How many
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    clients: u16,
    /// How long to run, unless Ctrl-C or SIGTERM comes first
    #[arg(long, value_name = "S", default_value = "10", value_parser = super::seconds)]
    seconds: Duration,
    /// Each one's frames a second
    #[arg(long, value_name = "HZ", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=1000))]
    rate: u32,
    /// Prints the report as JSON, and not what scripts print
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (mods, wanted) = (super::load(&args.mods)?, usize::from(args.clients));
    let (mut bots, mut console) = (Vec::<Bot>::new(), Console { is_quiet: args.json, ..Console::default() });
    stop::listen()?;
    let (start, period) = (Instant::now(), Duration::from_secs(1) / args.rate / GROUPS as u32);
    let (mut due, mut turn, mut late_turns) = (start, 0, 0u64);
    while !stop::is_asked()
        && start.elapsed() < args.seconds
        && !(bots.len() == wanted && bots.iter().all(Bot::has_ended))
    {
        // One a turn, so that handshakes do not hold up those who play, and no faster than a listener takes them.
        let allowed = f64::from(MAX_HANDSHAKE_BURST) + start.elapsed().as_secs_f64() * f64::from(MAX_HANDSHAKE_RATE);
        if bots.len() < wanted.min(allowed as usize) {
            let bot = Bot::connect(&args.server, &mods);
            bots.push(bot.with_context(|| {
                format!("cannot start bot {}; each needs a thread and 3 open files", bots.len() + 1)
            })?);
        }
        bots.iter_mut().skip(turn % GROUPS).step_by(GROUPS).for_each(|bot| bot.frame(&mut console));
        (due, turn) = (due + period, turn + 1);
        if due.elapsed() > period * GROUPS as u32 {
            (due, late_turns) = (Instant::now(), late_turns + 1);
        }
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
    }

    let report =
        Report::new(wanted, start.elapsed(), bots.iter_mut().map(Bot::leave).collect(), late_turns, console.errors);
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    _ = writeln!(stdout(), "{text}");
    ensure!(report.failures.is_empty(), "not every bot played to the end");
    ensure!(console.errors == 0, "the mods had errors; see above");
    Ok(())
}
