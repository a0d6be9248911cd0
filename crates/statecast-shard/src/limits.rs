//! How much shards may ask of each other.

/// The longest name of a shard or a game, in bytes.
pub const MAX_NAME: usize = 64;

/// How many shards one shard knows of.
pub const MAX_SHARDS: usize = 1024;

/// The largest call, handover or set of published entities, in bytes. It fits NATS's usual limit of 1 MiB.
pub const MAX_MESSAGE: usize = 1_000_000;

/// How many bytes of calls and handovers may wait for one shard. Each counts as at least 256.
pub const MAX_WAITING: usize = 64 << 20;

/// How many bytes of messages may wait to be read. Those beyond are dropped, and their senders send them again.
pub const MAX_INBOX: usize = 64 << 20;
/// How many offers may wait, on either side.
pub const MAX_OFFERS: usize = 4096;
