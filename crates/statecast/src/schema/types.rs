//! What a field can be, and which of those make sense.

use std::fmt;
use std::ops::RangeInclusive;

use super::Value;
use crate::base::limits::{MAX_FIELDS, MAX_NAME, MAX_NESTING, MAX_PARTS};
use crate::base::{EntityId, Error, ErrorKind, Name, SortedSet};

/// The codec that stands in for a Rust type inside itself.
pub(super) const RECURSIVE: &str = "(recursive)";

/// How a value is kept and sent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Type {
    /// True or false.
    Bool,
    /// An integer in a range that fits `i64` or `u64`.
    Int {
        /// The least value.
        min: i128,
        /// The greatest value.
        max: i128,
    },
    /// A finite number.
    Float(Float),
    /// Radians, which wrap and read back between -π and π.
    Angle {
        /// A turn has 2 to the power of this many steps; 1 to 24.
        bits: u8,
    },
    /// A rotation as `[x, y, z, w]`. It reads back with length 1, and may read back negated.
    Quaternion {
        /// The bits for each of the three parts that are sent; 4 to 20.
        bits: u8,
    },
    /// A fixed number of values, such as a vector.
    Array(Box<Type>, u32),
    /// A value or nil.
    Option(Box<Type>),
    /// Named members.
    Struct(Vec<(Name, Type)>),
    /// One of these variants. A variant without data has an empty struct, and its value is nil.
    Enum(Vec<(Name, Type)>),
    /// A UTF-8 string.
    Text,
    /// Bytes.
    Bytes,
    /// The 32-bit hash of a name. It is set by string or number, and read as a number.
    NameHash,
    /// A reference to an entity.
    Entity,
    /// A one-shot signal. Writing a number fires it that many times, and it always reads as zero.
    Trigger,
    /// Any [`Value`], with its types sent beside it.
    Dynamic,
    /// The bytes that the [`Codec`](crate::Codec) of this name makes.
    Custom(Name),
    /// Values in order. As a field's own type it sends only the items that changed, and so do sets and maps.
    List(Box<Type>),
    /// Distinct values.
    Set(Box<Type>),
    /// Values by distinct keys.
    Map(Box<Type>, Box<Type>),
}

/// How much of a float is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Float {
    /// 16 bits: three digits, up to 65,504.
    Half,
    /// An `f32`.
    Single,
    /// An `f64`.
    Double,
    /// The nearest whole number of steps.
    Stepped {
        /// The size of a step.
        step: f64,
        /// The least and greatest value. Without it, 2³¹ steps either side of zero.
        range: Option<(f64, f64)>,
    },
}

impl Type {
    /// An integer in that range.
    pub fn int(range: RangeInclusive<i128>) -> Type {
        Type::Int { min: *range.start(), max: *range.end() }
    }

    /// A float that is rounded to multiples of `step`.
    pub fn stepped(step: f64) -> Type {
        Type::Float(Float::Stepped { step, range: None })
    }

    /// `len` of this type.
    pub fn array(self, len: u32) -> Type {
        Type::Array(Box::new(self), len)
    }

    /// This type or nil.
    pub fn optional(self) -> Type {
        Type::Option(Box::new(self))
    }

    /// A list of this type.
    pub fn list(self) -> Type {
        Type::List(Box::new(self))
    }

    /// What a field of this type holds unless it has a default: zero or the nearest to it, empty, the first variant.
    pub fn zero(&self) -> Value {
        match self {
            Type::Bool => Value::Bool(false),
            Type::Int { min, max } => Value::Int(0.max(*min).min(*max)),
            Type::Float(Float::Stepped { range: Some((min, max)), .. }) => Value::Float(0f64.max(*min).min(*max)),
            Type::Float(_) | Type::Angle { .. } => Value::Float(0.0),
            Type::Quaternion { .. } => [0.0, 0.0, 0.0, 1.0].into(),
            Type::Array(item, len) => Value::List(vec![item.zero(); *len as usize]),
            Type::Option(_) | Type::Dynamic => Value::Nil,
            Type::Struct(members) => Value::record(members.iter().map(|(name, ty)| (name.clone(), ty.zero()))),
            Type::Enum(variants) => variants.first().map_or(Value::Nil, |(name, ty)| {
                Value::Variant(name.clone(), Box::new(if ty.is_unit() { Value::Nil } else { ty.zero() }))
            }),
            Type::Text => Value::Text(String::new()),
            Type::Bytes | Type::Custom(_) => Value::Bytes(Vec::new()),
            Type::NameHash | Type::Trigger => Value::Int(0),
            Type::Entity => Value::Entity(EntityId::NONE),
            Type::List(_) | Type::Set(_) => Value::List(Vec::new()),
            Type::Map(..) => Value::Map(Vec::new()),
        }
    }

    pub(crate) fn is_unit(&self) -> bool {
        matches!(self, Type::Struct(members) if members.is_empty())
    }

    /// Whether `test` holds for it or for any type inside it.
    pub(crate) fn contains(&self, test: fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Type::Array(item, _) | Type::Option(item) | Type::List(item) | Type::Set(item) => item.contains(test),
                Type::Map(key, item) => key.contains(test) || item.contains(test),
                Type::Struct(parts) | Type::Enum(parts) => parts.iter().any(|part| part.1.contains(test)),
                _ => false,
            }
    }

    /// The type of the numbers in a scalar or a vector.
    pub(crate) fn scalar(&self) -> &Type {
        match self {
            Type::Array(item, _) | Type::Option(item) => item.scalar(),
            other => other,
        }
    }

    /// Refuses what could not be kept. Everything else in this folder assumes that a type has passed.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.parts(0).map(drop)
    }

    /// The most parts that its zero can have, which is bounded so that a small type cannot stand for a huge value.
    fn parts(&self, depth: usize) -> Result<usize, Error> {
        let need = |holds: bool, text: &str| if holds { Ok(1) } else { Err(Error::new(ErrorKind::Invalid, text)) };
        if depth >= MAX_NESTING {
            return Err(Error::new(ErrorKind::TooLarge, format_args!("types nest more than {MAX_NESTING} deep")));
        }
        let parts = match self {
            Type::Int { min, max } => {
                let fits = *min >= i64::MIN.into() && *max <= if *min < 0 { i64::MAX.into() } else { u64::MAX.into() };
                need(min <= max && fits, "an integer's range must not be empty, and must fit i64 or u64")?
            }
            Type::Float(Float::Stepped { step, range }) => {
                need((1e-30..1e30).contains(step), "a precision must be a number above zero")?;
                let (min, max) = range.unwrap_or((0.0, *step));
                need(min < max && min > -1e30 && max < 1e30, "a float's range must be finite and not empty")?;
                need((max - min) / step < f64::from(u32::MAX) + 0.5, "the range has more than 2^32 steps")?
            }
            Type::Angle { bits } => need((1..=24).contains(bits), "an angle takes 1 to 24 bits")?,
            Type::Quaternion { bits } => need((4..=20).contains(bits), "a quaternion takes 4 to 20 bits")?,
            Type::Trigger => need(depth == 0, "a trigger must be a field of its own, not inside another type")?,
            Type::Custom(name) if *name == *RECURSIVE => {
                need(false, "a type cannot contain itself or nest so deeply; use a dynamic `Value` or a codec there")?
            }
            Type::Custom(name) => check_name(name).map(|()| 1)?,
            Type::Array(item, len) => item.parts(depth + 1)?.saturating_mul(*len as usize).saturating_add(1),
            Type::Option(item) => {
                let nil = matches!(**item, Type::Option(_) | Type::Dynamic);
                need(!nil, "an option cannot hold a type that may itself be nil; wrap that in a struct")?;
                item.parts(depth + 1)?
            }
            Type::List(item) | Type::Set(item) => item.parts(depth + 1)?,
            Type::Map(key, item) => key.parts(depth + 1)? + item.parts(depth + 1)?,
            Type::Struct(parts) | Type::Enum(parts) => {
                need(!parts.is_empty() || matches!(self, Type::Struct(_)), "an enum needs a variant")?;
                check_names(parts.iter().map(|part| &part.0))?;
                let each = parts.iter().map(|(name, ty)| ty.parts(depth + 1).map_err(|error| error.about(name)));
                each.sum::<Result<usize, Error>>()? + 1
            }
            _ => 1,
        };
        if parts > MAX_PARTS {
            return Err(Error::new(ErrorKind::TooLarge, format_args!("the type has more than {MAX_PARTS} parts")));
        }
        Ok(parts)
    }

    #[cold]
    pub(crate) fn refuse(&self, value: &Value) -> Error {
        Error::new(ErrorKind::WrongType, format_args!("expected {self}, found {}", value.sort()))
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    if name.is_empty() || name.len() > MAX_NAME || name.contains(char::is_control) {
        let text = format_args!("a name needs 1 to {MAX_NAME} bytes and no control characters");
        return Err(Error::new(ErrorKind::Invalid, text));
    }
    Ok(())
}

pub(crate) fn check_names<'a>(names: impl Iterator<Item = &'a Name>) -> Result<(), Error> {
    let mut seen = SortedSet::new();
    for name in names {
        check_name(name)?;
        if !seen.insert(name) {
            return Err(Error::new(ErrorKind::Invalid, format_args!("`{name}` is named twice")));
        }
        if seen.len() > MAX_FIELDS {
            return Err(Error::new(ErrorKind::TooLarge, format_args!("more than {MAX_FIELDS} fields or variants")));
        }
    }
    Ok(())
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Bool => f.write_str("bool"),
            Type::Int { min, max } => write!(f, "integer {min}..={max}"),
            Type::Float(_) => f.write_str("float"),
            Type::Angle { .. } => f.write_str("angle"),
            Type::Quaternion { .. } => f.write_str("quaternion"),
            Type::Array(item, len) => write!(f, "[{item}; {len}]"),
            Type::Option(item) => write!(f, "optional {item}"),
            Type::Struct(_) => f.write_str("struct"),
            Type::Enum(_) => f.write_str("enum"),
            Type::Text => f.write_str("string"),
            Type::Bytes => f.write_str("bytes"),
            Type::NameHash => f.write_str("name hash"),
            Type::Entity => f.write_str("entity"),
            Type::Trigger => f.write_str("trigger"),
            Type::Dynamic => f.write_str("dynamic value"),
            Type::Custom(name) => write!(f, "bytes of codec `{name}`"),
            Type::List(item) => write!(f, "list of {item}"),
            Type::Set(item) => write!(f, "set of {item}"),
            Type::Map(key, item) => write!(f, "map from {key} to {item}"),
        }
    }
}
