//! The simulator's own behaviour: timing, logs, and the ways to interfere.

use std::time::Duration;

use statecast::{
    Client, ClientEvent, ClientId, DisconnectReason, EntityId, Replicate, Server, ServerEvent, ServerSettings,
};
use statecast_sim::{Direction, Fate, LinkSettings, Probe, Sim};

#[derive(Replicate, Clone, Default)]
struct Score {
    points: u32,
}

fn ms(n: u64) -> Duration {
    Duration::from_millis(n)
}

/// A settled game at 10 Hz, with one client and a score of 0.
fn game(link: LinkSettings, seed: u64) -> (Sim, ClientId, EntityId) {
    let mut sim = Sim::with_server(Server::new(ServerSettings::default().tick_rate(10.0)).unwrap(), seed);
    let score = sim.world_mut().spawn(Score::default()).unwrap();
    let client = sim.join(link);
    sim.settle();
    sim.clear_logs();
    (sim, client, score)
}

fn write(sim: &mut Sim, score: EntityId, points: u32) {
    sim.world_mut().set(score, Score { points }).unwrap();
}

fn read(sim: &Sim, client: ClientId, score: EntityId) -> u32 {
    sim.client(client).world().get::<Score>(score).unwrap().points
}

#[test]
fn a_step_covers_what_arrives_up_to_and_at_the_next_tick() {
    for (delay, steps) in [(0, 1), (100, 1), (101, 2), (250, 3)] {
        let (mut sim, client, score) = game(LinkSettings::default().delay(ms(delay)), 1);
        write(&mut sim, score, 5);
        assert_eq!(sim.run_until(|sim| read(sim, client, score) == 5), steps, "{delay} ms");
    }
}

#[test]
fn an_acknowledgement_leaves_on_arrival() {
    let (mut sim, client, score) = game(LinkSettings::default().delay(ms(50)), 1);
    let acknowledgements = |sim: &Sim| sim.server().stats(client).unwrap().datagrams_received;
    let before = acknowledgements(&sim);
    write(&mut sim, score, 5);
    sim.step();
    assert!(acknowledgements(&sim) > before);
}

#[test]
fn time_does_not_drift() {
    let mut sim = Sim::with_server(Server::new(ServerSettings::default().tick_rate(30.0)).unwrap(), 1);
    sim.run(3000);
    assert_eq!(sim.now(), Duration::from_secs(100).into());
}

#[test]
fn c1_settling_waits_out_a_bad_link() {
    for seed in 0..20 {
        let link = LinkSettings::default().delay(ms(300)).jitter(ms(100)).loss(0.4).reordering(0.2, ms(200));
        let (mut sim, client, score) = game(link, seed);
        write(&mut sim, score, 5);
        sim.settle();
        assert_eq!(read(&sim, client, score), 5, "seed {seed}");
    }
}

#[test]
fn c11_a_seed_gives_the_same_bytes_and_each_link_has_its_own_losses() {
    let run = |seed| {
        let lossy = LinkSettings::default().loss(0.3);
        let (mut sim, first, score) = game(lossy.clone(), seed);
        let second = sim.join(lossy);
        let mut seen = [Vec::new(), Vec::new()];
        for points in 0..50 {
            sim.step();
            write(&mut sim, score, points);
            for (seen, client) in seen.iter_mut().zip([first, second]) {
                seen.push(sim.client(client).world().get::<Score>(score).ok().map(|score| score.points));
            }
        }
        assert_ne!(seen[0][10..], seen[1][10..]);
        sim.sent(first, Direction::ToClient).to_vec()
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn held_datagrams_arrive_when_delivered_or_released() {
    let (mut sim, client, score) = game(LinkSettings::default(), 1);
    sim.hold(client, Direction::ToClient);
    write(&mut sim, score, 1);
    sim.step();
    let first = sim.take_held(client, Direction::ToClient);
    assert_eq!(first, sim.sent(client, Direction::ToClient));
    write(&mut sim, score, 2);
    sim.step();
    assert_eq!(read(&sim, client, score), 0);

    first.iter().for_each(|datagram| sim.deliver(client, Direction::ToClient, datagram));
    assert_eq!(read(&sim, client, score), 1);
    sim.release(client, Direction::ToClient);
    sim.step();
    assert_eq!(read(&sim, client, score), 2);
}

#[test]
fn a_filter_or_a_cut_link_loses_datagrams_until_it_heals() {
    let (mut sim, client, score) = game(LinkSettings::default(), 1);
    write(&mut sim, score, 1);
    sim.filter(client, Direction::ToClient, |_| Fate::Drop);
    sim.run(10);
    sim.release(client, Direction::ToClient);
    sim.set_link(client, LinkSettings::default().loss(1.0));
    sim.run(10);
    assert_eq!(read(&sim, client, score), 0);
    sim.set_link(client, LinkSettings::default());
    sim.settle();
    assert_eq!(read(&sim, client, score), 1);
}

#[test]
fn the_server_is_told_its_room_so_a_narrow_link_never_overflows() {
    let (mut sim, client, _) = game(LinkSettings::default().max_datagram(500).bandwidth(5000, 1000), 1);
    for points in 0..3000 {
        sim.world_mut().spawn(Score { points: points * 7919 }).unwrap();
    }
    sim.settle();
    assert_eq!(sim.client(client).world().iter::<Score>().count(), 3001);
    assert_eq!(sim.link(client, Direction::ToClient).stats().overflowed, 0);
}

#[test]
fn a_removed_client_times_out_and_a_kicked_one_is_told() {
    let (mut sim, crashed, _) = game(LinkSettings::default(), 1);
    let kicked = sim.join(LinkSettings::default());
    sim.remove_client(crashed);
    sim.server_mut().kick(kicked, "cheating");
    sim.run_for(Duration::from_secs(12));
    assert!(sim.server_events().iter().any(|event| {
        matches!(event, ServerEvent::Left { client, reason: DisconnectReason::TimedOut, .. } if *client == crashed)
    }));
    assert!(sim.events(kicked).iter().any(|event| {
        matches!(event, ClientEvent::Disconnected { reason: DisconnectReason::Kicked(why), .. } if why == "cheating")
    }));
}

#[test]
fn a_probe_sees_the_client_after_each_datagram() {
    struct Watch(EntityId, Vec<u32>);
    impl Probe for Watch {
        fn handled(&mut self, _: ClientId, client: &Client, _: &[ClientEvent]) {
            self.1.push(client.world().get::<Score>(self.0).unwrap().points);
        }
    }
    let (mut sim, client, score) = game(LinkSettings::default(), 1);
    sim.hold(client, Direction::ToClient);
    for points in 1..=3 {
        write(&mut sim, score, points);
        sim.step();
    }
    sim.release(client, Direction::ToClient);
    let mut watch = Watch(score, Vec::new());
    sim.step_with(&mut watch);
    assert_eq!(watch.1[..3], [1, 2, 3]);
}

#[test]
#[should_panic(expected = "is a link cut or held?")]
fn waiting_for_what_never_happens_fails() {
    Sim::new(1).run_until(|_| false);
}

#[test]
fn a_client_with_a_frame_rate_ticks_on_its_frames_alone() {
    struct Frames(Vec<statecast::Time>);

    impl statecast_sim::Probe for Frames {
        fn drawn(&mut self, _: statecast::ClientId, _: &statecast::Client, now: statecast::Time) {
            self.0.push(now);
        }
    }

    let mut sim = Sim::new(1);
    let player = sim.join(LinkSettings::default());
    sim.set_frame_rate(player, Some(5.0));
    sim.clear_logs();
    let mut frames = Frames(Vec::new());
    for _ in 0..60 {
        sim.world_mut().spawn(()).unwrap();
        sim.step_with(&mut frames);
    }
    assert!(frames.0.windows(2).all(|pair| pair[1].since(pair[0]).as_millis().abs_diff(200) <= 1));
    assert_eq!((frames.0.len(), sim.sent(player, Direction::ToServer).len()), (10, 10));
    assert_eq!(sim.client(player).world().len(), 61);
}
