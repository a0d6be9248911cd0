//! Each player's input, as a component of the entity that it steers.

use std::ops::{Deref, DerefMut};

use bevy_app::App;
use bevy_ecs::prelude::*;
use statecast::{Error, Server, Step};

use super::Prediction;
use crate::entities::{edit, entity_of};
use crate::error::attempt;
use crate::{NetClient, NetEntities, NetServer};

/// What this app's own player is doing. Set it from the keyboard, before the fixed loop; each new tick takes it as it is.
#[derive(Resource, Clone, Debug, Default)]
pub struct LocalInput<I: Send + Sync + 'static>(pub I);

impl<I: Send + Sync> Deref for LocalInput<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.0
    }
}

impl<I: Send + Sync> DerefMut for LocalInput<I> {
    fn deref_mut(&mut self) -> &mut I {
        &mut self.0
    }
}

pub(crate) trait Input: Component + statecast::Component + Clone + Default {}

impl<I: Component + statecast::Component + Clone + Default> Input for I {}

/// The game's input, without its type.
#[derive(Resource, Clone, Copy)]
pub(crate) struct InputPort {
    pub(crate) register: fn(&mut Server) -> Result<statecast::ComponentId, Error>,
    pub(super) serve: fn(&mut World),
    pub(super) predict: fn(&mut World, Step),
    pub(super) clear: fn(&mut World),
}

/// # Panics
///
/// If the game has another.
pub(crate) fn add_input<I: Input>(app: &mut App) {
    let is_second = app.world().contains_resource::<InputPort>() && !app.world().contains_resource::<LocalInput<I>>();
    assert!(!is_second, "a game has one input type, since a player sends one input a tick; make it an enum");
    let clear = |world: &mut World| steer::<I>(world, Vec::new());
    let port = InputPort { register: Server::add_input::<I>, serve: serve::<I>, predict: predict::<I>, clear };
    app.init_resource::<LocalInput<I>>().insert_resource(port);
}

/// A host's own player needs no link, and so has no delay.
fn serve<I: Input>(world: &mut World) {
    let local = world.get_resource::<NetClient>().and_then(NetClient::local_id);
    let read =
        |world: &mut World| world.resource::<NetEntities>().mapped(|| world.resource::<NetServer>().inputs::<I>());
    let mut inputs = attempt(world, None, read).unwrap_or_default();
    for (_, input) in inputs.iter_mut().filter(|input| Some(input.0.client) == local) {
        input.clone_from(world.resource::<LocalInput<I>>());
    }
    steer(world, inputs);
}

fn predict<I: Input>(world: &mut World, step: Step) {
    let (entities, held) = (world.resource::<NetEntities>().clone(), world.resource::<LocalInput<I>>().0.clone());
    let read = move |world: &mut World| {
        let mut client = world.resource_mut::<NetClient>();
        entities.mapped(|| if step.is_replay { Ok(()) } else { client.set_input(&held) }.and_then(|()| client.input()))
    };
    let input: I = attempt(world, None, read).unwrap_or_default();
    steer(world, vec![(step, input)]);
}

/// Puts each input on its player's pawn, or on its controller if it has none, and takes it off any other entity.
fn steer<I: Input>(world: &mut World, inputs: Vec<(Step, I)>) {
    let mut former = std::mem::take(&mut world.resource_mut::<Prediction>().steered);
    for (step, input) in inputs {
        if let Some(entity) = entity_of(world, step.pawn.unwrap_or(step.controller)) {
            former.remove(&entity);
            world.resource_mut::<Prediction>().steered.insert(entity, step);
            edit(world, entity, |entity| _ = entity.insert(input));
        }
    }
    former.keys().for_each(|entity| edit(world, *entity, |entity| _ = entity.remove::<I>()));
}
