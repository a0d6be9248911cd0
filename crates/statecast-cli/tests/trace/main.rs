//! `statecast trace`, and `export` and `replay` on what it records, run as a user runs them.

mod program;
mod real;
mod recording;
mod sample;
