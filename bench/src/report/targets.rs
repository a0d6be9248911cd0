//! statecast's targets, and how a run stands against them. Timings vary between machines, so they are ratios.

use super::{
    Row,
    table::{figure, table},
};
use crate::{library::Library, workload::Workload};

/// The workload, the measure, and its first and final target.
const TARGETS: [(&str, Measure, Option<f64>, Option<f64>); 26] = [
    ("arena", Measure::Speed, Some(30.0), Some(75.0)),
    ("arena", Measure::Bits, Some(42.0), Some(22.0)),
    ("arena", Measure::PluginSpeed, Some(15.0), None),
    ("sparse", Measure::Speed, Some(300.0), Some(750.0)),
    ("sparse", Measure::Memory, Some(0.1), Some(0.05)),
    ("sparse", Measure::PluginSpeed, Some(100.0), None),
    ("idle", Measure::TimeOverSmallWorld, Some(2.0), Some(2.0)),
    ("join", Measure::Time, Some(1.0), Some(0.5)),
    ("join", Measure::Bytes, Some(0.7), Some(0.55)),
    ("world", Measure::Speed, Some(400.0), None),
    ("world", Measure::Bits, Some(60.0), Some(38.0)),
    ("world", Measure::Memory, Some(0.1), None),
    ("world", Measure::SpeedOverColyseus, None, Some(75.0)),
    ("world-threads", Measure::ThreadedSpeed, None, Some(1.4)),
    ("live-arena", Measure::TimeOverColyseus, None, Some(1.0)),
    ("live-world", Measure::TimeOverColyseus, None, Some(0.1)),
    ("arena-x10", Measure::TimeGrowth, None, Some(13.0)),
    ("arena-x10", Measure::MemoryGrowth, None, Some(11.0)),
    ("sparse-x10", Measure::TimeGrowth, None, Some(13.0)),
    ("sparse-x10", Measure::MemoryGrowth, None, Some(11.0)),
    ("idle-x10", Measure::TimeGrowth, None, Some(13.0)),
    ("idle-x10", Measure::MemoryGrowth, None, Some(11.0)),
    ("join-x10", Measure::TimeGrowth, None, Some(13.0)),
    ("join-x10", Measure::MemoryGrowth, None, Some(11.0)),
    ("world-x10", Measure::TimeGrowth, None, Some(13.0)),
    ("world-x10", Measure::MemoryGrowth, None, Some(11.0)),
];

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Speed,
    PluginSpeed,
    Time,
    Bytes,
    Memory,
    Bits,
    TimeOverSmallWorld,
    SpeedOverColyseus,
    TimeOverColyseus,
    ThreadedSpeed,
    TimeGrowth,
    MemoryGrowth,
}

impl Measure {
    fn is_speed(self) -> bool {
        matches!(self, Self::Speed | Self::PluginSpeed | Self::SpeedOverColyseus | Self::ThreadedSpeed)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Speed => "speed / bevy_replicon's",
            Self::PluginSpeed => "Bevy plugin's speed / bevy_replicon's",
            Self::Time => "time / bevy_replicon's",
            Self::Bytes => "bytes / bevy_replicon's",
            Self::Memory => "memory / bevy_replicon's",
            Self::Bits => "bits per update",
            Self::TimeOverSmallWorld => "time / idle-1000's",
            Self::SpeedOverColyseus => "speed / Colyseus's",
            Self::TimeOverColyseus => "time / Colyseus's",
            Self::ThreadedSpeed => "speed by the clock / one thread's",
            Self::TimeGrowth => "time / that of a tenth",
            Self::MemoryGrowth => "memory / that of a tenth",
        }
    }

    /// Absent when the run lacks a row that it needs.
    fn value(self, workload: &str, rows: &[Row]) -> Option<f64> {
        let row = |workload, library| rows.iter().find(|row| row.workload == workload && row.library == library);
        let ours = row(workload, if self == Self::PluginSpeed { Library::StatecastBevy } else { Library::Statecast })?;
        let peer = row(workload, Library::BevyReplicon);
        let colyseus = Library::COLYSEUS.into_iter().find_map(|library| row(workload, library));
        let original = Workload::named(workload).ok()?.original.and_then(|name| row(name, Library::Statecast));
        Some(match self {
            Self::Speed | Self::PluginSpeed => peer?.server_ms_per_tick / ours.server_ms_per_tick,
            Self::Time => ours.server_ms_per_tick / peer?.server_ms_per_tick,
            Self::Bytes => ours.bytes_per_client_tick / peer?.bytes_per_client_tick,
            Self::Memory => ours.peak_mb? / peer?.peak_mb?,
            Self::Bits => ours.bits_per_update?,
            Self::SpeedOverColyseus => colyseus?.server_ms_per_tick / ours.server_ms_per_tick,
            Self::TimeOverColyseus => ours.server_ms_per_tick / colyseus?.server_ms_per_tick,
            Self::ThreadedSpeed => original?.wall_ms_per_tick? / ours.wall_ms_per_tick?,
            Self::TimeGrowth => ours.server_ms_per_tick / original?.server_ms_per_tick,
            Self::MemoryGrowth => ours.peak_mb? / original?.peak_mb?,
            Self::TimeOverSmallWorld => {
                ours.server_ms_per_tick / row("idle-1000", Library::Statecast)?.server_ms_per_tick
            }
        })
    }
}

/// A table of every target that `rows` can judge, after a blank line; or nothing.
pub fn describe(rows: &[Row]) -> String {
    let lines = judge(rows);
    if lines.is_empty() {
        return String::new();
    }
    let header = ["workload", "statecast's", "stage", "measured", "target", "measured/target", "verdict"];
    format!("\n{}", table(header, 3, lines.into_iter()))
}

fn judge(rows: &[Row]) -> Vec<[String; 7]> {
    let mut lines = Vec::new();
    for (workload, measure, first, last) in TARGETS {
        let Some(value) = measure.value(workload, rows) else { continue };
        for (stage, target) in [("first", first), ("final", last)] {
            let Some(target) = target else { continue };
            let (sign, met) = if measure.is_speed() { (">=", value >= target) } else { ("<=", value <= target) };
            lines.push([
                workload.to_owned(),
                measure.name().to_owned(),
                stage.to_owned(),
                figure(value),
                format!("{sign} {target}"),
                figure(value / target),
                if met { "met" } else { "missed" }.to_owned(),
            ]);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(workload: &'static str, library: Library, size: f64) -> Row {
        Row {
            workload,
            library,
            server_ms_per_tick: size,
            bits_per_update: Some(30.0),
            bytes_per_client_tick: size,
            peak_mb: Some(size),
            ticks: 1,
            wall_ms_per_tick: Some(size),
            client_ms_per_tick: None,
            per_room: None,
            packets: None,
        }
    }

    fn verdicts(rows: &[Row]) -> Vec<String> {
        judge(rows).iter().map(|line| line[2..].join(" ")).collect()
    }

    #[test]
    fn speed_must_reach_its_target_and_bits_stay_under_theirs() {
        let rows = [row("arena", Library::Statecast, 1.0), row("arena", Library::BevyReplicon, 60.0)];
        let expected = [
            "first 60.0 >= 30 2.00 met",
            "final 60.0 >= 75 0.800 missed",
            "first 30.0 <= 42 0.714 met",
            "final 30.0 <= 22 1.36 missed",
        ];
        assert_eq!(verdicts(&rows), expected);
    }

    #[test]
    fn a_join_is_a_share_of_the_peers() {
        let rows = [row("join", Library::Statecast, 6.0), row("join", Library::BevyReplicon, 10.0)];
        let met: Vec<_> = judge(&rows).into_iter().map(|[.., verdict]| verdict).collect();
        assert_eq!(met, ["met", "missed", "met", "missed"]);
    }

    #[test]
    fn threads_and_growth_are_judged_against_the_original_workload() {
        let rows = [("world", 3.0), ("world-threads", 2.0), ("world-x10", 36.0)];
        let rows =
            rows.map(|(workload, size)| Row { bits_per_update: None, ..row(workload, Library::Statecast, size) });
        let expected = ["final 1.50 >= 1.4 1.07 met", "final 12.0 <= 13 0.923 met", "final 12.0 <= 11 1.09 missed"];
        assert_eq!(verdicts(&rows), expected);
    }

    #[test]
    fn a_target_without_its_rows_is_left_out() {
        assert_eq!(describe(&[row("idle", Library::Statecast, 3.0), row("join", Library::Statecast, 1.0)]), "");
        let rows = [row("idle", Library::Statecast, 3.0), row("idle-1000", Library::Statecast, 1.0)];
        assert_eq!(verdicts(&rows), ["first 3.00 <= 2 1.50 missed", "final 3.00 <= 2 1.50 missed"]);
    }
}
