//! Definitions as bytes, for the handshake and for the schema's hash.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::blob::{read_int, read_name, write_int};
use super::{
    Audience, CallDef, ComponentDef, Definition, FieldDef, Float, Interpolation, PrefabDef, Recorded, Route, Schema,
    Type, Value, read_sized, read_text, write_sized, write_text,
};
use crate::base::limits::{MAX_FIELDS, MAX_NESTING, MAX_SCHEMA_PARTS};
use crate::base::{Error, Name};
use crate::bits::{BitReader, BitWriter, Longest, Malformed};

const ROUTES: [Route; 4] = [Route::Server, Route::Owner, Route::Viewers, Route::Clients];

/// A field's audience, interpolation and recording share a number, so a field that has none takes one bit for all.
const AUDIENCES: u64 = 8;
const MODES: u64 = Interpolation::ALL.len() as u64;
const RECORDED: [Recorded; 3] = [Recorded::Usual, Recorded::Never, Recorded::Only];

/// A reader that counts the parts of what it makes.
struct Source<'a> {
    bits: BitReader<'a>,
    parts: usize,
    limit: usize,
}

impl Source<'_> {
    fn count(&mut self, parts: usize) -> Result<(), Malformed> {
        self.parts += parts;
        if self.parts > self.limit {
            Err(Malformed("the schema passes `MAX_SCHEMA_PARTS`, or this client's `memory_limit`"))
        } else {
            Ok(())
        }
    }
}

impl<'a> Deref for Source<'a> {
    type Target = BitReader<'a>;

    fn deref(&self) -> &BitReader<'a> {
        &self.bits
    }
}

impl DerefMut for Source<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.bits
    }
}

impl Definition {
    /// Its names and types must have been checked.
    pub(super) fn encode(&self, schema: &Schema) -> Result<Vec<u8>, Error> {
        let w = &mut BitWriter::new();
        match self {
            Definition::Component(def) => {
                w.uint(0);
                write_text(w, def.name.as_bytes());
                write_float(w, def.rate.unwrap_or(0.0));
                w.uint(def.fields.len() as u64);
                def.fields.iter().try_for_each(|field| write_field(w, field))?;
            }
            Definition::Prefab(def) => {
                w.uint(1);
                write_text(w, def.name.as_bytes());
                let component = |name: &Name| schema.component(schema.find_component(name)?);
                let parts = def.components.iter().filter_map(|(name, record)| Some((component(name)?, record)));
                let parts = parts.filter(|part| !part.0.is_server_only());
                w.uint(parts.clone().count() as u64);
                for (component, record) in parts {
                    write_text(w, component.name.as_bytes());
                    for field in &component.fields {
                        // Every client gets the schema, so it must not hold a value that only some may see.
                        let value = record.member(&field.name).filter(|_| field.audience == Audience::Everyone);
                        w.bit(value.is_some());
                        value.map_or(Ok(()), |value| write_value(w, &field.ty, value))?;
                    }
                }
            }
            Definition::Call(def) => {
                w.uint(2 + u64::from(def.is_in_step));
                write_text(w, def.namespace.as_bytes());
                write_text(w, def.name.as_bytes());
                w.bits(ROUTES.iter().position(|route| *route == def.route).unwrap_or(0) as u64, 2);
                write_parts(w, &def.args);
                w.uint(def.channel.map_or(0, |channel| u64::from(channel) + 1));
                w.bit(def.is_open);
                w.bit(def.reply.is_some());
                if let Some((ty, timeout)) = &def.reply {
                    write_type(w, ty);
                    write_sized(w, timeout.as_millis() as u64);
                }
            }
        }
        Ok(w.to_bytes())
    }

    /// Reads the definition that follows those in `schema`. Adding it checks the rest.
    pub(crate) fn decode(bytes: &[u8], schema: &Schema, memory: usize) -> Result<Definition, Malformed> {
        // A part is a `Value` in each of a few copies of its definition.
        let limit = MAX_SCHEMA_PARTS.min(memory / (5 * size_of::<Value>()));
        Definition::read(&mut Source { bits: BitReader::new(bytes), parts: schema.parts, limit }, schema)
    }

    /// How many parts the schema would have with this encoded definition, or `None` if that is too many. It is counted
    /// by reading it, so that a server accepts exactly what its clients will.
    pub(super) fn parts_with(bytes: &[u8], schema: &Schema) -> Option<usize> {
        let source = &mut Source { bits: BitReader::new(bytes), parts: schema.parts, limit: MAX_SCHEMA_PARTS };
        Definition::read(source, schema).ok().map(|_| source.parts)
    }

    fn read(r: &mut Source, schema: &Schema) -> Result<Definition, Malformed> {
        Ok(match r.uint()? {
            0 => Definition::Component(ComponentDef {
                name: read_name(r)?,
                rate: Some(read_float(r)?).filter(|rate| *rate != 0.0),
                fields: read_many(r, read_field)?,
            }),
            1 => {
                let mut def = PrefabDef::new(read_name(r)?);
                def.components = read_many(r, |r| read_starting_values(r, schema))?;
                Definition::Prefab(def)
            }
            sort @ (2 | 3) => Definition::Call(CallDef {
                is_in_step: sort == 3,
                namespace: read_name(r)?,
                name: read_name(r)?,
                route: ROUTES[r.bits(2)? as usize],
                args: read_parts(r, 0)?,
                channel: r.uint()?.checked_sub(1).map(|channel| channel.min(255) as u8),
                is_open: r.bit()?,
                reply: if r.bit()? { Some((read_type(r, 0)?, Duration::from_millis(read_sized(r)?))) } else { None },
            }),
            _ => return Err(Malformed("an unknown sort of definition")),
        })
    }
}

fn write_float(w: &mut BitWriter, number: f64) {
    w.bit(number != 0.0);
    w.bits(number.to_bits(), if number != 0.0 { 64 } else { 0 });
}

fn read_float(r: &mut BitReader) -> Result<f64, Malformed> {
    if r.bit()? { r.bits(64).map(f64::from_bits) } else { Ok(0.0) }
}

fn write_value(w: &mut BitWriter, ty: &Type, value: &Value) -> Result<(), Error> {
    ty.encode(value).map(|bytes| write_text(w, &bytes))
}

fn read_value(r: &mut Source, ty: &Type) -> Result<Value, Malformed> {
    let value = ty.decode_within(&read_text(r, Longest::VALUE)?, r.limit)?;
    r.count(value.parts()).map(|()| value)
}

fn read_many<T>(r: &mut Source, one: impl Fn(&mut Source) -> Result<T, Malformed>) -> Result<Vec<T>, Malformed> {
    match r.uint()? {
        count if count <= MAX_FIELDS as u64 => (0..count).map(|_| one(r)).collect(),
        _ => Err(Malformed("a definition passes `MAX_FIELDS`")),
    }
}

fn read_starting_values(r: &mut Source, schema: &Schema) -> Result<(Name, Value), Malformed> {
    let name = read_name(r)?;
    let component = schema.find_component(&name).and_then(|component| schema.component(component));
    let mut members = Vec::new();
    for field in &component.ok_or(Malformed("a prefab has an unknown component"))?.fields {
        if r.bit()? {
            members.push((field.name.clone(), read_value(r, &field.ty)?));
        }
    }
    Ok((name, Value::Record(members)))
}

fn write_field(w: &mut BitWriter, field: &FieldDef) -> Result<(), Error> {
    write_text(w, field.name.as_bytes());
    write_type(w, &field.ty);
    write_value(w, &field.ty, &field.default)?;
    let audience = match &field.audience {
        Audience::Everyone => 0,
        Audience::Owner => 1,
        Audience::AllButOwner => 2,
        Audience::FirstSend => 3,
        Audience::FirstSendThenOwner => 4,
        Audience::Clients(_) => 5,
        Audience::Server => 6,
        Audience::Group(_) => 7,
    };
    let mode = Interpolation::ALL.iter().position(|mode| *mode == field.interpolation).unwrap_or(0);
    let recorded = RECORDED.iter().position(|recorded| *recorded == field.recorded).unwrap_or(0);
    w.uint((recorded as u64 * MODES + mode as u64) * AUDIENCES + audience);
    if let Audience::Group(name) = &field.audience {
        write_text(w, name.as_bytes());
    }
    write_float(w, field.threshold);
    w.bit(field.is_position);
    Ok(())
}

fn read_field(r: &mut Source) -> Result<FieldDef, Malformed> {
    r.count(16)?;
    let (name, ty) = (read_name(r)?, read_type(r, 0)?);
    ty.validate().map_err(|_| Malformed("a field's type is invalid"))?;
    let default = read_value(r, &ty)?;
    let code = r.uint()?;
    let interpolation = Interpolation::ALL[(code / AUDIENCES % MODES) as usize];
    let recorded = usize::try_from(code / AUDIENCES / MODES).ok().and_then(|index| RECORDED.get(index).copied());
    let recorded = recorded.ok_or(Malformed("an unknown setting of a field"))?;
    let audience = match code % AUDIENCES {
        0 => Audience::Everyone,
        1 => Audience::Owner,
        2 => Audience::AllButOwner,
        3 => Audience::FirstSend,
        4 => Audience::FirstSendThenOwner,
        5 => Audience::Clients(Vec::new()),
        6 => Audience::Server,
        _ => Audience::Group(read_name(r)?),
    };
    let (threshold, is_position) = (read_float(r)?, r.bit()?);
    Ok(FieldDef { name, ty, default, audience, threshold, is_position, interpolation, recorded })
}

fn write_parts(w: &mut BitWriter, parts: &[(Name, Type)]) {
    w.uint(parts.len() as u64);
    for (name, ty) in parts {
        write_text(w, name.as_bytes());
        write_type(w, ty);
    }
}

fn read_parts(r: &mut Source, depth: usize) -> Result<Vec<(Name, Type)>, Malformed> {
    read_many(r, |r| Ok((read_name(r)?, read_type(r, depth + 1)?)))
}

fn tag(w: &mut BitWriter, tag: u64) -> &mut BitWriter {
    w.bits(tag, 5);
    w
}

fn write_type(w: &mut BitWriter, ty: &Type) {
    match ty {
        Type::Bool => _ = tag(w, 0),
        Type::Int { min, max } => {
            write_int(tag(w, 1), *min);
            write_int(w, *max);
        }
        Type::Float(Float::Half) => _ = tag(w, 2),
        Type::Float(Float::Single) => _ = tag(w, 3),
        Type::Float(Float::Double) => _ = tag(w, 4),
        Type::Float(Float::Stepped { step, range }) => {
            write_float(tag(w, 5), *step);
            w.bit(range.is_some());
            range.iter().flat_map(|(min, max)| [min, max]).for_each(|bound| write_float(w, *bound));
        }
        Type::Angle { bits } => tag(w, 6).bits((*bits).into(), 5),
        Type::Quaternion { bits } => tag(w, 7).bits((*bits).into(), 5),
        Type::Array(item, len) => {
            write_type(tag(w, 8), item);
            w.uint((*len).into());
        }
        Type::Option(item) => write_type(tag(w, 9), item),
        Type::Struct(members) => write_parts(tag(w, 10), members),
        Type::Enum(variants) => write_parts(tag(w, 11), variants),
        Type::Text => _ = tag(w, 12),
        Type::Bytes => _ = tag(w, 13),
        Type::NameHash => _ = tag(w, 14),
        Type::Entity => _ = tag(w, 15),
        Type::Trigger => _ = tag(w, 16),
        Type::Dynamic => _ = tag(w, 17),
        Type::Custom(name) => write_text(tag(w, 18), name.as_bytes()),
        Type::List(item) => write_type(tag(w, 19), item),
        Type::Set(item) => write_type(tag(w, 20), item),
        Type::Map(key, item) => {
            write_type(tag(w, 21), key);
            write_type(w, item);
        }
    }
}

fn read_type(r: &mut Source, depth: usize) -> Result<Type, Malformed> {
    if depth >= MAX_NESTING {
        return Err(Malformed("a type passes `MAX_NESTING`"));
    }
    r.count(1)?;
    let inner = |r: &mut Source| read_type(r, depth + 1).map(Box::new);
    Ok(match r.bits(5)? {
        0 => Type::Bool,
        1 => Type::Int { min: read_int(r)?, max: read_int(r)? },
        2 => Type::Float(Float::Half),
        3 => Type::Float(Float::Single),
        4 => Type::Float(Float::Double),
        5 => Type::Float(Float::Stepped {
            step: read_float(r)?,
            range: if r.bit()? { Some((read_float(r)?, read_float(r)?)) } else { None },
        }),
        6 => Type::Angle { bits: r.bits(5)? as u8 },
        7 => Type::Quaternion { bits: r.bits(5)? as u8 },
        8 => Type::Array(inner(r)?, r.uint()?.min(u32::MAX.into()) as u32),
        9 => Type::Option(inner(r)?),
        10 => Type::Struct(read_parts(r, depth)?),
        11 => Type::Enum(read_parts(r, depth)?),
        12 => Type::Text,
        13 => Type::Bytes,
        14 => Type::NameHash,
        15 => Type::Entity,
        16 => Type::Trigger,
        17 => Type::Dynamic,
        18 => Type::Custom(read_name(r)?),
        19 => Type::List(inner(r)?),
        20 => Type::Set(inner(r)?),
        21 => Type::Map(inner(r)?, inner(r)?),
        _ => return Err(Malformed("an unknown type")),
    })
}
