//! Hides a correction from the eye: what is drawn stays where it was, and then closes on the truth.

use std::time::Duration;

use super::snapshot::{Rules, Snapshot, distance};
use crate::base::{Slot, Time};
use crate::schema::{FieldId, Schema, Value};
use crate::world::State;

/// An error, as two values at the tick of the correction. It is added to whatever the field goes on to be.
#[derive(Debug)]
struct Fade {
    field: FieldId,
    corrected: Value,
    drawn: Value,
    since: Time,
}

#[derive(Debug, Default)]
pub(super) struct Fades(Vec<Fade>);

/// The time of a frame, and how long an error takes to fade.
pub(super) type Timing = (Time, Duration);

impl Fades {
    /// `before` is what the entity was before a rollback, at the tick to which it has now been replayed.
    pub(super) fn add(&mut self, state: &State, face: Slot, before: &Snapshot, rules: &Rules, timing: Timing) {
        let schema = &state.schema;
        for cell in state.store.cells(face).filter(|cell| schema.info(cell.field).def.interpolation.blends()) {
            let (field, ty) = (cell.field, &schema.info(cell.field).def.ty);
            let corrected = state.store.column(field).value(cell.row, ty);
            let Some(old) = before.value(schema, field).filter(|old| *old != corrected) else { continue };
            let drawn = self.apply(schema, field, old, timing);
            self.0.retain(|fade| fade.field != field);
            if distance(ty, &drawn, &corrected) <= rules.snaps.get(&field).copied().unwrap_or(f64::MAX) {
                self.0.push(Fade { field, corrected, drawn, since: timing.0 });
            }
        }
    }

    pub(super) fn apply(&self, schema: &Schema, field: FieldId, value: Value, (now, length): Timing) -> Value {
        let Some(fade) = self.0.iter().find(|fade| fade.field == field && now.since(fade.since) < length) else {
            return value;
        };
        // It comes to rest gently, and at a definite time, after which the value is exact.
        let left = (1.0 - now.since(fade.since).div_duration_f64(length)).powi(2);
        let def = &schema.info(field).def;
        def.interpolation.shift(&def.ty, &value, &fade.corrected, &fade.drawn, left)
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}
