//! What each client does on its frames: steps and inputs, and reading what it would draw.

use statecast::{Client, Error, Next, Time};

use crate::random::definitions::Body;
use crate::random::game::Game;

/// A step writes nothing, so each change that the server makes to a predicted entity is a rollback. Steps pause in a
/// calm, or the links would never fall quiet.
pub(crate) fn play_frames(game: &mut Game) {
    let (now, has_steps) = (game.sim.now(), game.profile.has_steps && !game.is_calm);
    for id in game.sim.clients().collect::<Vec<_>>() {
        let client = game.sim.client_mut(id);
        let stepped = if has_steps { step(client, now) } else { Ok(0) };
        let drawn = if game.profile.has_blends { draw(client) } else { Ok(0) };
        for (name, count) in [("run a step", stepped), ("read a shown value", drawn)] {
            if let Some(count @ 1..) = game.accept(count) {
                *game.moves.entry(name).or_default() += count;
            }
        }
    }
    if game.profile.has_steps {
        let inputs = game.sim.server().inputs::<Body>();
        game.accept(inputs);
    }
}

fn step(client: &mut Client, now: Time) -> Result<u64, Error> {
    let mut steps = 0;
    while let Some(next) = client.next_step(now) {
        if let Next::Step(step) = next
            && !step.is_replay
        {
            client.set_input(&Body { position: [(step.tick.get() % 7) as f32; 3], yaw: 0.0 })?;
            steps += 1;
        }
    }
    Ok(steps)
}

fn draw(client: &Client) -> Result<u64, Error> {
    let (schema, mut values) = (client.world().schema(), 0);
    for entity in client.shown_entities().take(8) {
        let shown =
            schema.components().filter(|(id, def)| def.is_interpolated() && client.shows_component(entity, *id));
        for field in shown.flat_map(|(id, _)| schema.fields_of(id)) {
            client.shown_field(entity, field)?;
            values += 1;
        }
    }
    Ok(values)
}
