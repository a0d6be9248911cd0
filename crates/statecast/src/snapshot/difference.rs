//! The changes between any two snapshots of one world.

use super::{Changes, Known, Links, Op, Patch, Record, Signal, Snapshot};
use crate::base::{Error, ErrorKind};
use crate::schema::Schema;
use crate::world::Departure;

impl Snapshot {
    /// The changes that jump from this to a later or an earlier snapshot of the same world.
    ///
    /// Since it is a jump, what moves is teleported, and what is gone leaves as [out of view](Departure::OutOfView). A
    /// schema does not shrink, and a level is not unset.
    pub fn changes_to(&self, other: &Snapshot) -> Result<Changes, Error> {
        if !are_related(&self.schema, &other.schema) {
            return Err(Error::new(
                ErrorKind::Invalid,
                "the snapshots have different schemas, so are not of one world",
            ));
        }
        let known = Known::of(&self.schema);
        let mut changes = Changes {
            tick: other.tick,
            known,
            definitions: known.rest(&other.schema, |_| true),
            level: other.level.clone().filter(|_| other.level != self.level),
            ..Changes::default()
        };
        for new in other.records.values() {
            let Some(old) = self.record(new.id) else {
                changes.patches.push(new.birth());
                continue;
            };
            let patch = old.patch_to(new, &self.schema);
            for (field, _) in patch.ops.iter().filter(|op| matches!(op.1, Op::Set(_)) && old.value(op.0).is_some()) {
                if other.schema.info(*field).def.interpolation.moves() {
                    changes.signals.push(Signal { entity: new.id, field: *field, times: 0 });
                }
            }
            changes.patches.extend(Some(patch).filter(|patch| patch.links.is_some() || !patch.ops.is_empty()));
        }
        changes.left.extend(self.entities().filter(|id| !other.contains(*id)).map(|id| (id, Departure::OutOfView)));
        Ok(changes)
    }
}

/// Whether they agree on every number that both have.
fn are_related(a: &Schema, b: &Schema) -> bool {
    a.components.iter().zip(&b.components).all(|(a, b)| a.def == b.def)
        && a.prefabs.iter().zip(&b.prefabs).all(|(a, b)| a.def.name == b.def.name)
        && a.calls.iter().zip(&b.calls).all(|(a, b)| a.def == b.def)
}

impl Record {
    pub(super) fn birth(&self) -> Patch {
        let ops = self.values.iter().map(|(field, value)| (*field, Op::Set(value.clone()))).collect();
        let links = Some(self.links).filter(|links| *links != Links::default());
        Patch { id: self.id, birth: Some(self.prefab), links, ops }
    }

    fn patch_to(&self, new: &Record, schema: &Schema) -> Patch {
        let written = new.values.iter().filter(|(field, value)| self.value(*field) != Some(value));
        let mut ops: Vec<_> = written.map(|(field, value)| (*field, Op::Set(value.clone()))).collect();
        for &(field, _) in self.values.iter().filter(|value| new.value(value.0).is_none()) {
            // A component takes its fields with it.
            let presence = schema.component_info(schema.info(field).component).presence();
            if field == presence || new.value(presence).is_some() {
                ops.push((field, Op::Unset));
            }
        }
        ops.sort_by_key(|op| op.0);
        Patch { id: new.id, birth: None, links: Some(new.links).filter(|links| *links != self.links), ops }
    }
}
