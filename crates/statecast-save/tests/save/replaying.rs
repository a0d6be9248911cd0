//! What the clients of a replay see.

use std::time::Duration;

use statecast::{Call, ClientEvent, ClientId, Departure, EntityId, Replicate, Subject, Tick, To, Trigger, WorldEvent};
use statecast_sim::{Direction, LinkSettings, Sim};

use crate::support::{Cinema, Tape, server, tick};

#[derive(Replicate, Default)]
struct Ball {
    #[net(precision = 0.5, interpolate)]
    x: f32,
    bounce: Trigger,
}

#[derive(Call)]
#[net(to = clients)]
struct Say {
    text: String,
}

/// A ball whose `x` is the tick, from 1 to 100, and another that lives from 20 until 40.
fn rolling() -> (Vec<u8>, [EntityId; 2]) {
    let mut server = server();
    let tape = Tape::start(&mut server, Subject::World);
    let mut balls = [server.world_mut().spawn(Ball::default()).unwrap(); 2];
    for at in 1..=100 {
        let world = server.world_mut();
        world.set_field(balls[0], Ball::X, at as f32).unwrap();
        match at {
            20 => balls[1] = world.spawn(Ball::default()).unwrap(),
            40 => world.despawn(balls[1]).unwrap(),
            _ => {}
        }
        tick(&mut server);
    }
    (tape.finish(), balls)
}

/// An entity's appearances, as `None`, and its departures.
fn lives(sim: &Sim, client: ClientId, of: EntityId) -> Vec<Option<Departure>> {
    let life = |event: &ClientEvent| match *event {
        ClientEvent::World(WorldEvent::Appeared { entity, .. }) if entity == of => Some(None),
        ClientEvent::World(WorldEvent::Disappeared { entity, reason, .. }) if entity == of => Some(Some(reason)),
        _ => None,
    };
    sim.events(client).iter().filter_map(life).collect()
}

#[test]
fn a_replay_can_be_paused_slowed_sped_up_and_sought_and_stops_at_its_end() {
    let (bytes, [ball, _]) = rolling();
    let mut cinema = Cinema::new(&bytes, 1);
    let viewer = cinema.sim.join(LinkSettings::default());
    let x_after = |cinema: &mut Cinema, steps| {
        (0..steps).for_each(|_| cinema.step());
        cinema.sim.settle();
        let x = cinema.sim.client(viewer).world().get_field(ball, Ball::X).unwrap();
        assert_eq!(x as u64, cinema.replay.position().get());
        x
    };
    assert_eq!(x_after(&mut cinema, 5), 1.0);
    cinema.replay.play();
    assert_eq!(x_after(&mut cinema, 9), 10.0);
    cinema.replay.set_speed(0.25).unwrap();
    assert_eq!(x_after(&mut cinema, 8), 12.0);
    cinema.replay.set_speed(10.0).unwrap();
    assert_eq!(x_after(&mut cinema, 3), 42.0);
    cinema.replay.seek(Tick::new(7));
    assert_eq!(x_after(&mut cinema, 1), 7.0);
    assert_eq!((x_after(&mut cinema, 20), cinema.replay.is_paused()), (100.0, true));
    cinema.replay.play();
    assert_eq!(x_after(&mut cinema, 2), 11.0);
    cinema.replay.seek(Tick::new(0));
    assert_eq!(x_after(&mut cinema, 1), 1.0);
    for speed in [0.0, -1.0, 101.0, f64::NAN] {
        assert_eq!(
            cinema.replay.set_speed(speed).unwrap_err().to_string(),
            format!("a speed is from 0.01 to 100, not {speed}")
        );
    }
}

#[test]
fn c4_c5_seeking_back_brings_an_entity_back_under_its_id_with_a_whole_new_life() {
    let (bytes, [_, brief]) = rolling();
    let mut cinema = Cinema::new(&bytes, 1);
    let viewer = cinema.sim.join(LinkSettings::default());
    cinema.play_to_end();
    for tick in [30, 10] {
        cinema.replay.seek(Tick::new(tick));
        cinema.step();
        cinema.sim.converge();
    }
    assert_eq!(lives(&cinema.sim, viewer, brief), [None, Some(Departure::Despawned), None, Some(Departure::OutOfView)]);
}

#[test]
fn c4_c9_a_client_that_missed_an_entitys_end_hears_it_before_its_return_and_delays_no_other() {
    let (bytes, [_, brief]) = rolling();
    let mut cinema = Cinema::new(&bytes, 1);
    let [quick, cut_off] = [(); 2].map(|()| cinema.sim.join(LinkSettings::default().delay(Duration::from_millis(40))));
    let show = |cinema: &mut Cinema, tick| {
        cinema.replay.seek(Tick::new(tick));
        (0..10).for_each(|_| cinema.step());
    };
    show(&mut cinema, 30);
    cinema.sim.hold(cut_off, Direction::ToClient);
    [50, 30, 10, 30].into_iter().for_each(|tick| show(&mut cinema, tick));
    assert_eq!(lives(&cinema.sim, quick, brief).len(), 5);
    assert!(!cinema.sim.server().sees(cut_off, brief));
    cinema.sim.take_held(cut_off, Direction::ToClient);
    cinema.sim.release(cut_off, Direction::ToClient);
    (0..60).for_each(|_| cinema.step());
    assert_eq!(lives(&cinema.sim, cut_off, brief), [None, Some(Departure::OutOfView), None]);
}

/// The triggers, jumps, calls and levels that a client has heard of.
fn effects(sim: &Sim, client: ClientId) -> Vec<String> {
    let effect = |event: &ClientEvent| match event {
        ClientEvent::World(WorldEvent::Triggered { times, .. }) => Some(format!("{times} bounces")),
        ClientEvent::World(WorldEvent::Changed { old, new, .. }) if old == new => Some("a jump".into()),
        ClientEvent::Call(call) => Some(format!("{} on {:?}", call.get::<Say>()?.text, call.entity)),
        ClientEvent::LevelChanged { level, .. } => Some(format!("level {level}")),
        _ => None,
    };
    sim.events(client).iter().filter_map(effect).collect()
}

#[test]
fn a_replay_has_the_games_triggers_teleports_calls_and_levels() {
    let mut sim = Sim::new(1);
    sim.check_contract();
    let player = sim.join(LinkSettings::default());
    let ball = sim.world_mut().spawn(Ball::default()).unwrap();
    let tapes = [Subject::World, Subject::Client(player)].map(|subject| Tape::start(sim.server_mut(), subject));
    let say = |sim: &mut Sim, to, text: &str| {
        sim.server_mut().call(to, &Say { text: text.into() }).unwrap();
    };
    sim.run(3);
    (0..2).for_each(|_| sim.world_mut().force(ball, Ball::BOUNCE).unwrap());
    sim.run(3);
    sim.world_mut().teleport(ball).unwrap();
    sim.run(3);
    say(&mut sim, To::All, "hello");
    say(&mut sim, To::Client(player), "psst");
    sim.run(3);
    say(&mut sim, To::Viewers(ball), "pop");
    sim.world_mut().despawn(ball).unwrap();
    sim.run(5);
    sim.server_mut().change_level("cave", &[]).unwrap();
    sim.run(3);
    let live = effects(&sim, player);
    assert_eq!(live, ["2 bounces", "a jump", "hello on None", "psst on None", "pop on Some(1:2)", "level cave"]);

    let [world, view] = tapes.map(|tape| {
        let mut cinema = Cinema::new(&tape.finish(), 1);
        let viewer = cinema.sim.join(LinkSettings::default());
        cinema.play_to_end();
        effects(&cinema.sim, viewer)
    });
    assert_eq!(view, live);
    assert_eq!(world, live.into_iter().filter(|effect| effect != "psst on None").collect::<Vec<_>>());
}

#[test]
fn a_seek_teleports_what_has_moved() {
    let (bytes, [ball, _]) = rolling();
    let mut cinema = Cinema::new(&bytes, 1);
    let mut capture = cinema.sim.server_mut().capture(Subject::World).unwrap();
    let mut forced = |cinema: &mut Cinema| {
        cinema.step();
        let changes = capture.poll().unwrap();
        let is_jump = |delta: &_| matches!(delta, statecast::Delta::Forced { entity, .. } if *entity == ball);
        changes.iter(cinema.sim.world().schema()).filter(is_jump).count()
    };
    cinema.replay.play();
    assert_eq!([forced(&mut cinema), forced(&mut cinema)], [0, 0]);
    cinema.replay.seek(Tick::new(90));
    assert_eq!([forced(&mut cinema), forced(&mut cinema)], [1, 0]);
}
