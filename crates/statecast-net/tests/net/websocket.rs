//! The listener's WebSocket side, with a plain client. `statecast-web` tests it with Node and Chromium.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use statecast::DisconnectReason;
use statecast_net::{Identity, Listener, ListenerSettings, PeerId, ServerTransport, limits};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use crate::wire::{Heard, Host};
use crate::{PATIENCE, assert_says};

fn host(settings: ListenerSettings) -> Host {
    Host { listener: Listener::bind_with("127.0.0.1:0", settings).unwrap(), peer: PeerId(0), heard: Heard::default() }
}

fn tcp(host: &Host) -> TcpStream {
    let stream = TcpStream::connect(host.listener.local_addr()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn upgrade<S: Read + Write>(stream: S, headers: &[(&'static str, &str)]) -> WebSocket<S> {
    let mut request = "ws://localhost/".into_client_request().unwrap();
    request.headers_mut().extend(
        headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect::<tungstenite::http::HeaderMap>(),
    );
    tungstenite::client(request, stream).map_err(|error| error.to_string()).unwrap().0
}

/// The next datagram, or the words of the close.
fn next(socket: &mut WebSocket<impl Read + Write>) -> Result<Vec<u8>, String> {
    loop {
        match socket.read().unwrap() {
            Message::Binary(datagram) => return Ok(datagram.into()),
            Message::Close(frame) => return Err(frame.unwrap().reason.to_string()),
            _ => {}
        }
    }
}

/// Whether the listener has taken it. It sends a ping at once to those that it takes.
fn is_taken(socket: &mut WebSocket<impl Read + Write>) -> bool {
    socket.read().unwrap().is_ping()
}

#[test]
fn datagrams_and_the_reason_for_a_close_pass() {
    let mut host = host(ListenerSettings::default());
    let mut socket = upgrade(tcp(&host), &[]);
    socket.send(Message::binary(vec![1, 2])).unwrap();
    host.until("it has arrived", |heard| heard.datagrams == [[1, 2]]);
    host.send(&[3; limits::MAX_DATAGRAM]);
    host.listener.close(host.peer, &DisconnectReason::Kicked("enough".into()));
    host.listener.flush();
    assert_eq!([next(&mut socket), next(&mut socket)], [Ok(vec![3; limits::MAX_DATAGRAM]), Err("enough".into())]);
}

#[test]
fn c9_text_and_a_message_that_is_too_long_end_the_connection_with_a_reason() {
    for (message, words) in
        [(Message::text("hi"), "must be binary"), (Message::binary(vec![0; 1501]), "longer than 1500")]
    {
        let mut host = host(ListenerSettings::default());
        let mut socket = upgrade(tcp(&host), &[]);
        socket.send(message).unwrap();
        assert_says(next(&mut socket).unwrap_err(), words);
        host.until("the game has heard", |heard| matches!(heard.closed, Some(DisconnectReason::Protocol(_))));
    }
}

#[test]
fn c9_a_request_that_is_no_websockets_or_too_long_is_told_so_and_the_game_hears_nothing() {
    let mut host = host(ListenerSettings::default());
    let long = format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(limits::MAX_BROWSER_REQUEST));
    for (request, words) in
        [("GET / HTTP/1.1\r\nHost: a\r\n\r\n", "takes only WebSockets"), (&long, "longer than 16384")]
    {
        let (mut stream, mut answer) = (tcp(&host), String::new());
        stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut answer)).unwrap();
        assert!(answer.starts_with("HTTP/1.1 400") && answer.contains(words), "{answer}");
    }
    assert!(!host.receive().opened);
}

#[test]
fn a_request_of_16_kibibytes_and_a_message_of_1500_bytes_pass() {
    let mut host = host(ListenerSettings::default());
    let request = |padding: &str| {
        let mut request = "ws://localhost/".into_client_request().unwrap();
        request.headers_mut().insert("padding", padding.parse().unwrap());
        request
    };
    let bare = tungstenite::handshake::client::generate_request(request("x")).unwrap().0.len() - 1;
    let padding = "x".repeat(limits::MAX_BROWSER_REQUEST - bare);
    assert!(tungstenite::client(request(&format!("{padding}x")), tcp(&host)).is_err());
    let mut socket = tungstenite::client(request(&padding), tcp(&host)).unwrap().0;
    socket.send(Message::binary(vec![1; 1500])).unwrap();
    host.until("it has arrived", |heard| heard.datagrams == [[1; 1500]]);
}

#[test]
fn c9_a_connection_that_never_finishes_its_handshake_is_closed_after_ten_seconds() {
    let (host, start) = (host(ListenerSettings::default()), Instant::now());
    assert_eq!(tcp(&host).read(&mut [0]).unwrap(), 0);
    assert!(start.elapsed() >= limits::HANDSHAKE_TIME);
}

#[test]
fn c9_past_256_silent_connections_the_oldest_is_closed_and_no_other() {
    let is_closed_within = |mut stream: &TcpStream, time| {
        stream.set_read_timeout(Some(time)).unwrap();
        stream.read(&mut [0]).is_ok()
    };
    let attempt = |_| {
        let (host, start) = (host(ListenerSettings::default()), Instant::now());
        let silent: Vec<_> = (0..limits::MAX_WEBSOCKET_HANDSHAKES).map(|_| tcp(&host)).collect();
        let at = is_closed_within(&silent[0], Duration::from_millis(1500));
        let _another = tcp(&host);
        let past = [is_closed_within(&silent[0], PATIENCE), is_closed_within(&silent[1], Duration::from_millis(300))];
        // Any later they are all closed for their silence, which shows nothing, so a slow machine tries again.
        (start.elapsed() < limits::HANDSHAKE_TIME).then_some((at, past))
    };
    assert_eq!((0..5).find_map(attempt), Some((false, [true, false])));
}

#[test]
fn c9_silent_connections_keep_nobody_out_and_one_past_the_limit_is_told() {
    let (host, start) = (host(ListenerSettings::default().max_connections(1)), Instant::now());
    let _silent: Vec<_> = (0..limits::MAX_WEBSOCKET_HANDSHAKES + 10).map(|_| tcp(&host)).collect();
    let mut first = upgrade(tcp(&host), &[]);
    assert!(is_taken(&mut first));
    assert!(start.elapsed() >= Duration::from_secs(1), "the oldest has not had its second");
    assert_says(next(&mut upgrade(tcp(&host), &[])).unwrap_err(), "takes no more connections");
}

#[test]
fn c9_an_address_past_the_rate_of_tcp_handshakes_is_closed_unanswered_unless_it_is_a_proxy() {
    let answered = |settings, tries: u32| {
        let host = host(settings);
        let is_answered = |_: &u32| {
            let mut tcp = tcp(&host);
            tcp.write_all(b"GET / HTTP/1.1\r\n\r\n").and_then(|()| tcp.read_exact(&mut [0])).is_ok()
        };
        (0..tries).take_while(is_answered).count() as u32
    };
    let (burst, proxied) = (limits::MAX_HANDSHAKE_BURST, ListenerSettings::default().trust_proxy([127, 0, 0, 1]));
    let direct = answered(ListenerSettings::default(), 20 * burst);
    assert!((burst..20 * burst).contains(&direct), "{direct}");
    assert_eq!(answered(proxied, 2 * direct), 2 * direct);
}

#[test]
fn only_pages_on_loopback_and_of_allowed_origins_get_in() {
    let allowed = ["https://game.example", "https://*.cdn.example:8443"];
    let host = host(allowed.into_iter().try_fold(ListenerSettings::default(), ListenerSettings::allow_origin).unwrap());
    for (origin, gets_in) in [
        ("http://localhost:5173", true),
        ("http://[::1]", true),
        ("https://GAME.example:443", true),
        ("https://a.b.cdn.example:8443", true),
        ("http://game.example", false),
        ("https://game.example:8443", false),
        ("https://game.example.evil.example", false),
        ("https://evilcdn.example:8443", false),
        ("http://localhost.evil.example", false),
        ("null", false),
    ] {
        assert_eq!(is_taken(&mut upgrade(tcp(&host), &[("origin", origin)])), gets_in, "{origin}");
    }
    for wrong in ["game.example", "https://game.example/play", "https://g*.example"] {
        assert_says(ListenerSettings::default().allow_origin(wrong).unwrap_err(), "is not an origin");
    }
}

#[test]
fn only_a_trusted_proxy_is_believed_about_the_clients_address() {
    let proxied = ListenerSettings::default().trust_proxy([127, 0, 0, 1]);
    for (settings, address) in [(ListenerSettings::default(), "127.0.0.1"), (proxied, "192.0.2.7")] {
        let mut host = host(settings);
        let _socket = upgrade(tcp(&host), &[("x-forwarded-for", "198.51.100.1, 192.0.2.7")]);
        host.until("it is open", |heard| heard.opened);
        assert_eq!(host.listener.peer(host.peer).address.unwrap().ip().to_string(), address);
    }
}

#[test]
fn a_listener_with_a_certificate_from_elsewhere_ends_tls_itself_and_takes_pages_of_that_name() {
    let (folder, made) =
        (tempfile::tempdir().unwrap(), rcgen::generate_simple_self_signed(["game.example".into()]).unwrap());
    let path = folder.path().join("both.pem");
    std::fs::write(&path, made.signing_key.serialize_pem() + &made.cert.pem()).unwrap();
    let mut host = host(ListenerSettings::default().identity(Identity::from_pem_files(&path, &path).unwrap()));

    let mut roots = rustls::RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "it is the provider that the listener has")]
    let config = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let tls = rustls::ClientConnection::new(Arc::new(config), "game.example".try_into().unwrap()).unwrap();
    let mut socket = upgrade(rustls::StreamOwned::new(tls, tcp(&host)), &[("origin", "https://game.example")]);
    socket.send(Message::binary(vec![1])).unwrap();
    host.until("it has arrived", |heard| heard.datagrams == [[1]]);
    host.send(&[2]);
    assert_eq!(next(&mut socket), Ok(vec![2]));
}
