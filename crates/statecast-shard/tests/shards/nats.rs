//! The same game on a real `nats-server`.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use statecast_shard::{Cluster, ErrorKind, NatsSettings, Published, ShardEvent, ToShards};

use crate::calls::{assert_clashes_are_refused, join, tell};
use crate::realm::Realm;

struct Nats {
    child: Option<Child>,
    port: u16,
    folder: tempfile::TempDir,
}

impl Nats {
    fn new() -> Nats {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Nats { child: None, port, folder: tempfile::tempdir().unwrap() }
    }

    fn start(&mut self, arguments: &[&str]) -> &mut Nats {
        let programs =
            std::env::var("NATS_SERVER").into_iter().chain(["nats-server".into(), "/usr/sbin/nats-server".into()]);
        let spawn = |program| {
            let mut command = Command::new(program);
            command
                .args(["--addr", "127.0.0.1", "--port", &self.port.to_string(), "--store_dir", "store"])
                .args(arguments);
            command.current_dir(self.folder.path()).stderr(Stdio::null()).spawn().ok()
        };
        self.child = Some(programs.into_iter().find_map(spawn).expect("`cargo xtask test` installs nats-server"));
        let start = Instant::now();
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            assert!(start.elapsed() < Duration::from_secs(60), "nats-server did not start");
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    fn kill(&mut self) {
        self.child.take().into_iter().for_each(|mut child| _ = child.kill().and_then(|()| child.wait()));
    }

    fn settings(&self, login: &str) -> NatsSettings {
        NatsSettings::new(&format!("nats://{login}127.0.0.1:{}", self.port))
    }

    fn cluster(&self) -> Cluster {
        Cluster::nats(self.settings(""))
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.kill();
    }
}

fn running() -> Nats {
    let mut nats = Nats::new();
    nats.start(&["--jetstream"]);
    nats
}

#[test]
fn d22_players_calls_and_mirrors_cross_nats() {
    let nats = running();
    let mut realm = Realm::on(nats.cluster(), 3);
    let (ann, pawn) = realm.log_in("ann.*.>", "surface");
    let clock = realm.node("sky").spawn("noon");
    realm.node("sky").server.world_mut().insert(clock, Published).unwrap();
    realm.until("it has gone", |realm| {
        _ = realm.node("surface").hand_over(pawn, "caves");
        realm.homes(pawn) == ["caves"]
    });
    realm.until_playing(ann, pawn, "caves");
    assert_eq!(realm.log_in("ann.*.>", "sky").1, pawn);
    tell(&mut realm, "sky", ToShards::All, "rain");
    realm.settle();
    realm.until("the clock is everywhere", |realm| realm.homes(clock).len() == 3);
    assert!(realm.nodes.values().all(|node| node.diary() == ["sky: rain"]));
    let listed = nats.cluster().shards().unwrap().into_iter().map(|shard| shard.address.unwrap());
    assert_eq!(listed.collect::<Vec<_>>(), ["caves", "sky", "surface"]);
    assert_eq!(Cluster::nats(nats.settings("").game("other")).shards(), Ok(Vec::new()));
}

#[test]
fn d15_nats_keeps_a_call_for_a_shard_that_starts_after_its_sender_has_stopped() {
    let nats = running();
    let mut realm = Realm::on(nats.cluster(), 1);
    tell(&mut realm, "surface", ToShards::One("caves"), "farewell");
    realm.run(3);
    realm.kill("surface");
    realm.start("caves");
    realm.until("it has run", |realm| realm.node("caves").diary() == ["surface: farewell"]);
}

#[test]
fn c12_losing_nats_with_all_that_it_stored_loses_nothing() {
    let mut nats = running();
    let mut realm = Realm::on(nats.cluster(), 2);
    nats.kill();
    (0..3).for_each(|word| tell(&mut realm, "surface", ToShards::One("caves"), word));
    let has_failed =
        |event: &ShardEvent| matches!(event, ShardEvent::Failed(error) if error.kind() == ErrorKind::Unreachable);
    realm.until("the loss is told", |realm| realm.node("surface").events.iter().any(has_failed));
    std::fs::remove_dir_all(nats.folder.path().join("store")).unwrap();
    nats.start(&["--jetstream"]);
    realm.settle();
    assert_eq!(realm.node("caves").diary(), ["surface: 0", "surface: 1", "surface: 2"]);
}

#[test]
fn l8_nats_refuses_a_shard_whose_origin_or_name_is_anothers() {
    assert_clashes_are_refused(&running().cluster());
}

#[test]
fn c5_nats_refuses_a_shard_that_has_handed_over_and_comes_with_another_save() {
    let nats = running();
    crate::calls::assert_ids_are_not_issued_again(nats.cluster());
}

#[test]
fn nonsense_on_a_shards_subjects_is_reported_and_harms_nothing() {
    let nats = running();
    let mut realm = Realm::on(nats.cluster(), 2);
    let mut socket = TcpStream::connect(("127.0.0.1", nats.port)).unwrap();
    let publish = |subject| format!("PUB statecast.game.{subject} 4\r\n\x7f???\r\n");
    let words = ["notice.caves", "letter.caves", "all.shards"].map(publish).concat();
    std::io::Write::write_all(&mut socket, format!("CONNECT {{}}\r\n{words}").as_bytes()).unwrap();
    let is_dropped =
        |event: &&ShardEvent| matches!(event, ShardEvent::Failed(error) if error.to_string().contains("dropped"));
    realm.until("all are told of", |realm| realm.node("caves").events.iter().filter(is_dropped).count() == 3);
    tell(&mut realm, "surface", ToShards::One("caves"), "sense");
    realm.settle();
    assert_eq!(realm.node("caves").diary(), ["surface: sense"]);
}

#[test]
fn a_server_that_is_absent_or_lacks_jetstream_is_named() {
    let mut nats = Nats::new();
    let error = join(&Cluster::nats(nats.settings("ann:secret@")), "surface", 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(error.to_string().contains(&format!("127.0.0.1:{}", nats.port)) && !error.to_string().contains("secret"));
    let error = nats.start(&[]).cluster().shards().unwrap_err();
    assert!(error.to_string().contains("JetStream"), "{error}");
}

#[test]
fn a_password_or_a_token_goes_in_the_url() {
    for (arguments, login) in
        [(&["--user", "ann", "--pass", "p@ss"][..], "ann:p%40ss@"), (&["--auth", "sesame"], "sesame@")]
    {
        let mut nats = Nats::new();
        nats.start(&[arguments, &["--jetstream"]].concat());
        join(&Cluster::nats(nats.settings(login)), "surface", 1).unwrap();
        let error = join(&nats.cluster(), "surface", 1).unwrap_err();
        assert!(error.to_string().contains("authorization"), "{error}");
    }
}

#[test]
fn an_nkey_logs_in() {
    let (mut nats, key) = (Nats::new(), nkeys::KeyPair::new_user());
    let [config, seed] = ["nats.conf", "seed"].map(|name| nats.folder.path().join(name));
    std::fs::write(config, format!("authorization {{ users = [{{ nkey: {} }}] }}", key.public_key())).unwrap();
    std::fs::write(&seed, key.seed().unwrap() + "\n").unwrap();
    nats.start(&["--jetstream", "--config", "nats.conf"]);
    join(&Cluster::nats(nats.settings("").nkey(seed)), "surface", 1).unwrap();
    assert_eq!(join(&nats.cluster(), "surface", 1).unwrap_err().kind(), ErrorKind::Unreachable);
}

#[test]
fn tls_checks_both_ends() {
    let (mut nats, made) = (Nats::new(), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let [certificate, key] = ["cert.pem", "key.pem"].map(|name| nats.folder.path().join(name));
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    nats.start(&[
        "--jetstream",
        "--tlsverify",
        "--tlscert",
        "cert.pem",
        "--tlskey",
        "key.pem",
        "--tlscacert",
        "cert.pem",
    ]);
    let plain = nats.settings("");
    for lacking in [plain.clone(), plain.clone().roots(&certificate), plain.clone().certificate(&certificate, &key)] {
        assert_eq!(join(&Cluster::nats(lacking), "surface", 1).unwrap_err().kind(), ErrorKind::Unreachable);
    }
    join(&Cluster::nats(plain.roots(&certificate).certificate(&certificate, &key)), "surface", 1).unwrap();
}
