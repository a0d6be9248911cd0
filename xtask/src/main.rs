//! The project's own commands. This crate has no dependencies, so that it builds when nothing else does.

mod checks;
mod conda;
mod debian;
mod fuzz;
mod gaps;
mod javascript;
mod licences;
mod lua;
mod packages;
mod step;
mod web;

use std::{env, ffi::OsString, process::ExitCode};

use step::{Step, root};

const USAGE: &str = "\
Usage:
  cargo xtask demo [--port P] [--seconds S] [--bots N] [--mod FOLDER]
                                                   a game to play in a browser, and the inspector
  cargo xtask test [CRATE]                         format check, lints, types, tests, browser tests and docs
  cargo xtask chaos [--handovers N] [--json]       kills shards and NATS, and checks that nothing is lost
  cargo xtask siege [ATTACK] [--seconds S]         hostile peers against a server with honest clients
  cargo xtask fuzz [TARGET...] [--seconds S]       fuzzes all that reads outside bytes; ten minutes each
  cargo xtask package-test                         packs every package, and uses each outside the checkout
  cargo xtask web                                  builds the browser client's npm package
  cargo xtask bench [WORKLOAD] [--json]            statecast beside its peers (more under bench --help)
  cargo xtask bench feel [--json]                  prediction and interpolation on a poor link
  cargo xtask bench lua [--json]                   netvar writes from Lua, beside the same from Rust
  cargo xtask bench save [--json]                  what checkpoints cost, and opening a save
  cargo xtask bench handover [--json]              how long a player is paused between two shards
  cargo xtask bench squeeze [--json]               how fresh state stays when a link's capacity falls
  cargo xtask bench trace FILE --rate HZ [--json]  the bandwidth of each on a motion trace";

#[derive(Debug, PartialEq)]
enum Task {
    Help,
    Demo { arguments: Vec<OsString> },
    Web,
    Packages,
    Test { only: Option<String> },
    Bench { arguments: Vec<OsString> },
    Feel { arguments: Vec<OsString> },
    Chaos { arguments: Vec<OsString> },
    Fuzz { arguments: Vec<OsString> },
}

impl Task {
    fn parse(arguments: &[OsString]) -> Result<Self, String> {
        let Some((task, rest)) = arguments.split_first() else { return Err(format!("name a task\n\n{USAGE}")) };
        match (task.to_str(), rest) {
            (Some("help" | "--help" | "-h"), _) => Ok(Self::Help),
            (Some("bench"), [name, rest @ ..]) if name == "feel" => Ok(Self::Feel { arguments: rest.to_vec() }),
            (Some("bench"), [flag, name]) if flag == "--json" && name == "feel" => {
                Ok(Self::Feel { arguments: vec![flag.clone()] })
            }
            (Some("bench"), [name, rest @ ..] | [rest @ .., name]) if name == "handover" => {
                Ok(Self::Chaos { arguments: [&["pause".into()], rest].concat() })
            }
            (Some("fuzz"), _) => Ok(Self::Fuzz { arguments: rest.to_vec() }),
            (Some("siege"), _) => Ok(Self::Chaos { arguments: arguments.to_vec() }),
            (Some("chaos"), _) => Ok(Self::Chaos { arguments: rest.to_vec() }),
            (Some("bench"), _) => Ok(Self::Bench { arguments: rest.to_vec() }),
            (Some("demo"), _) => Ok(Self::Demo { arguments: rest.to_vec() }),
            (Some("web"), []) => Ok(Self::Web),
            (Some("package-test"), []) => Ok(Self::Packages),
            (Some(name @ ("web" | "package-test")), _) => Err(format!("`{name}` takes no arguments\n\n{USAGE}")),
            (Some("test"), []) => Ok(Self::Test { only: None }),
            (Some("test"), [flag]) if flag == "--help" || flag == "-h" => Ok(Self::Help),
            (Some("test"), [name]) => Ok(Self::Test { only: Some(name.to_string_lossy().into_owned()) }),
            (Some("test"), _) => Err(format!("`test` takes at most one crate\n\n{USAGE}")),
            _ => Err(format!("there is no task {task:?}\n\n{USAGE}")),
        }
    }

    fn run(self) -> Result<(), String> {
        match self {
            Self::Help => {
                println!("{USAGE}");
                Ok(())
            }
            Self::Demo { arguments } => {
                let has_mods = arguments.iter().any(|argument| argument.to_string_lossy().starts_with("--mod"));
                let demo = Step::cargo(["run", "--package", "statecast-demo"]);
                let mut demo = demo.with(has_mods.then_some("--features=mods")).with(["--"]);
                if !arguments.iter().any(|argument| argument == "--help" || argument == "-h") {
                    demo = demo.env("STATECAST_WASM", web::compile()?);
                }
                demo.with(arguments).inside(&root()).become_it()
            }
            Self::Web => web::release().map(|package| println!("{}", package.display())),
            Self::Packages => packages::test(),
            Self::Fuzz { arguments } => fuzz::run(&arguments),
            Self::Test { only } => checks::run(only.as_deref()),
            // It runs in simulated time, so it needs neither a release build nor the peers.
            Self::Feel { arguments } => {
                let step = Step::cargo(["run", "--package", "statecast-sim", "--example", "feel", "--manifest-path"]);
                with_traces(step.with([root().join("Cargo.toml")]).with(["--"]).with(arguments)).run()
            }
            Self::Chaos { arguments } => {
                if arguments.first().is_none_or(|first| first != "siege") {
                    debian::install_nats()?;
                }
                Step::cargo(["run", "--package", "statecast-chaos", "--"]).with(arguments).inside(&root()).become_it()
            }
            // Stays in the caller's folder, so that a relative path to a trace means what they typed.
            Self::Bench { arguments } => {
                if let Err(error) = javascript::install_tools() {
                    eprintln!("xtask: Colyseus cannot run: {error}");
                }
                let step = Step::cargo(["run", "--release", "--manifest-path"]).with([root().join("bench/Cargo.toml")]);
                step.with(["--"]).with(arguments).run()
            }
        }
    }
}

/// The recordings of real games are not shipped. Unless told where they are, it looks beside the checkout.
fn with_traces(step: Step) -> Step {
    let beside = root().join("../shared/traces");
    if env::var_os("STATECAST_TRACES").is_none() && beside.is_dir() {
        step.env("STATECAST_TRACES", beside)
    } else {
        step
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    match Task::parse(&arguments).and_then(Task::run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("xtask: {message}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Task, String> {
        Task::parse(&line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn bench_passes_its_arguments_on() {
        assert_eq!(parse("bench arena --json"), Ok(Task::Bench { arguments: vec!["arena".into(), "--json".into()] }));
    }

    #[test]
    fn feel_is_a_benchmark_of_its_own() {
        for line in ["bench feel --json", "bench --json feel"] {
            assert_eq!(parse(line), Ok(Task::Feel { arguments: vec!["--json".into()] }));
        }
    }

    #[test]
    fn the_benchmark_of_a_handover_is_a_calm_run_of_chaos() {
        for line in ["bench handover --json", "bench --json handover"] {
            assert_eq!(parse(line), Ok(Task::Chaos { arguments: vec!["pause".into(), "--json".into()] }));
        }
    }

    #[test]
    fn test_takes_at_most_one_crate() {
        assert_eq!(parse("test"), Ok(Task::Test { only: None }));
        assert_eq!(parse("test statecast"), Ok(Task::Test { only: Some("statecast".into()) }));
        assert!(parse("test a b").unwrap_err().contains("at most one crate"));
    }

    #[test]
    fn an_unknown_task_is_named_beside_the_usage() {
        let error = parse("tset").unwrap_err();
        assert!(error.contains("\"tset\"") && error.contains("cargo xtask test"), "{error}");
    }
}
