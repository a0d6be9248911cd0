//! Puts carts and the ball back when they have lain about for a while, so that a newcomer finds them.

use statecast::{EntityId, Error, Replicate, Server, World};

use crate::body::{Body, Point, is_near};
use crate::game::TICK_RATE;

const PATIENCE: u16 = 20 * TICK_RATE;

/// Where a thing belongs. All of its fields are `to = server`, so clients do not even learn that an entity has it.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Home {
    /// The place.
    #[net(to = server)]
    pub position: Point,
    /// How many ticks it has lain somewhere else.
    #[net(to = server)]
    pub idle: u16,
}

impl Home {
    pub(crate) fn at(position: Point) -> Home {
        Home { position, idle: 0 }
    }
}

pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    for (entity, home) in world.iter::<Home>().collect::<Vec<_>>() {
        let is_in_use = world.owner(entity).is_some() || world.authority(entity).is_some();
        let idle = if is_in_use || is_near(world, entity, home.position, 0.1) { 0 } else { home.idle + 1 };
        world.set_field(entity, Home::IDLE, idle)?;
        if idle >= PATIENCE {
            send_back(world, entity)?;
        }
    }
    Ok(())
}

pub(crate) fn send_back(world: &mut World, entity: EntityId) -> Result<(), Error> {
    world.set(entity, Body::at(world.get_field(entity, Home::POSITION)?))?;
    // Without this, screens would show it gliding there.
    world.teleport(entity)
}
