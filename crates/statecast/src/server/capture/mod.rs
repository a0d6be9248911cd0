//! Each tick's [`Changes`], for whatever keeps a copy of the world or of one client's view.

mod lens;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use lens::Lens;

use super::Server;
use super::dispatch::Dispatch;
use super::interest::Interest;
use super::peers::Peers;
use crate::base::{ClientId, Error, Run, SlotSet};
use crate::schema::FieldId;
use crate::snapshot::{Changes, Known};
use crate::wire::Level;
use crate::world::{Lives, State};

/// What is captured. Either way, fields that are [never recorded](crate::Recorded::Never) are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// Every entity, field and call to clients, the hidden and the server's own included.
    World,
    /// What one client may see on each tick, whether or not its link carries it in time.
    Client(ClientId),
}

type Queue = Arc<Mutex<VecDeque<Changes>>>;

/// Where a server puts each tick's changes. They are kept until they are read, and dropping this ends the capture.
///
/// ```
/// use statecast::{Replicate, Server, ServerSettings, Snapshot, Subject, Time};
///
/// #[derive(Replicate, Default)]
/// struct Score(u32);
///
/// let mut server = Server::new(ServerSettings::default())?;
/// let board = server.world_mut().spawn(Score(7))?;
/// let (mut capture, mut copy) = (server.capture(Subject::World)?, Snapshot::default());
/// server.tick(Time::ZERO);
/// while let Some(changes) = capture.poll() {
///     copy.apply(&changes)?;
/// }
/// assert!(copy.contains(board));
/// # Ok::<(), statecast::Error>(())
/// ```
#[derive(Debug)]
pub struct Capture(Queue);

impl Capture {
    /// The next tick's changes, which may be [empty](Changes::is_empty). The first hold all that there is.
    pub fn poll(&mut self) -> Option<Changes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop_front()
    }

    /// Whether no more will be added: the client has left, or the server was dropped.
    pub fn is_over(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

/// Capturing.
impl Server {
    /// Captures every tick from the current one on. After the first, a tick costs as much as changed on it.
    pub fn capture(&mut self, subject: Subject) -> Result<Capture, Error> {
        let client = match subject {
            Subject::World => None,
            Subject::Client(client) => self.peers.session(client).map(|_| Some(client))?,
        };
        let queue = Queue::default();
        self.replicator.captures.0.push(Tap { client, queue: queue.clone(), told: Told::default() });
        Ok(Capture(queue))
    }
}

/// A tick, once its views are up to date and before its calls are sent.
pub(super) struct Scene<'a> {
    pub(super) state: &'a State,
    pub(super) lives: &'a Lives,
    pub(super) written: &'a [(FieldId, Run)],
    pub(super) interest: &'a Interest,
    pub(super) dispatch: &'a Dispatch,
    pub(super) level: &'a Level,
}

/// What a capture's earlier changes have told of.
#[derive(Debug, Default)]
struct Told {
    has_begun: bool,
    is_successor: bool,
    slots: SlotSet,
    definitions: Known,
    level: u64,
}

#[derive(Debug)]
struct Tap {
    client: Option<ClientId>,
    queue: Queue,
    told: Told,
}

#[derive(Debug, Default)]
pub(super) struct Captures(Vec<Tap>);

impl Captures {
    pub(super) fn follow_clients(&self) -> bool {
        self.0.iter().any(|tap| tap.client.is_some())
    }

    pub(super) fn tick(&mut self, scene: &Scene, peers: &mut Peers) {
        let followed: Vec<ClientId> = self.0.iter().filter_map(|tap| tap.client).collect();
        self.0.retain_mut(|tap| Arc::strong_count(&tap.queue) > 1 && tap.tick(scene, peers).is_some());
        for client in followed {
            if let Ok(session) = peers.session_mut(client) {
                session.view.stirred = self.0.iter().any(|tap| tap.client == Some(client)).then(Vec::new);
            }
        }
    }
}

impl Tap {
    /// `None` if its client has left.
    fn tick(&mut self, scene: &Scene, peers: &Peers) -> Option<()> {
        let viewers = &scene.interest.viewers;
        let client = match self.client {
            Some(client) => Some((viewers.eyes(viewers.index(client)?), &peers.session(client).ok()?.view)),
            None => None,
        };
        let changes = Lens { scene, client }.changes(&mut self.told);
        self.queue.lock().unwrap_or_else(PoisonError::into_inner).push_back(changes);
        Some(())
    }
}
