//! `statecast trace`, run as a user runs it.

mod program;
mod real;
mod sample;
