//! Each fault of the link emulator, seen from its two ends.

use std::time::Duration;

use statecast::Time;
use statecast_sim::{Link, LinkSettings, LinkTrace, LinkTraceError};

fn ms(n: u64) -> Duration {
    Duration::from_millis(n)
}

fn at(n: u64) -> Time {
    ms(n).into()
}

fn perfect() -> LinkSettings {
    LinkSettings::default()
}

/// Empties the link: each datagram's number and when it came.
fn drain(link: &mut Link) -> Vec<(u64, Time)> {
    std::iter::from_fn(|| {
        let arrival = link.next_arrival()?;
        Some((u64::from_le_bytes(link.receive(arrival).unwrap().try_into().unwrap()), arrival))
    })
    .collect()
}

/// Sends datagram `n` at `n` ms.
fn run(settings: LinkSettings, seed: u64, count: u64) -> Vec<(u64, Time)> {
    let mut link = Link::new(settings, seed).unwrap();
    for n in 0..count {
        link.send(at(n), &n.to_le_bytes()).unwrap();
    }
    drain(&mut link)
}

fn numbers(arrivals: &[(u64, Time)]) -> Vec<u64> {
    arrivals.iter().map(|&(n, _)| n).collect()
}

#[test]
fn a_delay_is_exact() {
    assert_eq!(run(perfect().delay(ms(50)), 1, 2), [(0, at(50)), (1, at(51))]);
}

#[test]
fn jitter_varies_the_delay_within_its_bound_and_keeps_the_order() {
    let arrivals = run(perfect().delay(ms(10)).jitter(ms(30)), 1, 1000);
    assert_eq!(numbers(&arrivals), Vec::from_iter(0..1000));
    let delays: Vec<Duration> = arrivals.iter().map(|&(n, arrival)| arrival.since(at(n))).collect();
    assert!(delays.iter().all(|delay| (ms(10)..=ms(40)).contains(delay)));
    assert!(*delays.iter().max().unwrap() - *delays.iter().min().unwrap() > ms(10));
}

#[test]
fn loss_takes_its_share() {
    assert!((7850..8150).contains(&run(perfect().loss(0.2), 1, 10_000).len()));
    assert_eq!(run(perfect().loss(1.0), 1, 1000), []);
}

#[test]
fn bursts_lose_runs_of_datagrams() {
    let arrived = numbers(&run(perfect().bursts(0.005, 19), 1, 50_000));
    let runs: Vec<u64> = arrived.windows(2).map(|pair| pair[1] - pair[0] - 1).filter(|&run| run > 0).collect();
    assert!((190..290).contains(&runs.len()), "{} runs", runs.len());
    let mean = runs.iter().sum::<u64>() as f64 / runs.len() as f64;
    assert!((9.0..11.0).contains(&mean), "mean run {mean}");
}

#[test]
fn duplication_delivers_copies() {
    assert_eq!(numbers(&run(perfect().duplication(1.0), 1, 3)), [0, 0, 1, 1, 2, 2]);
}

#[test]
fn reordering_lets_later_datagrams_overtake_and_loses_none() {
    let mut arrived = numbers(&run(perfect().reordering(0.1, ms(50)), 1, 1000));
    let overtaken = arrived.windows(2).filter(|pair| pair[1] < pair[0]).count();
    assert!((60..130).contains(&overtaken), "{overtaken} overtaken");
    arrived.sort_unstable();
    assert_eq!(arrived, Vec::from_iter(0..1000));
}

#[test]
fn bandwidth_spaces_datagrams_reports_room_and_drops_what_overflows() {
    let mut link = Link::new(perfect().max_datagram(8).bandwidth(800, 24), 1).unwrap();
    assert_eq!(link.capacity(at(0)).room(), 24);
    for n in 0..4u64 {
        link.send(at(0), &n.to_le_bytes()).unwrap();
    }
    assert_eq!([0, 10, 30].map(|t| link.capacity(at(t)).room()), [0, 8, 24]);
    assert_eq!(link.stats().overflowed, 1);
    assert_eq!(drain(&mut link), [(0, at(10)), (1, at(20)), (2, at(30))]);
}

#[test]
fn an_outage_loses_what_is_sent_during_it() {
    assert_eq!(numbers(&run(perfect().outage(at(2), ms(3)), 1, 7)), [0, 1, 5, 6]);
    assert_eq!(numbers(&run(perfect().outages(ms(4), ms(2)), 1, 10)), [0, 1, 4, 5, 8, 9]);
}

#[test]
fn a_stall_delivers_everything_at_its_end() {
    let expected = [(0, at(0)), (1, at(1)), (2, at(4)), (3, at(4)), (4, at(4)), (5, at(5)), (6, at(8))];
    assert_eq!(run(perfect().stalls(ms(4), ms(2)), 1, 7), expected);
}

#[test]
fn healing_frees_what_a_stall_holds_and_ends_a_burst() {
    let mut link = Link::new(perfect().stall(at(0), Duration::MAX), 1).unwrap();
    link.send(at(0), b"held").unwrap();
    assert_eq!(link.receive(at(1000)), None);
    link.set_settings(perfect().bursts(1.0, u32::MAX)).unwrap();
    link.send(at(1000), b"lost").unwrap();
    link.set_settings(perfect()).unwrap();
    link.send(at(1000), b"new").unwrap();
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| link.receive(at(1000)))), [&b"held"[..], b"new"]);
}

#[test]
fn an_oversized_datagram_is_reported() {
    let mut link = Link::new(perfect().max_datagram(500), 1).unwrap();
    link.send(at(0), &[0; 500]).unwrap();
    let error = link.send(at(0), &[0; 501]).unwrap_err();
    assert_eq!(error.to_string(), "a datagram of 501 bytes was refused: the link carries at most 500");
    assert_eq!(link.in_flight(), 1);
}

#[test]
fn c11_a_seed_repeats_its_run_and_another_seed_differs() {
    let rough = perfect().jitter(ms(20)).loss(0.1).bursts(0.01, 5).duplication(0.1).reordering(0.1, ms(40));
    assert_eq!(run(rough.clone(), 5, 500), run(rough.clone(), 5, 500));
    assert_ne!(run(rough.clone(), 5, 500), run(rough, 6, 500));
}

/// People keep seeds that failed, so a seed must mean the same in every release.
#[test]
fn the_random_stream_is_pinned() {
    assert_eq!(numbers(&run(perfect().loss(0.5), 1, 16)), [0, 2, 3, 5, 8, 9, 10, 14, 15]);
}

#[test]
fn adding_a_fault_does_not_move_the_losses() {
    assert_eq!(numbers(&run(perfect().loss(0.3), 1, 200)), numbers(&run(perfect().loss(0.3).jitter(ms(9)), 1, 200)));
}

#[test]
fn impossible_settings_are_refused_by_name() {
    let cases = [
        (perfect().loss(20.0), "`loss` has a chance of 20"),
        (perfect().duplication(f64::NAN), "`duplication`"),
        (perfect().bursts(0.1, 0), "`bursts`"),
        (perfect().bandwidth(0, 5000), "`bandwidth`"),
        (perfect().bandwidth(1000, 10), "queue of 10 bytes"),
        (perfect().stalls(ms(5), ms(5)), "`stalls`"),
        (perfect().outages(ms(0), ms(0)), "`outages`"),
    ];
    for (settings, expected) in cases {
        let error = Link::new(settings, 1).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_recording_gives_half_its_round_trip_in_order_and_loops() {
    let trace = LinkTrace::parse("sent received delay\n700 702 2\n702 712 10\n704 706 2\n").unwrap();
    assert_eq!(trace.duration(), ms(6));
    let arrivals: Vec<Time> = run(perfect().recorded(trace), 1, 9).into_iter().map(|(_, arrival)| arrival).collect();
    assert_eq!(arrivals, [1, 2, 7, 8, 8, 8, 8, 8, 13].map(at));
}

#[test]
fn a_recording_reads_the_same_however_it_was_saved() {
    let expected = LinkTrace::parse("0 20 20.5\n50 80 30\n").unwrap();
    for text in [
        "\u{feff}Drive 3\r\nsent,received,rtt\r\n0,20,20.5,a cell name\r\n\r\n50,80,30,x\r\n",
        "sent;received;rtt\n50;80;30\n;;\n0;20;20,5\n",
        "0\t20\t20,5\n50\t80\t30",
        "0, 20, 20.5\n50, 80, 30",
    ] {
        assert_eq!(LinkTrace::parse(text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn a_bad_recording_gets_its_line_column_and_cause() {
    let error = |text| LinkTrace::parse(text).unwrap_err().to_string();
    assert_eq!(error("a b c\n1 2 3\n4 5\n"), "line 3, column 3 (round trip): the value is missing");
    assert!(error("1 2 -3").starts_with("line 1, column 3 (round trip): \"-3\" is not a number of ms"));
    assert!(error("1 2 NaN").starts_with("line 1, column 3"));
    assert!(error("a b c\nx 2 3").starts_with("line 2, column 1 (send time)"));
    assert_eq!(LinkTrace::parse("a b c\n"), Err(LinkTraceError::Empty));
}
