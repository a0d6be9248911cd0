//! JavaScript's values, and the bytes in which they cross the boundary. `package/src/bytes.js` is the other side.

use std::fmt::Debug;
use std::time::Duration;

use statecast::{EntityId, Name, Tick};

/// Deeper than any field's type, and shallow enough for the stack.
const MAX_DEPTH: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Js {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    BigInt(i128),
    Text(String),
    Bytes(Vec<u8>),
    Array(Vec<Js>),
    Set(Vec<Js>),
    Map(Vec<(Js, Js)>),
    Object(Vec<(Name, Js)>),
    /// JavaScript reads it as a string, and so never writes one.
    Entity(EntityId),
}

impl Js {
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let mut head = |tag: u8, bytes: &[u8]| {
            out.push(tag);
            out.extend_from_slice(bytes);
        };
        let count = |count: usize| (count as u32).to_le_bytes();
        match self {
            Js::Undefined => head(0, &[]),
            Js::Null => head(1, &[]),
            Js::Bool(flag) => head(2, &[u8::from(*flag)]),
            Js::Number(number) => head(3, &number.to_le_bytes()),
            Js::BigInt(number) => head(4, &number.to_le_bytes()),
            Js::Text(text) => {
                head(5, &[]);
                write_bytes(text.as_bytes(), out);
            }
            Js::Bytes(bytes) => {
                head(6, &[]);
                write_bytes(bytes, out);
            }
            Js::Array(items) | Js::Set(items) => {
                head(if matches!(self, Js::Array(_)) { 7 } else { 8 }, &count(items.len()));
                items.iter().for_each(|item| item.write(out));
            }
            Js::Map(pairs) => {
                head(9, &count(pairs.len()));
                pairs.iter().flat_map(|(key, item)| [key, item]).for_each(|part| part.write(out));
            }
            Js::Object(members) => {
                head(10, &count(members.len()));
                for (name, member) in members {
                    write_bytes(name.as_bytes(), out);
                    member.write(out);
                }
            }
            Js::Entity(entity) => head(11, &entity.to_bits().to_le_bytes()),
        }
    }

    pub(crate) fn from_bytes(mut bytes: &[u8]) -> Option<Js> {
        read(&mut bytes, 0).filter(|_| bytes.is_empty())
    }

    /// What it is, for an error.
    pub(crate) fn describe(&self) -> String {
        match self {
            Js::Undefined => "undefined".into(),
            Js::Null => "null".into(),
            Js::Bool(flag) => flag.to_string(),
            // Printing any float would cost a player 8 kB.
            Js::Number(number) if *number == (*number as i64) as f64 => (*number as i64).to_string(),
            Js::Number(number) if number.is_nan() => "NaN".into(),
            Js::Number(number) if number.abs() >= 1e18 => "a huge number".into(),
            Js::Number(number) => if *number < 0.0 { "a negative fraction" } else { "a fraction" }.into(),
            Js::BigInt(number) => format!("{number}n"),
            Js::Text(text) if text.len() <= 40 => format!("{text:?}"),
            Js::Text(_) | Js::Entity(_) => "a string".into(),
            Js::Bytes(_) => "a Uint8Array".into(),
            Js::Array(_) => "an array".into(),
            Js::Set(_) => "a Set".into(),
            Js::Map(_) => "a Map".into(),
            Js::Object(_) => "an object".into(),
        }
    }
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

fn take<const N: usize>(from: &mut &[u8]) -> Option<[u8; N]> {
    from.split_off(..N)?.try_into().ok()
}

fn read_count(from: &mut &[u8]) -> Option<usize> {
    take(from).map(|bytes| u32::from_le_bytes(bytes) as usize)
}

fn read_bytes<'a>(from: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_count(from)?;
    from.split_off(..length)
}

fn read_many<T>(from: &mut &[u8], one: impl Fn(&mut &[u8]) -> Option<T>) -> Option<Vec<T>> {
    (0..read_count(from)?).map(|_| one(from)).collect()
}

fn read(from: &mut &[u8], depth: usize) -> Option<Js> {
    let inner = |from: &mut &[u8]| if depth < MAX_DEPTH { read(from, depth + 1) } else { None };
    let name = |from: &mut &[u8]| str::from_utf8(read_bytes(from)?).ok().map(Name::from);
    Some(match take(from)? {
        [0] => Js::Undefined,
        [1] => Js::Null,
        [2] => Js::Bool(take(from)? != [0]),
        [3] => Js::Number(f64::from_le_bytes(take(from)?)),
        [4] => Js::BigInt(i128::from_le_bytes(take(from)?)),
        [5] => Js::Text(str::from_utf8(read_bytes(from)?).ok()?.into()),
        [6] => Js::Bytes(read_bytes(from)?.into()),
        [7] => Js::Array(read_many(from, inner)?),
        [8] => Js::Set(read_many(from, inner)?),
        [9] => Js::Map(read_many(from, |from| inner(from).zip(inner(from)))?),
        [10] => Js::Object(read_many(from, |from| name(from).zip(inner(from)))?),
        _ => return None,
    })
}

pub(crate) fn object<const N: usize>(members: [(&'static str, Js); N]) -> Js {
    named(members.into())
}

pub(crate) fn named(members: Vec<(&'static str, Js)>) -> Js {
    Js::Object(members.into_iter().map(|(name, member)| (Name::from_static(name), member)).collect())
}

pub(crate) fn array<T: Into<Js>>(items: impl IntoIterator<Item = T>) -> Js {
    Js::Array(items.into_iter().map(Into::into).collect())
}

/// The name of one of the core's variants, as JavaScript spells it: `OutOfView` is `outOfView`. A variant that the core
/// gains then needs no line here.
pub(crate) fn word(variant: &dyn Debug) -> Js {
    let mut name: String = format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric).collect();
    name.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
    Js::Text(name)
}

macro_rules! js_from {
    ($($source:ty => |$value:pat_param| $js:expr;)*) => {$(
        impl From<$source> for Js {
            fn from($value: $source) -> Js {
                $js
            }
        }
    )*};
}

js_from! {
    () => |()| Js::Undefined;
    bool => |flag| Js::Bool(flag);
    f64 => |number| Js::Number(number);
    u64 => |count| Js::Number(count as f64);
    Tick => |tick| tick.get().into();
    Duration => |time| Js::Number(time.as_secs_f64() * 1000.0);
    String => |text| Js::Text(text);
    &str => |text| Js::Text(text.into());
    &Name => |name| name.as_str().into();
    EntityId => |entity| if entity == EntityId::NONE { Js::Null } else { Js::Entity(entity) };
}

impl<T: Into<Js>> From<Option<T>> for Js {
    fn from(value: Option<T>) -> Js {
        value.map_or(Js::Null, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use statecast::{Departure, DisconnectReason};

    use super::*;

    fn bytes(value: &Js) -> Vec<u8> {
        let mut out = Vec::new();
        value.write(&mut out);
        out
    }

    #[test]
    fn a_value_reads_back_and_no_shorter_part_of_it_does() {
        let map = Js::Map(vec![(Js::BigInt(-1 << 63), Js::Set(vec![true.into(), Js::Null]))]);
        let value = object([("é", array([0.5.into(), "hi".into(), Js::Bytes(vec![7]), Js::Undefined, map]))]);
        let bytes = bytes(&value);
        assert_eq!(Js::from_bytes(&bytes), Some(value));
        assert!((0..bytes.len()).all(|length| Js::from_bytes(&bytes[..length]).is_none()));
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = |depth| (0..depth).fold(Js::Null, |inner, _| array([inner]));
        assert!(Js::from_bytes(&bytes(&nested(MAX_DEPTH))).is_some());
        assert!(Js::from_bytes(&bytes(&nested(MAX_DEPTH + 1))).is_none());
    }

    #[test]
    fn a_variant_is_named_in_camel_case_without_its_data() {
        assert_eq!(word(&Departure::OutOfView), "outOfView".into());
        assert_eq!(word(&DisconnectReason::Kicked("Cheating".into())), "kicked".into());
    }
}
