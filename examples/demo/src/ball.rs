//! Carry a ball: **authority** (`docs/requests.md`).
//!
//! The server has no code that moves a carried ball. It lends a client the authority to write the ball's position, checks
//! each write, and takes the authority back when it likes.

use statecast::{Change, Error, FieldKey, PrefabDef, Replicate, Request, Server, World};

use crate::body::{Body, place};
use crate::home::{self, Home};
use crate::map::Land;
use crate::verdict::{Verdict, require};
use crate::{player, view};

const REACH: f64 = 3.0;
/// How far from its holder the ball may be. Writes that were lost come late, so this allows for more than an arm.
const LEASH: f64 = 6.0;
const GOAL_POINTS: u32 = 5;

/// The ball.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Ball {
    /// How often it has been carried into the goal.
    pub goals: u32,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let prefab = PrefabDef::new("ball").with(Body::default()).with(Ball::default()).with(Home::default());
    server.world_mut().add_prefab(prefab)?;
    for at in Land::of(server.world()).find("B") {
        let ball = view::spawn(server, "ball", (Body::at(at), Home::at(at)))?;
        // Its holder's writes raise no event, and are accepted if `check_move` agrees.
        server.auto_accept(ball, true)?;
    }
    Ok(())
}

/// Anyone near the ball may have it, even from another player.
pub(crate) fn answer(server: &mut Server, request: &Request) -> Result<(), Error> {
    let world = server.world();
    let ball = place(world, request.entity).filter(|_| world.has::<Ball>(request.entity));
    match ball.is_some_and(|ball| player::can_reach(world, request.sender, ball, REACH)) {
        true => server.accept(request.id),
        false => server.refuse(request.id, "there is no such ball within reach"),
    }
}

pub(crate) fn check_move(request: &Request, world: &World) -> Verdict {
    // Authority covers the whole entity, so the holder could also write `goals`, or add and remove components.
    let position = Body::POSITION.id(world).ok();
    let is_move = |change: &Change| matches!(change, Change::Field { field, .. } if Some(*field) == position);
    require(request.changes.iter().all(is_move), "the ball may only be moved")?;
    let Some((_, to)) = request.change(world, Body::POSITION) else { return Ok(()) };
    require(player::can_reach(world, request.sender, to, LEASH), "the ball must stay near you")?;
    require(!Land::of(world).is_solid(to), "the ball must stay on open ground")
}

/// Takes the ball back from a holder who has scored, or has gone off without it.
pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    for (ball, Ball { goals }) in server.world().iter::<Ball>().collect::<Vec<_>>() {
        let Some(holder) = server.authority(ball) else { continue };
        let Some(avatar) = player::avatar(server.world(), holder) else { continue };
        let position = server.world().get_field(ball, Body::POSITION)?;
        if Land::of(server.world()).tile(position) == 'G' {
            server.set_authority(ball, None)?;
            let world = server.world_mut();
            world.set(ball, Ball { goals: goals.saturating_add(1) })?;
            player::award(world, avatar, GOAL_POINTS)?;
            home::send_back(world, ball)?;
        } else if !player::can_reach(server.world(), holder, position, view::RADIUS) {
            server.set_authority(ball, None)?;
        }
    }
    Ok(())
}
