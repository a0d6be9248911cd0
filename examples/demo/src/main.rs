//! Runs the game on this machine: the two servers, their bots, the page and the inspector.

mod host;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::Parser;
use statecast_demo::game::TICK_RATE;
use statecast_demo::map::Land;
use statecast_demo::realm::Realm;
use statecast_inspect::Inspector;
use statecast_net::Clock;
use statecast_shard::Cluster;

use host::{Mods, Site, run_bots};

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

/// A multiplayer game to play in a browser, with the inspector on its server. It listens on 127.0.0.1 only.
#[derive(Parser)]
#[command(bin_name = "cargo xtask demo")]
struct Arguments {
    /// The port of the game's page; 0 takes any free one
    #[arg(long, value_name = "P", default_value_t = 8420)]
    port: u16,
    /// Stop after this many seconds [default: at Ctrl-C]
    #[arg(long, value_name = "S", value_parser = seconds)]
    seconds: Option<Duration>,
    /// How many bots play, up to 100
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(..=100))]
    bots: u8,
    /// A Lua mod for the servers, such as examples/mods/gem_rain
    #[arg(long = "mod", value_name = "FOLDER")]
    mods: Vec<std::path::PathBuf>,
}

/// A land, with what the program adds to its server.
struct Hosted {
    realm: Realm,
    mods: Mods,
    inspector: Inspector,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds, such as 30")
}

fn main() -> ExitCode {
    let Err(error) = run(&Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let cluster = Cluster::local();
    let open = |land| {
        let mut realm = Realm::open(land, &cluster)?;
        let mods = Mods::start(&mut realm.server, &arguments.mods)?;
        let inspector = Inspector::attach(&mut realm.server, 0).context("cannot start the inspector")?;
        anyhow::Ok(Hosted { realm, mods, inspector })
    };
    let (mut island, mut cave) = (open(Land::Island)?, open(Land::Cave)?);
    // Everyone joins at the island, which sends on those whose players are in the cave.
    let address = island.realm.address().clone();
    let site = Site::start(arguments.port, address.clone())?;
    ctrlc::set_handler(|| IS_STOPPING.store(true, Ordering::Relaxed))?;

    println!("game:      {}", site.url());
    println!("inspector: {}#y=down", island.inspector.url());
    println!("  of cave: {}#y=down", cave.inspector.url());
    println!("server:    {address}");
    println!("Open the first two in a browser. Each tab of the game is a player. Ctrl-C stops it.");

    thread::scope(|scope| {
        let bots = scope.spawn(|| run_bots(&address, arguments.bots.into(), &IS_STOPPING));
        let served = serve(&mut island, &mut cave, &site, arguments.seconds);
        IS_STOPPING.store(true, Ordering::Relaxed);
        island.realm.stop();
        cave.realm.stop();
        served.and(bots.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    println!("Stopped after {} ticks.", island.realm.server.current_tick().get() - 1);
    Ok(())
}

/// The loop of both servers.
fn serve(island: &mut Hosted, cave: &mut Hosted, site: &Site, time: Option<Duration>) -> anyhow::Result<()> {
    let (start, mut clock) = (Instant::now(), Clock::new(TICK_RATE.into())?);
    while !IS_STOPPING.load(Ordering::Relaxed) && time.is_none_or(|time| start.elapsed() < time) {
        for Hosted { realm, mods, .. } in [&mut *island, &mut *cave] {
            realm.play(|server, event| mods.handle(server, event))?;
            mods.tick(&mut realm.server);
            realm.send(clock.now())?;
        }
        site.set_join_address(island.realm.address().clone());
        clock.wait();
    }
    Ok(())
}
