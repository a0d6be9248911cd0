//! What a bot does next.

use fastrand::Rng;
use statecast::{Client, Component, EntityId, Error};

use crate::bag::{self, Bag, Gem};
use crate::ball::Ball;
use crate::body::{Body, Point, distance, place};
use crate::cart::{Alight, Board, Cart};
use crate::game::TICK_RATE;
use crate::map::Land;
use crate::marker::Marker;
use crate::{portal, view};

/// A walk to somewhere, and what to do there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Errand {
    Stroll,
    Bank,
    Mark,
    Shoot,
    Board(EntityId),
    Drive { back_to: Point },
    Park,
    Fetch(EntityId),
    Carry(EntityId),
    Travel,
}

impl Errand {
    /// How near its goal counts as there.
    pub(super) fn reach(self) -> f64 {
        match self {
            Errand::Drive { .. } | Errand::Board(_) | Errand::Bank => 1.3,
            _ => 0.6,
        }
    }

    /// How many frames it lasts at least.
    pub(super) fn least_age(self) -> u32 {
        let seconds = match self {
            Errand::Shoot => 7,
            // It waits in the portal until that takes it.
            Errand::Travel => 15,
            _ => 1,
        };
        u32::from(TICK_RATE) * seconds
    }

    /// Its work on each frame.
    pub(super) fn carry_on(self, client: &mut Client, [x, y]: Point) -> Result<(), Error> {
        match self {
            Errand::Carry(ball) if client.has_authority(ball) => {
                client.world_mut().set_field(ball, Body::POSITION, [x - 0.25, y + 0.25])
            }
            _ => Ok(()),
        }
    }

    /// Does what it came for, and gives the next errand and its goal.
    pub(super) fn finish(self, client: &mut Client, here: Point, dice: &mut Rng) -> Result<(Errand, Point), Error> {
        let land = Land::of(client.world());
        match self {
            Errand::Board(cart) if is_free_within(client, cart, here) => {
                client.call(&Board { cart })?;
                return Ok((Errand::Drive { back_to: here }, pick(land, ":", here, 25.0, dice)));
            }
            Errand::Drive { back_to } => return Ok((Errand::Park, back_to)),
            Errand::Park => drop(client.call(&Alight)?),
            Errand::Fetch(ball) if is_free_within(client, ball, here) => {
                client.request_authority(ball)?;
                return Ok((Errand::Carry(ball), pick(land, "G", here, f64::MAX, dice)));
            }
            Errand::Carry(ball) if client.has_authority(ball) => client.release_authority(ball)?,
            Errand::Mark => {
                let world = client.world_mut();
                let marker = world.spawn_prefab(view::prefab(world, "marker"), (Body::at(here), Marker::default()))?;
                client.replicate(marker)?;
            }
            _ => {}
        }
        Ok(choose(client, here, dice))
    }
}

fn choose(client: &Client, here: Point, dice: &mut Rng) -> (Errand, Point) {
    let land = Land::of(client.world());
    let is_full = client.world().iter::<Bag>().any(|(_, bag)| bag.stones.len() == bag::CAPACITY);
    let travel = (Errand::Travel, portal::place(land));
    if land == Land::Cave {
        // The cave has gems, and no chest to put them in.
        let gem = dice.choice(free::<Gem>(client)).filter(|_| !is_full && dice.u8(..4) > 0);
        return gem.map_or(travel, |(_, at)| (Errand::Stroll, at));
    }
    if is_full {
        return (Errand::Bank, pick(land, "X", here, 25.0, dice));
    }
    let wish = match dice.u8(..10) {
        0 => Some((Errand::Mark, pick(land, ".", here, 8.0, dice))),
        1 | 2 => land.find("O").last().map(|target| (Errand::Shoot, pick(land, ":", target, 8.0, dice))),
        // It leaves the last cart for a person.
        3 | 4 => free::<Cart>(client).get(1).map(|(cart, at)| (Errand::Board(*cart), *at)),
        5 => free::<Ball>(client).first().map(|(ball, at)| (Errand::Fetch(*ball), *at)),
        6..=8 => dice.choice(free::<Gem>(client)).map(|(_, at)| (Errand::Stroll, at)),
        _ => Some(travel),
    };
    let square = land.find("S").next().unwrap_or(here);
    wish.unwrap_or_else(|| (Errand::Stroll, pick(land, ":", square, 15.0, dice)))
}

/// The things of one kind that the bot sees and nobody is using.
fn free<T: Component>(client: &Client) -> Vec<(EntityId, Point)> {
    let things = client.world().iter::<T>().filter(|(thing, _)| is_free(client, *thing));
    things.filter_map(|(thing, _)| Some((thing, place(client.world(), thing)?))).collect()
}

fn is_free(client: &Client, thing: EntityId) -> bool {
    let is_driven = client.world().get::<Cart>(thing).is_ok_and(|cart| cart.driver != EntityId::NONE);
    !is_driven && client.world().authority(thing).is_none()
}

fn is_free_within(client: &Client, thing: EntityId, here: Point) -> bool {
    is_free(client, thing) && place(client.world(), thing).is_some_and(|at| distance(at, here) < 2.0)
}

/// Any of these tiles within a radius.
fn pick(land: Land, tiles: &str, around: Point, radius: f64, dice: &mut Rng) -> Point {
    dice.choice(land.find(tiles).filter(|tile| distance(*tile, around) < radius).collect::<Vec<_>>()).unwrap_or(around)
}
