//! Who may call, how much, and what both sides hear of a call that was stopped.

use std::time::Duration;

use statecast::limits::{MAX_OPEN_CALLS, MAX_UNRELIABLE_CALL};
use statecast::{
    Call, ClientEvent, ClientId, DisconnectReason, DropReason, DynamicCall, EntityId, ErrorKind, IncomingCall, Limit,
    ServerEvent, ServerSettings, To, Value, Visibility, World,
};
use statecast_sim::{Direction, Sim};

use crate::support::*;

#[derive(Call)]
#[net(to = server, unreliable)]
struct Aim(String);

#[derive(Call)]
#[net(to = server)]
struct Dig {
    #[net(range = 1..=3)]
    depth: u8,
    target: EntityId,
    note: String,
}

fn guarded<const N: usize>(settings: ServerSettings) -> (Sim, [ClientId; N]) {
    let (mut sim, clients) = game_with(settings, clean(), 1);
    sim.world_mut().add_call(Aim::definition()).unwrap();
    sim.world_mut().add_call(Dig::definition()).unwrap();
    sim.run(5);
    (sim, clients)
}

/// Puts a client's calls in the server's queue and leaves them there, for the story to poll.
fn queue_calls(sim: &mut Sim, client: ClientId) {
    sim.hold(client, Direction::ToServer);
    sim.step();
    for datagram in sim.take_held(client, Direction::ToServer) {
        sim.server_mut().handle_datagram(client, &datagram);
    }
    sim.release(client, Direction::ToServer);
}

fn limits_passed(sim: &Sim) -> Vec<(ClientId, Limit, u64)> {
    let passed = |event: &ServerEvent| match event {
        ServerEvent::LimitPassed { client, limit, dropped, .. } => Some((*client, *limit, *dropped)),
        _ => None,
    };
    sim.server_events().iter().filter_map(passed).collect()
}

#[test]
fn u10_a_call_on_anothers_entity_is_counted_and_explained_on_both_sides() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let chest = sim.spawn(());
    sim.give(chest, bob);
    sim.settle();
    let id = sim.client_mut(ann).call_on(chest, &Use(0))?;
    sim.run(5);

    let (here, there) = (&sim.drops(ann)[0], &sim.drops_on_server()[0]);
    assert_eq!((here.id, there.client), (Some(id), Some(ann)));
    assert_says(here, &format!("call `Use` on entity {chest} dropped: the caller does not own the entity"));
    assert_says(here, "Make the call on the caller's controller, or declare it `open`");
    assert_says(there, &format!("call `Use` from client {ann} on entity {chest} (owner: client {bob}) dropped"));
    assert_eq!((sim.client(ann).stats().calls_dropped, sim.server().stats(ann).unwrap().calls_dropped), (1, 1));
    Ok(())
}

#[test]
fn u10_an_unreliable_call_on_anothers_entity_is_explained_too() -> Outcome {
    let (mut sim, [ann]) = guarded(ServerSettings::default());
    let turret = sim.spawn(());
    sim.settle();
    sim.client_mut(ann).call_on(turret, &Aim("north".into()))?;
    sim.run(5);
    assert_eq!([sim.drops(ann), sim.drops_on_server()].map(reasons), [[DropReason::NotOwner], [DropReason::NotOwner]]);
    Ok(())
}

#[test]
fn an_open_call_runs_for_any_viewer_and_names_the_true_sender() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let door = sim.spawn(());
    sim.give(door, ann);
    sim.settle();
    sim.client_mut(bob).call_on(door, &Knock)?;
    sim.client_mut(bob).call(&Knock)?;
    sim.run(2);
    let calls: Vec<_> = sim.incoming_on_server().iter().map(|call| (call.sender, call.entity)).collect();
    assert_eq!(calls, [(Some(bob), Some(door)), (Some(bob), sim.server().controller(bob))]);
    Ok(())
}

#[test]
fn c3_a_call_cannot_tell_a_hidden_entity_from_one_that_is_gone() -> Outcome {
    let (mut sim, [ann]) = game();
    let (hidden, gone) = (sim.spawn_as(Visibility::Hidden, ()), sim.spawn(()));
    sim.world_mut().despawn(gone)?;
    sim.settle();
    for entity in [hidden, gone] {
        _ = (sim.client_mut(ann).call_on(entity, &Knock)?, sim.client_mut(ann).call_on(entity, &Use(0))?);
    }
    sim.run(5);
    assert_eq!(reasons(sim.drops(ann)), vec![DropReason::NoEntity; 4]);
    assert_eq!(sim.incoming_on_server(), []);
    Ok(())
}

#[test]
fn c6_a_call_does_not_run_if_the_handler_of_the_one_before_took_its_entity_away() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let sword = sim.spawn(());
    sim.give(sword, ann);
    sim.settle();
    _ = (sim.client_mut(ann).call_on(sword, &Use(1))?, sim.client_mut(ann).call_on(sword, &Use(2))?);
    queue_calls(&mut sim, ann);
    assert!(matches!(sim.server_mut().poll_event(), Some(ServerEvent::Call(call)) if call.get() == Some(Use(1))));
    sim.give(sword, bob);
    sim.run(5);
    assert_eq!((sim.incoming_on_server(), reasons(sim.drops(ann))), (vec![], vec![DropReason::NotOwner]));
    Ok(())
}

#[test]
fn d17_a_hook_checks_reach_and_the_caller_hears_its_words() -> Outcome {
    fn within_reach(call: &IncomingCall, world: &World) -> Result<(), String> {
        let Some(Dig { target, .. }) = call.get() else { return Ok(()) };
        let body = world.get::<Body>(target).map_err(|error| error.to_string())?;
        if body.position[0] <= 64.0 { Ok(()) } else { Err("out of reach".into()) }
    }

    let (mut sim, [ann]) = guarded(ServerSettings::default());
    for target in [sim.place([65.0, 0.0, 0.0]), sim.place([64.0, 0.0, 0.0])] {
        sim.client_mut(ann).call(&Dig { depth: 1, target, note: String::new() })?;
    }
    queue_calls(&mut sim, ann);
    let events: Vec<_> = std::iter::from_fn(|| sim.server_mut().poll_validated(within_reach, |_, _| Ok(()))).collect();
    assert!(matches!(events[..], [ServerEvent::CallDropped(_), ServerEvent::Call(_)]), "{events:?}");
    sim.run(5);
    assert_eq!(reasons(sim.drops(ann)), [DropReason::Refused("out of reach".into())]);
    Ok(())
}

#[test]
fn d17_an_argument_of_the_wrong_type_or_range_is_refused_by_name_before_it_is_sent() {
    let (mut sim, [ann]) = guarded(ServerSettings::default());
    for (depth, kind) in [(Value::from("deep"), ErrorKind::WrongType), (Value::from(4), ErrorKind::OutOfRange)] {
        let call = DynamicCall::new("", "Dig", Value::record([("depth", depth)]));
        let error = sim.client_mut(ann).call(&call).unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_says(&error, "call `Dig`");
        assert_says(&error, "depth");
    }
    sim.run(5);
    assert_eq!(sim.incoming_on_server(), []);
}

#[test]
fn u6_failing_validation_skips_the_call_and_the_handler_may_kick() -> Outcome {
    let (mut sim, [ann]) = game();
    sim.client_mut(ann).call(&Use(9000))?;
    queue_calls(&mut sim, ann);
    let event = sim.server_mut().poll_validated(|_, _| Err("too much".into()), |_, _| Ok(()));
    let Some(ServerEvent::CallDropped(dropped)) = event else { panic!("{event:?}") };
    sim.server_mut().kick(dropped.client.unwrap(), &dropped.to_string());
    sim.run(2);
    let Some(ClientEvent::Disconnected { reason: DisconnectReason::Kicked(why), .. }) = sim.events(ann).last() else {
        panic!("{:?}", sim.events(ann))
    };
    assert_says(why, "the server refused it: too much");
    assert_eq!(sim.incoming_on_server(), []);
    Ok(())
}

#[test]
fn d16_calls_past_the_rate_are_dropped_with_one_event_and_delay_nobody_else() -> Outcome {
    let (mut sim, [ann, bob]) = guarded(ServerSettings::default().call_rate(20.0));
    (0..50).try_for_each(|number| sim.client_mut(ann).call(&Use(number)).map(drop))?;
    sim.client_mut(bob).call(&Use(99))?;
    sim.run(5);
    assert_eq!(sim.ran_on_server::<Use>(), (0..20).chain([99]).map(Use).collect::<Vec<_>>());
    assert_eq!(limits_passed(&sim), [(ann, Limit::CallRate, 30)]);
    assert_eq!(reasons(sim.drops(ann)), vec![DropReason::TooFast; 30]);
    assert_eq!(sim.server().stats(ann).unwrap().calls_dropped, 30);

    sim.run_for(Duration::from_secs(1));
    sim.clear_logs();
    (0..20).try_for_each(|number| sim.client_mut(ann).call(&Use(number)).map(drop))?;
    sim.run(5);
    assert_eq!(sim.ran_on_server::<Use>().len(), 20);

    sim.run(10);
    sim.clear_logs();
    (0..20).try_for_each(|number| sim.client_mut(ann).call(&Use(number)).map(drop))?;
    sim.run(5);
    let earned = sim.ran_on_server::<Use>().len();
    assert!((9..=10).contains(&earned), "{earned} in half a second");
    Ok(())
}

#[test]
fn d16_unreliable_calls_past_the_rate_are_all_counted_and_reported_together() -> Outcome {
    let (mut sim, [ann]) = guarded(ServerSettings::default().call_rate(20.0));
    (0..50).try_for_each(|_| sim.client_mut(ann).call(&Aim(String::new())).map(drop))?;
    sim.run(5);
    assert_eq!(limits_passed(&sim), [(ann, Limit::CallRate, 30)]);
    assert_eq!((reasons(sim.drops(ann)), sim.client(ann).stats().calls_dropped), (vec![DropReason::TooFast], 30));
    Ok(())
}

#[test]
fn d16_calls_past_the_queue_are_dropped_with_one_event() -> Outcome {
    let (mut sim, [ann]) = guarded(ServerSettings::default().call_queue(20));
    (0..50).try_for_each(|number| sim.client_mut(ann).call(&Use(number)).map(drop))?;
    queue_calls(&mut sim, ann);
    sim.run(5);
    assert_eq!(sim.ran_on_server::<Use>(), (0..20).map(Use).collect::<Vec<_>>());
    assert_eq!(limits_passed(&sim), [(ann, Limit::CallQueue, 30)]);
    assert_eq!(reasons(sim.drops(ann)), vec![DropReason::QueueFull; 30]);
    Ok(())
}

#[test]
fn a_call_that_is_too_large_is_an_error_that_names_the_limit() {
    let (mut sim, [ann]) = guarded(ServerSettings::default().max_call_size(1000));
    let dig = Dig { depth: 1, target: EntityId::NONE, note: "x".repeat(1001) };
    assert_says(sim.client_mut(ann).call(&dig).unwrap_err(), "the server's `max_call_size` is 1000");
    let aim = Aim("x".repeat(MAX_UNRELIABLE_CALL + 1));
    assert_says(sim.client_mut(ann).call(&aim).unwrap_err(), "it must be reliable");
}

#[test]
fn c9_each_side_keeps_a_bounded_number_of_calls_for_a_peer_that_does_not_answer() -> Outcome {
    let (mut sim, [ann]) = game();
    sim.block(ann, Direction::ToClient);
    for _ in 0..MAX_OPEN_CALLS {
        _ = (sim.client_mut(ann).call(&Use(0))?, sim.server_mut().call(To::All, &News(0))?);
    }
    assert_says(sim.client_mut(ann).call(&Use(0)).unwrap_err(), "too many calls were waiting");
    let last = sim.server_mut().call(To::All, &News(0))?;
    sim.step();
    let drops: Vec<_> = sim.drops_on_server().into_iter().map(|dropped| (dropped.id, dropped.reason)).collect();
    assert_eq!(drops, [(Some(last), DropReason::QueueFull)]);
    Ok(())
}

#[test]
fn u6_a_games_validation_hook_can_be_tested_on_the_simulator() -> Outcome {
    let (mut sim, [ann]) = guarded(ServerSettings::default());
    sim.validate(
        |call, _| if call.get::<Use>().is_some_and(|call| call.0 > 1) { Err("too far".into()) } else { Ok(()) },
    );
    sim.client_mut(ann).call(&Use(1))?;
    sim.client_mut(ann).call(&Use(2))?;
    sim.run(10);
    assert_eq!(sim.ran_on_server::<Use>().len(), 1);
    assert_eq!(reasons(sim.drops(ann)), [DropReason::Refused("too far".into())]);
    Ok(())
}
