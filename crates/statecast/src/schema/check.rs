//! Traits that turn an attribute on the wrong type into a compile error at the field.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

macro_rules! marker {
    ($name:ident, $message:literal: $($ty:ty),*) => {
        #[doc = $message]
        #[diagnostic::on_unimplemented(message = $message, label = "on this field")]
        pub trait $name {}
        $(#[diagnostic::do_not_recommend] impl $name for $ty {})*
        #[diagnostic::do_not_recommend]
        impl<T: $name> $name for Option<T> {}
    };
}

macro_rules! through_containers {
    ($name:ident) => {
        #[diagnostic::do_not_recommend]
        impl<T: $name> $name for Box<T> {}
        #[diagnostic::do_not_recommend]
        impl<T: $name> $name for Vec<T> {}
        #[diagnostic::do_not_recommend]
        impl<T: $name> $name for VecDeque<T> {}
        #[diagnostic::do_not_recommend]
        impl<T: $name> $name for BTreeSet<T> {}
        #[diagnostic::do_not_recommend]
        impl<T: $name, S> $name for HashSet<T, S> {}
        #[diagnostic::do_not_recommend]
        impl<K, T: $name> $name for BTreeMap<K, T> {}
        #[diagnostic::do_not_recommend]
        impl<K, T: $name, S> $name for HashMap<K, T, S> {}
    };
}

marker!(Floats, "this attribute needs floats, and `{Self}` does not hold them": f32, f64);
marker!(Numbers, "`threshold` needs a number or an array of them, and `{Self}` is neither":
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);
marker!(Rotations, "a rotation needs `[f32; 4]` or `[f64; 4]`, not `{Self}`": [f32; 4], [f64; 4]);
through_containers!(Floats);
through_containers!(Rotations);

#[diagnostic::do_not_recommend]
impl<T: Floats, const N: usize> Floats for [T; N] {}
#[diagnostic::do_not_recommend]
impl<T: Numbers, const N: usize> Numbers for [T; N] {}

/// What `position` takes.
#[diagnostic::on_unimplemented(
    message = "`position` needs an array of two or three numbers, not `{Self}`",
    label = "on this field"
)]
pub trait Position {}
#[diagnostic::do_not_recommend]
impl<T: Numbers> Position for [T; 2] {}
#[diagnostic::do_not_recommend]
impl<T: Numbers> Position for [T; 3] {}

/// What an integer's `range` and `bits` take.
#[diagnostic::on_unimplemented(
    message = "this attribute needs integers, and `{Self}` does not hold them",
    label = "on this field"
)]
pub trait Integers {
    /// The least and greatest that the Rust type holds.
    const BOUNDS: (i128, i128);
}

macro_rules! integers {
    ($([$($generics:tt)*] $ty:ty = $bounds:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Integers for $ty {
            const BOUNDS: (i128, i128) = $bounds;
        }
    )*};
    ($($ty:ty),*) => {
        integers!($([] $ty = (<$ty>::MIN as i128, <$ty>::MAX as i128);)*);
    };
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
integers! {
    [T: Integers] Option<T> = T::BOUNDS;
    [T: Integers] Box<T> = T::BOUNDS;
    [T: Integers, const N: usize] [T; N] = T::BOUNDS;
    [T: Integers] Vec<T> = T::BOUNDS;
    [T: Integers] VecDeque<T> = T::BOUNDS;
    [T: Integers] BTreeSet<T> = T::BOUNDS;
    [T: Integers, S] HashSet<T, S> = T::BOUNDS;
    [K, T: Integers] BTreeMap<K, T> = T::BOUNDS;
    [K, T: Integers, S] HashMap<K, T, S> = T::BOUNDS;
}
