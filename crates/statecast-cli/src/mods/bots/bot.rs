//! One bot, and what it has seen.

use std::time::{Duration, Instant};

use anyhow::Result;
use statecast::{Client, ClientEvent, ClientSettings, Stats};
use statecast_lua::{ClientMods, Mod, ModSettings};
use statecast_net::{ClientNet, PlayerKey};

use crate::dial;
use crate::mods::console::Console;

#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    pub(super) has_joined: bool,
    /// From dialling until it had all that it could see.
    pub(super) loading: Option<Duration>,
    pub(super) interruptions: u64,
    pub(super) failure: Option<String>,
    /// As of its last frame.
    pub(super) entities: usize,
    pub(super) stats: Stats,
    pub(super) played: Duration,
    /// The longest wait for a packet, once it had loaded.
    pub(super) silence: Duration,
}

pub(super) struct Bot {
    client: Client,
    net: ClientNet,
    mods: Option<ClientMods>,
    start: Instant,
    heard: Duration,
    seen: Seen,
}

impl Bot {
    pub(super) fn connect(server: &dial::Args, mods: &[Mod]) -> Result<Bot> {
        let mods = (!mods.is_empty()).then(|| ClientMods::new(mods, &ModSettings::default())).transpose()?;
        let (client, net) = (Client::new(ClientSettings::default()), server.connect(PlayerKey::generate()?)?);
        Ok(Bot { client, net, mods, start: Instant::now(), heard: Duration::ZERO, seen: Seen::default() })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.seen.failure.is_some()
    }

    pub(super) fn frame(&mut self, console: &mut Console) {
        if !self.has_ended()
            && let Err(error) = self.play(console)
        {
            self.seen.failure = Some(error.to_string());
            self.leave();
        }
    }

    fn play(&mut self, console: &mut Console) -> Result<()> {
        let now = self.start.elapsed();
        self.net.receive(&mut self.client);
        while let Some(event) = self.client.poll_event() {
            self.mods.iter_mut().try_for_each(|mods| mods.handle(&mut self.client, &event))?;
            match event {
                ClientEvent::Connected { .. } => self.seen.has_joined = true,
                ClientEvent::LevelChanged { .. } => self.client.ready()?,
                ClientEvent::Loaded => _ = self.seen.loading.get_or_insert(now),
                ClientEvent::Interrupted { .. } => self.seen.interruptions += 1,
                ClientEvent::Disconnected { reason, .. } => anyhow::bail!(reason.to_string()),
                _ => {}
            }
        }
        if let Some(mods) = &mut self.mods {
            mods.frame(&mut self.client, now.into());
            std::iter::from_fn(|| mods.poll_output()).for_each(|output| console.show(self.client.id(), &output));
        }
        self.client.tick(now.into());
        self.net.send(&mut self.client);
        self.note(now);
        Ok(())
    }

    fn note(&mut self, now: Duration) {
        let (seen, stats) = (&mut self.seen, self.client.stats());
        if seen.loading.is_some_and(|loading| loading < now) {
            seen.silence = seen.silence.max(now - self.heard);
        }
        if stats.datagrams_received != seen.stats.datagrams_received {
            self.heard = now;
        }
        (seen.entities, seen.stats, seen.played) = (self.client.world().len(), stats, now);
    }

    pub(super) fn leave(&mut self) -> Seen {
        self.client.disconnect("the bot has finished");
        self.net.send(&mut self.client);
        self.seen.clone()
    }
}
