//! The QUIC transport by itself.

use std::net::UdpSocket;
use std::time::Duration;

use statecast::{Capacity, DisconnectReason};
use statecast_net::{
    ClientTransport, Connection, ConnectionSettings, Listener, ListenerSettings, ServerTransport, limits,
};

use crate::relay::{Path, Relay};
use crate::wire::{Caller, Host, patient, refusal};
use crate::{assert_says, until};

fn exchange(listen: &str, host: &str) {
    let listener = Listener::bind(listen).unwrap();
    let address = listener.address().with_host(host).unwrap();
    let (mut host, mut caller) = Host::connect(listener, &address);
    caller.connection.send(&[1; limits::MAX_DATAGRAM]);
    caller.connection.flush();
    host.send(&[2; limits::MAX_DATAGRAM]);
    host.until("the client's datagram arrives", |heard| heard.datagrams == [[1; limits::MAX_DATAGRAM]]);
    caller.until("the server's datagram arrives", |heard| heard.datagrams == [[2; limits::MAX_DATAGRAM]]);
}

fn relayed() -> (Host, Caller, Relay) {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let relay = Relay::to(&listener.address());
    let (host, caller) = Host::connect(listener, &relay.address);
    (host, caller, relay)
}

#[test]
fn full_datagrams_cross_by_ipv4_and_by_host_name() {
    exchange("127.0.0.1:0", "127.0.0.1");
    exchange("127.0.0.1:0", "localhost");
    exchange("localhost:0", "localhost");
}

#[test]
fn full_datagrams_cross_by_ipv6_and_both_families_reach_a_dual_stack_listener() {
    if UdpSocket::bind("[::1]:0").is_err() {
        eprintln!("this machine has no IPv6, so only the error is checked");
        return assert_says(Listener::bind("[::1]:0").unwrap_err(), "cannot listen on \"[::1]:0\"");
    }
    exchange("[::1]:0", "::1");
    exchange("[::]:0", "::1");
    exchange("[::]:0", "127.0.0.1");
}

#[test]
fn a_listener_on_every_interface_gives_an_address_that_works_on_its_machine() {
    let listener = Listener::bind("0.0.0.0:0").unwrap();
    assert_eq!(listener.address().host(), "127.0.0.1");
    assert_eq!(refusal(&listener.address()), None);
}

#[test]
fn a_port_in_use_or_a_bad_setting_is_an_error_that_names_it() {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let taken = listener.local_addr();
    assert_says(Listener::bind(taken).unwrap_err(), &format!("cannot listen on \"{taken}\""));
    assert_says(Listener::bind("127.0.0.1").unwrap_err(), "cannot listen on \"127.0.0.1\"");
    let none = ListenerSettings::default().max_connections(0);
    assert_says(Listener::bind_with("127.0.0.1:0", none).unwrap_err(), "max_connections");
    for timeout in [Duration::ZERO, Duration::MAX] {
        let settings = ConnectionSettings::default().connect_timeout(timeout);
        assert_says(Connection::open_with(&listener.address(), settings).unwrap_err(), "connect_timeout");
    }
}

#[test]
fn a_server_that_does_not_answer_gives_a_reason_that_says_so() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let place = silent.local_addr().unwrap().to_string();
    let settings = ConnectionSettings::default().connect_timeout(Duration::from_millis(200));
    let reason = Caller::dial(&place.parse().unwrap(), settings).err().unwrap();
    assert_says(reason, &format!("cannot reach the server at {place}: no answer in 200ms"));
}

#[test]
fn a_listener_refuses_past_its_limit_and_takes_clients_again_when_one_has_left() {
    let listener = Listener::bind_with("127.0.0.1:0", ListenerSettings::default().max_connections(1)).unwrap();
    let address = listener.address();
    let (_host, caller) = Host::connect(listener, &address);
    assert_eq!(refusal(&address), Some(DisconnectReason::Refused("the server takes no more connections now".into())));
    drop(caller);
    until("the place is free", || Caller::dial(&address, patient()).ok());
}

#[test]
fn stray_packets_do_not_disturb_a_connection() {
    let (mut host, mut caller) = Host::pair();
    let stray = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (first, length) in (0..=255).zip([0, 1, 20, 1200, 9000].into_iter().cycle()) {
        stray.send_to(&vec![first; length], host.listener.local_addr()).unwrap();
    }
    until("a datagram arrives", || {
        caller.connection.send(b"hello");
        caller.connection.flush();
        host.receive().datagrams.first().map(|datagram| assert_eq!(datagram, b"hello"))
    });
}

#[test]
fn the_quic_close_alone_carries_every_reason_both_ways_after_the_last_datagram() {
    use DisconnectReason::*;
    let words = || "später, 再见".to_owned();
    let kinds = [Left, Kicked, Shutdown, Refused, Protocol, Transport];
    for reason in kinds.map(|kind| kind(words())).into_iter().chain([TimedOut]) {
        let (mut host, mut caller) = Host::pair();
        host.listener.send(host.peer, b"last");
        host.listener.close(host.peer, &reason);
        drop(host);
        assert_eq!(caller.reason(), reason);
        assert_eq!(caller.heard.datagrams, [b"last"]);

        let (mut host, mut caller) = Host::pair();
        caller.connection.send(b"last");
        caller.connection.close(&reason);
        drop(caller);
        host.until("the server hears the reason", |heard| heard.closed.as_ref() == Some(&reason));
        assert_eq!(host.heard.datagrams, [b"last"]);
    }
}

#[test]
fn dropping_either_end_tells_the_other() {
    let (host, mut caller) = Host::pair();
    drop(host);
    assert_eq!(caller.reason(), DisconnectReason::Shutdown("the listener was closed".into()));

    let (mut host, caller) = Host::pair();
    drop(caller);
    let left = Some(DisconnectReason::Left("the connection was closed".into()));
    host.until("the server hears it", |heard| heard.closed == left);
}

#[test]
fn a_reason_gets_past_a_queue_that_would_take_minutes_to_send() {
    let (mut host, mut caller, relay) = relayed();
    // No acknowledgement comes back in time, so the window is full when the close is due.
    relay.set(Path { delay: Duration::from_secs(3), ..Path::default() });
    (0..3000).for_each(|_| host.send(&[0; 1000]));
    host.listener.close(host.peer, &DisconnectReason::Kicked("too slow".into()));
    drop(host);
    assert_eq!(caller.reason(), DisconnectReason::Kicked("too slow".into()));
}

#[test]
fn a_dead_link_has_no_room_and_has_room_again_when_it_is_back() {
    let (mut host, _caller, relay) = relayed();
    let full = Capacity::new(limits::MAX_DATAGRAM, 0);
    assert_ne!(host.listener.capacity(host.peer), full);
    relay.set(Path { cut: true, ..Path::default() });
    until("there is no room", || {
        host.send(&[0; 1000]);
        (host.listener.capacity(host.peer) == full).then_some(())
    });
    relay.set(Path::default());
    until("there is room", || (host.listener.capacity(host.peer) != full).then_some(()));
    assert_eq!(host.listener.datagrams_dropped(), 0);
}

#[test]
fn c9_a_client_that_floods_a_game_that_does_not_read_is_cut_to_its_share_and_counted() {
    let (mut host, mut caller) = Host::pair();
    until("the inbox is full", || {
        (0..50).for_each(|_| caller.connection.send(&[0; 1000]));
        caller.connection.flush();
        (host.listener.datagrams_dropped() > 0).then_some(())
    });
    let kept = host.receive().datagrams.len() * 1000;
    assert!((limits::MAX_SERVER_INBOX * 9 / 10..=limits::MAX_SERVER_INBOX).contains(&kept), "{kept} bytes");
}

#[test]
fn a_datagram_past_the_capacity_is_dropped_and_counted() {
    let (mut host, mut caller) = Host::pair();
    host.send(&[0; limits::MAX_DATAGRAM + 1]);
    host.send(b"small");
    caller.until("the small one arrives", |heard| heard.datagrams == [b"small"]);
    assert_eq!(host.listener.datagrams_dropped(), 1);
}
