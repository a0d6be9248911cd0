//! What a client cannot do, and how much it can.

use std::collections::BTreeSet;

use statecast::limits::{ID_LEASE, MAX_LEASES, MAX_OPEN_REQUEST_BYTES, MAX_REQUEST};
use statecast::{Client, ClientSettings, Refusal, RequestKind, ServerSettings};

use crate::support::*;

fn is_over(refusal: &(RequestKind, Refusal), limit: &str) -> bool {
    matches!(&refusal.1, Refusal::OverLimit(text) if text.contains(limit))
}

#[test]
fn c9_a_client_has_at_most_max_requests_open_and_its_writes_wait_for_room() -> Outcome {
    let (mut sim, [holder]) = game_with(ServerSettings::default().max_requests(3), slow(), 1);
    let entity = sim.lend(holder, ball(0));
    for x in 1..=20 {
        sim.at(holder).set(entity, ball(x))?;
        sim.step();
    }
    let extra = sim.at(holder).spawn(ball(0))?;
    assert_says(sim.client_mut(holder).replicate(extra), "max_requests");
    assert_says(sim.client_mut(holder).call(&Kick(entity)), "try again later");
    assert_eq!((sim.accept_all().len(), sim.world().get(entity)), (4, Ok(ball(20))));
    sim.client_mut(holder).replicate(extra).map(drop)
}

#[test]
fn c9_every_held_entity_gets_its_turn_when_there_is_room_for_only_a_few() -> Outcome {
    let (mut sim, [holder]) = game_with(ServerSettings::default().max_requests(4), slow(), 1);
    let balls: Vec<_> = (0..12).map(|_| sim.lend(holder, ball(0))).collect();
    balls.iter().try_for_each(|entity| sim.server_mut().auto_accept(*entity, true))?;
    for x in 1..=60 {
        balls.iter().try_for_each(|entity| sim.at(holder).set(*entity, ball(x)))?;
        sim.step();
    }
    assert!(sim.world().iter::<Ball>().all(|(_, ball)| ball.x > 20));
    Ok(())
}

#[test]
fn c9_a_client_has_at_most_max_client_entities_counting_those_that_wait() -> Outcome {
    let (mut sim, [maker]) = game_with(ServerSettings::default().max_client_entities(2), slow(), 1);
    let made = [(); 3].map(|()| sim.offer(maker, ball(0)));
    assert_eq!(sim.accept_all().len(), 2);
    assert!(matches!(&sim.refusals(maker)[..], [refusal] if is_over(refusal, "max_client_entities")));
    sim.world_mut().despawn(made[0])?;
    sim.offer(maker, ball(0));
    assert_eq!(sim.accept_all().len(), 1);
    Ok(())
}

#[test]
fn c9_requests_past_the_rate_are_refused_and_edits_to_a_large_collection_count_as_many() -> Outcome {
    let (mut sim, [holder]) = game_with(ServerSettings::default().request_rate(50.0), slow(), 1);
    (0..60).for_each(|_| _ = sim.offer(holder, ball(0)));
    assert_eq!(sim.accept_all().len(), 50);
    assert!(
        sim.refusals(holder).len() == 10 && sim.refusals(holder).iter().all(|refusal| is_over(refusal, "request_rate"))
    );

    (0..50).for_each(|_| _ = sim.offer(holder, ball(0)));
    sim.run(15);
    (0..50).for_each(|_| _ = sim.offer(holder, ball(0)));
    let earned = sim.accept_all().len() - 50;
    assert!((24..=25).contains(&earned), "{earned} in half a second");

    let sign = sim.lend(holder, Sign { lines: (0..5000).collect(), ..Sign::default() });
    for line in 0..10 {
        sim.at(holder).list_push(sign, Sign::LINES, line)?;
        sim.step();
    }
    assert_eq!(sim.accept_all().len(), 1);
    assert_eq!(sim.read(holder, sign, Sign::LINES), sim.world().get_field(sign, Sign::LINES)?);
    Ok(())
}

#[test]
fn a_request_past_its_size_is_refused_on_the_client_and_one_at_it_arrives() -> Outcome {
    let (mut sim, [holder]) = game_with(ServerSettings::default().budget(None), slow(), 1);
    // The request and the text count 32 bytes each, its length takes 5, and a new component counts 40.
    let sign = |size: usize| Sign { text: "x".repeat(size - 109), ..Sign::default() };
    let (held, large) = (sim.lend(holder, Sign::default()), sim.at(holder).spawn(sign(MAX_REQUEST + 1))?);
    assert_says(sim.client_mut(holder).replicate(large), "it is 1048577 bytes, and `limits::MAX_REQUEST`");
    sim.at(holder).set(held, sign(MAX_REQUEST + 40 + 1))?;
    sim.run(2);
    assert!(is_over(&sim.refusals(holder)[0], "it is 1048577 bytes, and `limits::MAX_REQUEST`"));
    assert!(sim.read(holder, held, Sign::TEXT).is_empty());

    let mut fitting =
        [MAX_REQUEST, MAX_REQUEST, MAX_REQUEST, MAX_REQUEST / 2].map(|size| sim.offer(holder, sign(size))).to_vec();
    let room = MAX_OPEN_REQUEST_BYTES - 7 * MAX_REQUEST / 2;
    sim.at(holder).set(large, sign(room + 1))?;
    assert_says(sim.client_mut(holder).replicate(large), "MAX_OPEN_REQUEST_BYTES");
    fitting.push(sim.offer(holder, sign(room)));
    // A client uploads a mebibyte a second, and each of these lasts three.
    sim.accept_all();
    sim.accept_all();
    assert!(fitting.iter().all(|entity| sim.world().contains(*entity)));
    Ok(())
}

#[test]
fn c7_a_client_cannot_set_links_or_fields_that_are_the_servers() -> Outcome {
    let (mut sim, [holder]) = game(slow());
    let (held, controller) = (sim.lend(holder, Aim::default()), sim.client(holder).controller());
    let [parent, child] = [(); 2].map(|()| sim.at(holder).spawn(ball(0)).unwrap());
    assert_says(sim.at(holder).set_owner(held, controller), "only the server");
    assert_says(sim.at(holder).set_parent(held, Some(parent)), "life and links");
    sim.at(holder).set_parent(child, Some(parent))?;
    [parent, child]
        .into_iter()
        .for_each(|entity| assert_says(sim.client_mut(holder).replicate(entity), "links are the server's"));
    assert_says(sim.client_mut(holder).replicate(held), "not this client's alone");

    sim.server_mut().auto_accept(held, true)?;
    sim.at(holder).set_field(held, Aim::CHEATS, 1)?;
    sim.rest();
    assert_eq!(
        sim.refusals(holder),
        [(RequestKind::Change, Refusal::NotAllowed("Aim.cheats is for the server only".into()))]
    );
    assert_eq!((sim.world().get_field(held, Aim::CHEATS), sim.read(holder, held, Aim::CHEATS)), (Ok(0), 0));
    Ok(())
}

#[test]
fn c5_l8_leased_ids_are_unique_and_renewed_and_one_from_a_forgotten_lease_is_refused() -> Outcome {
    let (mut sim, [maker, other]) = game(slow());
    assert_says(Client::new(ClientSettings::default()).world_mut().spawn(ball(0)), "once it is connected");
    let oldest = sim.at(maker).spawn(())?;
    let mut ids = BTreeSet::from([oldest, sim.at(other).spawn(())?, sim.world_mut().spawn(())?]);
    let mut use_up = |sim: &mut statecast_sim::Sim| {
        let made = std::iter::from_fn(|| sim.at(maker).spawn(()).ok()).collect::<Vec<_>>();
        made.iter().for_each(|entity| sim.at(maker).despawn(*entity).unwrap());
        ids.extend([made[0], made[made.len() - 1]].into_iter().inspect(|id| assert_ne!(*id, oldest)));
        sim.run(40);
        sim.clear_logs();
        made.len() as u64
    };
    assert_eq!(use_up(&mut sim), ID_LEASE - 1);
    (1..MAX_LEASES).for_each(|_| assert_eq!(use_up(&mut sim), ID_LEASE));
    assert_eq!(ids.len(), 3 + 2 * MAX_LEASES);
    let newest = sim.offer(maker, ball(0));
    sim.client_mut(maker).replicate(oldest)?;
    assert_eq!(sim.accept_all().iter().map(|request| request.entity).collect::<Vec<_>>(), [newest]);
    assert!(matches!(&sim.refusals(maker)[..], [(_, Refusal::NotAllowed(text))] if text.contains("not lent")));
    Ok(())
}
