mod playing;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{
    Client, ClientEvent, ClientId, ClientSettings, IncomingCall, Request, Server, ServerEvent, ServerSettings, Time,
    World,
};

use crate::checker::Witness;
use crate::frames::Frames;
use crate::peer::Peer;
use crate::route::Route;
use crate::{Direction, Fate, Link, LinkSettings, LinkSettingsError, Probe};

/// The simulated time after which waiting for something fails the test.
const PATIENCE: Duration = Duration::from_secs(600);

/// A server and its clients on simulated links, in simulated time. The same seed and calls give the same run.
///
/// Write to the server's world, [`step`](Self::step) or [`settle`](Self::settle), and read the clients' worlds. The
/// simulator drains every event into a log, and keeps every datagram, until [`clear_logs`](Self::clear_logs).
///
/// ```
/// use statecast::Replicate;
/// use statecast_sim::{LinkSettings, Sim};
///
/// #[derive(Replicate, Clone, Default)]
/// struct Door {
///     open: bool,
/// }
///
/// let mut sim = Sim::new(7);
/// let player = sim.join(LinkSettings::default().loss(0.2));
/// let door = sim.world_mut().spawn(Door { open: true })?;
/// sim.settle();
/// assert!(sim.client(player).world().get::<Door>(door)?.open);
/// # Ok::<(), statecast::Error>(())
/// ```
///
/// # Panics
///
/// It is made for tests, so it panics, with the cause, on impossible settings, on an id that is not one of its clients,
/// and when either end sends a datagram larger than its link carries.
#[derive(Debug)]
pub struct Sim {
    server: Server,
    server_events: Vec<ServerEvent>,
    peers: BTreeMap<ClientId, Peer>,
    /// Removed clients that the server has yet to give up on.
    removed: Vec<ClientId>,
    seeds: SplitMix64,
    steps: u64,
    timing: playing::Timing,
    now: Time,
    witness: Option<Witness>,
    validator: Validator,
}

type Hook<T> = Box<dyn FnMut(&T, &World) -> Result<(), String> + Send>;

struct Validator {
    calls: Hook<IncomingCall>,
    changes: Hook<Request>,
}

impl std::fmt::Debug for Validator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Validator")
    }
}

/// Setting up.
impl Sim {
    /// A server with the default settings, and no clients.
    pub fn new(seed: u64) -> Sim {
        Sim::with_server(Server::new(ServerSettings::default()).expect("the default settings are valid"), seed)
    }

    /// Runs a server of your own, at its tick rate, from time zero.
    pub fn with_server(server: Server, seed: u64) -> Sim {
        let seeds = SplitMix64::seed_from_u64(seed);
        Sim {
            server,
            server_events: Vec::new(),
            peers: BTreeMap::new(),
            removed: Vec::new(),
            seeds,
            steps: 0,
            timing: playing::Timing::default(),
            now: Time::ZERO,
            witness: None,
            validator: Validator { calls: Box::new(|_, _| Ok(())), changes: Box::new(|_, _| Ok(())) },
        }
    }

    /// Adds a client and steps until it is connected.
    #[track_caller]
    pub fn join(&mut self, link: LinkSettings) -> ClientId {
        let id = self.add_client(link);
        self.run_until(|sim| {
            sim.events(id).iter().any(|event| match event {
                ClientEvent::Disconnected { reason, .. } => panic!("client {id} could not join: {reason}"),
                event => matches!(event, ClientEvent::Connected { .. }),
            })
        });
        id
    }

    /// Adds a client with the default settings, and such a link each way. It starts to connect on the next step.
    #[track_caller]
    pub fn add_client(&mut self, link: LinkSettings) -> ClientId {
        self.add_client_with(Client::new(ClientSettings::default()), link)
    }

    /// Like [`add_client`](Self::add_client), with a client of your own.
    #[track_caller]
    pub fn add_client_with(&mut self, client: Client, link: LinkSettings) -> ClientId {
        let routes = [link.clone(), link].map(|settings| Route::new(valid(Link::new(settings, self.seeds.next_u64()))));
        let id = self.server.connect();
        self.peers.insert(id, Peer { client, events: Vec::new(), ended: false, routes, frames: None });
        id
    }

    /// Makes a client tick that many times a second, as a game that draws does, and not after each datagram. A
    /// [`Probe`] is told of each [frame](Probe::frame). `None` undoes it.
    #[track_caller]
    pub fn set_frame_rate(&mut self, id: ClientId, per_second: Option<f64>) {
        known(self.peers.get_mut(&id), id).frames = per_second.map(|per_second| Frames::new(self.now, per_second));
    }

    /// Takes a client away without a word, as a crash does: the server will time it out. To leave politely, call
    /// `disconnect` on [`client_mut`](Self::client_mut).
    #[track_caller]
    pub fn remove_client(&mut self, id: ClientId) -> Client {
        let peer = known(self.peers.remove(&id), id);
        self.removed.push(id);
        self.witness.iter_mut().for_each(|witness| witness.checker.forget(id));
        peer.client
    }
}

/// Letting time pass.
impl Sim {
    /// Ticks the server and each client, then runs up to the moment of the next tick, that moment included.
    ///
    /// Datagrams are delivered in the order of their arrival. A client ticks after each one, so that its
    /// acknowledgement leaves at once. On a link quicker than a tick, one step carries a write to the client.
    pub fn step(&mut self) {
        self.step_with(&mut ());
    }

    /// A [`step`](Self::step) that tells a probe what happens within it.
    pub fn step_with(&mut self, probe: &mut impl Probe) {
        self.sit_out_stall(probe);
        let now = self.now;
        for (&id, peer) in &self.peers {
            self.server.set_capacity(id, peer.routes[Direction::ToClient as usize].link.capacity(now));
        }
        probe.server_work(|| self.server.tick(now));
        if let Some(witness) = &mut self.witness {
            witness.record(&self.server, |id| self.peers.contains_key(&id));
            self.peers.values_mut().for_each(|peer| witness.checker.watch(&mut peer.client));
        }
        for (&id, peer) in &mut self.peers {
            while let Some(datagram) = self.server.poll_transmit(id) {
                peer.routes[Direction::ToClient as usize].send(now, datagram);
            }
            // Links carry no close message: the other end reads the core's own goodbye, or times out.
            self.server.poll_close(id);
            let first = peer.events.len();
            peer.wake(now);
            peer.check(id, first, &mut self.witness);
            if peer.events.len() > first {
                probe.handled(id, &peer.client, &peer.events[first..]);
            }
        }
        self.removed.retain(|&id| {
            while self.server.poll_transmit(id).is_some() {}
            self.server.poll_close(id).is_none()
        });
        self.log_server_events();

        self.steps += 1;
        self.pass(1.0 / self.timing.speed, probe);
    }

    /// That many steps.
    pub fn run(&mut self, steps: u64) {
        (0..steps).for_each(|_| self.step());
    }

    /// Steps until that much time has passed.
    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.step();
        }
    }

    /// Steps until `done`, and returns how many steps that took. Panics after ten simulated minutes.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&Sim) -> bool) -> u64 {
        let (first, end) = (self.steps, self.now + PATIENCE);
        while !done(self) {
            assert!(self.now < end, "still waiting after {PATIENCE:?} of simulated time; is a link cut or held?");
            self.step();
        }
        self.steps - first
    }

    /// Steps until every client has connected and has all that was written so far, or has been disconnected. Panics
    /// after ten simulated minutes.
    ///
    /// It waits for state, not for calls: for those, use [`run_until`](Self::run_until).
    #[track_caller]
    pub fn settle(&mut self) {
        let written = Some(self.server.current_tick());
        self.step();
        self.run_until(|sim| sim.peers.values().all(|peer| peer.ended || peer.client.complete_tick() >= written));
    }

    fn deliver_until(&mut self, end: Time, probe: &mut impl Probe) {
        // A delivery changes only its own client's links, so one entry per client keeps the whole order.
        let mut due: BTreeSet<(Time, ClientId)> =
            self.peers.iter().filter_map(|(&id, peer)| Some((peer.next_due()?, id))).collect();
        while let Some((arrival, id)) = due.pop_first().filter(|&(arrival, _)| arrival <= end) {
            self.now = self.now.max(arrival);
            for direction in [Direction::ToServer, Direction::ToClient] {
                let datagram = self.route_mut(id, direction).link.receive(arrival);
                if let Some(datagram) = datagram.and_then(|datagram| probe.carry(id, direction, datagram)) {
                    self.hand_over(id, direction, &datagram, probe);
                }
            }
            known(self.peers.get_mut(&id), id).frame(id, self.now, &mut self.witness, probe);
            due.extend(self.peer(id).next_due().map(|next| (next, id)));
        }
    }

    #[track_caller]
    fn hand_over(&mut self, id: ClientId, direction: Direction, datagram: &[u8], probe: &mut impl Probe) {
        let peer = known(self.peers.get_mut(&id), id);
        match direction {
            Direction::ToClient => {
                let first = peer.events.len();
                peer.client.handle_datagram(datagram);
                peer.wake(self.now);
                peer.check(id, first, &mut self.witness);
                probe.handled(id, &peer.client, &peer.events[first..]);
            }
            Direction::ToServer => {
                probe.server_work(|| self.server.handle_datagram(id, datagram));
                self.log_server_events();
            }
        }
    }

    /// Has the server check clients' calls with the game's own hook from now on: see [`Server::poll_validated`].
    pub fn validate(&mut self, hook: impl FnMut(&IncomingCall, &World) -> Result<(), String> + Send + 'static) {
        self.validator.calls = Box::new(hook);
    }

    /// The same for the changes that the server [accepts automatically](Server::auto_accept).
    pub fn validate_changes(&mut self, hook: impl FnMut(&Request, &World) -> Result<(), String> + Send + 'static) {
        self.validator.changes = Box::new(hook);
    }

    fn log_server_events(&mut self) {
        let Validator { calls, changes } = &mut self.validator;
        self.server_events.extend(std::iter::from_fn(|| self.server.poll_validated(&mut *calls, &mut *changes)));
    }
}

/// Checking the contract.
impl Sim {
    /// From now on, checks every client on every step and after every packet, and panics with the first
    /// [`Violation`](crate::Violation). Call it before adding clients.
    ///
    /// Each entity is compared with a copy of the server's at its confirmed tick (C2, C3), and each packet's events are
    /// replayed (C4, C5). For that, clients [watch](World::watch) every component. It reads every world whole each
    /// time, so it suits hundreds of entities and not a hundred thousand.
    ///
    /// ```
    /// # use statecast_sim::{LinkSettings, Sim};
    /// # #[derive(statecast::Replicate, Default)]
    /// # struct Score(u32);
    /// let mut sim = Sim::new(7);
    /// sim.check_contract();
    /// sim.join(LinkSettings::default().loss(0.3));
    /// let board = sim.world_mut().spawn(Score(0))?;
    /// for points in 1..100 {
    ///     sim.world_mut().set(board, Score(points))?;
    ///     sim.step();
    /// }
    /// sim.converge();
    /// # Ok::<(), statecast::Error>(())
    /// ```
    #[track_caller]
    pub fn check_contract(&mut self) {
        assert!(
            self.peers.is_empty(),
            "call `check_contract` before adding clients: it must see all that they are sent"
        );
        self.witness = Some(Witness::new(&self.server));
    }

    /// Steps until every connected client holds exactly what it may see (C1, C8). If one does not after ten simulated
    /// minutes, it panics with what is missing. It needs [`check_contract`](Self::check_contract).
    #[track_caller]
    pub fn converge(&mut self) {
        let (written, end) = (self.server.current_tick(), self.now + PATIENCE);
        loop {
            self.step();
            let Some(witness) = &self.witness else { panic!("call `check_contract` before `converge`") };
            match witness.checker.check_converged(written) {
                Ok(()) => return,
                Err(violation) => assert!(self.now < end, "{violation}"),
            }
        }
    }
}

/// Reaching the two ends.
impl Sim {
    /// The simulated time, at which the next step will tick.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The server.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The server, to kick, call or shut down.
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.server
    }

    /// The server's world.
    pub fn world(&self) -> &World {
        self.server.world()
    }

    /// The server's world, to write to.
    pub fn world_mut(&mut self) -> &mut World {
        self.server.world_mut()
    }

    /// Every client that has been added and not removed, connected or not, oldest first.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.peers.keys().copied()
    }

    /// One client.
    #[track_caller]
    pub fn client(&self, id: ClientId) -> &Client {
        &self.peer(id).client
    }

    /// One client, to call or disconnect.
    #[track_caller]
    pub fn client_mut(&mut self, id: ClientId) -> &mut Client {
        &mut known(self.peers.get_mut(&id), id).client
    }

    /// The server's events, in order.
    pub fn server_events(&self) -> &[ServerEvent] {
        &self.server_events
    }

    /// Empties the log of the server's events.
    pub fn take_server_events(&mut self) -> Vec<ServerEvent> {
        std::mem::take(&mut self.server_events)
    }

    /// A client's events, in order.
    #[track_caller]
    pub fn events(&self, id: ClientId) -> &[ClientEvent] {
        &self.peer(id).events
    }

    /// Empties the log of a client's events.
    #[track_caller]
    pub fn take_events(&mut self, id: ClientId) -> Vec<ClientEvent> {
        std::mem::take(&mut known(self.peers.get_mut(&id), id).events)
    }

    /// The exact datagrams that one end has sent, whatever became of them.
    #[track_caller]
    pub fn sent(&self, id: ClientId, direction: Direction) -> &[Vec<u8>] {
        &self.peer(id).routes[direction as usize].sent
    }

    /// Forgets all logged events and sent datagrams: before the part of a story that matters, or to bound a long run.
    pub fn clear_logs(&mut self) {
        self.server_events.clear();
        for peer in self.peers.values_mut() {
            peer.events.clear();
            peer.routes.iter_mut().for_each(|route| route.sent.clear());
        }
    }

    #[track_caller]
    fn peer(&self, id: ClientId) -> &Peer {
        known(self.peers.get(&id), id)
    }
}

/// Interfering with the network.
impl Sim {
    /// One of a client's two links.
    #[track_caller]
    pub fn link(&self, id: ClientId, direction: Direction) -> &Link {
        &self.peer(id).routes[direction as usize].link
    }

    /// Changes a client's link, both ways.
    #[track_caller]
    pub fn set_link(&mut self, id: ClientId, link: LinkSettings) {
        self.set_one_way(id, Direction::ToClient, link.clone());
        self.set_one_way(id, Direction::ToServer, link);
    }

    /// Changes a client's link in one direction.
    #[track_caller]
    pub fn set_one_way(&mut self, id: ClientId, direction: Direction, link: LinkSettings) {
        valid(self.route_mut(id, direction).link.set_settings(link));
    }

    /// Decides the fate of each datagram sent from now on, before the link does.
    #[track_caller]
    pub fn filter(&mut self, id: ClientId, direction: Direction, filter: impl FnMut(&[u8]) -> Fate + Send + 'static) {
        self.route_mut(id, direction).filter = Some(Box::new(filter));
    }

    /// Holds back every datagram sent from now on.
    #[track_caller]
    pub fn hold(&mut self, id: ClientId, direction: Direction) {
        self.filter(id, direction, |_| Fate::Hold);
    }

    /// Takes the datagrams held so far, to drop them or to [`deliver`](Self::deliver) them in an order of your own.
    #[track_caller]
    pub fn take_held(&mut self, id: ClientId, direction: Direction) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.route_mut(id, direction).held)
    }

    /// Ends a hold or a filter, and puts the datagrams still held on the link.
    #[track_caller]
    pub fn release(&mut self, id: ClientId, direction: Direction) {
        let now = self.now;
        self.route_mut(id, direction).release(now);
    }

    /// Hands any bytes to one end at once, past the filter and the link.
    #[track_caller]
    pub fn deliver(&mut self, id: ClientId, direction: Direction, datagram: &[u8]) {
        self.hand_over(id, direction, datagram, &mut ());
    }

    #[track_caller]
    fn route_mut(&mut self, id: ClientId, direction: Direction) -> &mut Route {
        &mut known(self.peers.get_mut(&id), id).routes[direction as usize]
    }
}

#[track_caller]
fn known<T>(found: Option<T>, id: ClientId) -> T {
    let Some(found) = found else { panic!("client {id} is not in this simulation: it was removed, or never added") };
    found
}

#[track_caller]
fn valid<T>(result: Result<T, LinkSettingsError>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
