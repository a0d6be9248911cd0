//! Recordings of real games and links, from the folder named by `STATECAST_TRACES`.

use std::io::Write;
use std::path::PathBuf;

use crate::program::{Shares, clean_run, command, compare, kbit};

struct Trace {
    file: &'static str,
    rate: f64,
    ticks: u64,
    /// In kbit/s at 100 ms round trip: differences from one acknowledged sample, in the best fixed code for each field.
    plain_delta: f64,
    /// Likewise: the order-0 entropy of what is left after extrapolating from two acknowledged samples.
    reference: f64,
}

const TRACES: [Trace; 3] = [
    Trace { file: "quake_4on4.csv.gz", rate: 28.6, ticks: 3600, plain_delta: 12.7, reference: 9.8 },
    Trace { file: "crowd_corridor.csv.gz", rate: 25.0, ticks: 3247, plain_delta: 16.4, reference: 11.8 },
    Trace { file: "football.csv.gz", rate: 10.0, ticks: 12_000, plain_delta: 2.8, reference: 2.4 },
];

fn folder() -> Option<PathBuf> {
    let folder = std::env::var_os("STATECAST_TRACES").map(PathBuf::from);
    if folder.is_none() {
        // Written past the test harness, which hides what a passing test prints.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        writeln!(std::io::stderr(), "{test}: skipped, since STATECAST_TRACES is not set").ok();
    }
    folder
}

/// Replicates each whole trace, and checks that the client got what the link let through, all of it faithful.
fn replicate(flags: &str, link: Option<&str>, loss: f64) {
    let Some(folder) = folder() else { return };
    let scratch = tempfile::tempdir().unwrap();
    let dump = scratch.path().join("dump.csv");
    for trace in TRACES {
        let file = folder.join(trace.file);
        let mut command = command(&file, &format!("--rate {} --loss {loss} {flags}", trace.rate));
        if let Some(link) = link {
            command.arg("--link").arg(folder.join(link));
        }
        assert_eq!(clean_run(command.arg("--dump").arg(&dump))["ticks"], trace.ticks);
        let Shares { all, moving } = compare(&dump, &file);
        assert!((moving - (1.0 - loss / 100.0)).abs() < 0.03, "{}: {moving} of the moves arrived", trace.file);
        assert!(loss > 0.0 || all == 1.0, "{}: {all} of the rows arrived", trace.file);
    }
}

#[test]
fn c1_c2_c4_real_traces_replicate_on_simulated_links() {
    replicate("--rtt 100", None, 0.0);
}

#[test]
fn c1_c2_c4_real_traces_replicate_over_quic() {
    replicate("--rtt 100 --transport quic", None, 0.0);
}

#[test]
fn c1_c2_c4_real_traces_replicate_at_20_percent_loss() {
    replicate("--rtt 100 --jitter 20 --clients 3", None, 20.0);
}

#[test]
fn c1_c2_c4_real_traces_replicate_on_the_weak_5g_link() {
    replicate("", Some("link_5g_weak.txt.gz"), 0.0);
}

#[test]
fn c1_c2_c4_real_traces_replicate_over_quic_on_the_weak_5g_link_at_20_percent_loss() {
    replicate("--transport quic", Some("link_5g_weak.txt.gz"), 20.0);
}

#[test]
fn real_traces_cost_at_most_a_quarter_more_than_plain_deltas() {
    let Some(folder) = folder() else { return };
    for Trace { file, rate, plain_delta, .. } in TRACES {
        let kbit = kbit(&clean_run(&mut command(folder.join(file), &format!("--rate {rate} --rtt 100"))));
        assert!(kbit <= 1.25 * plain_delta, "{file}: {kbit} kbit/s, against {plain_delta} for plain deltas");
    }
}

#[test]
fn real_traces_cost_at_most_15_percent_more_than_the_reference_and_30_percent_more_again_at_5_percent_loss() {
    let Some(folder) = folder() else { return };
    for Trace { file, rate, reference, .. } in TRACES {
        let [clean, lossy] = [0, 5].map(|loss| {
            kbit(&clean_run(&mut command(folder.join(file), &format!("--rate {rate} --rtt 100 --loss {loss}"))))
        });
        assert!(clean <= 1.15 * reference, "{file}: {clean} kbit/s, against a reference of {reference}");
        assert!(lossy <= 1.3 * clean, "{file}: {lossy} kbit/s at 5% loss, against {clean} with none");
    }
}
