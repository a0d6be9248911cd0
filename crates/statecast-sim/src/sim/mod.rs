//! A server and its clients on simulated links.

mod checking;
mod ends;
mod network;
mod playing;
mod stepping;
mod transport;

use std::collections::BTreeMap;
use std::time::Duration;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{
    Client, ClientEvent, ClientId, ClientSettings, IncomingCall, LocalLink, Request, Server, ServerEvent,
    ServerSettings, Time, World, limits,
};
pub use transport::Noticed;

use crate::checker::Witness;
use crate::frames::Frames;
use crate::peer::Peer;
use crate::route::Route;
use crate::{Link, LinkSettings, LinkSettingsError};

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
    /// How many of those a game has been given.
    played_events: usize,
    peers: BTreeMap<ClientId, Peer>,
    /// Connections that lead nowhere, and that the server has yet to give up on.
    abandoned: Vec<ClientId>,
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
            played_events: 0,
            peers: BTreeMap::new(),
            abandoned: Vec::new(),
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

    /// Like [`add_client`](Self::add_client), with a client of your own. One that has a
    /// [resume key](Client::set_resume_key) dials again when its connection fails, and keeps this id.
    #[track_caller]
    pub fn add_client_with(&mut self, client: Client, link: LinkSettings) -> ClientId {
        let id = self.server.connect();
        self.seat(id, client, link)
    }

    /// Adds a host's own player, as a [`LocalLink`] does: it is not asked about, has no budget and never times out. Its
    /// datagrams arrive at once, and are logged and checked one by one like any other's.
    pub fn add_local_client(&mut self, mut client: Client) -> ClientId {
        let id = LocalLink::new(&mut self.server, &mut client).client();
        self.seat(id, client, LinkSettings::default().max_datagram(limits::MAX_DATAGRAM))
    }

    #[track_caller]
    fn seat(&mut self, id: ClientId, client: Client, link: LinkSettings) -> ClientId {
        let routes = [link.clone(), link].map(|settings| Route::new(valid(Link::new(settings, self.seeds.next_u64()))));
        self.peers.insert(id, Peer::new(id, client, routes));
        id
    }

    /// Makes a client tick that many times a second, as a game that draws does, and not after each datagram. A
    /// [`Probe`](crate::Probe) is told of each [frame](crate::Probe::frame). `None` undoes it.
    #[track_caller]
    pub fn set_frame_rate(&mut self, id: ClientId, per_second: Option<f64>) {
        known(self.peers.get_mut(&id), id).frames = per_second.map(|per_second| Frames::new(self.now, per_second));
    }

    /// Takes a client away without a word, as a crash does: the server will time it out. To leave politely, call
    /// `disconnect` on [`client_mut`](Self::client_mut).
    #[track_caller]
    pub fn remove_client(&mut self, id: ClientId) -> Client {
        let peer = known(self.peers.remove(&id), id);
        self.abandoned.extend(peer.connection);
        self.witness.iter_mut().for_each(|witness| witness.checker.forget(id));
        peer.client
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
