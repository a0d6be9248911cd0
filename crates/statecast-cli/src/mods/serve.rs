//! `statecast serve`: a dedicated server for mods.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use statecast::{Server, ServerEvent};
use statecast_inspect::Inspector;
use statecast_lua::ServerMods;
use statecast_net::{Clock, Listener, ServerNet};

use super::console::{Console, say};
use super::settings::Settings;
use crate::stop;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The mods' folders, in the order in which they load
    #[arg(value_name = "MOD", required = true)]
    mods: Vec<PathBuf>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Where clients connect, such as 0.0.0.0:4433 [default: any free port on loopback]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The inspector's port on loopback [default: any free one]
    #[arg(long, value_name = "PORT")]
    inspector_port: Option<u16>,
    /// Stops after this many seconds [default: at Ctrl-C or SIGTERM]
    #[arg(long, value_name = "S", value_parser = super::seconds)]
    seconds: Option<Duration>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (settings, mods) = (Settings::read(args.settings.as_deref())?, super::load(&args.mods)?);
    let (admission, door) = settings.door()?;
    let mut server = Server::new(settings.server()?.admission(admission))?;
    let mut mods = ServerMods::start(&mut server, &mods, &settings.mods()?)?;

    let listen = args.listen.as_ref().or(settings.listen.as_ref()).map_or("127.0.0.1:0", String::as_str);
    let listener = Listener::bind_with(listen, settings.listener()?)?;
    let address = settings.public_host.iter().try_fold(listener.address(), |address, host| address.with_host(host));
    let port = args.inspector_port.or(settings.inspector_port).unwrap_or(0);
    let inspector = Inspector::attach(&mut server, port).context("cannot start the inspector")?;
    stop::listen()?;
    say(format_args!("join at {}", address.context("`public_host`")?));
    say(format_args!("inspector: {}", inspector.url()));

    let (mut net, mut clock, mut console) =
        (ServerNet::new(listener), Clock::new(server.tick_rate())?, Console::default());
    let start = Instant::now();
    while !stop::is_asked() && args.seconds.is_none_or(|time| start.elapsed() < time) {
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            mods.handle(&mut server, &event);
            match event {
                ServerEvent::Applied { client, credentials, .. } => {
                    door.answer(&mut server, &net, client, &credentials)
                }
                ServerEvent::Joined { client, .. } => say(format_args!("client {client} has joined")),
                ServerEvent::Left { client, reason, .. } => say(format_args!("client {client} has gone: {reason}")),
                _ => {}
            }
        }
        mods.tick(&mut server);
        server.tick(clock.now());
        net.send(&mut server);
        std::iter::from_fn(|| mods.poll_output()).for_each(|output| console.show(None, &output));
        clock.wait();
    }
    std::iter::from_fn(|| mods.poll_output()).for_each(|output| console.show(None, &output));
    server.shutdown("the server has stopped");
    net.send(&mut server);
    say("stopped");
    Ok(())
}
