//! What a game tells the plugin before it runs.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_math::Quat;
use bevy_transform::components::Transform;
use statecast::{Call, Replicate};

use crate::sealed::Sealed;
use crate::{NetSettings, Replicable, calls, channels, player, prediction, resources};

/// statecast's part of `App`. Register the same things on every side, in any order: they are matched by name.
///
/// # Panics
///
/// Each panics if [`StatecastPlugin`](crate::StatecastPlugin) has not been added.
pub trait NetApp: Sealed {
    /// Replicates a component of [`Replicated`](crate::Replicated) entities. Its skipped fields are each side's own.
    ///
    /// It panics if another is replicated under the same name.
    fn replicate<C: Component + Replicable + Clone + PartialEq>(&mut self) -> &mut Self;

    /// Replicates a component of any crate's, as a type of the game's own that derives `Replicate`.
    fn replicate_with<C: Component, W>(&mut self, send: fn(&C) -> W, receive: fn(W) -> C) -> &mut Self
    where
        W: statecast::Component + PartialEq + Send + Sync;

    /// Replicates Bevy's `Transform` as a [`statecast::Transform`]: to a thousandth of a unit, interpolated, and as the
    /// position for [`NetVisibility::Distance`](crate::NetVisibility::Distance).
    fn replicate_transform(&mut self) -> &mut Self;

    /// Replicates a resource to every client. A client's own changes to it last until the server's next.
    fn replicate_resource<R: Resource + Replicable + Clone + PartialEq>(&mut self) -> &mut Self;

    /// Replicates `C`, and has the server keep it as `view` makes it of `S`, which is never sent.
    fn feed<S: Component, C>(&mut self, view: fn(&S) -> C) -> &mut Self
    where
        C: Component + Replicable + Clone + PartialEq;

    /// Raises [`Updated<W>`](crate::Updated) for a player, with the old and the new value. `W` is the type that is sent.
    fn watch<W: statecast::Component + Clone + PartialEq + Send + Sync>(&mut self) -> &mut Self;

    /// Adds a call, which observers get as [`Called<C>`](crate::Called).
    ///
    /// It panics if the call expects a reply.
    fn add_call<C: Call + Send + Sync + 'static>(&mut self) -> &mut Self;

    /// Adds a call that is declared `reply = R`. Its maker gets [`Replied<C, R>`](crate::Replied).
    fn add_call_with_reply<C, R>(&mut self) -> &mut Self
    where
        C: Call + Send + Sync + 'static,
        R: Replicate + Send + Sync + 'static;

    /// Sends [`LocalInput<I>`](crate::LocalInput) on every tick, and turns prediction on. The input is a component of its
    /// player's pawn, or of its controller while it has none.
    ///
    /// It panics if the game has another input type.
    fn add_input<I: Component + Replicable + Clone + Default>(&mut self) -> &mut Self;

    /// Has a component of predicted entities that is not replicated go back with each rollback.
    fn roll_back<C: Component + Clone>(&mut self) -> &mut Self;

    /// The same for a resource, such as a physics world.
    fn roll_back_resource<R: Resource + Clone>(&mut self) -> &mut Self;
}

#[track_caller]
fn ready(app: &mut App) -> &mut App {
    assert!(
        app.world().contains_resource::<NetSettings>(),
        "add `StatecastPlugin` before registering anything with it"
    );
    app
}

impl NetApp for App {
    fn replicate<C: Component + Replicable + Clone + PartialEq>(&mut self) -> &mut App {
        channels::add(ready(self), C::clone, Box::new(resources::merge));
        self
    }

    fn replicate_with<C: Component, W>(&mut self, send: fn(&C) -> W, receive: fn(W) -> C) -> &mut App
    where
        W: statecast::Component + PartialEq + Send + Sync,
    {
        channels::add(ready(self), send, Box::new(move |sent, _| receive(sent)));
        self
    }

    fn replicate_transform(&mut self) -> &mut App {
        self.replicate_with(
            |&Transform { translation, rotation, scale }| statecast::Transform {
                translation: translation.to_array(),
                rotation: rotation.to_array(),
                scale: scale.to_array(),
            },
            |statecast::Transform { translation, rotation, scale }| Transform {
                translation: translation.into(),
                rotation: Quat::from_array(rotation),
                scale: scale.into(),
            },
        )
    }

    fn replicate_resource<R: Resource + Replicable + Clone + PartialEq>(&mut self) -> &mut App {
        resources::add_resource::<R>(ready(self));
        self
    }

    fn feed<S: Component, C>(&mut self, view: fn(&S) -> C) -> &mut App
    where
        C: Component + Replicable + Clone + PartialEq,
    {
        resources::add_feed(self.replicate::<C>(), view);
        self
    }

    fn watch<W: statecast::Component + Clone + PartialEq + Send + Sync>(&mut self) -> &mut App {
        player::add_report::<W>(ready(self));
        self
    }

    fn add_call<C: Call + Send + Sync + 'static>(&mut self) -> &mut App {
        assert!(C::definition().reply.is_none(), "call `{}` expects a reply; use `add_call_with_reply`", C::NAME);
        calls::add::<C>(ready(self), None);
        self
    }

    fn add_call_with_reply<C, R>(&mut self) -> &mut App
    where
        C: Call + Send + Sync + 'static,
        R: Replicate + Send + Sync + 'static,
    {
        let is_declared = C::definition().reply.is_some_and(|reply| reply.0 == R::wire_type(&Default::default()));
        assert!(is_declared, "call `{}` must be declared `#[net(reply = {})]`", C::NAME, std::any::type_name::<R>());
        calls::add::<C>(ready(self), Some(calls::answer_as::<C, R>));
        self
    }

    fn add_input<I: Component + Replicable + Clone + Default>(&mut self) -> &mut App {
        prediction::add_input::<I>(ready(self));
        self
    }

    fn roll_back<C: Component + Clone>(&mut self) -> &mut App {
        prediction::add_component_history::<C>(ready(self));
        self
    }

    fn roll_back_resource<R: Resource + Clone>(&mut self) -> &mut App {
        prediction::add_resource_history::<R>(ready(self));
        self
    }
}
