//! Where shards find and reach each other. Nothing here is relied on to deliver.

mod local;
#[cfg(feature = "nats")]
mod nats;

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[cfg(feature = "nats")]
pub use nats::NatsSettings;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_INBOX;
use crate::message::{Message, check_name, decode, encode};
use crate::{Error, ErrorKind};

/// A shard that is running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShardInfo {
    /// Its name.
    pub name: String,
    /// The origin of the ids that it issues.
    pub origin: u32,
    /// Where clients reach it, if they can.
    pub address: Option<String>,
    /// How many clients it has.
    pub clients: usize,
}

/// The shards of one game. Clones are the same cluster.
#[derive(Clone, Debug)]
pub struct Cluster(Arc<dyn Venue>);

impl Default for Cluster {
    fn default() -> Cluster {
        Cluster::local()
    }
}

impl Cluster {
    /// A new cluster for shards in this process, on any threads.
    pub fn local() -> Cluster {
        Cluster(Arc::new(local::Hub::default()))
    }

    /// The cluster on a NATS server that has JetStream. Each shard connects as it joins.
    #[cfg(feature = "nats")]
    pub fn nats(settings: NatsSettings) -> Cluster {
        Cluster(Arc::new(settings))
    }

    /// The shards that are running, by name. It waits for NATS; [`Shard::live`](crate::Shard::live) does not.
    pub fn shards(&self) -> Result<Vec<ShardInfo>, Error> {
        self.0.list()
    }

    /// `life` tells its save from any other.
    pub(crate) fn join(&self, own: &ShardInfo, life: u64) -> Result<Link, Error> {
        let inbox = Arc::<Inbox>::default();
        Ok(Link {
            name: own.name.clone(),
            carrier: self.0.clone().join(own, format!("{life:016x}"), inbox.clone())?,
            inbox,
        })
    }
}

trait Venue: Debug + Send + Sync {
    fn list(&self) -> Result<Vec<ShardInfo>, Error>;
    fn join(self: Arc<Self>, own: &ShardInfo, life: String, inbox: Arc<Inbox>) -> Result<Box<dyn Carrier>, Error>;
}

/// One shard's place in a cluster, which it leaves when this is dropped. None of its methods waits.
trait Carrier: Debug + Send + Sync {
    fn post(&self, output: Output);
    /// Sorted by name, itself included.
    fn live(&self) -> Vec<ShardInfo>;
}

#[derive(Debug)]
enum Output {
    /// For a shard, and worth keeping while that is down.
    Letter(String, Vec<u8>),
    /// For a shard if it is running, or for all that are.
    Notice(Option<String>, Vec<u8>),
    Claim(String),
    /// Its ids are about to reach another shard, so from now on only its save may issue those of its origin.
    BindOrigin,
    Describe(ShardInfo),
}

#[derive(Debug)]
pub(crate) enum Input {
    Bytes(Vec<u8>),
    /// The answer to a claim.
    Home {
        user: String,
        shard: String,
    },
    #[cfg_attr(not(feature = "nats"), allow(dead_code, reason = "a local cluster cannot fail"))]
    Failed(Error),
}

impl Input {
    fn weight(&self) -> usize {
        if let Input::Bytes(bytes) = self { bytes.len().max(256) } else { 256 }
    }
}

/// What has arrived, and its weight.
#[derive(Debug, Default)]
struct Inbox(Mutex<(VecDeque<Input>, usize)>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Inbox {
    fn push(&self, input: Input) {
        let (inputs, weight) = &mut *lock(&self.0);
        if *weight + input.weight() <= MAX_INBOX {
            *weight += input.weight();
            inputs.push_back(input);
        }
    }
}

fn name_taken(name: &str) -> Error {
    Error::new(ErrorKind::Clash, format_args!("a shard named {name:?} is running already"))
}

/// An origin stays its first shard's, since entities outlive the shard that made them.
fn check_origin(own: &ShardInfo, holder: &str) -> Result<(), Error> {
    if holder != own.name {
        let text = format_args!("id origin {} is that of shard {holder:?}; give each shard its own", own.origin);
        return Err(Error::new(ErrorKind::Clash, text));
    }
    Ok(())
}

/// Another save would count its ids from the start, and issue those that other shards have.
fn check_life(own: &ShardInfo, life: &str, bound: Option<&str>) -> Result<(), Error> {
    if bound.is_some_and(|bound| bound != life) {
        let text = format_args!(
            "it has handed over entities of id origin {} with another save, or with none; \
             give it that save, or an origin that has never been used",
            own.origin
        );
        return Err(Error::new(ErrorKind::Clash, text));
    }
    Ok(())
}

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) name: String,
    carrier: Box<dyn Carrier>,
    inbox: Arc<Inbox>,
}

impl Link {
    pub(crate) fn send(&self, to: &str, message: &Message) {
        let bytes = encode(&(&self.name, message));
        match message {
            _ if to == self.name => self.inbox.push(Input::Bytes(bytes)),
            Message::Letter(..) => self.carrier.post(Output::Letter(to.into(), bytes)),
            _ => self.carrier.post(Output::Notice(Some(to.into()), bytes)),
        }
    }

    pub(crate) fn broadcast(&self, message: &Message) {
        self.carrier.post(Output::Notice(None, encode(&(&self.name, message))));
    }

    /// Makes this a user's first home unless it has one, and asks which that is.
    pub(crate) fn claim(&self, user: &str) {
        self.carrier.post(Output::Claim(user.into()));
    }

    pub(crate) fn bind_origin(&self) {
        self.carrier.post(Output::BindOrigin);
    }

    pub(crate) fn describe(&self, own: ShardInfo) {
        self.carrier.post(Output::Describe(own));
    }

    pub(crate) fn live(&self) -> Vec<ShardInfo> {
        self.carrier.live()
    }

    pub(crate) fn poll(&self) -> Option<Input> {
        let (inputs, weight) = &mut *lock(&self.inbox.0);
        inputs.pop_front().inspect(|input| *weight -= input.weight())
    }

    pub(crate) fn edit_inbox(&self, edit: impl FnOnce(&mut Vec<Vec<u8>>)) {
        let mut messages = Vec::new();
        for input in std::iter::from_fn(|| self.poll()).collect::<Vec<_>>() {
            match input {
                Input::Bytes(bytes) => messages.push(bytes),
                other => self.inbox.push(other),
            }
        }
        edit(&mut messages);
        messages.into_iter().for_each(|bytes| self.inbox.push(Input::Bytes(bytes)));
    }

    /// A message and its sender.
    pub(crate) fn open(bytes: &[u8]) -> Result<(String, Message), Error> {
        let (from, message): (String, Message) = decode(bytes)?;
        check_name(&from).map(|()| (from, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c9_messages_past_the_inboxs_limit_are_dropped() {
        let inbox = Inbox::default();
        (0..=MAX_INBOX >> 20).for_each(|_| inbox.push(Input::Bytes(vec![0; 1 << 20])));
        assert_eq!(lock(&inbox.0).0.len(), MAX_INBOX >> 20);
    }
}
