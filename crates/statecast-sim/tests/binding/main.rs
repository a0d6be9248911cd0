//! Binding entities to a game's own objects, and one game in every mode.

mod arrival;
mod components;
mod holding;
mod hosting;
mod levels;
mod modes;
mod random;
mod serving;
mod sharing;
mod support;
