//! The simulator's random games, recorded whole and through their clients' eyes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use statecast::{Access, Audience, ClientId, EntityId, Recorded, Server, Snapshot, Subject, Tick};
use statecast_sim::{LinkSettings, RandomWorld};

use crate::support::{
    Cinema, Picture, Tape, assert_same, dice, open, picture, picture_with_defaults, title, world_picture,
};

/// What a recording should hold on one tick, as the server's own API tells it.
struct Expected {
    picture: Picture,
    /// The fields of which the client is sent only the first value.
    first: Vec<(EntityId, String)>,
}

fn expected(server: &Server, client: Option<ClientId>) -> Expected {
    let (world, first) = (server.world(), RefCell::new(Vec::new()));
    let mut picture = world_picture(world, |entity, field, def| {
        let access = client.map_or(Access::Full, |client| server.access(client, entity, field).unwrap());
        if access == Access::First {
            first.borrow_mut().push((entity, title(world.schema(), field)));
        }
        access != Access::Hidden && def.recorded != Recorded::Never
    });
    if let Some(client) = client {
        picture.retain(|entity, _| server.sees(client, *entity));
        // A successor is sent even the components that are all the server's.
        for (_, def) in world.schema().components().filter(|_| server.successor() != Some(client)) {
            if !def.fields.is_empty() && def.fields.iter().all(|field| field.audience == Audience::Server) {
                picture.values_mut().for_each(|entity| _ = entity.values.remove(def.name.as_str()));
            }
        }
    }
    Expected { picture, first: first.into_inner() }
}

type Takes = BTreeMap<Option<ClientId>, (Tape, Vec<Expected>)>;

/// Plays a game. The world is recorded from its second tick, and each client from some tick after it has joined.
fn record(seed: u64) -> Takes {
    let takes = Rc::new(RefCell::new(Takes::new()));
    let (shared, mut roll) = (takes.clone(), dice(seed));
    let report = RandomWorld::new(seed).run_with(move |server| {
        let mut takes = shared.borrow_mut();
        for (client, (tape, ticks)) in takes.iter_mut().filter(|take| !take.1.0.recorder.is_over()) {
            ticks.push(expected(server, *client));
            if roll(25) == 0 { tape.recorder.key_frame() } else { tape.recorder.write() }.unwrap();
        }
        let clients: Vec<_> = server.clients().filter(|_| roll(6) == 0).map(Some).collect();
        for client in clients.into_iter().chain([None]) {
            let subject = client.map_or(Subject::World, Subject::Client);
            takes.entry(client).or_insert_with(|| (Tape::start(server, subject), Vec::new()));
        }
        if roll(50) == 0 {
            let snapshot = server.snapshot();
            let read = Snapshot::from_bytes(&snapshot.to_bytes().unwrap()).unwrap();
            assert_same(&picture(&read), &picture(&snapshot), "a snapshot's bytes");
            assert!(snapshot.changes_to(&read).unwrap().is_empty());
        }
    });
    assert_eq!(report.violation, None, "seed {seed}");
    takes.take()
}

/// Reads a recording tick by tick and then at random, and returns its states.
fn read(bytes: &[u8], expected: Vec<Expected>, name: &str) -> Vec<Picture> {
    let mut recording = open(bytes).unwrap();
    let (first, last) = recording.ticks().into_inner();
    assert_eq!(last.get() - first.get() + 1, expected.len() as u64, "{name}");
    let (mut states, mut filled) = (Vec::<Picture>::new(), Vec::new());
    for (tick, Expected { picture: mut expected, first }) in (first.get()..).zip(expected) {
        recording.seek(Tick::new(tick)).unwrap();
        let got = picture(recording.state());
        // Such a field stays as it was, unless its component has been taken off and added again.
        for (id, field) in first {
            let component = field.split('.').next().unwrap();
            let before = states.last().and_then(|state| state.get(&id)).filter(|it| it.values.contains_key(component));
            if let Some(((before, got), expected)) = before.zip(got.get(&id)).zip(expected.get_mut(&id))
                && before.values.get(&field) == got.values.get(&field)
            {
                expected.values.remove(&field);
                expected.values.extend(before.values.get(&field).map(|value| (field, value.clone())));
            }
        }
        assert_same(&got, &expected, format_args!("{name}, tick {tick}"));
        states.push(got);
        filled.push(picture_with_defaults(recording.state()));
    }
    let mut roll = dice(bytes.len() as u64);
    for index in (0..20).map(|_| roll(states.len() as u64)) {
        recording.seek(Tick::new(first.get() + index)).unwrap();
        assert_same(&picture(recording.state()), &states[index as usize], format_args!("{name}, seeking {index}"));
    }
    filled
}

/// Replays it to a client on a bad link: straight through, and then with seeks and other speeds.
fn replay(bytes: &[u8], states: &[Picture], seed: u64, name: &str) {
    let (mut cinema, mut roll) = (Cinema::new(bytes, seed), dice(seed));
    let link = LinkSettings::default().delay(Duration::from_millis(roll(120))).loss(0.2);
    let viewer = cinema.sim.join(link.reordering(0.1, Duration::from_millis(80)));
    let (first, own) = (cinema.replay.position().get(), cinema.sim.server().controller(viewer).unwrap());
    cinema.replay.play();
    for step in 0..states.len() + 60 {
        if step >= states.len() && roll(3) == 0 {
            cinema.replay.play();
            cinema.replay.seek(Tick::new(first + roll(states.len() as u64)));
            cinema.replay.set_speed([0.5, 1.0, 7.0, 100.0][roll(4) as usize]).unwrap();
        }
        cinema.step();
        cinema.sim.clear_logs();
        let (mut shown, at) = (world_picture(cinema.sim.world(), |_, _, _| true), cinema.replay.position().get());
        shown.remove(&own);
        assert_same(&shown, &states[(at - first) as usize], format_args!("{name}, replayed at {at} on step {step}"));
    }
    // The last step may have changed the level, and only the cinema's steps say that the viewer is ready for it.
    cinema.replay.pause();
    while !cinema.sim.server().is_ready(viewer) {
        cinema.step();
    }
    cinema.sim.converge();
    assert_eq!(cinema.sim.client(viewer).world().len(), cinema.sim.world().len(), "{name}");
}

fn check(seeds: std::ops::Range<u64>) {
    let mut views = 0;
    for seed in seeds.clone() {
        for (client, (tape, expected)) in record(seed).into_iter().filter(|take| !take.1.1.is_empty()) {
            let (bytes, name) = (tape.finish(), format!("seed {seed}, client {client:?}"));
            replay(&bytes, &read(&bytes, expected, &name), seed, &name);
            views += usize::from(client.is_some());
        }
    }
    assert!(views >= seeds.count(), "only {views} views were recorded");
}

#[test]
fn c3_c4_random_games_replay_to_the_same_state_on_every_tick_and_after_seeks() {
    check(0..40);
}

#[test]
#[ignore = "takes minutes"]
fn c3_c4_many_more_random_games_replay_to_the_same_states() {
    check(40..600);
}
