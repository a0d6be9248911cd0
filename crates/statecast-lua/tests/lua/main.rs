//! Mods on the simulator. The rows of the two dialects are told in Lua, under `tests/stories`.

mod embedding;
mod files;
mod sandbox;
mod stories;
mod support;
