//! What the bots saw, together.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::bot::Seen;
use crate::mods::escape;

#[derive(Debug, Serialize)]
pub(super) struct Report {
    clients: usize,
    seconds: f64,
    joined: usize,
    loaded: usize,
    interruptions: u64,
    calls_dropped: u64,
    script_errors: u64,
    /// How often this program fell a whole frame behind.
    late_frames: u64,
    /// How many failed, by reason.
    pub(super) failures: BTreeMap<String, usize>,
    /// Each over the bots that loaded.
    #[serde(flatten)]
    figures: BTreeMap<&'static str, Option<Spread>>,
}

#[derive(Debug, Serialize)]
struct Spread {
    least: f64,
    median: f64,
    most: f64,
}

type Figure = (&'static str, &'static str, fn(&Seen) -> f64);

const FIGURES: [Figure; 7] = [
    ("entities", "entities at the end", |seen| seen.entities as f64),
    ("load_ms", "ms to load", |seen| seen.loading.unwrap_or_default().as_secs_f64() * 1e3),
    ("round_trip_ms", "ms round trip", |seen| seen.stats.round_trip.as_secs_f64() * 1e3),
    ("longest_silence_ms", "ms of longest silence", |seen| seen.silence.as_secs_f64() * 1e3),
    ("packets_per_second", "packets a second down", |seen| {
        seen.stats.datagrams_received as f64 / seen.played.as_secs_f64()
    }),
    ("kbit_down", "kbit/s down", |seen| seen.stats.bytes_received as f64 / 125.0 / seen.played.as_secs_f64()),
    ("kbit_up", "kbit/s up", |seen| seen.stats.bytes_sent as f64 / 125.0 / seen.played.as_secs_f64()),
];

impl Report {
    pub(super) fn new(clients: usize, time: Duration, all: Vec<Seen>, late_frames: u64, script_errors: u64) -> Report {
        let loaded = || all.iter().filter(|seen| seen.loading.is_some());
        let spread = |figure: fn(&Seen) -> f64| {
            let mut values: Vec<_> = loaded().map(figure).collect();
            values.sort_by(f64::total_cmp);
            Some(Spread { least: *values.first()?, median: values[values.len() / 2], most: *values.last()? })
        };
        let mut failures = BTreeMap::new();
        for seen in (0..clients).map(|bot| all.get(bot)) {
            let unloaded = seen.is_none_or(|seen| seen.loading.is_none()).then(|| {
                format!(
                    "the time was up before {}",
                    if seen.is_some_and(|seen| seen.has_joined) { "it had loaded" } else { "the server answered" }
                )
            });
            seen.and_then(|seen| seen.failure.clone())
                .or(unloaded)
                .into_iter()
                .for_each(|why| *failures.entry(why).or_default() += 1);
        }
        Report {
            clients,
            seconds: time.as_secs_f64(),
            joined: all.iter().filter(|seen| seen.has_joined).count(),
            loaded: loaded().count(),
            interruptions: all.iter().map(|seen| seen.interruptions).sum(),
            calls_dropped: all.iter().map(|seen| seen.stats.calls_dropped).sum(),
            script_errors,
            late_frames,
            failures,
            figures: FIGURES.iter().map(|(key, _, figure)| (*key, spread(*figure))).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { clients, seconds, joined, loaded, interruptions, calls_dropped, script_errors, .. } = self;
        write!(f, "In {seconds:.1} s, {joined} of {clients} bots joined and {loaded} loaded. ")?;
        write!(f, "Interruptions: {interruptions}. Dropped calls: {calls_dropped}. Script errors: {script_errors}.")?;
        if *loaded > 0 {
            write!(f, "\n\n{:22}{:>10}{:>10}{:>10}", "Each bot's", "least", "median", "most")?;
        }
        for (key, title, _) in FIGURES {
            if let Some(Spread { least, median, most }) = &self.figures[key] {
                write!(f, "\n{title:22}{least:10.1}{median:10.1}{most:10.1}")?;
            }
        }
        if self.late_frames > 0 {
            write!(f, "\nThe bots' own frames were late {} times, which adds to these times.", self.late_frames)?;
        }
        self.failures.iter().try_for_each(|(why, count)| write!(f, "\n{count} failed: {}", escape(why)))
    }
}
