use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;
use statecast::{Bundle, Call, ClientId, EntityId, Replicate};
use statecast_inspect::Inspector;
use statecast_sim::{LinkSettings, Sim};

pub(crate) type Outcome = Result<(), Box<dyn std::error::Error>>;

#[derive(Replicate, Default)]
pub(crate) struct Body {
    #[net(position)]
    pub(crate) position: [f32; 2],
}

#[derive(Replicate, Default)]
pub(crate) struct Person {
    pub(crate) name: String,
    pub(crate) speed: f32,
    #[net(to = owner)]
    pub(crate) gold: u64,
    pub(crate) friends: Vec<EntityId>,
}

pub(crate) fn person(name: &str, gold: u64) -> Person {
    Person { name: name.into(), gold, ..Person::default() }
}

#[derive(Call)]
#[net(to = server)]
pub(crate) struct Use(pub(crate) u32);

#[derive(Call)]
#[net(to = clients)]
pub(crate) struct News(pub(crate) String);

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) head: String,
    pub(crate) body: Vec<u8>,
}

impl Answer {
    pub(crate) fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap().trim_end()
    }

    pub(crate) fn outcome(&self) -> (u16, &str) {
        (self.status, self.text())
    }
}

/// Sends bytes, and reads until the inspector closes the connection.
pub(crate) fn exchange(host: &str, request: &[u8]) -> std::io::Result<Answer> {
    let mut stream = TcpStream::connect(host)?;
    stream.set_read_timeout(Some(Duration::from_secs(120)))?;
    stream.write_all(request)?;
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").ok_or(std::io::ErrorKind::UnexpectedEof)? + 4;
    let head = String::from_utf8(bytes[..end].to_vec()).unwrap();
    assert!(head.contains(&format!("Content-Length: {}\r\n", bytes.len() - end)), "{head}");
    Ok(Answer { status: head[9..12].parse().unwrap(), head, body: bytes.split_off(end) })
}

pub(crate) struct Game {
    pub(crate) sim: Sim,
    pub(crate) inspector: Inspector,
    pub(crate) host: String,
    pub(crate) token: String,
}

impl Game {
    pub(crate) fn new<const N: usize>() -> (Game, [ClientId; N]) {
        let mut sim = Sim::new(1);
        let inspector = Inspector::attach(sim.server_mut(), 0).unwrap();
        sim.world_mut().add_call(Use::definition()).unwrap();
        let clients = [(); N].map(|()| sim.join(LinkSettings::default()));
        let parts: Vec<_> = inspector.url().split('/').map(String::from).collect();
        (Game { sim, inspector, host: parts[2].clone(), token: parts[3].clone() }, clients)
    }

    pub(crate) fn spawn(&mut self, components: impl Bundle) -> EntityId {
        self.sim.world_mut().spawn(components).unwrap()
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> String {
        format!("{method} /{}/{path} HTTP/1.1\r\nHost: {}\r\n\r\n", self.token, self.host)
    }

    /// The server ticks meanwhile, but its clock stands still, so that a slow machine changes no figure.
    pub(crate) fn send(&mut self, request: impl AsRef<[u8]>) -> Answer {
        let (host, request, now) = (&self.host, request.as_ref(), self.sim.now());
        std::thread::scope(|scope| {
            let asking = scope.spawn(|| exchange(host, request).unwrap());
            while !asking.is_finished() {
                std::thread::sleep(Duration::from_millis(2));
                self.sim.server_mut().tick(now);
            }
            asking.join().unwrap()
        })
    }

    pub(crate) fn get(&mut self, path: &str) -> Answer {
        self.send(self.request("GET", path))
    }

    pub(crate) fn json(&mut self, path: &str) -> Value {
        let answer = self.get(&format!("api/{path}"));
        assert_eq!(answer.status, 200, "{}", answer.text());
        serde_json::from_slice(&answer.body).unwrap()
    }
}
