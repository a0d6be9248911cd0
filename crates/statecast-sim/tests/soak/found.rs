//! Corners that random worlds reach rarely, as short stories that do not depend on a seed.

use statecast::{Call, ClientEvent, ClientId, DropReason, EntityId, Replicate, Trigger, Value, WorldEvent};
use statecast_sim::{Direction, Sim};

use crate::story::{Pair, start};

#[derive(Replicate, Default)]
struct Gun {
    shot: Trigger,
    #[net(to = owner)]
    click: Trigger,
}

fn fire(sim: &mut Sim, entity: EntityId, field: &str, times: u8) {
    sim.world_mut().set_field(entity, field, Value::from(times)).unwrap();
}

fn firings(sim: &Sim, client: ClientId) -> Vec<u32> {
    let times = |event: &ClientEvent| match event {
        ClientEvent::World(WorldEvent::Triggered { times, .. }) => Some(*times),
        _ => None,
    };
    sim.events(client).iter().filter_map(times).collect()
}

#[test]
fn c4_a_trigger_that_fires_before_its_entity_is_acknowledged_keeps_its_count() {
    let (mut sim, client, _) = start(Gun::default());
    sim.hold(client, Direction::ToServer);
    let gun = sim.world_mut().spawn(Gun::default()).unwrap();
    sim.step();
    fire(&mut sim, gun, "Gun.shot", 3);
    sim.step();
    assert_eq!(firings(&sim, client), [3]);
}

#[test]
fn c3_a_new_owner_hears_of_no_trigger_from_before_its_time() {
    let (mut sim, client, gun) = start((Gun::default(), Pair::default()));
    sim.hold(client, Direction::ToServer);
    fire(&mut sim, gun, "Gun.click", 5);
    sim.world_mut().set(gun, Pair { x: 1, y: 1 }).unwrap();
    sim.step();
    sim.server_mut().possess(client, gun).unwrap();
    sim.step();
    fire(&mut sim, gun, "Gun.click", 2);
    sim.step();
    assert_eq!(firings(&sim, client), [2]);
}

#[test]
fn l13_a_threshold_is_exact_on_integers_that_a_float_cannot_hold() {
    #[derive(Replicate, Default)]
    struct Bank {
        #[net(threshold = 2.5)]
        gold: u64,
    }
    let (mut sim, _, bank) = start(Bank { gold: u64::MAX });
    for (written, read) in [(u64::MAX - 2, u64::MAX), (u64::MAX - 3, u64::MAX - 3)] {
        sim.world_mut().set(bank, Bank { gold: written }).unwrap();
        assert_eq!(sim.world().get_field(bank, Bank::GOLD), Ok(read));
    }
}

#[test]
fn d7_local_values_last_through_a_tear_off() {
    let (mut sim, client, entity) = start(Pair::default());
    sim.world_mut().set_local(entity, Pair::X, 1).unwrap();
    sim.client_mut(client).world_mut().set_local(entity, Pair::X, 2).unwrap();
    sim.server_mut().tear_off(entity).unwrap();
    sim.converge();
    assert_eq!([sim.world(), sim.client(client).world()].map(|world| world.get_field(entity, Pair::X)), [Ok(1), Ok(2)]);
}

#[test]
fn c4_an_entity_that_is_torn_off_and_despawned_in_one_tick_stays_with_its_clients() {
    let (mut sim, client, entity) = start(Pair { x: 1, y: 2 });
    sim.server_mut().tear_off(entity).unwrap();
    sim.world_mut().despawn(entity).unwrap();
    sim.converge();
    assert_eq!(sim.client(client).world().get(entity), Ok(Pair { x: 1, y: 2 }));
}

#[test]
fn c2_a_confirmed_tick_does_not_go_back_when_a_resting_entity_is_torn_off() {
    let (mut sim, client, entity) = start(Pair::default());
    sim.converge();
    let before = sim.client(client).confirmed_tick(entity);
    sim.server_mut().tear_off(entity).unwrap();
    sim.converge();
    assert!(sim.client(client).confirmed_tick(entity) >= before);
}

#[test]
fn c6_a_call_that_waits_for_its_own_clients_reply_fails_when_the_connection_ends() {
    #[derive(Call)]
    #[net(to = owner, reply = bool)]
    struct Ask {}
    let (mut sim, client, _) = start(());
    sim.world_mut().add_call(Ask::definition()).unwrap();
    sim.converge();
    let id = sim.client_mut(client).call(&Ask {}).unwrap();
    sim.client_mut(client).disconnect("bored");
    sim.step();
    let dropped = sim.events(client).iter().filter_map(|event| match event {
        ClientEvent::CallDropped(dropped) => Some((dropped.id, dropped.reason.clone())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(dropped), [(Some(id), DropReason::Disconnected)]);
}

#[test]
fn c2_a_tie_whose_packet_was_lost_still_binds_during_a_resync() {
    let (mut sim, client, chest) = start(Pair { x: 1, y: 0 });
    let varied = (0..3000u32).map(|n| (n * n * 37 % 251) as u8).map(|n| Pair { x: n, y: !n });
    let crowd: Vec<_> = varied.map(|pair| sim.world_mut().spawn(pair).unwrap()).collect();
    let bag = sim.world_mut().spawn(Pair::default()).unwrap();
    sim.converge();
    sim.hold(client, Direction::ToClient);
    let tie = sim.world_mut().tie(&[chest, bag]).unwrap();
    sim.world_mut().set(chest, Pair::default()).unwrap();
    sim.world_mut().set(bag, Pair { x: 1, y: 0 }).unwrap();
    sim.world_mut().untie(tie);
    sim.step();
    sim.take_held(client, Direction::ToClient);
    sim.server_mut().resync(client).unwrap();
    sim.step();
    let datagrams = sim.take_held(client, Direction::ToClient);
    assert!(datagrams.len() > 1, "{} entities fit one datagram", crowd.len());
    for datagram in datagrams {
        sim.deliver(client, Direction::ToClient, &datagram);
        let held = [chest, bag].map(|holder| sim.client(client).world().get_field(holder, Pair::X).unwrap());
        assert_eq!(held[0] + held[1], 1);
    }
}

#[test]
fn c3_a_client_whose_group_changes_while_a_component_is_away_reads_what_it_may_when_that_is_back() {
    #[derive(Replicate, Default)]
    struct Purse {
        #[net(to = group("bank"))]
        coins: u32,
    }
    for (joins, is_one_tick) in [(false, false), (true, false), (false, true), (true, true)] {
        let (mut sim, client, entity) = start(Purse { coins: 700 });
        if !joins {
            sim.server_mut().join_group(client, "bank").unwrap();
        }
        sim.run(10);
        // So that the next update is coded against the purse as it was.
        sim.hold(client, Direction::ToClient);
        let step = |sim: &mut Sim| sim.run((!is_one_tick).into());
        sim.world_mut().remove::<Purse>(entity).unwrap();
        step(&mut sim);
        let server = sim.server_mut();
        if joins { server.join_group(client, "bank") } else { server.leave_group(client, "bank") }.unwrap();
        step(&mut sim);
        sim.world_mut().insert(entity, Purse { coins: 701 }).unwrap();
        sim.take_held(client, Direction::ToClient);
        sim.release(client, Direction::ToClient);
        sim.converge();
        assert_eq!(sim.client(client).world().get::<Purse>(entity).unwrap().coins, if joins { 701 } else { 0 });
    }
}
