//! Entities and components beginning and ending, in the time that is shown.

use statecast::{
    Client, ClientEvent, ClientSettings, Departure, DisconnectReason, ErrorKind, InterpolationSettings, Replicate,
    ServerSettings, ShownEvent, Visibility,
};
use statecast_sim::Sim;

use crate::support::*;

/// Shows the world six ticks after it arrives.
fn late_game(settings: ClientSettings) -> Game {
    let settings = settings.interpolation(InterpolationSettings::default().delay(ms(200)..=ms(200)));
    let mut game = Game::with(ServerSettings::default(), settings, steady());
    // Or their first entities would wait for the definitions.
    game.sim.world_mut().register::<Body>().and(game.sim.world_mut().register::<Glow>()).unwrap();
    game.sim.run(30);
    game
}

#[test]
fn a_short_life_is_shown_whole_after_it_is_over() -> Outcome {
    let mut game = late_game(ClientSettings::default());
    let (shot, origin) = (game.sim.world_mut().spawn(Body::default())?, game.tick());
    let write = |sim: &mut Sim, tick: u32| match tick {
        ..=4 => sim.world_mut().set(shot, Body { x: (tick - 1).into() }),
        5 => sim.world_mut().despawn(shot),
        _ => Ok(()),
    };
    let look =
        |client: &Client| (client.shown_moment().unwrap().ticks_after(origin), client.shown_iter::<Body>().collect());
    for (ticks, drawn) in game.film::<(f64, Vec<_>)>(30, write, look) {
        assert_eq!(drawn.len(), usize::from((0.0..4.0).contains(&ticks)), "at {ticks}");
        assert!(drawn.iter().all(|(entity, body)| *entity == shot && (body.x - ticks.min(3.0)).abs() < 1e-6));
    }
    let events = game.shown_events();
    assert!(matches!(
        events[..],
        [ShownEvent::Appeared { .. }, ShownEvent::Disappeared { reason: Departure::Despawned, .. }]
    ));
    assert_eq!(game.client().shown::<Body>(shot).unwrap_err().kind(), ErrorKind::NoEntity);
    Ok(())
}

#[test]
fn an_entity_that_leaves_view_and_returns_elsewhere_does_not_glide() -> Outcome {
    let mut game = late_game(ClientSettings::default());
    let body = game.spawn();
    let write = |sim: &mut Sim, tick: u32| match tick {
        1 => sim.server_mut().set_visibility(body, Visibility::OwnerOnly),
        2 => sim.world_mut().set(body, Body { x: 50.0 }),
        3 => sim.server_mut().set_visibility(body, Visibility::Always),
        _ => Ok(()),
    };
    let mut frames =
        game.film(30, write, |client| client.is_shown(body).then(|| client.shown::<Body>(body).unwrap().x));
    frames.dedup();
    assert_eq!(frames, [Some(0.0), None, Some(50.0)]);
    assert_eq!(game.shown_events().len(), 3);
    Ok(())
}

#[derive(Replicate, Default)]
struct Glow(#[net(interpolate)] f32);

#[test]
fn a_component_comes_and_goes_at_the_moment_shown() -> Outcome {
    let mut game = late_game(ClientSettings::default());
    let (body, origin) = (game.spawn(), game.tick());
    let write = |sim: &mut Sim, tick: u32| match tick {
        1 | 5 => sim.world_mut().insert(body, Glow(tick as f32)),
        3 => sim.world_mut().remove::<Glow>(body),
        _ => Ok(()),
    };
    let look = |client: &Client| (client.shown_moment().unwrap().ticks_after(origin), client.shown::<Glow>(body).ok());
    for (ticks, glow) in game.film(30, write, look) {
        let wanted = if (0.0..2.0).contains(&ticks) { Some(1.0) } else { (ticks >= 4.0).then_some(5.0) };
        assert_eq!(glow.map(|glow| glow.0), wanted, "at {ticks}");
    }
    Ok(())
}

#[test]
fn an_entity_that_gains_its_first_interpolated_component_does_not_blink() -> Outcome {
    let mut game = late_game(ClientSettings::default());
    let entity = game.sim.world_mut().spawn(())?;
    game.sim.settle();
    game.sim.world_mut().insert(entity, Glow(1.0))?;
    assert!(game.film(30, |_, _| Ok(()), |client| client.is_shown(entity)).into_iter().all(|is_shown| is_shown));
    Ok(())
}

#[test]
fn an_entity_that_is_torn_off_finishes_its_path_and_is_then_the_clients() -> Outcome {
    let mut game = late_game(ClientSettings::default());
    let (body, origin) = (game.spawn(), game.tick());
    let mut frames = game.walk(body, 1.0, 20);
    game.sim.server_mut().tear_off(body)?;
    frames.extend(game.film(30, |_, _| Ok(()), frame_of(body)));
    assert!(worst_error(&frames, origin, walk_of(20.0)) < 1e-6);
    game.sim.client_mut(game.player).world_mut().set(body, Body { x: 7.0 })?;
    assert!(game.client().is_shown(body) && game.client().shown::<Body>(body)?.x == 7.0);
    Ok(())
}

#[test]
fn when_the_connection_ends_all_that_was_shown_disappears_first() {
    let mut game = late_game(ClientSettings::default());
    let body = game.spawn();
    game.sim.server_mut().kick(game.player, "enough");
    game.sim.run(10);
    let [.., ClientEvent::Shown(last), ClientEvent::Disconnected { .. }] = game.sim.events(game.player) else {
        panic!("{:?}", game.sim.events(game.player))
    };
    assert!(matches!(last, ShownEvent::Disappeared { reason: Departure::Disconnected, .. }));
    assert!(!game.client().is_shown(body) && game.client().shown_entities().count() == 0);
}

#[derive(Replicate, Default)]
struct Banner(#[net(interpolate = step)] String);

#[test]
fn c9_what_is_still_to_be_shown_counts_towards_the_memory_limit() -> Outcome {
    for (seconds, survives) in [(0, true), (60, false)] {
        let delay = InterpolationSettings::default().delay(ms(1000 * seconds)..=ms(60_000));
        let settings = ClientSettings::default().memory_limit(300_000).interpolation(delay);
        let mut sim = Sim::new(1);
        let mut game = Game { player: sim.add_client_with(Client::new(settings), instant()), sim };
        let banner = game.sim.world_mut().spawn(Banner::default())?;
        game.film(500, |sim, tick| sim.world_mut().set(banner, Banner(format!("{tick:900}"))), |_| ());
        let is_end = |event: &ClientEvent| matches!(event, ClientEvent::Disconnected { reason: DisconnectReason::Protocol(why), .. } if why.contains("to be shown"));
        assert_eq!(game.sim.events(game.player).iter().any(is_end), !survives);
    }
    Ok(())
}
