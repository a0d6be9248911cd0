//! Helpers for the code that the derives write.

use std::marker::PhantomData;

use super::{ComponentDef, Hints, Replicate, Value};
use crate::base::Error;

/// Reads a struct's member. One that the peer's version lacks takes `default`, or else its type's zero.
pub fn member<T: Replicate, U>(
    record: &Value,
    name: &str,
    hints: &Hints,
    convert: impl FnOnce(T) -> Option<U>,
    default: impl FnOnce() -> Option<U>,
) -> Option<U> {
    match (record.member(name), record) {
        (Some(value), _) => convert(T::from_value(value)?),
        (None, Value::Record(_) | Value::Nil) => {
            default().or_else(|| convert(T::from_value(&T::wire_type(hints).zero())?))
        }
        (None, _) => None,
    }
}

/// `(&Probe::<T>::NEW).default_value()` is `T`'s default if it has one: method lookup tries [`DefaultOf`] first.
#[derive(Debug)]
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    /// The only one.
    pub const NEW: Probe<T> = Probe(PhantomData);
}

/// See [`Probe`].
pub trait DefaultOf<T> {
    /// The default.
    fn default_value(&self) -> Option<T>;
}

impl<T: Default> DefaultOf<T> for Probe<T> {
    fn default_value(&self) -> Option<T> {
        Some(T::default())
    }
}

/// See [`Probe`].
pub trait NoDefault<T> {
    /// None.
    fn default_value(&self) -> Option<T> {
        None
    }
}

impl<T> NoDefault<T> for &Probe<T> {}

/// Gives each field its default, or says why a codec could not encode one.
pub fn with_defaults(mut def: ComponentDef, defaults: Result<Vec<Value>, Error>) -> (ComponentDef, Result<(), Error>) {
    let fill =
        |defaults: Vec<Value>| def.fields.iter_mut().zip(defaults).for_each(|(field, value)| field.default = value);
    let result = defaults.map(fill);
    (def, result)
}
