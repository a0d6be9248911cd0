//! Errors that have no caller to return to, since a marker, a write or a command caused them.

use std::collections::HashSet;
use std::fmt;

use bevy_ecs::prelude::*;
use statecast::{Error, ErrorKind};

use crate::events::raise;

/// Something could not be replicated. It is also logged, unless the same words lately were.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct NetError {
    /// The entity that it is about.
    pub entity: Option<Entity>,
    /// What happened, and what to do.
    pub error: Error,
}

impl fmt::Display for NetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entity {
            Some(entity) => write!(f, "entity {entity}: {}", self.error),
            None => self.error.fmt(f),
        }
    }
}

impl std::error::Error for NetError {}

/// A mistake in a system repeats on every frame, and must not flood the log.
#[derive(Resource, Default)]
pub(crate) struct Logged(HashSet<String>);

const REMEMBERED: usize = 1024;

pub(crate) fn not_allowed(text: impl fmt::Display) -> Error {
    Error::new(ErrorKind::NotAllowed, text)
}

pub(crate) fn report(world: &mut World, entity: Option<Entity>, error: Error) {
    let (event, logged) = (NetError { entity, error }, &mut world.resource_mut::<Logged>().into_inner().0);
    if logged.len() >= REMEMBERED {
        logged.clear();
    }
    if logged.insert(event.to_string()) {
        tracing::error!("{event}");
    }
    raise(world, event);
}

/// Does something, and reports its error.
pub(crate) fn attempt<T>(
    world: &mut World,
    entity: Option<Entity>,
    act: impl FnOnce(&mut World) -> Result<T, Error>,
) -> Option<T> {
    act(world).map_err(|error| report(world, entity, error)).ok()
}
