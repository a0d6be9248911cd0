//! Any value as bytes: strings, items of collections, arguments of calls. Equal values have equal bytes.

use super::lanes::{check_len, each_member, not_finite, variant_index};
use super::{Float, Type, Value};
use crate::base::limits::{MAX_NAME, MAX_NESTING, MAX_PARTS, MAX_VALUE};
use crate::base::{EntityId, Error, ErrorKind, Name, Order};
use crate::bits::{BitReader, BitWriter, Longest, Malformed};

/// A number after its length, which suits numbers of unknown size better than an Exp-Golomb code.
pub(crate) fn write_sized(w: &mut BitWriter, number: u64) {
    let bits = 64 - number.leading_zeros();
    w.bits(bits.into(), 7);
    w.bits(number, bits.saturating_sub(1));
}

pub(crate) fn read_sized(r: &mut BitReader) -> Result<u64, Malformed> {
    match r.bits(7)? as u32 {
        0 => Ok(0),
        bits @ ..=64 => Ok(1 << (bits - 1) | r.bits(bits - 1)?),
        _ => Err(Malformed("a number of more than 64 bits")),
    }
}

pub(crate) fn write_text(w: &mut BitWriter, bytes: &[u8]) {
    w.golomb(bytes.len() as u64, 2);
    w.bytes(bytes);
}

pub(crate) fn read_text(r: &mut BitReader, longest: Longest) -> Result<Vec<u8>, Malformed> {
    let len = r.golomb(2)?.try_into().unwrap_or(usize::MAX);
    longest.check(len).and_then(|()| r.bytes(len))
}

fn read_string(r: &mut BitReader, longest: Longest) -> Result<String, Malformed> {
    String::from_utf8(read_text(r, longest)?).map_err(|_| Malformed("a string is not UTF-8"))
}

pub(super) fn read_name(r: &mut BitReader) -> Result<Name, Malformed> {
    read_string(r, Longest::NAME).map(Name::from)
}

pub(super) fn write_int(w: &mut BitWriter, number: i128) {
    w.bit(number < 0);
    write_sized(w, if number < 0 { !number } else { number } as u64);
}

pub(super) fn read_int(r: &mut BitReader) -> Result<i128, Malformed> {
    let negative = r.bit()?;
    read_sized(r).map(|size| if negative { !i128::from(size) } else { size.into() })
}

#[cold]
pub(super) fn too_large(what: &str, limit: usize) -> Error {
    Error::new(ErrorKind::TooLarge, format_args!("the value passes the limit of {limit} {what}"))
}

impl Type {
    pub(crate) fn encode(&self, value: &Value) -> Result<Vec<u8>, Error> {
        let mut encoder = Encoder::default();
        encoder.value(self, value)?;
        if encoder.w.len().div_ceil(8) > MAX_VALUE {
            return Err(too_large("bytes", MAX_VALUE));
        }
        Ok(encoder.w.to_bytes())
    }

    /// Refuses whatever `encode` would have refused, so a peer cannot pass a NaN or a number out of range.
    pub(crate) fn decode(&self, bytes: &[u8]) -> Result<Value, Malformed> {
        self.decode_within(bytes, MAX_PARTS)
    }

    /// Also refuses a value of more than `parts`.
    pub(crate) fn decode_within(&self, bytes: &[u8], parts: usize) -> Result<Value, Malformed> {
        Decoder { r: BitReader::new(bytes), parts_left: parts.min(MAX_PARTS) }.value(self)
    }

    /// These take a bit all the same, so that a few bytes can never stand for a huge value.
    fn is_empty(&self) -> bool {
        self.is_unit() || matches!(self, Type::Array(_, 0))
    }

    /// The widths of a number's lanes, where those are its shortest form.
    fn plain_widths(&self) -> Option<Vec<u8>> {
        match self {
            Type::Int { min, max } if max - min > u16::MAX.into() => None,
            Type::Float(Float::Stepped { range: None, .. }) => None,
            Type::Array(..) | Type::Option(_) | Type::Struct(_) | Type::Enum(_) | Type::Entity => None,
            _ => self.widths(),
        }
    }
}

#[derive(Default)]
struct Encoder {
    w: BitWriter,
    parts: usize,
}

impl Encoder {
    fn count(&mut self) -> Result<(), Error> {
        self.parts += 1;
        if self.parts > MAX_PARTS { Err(too_large("parts", MAX_PARTS)) } else { Ok(()) }
    }

    fn value(&mut self, ty: &Type, value: &Value) -> Result<(), Error> {
        self.count()?;
        let mut lanes = [0; 4];
        if let Some(widths) = ty.plain_widths() {
            ty.quantise(value, &mut lanes[..widths.len()])?;
            lanes.iter().zip(widths).for_each(|(lane, width)| self.w.bits((*lane).into(), width.into()));
            return Ok(());
        }
        if ty.is_empty() {
            self.w.bit(false);
        }
        match (ty, value) {
            (Type::Int { .. }, Value::Int(number)) => {
                ty.quantise_int(*number, &mut lanes)?;
                write_int(&mut self.w, *number);
            }
            (Type::Float(_), _) => {
                ty.quantise(value, &mut lanes[..1])?;
                write_int(&mut self.w, (lanes[0] as i32).into());
            }
            (Type::Entity, Value::Entity(entity)) => self.entity(*entity),
            (Type::Text, Value::Text(text)) => write_text(&mut self.w, text.as_bytes()),
            (Type::Bytes | Type::Custom(_), Value::Bytes(bytes)) => write_text(&mut self.w, bytes),
            (Type::Option(_), Value::Nil) => self.w.bit(false),
            (Type::Option(item), _) => {
                self.w.bit(true);
                self.value(item, value)?;
            }
            (Type::Array(item, len), Value::List(items)) => {
                check_len(*len, items)?;
                items.iter().try_for_each(|value| self.value(item, value))?;
            }
            (Type::List(item), Value::List(items)) => {
                self.w.uint(items.len() as u64);
                items.iter().try_for_each(|value| self.value(item, value))?;
            }
            (Type::List(_), Value::Bytes(bytes)) => self.value(ty, &bytes_as_list(bytes))?,
            (Type::Set(key), Value::List(items)) => self.keyed(key, None, items.iter().map(|key| (key, key)))?,
            (Type::Map(key, item), Value::Map(pairs)) => {
                self.keyed(key, Some(item), pairs.iter().map(|(key, value)| (key, value)))?;
            }
            (Type::Struct(members), _) => each_member(members, value, |ty, value| self.value(ty, value))?,
            (Type::Enum(variants), Value::Variant(name, data)) => {
                let index = variant_index(variants, name)?;
                self.w.uint(index as u64);
                self.value(&variants[index].1, data).map_err(|error| error.about(name))?;
            }
            (Type::Dynamic, _) => self.dynamic(value, 0)?,
            _ => return Err(ty.refuse(value)),
        }
        Ok(())
    }

    fn entity(&mut self, entity: EntityId) {
        self.w.uint(entity.origin().into());
        write_sized(&mut self.w, entity.counter());
    }

    fn keyed<'a>(
        &mut self,
        key: &Type,
        item: Option<&Type>,
        pairs: impl Iterator<Item = (&'a Value, &'a Value)>,
    ) -> Result<(), Error> {
        let keyed = pairs.map(|pair| Ok((key.encode(pair.0)?, pair))).collect::<Result<Vec<_>, Error>>()?;
        let sorted = sort_by_key(keyed, item.is_some())?;
        self.w.uint(sorted.len() as u64);
        sorted.into_iter().try_for_each(|(_, pair)| {
            self.value(key, pair.0)?;
            item.map_or(Ok(()), |item| self.value(item, pair.1))
        })
    }

    fn name(&mut self, name: &Name) -> Result<(), Error> {
        if name.len() > MAX_NAME {
            return Err(too_large("bytes in a name", MAX_NAME));
        }
        write_text(&mut self.w, name.as_bytes());
        Ok(())
    }

    fn tag(&mut self, tag: u64, len: Option<usize>) -> &mut Encoder {
        self.w.bits(tag, 4);
        len.into_iter().for_each(|len| self.w.uint(len as u64));
        self
    }

    fn dynamic(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        self.count()?;
        if depth >= MAX_NESTING {
            return Err(too_large("levels of nesting", MAX_NESTING));
        }
        match value {
            Value::Nil => _ = self.tag(0, None),
            Value::Bool(flag) => self.tag(1, None).w.bit(*flag),
            Value::Int(number) => {
                Type::int(i64::MIN.into()..=u64::MAX.into()).quantise_int(*number, &mut [0])?;
                write_int(&mut self.tag(2, None).w, *number);
            }
            Value::Float(number) if !number.is_finite() => return Err(not_finite(*number)),
            Value::Float(number) if f64::from(*number as f32) == *number => {
                self.tag(3, None).value(&Type::Float(Float::Single), value)?;
            }
            Value::Float(_) => self.tag(4, None).value(&Type::Float(Float::Double), value)?,
            Value::Text(text) => write_text(&mut self.tag(5, None).w, text.as_bytes()),
            Value::Bytes(bytes) => write_text(&mut self.tag(6, None).w, bytes),
            Value::Entity(entity) => self.tag(7, None).entity(*entity),
            Value::List(items) => {
                self.tag(8, Some(items.len()));
                items.iter().try_for_each(|item| self.dynamic(item, depth + 1))?;
            }
            Value::Map(pairs) => {
                self.tag(9, Some(pairs.len()));
                pairs.iter().flat_map(|(key, item)| [key, item]).try_for_each(|part| self.dynamic(part, depth + 1))?;
            }
            Value::Record(members) => {
                self.tag(10, Some(members.len()));
                for (name, member) in members {
                    self.name(name)?;
                    self.dynamic(member, depth + 1)?;
                }
            }
            Value::Variant(name, data) => {
                self.tag(11, None).name(name)?;
                self.dynamic(data, depth + 1)?;
            }
        }
        Ok(())
    }
}

pub(super) fn bytes_as_list(bytes: &[u8]) -> Value {
    Value::List(bytes.iter().map(|byte| (*byte).into()).collect())
}

/// Orders pairs by their encoded keys. Repeats in a set are one item; in a map they would lose a value.
pub(super) fn sort_by_key<K: Ord, T>(mut pairs: Vec<(K, T)>, is_map: bool) -> Result<Vec<(K, T)>, Error> {
    let len = pairs.len();
    pairs.order_by(|a, b| a.0.cmp(&b.0));
    pairs.dedup_by(|a, b| a.0 == b.0);
    if is_map && pairs.len() < len {
        return Err(Error::new(ErrorKind::Invalid, "two keys of the map are equal once they are rounded"));
    }
    Ok(pairs)
}

struct Decoder<'a> {
    r: BitReader<'a>,
    parts_left: usize,
}

impl Decoder<'_> {
    fn count(&mut self) -> Result<(), Malformed> {
        const TOO_MANY: Malformed = Malformed("a value passes `MAX_PARTS`, or a client's `memory_limit`");
        self.parts_left.checked_sub(1).map(|left| self.parts_left = left).ok_or(TOO_MANY)
    }

    /// Grows with what is read, so a forged length allocates nothing.
    fn many<T>(&mut self, mut one: impl FnMut(&mut Self) -> Result<T, Malformed>) -> Result<Vec<T>, Malformed> {
        (0..self.r.uint()?).map(|_| one(self)).collect()
    }

    fn value(&mut self, ty: &Type) -> Result<Value, Malformed> {
        self.count()?;
        if let Some(widths) = ty.plain_widths() {
            return self.number(ty, &widths);
        }
        if ty.is_empty() {
            self.r.bit()?;
        }
        Ok(match ty {
            Type::Int { min, max } => match read_int(&mut self.r)? {
                number if (*min..=*max).contains(&number) => Value::Int(number),
                _ => return Err(OUT_OF_RANGE),
            },
            Type::Float(_) => ty.restore(&[i32::try_from(read_int(&mut self.r)?).map_err(|_| OUT_OF_RANGE)? as u32]),
            Type::Entity => self.entity()?,
            Type::Text => Value::Text(read_string(&mut self.r, Longest::VALUE)?),
            Type::Option(item) => self.r.bit()?.then(|| self.value(item)).transpose()?.unwrap_or_default(),
            Type::Array(item, len) => Value::List((0..*len).map(|_| self.value(item)).collect::<Result<_, _>>()?),
            Type::List(item) | Type::Set(item) => Value::List(self.many(|this| this.value(item))?),
            Type::Map(key, item) => Value::Map(self.many(|this| Ok((this.value(key)?, this.value(item)?)))?),
            Type::Struct(members) => Value::Record(
                members.iter().map(|(name, ty)| Ok((name.clone(), self.value(ty)?))).collect::<Result<_, _>>()?,
            ),
            Type::Enum(variants) => {
                let variant = usize::try_from(self.r.uint()?).ok().and_then(|index| variants.get(index));
                let (name, ty) = variant.ok_or(Malformed("an unknown variant"))?;
                let data = self.value(ty)?;
                Value::Variant(name.clone(), Box::new(if ty.is_unit() { Value::Nil } else { data }))
            }
            Type::Dynamic => self.dynamic(0)?,
            _ => Value::Bytes(read_text(&mut self.r, Longest::VALUE)?),
        })
    }

    fn number(&mut self, ty: &Type, widths: &[u8]) -> Result<Value, Malformed> {
        let (mut lanes, mut again) = ([0; 4], [0; 4]);
        for (lane, width) in lanes.iter_mut().zip(widths) {
            *lane = self.r.bits((*width).into())? as u32;
        }
        // `restore` mends bad lanes, so those do not survive the way back.
        let value = ty.restore(&lanes[..widths.len()]);
        let valid = ty.quantise(&value, &mut again[..widths.len()]).is_ok();
        let rounded = !matches!(ty, Type::Int { .. } | Type::Float(Float::Half | Float::Single | Float::Double));
        if valid && (rounded || lanes == again) { Ok(value) } else { Err(OUT_OF_RANGE) }
    }

    fn entity(&mut self) -> Result<Value, Malformed> {
        match (self.r.uint()?, read_sized(&mut self.r)?) {
            (origin, counter) if origin <= EntityId::MAX_ORIGIN.into() && counter <= EntityId::MAX_COUNTER => {
                Ok(Value::Entity(EntityId::new(origin as u32, counter)))
            }
            _ => Err(Malformed("an entity id of more than 64 bits")),
        }
    }

    fn dynamic(&mut self, depth: usize) -> Result<Value, Malformed> {
        self.count()?;
        if depth >= MAX_NESTING {
            return Err(Malformed("a value passes `MAX_NESTING`"));
        }
        let inner = |this: &mut Self| this.dynamic(depth + 1);
        Ok(match self.r.bits(4)? {
            0 => Value::Nil,
            1 => Value::Bool(self.r.bit()?),
            2 => Value::Int(Some(read_int(&mut self.r)?).filter(|int| *int >= i64::MIN.into()).ok_or(OUT_OF_RANGE)?),
            3 => self.value(&Type::Float(Float::Single))?,
            4 => self.value(&Type::Float(Float::Double))?,
            5 => Value::Text(read_string(&mut self.r, Longest::VALUE)?),
            6 => Value::Bytes(read_text(&mut self.r, Longest::VALUE)?),
            7 => self.entity()?,
            8 => Value::List(self.many(inner)?),
            9 => Value::Map(self.many(|this| Ok((inner(this)?, inner(this)?)))?),
            10 => Value::Record(self.many(|this| Ok((read_name(&mut this.r)?, inner(this)?)))?),
            11 => Value::Variant(read_name(&mut self.r)?, Box::new(inner(self)?)),
            _ => return Err(Malformed("an unknown sort of value")),
        })
    }
}

const OUT_OF_RANGE: Malformed = Malformed("a number is not finite, or is outside its range");
