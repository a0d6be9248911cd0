//! The core's limits, each at its value and one past it. `docs/limits.md` names the test of every limit.

use statecast::limits::*;
use statecast::{
    Call, CallDef, ClientEvent, ClientSettings, ComponentDef, DisconnectReason, EntityId, Error, ErrorKind, FieldDef,
    Limit, PrefabDef, Route, Server, ServerEvent, ServerSettings, Ticket, To, Type, Value, World,
};
use statecast_sim::{Direction, Sim};

use crate::stage::*;

#[derive(Call)]
#[net(to = server)]
struct Upload(Vec<u8>);

#[derive(Call)]
#[net(to = server, unreliable)]
struct Toss(Vec<u8>);

#[derive(Call)]
#[net(to = clients)]
struct Download(Vec<u8>);

fn server() -> Server {
    Server::new(ServerSettings::default()).unwrap()
}

/// `attempt` passes with `limit`, and with one more it fails in words that give the number.
#[track_caller]
fn holds<T>(limit: usize, mut attempt: impl FnMut(usize) -> Result<T, Error>) {
    attempt(limit).unwrap();
    let Err(error) = attempt(limit + 1) else { panic!("{} passes", limit + 1) };
    assert!(error.to_string().replace(',', "").contains(&limit.to_string()), "{error}");
}

/// The same for what is done that many times.
#[track_caller]
fn repeats<T>(limit: usize, mut act: impl FnMut(usize) -> Result<T, Error>) {
    holds(
        limit,
        |count| if count == limit { (0..limit).try_for_each(|at| act(at).map(drop)) } else { act(limit).map(drop) },
    );
}

fn define(world: &mut World, name: impl ToString, ty: Type) -> Result<(), Error> {
    world.add_component(ComponentDef::new(name.to_string()).field(FieldDef::new("f", ty))).map(drop)
}

#[test]
fn a_name_a_user_id_and_a_level_have_128_bytes() {
    holds(MAX_NAME, |len| define(server().world_mut(), "x".repeat(len), Type::Bool));
    holds(MAX_NAME, |len| server().issue_ticket(Ticket([1; 16]), Some(&"x".repeat(len)), None));
    holds(MAX_NAME, |len| server().change_level(&"x".repeat(len), &[]));
    holds(MAX_NAME, |len| statecast::ClientBinder::default().place(&"x".repeat(len), 1));
}

#[test]
fn fields_members_variants_and_a_prefabs_components_number_256() {
    let names = |count: usize| (0..count).map(|index| format!("n{index}"));
    let parts = |count| names(count).map(|name| (name.into(), Type::Bool)).collect();
    holds(MAX_FIELDS, |count| define(server().world_mut(), "A", Type::Struct(parts(count))));
    holds(MAX_FIELDS, |count| define(server().world_mut(), "A", Type::Enum(parts(count))));
    holds(MAX_FIELDS, |count| {
        let def = names(count).fold(ComponentDef::new("A"), |def, name| def.field(FieldDef::new(name, Type::Bool)));
        server().world_mut().add_component(def)
    });
    holds(MAX_FIELDS, |count| {
        let mut server = server();
        names(count).try_for_each(|name| define(server.world_mut(), name, Type::Bool))?;
        let prefab = names(count).fold(PrefabDef::new("a"), |def, name| def.with_values(name, Value::Record(vec![])));
        server.world_mut().add_prefab(prefab)
    });
}

#[test]
fn types_and_values_nest_24_deep() {
    holds(MAX_NESTING, |levels| define(server().world_mut(), "A", (1..levels).fold(Type::Bool, |ty, _| ty.list())));
    holds(MAX_NESTING, |levels| (1..levels).fold(Value::Nil, |inner, _| [inner].into()).to_bytes());
}

#[test]
fn a_value_has_a_million_parts_and_a_collection_as_many_items() {
    // One is the list, and one the dynamic value that holds it.
    holds(MAX_PARTS, |parts| Value::from(vec![Value::Nil; parts - 2]).to_bytes());
    holds(MAX_PARTS, |items| server().world_mut().spawn(Bag { items: vec![0; items] }));
}

#[test]
fn a_schema_has_65_536_definitions_and_a_client_takes_them_all() {
    let mut sim = sim_with(ServerSettings::default().budget(None));
    let mut add = |index: usize| sim.world_mut().add_call(CallDef::new("", format!("{index:x}"), Route::Server));
    (5..MAX_DEFINITIONS).try_for_each(&mut add).unwrap();
    assert_refused(add(0), ErrorKind::TooLarge, "65536 definitions");
    let client = sim.join(perfect());
    assert_eq!(sim.replica(client).schema().calls().count(), MAX_DEFINITIONS - 5);
}

#[test]
fn a_schema_has_16_mebibytes_and_two_million_parts() {
    let (mut heavy, slack) = (server(), 1000);
    let mut add = |name: &str, len: usize| {
        let field = FieldDef::new("f", Type::Bytes).default(Value::Bytes(vec![1; len]));
        heavy.world_mut().add_component(ComponentDef::new(name).field(field))
    };
    ["a", "b", "c", "d"].into_iter().for_each(|name| _ = add(name, (MAX_SCHEMA - slack) / 4).unwrap());
    assert_refused(add("e", slack), ErrorKind::TooLarge, "16777216 bytes");

    let mut wide = server();
    let mut add = |name: &str, parts: usize| define(wide.world_mut(), name, Type::Bool.array(parts as u32));
    ["a", "b"].into_iter().for_each(|name| add(name, (MAX_SCHEMA_PARTS - slack) / 2).unwrap());
    assert_refused(add("c", slack), ErrorKind::TooLarge, "2097152 parts");
}

#[test]
fn a_world_has_four_million_entities() {
    let mut server = server();
    repeats(MAX_ENTITIES, |_| server.world_mut().spawn(()));
}

#[test]
fn origins_counters_and_tick_rates_end_where_they_should() {
    let settings = ServerSettings::default;
    Server::new(settings().origin(EntityId::MAX_ORIGIN)).unwrap();
    assert_refused(Server::new(settings().origin(EntityId::MAX_ORIGIN + 1)), ErrorKind::Invalid, "`origin`");
    let mut last = Server::new(settings().first_counter((1 << 40) - 2)).unwrap();
    last.world_mut().spawn(()).unwrap();
    assert_refused(last.world_mut().spawn(()), ErrorKind::TooLarge, "used all its ids");
    holds(1000, |rate| Server::new(settings().tick_rate(rate as f64)));
    let slow = |rate, timeout| Server::new(settings().tick_rate(rate).timeout(ms(timeout)));
    slow(0.1, 30_000).and(slow(0.1, 20_000)).unwrap();
    assert_refused(slow(0.099, 30_000), ErrorKind::Invalid, "`tick_rate`");
    assert_refused(slow(0.1, 19_999), ErrorKind::Invalid, "two sends");
    holds(256, |threads| Server::new(settings().threads(threads)));
}

#[test]
fn clients_are_lent_less_than_half_of_the_ids_that_are_left() {
    for (left, lent) in [(2 * ID_LEASE + 1, ID_LEASE), (2 * ID_LEASE, 0)] {
        // The controller takes one first.
        let mut sim = sim_with(ServerSettings::default().first_counter((1 << 40) - 2 - left));
        let client = sim.join(perfect());
        sim.run(90);
        assert_eq!(sim.server().ids_used().lent, lent);
        assert_eq!(sim.client_mut(client).world_mut().spawn(()).is_ok(), lent > 0);
    }
}

#[test]
fn the_default_settings_are_those_in_the_table() {
    let (server, client) = (ServerSettings::default(), ClientSettings::default());
    let stated = server
        .clone()
        .max_clients(1024)
        .timeout(ms(10_000))
        .grace(ms(30_000))
        .budget(Some(256 << 10))
        .max_call_size(2 << 20)
        .call_rate(600.0)
        .call_queue(1024)
        .linger(ms(5000))
        .max_requests(1024)
        .request_rate(6000.0)
        .request_timeout(ms(5000))
        .max_client_entities(256)
        .max_rewind(ms(500));
    assert_eq!(format!("{server:?}"), format!("{stated:?}"));
    assert_eq!(format!("{client:?}"), format!("{:?}", client.clone().timeout(ms(10_000)).memory_limit(1 << 30)));
}

#[test]
fn c9_a_client_that_is_behind_on_a_despawn_is_cut_off_after_linger_six_timeouts_and_its_grace() {
    for (can_resume, seconds) in [(false, 1 + 6 * 2), (true, 1 + 6 * 2 + 3)] {
        let settings = ServerSettings::default().linger(ms(1000)).timeout(ms(2000)).grace(ms(3000));
        let (mut sim, mut client) = (sim_with(settings.budget(Some(10_000))), new_client());
        can_resume.then(|| client.set_resume_key([1; 16]).unwrap());
        let (client, entity) = (sim.add_client_with(client, perfect()), sim.world_mut().spawn(file(0, 0)).unwrap());
        sim.rest();
        // What is torn off stays until its last state has arrived, which would take 100 seconds.
        sim.world_mut().set(entity, file(1_000_000, 0)).unwrap();
        sim.server_mut().tear_off(entity).unwrap();
        sim.run(30 * seconds);
        assert_eq!(sim.farewell_on_server(client), None);
        sim.run(3);
        let reason = DisconnectReason::Protocol(
            "the client is too far behind on despawns: its link or the server's `budget` is too slow".into(),
        );
        assert_eq!(sim.farewell_on_server(client), Some(reason));
    }
}

#[test]
fn calls_have_eight_channels() {
    let add = |channel| server().world_mut().add_call(CallDef::new("", "a", Route::Server).channel(channel));
    add(CALL_CHANNELS - 1).unwrap();
    assert_refused(add(CALL_CHANNELS), ErrorKind::Invalid, "below 8");
}

fn caller(settings: ServerSettings) -> (Sim, statecast::ClientId) {
    let mut sim = sim_with(settings);
    [Upload::definition(), Toss::definition()].into_iter().for_each(|def| sim.world_mut().add_call(def).unwrap());
    let client = sim.join(perfect());
    sim.rest();
    (sim, client)
}

fn calls_run(sim: &Sim) -> usize {
    sim.server_events().iter().filter(|event| matches!(event, ServerEvent::Call(_))).count()
}

#[test]
fn the_largest_calls_of_both_sorts_run() {
    // Their lengths take two bytes, and a little more.
    let (mut sim, client) = caller(ServerSettings::default().max_call_size(1000));
    holds(1000, |size| sim.client_mut(client).call(&Upload(vec![0; size - 3])));
    holds(MAX_UNRELIABLE_CALL, |size| sim.client_mut(client).call(&Toss(vec![0; size - 2])));
    sim.run(5);
    assert_eq!(calls_run(&sim), 2);
}

#[test]
fn c9_each_side_keeps_16_mebibytes_of_calls_for_a_peer_that_does_not_answer() {
    let (mut sim, client) = caller(ServerSettings::default());
    sim.hold(client, Direction::ToClient);
    let part = vec![0; (1 << 20) - 256];
    for _ in 0..MAX_OPEN_CALL_BYTES >> 20 {
        sim.client_mut(client).call(&Upload(part.clone())).unwrap();
        sim.server_mut().call(To::All, &Download(part.clone())).unwrap();
    }
    assert_refused(sim.client_mut(client).call(&Upload(vec![])), ErrorKind::TooLarge, "`MAX_OPEN_CALL_BYTES`");
    let last = sim.server_mut().call(To::All, &Download(vec![])).unwrap();
    sim.step();
    assert!(matches!(sim.server_events(), [ServerEvent::CallDropped(dropped)] if dropped.id == Some(last)));
}

fn unread(sim: &Sim) -> u64 {
    let count = |event: &ServerEvent| match event {
        ServerEvent::LimitPassed { limit: Limit::UploadRate, dropped, .. } => *dropped,
        _ => 0,
    };
    sim.server_events().iter().map(count).sum()
}

#[test]
fn c9_datagrams_past_the_upload_rate_are_dropped_unread_and_the_game_is_told() {
    let (mut sim, client) = caller(ServerSettings::default());
    sim.run(60);
    let ack = sim.sent(client, Direction::ToServer).last().unwrap().clone();
    sim.hold(client, Direction::ToServer);
    sim.run(2);
    let fitting = MAX_UPLOAD_RATE / (ack.len() + 256);
    (0..fitting + 1).for_each(|_| sim.deliver(client, Direction::ToServer, &ack));
    sim.step();
    assert_eq!((unread(&sim), sim.farewell_on_server(client)), (1, None));

    sim.run(14);
    sim.clear_logs();
    (0..fitting).for_each(|_| sim.deliver(client, Direction::ToServer, &ack));
    sim.step();
    assert!(unread(&sim).abs_diff(fitting as u64 / 2) <= 2, "{} of {fitting}, half a second later", unread(&sim));
}

#[test]
fn c9_a_client_with_much_to_send_keeps_within_the_upload_rate_by_itself() {
    for datagram in [MIN_DATAGRAM, MAX_DATAGRAM] {
        let (mut sim, client) = caller(ServerSettings::default());
        sim.set_link(client, perfect().max_datagram(datagram).stalls(ms(2000), ms(500)));
        (0..4).for_each(|_| _ = sim.client_mut(client).call(&Upload(vec![0; 1 << 20])).unwrap());
        let ticks = sim.run_until(|sim| calls_run(sim) == 4);
        assert!(unread(&sim) == 0 && ticks > 100, "{} were unread, in {ticks} ticks", unread(&sim));
    }
}

#[test]
fn a_datagram_has_1500_bytes() {
    // No client fills one, so the proof that it is read is a complaint about the padding.
    for (len, why) in
        [(MAX_DATAGRAM, "an unknown sort of item"), (MAX_DATAGRAM + 1, "a datagram passes `MAX_DATAGRAM`")]
    {
        let (mut sim, client) = pair(perfect());
        sim.run(60);
        let mut padded = sim.sent(client, Direction::ToServer).last().unwrap().clone();
        padded.resize(len, 0);
        sim.deliver(client, Direction::ToServer, &padded);
        assert_eq!(sim.farewell_on_server(client), Some(DisconnectReason::Protocol(why.into())));
    }
}

#[test]
fn c9_past_4096_waiting_connections_the_oldest_silent_one_makes_way_for_a_player() {
    let mut sim = sim_with(ServerSettings::default().max_clients(1));
    let silent: Vec<_> = (0..=MAX_WAITING_CONNECTIONS).map(|_| sim.server_mut().connect()).collect();
    assert!(silent.iter().all(|connection| sim.server_mut().poll_close(*connection).is_none()));
    let player = sim.join(perfect());
    assert_eq!(sim.server().clients().collect::<Vec<_>>(), [player]);
    let closed: Vec<_> = silent.iter().filter_map(|it| Some((*it, sim.server_mut().poll_close(*it)?))).collect();
    assert!(matches!(&closed[..], [(oldest, why)] if *oldest == silent[0] && why.to_string().contains("MAX_WAITING")));
}

#[test]
fn a_server_keeps_4096_tickets_and_sends_on_to_an_address_of_900_bytes() {
    let (mut sim, client) = pair(perfect());
    repeats(MAX_TICKETS, |number| sim.server_mut().issue_ticket(Ticket((number as u128).to_le_bytes()), None, None));
    sim.server_mut().send_away(client).unwrap();
    holds(MAX_ADDRESS, |len| sim.server_mut().direct(client, &"x".repeat(len), Ticket([1; 16])));
    sim.step();
    let is_moving = |event: &ClientEvent| matches!(event, ClientEvent::Moving { address, .. } if address.len() == 900);
    assert!(sim.events(client).iter().any(is_moving));
}

#[test]
fn c9_past_4096_datagrams_that_wait_for_the_games_events_the_oldest_is_applied() {
    let (mut sim, id) = pair(perfect());
    sim.hold(id, Direction::ToClient);
    let mut spawn = || {
        let entity = sim.world_mut().spawn(()).unwrap();
        sim.step();
        (entity, sim.take_held(id, Direction::ToClient).remove(0))
    };
    let ((_, first), (entity, second)) = (spawn(), spawn());
    let client = sim.client_mut(id);
    client.handle_datagram(&first);
    (0..4096).for_each(|_| client.handle_datagram(&second));
    assert!(!client.world().contains(entity));
    client.handle_datagram(&second);
    assert!(client.world().contains(entity));
}

#[test]
fn an_input_has_128_bytes_and_256_predicted_spawns_may_wait() {
    let mut sim = Sim::new(1);
    sim.server_mut().add_input::<Label>().unwrap();
    let id = sim.join(distant());
    let step = loop {
        sim.step();
        let now = sim.now();
        if let Some(statecast::Next::Step(step)) = sim.client_mut(id).next_step(now) {
            break step;
        }
    };
    holds(MAX_INPUT, |size| sim.client_mut(id).set_input(&label(&"x".repeat(size - 4))));
    repeats(MAX_PREDICTED, |key| step.spawn(sim.client_mut(id).world_mut(), key as u16, label("")));
}

#[test]
fn a_replayed_world_past_its_memory_limit_is_refused() {
    let mut source = server();
    source.world_mut().spawn(file(1 << 20, 0)).unwrap();
    let changes = statecast::Snapshot::default().changes_to(&source.snapshot()).unwrap();
    let player = || Server::new(ServerSettings::default().origin(2)).unwrap();
    player().play(&changes, 2 << 20).unwrap();
    assert_refused(player().play(&changes, 1 << 20), ErrorKind::TooLarge, "1048576 bytes");
}
