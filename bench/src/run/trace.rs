//! One client's bandwidth on recorded motion.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};

use super::{
    audience::Audience,
    compare::{holds_exactly, server_state},
};
use crate::{
    library::{Job, Server, Setup},
    scene::{Pose, Recording, State},
};

const ROUND_TRIP_MS: f64 = 100.0;
/// Ticks of an empty world before the trace starts, for a handshake of a few round trips.
const HANDSHAKE_ROUND_TRIPS: usize = 4;

/// Replicates a recording to one client on a lossless link, and checks that client after every tick.
pub struct Trace<'a> {
    pub recording: &'a Recording,
    pub rate: f64,
}

impl Job for Trace<'_> {
    /// Every byte that the server sent, the handshake included.
    type Output = u64;

    fn run<S: Server>(self) -> Result<u64> {
        let setup = Setup { tick_rate: self.rate, ..Setup::LONE_CLIENT };
        // An answer waits for the first tick after it arrives.
        let round_trip = (ROUND_TRIP_MS * self.rate / 1_000.0).ceil() as usize;
        let mut audience = Audience::<S::Client>::new(setup, 0, |_| round_trip, 0.0)?;
        let mut server = S::new(setup)?;
        server.connect(None)?;

        let empty = BTreeMap::new();
        let handshake = HANDSHAKE_ROUND_TRIPS * round_trip;
        let mut ids = BTreeMap::new();
        let mut bytes = 0;
        for (tick, poses) in std::iter::repeat_n(&empty, handshake).chain(self.recording.ticks()).enumerate() {
            let place = || format!("{} ticks into the trace", tick.saturating_sub(handshake));
            let now = Duration::from_secs_f64(tick as f64 / self.rate);
            audience.arrivals().iter().for_each(|(client, packet)| server.receive(client, packet));
            mirror(&mut server, &mut ids, poses).with_context(place)?;
            server.tick(now, |client, packet| {
                bytes += packet.bytes.len() as u64;
                audience.deliver(client, packet);
            })?;
            audience.tick(now)?;
            check(&server, &audience.clients[0], &ids, poses).with_context(place)?;
        }
        Ok(bytes)
    }
}

/// Makes the server's world that of one tick of the trace.
fn mirror<S: Server>(server: &mut S, ids: &mut BTreeMap<u64, S::Id>, poses: &BTreeMap<u64, Pose>) -> Result<()> {
    for (_, id) in ids.extract_if(.., |entity, _| !poses.contains_key(entity)) {
        server.despawn(id)?;
    }
    for (&entity, &pose) in poses {
        match ids.get(&entity) {
            Some(&id) => server.write(&[(id, pose)])?,
            None => _ = ids.insert(entity, server.spawn(State { pose, health: None })?),
        }
    }
    Ok(())
}

fn check<S: Server>(
    server: &S,
    client: &S::Client,
    ids: &BTreeMap<u64, S::Id>,
    poses: &BTreeMap<u64, Pose>,
) -> Result<()> {
    let mut expected = Vec::with_capacity(poses.len());
    for (&entity, &pose) in poses {
        let state = server_state(server, ids[&entity], State { pose, health: None });
        expected.push((entity, ids[&entity], state.with_context(|| format!("entity {entity}"))?));
    }
    holds_exactly(client, expected.into_iter()).context("the client differs from the server")
}
