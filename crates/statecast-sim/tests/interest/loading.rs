//! Joining a world that takes many ticks to arrive.

use statecast::{ClientEvent, ClientId, EntityId, ServerEvent, ServerSettings, To, WorldEvent};
use statecast_sim::{Direction, LinkSettings, Sim};

use crate::support::*;

/// 10,000 trees on a line, in no order, and a joiner whose pawn is at one end. Nothing has been sent yet.
fn forest(budget: Option<u64>, link: LinkSettings) -> (Sim, ClientId, Vec<EntityId>) {
    let (mut sim, []) = game_with(ServerSettings::default().budget(budget), clean(), 1);
    let tree = |n| (Body { position: [f64::from(noise(n) % 1000), 0.0, 0.0] }, Chest::default());
    let trees = (0..10_000).map(|n| sim.spawn(tree(n))).collect();
    let ann = sim.add_client(link);
    sim.run_until(|sim| sim.server().controller(ann).is_some());
    sim.pawn_at(ann, [0.0; 3]);
    (sim, ann, trees)
}

fn is_loaded(sim: &Sim, client: ClientId) -> bool {
    sim.client(client).progress() == 1.0
}

fn arrivals(sim: &Sim, client: ClientId) -> Vec<EntityId> {
    let appeared = |event: &ClientEvent| match event {
        ClientEvent::World(WorldEvent::Appeared { entity, .. }) => Some(*entity),
        _ => None,
    };
    sim.events(client).iter().filter_map(appeared).collect()
}

#[test]
fn d20_a_joiner_has_its_controller_and_pawn_from_the_first_packet_of_state() {
    for (budget, nests) in [(Some(20_000), 0), (Some(20_000), 1000), (None, 0), (None, 1000)] {
        let (mut sim, ann, trees) = forest(budget, clean());
        for parent in trees.into_iter().take(nests).chain(sim.server().pawn(ann).filter(|_| nests > 0)) {
            let nest = sim.spawn(Chest::default());
            sim.world_mut().set_parent(nest, Some(parent)).unwrap();
        }
        let mut watch = Watch(|client, _| {
            let has_its_own = client.controller().is_some_and(|own| client.owns(own)) && client.pawn().is_some();
            assert!(has_its_own || client.world().is_empty(), "{budget:?}: {} others came first", client.world().len());
        });
        (0..10).for_each(|_| sim.step_with(&mut watch));
        assert!(sim.client(ann).world().len() > 2);
    }
}

#[test]
fn d20_the_nearest_things_arrive_first() -> Outcome {
    let (mut sim, ann, _) = forest(Some(20_000), clean());
    sim.run_until(|sim| is_loaded(sim, ann));
    let bodies = arrivals(&sim, ann).into_iter().filter_map(|entity| sim.world().get::<Body>(entity).ok());
    let distances: Vec<_> = bodies.map(|body| body.position[0]).collect();
    for (tenth, batch) in distances.chunks_exact(1000).enumerate() {
        let (low, high) = (tenth as f64 * 100.0 - 40.0, tenth as f64 * 100.0 + 140.0);
        assert_eq!(batch.iter().find(|distance| !(low..high).contains(*distance)), None, "in tenth {tenth}");
    }
    Ok(())
}

#[test]
fn r15_d20_ten_thousand_entities_arrive_in_small_packets_with_progress_and_one_loaded_event() {
    let (mut sim, ann, _) = forest(Some(40_000), rough().max_datagram(1200));
    let mut figures = vec![0.0];
    let ticks = sim.run_until(|sim| {
        let (progress, share) = (sim.client(ann).progress(), sim.client(ann).world().len() as f32 / 10_002.0);
        assert!(progress >= figures[figures.len() - 1] && progress <= share + 0.001, "{progress} with {share} here");
        figures.push(progress);
        sim.events(ann).contains(&ClientEvent::Loaded)
    });
    figures.dedup();
    println!("loaded in {ticks} ticks and {} bytes, with {} steps of progress", sim.bytes_to(ann), figures.len());
    assert!(ticks > 30 && figures.len() > 10);
    assert_eq!(sim.client(ann).world().len(), 10_002);
    assert!(sim.sent(ann, Direction::ToClient).iter().all(|datagram| datagram.len() <= 1200));

    sim.run(60);
    assert_eq!(sim.events(ann).iter().filter(|event| **event == ClientEvent::Loaded).count(), 1);
    assert_eq!(sim.server_events().iter().filter(|event| matches!(event, ServerEvent::Loaded { .. })).count(), 1);
}

#[test]
fn d20_calls_and_moving_entities_keep_flowing_while_the_world_loads() -> Outcome {
    let (mut sim, ann, _) = forest(Some(10_000), clean());
    let deer = sim.spawn((Body::default(), Chest::default()));
    sim.run_until(|sim| sim.sees(ann, deer));
    for tick in 1..=60 {
        sim.write(deer, Chest::LABEL, tick);
        _ = (sim.server_mut().call_on(deer, &Bang(tick))?, sim.client_mut(ann).call(&Use(tick))?);
        sim.step();
        let newest = [sim.ran::<Bang>(ann).len(), sim.ran_on_server::<Use>().len()].map(|count| count as u32);
        assert!(newest.into_iter().chain([sim.read(ann, deer, Chest::LABEL)]).all(|newest| newest + 1 >= tick));
    }
    assert!((0.05..0.9).contains(&sim.client(ann).progress()), "{}", sim.client(ann).progress());
    Ok(())
}

#[test]
fn d20_loading_ends_in_a_world_that_never_fits_the_budget_and_loses_entities_meanwhile() -> Outcome {
    let (mut sim, ann, mut trees) = forest(Some(40_000), rough());
    for tick in 0..600 {
        trees[..1000].iter().for_each(|tree| sim.write(*tree, Chest::LABEL, noise(tree.counter() << 32 | tick)));
        sim.world_mut().despawn(trees.pop().unwrap())?;
        sim.step();
        if is_loaded(&sim, ann) {
            break;
        }
    }
    assert!(is_loaded(&sim, ann) && trees.iter().all(|tree| sim.sees(ann, *tree)));
    Ok(())
}

#[test]
fn c6_a_call_on_a_far_entity_does_not_hold_its_channel_until_the_world_has_loaded() -> Outcome {
    let (mut sim, ann, _) = forest(Some(10_000), clean());
    let volcano = sim.spawn(Body { position: [5000.0, 0.0, 0.0] });
    sim.run(5);
    _ = (sim.server_mut().call_on(volcano, &Bang(0))?, sim.server_mut().call(To::All, &News(0))?);
    let waited = sim.run_until(|sim| !sim.ran::<News>(ann).is_empty());
    assert!(waited <= 5, "chat waited {waited} ticks, until progress was {}", sim.client(ann).progress());
    Ok(())
}
