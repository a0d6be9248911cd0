use std::collections::BTreeMap;

use statecast::limits::MAX_AIMS;
use statecast::{Client, ClientId, EntityId, Error, ErrorKind, Server, ServerSettings, Step, Tick};
use statecast_sim::{Game, LinkSettings, Sim};

use crate::arena::*;

/// A target that swings, and what the client saw of it and the server read, for each input.
struct Range {
    target: EntityId,
    aims: bool,
    teleports: bool,
    seen: BTreeMap<Tick, f32>,
    errors: Vec<f32>,
    limited: usize,
}

impl Game for Range {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        for (step, _) in server.inputs::<Move>()?.into_iter().filter(|(step, _)| !step.is_missing) {
            if let Some(seen) = self.seen.remove(&step.tick) {
                let rewind = server.rewind(step.client)?;
                self.errors.push((rewind.get::<Body>(self.target)?.x - seen).abs());
                self.limited += usize::from(rewind.is_limited());
            }
        }
        let (tick, world) = (server.current_tick().get(), server.world_mut());
        let shift = if self.teleports { (tick / 40 * 100) as f32 } else { 0.0 };
        world.set(self.target, Body { x: shift + 10.0 * (tick as f32 / 5.0).sin() })?;
        if self.teleports && tick.is_multiple_of(40) { world.teleport(self.target) } else { Ok(()) }
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        // Until it has moved a few times, a client does not know how often an entity is sent.
        if let Some(body) = client.shown::<Body>(self.target).ok().filter(|_| !step.is_replay && step.tick.get() > 60) {
            client.set_input(&STILL)?;
            self.seen.insert(step.tick, body.x);
            self.aims.then(|| client.aim_at(self.target)).transpose()?;
        }
        Ok(())
    }
}

fn range(settings: ServerSettings, link: LinkSettings) -> (Sim, Range, ClientId) {
    let mut sim = empty(settings, 9);
    let (client, target) = (sim.join(link), sim.world_mut().spawn(Body::default()).unwrap());
    (
        sim,
        Range { target, aims: false, teleports: false, seen: BTreeMap::new(), errors: Vec::new(), limited: 0 },
        client,
    )
}

fn worst(sim: &mut Sim, game: &mut Range) -> f32 {
    sim.play(game, 300);
    game.errors.clear();
    sim.play(game, 1000);
    assert!(game.errors.len() > 980);
    game.errors.iter().copied().fold(0.0, f32::max)
}

#[test]
fn a_rewind_reads_what_was_on_the_screen_at_any_send_rate() {
    let slower = ServerSettings::default().send_rate(Some(15.0));
    for (settings, rate) in [(ServerSettings::default(), None), (ServerSettings::default(), Some(10.0)), (slower, None)]
    {
        let (mut sim, mut game, _) = range(settings.max_rewind(ms(1000)), slow().jitter(ms(20)));
        sim.server_mut().set_send_rate(game.target, rate).unwrap();
        let worst = worst(&mut sim, &mut game);
        // It moves up to 2 in a tick, and the moment is sent to a 64th of one.
        assert!(worst < 0.02, "{worst} off at {rate:?}");
    }
}

#[test]
fn an_aimed_rewind_reads_what_was_on_the_screen_across_lost_packets_too() {
    let (mut sim, mut game, _) = range(ServerSettings::default().max_rewind(ms(1500)), poor().loss(0.15));
    assert!(worst(&mut sim, &mut game) > 0.1);
    game.aims = true;
    let worst = worst(&mut sim, &mut game);
    assert!(worst < 0.02, "{worst}");
}

#[test]
fn a_rewind_never_finds_a_target_between_the_ends_of_a_teleport() {
    let (mut sim, mut game, _) = range(ServerSettings::default(), slow());
    (game.teleports, game.aims) = (true, true);
    let worst = worst(&mut sim, &mut game);
    assert!(worst < 0.02, "{worst}");
}

#[test]
fn a_rewind_goes_no_further_back_than_the_limit_and_says_so() {
    for aims in [false, true] {
        let (mut sim, mut game, client) = range(ServerSettings::default().max_rewind(ms(100)), slow());
        game.aims = aims;
        assert!(worst(&mut sim, &mut game) > 1.0 && game.limited > 1000);
        let (rewind, then) = (sim.server().rewind(client).unwrap(), sim.server().current_tick().get() - 3);
        assert_eq!((rewind.moment().tick().get(), rewind.moment().fraction()), (then, 0.0));
        assert!((rewind.get::<Body>(game.target).unwrap().x - 10.0 * (then as f32 / 5.0).sin()).abs() < 0.01);
    }
}

#[test]
fn a_rewind_goes_back_63_ticks_at_most_whatever_the_setting() {
    for (most, ticks) in [(310, 62), (315, 63), (320, 63), (5000, 63)] {
        let settings = ServerSettings::default().tick_rate(200.0).max_rewind(ms(most));
        let (mut sim, mut game, client) = range(settings, slow().delay(ms(200)));
        sim.play(&mut game, 1000);
        let (rewind, then) = (sim.server().rewind(client).unwrap(), sim.server().current_tick().get() - ticks);
        assert_eq!((rewind.moment().tick().get(), rewind.is_limited()), (then, true));
        assert!((rewind.get::<Body>(game.target).unwrap().x - 10.0 * (then as f32 / 5.0).sin()).abs() < 0.01);
    }
}

#[test]
fn a_rewind_lacks_what_came_later_and_has_the_clients_own_pawn_as_it_is_now() {
    let (mut sim, mut game, client, pawn) = start(slow());
    let old = sim.world_mut().spawn(Health(1)).unwrap();
    game.press(RIGHT);
    sim.play(&mut game, 30);
    let new = sim.world_mut().spawn(Body::default()).unwrap();
    sim.world_mut().insert(old, (Body::default(), Health(2))).unwrap();
    for _ in 0..3 {
        let rewind = sim.server().rewind(client).unwrap();
        assert_eq!(rewind.get::<Body>(new).unwrap_err().kind(), ErrorKind::NoEntity);
        assert_eq!(rewind.get::<Body>(old).unwrap_err().kind(), ErrorKind::NoComponent);
        assert_eq!(rewind.get_field(old, "Health.0"), Ok(1.into()));
        assert_eq!(rewind.iter::<Body>().collect::<Vec<_>>(), [(pawn, sim.world().get(pawn).unwrap())]);
        sim.play(&mut game, 1);
    }
    sim.play(&mut game, 15);
    assert_eq!(sim.server().rewind(client).unwrap().iter::<Body>().count(), 3);
}

#[test]
fn an_input_aims_at_a_limited_number_of_entities_that_are_here() {
    let (mut sim, mut game, client, _) = start(slow());
    let targets: Vec<_> = (0..=MAX_AIMS).map(|_| sim.world_mut().spawn(Body::default()).unwrap()).collect();
    assert_eq!(sim.client_mut(client).aim_at(targets[0]).unwrap_err().kind(), ErrorKind::NoEntity);
    sim.play(&mut game, 20);
    let aimed: Vec<_> =
        targets.iter().map(|target| sim.client_mut(client).aim_at(*target).map_err(|error| error.kind())).collect();
    assert_eq!(aimed, [vec![Ok(()); MAX_AIMS], vec![Err(ErrorKind::TooLarge)]].concat());
    sim.play(&mut game, 2);
    assert_eq!(sim.client_mut(client).aim_at(targets[MAX_AIMS]), Ok(()));
}
