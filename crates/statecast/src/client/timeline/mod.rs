//! Where a client is on the server's timeline.

mod clock;
mod dial;

pub(crate) use clock::Clock;
use dial::Dial;
