//! Smaller snapshots of larger ones.

use std::collections::BTreeSet;

use super::migration::Policy;
use super::{Record, Snapshot};
use crate::base::Error;
use crate::schema::{FieldId, Schema};

impl Snapshot {
    /// The same entities, with only the definitions that they use. Its bytes are then few enough to send or to keep
    /// for each player. The ids of its schema are new.
    #[doc(hidden)]
    pub fn pruned(&self) -> Result<Snapshot, Error> {
        let (theirs, mut schema) = (&self.schema, Schema::new());
        let prefabs: BTreeSet<_> = self.records.values().filter_map(|record| record.prefab).collect();
        let starting = prefabs.iter().flat_map(|prefab| &theirs.prefabs[prefab.0 as usize].values);
        let values = self.records.values().flat_map(|record| &record.values).chain(starting);
        let mut components: BTreeSet<_> = values.map(|value| theirs.info(value.0).component).collect();
        self.records.values().for_each(|record| components.extend(Policy::of(theirs, record).components(theirs)));
        // They are added in their old order, so that each record's values stay sorted.
        let mut fields: Vec<FieldId> = (0..theirs.fields.len() as u32).map(FieldId).collect();
        for info in components.into_iter().filter(|id| !Schema::is_built_in(*id)).map(|id| theirs.component_info(id)) {
            let own = schema.add_component(info.def.clone())?;
            let pairs = info.fields.clone().zip(schema.component_info(own).fields.clone());
            pairs.for_each(|(old, new)| fields[old as usize] = FieldId(new));
        }
        for prefab in &prefabs {
            schema.add_prefab(theirs.prefabs[prefab.0 as usize].def.clone())?;
        }
        let renumber = |record: &Record| Record {
            prefab: record.prefab.and_then(|prefab| schema.find_prefab(&theirs.prefabs[prefab.0 as usize].def.name)),
            values: record.values.iter().map(|(field, value)| (fields[field.0 as usize], value.clone())).collect(),
            ..*record
        };
        let records = self.records.iter().map(|(id, record)| (*id, renumber(record))).collect();
        Ok(Snapshot { schema, records, level: None, ..*self })
    }
}
