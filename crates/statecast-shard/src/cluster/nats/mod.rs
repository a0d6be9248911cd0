//! A cluster on NATS. Each shard has a thread, which starts afresh on a new connection after any failure.

mod directory;
mod session;
mod settings;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use directory::{Directory, LEASE};
use session::Session;
pub use settings::NatsSettings;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::{Carrier, Inbox, Input, Output, ShardInfo, Venue, lock};
use crate::{Error, ErrorKind};

/// How long joining may take, and the least and the most time between tries after a failure.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];
/// How many messages may wait to be sent.
const OUTPUTS: usize = 16_384;

/// The running shards, and when each was last heard of.
type Live = Arc<Mutex<BTreeMap<String, (ShardInfo, Instant)>>>;

fn unreachable(error: impl Display) -> Error {
    Error::new(ErrorKind::Unreachable, error)
}

/// What outlasts a connection.
struct Desk {
    settings: NatsSettings,
    own: ShardInfo,
    life: String,
    /// Whether NATS is known to have its origin bound to that life.
    is_bound: bool,
    outputs: Receiver<Output>,
    inbox: Arc<Inbox>,
    live: Live,
}

impl NatsSettings {
    async fn attempt<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let outcome =
            tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| Err(unreachable("it does not answer")));
        outcome.map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::Unreachable {
            error.during(format_args!("NATS at {}", self.hosts()))
        } else {
            error
        }
    }
}

/// On a thread of its own, since the caller's may belong to another runtime.
fn spawn<T: Send + 'static>(work: impl AsyncFnOnce() -> T + Send + 'static) -> Result<JoinHandle<T>, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unreachable)?;
    std::thread::Builder::new()
        .name("statecast-shard".into())
        .spawn(move || runtime.block_on(work()))
        .map_err(unreachable)
}

impl Venue for NatsSettings {
    fn list(&self) -> Result<Vec<ShardInfo>, Error> {
        let settings = self.clone();
        let list = async move || settings.attempt(async { Directory::connect(&settings).await?.0.list().await }).await;
        spawn(list)?.join().map_err(|_| unreachable("the thread for NATS has stopped"))?
    }

    fn join(self: Arc<Self>, own: &ShardInfo, life: String, inbox: Arc<Inbox>) -> Result<Box<dyn Carrier>, Error> {
        let ((outputs, receiver), (report, joined), live) = (channel(OUTPUTS), mpsc::channel(), Live::default());
        let mut desk = Desk {
            settings: (*self).clone(),
            own: own.clone(),
            life,
            is_bound: false,
            outputs: receiver,
            inbox,
            live: live.clone(),
        };
        let thread = spawn(async move || match self.attempt(Session::begin(&mut desk)).await {
            Ok(session) => {
                _ = report.send(Ok(()));
                desk.serve(session).await;
            }
            Err(error) => _ = report.send(Err(error)),
        })?;
        joined.recv().map_err(|_| unreachable("the thread for NATS has stopped"))??;
        Ok(Box::new(Member { outputs: Some(outputs), live, thread: Some(thread) }))
    }
}

impl Desk {
    async fn serve(&mut self, mut session: Session) {
        let settings = self.settings.clone();
        while let Err(error) = session.run(self).await {
            let (mut told, mut pause) = (settings.blame(error), PAUSES[0]);
            self.inbox.push(Input::Failed(told.clone()));
            session = loop {
                if !self.discard_outputs() {
                    return;
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 3 / 2).min(PAUSES[1]);
                match settings.attempt(Session::begin(self)).await {
                    Ok(session) => break session,
                    Err(error) if error != told => {
                        self.inbox.push(Input::Failed(error.clone()));
                        told = error;
                    }
                    Err(_) => {}
                }
            };
            tracing::info!("NATS at {} is back", settings.hosts());
        }
    }

    /// Whatever matters is sent again. Returns whether the shard is still there.
    fn discard_outputs(&mut self) -> bool {
        loop {
            match self.outputs.try_recv() {
                Ok(Output::Describe(own)) => self.own = own,
                Ok(_) => {}
                Err(why) => return why == TryRecvError::Empty,
            }
        }
    }
}

#[derive(Debug)]
struct Member {
    outputs: Option<Sender<Output>>,
    live: Live,
    thread: Option<JoinHandle<()>>,
}

impl Carrier for Member {
    fn post(&self, output: Output) {
        _ = self.outputs.as_ref().map(|outputs| outputs.try_send(output));
    }

    fn live(&self) -> Vec<ShardInfo> {
        lock(&self.live).values().filter(|shard| shard.1.elapsed() < LEASE).map(|shard| shard.0.clone()).collect()
    }
}

/// It waits until the directory has been told.
impl Drop for Member {
    fn drop(&mut self) {
        self.outputs = None;
        self.thread.take().into_iter().for_each(|thread| _ = thread.join());
    }
}
