//! A player with no page: a native client that knows only what it is sent, and does all that a person can.

mod errand;
mod route;

use statecast::{Client, Error, Next, Scope, Step, Time};

use self::errand::Errand;
pub use self::route::Route;
use crate::body::{Body, Point, distance, is_near, place};
use crate::cart::Cart;
use crate::chat::Say;
use crate::door::{Door, Open};
use crate::game::TICK_RATE;
use crate::map::Land;
use crate::player::{Player, Rename};
use crate::step::{Controls, step};
use crate::view;

const NAMES: [&str; 8] = ["Bramble", "Clover", "Fennel", "Hazel", "Juniper", "Nettle", "Sorrel", "Thistle"];
const LINES: [&str; 7] = [
    "The chest in the house takes gems.",
    "You will never know what is in my bag.",
    "Come and take the ball off me!",
    "Turn the delay up. Your shots still land.",
    "There is a walled garden in the south-west.",
    "The portal by the bridge leads to another server.",
    "Open a second tab, and there are two of you.",
];
/// After this many frames, a bot gives up on what it is doing.
const PATIENCE: u32 = 20 * TICK_RATE as u32;

/// One bot's mind. It expects about one frame for each tick.
#[derive(Debug)]
pub struct Bot {
    /// Its name, until it has told the server.
    name: Option<String>,
    /// Where it last had a pawn.
    land: Option<Land>,
    dice: fastrand::Rng,
    errand: Errand,
    route: Route,
    /// Frames since the errand began.
    age: u32,
}

impl Bot {
    /// The number decides its name and its whims.
    pub fn new(number: usize) -> Bot {
        let (name, round) = (NAMES[number % NAMES.len()], number / NAMES.len());
        let name = if round == 0 { format!("{name} (bot)") } else { format!("{name} {} (bot)", round + 1) };
        let dice = fastrand::Rng::with_seed(number as u64);
        Bot { name: Some(name), land: None, dice, errand: Errand::Stroll, route: Route::default(), age: PATIENCE }
    }

    /// A whole frame, between reading the client's events and its `tick`.
    pub fn frame(&mut self, client: &mut Client, now: Time) -> Result<(), Error> {
        while let Some(next) = client.next_step(now) {
            if let Next::Step(next) = next {
                self.step(client, &next)?;
            }
        }
        self.act(client)
    }

    /// Predicts one tick, with the function that the server runs.
    pub fn step(&self, client: &mut Client, now: &Step) -> Result<(), Error> {
        if !now.is_replay {
            let controls = self.controls(client)?;
            client.set_input(&controls)?;
        }
        let controls = client.input()?;
        step(client.world_mut(), now, &controls).map(drop)
    }

    /// Does all that is not an input: calls, requests, and writes to the ball.
    pub fn act(&mut self, client: &mut Client) -> Result<(), Error> {
        let Some(here) = position(client) else { return Ok(()) };
        let land = Land::of(client.world());
        if self.land.replace(land) != Some(land) {
            // Each server is a fresh start, for prediction and for errands.
            client.set_scope(Scope::Pawn);
            let player = client.world_mut().register::<Player>()?;
            client.follow(player);
            (self.errand, self.route, self.age) = (Errand::Stroll, Route::default(), PATIENCE);
        }
        if let Some(name) = self.name.take() {
            client.call(&Rename { name })?;
        }
        self.age += 1;
        let world = client.world();
        let shut = world.iter::<Door>().find(|(door, state)| !state.is_open && is_near(world, *door, here, 1.8));
        if let Some((door, _)) = shut.filter(|_| self.age.is_multiple_of(10)) {
            client.call(&Open { door })?;
        }
        if self.dice.u32(..100 * u32::from(TICK_RATE)) == 0 {
            client.call(&Say { text: LINES[self.dice.usize(..LINES.len())].into() })?;
        }
        self.errand.carry_on(client, here)?;
        let has_arrived = distance(here, self.route.goal()) < self.errand.reach() && self.age > self.errand.least_age();
        if has_arrived || self.age > PATIENCE {
            let (errand, goal) = self.errand.finish(client, here, &mut self.dice)?;
            (self.errand, self.route, self.age) = (errand, Route::to(land, goal), 0);
        }
        Ok(())
    }

    fn controls(&self, client: &mut Client) -> Result<Controls, Error> {
        let Some(here) = position(client) else { return Ok(Controls::default()) };
        let is_driving = client.pawn().is_some_and(|pawn| client.world().has::<Cart>(pawn));
        let direction = self.route.direction(here).map(|part| part * if is_driving { 0.6 } else { 0.7 });
        let mut controls = Controls { direction, aim: direction[1].atan2(direction[0]), fire: false };
        if self.errand == Errand::Shoot && direction == [0.0; 2] {
            // It aims at what its screen would show, as a person does.
            // `Target` is all the server's, so a client knows one by its prefab.
            let kind = Some(view::prefab(client.world(), "target"));
            let targets = client.shown_iter::<Body>().filter(|(entity, _)| client.world().prefab(*entity) == kind);
            if let Some((target, Body { position: [x, y], .. })) = targets.last() {
                controls.aim = (y - here[1]).atan2(x - here[0]);
                controls.fire = self.age.is_multiple_of(25);
                client.aim_at(target)?;
            }
        }
        Ok(controls)
    }
}

fn position(client: &Client) -> Option<Point> {
    place(client.world(), client.pawn()?)
}
