//! Requests on their way: numbering, limits and batches.

use crate::base::limits::{MAX_OPEN_REQUEST_BYTES, MAX_REQUEST};
use crate::base::{EntityId, Error, ErrorKind, SortedMap, SortedSet};
use crate::bits::BitWriter;
use crate::link::Messages;
use crate::requests::{Ask, Proposal};
use crate::schema::{FieldId, Schema};
use crate::wire::{Batch, STREAMS, Streams};

/// A request with no verdict yet.
#[derive(Debug)]
pub(super) struct Open {
    pub(super) entity: EntityId,
    pub(super) ask: Ask,
    pub(super) fields: Vec<FieldId>,
    /// The game already knows that it was accepted, since the entity has arrived.
    pub(super) is_reported: bool,
    weight: usize,
}

#[derive(Debug, Default)]
pub(super) struct Outbox {
    /// The server's `max_requests`.
    pub(super) most: usize,
    pub(super) made: u64,
    pub(super) open: SortedMap<u64, Open>,
    /// The overrulings that have been obeyed since the last batch.
    pub(super) heard: u64,
    weight: usize,
    streams: Streams,
    /// How many streams have been taken, and those that are free again.
    taken: usize,
    free: SortedSet<usize>,
    /// The batch that is being filled: its requests, their count and their weight.
    batch: (BitWriter, usize, usize),
}

impl Outbox {
    /// The server ends the connection of a client that passes its limits, so a client waits for room.
    pub(super) fn check_room(&self, proposal: &Proposal) -> Result<(), Error> {
        let (entity, weight) = (proposal.entity, proposal.weight());
        let problem = if weight > MAX_REQUEST {
            format!("it is {weight} bytes, and `limits::MAX_REQUEST` is {MAX_REQUEST}")
        } else if self.open.len() >= self.most {
            format!("{} are waiting for verdicts, which is the server's `max_requests`; try again later", self.most)
        } else if self.weight + weight > MAX_OPEN_REQUEST_BYTES {
            "`limits::MAX_OPEN_REQUEST_BYTES` are waiting for verdicts; try again later".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::TooLarge, format_args!("a request about entity {entity}: {problem}")))
    }

    /// The lowest stream that is free. With none, entities share them, which costs only bytes.
    pub(super) fn take_stream(&mut self) -> usize {
        self.free.pop_first().unwrap_or_else(|| {
            self.taken += 1;
            (self.taken - 1) % STREAMS
        })
    }

    pub(super) fn free_stream(&mut self, stream: Option<usize>) {
        self.free.extend(stream);
    }

    /// Adds a request that there is room for to the batch, and returns its number.
    pub(super) fn add(&mut self, schema: &Schema, proposal: &Proposal, stream: usize, link: &mut Link) -> u64 {
        let weight = proposal.weight();
        if self.batch.2 + weight > MAX_REQUEST {
            self.send(link);
        }
        self.streams.write(schema, proposal, stream, &mut self.batch.0);
        (self.batch.1, self.batch.2, self.weight) = (self.batch.1 + 1, self.batch.2 + weight, self.weight + weight);
        let fields = proposal.writes.iter().map(|write| write.0).collect();
        self.open
            .insert(self.made, Open { entity: proposal.entity, ask: proposal.ask, fields, is_reported: false, weight });
        self.made += 1;
        self.made - 1
    }

    pub(super) fn send(&mut self, link: &mut Link) {
        let (requests, count, _) = std::mem::take(&mut self.batch);
        if count > 0 {
            let mut w = BitWriter::new();
            Batch { count, level: link.level, heard: std::mem::take(&mut self.heard) }.write(&mut w);
            w.append_range(&requests, 0..requests.len());
            link.messages.send_requests(w.to_bytes());
        }
    }

    pub(super) fn close(&mut self, number: u64) -> Option<Open> {
        self.open.remove(&number).inspect(|open| self.weight -= open.weight)
    }
}

/// Where batches go, and the level that they are made in.
#[derive(Debug)]
pub(crate) struct Link<'a> {
    pub(crate) messages: &'a mut Messages,
    pub(crate) level: u64,
}
