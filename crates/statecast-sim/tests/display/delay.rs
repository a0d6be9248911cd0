//! How late things are shown.

use statecast::{ClientSettings, InterpolationSettings, Replicate, ServerSettings};
use statecast_sim::{Direction, Sim};

use crate::support::*;

#[test]
fn the_delay_grows_on_a_poor_link_and_shrinks_when_it_heals() {
    let mut game = Game::new(steady());
    let body = game.spawn();
    let mut all = game.walk(body, 1.0, 100);
    let calm = game.client().interpolation_delay();

    game.sim.set_link(game.player, poor());
    let frames = game.walk(body, 1.0, 3000);
    let rough = game.client().interpolation_delay();
    assert!(starved_share(&frames) < 0.01, "{}", starved_share(&frames));
    assert!(calm + ms(25) < rough && rough < ms(130), "{calm:?} to {rough:?}");
    all.extend(frames);

    game.sim.set_link(game.player, steady());
    all.extend(game.walk(body, 1.0, 600));
    assert!(game.client().interpolation_delay() < calm + ms(5), "{:?}", game.client().interpolation_delay());
    let speeds = all.windows(2).map(|pair| pair[1].moment.seconds_since(pair[0].moment) * 60.0);
    assert!(speeds.into_iter().all(|speed| (0.6..1.1).contains(&speed)), "it adapts by changing speed");
}

#[test]
fn the_delay_keeps_within_the_bounds_that_the_game_sets() {
    for (bounds, link, wanted) in [(ms(200)..=ms(200), steady(), 200), (ms(0)..=ms(50), poor().loss(0.3), 50)] {
        let settings = ClientSettings::default().interpolation(InterpolationSettings::default().delay(bounds));
        let mut game = Game::with(ServerSettings::default(), settings, link);
        let body = game.spawn();
        game.walk(body, 1.0, 300);
        let delay = game.client().interpolation_delay();
        assert!(delay.abs_diff(ms(wanted)) < ms(3), "{delay:?}");
    }
}

#[derive(Replicate, Default)]
#[net(rate = 5)]
struct Cloud {
    #[net(precision = 0.01, interpolate)]
    x: f64,
}

#[test]
fn a_component_with_a_send_rate_is_smooth_from_its_first_frame_and_delays_nothing_else() -> Outcome {
    let mut game = Game::new(steady());
    let (body, origin) = (game.spawn(), game.tick());
    let cloud = game.sim.world_mut().spawn(Cloud { x: 1.0 })?;
    let write = |sim: &mut Sim, tick: u32| {
        sim.world_mut().set(body, Body { x: tick.into() })?;
        sim.world_mut().set(cloud, Cloud { x: tick.into() })
    };
    let frames = game.film(120, write, |client| {
        let (moment, all) = (client.shown_moment_of(cloud).unwrap(), client.shown_moment().unwrap());
        assert_eq!(client.shown_moment_of(body), Some(all));
        client.is_shown(cloud).then(|| {
            assert!((all.ticks_since(moment) - 5.0).abs() < 1e-6);
            Frame { moment, x: client.shown::<Cloud>(cloud).unwrap().x, is_starved: client.is_starved(cloud) }
        })
    });
    let frames: Vec<Frame> = frames.into_iter().flatten().collect();
    assert!(worst_error(&frames, origin, walk_of(120.0)) < 1e-6);
    assert_eq!(starved_share(&frames), 0.0);
    Ok(())
}

#[test]
fn an_entitys_own_send_rate_is_learnt_and_unlearnt() -> Outcome {
    let mut game = Game::new(steady());
    let (body, origin) = (game.spawn(), game.tick());
    for (rate, lag) in [(Some(3.0), 9.0), (None, 0.0)] {
        game.sim.server_mut().set_send_rate(body, rate)?;
        assert!(longest_stride(&game.walk(body, 1.0, 150)) < 2.5);
        let frames = game.walk(body, 1.0, 60);
        assert!(worst_error(&frames, origin, walk_of(1e9)) < 1e-6 && starved_share(&frames) == 0.0);
        let (all, own) = (game.client().shown_moment().unwrap(), game.client().shown_moment_of(body).unwrap());
        assert!((all.ticks_since(own) - lag).abs() < 1e-6, "{all} and {own}");
    }
    Ok(())
}

#[test]
fn a_server_that_sends_on_every_third_tick_is_smooth() {
    let mut game = Game::with(ServerSettings::default().send_rate(Some(10.0)), ClientSettings::default(), steady());
    let (body, origin) = (game.spawn(), game.tick());
    let frames = game.walk(body, 1.0, 120);
    assert!(worst_error(&frames[20..], origin, walk_of(120.0)) < 1e-6);
    assert!(starved_share(&frames) == 0.0 && longest_stride(&frames) < 0.6);
}

#[test]
fn entities_that_share_too_small_a_budget_are_smooth() -> Outcome {
    let mut game = Game::new(steady());
    let bodies = (0..300).map(|_| game.sim.world_mut().spawn(Body::default())).collect::<Outcome<Vec<_>>>()?;
    game.sim.run(60);
    game.sim.server_mut().set_budget(game.player, Some(1500))?;
    let write = |sim: &mut Sim, _| {
        let step =
            |(index, body)| sim.world_mut().update(body, |body: &mut Body| body.x += 0.5 + f64::from(index) / 100.0);
        (0..).zip(bodies.iter().copied()).try_for_each(step)
    };
    let frames = game.film(400, write, frame_of(bodies[50]));
    let (all, own) = (game.client().shown_moment().unwrap(), game.client().shown_moment_of(bodies[50]).unwrap());
    assert!(all.ticks_since(own) > 1.0, "the budget is too small: {all} and {own}");
    assert!(longest_stride(&frames[200..]) < 1.0, "{}", longest_stride(&frames[200..]));
    Ok(())
}

#[test]
fn after_a_long_stall_of_the_link_it_is_back_on_the_path_and_never_went_back() {
    let mut game = Game::new(steady());
    let (body, origin) = (game.spawn(), game.tick());
    let mut frames = game.walk(body, 1.0, 60);
    game.sim.hold(game.player, Direction::ToClient);
    frames.extend(game.walk(body, 1.0, 150));
    game.sim.release(game.player, Direction::ToClient);
    frames.extend(game.walk(body, 1.0, 600));
    assert!(frames.windows(2).all(|pair| pair[1].moment >= pair[0].moment && pair[1].x >= pair[0].x));
    assert!(worst_error(&frames[2 * 225..], origin, walk_of(1e9)) < 1e-6);
    assert!(game.client().interpolation_delay() < ms(50));
}

#[test]
fn one_long_frame_does_not_raise_the_delay() {
    let mut game = Game::new(steady());
    let body = game.spawn();
    game.walk(body, 1.0, 60);
    game.sim.set_frame_rate(game.player, Some(1.0));
    game.walk(body, 1.0, 13);
    game.sim.set_frame_rate(game.player, Some(60.0));
    assert_eq!(starved_share(&game.walk(body, 1.0, 60)), 0.0);
    assert!(game.client().interpolation_delay() < ms(70), "{:?}", game.client().interpolation_delay());
}
