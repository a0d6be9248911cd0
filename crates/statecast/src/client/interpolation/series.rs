//! One field's recent values, and what it shows between them.

use std::collections::VecDeque;

use crate::base::{Moment, Tick};
use crate::schema::{FieldDef, FieldId, Interpolation, Item, Stored, Value};
use crate::world::Sample;

/// The most values that are kept of a field. Beyond that the oldest are skipped.
const MAX_KEYS: usize = 512;

/// A value that a field took.
#[derive(Debug)]
pub(super) struct Key {
    pub(super) tick: Tick,
    /// The last tick at which the field is taken to have had its previous value.
    pub(super) start: Tick,
    /// How many times the entity had changed parent, if the value is relative to that.
    pub(super) space: u32,
    /// Counts jumps. Only values of one leg are blended.
    leg: u32,
    pub(super) value: Stored,
}

/// How far an entity's series may be read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub(super) moment: Moment,
    /// The tick of the newest record, if the entity may have moved on from it.
    pub(super) open: Option<Tick>,
    /// How many changes of parent have been shown.
    pub(super) space: u32,
    /// How many ticks may be extrapolated.
    pub(super) reach: f64,
}

/// Where a cursor falls.
#[derive(Clone, Copy, Debug)]
pub(super) enum Span<'a> {
    At(&'a Key),
    /// The fraction is above 1 when it extrapolates.
    Between(&'a Key, &'a Key, f64),
}

impl<'a> Span<'a> {
    fn leg(self) -> u32 {
        let (Span::At(key) | Span::Between(key, ..)) = self;
        key.leg
    }

    pub(super) fn sample(self, def: &FieldDef) -> Sample {
        match self {
            Span::At(key) => Sample::Value(def.ty.load(&key.value)),
            Span::Between(from, to, share) => Sample::Between(def.ty.load(&from.value), def.ty.load(&to.value), share),
        }
    }
}

/// An error that fades out: at `since` the path was at `path`, and the screen at `shown`.
#[derive(Debug)]
struct Mend {
    path: Value,
    shown: Value,
    since: Moment,
    seconds: f64,
    leg: u32,
}

/// What a series showed before its path changed.
#[derive(Debug)]
pub(super) struct Before {
    path: Value,
    shown: Value,
    leg: u32,
}

#[derive(Debug)]
pub(super) struct Series {
    pub(super) field: FieldId,
    /// Oldest first, and never empty.
    keys: VecDeque<Key>,
    mend: Option<Box<Mend>>,
    /// Roughly how many bytes the keys take.
    size: usize,
}

fn size(value: &Stored) -> usize {
    size_of::<Key>()
        + match value {
            Stored::Lanes(lanes) => size_of_val(&lanes[..]),
            Stored::Blob(bytes) => bytes.len(),
            Stored::Items(items) => items.iter().map(|item| size_of::<Item>() + item.0.len() + item.1.len()).sum(),
        }
}

impl Series {
    pub(super) fn new(field: FieldId, tick: Tick, space: u32, value: Stored) -> Series {
        Series { field, size: size(&value), keys: [Key { tick, start: tick, space, leg: 0, value }].into(), mend: None }
    }

    pub(super) fn footprint(&self) -> usize {
        let mend = self.mend.as_ref().map_or(0, |mend| mend.path.parts() + mend.shown.parts());
        size_of::<Series>() + self.size + mend * size_of::<Value>()
    }

    pub(super) fn newest(&self) -> &Key {
        &self.keys[self.keys.len() - 1]
    }

    /// Adds a value that the field moved to between two ticks, or jumped to on the second.
    pub(super) fn push(&mut self, (start, tick): (Tick, Tick), space: u32, is_jump: bool, value: Stored) {
        let newest = self.newest();
        let leg = newest.leg.wrapping_add(u32::from(is_jump || start >= tick || space != newest.space));
        self.size += size(&value);
        self.keys.push_back(Key { tick, start, space, leg, value });
    }

    /// Forgets what has been shown, but for the two values that give the field's speed.
    pub(super) fn prune(&mut self, cursor: Cursor) {
        let is_past = |key: &Key| key.tick <= cursor.moment.tick() && key.space <= cursor.space;
        while self.keys.len() > MAX_KEYS || self.keys.get(2).is_some_and(is_past) {
            self.size -= self.keys.pop_front().map_or(0, |key| size(&key.value));
        }
        self.mend.take_if(|mend| cursor.moment.seconds_since(mend.since) >= mend.seconds);
    }

    pub(super) fn span(&self, mode: Interpolation, cursor: Cursor) -> Span<'_> {
        let moment = cursor.moment;
        let reached = self.keys.partition_point(|key| key.tick <= moment.tick() && key.space <= cursor.space);
        let Some(key) = reached.checked_sub(1).map(|index| &self.keys[index]) else { return Span::At(&self.keys[0]) };
        let length = |key: &Key| (key.tick.0 - key.start.0) as f64;
        let goes_on = match self.keys.get(reached) {
            _ if !mode.moves() => false,
            Some(next) if next.leg == key.leg && moment.ticks_after(next.start) > 0.0 => {
                return Span::Between(key, next, moment.ticks_after(next.start) / length(next));
            }
            // The next value is under another parent, so the last stretch under this one can only be guessed.
            Some(next) => next.space != key.space && next.start == key.tick,
            None => cursor.open == Some(key.tick),
        };
        match reached.checked_sub(2).map(|index| &self.keys[index]) {
            Some(before) if goes_on && mode.blends() && before.leg == key.leg => {
                Span::Between(before, key, 1.0 + moment.ticks_after(key.tick).min(cursor.reach) / length(key))
            }
            _ => Span::At(key),
        }
    }

    /// Where the samples put the field, and on which leg.
    fn path(&self, def: &FieldDef, cursor: Cursor) -> (Value, u32) {
        let span = self.span(def.interpolation, cursor);
        (span.sample(def).into_value(def), span.leg())
    }

    /// The path, and what is left of any error.
    pub(super) fn sample(&self, def: &FieldDef, cursor: Cursor) -> Sample {
        let span = self.span(def.interpolation, cursor);
        let left = |mend: &Mend| 1.0 - cursor.moment.seconds_since(mend.since) / mend.seconds;
        match self.mend.as_deref().filter(|mend| mend.leg == span.leg() && left(mend) > 0.0) {
            Some(mend) => {
                let path = span.sample(def).into_value(def);
                Sample::Value(def.interpolation.shift(&def.ty, &path, &mend.path, &mend.shown, left(mend)))
            }
            None => span.sample(def),
        }
    }

    pub(super) fn before(&self, def: &FieldDef, cursor: Cursor) -> Before {
        let (path, leg) = self.path(def, cursor);
        Before { path, shown: self.sample(def, cursor).into_value(def), leg }
    }

    /// Keeps the screen where it was, if the path has changed under it other than by a jump.
    pub(super) fn mend(&mut self, def: &FieldDef, cursor: Cursor, before: Before, seconds: f64) {
        let (path, leg) = self.path(def, cursor);
        if leg == before.leg && path != before.path {
            self.fade_from(def, cursor, before.shown, seconds);
        }
    }

    /// Shows `shown` now, and the path once that many seconds have passed.
    pub(super) fn fade_from(&mut self, def: &FieldDef, cursor: Cursor, shown: Value, seconds: f64) {
        let (path, leg) = self.path(def, cursor);
        self.mend = Some(Box::new(Mend { path, shown, since: cursor.moment, seconds, leg }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c9_past_512_values_that_wait_to_be_shown_the_oldest_is_skipped() {
        let value = || Stored::Lanes([0][..].into());
        let mut series = Series::new(FieldId(0), Tick(1), 0, value());
        let cursor = Cursor { moment: Moment::new(Tick(1), 30.0), open: None, space: 0, reach: 0.0 };
        for (ticks, oldest) in [(2..=512, 1), (513..=513, 2)] {
            ticks.for_each(|tick| series.push((Tick(tick - 1), Tick(tick)), 0, false, value()));
            series.prune(cursor);
            assert_eq!((series.keys.len(), series.keys[0].tick), (MAX_KEYS, Tick(oldest)));
        }
    }
}
