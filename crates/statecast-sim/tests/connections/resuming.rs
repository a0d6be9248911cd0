//! Coming back after a drop.

use std::time::Duration;

use statecast::{
    Client, ClientEvent, ClientId, ClientSettings, DisconnectReason, EntityId, Refusal, ServerEvent, ServerSettings,
};
use statecast_sim::{Direction, LinkSettings, Noticed, Sim};

use crate::support::*;

const EVERY_WAY: [Noticed; 4] = [Noticed::ByBoth, Noticed::ByClient, Noticed::ByServer, Noticed::ByNeither];
const PLACE_GONE: &str = "the server no longer has this client's place; connect afresh";

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A checked game with one client that can resume.
fn start(settings: ServerSettings, link: LinkSettings, seed: u64) -> (Sim, ClientId) {
    let mut sim = game(settings, seed);
    sim.check_contract();
    let client = sim.add_client_with(keyed(1), link);
    sim.converge();
    sim.run(30);
    sim.clear_logs();
    (sim, client)
}

fn plain() -> (Sim, ClientId) {
    start(ServerSettings::default(), slow(), 1)
}

fn drop_for(sim: &mut Sim, client: ClientId, noticed: Noticed, time: Duration) {
    sim.cut(client, noticed);
    sim.keep_away(client, time);
}

/// The events that are about the connection.
fn story(events: &[impl std::fmt::Debug]) -> Vec<String> {
    let kinds = ["Joined", "Connected", "Interrupted", "Resumed", "Left", "Disconnected"];
    names(events).into_iter().filter(|name| kinds.contains(&name.as_str())).collect()
}

type All<T> = Vec<(EntityId, T)>;

fn contents(sim: &Sim, client: ClientId) -> (All<Ball>, All<Chest>) {
    let world = sim.client(client).world();
    (world.iter().collect(), world.iter().collect())
}

#[test]
fn r24_what_was_despawned_or_removed_during_a_drop_is_gone_after_it() -> Outcome {
    for noticed in EVERY_WAY {
        let (mut sim, client) = plain();
        let (a, b) = (sim.world_mut().spawn(Ball(1))?, sim.world_mut().spawn((Ball(2), Chest::default()))?);
        sim.converge();
        sim.clear_logs();
        drop_for(&mut sim, client, noticed, seconds(3));
        sim.world_mut().despawn(a)?;
        sim.world_mut().remove::<Chest>(b)?;
        sim.run(60);
        assert!(sim.client(client).world().contains(a), "the world stands still meanwhile");
        sim.converge();
        assert_eq!(contents(&sim, client), (vec![(b, Ball(2))], vec![]));
        assert_eq!(names(sim.events(client)), ["Interrupted", "Resumed", "Disappeared", "Removed"], "{noticed:?}");
        assert_eq!(story(sim.server_events()), ["Interrupted", "Resumed"], "{noticed:?}");
    }
    Ok(())
}

#[test]
fn c8_a_client_that_resumes_ends_as_one_that_was_there_all_along() -> Outcome {
    // The longest outlasts the history of values and the log of packets.
    for (seed, away) in [0, 1, 4, 25].into_iter().enumerate() {
        let (mut sim, client) = start(ServerSettings::default(), rough(), seed as u64);
        let (other, mut things) = (sim.join(slow()), Vec::new());
        for tick in 0..30 * away + 90 {
            if tick == 45 {
                drop_for(&mut sim, client, Noticed::ByBoth, seconds(away));
            }
            things.push(sim.world_mut().spawn((Ball(0), Chest::default()))?);
            if things.len() > 10 {
                sim.world_mut().despawn(things.remove(3 + tick as usize % 7))?;
            }
            let thing = things[tick as usize % things.len()];
            sim.world_mut().set(thing, Ball(tick as i32))?;
            sim.world_mut().list_push(thing, Chest::ITEMS, tick.to_string())?;
            sim.step();
        }
        sim.converge();
        assert_eq!(story(sim.events(client)), ["Interrupted", "Resumed"]);
        assert_eq!(contents(&sim, client), contents(&sim, other));
    }
    Ok(())
}

#[test]
fn c7_a_client_keeps_its_id_controller_pawn_and_authority_and_its_writes_arrive() -> Outcome {
    for noticed in EVERY_WAY {
        let (mut sim, client) = plain();
        let (controller, ball) = (sim.client(client).controller(), sim.world_mut().spawn(Ball(0))?);
        sim.server_mut().possess(client, ball)?;
        sim.server_mut().set_authority(ball, Some(client))?;
        sim.server_mut().auto_accept(ball, true)?;
        sim.converge();
        drop_for(&mut sim, client, noticed, seconds(2));
        sim.run(30);
        sim.client_mut(client).world_mut().set(ball, Ball(7))?;
        sim.run(15);
        assert_eq!((sim.world().get(ball), sim.server().authority(ball)), (Ok(Ball(0)), Some(client)));
        sim.run_until(|sim| sim.world().get(ball) == Ok(Ball(7)));
        sim.converge();
        let back = sim.client(client);
        assert_eq!((back.id(), back.controller(), back.pawn()), (Some(client), controller, Some(ball)));
        assert!(back.has_authority(ball) && sim.server().clients().eq([client]));
        assert!(!names(sim.events(client)).iter().any(|name| name.ends_with("Lost")));
    }
    Ok(())
}

#[test]
fn c6_c7_no_call_or_request_is_lost_or_repeated_in_either_direction() -> Outcome {
    for (seed, noticed) in EVERY_WAY.into_iter().enumerate() {
        let (mut sim, client) = start(ServerSettings::default(), rough(), seed as u64);
        let (mut made, mut asked, mut ups) = (Vec::new(), Vec::new(), Vec::new());
        for tick in 0..1200 {
            if [20, 500].contains(&tick) {
                drop_for(&mut sim, client, noticed, seconds(1));
            }
            if tick < 600 {
                sim.client_mut(client).call(&Up(tick))?;
                sim.server_mut().call(statecast::To::Client(client), &Down(tick))?;
            }
            if tick < 600 && tick % 20 == 19 {
                let ball = sim.client_mut(client).world_mut().spawn(Ball(tick as i32))?;
                made.push(sim.client_mut(client).replicate(ball)?);
            }
            sim.step();
            for event in sim.take_server_events() {
                match event {
                    ServerEvent::Call(call) => ups.extend(call.get::<Up>().map(|up| up.0)),
                    ServerEvent::Request(request) => {
                        asked.push(request.id);
                        sim.server_mut().accept(request.id)?;
                    }
                    ServerEvent::CallDropped(dropped) => panic!("{dropped}"),
                    _ => {}
                }
            }
        }
        let (mut downs, mut accepted) = (Vec::new(), Vec::new());
        for event in sim.events(client) {
            match event {
                ClientEvent::Call(call) => downs.extend(call.get::<Down>().map(|down| down.0)),
                ClientEvent::Accepted { request, .. } => accepted.push(*request),
                ClientEvent::CallDropped(_) | ClientEvent::Refused(_) => panic!("{event:?}"),
                _ => {}
            }
        }
        accepted.sort();
        assert_eq!(story(sim.events(client)), ["Interrupted", "Resumed", "Interrupted", "Resumed"]);
        assert_eq!((ups, downs), ((0..600).collect(), (0..600).collect()));
        assert_eq!((&asked, &accepted), (&made, &made));
    }
    Ok(())
}

#[test]
fn only_what_was_missed_is_sent() -> Outcome {
    for noticed in EVERY_WAY {
        let mut sim = game(ServerSettings::default(), 1);
        let balls: Vec<_> = (0..2000).map(|at| sim.world_mut().spawn(Ball(at * at))).collect::<Outcome<_>>()?;
        let client = sim.add_client_with(keyed(1), slow());
        sim.settle();
        sim.run(30);
        let joining = bytes_to(&sim, client);

        drop_for(&mut sim, client, noticed, seconds(12));
        balls[..10].iter().try_for_each(|ball| sim.world_mut().set(*ball, Ball(-1)))?;
        sim.run_for(seconds(12));
        sim.clear_logs();
        sim.settle();
        sim.run(30);
        assert!(sim.client(client).world().iter::<Ball>().eq(sim.world().iter()));
        let resuming = bytes_to(&sim, client);
        assert!(resuming < 150 && joining > 30 * resuming, "{resuming} bytes to resume, and {joining} to join");
    }
    Ok(())
}

#[test]
fn a_client_is_back_at_once_though_the_server_has_not_noticed_the_drop() {
    let (mut sim, client) = plain();
    sim.cut(client, Noticed::ByClient);
    sim.run_until(|sim| !sim.server_events().is_empty());
    assert_eq!(names(sim.server_events()), ["Interrupted", "Resumed"]);
    sim.run(4);
    assert_eq!(names(sim.events(client)), ["Interrupted", "Resumed"]);
    // Nothing that becomes of the old connection touches the new one.
    sim.run_for(seconds(60));
    assert_eq!((sim.server_events().len(), sim.events(client).len()), (2, 2));
}

#[test]
fn a_dead_link_is_noticed_by_the_clients_own_timeout() -> Outcome {
    let mut sim = game(ServerSettings::default(), 1);
    let mut client = Client::new(ClientSettings::default().timeout(seconds(2)));
    client.set_resume_key([1; 16])?;
    let client = sim.add_client_with(client, slow());
    sim.settle();
    sim.cut(client, Noticed::ByNeither);
    let steps = sim.run_until(|sim| sim.events(client).contains(&ClientEvent::Resumed));
    assert!((60..70).contains(&steps), "{steps} steps");
    Ok(())
}

#[test]
fn after_the_grace_both_ends_give_up_and_say_what_is_unknown() -> Outcome {
    let (mut sim, client) = start(ServerSettings::default().grace(seconds(5)), slow(), 1);
    let ball = sim.world_mut().spawn(Ball(0))?;
    sim.server_mut().set_authority(ball, Some(client))?;
    sim.converge();
    drop_for(&mut sim, client, Noticed::ByBoth, seconds(60));
    sim.client_mut(client).call(&Up(1))?;
    sim.client_mut(client).request_despawn(ball)?;
    sim.server_mut().call(statecast::To::Client(client), &Down(1))?;
    sim.run(150);
    assert!(sim.server().is_interrupted(client) && sim.client(client).is_resuming());
    sim.clear_logs();
    sim.run(3);
    assert_eq!(names(sim.server_events())[..2], ["CallDropped", "Left"]);
    assert_eq!((sim.server().authority(ball), sim.server().clients().count()), (None, 0));
    assert!(matches!(ending(&sim, client), Some(DisconnectReason::Transport(_))));
    assert!(names(sim.events(client)).contains(&"CallDropped".into()) && sim.client(client).world().is_empty());
    let is_unknown = |event: &_| matches!(event, ClientEvent::Refused(it) if it.reason == Refusal::Disconnected);
    assert!(sim.events(client).iter().any(is_unknown));
    Ok(())
}

#[test]
fn a_client_that_notices_only_after_the_servers_grace_is_refused() {
    let (mut sim, client) = start(ServerSettings::default().grace(seconds(5)), slow(), 1);
    sim.cut(client, Noticed::ByServer);
    sim.settle();
    assert_eq!(ending(&sim, client), Some(DisconnectReason::Refused(PLACE_GONE.into())));
    assert_eq!(story(sim.server_events()), ["Interrupted", "Left"]);
}

#[test]
fn without_a_key_or_a_grace_a_drop_is_the_end() {
    let mut keyless = game(ServerSettings::default(), 1);
    let client = keyless.join(slow());
    keyless.clear_logs();
    for (mut sim, client) in [(keyless, client), start(ServerSettings::default().grace(Duration::ZERO), slow(), 1)] {
        sim.cut(client, Noticed::ByBoth);
        sim.run(2);
        assert_eq!([story(sim.server_events()), story(sim.events(client))], [["Left"], ["Disconnected"]]);
    }
}

#[test]
fn a_wrong_key_is_refused_and_leaves_the_real_client_its_place() {
    // The first client of another server has the same id, and another key.
    let mut elsewhere = game(ServerSettings::default(), 1);
    let stray = elsewhere.add_client_with(keyed(2), slow());
    elsewhere.settle();
    elsewhere.cut(stray, Noticed::ByBoth);
    elsewhere.hold(stray, Direction::ToServer);
    elsewhere.run(10);
    let hello = elsewhere.take_held(stray, Direction::ToServer).remove(0);

    for is_away in [false, true] {
        let (mut sim, client) = plain();
        assert_eq!(client, stray);
        if is_away {
            drop_for(&mut sim, client, Noticed::ByBoth, seconds(2));
        }
        let other = sim.add_client(slow());
        sim.deliver(other, Direction::ToServer, &hello);
        sim.converge();
        assert_eq!(ending(&sim, other), Some(DisconnectReason::Refused(PLACE_GONE.into())));
        assert_eq!(story(sim.server_events()), ["Interrupted", "Resumed"][..2 * usize::from(is_away)]);
        assert_eq!(sim.client(client).id(), Some(client));
    }
}

#[test]
fn a_client_that_was_kicked_while_away_is_refused() {
    for noticed in [Noticed::ByBoth, Noticed::ByClient] {
        let (mut sim, client) = plain();
        drop_for(&mut sim, client, noticed, seconds(2));
        sim.run(10);
        sim.server_mut().kick(client, "idle");
        sim.settle();
        assert_eq!(ending(&sim, client), Some(DisconnectReason::Refused(PLACE_GONE.into())));
        assert_eq!(story(sim.server_events()).last().unwrap(), "Left");
        assert!(sim.world().is_empty());
    }
}

#[test]
fn a_second_drop_at_any_moment_of_a_resume_loses_nothing() -> Outcome {
    for (noticed, steps) in EVERY_WAY.into_iter().flat_map(|noticed| (0..8).map(move |steps| (noticed, steps))) {
        let (mut sim, client) = plain();
        sim.cut(client, Noticed::ByBoth);
        sim.world_mut().spawn(Ball(3))?;
        sim.client_mut(client).call(&Up(1))?;
        sim.server_mut().call(statecast::To::Client(client), &Down(1))?;
        sim.run(steps);
        sim.cut(client, noticed);
        sim.run_for(seconds(15));
        sim.converge();
        for events in [names(sim.events(client)), names(sim.server_events())] {
            assert_eq!(events.iter().filter(|name| *name == "Call").count(), 1, "{noticed:?} after {steps} steps");
        }
        for story in [story(sim.events(client)), story(sim.server_events())] {
            assert!(story.chunks(2).all(|pair| pair == ["Interrupted", "Resumed"]), "{story:?}");
        }
        assert_eq!(contents(&sim, client).0.len(), 1);
    }
    Ok(())
}

#[test]
fn a_client_that_resumes_after_a_change_of_level_loads_the_new_one() -> Outcome {
    let (mut sim, client) = plain();
    let [_old, kept] = [sim.world_mut().spawn(Ball(1))?, sim.world_mut().spawn(Ball(2))?];
    sim.converge();
    sim.clear_logs();
    drop_for(&mut sim, client, Noticed::ByBoth, seconds(2));
    sim.server_mut().call(statecast::To::Client(client), &Down(1))?;
    sim.server_mut().change_level("caves", &[kept])?;
    sim.client_mut(client).call(&Up(1))?;
    let new = sim.world_mut().spawn(Ball(3))?;
    sim.converge();
    assert_eq!((sim.client(client).level(), contents(&sim, client).0), (Some("caves"), vec![(kept, Ball(2))]));

    // Its word that it is ready outlasts a drop too.
    sim.client_mut(client).ready()?;
    drop_for(&mut sim, client, Noticed::ByClient, seconds(1));
    sim.run_until(|sim| sim.events(client).contains(&ClientEvent::Loaded));
    assert_eq!(contents(&sim, client).0, [(kept, Ball(2)), (new, Ball(3))]);
    for events in [names(sim.events(client)), names(sim.server_events())] {
        assert!(events.contains(&"CallDropped".into()) && !events.contains(&"Call".into()), "{events:?}");
    }
    Ok(())
}
