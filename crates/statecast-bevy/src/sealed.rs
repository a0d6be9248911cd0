//! Keeps the extension traits to Bevy's own types, so that they can gain methods.

use bevy_app::App;
use bevy_ecs::system::{Commands, EntityCommands};

pub trait Sealed {}

impl Sealed for App {}
impl Sealed for Commands<'_, '_> {}
impl Sealed for EntityCommands<'_> {}
