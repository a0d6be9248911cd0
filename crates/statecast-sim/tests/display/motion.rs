//! Starts, stops, jumps and guesses.

use statecast::{ClientSettings, InterpolationSettings, Replicate, ServerSettings, ShownEvent, Tick};
use statecast_sim::Sim;

use crate::support::*;

#[test]
fn r21_a_stop_is_exact_once_the_delay_has_passed() {
    for link in [instant(), steady()] {
        let mut game = Game::new(link);
        let body = game.spawn();
        let end = Tick::new(game.tick().get() + 29);
        let place =
            |sim: &mut Sim, tick: u32| sim.world_mut().set(body, Body { x: f64::from(tick.min(30)) * 100.0 / 30.0 });
        let frames = game.film(90, place, frame_of(body));
        let (before, after): (Vec<Frame>, Vec<Frame>) = frames.iter().partition(|frame| frame.moment.tick() < end);
        assert!(before.iter().all(|frame| frame.x < 100.0));
        assert!(after.len() > 100 && after.iter().all(|frame| frame.x == 100.0), "{after:?}");
    }
}

#[test]
fn r21_a_stop_is_exact_whichever_of_its_last_packets_are_lost() {
    for lost in 0..32 {
        let mut game = Game::new(steady());
        let body = game.spawn();
        let mut frames = game.walk(body, 1.0, 98);
        for (index, step) in [1.0, 1.0, 0.0, 0.0, 0.0].into_iter().enumerate() {
            let story = |game: &mut Game| game.walk(body, step, 1);
            frames.extend(if lost >> index & 1 == 1 { game.unheard(story) } else { story(&mut game) });
        }
        frames.extend(game.walk(body, 0.0, 60));
        assert!(frames[frames.len() - 30..].iter().all(|frame| frame.x == 100.0), "lost {lost:05b}");
        assert!(longest_stride(&frames) < 1.6, "lost {lost:05b}: {}", longest_stride(&frames));
    }
}

#[derive(Replicate, Default)]
#[net(rate = 0.1)]
struct Slow(u32);

#[test]
fn r21_a_start_and_a_stop_are_smooth_while_the_server_always_owes_something_else() -> Outcome {
    let mut game = Game::new(steady());
    let (slow, body) = (game.sim.world_mut().spawn(Slow(0))?, game.spawn());
    let write = |sim: &mut Sim, tick: u32| {
        sim.world_mut().set(slow, Slow(tick))?;
        sim.world_mut().set(body, Body { x: f64::from(tick.clamp(100, 130) - 100) })
    };
    let frames = game.film(170, write, frame_of(body));
    assert!(longest_stride(&frames) < 1.0, "{frames:?}");
    assert!(frames[frames.len() - 20..].iter().all(|frame| frame.x == 30.0), "{frames:?}");
    Ok(())
}

#[test]
fn c10_steady_motion_is_shown_exactly_to_a_host_and_to_a_remote_player() {
    for link in [instant(), steady()] {
        let mut game = Game::new(link);
        let (body, origin) = (game.spawn(), game.tick());
        let frames = game.walk(body, 1.0, 200);
        assert!(worst_error(&frames, origin, walk_of(200.0)) < 1e-6);
        assert_eq!(starved_share(&frames), 0.0);
        assert!(frames[20..].windows(2).all(|pair| (pair[1].x - pair[0].x - 0.5).abs() < 0.06), "it moves evenly");
        assert!(game.client().interpolation_delay() < ms(50), "{:?}", game.client().interpolation_delay());
    }
}

#[test]
fn a_start_after_a_long_rest_neither_jumps_nor_creeps() {
    // Every phase of the keep-alive, in a world where nothing else moves and in one where something does.
    for (rest, is_busy) in (200..232).flat_map(|rest| [(rest, false), (rest, true)]) {
        let mut game = Game::new(steady());
        let (other, body) = (game.spawn(), game.spawn());
        let origin = Tick::new(game.tick().get() + u64::from(rest));
        let write = |sim: &mut Sim, tick: u32| {
            sim.world_mut().set(other, Body { x: if is_busy { tick.into() } else { 0.0 } })?;
            sim.world_mut().set(body, Body { x: tick.saturating_sub(rest).into() })
        };
        let frames = game.film(rest + 20, write, frame_of(body));
        assert!(worst_error(&frames, origin, walk_of(20.0)) < 1e-6, "rest {rest}, busy {is_busy}");
    }
}

#[test]
fn a_start_whose_first_packets_are_lost_catches_up_without_a_jump() {
    let mut game = Game::new(steady());
    let (body, origin) = (game.spawn(), game.tick());
    let mut frames = game.unheard(|game| game.walk(body, 1.0, 3));
    frames.extend(game.walk(body, 1.0, 40));
    assert!(longest_stride(&frames) < 1.1, "{frames:?}");
    assert!(frames.windows(2).all(|pair| pair[1].x >= pair[0].x));
    assert!(worst_error(&frames[30..], origin, walk_of(43.0)) < 1e-6);
}

#[test]
fn a_teleport_does_not_glide_even_if_its_packets_are_lost() -> Outcome {
    for lost in 0..8 {
        let mut game = Game::new(steady());
        let body = game.spawn();
        let mut frames = game.walk(body, 0.1, 30);
        let jump = game.tick();
        game.sim.world_mut().set(body, Body { x: 500.0 })?;
        game.sim.world_mut().teleport(body)?;
        frames.extend(game.unheard(|game| game.walk(body, 0.1, lost)));
        frames.extend(game.walk(body, 0.1, 30));
        assert!(frames.iter().all(|frame| frame.x < 4.0 || frame.x >= 500.0), "{frames:?}");
        let landed = frames.iter().find(|frame| frame.x >= 500.0).unwrap();
        assert!((0.0..f64::from(lost) + 1.0).contains(&landed.moment.ticks_after(jump)), "lost {lost}: {landed:?}");
        let jumps = game.shown_events().into_iter().filter(|event| matches!(event, ShownEvent::Teleported { .. }));
        assert_eq!(jumps.count(), 1);
    }
    Ok(())
}

#[test]
fn a_long_move_that_is_no_teleport_glides() -> Outcome {
    let mut game = Game::new(steady());
    let body = game.spawn();
    game.sim.world_mut().set(body, Body { x: 500.0 })?;
    assert!(game.walk(body, 0.0, 20).iter().any(|frame| (100.0..400.0).contains(&frame.x)));
    Ok(())
}

#[test]
fn extrapolation_is_bounded_and_a_wrong_guess_is_eased_out() {
    for (millis, ticks) in [(0, 0.0), (100, 3.0), (200, 6.0)] {
        let settings =
            ClientSettings::default().interpolation(InterpolationSettings::default().extrapolation(ms(millis)));
        let mut game = Game::with(ServerSettings::default(), settings, steady());
        let body = game.spawn();
        let mut frames = game.walk(body, 1.0, 50);
        frames.extend(game.unheard(|game| game.walk(body, 0.0, 20)));
        let last = frames[frames.len() - 1];
        assert!(last.is_starved && (last.x - 50.0 - ticks).abs() < 1e-6, "{last:?}");
        frames.extend(game.walk(body, 0.0, 60));
        assert!(longest_stride(&frames) < 1.3, "{}", longest_stride(&frames));
        assert_eq!(frames[frames.len() - 1].x, 50.0);
    }
}

#[test]
fn the_two_ticks_that_are_shown_give_the_shown_value() {
    let mut game = Game::new(poor());
    let (body, origin) = (game.spawn(), game.tick());
    let path = |tick: f64| tick.max(0.0) * tick.max(0.0) / 4.0;
    let write = |sim: &mut Sim, tick: u32| sim.world_mut().set(body, Body { x: path(tick.into()) });
    let frames = game.film(600, write, |client| (frame_of(body)(client), client.shown_ticks(body).unwrap()));
    let is_right = |(frame, (from, to, share)): &&(Frame, (Tick, Tick, f64))| {
        let [from, to] = [from, to].map(|tick| path(tick.get() as f64 + 1.0 - origin.get() as f64));
        (from + (to - from) * share - frame.x).abs() < 1e-6
    };
    // The rest are easing out a wrong guess.
    assert!(frames.iter().filter(is_right).count() > frames.len() * 95 / 100);
    assert!(frames.iter().any(|(_, (from, to, _))| to.get() - from.get() > 1), "some span a loss");
}
