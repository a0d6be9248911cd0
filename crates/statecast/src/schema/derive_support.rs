//! Helpers for the code that the derives write.

use std::cell::RefCell;
use std::marker::PhantomData;

use super::types::RECURSIVE;
use super::{ComponentDef, Hints, Replicate, Type, Value};
use crate::base::limits::MAX_NESTING;
use crate::base::{Error, Name};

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

thread_local! {
    /// The types whose wire types are being made. Their names are only compared, never kept.
    static OPEN: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

/// Makes the wire type of `T`, unless that is already under way. A type that contains itself is then refused when it is
/// registered, where it would have overflowed the stack.
pub fn unless_recursive<T>(make: impl FnOnce() -> Type) -> Type {
    let name = std::any::type_name::<T>();
    if OPEN.with_borrow(|open| open.contains(&name) || open.len() > MAX_NESTING) {
        return Type::Custom(Name::from_static(RECURSIVE));
    }
    OPEN.with_borrow_mut(|open| open.push(name));
    let ty = make();
    OPEN.with_borrow_mut(Vec::pop);
    ty
}

/// Converts to and from the type that is sent. `How` lets the compiler choose between `Into` and going item by item.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent via `{Sent}`",
    note = "it needs `Clone` and `Into` both ways, or `from = function` and `into = function`; in an `Option` or a `Vec`, name that too: `via = Vec<[f32; 3]>`"
)]
pub trait Via<Sent, How>: Sized {
    /// What is sent.
    fn to_sent(&self) -> Sent;
    /// The inverse.
    fn from_sent(sent: Sent) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Into<Sent>, Sent: Into<T>> Via<Sent, ()> for T {
    fn to_sent(&self) -> Sent {
        self.clone().into()
    }

    fn from_sent(sent: Sent) -> T {
        sent.into()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Via<Sent, How>, Sent, How> Via<Option<Sent>, Option<How>> for Option<T> {
    fn to_sent(&self) -> Option<Sent> {
        self.as_ref().map(T::to_sent)
    }

    fn from_sent(sent: Option<Sent>) -> Self {
        sent.map(T::from_sent)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Via<Sent, How>, Sent, How> Via<Vec<Sent>, Vec<How>> for Vec<T> {
    fn to_sent(&self) -> Vec<Sent> {
        self.iter().map(T::to_sent).collect()
    }

    fn from_sent(sent: Vec<Sent>) -> Self {
        sent.into_iter().map(T::from_sent).collect()
    }
}

/// A record's member, whose name also leads any error.
pub fn named(name: &'static str, value: impl FnOnce() -> Result<Value, Error>) -> Result<(Name, Value), Error> {
    Ok((Name::from_static(name), value().map_err(|error| error.about(name))?))
}
