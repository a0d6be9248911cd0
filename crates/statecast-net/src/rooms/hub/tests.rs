//! The hub with a scripted transport and a clock of the test's own.

use std::any::Any;
use std::collections::BTreeSet;
use std::time::Duration;

use statecast::{Client, ClientSettings, Time};

use super::*;
use crate::limits;

#[derive(Default)]
struct Script {
    /// A datagram has its bytes beside it.
    arrivals: Vec<(u64, Step, Vec<u8>)>,
    sent: Vec<(u64, Vec<u8>)>,
    closed: Vec<(u64, DisconnectReason)>,
}

impl ServerTransport for Script {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        for (peer, step, datagram) in self.arrivals.drain(..) {
            report(PeerId(peer), step.event(&datagram));
        }
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.sent.push((peer.0, datagram.into()));
    }

    fn close(&mut self, peer: PeerId, reason: &DisconnectReason) {
        self.closed.push((peer.0, reason.clone()));
    }
}

fn hub() -> Hub {
    Hub { transports: vec![Box::<Script>::default()], ..Hub::default() }
}

fn script(hub: &mut Hub) -> &mut Script {
    (&mut *hub.transports[0] as &mut dyn Any).downcast_mut().unwrap()
}

fn hello(code: &str) -> Vec<u8> {
    let mut client = Client::new(ClientSettings::default());
    client.set_room(code).unwrap();
    client.tick(Time::ZERO);
    client.poll_transmit().unwrap().into()
}

#[test]
fn c9_those_who_name_no_room_are_limited_in_number_and_time_and_keep_nobody_out() {
    let (mut hub, start, crowd) = (hub(), Instant::now(), limits::MAX_LOBBY as u64 + 10);
    hub.open("kitchen".into()).unwrap();
    script(&mut hub).arrivals.extend((0..=crowd).map(|peer| (peer, Step::Opened, vec![])));
    script(&mut hub).arrivals.push((crowd, Step::Datagram, hello("kitchen")));
    hub.route(start);
    assert!(script(&mut hub).closed.drain(..).map(|(peer, _)| peer).eq(0..10));

    // Talk that is no hello buys no time.
    script(&mut hub).arrivals.push((10, Step::Datagram, vec![0; 20]));
    hub.route(start + limits::LOBBY_TIME);
    assert_eq!(script(&mut hub).closed, []);
    hub.route(start + limits::LOBBY_TIME + Duration::from_millis(1));
    assert!(script(&mut hub).closed.drain(..).eq((10..crowd).map(|peer| (peer, DisconnectReason::TimedOut))));
    assert_eq!((hub.table.routes.len(), hub.table.rooms["kitchen"].seats.len()), (1, 1));
}

/// Rooms open, close, stall, answer and kick, while peers come, talk and go. Each datagram names its sender and the
/// opening of the room that it is meant for, and each answer is that datagram again.
#[test]
fn c3_in_random_traffic_no_datagram_strays_and_nothing_is_left_behind() {
    const CODES: [&str; 3] = ["a", "b", "c"];
    let (hellos, mut answered) = (CODES.map(hello), 0);
    for seed in 1..=200u64 {
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut roll = |sides: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % sides
        };
        let (mut hub, now) = (hub(), Instant::now());
        // For each open room its opening and whom it knows, and for each open connection the opening that it joined.
        let mut rooms: [Option<(u8, BTreeSet<PeerId>)>; 3] = Default::default();
        let mut peers: BTreeMap<u64, Option<u8>> = BTreeMap::new();
        for turn in 0..=255u8 {
            let (room, peer) = (roll(3), roll(6) as u64);
            let arrivals = &mut script(&mut hub).arrivals;
            match (roll(12), &mut rooms[room]) {
                (0..2, _) => {
                    arrivals.extend([(peer, Step::Opened, vec![]), (peer, Step::Datagram, hellos[room].clone())]);
                    peers.insert(peer, rooms[room].as_ref().map(|(opening, _)| *opening));
                }
                (2, _) if peers.remove(&peer).is_some() => {
                    arrivals.push((peer, Step::Closed(DisconnectReason::TimedOut.into()), vec![]));
                }
                (3..7, _) => {
                    let opening = peers.get(&peer).copied().flatten();
                    arrivals.extend(opening.map(|opening| (peer, Step::Datagram, vec![peer as u8, opening])));
                }
                (7, Some(_)) if roll(3) == 0 => {
                    hub.close_room(CODES[room]);
                    rooms[room] = None;
                }
                (_, Some((opening, known))) => {
                    let (mut incoming, mut outgoing) = (Queue::default(), Queue::default());
                    hub.collect(CODES[room], &mut incoming, &mut Vec::new());
                    incoming.drain(|(id, step), datagram| match (step, datagram) {
                        (Step::Opened, _) => assert!(known.insert(id), "seed {seed}"),
                        (Step::Closed(_), _) => assert!(known.remove(&id), "seed {seed}"),
                        (Step::Datagram, &[_, meant]) => {
                            assert!(known.contains(&id) && meant == *opening, "seed {seed}");
                            outgoing.push((id, Step::Datagram), datagram);
                        }
                        (Step::Datagram, _) => assert!(known.contains(&id) && datagram == hellos[room], "seed {seed}"),
                    });
                    let stranger = PeerId(roll(60) as u64);
                    if known.remove(&stranger) {
                        outgoing.push((stranger, Step::Closed(DisconnectReason::TimedOut.into())), &[]);
                    }
                    outgoing.push((stranger, Step::Datagram), &[u8::MAX, *opening]);
                    hub.dispatch(CODES[room], &mut outgoing);
                }
                (_, None) => {
                    hub.open(CODES[room].into()).unwrap();
                    rooms[room] = Some((turn, BTreeSet::new()));
                }
            }
            hub.route(now);
            for (peer, datagram) in script(&mut hub).sent.drain(..).filter(|(_, datagram)| datagram.len() == 2) {
                assert_eq!(
                    Some(&datagram[..]),
                    peers[&peer].map(|opening| [peer as u8, opening]).as_ref().map(|d| &d[..]),
                    "seed {seed}"
                );
                answered += 1;
            }
            for (peer, _) in script(&mut hub).closed.drain(..) {
                assert!(peers.remove(&peer).is_some(), "seed {seed}: closed twice");
            }
            assert!(peers.values().all(Option::is_some), "seed {seed}: a stranger was not refused");
        }
        CODES.iter().for_each(|code| hub.close_room(code));
        assert_eq!(script(&mut hub).closed.len(), peers.len(), "seed {seed}");
        assert_eq!((hub.table.routes.len(), hub.table.lines.len(), hub.table.load.bytes), (0, 0, 0), "seed {seed}");
    }
    assert!(answered > 1000, "{answered}");
}
