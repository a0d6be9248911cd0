//! A client's inputs, and the server's report on them.
//!
//! An item holds the inputs of consecutive ticks, newest first. The first is coded against its type's defaults and each
//! other against the one before it, so an item needs no earlier one, and a held key costs a few bits a tick.

use std::sync::Arc;

use super::message::{read_entity, write_entity};
use super::{Kind, read_below, restore};
use crate::base::limits::{MAX_AIMS, MAX_INPUT, MAX_INPUT_REPEATS};
use crate::base::{EntityId, Error, Tick};
use crate::bits::{BitReader, BitWriter, Longest, Malformed};
use crate::schema::{ComponentId, Layout, Schema, Stored, Value, read_text, write_text};
use crate::world::{Component, Sample, World};

const TICK_BITS: u32 = 14;
/// With one input, which always fits, an item is smaller than the smallest datagram.
const LONGEST_BITS: usize = 8 * 340;
/// How many parts a value of at most `MAX_INPUT` bytes may unfold to.
const MOST_PARTS: usize = 8 * MAX_INPUT;

/// How many ticks a client may run ahead of the server's newest, and so how many it keeps.
pub(crate) fn window(tick_rate: f64) -> u64 {
    (tick_rate.min(1000.0).ceil() as u64).max(64)
}

/// What one entity looked like on a client's screen: a share of the way between two ticks, counted back from the
/// input's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Aim {
    pub(crate) entity: EntityId,
    pub(crate) to: u16,
    /// How much earlier the first tick is.
    pub(crate) gap: u16,
    /// In units of `1 / Aim::WHOLE`.
    pub(crate) share: u16,
}

impl Aim {
    pub(crate) const WHOLE: f64 = 1024.0;
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Input {
    pub(crate) component: ComponentId,
    pub(crate) values: Arc<[Stored]>,
    /// How long before the input's tick the client's screen was, in units of `1 / Input::TICK` ticks.
    pub(crate) lag: u16,
    pub(crate) aims: Vec<Aim>,
}

impl Input {
    pub(crate) const TICK: f64 = 64.0;

    /// An input as a game's type; its defaults if there is none or it is of another type.
    pub(crate) fn read_as<T: Component>(input: Option<&Input>, world: &World) -> Result<T, Error> {
        let (schema, component) = (world.schema(), world.component_id::<T>()?);
        world.read_sampled(EntityId::NONE, &|field| {
            Sample::Value(match input.filter(|input| input.component == component) {
                Some(input) => schema.input_value(field, &input.values),
                None => schema.info(field).def.default.clone(),
            })
        })
    }

    /// The same as a record.
    pub(crate) fn record(input: Option<&Input>, schema: &Schema, component: ComponentId) -> Value {
        Value::record(schema.fields_of(component).map(|field| {
            let (def, input) = (&schema.info(field).def, input.filter(|input| input.component == component));
            (
                def.name.clone(),
                input.map_or_else(|| def.default.clone(), |input| schema.input_value(field, &input.values)),
            )
        }))
    }

    fn write(&self, newer: Option<&Input>, schema: &Schema, w: &mut BitWriter) {
        let alike = newer.filter(|newer| newer.component == self.component);
        let is_same = alike.is_some_and(|newer| newer.values == self.values);
        if newer.is_some() {
            w.bit(is_same);
        }
        if !is_same {
            if newer.is_some() {
                w.bit(alike.is_some());
            }
            if alike.is_none() {
                w.uint((self.component.0 - Schema::BUILT_IN).into());
            }
            let base = alike.map_or_else(|| defaults(schema, self.component), |newer| newer.values.clone());
            for ((field, value), base) in schema.fields_of(self.component).zip(&*self.values).zip(&*base) {
                write_field(&schema.info(field).layout, value, base, w);
            }
        }
        match newer {
            None => w.golomb(self.lag.into(), 9),
            Some(newer) => {
                w.bit(self.lag != newer.lag);
                if self.lag != newer.lag {
                    w.golomb(fold(u32::from(self.lag).wrapping_sub(newer.lag.into()), 16) - 1, 3);
                }
            }
        }
        for aim in &self.aims {
            w.bit(true);
            write_entity(w, Some(aim.entity));
            w.golomb(aim.to.into(), 3);
            w.uint(aim.gap.into());
            w.golomb(aim.share.into(), 10);
        }
        w.bit(false);
    }

    fn read(
        newer: Option<&Input>,
        schema: &Schema,
        allowed: &[ComponentId],
        r: &mut BitReader,
    ) -> Result<Input, Malformed> {
        let (component, values) = match newer {
            Some(newer) if r.bit()? => (newer.component, newer.values.clone()),
            Some(newer) if r.bit()? => (newer.component, read_values(schema, newer.component, &newer.values, r)?),
            _ => {
                let number = r.uint()?.saturating_add(Schema::BUILT_IN.into());
                let component = allowed.iter().find(|allowed| u64::from(allowed.0) == number);
                let component =
                    *component.ok_or(Malformed("an input of a type that the server did not `add_input`"))?;
                (component, read_values(schema, component, &defaults(schema, component), r)?)
            }
        };
        let lag = match newer {
            None => r.golomb(9)? as u16,
            Some(newer) if r.bit()? => newer.lag.wrapping_add(unfold(r.golomb(3)?.wrapping_add(1)) as u16),
            Some(newer) => newer.lag,
        };
        let mut aims = Vec::new();
        while r.bit()? {
            if aims.len() == MAX_AIMS {
                return Err(Malformed("an input passes `MAX_AIMS`"));
            }
            let entity = read_entity(r)?.unwrap_or_default();
            aims.push(Aim { entity, to: r.golomb(3)? as u16, gap: r.uint()? as u16, share: r.golomb(10)? as u16 });
        }
        Ok(Input { component, values, lag, aims })
    }
}

/// Both sides refuse a type whose defaults are too large, so that does not arise.
fn defaults(schema: &Schema, component: ComponentId) -> Arc<[Stored]> {
    schema.input_values(component, Vec::new()).unwrap_or_default().into()
}

/// A difference that wraps at `width` bits, as 0, -1, 1, -2 and so on count up.
fn fold(difference: u32, width: u8) -> u64 {
    let signed = i64::from((difference << (32 - width)) as i32 >> (32 - width));
    ((signed << 1) ^ (signed >> 63)) as u64
}

fn unfold(folded: u64) -> u32 {
    (folded >> 1) as u32 ^ (folded as u32 & 1).wrapping_neg()
}

/// The bits of a lane's short form, which is its difference; zero if the lane is too narrow to gain by one.
fn short_width(width: u8) -> u32 {
    if width >= 8 { u32::from(width / 2).min(10) } else { 0 }
}

fn write_field(layout: &Layout, value: &Stored, base: &Stored, w: &mut BitWriter) {
    w.bit(value != base);
    match (layout, value) {
        _ if value == base => {}
        (Layout::Lanes(widths), _) if widths[..] == [1] => {}
        (Layout::Lanes(widths), _) => {
            for ((&width, &lane), &base) in widths.iter().zip(value.lanes()).zip(base.lanes()) {
                let (short, folded) = (short_width(width), fold(lane.wrapping_sub(base), width));
                let is_short = short > 0 && folded >> short == 0;
                if short > 0 {
                    w.bit(is_short);
                }
                if is_short { w.bits(folded, short) } else { w.bits(lane.into(), width.into()) }
            }
        }
        (_, Stored::Blob(bytes)) => write_text(w, bytes),
        _ => {}
    }
}

/// Any lanes read as a value within the field's range, so only bytes need checking.
fn read_values(
    schema: &Schema,
    component: ComponentId,
    base: &[Stored],
    r: &mut BitReader,
) -> Result<Arc<[Stored]>, Malformed> {
    let values = schema.fields_of(component).zip(base).map(|(field, base)| {
        let info = schema.info(field);
        match &info.layout {
            _ if !r.bit()? => Ok(base.clone()),
            Layout::Lanes(widths) if widths[..] == [1] => Ok(Stored::Lanes([base.lanes()[0] ^ 1][..].into())),
            Layout::Lanes(widths) => {
                let lanes = widths.iter().zip(base.lanes()).map(|(&width, base)| match short_width(width) {
                    short @ 1.. if r.bit()? => Ok(base.wrapping_add(unfold(r.bits(short)?)) & u32::MAX >> (32 - width)),
                    _ => r.bits(width.into()).map(|lane| lane as u32),
                });
                lanes.collect::<Result<_, _>>().map(Stored::Lanes)
            }
            Layout::Blob | Layout::Items => {
                let bytes = read_text(r, Longest::INPUT)?;
                info.def.ty.decode_within(&bytes, MOST_PARTS).map(|_| Stored::Blob(bytes.into()))
            }
        }
    });
    let values: Arc<[Stored]> = values.collect::<Result<_, _>>()?;
    Longest::INPUT.check(schema.input_size(component, &values)).map(|()| values)
}

#[derive(Debug)]
pub(crate) struct Inputs {
    /// Counts, modulo 4, the times that the client has gone back to earlier ticks, and so withdrawn its inputs.
    pub(crate) epoch: u8,
    /// The tick of the first; `None` if it cannot be placed.
    pub(crate) newest: Option<Tick>,
    pub(crate) inputs: Vec<Input>,
}

impl Inputs {
    /// Writes as many as fit, newest first. There must be one.
    pub(crate) fn write<'a>(
        (epoch, newest): (u8, Tick),
        inputs: impl Iterator<Item = &'a Input>,
        schema: &Schema,
        w: &mut BitWriter,
    ) {
        let (limit, mut newer) = (w.len() + LONGEST_BITS, None);
        Kind::Input.write(w);
        w.bits(epoch.into(), 2);
        w.bits(newest.0, TICK_BITS);
        for input in inputs.take(MAX_INPUT_REPEATS) {
            let start = w.len();
            if newer.is_some() {
                w.bit(true);
            }
            input.write(newer, schema, w);
            if newer.replace(input).is_some() && w.len() > limit {
                w.truncate(start);
                break;
            }
        }
        w.bit(false);
    }

    pub(crate) fn read(
        r: &mut BitReader,
        now: Tick,
        schema: &Schema,
        allowed: &[ComponentId],
    ) -> Result<Inputs, Malformed> {
        let epoch = r.bits(2)? as u8;
        let newest = restore(r.bits(TICK_BITS)?, TICK_BITS, now.0 + (1 << (TICK_BITS - 1))).map(Tick);
        let mut inputs = vec![Input::read(None, schema, allowed, r)?];
        while r.bit()? {
            if inputs.len() == MAX_INPUT_REPEATS {
                return Err(Malformed("a packet passes `MAX_INPUT_REPEATS`"));
            }
            inputs.push(Input::read(inputs.last(), schema, allowed, r)?);
        }
        Ok(Inputs { epoch, newest, inputs })
    }
}

/// How early a client's inputs are. It is their acknowledgement too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Report {
    pub(crate) epoch: u8,
    /// The newest input's tick, less the packet's.
    pub(crate) margin: i16,
    /// How much less than that the margin has been, on the ticks since the last report.
    pub(crate) dip: u16,
}

impl Report {
    pub(crate) fn write(self, w: &mut BitWriter) {
        Kind::Input.write(w);
        w.bits(self.epoch.into(), 2);
        w.int(i64::from(self.margin) - 2);
        w.uint(self.dip.into());
    }

    pub(crate) fn read(r: &mut BitReader) -> Result<Report, Malformed> {
        let (epoch, margin) = (r.bits(2)? as u8, r.int()?.saturating_add(2));
        let margin = margin.try_into().map_err(|_| Malformed("a report on inputs is out of range"))?;
        Ok(Report { epoch, margin, dip: read_below(r, 1 << 16, "a report on inputs is out of range")? as u16 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{ComponentDef, FieldDef, Type};

    #[test]
    fn c9_a_packet_has_32_inputs() {
        let mut schema = Schema::new();
        let component = schema.add_component(ComponentDef::new("Nod")).unwrap();
        let input = Input { component, values: [].into(), lag: 0, aims: Vec::new() };
        let read = |count: usize| {
            let mut w = BitWriter::new();
            w.bits(0, 2 + TICK_BITS);
            for index in 0..count {
                input.write((index > 0).then_some(&input), &schema, &mut w);
                w.bit(index + 1 < count);
            }
            Inputs::read(&mut BitReader::new(&w.to_bytes()), Tick(1), &schema, &[component]).map(|it| it.inputs.len())
        };
        assert_eq!(read(MAX_INPUT_REPEATS), Ok(MAX_INPUT_REPEATS));
        assert_eq!(read(MAX_INPUT_REPEATS + 1), Err(Malformed("a packet passes `MAX_INPUT_REPEATS`")));
    }

    #[test]
    fn c9_an_input_with_more_than_128_bytes_or_4_aims_is_refused() {
        let mut schema = Schema::new();
        let component = schema.add_component(ComponentDef::new("Say").field(FieldDef::new("it", Type::Bytes))).unwrap();
        let read = |len: usize, aims: usize| {
            let values = [Stored::Blob(Type::Bytes.encode(&Value::Bytes(vec![1; len])).unwrap().into())];
            let (size, mut w) = (schema.input_size(component, &values), BitWriter::new());
            let aims = vec![Aim { entity: EntityId::new(1, 1), to: 0, gap: 0, share: 0 }; aims];
            Input { component, values: values.into(), lag: 0, aims }.write(None, &schema, &mut w);
            (size, Input::read(None, &schema, &[component], &mut BitReader::new(&w.to_bytes())).err())
        };
        assert_eq!(read(124, MAX_AIMS), (MAX_INPUT, None));
        assert_eq!(read(125, 0), (MAX_INPUT + 1, Some(Malformed("an input passes `MAX_INPUT`"))));
        assert_eq!(read(0, MAX_AIMS + 1).1, Some(Malformed("an input passes `MAX_AIMS`")));
    }
}
