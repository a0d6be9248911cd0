use std::thread;
use std::time::Duration;

use statecast::{Client, ClientEvent, ClientSettings, Component, EntityId, Next, Time, World};
use statecast_demo::body::{Body, Point, place};
use statecast_demo::bot::{Bot, Route};
use statecast_demo::game::TICK_RATE;
use statecast_demo::map::Land;
use statecast_demo::portal::{self, Barred};
use statecast_demo::realm::Realm;
use statecast_demo::step::{Controls, step};
use statecast_net::{ClientNet, Login, PlayerKey};
use statecast_shard::Cluster;

/// Time is counted in frames, so a machine that stalls uses none of it up.
const MOST_FRAMES: u32 = 600 * TICK_RATE as u32;

/// Both lands and one player, on one thread.
pub(crate) struct Trip {
    pub(crate) island: Realm,
    pub(crate) cave: Realm,
    pub(crate) client: Client,
    /// It plays in place of the test.
    pub(crate) bot: Option<Bot>,
    pub(crate) notices: Vec<String>,
    net: ClientNet,
    route: Route,
    is_loaded: bool,
    now: Time,
}

pub(crate) fn first<T: Component>(world: &World) -> EntityId {
    world.iter::<T>().next().unwrap().0
}

impl Trip {
    pub(crate) fn start() -> Trip {
        let cluster = Cluster::local();
        let [island, cave] = [Land::Island, Land::Cave].map(|land| Realm::open(land, &cluster).unwrap());
        let login = Login::default().key(PlayerKey::generate().unwrap());
        let net = ClientNet::connect(island.address()).unwrap().with_login(login).unwrap();
        let (client, route, notices) = (Client::new(ClientSettings::default()), Route::default(), Vec::new());
        let mut trip = Trip { island, cave, client, bot: None, notices, net, route, is_loaded: false, now: Time::ZERO };
        trip.until("a pawn", |trip| trip.land().is_some());
        trip
    }

    pub(crate) fn pawn(&self) -> EntityId {
        self.client.pawn().unwrap()
    }

    /// Where the client plays, unless it is on its way.
    pub(crate) fn land(&self) -> Option<Land> {
        self.client.pawn().filter(|_| self.is_loaded).map(|_| Land::of(self.client.world()))
    }

    /// Moves something on the island.
    pub(crate) fn put(&mut self, entity: EntityId, at: Point) {
        self.island.server.world_mut().set(entity, Body::at(at)).unwrap();
    }

    pub(crate) fn walk_through_to(&mut self, land: Land) {
        let here = self.land().unwrap();
        self.route = Route::to(here, portal::place(here));
        self.until("the other land", |trip| trip.land() == Some(land));
    }

    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, is_done: impl Fn(&Trip) -> bool) {
        for _ in 0..MOST_FRAMES {
            if is_done(self) {
                return;
            }
            self.frame().unwrap();
        }
        panic!("gave up waiting for {what}");
    }

    fn frame(&mut self) -> anyhow::Result<()> {
        let period = Duration::from_secs(1) / u32::from(TICK_RATE);
        thread::sleep(period / 2);
        self.now += period;
        for realm in [&mut self.island, &mut self.cave] {
            realm.play(|_, _| false)?;
            realm.send(self.now)?;
        }
        self.net.receive(&mut self.client);
        while let Some(event) = self.client.poll_event() {
            match event {
                ClientEvent::Loaded => self.is_loaded = true,
                ClientEvent::Moving { .. } => (self.is_loaded, self.route) = (false, Route::default()),
                ClientEvent::Call(call) => self.notices.extend(call.get().map(|Barred { why }| why)),
                ClientEvent::Disconnected { reason, .. } => return Err(reason.into()),
                _ => {}
            }
        }
        match &mut self.bot {
            Some(bot) => bot.frame(&mut self.client, self.now)?,
            None => self.walk()?,
        }
        self.client.tick(self.now);
        self.net.send(&mut self.client);
        Ok(())
    }

    fn walk(&mut self) -> anyhow::Result<()> {
        let client = &mut self.client;
        while let Some(next) = client.next_step(self.now) {
            let Next::Step(now) = next else { continue };
            if !now.is_replay {
                let here = now.pawn.and_then(|pawn| place(client.world(), pawn));
                let direction = here.map_or([0.0; 2], |here| self.route.direction(here));
                client.set_input(&Controls { direction, ..Controls::default() })?;
            }
            let controls = client.input()?;
            step(client.world_mut(), &now, &controls)?;
        }
        Ok(())
    }
}
