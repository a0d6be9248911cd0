//! Times a server's ticks in like worlds that take turns, so that the machine's load falls on all alike.

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use statecast_inspect::Inspector;
use statecast_sim::Probe;

use crate::Outcome;
use crate::game::Meadow;

const SHEPHERDS: usize = 16;
const WARM_UP: usize = 200;
const TICKS: usize = 2000;

/// What each world's page keeps asking for, if it has an inspector.
const CASES: [(&str, Option<&[&str]>); 5] = [
    ("no inspector", None),
    ("no inspector, again", None),
    ("closed", Some(&[])),
    ("open on Traffic", Some(&["history"])),
    ("open on World, searching", Some(&["status", "map?client=1&q=sheep", "entities?client=1&q=sheep"])),
];

#[derive(Default)]
struct Stopwatch(Vec<Duration>);

impl Probe for Stopwatch {
    fn server_work(&mut self, work: impl FnOnce()) {
        let start = Instant::now();
        work();
        self.0.last_mut().into_iter().for_each(|time| *time += start.elapsed());
    }
}

/// Asks until the server is gone. A map is asked for again at once, which is more often than the page would.
fn keep_asking(url: &str, question: &str) -> io::Result<()> {
    let (host, token) = url.trim_start_matches("http://").split_once('/').unwrap_or_default();
    loop {
        let mut stream = TcpStream::connect(host)?;
        stream.write_all(format!("GET /{token}api/{question} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes())?;
        io::copy(&mut stream, &mut io::sink())?;
        std::thread::sleep(Duration::from_millis(if question.starts_with("map") { 0 } else { 200 }));
    }
}

pub(crate) fn report(size: usize) -> Outcome {
    let mut worlds = Vec::new();
    for (_, questions) in CASES {
        let mut meadow = Meadow::new(size, SHEPHERDS)?;
        if let Some(questions) = questions {
            let inspector = Inspector::attach(meadow.sim.server_mut(), 0)?;
            for question in questions {
                let inspector = inspector.clone();
                std::thread::spawn(move || keep_asking(inspector.url(), question));
            }
        }
        worlds.push((meadow, Stopwatch::default()));
    }
    for tick in 0..WARM_UP + TICKS {
        for turn in 0..CASES.len() {
            let (meadow, stopwatch) = &mut worlds[(tick + turn) % CASES.len()];
            meadow.play(tick as u64)?;
            stopwatch.0.push(Duration::ZERO);
            meadow.sim.step_with(stopwatch);
        }
    }
    println!("{size} entities and {SHEPHERDS} clients, over {TICKS} ticks");
    let mut bare = None;
    for ((name, _), (_, Stopwatch(times))) in CASES.iter().zip(&mut worlds) {
        times[WARM_UP..].sort();
        let millis = times[WARM_UP + TICKS / 2].as_secs_f64() * 1e3;
        let bare = *bare.get_or_insert(millis);
        println!("{name:<26} median {millis:.3} ms, {:.3} times, {:+.3} ms", millis / bare, millis - bare);
    }
    Ok(())
}
