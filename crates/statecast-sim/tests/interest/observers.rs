//! What an observer hears of a server, and the server's own count of where bytes go.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use statecast::{Observer, Refusal, Replicate, ServerEvent, Stats, To, Traffic, Viewpoint, Visibility};
use statecast_sim::{Direction, Sim};

use crate::support::*;

#[derive(Clone, Default)]
struct Tool {
    is_counting: Arc<AtomicBool>,
    events: Arc<Mutex<Vec<ServerEvent>>>,
}

impl Observer for Tool {
    fn event(&mut self, event: &ServerEvent) {
        self.events.lock().unwrap().push(event.clone());
    }

    fn wants_traffic(&self) -> bool {
        self.is_counting.load(Ordering::Relaxed)
    }
}

fn observe(sim: &mut Sim, is_counting: bool) -> Tool {
    let tool = Tool { is_counting: Arc::new(is_counting.into()), ..Tool::default() };
    sim.server_mut().observe(tool.clone());
    tool
}

#[derive(Replicate, Clone, Default)]
struct Book {
    text: String,
    marks: Vec<u32>,
}

#[test]
fn the_server_counts_each_part_of_a_clients_traffic_as_the_client_does_when_nothing_is_lost() -> Outcome {
    let mut sim = Sim::new(1);
    observe(&mut sim, true);
    let clients = [(); 3].map(|()| sim.join(clean()));
    let things: Vec<_> = (0..150).map(|_| sim.spawn((Body::default(), Chest::default(), Book::default()))).collect();
    sim.give(things[0], clients[0]);
    for step in 0..40 {
        for (index, &thing) in (0..).zip(&things).filter(|(index, _)| noise(step * 200 + index).is_multiple_of(3)) {
            sim.write(thing, Body::POSITION, [f64::from(noise(step + index) % 1000), 0.0, 1.0]);
        }
        sim.write(things[0], Chest::GOLD, noise(step));
        sim.world_mut().force(things[1], Chest::LABEL)?;
        sim.world_mut().update(things[2], |book: &mut Book| book.marks.push(noise(step)))?;
        // Some of these are too large for a datagram.
        sim.write(things[3], Book::TEXT, "a".repeat(if step % 10 == 0 { 5000 } else { step as usize }));
        let visibility = if step % 8 < 4 { Visibility::Hidden } else { Visibility::Always };
        sim.server_mut().set_visibility(things[4], visibility)?;
        sim.server_mut().call(To::All, &News(step as u32))?;
        sim.step();
    }
    sim.settle();

    let parts = |it: &Traffic| (it.total, it.ids, it.masks, it.spawns, it.messages, it.fields().collect::<Vec<_>>());
    for client in clients {
        assert_eq!(parts(sim.server().traffic(client).unwrap()), parts(sim.client(client).traffic()));
    }
    let fields = clients.map(|client| sim.server().traffic(client).unwrap().fields().count());
    assert_eq!(fields, [5, 4, 4], "only the owner is sent the gold");
    Ok(())
}

#[test]
fn calls_are_counted_by_name_and_direction_and_only_while_an_observer_wants_it() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let tool = observe(&mut sim, false);
    sim.server_mut().call(To::All, &News(1))?;
    sim.settle();
    assert_eq!((sim.server().traffic(ann), sim.server().call_traffic(ann).count()), (None, 0));

    tool.is_counting.store(true, Ordering::Relaxed);
    sim.server_mut().call(To::All, &News(2))?;
    sim.client_mut(ann).call(&Use(1))?;
    sim.client_mut(ann).call(&Use(2))?;
    sim.settle();
    let calls = |sim: &Sim, client| -> Vec<_> {
        let all = sim.server().call_traffic(client);
        all.map(|(def, it)| (def.name.to_string(), it.sent, it.bytes_sent > 0, it.received, it.bytes_received > 0))
            .collect()
    };
    let news = ("News".to_string(), 1, true, 0, false);
    assert_eq!(calls(&sim, ann), [("Use".to_string(), 0, false, 2, true), news.clone()]);
    assert_eq!(calls(&sim, bob), [news]);

    tool.is_counting.store(false, Ordering::Relaxed);
    sim.step();
    assert_eq!((sim.server().traffic(ann), calls(&sim, ann)), (None, vec![]));
    Ok(())
}

#[test]
fn an_observer_hears_every_event_that_the_game_does_and_the_games_own_refusals() -> Outcome {
    let (mut sim, [ann]) = game();
    let tool = observe(&mut sim, false);
    let chest = sim.spawn(Chest::default());
    sim.settle();
    sim.client_mut(ann).call_on(chest, &Use(1))?;
    sim.client_mut(ann).request_authority(chest)?;
    sim.run_until(|sim| matches!(sim.server_events().last(), Some(ServerEvent::Request(_))));
    assert!(sim.server_events().iter().any(|event| matches!(event, ServerEvent::CallDropped(_))));
    assert_eq!(*tool.events.lock().unwrap(), sim.server_events());

    let Some(ServerEvent::Request(request)) = sim.take_server_events().pop() else { unreachable!() };
    sim.server_mut().refuse(request.id, "it is locked")?;
    sim.settle();
    let Some(ServerEvent::Refused(refused)) = tool.events.lock().unwrap().pop() else { panic!("not told") };
    assert_eq!(refused.reason, Refusal::Declined("it is locked".into()));
    assert_eq!(sim.server_events(), []);
    Ok(())
}

#[test]
fn an_entity_is_acknowledged_only_once_the_client_has_it_and_while_it_sees_it() -> Outcome {
    let (mut sim, [ann]) = game();
    sim.server_mut().set_viewpoints(ann, &[Viewpoint::at([1.0, 2.0, 3.0]).radius(10.0)])?;
    sim.hold(ann, Direction::ToClient);
    let (near, far) = (sim.place([2.0, 2.0, 3.0]), sim.place([50.0, 0.0, 0.0]));
    let spawned = sim.server().current_tick();
    sim.run(3);
    assert!(sim.server().sees(ann, near));
    assert_eq!(sim.server().acknowledged(ann, near), None);

    sim.release(ann, Direction::ToClient);
    sim.run(5);
    assert!(sim.server().acknowledged(ann, near) >= Some(spawned));
    assert_eq!(sim.server().acknowledged(ann, far), None);
    assert_eq!(sim.server().position(far), Some([50.0, 0.0, 0.0]));
    assert_eq!(sim.server().view_ranges(ann).collect::<Vec<_>>(), [([1.0, 2.0, 3.0], 10.0)]);
    Ok(())
}

#[test]
fn the_total_stats_keep_what_a_client_that_left_was_sent() {
    let (mut sim, [ann, bob]) = game();
    let sent = |stats: Option<Stats>| stats.unwrap().bytes_sent;
    let (to_ann, to_bob) = (sent(sim.server().stats(ann)), sent(sim.server().stats(bob)));
    assert_eq!(sim.server().total_stats().bytes_sent, to_ann + to_bob);
    sim.server_mut().kick(ann, "bye");
    sim.run(5);
    assert!(sim.server().total_stats().bytes_sent > to_ann + sent(sim.server().stats(bob)));
}
