//! Values as JSON that every parser reads exactly.

use serde_json::{Value as Json, json};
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

pub(super) fn object<K: ToString>(members: impl IntoIterator<Item = (K, Json)>) -> Json {
    Json::Object(members.into_iter().map(|(name, member)| (name.to_string(), member)).collect())
}

/// Floats are finite: a world refuses any other, and so does the reader of a file.
pub(super) fn value(of: &Value) -> Json {
    match of {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => integer(*number),
        Value::Float(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Bytes(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into(),
        Value::Entity(id) => entity(Some(*id)),
        Value::List(items) => items.iter().map(value).collect(),
        Value::Map(pairs) => pairs.iter().map(|(key, item)| json!([value(key), value(item)])).collect(),
        Value::Record(members) => object(members.iter().map(|(name, member)| (name, value(member)))),
        Value::Variant(name, data) if **data == Value::Nil => name.as_str().into(),
        Value::Variant(name, data) => object([(name, value(data))]),
        _ => Json::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_that_javascript_would_round_is_a_string() {
        let numbers = [(1i64 << 53) - 1, 1 << 53, 1 - (1 << 53), -(1 << 53)].map(integer);
        assert_eq!(
            json!(numbers).to_string(),
            r#"[9007199254740991,"9007199254740992",-9007199254740991,"-9007199254740992"]"#
        );
    }
}
