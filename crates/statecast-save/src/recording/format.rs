//! The file's framing: a prologue, and then records that each carry checksums of their header and of their body.

use std::fmt::Display;

use crc32fast::Hasher;
use statecast::{EntityId, Tick};

use crate::{Error, ErrorKind};

/// As in PNG, these bytes do not survive a transfer as text.
const MAGIC: [u8; 8] = *b"\x89SCR\r\n\x1a\n";
const VERSION: u32 = 1;
pub(super) const PROLOGUE: usize = 16;

/// The kinds of record. A reader skips a lower-case letter that it does not know, and refuses any other.
pub(super) const HEAD: u8 = b'H';
pub(super) const TICK: u8 = b'T';
pub(super) const KEY: u8 = b'K';
pub(super) const END: u8 = b'E';

pub(super) fn damaged(offset: u64, what: impl Display) -> Error {
    Error::new(ErrorKind::Damaged, format_args!("it is damaged at byte {offset}: {what}"))
}

pub(super) fn empty() -> Error {
    Error::new(ErrorKind::Empty, "it ends before its first tick")
}

/// A checksum covers its record's place too, so that a record cannot be lost, repeated or moved unnoticed.
pub(super) fn hasher(offset: u64) -> Hasher {
    let mut hasher = Hasher::new();
    hasher.update(&offset.to_le_bytes());
    hasher
}

pub(super) fn checksum(offset: u64, bytes: &[u8]) -> [u8; 4] {
    let mut hasher = hasher(offset);
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

pub(super) fn prologue() -> Vec<u8> {
    let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    bytes.extend(checksum(0, &bytes));
    bytes
}

/// `bytes` are the file's first, and may be too few.
pub(super) fn check_prologue(bytes: &[u8]) -> Result<(), Error> {
    if bytes.iter().zip(MAGIC).any(|(byte, wanted)| *byte != wanted) {
        return Err(Error::new(ErrorKind::Foreign, "it is not a statecast recording"));
    }
    let Some(&[.., a, b, c, d]) = bytes.first_chunk::<12>().filter(|_| bytes.len() == PROLOGUE) else {
        return Err(empty());
    };
    match u32::from_le_bytes([a, b, c, d]) {
        _ if bytes[12..] != checksum(0, &bytes[..12]) => Err(damaged(0, "its version does not match its checksum")),
        VERSION => Ok(()),
        0 => Err(damaged(0, "there is no format 0")),
        version => {
            let text = format_args!("it has format {version}, and this version of statecast reads up to {VERSION}");
            Err(Error::new(ErrorKind::Newer, text))
        }
    }
}

/// What comes before a record's body. Its own checksum is what tells a damaged length from a file that was cut short.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) offset: u64,
    pub(super) kind: u8,
    pub(super) tick: Tick,
    pub(super) len: u32,
}

impl Header {
    pub(super) const SIZE: usize = 17;

    pub(super) fn read(offset: u64, bytes: [u8; Header::SIZE]) -> Result<Header, Error> {
        let [kind, tick @ .., a, b, c, d, _, _, _, _] = bytes;
        if bytes[13..] != checksum(offset, &bytes[..13]) {
            return Err(damaged(offset, "a record's header does not match its checksum"));
        }
        Ok(Header { offset, kind, tick: Tick::new(u64::from_le_bytes(tick)), len: u32::from_le_bytes([a, b, c, d]) })
    }

    /// Where the next record starts.
    pub(super) fn end(&self) -> u64 {
        self.offset + Header::SIZE as u64 + u64::from(self.len) + 4
    }
}

pub(super) fn record(offset: u64, kind: u8, tick: Tick, body: &[u8]) -> Result<Vec<u8>, Error> {
    let len = u32::try_from(body.len()).map_err(|_| Error::new(ErrorKind::Invalid, "a record would pass 4 GiB"))?;
    let header = [&[kind][..], &tick.get().to_le_bytes(), &len.to_le_bytes()].concat();
    Ok([&header[..], &checksum(offset, &header), body, &checksum(offset, body)].concat())
}

/// The first record's body. A later release may append to it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub(super) tick_rate: f64,
    /// The controller of the client whose view it is.
    pub(super) viewer: Option<EntityId>,
}

impl Head {
    pub(super) fn to_bytes(self) -> Vec<u8> {
        [self.tick_rate.to_le_bytes(), self.viewer.unwrap_or_default().to_bits().to_le_bytes()].concat()
    }

    pub(super) fn read(bytes: &[u8]) -> Option<Head> {
        let [tick_rate, viewer, ..] = *bytes.as_chunks().0 else { return None };
        let (tick_rate, viewer) = (f64::from_le_bytes(tick_rate), EntityId::from_bits(u64::from_le_bytes(viewer)));
        (0.1..=1000.0)
            .contains(&tick_rate)
            .then_some(Head { tick_rate, viewer: Some(viewer).filter(|id| *id != EntityId::NONE) })
    }
}
