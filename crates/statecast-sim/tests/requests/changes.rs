//! Writes that a client makes under its authority.

use statecast::{
    Call, ClientSettings, EntityId, Refusal, RequestKind, ServerEvent, ServerSettings, Visibility, World, WorldEvent,
};
use statecast_sim::{Direction, LinkSettings, Sim};

use crate::support::*;

#[test]
fn e6_each_batch_of_a_holders_writes_is_a_request_with_old_and_new_values() -> Outcome {
    let (mut sim, [holder, other]) = game(slow());
    let entity = sim.lend(holder, ball(1));
    for x in [2, 3] {
        sim.at(holder).set(entity, ball(99))?;
        sim.at(holder).set(entity, ball(x))?;
        let request = sim.request();
        assert_eq!((request.sender, request.kind, request.changes.len()), (holder, RequestKind::Change, 1));
        assert_eq!(request.change(sim.world(), Ball::X), Some((x - 1, x)));
        sim.settle();
        assert_eq!((sim.read(holder, entity, Ball::X), sim.read(other, entity, Ball::X)), (x, x - 1));
        sim.server_mut().accept(request.id)?;
    }
    sim.settle();
    assert_eq!(sim.read(other, entity, Ball::X), 3);
    Ok(())
}

#[test]
fn c7_a_refused_writer_is_told_why_and_returns_to_the_servers_value_even_while_it_goes_on_writing() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let (entity, mut readings) = (sim.lend(holder, ball(0)), Vec::new());
    for _ in 0..30 {
        sim.at(holder).update(entity, |ball: &mut Ball| ball.x += 1)?;
        sim.requests().iter().try_for_each(|request| sim.server_mut().refuse(request.id, "a wall"))?;
        sim.step();
        readings.push(sim.read(holder, entity, Ball::X));
    }
    assert!(readings.iter().all(|x| *x < 8) && readings.contains(&0), "{readings:?}");
    assert_eq!(sim.refusals(holder)[0], (RequestKind::Change, Refusal::Declined("a wall".into())));
    assert_eq!(sim.world().get(entity), Ok(ball(0)));
    Ok(())
}

#[test]
fn a_writers_own_accepted_changes_never_pull_it_back() -> Outcome {
    for seed in 0..20 {
        let (mut sim, [holder, other]) = game_with(ServerSettings::default(), rough(), seed);
        let entity = sim.lend(holder, ball(0));
        sim.server_mut().auto_accept(entity, true)?;
        let mut x = 0;
        for tick in 0..300 {
            // Bursts and rests, so that verdicts and echoes come both while it writes and after.
            x += i32::from(tick % 20 < 1 + tick / 30);
            sim.at(holder).set(entity, ball(x))?;
            sim.step();
            assert_eq!(sim.read(holder, entity, Ball::X), x);
        }
        sim.rest();
        assert_eq!(sim.world_events(holder, entity).len() as i32, x, "one event for each write, and none for an echo");
        assert_eq!((sim.read(other, entity, Ball::X), sim.requests().len()), (x, 0));
    }
    Ok(())
}

#[test]
fn a_field_that_is_not_sent_back_to_its_writer_keeps_what_it_wrote() -> Outcome {
    let (mut sim, [holder, other]) = game(rough());
    let entity = sim.offer(holder, Aim { angle: 4, cheats: 0 });
    let request = sim.request();
    sim.server_mut().accept(request.id)?;
    sim.server_mut().set_authority(entity, Some(holder))?;
    sim.rest();
    assert_eq!(sim.read(holder, entity, Aim::ANGLE), 4);
    sim.at(holder).set_field(entity, Aim::ANGLE, 5)?;
    sim.accept_all();
    assert_eq!([holder, other].map(|client| sim.read(client, entity, Aim::ANGLE)), [5, 5]);
    Ok(())
}

#[test]
fn e6_the_server_may_still_write_and_wins_over_what_was_on_its_way() -> Outcome {
    for seed in 0..10 {
        let (mut sim, [holder]) = game_with(ServerSettings::default(), rough(), seed);
        let entity = sim.lend(holder, ball(0));
        sim.server_mut().auto_accept(entity, true)?;
        for tick in 0..120 {
            sim.at(holder).update(entity, |ball: &mut Ball| ball.x += 1)?;
            if tick == 40 {
                sim.world_mut().set(entity, Ball { x: 1000, spin: 7 })?;
            }
            sim.step();
            assert_eq!(sim.world().get_field(entity, Ball::X)? >= 1000, tick >= 40);
        }
        sim.rest();
        let end: Ball = sim.world().get(entity)?;
        assert!(end.x > 1020 && end.spin == 7, "the holder goes on from the teleport: {end:?}");
        assert_eq!(sim.at(holder).get(entity), Ok(end));
        assert!(sim.refusals(holder).iter().all(|refusal| refusal.1 == Refusal::Overruled));
    }
    Ok(())
}

#[test]
fn an_amended_change_reaches_its_writer_even_if_the_server_ends_where_it_was() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(100));
    sim.at(holder).set(entity, ball(150))?;
    let request = sim.request();
    sim.server_mut().accept(request.id)?;
    sim.world_mut().set(entity, ball(100))?;
    sim.rest();
    assert_eq!(sim.read(holder, entity, Ball::X), 100);
    Ok(())
}

#[test]
fn accepting_an_older_change_late_does_not_undo_a_newer_one() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    sim.at(holder).set(entity, Ball { x: 1, spin: 1 })?;
    let older = sim.request();
    sim.at(holder).set_field(entity, Ball::X, 2)?;
    let newer = sim.request();
    [newer, older].iter().try_for_each(|request| sim.server_mut().accept(request.id))?;
    sim.rest();
    assert_eq!(
        (sim.world().get(entity), sim.at(holder).get(entity)),
        (Ok(Ball { x: 2, spin: 1 }), Ok(Ball { x: 2, spin: 1 }))
    );
    Ok(())
}

#[test]
fn a_component_is_accepted_automatically_only_where_a_request_changes_nothing_else() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, (ball(0), Sign::default()));
    let component = sim.world().component_id::<Ball>()?;
    sim.server_mut().auto_accept_component(component, true)?;
    sim.at(holder).set(entity, ball(1))?;
    sim.rest();
    assert_eq!((sim.requests().len(), sim.world().get(entity)), (0, Ok(ball(1))));
    sim.at(holder).insert(entity, (ball(2), Sign { text: "mine".into(), ..Sign::default() }))?;
    assert_eq!((sim.request().changes.len(), sim.world().get(entity)), (2, Ok(ball(1))));
    Ok(())
}

#[test]
fn a_validator_refuses_what_would_be_accepted_automatically() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(0));
    sim.server_mut().auto_accept(entity, true)?;
    sim.validate_changes(|request, world| match request.change(world, Ball::X) {
        Some((old, new)) if (new - old).abs() > 10 => Err("too fast".into()),
        _ => Ok(()),
    });
    for x in [10, 500] {
        sim.at(holder).set(entity, ball(x))?;
        sim.rest();
        assert_eq!((sim.world().get(entity), sim.read(holder, entity, Ball::X)), (Ok(ball(10)), 10));
    }
    let [ServerEvent::Refused(refused)] = sim.server_events() else { panic!("{:?}", sim.server_events()) };
    assert_eq!(
        refused.to_string(),
        format!("client {holder}'s request to change entity {entity} was refused: the server said: too fast")
    );
    Ok(())
}

#[test]
fn components_collections_and_triggers_are_written_as_on_the_server() -> Outcome {
    let (mut sim, clients @ [holder, _]) = game(rough());
    let entity = sim.lend(holder, (ball(0), Sign { lines: vec![1, 2, 3], ..Sign::default() }));
    sim.server_mut().auto_accept(entity, true)?;
    let world = sim.at(holder);
    world.remove::<Ball>(entity)?;
    world.list_remove(entity, Sign::LINES, 0)?;
    world.list_insert(entity, Sign::LINES, 1, 9)?;
    world.map_insert(entity, Sign::MARKS, "a".into(), 1)?;
    world.update(entity, |sign: &mut Sign| (0..2).for_each(|_| sign.flash.fire()))?;
    sim.rest();
    for client in clients {
        assert_eq!(
            (sim.read(client, entity, Sign::LINES), sim.read(client, entity, Sign::MARKS).len()),
            (vec![2, 9, 3], 1)
        );
        assert!(!sim.at(client).has::<Ball>(entity));
        let times = |event| if let WorldEvent::Triggered { times, .. } = event { times } else { 0 };
        assert_eq!(sim.world_events(client, entity).into_iter().map(times).sum::<u32>(), 2);
    }
    Ok(())
}

#[test]
fn a_forced_change_reaches_a_holder() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ball(3));
    sim.world_mut().force(entity, Ball::X)?;
    sim.rest();
    let [event] = sim.world_events(holder, entity).try_into().unwrap();
    assert_eq!(event.change(sim.world(), Ball::X), Some((3, 3)));
    Ok(())
}

#[test]
fn e8_writes_are_gathered_at_the_clients_send_rate_with_the_latest_state() -> Outcome {
    let (mut sim, []) = game(slow());
    let holder = sim.add_client_with(statecast::Client::new(ClientSettings::default().send_rate(Some(10.0))), slow());
    sim.settle();
    let entity = sim.lend(holder, ball(0));
    for x in 1..=90 {
        sim.at(holder).set(entity, ball(x))?;
        sim.step();
    }
    let requests = sim.accept_all();
    assert!((30..=31).contains(&requests.len()), "{} requests in three seconds", requests.len());
    assert_eq!(sim.world().get(entity), Ok(ball(90)));
    Ok(())
}

#[test]
fn changes_are_delta_coded_so_steady_motion_and_one_edit_cost_a_few_bytes() -> Outcome {
    let (mut sim, [holder]) = game(LinkSettings::default());
    let balls: Vec<_> = (0..50).map(|_| sim.lend(holder, ball(0))).collect();
    let sign = sim.lend(holder, Sign { lines: (0..5000).collect(), ..Sign::default() });
    balls.iter().chain([&sign]).try_for_each(|entity| sim.server_mut().auto_accept(*entity, true))?;
    let sent = |sim: &statecast_sim::Sim| sim.sent(holder, Direction::ToServer).iter().map(Vec::len).sum::<usize>();
    for tick in 0..110 {
        if tick == 10 {
            sim.clear_logs();
        }
        for (index, entity) in (1..).zip(&balls) {
            sim.at(holder).set(*entity, Ball { x: 1_000_000 + tick * 977 * index, spin: -tick * 31 * index })?;
        }
        sim.step();
    }
    let bits = sent(&sim) * 8 / (100 * 50);
    assert!(bits < 24, "two numbers of 32 bits, with the entity's name and all headers, took {bits} bits");
    sim.rest();
    sim.clear_logs();
    sim.at(holder).list_remove(sign, Sign::LINES, 0)?;
    sim.run(5);
    assert!(sent(&sim) < 100, "{} bytes", sent(&sim));
    assert_eq!(sim.world().count(sign, Sign::LINES), Ok(4999));
    Ok(())
}

#[test]
fn c7_a_change_lists_its_writes_to_a_component_that_an_open_request_has_yet_to_add() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let entity = sim.lend(holder, ());
    sim.at(holder).insert(entity, ball(1))?;
    let adding = sim.request();
    sim.at(holder).set(entity, ball(999))?;
    let writing = sim.request();
    assert_eq!(writing.change(sim.world(), Ball::X), Some((0, 999)));
    [adding, writing].iter().try_for_each(|request| sim.server_mut().accept(request.id))?;
    assert_eq!(sim.world().get(entity), Ok(ball(999)));
    Ok(())
}

#[test]
fn c7_an_edit_is_not_accepted_automatically_ahead_of_an_open_edit_to_the_same_list() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let sign = sim.lend(holder, Sign::default());
    sim.at(holder).list_insert(sign, Sign::LINES, 0, 1)?;
    let first = sim.request();
    sim.server_mut().auto_accept(sign, true)?;
    sim.at(holder).list_insert(sign, Sign::LINES, 1, 2)?;
    let second = sim.request();
    [first, second].iter().try_for_each(|request| sim.server_mut().accept(request.id))?;
    sim.rest();
    assert_eq!([sim.world().get_field(sign, Sign::LINES)?, sim.read(holder, sign, Sign::LINES)], [[1, 2], [1, 2]]);
    Ok(())
}

#[derive(Call)]
#[net(to = viewers)]
struct Pop;

#[test]
fn c7_a_writer_is_not_pulled_back_when_its_last_verdict_overtakes_the_entitys_departure() -> Outcome {
    let departures: [fn(&mut Sim, EntityId) -> Outcome; 3] = [
        |sim, entity| sim.server_mut().set_visibility(entity, Visibility::Hidden),
        |sim, entity| sim.world_mut().despawn(entity),
        // It lingers until the call has run.
        |sim, entity| sim.server_mut().call_on(entity, &Pop).and(sim.world_mut().despawn(entity)),
    ];
    for (way, seed) in (0..3).flat_map(|way| (0..60).map(move |seed| (way, seed))) {
        let (mut sim, [holder]) = game_with(ServerSettings::default(), rough(), seed);
        let entity = sim.lend(holder, ball(0));
        sim.server_mut().auto_accept(entity, true)?;
        for x in 1..=10 {
            sim.at(holder).set(entity, ball(x))?;
            sim.step();
        }
        sim.run_until(|sim| sim.world().get(entity) == Ok(ball(10)));
        departures[way](&mut sim, entity)?;
        while sim.client(holder).world().contains(entity) {
            assert_eq!(sim.read(holder, entity, Ball::X), 10, "way {way}, seed {seed}");
            sim.step();
        }
        sim.offer(holder, ball(1));
        let request = sim.request();
        sim.server_mut().refuse(request.id, "no")?;
        sim.rest();
        assert_eq!(sim.refusals(holder).len(), 1, "later verdicts are held up: way {way}, seed {seed}");
    }
    Ok(())
}

#[test]
fn c7_a_holder_whose_waiting_writes_undo_each_other_takes_what_the_server_wrote_meanwhile() -> Outcome {
    let writes: [fn(&mut World, EntityId) -> Outcome; 2] =
        [|world, entity| world.set(entity, ball(5)), |world, entity| world.remove::<Ball>(entity)];
    for write in writes {
        let (mut sim, [holder]) = game_with(ServerSettings::default().max_requests(1), slow(), 1);
        let [entity, other] = [(); 2].map(|()| sim.lend(holder, ball(0)));
        sim.at(holder).set(other, ball(1))?;
        let blocking = sim.request();
        write(sim.at(holder), entity)?;
        sim.world_mut().set(entity, ball(9))?;
        sim.run(10);
        sim.at(holder).insert(entity, ball(0))?;
        sim.server_mut().accept(blocking.id)?;
        assert!(sim.accept_all().is_empty());
        assert_eq!(sim.read(holder, entity, Ball::X), 9);
    }
    Ok(())
}

#[test]
fn c7_a_holder_that_is_overruled_while_its_removal_of_the_component_waits_comes_to_agree_with_the_server() -> Outcome {
    for wait in 0..10 {
        let (mut sim, [holder]) = game_with(ServerSettings::default().max_requests(1), slow(), 1);
        let [entity, other] = [7, 0].map(|x| sim.lend(holder, ball(x)));
        sim.at(holder).set(entity, ball(1))?;
        sim.accept_all();
        sim.at(holder).set(other, ball(1))?;
        let blocking = sim.request();
        sim.at(holder).remove::<Ball>(entity)?;
        sim.world_mut().set(entity, ball(7))?;
        sim.run(wait);
        sim.at(holder).insert(entity, ball(0))?;
        sim.server_mut().accept(blocking.id)?;
        sim.accept_all();
        assert_eq!(sim.client(holder).world().get::<Ball>(entity), sim.world().get(entity), "after {wait} ticks");
    }
    Ok(())
}
