//! One run: connect, play the trace, and let the clients catch up.

use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use statecast::{Client, ClientEvent, ClientId, ClientSettings, Server, ServerSettings, Subject};
use statecast_save::Recorder;
use statecast_sim::{Direction, LinkSettings, Probe, Sim};

use super::args::{Args, Transport};
use super::audit::{Audit, Findings};
use super::dump::Dump;
use super::loopback::Loopback;
use super::player::{Body, Player};
use crate::motion::Motion;
use crate::progress::Progress;

/// Nobody times out, since a run on a dreadful link should still be measured.
const TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// The simulated time that clients get to connect, and to catch up at the end.
const PATIENCE: Duration = Duration::from_secs(600);

const FLUSH_TICKS: u64 = 512;

/// What was measured. Traffic is summed over the clients.
#[derive(Debug)]
pub(super) struct Measured {
    pub(super) ticks: u64,
    pub(super) appearances: usize,
    pub(super) down: Flow,
    pub(super) up: Flow,
    /// The first client's bits, by what they were spent on.
    pub(super) bits: Vec<(String, u64)>,
    pub(super) server_time: Duration,
    pub(super) findings: Findings,
}

/// What the core handed to the transport in one direction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flow {
    pub(super) bytes: u64,
    pub(super) datagrams: u64,
}

pub(super) fn run(args: &Args, motion: &Motion, link: &LinkSettings, dump: Option<Dump>) -> Result<Measured> {
    let settings = ServerSettings::default().tick_rate(args.rate).timeout(TIMEOUT).budget(None);
    let mut server = Server::new(settings.max_clients(args.clients.into()))?;
    server.world_mut().register::<Body>()?;
    let mut sim = Sim::with_server(server, args.seed);
    // Loss lasts as long as the trace, so that not catching up afterwards is a fault and never bad luck.
    let healed = link.clone().loss(0.0);
    let mut clients = Vec::new();
    for _ in 0..args.clients {
        let mut client = Client::new(ClientSettings::default().timeout(TIMEOUT));
        client.world_mut().register::<Body>()?;
        clients.push(sim.add_client_with(client, healed.clone()));
    }
    let ticks = motion.steps().min(args.ticks.unwrap_or(u64::MAX));
    let mut progress = Progress::new(ticks, "ticks");
    let mut watch = Watch {
        player: Player::new(motion, sim.server()),
        audit: Audit::default(),
        dump: dump.map(|dump| (clients[0], dump)),
        loopback: (args.transport == Transport::Quic).then(|| Loopback::open(sim.clients())).transpose()?,
        server_time: Duration::ZERO,
        failure: None,
    };

    // Until state flows, a client would miss the trace's first ticks.
    let ready = |sim: &Sim| clients.iter().all(|&id| sim.client(id).complete_tick().is_some());
    watch.step_until(&mut sim, |_, sim| ready(sim))?;
    ensure!(ready(&sim), "not every client could connect in {PATIENCE:?}; try a better link");

    watch.player = Player::new(motion, sim.server());
    watch.server_time = Duration::ZERO;
    clients.iter().for_each(|&id| sim.set_link(id, link.clone()));
    let recorder = args.record.as_ref().map(|path| Recorder::create(sim.server_mut(), Subject::World, path));
    let mut recorder = recorder.transpose()?;
    for step in 0..ticks {
        let start = Instant::now();
        watch.player.play(sim.server_mut())?;
        watch.server_time += start.elapsed();
        watch.step(&mut sim)?;
        if let Some(recorder) = &mut recorder {
            // The trace plays as fast as it can, which may be faster than the disk.
            if step % FLUSH_TICKS == FLUSH_TICKS - 1 { recorder.flush() } else { recorder.write() }?;
        }
        progress.set(step + 1);
    }
    recorder.map(Recorder::finish).transpose()?;
    let server_time = watch.server_time;
    clients.iter().for_each(|&id| sim.set_link(id, healed.clone()));

    watch.step_until(&mut sim, |watch, _| clients.iter().all(|&id| watch.audit.has_caught_up(&watch.player, id)))?;
    for &id in &clients {
        watch.audit.check_end(&watch.player, id);
    }
    if let Some((_, dump)) = watch.dump {
        dump.finish(motion)?;
    }
    let flow = |direction| {
        let links = || clients.iter().map(|&id| sim.link(id, direction).stats());
        Flow { bytes: links().map(|link| link.bytes_sent).sum(), datagrams: links().map(|link| link.sent).sum() }
    };
    Ok(Measured {
        ticks,
        appearances: watch.player.appearances(),
        down: flow(Direction::ToClient),
        up: flow(Direction::ToServer),
        bits: breakdown(sim.client(clients[0])),
        server_time,
        findings: watch.audit.findings,
    })
}

fn breakdown(client: &Client) -> Vec<(String, u64)> {
    let traffic = client.traffic();
    let framing =
        [("headers", traffic.headers()), ("ids", traffic.ids), ("masks", traffic.masks), ("spawns", traffic.spawns)];
    let fields = traffic
        .fields()
        .filter_map(|(field, bits)| Some((client.world().schema().field(field)?.1.name.to_string(), bits)));
    let rest = [("handshake", traffic.messages), ("wasted", traffic.wasted)];
    let named = |(name, bits): (&str, u64)| (name.to_owned(), bits);
    framing.map(named).into_iter().chain(fields).chain(rest.map(named)).collect()
}

/// All that happens inside a step.
struct Watch<'a> {
    player: Player<'a>,
    audit: Audit,
    dump: Option<(ClientId, Dump)>,
    loopback: Option<Loopback>,
    server_time: Duration,
    /// A socket's failure, kept until the step ends.
    failure: Option<Error>,
}

impl Watch<'_> {
    fn step(&mut self, sim: &mut Sim) -> Result<()> {
        sim.step_with(self);
        sim.clear_logs();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Gives up after [`PATIENCE`].
    fn step_until(&mut self, sim: &mut Sim, done: impl Fn(&Self, &Sim) -> bool) -> Result<()> {
        let end = sim.now() + PATIENCE;
        while !done(self, sim) && sim.now() < end {
            self.step(sim)?;
        }
        Ok(())
    }
}

impl Probe for Watch<'_> {
    fn handled(&mut self, id: ClientId, client: &Client, events: &[ClientEvent]) {
        let applied = self.audit.check(&self.player, id, client, events);
        if let Some((_, dump)) = self.dump.as_mut().filter(|(first, _)| *first == id) {
            dump.extend(applied);
        }
    }

    fn carry(&mut self, id: ClientId, direction: Direction, datagram: Vec<u8>) -> Option<Vec<u8>> {
        let Some(loopback) = &mut self.loopback else { return Some(datagram) };
        if self.failure.is_some() {
            return None;
        }
        let received = loopback.carry(id, direction, &datagram);
        let received = received.with_context(|| format!("the QUIC connection of client {id} failed"));
        received.map_err(|error| self.failure = Some(error)).ok()
    }

    fn server_work(&mut self, work: impl FnOnce()) {
        let start = Instant::now();
        work();
        self.server_time += start.elapsed();
    }
}
