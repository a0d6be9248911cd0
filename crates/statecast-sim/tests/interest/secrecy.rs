//! C3 on the bytes. Each story is told with different secrets: the client that may not know them must be sent the same
//! datagrams every time, and the one that may must not, which shows that the secrets were in play.

use statecast::{
    Audience, Call, ClientId, Departure, EntityId, Forced, PrefabDef, Replicate, ServerSettings, Spectate, To,
    Visibility,
};
use statecast_sim::Direction::ToClient;
use statecast_sim::{LinkSettings, Sim};

use crate::support::*;

#[derive(Replicate, Default)]
struct Agent {
    public: u32,
    #[net(to = owner)]
    code: u32,
    #[net(to = owner)]
    notes: Vec<String>,
    #[net(to = group("red"))]
    orders: u32,
    #[net(to = chosen)]
    card: u32,
    #[net(to = server)]
    loyalty: u32,
    #[net(to = first_send_then_owner)]
    ammo: u32,
}

#[derive(Replicate, Default)]
struct Traitor {
    #[net(to = server)]
    since: u32,
}

#[derive(Call)]
#[net(to = clients, unreliable)]
struct Whisper(u32);

/// A story's clients: Ann is in on the secret, and Eve is not.
type Cast = [ClientId; 2];

#[track_caller]
fn assert_secret(settings: ServerSettings, link: LinkSettings, story: impl Fn(&mut Sim, Cast, u64) -> Outcome) {
    for seed in 0..3 {
        let runs = [0, 1, 2].map(|secret| {
            let (mut sim, cast) = game_with(settings.clone(), link.clone(), seed);
            sim.world_mut().register::<Agent>().unwrap();
            sim.world_mut().register::<Traitor>().unwrap();
            sim.world_mut().add_call(Whisper::definition()).unwrap();
            sim.run(90);
            story(&mut sim, cast, secret).unwrap();
            sim.run(90);
            cast.map(|client| sim.sent(client, ToClient).to_vec())
        });
        let [ann, eve] = &runs[0];
        for [other_ann, other_eve] in &runs[1..] {
            assert!(ann != other_ann, "seed {seed}: the secret made no difference to Ann");
            let differs = (0..eve.len().max(other_eve.len())).find(|at| eve.get(*at) != other_eve.get(*at));
            assert_eq!(differs, None, "seed {seed}: one of Eve's {} datagrams tells the secret", eve.len());
        }
    }
}

#[track_caller]
fn assert_secret_on_any_link(story: impl Fn(&mut Sim, Cast, u64) -> Outcome) {
    for (budget, link) in [(None, clean()), (None, rough()), (Some(2500), clean()), (Some(2500), rough())] {
        assert_secret(ServerSettings::default().budget(budget), link, &story);
    }
}

fn bustle(sim: &mut Sim, agents: &[EntityId], tick: u64) {
    for agent in agents.iter().filter(|agent| (agent.counter() + tick).is_multiple_of(3)) {
        sim.write(*agent, Agent::PUBLIC, noise(agent.counter() << 32 | tick));
    }
    sim.step();
}

/// The secret decides whether, when and how much is written, and not only what. Secret 0 writes nothing.
fn scheme(sim: &mut Sim, agents: &[EntityId], secret: u64, tick: u64) -> Outcome {
    for &agent in agents.iter().filter(|_| secret > 0) {
        let value = noise(secret << 60 | agent.counter() << 32 | tick);
        match value % 24 {
            0 => sim.write(agent, Agent::CODE, value),
            1 => sim.write(agent, Agent::ORDERS, value),
            2 => sim.write(agent, Agent::CARD, value),
            3 => sim.write(agent, Agent::LOYALTY, value),
            4 => sim.world_mut().list_push(agent, Agent::NOTES, "x".repeat(value as usize % 700))?,
            5 => sim.write(agent, Agent::NOTES, Vec::new()),
            6 => sim.world_mut().insert(agent, Traitor { since: value })?,
            7 if sim.world().has::<Traitor>(agent) => sim.world_mut().remove::<Traitor>(agent)?,
            _ => {}
        }
    }
    Ok(())
}

fn recruit(sim: &mut Sim, ann: ClientId, secret: u64) -> Outcome<Vec<EntityId>> {
    sim.server_mut().join_group(ann, "red")?;
    let agent = |n: u64| {
        let agent = sim.spawn(Agent { code: noise(n) * u32::from(secret == 1), ..Agent::default() });
        sim.give(agent, ann);
        if n.is_multiple_of(2) {
            sim.server_mut().set_audience(agent, Agent::CARD, Audience::Clients(vec![ann]))?;
        }
        Ok(agent)
    };
    (0..80).map(agent).collect()
}

#[test]
fn c3_fields_for_others_leave_no_trace() {
    assert_secret_on_any_link(|sim, [ann, _], secret| {
        let agents = recruit(sim, ann, secret)?;
        sim.world_mut().tie(&agents[..5])?;
        sim.server_mut().set_send_rate(agents[9], Some(3.0))?;
        for tick in 0..100 {
            scheme(sim, &agents, secret, tick)?;
            bustle(sim, &agents, tick);
        }
        Ok(())
    });
}

#[test]
fn c3_an_old_tie_that_binds_only_a_client_who_lags_leaves_no_trace() {
    assert_secret(ServerSettings::default(), LinkSettings::default(), |sim, [ann, _], secret| {
        let agents = recruit(sim, ann, 0)?;
        sim.settle();
        let tie = sim.world_mut().tie(&agents[..2])?;
        sim.world_mut().untie(tie);
        if secret > 0 {
            sim.hold(ann, ToClient);
        }
        sim.write(agents[0], Agent::CODE, secret as u32);
        for tick in 0..10 {
            agents[..4].iter().for_each(|agent| sim.write(*agent, Agent::PUBLIC, tick));
            sim.step();
        }
        Ok(())
    });
}

#[test]
fn c3_a_public_spectator_learns_no_owner_field() {
    assert_secret_on_any_link(|sim, [ann, eve], secret| {
        let agents = recruit(sim, ann, secret)?;
        sim.server_mut().leave_group(ann, "red")?;
        sim.server_mut().spectate(eve, Some(Spectate::Public(ann)))?;
        for tick in 0..60 {
            scheme(sim, &agents, secret, tick)?;
            bustle(sim, &agents, tick);
        }
        Ok(())
    });
}

#[test]
fn c3_entities_and_calls_for_others_leave_no_trace() {
    assert_secret_on_any_link(|sim, [ann, eve], secret| {
        sim.server_mut().join_group(ann, "red")?;
        sim.pawn_at(eve, [0.0; 3]);
        let rules = [Visibility::Hidden, Visibility::OwnerOnly, Visibility::Group("red".into()), Visibility::Distance];
        let (mut open, mut hidden) = (Vec::new(), Vec::new());
        for rule in rules.iter().chain([&Visibility::Clients(vec![ann]), &Visibility::Always]).cycle().take(60) {
            open.push(sim.spawn(Agent::default()));
            let spy = sim.spawn_as(rule.clone(), (Agent::default(), Body { position: [500.0; 3] }));
            sim.server_mut().force_visibility(spy, eve, (*rule == Visibility::Always).then_some(Forced::Off))?;
            sim.give(spy, ann);
            hidden.push(spy);
        }
        for tick in 0..100 {
            for n in 0..secret * 5 {
                let value = noise(n << 32 | tick);
                let spy = hidden[value as usize % hidden.len()];
                sim.write(spy, Agent::PUBLIC, value);
                sim.write(spy, Body::POSITION, [f64::from(200 + value % 500), 0.0, 0.0]);
                let to = [To::Viewers(spy), To::Owner(spy), To::Group("red"), To::Client(ann)][n as usize % 4];
                _ = (sim.server_mut().call(to, &News(value))?, sim.server_mut().call(to, &Whisper(value))?);
            }
            sim.server_mut().call(To::All, &News(0))?;
            bustle(sim, &open, tick);
        }
        Ok(())
    });
}

#[test]
fn c3_what_is_written_after_a_right_is_lost_leaves_no_trace() {
    assert_secret_on_any_link(|sim, [ann, eve], secret| {
        let agents = recruit(sim, eve, 0)?;
        for tick in 0..40 {
            scheme(sim, &agents, 1, tick)?;
            bustle(sim, &agents, tick);
        }
        sim.server_mut().leave_group(eve, "red")?;
        for &agent in &agents {
            sim.give(agent, ann);
            sim.server_mut().set_audience(agent, Agent::CARD, Audience::Clients(vec![ann]))?;
        }
        for tick in 40..100 {
            scheme(sim, &agents, secret, tick)?;
            bustle(sim, &agents, tick);
        }
        Ok(())
    });
}

#[test]
fn c3_changes_after_the_first_send_leave_no_trace() {
    assert_secret_on_any_link(|sim, [ann, _], secret| {
        let agents = recruit(sim, ann, 0)?;
        sim.run(200);
        for tick in 0..60 {
            (0..secret).for_each(|n| sim.write(agents[(tick + n) as usize], Agent::AMMO, noise(tick)));
            bustle(sim, &agents, tick);
        }
        Ok(())
    });
}

#[test]
fn c3_lost_fields_fragments_and_calls_are_not_sent_again_once_the_right_is_gone() {
    assert_secret(ServerSettings::default(), clean(), |sim, [ann, eve], secret| {
        let [small, large, seen] = [(); 3].map(|()| sim.spawn(Agent::default()));
        [small, large].into_iter().for_each(|agent| sim.give(agent, eve));
        sim.run(10);
        sim.block(eve, ToClient);
        // The secrets are of one size, since Eve was entitled to the packets that were lost.
        sim.write(small, Agent::NOTES, vec![secret.to_string()]);
        sim.write(large, Agent::NOTES, vec![secret.to_string().repeat(5000)]);
        sim.write(seen, Agent::PUBLIC, 1000 + secret as u32);
        _ = (
            sim.server_mut().call_on(small, &Hint(secret as u32))?,
            sim.server_mut().call_on(seen, &Bang(secret as u32))?,
        );
        sim.step();
        sim.clear_logs();
        [small, large].into_iter().for_each(|agent| sim.give(agent, ann));
        sim.server_mut().set_visibility(seen, Visibility::Hidden)?;
        sim.release(eve, ToClient);
        Ok(())
    });
}

#[test]
fn c3_a_call_that_waits_for_the_servers_next_send_is_not_sent_to_a_client_that_has_left_its_audience() {
    assert_secret(ServerSettings::default().send_rate(Some(3.0)), clean(), |sim, cast, secret| {
        cast.into_iter().try_for_each(|client| sim.server_mut().join_group(client, "red"))?;
        sim.run_until(|sim| sim.server().current_tick().get() % 10 == 1);
        sim.server_mut().call(To::Group("red"), &News(secret as u32))?;
        sim.server_mut().call(To::Group("red"), &Whisper(secret as u32))?;
        sim.step();
        sim.server_mut().leave_group(cast[1], "red")
    });
}

#[test]
fn c3_the_order_of_sending_does_not_tell_a_position_that_is_for_the_owner() {
    #[derive(Replicate, Default)]
    struct Hideout(#[net(position, to = owner)] [f32; 2]);

    assert_secret_on_any_link(|sim, [ann, eve], secret| {
        sim.pawn_at(eve, [0.0; 3]);
        let agents = recruit(sim, ann, 0)?;
        for &agent in &agents {
            let x = noise(secret << 32 | agent.counter()) % 1000;
            sim.world_mut().insert(agent, Hideout([x as f32, 0.0]))?;
        }
        (0..60).for_each(|tick| bustle(sim, &agents, tick));
        Ok(())
    });
}

#[test]
fn c3_a_prefab_does_not_tell_the_value_of_a_server_only_field() {
    assert_secret(ServerSettings::default(), clean(), |sim, [ann, _], secret| {
        let boss = PrefabDef::new("Boss").with(Agent { loyalty: secret as u32, ..Agent::default() });
        let boss = sim.world_mut().add_prefab(boss)?;
        sim.world_mut().spawn_prefab(boss, ())?;
        sim.server_mut().call(To::Client(ann), &News(secret as u32)).map(drop)
    });
}

#[test]
fn r10_a_hidden_entitys_change_handover_and_despawn_reach_its_viewer_and_no_byte_reaches_others() {
    assert_secret_on_any_link(|sim, [ann, eve], secret| {
        let chest = (secret > 0).then(|| sim.spawn_as(Visibility::Clients(vec![ann]), Chest::default()));
        let Some(chest) = chest else {
            sim.run(270);
            return Ok(());
        };
        sim.run(30);
        sim.write(chest, Chest::LABEL, 7);
        sim.run(60);
        assert_eq!(sim.read(ann, chest, Chest::LABEL), 7);
        sim.give(chest, ann);
        sim.run(90);
        assert!(sim.client(ann).owns(chest));
        sim.world_mut().despawn(chest)?;
        sim.run(90);
        assert_eq!((sim.departures(ann, chest), sim.events(eve)), (vec![Departure::Despawned], &[][..]));
        Ok(())
    });
}
