//! What sort of game a seed is.

use std::time::Duration;

use statecast::{LeavePolicy, SecondLogin, ServerSettings, Space, Tick};

use super::dice::Dice;

/// No link is cut for this long, so a connection that ends by itself is a fault.
pub(super) const TIMEOUT: Duration = Duration::from_secs(300);

pub(super) const SMALLEST_BUDGET: u64 = 1_500;

/// The wire carries 14 bits of a tick.
const WIRE_TICKS: u64 = 1 << 14;

#[derive(Clone, Debug)]
pub(super) struct Profile {
    pub(super) tick_rate: f64,
    /// The server sends on every so many ticks.
    pub(super) send_every: u64,
    pub(super) budget: Option<u64>,
    pub(super) leave_policy: LeavePolicy,
    pub(super) second_login: SecondLogin,
    pub(super) view_radius: f64,
    pub(super) hysteresis: f64,
    pub(super) space: Space,
    /// Whether a despawned entity waits for its calls for longer than any run lasts.
    pub(super) lingers_long: bool,
    call_rate: f64,
    first_tick: u64,
    first_counter: u64,
    origin: u32,
    pub(super) clients: usize,
    pub(super) entities: usize,
    /// The ticks of each storm of writes and faults. The links heal after each.
    pub(super) storms: [usize; 2],
    /// The most moves on a tick.
    pub(super) pace: usize,
    /// The share of fields that are not for everyone, and of entities that are not always visible.
    pub(super) privacy: [f64; 2],
    /// The share of new entities that are given a parent.
    pub(super) kinship: f64,
    pub(super) has_large_values: bool,
    pub(super) has_motion: bool,
    /// Some fields are interpolated.
    pub(super) has_blends: bool,
    /// Clients run steps, send inputs and predict what they own.
    pub(super) has_steps: bool,
    /// Clients build objects from the events of a binder.
    pub(super) has_binders: bool,
    /// Clients make entities and have authority. What a holder is told can depend on secrets, so it has no twin.
    pub(super) has_requests: bool,
    /// The chance that an open request is answered on a tick.
    pub(super) promptness: f64,
    max_requests: usize,
    request_timeout: Duration,
    checksums: f64,
    /// It is run again, and must give the same bytes.
    pub(super) is_repeated: bool,
    /// It is run again with other secrets. One client can learn of another's congestion, so only the first has any.
    pub(super) has_twin: bool,
    /// The checker that users run on their own games is switched on too.
    pub(super) is_witnessed: bool,
}

impl Profile {
    pub(super) fn new(dice: &mut Dice) -> Profile {
        let (size, rerun) = (dice.count(0..=29), dice.count(0..=15));
        let (entities, storm) = match size {
            0 => (dice.count(70..=260), dice.count(30..=70)),
            3..=5 => (dice.count(15..=50), dice.count(50..=100)),
            // Long enough for an outage to outlast the history of values and the log of packets.
            1 | 2 => (dice.count(2..=6), dice.count(350..=500)),
            _ => (dice.count(1..=14), dice.count(50..=130)),
        };
        let has_twin = rerun < 3;
        Profile {
            tick_rate: dice.one_of([20.0, 30.0, 30.0, 60.0]),
            send_every: dice.one_of([1, 1, 1, 1, 2, 3]),
            budget: if has_twin { None } else { random_budget(dice) },
            leave_policy: dice.one_of([LeavePolicy::Despawn, LeavePolicy::Keep, LeavePolicy::ToServer]),
            second_login: dice.one_of([SecondLogin::Replace, SecondLogin::TakeOver]),
            view_radius: dice.between(10.0, 40.0),
            hysteresis: dice.one_of([0.0, 0.05, 0.2, 1.0]),
            space: dice.one_of([Space::Xyz, Space::Xy, Space::Xz]),
            lingers_long: dice.chance(0.7),
            call_rate: dice.one_of([600.0, 600.0, 600.0, 2.0]),
            first_tick: dice.one_of([101, WIRE_TICKS, 5 * WIRE_TICKS, 1 << 32]) - dice.count(1..=100) as u64,
            first_counter: dice.one_of([31, 1 << 32, 1 << 32]) - dice.count(1..=30) as u64,
            origin: dice.one_of([1, 1, 77, (1 << 24) - 1]),
            clients: dice.count(1..=3),
            entities,
            storms: [storm, dice.count(5..=30)],
            pace: if storm > 200 { 1 } else { dice.one_of([2, 4, 8, 16]) },
            privacy: [dice.one_of([0.0, 0.3, 0.6]), dice.one_of([0.0, 0.3, 0.8])],
            kinship: dice.one_of([0.0, 0.0, 0.2, 0.9]),
            has_large_values: dice.chance(0.3),
            has_motion: dice.chance(0.6),
            has_blends: dice.chance(0.4),
            has_steps: dice.chance(0.3),
            has_binders: dice.chance(0.3),
            has_requests: dice.chance(0.6) && !has_twin,
            promptness: dice.one_of([1.0, 1.0, 0.5, 0.1]),
            max_requests: dice.one_of([1024, 1024, 4]),
            request_timeout: dice.one_of([TIMEOUT, Duration::from_millis(300)]),
            checksums: dice.one_of([0.0, 0.0, 30.0]),
            is_repeated: rerun == 3,
            has_twin,
            is_witnessed: rerun == 4,
        }
    }

    pub(super) fn settings(&self) -> ServerSettings {
        ServerSettings::default()
            .tick_rate(self.tick_rate)
            .send_rate((self.send_every > 1).then(|| self.tick_rate / self.send_every as f64))
            .timeout(TIMEOUT)
            .grace(TIMEOUT)
            .max_requests(self.max_requests)
            .request_timeout(self.request_timeout)
            .checksums(self.checksums)
            .budget(self.budget)
            .leave_policy(self.leave_policy)
            .second_login(self.second_login)
            .view_radius(self.view_radius)
            .hysteresis(self.hysteresis)
            .space(self.space)
            .linger(if self.lingers_long { TIMEOUT } else { Duration::from_millis(150) })
            .call_rate(self.call_rate)
            .first_tick(Tick::new(self.first_tick))
            .first_counter(self.first_counter)
            .origin(self.origin)
    }

    /// A send rate. With a twin it is brisk, since a slow one keeps a slot from reuse for the sake of a secret.
    pub(super) fn rate(&self, dice: &mut Dice) -> f64 {
        dice.between(if self.has_twin { self.tick_rate / 3.0 } else { 1.5 }, self.tick_rate)
    }
}

pub(super) fn random_budget(dice: &mut Dice) -> Option<u64> {
    dice.one_of([None, None, Some(256 << 10), Some(12_000), Some(4_000), Some(SMALLEST_BUDGET)])
}
