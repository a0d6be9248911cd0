use std::collections::BTreeMap;

use crate::base::{EntityId, Slot};
use crate::schema::{FieldId, Value};

/// On a replica: which fields name which entities, so that they can be told when one arrives.
#[derive(Debug, Default)]
pub(super) struct References {
    /// How often each holder's field names each target.
    counts: BTreeMap<(EntityId, Slot, FieldId), u32>,
}

impl References {
    pub(super) fn len(&self) -> usize {
        self.counts.len()
    }

    pub(super) fn add(&mut self, holder: Slot, field: FieldId, value: &Value) {
        for target in targets(value) {
            *self.counts.entry((target, holder, field)).or_default() += 1;
        }
    }

    pub(super) fn remove(&mut self, holder: Slot, field: FieldId, value: &Value) {
        for key in targets(value).into_iter().map(|target| (target, holder, field)) {
            match self.counts.get_mut(&key) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = self.counts.remove(&key),
            }
        }
    }

    pub(super) fn holders(&self, target: EntityId) -> impl Iterator<Item = (Slot, FieldId)> {
        let all = (target, Slot(0), FieldId(0))..=(target, Slot(u32::MAX), FieldId(u32::MAX));
        self.counts.range(all).map(|(key, _)| (key.1, key.2))
    }
}

fn targets(value: &Value) -> Vec<EntityId> {
    let mut targets = Vec::new();
    value.references(&mut targets);
    targets
}
