//! Where a client is on the server's timeline.

mod clock;
mod dial;
mod pace;

pub(crate) use clock::Clock;
use dial::Dial;
pub(crate) use pace::Pace;
