//! Read-only copies of another server's entities.

use statecast::{Audience, ClientEvent, Departure, ErrorKind, Refusal, ServerEvent, Visibility};
use statecast_sim::Direction;

use crate::support::*;

#[test]
fn c7_nothing_here_can_change_a_mirror() -> Outcome {
    let ((mut sim, client), mut home) = (game(slow(), 1), server(2));
    let (ball, own) = (home.world_mut().spawn((Ball(1), chest(0)))?, sim.world_mut().spawn(())?);
    sim.server_mut().mirror(&home.snapshot(), None)?;
    sim.converge();

    let world = sim.world_mut();
    let writes = [
        world.set(ball, Ball(2)),
        world.set_many([(ball, Ball(2))]),
        world.assign(ball, &Ball(2)),
        world.update(ball, |chest: &mut Chest| chest.items.clear()),
        world.set_field(ball, Chest::GOLD, 2),
        world.force(ball, Chest::GOLD),
        world.insert(ball, Ball(2)),
        world.remove::<Ball>(ball),
        world.set_parent(ball, Some(own)),
        world.set_parent(own, Some(ball)),
        world.set_owner(ball, Some(own)),
        world.despawn(ball),
    ];
    let server = sim.server_mut();
    let others = [server.set_authority(ball, Some(client)), server.possess(client, ball), server.tear_off(ball)];
    writes.into_iter().chain(others).for_each(|refused| assert_says(refused, "is read-only"));

    sim.client_mut(client).request_authority(ball).and(sim.client_mut(client).request_despawn(ball))?;
    sim.run(30);
    let is_refusal =
        |event: &&ClientEvent| matches!(event, ClientEvent::Refused(it) if matches!(it.reason, Refusal::NotAllowed(_)));
    assert_eq!(sim.events(client).iter().filter(is_refusal).count(), 2);
    assert!(!sim.server_events().iter().any(|event| matches!(event, ServerEvent::Request(_))));
    assert_eq!((sim.world().get(ball)?, sim.world().get(ball)?), (Ball(1), chest(0)));
    Ok(())
}

#[test]
fn c1_a_mirror_follows_its_originals_values_components_links_and_visibility() -> Outcome {
    let ((mut sim, client), mut home) = (game(rough(), 1), server(2));
    let [horse, rider] = [1, 2].map(|x| home.world_mut().spawn(Ball(x)).unwrap());
    home.world_mut().set_parent(horse, Some(rider))?;
    for x in 0..20 {
        home.world_mut().set(horse, Ball(x))?;
        sim.server_mut().mirror(&home.snapshot(), None)?;
        sim.step();
    }
    let world = home.world_mut();
    world.set_parent(horse, None).and(world.set_parent(rider, Some(horse)))?;
    world.remove::<Ball>(rider).and(world.insert(rider, chest(0)))?;
    sim.server_mut().mirror(&home.snapshot(), None)?;
    sim.converge();
    let world = sim.client(client).world();
    assert_eq!((world.get(horse)?, world.get(rider)?, world.has::<Ball>(rider)), (Ball(19), chest(0), false));
    assert_eq!([horse, rider].map(|it| world.parent(it)), [None, Some(horse)]);

    home.set_visibility(rider, Visibility::Hidden)?;
    sim.server_mut().mirror(&home.export(&[rider]), None)?;
    sim.converge();
    assert_eq!(lives(&sim, client, rider), [None, Some(Departure::OutOfView)]);
    Ok(())
}

#[test]
fn c9_a_mirror_that_has_not_changed_costs_nothing_and_one_takes_back_its_send_rate() -> Outcome {
    let bytes = |is_refreshed: bool| {
        let ((mut sim, client), mut home) = (game(slow(), 1), server(2));
        let ball = home.world_mut().spawn((Ball(1), chest(3)))?;
        home.set_send_rate(ball, Some(0.1))?;
        sim.server_mut().mirror(&home.snapshot(), None)?;
        home.set_send_rate(ball, None).and(home.world_mut().set(ball, Ball(2)))?;
        sim.converge();
        sim.server_mut().mirror(&home.snapshot(), None)?;
        assert!(sim.run_until(|sim| sim.client(client).world().get(ball) == Ok(Ball(2))) < 5);
        for _ in 0..30 {
            is_refreshed.then(|| sim.server_mut().mirror(&home.snapshot(), None)).transpose()?;
            sim.step();
        }
        Outcome::Ok(sim.sent(client, Direction::ToClient).concat())
    };
    assert_eq!(bytes(true)?, bytes(false)?);
    Ok(())
}

#[test]
fn c12_a_mirror_must_be_withdrawn_before_its_original_moves_in() -> Outcome {
    let ((mut sim, client), mut home) = (game(slow(), 1), server(2));
    let ball = home.world_mut().spawn(Ball(1))?;
    let snapshot = home.snapshot();
    sim.server_mut().mirror(&snapshot, None).and(sim.server_mut().change_level("next", &[]))?;
    sim.run(10);
    sim.client_mut(client).ready()?;
    sim.run(10);
    assert_says(sim.server_mut().import(&snapshot, None), "is here already");

    sim.server_mut().withdraw(&[ball]).and(sim.server_mut().import(&snapshot, None))?;
    sim.world_mut().set(ball, Ball(2))?;
    assert_eq!(sim.server_mut().mirror(&snapshot, None).unwrap_err().kind(), ErrorKind::NotAllowed);
    sim.converge();
    assert_eq!((sim.server().is_mirror(ball), sim.client(client).world().get(ball)?), (false, Ball(2)));
    Ok(())
}

#[test]
fn c12_an_entity_that_moves_in_does_not_end_with_a_mirror_of_its_parent_nor_a_mirror_with_it() -> Outcome {
    let ((mut sim, _), mut home) = (game(slow(), 1), server(2));
    let [horse, rider, hat] = [1, 2, 3].map(|x| home.world_mut().spawn(Ball(x)).unwrap());
    home.world_mut().set_parent(rider, Some(horse)).and(home.world_mut().set_parent(hat, Some(rider)))?;
    let here = sim.server_mut();
    here.mirror(&home.export(&[horse]), None).and(here.import(&home.export(&[rider]), None))?;
    here.mirror(&home.export(&[hat]), None)?;
    assert_eq!([rider, hat].map(|it| here.world().parent(it)), [None, None]);

    here.withdraw(&[horse])?;
    here.world_mut().despawn(rider)?;
    sim.converge();
    assert!(sim.server().is_mirror(hat));
    Ok(())
}

#[test]
fn c3_a_mirrors_field_goes_back_to_the_schemas_audience_with_its_original() -> Outcome {
    let ((mut sim, client), mut home) = (game(slow(), 1), server(2));
    let entity = home.world_mut().spawn(chest(5))?;
    for (audience, gold) in [(Audience::Everyone, 5), (Audience::Owner, 0)] {
        home.set_audience(entity, Chest::GOLD, audience)?;
        sim.server_mut().mirror(&home.snapshot(), None)?;
        sim.converge();
        assert_eq!(sim.client(client).world().get(entity), Ok(chest(gold)));
    }
    Ok(())
}
