//! The ways in which a client falls behind and must catch up (C8): cuts, resyncs, levels and succession.

use statecast::ClientId;

use super::lives;
use crate::Noticed;
use crate::random::dice::Dice;
use crate::random::game::Game;
use crate::random::model::Handle;

pub(super) fn cut(game: &mut Game) -> Option<()> {
    let client = game.client().filter(|client| game.stays(*client) && game.seats[client].can_resume)?;
    game.sim.client(client).id()?;
    let noticed = game.dice.one_of([Noticed::ByNeither, Noticed::ByClient, Noticed::ByServer, Noticed::ByBoth]);
    let away = game.dice.one_of([0, 1, 4]) * game.dice.millis(0..=400);
    game.tell(format_args!("client {client} is cut off for {away:?}, noticed {noticed:?}"));
    game.sim.cut(client, noticed);
    game.sim.keep_away(client, away);
    game.seats.get_mut(&client)?.is_unaware = matches!(noticed, Noticed::ByNeither | Noticed::ByServer);
    Some(())
}

/// Has a client that was cut off find that out, as its timeout would.
pub(super) fn wake(game: &mut Game, client: ClientId) {
    if game.seats.get_mut(&client).is_some_and(|seat| std::mem::take(&mut seat.is_unaware)) {
        game.sim.cut(client, Noticed::ByClient);
    }
}

fn expect_resync(game: &mut Game, client: ClientId) {
    if !game.judge.ledger.crashed.contains(&client) {
        game.judge.checker.iter_mut().for_each(|checker| checker.expect_resync(client));
    }
}

pub(super) fn resync(game: &mut Game) -> Option<()> {
    let client = game.client().filter(|client| game.stays(*client))?;
    let is_asked = game.dice.chance(0.5) && game.sim.client(client).id().is_some();
    game.tell(format_args!("client {client} is resynced{}", if is_asked { " at its wish" } else { "" }));
    expect_resync(game, client);
    let made = if is_asked { game.sim.client_mut(client).resync() } else { game.sim.server_mut().resync(client) };
    game.accept(made)
}

pub(super) fn name_successor(game: &mut Game) -> Option<()> {
    let successor = game.client().filter(|_| game.dice.chance(0.6));
    game.tell(format_args!("the successor is {successor:?}"));
    let former = std::mem::replace(&mut game.model.successor, successor);
    former.into_iter().chain(successor).filter(|_| former != successor).for_each(|client| expect_resync(game, client));
    let named = game.sim.server_mut().set_successor(successor);
    game.accept(named)
}

pub(super) fn change_level(game: &mut Game) -> Option<()> {
    let keep = game.dice.maybe(0.3, |dice| dice.some(0.6, game.model.living()))?;
    let is_top = |game: &Game, handle: Handle| {
        keep.contains(&handle) || game.model[handle].is_controller || game.model[handle].is_mirror
    };
    let is_kept = |game: &Game, handle: Handle| game.model.lineage(handle).any(|above| is_top(game, above));
    let (kept, doomed): (Vec<Handle>, _) = game.model.living().partition(|handle| is_kept(game, *handle));
    // The rest end in no set order, which shows only where one owns another.
    for &handle in &doomed {
        if game.model[handle].owner.is_some_and(|owner| doomed.contains(&owner)) {
            lives::link_owner(game, handle, None);
        }
    }
    for handle in kept {
        if game.model[handle].parent.is_some_and(|parent| doomed.contains(&parent)) {
            game.model.set_parent(handle, None);
        }
    }
    for handle in doomed {
        if game.model[handle].ended.is_none() {
            game.model.despawn(handle);
        }
    }
    game.model.change_level();
    let keep: Vec<_> = keep.into_iter().map(|handle| game.model[handle].id).collect();
    game.tell(format_args!("change level, keeping {keep:?}"));
    let changed = game.sim.server_mut().change_level("next", &keep);
    game.accept(changed)
}

/// Each client takes some steps to load a level. The game's dice are left alone, since a twin's timing may differ.
pub(crate) fn load_levels(game: &mut Game) {
    for client in game.sim.clients().collect::<Vec<_>>() {
        let is_loaded = game.is_calm || Dice::new(game.steps ^ client.get() << 48).chance(0.2);
        if is_loaded && game.sim.client(client).id().is_some() {
            let told = game.sim.client_mut(client).ready();
            game.accept(told);
        }
    }
}
