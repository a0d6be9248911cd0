//! What goes first when not everything fits. With `--nocapture` these print their figures.

use std::time::Duration;

use statecast::{ClientId, EntityId, Replicate, ServerSettings, To};
use statecast_sim::{Direction, LinkSettings, Sim};

use crate::support::*;

const SECOND: usize = 30;

/// Chests whose labels all change on every tick, and one client.
struct Market {
    sim: Sim,
    ann: ClientId,
    chests: Vec<EntityId>,
}

#[derive(Default)]
struct Figures {
    /// By tick.
    bytes: Vec<usize>,
    /// By chest.
    updates: Vec<u32>,
    /// The most ticks that any chest went without an update.
    longest_wait: usize,
}

impl Market {
    fn new(link: LinkSettings) -> Market {
        let (mut sim, [ann]) = game_with(ServerSettings::default().budget(None), link, 1);
        let chests = (0..1000).map(|_| sim.spawn(Chest::default())).collect();
        sim.settle();
        Market { sim, ann, chests }
    }

    /// Sets the budget to a tenth of what the market sends without one, and returns that.
    fn squeeze(&mut self) -> usize {
        let budget = self.trade(2).per_second() / 10;
        self.sim.server_mut().set_budget(self.ann, Some(budget as u64)).unwrap();
        budget
    }

    fn trade(&mut self, seconds: usize) -> Figures {
        let Market { sim, ann, chests } = self;
        let mut figures = Figures { updates: vec![0; chests.len()], ..Figures::default() };
        let mut last: Vec<_> = chests.iter().map(|chest| (sim.read(*ann, *chest, Chest::LABEL), 0)).collect();
        for tick in 1..=seconds * SECOND {
            let now = sim.server().current_tick().get();
            chests.iter().for_each(|chest| sim.write(*chest, Chest::LABEL, noise(chest.counter() << 32 | now)));
            sim.clear_logs();
            sim.step();
            figures.bytes.push(sim.bytes_to(*ann));
            for (index, chest) in chests.iter().enumerate() {
                figures.longest_wait = figures.longest_wait.max(tick - last[index].1);
                let label = sim.read(*ann, *chest, Chest::LABEL);
                if label != last[index].0 {
                    last[index] = (label, tick);
                    figures.updates[index] += 1;
                }
            }
        }
        figures
    }
}

impl Figures {
    fn per_second(&self) -> usize {
        self.bytes.iter().sum::<usize>() * SECOND / self.bytes.len()
    }

    fn busiest_second(&self) -> usize {
        self.bytes.windows(SECOND).map(|second| second.iter().sum()).max().unwrap()
    }

    /// How many times more often the odd chests were updated than the even ones.
    fn odd_to_even(&self) -> f64 {
        let total = |first: usize| f64::from(self.updates.iter().skip(first).step_by(2).sum::<u32>());
        total(1) / total(0)
    }
}

#[test]
fn c9_u22_on_a_tenth_of_the_budget_traffic_fits_priority_2_goes_twice_as_often_and_nothing_starves() -> Outcome {
    for (name, link, patience) in [("clean", clean(), SECOND), ("rough", rough(), 10 * SECOND)] {
        let mut market = Market::new(link);
        let budget = market.squeeze();
        for chest in market.chests.iter().skip(1).step_by(2) {
            market.sim.server_mut().set_priority(*chest, 2.0)?;
        }
        let figures = market.trade(30);
        let (mean, peak, ratio) = (figures.per_second(), figures.busiest_second(), figures.odd_to_even());
        let wait = figures.longest_wait;
        println!("{name}: budget {budget} B/s, mean {mean}, peak {peak}, ratio {ratio:.2}, longest wait {wait} ticks");
        assert!(mean <= budget && mean > budget * 9 / 10);
        assert!(peak <= budget + 2 * budget / SECOND, "at most two ticks' worth can be saved up");
        assert!((1.8..=2.2).contains(&ratio));
        assert!(wait <= patience);

        market.sim.settle();
        for chest in &market.chests {
            let label = market.sim.world().get_field(*chest, Chest::LABEL)?;
            assert_eq!(market.sim.read(market.ann, *chest, Chest::LABEL), label);
        }
    }
    Ok(())
}

#[test]
fn c9_u22_the_least_of_entities_is_still_sent() -> Outcome {
    let mut market = Market::new(clean());
    market.squeeze();
    market.sim.server_mut().set_priority(market.chests[500], 0.05)?;
    let updates = market.trade(30).updates;
    assert!(updates[500] >= 2 && updates[500] * 10 < updates[501], "{:?}", &updates[500..502]);
    Ok(())
}

#[test]
fn u22_near_entities_are_sent_more_often_than_far_ones() -> Outcome {
    let mut market = Market::new(clean());
    market.sim.pawn_at(market.ann, [0.0; 3]);
    for (chest, x) in market.chests.iter().zip([140.0, 5.0].into_iter().cycle()) {
        market.sim.world_mut().insert(*chest, Body { position: [x, 0.0, 0.0] })?;
    }
    market.sim.settle();
    market.squeeze();
    let figures = market.trade(10);
    println!("near to far {:.2}, longest wait {} ticks", figures.odd_to_even(), figures.longest_wait);
    assert!(figures.odd_to_even() > 2.0 && figures.longest_wait < 2 * SECOND);
    Ok(())
}

#[test]
fn c9_without_a_budget_traffic_follows_the_room_that_the_transport_has() {
    let mut market = Market::new(clean());
    for rate in [40_000, 8_000, 20_000] {
        market.sim.set_link(market.ann, clean().bandwidth(rate as u64, rate / 5));
        market.trade(1);
        let figures = market.trade(10);
        println!("link {rate} B/s, sent {}, longest wait {} ticks", figures.per_second(), figures.longest_wait);
        assert!((rate * 8 / 10..=rate * 101 / 100).contains(&figures.per_second()));
        assert!(figures.longest_wait < 2 * SECOND);
    }
    let stats = market.sim.link(market.ann, Direction::ToClient).stats();
    assert_eq!(stats.overflowed, 0, "{stats:?}");
}

#[test]
fn c9_one_clients_small_budget_slows_no_other() {
    let mut market = Market::new(clean());
    let slow = market.sim.join(rough());
    market.sim.server_mut().set_budget(slow, Some(500)).unwrap();
    assert_eq!(market.trade(3).longest_wait, 1);
}

#[test]
fn c9_calls_a_large_value_and_small_changes_share_a_tiny_budget() -> Outcome {
    #[derive(Replicate, Default)]
    struct Scroll(Vec<u32>);

    let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(600)), clean(), 1);
    let (scroll, clock) = (sim.spawn(Scroll((0..1000).map(noise).collect())), sim.spawn(Chest::default()));
    for second in 1..=60 {
        sim.write(clock, Chest::LABEL, second);
        sim.server_mut().call(To::All, &News(second))?;
        sim.run_for(Duration::from_secs(1));
        if second > 3 {
            assert!(
                sim.read(ann, clock, Chest::LABEL) + 2 >= second && sim.ran::<News>(ann).len() as u32 + 2 >= second
            );
        }
    }
    assert!(sim.sees(ann, scroll));
    assert!(sim.bytes_to(ann) <= 600 * 60);
    Ok(())
}

#[test]
fn c9_steady_churn_does_not_starve_an_entity_that_stays() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(2000)), clean(), 1);
    let clock = sim.spawn(Chest::default());
    let mut shots = std::collections::VecDeque::new();
    sim.settle();
    for tick in 1..=600 {
        for n in 0..20 {
            shots.push_back(sim.spawn(Chest { label: noise(u64::from(tick * 20 + n)), gold: 0 }));
            sim.give(*shots.back().unwrap(), ann);
        }
        shots.drain(..shots.len().saturating_sub(200)).try_for_each(|shot| sim.world_mut().despawn(shot))?;
        sim.write(clock, Chest::LABEL, tick);
        sim.step();
        let behind = tick - sim.read(ann, clock, Chest::LABEL);
        assert!(behind < 150, "at tick {tick} the clock is {behind} ticks behind");
    }
    Ok(())
}

#[test]
fn c9_the_headers_of_many_small_datagrams_count_against_the_budget() {
    #[derive(Replicate, Default)]
    struct Scroll {
        ink: Vec<u8>,
    }
    const PER_TICK: usize = 100_000;
    let settings = ServerSettings::default().budget(Some((PER_TICK * SECOND) as u64));
    let (mut sim, [ann]) = game_with(settings, LinkSettings::default().max_datagram(400), 1);
    sim.run(10);
    let ink = (0..1_000_000_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let entity = sim.spawn(Scroll { ink });
    let mut most = 0;
    while !sim.client(ann).world().contains(entity) {
        sim.clear_logs();
        sim.step();
        most = sim.sent(ann, Direction::ToClient).iter().map(Vec::len).sum::<usize>().max(most);
    }
    assert!((PER_TICK..=2 * PER_TICK + 400).contains(&most), "{most}");
}
