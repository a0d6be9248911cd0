//! `statecast shards`: the shards that are running.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use statecast_shard::ShardInfo;

use crate::mods::escape;
use crate::nats;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Prints a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    nats: nats::Args,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let shards = args.nats.cluster()?.context("name the NATS server with `--nats URL` or NATS_URL")?.shards()?;
    let text = if args.json { serde_json::to_string(&shards)? } else { table(&shards) };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the list"),
    }
}

fn table(shards: &[ShardInfo]) -> String {
    if shards.is_empty() {
        return "no shard is running".into();
    }
    let width = shards.iter().map(|shard| shard.name.len()).fold("SHARD".len(), usize::max);
    let row = |ShardInfo { name, origin, clients, address, .. }: &ShardInfo| {
        escape(&format!("{name:width$}  {origin:>8}  {clients:>7}  {}", address.as_deref().unwrap_or("-")))
    };
    let head = format!("{:width$}  {:>8}  CLIENTS  ADDRESS", "SHARD", "ORIGIN");
    std::iter::once(head).chain(shards.iter().map(row)).collect::<Vec<_>>().join("\n")
}
