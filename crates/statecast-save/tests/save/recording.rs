//! What goes into a recording, and what stays out.

use statecast::{
    Audience, Call, ComponentDef, FieldDef, PrefabDef, Recorded, Replicate, Snapshot, Subject, Tick, To, Type, Value,
    Visibility,
};
use statecast_sim::{LinkSettings, Sim};

use crate::support::{Cinema, Tape, holds, open, picture, records, server, tick};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Player {
    name: String,
    #[net(to = owner)]
    bag: String,
    #[net(to = server)]
    plan: String,
    #[net(record = never)]
    chat: String,
    #[net(record = only)]
    aim: String,
}

fn player(who: &str) -> Player {
    let [name, bag, plan, chat, aim] = ["name", "bag", "plan", "chat", "aim"].map(|field| format!("{who}'s {field}"));
    Player { name, bag, plan, chat, aim }
}

#[derive(Call)]
#[net(to = clients)]
struct Say {
    text: String,
}

#[derive(Replicate, Default)]
struct Log {
    count: u32,
    lines: Vec<u32>,
}

#[test]
fn u13_a_field_can_be_kept_out_of_recordings_or_put_only_in_them() {
    let mut sim = Sim::new(1);
    let client = sim.join(LinkSettings::default());
    let tape = Tape::start(sim.server_mut(), Subject::World);
    let ann = sim.world_mut().spawn(player("ann")).unwrap();
    sim.server_mut().possess(client, ann).unwrap();
    sim.settle();
    sim.world_mut().set_field(ann, Player::CHAT, "ann's chat, later".into()).unwrap();
    sim.settle();
    let live: Player = sim.client(client).world().get(ann).unwrap();
    assert_eq!((&*live.chat, &*live.aim), ("ann's chat, later", ""));
    assert_eq!(sim.client(client).world().schema().components().next(), sim.world().schema().components().next());

    let bytes = tape.finish();
    assert!(!holds(&bytes, "ann's chat") && holds(&bytes, "ann's plan"));
    let mut cinema = Cinema::new(&bytes, 1);
    let viewer = cinema.sim.join(LinkSettings::default());
    cinema.play_to_end();
    let expected = Player { plan: String::new(), chat: String::new(), ..player("ann") };
    assert_eq!(cinema.sim.client(viewer).world().get(ann), Ok(expected));
}

#[test]
fn u13_a_field_that_is_only_recorded_takes_no_audience() {
    let field = FieldDef::new("aim", Type::Bool).record(Recorded::Only).to(Audience::Owner);
    let error = server().world_mut().add_component(ComponentDef::new("Gun").field(field)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Gun.aim: a field that is only recorded is sent to no client, so it takes no audience"
    );
}

#[test]
fn c3_a_recording_of_a_view_has_no_byte_that_its_client_may_not_see() {
    let mut sim = Sim::new(1);
    let [ann, bob] = [(); 2].map(|()| sim.join(LinkSettings::default()));
    let mut tape = Tape::start(sim.server_mut(), Subject::Client(ann));
    let server = sim.server_mut();
    let prefab = server.world_mut().add_prefab(PrefabDef::new("hero").with(player("hero"))).unwrap();
    for (client, name) in [(ann, "ann"), (bob, "bob")] {
        let pawn = server.world_mut().spawn_prefab(prefab, player(name)).unwrap();
        server.possess(client, pawn).unwrap();
        server.call(To::Client(client), &Say { text: format!("{name}'s letter") }).unwrap();
    }
    let spy = server.world_mut().spawn(player("spy")).unwrap();
    server.set_visibility(spy, Visibility::Clients(vec![bob])).unwrap();
    server.call(To::Viewers(spy), &Say { text: "spy's letter".into() }).unwrap();
    sim.step();
    let bobs = sim.server().pawn(bob).unwrap();
    sim.world_mut().set(bobs, player("new bob")).unwrap();
    sim.world_mut().set(spy, player("new spy")).unwrap();
    sim.step();
    tape.recorder.key_frame().unwrap();

    let bytes = tape.finish();
    let words = ["ann", "bob", "spy", "hero"]
        .map(|who| ["name", "bag", "plan", "chat", "aim", "letter"].map(|it| format!("{who}'s {it}")));
    let found: Vec<_> = words.as_flattened().iter().filter(|text| holds(&bytes, text)).collect();
    assert_eq!(found, ["ann's name", "ann's bag", "ann's letter", "bob's name", "hero's name"]);
}

#[test]
fn a_view_keeps_the_first_value_of_a_field_whose_changes_are_not_sent() {
    let mut sim = Sim::new(1);
    let client = sim.join(LinkSettings::default());
    let ann = sim.world_mut().spawn(player("ann")).unwrap();
    sim.server_mut().set_audience(ann, Player::NAME, Audience::FirstSend).unwrap();
    let tape = Tape::start(sim.server_mut(), Subject::Client(client));
    sim.step();
    sim.world_mut().set(ann, player("bob")).unwrap();
    sim.step();
    let bytes = tape.finish();
    assert!(holds(&bytes, "ann's name") && !holds(&bytes, "bob's name"));
}

#[test]
fn a_recording_of_a_view_is_over_when_its_client_leaves() {
    let mut sim = Sim::new(1);
    let client = sim.join(LinkSettings::default());
    let tape = Tape::start(sim.server_mut(), Subject::Client(client));
    let first = sim.server().current_tick();
    sim.run(3);
    assert!(!tape.recorder.is_over());
    sim.server_mut().kick(client, "enough");
    sim.run(5);
    assert!(tape.recorder.is_over());
    let recording = open(&tape.finish()).unwrap();
    assert_eq!((recording.ticks(), recording.is_cut_short()), (first..=Tick::new(first.get() + 2), false));
}

#[test]
fn what_a_tick_costs_follows_its_changes_and_not_the_size_of_the_world() {
    let costs = [(10, false), (20_000, false), (10, true), (20_000, true)].map(|(size, is_view)| {
        let mut sim = Sim::new(1);
        let client = sim.join(LinkSettings::default());
        let log = sim.world_mut().spawn(Log { count: 0, lines: (0..size).collect() }).unwrap();
        (0..size).for_each(|_| _ = sim.world_mut().spawn(Log::default()).unwrap());
        sim.settle();
        let tape = Tape::start(sim.server_mut(), if is_view { Subject::Client(client) } else { Subject::World });
        sim.run(100);
        sim.world_mut().set_field(log, Log::COUNT, 1).unwrap();
        sim.world_mut().list_set(log, Log::LINES, 3, 7).unwrap();
        let memory = allocation_counter::measure(|| sim.step());
        assert!(memory.bytes_total < 20_000, "{memory:?}");
        let records = records(&tape.finish());
        assert_eq!(records.iter().map(|record| record.kind).collect::<Vec<_>>(), b"HTTE");
        records[2].body.len()
    });
    assert!(costs.iter().all(|bytes| *bytes < 24), "{costs:?}");
}

#[test]
fn key_frames_come_by_themselves_and_take_a_small_share_of_the_file() {
    let mut server = server();
    let logs: Vec<_> = (0..500).map(|_| server.world_mut().spawn(Log::default()).unwrap()).collect();
    let tape = Tape::start(&mut server, Subject::World);
    for count in 1..=400 {
        logs.iter().for_each(|log| server.world_mut().set_field(*log, Log::COUNT, count).unwrap());
        tick(&mut server);
    }
    let bytes = tape.finish();
    let keys: Vec<_> = records(&bytes).into_iter().filter(|record| record.kind == b'K').collect();
    assert!(keys.len() >= 3 && keys.iter().map(|key| key.body.len()).sum::<usize>() < bytes.len() / 20);
    let mut recording = open(&bytes).unwrap();
    for tick in [400, keys[1].tick, keys[1].tick - 1, 1, keys[2].tick + 1] {
        recording.seek(Tick::new(tick)).unwrap();
        assert_eq!(picture(recording.state())[&logs[499]].values["Log.count"], Value::from(tick));
    }
}

#[test]
fn a_snapshot_that_went_through_bytes_can_be_hosted_with_its_secrets_kept() {
    let mut first = server();
    let spy = first.world_mut().spawn(player("spy")).unwrap();
    first.set_visibility(spy, Visibility::Hidden).unwrap();
    let mut second = server();
    second.restore(&Snapshot::from_bytes(&first.snapshot().to_bytes().unwrap()).unwrap()).unwrap();
    let mut sim = Sim::with_server(second, 1);
    let client = sim.join(LinkSettings::default());
    sim.settle();
    assert_eq!((sim.world().get(spy), sim.client(client).world().contains(spy)), (Ok(player("spy")), false));
}

#[test]
fn changes_of_another_world_or_out_of_turn_are_refused_and_change_nothing() {
    let mut server = server();
    let mut capture = server.capture(Subject::World).unwrap();
    server.world_mut().register::<Log>().unwrap();
    tick(&mut server);
    server.world_mut().spawn(Log::default()).unwrap();
    tick(&mut server);
    let (first, second, mut copy) = (capture.poll().unwrap(), capture.poll().unwrap(), Snapshot::default());
    assert!(copy.apply(&second).unwrap_err().to_string().contains("another schema"));
    assert!(crate::support::server().play(&second, usize::MAX).unwrap_err().to_string().contains("another schema"));
    copy.apply(&first).and_then(|()| copy.apply(&second)).unwrap();
    assert_eq!(copy.apply(&second).unwrap_err().to_string(), "entity 1:1: it enters, but is here already");
    assert_eq!(copy.entities().len(), 1);

    let mut same_origin = crate::support::server();
    same_origin.play(&first, usize::MAX).unwrap();
    assert!(same_origin.play(&second, usize::MAX).unwrap_err().to_string().contains("this server's origin"));
    let mut small = statecast::Server::new(statecast::ServerSettings::default().origin(2)).unwrap();
    let error = small.play(&first, 100).and_then(|()| small.play(&second, 100)).unwrap_err();
    assert_eq!(error.to_string(), "entity 1:1: the world would take more than 100 bytes");
}
