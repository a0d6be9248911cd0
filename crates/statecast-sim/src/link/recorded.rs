use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use statecast::Time;

const COLUMNS: [&str; 3] = ["send time", "receive time", "round trip"];
/// The latest time in a file, in ms. It leaves room for Unix time, and for sums in microseconds.
const LATEST: f64 = 1e15;
/// An hour, in ms. A longer round trip is a wrong column or a wrong unit.
const LONGEST_ROUND_TRIP: f64 = 3.6e6;

/// Round trips measured on a real link, to be played back with [`LinkSettings::recorded`](crate::LinkSettings::recorded).
///
/// The first sample is at time zero, each holds until the next, and the recording loops. Clones share their samples.
///
/// ```
/// # use std::time::Duration;
/// # use statecast::Time;
/// # use statecast_sim::LinkTrace;
/// let trace = LinkTrace::parse("sent received delay\n1000 1020 20\n1050 1350 300\n")?;
/// assert_eq!(trace.round_trip(Time::from_micros(60_000)), Duration::from_millis(300));
/// # Ok::<(), statecast_sim::LinkTraceError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct LinkTrace {
    /// Microseconds since the first sample, and the round trip. Sorted, and never empty.
    samples: Arc<[(u64, Duration)]>,
    /// The length of one loop in microseconds, at least 1.
    period: u64,
}

/// Why a text is not a [`LinkTrace`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkTraceError {
    /// No line holds a sample.
    #[error("no samples: each row should start with the send time, receive time and round trip, in ms")]
    Empty,
    /// A row cannot be read.
    #[error("line {line}, column {column} ({}): {cause}", COLUMNS[column - 1])]
    #[non_exhaustive]
    Row {
        /// Its line, from 1.
        line: usize,
        /// The column, from 1.
        column: usize,
        /// What is wrong there.
        cause: String,
    },
}

impl LinkTrace {
    /// Reads rows that start with the send time, receive time and round trip, in ms.
    ///
    /// Spaces, tabs, commas or semicolons separate the columns. Further columns, blank lines and the title and header lines
    /// are ignored, and the rows may come in any order.
    pub fn parse(text: &str) -> Result<LinkTrace, LinkTraceError> {
        let mut samples = Vec::new();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let cells = cells(line);
            let heading = samples.is_empty() && is_heading(&cells);
            if heading || cells.iter().all(|cell| cell.is_empty()) {
                continue;
            }
            let micros = |column: usize, most: f64| {
                let refuse = |cause| LinkTraceError::Row { line: index + 1, column: column + 1, cause };
                let cell = cells.get(column).filter(|cell| !cell.is_empty());
                let cell = cell.ok_or_else(|| refuse("the value is missing".into()))?;
                match number(cell) {
                    Some(ms) if (0.0..=most).contains(&ms) => Ok((ms * 1000.0).round() as u64),
                    _ => Err(refuse(format!("{:?} is not a number of ms from 0 to {most}", excerpt(cell)))),
                }
            };
            let sent = micros(0, LATEST)?;
            micros(1, LATEST)?;
            samples.push((sent, Duration::from_micros(micros(2, LONGEST_ROUND_TRIP)?)));
        }
        samples.sort_unstable();
        let (Some(&(first, _)), Some(&(last, _))) = (samples.first(), samples.last()) else {
            return Err(LinkTraceError::Empty);
        };
        // The last sample holds for as long as the others do on average.
        let mean_gap = (last - first) / (samples.len() as u64 - 1).max(1);
        Ok(LinkTrace {
            samples: samples.iter().map(|&(sent, round_trip)| (sent - first, round_trip)).collect(),
            period: last - first + mean_gap.max(1),
        })
    }

    /// The round trip at that moment.
    pub fn round_trip(&self, now: Time) -> Duration {
        let into = now.as_micros() % self.period;
        self.samples[self.samples.partition_point(|&(at, _)| at <= into) - 1].1
    }

    /// How long it plays before it loops.
    pub fn duration(&self) -> Duration {
        Duration::from_micros(self.period)
    }
}

impl fmt::Debug for LinkTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkTrace").field("samples", &self.samples.len()).field("duration", &self.duration()).finish()
    }
}

/// A row's first three cells. A comma separates only where nothing else does, since it may be a decimal comma.
fn cells(line: &str) -> Vec<&str> {
    let spaced = line.split_whitespace().count() >= 3 && line.split_whitespace().all(|c| c.matches(',').count() < 2);
    let cells: Vec<&str> = match [';', '\t'].into_iter().find(|&separator| line.contains(separator)) {
        Some(separator) => line.split(separator).collect(),
        None if spaced || !line.contains(',') => line.split_whitespace().collect(),
        None => line.split(',').collect(),
    };
    cells.into_iter().take(3).map(|cell| cell.trim().trim_end_matches(',').trim_matches('"')).collect()
}

/// A title may hold a number or a date; a row with one bad cell still has two numbers, or starts with one.
fn is_heading(cells: &[&str]) -> bool {
    cells.first().is_none_or(|cell| number(cell).is_none()) && cells.iter().filter_map(|cell| number(cell)).count() < 2
}

fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").parse().ok()
}

fn excerpt(cell: &str) -> &str {
    &cell[..cell.floor_char_boundary(40)]
}
