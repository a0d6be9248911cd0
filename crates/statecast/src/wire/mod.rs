//! Datagrams as bits, in both directions. Nothing here keeps state between them.
//!
//! A packet is a header and then items, each led by its [`Kind`], until only zero bits remain.

mod ack;
mod block;
mod checksum;
mod decode;
mod encode;
mod entries;
mod header;
mod hello;
mod input;
mod message;
mod pick;
mod request;
mod roll;
mod traffic;

pub(crate) use ack::{Ack, Received};
pub(crate) use block::{Form, Samples};
pub(crate) use checksum::Checksum;
pub(crate) use decode::Decoder;
pub(crate) use encode::Encoder;
pub(crate) use header::{
    Datagram, Header, VERSION, is_address, restore, write_bye, write_client_header, write_forward,
};
pub use hello::Ticket;
pub(crate) use hello::{Hello, ResumeKey};
pub(crate) use input::{Aim, Input, Inputs, Report, window};
pub(crate) use message::{CallMessage, Control, Fragment, Level, Waits, Welcome};
pub use pick::Access;
pub(crate) use pick::Sights;
pub(crate) use request::{Batch, STREAMS, Streams, Verdict};
pub(crate) use roll::{Roll, RollCall, Rolls};
pub(crate) use traffic::Labels;
pub use traffic::{CallTraffic, Traffic};

use crate::bits::{BitReader, BitWriter, Malformed};

/// What comes next in a packet. The code is unary, commonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An update against the samples that the header implies.
    Usual,
    Update,
    Enter,
    Leave,
    Refresh,
    Fragment,
    Ack,
    Segment,
    SegmentAck,
    Loose,
    Checksum,
    /// A client's inputs, or the server's report on them.
    Input,
}

impl Kind {
    const ALL: [Kind; 12] = [
        Kind::Usual,
        Kind::Update,
        Kind::Enter,
        Kind::Leave,
        Kind::Refresh,
        Kind::Fragment,
        Kind::Ack,
        Kind::Segment,
        Kind::SegmentAck,
        Kind::Loose,
        Kind::Checksum,
        Kind::Input,
    ];

    pub(crate) fn write(self, w: &mut BitWriter) {
        w.bits(1 << self as u32, self as u32 + 1);
    }

    pub(crate) fn read(r: &mut BitReader) -> Result<Option<Kind>, Malformed> {
        for kind in Kind::ALL {
            if r.remaining() == 0 {
                return Ok(None);
            }
            if r.bit()? {
                return Ok(Some(kind));
            }
        }
        Err(Malformed("an unknown sort of item"))
    }
}

/// A count or an index that a peer chose.
pub(crate) fn read_below(r: &mut BitReader, limit: usize, what: &'static str) -> Result<usize, Malformed> {
    Some(r.uint()?).filter(|number| *number < limit as u64).map(|number| number as usize).ok_or(Malformed(what))
}
