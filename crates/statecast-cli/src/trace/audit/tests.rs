//! Each kind of violation is caused once, with a real server and client, to show that the audit can fail.

use statecast::World;
use statecast_sim::{LinkSettings, Probe, Sim};

use super::*;
use crate::motion;

const TRACE: &str = "tick,entity,x,y,z,yaw\n5,a,1,2,3,0\n6,a,1.5,2,3,0\n7,a,2,2,3,0\n8,b,0,0,0,0\n";

type EditEvents = fn(&mut Vec<ClientEvent>);

struct Watch<'a>(&'a mut Audit, &'a Player<'a>, EditEvents);

impl Probe for Watch<'_> {
    fn handled(&mut self, id: ClientId, client: &Client, events: &[ClientEvent]) {
        let mut events = events.to_vec();
        self.2(&mut events);
        self.0.check(self.1, id, client, &events);
    }
}

/// Plays the trace. `meddle` runs between each step's writes and its tick, with the entity of that step.
fn audit(mut meddle: impl FnMut(&mut Sim, u64, EntityId), edit: EditEvents) -> Findings {
    let motion = motion::parse(TRACE.as_bytes()).unwrap();
    let mut sim = Sim::new(1);
    sim.world_mut().register::<Body>().unwrap();
    let client = sim.join(LinkSettings::default());
    sim.settle();
    let (mut audit, mut player) = (Audit::default(), Player::new(&motion, sim.server()));
    for step in 0..motion.steps() {
        player.play(sim.server_mut()).unwrap();
        meddle(&mut sim, step, player.present().next().unwrap());
        sim.step_with(&mut Watch(&mut audit, &player, edit));
    }
    audit.check_end(&player, client);
    audit.findings
}

fn meddle_at(when: u64, meddle: impl Fn(&mut World, EntityId)) -> Findings {
    let meddle = |sim: &mut Sim, step, entity| {
        if step == when {
            meddle(sim.world_mut(), entity);
        }
    };
    audit(meddle, |_| {})
}

#[track_caller]
fn assert_found(findings: Findings, words: &str) {
    assert!(findings.violations > 0 && findings.examples[0].contains(words), "{findings:?}");
}

#[test]
fn a_faithful_run_has_no_violation() {
    let findings = audit(|_, _, _| {}, |_| {});
    assert_eq!((findings.violations, findings.states_checked), (0, 4), "{findings:?}");
}

#[test]
fn c2_one_step_of_error_in_any_field_for_one_tick_is_a_violation() {
    let errors: [fn(&mut Body); 4] = [
        |body| body.position[0] += 0.01,
        |body| body.position[1] -= 0.01,
        |body| body.position[2] += 0.01,
        |body| body.yaw -= 0.006,
    ];
    for error in errors {
        let findings = meddle_at(1, |world, entity| {
            world.update(entity, error).unwrap();
        });
        assert_eq!(findings.violations, 1);
        assert_found(findings, "client 1: entity \"a\" at tick 6 is at");
    }
}

#[test]
fn c2_the_right_values_of_another_tick_are_a_violation() {
    let findings = meddle_at(2, |world, entity| {
        world.update(entity, |body: &mut Body| body.position[0] = 1.5).unwrap();
    });
    assert_found(findings, "at tick 7 is at [1.50, 2.00, 3.00]");
}

#[test]
fn c1_an_entity_that_the_trace_lacks_is_a_violation() {
    let findings = meddle_at(1, |world, _| {
        world.spawn(Body::default()).unwrap();
    });
    assert_found(findings, "never appeared");
}

#[test]
fn c1_a_client_that_stays_behind_is_a_violation() {
    let cut = |sim: &mut Sim, step, _| {
        if step == 2 {
            let client = sim.clients().next().unwrap();
            sim.set_link(client, LinkSettings::default().loss(1.0));
        }
    };
    assert_found(audit(cut, |_| {}), "never reached the state of the last tick, 8");
}

#[test]
fn c4_a_missing_or_repeated_event_is_a_violation() {
    fn is_disappearance(event: &ClientEvent) -> bool {
        matches!(event, ClientEvent::World(WorldEvent::Disappeared { .. }))
    }
    let cases: [(EditEvents, &str); 4] = [
        (|events| events.clear(), "never appeared"),
        (|events| events.extend(events.clone()), "appeared twice"),
        (|events| events.retain(|event| !is_disappearance(event)), "went with no event"),
        (|events| events.extend(events.clone().into_iter().filter(is_disappearance)), "without having appeared"),
    ];
    for (edit, words) in cases {
        assert_found(audit(|_, _, _| {}, edit), words);
    }
}
