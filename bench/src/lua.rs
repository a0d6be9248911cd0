//! Netvar writes from a Lua mod, beside the same writes from Rust. Each is recorded with real clients, and then replayed
//! alone, as the other workloads are.

use std::{collections::VecDeque, time::Duration};

use anyhow::{Result, bail, ensure};
use cpu_time::ThreadTime;
use serde::Serialize;
use statecast::{Client, ClientId, ClientSettings, EntityId, Replicate, Server, ServerSettings, Time, Value};
use statecast_lua::{Mod, ModSettings, ServerMods};

use crate::workload::TICK_RATE;

const WARM_UP: u32 = 90;
/// Ticks from a send to its acknowledgement.
const LAG: usize = 3;
const REPLAYS: usize = 5;
const TARGET: f64 = 5.0;

#[derive(Clone, Copy)]
pub struct Size {
    writes: usize,
    clients: usize,
    ticks: u32,
}

pub const FULL: Size = Size { writes: 10_000, clients: 50, ticks: 150 };

const SCRIPT: &str = r#"
    Prefab("gauge", function()
        local inst = CreateEntity()
        inst.entity:AddNetwork()
        inst.level = net_ushortint(inst.GUID, "level")
        inst.entity:SetPristine()
        return inst
    end)
    local gauges, tick = {}, 0
    for index = 1, require("game").writes() do
        gauges[index] = SpawnPrefab("gauge")
    end
    TheWorld:DoPeriodicTask(0, function()
        tick = tick + 1
        for index, inst in ipairs(gauges) do
            inst.level:set((index + tick * (index % 7 + 1)) % 65536)
        end
    end)
"#;

#[derive(Replicate, Default)]
#[net(name = "net_ushortint:level")]
struct Level {
    value: u16,
}

/// What the script writes too.
fn level(index: usize, tick: u32) -> u16 {
    (index + tick as usize * (index % 7 + 1)) as u16
}

#[derive(Debug, Serialize)]
pub struct Row {
    workload: &'static str,
    library: &'static str,
    server_ms_per_tick: f64,
    bits_per_update: f64,
    ticks: u32,
}

struct Game {
    server: Server,
    mods: Option<ServerMods>,
    /// In the order of their making.
    gauges: Vec<EntityId>,
    clients: Vec<ClientId>,
}

/// What the server received before each tick.
type Tape = Vec<Vec<(usize, Vec<u8>)>>;

fn time(tick: u32) -> Time {
    Duration::from_secs_f64(f64::from(tick) / TICK_RATE).into()
}

impl Game {
    fn new(size: Size, is_lua: bool) -> Result<Self> {
        let mut server = Server::new(ServerSettings::default().tick_rate(TICK_RATE).budget(None))?;
        let settings = ModSettings::default().time_limit(Duration::from_secs(60));
        let settings = settings.function("writes", move |_, _| Ok(Value::from(size.writes as u64)));
        let script = [Mod::new("gauges", [("server.lua", SCRIPT)])?];
        let mods = is_lua.then(|| ServerMods::start(&mut server, &script, &settings)).transpose()?;
        for _ in 0..if is_lua { 0 } else { size.writes } {
            server.world_mut().spawn(Level::default())?;
        }
        let mut gauges: Vec<_> = server.world().iter::<Level>().map(|gauge| gauge.0).collect();
        gauges.sort();
        ensure!(gauges.len() == size.writes, "the script made {} gauges", gauges.len());
        let clients = (0..size.clients).map(|_| server.connect()).collect();
        Ok(Self { server, mods, gauges, clients })
    }

    fn tick(&mut self, tick: u32, received: &[(usize, Vec<u8>)], mut send: impl FnMut(usize, &[u8])) -> Result<()> {
        let Self { server, mods, gauges, clients } = self;
        received.iter().for_each(|(client, bytes)| server.handle_datagram(clients[*client], bytes));
        while let Some(event) = server.poll_event() {
            mods.iter_mut().for_each(|mods| _ = mods.handle(server, &event));
        }
        if let Some(mods) = mods {
            mods.tick(server);
            if let Some(output) = mods.poll_output() {
                bail!("the script said {output:?}");
            }
        } else {
            let writes = gauges.iter().zip(1..).map(|(gauge, index)| (*gauge, Level { value: level(index, tick) }));
            server.world_mut().set_many(writes)?;
        }
        server.tick(time(tick));
        for (number, client) in clients.iter().enumerate() {
            while let Some(bytes) = server.poll_transmit(*client) {
                send(number, bytes);
            }
        }
        Ok(())
    }
}

/// The tape, and the bytes of the measured ticks.
fn record(size: Size, is_lua: bool) -> Result<(Tape, usize)> {
    let (mut game, mut tape, mut sent) = (Game::new(size, is_lua)?, Tape::new(), 0);
    let mut clients: Vec<_> = (0..size.clients).map(|_| Client::new(ClientSettings::default())).collect();
    let (mut on_the_way, last) = (VecDeque::from(vec![Vec::new(); LAG]), WARM_UP + size.ticks);
    for tick in 1..=last {
        let (received, mut answers) = (on_the_way.pop_front().unwrap_or_default(), Vec::new());
        game.tick(tick, &received, |client, bytes| {
            sent += if tick > WARM_UP { bytes.len() } else { 0 };
            clients[client].handle_datagram(bytes);
            while clients[client].poll_event().is_some() {}
        })?;
        for (number, client) in clients.iter_mut().enumerate() {
            client.tick(time(tick));
            while let Some(bytes) = client.poll_transmit() {
                answers.push((number, bytes.to_vec()));
            }
        }
        tape.push(received);
        on_the_way.push_back(answers);
    }
    let is_right = |client: &Client| {
        let has = |(gauge, index)| client.world().get_field(gauge, Level::VALUE) == Ok(level(index, last));
        game.gauges.iter().copied().zip(1..).all(has)
    };
    ensure!(clients.iter().all(is_right), "a client does not have the last tick's values");
    Ok((tape, sent))
}

fn replay(size: Size, is_lua: bool, (tape, recorded): &(Tape, usize)) -> Result<Duration> {
    let (mut game, mut start, mut sent) = (Game::new(size, is_lua)?, ThreadTime::now(), 0);
    for (received, tick) in tape.iter().zip(1..) {
        if tick == WARM_UP + 1 {
            (start, sent) = (ThreadTime::now(), 0);
        }
        game.tick(tick, received, |_, bytes| sent += bytes.len())?;
    }
    let elapsed = start.elapsed();
    ensure!(sent == *recorded, "the replay sent {sent} bytes, and the recording {recorded}");
    Ok(elapsed)
}

pub fn measure(size: Size) -> Result<[Row; 2]> {
    let (tapes, mut times) = ([record(size, false)?, record(size, true)?], [Vec::new(), Vec::new()]);
    // In turn, so that a busy spell of the machine slows both.
    for side in (0..2 * REPLAYS).map(|turn| turn % 2) {
        times[side].push(replay(size, side == 1, &tapes[side])?);
    }
    Ok([0, 1].map(|side| {
        times[side].sort();
        Row {
            workload: "lua",
            library: ["statecast", "statecast-lua"][side],
            server_ms_per_tick: times[side][REPLAYS / 2].as_secs_f64() * 1e3 / f64::from(size.ticks),
            bits_per_update: (tapes[side].1 * 8) as f64 / (size.writes * size.clients) as f64 / f64::from(size.ticks),
            ticks: size.ticks,
        }
    }))
}

pub fn describe(rows: &[Row]) -> String {
    let line = |row: &Row| {
        format!(
            "{:<14} {:6.2} ms a tick, {:.2} bits an update\n",
            row.library, row.server_ms_per_tick, row.bits_per_update
        )
    };
    let times = rows[1].server_ms_per_tick / rows[0].server_ms_per_tick;
    let verdict = if times <= TARGET { "met" } else { "MISSED" };
    format!(
        "{}Lua costs {times:.1} times as much. The target of {TARGET} is {verdict}.\n",
        rows.iter().map(line).collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sides_bring_their_clients_the_same_values_in_about_the_same_bytes() {
        let [rust, lua] = measure(Size { writes: 500, clients: 2, ticks: 10 }).unwrap();
        assert!((0.8..1.25).contains(&(lua.bits_per_update / rust.bits_per_update)), "{rust:?} {lua:?}");
    }
}
