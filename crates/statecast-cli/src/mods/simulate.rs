//! `statecast simulate`: mods on the simulator, as a test.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use statecast::{ClientEvent, Server};
use statecast_lua::{Output, Simulation};
use statecast_sim::{LinkSettings, Sim};

use super::console::{Console, escape};
use super::settings::Settings;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The mods' folders, in the order in which they load
    #[arg(value_name = "MOD", required = true)]
    mods: Vec<PathBuf>,
    /// How many clients start with the server
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(..=1024))]
    clients: u16,
    /// How many further clients start halfway
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=1024))]
    late: u16,
    /// How long the game lasts, in simulated time
    #[arg(long, value_name = "S", default_value = "5", value_parser = super::seconds)]
    seconds: Duration,
    /// Each client's round trip, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = within::<5000>)]
    rtt: f64,
    /// The share of datagrams that is lost each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = within::<90>)]
    loss: f64,
    /// Decides the losses and `math.random`
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A TOML file of settings, as for `serve`. Those of sockets and logins do not apply
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Leaves out the checks of statecast's promises, which are slow with thousands of entities
    #[arg(long)]
    unchecked: bool,
}

fn within<const MOST: u32>(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| (0.0..=MOST.into()).contains(number));
    number.ok_or_else(|| format!("give a number from 0 to {MOST}"))
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (settings, mods) = (Settings::read(args.settings.as_deref())?, super::load(&args.mods)?);
    let mut sim = Sim::with_server(Server::new(settings.server()?)?, args.seed);
    if !args.unchecked {
        sim.check_contract();
    }
    let (mut simulation, mut console) =
        (Simulation::new(sim, &mods, &settings.mods()?.seed(args.seed))?, Console::default());

    // The simulator is made for tests, and tells of a broken promise by a panic.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let played = panic::catch_unwind(AssertUnwindSafe(|| play(args, &mut simulation, &mut console)));
    panic::set_hook(hook);
    show(&mut simulation, &mut console);
    played.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        anyhow!("statecast broke a promise, with --seed {}: {}", args.seed, escape(text.unwrap_or_default()))
    })??;
    ensure!(console.errors == 0, "the mods had errors; see above");
    Ok(())
}

fn play(args: &Args, simulation: &mut Simulation, console: &mut Console) -> Result<()> {
    let link = LinkSettings::default().delay(Duration::from_secs_f64(args.rtt / 2e3)).loss(args.loss / 100.0);
    let ticks = (args.seconds.as_secs_f64() * simulation.sim().server().tick_rate()).round() as u64;
    let mut has_joined = false;
    for tick in 0..ticks {
        let joining = [(0, args.clients), (ticks / 2, args.late)].into_iter().filter(|wave| wave.0 == tick);
        for _ in 0..joining.map(|wave| wave.1).sum::<u16>() {
            simulation.add_client(link.clone())?;
        }
        simulation.step();
        show(simulation, console);
        let sim = simulation.sim();
        for (client, event) in sim.clients().flat_map(|id| sim.events(id).iter().map(move |event| (id, event))) {
            has_joined |= matches!(event, ClientEvent::Connected { .. });
            if let ClientEvent::Disconnected { reason, .. } = event {
                console.show(Some(client), &Output::Warning(format!("disconnected: {reason}")));
            }
        }
    }
    ensure!(
        has_joined || args.clients + args.late == 0,
        "no client had joined when the time was up; raise `--seconds`"
    );
    if !args.unchecked {
        // The mods have stopped, so every client must now come to have what it may see.
        let sim = simulation.sim_mut();
        sim.clients().collect::<Vec<_>>().into_iter().for_each(|client| sim.set_link(client, LinkSettings::default()));
        sim.converge();
    }
    Ok(())
}

fn show(simulation: &mut Simulation, console: &mut Console) {
    simulation.take_output().iter().for_each(|(client, output)| console.show(*client, output));
}
