//! Starting, hearing and killing the shards and NATS.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use statecast::EntityId;
use statecast_net::JoinAddress;

use crate::Result;

/// The shards come first.
pub(crate) const NATS: usize = 3;

struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// What a shard has said in this run, but for `arrived`, which outlasts it.
#[derive(Clone, Default)]
pub(crate) struct Status {
    pub(crate) address: Option<JoinAddress>,
    pub(crate) arrived: u64,
    /// For how many reports in a row nothing has been on its way.
    pub(crate) quiet: u32,
}

pub(crate) struct Site {
    running: [Option<Process>; 4],
    /// When each that is not running starts again.
    starts: [Instant; 4],
    folder: tempfile::TempDir,
    port: u16,
    tick_rate: f64,
    is_resting: bool,
    pub(crate) shards: [Status; 3],
    /// Every entity that a shard has said is on its disk.
    pub(crate) made: BTreeSet<EntityId>,
}

impl Site {
    pub(crate) fn new(tick_rate: f64) -> Result<Site> {
        let (running, shards, made) = Default::default();
        // Below the ports that the system hands out, so that nothing else is given it while NATS is down.
        let port = (0..100)
            .map(|_| fastrand::u16(20_000..30_000))
            .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
        let (port, folder) = (port.ok_or("no port is free")?, tempfile::tempdir()?);
        Ok(Site { running, starts: [Instant::now(); 4], folder, port, tick_rate, is_resting: false, shards, made })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn start(&mut self, index: usize) -> Result<Process> {
        let port = self.port.to_string();
        let mut child = if index == NATS {
            let programs =
                std::env::var("NATS_SERVER").into_iter().chain(["nats-server".into(), "/usr/sbin/nats-server".into()]);
            let spawn = |program| {
                let mut nats = Command::new(program);
                nats.args(["--jetstream", "--addr", "127.0.0.1", "--port", &port, "--store_dir"]).arg(self.folder());
                nats.stderr(Stdio::null()).spawn().ok()
            };
            programs.into_iter().find_map(spawn).ok_or("there is no nats-server; `cargo xtask chaos` installs it")?
        } else {
            let mut shard = Command::new(std::env::current_exe()?);
            shard.args(["shard", &index.to_string(), &format!("nats://127.0.0.1:{port}")]).arg(self.folder());
            shard.arg(self.tick_rate.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?
        };
        let (send, lines) = channel();
        if let Some(output) = child.stdout.take().map(BufReader::new) {
            std::thread::spawn(move || output.lines().map_while(|line| line.ok()).try_for_each(|line| send.send(line)));
        }
        child.stdin.iter_mut().filter(|_| self.is_resting).for_each(|input| _ = writeln!(input, "rest"));
        Ok(Process { child, lines })
    }

    /// Hears what the shards have said, and starts what is due. A shard that fails by itself is an error.
    pub(crate) fn tend(&mut self) -> Result<()> {
        for index in 0..=NATS {
            let Some(process) = &mut self.running[index] else {
                if Instant::now() >= self.starts[index] {
                    self.running[index] = Some(self.start(index)?);
                }
                continue;
            };
            for line in process.lines.try_iter() {
                let status = &mut self.shards[index];
                match line.split(' ').collect::<Vec<_>>()[..] {
                    ["address", address] => status.address = Some(address.parse()?),
                    ["status", arrived, "0"] => (status.arrived, status.quiet) = (arrived.parse()?, status.quiet + 1),
                    ["status", arrived, _] => (status.arrived, status.quiet) = (arrived.parse()?, 0),
                    ["made", ref ids @ ..] => {
                        ids.iter()
                            .try_for_each(|id| id.parse().map(|id| _ = self.made.insert(EntityId::from_bits(id))))?;
                    }
                    _ => return Err(format!("a shard said {line:?}").into()),
                }
            }
            match process.child.try_wait()? {
                Some(status) if !status.success() => return Err(format!("process {index} failed ({status})").into()),
                Some(_) => _ = self.kill(index, Duration::from_millis(100)),
                None => {}
            }
        }
        Ok(())
    }

    /// Returns whether it was up.
    pub(crate) fn kill(&mut self, index: usize, downtime: Duration) -> bool {
        let was_running = self.running[index].take().is_some();
        self.starts[index] = Instant::now() + downtime;
        self.shards.get_mut(index).map_or(was_running, |status| {
            status.quiet = 0;
            status.address.take().is_some()
        })
    }

    fn order(&mut self, order: &str) {
        let inputs = self.running.iter_mut().flatten().filter_map(|process| process.child.stdin.as_mut());
        inputs.for_each(|input| _ = writeln!(input, "{order}"));
    }

    /// From now on the shards start nothing by themselves.
    pub(crate) fn rest(&mut self) {
        self.is_resting = true;
        self.shards.iter_mut().for_each(|status| status.quiet = 0);
        self.order("rest");
    }

    pub(crate) fn close(&mut self) -> Result<()> {
        self.order("close");
        for process in self.running[..NATS].iter_mut().flatten() {
            if !process.child.wait()?.success() {
                return Err("a shard failed to close".into());
            }
        }
        Ok(())
    }
}
