//! Visibility by distance. The default radius is 150, and what is in view leaves at 180.

use std::collections::BTreeSet;

use statecast::{Departure, ErrorKind, Replicate, ServerSettings, Space, Viewpoint, Visibility};

use crate::support::*;

fn east(x: f64) -> [f64; 3] {
    [x, 0.0, 0.0]
}

#[test]
fn u20_a_client_sees_a_sphere_round_its_pawn() {
    let (mut sim, [ann]) = game();
    sim.pawn_at(ann, [0.0; 3]);
    let places = [east(150.0), east(-150.01), [0.0, 0.0, -149.0], [86.0; 3], [87.0; 3]].map(|at| sim.place(at));
    sim.settle();
    assert_eq!(places.map(|entity| sim.sees(ann, entity)), [true, false, true, true, false]);
}

#[test]
fn height_is_ignored_in_a_flat_space() {
    for (space, expected) in [(Space::Xy, [false, true]), (Space::Xz, [true, false]), (Space::Xyz, [false, false])] {
        let (mut sim, [ann]) = game_with(ServerSettings::default().space(space), clean(), 1);
        sim.pawn_at(ann, [0.0, 500.0, 500.0]);
        let places = [[9.0, 0.0, 500.0], [9.0, 500.0, 0.0]].map(|at| sim.place(at));
        sim.settle();
        assert_eq!(places.map(|entity| sim.sees(ann, entity)), expected, "{space:?}");
    }
}

#[test]
fn a_position_may_have_two_coordinates_and_any_type_of_number() -> Outcome {
    #[derive(Replicate, Default)]
    struct Sprite(#[net(position, precision = 0.01)] [f32; 2]);

    #[derive(Replicate, Default)]
    struct Tile(#[net(position)] [i32; 2]);

    for space in [Space::Xyz, Space::Xy, Space::Xz] {
        let (mut sim, [ann]) = game_with(ServerSettings::default().view_radius(5.0).space(space), clean(), 1);
        let place = if space == Space::Xz { [-100.0, 0.0, 40.0] } else { [-100.0, 40.0, 0.0] };
        sim.server_mut().set_viewpoints(ann, &[Viewpoint::at(place)])?;
        let sprites = [44.0, 44.1].map(|y| sim.spawn_as(Visibility::Distance, Sprite([-103.0, y])));
        let tiles = [44, 45].map(|y| sim.spawn_as(Visibility::Distance, Tile([-103, y])));
        sim.settle();
        let seen = [sprites, tiles].map(|pair| pair.map(|entity| sim.sees(ann, entity)));
        assert_eq!(seen, [[true, false]; 2], "{space:?}");
    }
    Ok(())
}

#[test]
fn d21_u21_an_entity_wakes_within_64_and_sleeps_past_76_8() {
    let (mut sim, [ann]) = game_with(ServerSettings::default().view_radius(64.0), clean(), 1);
    sim.pawn_at(ann, [0.0; 3]);
    let pig = sim.place(east(100.0));
    for (x, seen) in [(64.1, false), (63.9, true), (76.7, true), (63.0, true), (76.9, false), (64.1, false)] {
        sim.write(pig, Body::POSITION, east(x));
        sim.step();
        assert_eq!(sim.sees(ann, pig), seen, "at {x}");
    }
    assert_eq!(sim.departures(ann, pig), [Departure::OutOfView]);
}

#[test]
fn u20_an_entitys_radius_overrides_the_viewers_which_overrides_the_servers() -> Outcome {
    let (mut sim, [ann, scout]) = game();
    _ = (sim.pawn_at(ann, [0.0; 3]), sim.pawn_at(scout, [0.0; 3]));
    let [deer, tower, mouse] = [400.0, 9000.0, 20.0].map(|x| sim.place(east(x)));
    sim.server_mut().set_viewpoints(scout, &[Viewpoint::pawn().radius(500.0)])?;
    sim.server_mut().set_radius(tower, Some(10_000.0))?;
    sim.server_mut().set_radius(mouse, Some(10.0))?;
    assert_eq!([deer, tower, mouse].map(|entity| sim.viewers(entity)), [vec![scout], vec![ann, scout], vec![]]);

    sim.server_mut().set_radius(tower, None)?;
    sim.server_mut().set_radius(mouse, None)?;
    sim.server_mut().set_viewpoints(scout, &[Viewpoint::pawn()])?;
    assert_eq!([deer, tower, mouse].map(|entity| sim.viewers(entity)), [vec![], vec![], vec![ann, scout]]);
    Ok(())
}

#[test]
fn a_client_sees_from_each_of_its_viewpoints_while_that_has_a_place() -> Outcome {
    let (mut sim, [ann]) = game();
    let (pawn, drone) = (sim.pawn_at(ann, [0.0; 3]), sim.spawn(Body { position: east(1000.0) }));
    let trees = [0.0, 1000.0, 2000.0, 3000.0].map(|x| sim.place(east(x)));
    let viewpoints = [Viewpoint::pawn(), Viewpoint::of(drone), Viewpoint::at(east(2000.0))];
    sim.server_mut().set_viewpoints(ann, &viewpoints)?;
    sim.step();
    assert_eq!(trees.map(|tree| sim.sees(ann, tree)), [true, true, true, false]);
    sim.world_mut().despawn(drone)?;
    sim.world_mut().remove::<Body>(pawn)?;
    sim.step();
    assert_eq!(trees.map(|tree| sim.sees(ann, tree)), [false, false, true, false]);
    sim.server_mut().set_viewpoints(ann, &[])?;
    sim.step();
    assert_eq!(trees.map(|tree| sim.sees(ann, tree)), [false; 4]);
    Ok(())
}

#[test]
fn a_teleport_swaps_the_view_in_one_tick_however_far_it_goes() {
    let (mut sim, [ann]) = game();
    let pawn = sim.pawn_at(ann, [0.0; 3]);
    let towns = [0.0, 1e3, -1e9, 1e15, -1e25, 1e300, f64::MAX].map(|x| (x, sim.place([x, 149.0, 0.0])));
    let wilds = towns.map(|(x, _)| sim.place([x, 0.0, 151.0]));
    for (here, _) in towns.into_iter().chain([towns[0]]) {
        sim.write(pawn, Body::POSITION, east(here));
        sim.step();
        assert_eq!(towns.map(|(_, town)| sim.sees(ann, town)), towns.map(|(x, _)| x == here), "at {here}");
        assert!(wilds.iter().all(|wild| !sim.sees(ann, *wild)), "at {here}");
    }
}

#[test]
fn a_radius_or_viewpoint_that_is_not_a_usable_number_is_refused() {
    let (mut sim, [ann]) = game();
    let tree = sim.place([0.0; 3]);
    let server = sim.server_mut();
    let mut refusals = vec![server.set_viewpoints(ann, &[Viewpoint::at(east(f64::NAN))])];
    for radius in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        refusals.push(server.set_radius(tree, Some(radius)));
        refusals.push(server.set_viewpoints(ann, &[Viewpoint::pawn().radius(radius)]));
    }
    assert!(refusals.into_iter().all(|refusal| refusal.unwrap_err().kind() == ErrorKind::Invalid));
}

#[test]
fn the_grid_agrees_with_measuring_every_pair_on_every_tick() -> Outcome {
    let mut draws = 0;
    let mut between = |low: f64, high: f64| {
        draws += 1;
        low + (high - low) * f64::from(noise(draws)) / f64::from(u32::MAX)
    };
    let (mut sim, clients) = game_with::<3>(ServerSettings::default().budget(None), clean(), 1);
    let eyes = clients.map(|client| (client, sim.pawn_at(client, [0.0; 3]), 60.0 * client.get() as f64));
    for (client, _, radius) in eyes {
        sim.server_mut().set_viewpoints(client, &[Viewpoint::pawn().radius(radius)])?;
    }
    let mut herd: Vec<_> = (0..150).map(|_| (sim.place([0.0; 3].map(|_| between(-200.0, 200.0))), None)).collect();
    let (mut in_view, mut crossings) = (BTreeSet::new(), 0);
    for tick in 0..600 {
        for entity in herd.iter().map(|beast| beast.0).chain(eyes.map(|eye| eye.1)) {
            let at = sim.world().get::<Body>(entity)?.position;
            match between(0.0, 100.0) {
                ..1.0 => sim.write(entity, Body::POSITION, at.map(|_| between(-200.0, 200.0))),
                1.0..10.0 => sim.write(entity, Body::POSITION, at.map(|part| part + between(-6.0, 6.0))),
                10.0..70.0 => sim.write(entity, Body::POSITION, at.map(|part| part + between(-1.0, 1.0))),
                _ => {}
            }
        }
        let changed = &mut herd[tick * 7 % 150];
        changed.1 = (between(0.0, 2.0) < 1.0).then(|| between(1.0, 400.0));
        sim.server_mut().set_radius(changed.0, changed.1)?;
        sim.step();
        for ((client, pawn, range), &(beast, own)) in eyes.iter().flat_map(|eye| herd.iter().map(|beast| (*eye, beast)))
        {
            let (a, b) = (sim.world().get::<Body>(pawn)?.position, sim.world().get::<Body>(beast)?.position);
            let distance = (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt();
            let was_near = in_view.remove(&(client, beast));
            let near = distance <= own.unwrap_or(range) * if was_near { 1.2 } else { 1.0 };
            in_view.extend(near.then_some((client, beast)));
            crossings += u32::from(near != was_near);
            assert_eq!(sim.sees(client, beast), near, "tick {tick}: client {client} is {distance} from {beast}");
        }
    }
    assert!(crossings > 1000, "{crossings}");
    Ok(())
}
