//! Every flag, on the shipped sample and on small files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::program::{clean_run, command, compare, kbit, refusal, rows};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/skirmish.csv");

fn sample(flags: &str) -> Value {
    clean_run(&mut command(SAMPLE, &format!("--rate 20 {flags}")))
}

fn file(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    path
}

#[test]
fn the_json_describes_the_trace_and_accounts_for_every_bit() {
    let report = sample("");
    assert_eq!((&report["ticks"], &report["appearances"]), (&200.into(), &19.into()));
    assert!(report["states_checked"].as_u64().unwrap() >= rows(SAMPLE).len() as u64);
    assert!(report["server_ms_per_tick"].as_f64().unwrap() > 0.0);
    assert!(report["upstream_kbit_per_client"].as_f64().unwrap() > 0.0);
    let parts = report["breakdown"].as_array().unwrap();
    for name in ["headers", "ids", "masks", "spawns", "position", "yaw"] {
        assert!(parts.iter().any(|part| part["name"] == name && part["kbit"].as_f64().unwrap() > 0.0), "{name}");
    }
    let sum: f64 = parts.iter().map(|part| part["kbit"].as_f64().unwrap()).sum();
    assert!((sum - kbit(&report)).abs() < 1e-9);
}

#[test]
fn the_text_gives_the_same_cost_as_the_json() {
    let text = String::from_utf8(command(SAMPLE, "--rate 20").output().unwrap().stdout).unwrap();
    for words in [&format!("{:.2} kbit/s", kbit(&sample(""))), "GB per player-hour", "ms per tick", "0 violations"] {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }
}

#[test]
fn c11_a_seed_repeats_its_run_on_either_transport() {
    let cost = |flags| kbit(&sample(&format!("--clients 3 --loss 20 --jitter 40 {flags}")));
    assert_eq!(cost("--seed 1"), cost("--seed 1 --transport quic"));
    assert_ne!(cost("--seed 1"), cost("--seed 2"));
}

#[test]
fn the_cost_is_per_client_and_grows_with_any_kind_of_delay() {
    let folder = tempdir().unwrap();
    let near = kbit(&sample("--rtt 10"));
    assert!((kbit(&sample("--rtt 10 --clients 8")) / near - 1.0).abs() < 0.02);
    assert!(kbit(&sample("--rtt 10 --jitter 400")) > near * 1.05);
    let far = kbit(&sample("--rtt 600"));
    assert!(far > near * 1.05);
    let link = file(&folder, "link.txt", "sent received delay\n0 600 600\n");
    assert_eq!(kbit(&clean_run(command(SAMPLE, "--rate 20 --transport quic --link").arg(link))), far);
}

#[test]
fn ticks_cuts_a_trace_short_but_never_extends_it() {
    assert_eq!(sample("--ticks 50")["ticks"], 50);
    assert_eq!(sample("--ticks 5000")["ticks"], 200);
}

#[test]
fn c2_a_dump_is_the_whole_trace_without_loss_and_a_true_part_of_it_with_loss() {
    let folder = tempdir().unwrap();
    for (flags, name, loss) in [("", "all.csv", 0.0), ("--loss 30% --clients 2", "part.csv.gz", 0.3)] {
        let dump = file(&folder, name, "an older and longer file\n".repeat(10_000));
        clean_run(command(SAMPLE, &format!("--rate 20 {flags} --dump")).arg(&dump));
        let shares = compare(&dump, Path::new(SAMPLE));
        assert_eq!(shares.all == 1.0, loss == 0.0);
        assert!((shares.moving - (1.0 - loss)).abs() < 0.1, "{flags}: {}", shares.moving);
        clean_run(&mut command(&dump, "--rate 20"));
    }
}

#[test]
fn a_spreadsheet_export_comes_back_with_its_own_ticks_and_names() {
    let folder = tempdir().unwrap();
    let text = "\u{feff}Match 3\r\n\r\nY; X ;Team;Entity;Tick\r\n2;3463461,164;a;Müller, T.;-1\r\n\
                -2,5;1;a;Müller, T.;-2\r\n7;7;b;ball;3\r\n";
    let dump = folder.path().join("dump.csv");
    let report = clean_run(command(file(&folder, "export.txt", text), "--rate 10 --dump").arg(&dump));
    assert_eq!((&report["ticks"], report["notes"].as_array().unwrap().len()), (&6.into(), 2));
    let expected = "tick,entity,x,y,z,yaw\n-2,\"Müller, T.\",1.00,-2.50,0.00,0.00000\n\
                    -1,\"Müller, T.\",3463461.16,2.00,0.00,0.00000\n3,ball,7.00,7.00,0.00,0.00000\n";
    assert_eq!(fs::read_to_string(dump).unwrap(), expected);
}

#[test]
fn the_extremes_of_every_value_and_flag_replicate() {
    let folder = tempdir().unwrap();
    let text = "tick,entity,x,y,z,yaw\n0,a,1e7,-1e7,0.005,1e7\n1,a,-1e7,1e7,-0.005,-3.14159\n900,a,0,0,0,3.1416\n";
    let trace = file(&folder, "far.csv", text);
    for flags in
        ["--rate 0.1 --rtt 0", "--rate 1000 --rtt 10000 --jitter 10000", "--rate 30 --loss 99", "--rate 9 --ticks 5"]
    {
        clean_run(&mut command(&trace, flags));
    }
}

#[test]
fn a_bad_file_is_named_with_the_place_and_cause() {
    let folder = tempdir().unwrap();
    let bad = file(&folder, "bad.csv", "tick,entity,x,y\n0,a,1,2\n1,a,NaN,2\n");
    let message = refusal(&mut command(&bad, "--rate 20 --json"));
    assert!(message.contains("bad.csv\": line 3, column 3 (x): \"NaN\" is not a finite number"), "{message}");
    assert!(refusal(&mut command(folder.path().join("absent.csv"), "--rate 20")).contains("absent.csv"));
    let link = file(&folder, "link.txt", "a b c\n1 2 x\n");
    let message = refusal(command(SAMPLE, "--rate 20 --link").arg(link));
    assert!(message.contains("link.txt\": line 2, column 3 (round trip)"), "{message}");
}

#[test]
fn a_bad_flag_is_named() {
    for flag in ["--rate 0", "--rate NaN", "--loss 100", "--rtt -1", "--jitter inf", "--clients 0", "--ticks 0"] {
        let rate = if flag.starts_with("--rate") { "" } else { "--rate 20" };
        let message = refusal(&mut command(SAMPLE, &format!("{rate} {flag}")));
        assert!(message.contains(&format!("for '{}", flag.split(' ').next().unwrap())), "{message}");
    }
}

#[test]
fn a_dump_never_overwrites_an_input() {
    let folder = tempdir().unwrap();
    let text = "tick,entity,x,y\n0,a,1.234,2\n";
    let trace = file(&folder, "trace.csv", text);
    let message = refusal(command(&trace, "--rate 20 --dump").arg(folder.path().join("./trace.csv")));
    assert!(message.contains("would overwrite an input"), "{message}");
    assert_eq!(fs::read_to_string(trace).unwrap(), text);
}
