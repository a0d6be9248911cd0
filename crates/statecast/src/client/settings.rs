use std::time::Duration;

use super::InterpolationSettings;

/// How a [`Client`](crate::Client) behaves.
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientSettings {
    pub(super) timeout: Duration,
    pub(super) memory_limit: usize,
    pub(super) keep_world: bool,
    pub(super) send_rate: Option<f64>,
    pub(super) interpolation: InterpolationSettings,
    pub(super) correction_time: Duration,
}

impl Default for ClientSettings {
    fn default() -> ClientSettings {
        ClientSettings {
            timeout: Duration::from_secs(10),
            memory_limit: 1 << 30,
            keep_world: false,
            send_rate: None,
            interpolation: InterpolationSettings::default(),
            correction_time: Duration::from_millis(200),
        }
    }
}

impl ClientSettings {
    /// How long the server may be silent. The default is 10 seconds.
    pub fn timeout(self, timeout: Duration) -> ClientSettings {
        ClientSettings { timeout, ..self }
    }

    /// How long a correction to a predicted entity takes to fade from what is shown. The default is 200 ms.
    pub fn correction_time(self, correction_time: Duration) -> ClientSettings {
        ClientSettings { correction_time, ..self }
    }

    /// Roughly how many bytes the server may make this client keep: for its world, for large values on their way, and
    /// for calls that wait, each. Passing it ends the connection. The default is 1 GiB.
    pub fn memory_limit(self, memory_limit: usize) -> ClientSettings {
        ClientSettings { memory_limit, ..self }
    }

    /// Whether the world stays when the connection ends. By default every entity disappears.
    ///
    /// If it stays, nothing disappears: all of it becomes the client's to write, and new entities get an origin of their
    /// own. It has only what this client saw, unless it [is whole](crate::World::is_whole).
    pub fn keep_world(self, keep_world: bool) -> ClientSettings {
        ClientSettings { keep_world, ..self }
    }

    /// How many times a second the writes that this client makes under authority are gathered into requests. The default,
    /// `None`, is the server's tick rate, and so is a rate that is not above zero. A call or another request sends those
    /// before it at once.
    pub fn send_rate(self, send_rate: Option<f64>) -> ClientSettings {
        ClientSettings { send_rate: send_rate.filter(|rate| *rate > 0.0), ..self }
    }

    /// How late it shows the world, and how far it guesses.
    pub fn interpolation(self, interpolation: InterpolationSettings) -> ClientSettings {
        ClientSettings { interpolation, ..self }
    }
}
