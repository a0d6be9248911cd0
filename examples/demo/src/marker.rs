//! Place a marker that the server may refuse: **a request** (`docs/requests.md`).
//!
//! The client spawns the marker itself and sees it at once. It then asks for it to be replicated. If the server accepts,
//! it becomes an ordinary entity under the same id; if not, it disappears and the client is told why.

use statecast::{Change, Error, PrefabDef, Replicate, Request, Server, Visibility, World};

use crate::body::{Body, is_near};
use crate::map::Land;
use crate::player::{self, Player};
use crate::verdict::{Verdict, require};
use crate::view;

const REACH: f64 = 8.0;
const SPACING: f64 = 1.5;
/// How many one player may have. A further one replaces the oldest.
pub const MOST: usize = 3;

/// A flag in the ground.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Marker {
    /// Its maker's colour.
    #[net(range = 0..=359)]
    pub hue: u16,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    server.world_mut().add_prefab(PrefabDef::new("marker").with(Body::default()).with(Marker::default())).map(drop)
}

pub(crate) fn answer_spawn(server: &mut Server, request: &Request) -> Result<(), Error> {
    if let Err(why) = check(request, server.world()) {
        return server.refuse(request.id, &why);
    }
    server.accept(request.id)?;
    server.set_visibility(request.entity, Visibility::Distance)?;

    // A write before the tick amends the request, so nobody can plant a flag in another's colour.
    let world = server.world_mut();
    if let Some(avatar) = player::avatar(world, request.sender) {
        world.set(request.entity, Marker { hue: world.get_field(avatar, Player::HUE)? })?;
    }
    let others = world.iter::<Marker>().map(|(marker, _)| marker).filter(|marker| *marker != request.entity);
    let older: Vec<_> = others.filter(|marker| world.owning_client(*marker) == Some(request.sender)).collect();
    older.iter().min().filter(|_| older.len() >= MOST).map_or(Ok(()), |oldest| world.despawn(*oldest))
}

fn check(request: &Request, world: &World) -> Verdict {
    // A client can propose any entity at all, so look at the whole of it: a marker that is also a gem is no marker.
    let components = request.changes.iter().filter(|change| matches!(change, Change::Added { .. })).count();
    let is_marker = request.prefab == Some(view::prefab(world, "marker")) && components == 2;
    let (true, Ok(body), Ok(_)) = (is_marker, request.proposed::<Body>(world), request.proposed::<Marker>(world))
    else {
        return Err("players may make only markers".into());
    };
    require(player::can_reach(world, request.sender, body.position, REACH), "that is too far from you")?;
    require(!Land::of(world).is_solid(body.position), "a marker needs open ground")?;
    let is_crowded = world.iter::<Marker>().any(|(other, _)| is_near(world, other, body.position, SPACING));
    require(!is_crowded, "there is a marker there already")
}

/// A client can ask to despawn whatever it owns or holds, which includes its avatar, its cart and the ball.
pub(crate) fn answer_despawn(server: &mut Server, request: &Request) -> Result<(), Error> {
    match server.world().has::<Marker>(request.entity) {
        true => server.accept(request.id),
        false => server.refuse(request.id, "players may remove only markers"),
    }
}
