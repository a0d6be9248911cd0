//! The ready animator and timer.

use std::time::Duration;

use statecast::{Animator, Client, EntityId, Moment, NameHash, Replicate, Tick, Timer};
use statecast_sim::Sim;

use crate::support::*;

fn animate(sim: &mut Sim, entity: EntityId, change: impl FnOnce(&mut Animator, Moment)) -> Outcome {
    let now = sim.server().moment();
    sim.world_mut().update(entity, |animator: &mut Animator| change(animator, now))
}

fn field_bits(game: &Game) -> u64 {
    game.client().traffic().fields().map(|field| field.1).sum()
}

fn at(tick: u64) -> Moment {
    Moment::new(Tick::new(tick), 30.0)
}

#[test]
fn a_late_joiner_lands_within_one_frame_of_a_running_cross_fade() -> Outcome {
    for (link, is_steady) in [(instant(), true), (steady(), true), (poor(), false)] {
        let mut game = Game::new(link.clone());
        let (dancer, waltz) = (game.sim.world_mut().spawn(Animator::default())?, game.sim.server().moment());
        animate(&mut game.sim, dancer, |animator, now| animator.play(0, "waltz", now))?;
        game.sim.run(500);
        let tango = game.sim.server().moment();
        animate(&mut game.sim, dancer, |animator, now| animator.cross_fade(0, "tango", Duration::from_secs(3), now))?;
        game.sim.run(15);

        let late = game.sim.add_client(link);
        game.sim.set_frame_rate(late, Some(60.0));
        let (mut veteran, mut frames) = (None, 0);
        let mut watcher = Watcher(|id, client: &Client, time: statecast::Time| {
            let Some((_, animator)) = client.shown_iter::<Animator>().next() else { return };
            let now = client.shown_moment_of(dancer).unwrap();
            let pose = animator.pose(0, now).unwrap();
            let clock = time.as_micros() as f64 / 1e6;
            if id != late {
                return veteran = Some(pose.clip.seconds - clock);
            }
            let fading = pose.fading.expect("the fade is under way");
            assert_eq!((pose.clip.state, fading.state), (NameHash::of("tango"), NameHash::of("waltz")));
            assert!((pose.clip.seconds - now.seconds_since(tango)).abs() < 1e-6);
            assert!((fading.seconds - now.seconds_since(waltz)).abs() < 1e-6);
            assert!((f64::from(pose.clip.weight) - now.seconds_since(tango) / 3.0).abs() < 1e-6);
            // On a poor link each player's delay follows its own luck, so they may differ by one loss.
            let apart = (pose.clip.seconds - clock - veteran.unwrap()).abs();
            assert!(
                apart < if is_steady { 1.0 / 60.0 } else { 0.06 },
                "{apart} s from a player who was there all along"
            );
            frames += 1;
        });
        (0..60).for_each(|_| game.sim.step_with(&mut watcher));
        assert!(frames > 40);
    }
    Ok(())
}

#[test]
fn a_running_clip_and_a_running_cross_fade_cost_no_bytes() -> Outcome {
    let mut game = Game::new(steady());
    let dancer = game.sim.world_mut().spawn(Animator::default())?;
    animate(&mut game.sim, dancer, |animator, now| animator.play(0, "waltz", now))?;
    game.sim.run(30);
    let write = |sim: &mut Sim, _| {
        animate(sim, dancer, |animator, now| {
            animator.cross_fade(0, "tango", Duration::from_secs(4), now);
            animator.set_speed(0, 1.5, now);
            animator.set_float("mood", 0.123_45);
        })
    };
    let look =
        |client: &Client| client.shown::<Animator>(dancer).unwrap().pose(0, client.shown_moment().unwrap()).unwrap();
    game.film(20, write, look);
    let before = field_bits(&game);
    let poses = game.film(150, write, look);
    assert!(before > 0 && field_bits(&game) == before);
    assert!(poses.windows(2).all(|pair| (pair[1].clip.seconds - pair[0].clip.seconds - 1.5 / 60.0).abs() < 0.003));
    assert!(poses[0].fading.is_some() && poses[poses.len() - 1].fading.is_none());
    Ok(())
}

#[test]
fn l15_parameters_are_sent_and_layers_are_opt_in() -> Outcome {
    let mut game = Game::new(poor().loss(0.2));
    let dancer = game.sim.world_mut().spawn(Animator::default())?;
    game.sim.run(90);
    let write = |sim: &mut Sim, tick: u32| {
        animate(sim, dancer, |animator, _| {
            animator.set_float("speed", tick.min(100) as f32);
            animator.set_int("weapon", -3);
            animator.set_bool("grounded", tick >= 50);
            (tick <= 100).then(|| animator.fire("step"));
        })
    };
    let frames = game.film(160, write, |client| client.shown::<Animator>(dancer).unwrap());
    let fired = frames.windows(2).flat_map(|pair| pair[1].fired_since(&pair[0]));
    assert_eq!(fired.filter(|fired| fired.0 == NameHash::of("step")).map(|fired| fired.1).sum::<u32>(), 100);
    assert!(frames.iter().filter(|frame| frame.float("speed").fract() != 0.0).count() > 150, "floats are blended");
    let last = &frames[frames.len() - 1];
    assert_eq!((last.float("speed"), last.int("weapon"), last.bool("grounded")), (100.0, -3, true));
    assert_eq!((last.float("other"), last.layers().count(), last.pose(0, at(0))), (0.0, 0, None));
    assert_eq!(Animator::default().fired_since(last).count() + frames[100].fired_since(last).count(), 0);
    Ok(())
}

#[test]
fn a_layer_changes_speed_seeks_and_fades_from_its_heavier_state() {
    let (mut animator, second) = (Animator::default(), Duration::from_secs(1));
    let seconds = |animator: &Animator, tick| animator.pose(2, at(tick)).unwrap().clip.seconds;
    animator.play(2, "walk", at(30));
    animator.set_speed(2, -2.0, at(90));
    assert_eq!((seconds(&animator, 90), seconds(&animator, 150)), (2.0, -2.0));
    animator.seek(2, 10.0, at(150));
    animator.set_weight(2, 0.25);
    assert_eq!(seconds(&animator, 180), 8.0);

    animator.cross_fade(2, "run", second, at(180));
    for (tick, from) in [(186, "walk"), (204, "run")] {
        let mut interrupted = animator.clone();
        interrupted.cross_fade(2, "jump", second, at(tick));
        let pose = interrupted.pose(2, at(tick)).unwrap();
        assert_eq!((pose.fading.unwrap().state, pose.clip.weight, pose.weight), (NameHash::of(from), 0.0, 0.25));
    }
    animator.stop(2);
    assert_eq!(animator, Animator::default());
}

#[derive(Replicate, Default)]
struct Round {
    left: Timer,
}

#[test]
fn d19_a_timer_counts_locally_and_a_rare_set_resyncs_it() -> Outcome {
    let mut game = Game::new(poor());
    let start = game.sim.server().moment();
    let round = game.sim.world_mut().spawn(Round { left: Timer::countdown(Duration::from_secs(60), start) })?;
    game.sim.run(60);
    let look = |client: &Client| {
        let now = client.shown_moment().unwrap();
        (now, client.shown::<Round>(round).unwrap().left.read(now).as_secs_f64())
    };
    let frames = game.film(300, |_, _| Ok(()), look);
    assert!(frames.iter().all(|(now, left)| (60.0 - now.seconds_since(start) - left).abs() < 1e-6));
    assert!(frames[0].1 - frames[frames.len() - 1].1 > 9.5 && field_bits(&game) == 0);

    let reset = game.sim.server().moment();
    game.sim.world_mut().update(round, |round: &mut Round| round.left.set(Duration::from_secs(2), reset))?;
    let frames = game.film(90, |_, _| Ok(()), look);
    assert!(frames[60..].iter().all(|(now, left)| ((2.0 - now.seconds_since(reset)).max(0.0) - left).abs() < 1e-6));
    assert_eq!(frames[frames.len() - 1].1, 0.0);
    Ok(())
}

#[test]
fn a_timer_pauses_resumes_and_changes_speed() {
    let seconds = Duration::from_secs;
    let (mut down, mut up) = (Timer::countdown(seconds(10), at(0)), Timer::stopwatch(at(0)));
    for timer in [&mut down, &mut up] {
        timer.pause(at(30));
        timer.set_speed(2.0, at(60));
        assert!(timer.is_paused() && timer.read(at(30)) == timer.read(at(900)));
        timer.resume(at(90));
    }
    assert_eq!((down.read(at(120)), up.read(at(120))), (seconds(7), seconds(3)));
    assert!(!down.is_finished(at(224)) && down.is_finished(at(225)) && !up.is_finished(at(225)));
    assert!(Timer::default().is_finished(at(0)));
    assert_eq!(Timer::countdown(Duration::MAX, at(5)).read(at(0)), Duration::MAX);
}
