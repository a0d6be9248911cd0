//! What becomes of calls on a bad link.

use std::time::Duration;

use statecast::{
    Call, ClientEvent, Departure, DropReason, EntityId, Replicate, ServerSettings, To, Visibility, WorldEvent,
};
use statecast_sim::Direction::{ToClient, ToServer};

use crate::support::*;

#[derive(Call)]
#[net(to = server, unreliable)]
struct Aim(u32);

#[derive(Call)]
#[net(to = viewers, unreliable)]
struct Spark(u32);

#[derive(Call)]
#[net(to = clients, channel = 1)]
struct Download(String);

#[derive(Call)]
#[net(to = server, channel = 1)]
struct Upload(String);

#[derive(Call)]
#[net(to = clients)]
struct Inspect(EntityId, u32);

#[test]
fn c6_u6_reliable_calls_run_once_and_in_order_both_ways() -> Outcome {
    for seed in 0..10 {
        let (mut sim, [ann]) = game_with(ServerSettings::default(), rough(), seed);
        for number in 0..200 {
            _ = (sim.client_mut(ann).call(&Use(number))?, sim.server_mut().call(To::All, &News(number))?);
            sim.run(u64::from(number % 2));
        }
        sim.run_for(Duration::from_secs(8));
        assert_eq!(sim.ran_on_server::<Use>(), (0..200).map(Use).collect::<Vec<_>>());
        assert_eq!(sim.ran::<News>(ann), (0..200).map(News).collect::<Vec<_>>());
        assert_eq!((sim.drops(ann), sim.drops_on_server()), (vec![], vec![]));
    }
    Ok(())
}

#[test]
fn c6_u6_unreliable_calls_run_at_most_once_and_are_not_sent_again() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default(), rough().duplication(0.5), 1);
    let forge = sim.spawn(());
    sim.world_mut().add_call(Aim::definition())?;
    sim.world_mut().add_call(Spark::definition())?;
    sim.run(60);
    for number in 0..400 {
        _ = (sim.client_mut(ann).call(&Aim(number))?, sim.server_mut().call(To::Viewers(forge), &Spark(number))?);
        sim.step();
    }
    sim.run(60);
    let up: Vec<_> = sim.ran_on_server().into_iter().map(|Aim(number)| number).collect();
    let down: Vec<_> = sim.ran(ann).into_iter().map(|Spark(number)| number).collect();
    for mut ran in [up, down] {
        ran.sort_unstable();
        assert!(ran.windows(2).all(|pair| pair[0] != pair[1]), "{ran:?}");
        assert!((220..380).contains(&ran.len()), "{} of 400 ran, and a quarter were lost", ran.len());
    }
    Ok(())
}

#[test]
fn an_unreliable_call_that_finds_no_room_or_outruns_its_entity_is_counted() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(3000)), clean(), 1);
    let forge = sim.spawn(());
    sim.world_mut().add_call(Spark::definition())?;
    sim.run(30);
    (0..100).try_for_each(|number| sim.server_mut().call(To::Viewers(forge), &Spark(number)).map(drop))?;
    sim.run(30);
    let (ran, counted) = (sim.ran::<Spark>(ann).len() as u64, sim.server().stats(ann).unwrap().calls_dropped);
    assert!(counted > 0 && ran + counted == 100, "{ran} ran and {counted} were counted");

    sim.block(ann, ToClient);
    let anvil = sim.spawn(());
    sim.step();
    sim.release(ann, ToClient);
    sim.clear_logs();
    sim.server_mut().call(To::Viewers(anvil), &Spark(0))?;
    sim.run(30);
    assert_eq!((sim.incoming(ann), sim.client(ann).stats().calls_dropped), (vec![], 1));
    Ok(())
}

#[test]
fn a_large_transfer_holds_up_neither_chat_nor_state() -> Outcome {
    let link = clean().delay(Duration::from_millis(20)).bandwidth(100_000, 20_000);
    let (mut sim, [ann]) = game_with(ServerSettings::default(), link, 1);
    let (clock, file) = (sim.spawn(Chest::default()), "0123456789".repeat(100_000));
    sim.world_mut().add_call(Upload::definition())?;
    sim.run(10);
    sim.server_mut().call(To::All, &Download(file.clone()))?;
    sim.client_mut(ann).call(&Upload(file.clone()))?;
    let mut slowest = 0;
    for line in 1..=20 {
        _ = (sim.server_mut().call(To::All, &News(line))?, sim.client_mut(ann).call(&Use(line))?);
        sim.write(clock, Chest::LABEL, line);
        slowest = slowest.max(sim.run_until(|sim| {
            let chat = [sim.ran::<News>(ann).len(), sim.ran_on_server::<Use>().len()];
            chat == [line as usize; 2] && sim.read(ann, clock, Chest::LABEL) == line
        }));
    }
    assert!(sim.ran::<Download>(ann).is_empty() && sim.ran_on_server::<Upload>().is_empty());
    println!("the slowest line of chat took {slowest} ticks");
    assert!(slowest <= 9, "the link's own queue is 6 ticks long, and a line took {slowest}");
    sim.run_for(Duration::from_secs(12));
    assert!(sim.ran::<Download>(ann)[0].0 == file && sim.ran_on_server::<Upload>()[0].0 == file);
    Ok(())
}

#[test]
fn c6_l12_a_call_runs_after_the_state_of_the_entities_that_it_names() -> Outcome {
    for seed in 0..10 {
        let (mut sim, [_]) = game_with(ServerSettings::default().budget(Some(4000)), rough(), seed);
        let crowd: Vec<_> = (0..100).map(|_| sim.spawn(Chest::default())).collect();
        let slow = sim.spawn(Chest::default());
        sim.server_mut().set_send_rate(slow, Some(0.1))?;
        let mut ran = 0;
        let mut watch = Watch(|client, events| {
            for event in events {
                let ClientEvent::Call(call) = event else { continue };
                let named = call.get().map(|Inspect(entity, label)| (entity, label));
                let (entity, label) = named.or(call.entity.zip(call.get().map(|Bang(label)| label))).unwrap();
                assert!(client.world().get_field(entity, Chest::LABEL).unwrap() >= label, "seed {seed}");
                ran += 1;
            }
        });
        for tick in 1..=400 {
            crowd.iter().for_each(|chest| sim.write(*chest, Chest::LABEL, noise(chest.to_bits() + u64::from(tick))));
            if tick <= 100 && tick % 5 == 0 {
                let new = sim.spawn(Chest { label: tick, gold: 0 });
                sim.write(slow, Chest::LABEL, tick);
                sim.server_mut().call_on(slow, &Bang(tick))?;
                sim.server_mut().call(To::All, &Inspect(new, tick))?;
            }
            sim.step_with(&mut watch);
        }
        assert_eq!(ran, 40, "seed {seed}");
    }
    Ok(())
}

#[test]
fn c6_a_call_does_not_wait_for_an_entity_that_the_client_may_not_see() -> Outcome {
    #[derive(Replicate, Default)]
    struct Mural(String);

    let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(4000)), clean(), 1);
    let (hidden, mural) = (sim.spawn_as(Visibility::Hidden, ()), sim.spawn(Mural("paint".repeat(100_000))));
    sim.server_mut().call(To::All, &Inspect(hidden, 1))?;
    sim.server_mut().call(To::All, &Inspect(mural, 2))?;
    sim.run(30);
    assert_eq!(sim.ran::<Inspect>(ann).len(), 1, "the second call waits for the mural");
    sim.server_mut().set_visibility(mural, Visibility::Hidden)?;
    sim.run(30);
    assert_eq!((sim.ran::<Inspect>(ann).len(), sim.sees(ann, mural)), (2, false));
    Ok(())
}

#[test]
fn c6_a_despawn_waits_for_the_last_call_even_on_an_entity_that_lived_for_no_tick() -> Outcome {
    for (seed, lifetime) in (0..40).zip([0, 1, 20].into_iter().cycle()) {
        let (mut sim, [ann]) = game_with(ServerSettings::default(), rough(), seed);
        sim.pawn_at(ann, [0.0; 3]);
        let bomb = sim.place([9.0, 0.0, 0.0]);
        sim.run(lifetime);
        sim.write(bomb, Body::POSITION, [7.0, 0.0, 0.0]);
        sim.server_mut().call_on(bomb, &Bang(0))?;
        sim.world_mut().despawn(bomb)?;
        let mut story = Vec::new();
        let mut watch = Watch(|client, events| {
            story.extend(events.iter().filter_map(|event| match event {
                ClientEvent::Call(_) => Some(format!("bang at {}", client.world().get::<Body>(bomb).ok()?.position[0])),
                ClientEvent::World(WorldEvent::Disappeared { reason, .. }) => Some(format!("{reason:?}")),
                _ => None,
            }));
        });
        (0..150).for_each(|_| sim.step_with(&mut watch));
        assert_eq!(story, ["bang at 7", "Despawned"], "seed {seed}");
    }
    Ok(())
}

#[test]
fn c6_a_despawn_goes_without_its_call_just_past_linger_and_not_before() -> Outcome {
    for (ticks, is_kept) in [(30, true), (31, false)] {
        let (mut sim, [ann]) = game_with(ServerSettings::default().linger(Duration::from_secs(1)), clean(), 1);
        let bomb = sim.spawn(());
        sim.settle();
        sim.hold(ann, ToClient);
        sim.server_mut().call_on(bomb, &Bang(0))?;
        sim.world_mut().despawn(bomb)?;
        sim.run(ticks);
        let newest = sim.take_held(ann, ToClient).pop().unwrap();
        sim.deliver(ann, ToClient, &newest);
        assert_eq!((sim.incoming(ann), sim.client(ann).world().contains(bomb)), (vec![], is_kept));
    }
    Ok(())
}

#[test]
fn c6_a_despawn_waits_no_longer_than_linger_and_the_sender_hears_of_the_call() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default().linger(Duration::from_secs(1)), clean(), 1);
    let bomb = sim.spawn(());
    sim.settle();
    sim.block(ann, ToClient);
    sim.server_mut().call_on(bomb, &Bang(0))?;
    sim.world_mut().despawn(bomb)?;
    sim.run_for(Duration::from_secs(2));
    sim.release(ann, ToClient);
    sim.run(60);
    assert_eq!((sim.incoming(ann), sim.departures(ann, bomb)), (vec![], vec![Departure::Despawned]));
    assert_eq!(reasons(sim.drops_on_server()), [DropReason::LeftAudience]);
    Ok(())
}

#[test]
fn c6_a_call_is_withdrawn_when_its_audience_is_lost_and_later_calls_go_on() -> Outcome {
    let (mut sim, [ann]) = game();
    let (sword, torch) = (sim.spawn(()), sim.spawn(()));
    sim.give(sword, ann);
    sim.server_mut().join_group(ann, "red")?;
    sim.settle();
    sim.block(ann, ToClient);
    let mut made = Vec::new();
    for to in [To::Owner(sword), To::Viewers(torch), To::Group("red")] {
        made.push((Some(sim.server_mut().call(to, &News(0))?), DropReason::LeftAudience));
    }
    sim.server_mut().call(To::Client(ann), &News(1))?;
    sim.step();

    sim.world_mut().set_owner(sword, None)?;
    sim.server_mut().set_visibility(torch, Visibility::Hidden)?;
    sim.server_mut().leave_group(ann, "red")?;
    sim.release(ann, ToClient);
    sim.run(60);
    assert_eq!(sim.ran::<News>(ann), [News(1)]);
    assert_eq!(sim.drops_on_server().into_iter().map(|call| (call.id, call.reason)).collect::<Vec<_>>(), made);
    Ok(())
}

#[test]
fn c6_each_call_either_runs_or_is_reported_while_its_audience_comes_and_goes() -> Outcome {
    for seed in 0..20 {
        let (mut sim, [ann]) = game_with(ServerSettings::default(), rough(), seed);
        let torch = sim.spawn(());
        let mut made = Vec::new();
        for number in 0..40 {
            sim.server_mut().set_visibility(torch, Visibility::Always)?;
            made.push(sim.server_mut().call(To::Viewers(torch), &Bang(number))?);
            sim.run(1 + u64::from(number % 4));
            sim.server_mut().set_visibility(torch, Visibility::Hidden)?;
            sim.run(1 + u64::from(number % 3));
        }
        sim.run_for(Duration::from_secs(8));
        let ran = sim.ran(ann).into_iter().map(|Bang(number)| made[number as usize]);
        let mut fates: Vec<_> = ran.chain(sim.drops_on_server().iter().filter_map(|dropped| dropped.id)).collect();
        fates.sort();
        assert_eq!(fates, made, "seed {seed}");
    }
    Ok(())
}

#[test]
fn c6_a_call_to_the_owner_of_an_entity_that_no_client_owns_does_not_vanish() {
    let (mut sim, [_]) = game();
    let rock = sim.spawn(());
    assert_says(sim.server_mut().call(To::Owner(rock), &News(0)).unwrap_err(), "no client owns");
}

#[test]
fn c6_when_the_connection_ends_each_sender_hears_that_its_open_calls_are_unknown() -> Outcome {
    let (mut sim, [ann]) = game();
    _ = (sim.client_mut(ann).call(&Use(1))?, sim.server_mut().call(To::All, &News(1))?);
    sim.run(5);
    sim.block(ann, ToClient);
    sim.block(ann, ToServer);
    let (up, down) = (sim.client_mut(ann).call(&Use(2))?, sim.server_mut().call(To::All, &News(2))?);
    sim.run_for(Duration::from_secs(12));
    for (drops, id) in [(sim.drops(ann), up), (sim.drops_on_server(), down)] {
        assert_eq!(drops.iter().map(|dropped| dropped.id).collect::<Vec<_>>(), [Some(id)]);
        assert!(!drops[0].reason.is_certain());
        assert_says(&drops[0], "the connection ended; it may have run");
    }
    Ok(())
}

#[test]
fn a_call_made_just_before_leaving_still_runs() -> Outcome {
    let (mut sim, [ann]) = game();
    sim.client_mut(ann).call(&Use(1))?;
    sim.client_mut(ann).disconnect("bedtime");
    sim.run(2);
    assert_eq!((sim.ran_on_server(), sim.server().clients().count()), (vec![Use(1)], 0));
    Ok(())
}

#[test]
fn c6_an_owner_hears_the_last_call_on_its_dying_pawn() -> Outcome {
    for seed in 0..20 {
        let (mut sim, [ann]) = game_with(ServerSettings::default(), rough(), seed);
        let pawn = sim.pawn_at(ann, [0.0; 3]);
        sim.settle();
        _ = (sim.server_mut().call_on(pawn, &Hint(1))?, sim.server_mut().call_on(pawn, &Bang(2))?);
        sim.world_mut().despawn(pawn)?;
        sim.run_until(|sim| !sim.sees(ann, pawn));
        assert_eq!((sim.ran(ann), sim.ran(ann)), (vec![Hint(1)], vec![Bang(2)]), "seed {seed}");
        assert_eq!(sim.departures(ann, pawn), [Departure::Despawned], "seed {seed}");
    }
    Ok(())
}

#[test]
fn c6_a_reply_that_names_a_new_entity_comes_after_it() -> Outcome {
    #[derive(Call)]
    #[net(to = server, reply = EntityId)]
    struct Build;

    for seed in 0..20 {
        let (mut sim, [ann]) = game_with(ServerSettings::default(), rough(), seed);
        sim.world_mut().add_call(Build::definition())?;
        sim.run(90);
        sim.client_mut(ann).call(&Build)?;
        sim.run_until(|sim| !sim.incoming_on_server().is_empty());
        let (call, hut) = (sim.incoming_on_server().remove(0), sim.spawn(Body::default()));
        sim.server_mut().reply(&call, &hut)?;
        sim.run(150);
        let events = sim.events(ann);
        let [ClientEvent::World(appeared), ClientEvent::Reply(reply)] = events else { panic!("{events:?}") };
        assert_eq!((appeared.entity(), reply.get()), (hut, Some(hut)));
    }
    Ok(())
}

#[test]
fn a_clients_round_trip_follows_a_link_that_becomes_much_slower() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default(), clean().delay(Duration::from_millis(10)), 1);
    sim.set_link(ann, clean().delay(Duration::from_millis(200)));
    for line in 0..60 {
        sim.client_mut(ann).call(&Use(line))?;
        sim.run(15);
    }
    let measured = sim.client(ann).stats().round_trip;
    assert!((380..480).contains(&measured.as_millis()), "{measured:?} on a link of 400 ms");
    Ok(())
}

#[test]
fn the_round_trip_of_a_client_that_makes_no_calls_follows_the_link_within_fifteen_seconds() {
    let (mut sim, [ann]) = game_with(ServerSettings::default(), clean().delay(Duration::from_millis(10)), 1);
    sim.set_link(ann, clean().delay(Duration::from_millis(100)));
    sim.run(15 * 30);
    let measured = sim.client(ann).stats().round_trip;
    assert!((190..280).contains(&measured.as_millis()), "{measured:?} on a link of 200 ms");
}
