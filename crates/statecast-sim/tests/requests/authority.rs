//! Authority as it changes hands.

use statecast::{ClientEvent, Refusal, RequestKind, Role, ServerSettings, Spectate, Visibility, WorldEvent};
use statecast_sim::Direction;

use crate::support::*;

#[test]
fn l16_authority_is_asked_for_and_granted_or_refused_and_everyone_is_told() -> Outcome {
    let (mut sim, [asker, other]) = game(rough());
    let entity = sim.world_mut().spawn(ball(0))?;
    sim.settle();
    sim.client_mut(asker).request_authority(entity)?;
    let request = sim.request();
    sim.server_mut().refuse(request.id, "too far")?;
    sim.rest();
    assert_eq!(sim.refusals(asker), [(RequestKind::Authority, Refusal::Declined("too far".into()))]);
    assert!(!sim.client(asker).has_authority(entity));

    sim.clear_logs();
    sim.client_mut(asker).request_authority(entity)?;
    sim.accept_all();
    let [ClientEvent::World(change), ClientEvent::AuthorityGained { .. }, ClientEvent::Accepted { .. }] =
        sim.events(asker)
    else {
        panic!("{:?}", sim.events(asker));
    };
    assert!(
        matches!(change, WorldEvent::AuthorityChanged { old: None, new, .. } if *new == sim.client(asker).controller())
    );
    assert_eq!(sim.world_events(other, entity), std::slice::from_ref(change));
    assert_eq!(
        [asker, other].map(|client| sim.client(client).role(entity)),
        [Some(Role::Authority), Some(Role::Simulated)]
    );
    assert_eq!((sim.server().authority(entity), sim.world().owning_client(entity)), (Some(asker), None));
    Ok(())
}

#[test]
fn l9_c7_one_client_writes_and_anothers_write_is_an_error() {
    let (mut sim, [holder, other]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    assert_says(sim.at(other).set(entity, ball(1)), "another client has authority over entity");
    assert_says(sim.client_mut(other).release_authority(entity), "does not have authority");
}

#[test]
fn authority_is_given_back_after_the_last_writes_which_are_never_undone() -> Outcome {
    let (mut sim, [holder]) = game(rough());
    let entity = sim.lend(holder, ball(0));
    sim.server_mut().auto_accept(entity, true)?;
    sim.at(holder).set(entity, ball(5))?;
    sim.client_mut(holder).release_authority(entity)?;
    assert_says(sim.at(holder).set(entity, ball(6)), "the server has authority");
    for _ in 0..90 {
        sim.step();
        assert_eq!(sim.read(holder, entity, Ball::X), 5);
    }
    assert_eq!((sim.world().get(entity), sim.server().authority(entity)), (Ok(ball(5)), None));
    assert_eq!(sim.authorities(holder), [false]);
    Ok(())
}

#[test]
fn giving_authority_back_waits_for_the_verdicts_on_the_writes_before_it() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    sim.at(holder).set(entity, ball(5))?;
    sim.client_mut(holder).release_authority(entity)?;
    let request = sim.request();
    sim.run(10);
    sim.server_mut().accept(request.id)?;
    sim.rest();
    assert_eq!((sim.read(holder, entity, Ball::X), sim.server().authority(entity)), (5, None));
    Ok(())
}

#[test]
fn c7_writes_under_an_authority_since_lost_are_ignored_even_if_it_was_granted_again() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    sim.server_mut().auto_accept(entity, true)?;
    sim.hold(holder, Direction::ToServer);
    sim.at(holder).set(entity, ball(5))?;
    sim.run(5);
    [None, Some(holder)].into_iter().try_for_each(|to| sim.server_mut().set_authority(entity, to))?;
    sim.run(5);
    sim.release(holder, Direction::ToServer);
    sim.rest();
    assert_eq!((sim.world().get(entity), sim.read(holder, entity, Ball::X)), (Ok(ball(0)), 0));
    assert_eq!(sim.refusals(holder), [(RequestKind::Change, Refusal::NoAuthority)]);
    assert_eq!(sim.authorities(holder), [false, true]);
    Ok(())
}

#[test]
fn c7_a_change_that_waited_while_authority_was_taken_cannot_be_accepted() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    sim.at(holder).set(entity, ball(5))?;
    let request = sim.request();
    sim.server_mut().set_authority(entity, None)?;
    assert_says(sim.server_mut().accept(request.id), "does not have authority");
    sim.rest();
    assert_eq!((sim.world().get(entity), sim.read(holder, entity, Ball::X)), (Ok(ball(0)), 0));
    Ok(())
}

#[test]
fn c7_a_holder_ends_with_the_servers_values_when_a_removal_is_accepted_after_the_adding_that_followed_it() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(5));
    sim.at(holder).remove::<Ball>(entity)?;
    let removal = sim.request();
    sim.at(holder).insert(entity, Ball { x: 0, spin: 2 })?;
    let adding = sim.request();
    sim.server_mut().accept(adding.id)?;
    sim.step();
    sim.server_mut().accept(removal.id)?;
    sim.rest();
    assert_eq!(sim.client(holder).world().get::<Ball>(entity), sim.world().get(entity));
    assert_eq!(sim.read(holder, entity, Ball::SPIN), 2);
    Ok(())
}

#[test]
fn c7_a_holder_ends_with_the_servers_values_when_a_write_is_accepted_before_the_adding_of_its_component() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(5));
    sim.at(holder).insert(entity, Sign::default())?;
    let adding = sim.request();
    sim.at(holder).set_field(entity, Sign::TEXT, "mine".into())?;
    let write = sim.request();
    sim.server_mut().accept(write.id)?;
    sim.step();
    sim.server_mut().accept(adding.id)?;
    sim.rest();
    assert_eq!(sim.read(holder, entity, Sign::TEXT), sim.world().get_field(entity, Sign::TEXT)?);
    Ok(())
}

#[test]
fn granting_authority_to_its_holder_changes_nothing() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    sim.server_mut().auto_accept(entity, true)?;
    for x in 1..=30 {
        sim.server_mut().set_authority(entity, Some(holder))?;
        sim.at(holder).set(entity, ball(x))?;
        sim.step();
    }
    sim.client_mut(holder).request_authority(entity)?;
    sim.rest();
    assert_eq!((sim.authorities(holder), sim.refusals(holder), sim.server_events()), (vec![], vec![], &[][..]));
    assert_eq!(sim.world().get(entity), Ok(ball(30)));
    Ok(())
}

#[test]
fn authority_returns_to_the_server_when_its_holder_leaves() {
    let (mut sim, [holder, other]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    sim.client_mut(holder).disconnect("bye");
    sim.rest();
    assert_eq!((sim.server().authority(entity), sim.at(other).authority(entity)), (None, None));
    assert!(sim.at(other).contains(entity));
    assert_eq!(sim.authorities(holder), [false]);
}

#[test]
fn a_holder_that_loses_sight_of_its_entity_writes_again_when_it_is_back() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    for (visibility, x) in [(Visibility::Hidden, 1), (Visibility::Always, 2)] {
        sim.server_mut().set_visibility(entity, visibility)?;
        sim.settle();
        _ = sim.at(holder).set(entity, ball(x));
        sim.accept_all();
    }
    assert_eq!((sim.authorities(holder), sim.world().get(entity)), (vec![false, true], Ok(ball(2))));
    Ok(())
}

#[test]
fn r17_every_peer_follows_each_new_holder_within_a_few_round_trips_however_long_the_last_held_it() -> Outcome {
    let (mut sim, clients) = game_with::<3>(ServerSettings::default(), slow().loss(0.05), 4);
    let entity = sim.lend(clients[0], ball(0));
    sim.server_mut().auto_accept(entity, true)?;
    for (turn, ticks) in [3000, 40, 40, 2000, 40, 40].into_iter().enumerate() {
        let (holder, spin) = (clients[turn % 3], turn as i32);
        sim.server_mut().set_authority(entity, Some(holder))?;
        let mut last = sim.world().get_field(entity, Ball::X)?;
        for tick in 0..ticks {
            // Everyone who believes that it has authority writes, the last holder included.
            for (index, client) in clients.into_iter().enumerate() {
                let spin = if index == turn % 3 { spin } else { -1 };
                _ = sim.at(client).update(entity, |ball: &mut Ball| *ball = Ball { x: ball.x + 1, spin });
            }
            sim.step();
            let now: Ball = sim.world().get(entity)?;
            assert!(now.x >= std::mem::replace(&mut last, now.x) && now.spin >= 0, "a former holder's write was used");
            if tick >= 15 {
                assert!(
                    clients.iter().all(|client| sim.read(*client, entity, Ball::SPIN) == spin),
                    "turn {turn}, tick {tick}"
                );
            }
        }
        assert!(clients.iter().all(|client| (sim.read(*client, entity, Ball::X) - last).abs() < 12));
    }
    Ok(())
}

#[test]
fn a_client_may_ask_to_despawn_only_what_it_owns_or_holds() -> Outcome {
    let (mut sim, [holder, other]) = game(slow());
    let (entity, controller) = (sim.lend(holder, ball(0)), sim.client(other).controller().unwrap());
    sim.client_mut(other).request_despawn(entity)?;
    sim.client_mut(other).request_despawn(controller)?;
    assert!(sim.accept_all().is_empty());
    let reasons: Vec<_> = sim.refusals(other).into_iter().map(|refusal| refusal.1).collect();
    assert_eq!(reasons, [Refusal::NoAuthority, Refusal::NotAllowed("that is a controller".into())]);
    sim.client_mut(holder).request_despawn(entity)?;
    assert_eq!(sim.accept_all().len(), 1);
    assert!(!sim.world().contains(entity) && !sim.at(holder).contains(entity));
    Ok(())
}

#[test]
fn c3_a_hidden_entity_is_refused_as_one_that_is_gone_and_a_spectator_cannot_ask() -> Outcome {
    let (mut sim, [asker, watcher]) = game(slow());
    let [hidden, gone, shown] = [(); 3].map(|()| sim.world_mut().spawn(ball(0)).unwrap());
    sim.server_mut().spectate(watcher, Some(Spectate::Public(asker)))?;
    sim.settle();
    sim.server_mut().set_visibility(hidden, Visibility::Hidden)?;
    sim.world_mut().despawn(gone)?;
    [hidden, gone].into_iter().try_for_each(|entity| sim.client_mut(asker).request_authority(entity).map(drop))?;
    sim.client_mut(watcher).request_authority(shown)?;
    assert!(sim.accept_all().is_empty());
    assert_eq!(sim.refusals(asker), vec![(RequestKind::Authority, Refusal::NoEntity); 2]);
    assert!(matches!(&sim.refusals(watcher)[..], [(_, Refusal::NotAllowed(_))]));
    Ok(())
}

#[test]
fn c7_tearing_an_entity_off_ends_a_clients_authority_over_it() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(1));
    sim.server_mut().tear_off(entity)?;
    sim.rest();
    assert_eq!([sim.world(), sim.client(holder).world()].map(|world| world.authority(entity)), [None, None]);
    assert_eq!(sim.authorities(holder), [false]);
    Ok(())
}

#[test]
fn c7_no_client_gets_authority_over_an_entity_from_the_moment_that_it_is_torn_off() -> Outcome {
    let (mut sim, [asker]) = game(slow());
    let entity = sim.world_mut().spawn(ball(1))?;
    sim.settle();
    sim.client_mut(asker).request_authority(entity)?;
    let request = sim.request();
    sim.server_mut().tear_off(entity)?;
    assert!(
        sim.server_mut().set_authority(entity, Some(asker)).is_err_and(|error| error.to_string().contains("torn off"))
    );
    assert!(sim.server_mut().accept(request.id).is_err());
    sim.rest();
    assert_eq!(sim.refusals(asker), [(RequestKind::Authority, Refusal::NoEntity)]);
    Ok(())
}
