use std::future::poll_fn;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

/// Locks without regard to poison: what this crate keeps behind locks is valid at every step, and a game must still
/// learn that its connections ended if a network thread panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A flag that any thread raises, and that one thread or task waits for. It stays up until cleared.
#[derive(Debug, Default)]
pub(crate) struct Signal {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    raised: bool,
    task: Option<Waker>,
}

impl Signal {
    pub(crate) fn raise(&self) {
        let mut state = lock(&self.state);
        if !std::mem::replace(&mut state.raised, true) {
            let task = state.task.take();
            drop(state);
            self.changed.notify_all();
            if let Some(task) = task {
                task.wake();
            }
        }
    }

    pub(crate) fn clear(&self) {
        lock(&self.state).raised = false;
    }

    /// Whether it was raised within `timeout`.
    pub(crate) fn wait(&self, timeout: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(lock(&self.state), timeout, |state| !state.raised);
        waited.unwrap_or_else(PoisonError::into_inner).0.raised
    }

    pub(crate) async fn raised(&self) {
        poll_fn(|context| {
            let mut state = lock(&self.state);
            if state.raised {
                return Poll::Ready(());
            }
            state.task = Some(context.waker().clone());
            Poll::Pending
        })
        .await
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.raise();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.raise();
    }
}
