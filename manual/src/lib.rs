//! Compiles every block of Rust in the manual. `core.rs` and `bevy.rs` say what each block takes for granted.
//!
//! An error in `calls_2.rs` is in the third block of `docs/calls.md`.

// A block shows one thing, and leaves the rest undone.
#![allow(unused, unreachable_pub, clippy::all)]

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Makes each block the body of a function with these parameters.
macro_rules! blocks {
    ($($name:ident($($given:tt)*);)*) => {$(
        pub(crate) fn $name($($given)*) -> crate::Outcome {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
            Ok(())
        }
    )*};
}

mod bevy;
mod core;
mod unlisted;

/// A name that cannot be found here is a new block, which needs a line in `blocks!`.
fn every_block_is_compiled() {
    use {self::bevy::*, self::core::*};
    include!(concat!(env!("OUT_DIR"), "/names.rs"))
}
