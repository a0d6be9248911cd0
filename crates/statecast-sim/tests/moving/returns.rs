//! Entities that are withdrawn, and imported again.

use statecast::{Call, ClientEvent, Departure, ServerEvent, Visibility, WorldEvent};
use statecast_sim::{Direction, LinkSettings};

use crate::support::*;

#[test]
fn c4_an_entity_that_comes_back_disappears_as_moved_and_then_appears_whole() -> Outcome {
    for (seed, wait) in (0..24).zip([0, 1, 3, 40].into_iter().cycle()) {
        let (mut sim, client) = game(rough(), seed);
        let [hero, sword] = [1, 2].map(|x| sim.world_mut().spawn((Ball(x), chest(5))).unwrap());
        sim.world_mut().set_parent(sword, Some(hero))?;
        sim.server_mut().possess(client, hero)?;
        sim.converge();

        sim.world_mut().set(hero, Ball(9))?;
        let all = sim.server().belongings(&[hero, hero]);
        assert_eq!(all, [hero, sword]);
        let snapshot = sim.server().export(&all);
        sim.server_mut().withdraw(&all)?;
        sim.run(wait);
        sim.server_mut().import(&snapshot, None)?;
        sim.converge();

        assert_eq!([hero, sword].map(|it| lives(&sim, client, it)), [[None, Some(Departure::Moved), None]; 2]);
        let world = sim.client(client).world();
        assert_eq!((world.get(hero)?, world.get(hero)?, world.get(sword)?), (Ball(9), chest(5), chest(0)));
        assert_eq!(world.parent(sword), Some(hero));
    }
    Ok(())
}

#[test]
fn c4_the_servers_own_game_hears_of_both_lives_in_turn_within_one_tick() -> Outcome {
    let (mut sim, _) = game(slow(), 1);
    let ball = sim.world_mut().spawn(Ball(1))?;
    sim.converge();
    sim.clear_logs();
    let snapshot = sim.server().export(&[ball]);
    sim.server_mut().withdraw(&[ball]).and(sim.server_mut().import(&snapshot, None))?;
    sim.step();
    let is_in_turn = matches!(
        sim.server_events(),
        [
            ServerEvent::World(WorldEvent::Disappeared { reason: Departure::Moved, .. }),
            ServerEvent::World(WorldEvent::Appeared { .. })
        ]
    );
    assert!(is_in_turn, "{:?}", sim.server_events());
    sim.run(60);
    assert_eq!(sim.world().get(ball), Ok(Ball(1)), "the reuse of its old slot leaves it alone");
    Ok(())
}

#[test]
fn c4_a_client_is_sent_no_later_life_until_it_has_acknowledged_the_end_of_the_first() -> Outcome {
    let (mut sim, client) = game(LinkSettings::default(), 1);
    let ball = sim.world_mut().spawn(Ball(1))?;
    sim.converge();
    sim.hold(client, Direction::ToClient);
    let snapshot = sim.server().export(&[ball]);
    sim.server_mut().withdraw(&[ball]).and(sim.server_mut().import(&snapshot, None))?;
    sim.run(5);
    assert_eq!(sim.server().earlier_lives(client), [(ball, Departure::Moved)].into());
    assert!(sim.server().explain(client, ball).contains("it is back"));

    // Not even one that lives within a tick, for the sake of a call.
    sim.server_mut().withdraw(&[ball]).and(sim.server_mut().import(&snapshot, None))?;
    sim.server_mut().call_on(ball, &Flash)?;
    sim.world_mut().despawn(ball)?;
    sim.run(5);
    sim.take_held(client, Direction::ToClient);
    sim.release(client, Direction::ToClient);
    sim.converge();
    assert_eq!(lives(&sim, client, ball), [None, Some(Departure::Moved)]);
    Ok(())
}

#[test]
fn c4_an_entity_that_was_despawned_and_is_imported_has_one_life_at_a_time_too() -> Outcome {
    let mut sim = statecast_sim::Sim::new(1);
    sim.world_mut().add_call(Flash::definition())?;
    let (ball, client) = (sim.world_mut().spawn(Ball(1))?, sim.join(slow()));
    sim.settle();
    let snapshot = sim.server().export(&[ball]);
    sim.server_mut().call_on(ball, &Flash)?;
    sim.world_mut().despawn(ball).and(sim.server_mut().import(&snapshot, None))?;
    sim.run(60);
    assert_eq!(lives(&sim, client, ball), [None, Some(Departure::Despawned), None]);
    Ok(())
}

#[test]
fn c3_a_client_may_hold_an_earlier_life_that_was_over_between_two_ticks() -> Outcome {
    for (lived, wait) in [(0, 0), (0, 1), (5, 0)] {
        let (mut sim, client) = game(slow(), 1);
        sim.converge();
        let ball = sim.world_mut().spawn(Ball(1))?;
        sim.run(lived);
        sim.world_mut().set(ball, Ball(2)).and(sim.server_mut().call_on(ball, &Flash))?;
        let snapshot = sim.server().export(&[ball]);
        sim.server_mut().withdraw(&[ball])?;
        sim.run(wait);
        sim.server_mut().import(&snapshot, None)?;
        sim.converge();
        assert_eq!(sim.client(client).world().get(ball), Ok(Ball(2)));
    }
    Ok(())
}

#[test]
fn c3_an_entity_may_live_for_one_call_at_a_time_again_and_again() -> Outcome {
    for seed in 0..10 {
        let ((mut sim, client), mut home) = (game(rough(), seed), server(2));
        let ball = home.world_mut().spawn(Ball(1))?;
        for _ in 0..150 {
            // Other traffic, whose loss keeps the client's complete tick behind.
            sim.world_mut().spawn(())?;
            sim.server_mut().import(&home.snapshot(), None).and(sim.server_mut().call_on(ball, &Flash))?;
            sim.server_mut().withdraw(&[ball])?;
            sim.step();
        }
        sim.converge();
        assert!(lives(&sim, client, ball).len() > 2);
    }
    Ok(())
}

#[test]
#[should_panic(expected = "its id is back after Despawned")]
fn c5_the_checker_catches_an_id_that_is_back_without_having_been_withdrawn() {
    let (mut sim, _) = game(slow(), 1);
    let ball = sim.world_mut().spawn(Ball(1)).unwrap();
    sim.converge();
    let snapshot = sim.server().export(&[ball]);
    sim.world_mut().despawn(ball).and(sim.server_mut().import(&snapshot, None)).unwrap();
    sim.converge();
}

#[test]
fn c5_a_child_that_is_not_withdrawn_is_despawned_and_a_clients_controller_cannot_go() -> Outcome {
    let (mut sim, client) = game(slow(), 1);
    let [cart, wheel] = [1, 2].map(|x| sim.world_mut().spawn(Ball(x)).unwrap());
    sim.world_mut().set_parent(wheel, Some(cart))?;
    sim.converge();
    let controller = sim.server().controller(client).unwrap();
    assert_says(sim.server_mut().withdraw(&[cart, controller]), "send the client away first");
    sim.server_mut().withdraw(&[cart])?;
    sim.converge();
    assert_eq!([cart, wheel].map(|it| lives(&sim, client, it)[1]), [Departure::Moved, Departure::Despawned].map(Some));
    Ok(())
}

#[test]
fn c3_what_was_hidden_is_hidden_when_it_is_back() -> Outcome {
    let (mut sim, client) = game(slow(), 1);
    let trap = sim.world_mut().spawn(Ball(1))?;
    sim.server_mut().set_visibility(trap, Visibility::Group("thieves".into()))?;
    let snapshot = sim.server().export(&[trap]).pruned()?;
    sim.server_mut().withdraw(&[trap]).and(sim.server_mut().import(&snapshot, None))?;
    sim.converge();
    assert_eq!(lives(&sim, client, trap), []);
    sim.server_mut().join_group(client, "thieves")?;
    sim.converge();
    assert_eq!(lives(&sim, client, trap), [None]);
    Ok(())
}

#[test]
fn c7_a_write_under_an_authority_of_an_earlier_life_is_ignored() -> Outcome {
    let (mut sim, client) = game(slow(), 1);
    let ball = sim.world_mut().spawn(Ball(1))?;
    sim.server_mut().set_authority(ball, Some(client))?;
    sim.converge();
    sim.client_mut(client).world_mut().set(ball, Ball(2))?;
    let snapshot = sim.server().export(&[ball]);
    sim.server_mut().withdraw(&[ball]).and(sim.server_mut().import(&snapshot, None))?;
    sim.server_mut().set_authority(ball, Some(client)).and(sim.server_mut().auto_accept(ball, true))?;
    sim.run(60);
    assert_eq!((sim.world().get(ball)?, sim.client(client).world().get(ball)?), (Ball(1), Ball(1)));
    assert!(sim.client(client).has_authority(ball));
    Ok(())
}

#[test]
fn c6_a_last_call_on_an_entity_that_is_back_runs_on_a_client_that_has_just_let_go_of_its_earlier_life() -> Outcome {
    let (mut sim, client) = game(LinkSettings::default(), 1);
    let ball = sim.world_mut().spawn(Ball(1))?;
    sim.converge();
    let snapshot = sim.server().export(&[ball]);
    sim.server_mut().withdraw(&[ball]).and(sim.server_mut().import(&snapshot, None))?;
    // Long enough for the earlier life's slot to be freed as soon as the client lets go of it.
    sim.hold(client, Direction::ToServer);
    sim.run(80);
    sim.release(client, Direction::ToServer);
    sim.run_until(|sim| sim.server().earlier_lives(client).is_empty());
    sim.server_mut().call_on(ball, &Flash).and(sim.world_mut().despawn(ball))?;
    sim.run(10);
    assert_eq!(sim.events(client).iter().filter(|event| matches!(event, ClientEvent::Call(_))).count(), 1);
    Ok(())
}

#[test]
fn c6_a_call_on_an_entity_that_is_back_and_torn_off_at_once_runs_on_a_client_that_never_saw_it() -> Outcome {
    let (mut sim, client) = game(LinkSettings::default(), 1);
    sim.converge();
    let ball = sim.world_mut().spawn(Ball(1))?;
    let (snapshot, server) = (sim.server().export(&[ball]), sim.server_mut());
    server.withdraw(&[ball]).and(server.import(&snapshot, None))?;
    server.call_on(ball, &Flash).and(server.tear_off(ball))?;
    sim.run(10);
    assert_eq!(sim.events(client).iter().filter(|event| matches!(event, ClientEvent::Call(_))).count(), 1);
    Ok(())
}

#[test]
fn c6_a_call_on_a_life_of_one_tick_arrives_even_if_that_has_the_slot_of_an_earlier_life() -> Outcome {
    // On one of these ticks the first life's slot has only just been freed.
    for wait in 0..20 {
        let (mut sim, quick) = game(LinkSettings::default(), 1);
        let (lagging, ball) = (sim.join(LinkSettings::default()), sim.world_mut().spawn(Ball(1))?);
        sim.converge();
        let snapshot = sim.server().export(&[ball]);
        sim.server_mut().withdraw(&[ball]).and(sim.server_mut().import(&snapshot, None))?;
        sim.run(4);
        sim.hold(lagging, Direction::ToServer);
        sim.server_mut().withdraw(&[ball])?;
        sim.run(3 + wait);
        sim.server_mut().import(&snapshot, None).and(sim.server_mut().call_on(ball, &Flash))?;
        sim.world_mut().despawn(ball)?;
        sim.run(5);
        assert!(sim.events(quick).iter().any(|event| matches!(event, ClientEvent::Call(_))), "after {wait} ticks");
    }
    Ok(())
}
