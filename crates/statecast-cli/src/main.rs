//! The `statecast` program.

mod dial;
mod export;
mod input;
mod mods;
mod motion;
mod nats;
mod progress;
mod replay;
mod schema;
mod shards;
mod soak;
mod stop;
mod trace;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Tools for statecast, which keeps a game's state in step between a server and its clients.
#[derive(Debug, Parser)]
#[command(name = "statecast", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Writes a Lua mod that works, to start from
    New(mods::new::Args),
    /// Runs mods on a server and clients in the simulator, at full speed, and fails if a script or a promise does
    Simulate(mods::simulate::Args),
    /// Runs mods as a dedicated server
    Serve(Box<mods::serve::Args>),
    /// Joins a server as a client with no screen, and runs mods there
    Join(mods::join::Args),
    /// Loads a server with many clients that watch or run mods, and reports what they saw
    Bots(mods::bots::Args),
    /// Lists the shards that are running
    Shards(shards::Args),
    /// Replicates recorded motion, checks what the clients get, and tells what it would cost
    Trace(trace::Args),
    /// Plays random games on faulty links, and checks every promise of the contract
    Soak(soak::Args),
    /// Joins a running server for a moment, and prints its components, prefabs and calls
    Schema(schema::Args),
    /// Serves a recording to ordinary clients and the inspector, with pause, speed and seek
    Replay(replay::Args),
    /// Prints a recording or a save as JSON Lines
    Export(export::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::New(args) => mods::new::run(&args),
        Command::Simulate(args) => mods::simulate::run(&args),
        Command::Serve(args) => mods::serve::run(&args),
        Command::Join(args) => mods::join::run(&args),
        Command::Bots(args) => mods::bots::run(&args),
        Command::Shards(args) => shards::run(&args),
        Command::Trace(args) => trace::run(&args),
        Command::Soak(args) => soak::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Export(args) => export::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_in_the_manual_is_understood() {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
        let pages = fs::read_dir(format!("{root}/docs")).unwrap().map(|entry| entry.unwrap().path());
        let pages = pages.chain([format!("{root}/README.md").into()]);
        let text: String = pages.filter_map(|page| fs::read_to_string(page).ok()).collect();
        let lines = text.split("```sh").skip(1).flat_map(|rest| rest.split("```").next().unwrap().lines());
        let lines: Vec<_> = lines.filter(|line| line.starts_with("statecast ")).collect();
        assert!(lines.len() > 15);
        for line in lines {
            let command = line.split(['#', '>']).next().unwrap().replace("ADDRESS", "127.0.0.1:4433");
            Cli::try_parse_from(command.split_whitespace()).unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }

    #[test]
    fn the_command_line_is_as_listed() {
        let (mut cli, mut now) = (Cli::command(), String::new());
        cli.build();
        for command in cli.get_subcommands().filter(|command| command.get_name() != "help") {
            for argument in command.get_arguments().filter(|argument| argument.get_id() != "help") {
                let defaults = argument.get_default_values().iter().map(|value| format!(" = {}", value.display()));
                let variable = argument.get_env().map(|name| format!(" or ${}", name.display()));
                let required = argument.is_required_set().then(|| " (required)".to_owned());
                let rest: String = defaults.chain(variable).chain(required).collect();
                now += &format!("{} {argument}{rest}\n", command.get_name());
            }
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../api/statecast-cli.txt");
        if env::var_os("UPDATE_API").is_some() {
            fs::write(path, &now).unwrap();
        }
        let listed = fs::read_to_string(path).unwrap().replace('\r', "");
        assert_eq!(now, listed, "if this breaks no released command, run this test with UPDATE_API=1");
    }
}
