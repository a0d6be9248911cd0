use std::ops::Range;

use crate::base::{Capacity, wide};
use crate::bits::BitWriter;
use crate::wire::Header;

/// Lays items out in packets. Items are ranges of `arena`, which outlives one connection's packets, so what several
/// connections need is written once.
#[derive(Debug, Default)]
pub(crate) struct Packer {
    pub(crate) arena: BitWriter,
    pieces: Vec<Range<usize>>,
    /// Each packet's first piece.
    packets: Vec<usize>,
    /// In bits: what a packet may hold, what the last one holds, and all so far with room for headers.
    largest: usize,
    filled: usize,
    used: usize,
    room: usize,
    packet: BitWriter,
}

impl Packer {
    pub(crate) fn begin(&mut self, capacity: Capacity) {
        self.pieces.clear();
        self.packets.clear();
        self.largest = 8 * (capacity.datagram - Header::LONGEST);
        self.room = capacity.room.saturating_mul(8);
        (self.filled, self.used) = (0, 0);
    }

    /// The most bits that one packet's items may take.
    pub(crate) fn largest(&self) -> usize {
        self.largest
    }

    /// The bits of items so far.
    pub(crate) fn used(&self) -> usize {
        self.used
    }

    pub(crate) fn packets(&self) -> usize {
        self.packets.len()
    }

    /// Puts pieces, together at most `largest`, in one packet. Returns its index, or `None` if the transport is full.
    #[inline]
    pub(crate) fn place(&mut self, pieces: &[Range<usize>]) -> Option<usize> {
        let bits: usize = pieces.iter().map(Range::len).sum();
        let opens = self.packets.is_empty() || self.filled + bits > self.largest;
        let packets = self.packets.len() + usize::from(opens);
        if self.used + bits + packets * 8 * Header::LONGEST > self.room || packets > Header::MAX_PACKETS {
            return None;
        }
        if opens {
            self.packets.push(self.pieces.len());
            self.filled = 0;
        }
        self.pieces.extend_from_slice(pieces);
        self.filled += bits;
        self.used += bits;
        Some(packets - 1)
    }

    /// Copies pieces to the end of the arena, where they are one. That pays if many connections will be sent it.
    pub(crate) fn join(&mut self, pieces: &[Range<usize>]) -> Range<usize> {
        self.packet.clear();
        append_pieces(&mut self.packet, &self.arena, pieces);
        let start = self.arena.len();
        append_pieces(&mut self.arena, &self.packet, std::slice::from_ref(&(0..self.packet.len())));
        start..self.arena.len()
    }

    /// Places one item that is for this connection alone.
    pub(crate) fn put(&mut self, write: impl FnOnce(&mut BitWriter)) -> Option<usize> {
        let start = self.arena.len();
        write(&mut self.arena);
        self.place(std::slice::from_ref(&(start..self.arena.len())))
    }

    /// Appends one packet to `out`.
    pub(crate) fn assemble(&mut self, index: usize, header: impl FnOnce(&mut BitWriter), out: &mut Vec<u8>) {
        let end = self.packets.get(index + 1).copied().unwrap_or(self.pieces.len());
        self.packet.clear();
        header(&mut self.packet);
        append_pieces(&mut self.packet, &self.arena, &self.pieces[self.packets[index]..end]);
        self.packet.write_to(out);
    }
}

wide! {
    fn append_pieces(packet: &mut BitWriter, arena: &BitWriter, pieces: &[Range<usize>]) {
        for piece in pieces {
            packet.append_range(arena, piece.clone());
        }
    }
}
