use crate::base::{EntityId, Name};

/// Any field's value, or a call's arguments, without its Rust type.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Nothing: `None`, or a variant without data.
    #[default]
    Nil,
    /// A bool.
    Bool(bool),
    /// An integer, a name hash, or how often to fire a trigger. It is wide enough for both `i64` and `u64`.
    Int(i128),
    /// A float or an angle.
    Float(f64),
    /// A string.
    Text(String),
    /// Bytes, or what a [`Codec`](crate::Codec) made.
    Bytes(Vec<u8>),
    /// A reference to an entity.
    Entity(EntityId),
    /// An array, a quaternion, a list or a set.
    List(Vec<Value>),
    /// A map, as pairs of key and value.
    Map(Vec<(Value, Value)>),
    /// A struct, a component or a call's arguments, by member name.
    Record(Vec<(Name, Value)>),
    /// One variant of an enum, with its data.
    Variant(Name, Box<Value>),
}

impl Value {
    /// A [`Record`](Self::Record) with these members.
    pub fn record<N: Into<Name>>(members: impl IntoIterator<Item = (N, Value)>) -> Value {
        Value::Record(members.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// A record's member.
    pub fn member(&self, name: &str) -> Option<&Value> {
        match self {
            Value::Record(members) => members.iter().find(|member| member.0 == *name).map(|member| &member.1),
            _ => None,
        }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        match *self {
            Value::Float(number) => Some(number),
            Value::Int(number) => Some(number as f64),
            _ => None,
        }
    }

    pub(crate) fn sort(&self) -> &'static str {
        match self {
            Value::Nil => "nil",
            Value::Bool(_) => "a bool",
            Value::Int(_) => "an integer",
            Value::Float(_) => "a float",
            Value::Text(_) => "a string",
            Value::Bytes(_) => "bytes",
            Value::Entity(_) => "an entity",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
            Value::Record(_) => "a record",
            Value::Variant(..) => "a variant",
        }
    }

    /// Adds every entity that it names. Only for values that have been encoded or decoded, whose depth is bounded.
    pub(crate) fn references(&self, out: &mut Vec<EntityId>) {
        match self {
            Value::Entity(entity) => out.extend(entity.some()),
            Value::List(items) => items.iter().for_each(|item| item.references(out)),
            Value::Map(pairs) => pairs.iter().flat_map(|(key, item)| [key, item]).for_each(|part| part.references(out)),
            Value::Record(members) => members.iter().for_each(|member| member.1.references(out)),
            Value::Variant(_, data) => data.references(out),
            _ => {}
        }
    }

    /// How many values it is made of. Its depth must be bounded, as for `references`.
    pub(crate) fn parts(&self) -> usize {
        1 + match self {
            Value::List(items) => items.iter().map(Value::parts).sum(),
            Value::Map(pairs) => pairs.iter().map(|(key, item)| key.parts() + item.parts()).sum(),
            Value::Record(members) => members.iter().map(|member| member.1.parts()).sum(),
            Value::Variant(_, data) => data.parts(),
            _ => 0,
        }
    }

    /// Whether every number in it is closer than `threshold` to its counterpart, and all else is equal.
    pub(crate) fn is_within(&self, threshold: f64, other: &Value, distance: fn(f64, f64) -> f64) -> bool {
        match (self, other) {
            (Value::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_within(threshold, b, distance))
            }
            (Value::Int(a), Value::Int(b)) => (a.abs_diff(*b) as f64) < threshold,
            _ => self.number().zip(other.number()).map_or(self == other, |(a, b)| distance(a, b) < threshold),
        }
    }
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}

value_from!(Bool: bool);
value_from!(Int: u8, u16, u32, u64, i8, i16, i32, i64);
value_from!(Float: f32, f64);
value_from!(Text: &str, String);
value_from!(Entity: EntityId);
value_from!(List: Vec<Value>);

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Value {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Nil, Into::into)
    }
}
