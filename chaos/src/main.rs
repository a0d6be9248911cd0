//! Promises against real processes, all on loopback. For C12: three shards, their clients and a `nats-server`. For C9:
//! a server under `siege`.

mod audit;
mod game;
mod pause;
mod players;
mod processes;
mod siege;
mod storm;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Three shard processes pass players and items around while they and NATS are killed at random. Fails unless every
/// player and item then exists once, and every call between shards has run once.
#[derive(Parser)]
#[command(bin_name = "cargo xtask chaos", args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Go on until this many handovers are saved, and each process has been killed
    #[arg(long, value_name = "N", default_value_t = 1000)]
    handovers: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Measure how long a handover pauses a player, with no kills
    #[command(hide = true, override_usage = "cargo xtask bench handover [OPTIONS]")]
    Pause {
        /// How many handovers to measure
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
        handovers: u32,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    #[command(hide = true)]
    Shard(game::Arguments),
    /// Attack a server of its own, on loopback, in one way after another while honest clients play
    #[command(hide = true, override_usage = "cargo xtask siege [OPTIONS] [ATTACK]")]
    Siege(siege::Arguments),
    #[command(hide = true)]
    Besieged,
}

fn main() -> ExitCode {
    let Arguments { handovers, json, command } = Arguments::parse();
    let outcome = match command {
        None => storm::run(handovers, json),
        Some(Command::Pause { handovers, json }) => pause::run(handovers as usize, json),
        Some(Command::Shard(arguments)) => game::run(&arguments),
        Some(Command::Siege(arguments)) => siege::run(&arguments),
        Some(Command::Besieged) => siege::serve(),
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
