//! The simulator's check of a game's step function.

use statecast::{Client, Error, Server, Step};
use statecast_sim::Game;

use crate::arena::*;

#[test]
fn a_step_function_that_keeps_all_its_state_in_the_world_passes_and_plays_as_it_would_unchecked() {
    let run = |is_checked: bool| {
        let (mut sim, mut game, _, pawn) = start(poor());
        if is_checked {
            sim.check_replays();
        }
        game.script = Box::new(|tick| Move { fire: tick % 7 < 4, ..weaving(tick) });
        for points in 0..30 {
            sim.world_mut().set(pawn, Health(points)).unwrap();
            sim.play(&mut game, 10);
        }
        (game.stepped.len(), (game.sounds, game.drawn, game.served))
    };
    let (checked, unchecked) = (run(true), run(false));
    assert!(checked.0 >= unchecked.0 + 295);
    assert_eq!(checked.1, unchecked.1);
}

/// It keeps a gun's heat outside the world, where a rollback does not reach.
struct Forgetful(Arena, u8);

impl Game for Forgetful {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        self.0.tick(server)
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        self.0.step(client, step)?;
        let Some(pawn) = step.pawn.filter(|_| step.tick.get() == 250) else { return Ok(()) };
        self.1 += 1;
        client.world_mut().update(pawn, |gun: &mut Gun| gun.cooldown = self.1)
    }
}

#[test]
#[should_panic(
    expected = "client 1, tick 250, entity 1:2, field `Gun.cooldown`: the step gave Int(1), and its replay Int(2)"
)]
fn a_step_function_with_hidden_state_fails_with_the_first_field_that_differs() {
    let (mut sim, game, _, _) = start(slow());
    sim.check_replays();
    sim.play(&mut Forgetful(game, 0), 100);
}
