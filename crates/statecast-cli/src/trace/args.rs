use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ValueEnum, value_parser};
use serde::Serialize;
use statecast_sim::{LinkSettings, LinkTrace};

use crate::input;

#[derive(Debug, clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Args {
    /// A table of tick, entity, x, y and, if you have them, z and yaw, in metres and radians; plain or gzip
    pub(super) file: PathBuf,
    /// The trace's ticks per second
    #[arg(long, value_name = "HZ", value_parser = within(0.1..=1000.0))]
    pub(super) rate: f64,
    /// How many clients watch, each on its own link
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=4096))]
    pub(super) clients: u16,
    /// The round trip [default: 100, or 0 with --link]
    #[arg(long, value_name = "MS", value_parser = within(0.0..=10_000.0))]
    rtt: Option<f64>,
    /// Delays each datagram by up to this much more
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = within(0.0..=10_000.0))]
    pub(super) jitter: f64,
    /// The share of datagrams lost each way, while the trace plays
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = percent)]
    pub(super) loss: f64,
    /// Adds recorded round trips: rows of send time, receive time and round trip, in ms; plain or gzip
    #[arg(long, value_name = "FILE")]
    pub(super) link: Option<PathBuf>,
    /// What carries the datagrams
    #[arg(long, value_enum, default_value_t = Transport::Sim)]
    pub(super) transport: Transport,
    /// Stops after this many ticks
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub(super) ticks: Option<u64>,
    /// Chooses the losses and the jitter
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) seed: u64,
    /// Writes each state that the first client applied, as a trace; gzip if the name ends in .gz
    #[arg(long, value_name = "FILE")]
    pub(super) dump: Option<PathBuf>,
    /// Records the server's world to a new file, for `statecast replay` and `statecast export`
    #[arg(long, value_name = "FILE")]
    pub(super) record: Option<PathBuf>,
    /// Prints the result as JSON
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Transport {
    /// Simulated links
    Sim,
    /// The same links, then encrypted sockets on loopback
    Quic,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Transport::Sim => "simulated links",
            Transport::Quic => "QUIC on loopback",
        })
    }
}

impl Args {
    pub(super) fn rtt(&self) -> f64 {
        self.rtt.unwrap_or(if self.link.is_some() { 0.0 } else { 100.0 })
    }

    /// Each direction of each client's link.
    pub(super) fn link_settings(&self) -> Result<LinkSettings> {
        let ms = |ms: f64| Duration::from_micros((ms * 1000.0).round() as u64);
        let settings = LinkSettings::default().delay(ms(self.rtt() / 2.0)).jitter(ms(self.jitter));
        let settings = settings.loss(self.loss / 100.0);
        let Some(path) = &self.link else { return Ok(settings) };
        let recorded = input::read(path).and_then(|text| Ok(LinkTrace::parse(&String::from_utf8_lossy(&text))?));
        Ok(settings.recorded(recorded.with_context(|| format!("cannot read the link recording {path:?}"))?))
    }
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("give a number from {} to {}, such as 12.5", range.start(), range.end()))
    }
}

fn percent(text: &str) -> Result<f64, String> {
    within(0.0..=99.0)(text.trim_end_matches('%'))
}
