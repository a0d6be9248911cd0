//! What a client that stops acknowledging costs in memory. This binary counts every allocation, so it stands alone.
//! With `--nocapture` it prints its figures.

use std::time::Duration;

use statecast::{Call, Client, ClientId, ClientSettings, EntityId, Replicate, Server, ServerSettings, To};
use statecast_sim::{Direction, Fate, LinkSettings, Sim};

const KIB: i64 = 1024;
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Replicate, Default)]
struct Mover {
    at: u32,
}

#[derive(Call)]
#[net(to = clients)]
struct Chat(String);

/// 1,000 entities that change on every tick, and a line of chat on each.
struct Game {
    sim: Sim,
    movers: Vec<EntityId>,
    respawns_per_tick: usize,
    /// What is allocated now, beyond what was when the client fell silent.
    growth: i64,
}

impl Game {
    /// The client goes on sending, but hears nothing and so acknowledges nothing.
    fn with_silent_client(settings: ServerSettings, respawns_per_tick: usize) -> (Game, ClientId) {
        let mut sim = Sim::with_server(Server::new(settings).unwrap(), 1);
        let movers = (0..1000).map(|_| sim.world_mut().spawn(Mover::default()).unwrap()).collect();
        let client = sim.add_client_with(Client::new(ClientSettings::default().timeout(DAY)), LinkSettings::default());
        let mut game = Game { sim, movers, respawns_per_tick, growth: 0 };
        game.play(10);
        game.growth = 0;
        game.sim.filter(client, Direction::ToClient, |_| Fate::Drop);
        (game, client)
    }

    /// Returns the growth so far, in bytes.
    fn play(&mut self, seconds: u32) -> i64 {
        self.growth += allocation_counter::measure(|| (0..seconds * 30).for_each(|_| self.tick())).bytes_current;
        self.growth
    }

    fn tick(&mut self) {
        let (tick, world) = (self.sim.server().current_tick().get() as u32, self.sim.world_mut());
        self.movers.rotate_left(self.respawns_per_tick);
        for mover in &mut self.movers[..self.respawns_per_tick] {
            world.despawn(*mover).unwrap();
            *mover = world.spawn(Mover::default()).unwrap();
        }
        let at = |mover: &EntityId| tick.wrapping_mul(tick).wrapping_mul(mover.counter() as u32) % 4096;
        world.set_many(self.movers.iter().map(|mover| (*mover, Mover { at: at(mover) }))).unwrap();
        self.sim.server_mut().call(To::All, &Chat("a line of chat".repeat(5))).unwrap();
        self.sim.step();
        self.sim.clear_logs();
    }
}

#[test]
fn c9_a_client_that_stops_acknowledging_is_dropped_at_the_timeout_having_cost_little() {
    let (mut game, client) = Game::with_silent_client(ServerSettings::default(), 10);
    let growth = game.play(9);
    assert!(game.sim.server().stats(client).is_some());
    let later = game.play(2);
    assert!(game.sim.server().stats(client).is_none());
    let last = game.play(120);
    println!("grew by {} KiB before the timeout, {} after, {} two minutes on", growth / KIB, later / KIB, last / KIB);
    assert!((1..2048 * KIB).contains(&growth) && last <= growth);
}

#[test]
fn c9_a_client_that_stops_acknowledging_stops_costing_more_even_with_no_timeout() {
    let (mut game, client) = Game::with_silent_client(ServerSettings::default().timeout(DAY), 0);
    let (early, late) = (game.play(200), game.play(400));
    println!("grew by {} KiB after 200 s of silence, and {} KiB after 600 s", early / KIB, late / KIB);
    assert!((1..4096 * KIB).contains(&early) && late <= early + 16 * KIB);

    game.sim.release(client, Direction::ToClient);
    game.sim.settle();
    let last = game.movers[999];
    assert_eq!(game.sim.client(client).world().get_field(last, Mover::AT), game.sim.world().get_field(last, Mover::AT));
}
