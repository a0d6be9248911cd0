//! The fixed limits. Those that a game can change are in its settings.

/// The smallest datagram that a transport must carry, in bytes.
pub const MIN_DATAGRAM: usize = 400;
/// The largest datagram that is sent or read, in bytes.
pub const MAX_DATAGRAM: usize = 1500;
/// The most that a server reads from one client in a second, in bytes, where each datagram counts 256 more than its
/// length. The rest is dropped unread. A client keeps to half of it by itself.
pub const MAX_UPLOAD_RATE: usize = 2 << 20;
/// The longest text of a disconnect reason, in bytes. A longer one is cut.
pub const MAX_REASON: usize = 256;
/// The most entities in a world, counting despawned ones whose end some client has yet to acknowledge.
pub const MAX_ENTITIES: usize = 1 << 22;
/// The largest encoded value of one field, in bytes.
pub const MAX_VALUE: usize = 4 << 20;
/// The most parts in one value: every number, text, item and member counts as one.
pub const MAX_PARTS: usize = 1 << 20;
/// How deeply types and dynamic values may nest.
pub const MAX_NESTING: usize = 24;
/// The longest name in a schema, in bytes.
pub const MAX_NAME: usize = 128;
/// The most fields in a component, members in a struct or variants in an enum.
pub const MAX_FIELDS: usize = 256;
/// The most components, prefabs and calls in a schema, together.
pub const MAX_DEFINITIONS: usize = 1 << 16;
/// The largest encoded schema, defaults and prefab values included, in bytes.
pub const MAX_SCHEMA: usize = 16 << 20;
/// The most ancestors that an entity may have.
pub const MAX_ANCESTORS: usize = 256;
/// How many channels reliable calls may use, numbered from 0.
pub const CALL_CHANNELS: u8 = 8;
/// The largest encoded arguments of an unreliable call, in bytes, so that it fits any datagram.
pub const MAX_UNRELIABLE_CALL: usize = 320;
/// The most reliable calls that one end may have sent on a connection without learning their outcome.
pub const MAX_OPEN_CALLS: usize = 4096;
/// The most bytes of reliable calls that one end keeps for a connection until they are acknowledged.
pub const MAX_OPEN_CALL_BYTES: usize = 16 << 20;
/// The most parts in a schema, which bounds the memory that it takes: each type, and each part of a default or of a
/// prefab's value, counts as one, and each field as 16 more.
pub const MAX_SCHEMA_PARTS: usize = 1 << 21;

/// How many entity ids a client is lent at once. It is lent no more than that each second.
pub const ID_LEASE: u64 = 1 << 14;

/// How many of a client's newest leases of ids the server remembers. An entity with an older id cannot be replicated.
pub const MAX_LEASES: usize = 64;

/// The largest request, in bytes, where each field and each edit of a collection counts 32 more than its value.
pub const MAX_REQUEST: usize = 1 << 20;

/// The most bytes of a client's requests, counted in the same way, that may be waiting for verdicts.
pub const MAX_OPEN_REQUEST_BYTES: usize = 4 << 20;

/// How many connections may be waiting to be admitted or closed, beyond `max_clients`. For one more, the oldest that has
/// sent nothing is refused.
pub const MAX_WAITING_CONNECTIONS: usize = 4096;

/// The longest credentials, in bytes.
pub const MAX_CREDENTIALS: usize = 900;

/// The longest room code, in bytes.
pub const MAX_ROOM_CODE: usize = 64;

/// The longest address that a client can be sent on to, in bytes.
pub const MAX_ADDRESS: usize = 900;

/// How many [tickets](crate::Server::issue_ticket) may be waiting to be used.
pub const MAX_TICKETS: usize = 4096;

/// The largest input, encoded, in bytes.
pub const MAX_INPUT: usize = 128;

/// The most inputs that one packet repeats.
pub const MAX_INPUT_REPEATS: usize = 32;

/// The most entities that one input can be aimed at.
pub const MAX_AIMS: usize = 4;

/// The most of the server's entities that one client predicts, and the most of its predicted spawns that may be waiting.
pub const MAX_PREDICTED: usize = 256;
