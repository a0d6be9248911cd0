//! `statecast new`, `simulate`, `serve`, `join` and `bots`.

mod bots;
mod certificates;
mod manual;
#[cfg(unix)]
mod saves;
#[cfg(unix)]
mod shards;

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/mods");

fn program(folder: impl AsRef<Path>, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_statecast"));
    // So that `join` keeps its key here, and no server but a test's own is reached.
    command.env("XDG_DATA_HOME", folder.as_ref()).env("APPDATA", folder.as_ref());
    command.current_dir(folder).args(line.split_whitespace());
    let is_ours = |name: &str| name.starts_with("NATS_") || name.starts_with("STATECAST_");
    let names = std::env::vars_os().map(|variable| variable.0).filter(|name| is_ours(&name.to_string_lossy()));
    names.for_each(|name| _ = command.env_remove(name));
    command
}

/// Whether it succeeded, what it printed, and its errors.
fn run(folder: impl AsRef<Path>, line: &str) -> (bool, String, String) {
    let output = program(folder, line).output().unwrap();
    assert!(matches!(output.status.code(), Some(0..=2)), "{line}: {output:?}");
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn of_node<'a>(printed: &'a str, node: &str) -> Vec<&'a str> {
    printed.lines().filter_map(|line| line.strip_prefix(&format!("[{node}] "))).collect()
}

struct Running(Child, Lines<BufReader<ChildStdout>>);

impl Running {
    /// The time only ends a test that would otherwise wait for ever.
    fn start(folder: &Path, line: &str) -> Running {
        let mut child = program(folder, &format!("{line} --seconds 120")).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Running(child, lines)
    }

    /// The rest of the next line that has these words.
    #[track_caller]
    fn after(&mut self, words: &str) -> String {
        let found = self.1.find_map(|line| Some(line.unwrap().split_once(words)?.1.to_owned()));
        found.unwrap_or_else(|| panic!("it ended before it printed {words:?}"))
    }

    /// Asks it to stop, and waits until it has.
    #[cfg(unix)]
    #[track_caller]
    fn stop(&mut self) {
        send_signal("-TERM", self.0.id());
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_new_mod_works_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    assert!(run(&folder, "new hello").0);
    let (is_fine, printed, errors) = run(&folder, "simulate hello --clients 1 --late 1 --seconds 3");
    assert!(is_fine && errors.is_empty(), "{errors}");
    assert_eq!(of_node(&printed, "server"), ["Player 1 has joined", "Player 2 has joined"]);
    assert_eq!(of_node(&printed, "client 2"), ["Player 1's waves: 1", "Player 2's waves: 1", "Player 1's waves: 2"]);

    fs::write(folder.path().join("hello/server.lua"), "-- mine").unwrap();
    assert!(run(&folder, "new hello").2.contains("never overwritten"));
    assert_eq!(fs::read_to_string(folder.path().join("hello/server.lua")).unwrap(), "-- mine");
}

#[test]
fn the_examples_play_as_they_say_and_a_seed_repeats() {
    let line = "simulate campfire kites --seconds 9 --rtt 120 --loss 10 --seed 3";
    let (is_fine, printed, errors) = run(EXAMPLES, line);
    assert!(is_fine, "{errors}");
    assert_eq!(run(EXAMPLES, line).1, printed);
    let heard = of_node(&printed, "client 2");
    assert_eq!(heard.iter().filter(|line| **line == "The fire flares up").count(), 4);
    let logs: Vec<_> = heard.iter().filter_map(|line| line.strip_prefix("My logs: ")).collect();
    assert_eq!(logs, ["2", "1", "0"]);
    for line in
        ["You have no wood left", "Player 1 flies a kite in the Sky", "My kite stays at 24: that is above the clouds"]
    {
        assert!(heard.contains(&line), "{heard:#?}");
    }
}

#[test]
fn a_script_error_fails_a_simulation_that_still_runs_to_its_end() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("m")).unwrap();
    fs::write(folder.path().join("m/client.lua"), "TheWorld:DoTaskInTime(1, function() print('later') end)\nnope()")
        .unwrap();
    let (is_fine, printed, errors) = run(&folder, "simulate m --clients 1");
    assert_eq!((is_fine, printed.as_str()), (false, "[client 1] later\n"));
    assert!(errors.starts_with("[client 1] error: m/client.lua:2: attempt to call a nil value"), "{errors}");
}

#[test]
fn bad_settings_and_flags_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "new m");
    for (settings, words) in [
        ("tick_rat = 20", "unknown field `tick_rat`"),
        ("tick_rate = 0", "`tick_rate` must be from"),
        ("\n\nmax_clients = 'many'", "line 3"),
        ("grace = nan", "`grace` must be a number of seconds"),
        ("script_seconds = 0", "`script_seconds` must be"),
        ("certificate = 'absent.pem'", "absent.pem"),
        ("certificate_key = 'key.pem'", "`certificate_key` needs `certificate`"),
        ("certificate = 'a'\nidentity = 'b'", "not both"),
        ("trust_proxies = ['nearby']", "invalid IP address"),
        ("token_key = 'absent.pub'", "absent.pub"),
    ] {
        fs::write(folder.path().join("s.toml"), settings).unwrap();
        let (is_fine, _, errors) = run(&folder, "serve m --settings s.toml --seconds 0");
        assert!(!is_fine && errors.contains(words), "{settings}: {errors}");
    }
    assert!(run(&folder, "simulate m --seconds 0.1 --rtt 5000").2.contains("no client had joined"));
    assert!(run(&folder, "simulate m --loss 101").2.contains("from 0 to 90"));
    assert!(run(&folder, "simulate m m").2.contains("two mods are named \"m\""));
    assert!(run(&folder, "simulate absent").2.contains("cannot load the mod in \"absent\""));
}

#[cfg(unix)]
#[test]
fn two_join_processes_play_on_a_lua_server_over_quic_and_hear_it_stop() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    for name in ["hello", "changed/hello", "other"] {
        run(folder, &format!("new {name}"));
    }
    fs::write(folder.join("changed/hello/modmain.lua"), "").unwrap();
    fs::write(folder.join("s.toml"), "\u{feff}password = 'swordfish'\r\ntick_rate = 60\r\n").unwrap();
    let mut server = Running::start(folder, "serve hello --settings s.toml");
    let address = server.after("join at ");
    assert!(server.after("inspector: ").starts_with("http://127.0.0.1:"));

    let mut first = Running::start(folder, &format!("join {address} hello --password swordfish"));
    first.after("[client 1] Player 1's waves: 1");
    let mut second = Running::start(folder, &format!("join {address} hello --password swordfish"));
    second.after("[client 2] Player 1's waves: ");
    first.after("[client 1] Player 2's waves: ");

    for (flags, words) in [
        ("hello", "needs a password"),
        ("other --password swordfish", "the server runs the mod \"hello\""),
        ("changed/hello --password swordfish", "of the mod \"hello\", and this client has"),
    ] {
        let (is_fine, _, errors) = run(folder, &format!("join {address} {flags} --seconds 60"));
        assert!(!is_fine && errors.contains(words), "{flags}: {errors}");
    }
    assert!(run(folder, &format!("schema {address} --password swordfish")).1.contains("net_ushortint:waves"));

    for (signal, process) in [("-INT", &mut second), ("-TERM", &mut server)] {
        send_signal(signal, process.0.id());
        assert!(process.0.wait().unwrap().success());
    }
    first.after("the server has stopped");
    assert!(first.0.wait().unwrap().success());
}

/// By the shell's own `kill`, since a small system has no such program.
#[cfg(unix)]
fn send_signal(signal: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill {signal} {process}")]).status().unwrap().success());
}
