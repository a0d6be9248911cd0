//! Entities that one shard publishes, and every other has a read-only mirror of.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use statecast::{EntityId, Replicate, Server};

use crate::limits::MAX_SHARDS;
use crate::message::{Cargo, Message, check_size};
use crate::shard::Office;
use crate::{Error, ErrorKind};

/// The least and the most seconds between two sendings.
const PERIODS: [f64; 2] = [0.1, 2.0];

/// Marks an entity to be mirrored, read-only, on every other shard. Clients are not told of the mark.
///
/// When any of a shard's published entities changes, all are sent, up to ten times a second. So it suits a clock or the
/// weather, and not a crowd.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[net(name = "statecast.Published")]
pub struct Published {
    /// A component is kept from clients by having only such fields.
    #[net(to = server)]
    secret: bool,
}

/// The marker, to be written as a struct without fields would be.
#[allow(non_upper_case_globals, reason = "it stands for a unit struct")]
pub const Published: Published = Published { secret: false };

#[derive(Debug, Default)]
pub(crate) struct Mirrors {
    /// When this shard's own were last looked at; and when they were last sent, with their digest.
    looked: Option<f64>,
    sent: Option<(f64, u64)>,
    /// Each other shard's digest and entities.
    heard: BTreeMap<String, (u64, Vec<EntityId>)>,
}

impl Mirrors {
    /// For when a shard has started.
    pub(crate) fn send_again(&mut self) {
        self.sent = None;
    }

    pub(crate) fn update(&mut self, server: &Server, office: &Office) -> Result<(), Error> {
        if self.looked.is_some_and(|looked| office.now - looked < PERIODS[0] - 1e-9) {
            return Ok(());
        }
        self.looked = Some(office.now);
        let own = server.world().iter::<Published>().map(|it| it.0).filter(|entity| !server.is_mirror(*entity));
        let own: Vec<_> = own.collect();
        let (snapshot, mut hasher) =
            (if own.is_empty() { Default::default() } else { server.export(&own) }, DefaultHasher::new());
        for entity in snapshot.entities() {
            (entity, snapshot.entity_to_bytes(entity)?).hash(&mut hasher);
        }
        let digest = hasher.finish();
        if self.sent.is_none_or(|(at, last)| last != digest || office.now - at >= PERIODS[1]) {
            self.sent = Some((office.now, digest));
            let cargo = Cargo::pack(server, &office.save, &snapshot)?;
            check_size(cargo.snapshot.len())?;
            office.link.broadcast(&Message::Published { digest, cargo });
        }
        Ok(())
    }

    pub(crate) fn hear(
        &mut self,
        server: &mut Server,
        office: &Office,
        from: &str,
        digest: u64,
        cargo: &Cargo,
    ) -> Result<(), Error> {
        if from == office.link.name || self.heard.get(from).is_some_and(|heard| heard.0 == digest) {
            return Ok(());
        }
        if self.heard.len() >= MAX_SHARDS && !self.heard.contains_key(from) {
            let text =
                format_args!("{MAX_SHARDS} shards are mirrored, which is `MAX_SHARDS`; `forget` one that is gone");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        // One that fails is not tried again until it changes.
        let (last, old) = self.heard.entry(from.into()).or_default();
        *last = digest;
        let new =
            cargo.unpack(server.moment(), &office.save, |snapshot, migrate| server.mirror(snapshot, Some(migrate)))?;
        let gone = std::mem::replace(old, new.entities().collect()).into_iter().filter(|entity| !new.contains(*entity));
        withdraw(server, gone)
    }

    pub(crate) fn forget(&mut self, server: &mut Server, shard: &str) -> Result<(), Error> {
        withdraw(server, self.heard.remove(shard).into_iter().flat_map(|heard| heard.1))
    }
}

fn withdraw(server: &mut Server, entities: impl Iterator<Item = EntityId>) -> Result<(), Error> {
    let mirrors: Vec<_> = entities.filter(|entity| server.is_mirror(*entity)).collect();
    Ok(server.withdraw(&mirrors)?)
}
