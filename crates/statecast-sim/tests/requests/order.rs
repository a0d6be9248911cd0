//! How calls wait for the requests that were made before them.

use statecast::{Call, ClientEvent, DropReason, ServerEvent, ServerSettings};
use statecast_sim::Sim;

use crate::support::*;

fn calls(sim: &Sim) -> Vec<String> {
    let name =
        |event: &ServerEvent| if let ServerEvent::Call(call) = event { Some(call.name.to_string()) } else { None };
    sim.server_events().iter().filter_map(name).collect()
}

#[test]
fn c6_a_call_on_any_channel_runs_after_the_writes_to_the_entity_that_it_names() -> Outcome {
    for seed in 0..20 {
        let (mut sim, [holder]) = game_with(ServerSettings::default(), rough(), seed);
        let entity = sim.lend(holder, Sign::default());
        sim.server_mut().auto_accept(entity, true)?;
        sim.at(holder).set_field(entity, Sign::TEXT, "x".repeat(5000))?;
        sim.client_mut(holder).call(&Shout(entity))?;
        sim.validate(
            move |_, world| {
                if world.get::<Sign>(entity).unwrap().text.is_empty() { Err("early".into()) } else { Ok(()) }
            },
        );
        sim.run(300);
        assert_eq!(calls(&sim), ["Shout"]);
    }
    Ok(())
}

#[test]
fn c6_a_call_on_an_entity_waits_for_the_verdict_on_its_spawn_and_holds_up_only_its_own_channel() -> Outcome {
    let (mut sim, [maker]) = game(slow());
    let (entity, controller) = (sim.offer(maker, ball(0)), sim.client(maker).controller().unwrap());
    sim.client_mut(maker).call_on(entity, &Kick(entity))?;
    sim.client_mut(maker).call(&Kick(controller))?;
    sim.client_mut(maker).call(&Shout(controller))?;
    sim.run(30);
    assert_eq!(calls(&sim), ["Shout"]);
    let request = sim.request();
    sim.server_mut().accept(request.id)?;
    sim.step();
    assert_eq!(calls(&sim), ["Kick", "Kick"]);
    Ok(())
}

#[test]
fn c6_a_refused_spawn_releases_the_call_on_it_as_dropped() -> Outcome {
    let (mut sim, [maker]) = game(slow());
    let entity = sim.offer(maker, ball(0));
    sim.client_mut(maker).call_on(entity, &Kick(entity))?;
    let request = sim.request();
    sim.server_mut().refuse(request.id, "no")?;
    sim.rest();
    let is_dropped = |event: &ClientEvent| matches!(event, ClientEvent::CallDropped(dropped) if dropped.reason == DropReason::NoEntity);
    assert!(calls(&sim).is_empty() && sim.events(maker).iter().any(is_dropped));
    Ok(())
}

#[test]
fn a_despawn_that_is_asked_for_while_the_spawn_waits_follows_it() -> Outcome {
    let (mut sim, [maker]) = game(slow());
    let entity = sim.offer(maker, ball(0));
    sim.client_mut(maker).request_despawn(entity)?;
    assert_eq!(sim.accept_all().len(), 2);
    assert!(!sim.world().contains(entity) && !sim.at(maker).contains(entity) && sim.refusals(maker).is_empty());
    Ok(())
}

#[test]
fn c6_calls_that_wait_for_a_verdict_when_their_client_leaves_are_dropped_for_that_reason() -> Outcome {
    #[derive(Call)]
    #[net(to = server, open)]
    struct Knock;
    let (mut sim, [holder]) = game(slow());
    sim.world_mut().add_call(Knock::definition())?;
    let door = sim.world_mut().spawn(())?;
    let entity = sim.lend(holder, ball(0));
    sim.at(holder).set(entity, ball(1))?;
    sim.client_mut(holder).call(&Kick(entity)).and(sim.client_mut(holder).call_on(door, &Knock))?;
    sim.run(10);
    sim.client_mut(holder).disconnect("bye");
    sim.run(10);
    let reason = |event: &ServerEvent| match event {
        ServerEvent::CallDropped(dropped) => Some(dropped.reason.clone()),
        _ => None,
    };
    assert_eq!(Vec::from_iter(sim.server_events().iter().filter_map(reason)), vec![DropReason::Disconnected; 2]);
    Ok(())
}
