//! What a save does: it writes only the entities that a tracker lists, and must still have the whole world.

use std::collections::BTreeMap;

use statecast::{EntityId, Error, Server, ServerSettings, Snapshot, Tracker, World};

use crate::checker::{Verdict, require};
use crate::random::game::Game;

#[derive(Debug)]
pub(crate) struct Checkpoints {
    pub(crate) tracker: Tracker,
    rows: BTreeMap<EntityId, Vec<u8>>,
}

impl Checkpoints {
    /// Brings the rows up to date, and reads them back.
    fn write(&mut self, server: &Server, changed: &[EntityId]) -> Result<Snapshot, Error> {
        let written = server.export(changed);
        changed.iter().for_each(|entity| _ = self.rows.remove(entity));
        for entity in written.entities() {
            self.rows.insert(entity, written.entity_to_bytes(entity)?);
        }
        let mut read = Snapshot::from_bytes(&server.export(&[]).to_bytes()?)?;
        self.rows.iter().try_for_each(|(entity, row)| read.add_entity_bytes(*entity, row))?;
        Ok(read)
    }
}

pub(crate) fn take_checkpoint(game: &mut Game) -> Option<()> {
    game.tell(format_args!("take a checkpoint"));
    let server = game.sim.server_mut();
    let all: Vec<EntityId> = server.world().entities().collect();
    let changed = game.checkpoints.as_mut().map_or_else(|| all.clone(), |it| it.tracker.take(server));
    let begin = || Checkpoints { tracker: server.track(), rows: BTreeMap::new() };
    let (saved, world) = (game.checkpoints.get_or_insert_with(begin).write(server, &changed), server.export(&all));
    let saved = game.accept(saved)?;
    let mut heir = game.accept(Server::new(ServerSettings::default().origin(700)))?;
    game.accept(heir.import(&saved, None))?;
    game.judge.note(compare(&saved, &world, heir.world()));
    Some(())
}

fn compare(saved: &Snapshot, world: &Snapshot, opened: &World) -> Verdict {
    for entity in saved.entities().chain(world.entities()) {
        let is_current = saved.entity_to_bytes(entity) == world.entity_to_bytes(entity);
        require!(is_current, CatchesUp, "the checkpoints missed a change to {entity}");
        let has = opened.contains(entity).then(|| (opened.parent(entity), opened.owner(entity)));
        let had = (world.parent(entity), world.owner(entity));
        require!(has == Some(had), CatchesUp, "{entity} was saved with the links {had:?}, and opens with {has:?}");
    }
    Ok(())
}
