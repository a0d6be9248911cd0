//! How a request reaches the server: as a job that the game's thread does in small steps, at the end of its ticks.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use statecast::Server;

use crate::http::{Failure, Status};
use crate::lock;
use crate::notes::Notes;

/// The longest that a job may take from first to last.
const LONGEST_JOB: Duration = Duration::from_secs(60);

/// Does some microseconds of work, and returns whether the job is done.
type Step = Box<dyn FnMut(&Server, &mut Notes) -> bool + Send>;

struct Job {
    step: Step,
    /// Dead once the request has given up.
    asker: Weak<()>,
}

/// There is at most one living job for each connection, so the limit on those bounds the queue.
pub(crate) struct Desk {
    /// `None` once the server is gone.
    jobs: Mutex<Option<VecDeque<Job>>>,
    has_jobs: AtomicBool,
    /// How many ticks have done work, which tells a stopped server from a long job.
    rounds: AtomicU64,
    /// How long one tick may spend on jobs.
    budget: Duration,
    /// How long a server may go without a tick before it counts as stopped.
    patience: Duration,
}

impl Desk {
    pub(crate) fn new(tick_rate: f64) -> Desk {
        let period = Duration::from_secs_f64(1.0 / tick_rate);
        Desk {
            jobs: Mutex::new(Some(VecDeque::new())),
            has_jobs: AtomicBool::new(false),
            rounds: AtomicU64::new(0),
            budget: (period / 20).min(Duration::from_millis(2)),
            patience: (period * 3).max(Duration::from_secs(5)),
        }
    }

    /// Waits for a job of one step.
    pub(crate) fn ask<T: Send + 'static>(
        &self,
        mut read: impl FnMut(&Server, &mut Notes) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.run(move |server, notes| read(server, notes).map(Some))
    }

    /// Waits while `step` is called on the game's thread, until it gives a result or fails.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        mut step: impl FnMut(&Server, &mut Notes) -> Result<Option<T>, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let ((sender, receiver), asker, start) = (mpsc::channel(), Arc::new(()), Instant::now());
        let step: Step =
            Box::new(move |server, notes| step(server, notes).transpose().map(|result| sender.send(result)).is_some());
        self.push(Job { step, asker: Arc::downgrade(&asker) });
        loop {
            let rounds = self.rounds.load(Ordering::Relaxed);
            let text = match receiver.recv_timeout(self.patience) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => "the server has ended",
                Err(_) if self.rounds.load(Ordering::Relaxed) == rounds => "the server is not ticking",
                Err(_) if start.elapsed() > LONGEST_JOB => "the world is too large to read within a minute",
                Err(_) => continue,
            };
            return Err(Failure::new(Status::UNAVAILABLE, text));
        }
    }

    fn push(&self, job: Job) {
        if let Some(jobs) = &mut *lock(&self.jobs) {
            jobs.retain(|job| job.asker.strong_count() > 0);
            jobs.push_back(job);
            self.has_jobs.store(true, Ordering::Relaxed);
        }
    }

    fn pop(&self) -> Option<Job> {
        let mut jobs = lock(&self.jobs);
        let job = jobs.as_mut()?.pop_front();
        self.has_jobs.store(job.is_some(), Ordering::Relaxed);
        job
    }

    /// Gives the jobs a step each in turn, until they are done or the budget from `start` is spent. However late that
    /// is, one step is done.
    pub(crate) fn work(&self, server: &Server, notes: &mut Notes, start: Instant) {
        if !self.has_jobs.load(Ordering::Relaxed) {
            return;
        }
        let _span = tracing::debug_span!("inspect").entered();
        self.rounds.fetch_add(1, Ordering::Relaxed);
        while let Some(mut job) = self.pop() {
            if job.asker.strong_count() > 0 && !(job.step)(server, notes) {
                self.push(job);
            }
            if start.elapsed() >= self.budget {
                break;
            }
        }
    }

    /// Fails every job, now and later.
    pub(crate) fn close(&self) {
        *lock(&self.jobs) = None;
    }
}

#[cfg(test)]
mod tests {
    use statecast::ServerSettings;

    use super::*;

    #[test]
    fn a_tick_that_has_spent_its_budget_does_one_step_and_jobs_take_turns() {
        let (server, desk) = (Server::new(ServerSettings::default()).unwrap(), Desk::new(30.0));
        let (steps, asker) = (Arc::new(Mutex::new(String::new())), Arc::new(()));
        for (name, asker) in [('a', Arc::downgrade(&asker)), ('b', Arc::downgrade(&asker)), ('c', Weak::new())] {
            let steps = steps.clone();
            let step: Step = Box::new(move |_, _| {
                lock(&steps).push(name);
                false
            });
            desk.push(Job { step, asker });
        }
        let long_ago = Instant::now() - desk.budget;
        (0..5).for_each(|_| desk.work(&server, &mut Notes::default(), long_ago));
        assert_eq!(*lock(&steps), "ababa", "and nobody waits for `c`");
    }
}
