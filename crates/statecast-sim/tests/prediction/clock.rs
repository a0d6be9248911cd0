use statecast::{Cause, ServerSettings, Tick};
use statecast_sim::{Direction, LinkSettings};

use crate::arena::*;

#[test]
fn a_client_runs_just_far_enough_ahead_on_any_steady_link() {
    for delay in [0, 10, 50, 100, 250] {
        let (mut sim, mut game, client, _) = start(LinkSettings::default().delay(ms(delay)));
        game.script = Box::new(weaving);
        sim.play(&mut game, 1500);
        assert_eq!((game.missing(), game.rollbacks.len()), (0, 0), "at {delay} ms");
        let spare = lead(&sim, client) as f64 - delay as f64 * 0.03;
        assert!((-1.0..=2.0).contains(&spare), "{spare} ticks to spare at {delay} ms");
    }
}

#[test]
fn a_server_that_runs_fast_or_slow_is_followed_without_a_jump() {
    for speed in [0.97, 0.996, 0.999, 1.001, 1.004, 1.03] {
        let (mut sim, mut game, client, _) = start(slow().jitter(ms(10)));
        sim.set_server_speed(speed);
        sim.play(&mut game, 3000);
        assert!(game.missing() < 15, "{} late at {speed}", game.missing());
        assert!(game.fresh().map(|fresh| fresh.0.tick.get()).is_sorted_by(|a, b| a + 1 == *b));
        assert!(game.rollbacks.is_empty() && lead(&sim, client) <= 5, "{} ahead at {speed}", lead(&sim, client));
    }
}

#[test]
fn the_lead_follows_the_link_up_and_down_by_small_changes_of_speed() {
    let (mut sim, mut game, client, _) = start(slow());
    let before = lead(&sim, client);
    game.press(RIGHT);
    sim.set_link(client, slow().jitter(ms(120)));
    sim.play(&mut game, 300);
    assert!(lead(&sim, client) >= before + 2);
    game.forget();
    sim.play(&mut game, 600);
    assert!(game.missing() <= 3, "{} late", game.missing());

    sim.set_link(client, slow());
    game.forget();
    sim.play(&mut game, 900);
    assert!(lead(&sim, client) <= before + 1);
    let strides = game.drawn.windows(2).map(|pair| pair[1] - pair[0]);
    assert!(strides.clone().all(|stride| (0.46..0.54).contains(&stride)), "{:?}", strides.collect::<Vec<_>>());
}

#[test]
fn a_longer_way_back_and_a_run_of_short_stalls_make_no_input_late_afterwards() {
    let late = |seed| {
        let (mut sim, mut game, client, _) = start_from(seed, ServerSettings::default(), slow().jitter(ms(20)));
        sim.set_one_way(client, Direction::ToClient, slow().delay(ms(200)));
        sim.play(&mut game, 300);
        for _ in 0..10 {
            sim.stall_server(ms(200));
            sim.play(&mut game, 10);
        }
        let before = game.missing();
        sim.play(&mut game, 1200);
        assert!(lead(&sim, client) <= 5, "seed {seed}: {} ahead", lead(&sim, client));
        (game.missing(), game.missing() - before)
    };
    let all: Vec<_> = (0..12).map(late).collect();
    assert!(all.iter().all(|(total, afterwards)| *total <= 6 && *afterwards == 0), "in all, and afterwards: {all:?}");
}

#[test]
fn one_outage_does_not_lengthen_the_lead() {
    let (mut sim, mut game, client, _) = start(slow());
    let before = lead(&sim, client);
    sim.set_link(client, slow().outage(sim.now(), ms(700)));
    sim.play(&mut game, 90);
    assert!(game.missing() > 10 && lead(&sim, client) <= before + 1);
}

#[test]
fn r23_a_client_frozen_for_200_ticks_starts_again_from_the_server_and_is_heard_within_half_a_second() {
    let (mut sim, mut game, client, pawn) = start(slow());
    game.script = Box::new(weaving);
    sim.freeze(client, ms(6667));
    sim.play(&mut game, 200);
    assert!(game.stepped.is_empty());
    sim.world_mut().set(pawn, Body { x: 500.0 }).unwrap();
    sim.play(&mut game, 15);
    assert_eq!(game.rollbacks[0].1, Cause::Reset);
    assert!(game.stepped.len() < 64, "it ran the ticks that it had missed");
    assert!((x(sim.client(client).world(), pawn) - 500.0).abs() < 10.0);
    game.forget();
    sim.play(&mut game, 300);
    assert_eq!((game.missing(), game.rollbacks.len()), (0, 0));
}

#[test]
fn after_the_server_stalls_a_client_goes_back_to_it_and_does_not_wait() {
    for stall in [400, 1000, 5000] {
        let (mut sim, mut game, client, _) = start(slow());
        game.script = Box::new(weaving);
        sim.stall_server(ms(stall));
        sim.play(&mut game, 20);
        game.forget();
        sim.play(&mut game, 30);
        assert!((27..=33).contains(&game.fresh().count()), "{} steps after {stall} ms", game.fresh().count());
        sim.play(&mut game, 300);
        assert_eq!((game.missing(), game.rollbacks.len()), (0, 0), "after {stall} ms");
        assert!(lead(&sim, client) <= 5, "{} ahead after {stall} ms", lead(&sim, client));
    }
}

#[test]
fn c10_a_host_that_stalls_with_its_own_client_plays_on_at_once() {
    let (mut sim, mut game, client, _) = start(LinkSettings::default());
    game.script = Box::new(weaving);
    sim.freeze(client, ms(3000));
    sim.stall_server(ms(3000));
    sim.play(&mut game, 60);
    assert!((58..=63).contains(&game.fresh().count()) && lead(&sim, client) <= 3);
    assert!(game.missing() <= 2, "{} late", game.missing());
}

#[test]
fn any_frame_rate_and_tick_rate_keep_inputs_on_time() {
    for (ticks, frames, sends) in
        [(30.0, 12.0, None), (128.0, 60.0, None), (60.0, 240.0, Some(20.0)), (5.0, 60.0, None)]
    {
        let (mut sim, mut game, client, _) =
            start_with(ServerSettings::default().tick_rate(ticks).send_rate(sends), poor());
        sim.set_frame_rate(client, Some(frames));
        sim.play(&mut game, 600);
        game.forget();
        sim.play(&mut game, 3000);
        assert!(game.missing() < 30, "{} late at {ticks} ticks and {frames} frames", game.missing());
    }
}

#[test]
fn r7_ticks_near_the_end_of_their_range_and_across_a_wrap_change_nothing() {
    let (mut sim, mut game, _, _) =
        start_with(ServerSettings::default().first_tick(Tick::new((1 << 60) - 400)), slow());
    game.script = Box::new(weaving);
    sim.play(&mut game, 600);
    assert_eq!((game.missing(), game.rollbacks.len()), (0, 0));
}

#[test]
fn a_client_that_starts_to_step_on_an_idle_server_is_on_time_at_once() {
    let (mut sim, mut game) = (empty(ServerSettings::default(), 1), Arena::new());
    enter(&mut sim, slow());
    sim.run(140);
    sim.play(&mut game, 8);
    game.served.clear();
    sim.play(&mut game, 100);
    assert_eq!((game.missing(), game.rollbacks.len()), (0, 1));
}
