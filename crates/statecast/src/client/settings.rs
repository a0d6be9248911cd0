use std::time::Duration;

/// How a [`Client`](crate::Client) behaves.
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientSettings {
    pub(super) timeout: Duration,
    pub(super) memory_limit: usize,
}

impl Default for ClientSettings {
    fn default() -> ClientSettings {
        ClientSettings { timeout: Duration::from_secs(10), memory_limit: 1 << 30 }
    }
}

impl ClientSettings {
    /// How long the server may be silent. The default is 10 seconds.
    pub fn timeout(self, timeout: Duration) -> ClientSettings {
        ClientSettings { timeout, ..self }
    }

    /// Roughly how many bytes the server may make this client keep: for its world, for large values on their way, and
    /// for calls that wait, each. Passing it ends the connection. The default is 1 GiB.
    pub fn memory_limit(self, memory_limit: usize) -> ClientSettings {
        ClientSettings { memory_limit, ..self }
    }
}
