//! Chat: **calls in both directions** (`docs/calls.md`).
//!
//! A line of chat happens once, so it is a call and not a field. The server adds who said it, so nobody can speak under
//! another's avatar.

use statecast::{Call, EntityId, Error, IncomingCall, Replicate, Server, To, World};

use crate::game::TICK_RATE;
use crate::player::Player;
use crate::verdict::{Verdict, check_text, require};

const LONGEST_LINE: usize = 120;
/// How many lines a player may say at once. It gets one back each second.
const BURST: u8 = 4;

/// How much a player has said of late.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Voice {
    /// Lines, less one for each second since.
    #[net(to = server)]
    pub lines: u8,
}

/// From a client: say this to everyone.
#[derive(Call, Debug)]
#[net(to = server)]
pub struct Say {
    /// The player's own words.
    pub text: String,
}

/// To every client: someone said this. The speaker may be out of view, so its name and colour come too.
#[derive(Call, Debug)]
#[net(to = clients)]
pub struct Said {
    /// The speaker's avatar.
    pub speaker: EntityId,
    /// Its name.
    pub name: String,
    /// Its colour.
    pub hue: u16,
    /// Its words.
    pub text: String,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    server.world_mut().add_call(Say::definition())?;
    server.world_mut().add_call(Said::definition())
}

pub(crate) fn check(call: &IncomingCall, world: &World, avatar: EntityId) -> Verdict {
    let Some(Say { text }) = call.get() else { return Ok(()) };
    check_text(&text, LONGEST_LINE)?;
    require(world.get::<Voice>(avatar).is_ok_and(|voice| voice.lines < BURST), "you are talking too fast")
}

pub(crate) fn run(server: &mut Server, call: &IncomingCall, avatar: EntityId) -> Result<(), Error> {
    let Some(Say { text }) = call.get() else { return Ok(()) };
    server.world_mut().update(avatar, |voice: &mut Voice| voice.lines = voice.lines.saturating_add(1))?;
    let Player { name, hue, .. } = server.world().get(avatar)?;
    server.call(To::All, &Said { speaker: avatar, name, hue, text }).map(drop)
}

pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    if !server.current_tick().get().is_multiple_of(TICK_RATE.into()) {
        return Ok(());
    }
    let world = server.world_mut();
    let rested = world.iter::<Voice>().map(|(avatar, voice)| (avatar, Voice { lines: voice.lines.saturating_sub(1) }));
    world.set_many(rested.collect::<Vec<_>>())
}
