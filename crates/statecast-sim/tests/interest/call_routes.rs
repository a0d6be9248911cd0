//! Where a call runs, and what it can carry.

use std::collections::BTreeMap;
use std::time::Duration;

use statecast::{
    Call, CallDef, CallId, ClientEvent, ClientId, DropReason, DynamicCall, EntityId, ErrorKind, Replicate, Route,
    ServerEvent, To, Type, Value, Visibility,
};
use statecast_sim::Sim;

use crate::support::*;

const SERVER: &str = "server";
const ANN: &str = "ann";
const BOB: &str = "bob";

/// Makes a call of each route on an entity that Ann and Bob see and Cat does not. Returns where each ran.
fn routes(caller: &str, owner: &str) -> Outcome<[Vec<&'static str>; 3]> {
    let (mut sim, [ann, bob, cat]) = game();
    let entity = sim.spawn_as(Visibility::Clients(vec![ann, bob]), ());
    if owner != SERVER {
        sim.give(entity, if owner == ANN { ann } else { bob });
    }
    sim.settle();
    if caller == SERVER {
        let server = sim.server_mut();
        _ = (server.call_on(entity, &Use(0))?, server.call_on(entity, &Hint(0))?, server.call_on(entity, &Bang(0))?);
    } else {
        let client = sim.client_mut(ann);
        _ = (client.call_on(entity, &Use(0))?, client.call_on(entity, &Hint(0))?, client.call_on(entity, &Bang(0))?);
    }
    sim.run(5);
    let logs = [sim.incoming_on_server(), sim.incoming(ann), sim.incoming(bob), sim.incoming(cat)];
    let all: Vec<_> = [SERVER, ANN, BOB, "cat"]
        .into_iter()
        .zip(&logs)
        .flat_map(|(at, log)| log.iter().map(move |c| (at, c)))
        .collect();
    assert!(all.iter().all(|(_, call)| call.entity == Some(entity)));
    Ok([Use::NAME, Hint::NAME, Bang::NAME]
        .map(|name| all.iter().filter(|(_, call)| call.name == *name).map(|(at, _)| *at).collect()))
}

#[test]
fn u7_the_servers_calls_on_a_clients_entity_run_on_the_server_the_owner_and_the_viewers() -> Outcome {
    assert_eq!(routes(SERVER, ANN)?, [vec![SERVER], vec![ANN], vec![SERVER, ANN, BOB]]);
    Ok(())
}

#[test]
fn u8_the_servers_call_to_the_owner_of_its_own_entity_runs_on_the_server() -> Outcome {
    assert_eq!(routes(SERVER, SERVER)?, [vec![SERVER], vec![SERVER], vec![SERVER, ANN, BOB]]);
    Ok(())
}

#[test]
fn u9_an_owners_call_to_the_server_goes_there_and_its_others_stay_home() -> Outcome {
    assert_eq!(routes(ANN, ANN)?, [vec![SERVER], vec![ANN], vec![ANN]]);
    Ok(())
}

#[test]
fn u10_a_strangers_call_to_the_server_is_dropped_and_its_others_stay_home() -> Outcome {
    for owner in [BOB, SERVER] {
        assert_eq!(routes(ANN, owner)?, [vec![], vec![ANN], vec![ANN]]);
    }
    Ok(())
}

#[test]
fn d15_a_call_goes_to_one_client_a_list_a_group_an_owner_the_viewers_or_all() -> Outcome {
    let (mut sim, [ann, bob, cat]) = game();
    let chest = sim.spawn_as(Visibility::Clients(vec![ann, cat]), ());
    sim.give(chest, cat);
    sim.server_mut().join_group(ann, "red")?;
    sim.server_mut().join_group(bob, "red")?;
    let addresses = [
        To::Client(bob),
        To::Clients(&[cat, bob, cat]),
        To::Group("red"),
        To::Owner(chest),
        To::Viewers(chest),
        To::All,
        To::Group("empty"),
    ];
    for (number, to) in (0..).zip(addresses) {
        sim.server_mut().call(to, &News(number))?;
    }
    sim.run(5);
    assert_eq!(sim.ran::<News>(ann), [2, 4, 5].map(News));
    assert_eq!(sim.ran::<News>(bob), [0, 1, 2, 5].map(News));
    assert_eq!(sim.ran::<News>(cat), [1, 3, 4, 5].map(News));
    assert_eq!((sim.incoming_on_server(), sim.drops_on_server()), (vec![], vec![]));
    Ok(())
}

#[test]
fn a_call_with_an_impossible_address_is_an_error_and_goes_nowhere() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let (rock, gone) = (sim.spawn(()), sim.spawn(()));
    sim.world_mut().despawn(gone)?;
    let server = sim.server_mut();
    server.kick(bob, "bedtime");
    assert_says(server.call(To::Clients(&[ann, bob]), &News(0)).unwrap_err(), "call `News`: client 2 is not connected");
    assert_says(server.call(To::All, &Use(0)).unwrap_err(), "declared `to = server`");
    assert_says(server.call_on(rock, &News(0)).unwrap_err(), "declared `to = clients`");
    assert_eq!(server.call_on(gone, &Bang(0)).unwrap_err().kind(), ErrorKind::NoEntity);
    sim.run(5);
    assert_eq!(sim.incoming(ann), []);
    assert_eq!(sim.client_mut(bob).call(&Use(0)).unwrap_err().kind(), ErrorKind::NoClient);
    Ok(())
}

#[test]
fn d14_mods_add_calls_by_namespace_and_name_while_the_game_runs() -> Outcome {
    let (mut sim, [ann]) = game();
    sim.world_mut().add_call(CallDef::new("farm", "plant", Route::Server).arg("seed", Type::Text))?;
    sim.world_mut().add_call(CallDef::new("war", "plant", Route::Clients).arg("fuse", Type::int(0..=9)))?;
    let (seed, fuse) = (Value::record([("seed", "corn".into())]), Value::record([("fuse", 3.into())]));
    sim.server_mut().call(To::All, &DynamicCall::new("war", "plant", fuse.clone()))?;
    sim.run(5);
    sim.client_mut(ann).call(&DynamicCall::new("farm", "plant", seed.clone()))?;
    sim.run(5);

    let (up, down) = (&sim.incoming_on_server()[0], &sim.incoming(ann)[0]);
    assert_eq!((&*up.namespace, &*up.name, up.sender, &up.args), ("farm", "plant", Some(ann), &seed));
    assert_eq!((&*down.namespace, &*down.name, down.sender, &down.args), ("war", "plant", None, &fuse));
    Ok(())
}

#[test]
fn d14_a_derived_call_and_a_run_time_call_of_one_name_are_the_same_call() -> Outcome {
    #[derive(Call, Debug, PartialEq)]
    #[net(to = server, namespace = "farm", name = "water")]
    struct Water {
        litres: u8,
    }

    let (mut sim, [ann]) = game();
    sim.world_mut().add_call(Water::definition())?;
    sim.run(5);
    sim.client_mut(ann).call(&DynamicCall::new("farm", "water", Value::record([("litres", 7.into())])))?;
    sim.run(5);
    assert_eq!(sim.ran_on_server::<Water>(), [Water { litres: 7 }]);
    Ok(())
}

#[test]
fn d14_a_call_that_the_server_does_not_know_is_refused_by_name_where_it_is_made() {
    let (mut sim, [ann]) = game();
    let error = sim.client_mut(ann).call(&DynamicCall::new("farm", "burn", Value::Record(vec![]))).unwrap_err();
    assert_says(error, "no call \"farm.burn\"; the server must `add_call` it");
}

#[test]
fn l12_the_servers_handler_decides_whether_viewers_run_a_call_and_late_joiners_never_do() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let gun = sim.spawn(());
    sim.give(gun, ann);
    sim.settle();
    (1..=4).try_for_each(|shot| sim.client_mut(ann).call_on(gun, &Use(shot)).map(drop))?;
    sim.run(2);
    for Use(shot) in sim.ran_on_server().into_iter().filter(|Use(shot)| shot % 2 == 0) {
        sim.server_mut().call(To::Viewers(gun), &Bang(shot))?;
    }
    sim.step();
    let late = sim.join(clean());
    assert_eq!(sim.viewers(gun), [ann, bob, late]);
    assert_eq!([bob, late].map(|client| sim.ran::<Bang>(client)), [vec![Bang(2), Bang(4)], vec![]]);
    Ok(())
}

#[test]
fn arguments_take_the_field_types_and_serde_types() -> Outcome {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    enum Stance {
        Idle,
        Guard(EntityId),
    }

    #[derive(serde::Serialize, serde::Deserialize, Clone, Debug, Default, PartialEq)]
    struct Plan {
        waypoints: BTreeMap<String, (i16, i16)>,
    }

    #[derive(Call, Debug, PartialEq)]
    #[net(to = server)]
    struct Order {
        #[net(precision = 0.5)]
        at: [f32; 2],
        stances: Vec<Stance>,
        #[net(serde)]
        plan: Plan,
    }

    let (mut sim, [ann]) = game();
    sim.world_mut().add_call(Order::definition())?;
    sim.run(5);
    let stances = vec![Stance::Idle, Stance::Guard(sim.spawn(()))];
    let order = Order { at: [1.4, -2.1], stances, plan: Plan { waypoints: [("ford".into(), (3, -4))].into() } };
    sim.client_mut(ann).call(&order)?;
    sim.run(2);
    assert_eq!(sim.ran_on_server::<Order>(), [Order { at: [1.5, -2.0], ..order }]);
    Ok(())
}

#[derive(Call)]
#[net(to = server, reply = String, timeout = 2)]
struct Ask(u32);

#[derive(Call)]
#[net(to = clients, reply = bool, timeout = 2)]
struct Vote;

fn asking() -> (Sim, ClientId) {
    let (mut sim, [ann]) = game();
    sim.world_mut().add_call(Ask::definition()).unwrap();
    sim.run(5);
    (sim, ann)
}

fn answers(sim: &Sim, client: ClientId) -> Vec<(CallId, String)> {
    let answer = |event: &ClientEvent| match event {
        ClientEvent::Reply(reply) => Some((reply.id, reply.get().unwrap())),
        _ => None,
    };
    sim.events(client).iter().filter_map(answer).collect()
}

#[test]
fn replies_find_their_calls_in_any_order_and_only_the_first_counts() -> Outcome {
    let (mut sim, ann) = asking();
    let (first, second) = (sim.client_mut(ann).call(&Ask(1))?, sim.client_mut(ann).call(&Ask(2))?);
    sim.run(10);
    let calls = sim.incoming_on_server();
    for (call, answer) in [(1, "two"), (0, "one"), (0, "again")] {
        sim.server_mut().reply(&calls[call], &answer.to_string())?;
    }
    sim.run_for(Duration::from_secs(3));
    assert_eq!(answers(&sim, ann), [(second, "two".into()), (first, "one".into())]);
    assert_eq!(sim.drops(ann), []);
    Ok(())
}

#[test]
fn a_call_that_gets_no_reply_times_out_once_and_a_late_reply_is_ignored() -> Outcome {
    let (mut sim, ann) = asking();
    let id = sim.client_mut(ann).call(&Ask(1))?;
    let waited = sim.run_until(|sim| !sim.drops(ann).is_empty());
    assert!((59..=62).contains(&waited), "two seconds are 60 ticks, not {waited}");

    let call = sim.incoming_on_server().remove(0);
    sim.server_mut().reply(&call, &"late".to_string())?;
    sim.run(10);
    assert_eq!((sim.drops(ann)[0].id, reasons(sim.drops(ann))), (Some(id), vec![DropReason::TimedOut]));
    assert_eq!(answers(&sim, ann), []);
    Ok(())
}

#[test]
fn a_refused_call_fails_at_once_and_does_not_also_time_out() -> Outcome {
    let (mut sim, ann) = asking();
    let rock = sim.spawn(());
    sim.settle();
    sim.client_mut(ann).call_on(rock, &Ask(1))?;
    sim.run_for(Duration::from_secs(3));
    assert_eq!(reasons(sim.drops(ann)), [DropReason::NotOwner]);
    Ok(())
}

#[test]
fn a_reply_of_the_wrong_type_or_to_a_call_without_one_is_an_error() -> Outcome {
    let (mut sim, ann) = asking();
    _ = (sim.client_mut(ann).call(&Ask(1))?, sim.client_mut(ann).call(&Use(1))?);
    sim.run(2);
    let calls = sim.incoming_on_server();
    assert_eq!(sim.server_mut().reply(&calls[0], &true).unwrap_err().kind(), ErrorKind::WrongType);
    assert_says(sim.server_mut().reply(&calls[1], &true).unwrap_err(), "call `Use` does not expect a reply");
    Ok(())
}

#[test]
fn the_server_asks_all_and_hears_from_each_client_or_of_its_silence() -> Outcome {
    let (mut sim, [ann, bob, cat]) = game();
    let id = sim.server_mut().call(To::All, &Vote)?;
    sim.run(5);
    for (client, vote) in [(ann, true), (bob, false)] {
        let call = sim.incoming(client).remove(0);
        sim.client_mut(client).reply(&call, &vote)?;
    }
    sim.run_for(Duration::from_secs(3));
    let vote = |event: &ServerEvent| match event {
        ServerEvent::Reply(reply) if reply.id == id => reply.sender.zip(reply.get::<bool>()),
        _ => None,
    };
    assert_eq!(sim.server_events().iter().filter_map(vote).collect::<Vec<_>>(), [(ann, true), (bob, false)]);
    let silent: Vec<_> = sim.drops_on_server().into_iter().map(|dropped| (dropped.client, dropped.reason)).collect();
    assert_eq!(silent, [(Some(cat), DropReason::TimedOut)]);
    Ok(())
}

#[test]
fn u8_a_call_that_runs_on_the_server_itself_can_be_answered_there() -> Outcome {
    let (mut sim, []) = game();
    let rock = sim.spawn(());
    let id = sim.server_mut().call_on(rock, &Ask(1))?;
    sim.step();
    let call = sim.incoming_on_server().remove(0);
    sim.server_mut().reply(&call, &"one".to_string())?;
    let Some(ServerEvent::Reply(reply)) = sim.server_mut().poll_event() else { panic!("no reply") };
    assert_eq!((call.sender, reply.id, reply.get()), (None, id, Some("one".to_string())));
    Ok(())
}
