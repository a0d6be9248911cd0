//! A client that does not play by the rules.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{ServerSettings, Time};
use statecast_sim::{Direction, LinkSettings};

use crate::arena::*;

#[test]
fn a_client_whose_clock_races_gets_one_move_a_tick_like_any_other() {
    let (mut sim, mut game) = (empty(ServerSettings::default(), 1), Arena::new());
    let (cheat, pawn) = enter(&mut sim, LinkSettings::default());
    sim.run(10);
    let mut made = 0;
    for _ in 0..300 {
        for frame in 0..10 {
            let now = Time::from_micros(sim.now().as_micros() * 10 + frame * 33_333);
            let sample = || {
                made += 1;
                RIGHT
            };
            sim.client_mut(cheat).run_steps(now, sample, |_, _, _| Ok(())).unwrap();
        }
        statecast_sim::Game::tick(&mut game, sim.server_mut()).unwrap();
        sim.step();
    }
    assert!(made > 600, "{made}");
    assert!(game.served.len() == 300 && (1.0..=300.0).contains(&x(sim.world(), pawn)));
}

#[test]
fn a_flood_of_repeats_and_of_old_packets_changes_no_input() {
    let run = |floods: bool| {
        let (mut sim, mut game, client, _) = start(slow());
        game.script = Box::new(weaving);
        for _ in 0..100 {
            let old = sim.sent(client, Direction::ToServer).iter().rev().skip(8).take(if floods { 60 } else { 0 });
            old.cloned()
                .collect::<Vec<_>>()
                .iter()
                .for_each(|datagram| sim.deliver(client, Direction::ToServer, datagram));
            sim.play(&mut game, 1);
        }
        game.served
    };
    assert_eq!(run(true), run(false));
}

#[test]
fn c9_mangled_packets_either_way_never_panic_or_pass_a_range_or_the_rewind_limit() {
    let (mut dice, mut accepted) = (SplitMix64::seed_from_u64(1), 0);
    for round in 0..400 {
        let (mut sim, mut game) = (empty(ServerSettings::default(), round), Arena::new());
        let (client, _) = enter(&mut sim, slow());
        let target = sim.world_mut().spawn(Body::default()).unwrap();
        sim.play(&mut game, 25);
        game.script = Box::new(weaving);
        let way = if round % 3 == 0 { Direction::ToClient } else { Direction::ToServer };
        while sim.client(client).id().is_some() && sim.server().clients().count() == 1 && game.served.len() < 90 {
            let tick = sim.server().current_tick().get();
            sim.world_mut().set(target, Body { x: tick as f32 }).unwrap();
            let rewind = sim.server().rewind(client).unwrap();
            let read = rewind.get::<Body>(target).map_or(0.0, |body| body.x);
            assert!(
                game.served.len() < 42 || (tick as f32 - 15.0..=tick as f32).contains(&read),
                "{read} on tick {tick}"
            );
            _ = sim.client_mut(client).aim_at(target);
            let mut datagram = sim.sent(client, way).last().unwrap().clone();
            let bit = 15 + dice.next_u64() as usize % (8 * datagram.len() - 15);
            datagram[bit / 8] ^= 1 << (bit % 8);
            sim.deliver(client, way, &datagram);
            // A mangled pawn may be anywhere, so the game's own step may refuse to go on.
            sim.play(&mut Lenient(&mut game), 1);
            accepted += 1;
        }
        assert!(game.served.iter().all(|served| served.1.speed.abs() <= 1.0));
    }
    assert!(accepted > 500, "{accepted}");
}

struct Lenient<'a>(&'a mut Arena);

impl statecast_sim::Game for Lenient<'_> {
    fn tick(&mut self, server: &mut statecast::Server) -> Result<(), statecast::Error> {
        self.0.tick(server)
    }

    fn step(&mut self, client: &mut statecast::Client, step: &statecast::Step) -> Result<(), statecast::Error> {
        self.0.step(client, step).or(Ok(()))
    }
}
