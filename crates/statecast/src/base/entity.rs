use std::fmt;

/// Names one entity on every machine, and is never used for another.
///
/// It is an origin, which is one server's id space, and a counter, and is written `origin:counter`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(u64);

impl EntityId {
    /// Names no entity. This is the default.
    pub const NONE: EntityId = EntityId(0);

    /// The greatest origin.
    pub const MAX_ORIGIN: u32 = (1 << 24) - 1;
    pub(crate) const MAX_COUNTER: u64 = (1 << 40) - 1;

    pub(crate) const fn new(origin: u32, counter: u64) -> EntityId {
        EntityId((origin as u64) << 40 | counter & Self::MAX_COUNTER)
    }

    /// The id with these bits.
    pub const fn from_bits(bits: u64) -> EntityId {
        EntityId(bits)
    }

    /// Its 64 bits: 24 of origin above 40 of counter.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The id space of the server that made it.
    pub const fn origin(self) -> u32 {
        (self.0 >> 40) as u32
    }

    /// Its number within its origin.
    pub const fn counter(self) -> u64 {
        self.0 & Self::MAX_COUNTER
    }

    pub(crate) fn some(self) -> Option<EntityId> {
        (self != EntityId::NONE).then_some(self)
    }

    pub(crate) fn to_lanes(self) -> [u32; 2] {
        [self.0 as u32, (self.0 >> 32) as u32]
    }

    pub(crate) fn from_lanes(low: u32, high: u32) -> EntityId {
        EntityId(u64::from(high) << 32 | u64::from(low))
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.origin(), self.counter())
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
