//! What can be typed while a replay runs.

use std::str::FromStr;

use statecast::Tick;
use statecast_save::Recording;

pub(super) const HELP: &str = "While it runs, type: pause, play, speed 2, seek 300 (a tick), seek 90s, status or quit";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    Pause,
    Play,
    Speed(f64),
    Seek(Place),
    Status,
    Quit,
}

impl FromStr for Order {
    type Err = String;

    fn from_str(line: &str) -> Result<Order, String> {
        match line.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
            ["pause"] => Ok(Order::Pause),
            ["play"] => Ok(Order::Play),
            ["speed", times] => times
                .trim_end_matches('x')
                .parse()
                .map(Order::Speed)
                .map_err(|_| "give a speed such as 2 or 0.5".into()),
            ["seek", place] => place.parse().map(Order::Seek),
            ["status"] => Ok(Order::Status),
            ["quit" | "exit"] => Ok(Order::Quit),
            _ => Err(format!("{:?} is not a command. {HELP}", line.trim())),
        }
    }
}

/// A point in a recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Tick(Tick),
    /// From its start.
    Seconds(f64),
}

impl Place {
    pub(super) fn tick(self, recording: &Recording) -> Tick {
        match self {
            Place::Tick(tick) => tick,
            Place::Seconds(seconds) => {
                let ticks = (seconds * recording.tick_rate()).round() as u64;
                Tick::new(recording.ticks().start().get().saturating_add(ticks))
            }
        }
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Place, String> {
        let place = match text.strip_suffix('s') {
            Some(seconds) => seconds.parse().ok().filter(|seconds| *seconds >= 0.0).map(Place::Seconds),
            None => text.parse().ok().map(Tick::new).map(Place::Tick),
        };
        place.ok_or_else(|| "give a tick such as 300, or a time from the start such as 90s".into())
    }
}
