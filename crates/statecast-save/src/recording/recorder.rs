use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::thread::{self, JoinHandle};

use statecast::{Capture, Changes, Server, Subject};

use super::format::Head;
use super::writer::Writer;
use crate::{Error, ErrorKind};

/// How many calls of `write` the disk may be behind.
const BACKLOG: usize = 1024;

enum Job {
    Ticks(Vec<Changes>),
    KeyFrame,
    LeaveOut(String),
    /// Answered once all before it is on the disk.
    Flush(SyncSender<()>),
}

/// Writes a server's world, or one client's view of it, to a recording. See the [crate](crate) for an example.
///
/// Call [`write`](Self::write) after each tick, and [`finish`](Self::finish) at the end. A thread does the encoding and
/// the writing, so the game never waits for the disk. After an error the recording has stopped, every method returns
/// that error, and the file opens up to its last whole tick.
#[derive(Debug)]
#[must_use = "dropping it ends the recording"]
pub struct Recorder {
    /// Names the file in errors.
    action: String,
    running: Option<Running>,
    failure: Option<Error>,
}

#[derive(Debug)]
struct Running {
    capture: Capture,
    jobs: SyncSender<Job>,
    thread: JoinHandle<Result<(), Error>>,
}

/// A file whose `flush` waits for the disk.
struct Durable(File);

impl Write for Durable {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.sync_data()
    }
}

impl Recorder {
    /// Starts to record, from the server's current tick, to a new file. It is an error if the path exists.
    pub fn create(server: &mut Server, subject: Subject, path: impl AsRef<Path>) -> Result<Recorder, Error> {
        let path = path.as_ref();
        let open = || match File::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(io::Error::new(
                error.kind(),
                "it exists, and is never overwritten; remove it, or give another name",
            )),
            file => file.map(Durable),
        };
        Recorder::start(server, subject, format!("cannot record to {path:?}"), open)
    }

    /// Starts to record to anything, such as a socket. Each record is one call of `write_all`.
    pub fn new(server: &mut Server, subject: Subject, file: impl Write + Send + 'static) -> Result<Recorder, Error> {
        Recorder::start(server, subject, "cannot record".into(), || Ok(file))
    }

    fn start<W: Write + Send + 'static>(
        server: &mut Server,
        subject: Subject,
        action: String,
        open: impl FnOnce() -> io::Result<W>,
    ) -> Result<Recorder, Error> {
        let run = || {
            let capture = server.capture(subject)?;
            let viewer = if let Subject::Client(client) = subject { server.controller(client) } else { None };
            let writer = Writer::start(Box::new(open()?), Head { tick_rate: server.tick_rate(), viewer })?;
            let (jobs, queue) = sync_channel(BACKLOG);
            let thread = thread::Builder::new().name("statecast-record".into()).spawn(|| work(writer, queue))?;
            Ok(Running { capture, jobs, thread })
        };
        let running = run().map_err(|error: Error| error.during(&action))?;
        Ok(Recorder { action, running: Some(running), failure: None })
    }

    /// Keeps a call, such as chat, out of all that is written from now on. Its title is `namespace.name`, or its name alone.
    pub fn leave_out_call(&mut self, title: &str) -> Result<(), Error> {
        self.offer(Job::LeaveOut(title.into()))
    }

    /// Hands over the ticks since the last call, and reports a write that has failed since. It never blocks: if the disk
    /// is 1,024 calls behind, the recording ends there with [`TooSlow`](ErrorKind::TooSlow).
    pub fn write(&mut self) -> Result<(), Error> {
        self.take_ticks().map_or(Ok(()), |ticks| self.offer(ticks))?;
        if self.running.as_ref().is_some_and(|running| running.thread.is_finished()) {
            return self.stop();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Like [`write`](Self::write), and adds a key frame, to which a seek is quickest. Others are added as needed.
    pub fn key_frame(&mut self) -> Result<(), Error> {
        self.write().and_then(|()| self.offer(Job::KeyFrame))
    }

    /// Waits until every tick so far is on the disk. A game that runs faster than real time uses this to keep pace.
    pub fn flush(&mut self) -> Result<(), Error> {
        let (done, is_done) = sync_channel(1);
        let jobs = self.take_ticks().into_iter().chain([Job::Flush(done)]);
        let is_sent =
            self.running.as_ref().is_some_and(|running| jobs.into_iter().all(|job| running.jobs.send(job).is_ok()));
        if is_sent && is_done.recv().is_ok() { Ok(()) } else { self.stop() }
    }

    /// Whether there is nothing more to record: the client has left, the server was dropped, or a write has failed.
    pub fn is_over(&self) -> bool {
        self.running.as_ref().is_none_or(|running| running.capture.is_over())
    }

    /// Ends the recording after the last tick, and waits until it is on the disk. Dropping it does the same, but can only
    /// log an error.
    pub fn finish(mut self) -> Result<(), Error> {
        self.stop()
    }

    fn take_ticks(&mut self) -> Option<Job> {
        let capture = &mut self.running.as_mut()?.capture;
        Some(std::iter::from_fn(|| capture.poll()).collect::<Vec<_>>())
            .filter(|ticks| !ticks.is_empty())
            .map(Job::Ticks)
    }

    fn offer(&mut self, job: Job) -> Result<(), Error> {
        match self.running.as_ref().map(|running| running.jobs.try_send(job)) {
            Some(Ok(())) => Ok(()),
            Some(Err(TrySendError::Full(_))) => {
                // The thread is left to finish the file with what it has, whenever the disk lets it.
                self.running = None;
                let text = format_args!("{}: the disk is {BACKLOG} ticks behind the game", self.action);
                Err(self.failure.insert(Error::new(ErrorKind::TooSlow, text)).clone())
            }
            Some(Err(TrySendError::Disconnected(_))) | None => self.stop(),
        }
    }

    fn stop(&mut self) -> Result<(), Error> {
        let last = self.take_ticks();
        if let Some(Running { jobs, thread, .. }) = self.running.take() {
            // If this fails, the thread has ended and will say why.
            last.into_iter().for_each(|ticks| _ = jobs.send(ticks));
            drop(jobs);
            let ended = thread.join().unwrap_or_else(|_| Err(io::Error::other("the writer panicked").into()));
            self.failure = ended.err().map(|error| error.during(&self.action));
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if self.running.is_some()
            && let Err(error) = self.stop()
        {
            tracing::error!("{error}");
        }
    }
}

fn work(mut writer: Writer, jobs: Receiver<Job>) -> Result<(), Error> {
    for job in jobs {
        match job {
            Job::Ticks(ticks) => ticks.into_iter().try_for_each(|changes| writer.changes(changes))?,
            Job::LeaveOut(title) => writer.left_out.push(title),
            Job::KeyFrame => writer.key_frame()?,
            Job::Flush(done) => writer.flush().map(|()| _ = done.send(()))?,
        }
    }
    writer.finish()
}
