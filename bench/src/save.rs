//! What a save costs: checkpoints beside the ticks of `sparse`, and opening that world beside `join`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cpu_time::{ProcessTime, ThreadTime};
use serde::Serialize;
use statecast::EntityId;
use statecast_save::{Persist, Save, SaveEvent, SaveSettings};

use crate::library::statecast::{StatecastClient, StatecastServer};
use crate::library::{Job, Packet, Server, Setup};
use crate::run::{Record, Replay};
use crate::scene::{Pose, Scene, State};
use crate::workload::{Sampling, TICK_RATE, Workload};

const REPLAYS: usize = 3;
/// What checkpoints may add to a tick, as a share of it, and how many joins opening may take.
const TARGETS: [f64; 2] = [0.5, 10.0];

/// The same server, whose entities all persist.
struct Saving {
    inner: StatecastServer,
    save: Save,
    folder: tempfile::TempDir,
}

fn open(setup: Setup, folder: &Path) -> Result<(StatecastServer, Save)> {
    let mut inner = StatecastServer::new(setup)?;
    Save::open(&mut inner.server, folder.join("save"), SaveSettings::default())
        .map(|save| (inner, save))
        .map_err(Into::into)
}

impl Server for Saving {
    type Id = EntityId;
    type Client = StatecastClient;
    const IS_PEER: bool = false;

    fn sampling(workload: &Workload) -> Sampling {
        StatecastServer::sampling(workload)
    }

    fn new(setup: Setup) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        open(setup, folder.path()).map(|(inner, save)| Self { inner, save, folder })
    }

    fn spawn(&mut self, state: State) -> Result<EntityId> {
        let entity = self.inner.spawn(state)?;
        Ok(self.inner.server.world_mut().insert(entity, Persist).map(|()| entity)?)
    }

    fn despawn(&mut self, entity: EntityId) -> Result<()> {
        self.inner.despawn(entity)
    }

    fn write(&mut self, poses: &[(EntityId, Pose)]) -> Result<()> {
        self.inner.write(poses)
    }

    fn connect(&mut self, follows: Option<EntityId>) -> Result<()> {
        self.inner.connect(follows)
    }

    fn receive(&mut self, client: usize, packet: Packet<'_>) {
        self.inner.receive(client, packet);
    }

    /// The replay runs faster than real time, so it waits for each checkpoint; otherwise some would be merged. The
    /// replay counts CPU time, so not the wait.
    fn tick(&mut self, now: Duration, send: impl FnMut(usize, Packet<'_>)) -> Result<()> {
        match self.inner.server.current_tick().get() % TICK_RATE as u64 {
            1 => self.save.flush(&mut self.inner.server)?,
            _ => self.save.update(&mut self.inner.server),
        }
        while let Some(event) = self.save.poll_event() {
            ensure!(matches!(event, SaveEvent::Saved { .. }), "{event:?}");
        }
        self.inner.tick(now, send)
    }

    fn state(&self, entity: EntityId) -> Option<State> {
        self.inner.state(entity)
    }
}

/// For `join` and `open`, the time is that of the whole.
#[derive(Debug, Serialize)]
pub struct Row {
    workload: &'static str,
    library: &'static str,
    server_ms_per_tick: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    writer_ms_per_checkpoint: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file_mb: Option<f64>,
}

/// Records a workload, and returns what replays it: for its mean tick on the ticking thread, and its whole time.
fn player<S: Server>(workload: Workload) -> Result<impl Fn() -> Result<[Duration; 2]>> {
    let mut tape = Vec::new();
    let ticks = Record { workload, tape: &mut tape }.run::<S>()?.ticks;
    Ok(move || {
        Replay { workload, tape: &tape[..] }.run::<S>().map(|cost| [cost.own.unwrap_or(cost.cpu) / ticks, cost.cpu])
    })
}

/// The time by the clock to open the workload's world, the writing thread's for a second's changes, and the file's size.
fn reopen(workload: &Workload) -> Result<(Duration, Duration, u64)> {
    let (setup, mut scene) = (Setup::LONE_CLIENT, Scene::new(workload, 0));
    let mut saving = Saving::new(setup)?;
    let spawn = |pose: &Pose| saving.spawn(State { pose: *pose, health: Some(100) });
    let ids = scene.poses().iter().map(spawn).collect::<Result<Vec<_>>>()?;
    saving.tick(Duration::ZERO, |_, _| {})?;
    let mut writing = Duration::ZERO;
    for _ in 0..3 {
        scene.advance();
        saving.write(&scene.movers().map(|mover| (ids[mover], scene.poses()[mover])).collect::<Vec<_>>())?;
        saving.inner.tick(Duration::ZERO, |_, _| {})?;
        let (all, own) = (ProcessTime::now(), ThreadTime::now());
        saving.save.flush(&mut saving.inner.server)?;
        writing = all.elapsed().saturating_sub(own.elapsed());
    }
    let Saving { mut inner, save, folder } = saving;
    save.close(&mut inner.server)?;

    let start = Instant::now();
    let (opened, _save) = open(setup, folder.path())?;
    let opening = start.elapsed();
    ensure!(
        ids.iter().all(|id| opened.state(*id).is_some() && opened.state(*id) == inner.state(*id)),
        "the world differs"
    );
    Ok((opening, writing, folder.path().join("save").metadata()?.len()))
}

pub fn measure(sparse: Workload, join: Workload) -> Result<Vec<Row>> {
    let (plain, saving, joining) =
        (player::<StatecastServer>(sparse)?, player::<Saving>(sparse)?, player::<StatecastServer>(join)?);
    let (mut times, mut bytes) = (<[Vec<Duration>; 5]>::default(), 0);
    // In turn, so that a busy spell of the machine slows them all.
    for _ in 0..REPLAYS {
        let (opening, writing, size) = reopen(&sparse)?;
        times
            .iter_mut()
            .zip([plain()?[0], saving()?[0], joining()?[1], opening, writing])
            .for_each(|(all, time)| all.push(time));
        bytes = size;
    }
    let [plain, saving, joining, opening, writing] = times.map(|mut all| {
        all.sort();
        all[REPLAYS / 2].as_secs_f64() * 1e3
    });
    let row = |workload, library, time| Row {
        workload,
        library,
        server_ms_per_tick: time,
        writer_ms_per_checkpoint: None,
        file_mb: None,
    };
    Ok(vec![
        row("sparse", "statecast", plain),
        Row { writer_ms_per_checkpoint: Some(writing), ..row("sparse", "statecast-save", saving) },
        row("join", "statecast", joining),
        Row { file_mb: Some(bytes as f64 / 1e6), ..row("open", "statecast-save", opening) },
    ])
}

pub fn describe(rows: &[Row]) -> String {
    let [plain, saving, joining, opening] = [0, 1, 2, 3].map(|row| rows[row].server_ms_per_tick);
    let (share, joins) = (saving / plain - 1.0, opening / joining);
    let [first, second] = [share < TARGETS[0], joins <= TARGETS[1]].map(|is_met| if is_met { "met" } else { "MISSED" });
    let (writing, size) = (rows[1].writer_ms_per_checkpoint.unwrap_or_default(), rows[3].file_mb.unwrap_or_default());
    format!(
        "A tick of sparse takes {plain:.2} ms, and {saving:.2} with a checkpoint every second: {:+.0}%. The target of under \
         half is {first}.\nThe writing thread takes {writing:.1} ms more for each.\nA join takes {joining:.1} ms, \
         and opening the same world, of {size:.1} MB, {opening:.1}: {joins:.1} times. The target of {} is {second}.\n",
        share * 100.0,
        TARGETS[1],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_world_reaches_its_clients_and_opens_as_it_was() {
        let [sparse, join] =
            ["sparse", "join"].map(|name| Workload { entities: 300, clients: 1, ..Workload::named(name).unwrap() });
        let rows = measure(sparse, join).unwrap();
        assert!(rows.iter().all(|row| row.server_ms_per_tick > 0.0) && describe(&rows).contains("opening"), "{rows:?}");
    }
}
