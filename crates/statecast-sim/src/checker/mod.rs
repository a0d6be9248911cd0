//! Checks clients against a naive record of what each may hold at each tick.
//!
//! The record has one of two sources: a [`Witness`] that reads any game's server after each tick, or the model of a
//! random world, which asks the server nothing.

mod authority;
pub(crate) mod events;
mod follower;
mod replay;
mod replica;
pub(crate) mod state;
#[cfg(test)]
mod tests;
mod timeline;
mod values;
mod violation;
mod witness;

use std::collections::BTreeMap;

use follower::{Context, Follower};
use replica::Replica;
use statecast::{Client, ClientEvent, ClientId, EntityId, Schema, Tick};
pub(crate) use timeline::{Sight, Standing, View};
pub use violation::{Promise, Violation};
pub(crate) use violation::{Verdict, brief, require};
pub(crate) use witness::Witness;

/// How much the source of the record knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Knowledge {
    /// The world after each tick.
    Ticks,
    /// Every write, so also triggers, forced changes and entities that live within a tick.
    Writes,
}

#[derive(Clone, Debug)]
pub(crate) struct Tie {
    pub(crate) members: Vec<EntityId>,
    pub(crate) from: Tick,
    /// Its last tick.
    pub(crate) until: Tick,
    /// The members that have been withdrawn since it was made, and when. It does not bind their later lives.
    pub(crate) withdrawn: BTreeMap<EntityId, Tick>,
}

#[derive(Clone, Debug)]
pub(crate) struct Checker {
    knowledge: Knowledge,
    /// The server's, so that a client's copy is not taken on trust.
    schema: Schema,
    now: Tick,
    followers: BTreeMap<ClientId, Follower>,
    pub(crate) ties: Vec<Tie>,
    /// Whether the server plays a recording, where a seek brings back ids that were despawned.
    pub(crate) is_replay: bool,
}

impl Checker {
    pub(crate) fn new(knowledge: Knowledge, schema: &Schema) -> Checker {
        let (schema, now) = (schema.clone(), Tick::default());
        Checker { knowledge, schema, now, followers: BTreeMap::new(), ties: Vec::new(), is_replay: false }
    }

    /// Starts the record of a tick.
    pub(crate) fn begin(&mut self, tick: Tick, schema: &Schema) {
        self.now = tick;
        if schema.components().count() != self.schema.components().count() {
            self.schema = schema.clone();
        }
    }

    /// Asks a client for the events that are replayed. It must have been asked before it learns of a component.
    pub(crate) fn watch(&self, client: &mut Client) {
        let known = client.id().map_or(0, |_| client.world().schema().components().count());
        self.schema.components().skip(known).for_each(|(_, def)| client.world_mut().watch_named(def.name.clone()));
    }

    pub(crate) fn record(&mut self, client: ClientId, entity: EntityId, standing: Standing) {
        let follower = self.followers.entry(client).or_default();
        follower.timelines.entry(entity).or_default().push(self.now, standing);
    }

    /// Notes that a client has joined a game that is under way, so that its convergence is C8's and not C1's.
    pub(crate) fn came_late(&mut self, client: ClientId) {
        self.followers.entry(client).or_default().came_late = true;
    }

    /// Notes that the server has certainly heard that the client has all of `tick`.
    pub(crate) fn acknowledged(&mut self, client: ClientId, tick: Tick) {
        let follower = self.followers.entry(client).or_default();
        follower.acknowledged = if follower.may_resync { Tick::default() } else { tick };
    }

    /// Notes that a client may from now on be sent what it has afresh, first values included.
    pub(crate) fn expect_resync(&mut self, client: ClientId) {
        let follower = self.followers.entry(client).or_default();
        (follower.may_resync, follower.came_late, follower.acknowledged) = (true, true, Tick::default());
    }

    pub(crate) fn forget(&mut self, client: ClientId) {
        self.followers.remove(&client);
    }

    /// Checks a client that has handled at most one packet, sent on the tick `sent`, and raised these events.
    pub(crate) fn check(
        &mut self,
        id: ClientId,
        client: &Client,
        events: &[ClientEvent],
        sent: Option<Tick>,
    ) -> Verdict {
        self.check_replica(id, Replica::read(client, events), events, sent)
    }

    fn check_replica(&mut self, id: ClientId, replica: Replica, events: &[ClientEvent], sent: Option<Tick>) -> Verdict {
        let context = Context {
            schema: &self.schema,
            knowledge: self.knowledge,
            ties: &self.ties,
            now: self.now,
            is_replay: self.is_replay,
        };
        let checked = self.followers.entry(id).or_default().check(context, replica, events, sent);
        checked.map_err(|violation| violation.client(id).at(self.now))
    }

    /// Whether every client that is still connected has all that was written up to `tick`, and nothing else.
    pub(crate) fn check_converged(&self, tick: Tick) -> Verdict {
        let mut connected = self.followers.iter().filter(|known| !known.1.disconnected);
        connected
            .try_for_each(|(id, follower)| follower.check_converged(tick).map_err(|violation| violation.client(*id)))
    }
}
