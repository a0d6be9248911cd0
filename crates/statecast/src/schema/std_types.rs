//! [`Replicate`] for the standard library's types and our own.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use super::lanes::{quantise_rotation, restore_rotation};
use super::{Float, Hints, NameHash, Replicate, Trigger, Type, Value};
use crate::base::{EntityId, Error, Name};

/// For a type whose wire type takes no hints.
macro_rules! simple {
    ($ty:ty, $wire:expr, |$this:ident| $to:expr, $pattern:pat => $from:expr) => {
        impl Replicate for $ty {
            fn wire_type(_: &Hints) -> Type {
                $wire
            }

            fn to_value(&self) -> Result<Value, Error> {
                let $this = self;
                Ok($to)
            }

            #[allow(unreachable_patterns, reason = "a dynamic value matches anything")]
            fn from_value(value: &Value) -> Option<Self> {
                match value {
                    $pattern => $from,
                    _ => None,
                }
            }
        }
    };
}

simple!((), Type::Struct(Vec::new()), |_this| Value::Nil, Value::Nil | Value::Record(_) => Some(()));
simple!(bool, Type::Bool, |this| Value::Bool(*this), Value::Bool(flag) => Some(*flag));
simple!(String, Type::Text, |this| Value::Text(this.clone()), Value::Text(text) => Some(text.clone()));
simple!(EntityId, Type::Entity, |this| Value::Entity(*this), Value::Entity(entity) => Some(*entity));
simple!(Value, Type::Dynamic, |this| this.clone(), value => Some(value.clone()));
simple!(NameHash, Type::NameHash, |this| this.0.into(), Value::Int(hash) => (*hash).try_into().ok().map(NameHash));
simple!(Trigger, Type::Trigger, |this| this.0.into(), Value::Int(count) => (*count).try_into().ok().map(Trigger));

/// A range wider than the Rust type is narrowed to it.
fn int_type(hints: &Hints, min: i128, max: i128) -> Type {
    let (low, high) = match (hints.int_range, hints.bits.map(|bits| bits.clamp(1, 64))) {
        (Some(range), _) => range,
        (None, Some(bits)) if min < 0 => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        (None, Some(bits)) => (0, (1 << bits) - 1),
        (None, None) => (min, max),
    };
    Type::int(low.max(min)..=high.min(max))
}

macro_rules! integer {
    ($ty:ty as $wide:ty $(, $extra:item)*) => {
        impl Replicate for $ty {
            fn wire_type(hints: &Hints) -> Type {
                int_type(hints, <$wide>::MIN.into(), <$wide>::MAX.into())
            }

            fn to_value(&self) -> Result<Value, Error> {
                Ok(Value::Int(*self as i128))
            }

            fn from_value(value: &Value) -> Option<Self> {
                if let Value::Int(number) = value { (*number).try_into().ok() } else { None }
            }

            #[inline]
            fn to_lanes(&self, ty: &Type, out: &mut [u32]) -> Result<(), Error> {
                ty.quantise_int(*self as i128, out)
            }

            #[inline]
            fn from_lanes(ty: &Type, lanes: &[u32]) -> Option<Self> {
                ty.restore_int(lanes)?.try_into().ok()
            }

            $($extra)*
        }
    };
}

integer!(
    u8 as u8,
    fn as_bytes(items: &[u8]) -> Option<&[u8]> {
        Some(items)
    },
    fn from_bytes(bytes: &[u8]) -> Option<Vec<u8>> {
        Some(bytes.to_vec())
    }
);
integer!(u16 as u16);
integer!(u32 as u32);
integer!(u64 as u64);
integer!(usize as u64);
integer!(i8 as i8);
integer!(i16 as i16);
integer!(i32 as i32);
integer!(i64 as i64);
integer!(isize as i64);

fn float_type(hints: &Hints, whole: Float) -> Type {
    let range = hints.float_range;
    Type::Float(match (hints.precision, range, hints.bits) {
        _ if hints.angle => return Type::Angle { bits: hints.bits.unwrap_or(16) },
        _ if hints.half => Float::Half,
        (Some(step), ..) => Float::Stepped { step, range },
        (None, Some((min, max)), Some(bits)) => {
            // An even number of steps keeps the middle of the range, which is often zero, exact.
            let steps = (2f64.powi(bits.into()) - 2.0).max(1.0);
            Float::Stepped { step: (max - min) / steps, range }
        }
        _ => whole,
    })
}

macro_rules! float {
    ($ty:ty, $whole:expr) => {
        impl Replicate for $ty {
            fn wire_type(hints: &Hints) -> Type {
                float_type(hints, $whole)
            }

            fn to_value(&self) -> Result<Value, Error> {
                Ok((*self).into())
            }

            fn from_value(value: &Value) -> Option<Self> {
                value.number().map(|number| number as $ty).filter(|number| number.is_finite())
            }

            #[inline(always)]
            fn to_lanes(&self, ty: &Type, out: &mut [u32]) -> Result<(), Error> {
                ty.quantise_float((*self).into(), out)
            }

            #[inline]
            fn from_lanes(ty: &Type, lanes: &[u32]) -> Option<Self> {
                ty.restore_float(lanes).map(|number| number as $ty).filter(|number| number.is_finite())
            }
        }
    };
}

float!(f32, Float::Single);
float!(f64, Float::Double);

fn to_list<'a, T: Replicate + 'a>(items: impl IntoIterator<Item = &'a T>) -> Result<Value, Error> {
    items.into_iter().map(T::to_value).collect::<Result<_, _>>().map(Value::List)
}

fn from_list<T: Replicate, C: FromIterator<T>>(value: &Value) -> Option<C> {
    if let Value::List(items) = value { items.iter().map(T::from_value).collect() } else { None }
}

fn all_some<T, const N: usize>(items: [Option<T>; N]) -> Option<[T; N]> {
    items.iter().all(Option::is_some).then(|| items.map(|item| item.expect("all were checked")))
}

impl<T: Replicate, const N: usize> Replicate for [T; N] {
    fn wire_type(hints: &Hints) -> Type {
        if hints.quaternion {
            return Type::Quaternion { bits: hints.bits.unwrap_or(12) };
        }
        T::wire_type(hints).array(N.try_into().unwrap_or(u32::MAX))
    }

    fn to_value(&self) -> Result<Value, Error> {
        to_list(self)
    }

    fn from_value(value: &Value) -> Option<Self> {
        from_list::<T, Vec<T>>(value)?.try_into().ok()
    }

    #[inline]
    fn to_lanes(&self, ty: &Type, out: &mut [u32]) -> Result<(), Error> {
        match ty {
            Type::Array(item, len) if *len as usize == N && N > 0 => {
                let each = out.len() / N;
                (0..N).try_for_each(|index| self[index].to_lanes(item, &mut out[index * each..][..each]))
            }
            Type::Quaternion { bits } if N == 4 => {
                let part = |index: usize| self.get(index)?.to_value().ok()?.number();
                match all_some([0, 1, 2, 3].map(part)) {
                    Some(parts) => quantise_rotation(parts, *bits, out),
                    None => Err(ty.refuse(&self.to_value()?)),
                }
            }
            _ => ty.quantise(&self.to_value()?, out),
        }
    }

    #[inline]
    fn from_lanes(ty: &Type, lanes: &[u32]) -> Option<Self> {
        match ty {
            Type::Array(item, len) if *len as usize == N && N > 0 => {
                let each = lanes.len() / N;
                all_some(std::array::from_fn(|index| T::from_lanes(item, &lanes[index * each..][..each])))
            }
            Type::Quaternion { bits } if N == 4 => {
                let parts = restore_rotation(lanes, *bits);
                all_some(std::array::from_fn(|index| T::from_value(&Value::Float(parts[index & 3]))))
            }
            _ => Self::from_value(&ty.restore(lanes)),
        }
    }
}

impl<T: Replicate> Replicate for Option<T> {
    fn wire_type(hints: &Hints) -> Type {
        T::wire_type(hints).optional()
    }

    fn to_value(&self) -> Result<Value, Error> {
        // Nil would read back as `None`, and only `()` gives it.
        let some = |value| if value == Value::Nil { Value::Record(Vec::new()) } else { value };
        self.as_ref().map_or(Ok(Value::Nil), |item| item.to_value().map(some))
    }

    fn from_value(value: &Value) -> Option<Self> {
        if *value == Value::Nil { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: Replicate> Replicate for Box<T> {
    fn wire_type(hints: &Hints) -> Type {
        T::wire_type(hints)
    }

    fn to_value(&self) -> Result<Value, Error> {
        T::to_value(self)
    }

    fn from_value(value: &Value) -> Option<Self> {
        T::from_value(value).map(Box::new)
    }
}

impl<T: Replicate> Replicate for Vec<T> {
    fn wire_type(hints: &Hints) -> Type {
        if T::as_bytes(&[]).is_some() && *hints == Hints::default() { Type::Bytes } else { T::wire_type(hints).list() }
    }

    fn to_value(&self) -> Result<Value, Error> {
        T::as_bytes(self).map_or_else(|| to_list(self), |bytes| Ok(Value::Bytes(bytes.to_vec())))
    }

    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Bytes(bytes) = value { T::from_bytes(bytes) } else { from_list(value) }
    }
}

macro_rules! sequence {
    ($wire:ident, [$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> Replicate for $ty {
            fn wire_type(hints: &Hints) -> Type {
                Type::$wire(Box::new(T::wire_type(hints)))
            }

            fn to_value(&self) -> Result<Value, Error> {
                to_list(self)
            }

            fn from_value(value: &Value) -> Option<Self> {
                from_list(value)
            }
        }
    };
}

sequence!(List, [T: Replicate] VecDeque<T>);
sequence!(Set, [T: Replicate + Ord] BTreeSet<T>);
sequence!(Set, [T: Replicate + Eq + Hash, S: BuildHasher + Default] HashSet<T, S>);

macro_rules! map {
    ([$($generics:tt)*] $ty:ty) => {
        /// Hints apply to the values.
        impl<$($generics)*> Replicate for $ty {
            fn wire_type(hints: &Hints) -> Type {
                Type::Map(Box::new(K::wire_type(&Hints::default())), Box::new(T::wire_type(hints)))
            }

            fn to_value(&self) -> Result<Value, Error> {
                let pairs = self.iter().map(|(key, item)| Ok((key.to_value()?, item.to_value()?)));
                pairs.collect::<Result<_, _>>().map(Value::Map)
            }

            fn from_value(value: &Value) -> Option<Self> {
                let Value::Map(pairs) = value else { return None };
                pairs.iter().map(|(key, item)| K::from_value(key).zip(T::from_value(item))).collect()
            }
        }
    };
}

map!([K: Replicate + Ord, T: Replicate] BTreeMap<K, T>);
map!([K: Replicate + Eq + Hash, T: Replicate, S: BuildHasher + Default] HashMap<K, T, S>);

macro_rules! tuple {
    ($($part:ident $index:tt),*) => {
        /// A struct whose members are named by their indices.
        impl<$($part: Replicate),*> Replicate for ($($part,)*) {
            fn wire_type(_: &Hints) -> Type {
                Type::Struct(vec![$((Name::from_static(stringify!($index)), $part::wire_type(&Hints::default()))),*])
            }

            fn to_value(&self) -> Result<Value, Error> {
                Ok(Value::Record(vec![$((Name::from_static(stringify!($index)), self.$index.to_value()?)),*]))
            }

            fn from_value(value: &Value) -> Option<Self> {
                Some(($($part::from_value(value.member(stringify!($index))?)?,)*))
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
