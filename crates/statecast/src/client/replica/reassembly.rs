use crate::base::{SortedMap, Tick};
use crate::bits::Malformed;
use crate::wire::Fragment;

/// What a fragment is taken to cost while it is kept.
const COST: usize = 2 * Fragment::SIZE;

#[derive(Debug, Default)]
struct Lane {
    tick: Tick,
    /// None once the unit has been applied or given up.
    pieces: Option<SortedMap<usize, Vec<u8>>>,
}

/// Puts large units together. It grows with what arrives, not with what a fragment claims.
#[derive(Debug, Default)]
pub(super) struct Reassembly {
    lanes: SortedMap<u8, Lane>,
    kept: usize,
}

impl Reassembly {
    /// Returns the unit that this fragment completes.
    pub(super) fn add(&mut self, fragment: Fragment<Vec<u8>>, memory: usize) -> Result<Option<Vec<u8>>, Malformed> {
        let lane = self.lanes.entry(fragment.lane).or_default();
        if fragment.tick > lane.tick {
            let old = std::mem::replace(lane, Lane { tick: fragment.tick, pieces: Some(SortedMap::new()) });
            self.kept -= old.pieces.map_or(0, |pieces| pieces.len());
        }
        let Some(pieces) = lane.pieces.as_mut().filter(|_| lane.tick == fragment.tick) else { return Ok(None) };
        self.kept += usize::from(pieces.insert(fragment.index, fragment.bytes).is_none());
        if self.kept * COST > memory {
            return Err(Malformed("a value is larger than this client's `memory_limit`"));
        }
        let Some(pieces) = lane.pieces.take_if(|pieces| pieces.len() >= fragment.count) else { return Ok(None) };
        self.kept -= pieces.len();
        Ok((fragment.count > 0).then(|| pieces.into_values().collect::<Vec<_>>().concat()))
    }
}
