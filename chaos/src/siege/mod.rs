//! Promise C9 on real sockets: hostile peers attack a server, and honest clients count the ticks that they get.

mod attacks;
mod half_open;
mod host;
mod liar;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use serde::Serialize;
use statecast::{Client, ClientEvent, ClientSettings};
use statecast_net::{ClientNet, Clock, JoinAddress};

use crate::Result;
use attacks::{Attack, Attacker};
pub(crate) use host::serve;
use host::{Beat, Counts, Status};

const HONEST: usize = 8;
const FRAME_RATE: f64 = 120.0;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// One attack, in place of all
    attack: Option<Attack>,
    /// How long each lasts. Memory levels off after the ten seconds that a handshake may take
    #[arg(long, value_name = "S", default_value_t = 24, value_parser = clap::value_parser!(u64).range(2..=3600))]
    seconds: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    attack: Attack,
    /// For the honest client that fared worst: how often a second it had a new tick, and its longest wait for one.
    updates_per_second: f64,
    longest_wait_ms: u128,
    /// How long an honest client took to join, halfway through.
    join_ms: u128,
    longest_tick_ms: f64,
    /// The server's greatest heap in each quarter of the time.
    heap_mb: Vec<f64>,
    counts: Counts,
}

struct Honest {
    client: Client,
    net: ClientNet,
    start: Instant,
    /// The newest tick, and when it came.
    newest: Option<(u64, Instant)>,
    joined_in: Option<Duration>,
    updates: u32,
    longest_wait: Duration,
}

impl Honest {
    fn new(address: &JoinAddress) -> Result<Honest> {
        let (client, net, start) =
            (Client::new(ClientSettings::default()), ClientNet::connect(address)?, Instant::now());
        Ok(Honest { client, net, start, newest: None, joined_in: None, updates: 0, longest_wait: Duration::ZERO })
    }

    fn frame(&mut self) -> Result<()> {
        self.net.receive(&mut self.client);
        while let Some(event) = self.client.poll_event() {
            if let ClientEvent::Disconnected { reason, .. } | ClientEvent::Interrupted { reason, .. } = event {
                return Err(format!("an honest client was cut off: {reason}").into());
            }
        }
        self.longest_wait = self.longest_wait.max(self.newest.map_or(Duration::ZERO, |newest| newest.1.elapsed()));
        let beat = self.client.world().iter::<Beat>().next().map(|beat| beat.1.0);
        if let Some(beat) = beat.filter(|beat| self.newest.is_none_or(|newest| newest.0 < *beat)) {
            (self.newest, self.updates) = (Some((beat, Instant::now())), self.updates + 1);
            self.joined_in.get_or_insert(self.start.elapsed());
        }
        self.client.tick(self.start.elapsed().into());
        self.net.send(&mut self.client);
        Ok(())
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let attacks = arguments.attack.map_or(Attack::value_variants().to_vec(), |attack| vec![attack]);
    let rows = attacks.into_iter().map(|attack| besiege(attack, Duration::from_secs(arguments.seconds)));
    let rows = rows.collect::<Result<Vec<Row>>>()?;
    if arguments.json {
        println!("{}", serde_json::to_string(&rows)?);
        return Ok(());
    }
    println!("Attack        Updates/s  Longest wait  Join     Longest tick  Heap in each quarter, MB");
    for Row { attack, updates_per_second, longest_wait_ms, join_ms, longest_tick_ms, heap_mb, counts } in rows {
        let (attack, join) = (format!("{attack:?}"), format!("{join_ms} ms"));
        println!(
            "{attack:<13} {updates_per_second:>9.1} {longest_wait_ms:>10} ms  {join:<8} {longest_tick_ms:>9.1} ms  \
             {heap_mb:.1?}\n              {counts:?}"
        );
    }
    Ok(())
}

/// Each attack has a new server, which ends when its input does.
fn besiege(attack: Attack, time: Duration) -> Result<Row> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut server = command.arg("besieged").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut orders, output) = server.stdin.take().zip(server.stdout.take()).ok_or("the server has no pipes")?;
    let mut lines = BufReader::new(output).lines().map_while(|line| line.ok());
    let address: JoinAddress = lines.next().ok_or("the server did not start")?.parse()?;
    let statuses =
        std::thread::spawn(move || lines.flat_map(|line| serde_json::from_str(&line)).collect::<Vec<Status>>());
    writeln!(orders, "issue the ticket")?;

    let mut honest = (0..HONEST).map(|_| Honest::new(&address)).collect::<Result<Vec<_>>>()?;
    let mut clock = Clock::new(FRAME_RATE)?;
    while honest.iter().any(|player| player.newest.is_none()) {
        honest.iter_mut().try_for_each(Honest::frame)?;
        clock.wait();
    }
    honest.iter_mut().for_each(|player| (player.updates, player.longest_wait) = Default::default());
    let (start, tick) = (Instant::now(), AtomicU64::new(honest[0].newest.map_or(0, |newest| newest.0)));
    let attacker = Attacker { address: &address, end: start + time, tick: &tick };
    let (mut counts, elapsed) = std::thread::scope(|scope| -> Result<(Counts, Duration)> {
        let attacking = scope.spawn(|| attacker.run(attack).map_err(|error| error.to_string()));
        // On a slow machine the newcomer gets longer. If it cannot join, its client says so.
        while start.elapsed() < time || honest.len() == HONEST || honest[HONEST].joined_in.is_none() {
            if honest.len() == HONEST && start.elapsed() > time / 2 {
                honest.push(Honest::new(&address)?);
            }
            honest.iter_mut().try_for_each(Honest::frame)?;
            tick.store(honest[0].newest.map_or(0, |newest| newest.0), Ordering::Relaxed);
            clock.wait();
        }
        let elapsed = start.elapsed();
        Ok((attacking.join().map_err(|_| "the attacker panicked")??, elapsed))
    })?;

    let (stayers, newcomer) = honest.split_at(HONEST);
    let updates = stayers.iter().map(|player| player.updates).min().unwrap_or(0);
    let longest_wait_ms = stayers.iter().map(|player| player.longest_wait.as_millis()).max().unwrap_or(0);
    let join_ms = newcomer[0].joined_in.unwrap_or_default().as_millis();
    drop((honest, orders));
    if !server.wait()?.success() {
        return Err(format!("the server failed under {attack:?}").into());
    }
    let statuses = statuses.join().map_err(|_| "the server's output was not read")?;
    for (what, times) in statuses.iter().flat_map(|status| &status.counts) {
        *counts.entry(what.clone()).or_default() += times;
    }
    let heap = |part: &[Status]| part.iter().map(|status| status.heap).max().unwrap_or(0) as f64 / 1e6;
    let longest_tick = statuses.iter().map(|status| status.longest_tick).max().unwrap_or_default();
    Ok(Row {
        attack,
        updates_per_second: f64::from(updates) / elapsed.as_secs_f64(),
        longest_wait_ms,
        join_ms,
        longest_tick_ms: longest_tick.as_secs_f64() * 1e3,
        heap_mb: statuses.chunks(statuses.len().div_ceil(4).max(1)).map(heap).collect(),
        counts,
    })
}
