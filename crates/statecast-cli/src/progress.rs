//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const LOG_EVERY: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(crate) struct Progress {
    bar: ProgressBar,
    total: u64,
    unit: &'static str,
    /// When the last line was written, or the run began. `None` on a terminal.
    logged: Option<Instant>,
}

impl Progress {
    pub(crate) fn new(total: u64, unit: &'static str) -> Progress {
        let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} {msg}, {eta} left");
        let bar = ProgressBar::new(total).with_style(style.expect("the template is valid"));
        let logged = (!std::io::stderr().is_terminal()).then(Instant::now);
        Progress { bar: bar.with_message(unit).with_finish(ProgressFinish::AndClear), total, unit, logged }
    }

    pub(crate) fn set(&mut self, done: u64) {
        self.bar.set_position(done);
        if let Some(line) = self.line(done, Instant::now()) {
            // A closed log is no reason to stop the run.
            writeln!(std::io::stderr(), "{line}").ok();
        }
    }

    fn line(&mut self, done: u64, now: Instant) -> Option<String> {
        *self.logged.as_mut().filter(|logged| now - **logged >= LOG_EVERY)? = now;
        Some(format!("{done} of {} {}", self.total, self.unit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gets_a_line_only_every_few_seconds() {
        let start = Instant::now();
        let mut progress = Progress { bar: ProgressBar::hidden(), total: 8, unit: "ticks", logged: Some(start) };
        let lines = (0..8).filter_map(|second| progress.line(second, start + Duration::from_secs(second)));
        assert_eq!(Vec::from_iter(lines), ["3 of 8 ticks", "6 of 8 ticks"]);
    }
}
