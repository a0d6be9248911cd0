//! Fill a bag that only you can see: **a classified entity** (`docs/visibility.md`).
//!
//! The bag is an entity of its own, which the avatar owns and which is `OwnerOnly`. Other clients are sent no byte of
//! it. To keep one field of a public entity private there is `#[net(to = owner)]`, as on a cart's velocity.

use statecast::{EntityId, Error, PrefabDef, Replicate, Server, Visibility, World};

use crate::body::{Body, Point, is_near, place};
use crate::game::TICK_RATE;
use crate::map::Land;
use crate::{player, view};

/// How many gems a bag holds.
pub const CAPACITY: usize = 6;
const GEM_REACH: f64 = 0.8;
const CHEST_REACH: f64 = 1.6;
const REGROW_TICKS: u64 = 8 * TICK_RATE as u64;

/// A kind of gem.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "they differ only in colour")]
pub enum Stone {
    #[default]
    Ruby,
    Emerald,
    Sapphire,
    Topaz,
}

/// A gem on the ground.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Gem {
    /// Its kind.
    pub stone: Stone,
}

/// What a player carries.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Bag {
    /// A list sends only the items that change.
    pub stones: Vec<Stone>,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    world.add_prefab(PrefabDef::new("bag").with(Bag::default()))?;
    world.add_prefab(PrefabDef::new("gem").with(Body::default()).with(Gem::default()))?;
    regrow(server)
}

pub(crate) fn give(server: &mut Server, avatar: EntityId) -> Result<(), Error> {
    let world = server.world_mut();
    let bag = world.spawn_prefab(view::prefab(world, "bag"), ())?;
    world.set_owner(bag, Some(avatar))?;
    // Nothing is sent before the tick ends, so it is safe to spawn first and hide afterwards.
    server.set_visibility(bag, Visibility::OwnerOnly)
}

pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    let land = Land::of(world);
    for (bag, Bag { stones }) in world.iter::<Bag>().collect::<Vec<_>>() {
        let Some(avatar) = world.owner(bag) else { continue };
        let position = world.get_field(avatar, Body::POSITION)?;
        if !stones.is_empty() && land.find("X").any(|chest| is_near(world, avatar, chest, CHEST_REACH)) {
            player::award(world, avatar, stones.len() as u32)?;
            world.set(bag, Bag::default())?;
        } else if let Some((entity, gem)) = gem_near(world, position).filter(|_| stones.len() < CAPACITY) {
            world.list_push(bag, Bag::STONES, gem.stone)?;
            world.despawn(entity)?;
        }
    }
    if server.current_tick().get().is_multiple_of(REGROW_TICKS) { regrow(server) } else { Ok(()) }
}

fn gem_near(world: &World, point: Point) -> Option<(EntityId, Gem)> {
    world.iter::<Gem>().find(|(gem, _)| is_near(world, *gem, point, GEM_REACH))
}

fn regrow(server: &mut Server) -> Result<(), Error> {
    let taken: Vec<_> = server.world().iter::<Gem>().filter_map(|(gem, _)| place(server.world(), gem)).collect();
    let mut dice = fastrand::Rng::with_seed(server.current_tick().get());
    let land = Land::of(server.world());
    for spot in land.find("*+").filter(|spot| taken.iter().all(|gem| gem.map(f64::floor) != spot.map(f64::floor))) {
        let stone = [Stone::Ruby, Stone::Emerald, Stone::Sapphire, Stone::Topaz][dice.usize(..4)];
        view::spawn(server, "gem", (Body::at(spot), Gem { stone }))?;
    }
    Ok(())
}
