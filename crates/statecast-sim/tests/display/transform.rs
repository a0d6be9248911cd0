//! The ready transform, and riding on things.

use statecast::{Client, EntityId, ErrorKind, Replicate, ShownEvent, Transform, Visibility};
use statecast_sim::Sim;

use crate::support::*;

fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
}

fn about_z(radians: f32) -> [f32; 4] {
    [0.0, 0.0, (radians / 2.0).sin(), (radians / 2.0).cos()]
}

/// A bus that goes 0.5 a tick round a wide bend.
fn bus_at(tick: u32) -> Transform {
    let angle = tick as f32 / 200.0;
    let translation = [100.0 * angle.sin(), 100.0 - 100.0 * angle.cos(), 0.0];
    Transform { translation, rotation: about_z(angle), scale: [2.0; 3] }
}

/// A rider who runs beside the bus, boards on tick 60, sits, and is put off on tick 120 to run on.
fn ride(sim: &mut Sim, [bus, rider]: [EntityId; 2], tick: u32) -> Outcome {
    let world = sim.world_mut();
    world.set(bus, bus_at(tick))?;
    if !(61..=120).contains(&tick) {
        world.update(rider, |rider: &mut Transform| rider.translation[0] += 0.45)?;
    }
    match tick {
        60 => world.attach(rider, Some(bus)),
        120 => world.attach(rider, None),
        _ => Ok(()),
    }
}

fn cast(game: &mut Game) -> Outcome<[EntityId; 2]> {
    let cast = [game.sim.world_mut().spawn(bus_at(0))?, game.sim.world_mut().spawn(Transform::at([3.0, 2.0, 0.0]))?];
    game.sim.run(60);
    Ok(cast)
}

#[test]
fn boarding_and_leaving_a_moving_vehicle_do_not_pop() -> Outcome {
    // The bus at the rider's send rate, and at one that puts it a metre behind on the screen; and with the change lost.
    for (rate, lost) in [(None, 0), (Some(10.0), 0), (None, 3)] {
        let mut game = Game::new(steady());
        let cast @ [bus, rider] = cast(&mut game)?;
        game.sim.server_mut().set_send_rate(bus, rate)?;
        let player = game.player;
        let write = |sim: &mut Sim, tick: u32| {
            sim.set_link(player, steady().loss(if tick >= 60 && tick % 60 < lost { 1.0 } else { 0.0 }));
            ride(sim, cast, tick)
        };
        let look = |client: &Client| (client.shown_global_transform(rider).unwrap(), client.shown_parent(rider));
        let frames = game.film(170, write, look);
        for pair in frames[30..].windows(2) {
            let stride = distance(pair[0].0.translation, pair[1].0.translation);
            // It goes 0.25 a frame, and faster while it and the bus make up for a loss.
            assert!(stride < if lost > 0 { 0.6 } else { 0.4 }, "rate {rate:?}, lost {lost}: {pair:?}");
            assert!((pair[0].0.rotation[2] - pair[1].0.rotation[2]).abs() < 0.003 && pair[1].0.scale == [1.0; 3]);
        }
        let mut parents: Vec<_> = frames.iter().map(|frame| frame.1).collect();
        parents.dedup();
        assert_eq!(parents, [None, Some(bus), None]);
        let changes = game.shown_events().into_iter().filter(|event| matches!(event, ShownEvent::ParentChanged { .. }));
        assert_eq!(changes.count(), 2);
    }
    Ok(())
}

#[test]
fn a_rider_is_shown_where_the_server_had_it_and_is_not_sent_while_it_sits() -> Outcome {
    let mut game = Game::new(steady());
    let (cast @ [_, rider], origin) = (cast(&mut game)?, game.tick());
    let mut path = Vec::new();
    let write = |sim: &mut Sim, tick: u32| {
        ride(sim, cast, tick)?;
        sim.world().global_transform(rider).map(|global| path.push(global.translation))
    };
    let frames = game.film(115, write, |client| {
        let ticks = client.shown_moment().unwrap().ticks_after(origin);
        (ticks, client.shown_global_transform(rider).unwrap().translation, client.shown_ticks(rider).unwrap().1)
    });
    for (ticks, shown, newest) in frames.into_iter().filter(|frame| frame.0 >= 0.0) {
        let (from, to) = (path[ticks as usize], path[ticks as usize + 1]);
        let wanted = [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * ticks.fract() as f32);
        assert!(distance(shown, wanted) < if ticks < 68.0 { 0.1 } else { 0.002 }, "at {ticks}: {shown:?}, {wanted:?}");
        assert!(newest.get() <= origin.get() + 59);
    }
    Ok(())
}

#[test]
fn boarding_with_a_teleport_jumps_to_the_seat() -> Outcome {
    let mut game = Game::new(steady());
    let [bus, rider] = cast(&mut game)?;
    let world = game.sim.world_mut();
    world.set_parent(rider, Some(bus))?;
    world.set(rider, Transform::at([10.0, 0.0, 0.0]))?;
    world.teleport(rider)?;
    let mut places = game.film(30, |_, _| Ok(()), |client| client.shown_global_transform(rider).unwrap().translation);
    places.dedup();
    assert_eq!(places, [[3.0, 2.0, 0.0], [20.0, 0.0, 0.0]]);
    Ok(())
}

#[test]
fn l14_scale_is_never_blended_and_only_the_parts_that_change_are_sent() -> Outcome {
    let mut game = Game::new(steady());
    let [bus, _] = cast(&mut game)?;
    let write =
        |sim: &mut Sim, tick: u32| sim.world_mut().update(bus, |bus: &mut Transform| bus.scale = [tick as f32; 3]);
    let mut scales = game.film(30, write, |client| client.shown::<Transform>(bus).unwrap().scale[0]);
    scales.dedup();
    assert!(scales.len() > 20 && scales.iter().all(|scale| scale.fract() == 0.0));
    let sent: Vec<_> = game.client().traffic().fields().filter(|field| field.1 > 0).map(|field| field.0).collect();
    assert_eq!(sent, [statecast::FieldKey::id(Transform::SCALE, game.client().world())?]);
    Ok(())
}

#[test]
fn attaching_keeps_an_entity_in_place_or_changes_nothing() -> Outcome {
    let mut sim = Sim::new(1);
    let world = sim.world_mut();
    let start = Transform { translation: [5.0, -3.0, 1.0], rotation: about_z(0.4), scale: [1.0; 3] };
    let (ship, deck, rider) = (world.spawn(bus_at(300))?, world.spawn(())?, world.spawn(start)?);
    world.set_parent(deck, Some(ship))?;
    world.attach(rider, Some(deck))?;
    let (local, global) = (world.get::<Transform>(rider)?, world.global_transform(rider)?);
    assert!(
        distance(global.translation, start.translation) < 0.003
            && (global.rotation[2] - start.rotation[2]).abs() < 1e-3
    );
    assert_eq!((local.scale, global.scale), ([0.5; 3], [1.0; 3]));

    let flat = world.spawn(Transform { scale: [0.0; 3], ..start })?;
    let tiny = world.spawn(Transform { scale: [1e-9; 3], ..Transform::default() })?;
    assert_eq!(world.attach(rider, Some(flat)).unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(world.attach(rider, Some(tiny)).unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(world.attach(ship, Some(rider)).unwrap_err().kind(), ErrorKind::Cycle);
    assert_eq!(world.attach(deck, None).unwrap_err().kind(), ErrorKind::NoComponent);
    assert_eq!((world.parent(rider), world.get::<Transform>(rider)?), (Some(deck), local));
    Ok(())
}

#[test]
fn a_rider_sees_and_is_seen_from_where_its_vehicle_is() -> Outcome {
    let mut game = Game::new(instant());
    let mut spawn = |x: f32| game.sim.world_mut().spawn(Transform::at([x, 0.0, 0.0]));
    let (bus, pawn, passenger, near, far) =
        (spawn(1000.0)?, spawn(1001.0)?, spawn(1002.0)?, spawn(1010.0)?, spawn(5000.0)?);
    game.sim.server_mut().possess(game.player, pawn)?;
    for entity in [passenger, near, far] {
        game.sim.server_mut().set_visibility(entity, Visibility::Distance)?;
    }
    let sees = |game: &mut Game| {
        game.sim.settle();
        [passenger, near, far].map(|entity| game.client().world().contains(entity))
    };
    game.sim.world_mut().attach(passenger, Some(bus))?;
    game.sim.world_mut().attach(pawn, Some(bus))?;
    assert_eq!(sees(&mut game), [true, true, false]);
    game.sim.world_mut().set(bus, Transform::at([5000.0, 0.0, 0.0]))?;
    assert_eq!(sees(&mut game), [true, false, true]);
    game.sim.world_mut().attach(pawn, None)?;
    game.sim.world_mut().set(bus, Transform::default())?;
    assert_eq!(sees(&mut game), [false, false, true]);
    Ok(())
}

#[derive(Replicate, Default)]
#[net(name = "statecast.Transform")]
struct Coarse {
    #[net(precision = 0.25, interpolate)]
    translation: [f32; 3],
}

#[test]
fn a_games_own_transform_of_the_same_name_is_relative_too() -> Outcome {
    let mut game = Game::new(steady());
    let world = game.sim.world_mut();
    let (bus, rider) = (world.spawn(Coarse { translation: [8.0; 3] })?, world.spawn(Coarse { translation: [9.1; 3] })?);
    world.attach(rider, Some(bus))?;
    game.sim.run(60);
    assert_eq!(game.client().shown::<Coarse>(rider)?.translation, [1.0; 3]);
    assert_eq!(game.client().shown_global_transform(rider)?, Transform::at([9.0; 3]));
    Ok(())
}
