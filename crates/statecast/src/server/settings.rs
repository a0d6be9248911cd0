use std::time::Duration;

use super::MissingInput;
use super::interest::{Grid, Space};
use super::{Admission, SecondLogin};
use crate::base::limits::MAX_VALUE;
use crate::base::{EntityId, Error, ErrorKind, Tick};
use crate::wire::Header;

/// What becomes of a client's controller, and all that it owns, when the client leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeavePolicy {
    /// All are despawned.
    #[default]
    Despawn,
    /// All stay, with their links, and no client owns them. What of them was classified to the leaver alone is then for
    /// its owner.
    Keep,
    /// The controller is despawned, and what it owned stays with no owner.
    ToServer,
}

/// How a [`Server`](crate::Server) behaves. They are checked once, by [`Server::new`](crate::Server::new).
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerSettings {
    pub(super) tick_rate: f64,
    pub(super) send_rate: Option<f64>,
    pub(super) timeout: Duration,
    pub(super) budget: Option<u64>,
    pub(super) max_clients: usize,
    pub(super) leave_policy: LeavePolicy,
    pub(super) view_radius: f64,
    pub(super) hysteresis: f64,
    pub(super) space: Space,
    pub(super) call_rate: f64,
    pub(super) call_queue: usize,
    pub(super) max_call_size: usize,
    pub(super) linger: Duration,
    pub(super) admission: Admission,
    pub(super) second_login: SecondLogin,
    pub(super) grace: Duration,
    pub(super) max_requests: usize,
    pub(super) request_rate: f64,
    pub(super) request_timeout: Duration,
    pub(super) max_client_entities: usize,
    pub(super) checksums: f64,
    pub(super) missing_input: MissingInput,
    pub(super) max_rewind: Duration,
    pub(super) origin: u32,
    pub(super) first_counter: u64,
    pub(super) first_tick: Tick,
    pub(super) threads: usize,
}

impl Default for ServerSettings {
    fn default() -> ServerSettings {
        ServerSettings {
            tick_rate: 30.0,
            send_rate: None,
            timeout: Duration::from_secs(10),
            budget: Some(256 << 10),
            max_clients: 1024,
            leave_policy: LeavePolicy::default(),
            view_radius: 150.0,
            hysteresis: 0.2,
            space: Space::default(),
            call_rate: 600.0,
            call_queue: 1024,
            max_call_size: 2 << 20,
            linger: Duration::from_secs(5),
            admission: Admission::default(),
            second_login: SecondLogin::default(),
            grace: Duration::from_secs(30),
            max_requests: 1024,
            request_rate: 6000.0,
            request_timeout: Duration::from_secs(5),
            max_client_entities: 256,
            checksums: 0.0,
            missing_input: MissingInput::Repeat(Duration::from_millis(250)),
            max_rewind: Duration::from_millis(500),
            origin: 1,
            first_counter: 1,
            first_tick: Tick(1),
            threads: 1,
        }
    }
}

impl ServerSettings {
    /// How often a second the game calls `tick`, from 0.1 to 1,000. The default is 30.
    pub fn tick_rate(self, tick_rate: f64) -> ServerSettings {
        ServerSettings { tick_rate, ..self }
    }

    /// How often a second, at most, anything is sent. The default, `None`, is on every tick.
    pub fn send_rate(self, send_rate: Option<f64>) -> ServerSettings {
        ServerSettings { send_rate, ..self }
    }

    /// How long a client may be silent, or acknowledge nothing. The default is 10 seconds.
    pub fn timeout(self, timeout: Duration) -> ServerSettings {
        ServerSettings { timeout, ..self }
    }

    /// The bytes a second that each client may be sent, or `None` for as many as its transport has room for. The
    /// default is 256 KiB.
    pub fn budget(self, budget: Option<u64>) -> ServerSettings {
        ServerSettings { budget, ..self }
    }

    /// How many clients are admitted at once. The default is 1,024.
    pub fn max_clients(self, max_clients: usize) -> ServerSettings {
        ServerSettings { max_clients, ..self }
    }

    /// What becomes of a leaver's entities. The default is to despawn them.
    pub fn leave_policy(self, leave_policy: LeavePolicy) -> ServerSettings {
        ServerSettings { leave_policy, ..self }
    }

    /// How far a viewpoint sees, unless it or the entity has a radius of its own. The default is 150.
    pub fn view_radius(self, view_radius: f64) -> ServerSettings {
        ServerSettings { view_radius, ..self }
    }

    /// How much further than the radius, as a share of it, an entity must go to leave view. The default is 0.2.
    pub fn hysteresis(self, hysteresis: f64) -> ServerSettings {
        ServerSettings { hysteresis, ..self }
    }

    /// Which coordinates count towards distance. The default is all.
    pub fn space(self, space: Space) -> ServerSettings {
        ServerSettings { space, ..self }
    }

    /// How many calls a second each client may make, with a second's worth at once. The default is 600.
    pub fn call_rate(self, call_rate: f64) -> ServerSettings {
        ServerSettings { call_rate, ..self }
    }

    /// How many of one client's calls may wait for the game to poll them. The default is 1,024.
    pub fn call_queue(self, call_queue: usize) -> ServerSettings {
        ServerSettings { call_queue, ..self }
    }

    /// The largest arguments or reply that a client may send, in bytes. The default is 2 MiB.
    pub fn max_call_size(self, max_call_size: usize) -> ServerSettings {
        ServerSettings { max_call_size, ..self }
    }

    /// How long, at most, a client keeps a despawned entity for a call on it to arrive. The default is 5 seconds.
    pub fn linger(self, linger: Duration) -> ServerSettings {
        ServerSettings { linger, ..self }
    }

    /// Who decides whether a client may join. The default lets anyone in.
    pub fn admission(self, admission: Admission) -> ServerSettings {
        ServerSettings { admission, ..self }
    }

    /// What happens when a user who is here is admitted again. The default is that the newer client replaces the older.
    pub fn second_login(self, second_login: SecondLogin) -> ServerSettings {
        ServerSettings { second_login, ..self }
    }

    /// How long a client that is cut off keeps its place, if its transport can connect again. The default is 30
    /// seconds, and zero allows no resuming.
    pub fn grace(self, grace: Duration) -> ServerSettings {
        ServerSettings { grace, ..self }
    }

    /// How many of one client's requests may be waiting for verdicts, up to 65,536. The default is 1,024.
    pub fn max_requests(self, max_requests: usize) -> ServerSettings {
        ServerSettings { max_requests, ..self }
    }

    /// How many requests a second each client may make, with a second's worth at once. Each KiB of the values that one
    /// touches counts as another. The default is 6,000.
    pub fn request_rate(self, request_rate: f64) -> ServerSettings {
        ServerSettings { request_rate, ..self }
    }

    /// How long a request may wait for the game's verdict before it is refused. The default is 5 seconds.
    pub fn request_timeout(self, request_timeout: Duration) -> ServerSettings {
        ServerSettings { request_timeout, ..self }
    }

    /// How many entities that one client made may be alive or waiting for verdicts. The default is 256.
    pub fn max_client_entities(self, max_client_entities: usize) -> ServerSettings {
        ServerSettings { max_client_entities, ..self }
    }

    /// How many entities a second each client is sent a checksum of, in turn, up to 10,000. One that does not match
    /// raises `Desync` on both ends and is sent afresh. Each costs about 10 bytes. The default is none.
    pub fn checksums(self, checksums: f64) -> ServerSettings {
        ServerSettings { checksums, ..self }
    }

    /// What stands in for an input that is late. The default is to repeat the last for up to 250 ms.
    pub fn missing_input(self, missing_input: MissingInput) -> ServerSettings {
        ServerSettings { missing_input, ..self }
    }

    /// How far back a [rewind](crate::Server::rewind) may go, though never more than 63 ticks. The default is 500 ms.
    pub fn max_rewind(self, max_rewind: Duration) -> ServerSettings {
        ServerSettings { max_rewind, ..self }
    }

    /// The id space of this server's entities, from 1 to 2²⁴ - 1. The default is 1.
    pub fn origin(self, origin: u32) -> ServerSettings {
        ServerSettings { origin, ..self }
    }

    /// The counter of the first entity. The default is 1.
    pub fn first_counter(self, first_counter: u64) -> ServerSettings {
        ServerSettings { first_counter, ..self }
    }

    /// The number of the first tick. The default is 1.
    pub fn first_tick(self, first_tick: Tick) -> ServerSettings {
        ServerSettings { first_tick, ..self }
    }

    /// How many threads share a tick's clients: the caller's, and the rest from rayon's current pool. The bytes are the
    /// same with any number. The default is 1, and more, up to 256, need the feature `rayon`.
    pub fn threads(self, threads: usize) -> ServerSettings {
        ServerSettings { threads, ..self }
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        let checks = [
            ((0.1..=1000.0).contains(&self.tick_rate), "`tick_rate` must be from 0.1 to 1,000"),
            (self.send_rate.is_none_or(|rate| rate >= 0.1), "`send_rate` must be at least 0.1"),
            (self.budget != Some(0), "`budget` must be above zero, or `None`"),
            (Grid::is_radius(self.view_radius), "`view_radius` must be a number above zero"),
            ((0.0..=10.0).contains(&self.hysteresis), "`hysteresis` must be from 0 to 10"),
            (self.call_rate > 0.0, "`call_rate` must be above zero"),
            ((1..=1 << 16).contains(&self.max_requests), "`max_requests` must be from 1 to 65,536"),
            (self.request_rate > 0.0 && self.request_rate.is_finite(), "`request_rate` must be a number above zero"),
            ((0.0..=10_000.0).contains(&self.checksums), "`checksums` must be from 0 to 10,000"),
            ((1..=256).contains(&self.threads), "`threads` must be from 1 to 256"),
            (self.threads == 1 || cfg!(feature = "rayon"), "`threads` above 1 need statecast's feature `rayon`"),
            (self.call_queue > 0, "`call_queue` must be above zero"),
            (self.max_call_size <= MAX_VALUE, "`max_call_size` must be at most `limits::MAX_VALUE`"),
            ((1..=EntityId::MAX_ORIGIN).contains(&self.origin), "`origin` must be from 1 to 2^24 - 1"),
            (self.first_counter < EntityId::MAX_COUNTER, "`first_counter` must be below 2^40 - 1"),
            ((1..Header::LAST_START).contains(&self.first_tick.0), "`first_tick` must be from 1 to 2^61 - 1"),
            (
                self.timeout.as_secs_f64() * self.tick_rate.min(self.send_rate.unwrap_or(f64::MAX)) >= 2.0,
                "`timeout` must cover at least two sends",
            ),
        ];
        checks.iter().find(|check| !check.0).map_or(Ok(()), |check| Err(Error::new(ErrorKind::Invalid, check.1)))
    }

    /// How many ticks a duration lasts.
    pub(super) fn ticks(&self, duration: Duration) -> u64 {
        (duration.as_secs_f64() * self.tick_rate).ceil().min(1e15) as u64
    }
}
