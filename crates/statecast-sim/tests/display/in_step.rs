//! Calls and triggers that wait for the screen.

use statecast::{Call, Client, ClientEvent, ClientId, Replicate, ShownEvent, Tick, To, Trigger, WorldEvent};
use statecast_sim::Probe;

use crate::support::*;

#[derive(Call)]
#[net(to = viewers, in_step)]
struct Bang;

#[derive(Call)]
#[net(to = viewers, in_step, unreliable)]
struct Spark;

#[derive(Call)]
#[net(to = clients, in_step)]
struct Thunder;

#[derive(Call)]
#[net(to = clients)]
struct Chat;

#[derive(Call)]
#[net(to = clients, channel = 1)]
struct Score;

#[derive(Replicate, Default)]
struct Gun {
    #[net(interpolate = step)]
    shot: Trigger,
}

/// Each call and trigger, with how many ticks after `origin` the moment shown was.
struct Heard(Tick, Vec<(String, f64)>);

impl Probe for Heard {
    fn handled(&mut self, _: ClientId, client: &Client, events: &[ClientEvent]) {
        for event in events {
            let (name, entity) = match event {
                ClientEvent::Call(call) => (call.name.to_string(), call.entity),
                ClientEvent::World(WorldEvent::Triggered { .. }) => ("known".into(), None),
                ClientEvent::Shown(ShownEvent::Triggered { entity, times, .. }) => {
                    (format!("shown {times}"), Some(*entity))
                }
                _ => continue,
            };
            let moment = entity.map_or(client.shown_moment(), |entity| client.shown_moment_of(entity));
            self.1.push((name, moment.unwrap().ticks_after(self.0)));
        }
    }
}

/// Runs on, and checks what comes, in order, and whether it is on the frame that shows the current tick or before.
#[track_caller]
fn expect(game: &mut Game, wanted: &[(&str, bool)]) {
    let mut heard = Heard(game.tick(), Vec::new());
    (0..40).for_each(|_| game.sim.step_with(&mut heard));
    assert!(heard.1.iter().all(|(_, ticks)| *ticks < 0.6), "{:?}", heard.1);
    assert_eq!(heard.1.iter().map(|(name, ticks)| (&**name, *ticks >= 0.0)).collect::<Vec<_>>(), wanted);
}

fn game() -> Outcome<Game> {
    let mut game = Game::new(steady());
    for call in
        [Bang::definition(), Spark::definition(), Thunder::definition(), Chat::definition(), Score::definition()]
    {
        game.sim.world_mut().add_call(call)?;
    }
    Ok(game)
}

#[test]
fn a_call_in_step_comes_on_the_frame_that_shows_its_tick() -> Outcome {
    for rate in [None, Some(5.0)] {
        let mut game = game()?;
        let body = game.spawn();
        game.sim.server_mut().set_send_rate(body, rate)?;
        game.walk(body, 1.0, 90);
        game.sim.server_mut().call_on(body, &Bang)?;
        expect(&mut game, &[("Bang", true)]);
        game.sim.server_mut().call_on(body, &Spark)?;
        expect(&mut game, &[("Spark", true)]);
        game.sim.server_mut().call(To::All, &Thunder)?;
        expect(&mut game, &[("Thunder", true)]);
    }
    Ok(())
}

#[test]
fn c6_a_call_in_step_holds_its_own_channel_and_no_other() -> Outcome {
    let mut game = game()?;
    game.sim.run(60);
    game.sim.server_mut().call(To::All, &Thunder)?;
    game.sim.server_mut().call(To::All, &Chat)?;
    game.sim.server_mut().call(To::All, &Score)?;
    expect(&mut game, &[("Score", false), ("Thunder", true), ("Chat", true)]);
    Ok(())
}

#[test]
fn c6_calls_in_step_run_once_and_in_order_under_loss_and_never_early() -> Outcome {
    let mut game = game()?;
    game.sim.set_link(game.player, poor().loss(0.3).duplication(0.1));
    let mut heard = Heard(game.tick(), Vec::new());
    for tick in 0..300 {
        if tick < 100 {
            game.sim.server_mut().call(To::All, &Thunder)?;
        }
        game.sim.step_with(&mut heard);
    }
    assert_eq!(heard.1.len(), 100);
    assert!((0..).zip(&heard.1).all(|(tick, heard)| heard.1 >= f64::from(tick)));
    Ok(())
}

#[test]
fn a_trigger_is_known_at_once_and_shown_in_step() -> Outcome {
    let mut game = game()?;
    let gun = game.sim.world_mut().spawn(Gun::default())?;
    game.sim.run(60);
    game.sim.world_mut().update(gun, |gun: &mut Gun| (gun.shot.fire(), gun.shot.fire()))?;
    expect(&mut game, &[("known", false), ("shown 2", true)]);
    Ok(())
}
