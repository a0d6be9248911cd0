use crate::schema::{FieldId, Schema};

/// Where the bits that a client has been sent went. The parts add up to [`total`](Self::total).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Every bit received.
    pub total: u64,
    /// Which entities each block is about.
    pub ids: u64,
    /// Which fields follow, which entities carry them, and which components were added or removed.
    pub masks: u64,
    /// The ids, prefabs and first values of entities that enter.
    pub spawns: u64,
    /// The handshake, the schema, calls and their acknowledgements.
    pub messages: u64,
    /// State that came twice or too late to use.
    pub wasted: u64,
    fields: Vec<u64>,
}

impl Traffic {
    /// The bits of changes to each field that has had any.
    pub fn fields(&self) -> impl Iterator<Item = (FieldId, u64)> {
        (0..).map(FieldId).zip(self.fields.iter().copied()).filter(|field| field.1 > 0)
    }

    /// The rest: the headers of packets, blocks and fragments, padding, and large values that are still on their way.
    pub fn headers(&self) -> u64 {
        let fields: u64 = self.fields.iter().sum();
        self.total.saturating_sub(self.ids + self.masks + self.spawns + self.messages + self.wasted + fields)
    }

    pub(super) fn field_mut(&mut self, schema: &Schema, field: FieldId) -> &mut u64 {
        if schema.is_presence(field) {
            return &mut self.masks;
        }
        self.fields.resize(self.fields.len().max(field.0 as usize + 1), 0);
        &mut self.fields[field.0 as usize]
    }
}
