//! The two ends of a live workload, each a process: statecast's server on QUIC, and its clients.
//!
//! The server prints its address, a line when the motion is over and has settled, and its figures once its input is
//! closed. The clients play until their input is closed, and print theirs if they then hold the right state.

use std::{
    io::{self, Read},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use cpu_time::{ProcessTime, ThreadTime};
use serde::{Deserialize, Serialize};
use statecast::{Server as Core, Stats, Viewpoint};
use statecast_net::{ClientTransport, Clock, Connection, JoinAddress, Listener, ServerNet, TransportEvent};

use super::{
    Cost,
    audience::Audience,
    compare::compare,
    host::Host,
    record::{LOSS, ROUND_TRIPS},
    replay::{peak_over, resident},
    tape::{Inbox, Step},
};
use crate::{
    library::{
        Packet, Setup,
        statecast::{StatecastClient, StatecastServer},
    },
    scene::Scene,
    workload::{Sampling, TICK_RATE, Workload},
};

/// Settling takes real seconds here.
pub const SAMPLING: Sampling = Sampling { warm_up: 90, measured: 300, settle: 90, replays: 1 };
const LOADING_TIME: Duration = Duration::from_secs(60);

#[derive(Debug, Serialize, Deserialize)]
pub struct Served {
    /// In the timed ticks, without the transport's own.
    pub bytes: u64,
    /// The clients' packets, in the whole run.
    pub received: u64,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Watched {
    pub sent: u64,
}

/// Ends when the parent closes this process's input.
fn parent() -> JoinHandle<io::Result<usize>> {
    thread::spawn(|| io::stdin().read_to_end(&mut Vec::new()))
}

fn total(server: &Core, figure: fn(Stats) -> u64) -> u64 {
    server.clients().filter_map(|client| server.stats(client)).map(figure).sum()
}

pub fn serve(workload: &Workload) -> Result<Served> {
    let (scene, before) = (Scene::new(workload, 0), resident());
    let mut host = Host::<StatecastServer>::new(workload, scene)?;
    let listener = Listener::bind("127.0.0.1:0")?;
    println!("{}", listener.address());
    let (mut net, mut clock, parent) = (ServerNet::new(listener), Clock::new(TICK_RATE)?, parent());
    // Returns the time of the motion, which is the game's.
    let mut tick = |host: &mut Host<StatecastServer>, step| -> Result<Duration> {
        clock.wait();
        let start = ThreadTime::now();
        host.advance(step);
        let motion = start.elapsed();
        net.receive(&mut host.server.server);
        host.serve(step, &Inbox::default(), |_, _| {})?;
        net.send(&mut host.server.server);
        Ok(motion)
    };

    let start = Instant::now();
    while host.server.server.clients().count() < workload.clients {
        ensure!(start.elapsed() < LOADING_TIME, "not all clients have joined after {LOADING_TIME:?}");
        tick(&mut host, Step::Rest)?;
    }
    let clients: Vec<_> = host.server.server.clients().filter(|_| workload.view_radius.is_some()).collect();
    for (number, client) in clients.into_iter().enumerate() {
        host.server.server.set_viewpoints(client, &[Viewpoint::of(host.ids[host.scene.followed_by(number)])])?;
        if number % 4 == 0 {
            tick(&mut host, Step::Rest)?;
        }
    }
    let mut run = |host: &mut _, step, ticks| (0..ticks).map(|_| tick(host, step)).sum::<Result<Duration>>();
    // They load a still world, as without sockets.
    run(&mut host, Step::Rest, SAMPLING.settle)?;
    run(&mut host, Step::Move, SAMPLING.warm_up)?;
    let (sent, start) = (total(&host.server.server, |stats| stats.bytes_sent), ProcessTime::now());
    let motion = run(&mut host, Step::Move, SAMPLING.measured)?;
    let cost = Cost { cpu: start.elapsed() - motion, wall: None, own: None, peak_bytes: peak_over(before) };
    let bytes = total(&host.server.server, |stats| stats.bytes_sent) - sent;
    run(&mut host, Step::Rest, SAMPLING.settle)?;
    println!("rested");

    // A client's count goes when it leaves.
    let mut received = 0;
    while !parent.is_finished() {
        clock.wait();
        net.receive(&mut host.server.server);
        received = received.max(total(&host.server.server, |stats| stats.datagrams_received));
    }
    Ok(Served { bytes, received, cost })
}

/// One client, whose loss and delay come between it and its socket.
struct Watcher {
    link: Audience<StatecastClient>,
    connection: Connection,
    is_open: bool,
    sent: u64,
    /// How many ticks its delayed packets have been moved on by.
    ticks: u64,
}

impl Watcher {
    fn send_due(&mut self) {
        for (_, packet) in self.link.arrivals().iter() {
            self.connection.send(packet.bytes);
            self.sent += 1;
        }
    }

    fn tick(&mut self, now: Duration) -> Result<()> {
        let mut end = None;
        self.connection.receive(&mut |event| match event {
            TransportEvent::Opened => self.is_open = true,
            TransportEvent::Datagram(bytes) => self.link.deliver(0, Packet { channel: 0, bytes }),
            other => end = Some(format!("{other:?}")),
        });
        if let Some(end) = end {
            bail!("a connection has ended: {end}");
        }
        // The delay goes by the clock, so that it does not grow when this process falls behind.
        let ticks = (now.as_secs_f64() * TICK_RATE).round() as u64;
        let elapsed = ticks.saturating_sub(std::mem::replace(&mut self.ticks, ticks)).max(1);
        if self.is_open {
            (1..elapsed).for_each(|_| self.send_due());
            self.link.tick(now)?;
            self.send_due();
            self.connection.flush();
        }
        Ok(())
    }
}

pub fn watch(workload: &Workload, address: &JoinAddress) -> Result<Watched> {
    let open = |number: usize| {
        let link = Audience::new(Setup::LONE_CLIENT, number, |_| ROUND_TRIPS[number % ROUND_TRIPS.len()], LOSS)?;
        Ok(Watcher { link, connection: Connection::open(address)?, is_open: false, sent: 0, ticks: 0 })
    };
    let mut watchers = (0..workload.clients).map(open).collect::<Result<Vec<_>>>()?;
    let (parent, start) = (parent(), Instant::now());
    // Each has its own moment in the tick, as real players do, so their packets do not reach the server in one batch.
    let (each, mut due) = (Duration::from_secs_f64(1.0 / TICK_RATE / workload.clients as f64), Duration::ZERO);
    for turn in (0..workload.clients).cycle().take_while(|_| !parent.is_finished()) {
        let behind = start.elapsed().saturating_sub(each * workload.clients as u32);
        due = (due + each).max(behind);
        thread::sleep(due.saturating_sub(start.elapsed()));
        watchers[turn].tick(due.saturating_sub(each * turn as u32))?;
    }

    let mut host = Host::<StatecastServer>::new(workload, Scene::new(workload, 0))?;
    (0..SAMPLING.warm_up + SAMPLING.measured).for_each(|_| host.advance(Step::Move));
    host.serve(Step::Move, &Inbox::default(), |_, _| {})?;
    let mut clients: Vec<_> = watchers.iter_mut().flat_map(|watcher| watcher.link.clients.drain(..)).collect();
    clients.sort_by_key(|client| client.0.id());
    compare(&host, &clients)?;
    // The server reads its last packets meanwhile.
    thread::sleep(Duration::from_millis(300));
    Ok(Watched { sent: watchers.iter().map(|watcher| watcher.sent).sum() })
}
