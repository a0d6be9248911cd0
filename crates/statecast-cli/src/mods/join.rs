//! `statecast join`: a client with no screen.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use statecast::{Client, ClientEvent, ClientSettings, DisconnectReason};
use statecast_lua::{ClientMods, ModSettings};
use statecast_net::{ClientNet, Clock, PlayerKey};

use super::console::{Console, escape, say};
use crate::{dial, stop};

const FRAME_RATE: f64 = 60.0;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    server: dial::Args,
    /// The mods' folders: the server's, and any of this client's own
    #[arg(value_name = "MOD")]
    mods: Vec<PathBuf>,
    /// A file for a player key, by which a server knows this player again. It is made if need be
    /// [default: statecast/player.key in the user's data folder]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Joins as a new player, with a key that is kept nowhere
    #[arg(long, conflicts_with = "key")]
    new_player: bool,
    /// Leaves after this many seconds [default: at Ctrl-C or SIGTERM, or when the server stops]
    #[arg(long, value_name = "S", value_parser = super::seconds)]
    seconds: Option<Duration>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut mods = ClientMods::new(&super::load(&args.mods)?, &ModSettings::default())?;
    let mut net = args.server.connect(key(args)?)?;
    let (mut client, mut console) = (Client::new(ClientSettings::default()), Console::default());
    stop::listen()?;

    let played = play(&mut client, &mut net, &mut mods, &mut console, args.seconds);
    client.disconnect("the player has quit");
    net.send(&mut client);
    played.with_context(|| format!("cannot play at {}", args.server.address.clone().without_hashes()))?;
    ensure!(console.errors == 0, "the mods had errors; see above");
    Ok(())
}

fn key(args: &Args) -> Result<PlayerKey> {
    if args.new_player {
        return Ok(PlayerKey::generate()?);
    }
    if let Some(path) = &args.key {
        return Ok(PlayerKey::load_or_create(path)?);
    }
    let own = || -> Result<PlayerKey> {
        let named = std::env::var_os(if cfg!(windows) { "APPDATA" } else { "XDG_DATA_HOME" }).map(PathBuf::from);
        let data = named.filter(|data| data.is_absolute()).or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        let folder = data.context("there is no home folder")?.join("statecast");
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {folder:?}"))?;
        Ok(PlayerKey::load_or_create(folder.join("player.key"))?)
    };
    own().context("cannot keep this player's key; give `--key FILE` or `--new-player`")
}

fn play(
    client: &mut Client,
    net: &mut ClientNet,
    mods: &mut ClientMods,
    console: &mut Console,
    time: Option<Duration>,
) -> Result<()> {
    let (mut clock, start, mut id) = (Clock::new(FRAME_RATE)?, Instant::now(), None);
    while !stop::is_asked() && time.is_none_or(|time| start.elapsed() < time) {
        net.receive(client);
        let mut end = None;
        while let Some(event) = client.poll_event() {
            mods.handle(client, &event)?;
            match event {
                ClientEvent::Connected { client, .. } => say(format_args!("joined as client {}", id.insert(client))),
                ClientEvent::Moving { address, .. } => say(format_args!("moving to {address}")),
                ClientEvent::LevelChanged { .. } => client.ready()?,
                ClientEvent::Disconnected { reason, .. } => end = Some(reason),
                _ => {}
            }
        }
        mods.frame(client, clock.now());
        std::iter::from_fn(|| mods.poll_output()).for_each(|output| console.show(id, &output));
        match end {
            Some(reason @ DisconnectReason::Shutdown(_)) => {
                say(reason);
                return Ok(());
            }
            Some(reason) => bail!("{}", escape(&reason.to_string())),
            None => {}
        }
        client.tick(clock.now());
        net.send(client);
        clock.wait();
    }
    ensure!(id.is_some() || stop::is_asked(), "the time was up before the server answered");
    Ok(())
}
