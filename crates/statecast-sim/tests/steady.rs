//! A steady tick allocates nothing. This binary counts every allocation, so it stands alone.

use std::collections::VecDeque;
use std::f32::consts::TAU;
use std::time::Duration;

use statecast::{Client, ClientSettings, Replicate, Server, ServerSettings, Time, Viewpoint, Visibility};

/// The motion, the losses and the clients' pings repeat after this many ticks, so every list has been as long as it gets.
const PERIOD: usize = 128;
/// Pings are five seconds apart.
const TICK: Duration = Duration::from_micros(5_000_000 / PERIOD as u64 + 1);

#[derive(Replicate, Default)]
struct Body {
    #[net(precision = 0.01, position)]
    position: [f32; 3],
    #[net(angle, bits = 10)]
    yaw: f32,
}

fn body(number: usize, tick: usize) -> Body {
    let yaw = ((number + tick) % PERIOD) as f32 * TAU / PERIOD as f32;
    Body {
        position: [(number % 50 * 8) as f32 + 6.0 * yaw.cos(), (number / 50 * 8) as f32 + 6.0 * yaw.sin(), 0.0],
        yaw,
    }
}

/// The server's allocations in each period: reading acknowledgements, writing, ticking and sending.
fn allocations(visibility: Visibility, moving: usize) -> Vec<u64> {
    let mut server = Server::new(ServerSettings::default().view_radius(50.0)).unwrap();
    let all: Vec<_> = (0..2_000).map(|number| server.world_mut().spawn(body(number, 0)).unwrap()).collect();
    all.iter().for_each(|entity| server.set_visibility(*entity, visibility.clone()).unwrap());
    let new = |delay| {
        (server.connect(), Client::new(ClientSettings::default()), VecDeque::from(vec![Vec::<Vec<u8>>::new(); delay]))
    };
    let mut players: Vec<_> = (1..=6).map(new).collect();
    let mut counts = vec![0; 8];
    for tick in 0..counts.len() * PERIOD {
        let (now, count) = (Time::from(TICK * tick as u32), &mut counts[tick / PERIOD]);
        *count += allocation_counter::measure(|| {
            for (id, _, on_the_way) in &players {
                on_the_way[0].iter().for_each(|datagram| server.handle_datagram(*id, datagram));
            }
            while server.poll_event().is_some() {}
            let movers = all.iter().enumerate().step_by(moving);
            server.world_mut().set_many(movers.map(|(number, entity)| (*entity, body(number, tick)))).unwrap();
            server.tick(now);
        })
        .count_total;
        for (number, (id, client, on_the_way)) in players.iter_mut().enumerate() {
            if tick == 20 {
                server.set_viewpoints(*id, &[Viewpoint::of(all[300 * number + 120])]).unwrap();
            }
            let mut is_lost = (tick + number).is_multiple_of(16);
            while let Some(datagram) = server.poll_transmit(*id) {
                if !std::mem::take(&mut is_lost) {
                    client.handle_datagram(datagram);
                }
            }
            while client.poll_event().is_some() {}
            client.tick(now);
            on_the_way.pop_front();
            on_the_way.push_back(std::iter::from_fn(|| client.poll_transmit().map(<[u8]>::to_vec)).collect());
        }
    }
    assert!(players.iter().all(|(_, client, _)| client.world().len() > 50));
    counts
}

#[test]
fn a_steady_tick_allocates_nothing_though_packets_are_lost_and_entities_come_into_view() {
    for (visibility, moving) in [(Visibility::Always, 1), (Visibility::Always, 10), (Visibility::Distance, 2)] {
        let counts = allocations(visibility.clone(), moving);
        assert!(counts[0] > 0 && counts[5..] == [0; 3], "{visibility:?}, every {moving}: {counts:?}");
    }
}
