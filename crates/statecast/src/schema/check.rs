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
marker!(Integers, "this attribute needs integers, and `{Self}` does not hold them":
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
marker!(Numbers, "`threshold` needs a number or an array of them, and `{Self}` is neither":
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);
marker!(Rotations, "`quaternion` needs `[f32; 4]` or `[f64; 4]`, not `{Self}`": [f32; 4], [f64; 4]);
through_containers!(Floats);
through_containers!(Integers);
through_containers!(Rotations);

#[diagnostic::do_not_recommend]
impl<T: Floats, const N: usize> Floats for [T; N] {}
#[diagnostic::do_not_recommend]
impl<T: Integers, const N: usize> Integers for [T; N] {}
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
