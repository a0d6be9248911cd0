//! Tell the time underground: **a published entity** (`docs/shards.md`).
//!
//! Only the island runs the clock. The cave has a read-only mirror of it under the same id, and sends that to its own
//! clients like any other entity.

use statecast::{Error, PrefabDef, Replicate, Server};
use statecast_shard::Published;

use crate::map::Land;

const MINUTES: u16 = 24 * 60;
const MORNING: u16 = 8 * 60;
/// A day lasts eight minutes.
const TICKS_A_MINUTE: u64 = 10;

/// The time of day.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Day {
    /// Since midnight.
    #[net(range = 0..=1439)]
    pub minute: u16,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    let prefab = world.add_prefab(PrefabDef::new("day").with(Day::default()).with(Published))?;
    if Land::of(world) == Land::Island {
        world.spawn_prefab(prefab, Day { minute: MORNING })?;
    }
    Ok(())
}

pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    let own = server.world().iter::<Day>().find(|(clock, _)| !server.is_mirror(*clock));
    match own.filter(|_| server.current_tick().get().is_multiple_of(TICKS_A_MINUTE)) {
        Some((clock, Day { minute })) => server.world_mut().set(clock, Day { minute: (minute + 1) % MINUTES }),
        None => Ok(()),
    }
}
