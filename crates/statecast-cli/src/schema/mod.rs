//! `statecast schema`: a running server's schema, for people or for TypeScript.

mod text;
mod typescript;

use std::io::{ErrorKind, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use statecast::{Client, ClientEvent, ClientSettings};
use statecast_net::{Clock, PlayerKey};

use crate::dial;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    server: dial::Args,
    /// Prints types for the statecast-web package
    #[arg(long)]
    typescript: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let client =
        visit(args).with_context(|| format!("cannot join {}", args.server.address.clone().without_hashes()))?;
    let schema = client.world().schema();
    let text = if args.typescript { typescript::describe(schema) } else { text::describe(schema) };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot print the schema"),
    }
}

/// Joins as a new player, since a server sends nothing before admission, and leaves once the schema is here.
fn visit(args: &Args) -> Result<Client> {
    let mut net = args.server.connect(PlayerKey::generate()?)?;
    let (mut client, clock) = (Client::new(ClientSettings::default()), Clock::new(30.0)?);
    loop {
        net.receive(&mut client);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Connected { .. } => {
                    client.disconnect("it only came for the schema");
                    net.send(&mut client);
                    return Ok(client);
                }
                ClientEvent::Disconnected { reason, .. } => return Err(reason.into()),
                _ => {}
            }
        }
        client.tick(clock.now());
        net.send(&mut client);
        net.wait(Duration::from_millis(20));
    }
}
