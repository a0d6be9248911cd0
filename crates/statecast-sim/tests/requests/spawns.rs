//! Entities that a client makes.

use statecast::{
    Change, ClientEvent, Departure, PrefabDef, Refusal, RequestKind, ServerSettings, Visibility, WorldEvent,
};

use crate::support::*;

fn lives(events: &[WorldEvent]) -> Vec<Option<Departure>> {
    let life = |event: &WorldEvent| match event {
        WorldEvent::Appeared { .. } => Some(None),
        WorldEvent::Disappeared { reason, .. } => Some(Some(*reason)),
        _ => None,
    };
    events.iter().filter_map(life).collect()
}

#[test]
fn e1_the_servers_entities_and_changes_reach_every_client_unasked() -> Outcome {
    let (mut sim, clients) = game::<2>(rough());
    let entity = sim.world_mut().spawn(ball(1))?;
    sim.settle();
    sim.world_mut().set(entity, ball(2))?;
    sim.settle();
    assert_eq!(clients.map(|client| sim.read(client, entity, Ball::X)), [2, 2]);
    Ok(())
}

#[test]
fn e2_a_clients_entity_is_usable_at_once_and_stays_local_until_it_asks() -> Outcome {
    let (mut sim, [maker, other]) = game(slow());
    let entity = sim.at(maker).spawn(ball(1))?;
    sim.at(maker).set(entity, ball(2))?;
    assert_eq!(sim.at(maker).iter::<Ball>().collect::<Vec<_>>(), [(entity, ball(2))]);
    sim.rest();
    assert!(sim.requests().is_empty() && !sim.world().contains(entity) && !sim.at(other).contains(entity));
    sim.at(maker).despawn(entity)?;
    sim.step();
    assert_eq!(lives(&sim.world_events(maker, entity)), [None, Some(Departure::Despawned)]);
    Ok(())
}

#[test]
fn e3_the_server_alone_gets_one_request_with_the_true_sender_and_the_proposed_values() -> Outcome {
    let (mut sim, [_, maker]) = game(rough());
    let entity = sim.offer(maker, (ball(7), Sign { text: "hi".into(), lines: vec![4, 5], ..Sign::default() }));
    sim.run(90);
    let [request] = sim.requests().try_into().unwrap();
    assert_eq!((request.sender, request.entity, request.kind), (maker, entity, RequestKind::Spawn));
    assert_eq!(request.proposed(sim.world()), Ok(ball(7)));
    assert_eq!(request.change(sim.world(), Sign::LINES), Some((vec![], vec![4, 5])));
    assert_eq!(request.changes.iter().filter(|change| matches!(change, Change::Added { .. })).count(), 2);
    assert_says(request.proposed::<Aim>(sim.world()), "would have no `Aim`");
    Ok(())
}

#[test]
fn e4_c7_a_request_changes_nothing_until_it_is_accepted_and_then_others_see_the_entity() -> Outcome {
    let (mut sim, [maker, other]) = game(slow());
    let entity = sim.offer(maker, ball(7));
    let request = sim.request();
    sim.run(60);
    assert!(!sim.world().contains(entity) && !sim.at(other).contains(entity));
    sim.server_mut().accept(request.id)?;
    sim.settle();
    assert_eq!((sim.world().get(entity), sim.read(other, entity, Ball::X)), (Ok(ball(7)), 7));
    assert_eq!(sim.world().owning_client(entity), Some(maker));
    assert_says(sim.server_mut().accept(request.id), "has been answered");
    Ok(())
}

#[test]
fn e7_the_maker_keeps_its_entity_and_it_appears_once_everywhere() {
    for seed in 0..20 {
        let (mut sim, clients @ [maker, _]) = game_with(ServerSettings::default(), rough(), seed);
        let entity = sim.offer(maker, ball(7));
        let [request] = sim.accept_all().try_into().unwrap();
        sim.world_mut().set(entity, ball(8)).unwrap();
        sim.rest();
        for client in clients {
            assert_eq!(lives(&sim.world_events(client, entity)), [None]);
            assert_eq!(sim.at(client).iter::<Ball>().collect::<Vec<_>>(), [(entity, ball(8))]);
        }
        let is_accepted =
            |event: &&ClientEvent| matches!(event, ClientEvent::Accepted { request: id, .. } if *id == request.id);
        assert_eq!(sim.events(maker).iter().filter(is_accepted).count(), 1);
        assert!(sim.client(maker).owns(entity));
    }
}

#[test]
fn an_amended_spawn_is_seen_only_as_amended_and_its_maker_is_told_the_difference() -> Outcome {
    let (mut sim, [maker, other]) = game(slow());
    let entity = sim.offer(maker, Ball { x: 999, spin: 3 });
    let request = sim.request();
    sim.server_mut().accept(request.id)?;
    sim.world_mut().set_field(entity, Ball::X, 100)?;
    sim.rest();
    assert_eq!(sim.world_events(other, entity).len(), 1);
    let changes =
        sim.world_events(maker, entity).into_iter().filter(|event| matches!(event, WorldEvent::Changed { .. }));
    let changes: Vec<_> = changes.map(|event| event.change(sim.client(maker).world(), Ball::X)).collect();
    assert_eq!(changes, [Some((999, 100))]);
    assert_eq!(sim.at(maker).get(entity), Ok(Ball { x: 100, spin: 3 }));
    Ok(())
}

#[test]
fn c7_a_refused_spawn_disappears_from_its_maker_with_the_reason() -> Outcome {
    let (mut sim, [maker, other]) = game(rough());
    let entity = sim.offer(maker, ball(7));
    let request = sim.request();
    sim.server_mut().refuse(request.id, "not here")?;
    sim.rest();
    assert_eq!(sim.refusals(maker), [(RequestKind::Spawn, Refusal::Declined("not here".into()))]);
    assert_eq!(lives(&sim.world_events(maker, entity)), [None, Some(Departure::Refused)]);
    assert!(sim.world_events(other, entity).is_empty() && !sim.world().contains(entity));
    Ok(())
}

#[test]
fn e4_a_request_that_nobody_answers_is_refused() {
    let (mut sim, [maker]) = game(slow());
    let entity = sim.offer(maker, ball(7));
    let request = sim.request();
    sim.run(140);
    assert!(sim.at(maker).contains(entity));
    sim.run(20);
    assert_eq!(sim.refusals(maker), [(RequestKind::Spawn, Refusal::Unanswered)]);
    assert_says(sim.server_mut().accept(request.id), "request_timeout");
    assert!(!sim.at(maker).contains(entity));
}

#[test]
fn e5_l9_after_acceptance_the_server_has_authority_and_a_write_is_an_error_that_says_so() -> Outcome {
    let (mut sim, [maker]) = game(slow());
    let entity = sim.offer(maker, ball(7));
    sim.at(maker).set(entity, ball(8))?;
    assert_eq!(sim.accept_all().len(), 1);
    assert_says(sim.at(maker).set(entity, ball(9)), "the server has authority over entity");
    assert_says(sim.at(maker).despawn(entity), "request_despawn");
    assert_eq!((sim.read(maker, entity, Ball::X), sim.server().authority(entity)), (7, None));
    Ok(())
}

#[test]
fn writes_made_while_a_spawn_waits_are_sent_if_authority_is_granted() -> Outcome {
    let (mut sim, [maker, other]) = game(rough());
    let entity = sim.offer(maker, ball(1));
    let request = sim.request();
    sim.at(maker).set(entity, ball(2))?;
    sim.at(maker).insert(entity, Sign { lines: vec![3], ..Sign::default() })?;
    sim.run(10);
    sim.server_mut().accept(request.id)?;
    sim.server_mut().set_authority(entity, Some(maker))?;
    sim.server_mut().auto_accept(entity, true)?;
    for _ in 0..90 {
        sim.step();
        assert_eq!(sim.read(maker, entity, Ball::X), 2);
    }
    assert_eq!((sim.read(other, entity, Ball::X), sim.read(other, entity, Sign::LINES)), (2, vec![3]));
    assert_eq!(sim.authorities(maker), [true]);
    Ok(())
}

#[test]
fn a_spawn_from_a_prefab_gets_the_prefabs_secrets_and_the_clients_overrides() -> Outcome {
    let (mut sim, [maker]) = game(slow());
    let prefab = sim
        .world_mut()
        .add_prefab(PrefabDef::new("shot").with(Ball { x: 1, spin: 5 }).with(Aim { angle: 0, cheats: 9 }))?;
    sim.rest();
    let entity = sim.at(maker).spawn_prefab(prefab, Ball { x: 2, spin: 5 })?;
    sim.client_mut(maker).replicate(entity)?;
    let request = sim.request();
    assert_eq!((request.prefab, request.change(sim.world(), Ball::X)), (Some(prefab), Some((1, 2))));
    assert_eq!(request.proposed(sim.world()), Ok(Ball { x: 2, spin: 5 }));
    sim.server_mut().accept(request.id)?;
    assert_eq!((sim.world().get_field(entity, Aim::CHEATS), sim.world().prefab(entity)), (Ok(9), Some(prefab)));
    Ok(())
}

#[test]
fn c4_an_accepted_spawn_that_its_maker_will_never_see_leaves_it() -> Outcome {
    let (mut sim, [maker]) = game(slow());
    let hidden = sim.offer(maker, ball(1));
    let request = sim.request();
    sim.server_mut().accept(request.id)?;
    sim.server_mut().set_visibility(hidden, Visibility::Hidden)?;
    let brief = sim.offer(maker, ball(2));
    let request = sim.request();
    sim.server_mut().accept(request.id)?;
    sim.world_mut().despawn(brief)?;
    sim.rest();
    assert_eq!(lives(&sim.world_events(maker, hidden)), [None, Some(Departure::OutOfView)]);
    assert_eq!(lives(&sim.world_events(maker, brief)), [None, Some(Departure::Despawned)]);
    assert!(sim.refusals(maker).is_empty());
    Ok(())
}

#[test]
fn e8_a_late_joiner_gets_a_clients_entity_as_it_is_now() -> Outcome {
    let (mut sim, [maker]) = game(slow());
    let entity = sim.offer(maker, ball(1));
    sim.accept_all();
    sim.server_mut().set_authority(entity, Some(maker))?;
    sim.settle();
    sim.at(maker).set(entity, ball(2))?;
    sim.accept_all();
    let late = sim.join(slow());
    sim.settle();
    assert_eq!(sim.read(late, entity, Ball::X), 2);
    assert_eq!(sim.client(late).world().authority(entity), sim.server().controller(maker));
    Ok(())
}

#[test]
fn e9_a_leavers_entities_go_with_it() {
    let (mut sim, [maker, other]) = game(slow());
    let entity = sim.offer(maker, ball(1));
    sim.accept_all();
    sim.client_mut(maker).disconnect("bye");
    sim.rest();
    assert_eq!(lives(&sim.world_events(other, entity)), [None, Some(Departure::Despawned)]);
}

#[test]
fn r3_a_replicated_field_cannot_name_what_only_this_client_has() -> Outcome {
    let (mut sim, [maker, other]) = game(slow());
    let (held, local) = (sim.lend(maker, (ball(0), Sign::default())), sim.at(maker).spawn(ball(0))?);
    assert_says(sim.at(maker).set_field(held, Sign::ABOUT, Some(local)), "Sign.about");
    let second = sim.at(maker).spawn(Sign { about: Some(local), ..Sign::default() })?;
    assert_says(sim.client_mut(maker).replicate(second), "`replicate` it first");
    sim.at(maker).set(held, ball(4))?;
    sim.client_mut(maker).replicate(local)?;
    sim.client_mut(maker).replicate(second)?;
    sim.accept_all();
    assert_eq!((sim.read(other, held, Ball::X), sim.read(other, second, Sign::ABOUT)), (4, Some(local)));
    Ok(())
}

#[test]
fn r6_a_hundred_short_lived_projectiles_never_silence_the_hosts_avatar() -> Outcome {
    let (mut sim, [shooter]) = game(slow().loss(0.05));
    let (avatar, mut shots, mut flown) = (sim.world_mut().spawn(ball(0))?, Vec::new(), 0);
    sim.settle();
    for tick in 1..=400 {
        sim.world_mut().set(avatar, ball(tick))?;
        if tick % 3 == 0 && tick <= 300 {
            shots.push((sim.offer(shooter, ball(0)), tick));
        }
        for (shot, fired) in &shots {
            sim.at(shooter).set(*shot, ball(tick - fired))?;
        }
        for (shot, _) in shots.extract_if(.., |shot| tick - shot.1 >= 20) {
            sim.client_mut(shooter).request_despawn(shot)?;
        }
        for request in sim.requests() {
            flown += i32::from(request.kind == RequestKind::Despawn && sim.world().get(request.entity) == Ok(ball(20)));
            sim.server_mut().accept(request.id)?;
            if request.kind == RequestKind::Spawn {
                sim.server_mut().set_authority(request.entity, Some(shooter))?;
                sim.server_mut().auto_accept(request.entity, true)?;
            }
        }
        sim.step();
        assert!(tick - sim.read(shooter, avatar, Ball::X) <= 5, "the avatar stalled at tick {tick}");
    }
    assert_eq!((flown, sim.at(shooter).iter::<Ball>().count(), sim.refusals(shooter)), (100, 1, vec![]));
    Ok(())
}

#[test]
fn c7_a_maker_with_authority_takes_an_amendment_to_the_default_of_a_field_for_all_but_the_owner() -> Outcome {
    for (is_successor, wait) in [(true, 0), (true, 30), (false, 0), (false, 30)] {
        let (mut sim, [maker]) = game(slow());
        sim.server_mut().set_successor(is_successor.then_some(maker))?;
        let entity = sim.offer(maker, Aim { angle: 7, cheats: 0 });
        let request = sim.request();
        sim.server_mut().accept(request.id)?;
        sim.server_mut().set_authority(entity, Some(maker))?;
        sim.run(wait);
        assert_eq!(sim.read(maker, entity, Aim::ANGLE), 7);
        sim.world_mut().set_field(entity, Aim::ANGLE, 0)?;
        sim.rest();
        assert_eq!((sim.read(maker, entity, Aim::ANGLE), sim.client(maker).has_authority(entity)), (0, true));
    }
    Ok(())
}
