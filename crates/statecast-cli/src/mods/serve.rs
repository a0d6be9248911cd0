//! `statecast serve`: a dedicated server for mods.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use statecast::{EntityId, NameHash, Server, ServerEvent};
use statecast_inspect::Inspector;
use statecast_lua::{ServerMods, ShardSetup};
use statecast_net::{Clock, JoinAddress, Listener, ServerNet};
use statecast_save::Save;
use statecast_shard::ShardEvent;

use super::certificate::Certificate;
use super::console::{Console, say};
use super::settings::{Players, Settings};
use crate::{nats, stop};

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
    /// The host in the join address, to which other shards also send clients [default: the listener's]
    #[arg(long, value_name = "HOST")]
    public_host: Option<String>,
    /// The port in the join address, if a router changes it [default: the listener's]
    #[arg(long, value_name = "PORT")]
    public_port: Option<u16>,
    /// The inspector's port on loopback [default: any free one]
    #[arg(long, value_name = "PORT")]
    inspector_port: Option<u16>,
    /// Stops after this many seconds [default: at Ctrl-C or SIGTERM]
    #[arg(long, value_name = "S", value_parser = super::seconds)]
    seconds: Option<Duration>,
    /// Keeps the world and its players in this file, which is made if need be
    #[arg(long, value_name = "PATH")]
    save: Option<PathBuf>,
    /// Runs as the shard of this name [default: main]
    #[arg(long, value_name = "NAME")]
    shard: Option<String>,
    /// The origin of the ids that it issues, which no other shard may have [default: from the shard's name; 1 for main;
    /// a new one each time on NATS with no save]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(EntityId::MAX_ORIGIN)))]
    origin: Option<u32>,
    #[command(flatten)]
    nats: nats::Args,
}

impl Args {
    fn name(&self) -> &str {
        self.shard.as_deref().unwrap_or(ShardSetup::LONE)
    }

    fn address(&self, settings: &Settings, listener: &Listener) -> Result<JoinAddress> {
        let host = self.public_host.as_ref().or(settings.public_host.as_ref());
        let address = host.iter().try_fold(listener.address(), |address, host| address.with_host(host));
        let mut address = address.context("`public_host`")?;
        if settings.has_certificate() {
            ensure!(host.is_some(), "`certificate` needs `public_host`: the name that it was issued for");
            address = address.without_hashes();
        }
        let port = self.public_port.or(settings.public_port);
        port.into_iter().try_fold(address, JoinAddress::with_port).context("`--public-port`")
    }

    fn setup(&self, settings: &Settings, server: &mut Server, address: &JoinAddress) -> Result<ShardSetup> {
        let mut setup = ShardSetup::new(self.name()).address(address);
        match self.shard.as_ref().map(|_| self.nats.cluster()).transpose()? {
            Some(Some(cluster)) => setup = setup.cluster(&cluster),
            Some(None) => say("this shard runs alone, since neither `--nats` nor `NATS_URL` names a server"),
            None => {}
        }
        if let Some(path) = &self.save {
            setup = setup.save(Save::prepare(server, path, settings.save())?);
        }
        Ok(setup)
    }
}

/// Saves and clusters remember it, so it must never change.
fn origin_of(name: &str) -> u32 {
    if name == ShardSetup::LONE { 1 } else { 2 + NameHash::of(name).get() % (EntityId::MAX_ORIGIN - 1) }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    ensure!(args.shard.is_some() || !args.nats.is_asked(), "`--nats` needs `--shard NAME`, to say which shard this is");
    let (settings, mods) = (Settings::read(args.settings.as_deref())?, super::load(&args.mods)?);
    let players = if args.save.is_some() || args.shard.is_some() { Players::Kept } else { Players::Forgotten };
    let (admission, door) = settings.door(players)?;
    // Other shards may keep its entities, and with no save it cannot know which ids it has issued.
    let is_forgetful = args.save.is_none() && args.shard.is_some() && args.nats.cluster()?.is_some();
    let by_chance = || 2 + RandomState::new().hash_one(()) as u32 % (EntityId::MAX_ORIGIN - 1);
    let origin = args.origin.unwrap_or_else(|| if is_forgetful { by_chance() } else { origin_of(args.name()) });
    let mut server = Server::new(settings.server()?.admission(admission).origin(origin))?;

    let listen = args.listen.as_ref().or(settings.listen.as_ref()).map_or("127.0.0.1:0", String::as_str);
    let mut certificate = settings.certificate()?;
    let listener = Listener::bind_with(listen, settings.listener(certificate.as_ref())?)?;
    let mut address = args.address(&settings, &listener)?;
    let mut mods = match players {
        Players::Kept => {
            let setup = args.setup(&settings, &mut server, &address)?;
            ServerMods::start_with(&mut server, &mods, &settings.mods()?, setup)?
        }
        Players::Forgotten => ServerMods::start(&mut server, &mods, &settings.mods()?)?,
    };
    let port = args.inspector_port.or(settings.inspector_port).unwrap_or(0);
    let inspector = Inspector::attach(&mut server, port).context("cannot start the inspector")?;
    stop::listen()?;
    say(format_args!("join at {address}"));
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
        while let Some(event) = mods.poll_shard_event(&mut server) {
            match event {
                ShardEvent::Up { shard, .. } => say(format_args!("shard {shard} is up")),
                ShardEvent::Down { shard, .. } => say(format_args!("shard {shard} is down")),
                _ => {}
            }
        }
        match certificate.as_mut().and_then(Certificate::poll).zip(net.transport_mut::<Listener>()) {
            Some((Ok(identity), listener)) => {
                listener.set_identity(identity);
                say("the certificate has been renewed");
            }
            Some((Err(error), _)) => say(format_args!("the last certificate stays in use: {error}")),
            None => {}
        }
        // The address names the certificate, which is renewed now and then.
        let current = net.transport().and_then(|listener| args.address(&settings, listener).ok());
        if let Some(current) = current.filter(|current| *current != address) {
            address = current;
            mods.shard().map_or(Ok(()), |mut shard| shard.set_address(&address))?;
            say(format_args!("join at {address}"));
        }
        mods.tick(&mut server);
        server.tick(clock.now());
        net.send(&mut server);
        std::iter::from_fn(|| mods.poll_output()).for_each(|output| console.show(None, &output));
        clock.wait();
    }
    server.shutdown("the server has stopped");
    net.send(&mut server);
    let closed = mods.close(&mut server);
    std::iter::from_fn(|| mods.poll_output()).for_each(|output| console.show(None, &output));
    closed?;
    say("stopped");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_same_origin_in_every_release() {
        assert_eq!(["main", "surface", "caves"].map(origin_of), [1, 5_885_744, 11_738_639]);
    }
}
