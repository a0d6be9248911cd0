//! Random worlds reach what they claim to, and notice a server that differs from the model.

use std::collections::BTreeSet;

use statecast::{CallDef, ClientId, DynamicCall, EntityId, Route, To, Type, Value, Visibility};

use super::ledger::{Addressee, Made};
use super::model::Handle;
use super::traffic::Meter;
use super::*;

#[test]
fn sixty_seeds_make_every_move_and_both_reruns() {
    let made: BTreeSet<&str> = (0..60).flat_map(|seed| RandomWorld::new(seed).run().moves.into_keys()).collect();
    let all = moves::MOVES.iter().map(|it| it.0).chain([
        "a second run",
        "bind an object",
        "a run with other secrets",
        "read a shown value",
        "run a step",
    ]);
    assert_eq!(made, all.collect());
}

#[test]
fn sixty_seeds_have_every_field_type_and_audience() {
    let mut seen = BTreeSet::new();
    for seed in 0..60 {
        let mut game = Game::new(seed, Run::First, false);
        moves::set_up(&mut game);
        let text: String = game.model.fields.values().map(|def| format!("{:?} {:?} ", def.ty, def.audience)).collect();
        seen.extend(text.split(|it: char| !it.is_alphabetic()).map(str::to_owned));
    }
    let all = "Bool Int Half Single Double Stepped Angle Quaternion Array Option Struct Enum Text Bytes NameHash Entity \
        Trigger Dynamic Custom List Set Map Everyone Owner AllButOwner FirstSend FirstSendThenOwner Group Clients Server";
    assert_eq!(Vec::from_iter(all.split(' ').filter(|name| !seen.contains(*name))), [""; 0]);
}

/// A settled game, in which the test acts behind the model's back.
struct Table {
    game: Game<'static>,
    client: ClientId,
    handle: Handle,
    entity: EntityId,
}

impl Table {
    fn new() -> Table {
        let mut game = Game::new(1, Run::First, false);
        moves::set_up(&mut game);
        let entity = game.sim.world_mut().spawn(definitions::Body::default()).unwrap();
        let handle = game.model.spawn(entity, None);
        game.model.insert(handle, *game.model.components.keys().next().unwrap(), &[]);
        game.sim.world_mut().add_call(Table::def()).unwrap();
        game.calm().unwrap();
        Table { client: game.recording.observer.unwrap(), game, handle, entity }
    }

    fn def() -> CallDef {
        CallDef::new("", "ping", Route::Clients).arg("serial", Type::int(0..=9))
    }

    /// Sends one serial number, and notes another as sent to `noted`.
    fn call(&mut self, sent: u8, noted: Vec<ClientId>) {
        let args = |serial: u8| Value::record([("serial", serial.into())]);
        let id = self
            .game
            .sim
            .server_mut()
            .call(To::Client(self.client), &DynamicCall::new("", "ping", args(sent)))
            .unwrap();
        let (calls, tick, to) = (&mut self.game.judge.ledger.calls, self.game.model.now, Addressee::Named(noted));
        let (args, fates) = (args(calls.len() as u8), BTreeMap::new());
        calls.push(Made {
            def: Table::def(),
            id,
            from: None,
            on: None,
            args,
            tick,
            to,
            names: vec![self.handle],
            fates,
        });
    }

    #[track_caller]
    fn fails(mut self, promise: Promise, words: &str) {
        let violation = self.game.calm().expect_err("the game noticed nothing");
        assert!(violation.promise == promise && violation.text.contains(words), "{violation}");
    }
}

#[test]
fn a_write_that_the_model_does_not_have_is_caught() {
    let mut table = Table::new();
    table.game.sim.world_mut().set_field(table.entity, definitions::Body::YAW, 1.0).unwrap();
    table.fails(Promise::NeverTorn, "the server had");
}

#[test]
fn a_write_that_the_server_loses_is_caught() {
    let mut table = Table::new();
    table.game.model.set_owner(table.handle, Some(table.game.model.viewers[&table.client].controller));
    table.game.sim.hold(table.client, crate::Direction::ToClient);
    assert!(table.game.step().is_err());
}

#[test]
fn c3_an_entity_that_the_model_hides_is_caught() {
    let mut table = Table::new();
    table.game.model[table.handle].visibility = Visibility::Hidden;
    table.fails(Promise::NeverLeaks, "may not see it");
}

#[test]
fn c4_a_forced_change_that_is_lost_or_made_up_is_caught() {
    let mut table = Table::new();
    table.game.model.force(table.handle, *table.game.model.fields.keys().next().unwrap());
    table.fails(Promise::WholeLives, "forced 1 times, and events tell of 0");
    let mut table = Table::new();
    table.game.sim.world_mut().force(table.entity, definitions::Body::YAW).unwrap();
    table.fails(Promise::WholeLives, "forced 0 times, and events tell of 1");
}

#[test]
fn c6_calls_that_run_twice_out_of_order_or_before_their_state_are_caught() {
    for (sent, words) in [(&[0, 0][..], "ran twice"), (&[1, 0], "ran after call"), (&[0], "before the state")] {
        let mut table = Table::new();
        // The calls do not really name the entity, so they wait for it only if it is sent anyway.
        if sent.len() == 1 {
            table.game.model.write(table.handle, *table.game.model.fields.keys().next().unwrap(), &[1.0; 3].into());
            table.game.sim.world_mut().set_field(table.entity, definitions::Body::POSITION, [1.0; 3]).unwrap();
            table.game.sim.server_mut().set_send_rate(table.entity, Some(0.1)).unwrap();
        }
        sent.iter().for_each(|serial| table.call(*serial, vec![table.client]));
        if sent.len() > 1 {
            table.game.judge.ledger.calls.iter_mut().for_each(|call| call.names.clear());
        }
        table.fails(Promise::Calls, words);
    }
}

#[test]
fn c6_a_call_that_vanishes_is_caught() {
    let mut table = Table::new();
    table.call(0, vec![table.client]);
    let call = &mut table.game.judge.ledger.calls[0];
    call.names.clear();
    call.fates.insert(None, Default::default());
    table.fails(Promise::Calls, "has no outcome");
}

#[test]
fn c6_only_an_owner_or_a_viewer_of_an_open_call_has_the_right() {
    let Table { mut game, client, handle, entity } = Table::new();
    let rights = |game: &Game| [false, true].map(|is_open| ledger::has_right(&game.model, client, entity, is_open));
    assert_eq!(rights(&game), [false, true]);
    game.model.possess(client, Some(handle));
    assert_eq!(rights(&game), [true, true]);
    game.model.despawn(handle);
    assert_eq!(rights(&game), [false, false]);
}

#[test]
fn c3_a_call_outside_its_audience_is_caught() {
    let mut table = Table::new();
    table.call(0, Vec::new());
    table.fails(Promise::NeverLeaks, "ran outside");
}

#[test]
fn c8_a_change_that_no_checkpoint_has_is_caught() {
    let mut table = Table::new();
    moves::take_checkpoint(&mut table.game);
    let mut missed = table.game.sim.server_mut().track();
    table.game.sim.server_mut().set_priority(table.entity, 2.0).unwrap();
    missed.take(table.game.sim.server());
    table.game.checkpoints.as_mut().unwrap().tracker = missed;
    moves::take_checkpoint(&mut table.game);
    table.fails(Promise::CatchesUp, "the checkpoints missed a change");
}

#[test]
fn l5_an_object_that_misses_a_change_is_caught() {
    let mut table = Table::new();
    let (sim, mut scene) = (&mut table.game.sim, scene::Scene::new(dice::Dice::new(1)));
    let client = sim.join(crate::LinkSettings::default());
    sim.settle();
    scene.read(sim.client(client), sim.events(client)).unwrap();
    (0..40).for_each(|_| _ = scene.play_frame(sim.client(client)).unwrap());
    sim.world_mut().set_field(table.entity, definitions::Body::YAW, 1.0).unwrap();
    sim.settle();
    assert!(scene.play_frame(sim.client(client)).unwrap_err().text.contains("and its object"));
}

#[test]
fn c9_traffic_beyond_the_budget_is_caught() {
    let meter = Meter::new(3000, 30.0, 1, 400);
    let holds = |mut meter: Meter, bytes: &[usize]| bytes.iter().all(|bytes| meter.tick(*bytes).is_ok());
    assert!(holds(meter, &[100; 1000]) && holds(meter, &[600, 0, 0, 0, 0, 0, 600]));
    assert!(!holds(meter, &[101; 1000]) && !holds(meter, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 800]));
}

#[test]
fn c3_a_twin_differs_for_the_observer_once_its_own_fields_are_taken_for_secrets() {
    let mut games = (0..).map(|seed| (seed, Game::new(seed, Run::First, false)));
    let (seed, mut first) = games.find(|game| game.1.profile.has_twin).unwrap();
    first.play().unwrap();
    assert_eq!(RandomWorld::new(seed).rerun(&mut first), Ok(()));
    first.recording.fields.clear();
    let violation = RandomWorld::new(seed).rerun(&mut first).unwrap_err();
    assert_eq!((violation.promise, violation.client), (Promise::NeverLeaks, first.recording.observer));
}

#[test]
fn c11_a_second_run_with_other_bytes_is_caught() {
    let mut games = (0..).map(|seed| (seed, Game::new(seed, Run::First, false)));
    let (seed, mut first) = games.find(|game| game.1.profile.is_repeated).unwrap();
    first.play().unwrap();
    let (tick, client) = (first.model.now, first.recording.observer.unwrap());
    first.recording.tape.add(tick, client, crate::Direction::ToClient, &[vec![1]]);
    assert_eq!(RandomWorld::new(seed).rerun(&mut first).unwrap_err().promise, Promise::Repeatable);
}
