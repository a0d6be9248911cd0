//! Which entities a block holds.
//!
//! Mostly the same entities change from one tick to the next. So an update can name them by their places in a *roll*,
//! the slots of a recent tick whose packets all arrived, and spell out only the rest. That part differs between
//! clients, so it is kept apart from the body of the block, and is used only where a tick carries few entities.

use std::collections::VecDeque;

use crate::base::{Order, Run, Tick, ones, prefetch};
use crate::bits::{BitReader, BitWriter, Malformed};
use crate::codec;
use crate::store::WINDOW;

/// A tick with more slots than this makes no roll.
const LONGEST: usize = 192;

/// The server's side: one client's newest roll.
#[derive(Debug, Default)]
pub(crate) struct Roll {
    tick: Tick,
    slots: Vec<u32>,
}

/// A block's slots, sorted into those that a roll has and the rest.
#[derive(Debug, Default)]
pub(crate) struct RollCall {
    places: Vec<u32>,
    others: Vec<u32>,
}

impl Roll {
    pub(crate) fn prefetch(&self) {
        prefetch::slice(&self.slots);
    }

    pub(crate) fn is_usable(&self, now: Tick) -> bool {
        !self.slots.is_empty() && now.0 - self.tick.0 <= WINDOW
    }

    /// Every packet of `tick` arrived, and together they carried these `count` runs.
    pub(crate) fn replace<'a>(&mut self, tick: Tick, count: usize, runs: impl Iterator<Item = &'a Run> + Clone) {
        let mut total = 0;
        let fits = |run: &Run| {
            total += run.len();
            total <= LONGEST
        };
        if (1..=LONGEST).contains(&count) && runs.clone().all(fits) {
            self.tick = tick;
            self.slots.clear();
            runs.for_each(|run| run.slots().for_each(|slot| self.slots.push(slot.0)));
            // Nearly all come in order: a few that entered or fell behind follow the rest.
            for index in 1..self.slots.len() {
                if self.slots[index] < self.slots[index - 1] {
                    let place = self.slots[..index].partition_point(|slot| *slot <= self.slots[index]);
                    self.slots[place..=index].rotate_right(1);
                }
            }
        }
    }

    /// Writes `runs` by the roll, if it has enough of them to be worth a try. Returns whether it is sure to be shorter.
    pub(crate) fn write(
        &self,
        (now, horizon): (Tick, Tick),
        runs: &[Run],
        call: &mut RollCall,
        w: &mut BitWriter,
    ) -> Option<bool> {
        if !self.is_usable(now) {
            return None;
        }
        call.places.clear();
        call.others.clear();
        let mut place = self.slots.partition_point(|slot| slot >> 6 < runs[0].page);
        for slot in runs.iter().flat_map(|run| run.slots()) {
            while self.slots.get(place).is_some_and(|listed| *listed < slot.0) {
                place += 1;
            }
            if self.slots.get(place) == Some(&slot.0) {
                call.places.push(place as u32)
            } else {
                call.others.push(slot.0)
            }
        }
        if call.places.len() < 2 {
            return None;
        }
        w.bit(true);
        w.uint(horizon.0 - self.tick.0);
        match self.slots.len() {
            count @ ..=64 => codec::write_subset(w, call.places.iter().fold(0, |mask, place| mask | 1 << place), count),
            _ => codec::write_slots(w, &call.places),
        }
        w.bit(!call.others.is_empty());
        if !call.others.is_empty() {
            codec::write_slots(w, &call.others);
        }
        // Slots that are scattered over pages are dear to spell out.
        Some(runs.len() >= 8 && call.others.len() <= call.places.len())
    }

    /// Spells out a block's slots.
    pub(crate) fn write_plainly(is_update: bool, runs: &[Run], call: &mut RollCall, w: &mut BitWriter) {
        call.others.clear();
        runs.iter().for_each(|run| run.slots().for_each(|slot| call.others.push(slot.0)));
        w.bits(0, is_update.into());
        codec::write_slots(w, &call.others);
    }
}

/// The client's side: the slots of each recent tick, since it cannot know which the server will choose.
#[derive(Debug, Default)]
pub(crate) struct Rolls {
    ticks: VecDeque<(Tick, Vec<u32>)>,
    others: Vec<u32>,
}

impl Rolls {
    /// Notes the slots of a block in a packet of `tick`, which is the newest so far.
    pub(crate) fn add(&mut self, tick: Tick, slots: &[u32]) {
        if self.ticks.back().is_none_or(|last| last.0 != tick) {
            let mut list = Vec::new();
            while let Some(old) = self.ticks.pop_front_if(|old| old.0.0 + WINDOW < tick.0) {
                list = old.1;
            }
            list.clear();
            self.ticks.push_back((tick, list));
        }
        if let Some((_, list)) = self.ticks.back_mut().filter(|last| last.1.len() <= LONGEST) {
            list.extend_from_slice(slots);
        }
    }

    /// Reads 1 to 64 increasing slots into `out`. `horizon` is the packet's, for a block that may use a roll.
    pub(crate) fn read(
        &mut self,
        is_update: bool,
        horizon: Option<Tick>,
        r: &mut BitReader,
        out: &mut Vec<u32>,
    ) -> Result<(), Malformed> {
        const BAD: Malformed = Malformed("a block's entities do not match an earlier tick's");
        if !(is_update && r.bit()?) {
            return codec::read_slots(r, out);
        }
        let tick = Tick(horizon.ok_or(BAD)?.0.checked_sub(r.uint()?).ok_or(BAD)?);
        let roll = &mut self.ticks.iter_mut().rfind(|roll| roll.0 == tick).ok_or(BAD)?.1;
        roll.order_unstable();
        out.clear();
        match roll.len() {
            count @ 1..=64 => out.extend(ones(codec::read_subset(r, count)?).map(|place| place as u32)),
            _ => codec::read_slots(r, out)?,
        }
        out.iter_mut().try_for_each(|place| roll.get(*place as usize).map(|slot| *place = *slot).ok_or(BAD))?;
        if r.bit()? {
            codec::read_slots(r, &mut self.others)?;
            out.extend_from_slice(&self.others);
            out.order_unstable();
        }
        if out.len() <= 64 && out.is_sorted_by(|a, b| a < b) { Ok(()) } else { Err(BAD) }
    }
}
