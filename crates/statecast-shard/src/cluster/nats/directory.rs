//! What a game keeps in JetStream: who is running, whose each origin is, where each user began, and letters.

use std::fmt::Write;
use std::time::Duration;

use async_nats::jetstream::kv::{Entry, Operation, Store};
use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context};
use async_nats::{Client, Event};
use futures_util::TryStreamExt;
use tokio::sync::mpsc::{Receiver, channel};

use super::{NatsSettings, unreachable};
use crate::Error;
use crate::cluster::ShardInfo;
use crate::limits::MAX_SHARDS;
use crate::message::{check_name, decode};

/// How long a shard counts as running after its last word.
pub(super) const LEASE: Duration = Duration::from_secs(5);
/// How long a letter waits in NATS. After that its sender's save still has it.
const SHELF_LIFE: Duration = Duration::from_secs(24 * 3600);

/// One connection, which is not used again once it has failed.
#[derive(Clone)]
pub(super) struct Directory {
    pub(super) client: Client,
    jetstream: Context,
    settings: NatsSettings,
    pub(super) live: Store,
    claims: Store,
}

impl Directory {
    /// The receiver hears when the connection is lost.
    pub(super) async fn connect(settings: &NatsSettings) -> Result<(Directory, Receiver<Event>), Error> {
        let ((options, servers), (report, lost)) = (settings.options()?, channel(1));
        let options = options.event_callback(move |event| {
            if matches!(event, Event::Disconnected | Event::Closed | Event::LameDuckMode) {
                _ = report.try_send(event);
            }
            async {}
        });
        let client = options.connect(servers).await.map_err(unreachable)?;
        let jetstream = jetstream::new(client.clone());
        let live = bucket(&jetstream, settings, "live", LEASE).await?;
        let claims = bucket(&jetstream, settings, "claims", Duration::ZERO).await?;
        Ok((Directory { client, jetstream, settings: settings.clone(), live, claims }, lost))
    }

    /// `sort` and `name` are known to be plain.
    pub(super) fn subject(&self, sort: &str, name: &str) -> String {
        format!("statecast.{}.{sort}.{name}", self.settings.game)
    }

    pub(super) async fn letters(&self) -> Result<Stream, Error> {
        let config = Config {
            name: format!("statecast_{}_letters", self.settings.game),
            subjects: vec![self.subject("letter", "*")],
            retention: RetentionPolicy::WorkQueue,
            max_age: SHELF_LIFE,
            num_replicas: self.settings.replicas,
            ..Config::default()
        };
        self.jetstream.get_or_create_stream(config).await.map_err(unreachable)
    }

    pub(super) async fn list(&self) -> Result<Vec<ShardInfo>, Error> {
        let (mut names, mut shards) = (self.live.keys().await.map_err(unreachable)?, Vec::new());
        while let Some(name) = names.try_next().await.map_err(unreachable)?.filter(|_| shards.len() < MAX_SHARDS) {
            shards.extend(self.live.entry(name).await.map_err(unreachable)?.as_ref().and_then(describe));
        }
        shards.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(shards)
    }

    /// Gives a key to a shard unless it is another's, and returns whose it is.
    pub(super) async fn claim(&self, sort: &str, what: &str, shard: &str) -> Result<String, Error> {
        let Err(refusal) = self.claims.create(key(sort, what), shard.to_owned().into()).await else {
            return Ok(shard.into());
        };
        self.holder(sort, what).await?.ok_or_else(|| unreachable(refusal))
    }

    pub(super) async fn holder(&self, sort: &str, what: &str) -> Result<Option<String>, Error> {
        let Some(holder) = self.claims.get(key(sort, what)).await.map_err(unreachable)? else { return Ok(None) };
        let holder = String::from_utf8_lossy(&holder).into_owned();
        check_name(&holder).map(|()| Some(holder))
    }
}

fn key(sort: &str, what: &str) -> String {
    what.bytes().fold(format!("{sort}."), |mut key, byte| {
        _ = write!(key, "{byte:02x}");
        key
    })
}

pub(super) fn describe(entry: &Entry) -> Option<ShardInfo> {
    let shard: ShardInfo = decode(&entry.value).ok().filter(|_| entry.operation == Operation::Put)?;
    (shard.name == entry.key && check_name(&shard.name).is_ok()).then_some(shard)
}

/// The bucket's stream is made by hand, because the client cannot read what NATS 2.9 answers to `create_key_value`.
async fn bucket(jetstream: &Context, settings: &NatsSettings, sort: &str, max_age: Duration) -> Result<Store, Error> {
    let name = format!("statecast_{}_{sort}", settings.game);
    let config = Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        max_age,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        deny_delete: true,
        num_replicas: settings.replicas,
        ..Config::default()
    };
    let made = jetstream.get_or_create_stream(config).await;
    made.map_err(|error| unreachable(error).during("it needs JetStream (`nats-server --jetstream`)"))?;
    jetstream.get_key_value(name).await.map_err(unreachable)
}
