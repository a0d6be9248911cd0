//! Who sees what, and what goes first.

use std::collections::BTreeSet;

use statecast::{Audience, ClientId, EntityId, Error, Forced, Server, Spectate, Viewpoint, Visibility};

use super::writes;
use crate::random::definitions::{GROUPS, audience};
use crate::random::dice::Dice;
use crate::random::game::Game;
use crate::random::model::{Eye, EyeSource, Handle};
use crate::random::values::ARENA;

fn command(
    game: &mut Game,
    what: std::fmt::Arguments,
    make: impl FnOnce(&mut Server) -> Result<(), Error>,
) -> Option<()> {
    game.tell(what);
    let made = make(game.sim.server_mut());
    game.accept(made)
}

fn entity(game: &mut Game) -> Option<(Handle, EntityId)> {
    game.entity().filter(|handle| !game.model[*handle].is_torn).map(|handle| (handle, game.model[handle].id))
}

pub(super) fn set_visibility(game: &mut Game) -> Option<()> {
    let handle = game.dice.pick(game.model.living())?;
    if game.model[handle].is_torn || game.model[handle].is_mirror {
        let refused = game.sim.server_mut().set_visibility(game.model[handle].id, Visibility::Hidden);
        return game.accept_if(false, refused);
    }
    set_visibility_of(game, handle)
}

pub(super) fn set_visibility_of(game: &mut Game, handle: Handle) -> Option<()> {
    use Visibility::{Always, AsOwner, AsParent, Clients, Distance, Group, Hidden, OwnerOnly, Rule};
    let (clients, group) = (Clients(game.some_clients()), Group(game.dice.one_of(GROUPS).into()));
    let rules =
        [Always, Always, OwnerOnly, AsOwner, AsParent, Hidden, clients, group, Distance, Distance, Distance, Rule];
    let (entity, rule) = (game.model[handle].id, game.dice.one_of(rules));
    if std::mem::replace(&mut game.model[handle].visibility, rule.clone()) != rule {
        game.model.viewers.values_mut().for_each(|viewer| _ = viewer.approved.remove(&handle));
    }
    command(game, format_args!("make {entity} visible to {rule:?}"), |server| {
        server.set_visibility(entity, rule.clone())
    })
}

pub(super) fn force_visibility(game: &mut Game) -> Option<()> {
    let client = game.client()?;
    let forced_before = game.model.viewers[&client].forced.keys().copied();
    let again = game.dice.pick(forced_before.filter(|handle| game.model[*handle].ended.is_none()));
    let handle = again.filter(|_| game.dice.chance(0.6)).or_else(|| entity(game).map(|it| it.0))?;
    let (entity, forced) = (game.model[handle].id, game.dice.one_of([None, Some(Forced::On), Some(Forced::Off)]));
    let exceptions = &mut game.model.viewers.get_mut(&client)?.forced;
    exceptions.remove(&handle);
    exceptions.extend(forced.map(|forced| (handle, forced)));
    let what = format_args!("force {entity} {forced:?} for client {client}");
    command(game, what, |server| server.force_visibility(entity, client, forced))
}

pub(super) fn apply_rule(game: &mut Game) -> Option<()> {
    let salt = game.dice.bits();
    let rule = |client: ClientId, entity: EntityId| Dice::new(salt ^ client.get() << 48 ^ entity.counter()).chance(0.6);
    let judged = game.model.living().filter(|handle| game.model[*handle].visibility == Visibility::Rule);
    for (handle, entity) in judged.map(|handle| (handle, game.model[handle].id)).collect::<Vec<_>>() {
        for (client, viewer) in &mut game.model.viewers {
            viewer.approved.remove(&handle);
            viewer.approved.extend(rule(*client, entity).then_some(handle));
        }
    }
    game.tell(format_args!("apply a rule"));
    game.sim.server_mut().apply_rule(|_, client, entity| rule(client, entity));
    Some(())
}

pub(super) fn change_group(game: &mut Game) -> Option<()> {
    let (client, group) = (game.client()?, game.dice.one_of(GROUPS));
    let groups = &mut game.model.viewers.get_mut(&client)?.groups;
    if groups.remove(group) {
        return command(game, format_args!("client {client} leaves {group}"), |server| {
            server.leave_group(client, group)
        });
    }
    groups.insert(group);
    command(game, format_args!("client {client} joins {group}"), |server| server.join_group(client, group))
}

pub(super) fn set_audience(game: &mut Game) -> Option<()> {
    let (handle, field) =
        writes::field(game, |def| def.audience != Audience::Server).filter(|it| !game.model[it.0].is_torn)?;
    let choices = [Audience::Everyone, Audience::Clients(game.some_clients()), audience(&mut game.dice)];
    let (entity, audience) = (game.model[handle].id, game.dice.one_of(choices));
    game.model[handle].audiences.insert(field, audience.clone());
    let what = format_args!("send {field:?} of {entity} to {audience:?}");
    command(game, what, |server| server.set_audience(entity, field, audience.clone()))
}

pub(super) fn switch_sync(game: &mut Game) -> Option<()> {
    let (handle, entity) = entity(game)?;
    let component = game.dice.pick(&game.model[handle].state.parts)?.component;
    let sync = game.model[handle].unsynced.remove(&component);
    game.model[handle].unsynced.extend((!sync).then_some(component));
    command(game, format_args!("the sync of {component:?} of {entity} is {sync}"), |server| {
        server.set_sync(entity, component, sync)
    })
}

fn radius(dice: &mut Dice) -> Option<f64> {
    dice.maybe(0.6, |dice| dice.one_of([0.3, 10.0, 25.0, 25.0, 1e8]) * dice.between(1.0, 2.0))
}

pub(super) fn set_viewpoints(game: &mut Game) -> Option<()> {
    let (client, (_, entity)) = (game.client()?, entity(game)?);
    let old = &mut game.model.viewers.get_mut(&client)?.eyes;
    let mut eyes = game.dice.many(0..=3, |dice| {
        let fixed = EyeSource::Fixed([(); 3].map(|()| dice.between(-ARENA, ARENA)));
        let source = dice.one_of([EyeSource::Pawn, EyeSource::Entity(entity), fixed]);
        Eye { source, radius: radius(dice), near: BTreeSet::new() }
    });
    eyes.iter_mut().zip(old.drain(..)).for_each(|(eye, old)| eye.near = old.near);
    let viewpoint = |eye: &Eye| {
        let viewpoint = match eye.source {
            EyeSource::Pawn => Viewpoint::pawn(),
            EyeSource::Entity(entity) => Viewpoint::of(entity),
            EyeSource::Fixed(point) => Viewpoint::at(point),
        };
        eye.radius.map_or(viewpoint, |radius| viewpoint.radius(radius))
    };
    let viewpoints: Vec<Viewpoint> = eyes.iter().map(viewpoint).collect();
    *old = eyes;
    let what = format_args!("client {client} looks from {viewpoints:?}");
    command(game, what, |server| server.set_viewpoints(client, &viewpoints))
}

pub(super) fn set_radius(game: &mut Game) -> Option<()> {
    let ((handle, entity), radius) = (entity(game)?, radius(&mut game.dice));
    game.model[handle].radius = radius;
    command(game, format_args!("give {entity} the radius {radius:?}"), |server| server.set_radius(entity, radius))
}

pub(super) fn spectate(game: &mut Game) -> Option<()> {
    let (client, target) = (game.client()?, game.client()?);
    let spectate =
        (client != target).then_some(game.dice.one_of([Spectate::Public(target), Spectate::Private(target)]));
    game.model.viewers.get_mut(&client)?.spectates = spectate;
    command(game, format_args!("client {client} spectates {spectate:?}"), |server| server.spectate(client, spectate))
}

pub(super) fn set_priority(game: &mut Game) -> Option<()> {
    let ((_, entity), priority) = (entity(game)?, game.dice.one_of([0.001, 0.5, 2.0, 1000.0]));
    command(game, format_args!("give {entity} the priority {priority}"), |server| server.set_priority(entity, priority))
}

pub(super) fn set_send_rate(game: &mut Game) -> Option<()> {
    let ((_, entity), rate) = (entity(game)?, game.dice.maybe(0.8, |dice| game.profile.rate(dice)));
    command(game, format_args!("give {entity} the rate {rate:?}"), |server| server.set_send_rate(entity, rate))
}

pub(super) fn force_update(game: &mut Game) -> Option<()> {
    let (_, entity) = entity(game)?;
    command(game, format_args!("force an update of {entity}"), |server| server.force_update(entity))
}
