//! Entities that leave the server and come back, as they do for another shard or a save.

use statecast::Snapshot;

use super::mirrors::Home;
use crate::random::game::Game;
use crate::random::model::{Entity, Handle};

/// What has been withdrawn together.
#[derive(Debug)]
pub(crate) struct Away {
    snapshot: Snapshot,
    entities: Vec<Entity>,
    /// The step from which it is due back.
    due: u64,
    pub(super) home: Option<Home>,
}

pub(super) fn withdraw(game: &mut Game) -> Option<()> {
    // Half of them have only just come back, so that lives pile up behind a slow client.
    let again = game.model.own().filter(|handle| game.model[*handle].is_back).last();
    let top = again.filter(|_| game.dice.chance(0.5)).or_else(|| game.entity())?;
    game.model[top].controls.is_none().then(|| withdraw_from(game, top))?
}

pub(super) fn withdraw_from(game: &mut Game, top: Handle) -> Option<()> {
    let handles = Some(game.model.hanging_from(top)).filter(|all| all.iter().all(|it| !game.model[*it].is_torn))?;
    let ids = game.sim.server().belongings(&[game.model[top].id]);
    let mut snapshot = game.sim.server().export(&ids);
    if game.dice.chance(0.5) {
        snapshot = game.accept(snapshot.pruned().and_then(|pruned| Snapshot::from_bytes(&pruned.to_bytes()?)))?;
    }
    game.tell(format_args!("withdraw {ids:?}"));
    let withdrawn = game.sim.server_mut().withdraw(&ids);
    game.accept(withdrawn)?;
    for tie in game.judge.checker.iter_mut().flat_map(|checker| &mut checker.ties) {
        let members = tie.members.iter().filter(|member| ids.contains(member));
        members.for_each(|member| _ = tie.withdrawn.entry(*member).or_insert(game.model.now));
    }
    let mut entities = game.model.withdraw(&handles);
    let is_mirrored = game.dice.chance(0.3) && !ids.iter().any(|entity| snapshot.is_controller(*entity));
    let home = if is_mirrored { Home::open(game, &snapshot, &mut entities) } else { None };
    let due = game.steps + game.dice.one_of([0, 0, 1, 2, 5, 25]) * if home.is_some() { 4 } else { 1 };
    game.away.push(Away { snapshot, entities, due, home });
    import_due(game);
    Some(())
}

pub(super) fn import_due(game: &mut Game) {
    let due: Vec<Away> = game.away.extract_if(.., |away| away.due <= game.steps).collect();
    for Away { snapshot, mut entities, home, .. } in due {
        let snapshot = home.map_or(snapshot, |home| home.close(game, &mut entities));
        game.tell(format_args!("import {:?}", snapshot.entities().collect::<Vec<_>>()));
        let imported = game.sim.server_mut().import(&snapshot, None);
        game.accept(imported);
        game.model.import(entities);
    }
}
