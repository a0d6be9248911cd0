//! Join, and reload the page: **users and resuming** (`docs/connections.md`).
//!
//! A page keeps a secret in its tab, and the doorkeeper in `realm.rs` turns that into a user id. A reloaded page is a new
//! client but the same user, so it takes over the old client's controller and all that hangs from it:
//!
//! ```text
//! controller <- avatar <- bag
//!            <- cart, while the player drives one
//!            <- markers
//! ```

use statecast::{
    Admission, Call, ClientId, EntityId, Error, IncomingCall, PrefabDef, Replicate, SecondLogin, Server,
    ServerSettings, World,
};

use crate::body::{Body, Point, is_near};
use crate::chat::Voice;
use crate::map::Land;
use crate::portal::Traveller;
use crate::shoot::Gun;
use crate::verdict::{Verdict, check_text};
use crate::{bag, view};

const LONGEST_NAME: usize = 24;

/// What everyone nearby knows of a player. The entity that has it is the player's *avatar*.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Player {
    /// The player's own words.
    pub name: String,
    /// Its colour, in degrees.
    #[net(range = 0..=359)]
    pub hue: u16,
    /// Points for gems, goals and targets.
    pub score: u32,
    /// Its link is down, and the server is keeping its place.
    pub is_away: bool,
}

/// Changes the caller's name.
#[derive(Call, Debug)]
#[net(to = server)]
pub struct Rename {
    /// The new one.
    pub name: String,
}

pub(crate) fn settings(settings: ServerSettings) -> ServerSettings {
    settings.admission(Admission::Ask).second_login(SecondLogin::TakeOver)
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    let prefab = PrefabDef::new("player").with(Body::default()).with(Player::default());
    world.add_prefab(prefab.with(Gun::default()).with(Voice::default()).with(Traveller::default()))?;
    world.add_call(Rename::definition())
}

/// A client's avatar. That is its pawn too, unless it is driving.
pub fn avatar(world: &World, client: ClientId) -> Option<EntityId> {
    world.entities().find(|entity| world.has::<Player>(*entity) && world.owning_client(*entity) == Some(client))
}

/// Whether a client's avatar is within `reach` of a point.
pub(crate) fn can_reach(world: &World, client: ClientId, point: Point, reach: f64) -> bool {
    avatar(world, client).is_some_and(|avatar| is_near(world, avatar, point, reach))
}

/// Gives a player points.
pub(crate) fn award(world: &mut World, avatar: EntityId, points: u32) -> Result<(), Error> {
    world.update(avatar, |player: &mut Player| player.score = player.score.saturating_add(points))
}

/// Gives a client that plays here an avatar, unless it has one.
pub fn join(server: &mut Server, client: ClientId) -> Result<(), Error> {
    // It may have left again before its `Joined` was read.
    if server.controller(client).is_none() {
        return Ok(());
    }
    // A user who has taken over, or has come through the portal, has everything already.
    if server.pawn(client).is_some() {
        return set_away(server, client, false);
    }
    // Steps of 137 degrees keep newcomers apart, on the square and on the colour wheel.
    let hue = (client.get() * 137 % 360) as u16;
    let [x, y] = Land::of(server.world()).find("S").next().unwrap_or_default();
    let (sin, cos) = f64::from(hue).to_radians().sin_cos();
    let player = Player { name: format!("Guest {client}"), hue, ..Player::default() };
    let avatar = view::spawn(server, "player", (Body::at([x + 1.5 * cos, y + 1.5 * sin]), player))?;
    server.possess(client, avatar)?;
    bag::give(server, avatar)
}

pub(crate) fn set_away(server: &mut Server, client: ClientId, is_away: bool) -> Result<(), Error> {
    let Some(avatar) = avatar(server.world(), client) else { return Ok(()) };
    server.world_mut().set_field(avatar, Player::IS_AWAY, is_away)
}

pub(crate) fn check(call: &IncomingCall) -> Verdict {
    call.get().map_or(Ok(()), |Rename { name }| check_text(&name, LONGEST_NAME))
}

pub(crate) fn run(server: &mut Server, call: &IncomingCall, avatar: EntityId) -> Result<(), Error> {
    let Some(Rename { name }) = call.get() else { return Ok(()) };
    server.world_mut().set_field(avatar, Player::NAME, name.trim().to_owned())
}
