//! `statecast soak`: plays random worlds, and says how to replay each that breaks a promise.

use std::io::{ErrorKind, Write};
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use statecast_sim::{RandomWorld, Report};

use crate::progress::Progress;

/// One fault usually fails many seeds, and a few are enough to find it.
const MOST_LISTED: usize = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The seeds to play: A..B is from A up to but not including B, and A is that one alone
    #[arg(long, value_name = "A..B", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Prints the result as JSON
    #[arg(long)]
    json: bool,
    /// Prints every move and event of one seed
    #[arg(long, conflicts_with = "json")]
    story: bool,
}

fn parse_seeds(text: &str) -> Result<Range<u64>, String> {
    let number = |text: &str| {
        let parsed = text.trim().parse::<u64>().ok().filter(|number| *number < u64::MAX);
        parsed.ok_or_else(|| format!("{text:?} is not a seed; give a range of whole numbers, such as 0..2000"))
    };
    let seeds = match text.split_once("..") {
        Some((first, end)) => number(first)?..number(end)?,
        None => number(text).map(|seed| seed..seed + 1)?,
    };
    if seeds.is_empty() {
        return Err(format!("it has no seeds, since the end is left out; for one seed, give {}", seeds.start));
    }
    Ok(seeds)
}

#[derive(Debug, Default, Serialize)]
struct Summary {
    seeds: u64,
    /// How many seeds broke a promise. Each stops at its first.
    violations: u64,
    ticks: u64,
    packets: u64,
    /// The lowest seeds that did.
    failures: Vec<Failure>,
    #[serde(skip)]
    story: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Failure {
    seed: u64,
    violation: String,
    replay: String,
}

impl Summary {
    fn add(&mut self, seed: u64, report: Report) {
        self.seeds += 1;
        self.ticks += report.ticks;
        self.packets += report.packets;
        self.story.extend(report.story);
        if let Some(violation) = report.violation {
            self.violations += 1;
            let replay = format!("statecast soak --seeds {seed}..{} --story", seed + 1);
            self.failures.push(Failure { seed, violation: violation.to_string(), replay });
            self.failures.sort_by_key(|failure| failure.seed);
            self.failures.truncate(MOST_LISTED);
        }
    }

    fn text(&self) -> String {
        let Summary { seeds, violations, ticks, packets, failures, story } = self;
        let failures = failures.iter().map(|it| format!("seed {}: {}\n  replay: {}", it.seed, it.violation, it.replay));
        let total = format!("seeds: {seeds}, ticks: {ticks}, packets checked: {packets}, violations: {violations}");
        story.iter().cloned().chain(failures).chain([total]).collect::<Vec<_>>().join("\n")
    }

    fn verdict(&self) -> Result<()> {
        let Some(first) = self.failures.first() else { return Ok(()) };
        anyhow::bail!(
            "{} of {} seeds broke a promise; replay the first with `{}`",
            self.violations,
            self.seeds,
            first.replay
        )
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let total = args.seeds.end - args.seeds.start;
    ensure!(!args.story || total == 1, "--story tells of one seed, not {total}; give --seeds {}", args.seeds.start);
    let (mut summary, mut progress) = (Summary::default(), Progress::new(total, "seeds"));
    let (seeds, (sender, reports)) = (Mutex::new(args.seeds.clone()), mpsc::channel());
    let next = || seeds.lock().ok()?.next();
    thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, thread::available_parallelism().map_or(1, NonZero::get)) {
            let play = move |seed| sender.send((seed, RandomWorld::new(seed).story(args.story).run())).ok();
            scope.spawn(move || std::iter::from_fn(next).try_for_each(play));
        }
        for (seed, report) in reports {
            summary.add(seed, report);
            progress.set(summary.seeds);
        }
    });
    drop(progress);

    let text = if args.json { serde_json::to_string_pretty(&summary)? } else { summary.text() };
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot print the result"),
        _ => summary.verdict(),
    }
}

#[cfg(test)]
mod tests {
    use statecast_sim::{Promise, Violation};

    use super::*;

    #[test]
    fn a_failure_names_the_command_that_replays_it_and_fails_the_run() {
        let (mut summary, sound) = (Summary::default(), RandomWorld::new(1).run());
        summary.add(1, sound.clone());
        assert!(summary.verdict().is_ok());

        let mut broken = sound;
        broken.violation = Some(Violation::new(Promise::NeverTorn, "it reads 1, and the server had 2"));
        (10..40).rev().for_each(|seed| summary.add(seed, broken.clone()));
        let text = summary.text();
        assert!(text.starts_with("seed 10: C2 Never torn: it reads 1, and the server had 2\n"), "{text}");
        assert_eq!((summary.seeds, summary.violations, summary.failures.len()), (31, 30, MOST_LISTED));
        assert_eq!(
            summary.verdict().unwrap_err().to_string(),
            "30 of 31 seeds broke a promise; replay the first with `statecast soak --seeds 10..11 --story`"
        );
    }
}
