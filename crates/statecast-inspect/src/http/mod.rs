//! As much of an HTTP server as one page needs: one request without a body on each connection, each on its own thread.

mod guard;
mod request;
mod response;

use std::io::{self, Read};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(crate) use guard::Token;
pub(crate) use request::Request;
pub(crate) use response::{Failure, Response, Status};

const MAX_CONNECTIONS: usize = 32;
/// How long a peer has to send its request, and again to read the answer.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Listens until it is dropped.
#[derive(Debug)]
pub(crate) struct Listener {
    address: SocketAddr,
    is_stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Listener {
    /// `answer` is given only requests that have passed the guard.
    pub(crate) fn start(
        port: u16,
        token: Token,
        answer: impl Fn(&Request) -> Result<Response, Failure> + Send + Sync + 'static,
    ) -> io::Result<Listener> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            let text = format!("the inspector cannot listen on 127.0.0.1:{port}: {error}. Port 0 takes any free one");
            io::Error::new(error.kind(), text)
        })?;
        let (address, is_stopped) = (socket.local_addr()?, Arc::new(AtomicBool::new(false)));
        let (stop, site) = (is_stopped.clone(), Arc::new((token, answer)));
        let accept = move || {
            for stream in socket.incoming().take_while(|_| !stop.load(Ordering::SeqCst)) {
                // Each connection's thread holds the site, so its count is theirs and this one's.
                let started = stream.and_then(|stream| {
                    if Arc::strong_count(&site) > MAX_CONNECTIONS {
                        return turn_away(stream);
                    }
                    let site = site.clone();
                    named_thread().spawn(move || _ = serve(stream, &site.0, &site.1)).map(drop)
                });
                if let Err(error) = started {
                    tracing::debug!(%error, "the inspector lost a connection");
                    // The cause may last, as a lack of file descriptors does.
                    thread::sleep(Duration::from_millis(20));
                }
            }
        };
        Ok(Listener { address, is_stopped, thread: Some(named_thread().spawn(accept)?) })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

/// The port is free again when this returns.
impl Drop for Listener {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread.
        if TcpStream::connect_timeout(&self.address, Duration::from_secs(1)).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

fn named_thread() -> thread::Builder {
    thread::Builder::new().name("statecast-inspect".into())
}

/// The answer is small enough for a new socket's buffer, so this does not wait.
fn turn_away(mut stream: TcpStream) -> io::Result<()> {
    let failure = Failure::new(Status::UNAVAILABLE, format!("the inspector has {MAX_CONNECTIONS} connections already"));
    Response::from(failure).write(&mut stream)
}

fn serve(stream: TcpStream, token: &Token, answer: impl Fn(&Request) -> Result<Response, Failure>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let request = Request::read(&mut Timed::new(&stream, TIMEOUT))?;
    let response = request.and_then(|request| answer(&guard::admit(request, token)?)).unwrap_or_else(Response::from);
    response.write(&mut Timed::new(&stream, TIMEOUT))?;
    // To close with bytes unread would reset the connection, and the peer might lose the answer.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut Timed::new(&stream, Duration::from_secs(1)).take(1 << 20), &mut io::sink()).map(drop)
}

/// A stream with one deadline for all that is read or written, so that a trickle cannot keep it open.
struct Timed<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl<'a> Timed<'a> {
    fn new(stream: &'a TcpStream, time: Duration) -> Timed<'a> {
        Timed { stream, deadline: Instant::now() + time }
    }

    fn left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(io::ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.left()?)?;
        self.stream.read(buffer)
    }
}

impl io::Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.left()?)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
