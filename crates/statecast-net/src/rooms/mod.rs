//! Many servers behind one listener.
//!
//! The transports live in a `hub`, behind one lock. The router's thread moves what arrives into each connection's
//! `seat`, and refuses strangers even while no room ticks. A `room` takes the lock once to receive and once to send,
//! and never while the game runs.

mod farewell;
mod hub;
mod lobby;
mod room;
mod seat;

use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use statecast::limits::MAX_ROOM_CODE;

use hub::Hub;
pub use room::Room;

use crate::signal::{Signal, lock};
use crate::{Error, ServerTransport};

/// How often the router looks unbidden, for the lobby's time limit and for transports that never wake it.
const POLL: Duration = Duration::from_millis(10);

/// Routes the connections of one listener, by room code, to many independent servers.
///
/// Each [`Room`] is a transport for a [`ServerNet`](crate::ServerNet) of its own, which may run on any thread and at
/// any tick rate. Clones share the rooms. The listener lives until the last clone and the last room are dropped.
///
/// ```
/// use statecast_net::{Listener, Rooms, ServerNet};
///
/// let listener = Listener::bind("127.0.0.1:0")?;
/// let address = listener.address();
/// let rooms = Rooms::new(listener)?;
///
/// let net = ServerNet::new(rooms.open("kitchen")?);
/// println!("join at {}", address.with_room("kitchen")?);
/// drop(net);
/// assert!(!rooms.is_open("kitchen"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Rooms(Arc<Router>);

/// Owns the thread.
struct Router {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    hub: Mutex<Hub>,
    signal: Arc<Signal>,
    is_stopped: AtomicBool,
}

impl Rooms {
    /// Routes for `transport`, usually a [`Listener`](crate::Listener), on a thread of its own. No room is open yet.
    pub fn new(transport: impl ServerTransport) -> Result<Rooms, Error> {
        let shared = Arc::<Shared>::default();
        let theirs = shared.clone();
        let route = move || {
            while !theirs.is_stopped.load(Relaxed) {
                // Cleared first, so that what arrives from here on ends the next wait.
                theirs.signal.clear();
                lock(&theirs.hub).route(Instant::now());
                theirs.signal.wait(POLL);
            }
        };
        let thread = thread::Builder::new().name("statecast-rooms".into()).spawn(route).map_err(Error::System)?;
        let rooms = Rooms(Arc::new(Router { shared, thread: Some(thread) }));
        rooms.add(transport);
        Ok(rooms)
    }

    /// Routes for one more transport, to the same rooms.
    pub fn add(&self, mut transport: impl ServerTransport) {
        transport.set_waker(self.0.shared.signal.clone().into());
        lock(self.hub()).transports.push(Box::new(transport));
    }

    /// Opens a room, until the result is dropped. A code has 1 to `statecast::limits::MAX_ROOM_CODE` ASCII letters, digits,
    /// `-` and `_`, and its case matters.
    pub fn open(&self, code: &str) -> Result<Room, Error> {
        check_code(code)?;
        let code: Arc<str> = code.into();
        lock(self.hub()).open(code.clone())?;
        Ok(Room::new(self.clone(), code))
    }

    /// Whether a room with this code is open.
    pub fn is_open(&self, code: &str) -> bool {
        lock(self.hub()).is_open(code)
    }

    /// Lends the first transport of type `T`, for instance to give a listener a new identity. Every room waits
    /// meanwhile, so `look` must be brief, and must not use the rooms.
    pub fn with_transport<T: ServerTransport, R>(&self, look: impl FnOnce(&mut T) -> R) -> Option<R> {
        let transports = &mut lock(self.hub()).transports;
        transports.iter_mut().find_map(|transport| (&mut **transport as &mut dyn Any).downcast_mut()).map(look)
    }

    /// How many datagrams have been dropped because too many waited for a room's game loop.
    pub fn datagrams_dropped(&self) -> u64 {
        lock(self.hub()).dropped()
    }

    fn hub(&self) -> &Mutex<Hub> {
        &self.0.shared.hub
    }
}

/// Waits for the thread, so that the transports are dropped here: a listener then waits until its clients have heard.
impl Drop for Router {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Relaxed);
        self.shared.signal.raise();
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

/// Shows no codes, since a code may be all that keeps strangers out.
impl fmt::Debug for Rooms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rooms").finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a room code has 1 to {MAX_ROOM_CODE} ASCII letters, digits, - and _")]
pub(crate) struct BadCode;

impl From<BadCode> for Error {
    fn from(bad: BadCode) -> Error {
        Error::Setting(bad.to_string())
    }
}

/// Every code must fit in a join address, and in a URL, as it is.
pub(crate) fn check_code(code: &str) -> Result<(), BadCode> {
    let is_plain = code.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_plain && (1..=MAX_ROOM_CODE).contains(&code.len())).then_some(()).ok_or(BadCode)
}
