//! Seeded random games, with a checker that looks at every frame.

use std::collections::{BTreeMap, BTreeSet};

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{
    Animator, Client, ClientEvent, ClientId, ClientSettings, EntityId, InterpolationSettings, Moment, Replicate,
    Server, ServerSettings, ShownEvent, Tick, Time, Timer, Transform, Visibility,
};
use statecast_sim::{Direction, Probe, Sim};

use crate::support::*;

struct Dice(SplitMix64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// It walks along `x`, at up to 1 a tick. Each teleport takes it to the next `lane`, so a glide shows as a fraction.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Runner {
    #[net(precision = 0.25, interpolate)]
    x: f64,
    #[net(interpolate)]
    lane: f64,
}

struct Life {
    born: Tick,
    /// On each tick from its first, with whether the player could see it.
    path: Vec<(Runner, bool)>,
    is_visible: bool,
    speed: f64,
}

impl Life {
    fn at(&self, moment: Moment) -> Runner {
        let ticks = moment.ticks_after(self.born);
        let [(from, _), (to, is_visible)] =
            [0, 1].map(|next| self.path[(ticks as usize + next).min(self.path.len() - 1)]);
        Runner {
            x: if is_visible && to.lane == from.lane { from.x + (to.x - from.x) * ticks.fract() } else { from.x },
            ..from
        }
    }
}

#[derive(Default)]
struct Checker {
    lives: BTreeMap<EntityId, Life>,
    /// How far a shown runner may be from its path, for each tick that it has lately gone unconfirmed and besides.
    tolerance: (f64, f64),
    shown: BTreeSet<EntityId>,
    moment: Option<Moment>,
    last: BTreeMap<EntityId, (Moment, f64)>,
    /// The ticks at which the client has known each to be right, and for how many ticks before that it had not.
    gaps: BTreeMap<EntityId, Vec<(Tick, f64)>>,
    errors: (f64, u32),
}

impl Probe for Checker {
    fn handled(&mut self, _: ClientId, client: &Client, events: &[ClientEvent]) {
        for event in events {
            match event {
                ClientEvent::Shown(ShownEvent::Appeared { entity, .. }) => assert!(self.shown.insert(*entity)),
                ClientEvent::Shown(ShownEvent::Disappeared { entity, .. }) => assert!(self.shown.remove(entity)),
                ClientEvent::Shown(event) => assert!(self.shown.contains(&event.entity())),
                _ => {}
            }
        }
        for (entity, tick) in self.lives.keys().filter_map(|entity| Some((*entity, client.confirmed_tick(*entity)?))) {
            let ticks = self.gaps.entry(entity).or_default();
            let before = ticks.last().map_or(Tick::new(tick.get() - 1), |last| last.0);
            let late = client.shown_moment().map_or(0.0, |shown| shown.ticks_after(before));
            ticks.extend((before < tick).then(|| (tick, late.max((tick.get() - before.get()) as f64))));
        }
    }

    fn drawn(&mut self, _: ClientId, client: &Client, _: Time) {
        assert!(std::mem::replace(&mut self.moment, client.shown_moment()) <= self.moment, "the moment went back");
        let drawn: BTreeMap<_, _> = client.shown_iter::<Runner>().collect();
        assert!(drawn.keys().eq(&self.shown), "events say {:?}, and the screen {drawn:?}", self.shown);
        self.last.retain(|entity, _| drawn.contains_key(entity));
        for (entity, shown) in drawn {
            let moment = client.shown_moment_of(entity).unwrap();
            let (truth, last) = (self.lives[&entity].at(moment), self.last.insert(entity, (moment, shown.lane)));
            let story = format_args!("{entity} at {moment}: {shown:?}, truly {truth:?}, after {last:?}");
            assert!(last.is_none_or(|last| last.0 <= moment && last.1 <= shown.lane), "it went back: {story}");
            assert!(shown.lane.fract() == 0.0 && shown.lane <= truth.lane, "it glided or jumped early: {story}");
            // A wrong guess is gone a few ticks after the gap that caused it.
            let ticks = &self.gaps[&entity];
            let recent = ticks.iter().rev().take(200).filter(|(tick, gap)| moment.ticks_after(*tick) < gap + 15.0);
            let gap = recent.map(|(_, gap)| *gap).fold(0.0, f64::max);
            let gap = gap.max(moment.ticks_after(ticks[ticks.len() - 1].0));
            let error = (shown.x - truth.x).abs();
            assert!(
                error <= self.tolerance.0 * gap + self.tolerance.1,
                "it is off the path, with a gap of {gap}: {story}"
            );
            self.errors = (self.errors.0 + error, self.errors.1 + 1);
        }
    }
}

/// One tick of random doings.
fn play(sim: &mut Sim, dice: &mut Dice, lives: &mut BTreeMap<EntityId, Life>, has_rates: bool) -> Outcome {
    if dice.below(12) == 0 && sim.world().len() < 10 {
        let life = Life { born: sim.server().current_tick(), path: Vec::new(), is_visible: true, speed: 0.5 };
        lives.insert(sim.world_mut().spawn(Runner::default())?, life);
    }
    for (&entity, life) in lives.iter_mut() {
        let Ok(mut runner) = sim.world().get::<Runner>(entity) else { continue };
        match dice.below(300) {
            0..8 => life.speed = dice.pick(&[-1.0, -0.25, 0.0, 0.0, 0.5, 1.0]),
            8..11 => {
                runner.lane += 1.0;
                sim.world_mut().teleport(entity)?;
            }
            11 => life.is_visible = false,
            12..40 => life.is_visible = true,
            40 | 41 if has_rates => {
                sim.server_mut().set_send_rate(entity, dice.pick(&[None, Some(5.0), Some(12.0)]))?
            }
            42 if !life.path.is_empty() => {
                sim.world_mut().despawn(entity)?;
                continue;
            }
            _ => {}
        }
        runner.x += life.speed;
        life.path.push((runner, life.is_visible));
        sim.server_mut()
            .set_visibility(entity, if life.is_visible { Visibility::Always } else { Visibility::OwnerOnly })?;
        sim.world_mut().set(entity, runner)?;
    }
    Ok(())
}

/// Returns the mean distance from the true path.
fn run(seed: u64, is_calm: bool) -> Outcome<f64> {
    println!("seed {seed}");
    let mut dice = Dice(SplitMix64::seed_from_u64(seed));
    let server = ServerSettings::default()
        .tick_rate(dice.pick(&[20.0, 30.0, 60.0]))
        .first_tick(dice.pick(&[1, 16_300, 1 << 60].map(Tick::new)));
    let server = server.send_rate(dice.pick(&[None, None, Some(15.0)]).filter(|_| !is_calm));
    let mut sim = Sim::with_server(Server::new(server)?, seed);
    let mut link = instant().delay(ms(dice.pick(&[0, 20, 75, 150]))).jitter(ms(dice.pick(&[0, 10, 40])));
    if !is_calm {
        link = link.loss(dice.pick(&[0.02, 0.1, 0.3])).duplication(0.05).reordering(0.05, ms(80));
        link = dice.pick(&[link.clone(), link.clone().outages(ms(4000), ms(600)), link.stalls(ms(5000), ms(900))]);
    }
    let delay = InterpolationSettings::default().delay(ms(if is_calm { 150 } else { 0 })..=ms(500));
    let player = sim.add_client_with(Client::new(ClientSettings::default().interpolation(delay)), link);
    sim.set_frame_rate(player, Some(dice.pick(&[24.0, 60.0, 144.0])));
    sim.world_mut().register::<Runner>()?;
    sim.settle();

    // The guess and the truth may part at 2 a tick. With nothing lost or held back, they must not part at all.
    let mut checker = Checker { tolerance: if is_calm { (0.0, 1e-6) } else { (2.0, 2.0) }, ..Checker::default() };
    for _ in 0..600 {
        play(&mut sim, &mut dice, &mut checker.lives, !is_calm)?;
        sim.step_with(&mut checker);
    }
    sim.set_link(player, steady().delay(ms(if is_calm { 0 } else { 75 })));
    (0..300).for_each(|_| sim.step_with(&mut checker));
    let client = sim.client(player);
    let [shown, newest] = [client.shown_iter::<Runner>().collect(), client.world().iter().collect::<BTreeMap<_, _>>()];
    assert_eq!(shown, newest);
    assert!(checker.errors.1 > 500);
    Ok(checker.errors.0 / f64::from(checker.errors.1))
}

#[test]
fn with_nothing_lost_every_frame_of_a_random_game_is_on_the_true_path() -> Outcome {
    (0..40).try_for_each(|seed| run(seed, true).map(drop))
}

#[test]
fn on_any_link_a_random_game_stays_near_the_true_path_never_goes_back_and_ends_exact() -> Outcome {
    let errors = (100..200).map(|seed| run(seed, false)).collect::<Outcome<Vec<f64>>>()?;
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    assert!(mean < 0.5, "the mean distance is {mean}, where a tick's step is up to 1");
    Ok(())
}

#[derive(Replicate, Default)]
struct Extremes {
    #[net(interpolate)]
    wide: f64,
    #[net(interpolate)]
    single: [f32; 2],
    #[net(interpolate)]
    whole: u64,
    #[net(interpolate = slerp)]
    turn: [f64; 4],
    #[net(interpolate)]
    list: Vec<Option<f32>>,
    timer: Timer,
}

/// Flips bits in what the client is sent, and reads everything on each frame.
struct Vandal(Dice, u32);

impl Probe for Vandal {
    fn carry(&mut self, _: ClientId, direction: Direction, mut datagram: Vec<u8>) -> Option<Vec<u8>> {
        if direction == Direction::ToClient && self.0.below(8) == 0 {
            let bit = self.0.below(8 * datagram.len());
            datagram[bit / 8] ^= 1 << (bit % 8);
        }
        Some(datagram)
    }

    fn drawn(&mut self, _: ClientId, client: &Client, _: Time) {
        for entity in client.shown_entities() {
            let (Some(now), _) = (client.shown_moment_of(entity), client.shown_ticks(entity)) else { continue };
            if let Ok(extremes) = client.shown::<Extremes>(entity) {
                assert!(extremes.wide.is_finite() && extremes.turn.iter().all(|part| part.is_finite()));
                self.1 += u32::from(extremes.timer.is_finished(now));
            }
            if let Some(pose) = client.shown::<Animator>(entity).ok().and_then(|animator| animator.pose(0, now)) {
                assert!(pose.clip.seconds.is_finite() && (0.0..=1.0).contains(&pose.clip.weight));
            }
            if let Ok(Transform { translation, rotation, scale }) = client.shown_global_transform(entity) {
                assert!(translation.iter().chain(&rotation).chain(&scale).all(|part| part.is_finite()));
            }
        }
    }
}

#[test]
fn extreme_values_and_damaged_packets_show_finite_numbers_and_never_panic() -> Outcome {
    let mut read = 0;
    for seed in 0..150 {
        let (mut sim, mut dice) = (Sim::new(seed), Dice(SplitMix64::seed_from_u64(seed)));
        let player = sim.join(poor().loss(0.2));
        sim.set_frame_rate(player, Some(60.0));
        let mut spawn = |_| sim.world_mut().spawn((Extremes::default(), Transform::default(), Animator::default()));
        let cast = (0..3).map(&mut spawn).collect::<Outcome<Vec<_>>>()?;
        sim.settle();
        let mut vandal = Vandal(Dice(SplitMix64::seed_from_u64(!seed)), 0);
        for _ in 0..80 {
            let (entity, now, world) = (dice.pick(&cast), sim.server().moment(), sim.world_mut());
            let wide = dice.pick(&[f64::MAX, f64::MIN, 0.0, 1e-300]);
            let single = dice.pick(&[f32::MAX, f32::MIN, 0.0, 1e-30]);
            let (whole, list) = (dice.pick(&[0, u64::MAX]), vec![dice.pick(&[None, Some(single)]); dice.below(3)]);
            let turn = [wide, 0.0, single.into(), 0.0];
            world.set(entity, Extremes { wide, single: [single; 2], whole, turn, list, timer: Timer::default() })?;
            world.set(entity, Transform { scale: [single; 3], ..Transform::at([dice.pick(&[-2e6, 2e6]); 3]) })?;
            world.update(entity, |animator: &mut Animator| {
                animator.cross_fade(0, dice.pick(&["a", "b"]), std::time::Duration::from_nanos(whole.max(1)), now);
                animator.set_speed(0, single, now);
            })?;
            // A cycle is refused.
            world.set_parent(entity, dice.pick(&[None, Some(cast[0]), Some(cast[1])])).ok();
            sim.step_with(&mut vandal);
        }
        read += vandal.1;
    }
    assert!(read > 10_000, "{read}");
    Ok(())
}
