//! Runs the game on this machine: the server, its bots, the page and the inspector.

mod host;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::Parser;
use statecast::{Server, ServerEvent};
use statecast_demo::game;
use statecast_inspect::Inspector;
use statecast_net::{Clock, Doorkeeper, Listener, ServerNet};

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
    /// A Lua mod for the server, such as examples/mods/gem_rain
    #[arg(long = "mod", value_name = "FOLDER")]
    mods: Vec<std::path::PathBuf>,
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
    let mut server = game::new_server()?;
    let mut mods = Mods::start(&mut server, &arguments.mods)?;
    let inspector = Inspector::attach(&mut server, 0).context("cannot start the inspector")?;
    // One listener takes native QUIC, WebTransport and WebSocket.
    let listener = Listener::bind("127.0.0.1:0")?;
    let address = listener.address();
    let mut net = ServerNet::new(listener);
    let site = Site::start(arguments.port, address.clone())?;
    ctrlc::set_handler(|| IS_STOPPING.store(true, Ordering::Relaxed))?;

    println!("game:      {}", site.url());
    println!("inspector: {}#y=down", inspector.url());
    println!("server:    {address}");
    println!("Open the first two in a browser. Each tab of the game is a player. Ctrl-C stops it.");

    thread::scope(|scope| {
        let bots = scope.spawn(|| run_bots(&address, arguments.bots.into(), &IS_STOPPING));
        let served = serve(&mut server, &mut net, &mut mods, &site, arguments.seconds);
        IS_STOPPING.store(true, Ordering::Relaxed);
        server.shutdown("the demo has stopped");
        net.send(&mut server);
        served.and(bots.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    println!("Stopped after {} ticks.", server.current_tick().get() - 1);
    Ok(())
}

/// The server's loop.
fn serve(
    server: &mut Server,
    net: &mut ServerNet,
    mods: &mut Mods,
    site: &Site,
    time: Option<Duration>,
) -> anyhow::Result<()> {
    // Anyone may join, and is known again by a key or a secret of their own making.
    let doorkeeper = Doorkeeper::default().player_keys();
    let (start, mut clock) = (Instant::now(), Clock::new(server.tick_rate())?);
    while !IS_STOPPING.load(Ordering::Relaxed) && time.is_none_or(|time| start.elapsed() < time) {
        net.receive(server);
        while let Some(event) = server.poll_validated(game::check_call, game::check_change) {
            if mods.handle(server, &event) {
                continue;
            }
            if let ServerEvent::Applied { client, credentials, .. } = event {
                doorkeeper.answer(server, net, client, &credentials);
            } else if let Err(error) = game::handle(server, event) {
                // A client can be gone by the time that it is answered, which is no reason to stop the others' game.
                eprintln!("warning: {error}");
            }
        }
        game::tick(server)?;
        mods.tick(server);
        server.tick(clock.now());
        net.send(server);
        // The address holds the certificate's hash, which changes when the listener renews it.
        if let Some(listener) = net.transport::<Listener>() {
            site.set_join_address(listener.address());
        }
        clock.wait();
    }
    Ok(())
}
