//! How a datagram starts. Its lowest bits say what it is: `0` and `01` begin packets, and `11` all else.

use super::{Ticket, read_below};
use crate::base::limits::MAX_ADDRESS;
use crate::base::{DisconnectReason, Tick};
use crate::bits::{BitReader, BitWriter, Malformed};
use crate::schema::{read_sized, write_sized};

/// The version of everything but the first three bytes of a hello and the whole of a goodbye, which never change.
pub(crate) const VERSION: u16 = 3;

pub(super) const HELLO: u8 = 0xfb;
const BYE: u8 = 0xff;
const FORWARD: u8 = 0xf7;
const TICK_BITS: u32 = 14;

/// The number that ends in `low` and is at most `newest`, if there is one.
pub(crate) fn restore(low: u64, bits: u32, newest: u64) -> Option<u64> {
    newest.checked_sub(newest.wrapping_sub(low) & ((1 << bits) - 1))
}

#[derive(Debug)]
pub(crate) enum Datagram<'a> {
    Hello(&'a [u8]),
    Bye(DisconnectReason),
    /// The client must go on with this ticket, at this address; or wait to be told.
    Forward(Option<(Ticket, &'a str)>),
    Packet(BitReader<'a>),
}

impl Datagram<'_> {
    pub(crate) fn open(bytes: &[u8]) -> Result<Datagram<'_>, Malformed> {
        match bytes {
            [HELLO, rest @ ..] => Ok(Datagram::Hello(rest)),
            [BYE, code, text @ ..] => Ok(Datagram::Bye(DisconnectReason::from_parts(*code, text))),
            [FORWARD] => Ok(Datagram::Forward(None)),
            [FORWARD, rest @ ..] => {
                let (ticket, address) = rest.split_first_chunk().ok_or(Malformed("a ticket is cut short"))?;
                let address = str::from_utf8(address).ok().filter(|address| is_address(address));
                Ok(Datagram::Forward(Some((Ticket(*ticket), address.ok_or(Malformed("an unreadable address"))?))))
            }
            [first, ..] if first & 3 != 3 => Ok(Datagram::Packet(BitReader::new(bytes))),
            _ => Err(Malformed("an unknown sort of datagram")),
        }
    }
}

pub(crate) fn is_address(text: &str) -> bool {
    (1..=MAX_ADDRESS).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

pub(crate) fn write_forward(to: Option<(Ticket, &str)>) -> Vec<u8> {
    to.map_or(vec![FORWARD], |(ticket, address)| [&[FORWARD][..], &ticket.0, address.as_bytes()].concat())
}

pub(crate) fn write_bye(reason: &DisconnectReason) -> Vec<u8> {
    let (code, text) = reason.to_parts();
    [&[BYE, code], text.as_bytes()].concat()
}

/// The start of a server's packet. A packet is known by its tick and its index within the tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) tick: Tick,
    /// The newest tick whose packets the server has all accounted for.
    pub(crate) horizon: Tick,
    /// The tick before this one on which the server sent anything, or zero.
    pub(crate) previous: Tick,
    pub(crate) index: usize,
    pub(crate) is_last: bool,
    /// After this tick's packets, the server owes the client nothing.
    pub(crate) settled: bool,
}

impl Header {
    /// The most bytes that either side's header takes.
    pub(crate) const LONGEST: usize = 32;
    pub(crate) const MAX_PACKETS: usize = 1 << 16;
    /// Ticks start below this, so no sum of them overflows.
    pub(crate) const LAST_START: u64 = 1 << 61;
    /// A short tick is at most this far past the newest that the client has seen. The rest of its range counts as the
    /// past, so a datagram would have to linger for 15,360 ticks to be mistaken for a new one.
    const LEAD: u64 = 1024;

    /// `heard` is the newest tick that the client has acknowledged.
    pub(crate) fn write(&self, heard: Option<Tick>, w: &mut BitWriter) {
        if heard.is_some_and(|heard| self.tick.0 - heard.0 <= Header::LEAD) {
            w.bits(self.tick.0 << 1, 1 + TICK_BITS);
        } else {
            w.bits(1, 2);
            write_sized(w, self.tick.0);
        }
        w.golomb(self.tick.0 - self.horizon.0 - 1, 2);
        let gap = if self.previous == Tick(0) { 0 } else { self.tick.0 - self.previous.0 };
        let usual = gap == 1 && self.index == 0 && self.is_last && self.settled;
        w.bit(usual);
        if !usual {
            w.uint(gap);
            w.uint(self.index as u64);
            w.bit(self.is_last);
            w.bit(self.settled);
        }
    }

    /// `None` if its tick cannot be placed, as when it outran the connection's first packets.
    pub(crate) fn read(r: &mut BitReader, newest: Option<Tick>) -> Result<Option<Header>, Malformed> {
        let tick = if r.bit()? {
            r.bit()?;
            Some(read_sized(r)?).filter(|tick| *tick < 2 * Header::LAST_START)
        } else {
            let low = r.bits(TICK_BITS)?;
            newest.and_then(|newest| restore(low, TICK_BITS, newest.0 + Header::LEAD))
        };
        let age = r.golomb(2)?;
        let (gap, index, is_last, settled) = match r.bit()? {
            true => (1, 0, true, true),
            false => (r.uint()?, read_below(r, Header::MAX_PACKETS, "too many packets in a tick")?, r.bit()?, r.bit()?),
        };
        Ok(tick.and_then(|tick| {
            let horizon = Tick(tick.checked_sub(age)?.checked_sub(1)?);
            let previous = Tick(if gap == 0 { 0 } else { tick.checked_sub(gap)? });
            Some(Header { tick: Tick(tick), horizon, previous, index, is_last, settled })
        }))
    }

    /// The start of a client's packet: the tick, if any, up to which all that the server is waiting on has arrived.
    pub(crate) fn read_client(r: &mut BitReader, now: Tick) -> Result<Option<Tick>, Malformed> {
        if r.bit()? { r.bit().map(|_| None) } else { read_past_tick(r, now) }
    }
}

pub(crate) fn write_client_header(all_through: Option<Tick>, w: &mut BitWriter) {
    match all_through {
        Some(tick) => w.bits(tick.0 << 1, 1 + TICK_BITS),
        None => w.bits(1, 2),
    }
}

pub(super) fn write_past_tick(tick: Tick, w: &mut BitWriter) {
    w.bits(tick.0, TICK_BITS);
}

pub(super) fn read_past_tick(r: &mut BitReader, now: Tick) -> Result<Option<Tick>, Malformed> {
    Ok(restore(r.bits(TICK_BITS)?, TICK_BITS, now.0).map(Tick))
}
