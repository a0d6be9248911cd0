//! Beginning and ending entities, and linking them.

use statecast::{ClientId, Tick};

use super::{policy, writes};
use crate::checker::Tie;
use crate::random::definitions::Body;
use crate::random::game::Game;
use crate::random::model::Handle;

pub(super) fn spawn(game: &mut Game) -> Option<()> {
    spawn_entity(game).map(drop)
}

pub(super) fn spawn_entity(game: &mut Game) -> Option<Handle> {
    if game.model.living().count() >= game.profile.entities + 12 {
        return None;
    }
    let prefab = game.dice.pick(game.model.prefabs.keys().copied()).filter(|_| game.dice.chance(0.4));
    let (world, has_body) = (game.sim.world_mut(), game.dice.chance(0.3));
    let spawned = match (prefab, has_body) {
        (Some(prefab), true) => world.spawn_prefab(prefab, Body::default()),
        (Some(prefab), false) => world.spawn_prefab(prefab, ()),
        (None, true) => world.spawn(Body::default()),
        (None, false) => world.spawn(()),
    };
    let entity = game.accept(spawned)?;
    game.tell(format_args!("spawn {entity} from {prefab:?}{}", if has_body { " with a body" } else { "" }));
    // Half of the parents are the oldest entity, so that a crowd has one large family.
    let elders = game.dice.one_of([1, usize::MAX]);
    let parent = game.dice.pick(game.model.own().take(elders)).filter(|_| game.dice.chance(game.profile.kinship));
    let handle = game.model.spawn(entity, prefab);
    if has_body {
        let body = *game.model.components.keys().next()?;
        game.model.remove(handle, body);
        game.model.insert(handle, body, &[]);
    }
    if parent.is_some() {
        link_parent(game, handle, parent);
    }
    for component in game.dice.some(if prefab.is_some() { 0.15 } else { 0.45 }, game.model.components.keys().copied()) {
        writes::insert_component(game, handle, component);
    }
    writes::steer_entity(game, handle);
    if game.dice.chance(game.profile.privacy[1]) {
        policy::set_visibility_of(game, handle);
    }
    if game.dice.chance(game.profile.privacy[0]) {
        let owner = owner(game);
        link_owner(game, handle, owner);
    }
    Some(handle)
}

pub(super) fn despawn(game: &mut Game) -> Option<()> {
    let handle = game.entity()?;
    despawn_entity(game, handle)
}

pub(super) fn despawn_entity(game: &mut Game, handle: Handle) -> Option<()> {
    let entity = game.model[handle].id;
    let despawned = game.sim.world_mut().despawn(entity);
    game.accept_if(game.model[handle].controls.is_none(), despawned)?;
    game.tell(format_args!("despawn {entity}"));
    game.model.despawn(handle);
    Some(())
}

pub(super) fn tear_off(game: &mut Game) -> Option<()> {
    let handle = game.entity()?;
    let entity = game.model[handle].id;
    let torn = game.sim.server_mut().tear_off(entity);
    game.accept_if(!game.model[handle].is_controller, torn)?;
    game.tell(format_args!("tear off {entity}"));
    game.model.tear_off(handle);
    Some(())
}

pub(super) fn set_parent(game: &mut Game) -> Option<()> {
    let (child, parent) = (game.entity()?, game.entity().filter(|_| game.dice.chance(0.8)));
    // Some of the children are new.
    let child = if game.dice.chance(0.3) { spawn_entity(game)? } else { child };
    link_parent(game, child, parent)
}

pub(super) fn link_parent(game: &mut Game, child: Handle, parent: Option<Handle>) -> Option<()> {
    let (model, ids) = (&game.model, (game.model[child].id, parent.map(|parent| game.model[parent].id)));
    let is_cycle = parent.is_some_and(|parent| model.lineage(parent).any(|above| above == child));
    let linked = game.sim.world_mut().set_parent(ids.0, ids.1);
    game.accept_if(!is_cycle && !model[child].is_controller, linked)?;
    game.tell(format_args!("set the parent of {} to {:?}", ids.0, ids.1));
    game.model.set_parent(child, parent);
    Some(())
}

/// A client that hears of only the second half of this would have a cycle.
pub(super) fn swap_with_parent(game: &mut Game) -> Option<()> {
    let (child, parent) = game.dice.pick(game.model.own().filter_map(|it| Some((it, game.model[it].parent?))))?;
    link_parent(game, child, game.model[parent].parent)?;
    link_parent(game, parent, Some(child))
}

/// A leaver's things end from the bottom of its chains up, in no set order within a level. The order shows only if
/// one is the ancestor of another from higher up, so those are parted first.
pub(super) fn part_belongings(game: &mut Game, controller: Handle) {
    let depths = game.model.belongings(controller);
    for (&handle, depth) in &depths {
        if game.model.lineage(handle).any(|above| depths.get(&above) > Some(depth)) {
            link_parent(game, handle, None);
        }
    }
}

fn owner(game: &mut Game) -> Option<Handle> {
    match game.dice.count(0..=4) {
        0 => None,
        1 | 2 => game.entity(),
        _ => game.client().map(|client| game.model.viewers[&client].controller),
    }
}

pub(super) fn set_owner(game: &mut Game) -> Option<()> {
    let (handle, owner) = (game.entity()?, owner(game));
    link_owner(game, handle, owner)
}

pub(super) fn link_owner(game: &mut Game, handle: Handle, owner: Option<Handle>) -> Option<()> {
    let (model, ids) = (&game.model, (game.model[handle].id, owner.map(|owner| game.model[owner].id)));
    let is_cycle = owner.is_some_and(|owner| model.owners(owner).any(|above| above == handle));
    let linked = game.sim.world_mut().set_owner(ids.0, ids.1);
    game.accept_if(!is_cycle && !model[handle].is_controller, linked)?;
    game.tell(format_args!("set the owner of {} to {:?}", ids.0, ids.1));
    game.model.set_owner(handle, owner);
    Some(())
}

pub(super) fn possess(game: &mut Game) -> Option<()> {
    let client = game.client()?;
    possess_by(game, client)
}

pub(super) fn possess_by(game: &mut Game, client: ClientId) -> Option<()> {
    let pawn = game.thing().filter(|_| game.dice.chance(0.85));
    let (entity, server) = (pawn.map(|pawn| game.model[pawn].id), game.sim.server_mut());
    let possessed = if let Some(entity) = entity { server.possess(client, entity) } else { server.unpossess(client) };
    game.tell(format_args!("client {client} possesses {entity:?}"));
    game.model.possess(client, pawn);
    game.accept(possessed)
}

fn tie_some(game: &mut Game) -> Option<Vec<Handle>> {
    let handles = (0..game.dice.count(2..=4.max(game.profile.entities / 3)))
        .map(|_| game.entity())
        .collect::<Option<Vec<_>>>()?;
    let ids: Vec<_> = handles.iter().map(|handle| game.model[*handle].id).collect();
    game.tell(format_args!("tie {ids:?}"));
    let tied = game.sim.world_mut().tie(&ids);
    let (tie, mut index) = (game.accept(tied)?, 0);
    if let Some(checker) = &mut game.judge.checker {
        index = checker.ties.len();
        let (from, until) = (game.model.now, Tick::new(u64::MAX));
        checker.ties.push(Tie { members: ids, from, until, withdrawn: Default::default() });
    }
    game.ties.push((tie, index));
    Some(handles)
}

fn end_tie(game: &mut Game, place: usize) {
    let (tie, index) = game.ties.remove(place);
    game.tell(format_args!("untie {tie:?}"));
    game.sim.world_mut().untie(tie);
    game.judge.checker.iter_mut().for_each(|checker| checker.ties[index].until = game.model.now);
}

pub(super) fn tie(game: &mut Game) -> Option<()> {
    (game.ties.len() < 4).then(|| tie_some(game).map(drop))?
}

pub(super) fn untie(game: &mut Game) -> Option<()> {
    game.dice.pick(0..game.ties.len()).map(|place| end_tie(game, place))
}

/// Tie, write and untie within one tick.
pub(super) fn write_atomically(game: &mut Game) -> Option<()> {
    for handle in tie_some(game)? {
        if let Some(field) = game.dice.pick(game.model[handle].state.cells().map(|cell| cell.field)) {
            writes::write_field(game, handle, field);
        }
    }
    end_tie(game, game.ties.len() - 1);
    Some(())
}
