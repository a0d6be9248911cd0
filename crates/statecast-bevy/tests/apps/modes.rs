//! Offline, host, server and client, and going from one to another.

use bevy_state::prelude::*;

use crate::support::*;

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Flag(bool);

/// Each player gets a pawn, and hears of each flag.
fn game() -> App {
    let mut app = app();
    app.replicate::<Flag>().watch::<Flag>();
    app.add_observer(|it: On<Joined>, mut commands: Commands| {
        _ = commands.spawn((Replicated, Health(5), PawnOf(it.controller)))
    });
    app.add_observer(|it: On<Updated<Flag>>, mut log: ResMut<Log>| log.say(format!("{:?} to {:?}", it.old, it.new)));
    app
}

fn mode(sim: &mut AppSim, app: AppId) -> (Mode, ClientState, [bool; 2]) {
    let world = sim.world_mut(app);
    let conditions = [world.run_system_cached(has_server).unwrap(), world.run_system_cached(has_player).unwrap()];
    (**world.resource::<State<Mode>>(), **world.resource::<State<ClientState>>(), conditions)
}

#[test]
fn r18_the_hosts_player_and_a_client_each_get_one_notification_with_the_old_and_the_new_value() {
    let (mut sim, host, client) = hosted(game);
    let flag = sim.spawn(host, Flag(false));
    sim.rest();
    [host, client].into_iter().for_each(|player| _ = sim.lines(player));
    sim.put(host, flag, Flag(true));
    sim.rest();
    assert_eq!([sim.lines(host), sim.lines(client)], [["Some(Flag(false)) to Flag(true)"]; 2]);
}

#[test]
fn r19_the_hosts_player_and_a_client_log_the_same_for_a_value_set_before_the_spawn() {
    let (mut sim, host, client) = hosted(game);
    sim.rest();
    for player in [host, client] {
        let world = sim.world_mut(player);
        world.add_observer(|_: On<Add, Flag>, mut log: ResMut<Log>| log.say("added"));
        world.add_observer(|it: On<Activated>, flags: Query<&Flag>, mut log: ResMut<Log>| {
            log.say(format!("activated with {:?}", flags.get(it.entity).unwrap()));
        });
    }
    let flag = sim.world_mut(host).spawn(Flag(false)).id();
    sim.world_mut(host).get_mut::<Flag>(flag).unwrap().0 = true;
    sim.put(host, flag, Replicated);
    sim.rest();
    assert_eq!([sim.lines(host), sim.lines(client)], [["added", "None to Flag(true)", "activated with Flag(true)"]; 2]);
}

#[test]
fn r20_a_servers_handler_finishes_before_the_hosts_player_reacts_and_its_call_reads_the_result() {
    #[derive(Call)]
    #[net(to = server)]
    struct Set(Entity);
    #[derive(Call)]
    #[net(to = server)]
    struct Read(Entity);
    let (mut sim, host, client) = hosted(|| {
        let mut app = app();
        app.watch::<Health>().add_call::<Set>().add_call::<Read>();
        app.add_observer(|set: On<Called<Set>>, mut commands: Commands, mut log: ResMut<Log>| {
            log.say("handler starts");
            commands.entity(set.0).insert(Health(10));
            commands.queue(|world: &mut World| world.resource_mut::<Log>().say("handler ends"));
        });
        app.add_observer(|update: On<Updated<Health>>, mut commands: Commands, mut log: ResMut<Log>| {
            if update.old.is_some() {
                log.say("player reacts");
                commands.call(Read(update.entity));
            }
        });
        app.add_observer(|read: On<Called<Read>>, health: Query<&Health>, mut log: ResMut<Log>| {
            log.say(format!("call reads {}", health.get(read.0).unwrap().0));
        });
        app
    });
    let x = sim.spawn(host, Health(0));
    sim.settle();
    sim.command(host, |commands| commands.call(Set(x)));
    sim.rest();
    assert_eq!(sim.lines(host), ["handler starts", "handler ends", "player reacts", "call reads 10", "call reads 10"]);
    assert_eq!(sim.lines(client), ["player reacts"]);
}

#[test]
fn l3_one_app_goes_from_offline_to_host_to_server_and_back_and_nothing_is_spawned_twice() {
    let mut sim = AppSim::new(1);
    let home = sim.add(game());
    let flag = sim.spawn(home, Flag(true));
    sim.run(5);
    assert_eq!(mode(&mut sim, home), (Mode::Idle, ClientState::Disconnected, [false, false]));

    sim.command(home, |commands| commands.play_offline());
    sim.rest();
    assert_eq!(mode(&mut sim, home), (Mode::Offline, ClientState::Connected, [true, true]));
    let [pawn] = sim.all::<Health>(home).try_into().unwrap();
    assert_eq!((sim.all::<Possessed>(home), sim.all::<Flag>(home)), (vec![pawn], vec![flag]));

    let net = sim.listen(home);
    sim.command(home, |commands| commands.host(net));
    let guest = sim.join(game(), home, LinkSettings::default());
    sim.rest();
    assert_eq!(mode(&mut sim, home), (Mode::Host, ClientState::Connected, [true, true]));
    assert_eq!(mode(&mut sim, guest), (Mode::Client, ClientState::Connected, [false, true]));
    assert_eq!([home, guest].map(|app| (sim.all::<Health>(app).len(), sim.all::<Flag>(app).len())), [(2, 1); 2]);
    assert_eq!((sim.all::<Possessed>(home), sim.all::<Replica>(home)), (vec![pawn], vec![]));

    let net = sim.listen(home);
    sim.command(home, |commands| commands.serve(net));
    sim.rest();
    assert_eq!(mode(&mut sim, home), (Mode::Server, ClientState::Disconnected, [true, false]));
    assert_eq!(mode(&mut sim, guest), (Mode::Client, ClientState::Disconnected, [false, true]));
    assert_eq!([sim.all::<Replicated>(home), sim.all::<Replicated>(guest)], [vec![flag], vec![]]);

    sim.command(home, |commands| commands.leave("bedtime"));
    sim.step();
    assert_eq!((mode(&mut sim, home).0, sim.all::<Replicated>(home)), (Mode::Idle, vec![]));
    assert_eq!([sim.errors(home), sim.errors(guest)], [NONE; 2]);
}

#[test]
fn l6_a_client_hosts_the_world_with_the_same_bevy_entities_and_its_host_joins_it() {
    let (mut sim, first, second) = hosted(game);
    let flag = sim.spawn(first, Flag(false));
    let archer = sim.spawn(first, (Hunter { prey: Some(flag), arrows: 1 }, ChildOf(flag)));
    sim.settle();
    let [flag, archer] = [flag, archer].map(|entity| sim.seen(first, entity, second));
    let id = *sim.world(second).get::<NetId>(flag).unwrap();

    let listening = sim.listen(second);
    sim.command(second, |commands| commands.host(listening));
    let dialled = sim.dial(first, second, lossy());
    sim.command(first, |commands| commands.join(dialled));
    sim.step();
    sim.put(second, flag, Flag(true));
    sim.rest();
    assert_eq!([first, second].map(|app| mode(&mut sim, app).0), [Mode::Client, Mode::Host]);
    assert_eq!((sim.all::<Flag>(second), sim.world(second).get(flag)), (vec![flag], Some(&id)));
    let copy = sim.seen(second, flag, first);
    assert_eq!((sim.all::<Flag>(first), sim.world(first).get(copy)), (vec![copy], Some(&Flag(true))));
    assert_eq!(sim.read(second, archer, first), Some(Hunter { prey: Some(copy), arrows: 1 }));
    assert_eq!(sim.read(second, archer, first), Some(ChildOf(copy)));
    assert_eq!((sim.all::<Replica>(second), sim.errors(first), sim.errors(second)), (vec![], vec![], vec![]));
}

#[test]
fn l6_a_client_that_keeps_its_world_plays_on_offline_when_the_server_has_gone() {
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = app_with(StatecastPlugin::default().client(ClientSettings::default().keep_world(true)));
        app.add_observer(|_: On<Disconnected>, mut commands: Commands| commands.play_offline());
        app
    });
    let troll = sim.spawn(server, Health(7));
    sim.settle();
    let copy = sim.seen(server, troll, ann);
    sim.command(server, |commands| commands.leave("closing"));
    sim.run_until(|sim| sim.world(ann).contains_resource::<NetServer>());
    sim.put(ann, copy, Health(6));
    sim.rest();
    assert_eq!(mode(&mut sim, ann), (Mode::Offline, ClientState::Connected, [true, true]));
    assert_eq!((sim.all::<Health>(ann), sim.world(ann).get(copy)), (vec![copy], Some(&Health(6))));
    assert_eq!(sim.errors(ann), NONE);
}

#[test]
fn settings_that_make_no_sense_are_an_error_and_the_mode_stays() {
    let mut sim = AppSim::new(1);
    let server = sim.serve(app_with(StatecastPlugin::default().server(ServerSettings::default().tick_rate(0.0))));
    sim.step();
    assert_one_says(sim.errors(server), &["`tick_rate`"]);
    assert_eq!(mode(&mut sim, server).0, Mode::Idle);
}

#[test]
fn c3_a_client_that_becomes_the_host_keeps_the_secrets_that_its_entities_declare() {
    let game = || {
        let mut app = game();
        app.register_required_components_with::<Flag, _>(|| NetVisibility::Hidden);
        app
    };
    let (mut sim, server, [ann, _]) = served(game);
    sim.spawn(server, (Flag(true), NetVisibility::Always));
    sim.settle();
    let net = sim.listen(ann);
    sim.command(ann, |commands| commands.host(net));
    let stranger = sim.join(game(), ann, lossy());
    sim.rest();
    assert_eq!([ann, stranger].map(|app| sim.all::<Flag>(app).len()), [1, 0]);
}

#[test]
fn a_player_that_takes_over_a_controller_is_known_to_and_sees_what_was_for_it() {
    use statecast_bevy::statecast::{Admission, SecondLogin, ServerEvent};

    let settings = ServerSettings::default().admission(Admission::Ask).second_login(SecondLogin::TakeOver);
    let mut door = app_with(StatecastPlugin::default().server(settings));
    door.add_observer(|it: On<Joined>, mut log: ResMut<Log>| log.say(it.is_takeover));
    door.add_observer(|event: On<CoreEvent<ServerEvent>>, mut server: ResMut<NetServer>| {
        if let ServerEvent::Applied { client, .. } = event.0 {
            server.admit(client, Some("ada")).unwrap();
        }
    });
    let mut sim = AppSim::new(1);
    let server = sim.serve(door);
    let first = sim.join(app(), server, lossy());
    let letter = sim.spawn(server, NetVisibility::Clients(vec![sim.controller(first, server).unwrap()]));
    sim.rest();

    let second = sim.join(app(), server, lossy());
    sim.rest();
    assert_eq!(sim.lines(server), ["false", "true"]);
    assert!(sim.counterpart(server, letter, second).is_some());
}
