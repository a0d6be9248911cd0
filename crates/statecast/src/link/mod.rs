//! One end of a connection: datagrams, reliable channels and the fate of calls. It knows no entities.

mod allowance;
mod channel;
mod ledger;
mod messages;
mod packer;
mod round_trip;
mod socket;

pub(crate) use ledger::{Ledger, Open, Receipts, Replies};
pub(crate) use messages::{Delivery, Messages};
pub(crate) use packer::Packer;
pub(crate) use round_trip::RoundTrip;
pub(crate) use socket::Socket;
