//! Roam a map that is larger than your view: **visibility by distance** (`docs/visibility.md`).
//!
//! A client is sent what is near its pawn. Of the rest it is sent nothing, so no changed client can show it.

use statecast::{Bundle, EntityId, Error, PrefabId, Server, ServerSettings, Visibility, World};

/// How far a player sees, in tiles.
pub const RADIUS: f64 = 13.0;

pub(crate) fn settings(settings: ServerSettings) -> ServerSettings {
    // What has come into view stays until it is 5% further away, so that nothing flickers at the edge.
    settings.view_radius(RADIUS).hysteresis(0.05)
}

/// Spawns something that those near it are sent.
pub(crate) fn spawn(server: &mut Server, kind: &str, components: impl Bundle) -> Result<EntityId, Error> {
    let prefab = prefab(server.world(), kind);
    let entity = server.world_mut().spawn_prefab(prefab, components)?;
    server.set_visibility(entity, Visibility::Distance)?;
    Ok(entity)
}

/// A prefab that a feature's `set_up` has added.
pub(crate) fn prefab(world: &World, name: &str) -> PrefabId {
    world.schema().find_prefab(name).expect("prefabs are added before the game starts")
}
