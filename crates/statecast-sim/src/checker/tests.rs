//! Each check can fail: a real packet's outcome is accepted as it is, and refused once it has been spoilt.

use statecast::{ClientEvent as Event, Departure, Replicate, Value, Visibility, WorldEvent as World};

use super::replica::Held;
use super::*;
use crate::{LinkSettings, Sim};

#[derive(Replicate, Clone, Default)]
struct Chest {
    gold: u8,
    items: Vec<u16>,
    #[net(to = owner)]
    code: u8,
    #[net(to = first_send)]
    maker: u8,
    key: Option<EntityId>,
}

/// The last step of a story, not yet checked. In it `chest` and `other` change, `old` and its child are despawned,
/// and `new` arrives with a child.
#[derive(Clone)]
struct Case {
    checker: Checker,
    client: ClientId,
    before: Replica,
    after: Replica,
    events: Vec<Event>,
    chest: EntityId,
    other: EntityId,
    old: EntityId,
    new: EntityId,
    hidden: EntityId,
}

impl Case {
    fn new() -> Case {
        let mut sim = Sim::new(1);
        let (mut witness, client) = (Witness::new(sim.server()), sim.add_client(LinkSettings::default()));
        sim.client_mut(client).world_mut().watch::<Chest>();
        let full = Chest { gold: 1, items: vec![1, 2], code: 42, maker: 7, key: None };
        let [chest, other, old, old_child, hidden] = [(); 5].map(|()| sim.world_mut().spawn(full.clone()).unwrap());
        sim.world_mut().set_parent(old_child, Some(old)).unwrap();
        sim.server_mut().set_visibility(hidden, Visibility::Hidden).unwrap();
        let mut step = |sim: &mut Sim, checks: bool| {
            sim.step();
            witness.record(sim.server(), |_| true);
            let events = sim.take_events(client);
            checks.then(|| witness.checker.check(client, sim.client(client), &events, None).unwrap());
            events
        };
        (0..8).for_each(|_| drop(step(&mut sim, true)));

        let (before, world) = (Replica::read(sim.client(client), &[]), sim.world_mut());
        let [new, new_child] = [(); 2].map(|()| world.spawn(full.clone()).unwrap());
        world.set_parent(new_child, Some(new)).unwrap();
        world.despawn(old).unwrap();
        world.set(chest, Chest { gold: 2, items: vec![1, 2, 3], key: Some(new), ..full }).unwrap();
        world.set_field(other, Chest::GOLD, 9).unwrap();
        let events = step(&mut sim, false);
        let after = Replica::read(sim.client(client), &events);
        Case { checker: witness.checker, client, before, after, events, chest, other, old, new, hidden }
    }

    fn check(mut self) -> Verdict {
        self.checker.check_replica(self.client, self.after, &self.events, None)
    }

    #[track_caller]
    fn fails(self, promise: Promise, words: &str) -> Violation {
        let violation = self.check().expect_err("the checker accepted it");
        assert!(violation.promise == promise && violation.text.contains(words), "{violation}");
        violation
    }

    fn held(&mut self, entity: EntityId) -> &mut Held {
        self.after.entities.get_mut(&entity).unwrap()
    }

    fn value(&mut self, entity: EntityId, index: usize) -> &mut Value {
        &mut self.held(entity).state.parts[0].cells[index].value
    }

    fn find(&self, test: impl Fn(&World) -> bool) -> usize {
        self.events.iter().position(|event| matches!(event, Event::World(event) if test(event))).unwrap()
    }

    fn without(mut self, test: impl Fn(&World) -> bool) -> Case {
        self.events.remove(self.find(test));
        self
    }

    /// As if the packet had not touched that entity.
    fn missing(mut self, entity: EntityId) -> Case {
        self.events.retain(|event| !matches!(event, Event::World(event) if event.entity() == entity));
        self.after.entities.remove(&entity);
        self.after.entities.extend(self.before.entities.get(&entity).map(|held| (entity, held.clone())));
        self
    }
}

#[test]
fn the_unspoilt_packet_passes() {
    assert_eq!(Case::new().check(), Ok(()));
}

#[test]
fn c2_a_wrong_value_names_the_client_entity_field_and_tick() {
    let mut case = Case::new();
    *case.value(case.new, 0) = 5.into();
    let expected = format!(
        "C2 Never torn, client 1, entity {}, field `Chest.gold`, tick 9: it reads Int(5), and the server had Int(1)",
        case.new
    );
    assert_eq!(case.check().unwrap_err().to_string(), expected);
}

#[test]
fn c2_a_wrong_link_component_or_first_value_is_caught() {
    let mut case = Case::new();
    case.held(case.new).state.owner = Some(case.chest);
    case.fails(Promise::NeverTorn, "its owner is");
    let mut case = Case::new();
    case.held(case.new).state.parts.clear();
    case.fails(Promise::NeverTorn, "it lacks `Chest`");
    let mut case = Case::new();
    *case.value(case.new, 3) = 0.into();
    case.fails(Promise::NeverTorn, "its first value is");
}

#[test]
fn c2_a_tick_that_goes_back_or_runs_ahead_is_caught() {
    for (tick, words) in [(1, "went back"), (10, "yet to come")] {
        let mut case = Case::new();
        case.held(case.chest).confirmed = Tick::new(tick);
        case.fails(Promise::NeverTorn, words);
    }
    let mut case = Case::new();
    case.after.complete = None;
    case.fails(Promise::NeverTorn, "its complete tick went from");
}

#[test]
fn c2_a_complete_tick_with_a_change_missing_is_caught() {
    let case = Case::new();
    case.clone().missing(case.other).fails(Promise::NeverTorn, "calls complete");
}

#[test]
fn c2_half_of_a_tie_is_caught() {
    let case = Case::new();
    let mut case = case.clone().missing(case.other);
    case.after.complete = case.before.complete;
    assert_eq!(case.clone().check(), Ok(()));
    let (members, tick) = (vec![case.chest, case.other], Tick::new(9));
    case.checker.ties.push(Tie { members, from: tick, until: tick, withdrawn: BTreeMap::new() });
    case.fails(Promise::NeverTorn, "tied to");
}

#[test]
fn c3_a_hidden_field_or_entity_is_caught() {
    let mut case = Case::new();
    *case.value(case.new, 2) = 42.into();
    assert_eq!(case.fails(Promise::NeverLeaks, "outside the field's audience").field.unwrap(), "Chest.code");

    let mut case = Case::new();
    let at = case.find(|event| matches!(event, World::Appeared { .. }));
    case.events.insert(at, case.events[at].clone());
    let Event::World(World::Appeared { entity, .. }) = &mut case.events[at] else { unreachable!() };
    *entity = case.hidden;
    case.after.entities.insert(case.hidden, case.after.entities[&case.other].clone());
    case.fails(Promise::NeverLeaks, "may not see it");
}

#[test]
fn c4_a_missing_event_is_caught() {
    let without = |test: fn(&World) -> bool, words| Case::new().without(test).fails(Promise::WholeLives, words);
    without(|event| matches!(event, World::Changed { .. }), "its events lead to Int(1)");
    without(|event| matches!(event, World::ItemAdded { .. }), "its events lead to List");
    without(|event| matches!(event, World::Disappeared { .. }), "it is not here, and no event says so");
    let mut case = Case::new();
    case.held(case.chest).owned = true;
    case.fails(Promise::WholeLives, "no event says that `owns` is true");
}

#[test]
fn c4_a_repeated_event_is_caught() {
    let twice = |test: fn(&World) -> bool, words| {
        let mut case = Case::new();
        let at = case.find(test);
        case.events.insert(at, case.events[at].clone());
        case.fails(Promise::WholeLives, words);
    };
    twice(|event| matches!(event, World::Appeared { .. }), "appeared while it was here");
    twice(|event| matches!(event, World::Disappeared { .. }), "disappeared while it was not here");
    twice(|event| matches!(event, World::Changed { .. }), "does not follow from");
}

#[test]
fn c4_events_out_of_order_or_with_a_wrong_reason_are_caught() {
    let mut case = Case::new();
    case.events.rotate_right(1);
    case.fails(Promise::WholeLives, "came after");

    let mut case = Case::new();
    let at = case.find(|event| matches!(event, World::Disappeared { .. }));
    let Event::World(World::Disappeared { reason, .. }) = &mut case.events[at] else { unreachable!() };
    *reason = Departure::Disconnected;
    case.fails(Promise::WholeLives, "it disappeared as Disconnected");
}

#[test]
fn c5_a_child_out_of_turn_or_without_its_parent_is_caught() {
    let swapped = |test: fn(&World) -> bool, words| {
        let mut case = Case::new();
        let at = case.find(test);
        case.events.swap(at, at + 1);
        case.fails(Promise::TrueReferences, words);
    };
    swapped(|event| matches!(event, World::Appeared { .. }), "appeared before its parent");
    swapped(|event| matches!(event, World::Disappeared { .. }), "disappeared after its parent");

    let case = Case::new();
    let mut case = case.clone().missing(case.before.entities[&case.old].children[0]);
    case.after.complete = case.before.complete;
    case.fails(Promise::TrueReferences, "without its parent");
}

#[test]
fn c5_a_reference_that_is_not_resolved_is_caught() {
    let case = Case::new().without(|event| matches!(event, World::Resolved { .. }));
    case.fails(Promise::TrueReferences, "`Resolved` was raised 0 times");
}

#[test]
fn c1_and_c8_a_client_that_stays_behind_is_caught() {
    let Case { mut checker, client, after, events, .. } = Case::new();
    let promise = |checker: &Checker| checker.check_converged(Tick::new(9)).map_err(|violation| violation.promise);
    assert_eq!(promise(&checker), Err(Promise::Converges));
    checker.came_late(client);
    assert_eq!(promise(&checker), Err(Promise::CatchesUp));
    checker.check_replica(client, after, &events, None).unwrap();
    assert_eq!(promise(&checker), Ok(()));
}

#[test]
#[should_panic(expected = "C4 Whole lives, client 1")]
fn a_sim_panics_at_a_violation() {
    let mut sim = Sim::new(1);
    sim.check_contract();
    sim.world_mut().register::<Chest>().unwrap();
    let client = sim.join(LinkSettings::default());
    sim.converge();
    sim.hold(client, crate::Direction::ToClient);
    sim.world_mut().spawn(Chest::default()).unwrap();
    sim.step();
    // Past the simulator, so that the checker misses the packet's events.
    for packet in sim.take_held(client, crate::Direction::ToClient) {
        sim.client_mut(client).handle_datagram(&packet);
        while sim.client_mut(client).poll_event().is_some() {}
    }
    sim.step();
}
