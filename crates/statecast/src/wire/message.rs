//! What travels on channels, and the fragments of a large unit.

use std::time::Duration;

use super::{Kind, Verdict, read_below};
use crate::base::limits::{CALL_CHANNELS, MAX_DEFINITIONS, MAX_ENTITIES, MAX_VALUE};
use crate::base::{ClientId, EntityId, Name, Slot, Tick};
use crate::bits::{BitReader, BitWriter, Longest, Malformed};
use crate::calls::DropReason;
use crate::schema::{CallIndex, read_sized, read_text, write_sized, write_text};

/// More verdicts than a server has reason to put in one message.
const MOST_VERDICTS: usize = 1 << 20;

pub(super) fn write_entity(w: &mut BitWriter, entity: Option<EntityId>) {
    w.bit(entity.is_some());
    if let Some(entity) = entity {
        w.uint(entity.origin().into());
        write_sized(w, entity.counter());
    }
}

pub(super) fn read_entity(r: &mut BitReader) -> Result<Option<EntityId>, Malformed> {
    if !r.bit()? {
        return Ok(None);
    }
    let origin = read_below(r, EntityId::MAX_ORIGIN as usize + 1, "an entity id of more than 64 bits")?;
    Ok(Some(EntityId::new(origin as u32, read_sized(r)?)))
}

fn read_call(r: &mut BitReader) -> Result<CallIndex, Malformed> {
    read_below(r, MAX_DEFINITIONS, "an unknown call").map(|index| CallIndex(index as u32))
}

fn read_channel(r: &mut BitReader) -> Result<u8, Malformed> {
    read_below(r, CALL_CHANNELS.into(), "an unknown channel").map(|channel| channel as u8)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Welcome {
    pub(crate) client: ClientId,
    pub(crate) controller: EntityId,
    pub(crate) tick_rate: f64,
    /// The server sends on every so many ticks.
    pub(crate) every: u64,
    /// The client's definitions are the server's first, so only the rest follow.
    pub(crate) keep_schema: bool,
    /// How many definitions the client will have once the handshake is over.
    pub(crate) definitions: u32,
    pub(crate) max_call: usize,
    pub(crate) max_requests: usize,
    /// How long the server keeps the place of a client that is cut off.
    pub(crate) grace: Duration,
    /// The first of the ids that the client may give to its own entities.
    pub(crate) ids: Option<EntityId>,
}

/// A level, numbered by the changes so far. Before the first there is none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Level {
    pub(crate) number: u64,
    pub(crate) name: Option<Name>,
}

/// A message on the control channel.
#[derive(Clone, Debug)]
pub(crate) enum Control {
    Welcome(Welcome),
    Definition(Vec<u8>),
    /// Says nothing. Its acknowledgement gives a client its round trip.
    Ping,
    /// How many of the entities that were visible at the start are still to be acknowledged.
    Loading {
        left: u64,
        total: u64,
    },
    Level(Level),
    /// The client has loaded the level of this number.
    Ready(u64),
    Verdicts(Waits, Vec<Verdict>),
    WantIds,
    Ids(EntityId),
    WantResync,
    /// All that the client may see has been sent afresh since this tick, so whatever it has from before is stray.
    Resynced {
        since: Tick,
        is_whole: bool,
    },
    /// The client is not sent everything, or not yet.
    NotWhole,
    /// The entity did not match its checksum.
    Desync(EntityId),
    /// The client has begun or ceased to predict an entity.
    Predicting {
        entity: EntityId,
        is_predicted: bool,
    },
    /// Every message before `count` on a channel has run, or has been reported as dropped.
    Settled {
        channel: u8,
        count: u64,
    },
    Dropped {
        channel: u8,
        number: u64,
        reason: DropReason,
    },
    /// Unreliable calls have no numbers, so this describes the last of `times` that were dropped.
    DroppedLoose {
        call: CallIndex,
        entity: Option<EntityId>,
        reason: DropReason,
        times: u64,
    },
}

fn write_reason(w: &mut BitWriter, reason: &DropReason) {
    let (code, text) = reason.to_parts();
    w.uint(code);
    write_text(w, text.as_bytes());
}

fn read_reason(r: &mut BitReader) -> Result<DropReason, Malformed> {
    Ok(DropReason::from_parts(r.uint()?, &read_text(r, Longest::REASON)?))
}

impl Control {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let w = &mut BitWriter::new();
        match self {
            Control::Settled { channel, count } => {
                w.uint(0);
                w.uint((*channel).into());
                write_sized(w, *count);
            }
            Control::Dropped { channel, number, reason } => {
                w.uint(1);
                w.uint((*channel).into());
                write_sized(w, *number);
                write_reason(w, reason);
            }
            Control::DroppedLoose { call, entity, reason, times } => {
                w.uint(2);
                w.uint(call.0.into());
                write_entity(w, *entity);
                write_reason(w, reason);
                w.uint(*times);
            }
            Control::Loading { left, total } => {
                w.uint(3);
                w.uint(*left);
                w.uint(*total);
            }
            Control::Definition(bytes) => {
                w.uint(4);
                write_text(w, bytes);
            }
            Control::Ping => w.uint(6),
            Control::Welcome(welcome) => {
                w.uint(5);
                write_sized(w, welcome.client.0);
                write_entity(w, Some(welcome.controller));
                w.bits(welcome.tick_rate.to_bits(), 64);
                w.uint(welcome.every - 1);
                w.bit(welcome.keep_schema);
                w.uint(welcome.definitions.into());
                write_sized(w, welcome.max_call as u64);
                write_sized(w, welcome.max_requests as u64);
                write_sized(w, welcome.grace.as_millis().min(u64::MAX.into()) as u64);
                write_entity(w, welcome.ids);
            }
            Control::Verdicts(waits, verdicts) => {
                w.uint(7);
                waits.write(w);
                w.uint(verdicts.len() as u64);
                verdicts.iter().for_each(|verdict| verdict.write(w));
            }
            Control::Level(level) => {
                w.uint(8);
                w.uint(level.number);
                write_text(w, level.name.as_deref().unwrap_or_default().as_bytes());
            }
            Control::Ready(level) => [9, *level].into_iter().for_each(|number| w.uint(number)),
            Control::WantIds => w.uint(10),
            Control::Ids(first) => {
                w.uint(11);
                write_entity(w, Some(*first));
            }
            Control::WantResync => w.uint(12),
            Control::Resynced { since, is_whole } => {
                w.uint(13);
                write_sized(w, since.0);
                w.bit(*is_whole);
            }
            Control::NotWhole => w.uint(14),
            Control::Predicting { entity, is_predicted } => {
                w.uint(16);
                write_entity(w, Some(*entity));
                w.bit(*is_predicted);
            }
            Control::Desync(entity) => {
                w.uint(15);
                write_entity(w, Some(*entity));
            }
        }
        w.to_bytes()
    }

    pub(crate) fn read(bytes: &[u8]) -> Result<Control, Malformed> {
        let r = &mut BitReader::new(bytes);
        Ok(match r.uint()? {
            0 => Control::Settled { channel: read_channel(r)?, count: read_sized(r)? },
            1 => Control::Dropped { channel: read_channel(r)?, number: read_sized(r)?, reason: read_reason(r)? },
            2 => Control::DroppedLoose {
                call: read_call(r)?,
                entity: read_entity(r)?,
                reason: read_reason(r)?,
                times: r.uint()?,
            },
            3 => Control::Loading { left: r.uint()?, total: r.uint()? },
            4 => Control::Definition(read_text(r, Longest::SCHEMA)?),
            5 => Control::Welcome(Welcome {
                client: ClientId(read_sized(r)?),
                controller: read_entity(r)?.unwrap_or_default(),
                tick_rate: Some(f64::from_bits(r.bits(64)?))
                    .filter(|rate| rate.is_normal())
                    .ok_or(Malformed("a bad rate"))?,
                every: 1 + read_below(r, 1 << 30, "a bad rate")? as u64,
                keep_schema: r.bit()?,
                definitions: read_below(r, MAX_DEFINITIONS + 1, "the schema passes `MAX_DEFINITIONS`")? as u32,
                max_call: read_sized(r)?.min(MAX_VALUE as u64) as usize,
                max_requests: read_sized(r)?.min(MOST_VERDICTS as u64) as usize,
                grace: Duration::from_millis(read_sized(r)?),
                ids: read_entity(r)?,
            }),
            6 => Control::Ping,
            7 => {
                let (waits, count) = (Waits::read(r)?, read_below(r, MOST_VERDICTS, "too many verdicts")?);
                Control::Verdicts(waits, (0..count).map(|_| Verdict::read(r)).collect::<Result<_, _>>()?)
            }
            8 => Control::Level(Level {
                number: r.uint()?,
                name: Some(
                    String::from_utf8_lossy(&read_text(r, Longest::NAME)?).replace(char::is_control, " ").into(),
                ),
            }),
            9 => Control::Ready(r.uint()?),
            10 => Control::WantIds,
            11 => Control::Ids(read_entity(r)?.unwrap_or_default()),
            12 => Control::WantResync,
            13 => Control::Resynced { since: Tick(read_sized(r)?), is_whole: r.bit()? },
            14 => Control::NotWhole,
            15 => Control::Desync(read_entity(r)?.unwrap_or_default()),
            16 => Control::Predicting { entity: read_entity(r)?.unwrap_or_default(), is_predicted: r.bit()? },
            _ => return Err(Malformed("an unknown control message")),
        })
    }
}

/// The state that must arrive before a call runs: a record of each slot, from `tick` or later. A call that is in
/// step has a tick even if it has no slots.
#[derive(Clone, Debug, Default)]
pub(crate) struct Waits {
    pub(crate) tick: Tick,
    pub(crate) slots: Vec<Slot>,
}

impl Waits {
    fn write(&self, w: &mut BitWriter) {
        w.uint(self.slots.len() as u64);
        if !self.slots.is_empty() {
            write_sized(w, self.tick.0);
            self.slots.iter().for_each(|slot| write_sized(w, slot.0.into()));
        }
    }

    fn read(r: &mut BitReader) -> Result<Waits, Malformed> {
        let count = read_below(r, MAX_ENTITIES, "a call waits for too many entities")?;
        let tick = Tick(if count > 0 { read_sized(r)? } else { 0 });
        Ok(Waits { tick, slots: (0..count).map(|_| Ok(Slot(read_sized(r)? as u32))).collect::<Result<_, _>>()? })
    }
}

/// A call or a reply.
#[derive(Clone, Debug)]
pub(crate) struct CallMessage {
    pub(crate) call: CallIndex,
    pub(crate) is_reply: bool,
    /// Pairs a reply with its call.
    pub(crate) tag: Option<u64>,
    pub(crate) entity: Option<EntityId>,
    pub(crate) waits: Waits,
    /// The number of the level that it was made in.
    pub(crate) level: u64,
    /// A client's call waits for the verdicts on those of its first `after` requests that are about what it names.
    pub(crate) after: u64,
    pub(crate) bytes: Vec<u8>,
}

impl CallMessage {
    /// The most that a message without waits adds to its arguments.
    pub(crate) const OVERHEAD: usize = 64;
    /// The longest message of all: a value that names as many entities as it can.
    pub(crate) const LONGEST: Longest = Longest::VALUE.and(MAX_VALUE + CallMessage::OVERHEAD);

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let w = &mut BitWriter::new();
        // A batch of requests starts with a one.
        w.bit(false);
        w.uint(self.call.0.into());
        w.bit(self.tag.is_some());
        if let Some(tag) = self.tag {
            w.bit(self.is_reply);
            write_sized(w, tag);
        }
        write_entity(w, self.entity);
        self.waits.write(w);
        w.uint(self.level);
        w.uint(self.after);
        write_text(w, &self.bytes);
        // Padding is zeros, so any other call pays nothing for this.
        if self.waits.slots.is_empty() && self.waits.tick != Tick(0) {
            w.bit(true);
            write_sized(w, self.waits.tick.0);
        }
        w.to_bytes()
    }

    pub(crate) fn read(bytes: &[u8]) -> Result<CallMessage, Malformed> {
        let r = &mut BitReader::new(bytes);
        if r.bit()? {
            return Err(Malformed("a batch of requests is out of place"));
        }
        let call = read_call(r)?;
        let (is_reply, tag) = if r.bit()? { (r.bit()?, Some(read_sized(r)?)) } else { (false, None) };
        let (entity, mut waits, level, after) = (read_entity(r)?, Waits::read(r)?, r.uint()?, r.uint()?);
        let bytes = read_text(r, Longest::VALUE)?;
        if r.remaining() > 0 && r.bit()? {
            waits.tick = Tick(read_sized(r)?);
        }
        Ok(CallMessage { call, is_reply, tag, entity, waits, level, after, bytes })
    }
}

/// A piece of a unit that is larger than a datagram.
#[derive(Clone, Debug)]
pub(crate) struct Fragment<B> {
    /// A lane carries one unit at a time.
    pub(crate) lane: u8,
    /// The tick at which the unit was encoded.
    pub(crate) tick: Tick,
    /// How many pieces there are. Zero says that the unit was given up.
    pub(crate) count: usize,
    pub(crate) index: usize,
    pub(crate) bytes: B,
}

impl Fragment<()> {
    /// Four fill a usual datagram, and one fits the smallest.
    pub(crate) const SIZE: usize = 256;
}

impl Fragment<&[u8]> {
    pub(crate) fn write(&self, now: Tick, w: &mut BitWriter) {
        Kind::Fragment.write(w);
        w.uint(self.lane.into());
        w.uint(now.0 - self.tick.0);
        w.uint(self.count as u64);
        w.bits(self.index as u64, usize::BITS - self.count.leading_zeros());
        w.bits(self.bytes.len() as u64, 9);
        w.bytes(self.bytes);
    }
}

impl Fragment<Vec<u8>> {
    pub(crate) fn read(r: &mut BitReader, now: Tick) -> Result<Self, Malformed> {
        const BAD: Malformed = Malformed("a fragment is out of range");
        let lane = read_below(r, 256, BAD.0)? as u8;
        let tick = Tick(now.0.checked_sub(r.uint()?).ok_or(BAD)?);
        let count = read_below(r, 1 << 28, BAD.0)?;
        let (index, len) = (r.bits(usize::BITS - count.leading_zeros())? as usize, r.bits(9)? as usize);
        if index >= count.max(1) || len > Fragment::SIZE {
            return Err(BAD);
        }
        Ok(Fragment { lane, tick, count, index, bytes: r.bytes(len)? })
    }
}
