//! The server under siege, in a process of its own so that its memory is its alone.

use std::collections::BTreeMap;
use std::sync::mpsc::{TryRecvError, channel};
use std::time::{Duration, Instant};

use peak_alloc::PeakAlloc;
use serde::{Deserialize, Serialize};
use statecast::{Call, EntityId, Refusal, Replicate, RequestKind, Server, ServerEvent, ServerSettings, Ticket};
use statecast_net::{Clock, Listener, ServerNet};

use crate::Result;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

pub(super) const TICKET: Ticket = Ticket([7; 16]);
pub(super) const TICK_RATE: f64 = 30.0;
const MOVERS: usize = 100;

/// The tick.
#[derive(Replicate, Default)]
pub(super) struct Beat(pub(super) u64);

#[derive(Replicate, Default)]
pub(super) struct Spot(pub(super) u32);

#[derive(Call)]
#[net(to = server)]
pub(super) struct Poke(pub(super) u32);

#[derive(Call)]
#[net(to = server, unreliable)]
pub(super) struct Nudge;

/// How often each thing has happened.
pub(super) type Counts = BTreeMap<String, u64>;

/// A line of its output, about the ticks since the last.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Status {
    pub(super) heap: usize,
    pub(super) longest_tick: Duration,
    pub(super) counts: Counts,
}

/// The game. A liar plays on a copy of it, where the ids are the same.
pub(super) struct Game {
    pub(super) server: Server,
    beat: EntityId,
    /// No client may ever change it.
    pub(super) gem: EntityId,
    movers: Vec<EntityId>,
}

impl Game {
    pub(super) fn new(settings: ServerSettings) -> Result<Game> {
        let mut server = Server::new(settings.tick_rate(TICK_RATE))?;
        let world = server.world_mut();
        world.add_call(Poke::definition()).and(world.add_call(Nudge::definition()))?;
        let (beat, gem) = (world.spawn(Beat(0))?, world.spawn(Spot(0))?);
        let movers = (0..MOVERS).map(|_| world.spawn(Spot(0))).collect::<std::result::Result<_, _>>()?;
        Ok(Game { server, beat, gem, movers })
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        let (tick, world) = (self.server.current_tick().get(), self.server.world_mut());
        world.set_many(self.movers.iter().map(|mover| (*mover, Spot(fastrand::u32(..4096)))))?;
        Ok(world.set(self.beat, Beat(tick))?)
    }
}

/// Prints its address and then its status, until its input ends. Each line of input has it issue the ticket.
pub(crate) fn serve() -> Result<()> {
    let (listener, mut game) = (Listener::bind("127.0.0.1:0")?, Game::new(ServerSettings::default())?);
    println!("{}", listener.address());
    let (mut net, mut clock, mut status) = (ServerNet::new(listener), Clock::new(TICK_RATE)?, Status::default());
    let (order, orders) = channel();
    std::thread::spawn(move || std::io::stdin().lines().try_for_each(|_| order.send(())));
    loop {
        match orders.try_recv() {
            Ok(()) => game.server.issue_ticket(TICKET, Some("traveller"), None)?,
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return Ok(()),
        }
        let start = Instant::now();
        net.receive(&mut game.server);
        while let Some(event) = game.server.poll_event() {
            if let Some((what, times)) = handle(&mut game.server, event) {
                *status.counts.entry(what).or_default() += times;
            }
        }
        if game.server.world().get::<Spot>(game.gem)?.0 != 0 {
            return Err("a client has changed the gem".into());
        }
        game.advance()?;
        game.server.tick(clock.now());
        net.send(&mut game.server);
        status.longest_tick = status.longest_tick.max(start.elapsed());
        if game.server.current_tick().get().is_multiple_of(5) {
            println!(
                "{}",
                serde_json::to_string(&Status { heap: HEAP.current_usage(), ..std::mem::take(&mut status) })?
            );
        }
        clock.wait();
    }
}

/// It takes every spawn and every change that reaches it, as a careless game would, and gives no authority.
fn handle(server: &mut Server, event: ServerEvent) -> Option<(String, u64)> {
    let what = match event {
        ServerEvent::LimitPassed { limit, dropped, .. } => return Some((format!("past {limit}"), dropped)),
        ServerEvent::Request(request) => match request.kind {
            RequestKind::Spawn => server.accept(request.id).ok().map(|()| "spawns accepted")?,
            RequestKind::Change => server.accept(request.id).ok().map(|()| "changes accepted")?,
            _ => server.refuse(request.id, "no").ok().map(|()| "requests declined")?,
        },
        ServerEvent::Refused(refused) => match refused.reason {
            Refusal::OverLimit(_) => "requests past a limit",
            Refusal::NoAuthority => "forged epochs",
            Refusal::NotAllowed(_) => "forged ids",
            _ => "other refusals",
        },
        ServerEvent::Joined { user: Some(_), .. } => "tickets taken",
        ServerEvent::Joined { .. } => "joins",
        _ => return None,
    };
    Some((what.into(), 1))
}
