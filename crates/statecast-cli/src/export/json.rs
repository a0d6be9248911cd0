//! Values as JSON that every parser reads exactly.

use std::borrow::Borrow;
use std::fmt::{self, Display, Formatter, Write};

use serde_json::Value as Json;
use statecast::{EntityId, Value};

/// JavaScript's numbers are exact up to here.
const SAFE: u128 = (1 << 53) - 1;

pub(super) fn integer(number: impl Into<i128>) -> Json {
    match number.into() {
        number if number.unsigned_abs() <= SAFE => (number as i64).into(),
        number => number.to_string().into(),
    }
}

pub(super) fn entity(entity: Option<EntityId>) -> Json {
    entity.filter(|entity| *entity != EntityId::NONE).map(|entity| entity.to_string()).into()
}

fn sequence<T: Display>(
    f: &mut Formatter<'_>,
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
) -> fmt::Result {
    f.write_char(open)?;
    items.enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", if index > 0 { "," } else { "" }))?;
    f.write_char(close)
}

pub(super) fn array(items: impl Iterator<Item = impl Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| sequence(f, ['[', ']'], items.clone()))
}

pub(super) fn object<'a>(members: impl Iterator<Item = (&'a str, impl Display)> + Clone) -> impl Display {
    let members = members.map(|(name, member)| fmt::from_fn(move |f| write!(f, "{}:{member}", Json::from(name))));
    fmt::from_fn(move |f| sequence(f, ['{', '}'], members.clone()))
}

/// A value, written as it goes: a tree of it would hold a copy of each member's name for every item of a list.
#[derive(Clone)]
pub(super) struct Streamed<V>(pub(super) V);

impl<V: Borrow<Value>> Display for Streamed<V> {
    /// Floats are finite: a world refuses any other, and so does the reader of a file.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.borrow() {
            Value::Bool(flag) => flag.fmt(f),
            Value::Int(number) => integer(*number).fmt(f),
            Value::Float(number) => Json::from(*number).fmt(f),
            Value::Text(text) => Json::from(text.as_str()).fmt(f),
            Value::Bytes(bytes) => {
                f.write_char('"')?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                f.write_char('"')
            }
            Value::Entity(id) => entity(Some(*id)).fmt(f),
            Value::List(items) => array(items.iter().map(Streamed)).fmt(f),
            Value::Map(pairs) => {
                array(pairs.iter().map(|(key, item)| array([key, item].into_iter().map(Streamed)))).fmt(f)
            }
            Value::Record(members) => object(members.iter().map(|(name, part)| (name.as_str(), Streamed(part)))).fmt(f),
            Value::Variant(name, data) if **data == Value::Nil => Json::from(name.as_str()).fmt(f),
            Value::Variant(name, data) => object([(name.as_str(), Streamed(&**data))].into_iter()).fmt(f),
            _ => f.write_str("null"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_that_javascript_would_round_is_a_string() {
        let numbers = [(1i64 << 53) - 1, 1 << 53, 1 - (1 << 53), -(1 << 53)].map(integer);
        assert_eq!(
            serde_json::json!(numbers).to_string(),
            r#"[9007199254740991,"9007199254740992",-9007199254740991,"-9007199254740992"]"#
        );
    }
}
