//! A UDP relay on loopback between one client and a listener, to make a real link slow or dead.

use std::collections::VecDeque;
use std::net::UdpSocket;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use statecast_net::{JoinAddress, Listener};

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
    path: Arc<Mutex<Path>>,
}

impl Relay {
    pub(crate) fn to(listener: &Listener) -> Relay {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        let address = listener.address().with_port(socket.local_addr().unwrap().port()).unwrap();
        let (path, server) = (Arc::new(Mutex::new(Path::default())), listener.local_addr());
        let shared = Arc::downgrade(&path);
        thread::spawn(move || {
            let (mut client, mut queue, mut free_at) = (None, VecDeque::new(), Instant::now());
            let mut buffer = [0; 2048];
            while let Some(path) = shared.upgrade().map(|path| *path.lock().unwrap()) {
                let now = Instant::now();
                while let Ok((length, from)) = socket.recv_from(&mut buffer) {
                    if from != server && !path.cut {
                        client = Some(from);
                        socket.send_to(&buffer[..length], server).ok();
                    } else if !path.cut && free_at < now + QUEUE {
                        let time = path.rate.map_or(Duration::ZERO, |rate| Duration::from_secs(length as u64) / rate);
                        free_at = free_at.max(now) + time;
                        queue.push_back((free_at + path.delay, buffer[..length].to_vec()));
                    }
                }
                while let Some((_, packet)) = queue.pop_front_if(|(due, _)| *due <= now) {
                    socket.send_to(&packet, client.unwrap()).ok();
                }
                thread::sleep(Duration::from_millis(1));
            }
        });
        Relay { address, path }
    }

    pub(crate) fn set(&self, path: Path) {
        *self.path.lock().unwrap() = path;
    }
}
