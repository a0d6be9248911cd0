use statecast::limits::MAX_PREDICTED;
use statecast::{
    Cause, Client, ClientEvent, Error, ErrorKind, FieldKey, History, Replicate, Scope, Server, ServerSettings, Step,
    Tick, WorldEvent,
};
use statecast_sim::{Game, LinkSettings};

use crate::arena::*;

#[test]
fn d1_an_input_moves_the_pawn_at_once_and_the_server_follows_with_no_rollback() {
    let (mut sim, mut game, client, pawn) = start(slow());
    game.tap(RIGHT);
    sim.play(&mut game, 2);
    assert_eq!((x(sim.client(client).world(), pawn), x(sim.world(), pawn)), (1.0, 0.0));
    assert_eq!(sim.client(client).world().get_replicated(pawn, Body::X), Ok(0.0));
    sim.play(&mut game, 30);
    assert_eq!((x(sim.client(client).world(), pawn), x(sim.world(), pawn)), (1.0, 1.0));
    assert_eq!(game.rollbacks, []);
}

#[test]
fn a_change_on_the_server_rolls_back_once_to_its_tick_and_replays_the_inputs_since() {
    let (mut sim, mut game, client, pawn) = start(slow());
    game.script = Box::new(weaving);
    sim.play(&mut game, 20);
    let shoved = sim.server().current_tick();
    sim.world_mut().update(pawn, |body: &mut Body| body.x += 50.0).unwrap();
    sim.play(&mut game, 40);
    let [(to, Cause::Mismatch { entity, field, .. })] = game.rollbacks[..] else { panic!("{:?}", game.rollbacks) };
    assert_eq!((to, entity, Ok(field)), (shoved, pawn, Body::X.id(sim.client(client).world())));
    let replays: Vec<_> = game.stepped.iter().filter(|stepped| stepped.0.is_replay).collect();
    assert!(replays.len() >= 4 && replays[0].0.tick.get() == shoved.get() + 1);
    for (step, input, x) in replays {
        assert!(game.served.iter().any(|served| (served.0.tick, served.1, served.2) == (step.tick, *input, *x)));
    }
}

#[test]
fn a_predicted_move_that_the_server_blocks_is_corrected_though_nothing_changes_there() {
    for case in ["idle", "send rate", "over budget", "loss"] {
        let settings = ServerSettings::default().budget(Some(if case == "over budget" { 1500 } else { 1 << 20 }));
        let (mut sim, mut game, client, pawn) = start_with(settings, if case == "loss" { poor() } else { slow() });
        let crowd = if ["idle", "loss"].contains(&case) { 0 } else { 200 };
        let crowd: Vec<_> = (0..crowd).map(|_| sim.world_mut().spawn(Health(0)).unwrap()).collect();
        if case == "send rate" {
            crowd.iter().chain([&pawn]).for_each(|entity| sim.server_mut().set_send_rate(*entity, Some(0.2)).unwrap());
        }
        game.wall = 0.0;
        for tick in 0..42 {
            if tick == 30 {
                game.tap(RIGHT);
            }
            for (salt, entity) in (1..).zip(&crowd) {
                sim.world_mut().set(*entity, Health((tick + salt) * salt * 7919)).unwrap();
            }
            sim.play(&mut game, 1);
        }
        assert!(
            game.stepped.iter().any(|stepped| stepped.2 == 1.0) && game.served.iter().all(|served| served.2 == 0.0)
        );
        assert_eq!((x(sim.client(client).world(), pawn), game.rollbacks.len()), (0.0, 1), "{case}");
    }
}

#[test]
fn r22_a_rollback_empties_the_seat_again_and_the_replay_boards_it_again() {
    let (mut sim, mut game, client, pawn) = start(slow());
    let cart = sim.world_mut().spawn((Body { x: 3.0 }, Seat::default())).unwrap();
    sim.play(&mut game, 10);
    sim.client_mut(client).predict(cart, Some(true)).unwrap();
    sim.play(&mut game, 10);
    game.forget();
    game.tap(Move { board: cart, ..RIGHT });
    sim.play(&mut game, 1);
    let boarded = game.stepped[0].0.tick;
    let state = |client: &Client| {
        let world = client.world();
        (world.get::<Seat>(cart).unwrap(), world.get::<Riding>(pawn).ok(), x(world, cart), x(world, pawn))
    };
    let first = state(sim.client(client));
    assert_eq!(first, (Seat(pawn), Some(Riding(cart)), 4.0, 1.0));

    let (now, own) = (sim.now(), sim.client_mut(client));
    own.roll_back(Tick::new(boarded.get() - 2));
    assert!(matches!(own.next_step(now), Some(statecast::Next::Rollback { to, .. }) if to.get() == boarded.get() - 2));
    assert_eq!(state(own), (Seat::default(), None, 3.0, 0.0));
    own.run_steps(now, || STILL, |world, step, input| play(world, step, input, 0).map(drop)).unwrap();
    assert_eq!(state(own), first);
    sim.play(&mut game, 30);
    assert_eq!((state(sim.client(client)), game.rollbacks.len()), (first, 0));
    assert_eq!(sim.world().get(cart), Ok(Seat(pawn)));
}

#[test]
fn u3_possessing_something_else_moves_the_prediction_with_it() {
    let (mut sim, mut game, client, first) = start(slow());
    let second = sim.world_mut().spawn(Body { x: 100.0 }).unwrap();
    game.press(RIGHT);
    sim.play(&mut game, 20);
    sim.server_mut().possess(client, second).unwrap();
    sim.play(&mut game, 20);
    assert_eq!(sim.client(client).predicted().collect::<Vec<_>>(), [second]);
    assert_eq!(x(sim.client(client).world(), first), x(sim.world(), first));
    assert!(x(sim.client(client).world(), second) > x(sim.world(), second));
    assert_eq!(
        sim.client_mut(client).world_mut().set(first, Body::default()).unwrap_err().kind(),
        ErrorKind::NotAllowed
    );
    assert!(
        matches!(game.rollbacks[..], [(_, Cause::Began { entity, .. })] if entity == second),
        "{:?}",
        game.rollbacks
    );
}

#[test]
fn the_scope_and_its_exceptions_decide_what_is_predicted_within_the_limit() {
    let (mut sim, mut game, client, pawn) = start(slow());
    let [pet, rock] = [(); 2].map(|()| sim.world_mut().spawn(Body::default()).unwrap());
    sim.world_mut().set_owner(pet, Some(pawn)).unwrap();
    let mut predicted = |sim: &mut statecast_sim::Sim| {
        sim.play(&mut game, 20);
        sim.client(client).predicted().collect::<Vec<_>>()
    };
    assert_eq!(predicted(&mut sim), [pawn, pet]);
    sim.client_mut(client).set_scope(Scope::Pawn);
    sim.client_mut(client).predict(rock, Some(true)).unwrap();
    assert_eq!(predicted(&mut sim), [pawn, rock]);
    sim.client_mut(client).predict(pawn, Some(false)).unwrap();
    sim.world_mut().despawn(rock).unwrap();
    assert_eq!(predicted(&mut sim), []);

    sim.client_mut(client).set_scope(Scope::Owned);
    sim.client_mut(client).predict(pawn, None).unwrap();
    for _ in 0..2 * MAX_PREDICTED {
        let unit = sim.world_mut().spawn(Health(1)).unwrap();
        sim.world_mut().set_owner(unit, Some(pawn)).unwrap();
    }
    let all = predicted(&mut sim);
    assert!(all.len() == MAX_PREDICTED && all.contains(&pawn) && sim.server().clients().count() == 1);
}

#[test]
fn a_followed_component_takes_the_servers_values_with_no_rollback() {
    let (mut sim, mut game, client, pawn) = start(slow());
    let health = sim.client_mut(client).world_mut().register::<Health>().unwrap();
    sim.client_mut(client).follow(health);
    for points in (0..50).rev() {
        sim.world_mut().set(pawn, Health(points)).unwrap();
        sim.play(&mut game, 1);
    }
    sim.play(&mut game, 5);
    assert_eq!((sim.client(client).world().get(pawn), game.rollbacks.len()), (Ok(Health(0)), 0));
}

#[test]
fn a_difference_within_the_tolerance_stands_and_one_beyond_it_is_corrected() {
    let (mut sim, mut game, client, pawn) = start(slow());
    sim.client_mut(client).set_tolerance(Body::X, 0.1).unwrap();
    assert!(sim.client_mut(client).set_tolerance(Body::X, f64::NAN).unwrap_err().to_string().contains("Body.x"));
    for (truth, shown, rollbacks) in [(0.09, 0.0, 0), (0.12, 0.12, 1)] {
        sim.world_mut().set(pawn, Body { x: truth }).unwrap();
        sim.play(&mut game, 20);
        assert_eq!((x(sim.client(client).world(), pawn), game.rollbacks.len()), (shown, rollbacks));
    }
}

#[test]
fn events_tell_of_each_predicted_change_once_and_a_replay_only_of_what_it_changed() {
    let (mut sim, mut game, client, pawn) = start(slow());
    sim.client_mut(client).world_mut().watch::<Body>();
    game.tap(RIGHT);
    sim.world_mut().set(pawn, Health(1)).unwrap();
    sim.play(&mut game, 20);
    sim.world_mut().set(pawn, Body { x: 9.0 }).unwrap();
    sim.play(&mut game, 20);
    let world = sim.client(client).world();
    let change = |event: &ClientEvent| {
        if let ClientEvent::World(event) = event { WorldEvent::change(event, world, Body::X) } else { None }
    };
    assert_eq!(sim.events(client).iter().filter_map(change).collect::<Vec<_>>(), [(0.0, 1.0), (1.0, 9.0)]);
    assert_eq!(game.rollbacks.len(), 2);
}

/// A game with a step of its own, and with local state: the sum of all its inputs.
struct Custom<F> {
    step: F,
    sum: f32,
    history: History<f32>,
    arena: Arena,
}

impl<F: FnMut(&mut statecast::World, &Step, &Move) -> Result<(), Error>> Custom<F> {
    fn new(step: F) -> Custom<F> {
        Custom { step, sum: 0.0, history: History::default(), arena: Arena::new() }
    }
}

impl<F: FnMut(&mut statecast::World, &Step, &Move) -> Result<(), Error>> Game for Custom<F> {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        server.inputs::<Move>()?.iter().try_for_each(|(step, input)| (self.step)(server.world_mut(), step, input))
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        if !step.is_replay {
            client.set_input(&(self.arena.script)(step.tick.get()))?;
        }
        let input: Move = client.input()?;
        self.sum += input.speed;
        self.history.save(client, self.sum);
        (self.step)(client.world_mut(), step, &input)
    }

    fn roll_back(&mut self, client: &mut Client, to: Tick, cause: Cause) -> Result<(), Error> {
        self.sum = self.history.restore(to).copied().unwrap_or(self.sum);
        self.arena.roll_back(client, to, cause)
    }
}

#[test]
fn local_state_that_joins_the_rollback_counts_each_input_once() {
    let (mut sim, _, client, pawn) = start(poor());
    let mut game = Custom::new(|world, step, input| play(world, step, input, 0).map(drop));
    sim.play(&mut game, 20);
    let first = sim.client(client).predicted_tick().unwrap();
    game.arena.press(RIGHT);
    for points in 0..200 {
        sim.world_mut().set(pawn, Health(points)).unwrap();
        sim.play(&mut game, 1);
    }
    assert!(game.arena.rollbacks.len() > 150 && game.history.len() < 16);
    assert_eq!(game.sum, (sim.client(client).predicted_tick().unwrap().get() - first.get()) as f32);
}

#[test]
fn collections_roll_back_and_fields_that_the_owner_is_not_sent_are_never_a_mismatch() {
    #[derive(Replicate, Default, Debug, PartialEq)]
    struct Diary {
        days: Vec<u32>,
        #[net(to = all_but_owner)]
        count: u32,
        #[net(to = server)]
        secret: u32,
        bell: statecast::Trigger,
    }
    let (mut sim, mut arena, client, pawn) = start(slow());
    sim.world_mut().insert(pawn, Diary::default()).unwrap();
    sim.play(&mut arena, 30);
    let mut game = Custom::new(|world, step, input| {
        let write = |diary: &mut Diary| {
            diary.days.insert(diary.days.len() / 2, step.tick.get() as u32);
            (diary.count, diary.secret) = (diary.count + 1, diary.secret + 1);
            diary.bell.fire();
        };
        if input.fire { world.update(pawn, write) } else { Ok(()) }
    });
    game.arena.press(FIRE);
    sim.play(&mut game, 20);
    sim.world_mut().update(pawn, |diary: &mut Diary| diary.days.retain(|day| day % 2 == 0)).unwrap();
    sim.play(&mut game, 20);
    game.arena.press(STILL);
    sim.play(&mut game, 20);
    let diary: Diary = sim.world().get(pawn).unwrap();
    let rung = sim.events(client).iter().map(|event| match event {
        ClientEvent::World(WorldEvent::Triggered { times, .. }) => *times,
        _ => 0,
    });
    assert_eq!((rung.sum::<u32>(), game.arena.rollbacks.len()), (diary.count, 1));
    assert_eq!(sim.client(client).world().get(pawn), Ok(diary));
}

#[test]
fn d18_a_reported_position_is_taken_within_four_units_and_forces_a_resync_beyond() {
    #[derive(Replicate, Default)]
    struct Report(#[net(precision = 0.01)] f32);

    struct Trusting(f32);

    impl Game for Trusting {
        fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
            for (step, Report(reported)) in server.inputs()? {
                let is_near = (reported - x(server.world(), step.pawn)).abs() <= 4.0;
                if let Some(pawn) = step.pawn.filter(|_| is_near && !step.is_missing) {
                    server.world_mut().set(pawn, Body { x: reported })?;
                }
            }
            Ok(())
        }

        fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
            let Some(pawn) = step.pawn.filter(|_| !step.is_replay) else { return Ok(()) };
            let x = x(client.world(), pawn) + std::mem::take(&mut self.0);
            client.world_mut().set(pawn, Body { x }).and(client.set_input(&Report(x)))
        }
    }
    let mut sim = empty(ServerSettings::default(), 1);
    sim.server_mut().add_input::<Report>().unwrap();
    let (client, pawn) = enter(&mut sim, slow());
    for (stride, place, rollbacks) in [(0.0, 0.0, None), (3.9, 3.9, Some(0)), (4.1, 3.9, Some(1))] {
        let before = sim.client(client).stats().rollbacks;
        sim.play(&mut Trusting(stride), 40);
        assert_eq!([x(sim.world(), pawn), x(sim.client(client).world(), pawn)], [place; 2]);
        assert!(rollbacks.is_none_or(|rollbacks| sim.client(client).stats().rollbacks == before + rollbacks));
    }
}

#[test]
fn entities_that_are_confirmed_on_different_ticks_are_each_corrected() {
    let (mut sim, mut game, client, pawn) = start(poor().loss(0.3).max_datagram(400));
    let units: Vec<_> = (0..200).map(|_| sim.world_mut().spawn(Health(0)).unwrap()).collect();
    units.iter().for_each(|unit| sim.world_mut().set_owner(*unit, Some(pawn)).unwrap());
    for tick in 0..60u32 {
        for (salt, unit) in (1..).zip(&units) {
            sim.world_mut().set(*unit, Health((tick * tick * salt).wrapping_mul(0x9e37_79b9))).unwrap();
        }
        sim.play(&mut game, 1);
    }
    sim.play(&mut game, 60);
    let own = sim.client(client);
    assert!(
        units.iter().all(|unit| own.is_predicted(*unit) && own.world().get::<Health>(*unit) == sim.world().get(*unit))
    );
}

#[test]
fn c7_an_entity_is_not_predicted_while_the_client_has_authority_over_it() {
    let (mut sim, mut game, client, pawn) = start(slow());
    game.press(RIGHT);
    sim.play(&mut game, 10);
    sim.server_mut().set_authority(pawn, Some(client)).unwrap();
    sim.play(&mut game, 10);
    assert!(sim.client(client).has_authority(pawn) && !sim.client(client).is_predicted(pawn));
    let asked = |event: &&statecast::ServerEvent| matches!(event, statecast::ServerEvent::Request(_));
    assert_eq!(sim.server_events().iter().find(asked), None, "a predicted value was sent as a write");
    sim.server_mut().set_authority(pawn, None).unwrap();
    game.press(STILL);
    sim.play(&mut game, 30);
    assert!(sim.client(client).is_predicted(pawn));
    assert_eq!(x(sim.client(client).world(), pawn), x(sim.world(), pawn));
}

#[test]
fn a_disconnect_ends_prediction_and_every_stand_in() {
    let (mut sim, mut game, client, _) = start(LinkSettings::default().delay(ms(200)));
    game.press(FIRE);
    sim.play(&mut game, 6);
    sim.client_mut(client).disconnect("bye");
    sim.play(&mut game, 2);
    assert!(sim.client(client).world().is_empty() && sim.client(client).predicted_tick().is_none());
}
