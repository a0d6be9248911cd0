//! Two players who strafe and shoot at each other, drawn at 60 frames a second.
//!
//! Each steers afresh on every tick, so any input that is late costs a rollback. Shots are spread over the whole width
//! of the target and a little more, so some hits are on its very edge.

use std::collections::BTreeMap;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{Client, ClientId, EntityId, Error, Replicate, Server, ServerSettings, Step, Tick, Time, World};
use statecast_sim::{Game, Sim};

use crate::{Row, poor_link};

const TICKS: u64 = 20_000;
const SPEED: f32 = 7.0;
const RADIUS: f32 = 0.4;

#[derive(Replicate, Default)]
struct Body {
    #[net(precision = 0.001, interpolate)]
    position: [f32; 2],
}

#[derive(Replicate, Default)]
struct Controls {
    #[net(range = -1.0..=1.0, precision = 0.01)]
    strafe: f32,
    #[net(angle, bits = 16)]
    yaw: f32,
    fire: bool,
}

fn walk(world: &mut World, step: &Step, controls: &Controls) -> Result<(), Error> {
    let Some(pawn) = step.pawn else { return Ok(()) };
    world.update(pawn, |body: &mut Body| body.position[0] += controls.strafe * SPEED * step.seconds)
}

fn hits(from: &Body, yaw: f32, target: &Body) -> bool {
    let [x, y] = [0, 1].map(|axis| target.position[axis] - from.position[axis]);
    x * yaw.cos() + y * yaw.sin() > 0.0 && (x * yaw.sin() - y * yaw.cos()).abs() <= RADIUS
}

#[derive(Default)]
struct Player {
    target: EntityId,
    heading: f32,
    /// Where the pawn was before a new step of this frame, and which way that step moved it.
    moved: Option<(f32, f32)>,
    /// Whether each shot hit on this player's screen.
    shots: BTreeMap<Tick, bool>,
}

#[derive(Default)]
struct Counts {
    seen_hits: u32,
    confirmed: u32,
    confirmed_without_rewind: u32,
    seen_misses: u32,
    misses_that_hit: u32,
    moves: u32,
    moves_shown: u32,
    lead: f64,
    steps: u32,
}

struct Duel {
    dice: SplitMix64,
    names_targets: bool,
    players: BTreeMap<ClientId, Player>,
    server_tick: Tick,
    counts: Counts,
}

impl Duel {
    /// From -1 to 1.
    fn throw(&mut self) -> f32 {
        (self.dice.next_u32() as f32 / u32::MAX as f32) * 2.0 - 1.0
    }
}

impl Game for Duel {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        self.server_tick = server.current_tick();
        for (step, controls) in server.inputs::<Controls>()? {
            let (player, counts) = (self.players.entry(step.client).or_default(), &mut self.counts);
            // A shot whose input was late counts too, as one that was not confirmed.
            if let Some((was_hit, pawn)) = player.shots.remove(&step.tick).zip(step.pawn) {
                let from = server.world().get::<Body>(pawn)?;
                let is_hit = |target: Body| controls.fire && hits(&from, controls.yaw, &target);
                let rewound = is_hit(server.rewind(step.client)?.get(player.target)?);
                counts.confirmed += u32::from(was_hit && rewound);
                counts.misses_that_hit += u32::from(!was_hit && rewound);
                counts.confirmed_without_rewind += u32::from(was_hit && is_hit(server.world().get(player.target)?));
            }
            walk(server.world_mut(), &step, &controls)?;
        }
        Ok(())
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        let [turn, pace, spread] = [self.throw(), self.throw(), self.throw()];
        let player = self.players.entry(step.client).or_default();
        if let Some((pawn, target)) =
            step.pawn.zip(client.shown::<Body>(player.target).ok()).filter(|_| !step.is_replay)
        {
            let own = client.world().get::<Body>(pawn)?;
            if player.heading == 0.0 || turn > 0.85 || own.position[0] * player.heading > 10.0 {
                player.heading = if player.heading > 0.0 { -1.0 } else { 1.0 };
            }
            let [x, y] = [0, 1].map(|axis| target.position[axis] - own.position[axis]);
            let yaw = y.atan2(x) + 1.25 * spread * RADIUS / x.hypot(y);
            let fire = step.tick.get().is_multiple_of(5);
            client.set_input(&Controls { strafe: player.heading * (0.8 + 0.2 * pace), yaw, fire })?;
            if fire {
                let is_hit = hits(&own, client.input::<Controls>()?.yaw, &target);
                player.shots.insert(step.tick, is_hit);
                *(if is_hit { &mut self.counts.seen_hits } else { &mut self.counts.seen_misses }) += 1;
                if self.names_targets {
                    client.aim_at(player.target)?;
                }
            }
            player.moved = Some((own.position[0], player.heading));
            self.counts.lead += step.tick.get() as f64 - self.server_tick.get() as f64;
            self.counts.steps += 1;
        }
        let controls = client.input()?;
        walk(client.world_mut(), step, &controls)
    }

    fn draw(&mut self, client: &Client, _: Time) -> Result<(), Error> {
        let moved = client.id().and_then(|id| self.players.get_mut(&id)?.moved.take());
        if let Some(((from, heading), pawn)) = moved.zip(client.pawn()) {
            self.counts.moves += 1;
            self.counts.moves_shown += u32::from((client.shown::<Body>(pawn)?.position[0] - from) * heading > 0.0);
        }
        Ok(())
    }
}

fn duel(tick_rate: f64, names_targets: bool) -> Result<(Sim, Counts), Error> {
    let mut sim = Sim::with_server(Server::new(ServerSettings::default().tick_rate(tick_rate))?, 1);
    sim.server_mut().add_input::<Controls>()?;
    let pawns = [sim.world_mut().spawn(Body::default())?, sim.world_mut().spawn(Body { position: [0.0, 20.0] })?];
    let mut players = BTreeMap::new();
    for (pawn, target) in [(pawns[0], pawns[1]), (pawns[1], pawns[0])] {
        let client = sim.join(poor_link());
        sim.server_mut().possess(client, pawn)?;
        players.insert(client, Player { target, ..Player::default() });
    }
    let (dice, counts) = (SplitMix64::seed_from_u64(2), Counts::default());
    let mut game = Duel { dice, names_targets, players, server_tick: Tick::new(0), counts };
    for _ in 0..TICKS / 1000 {
        sim.play(&mut game, 1000);
        sim.clear_logs();
    }
    Ok((sim, game.counts))
}

fn percent(part: impl Into<f64>, whole: impl Into<f64>) -> f64 {
    100.0 * part.into() / whole.into()
}

pub(crate) fn rows() -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    for (rate, suffix) in [(30.0, ""), (60.0, "_at_60_hz")] {
        let (sim, counts) = duel(rate, true)?;
        let on_clients = |count: fn(statecast::Stats) -> u64| {
            sim.clients().map(|id| count(sim.client(id).stats())).sum::<u64>() as f64
        };
        let on_server = |count: fn(statecast::Stats) -> u64| {
            sim.clients().filter_map(|id| sim.server().stats(id)).map(count).sum::<u64>() as f64
        };
        let mut row = |name: &str, value: f64, note: &str| rows.push(Row::new(format!("{name}{suffix}"), value, note));
        row(
            "own_input_same_frame_percent",
            percent(counts.moves_shown, counts.moves),
            "drawn in the frame that read it",
        );
        let rollbacks = on_clients(|stats| stats.rollbacks) * 1000.0 / f64::from(counts.steps);
        row("rollbacks_per_1000_ticks", rollbacks, "target: under 5");
        let late = percent(on_server(|stats| stats.late_inputs), on_server(|stats| stats.inputs));
        row("late_inputs_percent", late, "target: under 1");
        row("hits_confirmed_percent", percent(counts.confirmed, counts.seen_hits), "target: at least 99");
        row(
            "misses_that_hit_percent",
            percent(counts.misses_that_hit, counts.seen_misses),
            "misses on screen that the server counted",
        );
        row(
            "input_lead_ms",
            counts.lead / f64::from(counts.steps) / rate * 1000.0,
            "from an input to its use; the link takes 75 to 95",
        );
        let seconds = 2.0 * TICKS as f64 / rate;
        row(
            "upload_kbit",
            on_clients(|stats| stats.bytes_sent) * 0.008 / seconds,
            "each client's, with acknowledgements",
        );
    }
    let (_, counts) = duel(30.0, false)?;
    let (plain, none) =
        (percent(counts.confirmed, counts.seen_hits), percent(counts.confirmed_without_rewind, counts.seen_hits));
    rows.push(Row::new("hits_confirmed_without_aim_at_percent", plain, "rewound to the moment shown only"));
    rows.push(Row::new("hits_confirmed_without_rewind_percent", none, "with no lag compensation"));
    Ok(rows)
}

#[cfg(test)]
mod tests {
    #[test]
    fn prediction_meets_its_targets_on_the_poor_link() {
        let rows = super::rows().unwrap();
        for suffix in ["", "_at_60_hz"] {
            let value = |name: &str| rows.iter().find(|row| row.name == format!("{name}{suffix}")).unwrap().value;
            assert!(value("own_input_same_frame_percent") > 99.0, "{rows:#?}");
            assert!(value("rollbacks_per_1000_ticks") < 5.0, "{rows:#?}");
            assert!(value("late_inputs_percent") < 1.0, "{rows:#?}");
            assert!(value("hits_confirmed_percent") >= 99.0, "{rows:#?}");
        }
    }
}
