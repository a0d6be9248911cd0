//! What a server received and sent, tick by tick. A tape is a file with a line of JSON for each tick.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::library::Packet;

#[derive(Debug, Serialize, Deserialize)]
pub struct Frame {
    pub step: Step,
    pub timed: bool,
    pub rooms: Vec<Exchange>,
}

/// One server's traffic in one tick.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub received: Inbox,
    pub sent: Checksum,
}

/// What the game does before a tick.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Every client connects.
    Connect,
    Move,
    Rest,
}

/// The clients' packets for one tick, end to end in one buffer, as a batched read from a socket leaves them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Inbox {
    /// Client, channel and length.
    packets: Vec<(usize, u8, usize)>,
    bytes: Vec<u8>,
}

impl Inbox {
    pub fn push(&mut self, client: usize, packet: Packet<'_>) {
        self.packets.push((client, packet.channel, packet.bytes.len()));
        self.bytes.extend_from_slice(packet.bytes);
    }

    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Packet<'_>)> {
        let mut rest = self.bytes.as_slice();
        self.packets.iter().map_while(move |&(client, channel, length)| {
            Some((client, Packet { channel, bytes: rest.split_off(..length)? }))
        })
    }
}

/// Covers every byte of a tick's packets, with their order, channels and receivers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checksum(u64);

impl Checksum {
    pub fn add(&mut self, client: usize, packet: Packet<'_>) {
        let words = [self.0, client as u64, packet.channel.into(), xxh3_64(packet.bytes)];
        self.0 = xxh3_64(words.map(u64::to_le_bytes).as_flattened());
    }
}
