//! Fuzz targets: each takes any bytes, and must not panic, hang or take much memory.
//!
//! `cargo xtask fuzz` runs them under libFuzzer, with `driver/`. `tests/` runs them on seeded damage, and on every input in
//! `findings/`.

mod browser;
mod files;
mod game;
mod inspector;
mod login;
mod packets;
mod shards;

use game::Direction::{ToClient, ToServer};

/// One reader of outside bytes.
#[derive(Debug)]
pub struct Target {
    /// As `cargo xtask fuzz` takes it.
    pub name: &'static str,
    /// Returns whether the bytes were taken as valid.
    pub run: fn(&[u8]) -> bool,
    /// Valid inputs, to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// All of them.
pub const TARGETS: [Target; 10] = [
    Target {
        name: "to-server",
        run: |script| packets::replace(ToServer, packets::JOINED, script),
        seeds: || packets::scripts(ToServer, packets::JOINED),
    },
    Target {
        name: "to-client",
        run: |script| packets::replace(ToClient, packets::JOINED, script),
        seeds: || packets::scripts(ToClient, packets::JOINED),
    },
    Target { name: "handshake", run: packets::handshake, seeds: packets::handshakes },
    Target { name: "conversation", run: packets::tamper, seeds: packets::harmless_edits },
    Target { name: "login", run: login::run, seeds: login::seeds },
    Target { name: "browser", run: browser::run, seeds: browser::seeds },
    Target { name: "recording", run: files::recording, seeds: files::recordings },
    Target { name: "save", run: files::save, seeds: files::saves },
    Target { name: "shard", run: shards::run, seeds: shards::seeds },
    Target { name: "inspector", run: inspector::run, seeds: inspector::seeds },
];

/// An input whose first byte chooses what reads the rest.
fn tagged(tag: u8, rest: impl AsRef<[u8]>) -> Vec<u8> {
    [&[tag], rest.as_ref()].concat()
}

/// Takes two bytes as a number. Missing ones are zero.
fn take_number(input: &mut &[u8]) -> u16 {
    let mut byte = || input.split_off_first().copied().unwrap_or(0);
    u16::from_le_bytes([byte(), byte()])
}

/// Takes that many bytes, or all that are left.
fn take<'a>(input: &mut &'a [u8], len: usize) -> &'a [u8] {
    input.split_off(..len.min(input.len())).unwrap_or_default()
}
