//! Requests to an inspector, over loopback. In an input, `@` stands for its token and `$` for its host.

use std::cell::RefCell;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};

use statecast::{Replicate, Server, ServerSettings, Time};
use statecast_inspect::Inspector;

#[derive(Replicate, Default)]
struct Sign {
    #[net(position)]
    place: [f32; 2],
    text: String,
    count: u32,
}

thread_local!(static GAME: RefCell<(Server, Inspector)> = RefCell::new(new_game()));

fn new_game() -> (Server, Inspector) {
    let mut server = Server::new(ServerSettings::default()).expect("these are the defaults");
    for text in ["inn", "mill"] {
        server.world_mut().spawn(Sign { place: [1.0, 2.0], text: text.into(), count: 3 }).expect("it is valid");
    }
    let inspector = Inspector::attach(&mut server, 0).expect("loopback has a free port");
    (server, inspector)
}

pub(crate) fn run(input: &[u8]) -> bool {
    GAME.with_borrow_mut(|(server, inspector)| {
        let url = inspector.url().to_string();
        let [_, _, host, token, ..] = url.split('/').collect::<Vec<_>>()[..] else { unreachable!("{url}") };
        let spell = |byte| match byte {
            &b'@' => token.as_bytes(),
            &b'$' => host.as_bytes(),
            other => std::slice::from_ref(other),
        };
        let request: Vec<u8> = input.iter().flat_map(spell).copied().collect();
        let (mut stream, mut answer) = (TcpStream::connect(host).expect("the inspector still listens"), Vec::new());
        // It may answer, and close, before it has read everything.
        _ = stream.write_all(&request).and_then(|()| stream.shutdown(Shutdown::Write));
        stream.set_nonblocking(true).expect("any socket allows it");
        while stream.read_to_end(&mut answer).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            server.tick(Time::ZERO);
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        assert!(!answer.starts_with(b"HTTP/1.1 500"), "{}", String::from_utf8_lossy(&answer));
        answer.starts_with(b"HTTP/1.1 200")
    })
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let paths = [
        "",
        "metrics",
        "api/status",
        "api/entity?id=1:1",
        "api/entities?q=inn+1:2+owner:server+authority:any&offset=0",
        "api/entities?q=Sign.text%3D%22inn%22+count!%3D0+count%3C20",
        "api/map?q=mill",
        "api/history",
        "api/problems",
    ];
    paths.map(|path| format!("GET /@/{path} HTTP/1.1\r\nHost: $\r\n\r\n").into_bytes()).into()
}
