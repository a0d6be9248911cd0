//! The wasm half of the `statecast-web` npm package, whose JavaScript is in `package/`.
//!
//! Each client has an instance of the module to itself, so there are no handles, nothing to free, and a fault in one
//! client leaves the others alone. JavaScript writes a command into the instance's buffer, as an array of a name and
//! arguments, and reads the answer from the same buffer. Nothing calls back, so the module has no imports.

#![allow(clippy::unit_arg, reason = "a command that gives nothing answers `undefined`, in one line like the rest")]

mod args;
mod calling;
mod events;
mod exports;
mod js;
mod reading;
mod schema;
mod session;
mod stepping;
mod values;
mod writing;
