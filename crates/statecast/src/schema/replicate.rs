//! The trait that gives a Rust type a wire type, and the small field types of our own.

use std::marker::PhantomData;

use super::{Type, Value};
use crate::base::{Error, Name};

/// A Rust type that can be a field or an argument. Derive it; see [the derive](macro@crate::Replicate).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a replicated field or argument",
    note = "derive `Replicate` for it, or convert it with `#[net(via = Type)]` or `#[net(codec = Codec)]`",
    note = "a struct whose fields use `to`, `threshold`, `position` or `interpolate` is a component only, and cannot be nested"
)]
pub trait Replicate: Sized {
    /// How it is kept and sent. A container passes the hints on to what it holds.
    fn wire_type(hints: &Hints) -> Type;

    /// Its value, not yet rounded.
    fn to_value(&self) -> Result<Value, Error>;

    /// The inverse, or `None` if the value does not fit.
    fn from_value(value: &Value) -> Option<Self>;

    /// A way round [`Value`] for numbers and vectors. `out` has exactly the lanes of `ty`.
    #[doc(hidden)]
    fn to_lanes(&self, ty: &Type, out: &mut [u32]) -> Result<(), Error> {
        ty.quantise(&self.to_value()?, out)
    }

    #[doc(hidden)]
    fn from_lanes(ty: &Type, lanes: &[u32]) -> Option<Self> {
        Self::from_value(&ty.restore(lanes))
    }

    /// Lets `Vec<u8>` be bytes while any other `Vec` is a list.
    #[doc(hidden)]
    fn as_bytes(_items: &[Self]) -> Option<&[u8]> {
        None
    }

    #[doc(hidden)]
    fn from_bytes(_bytes: &[u8]) -> Option<Vec<Self>> {
        None
    }
}

/// What a field's `#[net(..)]` attribute says about its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hints {
    /// `precision = 0.01`
    pub precision: Option<f64>,
    /// `range = 0..=100`
    pub int_range: Option<(i128, i128)>,
    /// `range = -1.0..=1.0`
    pub float_range: Option<(f64, f64)>,
    /// `bits = 10`
    pub bits: Option<u8>,
    /// `half`
    pub half: bool,
    /// `angle`
    pub angle: bool,
    /// `quaternion`
    pub quaternion: bool,
}

/// A game's own way to turn a value into bytes, for `#[net(codec = MyCodec)]`.
///
/// ```
/// use std::net::Ipv4Addr;
///
/// struct Address;
///
/// impl statecast::Codec for Address {
///     type Value = Ipv4Addr;
///     const NAME: &'static str = "ipv4";
///
///     fn encode(address: &Ipv4Addr) -> Result<Vec<u8>, statecast::Error> {
///         Ok(address.octets().to_vec())
///     }
///
///     fn decode(bytes: &[u8]) -> Option<Ipv4Addr> {
///         <[u8; 4]>::try_from(bytes).ok().map(Ipv4Addr::from)
///     }
/// }
/// ```
pub trait Codec {
    /// What it encodes.
    type Value;
    /// Names the format. A client whose codec has another name is refused the field.
    const NAME: &'static str;

    /// Equal values must give equal bytes, or they will be sent again.
    fn encode(value: &Self::Value) -> Result<Vec<u8>, Error>;

    /// The bytes may be a peer's, so this must not panic on any.
    fn decode(bytes: &[u8]) -> Option<Self::Value>;
}

/// The bytes that codec `C` made: the type of a `#[net(codec = C)]` field's [handle](crate::Field).
#[derive(Debug)]
pub struct Coded<C>(Vec<u8>, PhantomData<fn() -> C>);

impl<C: Codec> Coded<C> {
    /// Encodes a value.
    pub fn new(value: &C::Value) -> Result<Coded<C>, Error> {
        C::encode(value).map(|bytes| Coded(bytes, PhantomData))
    }

    /// Decodes it.
    pub fn get(&self) -> Option<C::Value> {
        C::decode(&self.0)
    }
}

impl<C: Codec> Replicate for Coded<C> {
    fn wire_type(_: &Hints) -> Type {
        Type::Custom(Name::from_static(C::NAME))
    }

    fn to_value(&self) -> Result<Value, Error> {
        Ok(Value::Bytes(self.0.clone()))
    }

    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Bytes(bytes) = value { Some(Coded(bytes.clone(), PhantomData)) } else { None }
    }
}

/// The [`Codec`] behind `#[net(serde)]`: any serde type, in the postcard format.
///
/// The bytes are opaque, so they are not mapped by name, and numbers and entity ids inside are not checked. Postcard
/// does not bound recursion: do not take a recursive type from clients.
#[cfg(feature = "serde")]
#[derive(Debug)]
pub struct Serde<T>(PhantomData<fn() -> T>);

#[cfg(feature = "serde")]
impl<T: serde::Serialize + serde::de::DeserializeOwned> Codec for Serde<T> {
    type Value = T;
    const NAME: &'static str = "postcard";

    fn encode(value: &T) -> Result<Vec<u8>, Error> {
        postcard::to_allocvec(value).map_err(|error| Error::new(crate::ErrorKind::WrongType, error))
    }

    fn decode(bytes: &[u8]) -> Option<T> {
        postcard::from_bytes(bytes).ok()
    }
}

/// A name as 32 bits, for choices from a set that both sides know, such as animations or sounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameHash(pub(super) u32);

impl NameHash {
    /// The 32-bit FNV-1a hash of the name's UTF-8 bytes.
    pub const fn of(name: &str) -> NameHash {
        let (bytes, mut hash, mut at) = (name.as_bytes(), 0x811c_9dc5_u32, 0);
        while at < bytes.len() {
            hash = (hash ^ bytes[at] as u32).wrapping_mul(0x0100_0193);
            at += 1;
        }
        NameHash(hash)
    }

    /// The hash.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl From<&str> for NameHash {
    fn from(name: &str) -> NameHash {
        NameHash::of(name)
    }
}

/// A one-shot signal. Firing it raises [`Triggered`](crate::WorldEvent::Triggered) wherever the entity already is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trigger(pub(super) u16);

impl Trigger {
    /// Fires it, once the component is written back.
    pub fn fire(&mut self) {
        self.0 = self.0.wrapping_add(1);
    }
}
