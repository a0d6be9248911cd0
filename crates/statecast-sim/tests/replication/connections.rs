//! How connections begin and end.

use statecast::{Client, ClientEvent, ClientSettings, DisconnectReason, ErrorKind, Server, ServerSettings, limits};
use statecast_sim::{Direction, Fate, Sim};

use crate::stage::*;

#[test]
fn a_client_is_told_that_it_is_connected_then_the_world_then_that_it_has_loaded() {
    let mut sim = Sim::new(1);
    sim.world_mut().spawn(score(1)).unwrap();
    let client = sim.join(rough());
    sim.run_until(|sim| sim.events(client).contains(&ClientEvent::Loaded));
    assert!(matches!(sim.events(client), [ClientEvent::Connected { .. }, .., ClientEvent::Loaded]));
    assert_eq!((sim.replica(client).len(), sim.client(client).id()), (2, Some(client)));
}

#[test]
fn an_idle_connection_stays_up_on_a_rough_link() {
    let (mut sim, client) = pair(rough());
    sim.run_for(ms(120_000));
    assert_eq!((sim.farewell(client), sim.farewell_on_server(client)), (None, None));
}

#[test]
fn a_cut_link_times_out_at_each_end_after_that_ends_own_timeout() {
    let mut sim = sim_with(ServerSettings::default().timeout(ms(4000)));
    let client = sim.add_client_with(Client::new(ClientSettings::default().timeout(ms(2000))), perfect());
    sim.rest();
    sim.world_mut().spawn(()).unwrap();
    sim.step();
    sim.set_link(client, perfect().loss(1.0));
    assert!((59..=63).contains(&sim.run_until(|sim| sim.farewell(client).is_some())));
    assert!((57..=63).contains(&sim.run_until(|sim| sim.farewell_on_server(client).is_some())));
    assert_eq!(sim.farewell(client), Some(DisconnectReason::TimedOut));
    assert_eq!(sim.farewell_on_server(client), Some(DisconnectReason::TimedOut));
}

#[test]
fn a_link_cut_one_way_times_out_at_both_ends() {
    for direction in [Direction::ToClient, Direction::ToServer] {
        let (mut sim, client) = pair(distant());
        sim.filter(client, direction, |_| Fate::Drop);
        sim.run_for(ms(11_000));
        assert_eq!(sim.farewell(client), Some(DisconnectReason::TimedOut));
        assert_eq!(sim.farewell_on_server(client), Some(DisconnectReason::TimedOut));
    }
}

#[test]
fn a_client_that_is_never_answered_times_out() {
    let mut sim = Sim::new(1);
    let client = sim.add_client(perfect().loss(1.0));
    sim.run_for(ms(11_000));
    assert_eq!((sim.farewell(client), sim.events(client).len()), (Some(DisconnectReason::TimedOut), 1));
    assert_eq!(sim.server_events(), []);
}

#[test]
fn a_kick_tells_both_ends_why_empties_the_replica_and_spares_the_others() {
    let (mut sim, cheat) = pair(distant());
    let (honest, entity) = (sim.join(distant()), sim.world_mut().spawn(score(1)).unwrap());
    sim.rest();
    sim.server_mut().kick(cheat, "too fast");
    sim.world_mut().set(entity, score(2)).unwrap();
    sim.settle();
    let reason = Some(DisconnectReason::Kicked("too fast".into()));
    assert_eq!((sim.farewell(cheat), sim.farewell_on_server(cheat)), (reason.clone(), reason));
    assert!(matches!(sim.events(cheat).last(), Some(ClientEvent::Disconnected { .. })));
    assert!(sim.replica(cheat).is_empty() && sim.told(cheat).contains(&format!("{entity} disconnected")));
    assert_eq!(sim.replica(honest).get(entity), Ok(score(2)));
}

#[test]
fn a_long_reason_is_cut_between_characters() {
    let most = limits::MAX_REASON;
    for (letter, given, kept) in [("x", most, most), ("x", most + 1, most), ("界", 1000, most / 3)] {
        let (mut sim, client) = pair(perfect());
        sim.server_mut().kick(client, &letter.repeat(given));
        sim.settle();
        assert_eq!(sim.farewell(client), Some(DisconnectReason::Kicked(letter.repeat(kept))));
    }
}

#[test]
fn a_client_that_leaves_tells_the_server_why() {
    let (mut sim, client) = pair(distant());
    sim.client_mut(client).disconnect("dinner");
    sim.run(5);
    let reason = Some(DisconnectReason::Left("dinner".into()));
    assert_eq!((sim.farewell(client), sim.farewell_on_server(client)), (reason.clone(), reason));
    assert!(sim.world().is_empty());
}

#[test]
fn a_shutdown_reaches_those_who_play_those_who_are_joining_and_those_who_come_later() {
    let (mut sim, playing) = pair(distant());
    let joining = sim.add_client(distant());
    sim.step();
    sim.server_mut().shutdown("patch day");
    let later = sim.add_client(distant());
    sim.settle();
    for client in [playing, joining, later] {
        assert_eq!(sim.farewell(client), Some(DisconnectReason::Shutdown("patch day".into())));
    }
}

#[test]
fn a_full_server_refuses_a_client_until_another_leaves() {
    let mut sim = sim_with(ServerSettings::default().max_clients(1));
    let (first, second) = (sim.join(distant()), sim.add_client(distant()));
    sim.settle();
    assert!(matches!(sim.farewell(second), Some(DisconnectReason::Refused(why)) if why.contains("full")));

    sim.server_mut().kick(first, "time is up");
    let third = sim.join(distant());
    assert_eq!(sim.server().clients().collect::<Vec<_>>(), [third]);
}

#[test]
fn another_protocol_version_is_refused_by_number() {
    let mut sim = Sim::new(1);
    let client = sim.add_client(perfect());
    sim.hold(client, Direction::ToServer);
    sim.step();
    // In every version, a hello starts with one byte and then the version.
    let hello = [sim.take_held(client, Direction::ToServer)[0][0], 0xe7, 0x03];
    sim.deliver(client, Direction::ToServer, &hello);
    sim.settle();
    let Some(DisconnectReason::Refused(why)) = sim.farewell(client) else { panic!("{:?}", sim.events(client)) };
    assert!(why.contains("protocol version") && why.contains("999"), "{why}");
    assert_eq!(sim.server_events(), []);
}

#[test]
fn the_smallest_datagram_carries_everything_and_a_smaller_one_ends_the_connection() {
    let (mut sim, client) = pair(rough().max_datagram(limits::MIN_DATAGRAM));
    let entity = sim.world_mut().spawn(file(20_000, 0)).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get(entity), Ok(file(20_000, 0)));

    sim.set_link(client, perfect().max_datagram(limits::MIN_DATAGRAM - 1));
    sim.settle();
    assert!(matches!(sim.farewell(client), Some(DisconnectReason::Transport(_))));
}

#[test]
fn a_setting_out_of_range_is_refused_by_name() {
    let settings = ServerSettings::default;
    assert_refused(Server::new(settings().tick_rate(f64::NAN)), ErrorKind::Invalid, "tick_rate");
    assert_refused(Server::new(settings().timeout(ms(0))), ErrorKind::Invalid, "timeout");
    assert_refused(Server::new(settings().origin(0)), ErrorKind::Invalid, "origin");
}
