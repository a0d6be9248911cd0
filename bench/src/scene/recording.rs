//! Motion recorded from a real game: CSV, plain or gzip, with the columns `tick,entity,x,y,z,yaw`.

use std::{collections::BTreeMap, fs, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;

use super::Pose;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Empty ticks are run too, so a stray tick number must not turn into hours of them.
const MAX_TICKS: u32 = 10_000_000;

/// An entity exists on exactly the ticks where it has a row.
#[derive(Debug)]
pub struct Recording {
    ticks: BTreeMap<u32, BTreeMap<u64, Pose>>,
}

#[derive(Deserialize)]
struct Row {
    tick: u32,
    entity: u64,
    x: f32,
    y: f32,
    z: f32,
    yaw: f32,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
        Self::decode(&bytes).with_context(|| format!("{path:?} is not a trace with the columns tick,entity,x,y,z,yaw"))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let text: Box<dyn Read> =
            if bytes.starts_with(&GZIP_MAGIC) { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
        let mut ticks = BTreeMap::<_, BTreeMap<_, _>>::new();
        for row in csv::Reader::from_reader(text).deserialize() {
            let Row { tick, entity, x, y, z, yaw } = row?;
            ensure!([x, y, z, yaw].iter().all(|v| v.is_finite()), "entity {entity} is not finite at tick {tick}");
            let earlier = ticks.entry(tick).or_default().insert(entity, Pose { position: [x, y, z], yaw });
            ensure!(earlier.is_none(), "entity {entity} has two rows at tick {tick}");
        }
        let (first, last) = ticks.keys().next().zip(ticks.keys().next_back()).context("it has no rows")?;
        ensure!(last - first < MAX_TICKS, "ticks {first} to {last} are more than {MAX_TICKS}");
        Ok(Self { ticks })
    }

    /// The entities of each tick from the first to the last, empty ticks included.
    pub fn ticks(&self) -> impl Iterator<Item = &BTreeMap<u64, Pose>> {
        static EMPTY: BTreeMap<u64, Pose> = BTreeMap::new();
        let span = self.ticks.keys().next().zip(self.ticks.keys().next_back());
        span.into_iter().flat_map(|(&first, &last)| first..=last).map(|tick| self.ticks.get(&tick).unwrap_or(&EMPTY))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    const HEADER: &str = "tick,entity,x,y,z,yaw\n";

    #[test]
    fn plain_and_gzip_traces_keep_their_empty_ticks() {
        let text = format!("{HEADER}5,1,0,0,0,0\n5,2,1,1,1,1\n7,1,0,0,0,0\n");
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(text.as_bytes()).unwrap();
        for bytes in [text.into_bytes(), gzip.finish().unwrap()] {
            assert_eq!(Recording::decode(&bytes).unwrap().ticks().map(BTreeMap::len).collect::<Vec<_>>(), [2, 0, 1]);
        }
    }

    #[test]
    fn a_bad_trace_is_refused_with_its_cause() {
        for (rows, cause) in [
            ("", "no rows"),
            ("0,1,0,0,0,0\n1,1,far,0,0,0\n", "line: 3"),
            ("0,1,NaN,0,0,0\n", "entity 1 is not finite at tick 0"),
            ("0,1,0,0,0,0\n0,1,0,0,0,0\n", "two rows"),
            ("0,1,0,0,0,0\n4000000000,1,0,0,0,0\n", "more than"),
        ] {
            let error = Recording::decode(format!("{HEADER}{rows}").as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
