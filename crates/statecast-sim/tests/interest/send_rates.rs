//! How often an entity is sent, and sending it no more.

use statecast::{
    ClientEvent, ClientId, Departure, EntityId, Field, Replicate, Role, ServerSettings, To, Visibility, WorldEvent,
};
use statecast_sim::{Direction, Sim};

use crate::support::*;

#[derive(Replicate, Default)]
#[net(rate = 3)]
struct Weather {
    wind: u32,
}

/// Writes a field on each of 300 ticks, which is ten seconds, and counts the values that the client reads.
fn updates<C: statecast::Component>(sim: &mut Sim, client: ClientId, entity: EntityId, field: Field<C, u32>) -> usize {
    sim.settle();
    let mut values = vec![sim.read(client, entity, field)];
    for tick in 1..=300 {
        sim.write(entity, field, tick);
        sim.step();
        values.push(sim.read(client, entity, field));
    }
    sim.settle();
    assert_eq!(sim.read(client, entity, field), 300, "the last value always arrives");
    values.dedup();
    values.len() - 1
}

#[test]
fn u23_a_send_rate_caps_a_component_or_an_entity() -> Outcome {
    let (mut sim, [ann]) = game();
    let sky = sim.spawn((Chest::default(), Weather::default()));
    assert_eq!(updates(&mut sim, ann, sky, Chest::LABEL), 300);
    assert_eq!(updates(&mut sim, ann, sky, Weather::WIND), 30);
    sim.server_mut().set_send_rate(sky, Some(10.0))?;
    assert_eq!(updates(&mut sim, ann, sky, Chest::LABEL), 100);
    assert_eq!(updates(&mut sim, ann, sky, Weather::WIND), 100);
    sim.server_mut().set_send_rate(sky, None)?;
    assert_eq!(updates(&mut sim, ann, sky, Chest::LABEL), 300);
    Ok(())
}

#[test]
fn c2_a_change_that_a_rate_holds_back_goes_along_with_any_other_to_its_entity() {
    let (mut sim, [ann]) = game();
    let sky = sim.spawn((Chest::default(), Weather::default()));
    sim.settle();
    for tick in 1..=30 {
        sim.write(sky, Weather::WIND, tick);
        sim.write(sky, Chest::LABEL, tick);
        sim.step();
        assert_eq!(sim.read(ann, sky, Weather::WIND), tick);
    }
}

#[test]
fn u23_forcing_an_update_skips_the_wait_once() -> Outcome {
    let (mut sim, [ann]) = game();
    let chest = sim.spawn(Chest::default());
    sim.server_mut().set_send_rate(chest, Some(0.1))?;
    sim.run(5);
    for value in 1..=2 {
        sim.write(chest, Chest::LABEL, value);
        sim.run(30);
        assert_eq!(sim.read(ann, chest, Chest::LABEL), value - 1);
        sim.server_mut().force_update(chest)?;
        sim.step();
        assert_eq!(sim.read(ann, chest, Chest::LABEL), value);
    }
    Ok(())
}

#[test]
fn e8_a_server_can_send_less_often_than_it_ticks_and_loses_no_call_or_joiner() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default().tick_rate(60.0).send_rate(Some(15.0)), clean(), 1);
    let chest = sim.spawn(Chest::default());
    assert_eq!(updates(&mut sim, ann, chest, Chest::LABEL), 75);
    sim.clear_logs();
    for number in 0..60 {
        sim.server_mut().call(To::All, &News(number))?;
        sim.step();
    }
    assert_eq!(sim.sent(ann, Direction::ToClient).len(), 15);
    let late = sim.join(clean());
    sim.settle();
    assert_eq!((sim.ran::<News>(ann).len(), sim.read(late, chest, Chest::LABEL)), (60, 300));
    Ok(())
}

#[test]
fn u24_resting_entities_cost_no_bytes_and_a_write_needs_no_waking() {
    let idle_bytes = |count| {
        let (mut sim, [ann]) = game();
        let chests: Vec<_> = (0..count).map(|_| sim.spawn(Chest::default())).collect();
        sim.run(300);
        sim.clear_logs();
        sim.run(300);
        let bytes = sim.bytes_to(ann);
        sim.write(chests[0], Chest::LABEL, 7);
        sim.step();
        assert_eq!(sim.read(ann, chests[0], Chest::LABEL), 7);
        bytes
    };
    assert_eq!(idle_bytes(5000), idle_bytes(1));
}

#[test]
fn u27_a_torn_off_entity_ends_with_its_last_state_and_becomes_the_clients_own() -> Outcome {
    for seed in 0..20 {
        let (mut sim, [ann]) = game_with(ServerSettings::default(), rough(), seed);
        let (corpse, hat) = (sim.spawn(Chest::default()), sim.spawn(()));
        sim.world_mut().set_parent(hat, Some(corpse))?;
        sim.settle();
        sim.write(corpse, Chest::LABEL, 1);
        sim.server_mut().tear_off(corpse)?;
        sim.write(corpse, Chest::LABEL, 2);
        sim.run(90);
        assert_eq!([corpse, hat].map(|entity| sim.departures(ann, entity)), [[Departure::TornOff]; 2]);
        assert_eq!((sim.read(ann, corpse, Chest::LABEL), sim.client(ann).role(corpse)), (1, Some(Role::Authority)));

        sim.client_mut(ann).world_mut().set_field(corpse, Chest::LABEL, 3)?;
        sim.join(clean());
        assert_eq!(sim.viewers(corpse), [ann], "a late joiner is not sent it");
        assert_eq!(sim.world().get_field(corpse, Chest::LABEL)?, 2);
        sim.world_mut().despawn(corpse)?;
        sim.settle();
        assert_eq!((sim.read(ann, corpse, Chest::LABEL), sim.client(ann).world().parent(hat)), (3, Some(corpse)));
    }
    Ok(())
}

#[test]
fn u27_an_entity_spawned_and_torn_off_in_one_tick_reaches_those_that_may_see_it() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let debris = sim.spawn_as(Visibility::Clients(vec![ann]), Chest { label: 7, gold: 5 });
    sim.server_mut().tear_off(debris)?;
    sim.run(10);
    let events = sim.events(ann);
    assert!(matches!(events[0], ClientEvent::World(WorldEvent::Appeared { .. })), "{events:?}");
    assert_eq!([Chest::LABEL, Chest::GOLD].map(|field| sim.read(ann, debris, field)), [7, 0]);
    assert_eq!((sim.departures(ann, debris), sim.events(bob)), (vec![Departure::TornOff], &[][..]));
    Ok(())
}

#[test]
fn u27_a_torn_off_pawn_is_unpossessed_and_outlives_its_client() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let pawn = sim.spawn(Chest::default());
    sim.server_mut().possess(ann, pawn)?;
    sim.settle();
    sim.server_mut().tear_off(pawn)?;
    sim.run(10);
    assert_eq!((sim.client(ann).pawn(), sim.client(ann).owns(pawn), sim.server().pawn(ann)), (None, false, None));
    sim.server_mut().kick(ann, "bedtime");
    assert_eq!(sim.viewers(pawn), [ann, bob]);
    Ok(())
}

#[test]
fn u23_a_forced_update_goes_first_on_a_tight_budget() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(3000)), clean(), 1);
    let crowd: Vec<_> = (0..500).map(|_| sim.spawn(Chest::default())).collect();
    let alarm = sim.spawn(Chest::default());
    sim.settle();
    for tick in 1..=60 {
        crowd.iter().for_each(|chest| sim.write(*chest, Chest::LABEL, noise(chest.counter() << 32 | tick)));
        if tick == 59 {
            sim.write(alarm, Chest::LABEL, 1);
            sim.server_mut().force_update(alarm)?;
        }
        sim.step();
    }
    assert_eq!(sim.read(ann, alarm, Chest::LABEL), 1);
    Ok(())
}
