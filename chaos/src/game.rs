//! One shard's process. It obeys the lines `rest` and `close`, and ends when its input does.
//!
//! It prints `address ADDRESS`, `made ID...` once new entities are on the disk, and `status ARRIVED UNSETTLED`.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::{TryRecvError, channel};
use std::time::Duration;

use statecast::{Admission, Call, ClientId, EntityId, Replicate, Server, ServerEvent, ServerSettings, Value};
use statecast_net::{Clock, Listener, ServerNet};
use statecast_save::{Persist, Save, SaveEvent, SaveSettings};
use statecast_shard::{Cluster, ErrorKind, NatsSettings, Shard, ShardEvent, ShardSettings, ToShards};

use crate::Result;

pub(crate) const NAMES: [&str; 3] = ["surface", "caves", "sky"];
/// How many things each player starts with, its pawn first, and how many lie about on each shard.
pub(crate) const CARRIED: usize = 4;
pub(crate) const LOOSE: usize = 8;
pub(crate) const TIMEOUT: Duration = Duration::from_secs(2);

/// A pawn or an item, by the user or shard that it was made for, and its number.
#[derive(Replicate, Default)]
pub(crate) struct Thing(pub(crate) String);

/// It rises on every tick, so that a client can tell when its player is paused.
#[derive(Replicate, Default)]
pub(crate) struct Pulse(pub(crate) u32);

/// The calls that a shard has made on each other and run from each, and those that ran early or again.
#[derive(Replicate, Default)]
pub(crate) struct Ledger {
    pub(crate) made: [u32; 3],
    pub(crate) run: [u32; 3],
    pub(crate) skipped: u32,
    pub(crate) repeated: u32,
    pub(crate) arrived: u32,
}

/// The call's number in the run of those to each shard.
#[derive(Call)]
#[net(to = server)]
struct Count {
    numbers: [u32; 3],
}

/// A client's wish to be handed to the next shard.
#[derive(Call)]
#[net(to = server)]
pub(crate) struct Travel;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    index: usize,
    nats: String,
    folder: PathBuf,
    tick_rate: f64,
}

struct Game {
    index: usize,
    server: Server,
    shard: Shard,
    ledger: EntityId,
    /// New entities, and the checkpoint that has them.
    made: VecDeque<(u64, Vec<EntityId>)>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (send, orders) = channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(|line| line.ok()).try_for_each(|line| send.send(line))
    });
    let listener = Listener::bind("127.0.0.1:0")?;
    let Some(mut game) = Game::start(arguments, &listener.address().to_string())? else { return Ok(()) };
    println!("address {}", listener.address());
    let (mut net, mut clock, mut is_resting) = (ServerNet::new(listener), Clock::new(arguments.tick_rate)?, false);
    loop {
        match orders.try_recv().as_deref() {
            Ok("rest") => is_resting = true,
            Ok(_) | Err(TryRecvError::Disconnected) => return Ok(game.shard.close(&mut game.server)?),
            Err(TryRecvError::Empty) => {}
        }
        net.receive(&mut game.server);
        game.hear()?;
        if !is_resting {
            game.stir()?;
        }
        game.shard.update(&mut game.server);
        game.report()?;
        game.server.tick(clock.now());
        net.send(&mut game.server);
        clock.wait();
    }
}

impl Game {
    /// `None` if it must be tried again: NATS is down, or has yet to notice that the last run was killed.
    fn start(Arguments { index, nats, folder, tick_rate }: &Arguments, address: &str) -> Result<Option<Game>> {
        let settings =
            ServerSettings::default().tick_rate(*tick_rate).origin(*index as u32 + 1).admission(Admission::Ask);
        let (mut server, name) = (Server::new(settings.timeout(TIMEOUT).grace(TIMEOUT / 2))?, NAMES[*index]);
        server.world_mut().add_call(Travel::definition())?;
        server.world_mut().register::<Thing>()?;
        server.world_mut().register::<Pulse>()?;
        let save = Save::open(&mut server, folder.join(name), SaveSettings::default())?;
        let (is_new, cluster) = (save.is_new(), Cluster::nats(NatsSettings::new(nats)));
        let shard = match Shard::join(&mut server, &cluster, ShardSettings::new(name).address(address), Some(save)) {
            Err(error) if matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Clash) => return Ok(None),
            joined => joined?,
        };
        let found = server.world().iter::<Ledger>().next().map(|ledger| ledger.0);
        let ledger = found.map_or_else(|| server.world_mut().spawn((Ledger::default(), Persist)), Ok)?;
        let mut game = Game { index: *index, server, shard, ledger, made: VecDeque::new() };
        if is_new {
            game.make(name, LOOSE)?;
        }
        Ok(Some(game))
    }

    fn make(&mut self, whose: &str, count: usize) -> Result<Vec<EntityId>> {
        let spawn = |number| self.server.world_mut().spawn((Thing(format!("{whose}/{number}")), Persist));
        let things = (0..count).map(spawn).collect::<std::result::Result<Vec<_>, _>>()?;
        self.made.push_back((self.shard.save_mut().checkpoint(), things.clone()));
        Ok(things)
    }

    /// A pawn with a child, and two items that it owns.
    fn equip(&mut self, client: ClientId) -> Result<()> {
        let user = self.server.user(client).unwrap_or_default().to_owned();
        let things = self.make(&user, CARRIED)?;
        let world = self.server.world_mut();
        world.insert(things[0], Pulse(0))?;
        world.set_parent(things[1], Some(things[0]))?;
        things[2..].iter().try_for_each(|item| world.set_owner(*item, Some(things[0])))?;
        Ok(self.server.possess(client, things[0])?)
    }

    fn hear(&mut self) -> Result<()> {
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Applied { client, credentials, .. } => {
                    _ = self.server.admit(client, Some(str::from_utf8(credentials.as_bytes())?));
                }
                ServerEvent::Joined { client, .. } => self.shard.welcome(&mut self.server, client),
                ServerEvent::Call(call) => call.entity.into_iter().for_each(|player| self.send(player, 1)),
                _ => {}
            }
        }
        while let Some(event) = self.shard.poll_event(&mut self.server) {
            match event {
                ShardEvent::Welcomed { client, is_new: true, .. } => self.equip(client)?,
                ShardEvent::Arrived { .. } => self.note(|ledger| ledger.arrived += 1)?,
                ShardEvent::Call { from, call, .. } => {
                    let from = NAMES.iter().position(|name| *name == from).ok_or("an unknown shard")?;
                    let number = call.get::<Count>().ok_or("an unknown call")?.numbers[self.index];
                    self.note(|ledger| {
                        ledger.repeated += u32::from(number <= ledger.run[from]);
                        ledger.skipped += number.saturating_sub(ledger.run[from] + 1);
                        ledger.run[from] = number.max(ledger.run[from]);
                    })?;
                }
                ShardEvent::Save(SaveEvent::Failed(error)) => return Err(error.into()),
                ShardEvent::Returned { reason, .. } => return Err(reason.into()),
                _ => {}
            }
        }
        let pulses: Vec<_> = self.server.world().iter().map(|(pawn, Pulse(beats))| (pawn, Pulse(beats + 1))).collect();
        Ok(self.server.world_mut().set_many(pulses)?)
    }

    fn note<T>(&mut self, write: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        Ok(self.server.world_mut().update(self.ledger, write)?)
    }

    /// It is no matter if that shard is down, or the entity is on its way already.
    fn send(&mut self, entity: EntityId, onwards: usize) {
        _ = self.shard.hand_over(&self.server, entity, NAMES[(self.index + onwards) % 3], &Value::Nil);
    }

    /// Hands over players and loose items, has players pick up and drop items, and makes calls.
    fn stir(&mut self) -> Result<()> {
        let world = self.server.world();
        let things: Vec<_> =
            world.iter::<Thing>().map(|thing| thing.0).filter(|it| world.parent(*it).is_none()).collect();
        let (pawns, items): (Vec<_>, Vec<_>) = things.into_iter().partition(|thing| world.has::<Pulse>(*thing));
        // One whose client is still on its way goes on too, but less often.
        let is_going =
            |pawn: &&EntityId| fastrand::f64() < if world.owning_client(**pawn).is_some() { 0.2 } else { 0.005 };
        let mut going: Vec<_> = pawns.iter().filter(is_going).copied().collect();
        if let Some(item) = fastrand::choice(items) {
            match fastrand::u8(..8) {
                0 => self.server.world_mut().set_owner(item, fastrand::choice(pawns))?,
                1 => self.server.world_mut().set_owner(item, None)?,
                2 => going.push(item),
                _ => {}
            }
        }
        going.into_iter().for_each(|entity| self.send(entity, fastrand::usize(1..3)));
        let to: Vec<usize> = (0..3).filter(|_| fastrand::u8(..8) == 0).collect();
        let numbers = self.note(|ledger| {
            to.iter().for_each(|shard| ledger.made[*shard] += 1);
            ledger.made
        })?;
        let names: Vec<_> = to.into_iter().map(|shard| NAMES[shard]).collect();
        Ok(self.shard.call(ToShards::List(&names), &Count { numbers })?)
    }

    fn report(&mut self) -> Result<()> {
        while let Some((_, things)) = self.made.pop_front_if(|made| self.shard.save().is_saved(made.0)) {
            println!("made {}", things.iter().map(|thing| thing.to_bits().to_string()).collect::<Vec<_>>().join(" "));
        }
        if self.server.current_tick().get().is_multiple_of(10) {
            let world = self.server.world();
            let leaving = world.entities().filter(|entity| self.shard.is_leaving(*entity)).count() as u64;
            println!("status {} {}", world.get::<Ledger>(self.ledger)?.arrived, self.shard.unconfirmed() + leaving);
        }
        Ok(())
    }
}
