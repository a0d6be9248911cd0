//! `statecast serve --shard` and `statecast shards`, over a real `nats-server`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::{EXAMPLES, Running, program, run};

/// A server on a port of its own choosing, and a folder with the `caves` example in it.
struct Nats {
    child: Child,
    url: String,
    folder: tempfile::TempDir,
}

impl Nats {
    fn start(flags: &[&str]) -> Nats {
        let folder = tempfile::tempdir().unwrap();
        symlink(format!("{EXAMPLES}/caves"), folder.path().join("caves")).unwrap();
        let spawn = |program: String| {
            let mut command = Command::new(program);
            command.args(["--jetstream", "--addr", "127.0.0.1", "--port", "-1", "--store_dir", "store"]).args(flags);
            command.current_dir(&folder).stderr(Stdio::piped()).spawn().ok()
        };
        let programs = std::env::var("NATS_SERVER").into_iter();
        let child = programs.chain(["nats-server".into(), "/usr/sbin/nats-server".into()]).find_map(spawn);
        let mut child = child.expect("`cargo xtask test` installs nats-server");
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = log.find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned()));
        std::thread::spawn(|| log.for_each(drop));
        Nats { child, url: format!("nats://{}", address.expect("nats-server did not start")), folder }
    }

    /// With its join address.
    fn serve(&self, name: &str) -> (Running, String) {
        let line = format!("serve caves --shard {name} --save {name}.save --nats {}", self.url);
        let mut shard = Running::start(self.folder.path(), &line);
        let address = shard.after("join at ");
        (shard, address)
    }

    fn run(&self, line: &str) -> (bool, String, String) {
        run(&self.folder, &format!("{line} --nats {}", self.url))
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn d15_d22_a_joined_player_is_refused_then_migrates_between_two_processes_on_nats_and_all_shards_hear() {
    let nats = Nats::start(&[]);
    let (mut surface, address) = nats.serve("surface");
    let mut player = Running::start(nats.folder.path(), &format!("join {address} caves"));
    player.after("Climbs: 0, height: 0");
    assert!(player.after("You cannot climb: ").contains("no shard of that name is running"));

    let (mut caves, address) = nats.serve("caves");
    assert_eq!(player.after("moving to "), address);
    player.after("Climbs: 1, height: -50");
    player.after("You are in the caves, and came from the surface");
    for shard in [&mut surface, &mut caves] {
        shard.after("Player 1 has reached the caves");
    }
    player.after("Climbs: 2, height: 0");
    player.stop();
}

#[test]
fn shards_lists_those_that_run_on_nats_and_a_clashing_origin_or_name_is_refused() {
    let nats = Nats::start(&[]);
    assert_eq!(nats.run("shards").1, "no shard is running\n");
    let ((_surface, _), (_caves, address)) = (nats.serve("surface"), nats.serve("caves"));
    let listed: Value = serde_json::from_str(&nats.run("shards --json").1).unwrap();
    assert_eq!([&listed[0]["name"], &listed[0]["address"], &listed[1]["name"]], ["caves", &address, "surface"]);
    assert!(nats.run("shards").1.lines().any(|line| line.starts_with("caves") && line.ends_with(&address)));
    assert_eq!(nats.run("shards --json --game other").1, "[]\n");

    let origin = &listed[0]["origin"];
    for (flags, words) in [
        (format!("--shard sky --origin {origin}"), format!("id origin {origin} is that of shard \"caves\"")),
        ("--shard caves".into(), "a shard named \"caves\" is running already".into()),
        (String::new(), "`--nats` needs `--shard NAME`".into()),
    ] {
        let (is_fine, _, errors) = nats.run(&format!("serve caves --seconds 0 {flags}"));
        assert!(!is_fine && errors.contains(&words), "{flags}: {errors}");
    }
}

#[test]
fn the_nats_tools_environment_variables_log_in() {
    let nats = Nats::start(&["--user", "ann", "--pass", "p@ss:w/rd"]);
    let is_let_in = |password| {
        let variables = [("NATS_URL", nats.url.as_str()), ("NATS_USER", "ann"), ("NATS_PASSWORD", password)];
        let output = program(&nats.folder, "shards").envs(variables).output().unwrap();
        assert!(!String::from_utf8_lossy(&output.stderr).contains(password));
        output.status.success()
    };
    assert!(is_let_in("p@ss:w/rd") && !is_let_in("swordfish"));
    assert!(nats.run("shards --nats-creds absent.creds").2.contains("absent.creds"));
}
