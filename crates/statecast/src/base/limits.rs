//! The fixed limits. Those that a game can change are in its settings.

/// The smallest datagram that a transport must carry, in bytes.
pub const MIN_DATAGRAM: usize = 400;
/// The largest datagram that is sent or read, in bytes.
pub const MAX_DATAGRAM: usize = 1500;
/// The longest text of a disconnect reason, in bytes. A longer one is cut.
pub const MAX_REASON: usize = 256;
