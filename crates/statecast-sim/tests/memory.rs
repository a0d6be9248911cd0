//! What a client that stops acknowledging costs in memory, and what a day of them coming and going does. This binary
//! counts every allocation, so it stands alone. With `--nocapture` it prints its figures.

use std::time::Duration;

use statecast::{
    Call, Client, ClientEvent, ClientId, ClientSettings, EntityId, Replicate, Server, ServerEvent, ServerSettings, To,
    Visibility,
};
use statecast_sim::{Direction, Fate, LinkSettings, Noticed, Sim};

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

#[derive(Call)]
#[net(to = server)]
struct Wave;

/// One second of a day in which players come, play, and go in every way.
fn live(sim: &mut Sim, second: u64) {
    let players: Vec<_> = sim.clients().collect();
    if second.is_multiple_of(4) && players.len() < 8 {
        let mut client = Client::new(ClientSettings::default());
        client.set_resume_key([1; 16]).unwrap();
        sim.add_client_with(client, LinkSettings::default().loss(0.05));
    }
    if let Some(&oldest) = players.first().filter(|_| players.len() > 5) {
        match second % 7 {
            0 => sim.client_mut(oldest).disconnect("good night"),
            1 => sim.server_mut().kick(oldest, "enough"),
            2 => _ = sim.remove_client(oldest),
            3 => sim.cut(oldest, Noticed::ByBoth),
            _ => {}
        }
    }
    for player in sim.clients().collect::<Vec<_>>() {
        if sim.events(player).iter().any(|event| matches!(event, ClientEvent::Disconnected { .. })) {
            sim.remove_client(player);
            continue;
        }
        let client = sim.client_mut(player);
        _ = client.call(&Wave);
        _ = client.pawn().map(|pawn| client.world_mut().set(pawn, Place { at: [(second % 300) as f32; 2] }));
        if (second + player.get()).is_multiple_of(5) {
            _ = client.world_mut().spawn(Mover::default()).and_then(|made| client.replicate(made));
        }
    }
    for event in sim.take_server_events() {
        let server = sim.server_mut();
        _ = match event {
            ServerEvent::Joined { client, .. } if server.stats(client).is_some() => {
                let pawn = server.world_mut().spawn(Place::default()).unwrap();
                server.possess(client, pawn).and(server.set_authority(pawn, Some(client))).unwrap();
                server.set_visibility(pawn, Visibility::Distance).and(server.auto_accept(pawn, true)).unwrap();
                server.join_group(client, &format!("party {client}"))
            }
            ServerEvent::Request(request) => server.accept(request.id),
            ServerEvent::Call(_) => server.call(To::All, &Chat("hello".into())).map(drop),
            _ => Ok(()),
        };
    }
    sim.clear_logs();
    sim.step();
}

#[derive(Replicate, Default)]
struct Place {
    #[net(precision = 0.1, position)]
    at: [f32; 2],
}

/// It ticks once a second, so that it can be a test. The clients are counted too.
#[test]
fn c9_a_day_of_joining_and_leaving_takes_no_more_memory_than_its_first_hours() {
    let mut sim = Sim::with_server(Server::new(ServerSettings::default().tick_rate(1.0)).unwrap(), 1);
    sim.world_mut().add_call(Wave::definition()).unwrap();
    let (mut held, mut peaks) = (0, Vec::new());
    for hour in 0..24 {
        let memory = allocation_counter::measure(|| (0..3600).for_each(|second| live(&mut sim, 3600 * hour + second)));
        peaks.push((held + memory.bytes_max as i64) / KIB);
        held += memory.bytes_current;
    }
    let connections = sim.clients().last().unwrap().get();
    println!("{connections} connections; each hour's peak in KiB: {peaks:?}");
    assert!(connections > 10_000);
    let (early, late) = (peaks[..4].iter().max().unwrap(), peaks[20..].iter().max().unwrap());
    assert!(*late <= early + early / 10, "{peaks:?}");
}
