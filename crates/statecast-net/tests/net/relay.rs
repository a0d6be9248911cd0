//! A UDP relay on loopback between clients and a listener, to make a real link slow or dead.

use std::collections::VecDeque;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use statecast_net::JoinAddress;

/// The longest that a packet waits behind others before the relay drops it, like a router with a small buffer.
const QUEUE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default)]
pub(crate) struct Path {
    /// Drops everything, both ways.
    pub(crate) cut: bool,
    /// Bytes a second towards the client.
    pub(crate) rate: Option<u32>,
    /// Added towards the client.
    pub(crate) delay: Duration,
}

pub(crate) struct Relay {
    pub(crate) address: JoinAddress,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    path: Path,
    flows: Vec<Flow>,
}

/// One socket of a client's, and the relay's own socket that stands for it towards the server.
struct Flow {
    client: SocketAddr,
    socket: UdpSocket,
    is_severed: bool,
}

fn bind() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

impl Relay {
    pub(crate) fn to(server: &JoinAddress) -> Relay {
        let socket = bind();
        let address = server.clone().with_port(socket.local_addr().unwrap().port()).unwrap();
        let (state, server) = (Arc::<Mutex<State>>::default(), SocketAddr::from(([127, 0, 0, 1], server.port())));
        let shared = Arc::downgrade(&state);
        thread::spawn(move || {
            let (mut queue, mut free_at, mut buffer) = (VecDeque::new(), Instant::now(), [0; 2048]);
            while let Some(state) = shared.upgrade() {
                let (mut state, now) = (state.lock().unwrap(), Instant::now());
                let State { path, flows } = &mut *state;
                while let Ok((length, client)) = socket.recv_from(&mut buffer) {
                    if !flows.iter().any(|flow| flow.client == client) {
                        flows.push(Flow { client, socket: bind(), is_severed: false });
                    }
                    if let Some(flow) = flows.iter().find(|flow| flow.client == client && !flow.is_severed && !path.cut)
                    {
                        flow.socket.send_to(&buffer[..length], server).ok();
                    }
                }
                for flow in flows {
                    while let Ok(length) = flow.socket.recv(&mut buffer) {
                        if !path.cut && !flow.is_severed && free_at < now + QUEUE {
                            free_at = free_at.max(now)
                                + path.rate.map_or(Duration::ZERO, |rate| Duration::from_secs(length as u64) / rate);
                            queue.push_back((free_at + path.delay, flow.client, buffer[..length].to_vec()));
                        }
                    }
                }
                drop(state);
                while let Some((_, client, packet)) = queue.pop_front_if(|(due, ..)| *due <= now) {
                    socket.send_to(&packet, client).ok();
                }
                thread::sleep(Duration::from_millis(1));
            }
        });
        Relay { address, state }
    }

    pub(crate) fn set(&self, path: Path) {
        self.state.lock().unwrap().path = path;
    }

    /// How many connections have been tried: a client takes a new socket for each.
    pub(crate) fn connections(&self) -> usize {
        self.state.lock().unwrap().flows.len()
    }

    /// Drops the connections so far for good, as a change of network does. New ones get through.
    pub(crate) fn sever(&self) {
        self.state.lock().unwrap().flows.iter_mut().for_each(|flow| flow.is_severed = true);
    }
}
