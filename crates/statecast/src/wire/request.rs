//! A client's requests, a batch to a message, and the server's verdicts.
//!
//! Batches are reliable and ordered, so a change is coded against the last two that were sent for its entity, with the
//! codes that the server uses. Each end remembers those in a *stream*, whatever became of the requests themselves.

use super::entries::{Extent, read_blob, read_entries, write_entries};
use super::message::{read_entity, write_entity};
use super::read_below;
use crate::base::EntityId;
use crate::base::limits::{MAX_DEFINITIONS, MAX_PARTS, MAX_REQUEST};
use crate::bits::{BitReader, BitWriter, Longest, Malformed};
use crate::codec::{self, Lane, MAX_LANES, Past};
use crate::requests::{Ask, Proposal, Refusal, Write};
use crate::schema::{
    FieldId, Layout, PrefabId, Schema, Stored, Type, Value, list_key, read_sized, read_text, write_sized, write_text,
};

/// How many streams a connection has, and how many fields each remembers. Past either, values are sent outright.
pub(crate) const STREAMS: usize = 1024;
const STREAM_FIELDS: usize = 64;

/// Lets a value in a request have as many parts as one in a call.
const MEMORY: usize = 2 * size_of::<Value>() * MAX_PARTS;

/// How a batch starts. Its first bit tells it from a call, with which it shares a channel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch {
    pub(crate) count: usize,
    pub(crate) level: u64,
    /// How many more of the server's [overrulings](Verdict::Overruled) the client has obeyed since the last batch.
    pub(crate) heard: u64,
}

impl Batch {
    /// The most bytes in a batch.
    pub(crate) const LONGEST: usize = MAX_REQUEST + 32;

    pub(crate) fn is_one(message: &[u8]) -> bool {
        message.first().is_some_and(|first| first & 1 == 1)
    }

    pub(crate) fn write(self, w: &mut BitWriter) {
        w.bit(true);
        [self.count as u64 - 1, self.level, self.heard].into_iter().for_each(|number| w.uint(number));
    }

    pub(crate) fn read(r: &mut BitReader) -> Result<Batch, Malformed> {
        r.bit()?;
        Ok(Batch { count: 1 + read_below(r, MAX_REQUEST, "a batch is too long")?, level: r.uint()?, heard: r.uint()? })
    }
}

#[derive(Clone, Debug)]
struct Remembered {
    field: FieldId,
    newer: Stored,
    older: Option<Stored>,
}

#[derive(Clone, Debug, Default)]
struct Stream {
    entity: EntityId,
    epoch: u32,
    fields: Vec<Remembered>,
    /// The fields of the last change. Mostly the next has the same, which then takes one bit to say.
    usual: Vec<FieldId>,
}

/// A field's lanes as those of a block of one entity.
fn spread(lanes: &[u32]) -> Vec<Lane> {
    lanes.iter().map(|lane| std::array::from_fn(|index| if index == 0 { *lane } else { 0 })).collect()
}

impl Stream {
    fn with_past<T>(&self, field: FieldId, code: impl FnOnce(&Past) -> T) -> Option<T> {
        let Remembered { newer, older, .. } = self.fields.iter().find(|known| known.field == field)?;
        let (gap, older) = (older.is_some().into(), spread(older.as_ref().unwrap_or(newer).lanes()));
        Some(code(&Past { newer: &spread(newer.lanes()), older: &older, age: 1, gap }))
    }

    fn remember(&mut self, field: FieldId, value: &Stored) {
        let has_room = self.fields.len() < STREAM_FIELDS;
        match self.fields.iter_mut().find(|known| known.field == field) {
            Some(known) => known.older = Some(std::mem::replace(&mut known.newer, value.clone())),
            None if has_room => self.fields.push(Remembered { field, newer: value.clone(), older: None }),
            None => {}
        }
    }

    fn write(&mut self, schema: &Schema, writes: &[(FieldId, Write)], w: &mut BitWriter) {
        let fields = || writes.iter().map(|write| write.0);
        let is_usual = fields().eq(self.usual.iter().copied());
        w.bit(is_usual);
        if !is_usual {
            w.uint(writes.len() as u64);
            fields().fold(0, |next, field| {
                w.uint((field.0 - next).into());
                field.0 + 1
            });
            self.usual = fields().take(STREAM_FIELDS).collect();
        }
        for (field, write) in writes {
            let info = schema.info(*field);
            match (write, &info.layout) {
                (Write::Fire(times), _) => w.uint((times - 1).into()),
                (Write::Edits(edits), _) => {
                    let entries = edits.iter().map(|(key, value)| (&key[..], value.as_deref()));
                    write_entries(&info.def.ty, Extent::Edits, entries, usize::MAX, w);
                }
                (Write::Value(Stored::Blob(bytes)), _) => write_text(w, bytes),
                (Write::Value(value), Layout::Lanes(widths)) => {
                    let now = spread(value.lanes());
                    if self.with_past(*field, |past| codec::write_changes(w, widths, 1, &now, past)).is_none() {
                        codec::write_values(w, widths, 1, &now, info.default.lanes());
                    }
                    self.remember(*field, value);
                }
                (Write::Value(_), _) => debug_assert!(false, "a collection is sent as edits"),
            }
        }
    }

    fn read(&mut self, schema: &Schema, r: &mut BitReader) -> Result<Vec<(FieldId, Write)>, Malformed> {
        let mut fields = self.usual.clone();
        if !r.bit()? {
            fields.clear();
            for _ in 0..read_below(r, schema.fields.len(), "too many fields")? {
                let next = fields.last().map_or(0, |last| last.0 as usize + 1);
                fields.push(FieldId((next + read_below(r, schema.fields.len() - next, "an unknown field")?) as u32));
            }
            self.usual = fields.iter().copied().take(STREAM_FIELDS).collect();
        }
        let (mut writes, mut weight) = (Vec::new(), Proposal::LEAST_WEIGHT);
        for field in fields {
            let write = self.read_field(schema, field, r)?;
            weight += write.weight();
            Longest::REQUEST.check(weight)?;
            writes.push((field, write));
        }
        Ok(writes)
    }

    fn read_field(&mut self, schema: &Schema, field: FieldId, r: &mut BitReader) -> Result<Write, Malformed> {
        let info = schema.info(field);
        Ok(match (&info.def.ty, &info.layout) {
            _ if schema.is_reserved(info.component) => {
                return Err(Malformed("a request names one of the server's links"));
            }
            (Type::Trigger, _) => {
                Write::Fire(1 + read_below(r, Type::UNTOLD as usize / 2, "a trigger fires too often")? as u32)
            }
            (ty, Layout::Blob) => Write::Value(Stored::Blob(read_blob(ty, MEMORY, r)?.into())),
            (ty, Layout::Items) => {
                let (extent, edits) = read_entries(ty, MEMORY, r)?;
                let is_no_place = |key: &[u8]| matches!(ty, Type::List(_)) && list_key::split(key).1.last() == Some(&0);
                if extent != Extent::Edits || edits.iter().any(|edit| is_no_place(&edit.0)) {
                    return Err(Malformed("a request's edits are not valid"));
                }
                Write::Edits(edits)
            }
            (_, Layout::Lanes(widths)) => {
                let now = &mut [[0; 64]; MAX_LANES][..widths.len()];
                let read = self.with_past(field, |past| codec::read_changes(r, widths, 1, past, now));
                read.unwrap_or_else(|| codec::read_values(r, widths, 1, info.default.lanes(), now))?;
                let value = Stored::Lanes(now.iter().map(|lane| lane[0]).collect());
                self.remember(field, &value);
                Write::Value(value)
            }
        })
    }
}

/// One end's streams. The client chooses their numbers.
#[derive(Debug, Default)]
pub(crate) struct Streams {
    all: Vec<Stream>,
    /// The number after the last one used. Entities mostly come in the order of their streams.
    next: i64,
}

impl Streams {
    fn open(&mut self, number: usize, entity: EntityId, epoch: u32) {
        self.all.resize_with(self.all.len().max(number + 1), Stream::default);
        self.all[number] = Stream { entity, epoch, ..Stream::default() };
    }

    /// A change goes on stream `number`, and starts it afresh if that was another entity's.
    pub(crate) fn write(&mut self, schema: &Schema, proposal: &Proposal, number: usize, w: &mut BitWriter) {
        let entity = proposal.entity;
        let mut name = |code: u64| {
            w.uint(code);
            write_entity(w, Some(entity));
        };
        match proposal.ask {
            Ask::Change(epoch) => {
                if self.all.get(number).is_some_and(|stream| (stream.entity, stream.epoch) == (entity, epoch)) {
                    w.uint(0);
                } else {
                    name(1);
                    w.uint(epoch.into());
                    self.open(number, entity, epoch);
                }
                w.int(number as i64 - std::mem::replace(&mut self.next, number as i64 + 1));
                self.all[number].write(schema, &proposal.writes, w);
            }
            Ask::Spawn(prefab) => {
                name(2);
                w.uint(prefab.map_or(0, |prefab| u64::from(prefab.0) + 1));
                Stream::default().write(schema, &proposal.writes, w);
            }
            Ask::Despawn => name(3),
            Ask::Authority => name(4),
            Ask::Release(epoch) => {
                name(5);
                w.uint(epoch.into());
            }
        }
    }

    pub(crate) fn read(&mut self, schema: &Schema, r: &mut BitReader) -> Result<Proposal, Malformed> {
        let read_epoch = |r: &mut BitReader| r.uint()?.try_into().map_err(|_| Malformed("an epoch is out of range"));
        let code = r.uint()?;
        let entity = if code == 0 { EntityId::NONE } else { read_entity(r)?.unwrap_or_default() };
        Ok(match code {
            0 | 1 => {
                let epoch = if code == 1 { Some(read_epoch(r)?) } else { None };
                let number =
                    usize::try_from(self.next.saturating_add(r.int()?)).ok().filter(|number| *number < STREAMS);
                let number = number.ok_or(Malformed("an unknown stream"))?;
                self.next = number as i64 + 1;
                epoch.into_iter().for_each(|epoch| self.open(number, entity, epoch));
                let stream = self.all.get_mut(number).ok_or(Malformed("an unknown stream"))?;
                Proposal { entity: stream.entity, ask: Ask::Change(stream.epoch), writes: stream.read(schema, r)? }
            }
            2 => {
                let prefab = read_below(r, schema.prefabs.len() + 1, "an unknown prefab")?.checked_sub(1);
                let ask = Ask::Spawn(prefab.map(|prefab| PrefabId(prefab as u32)));
                Proposal { entity, ask, writes: Stream::default().read(schema, r)? }
            }
            3 => Proposal::bare(entity, Ask::Despawn),
            4 => Proposal::bare(entity, Ask::Authority),
            5 => Proposal::bare(entity, Ask::Release(read_epoch(r)?)),
            _ => return Err(Malformed("an unknown sort of request")),
        })
    }
}

/// What became of requests, which both ends number by counting them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Accepted(std::ops::Range<u64>),
    /// A spawn was accepted, and the entity is hidden from its maker, or was despawned, and may never reach it.
    Unseen {
        number: u64,
        is_despawned: bool,
    },
    Refused(u64, Refusal),
    /// The server has written to these fields, and ignores the client's writes to them until it has obeyed this.
    Overruled(EntityId, Vec<FieldId>),
}

impl Verdict {
    pub(super) fn write(&self, w: &mut BitWriter) {
        match self {
            Verdict::Accepted(numbers) => {
                w.uint(0);
                write_sized(w, numbers.start);
                w.uint(numbers.end - numbers.start);
            }
            Verdict::Unseen { number, is_despawned } => {
                w.uint(1);
                write_sized(w, *number);
                w.bit(*is_despawned);
            }
            Verdict::Refused(number, reason) => {
                let (code, text) = reason.to_parts();
                w.uint(2);
                write_sized(w, *number);
                w.uint(code);
                write_text(w, text.as_bytes());
            }
            Verdict::Overruled(entity, fields) => {
                w.uint(3);
                write_entity(w, Some(*entity));
                w.uint(fields.len() as u64);
                fields.iter().for_each(|field| w.uint(field.0.into()));
            }
        }
    }

    pub(super) fn read(r: &mut BitReader) -> Result<Verdict, Malformed> {
        Ok(match r.uint()? {
            0 => {
                let first = read_sized(r)?;
                Verdict::Accepted(first..first.saturating_add(r.uint()?))
            }
            1 => Verdict::Unseen { number: read_sized(r)?, is_despawned: r.bit()? },
            2 => Verdict::Refused(read_sized(r)?, Refusal::from_parts(r.uint()?, &read_text(r, Longest::REASON)?)),
            3 => {
                let entity = read_entity(r)?.unwrap_or_default();
                let fields = 0..read_below(r, MAX_DEFINITIONS, "too many fields are overruled")?;
                Verdict::Overruled(entity, fields.map(|_| Ok(FieldId(r.uint()? as u32))).collect::<Result<_, _>>()?)
            }
            _ => return Err(Malformed("an unknown verdict")),
        })
    }
}
