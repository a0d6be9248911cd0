//! How the derives send Bevy's types. Each converter is a type, so that they nest as the field's own type does.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

use bevy_ecs::entity::Entity;
use bevy_math::{DQuat, DVec2, DVec3, IVec2, IVec3, Quat, Rot2, UVec2, UVec3, Vec2, Vec3, Vec3A, Vec4};
use statecast::{Hints, Replicate};

use crate::entities::Reference;

/// A type that can be replicated as it is. [`derive(Replicate)`](macro@crate::Replicate) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be replicated as it is",
    note = "derive `statecast_bevy::Replicate` for it, or register another crate's type with `replicate_with`"
)]
pub trait Replicable: statecast::Component {
    /// Its `Default`, or else zeros.
    #[doc(hidden)]
    fn blank() -> Self;

    /// Takes all but the skipped fields from `new`.
    #[doc(hidden)]
    fn take_replicated(&mut self, new: Self);
}

/// The value of zeros, which for an enum is its first variant.
pub fn zero<T: Replicate>() -> Option<T> {
    T::from_value(&T::wire_type(&Hints::default()).zero())
}

/// Turns a `T` into what is sent, and back.
pub trait Convert<T> {
    /// What is sent.
    type Sent;
    /// One way.
    fn send(value: &T) -> Self::Sent;
    /// The other.
    fn receive(sent: Self::Sent) -> T;
}

/// For one of Bevy's types.
#[derive(Debug)]
pub struct Leaf;

/// For a type that is sent as it is.
#[derive(Debug)]
pub struct Same;

/// For a container, whose items `C` converts.
#[derive(Debug)]
pub struct Each<C>(PhantomData<C>);

/// For a map.
#[derive(Debug)]
pub struct Pairs<K, V>(PhantomData<(K, V)>);

macro_rules! leaves {
    ($($ty:ty as $sent:ty: $send:expr, $receive:expr;)*) => {$(
        impl Convert<$ty> for Leaf {
            type Sent = $sent;

            #[inline]
            fn send(value: &$ty) -> $sent {
                $send(*value)
            }

            #[inline]
            fn receive(sent: $sent) -> $ty {
                $receive(sent)
            }
        }
    )*};
    ($($ty:ty as $sent:ty),*) => {
        leaves!($($ty as $sent: |value: $ty| value.to_array(), <$ty>::from_array;)*);
    };
}

leaves! {
    Entity as Reference: Reference, |reference: Reference| reference.0;
    Rot2 as f32: Rot2::as_radians, Rot2::radians;
}
leaves!(Vec2 as [f32; 2], Vec3 as [f32; 3], Vec3A as [f32; 3], Vec4 as [f32; 4], Quat as [f32; 4]);
leaves!(DVec2 as [f64; 2], DVec3 as [f64; 3], DQuat as [f64; 4]);
leaves!(IVec2 as [i32; 2], IVec3 as [i32; 3], UVec2 as [u32; 2], UVec3 as [u32; 3]);

impl<T: Clone> Convert<T> for Same {
    type Sent = T;

    fn send(value: &T) -> T {
        value.clone()
    }

    fn receive(sent: T) -> T {
        sent
    }
}

impl<T, C: Convert<T>> Convert<Option<T>> for Each<C> {
    type Sent = Option<C::Sent>;

    fn send(value: &Option<T>) -> Self::Sent {
        value.as_ref().map(C::send)
    }

    fn receive(sent: Self::Sent) -> Option<T> {
        sent.map(C::receive)
    }
}

impl<T, C: Convert<T>, const N: usize> Convert<[T; N]> for Each<C> {
    type Sent = [C::Sent; N];

    fn send(value: &[T; N]) -> Self::Sent {
        value.each_ref().map(C::send)
    }

    fn receive(sent: Self::Sent) -> [T; N] {
        sent.map(C::receive)
    }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $ty:ty as $sent:ident;)*) => {$(
        impl<$($generics)*> Convert<$ty> for Each<C> {
            type Sent = $sent<C::Sent>;

            fn send(value: &$ty) -> Self::Sent {
                value.iter().map(C::send).collect()
            }

            fn receive(sent: Self::Sent) -> $ty {
                sent.into_iter().map(C::receive).collect()
            }
        }
    )*};
}

sequences! {
    [T, C: Convert<T>] Vec<T> as Vec;
    [T, C: Convert<T>] VecDeque<T> as Vec;
    [T: Ord, C: Convert<T, Sent: Ord>] BTreeSet<T> as BTreeSet;
    [T: Eq + Hash, S: BuildHasher + Default, C: Convert<T, Sent: Ord>] HashSet<T, S> as BTreeSet;
    [T: Eq + Hash, S: BuildHasher + Default, C: Convert<T, Sent: Ord>] bevy_platform::collections::HashSet<T, S> as BTreeSet;
}

macro_rules! maps {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*, T, CK: Convert<K, Sent: Ord>, CT: Convert<T>> Convert<$ty> for Pairs<CK, CT> {
            type Sent = BTreeMap<CK::Sent, CT::Sent>;

            fn send(value: &$ty) -> Self::Sent {
                value.iter().map(|(key, item)| (CK::send(key), CT::send(item))).collect()
            }

            fn receive(sent: Self::Sent) -> $ty {
                sent.into_iter().map(|(key, item)| (CK::receive(key), CT::receive(item))).collect()
            }
        }
    )*};
}

maps! {
    [K: Ord] BTreeMap<K, T>;
    [K: Eq + Hash, S: BuildHasher + Default] HashMap<K, T, S>;
    [K: Eq + Hash, S: BuildHasher + Default] bevy_platform::collections::HashMap<K, T, S>;
}
