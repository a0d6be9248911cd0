use std::ops::Range;

use crate::schema::{FieldId, Schema};

/// Where the bits that a client has been sent went. The parts add up to [`total`](Self::total).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Every bit.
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

/// How much of one call has passed between a server and a client. The bytes are those of each call and reply, once: what
/// carries them, and repeats after loss, count only in [`Traffic::messages`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallTraffic {
    /// Calls made to the client.
    pub sent: u64,
    /// Bytes of calls and replies to the client.
    pub bytes_sent: u64,
    /// Calls that came from the client, whether or not they ran.
    pub received: u64,
    /// Bytes of calls and replies from the client.
    pub bytes_received: u64,
}

/// Where each field's values are among the bits of a tick's blocks, so that a block that is encoded once can be counted
/// for every client that is sent it. They are in order, and `None` marks the whole of a block of entering entities.
#[derive(Debug, Default)]
pub(crate) struct Labels(Vec<(Range<usize>, Option<FieldId>)>);

impl Labels {
    pub(super) fn add(&mut self, bits: Range<usize>, field: Option<FieldId>) {
        if field.is_none() {
            self.forget_from(bits.start);
        }
        self.0.push((bits, field));
    }

    pub(crate) fn forget_from(&mut self, start: usize) {
        self.0.truncate(self.0.partition_point(|label| label.0.start < start));
    }

    /// Adds the body of one block to `traffic`, as a decoder would.
    pub(crate) fn count(&self, schema: &Schema, body: Range<usize>, traffic: &mut Traffic) {
        let labels = &self.0[self.0.partition_point(|label| label.0.start < body.start)..];
        let mut rest = body.len();
        for (bits, field) in labels.iter().take_while(|label| label.0.start < body.end) {
            *match field {
                Some(field) => traffic.field_mut(schema, *field),
                None => &mut traffic.spawns,
            } += bits.len() as u64;
            rest -= bits.len();
        }
        traffic.masks += rest as u64;
    }
}
