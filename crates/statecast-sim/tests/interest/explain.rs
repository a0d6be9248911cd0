//! The server says why.

use statecast::{Audience, Forced, ServerSettings, Spectate, Viewpoint, Visibility};
use statecast_sim::Direction;

use crate::support::*;

#[test]
fn explain_names_the_rule_that_keeps_an_entity_from_a_client() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let entity = sim.spawn(Body { position: [200.0, 0.0, 0.0] });
    sim.give(entity, bob);
    let rules = [
        (Visibility::Hidden, "it is hidden"),
        (Visibility::OwnerOnly, "it is for its owner only, and client 2 owns it"),
        (Visibility::Clients(vec![bob]), "it is classified to client 2"),
        (Visibility::Group("red".into()), "it is for group \"red\", which the client is not in"),
        (Visibility::AsOwner, "it does not see its owner"),
        (Visibility::Rule, "the game's rule has not approved it"),
        (Visibility::Distance, "the client has no viewpoint: give it a pawn with a position"),
    ];
    for (rule, why) in rules {
        sim.server_mut().set_visibility(entity, rule)?;
        sim.step();
        assert_says(sim.server().explain(ann, entity), &format!("Client 1 does not see entity {entity}: "));
        assert_says(sim.server().explain(ann, entity), why);
    }
    sim.pawn_at(ann, [0.0; 3]);
    sim.step();
    assert_says(sim.server().explain(ann, entity), "it is 200.00 from the nearest viewpoint, and the radius is 150");
    sim.server_mut().force_visibility(entity, ann, Some(Forced::On))?;
    assert_says(sim.server().explain(ann, entity), "from the next tick: it is forced on for this client");
    let cave = sim.spawn_as(Visibility::Hidden, ());
    sim.world_mut().set_parent(entity, Some(cave))?;
    sim.step();
    assert_says(sim.server().explain(ann, entity), &format!("it does not see its parent, entity {cave}"));
    sim.server_mut().spectate(ann, Some(Spectate::Public(bob)))?;
    assert_says(sim.server().explain(ann, entity), "It spectates client 2.");
    Ok(())
}

#[test]
fn explain_names_the_viewpoint_that_sees_the_entity_and_not_a_nearer_one_that_does_not() -> Outcome {
    let (mut sim, [ann]) = game();
    let deer = sim.place([100.0, 0.0, 0.0]);
    let (candle, tower) = (Viewpoint::at([0.0; 3]).radius(10.0), Viewpoint::at([500.0, 0.0, 0.0]).radius(1000.0));
    sim.server_mut().set_viewpoints(ann, &[candle, tower])?;
    sim.step();
    assert_says(sim.server().explain(ann, deer), "400.00");
    assert_says(sim.server().explain(ann, deer), "the radius is 1000");
    Ok(())
}

#[test]
fn explain_goes_through_the_fields() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let chest = sim.spawn(Chest::default());
    sim.give(chest, bob);
    sim.server_mut().set_audience(chest, Chest::LABEL, Audience::Clients(vec![ann]))?;
    sim.settle();
    let text = sim.server().explain(ann, chest);
    assert_says(&text, "Chest.label: sent; it is for client 1.");
    assert_says(&text, "Chest.gold: not sent, so it reads the default; it is for the owner (client 2).");
    Ok(())
}

#[test]
fn explain_says_when_an_entity_was_last_sent_and_what_holds_it_back() -> Outcome {
    let (mut sim, [ann]) = game();
    let chest = sim.spawn(Chest::default());
    sim.run(5);
    sim.block(ann, Direction::ToServer);
    let tick = sim.server().current_tick();
    sim.write(chest, Chest::LABEL, 1);
    sim.step();
    assert_says(sim.server().explain(ann, chest), &format!("last sent at tick {tick}, which is not yet acknowledged"));
    sim.release(ann, Direction::ToServer);
    sim.run(60);
    assert_says(sim.server().explain(ann, chest), &format!("at tick {tick}"));

    sim.server_mut().set_send_rate(chest, Some(0.1))?;
    sim.write(chest, Chest::LABEL, 2);
    sim.step();
    assert_says(sim.server().explain(ann, chest), "Its send rate holds a change until tick 300.");
    Ok(())
}

#[test]
fn explain_says_that_an_entity_waits_for_the_budget() {
    let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(1000)), clean(), 1);
    let chests: Vec<_> = (0..500).map(|n| sim.spawn(Chest { label: noise(n), gold: 0 })).collect();
    sim.run(3);
    let text = sim.server().explain(ann, *chests.iter().find(|chest| !sim.sees(ann, **chest)).unwrap());
    assert_says(&text, "It has not reached the client yet.");
    assert_says(&text, "waits for room in the client's budget");
}

#[test]
fn explain_answers_for_an_entity_or_a_client_that_is_gone() -> Outcome {
    let (mut sim, [ann]) = game();
    let rock = sim.spawn(());
    sim.world_mut().despawn(rock)?;
    assert_says(sim.server().explain(ann, rock), "despawned");
    sim.server_mut().kick(ann, "bedtime");
    assert_says(sim.server().explain(ann, rock), "client 1 is not connected");
    Ok(())
}
