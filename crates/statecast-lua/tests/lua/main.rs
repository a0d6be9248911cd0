//! Mods on the simulator. The rows of the two dialects are told in Lua, under `tests/stories`.

mod embedding;
mod files;
mod realm;
mod sandbox;
mod saves;
mod shards;
mod stories;
mod support;
