use std::collections::BTreeMap;

use statecast::limits::MAX_INPUT;
use statecast::{
    Client, ClientSettings, ComponentDef, Error, ErrorKind, FieldDef, MissingInput, Replicate, Server, ServerEvent,
    ServerSettings, Step, Time, Trigger, Type, Value,
};
use statecast_sim::{Direction, Fate, Game, LinkSettings, Sim};

use crate::arena::*;

#[test]
fn d1_the_server_gets_exactly_the_rounded_input_of_each_tick_through_loss_and_disorder() {
    let (mut sim, mut game, client, _) = start(poor().loss(0.15).duplication(0.1).reordering(0.1, ms(60)));
    game.script = Box::new(|tick| Move { speed: (tick as f32 * 0.77).sin(), ..STILL });
    sim.play(&mut game, 2000);
    assert!(game.served.iter().map(|served| served.0.tick.get()).is_sorted_by(|a, b| a + 1 == *b));
    let made: BTreeMap<_, _> = game.fresh().map(|(step, input, _)| (step.tick, *input)).collect();
    for (step, input, _) in game.served.iter().skip(20).filter(|served| !served.0.is_missing) {
        assert_eq!(*input, made[&step.tick]);
        assert!((input.speed * 100.0 - (input.speed * 100.0).round()).abs() < 1e-4);
    }
    assert!(game.missing() < 20, "{} late", game.missing());
    let stats = sim.server().stats(client).unwrap();
    assert!(stats.inputs > 2150 && (game.missing() as u64..30).contains(&stats.late_inputs), "{stats:?}");
}

#[test]
fn losing_every_other_packet_costs_no_input() {
    let (mut sim, mut game, client, _) = start(slow());
    let mut is_lost = false;
    sim.filter(client, Direction::ToServer, move |_| {
        is_lost = !is_lost;
        if is_lost { Fate::Drop } else { Fate::Pass }
    });
    sim.play(&mut game, 100);
    game.forget();
    game.script = Box::new(weaving);
    sim.play(&mut game, 500);
    assert_eq!((game.missing(), game.rollbacks.len()), (0, 0));
}

#[test]
fn a_missing_input_is_repeated_for_as_long_as_the_policy_says_and_is_then_the_default() {
    for (policy, repeats) in [(None, 8), (Some(MissingInput::Repeat(ms(100))), 3), (Some(MissingInput::Default), 0)] {
        let settings = policy.into_iter().fold(ServerSettings::default(), ServerSettings::missing_input);
        let (mut sim, mut game, client, _) = start_with(settings, slow());
        game.press(RIGHT);
        sim.play(&mut game, 30);
        sim.hold(client, Direction::ToServer);
        sim.play(&mut game, 30);
        let missing: Vec<Move> =
            game.served.iter().filter(|served| served.0.is_missing).map(|served| served.1).collect();
        assert_eq!(missing[..12], [vec![RIGHT; repeats], vec![STILL; 12 - repeats]].concat());
    }
}

#[test]
fn a_held_key_costs_a_few_bytes_a_packet() {
    let (mut sim, mut game, client, _) = start(slow());
    game.press(RIGHT);
    sim.play(&mut game, 30);
    sim.clear_logs();
    sim.play(&mut game, 100);
    let sent = sim.sent(client, Direction::ToServer);
    let bytes: usize = sent.iter().map(Vec::len).sum();
    assert!(sent.len() <= 205 && bytes <= 16 * sent.len(), "{bytes} bytes in {} packets", sent.len());
}

#[test]
fn a_game_that_never_steps_sends_and_is_sent_nothing_more() {
    let run = |has_input: bool| {
        let mut sim = Sim::new(3);
        let ball = sim.world_mut().spawn(Body::default()).unwrap();
        if has_input {
            sim.server_mut().add_input::<Move>().unwrap();
        }
        let client = sim.join(slow());
        sim.run(30);
        sim.clear_logs();
        for tick in 0..100 {
            sim.world_mut().set(ball, Body { x: tick as f32 }).unwrap();
            sim.step();
        }
        [Direction::ToClient, Direction::ToServer].map(|way| sim.sent(client, way).iter().map(Vec::len).sum::<usize>())
    };
    assert_eq!(run(true), run(false));
}

/// Sends whatever `send` makes, and logs what `take` reads.
struct Relay<S, T>(S, T);

impl<S: FnMut(&mut Client, &Step) -> Result<(), Error>, T: FnMut(&Server) -> Result<(), Error>> Game for Relay<S, T> {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        self.1(server)
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        if step.is_replay { Ok(()) } else { self.0(client, step) }
    }
}

#[test]
fn an_input_that_is_defined_at_run_time_may_hold_any_kind_of_field() {
    let def = ComponentDef::new("Orders")
        .field(FieldDef::new("word", Type::Text).default("hold"))
        .field(FieldDef::new("units", Type::int(0..=999).list()))
        .field(FieldDef::new("wide", Type::int(0..=u64::MAX.into())))
        .field(FieldDef::new("place", Type::stepped(0.5).array(2).optional()));
    let orders = |tick: u64| {
        let units = Value::List((0..tick % 5).map(|unit| (unit + tick % 900).into()).collect());
        let place = (!tick.is_multiple_of(3)).then_some([tick as f64 * -0.5, (tick * tick % 5000) as f64]);
        let word = ["hold", "go", "flee"][tick as usize / 4 % 3];
        let wide = (tick / 2).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Value::record([("word", word.into()), ("units", units), ("wide", wide.into()), ("place", place.into())])
    };
    let mut sim = Sim::new(1);
    let component = sim.world_mut().add_component(def).unwrap();
    sim.server_mut().add_input_component(component).unwrap();
    let (client, mut on_time) = (sim.join(poor()), 0);
    let send = |client: &mut Client, step: &Step| {
        client.set_input_value(component, &orders(step.tick.get()))?;
        assert_eq!(client.input_value(component), orders(step.tick.get()));
        Ok(())
    };
    let take = |server: &Server| {
        let (step, input) = server.input_value(client, component)?;
        assert!(step.is_missing || input == orders(step.tick.get()), "{input:?}");
        on_time += u32::from(!step.is_missing);
        Ok(())
    };
    sim.play(&mut Relay(send, take), 500);
    assert!(on_time > 460, "{on_time}");
}

#[test]
fn r26_inputs_are_matched_by_name_and_may_change_type_from_tick_to_tick() {
    #[derive(Replicate, Default)]
    #[net(name = "Move")]
    struct NewerMove {
        crouch: bool,
        fire: bool,
    }
    let mut sim = empty(ServerSettings::default(), 1);
    sim.server_mut().add_input::<Health>().unwrap();
    let (client, mut seen) = (sim.join(slow()), 0);
    let send = |client: &mut Client, step: &Step| match step.tick.get() % 3 {
        0 => client.set_input(&Health(7)),
        _ => client.set_input(&NewerMove { crouch: true, fire: true }),
    };
    let take = |server: &Server| {
        let ((first, moved), (second, health)) = (server.input::<Move>(client)?, server.input::<Health>(client)?);
        if !(first.is_missing && second.is_missing) {
            let expected = if first.tick.get().is_multiple_of(3) { (STILL, 7, true) } else { (FIRE, 0, false) };
            assert_eq!((moved, health.0, first.is_missing), expected);
            seen += 1;
        }
        Ok(())
    };
    sim.play(&mut Relay(send, take), 100);
    assert!(seen > 70);
}

#[test]
fn an_input_that_cannot_be_sent_is_an_error_that_says_why_and_changes_nothing() {
    #[derive(Replicate, Default)]
    struct Chat(String);
    #[derive(Replicate, Default)]
    struct Bang(Trigger);

    let (mut sim, mut game, id, _) = start(LinkSettings::default());
    assert!(sim.server_mut().add_input::<Bang>().unwrap_err().to_string().contains("use a bool"));
    assert!(sim.server().input::<Body>(id).unwrap_err().to_string().contains("`add_input`"));
    assert_eq!(sim.client_mut(id).set_input(&Chat::default()).unwrap_err().kind(), ErrorKind::Unknown);
    sim.server_mut().add_input::<Chat>().unwrap();
    game.press(RIGHT);
    sim.play(&mut game, 5);
    let client = sim.client_mut(id);
    assert_eq!(client.set_input(&Chat("a".repeat(MAX_INPUT))).unwrap_err().kind(), ErrorKind::TooLarge);
    assert_eq!(client.set_input(&Move { speed: 1.5, ..STILL }).unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(client.set_input(&Move { speed: f32::NAN, ..STILL }).unwrap_err().kind(), ErrorKind::NotFinite);
    assert_eq!(client.input::<Move>(), Ok(RIGHT));
    assert_eq!(Client::new(ClientSettings::default()).set_input(&STILL).unwrap_err().kind(), ErrorKind::NoClient);
}

#[test]
fn an_input_of_a_component_that_is_not_one_ends_the_connection_and_says_why() {
    let (mut sim, _, client, _) = start(slow());
    sim.play(&mut Relay(|client: &mut Client, _: &Step| client.set_input(&Health(1)), |_: &Server| Ok(())), 10);
    let last = format!("{:?}", sim.events(client).last());
    assert!(last.contains("Disconnected") && last.contains("`add_input`"), "{last}");
}

#[test]
fn the_largest_inputs_fit_the_smallest_datagram() {
    #[derive(Replicate, Default)]
    struct Chat(String);

    let mut sim = Sim::new(1);
    sim.server_mut().add_input::<Chat>().unwrap();
    let (client, mut on_time) = (sim.join(slow().max_datagram(statecast::limits::MIN_DATAGRAM)), 0);
    let send = |client: &mut Client, step: &Step| client.set_input(&Chat(format!("{:120}", step.tick.get())));
    let take = |server: &Server| server.input::<Chat>(client).map(|(step, _)| on_time += u32::from(!step.is_missing));
    sim.play(&mut Relay(send, take), 200);
    assert!(on_time > 180, "{on_time}");
}

#[test]
fn c10_a_host_with_one_loop_for_its_server_and_its_own_client_predicts_without_a_rollback() -> Result<(), Error> {
    let (mut server, mut client) = (Server::new(ServerSettings::default())?, Client::new(ClientSettings::default()));
    server.add_input::<Move>()?;
    let (id, pawn) = (server.connect(), server.world_mut().spawn(Body::default())?);
    let (mut ticks, mut pressed) = (statecast::FixedStep::new(server.tick_rate())?, 0);
    for frame in 0..1440 {
        let now = Time::from_micros(frame * 1_000_000 / 144);
        while ticks.take(now) {
            while let Some(event) = server.poll_event() {
                if let statecast::ServerEvent::Joined { client, .. } = event {
                    server.possess(client, pawn)?;
                }
            }
            for (step, input) in server.inputs::<Move>()? {
                play(server.world_mut(), &step, &input, 0)?;
            }
            server.tick(now);
            while let Some(datagram) = server.poll_transmit(id) {
                client.handle_datagram(datagram);
            }
        }
        while client.poll_event().is_some() {}
        let is_pressed = (144..1296).contains(&frame);
        let sample = || {
            pressed += u32::from(is_pressed);
            if is_pressed { RIGHT } else { STILL }
        };
        client.run_steps(now, sample, |world, step, input| play(world, step, input, 0).map(drop))?;
        client.tick(now);
        while let Some(datagram) = client.poll_transmit() {
            server.handle_datagram(id, datagram);
        }
    }
    assert!((236..=242).contains(&pressed), "{pressed}");
    assert_eq!([x(server.world(), pawn), x(client.world(), pawn)], [pressed as f32; 2]);
    assert!(client.stats().rollbacks <= 2, "only the start should count: {:?}", client.stats());
    assert_eq!(server.stats(id).map(|stats| stats.late_inputs), Some(0));
    assert!(client.predicted_tick().is_some_and(|tick| tick.get() <= server.current_tick().get() + 1));
    Ok(())
}

#[test]
fn a_game_is_given_each_of_the_servers_events_once_whatever_becomes_of_the_log() {
    struct Joins(Vec<statecast::ClientId>);
    impl Game for Joins {
        fn server_event(&mut self, _: &mut Server, event: &ServerEvent) -> Result<(), Error> {
            if let ServerEvent::Joined { client, .. } = event {
                self.0.push(*client);
            }
            Ok(())
        }

        fn tick(&mut self, _: &mut Server) -> Result<(), Error> {
            Ok(())
        }

        fn step(&mut self, _: &mut Client, _: &Step) -> Result<(), Error> {
            Ok(())
        }
    }
    let (mut sim, mut game) = (Sim::new(1), Joins(Vec::new()));
    let joined = [false, true, false].map(|clears| {
        let client = sim.join(slow());
        sim.play(&mut game, 30);
        if clears {
            sim.clear_logs();
        }
        client
    });
    assert_eq!(game.0, joined);
}

#[test]
fn asking_for_an_input_that_was_never_added_names_add_input() {
    let mut sim = Sim::new(1);
    sim.join(LinkSettings::default());
    sim.settle();
    let error = sim.server().inputs::<Move>().unwrap_err();
    assert_eq!(error.to_string(), "`Move` is not an input; call `add_input` first");
}
