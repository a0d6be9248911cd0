//! The check that ends every run: the server holds the scene, and each client holds its part of the server's state.

use anyhow::{Context, Result, bail, ensure};

use super::host::{HEALTH, Host};
use crate::{
    library::{Client, Server},
    scene::{Grid, State},
};

/// A library may measure distance between rounded positions, so this close to the radius either answer is right.
pub const RADIUS_TOLERANCE: f32 = 0.02;

pub fn compare<S: Server>(host: &Host<S>, clients: &[S::Client]) -> Result<()> {
    let poses = host.scene.poses();
    let mut states = Vec::with_capacity(poses.len());
    for (entity, (&id, &pose)) in host.ids.iter().zip(poses).enumerate() {
        let state = server_state(&host.server, id, State { pose, health: HEALTH });
        states.push(state.with_context(|| format!("entity {entity}"))?);
    }

    let radius = host.setup.view_radius;
    let grid = radius.map(|radius| Grid::new(poses, radius + RADIUS_TOLERANCE));
    for (number, client) in clients.iter().enumerate() {
        let centre = || host.scene.followed_by(number);
        let allowed = grid.as_ref().map_or_else(|| (0..poses.len()).collect(), |grid| grid.near(centre()));
        let on_the_edge = |entity: usize| {
            radius.is_some_and(|radius| poses[entity].ground_distance(&poses[centre()]) > radius - RADIUS_TOLERANCE)
        };
        let expected = allowed
            .into_iter()
            .filter(|&entity| !on_the_edge(entity) || client.state(host.ids[entity]).is_some())
            .map(|entity| (entity as u64, host.ids[entity], states[entity]));
        holds_exactly(client, expected).with_context(|| format!("client {number} differs from the server"))?;
    }
    Ok(())
}

/// The server's state for an entity, provided that it is what the game wrote.
pub fn server_state<S: Server>(server: &S, id: S::Id, written: State) -> Result<State> {
    match server.state(id) {
        Some(state) if state.health == written.health && state.pose.is_rounding_of(&written.pose) => Ok(state),
        other => bail!("the server holds {other:?}, but the game wrote {written:?}"),
    }
}

/// `expected` gives each entity's number in the scene, its id and its state.
pub fn holds_exactly<C: Client>(client: &C, expected: impl Iterator<Item = (u64, C::Id, State)>) -> Result<()> {
    let mut count = 0;
    for (entity, id, state) in expected {
        let held = client.state(id);
        ensure!(held == Some(state), "for entity {entity} it holds {held:?}, not {state:?}");
        count += 1;
    }
    ensure!(client.entities() == count, "it holds {} entities, but may see {count}", client.entities());
    Ok(())
}
