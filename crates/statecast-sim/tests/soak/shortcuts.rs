//! Six ways to simplify the protocol that look right and are not. Each test fails in a core that takes its shortcut.

use statecast::Visibility;
use statecast_sim::Direction::{ToClient, ToServer};

use crate::story::{Pair, outcome, set, start, step_unheard};

/// Shortcut 1: choosing fields by comparing them with the baseline's values.
#[test]
fn c2_a_field_that_returns_to_its_acknowledged_value_is_sent_again() {
    let (mut sim, client, entity) = start(Pair::default());
    sim.hold(client, ToServer);
    set(&mut sim, entity, 1, 0);
    sim.step();
    set(&mut sim, entity, 0, 0);
    sim.step();
    assert_eq!(outcome(&mut sim, client, entity), Some(Pair { x: 0, y: 0 }));
}

/// Shortcut 2: sending only the changes since the last send.
#[test]
fn c2_a_record_carries_the_change_of_a_lost_one() {
    let (mut sim, client, entity) = start(Pair::default());
    set(&mut sim, entity, 1, 0);
    step_unheard(&mut sim, client);
    set(&mut sim, entity, 1, 1);
    sim.step();
    assert_eq!(sim.client(client).world().get(entity), Ok(Pair { x: 1, y: 1 }));
}

/// Shortcut 3: counting an acknowledgement from before the entity last came into view.
#[test]
fn c8_an_acknowledgement_from_an_earlier_stay_in_view_does_not_count() {
    let (mut sim, client, entity) = start(Pair::default());
    sim.hold(client, ToServer);
    set(&mut sim, entity, 1, 0);
    sim.step();
    sim.server_mut().set_visibility(entity, Visibility::Hidden).unwrap();
    sim.step();
    sim.server_mut().set_visibility(entity, Visibility::Always).unwrap();
    step_unheard(&mut sim, client);
    assert_eq!(outcome(&mut sim, client, entity), Some(Pair { x: 1, y: 0 }));
}

/// Shortcut 4: acknowledging a late record without storing it.
#[test]
fn c1_a_record_that_comes_too_late_to_use_is_not_acknowledged() {
    let (mut sim, client, entity) = start(Pair::default());
    sim.hold(client, ToServer);
    set(&mut sim, entity, 1, 0);
    let late = step_unheard(&mut sim, client);
    sim.world_mut().spawn(()).unwrap();
    sim.step();
    // The acknowledgement that tells of the gap is lost.
    sim.take_held(client, ToServer);
    late.iter().for_each(|packet| sim.deliver(client, ToClient, packet));
    assert_eq!(outcome(&mut sim, client, entity), Some(Pair { x: 1, y: 0 }));
}

/// Shortcut 5: calling a tick complete while an older packet is unresolved.
#[test]
fn c2_no_tick_is_complete_while_an_older_packet_is_missing() {
    let (mut sim, client, entity) = start(Pair::default());
    let lost = Some(sim.server().current_tick());
    set(&mut sim, entity, 1, 0);
    step_unheard(&mut sim, client);
    sim.world_mut().spawn(()).unwrap();
    sim.step();
    assert!(sim.client(client).complete_tick() < lost);
}

/// Shortcut 5 again: calling a tick complete while a record was held back.
#[test]
fn c2_no_tick_is_complete_while_a_record_is_held_back() {
    let (mut sim, client, entity) = start(Pair::default());
    let held = Some(sim.server().current_tick());
    sim.server_mut().set_send_rate(entity, Some(0.1)).unwrap();
    set(&mut sim, entity, 1, 0);
    let other = sim.world_mut().spawn(()).unwrap();
    sim.step();
    assert!(sim.client(client).world().contains(other) && sim.client(client).complete_tick() < held);
}

/// Shortcut 6: repairing a lost record without testing visibility again.
#[test]
fn c3_a_lost_record_is_not_repaired_once_its_entity_is_hidden() {
    let (mut sim, client, entity) = start(Pair::default());
    set(&mut sim, entity, 1, 0);
    step_unheard(&mut sim, client);
    sim.server_mut().set_visibility(entity, Visibility::Hidden).unwrap();
    set(&mut sim, entity, 1, 99);
    assert_eq!(outcome(&mut sim, client, entity), None);
}
