//! What a browser sends before and around its datagrams: HTTP/3 frames for WebTransport, and a WebSocket's bytes.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use statecast_net::{Listener, ListenerSettings, ServerTransport};
use web_transport_proto::{Capsule, ConnectRequest, Frame, VarInt};

use crate::tagged;

/// This process's own, on loopback.
static LISTENER: LazyLock<Mutex<Listener>> = LazyLock::new(|| {
    Mutex::new(Listener::bind_with("127.0.0.1:0", ListenerSettings::default().trust_proxy([127, 0, 0, 1])).unwrap())
});

pub(crate) fn run(input: &[u8]) -> bool {
    match input.split_first() {
        Some((0, bytes)) => websocket(bytes),
        Some((&size, bytes)) => statecast_net::__read_session_stream(bytes.chunks(size.into())) == Ok(true),
        None => false,
    }
}

/// The request, and once that is answered, the frames after it.
fn websocket(bytes: &[u8]) -> bool {
    let mut listener = LISTENER.lock().unwrap();
    let mut stream = TcpStream::connect(listener.local_addr()).expect("the listener has stopped");
    stream.set_read_timeout(Some(Duration::from_secs(30))).and(stream.set_nodelay(true)).unwrap();
    let head = bytes.windows(4).position(|end| end == b"\r\n\r\n").map(|at| at + 4);
    let mut status = [0; 12];
    let sent = stream.write_all(&bytes[..head.unwrap_or(bytes.len())]);
    if let Some(head) = head.filter(|_| sent.is_ok() && bytes.starts_with(b"GET /")) {
        _ = stream.read_exact(&mut status).and_then(|()| stream.write_all(&bytes[head..]));
    }
    let ended = stream.shutdown(Shutdown::Write).and_then(|()| stream.read_to_end(&mut Vec::new()));
    let is_hung = ended.is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut));
    assert!(!is_hung, "the listener did not close a connection that had ended");
    listener.receive(&mut |_, _| {});
    &status == b"HTTP/1.1 101"
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let request = "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
        Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\nOrigin: http://localhost:8080\r\n\
        X-Forwarded-For: 192.0.2.1\r\n\r\n";
    // Masked with zeros: a message, a pong and a close.
    let frames = b"\x82\x83\0\0\0\0abc\x8a\x88\0\0\0\0\0\0\0\0\0\0\0\0\x88\x85\0\0\0\0\x0f\xa2bye";

    let (mut session, mut capsule) = (Vec::new(), Vec::new());
    let mut connect = ConnectRequest::new(url::Url::parse("https://game.example:4433/").unwrap());
    connect.headers.insert("origin", "https://game.example".parse().unwrap());
    connect.encode(&mut session).unwrap();
    Capsule::CloseWebTransportSession { code: 2, reason: "bye".into() }.encode(&mut capsule);
    Frame::DATA.encode(&mut session);
    VarInt::from_u32(capsule.len() as u32).encode(&mut session);
    session.extend(capsule);
    vec![tagged(0, [request.as_bytes(), frames].concat()), tagged(255, &session), tagged(3, &session)]
}
