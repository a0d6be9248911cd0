//! How fresh one client's state stays, over QUIC, when its link's capacity falls and rises again.

use std::{
    collections::VecDeque,
    net::{SocketAddr, UdpSocket},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde::Serialize;
use statecast::{Client, ClientSettings};
use statecast_net::{ClientNet, Clock, Listener, ServerNet};

use crate::{
    library::statecast::StatecastServer,
    run::{Host, Inbox, Step},
    scene::Scene,
    workload::{TICK_RATE, Workload},
};

/// Each phase's capacity in kB a second. The arena needs about 60.
const PHASES: [u32; 3] = [250, 20, 250];
const PHASE: Duration = Duration::from_secs(10);
/// The first seconds of a phase count only towards the worst delay.
const ADAPTING: Duration = Duration::from_secs(3);
const ROUND_TRIP: Duration = Duration::from_millis(50);
/// What the router holds before it drops a packet.
const QUEUE_BYTES: u32 = 100_000;

#[derive(Debug, Serialize)]
pub struct Row {
    capacity_kb_per_second: u32,
    /// How old the newest state that the client holds is. The link's own delay is part of it.
    median_delay_ms: f64,
    worst_delay_ms: f64,
    /// How old the mean entity is.
    mean_age_ms: f64,
    received_kb_per_second: f64,
}

/// Passes datagrams to the server at once, and back through a queue and a narrow link.
struct Router {
    socket: UdpSocket,
    server: SocketAddr,
    client: Option<SocketAddr>,
    free_at: Instant,
    queue: VecDeque<(Instant, Vec<u8>)>,
}

impl Router {
    fn pass(&mut self, bytes_per_second: u32) -> Result<()> {
        let (now, mut buffer) = (Instant::now(), [0; 2048]);
        let time = |bytes: usize| Duration::from_secs(bytes as u64) / bytes_per_second;
        while let Ok((length, from)) = self.socket.recv_from(&mut buffer) {
            if from != self.server {
                self.client = Some(from);
                self.socket.send_to(&buffer[..length], self.server)?;
            } else if self.free_at < now + time(QUEUE_BYTES as usize) {
                self.free_at = self.free_at.max(now) + time(length);
                self.queue.push_back((self.free_at + ROUND_TRIP, buffer[..length].to_vec()));
            }
        }
        while let Some(((_, packet), client)) = self.queue.pop_front_if(|packet| packet.0 <= now).zip(self.client) {
            self.socket.send_to(&packet, client)?;
        }
        Ok(())
    }
}

pub fn measure(arena: Workload) -> Result<Vec<Row>> {
    let mut host = Host::<StatecastServer>::new(&arena, Scene::new(&arena, 0))?;
    let (listener, socket) = (Listener::bind("127.0.0.1:0")?, UdpSocket::bind("127.0.0.1:0")?);
    socket.set_nonblocking(true)?;
    let mut link = ClientNet::connect(&listener.address().with_port(socket.local_addr()?.port())?)?;
    let (server, free_at) = (listener.local_addr(), Instant::now());
    let mut router = Router { socket, server, client: None, free_at, queue: VecDeque::new() };
    let (mut net, mut client) = (ServerNet::new(listener), Client::new(ClientSettings::default()));
    let mut clock = Clock::new(TICK_RATE)?;

    let phase = |capacity: u32| {
        let (start, mut delays, mut ages, mut worst, mut before) = (Instant::now(), vec![], vec![], 0f64, 0);
        while start.elapsed() < PHASE {
            thread::sleep(Duration::from_millis(1));
            router.pass(capacity * 1_000)?;
            if !clock.take_tick() {
                continue;
            }
            link.receive(&mut client);
            while client.poll_event().is_some() {}
            client.tick(clock.now());
            link.send(&mut client);
            let now = host.server.server.current_tick().get() - 1;
            let held = host.ids.iter().filter_map(|id| client.confirmed_tick(*id));
            let held: Vec<_> = held.map(|tick| (now - tick.get()) as f64 * 1e3 / TICK_RATE).collect();
            let delay = held.iter().copied().reduce(f64::min).unwrap_or_default();
            worst = worst.max(delay);
            if start.elapsed() < ADAPTING {
                before = client.stats().bytes_received;
            } else {
                ensure!(held.len() == host.ids.len(), "the client holds only {} entities", held.len());
                delays.push(delay);
                ages.push(held.iter().sum::<f64>() / held.len() as f64);
            }
            host.advance(Step::Move);
            net.receive(&mut host.server.server);
            host.serve(Step::Move, &Inbox::default(), |_, _| {})?;
            net.send(&mut host.server.server);
        }
        delays.sort_by(f64::total_cmp);
        Ok(Row {
            capacity_kb_per_second: capacity,
            median_delay_ms: delays[delays.len() / 2],
            worst_delay_ms: worst,
            mean_age_ms: ages.iter().sum::<f64>() / ages.len() as f64,
            received_kb_per_second: (client.stats().bytes_received - before) as f64
                / 1e3
                / (PHASE - ADAPTING).as_secs_f64(),
        })
    };
    PHASES.into_iter().map(phase).collect()
}

pub fn describe(rows: &[Row]) -> String {
    let line = |row: &Row| {
        format!(
            "At {} kB/s the client gets {:.1}. Its newest state is {:.0} ms old, at worst {:.0}, and its mean entity {:.0}.\n",
            row.capacity_kb_per_second,
            row.received_kb_per_second,
            row.median_delay_ms,
            row.worst_delay_ms,
            row.mean_age_ms
        )
    };
    rows.iter().map(line).collect()
}
