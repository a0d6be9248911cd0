//! Offline, host and client, through one path.

use std::time::Duration;

use statecast::{
    Admission, BindEvent, Call, Client, ClientBinder, ClientEvent, ClientSettings, DisconnectReason, EntityId,
    LocalLink, Replicate, Server, ServerEvent, ServerSettings, Time, To, Visibility, WorldEvent,
};

use crate::support::*;

/// A server and its own player, with a clock that the test moves.
struct Offline {
    server: Server,
    client: Client,
    link: LocalLink,
    now: Time,
    events: Vec<ClientEvent>,
    server_events: Vec<ServerEvent>,
}

impl Offline {
    fn with(settings: ServerSettings, open: impl FnOnce(&mut Server, &mut Client) -> LocalLink) -> Offline {
        let (mut server, mut client) = (Server::new(settings).unwrap(), watchful(ClientSettings::default()));
        let link = open(&mut server, &mut client);
        Offline { server, client, link, now: Time::ZERO, events: Vec::new(), server_events: Vec::new() }
    }

    fn start(settings: ServerSettings) -> Offline {
        let mut game = Offline::with(settings, LocalLink::new);
        game.run(5, 33);
        assert!(game.events.contains(&ClientEvent::Loaded));
        (game.events, game.server_events) = (Vec::new(), Vec::new());
        game
    }

    fn run(&mut self, frames: u32, millis: u64) {
        for _ in 0..frames {
            self.now += Duration::from_millis(millis);
            self.server_events.extend(std::iter::from_fn(|| self.server.poll_event()));
            self.server.tick(self.now);
            self.link.carry(&mut self.server, &mut self.client);
            self.events.extend(std::iter::from_fn(|| self.client.poll_event()));
            self.client.tick(self.now);
            self.link.carry(&mut self.server, &mut self.client);
        }
    }
}

const HOUR: u64 = 3_600_000;

#[test]
fn an_offline_player_outlasts_stalls_of_any_length_even_while_joining() -> Outcome {
    let mut game = Offline::with(ServerSettings::default(), LocalLink::new);
    let orc = game.server.world_mut().spawn(Health(0))?;
    for health in 1..10 {
        game.server.world_mut().set(orc, Health(health))?;
        // The player's frames are shorter than the server's ticks, so it is the first to wake.
        for stall in [0, HOUR] {
            game.now += Duration::from_millis(stall);
            game.client.tick(game.now);
        }
        game.run(1, HOUR);
    }
    assert_eq!(game.client.world().get::<Health>(orc)?, Health(9));
    let is_bad =
        |event: &&ClientEvent| matches!(event, ClientEvent::Disconnected { .. } | ClientEvent::Interrupted { .. });
    assert_eq!(game.events.iter().find(is_bad), None);
    Ok(())
}

#[test]
fn either_half_of_an_offline_game_can_pause_while_the_other_runs() -> Outcome {
    let mut game = Offline::start(ServerSettings::default());
    let orc = game.server.world_mut().spawn(Health(0))?;
    for second in 0..120 {
        game.now += Duration::from_secs(1);
        game.server.world_mut().set(orc, Health(second))?;
        if second < 60 {
            game.client.tick(game.now)
        } else {
            game.server.tick(game.now)
        }
        game.link.carry(&mut game.server, &mut game.client);
    }
    game.run(3, 33);
    assert_eq!(game.client.world().get::<Health>(orc)?, Health(119));
    assert_eq!(game.server.clients().collect::<Vec<_>>(), [game.link.client()]);
    Ok(())
}

#[test]
fn a_hosts_player_has_no_budget() -> Outcome {
    let mut game = Offline::start(ServerSettings::default().budget(Some(1000)));
    for health in 0..20_000 {
        game.server.world_mut().spawn(Health(health * 199_999))?;
    }
    game.run(3, 33);
    assert_eq!(game.client.world().len(), 20_001);
    Ok(())
}

#[test]
fn a_hosts_player_is_admitted_without_asking_and_nobody_else_is() {
    let settings = ServerSettings::default().admission(Admission::Ask);
    let mut game = Offline::with(settings, |server, client| LocalLink::with_user(server, client, "host").unwrap());
    let (stranger, mut client) = (game.server.connect(), Client::new(ClientSettings::default()));
    client.tick(Time::ZERO);
    game.server.handle_datagram(stranger, client.poll_transmit().unwrap());
    game.run(5, 33);

    assert_eq!(game.server.clients().collect::<Vec<_>>(), [game.link.client()]);
    assert_eq!(game.server.user(game.link.client()), Some("host"));
    let applied =
        |event: &ServerEvent| if let ServerEvent::Applied { client, .. } = event { Some(*client) } else { None };
    assert_eq!(game.server_events.iter().filter_map(applied).collect::<Vec<_>>(), [stranger]);
}

#[test]
fn either_end_of_a_local_link_can_close_it_and_both_hear_why() {
    for is_kick in [true, false] {
        let mut game = Offline::start(ServerSettings::default());
        let why = if is_kick {
            game.server.kick(game.link.client(), "bye");
            DisconnectReason::Kicked("bye".into())
        } else {
            game.client.disconnect("bye");
            DisconnectReason::Left("bye".into())
        };
        game.run(3, 33);
        assert!(matches!(game.events.last(), Some(ClientEvent::Disconnected { reason, .. }) if *reason == why));
        assert!(
            game.server_events.iter().any(|event| matches!(event, ServerEvent::Left { reason, .. } if *reason == why))
        );
    }
}

#[test]
fn l3_an_offline_game_opens_to_the_network_later_with_what_it_has() -> Outcome {
    let mut game = Game::on(server());
    let own = game.add_own(false);
    let (door, vase) = (game.place("door", 1), game.place("vase", 2));
    let hero = game.with_server_binder(|binder, world| binder.spawn(world, 3, Bag::default()))?;
    game.serve(|server| server.possess(own, hero));
    game.serve(|server| server.world_mut().list_push(hero, Bag::ITEMS, 8).and(server.world_mut().despawn(vase)));
    game.run_for(Duration::from_secs(30));

    let guest = game.add(ClientSettings::default(), placed(&[("door", 1), ("vase", 2)]));
    assert_eq!(game.client(guest).world().get::<Bag>(hero)?.items, [8]);
    assert_eq!(game.player(guest).binder.object(door), Some(&1));
    assert_eq!(game.player(guest).log.only(&["gone"]), ["gone vase 2"]);
    assert_eq!(game.own().client.pawn(), Some(hero));
    Ok(())
}

/// A host's own player and a remote one, with empty logs.
fn host_and_guest() -> (Game, statecast::ClientId) {
    let mut game = Game::on(server());
    game.add_own(false);
    let guest = game.add(ClientSettings::default(), ClientBinder::default());
    game.own().player.log.clear();
    game.player(guest).log.clear();
    (game, guest)
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Flag(bool);

#[test]
fn r18_a_hosts_player_and_a_remote_one_each_get_one_change_from_false_to_true() -> Outcome {
    let (mut game, guest) = host_and_guest();
    game.own().client.world_mut().watch::<Flag>();
    game.client_mut(guest).world_mut().watch::<Flag>();
    let flag = game.arrive(Flag(false));
    game.own().player.binder.provide(flag, 1)?;
    game.provide(guest, flag, 1);
    game.serve(|server| server.world_mut().set(flag, Flag(true)));
    assert_eq!(game.own().player.log.only(&["changed"]), ["changed Bool(false) to Bool(true)"]);
    assert_eq!(game.player(guest).log.only(&["changed"]), ["changed Bool(false) to Bool(true)"]);
    Ok(())
}

#[test]
fn r19_a_hosts_player_and_a_remote_one_log_the_same_for_a_spawn_with_a_value() -> Outcome {
    let (mut game, guest) = host_and_guest();
    let orc = game.arrive(Health(42));
    game.own().player.binder.provide(orc, 1)?;
    game.provide(guest, orc, 1);

    let (own, remote) = (game.own.as_ref().unwrap(), &game.players.0[&guest].log.events);
    assert_eq!(own.player.log.events, *remote);
    let [_, _, _, BindEvent::ComponentBound { component, .. }, _] = &remote[..] else { panic!("{remote:?}") };
    assert_eq!(component.get(own.client.world()), Some(Health(42)));
    Ok(())
}

#[test]
fn r20_a_servers_handler_ends_before_its_own_player_reacts_and_the_reaction_reads_the_new_value() -> Outcome {
    #[derive(Call)]
    #[net(to = server)]
    struct Set;
    #[derive(Call)]
    #[net(to = server)]
    struct Read;
    let Offline { mut server, mut client, link, mut now, .. } = Offline::start(ServerSettings::default());
    server.world_mut().add_call(Set::definition()).and(server.world_mut().add_call(Read::definition()))?;
    let x = server.world_mut().spawn(Health(0))?;

    let mut log = Vec::new();
    for _ in 0..10 {
        now += Duration::from_millis(33);
        while let Some(event) = server.poll_event() {
            let ServerEvent::Call(call) = event else { continue };
            if call.get::<Set>().is_some() {
                // Not even a link that is run in the middle of the handler shows the player half of it.
                server.world_mut().set(x, Health(7))?;
                link.carry(&mut server, &mut client);
                assert_eq!((client.poll_event(), client.world().get(x)?), (None, Health(0)));
                server.world_mut().set(x, Health(10))?;
                log.push("the handler ends".into());
            } else {
                log.push(format!("the call reads {}", server.world().get::<Health>(x)?.0));
            }
        }
        server.tick(now);
        link.carry(&mut server, &mut client);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::World(WorldEvent::Appeared { .. }) => _ = client.call(&Set)?,
                ClientEvent::World(WorldEvent::Changed { new, .. }) => {
                    log.push(format!("the player sees {new:?}"));
                    client.call(&Read)?;
                }
                _ => {}
            }
        }
        client.tick(now);
        link.carry(&mut server, &mut client);
    }
    assert_eq!(log, ["the handler ends", "the player sees Int(10)", "the call reads 10"]);
    Ok(())
}

#[test]
fn c10_a_hosts_player_an_offline_one_and_a_remote_one_get_the_same_events() -> Outcome {
    let story = |has_own: bool, has_remote: bool| {
        let mut game = Game::on(server());
        let client = if has_own { game.add_own(false) } else { game.add(ClientSettings::default(), placed(&[])) };
        // A second controller is made either way, so that the ids are the same.
        let other = has_own && has_remote;
        match other {
            true => _ = game.add(ClientSettings::default(), placed(&[])),
            false => _ = game.serve(hidden),
        }
        let hero = game.arrive((Health(5), Bag::default(), Horn::default()));
        game.serve(|server| server.possess(client, hero));
        game.serve(|server| server.world_mut().insert(hero, (Health(4), Bag { items: vec![1, 2] })));
        let player = if has_own { &mut game.own().player } else { game.player(client) };
        player.binder.provide(hero, 1)?;
        game.serve(|server| server.world_mut().force(hero, Horn::HONK).and(server.call_on(hero, &Bang(1))));
        game.serve(|server| server.call(To::Client(client), &Point(2, Some(hero))));
        game.serve(|server| server.set_authority(hero, Some(client)));
        game.serve(|server| server.world_mut().despawn(hero));
        game.server_mut().kick(client, "bye");
        game.play();
        let player = if has_own { &mut game.own().player } else { game.player(client) };
        Ok(std::mem::take(&mut player.log.events))
    };
    let remote = story(false, true)?;
    assert!(remote.len() > 25, "{remote:#?}");
    assert_eq!(story(true, false)?, remote);
    assert_eq!(story(true, true)?, remote);
    Ok(())
}

fn hidden(server: &mut Server) -> Outcome<EntityId> {
    let entity = server.world_mut().spawn(())?;
    server.set_visibility(entity, Visibility::Hidden).map(|()| entity)
}
