//! The thread that writes checkpoints, one at a time.

use std::collections::BTreeSet;
use std::io;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::thread::JoinHandle;

use redb::Database;

use super::storage::Storage;
use super::tables::{self, Batch, Stowed};
use crate::Error;

type Shared = Arc<RwLock<Option<Database>>>;

#[derive(Debug)]
pub(super) struct Writer {
    database: Shared,
    batches: Option<Sender<Arc<Batch>>>,
    /// The lock only lets a save be shared between threads.
    outcomes: Mutex<Receiver<Result<(), Error>>>,
    thread: Option<JoinHandle<()>>,
    /// The one that is being written.
    pub(super) batch: Option<Arc<Batch>>,
    /// The last, which the thread frees along with the next.
    spent: Sender<Arc<Batch>>,
}

impl Writer {
    pub(super) fn start(storage: Storage, database: Database) -> Result<Writer, Error> {
        let ((batches, inbox), (outbox, outcomes), (spent, bin)) = (channel::<Arc<Batch>>(), channel(), channel());
        let database = Arc::new(RwLock::new(Some(database)));
        let shared = database.clone();
        let thread = std::thread::Builder::new().name("statecast-save".into()).spawn(move || {
            let (mut written, mut is_sound) = (BTreeSet::new(), true);
            for batch in inbox {
                bin.try_iter().for_each(drop);
                let opened = if is_sound { Ok(()) } else { reopen(&shared, || Ok(storage.clone())) };
                let outcome =
                    opened.and_then(|()| using(&shared, |database| tables::write(database, &batch, &mut written)));
                is_sound = outcome.is_ok();
                // The database refuses everything after a failure. A private copy can be read on a full disk.
                if !is_sound && let Err(error) = reopen(&shared, || storage.overlay()) {
                    tracing::error!("players who are away cannot be read until the save is next written: {error}");
                }
                drop(batch);
                _ = outbox.send(outcome);
            }
        })?;
        let (batches, outcomes, thread) = (Some(batches), Mutex::new(outcomes), Some(thread));
        Ok(Writer { database, batches, outcomes, thread, batch: None, spent })
    }

    pub(super) fn begin(&mut self, batch: Batch) {
        let batch = self.batch.insert(Arc::new(batch));
        self.batches.iter().for_each(|batches| _ = batches.send(batch.clone()));
    }

    /// The batch that was being written, once that is over.
    pub(super) fn finish(&mut self, waits: bool) -> Option<(Arc<Batch>, Result<(), Error>)> {
        self.batch.as_ref()?;
        let outcomes = self.outcomes.get_mut().unwrap_or_else(PoisonError::into_inner);
        let outcome = match if waits { outcomes.recv().map_err(TryRecvError::from) } else { outcomes.try_recv() } {
            Ok(outcome) => outcome,
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => Err(io::Error::other("the thread that writes it has stopped").into()),
        };
        self.batch.take().map(|batch| (batch, outcome))
    }

    /// Freeing a batch takes about as long as making it, so that is the thread's work too.
    pub(super) fn discard(&self, batch: Arc<Batch>) {
        _ = self.spent.send(batch);
    }

    pub(super) fn read_player(&self, user: &str) -> Result<Option<Stowed>, Error> {
        using(&self.database, |database| tables::read_player(database, user))
    }
}

fn using<T>(shared: &Shared, act: impl FnOnce(&Database) -> Result<T, Error>) -> Result<T, Error> {
    let database = shared.read().unwrap_or_else(PoisonError::into_inner);
    act(database.as_ref().ok_or_else(|| io::Error::other("it could not be opened again after a failure"))?)
}

fn reopen(shared: &Shared, storage: impl FnOnce() -> Result<Storage, Error>) -> Result<(), Error> {
    let mut database = shared.write().unwrap_or_else(PoisonError::into_inner);
    *database = None;
    *database = Some(tables::open(storage()?)?);
    Ok(())
}

/// It waits for the checkpoint that is being written, and so frees the file.
impl Drop for Writer {
    fn drop(&mut self) {
        self.batches = None;
        self.thread.take().into_iter().for_each(|thread| _ = thread.join());
    }
}
