//! Colyseus, which runs in Node from `bench/colyseus/`, on a file of the motion.

use std::{fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Library;
use crate::{
    measure::output,
    run::{Cost, Traffic},
    scene,
    workload::{Sampling, Timed, Workload},
};

pub struct Colyseus {
    library: Library,
    pub sampling: Sampling,
    folder: tempfile::TempDir,
}

#[derive(Deserialize)]
struct Played<T> {
    bytes: u64,
    #[serde(flatten)]
    rest: T,
}

impl Colyseus {
    pub fn new(workload: &Workload, library: Library) -> Result<Self> {
        // Each view goes through every change, which takes a good part of a second when both are many.
        let (warm_up, measured, replays) = match workload.clients * workload.entities {
            _ if workload.timed == Timed::Join => (0, 0, 5),
            1_000_000.. if library == Library::ColyseusViews => (10, 20, 1),
            _ => (90, 300, 3),
        };
        let (sampling, folder) = (Sampling { warm_up, measured, settle: 0, replays }, tempfile::tempdir()?);
        let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        fs::write(folder.path().join("pem"), pair.cert.pem() + &pair.signing_key.serialize_pem())?;
        fs::write(folder.path().join("script"), scene::script(workload, sampling))?;
        Ok(Self { library, sampling, folder })
    }

    pub fn command(&self, pass: &str) -> Command {
        let mut node = Command::new("node");
        node.arg("--max-old-space-size=8192").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("colyseus/main.js"));
        node.args([pass, &self.library.to_string()]).args(["script", "pem"].map(|file| self.folder.path().join(file)));
        node
    }

    /// Both passes of a workload without sockets.
    pub fn run(&self, workload: &Workload) -> Result<(Traffic, Vec<Cost>)> {
        let Played { bytes, rest: serde::de::IgnoredAny } = output(self.command("record"))?;
        let replay = |_| {
            let replayed: Played<Cost> = output(self.command("replay"))?;
            ensure!(replayed.bytes == bytes, "alone, the server sent other bytes than to its clients");
            Ok(replayed.rest)
        };
        let (ticks, updates) = match workload.timed {
            Timed::Join => (1, (workload.entities * workload.clients) as u64),
            _ => (self.sampling.measured, scene::updates(workload, self.sampling)),
        };
        let costs = (0..self.sampling.replays).map(replay).collect::<Result<_>>()?;
        Ok((Traffic { ticks, bytes, updates, ..Traffic::default() }, costs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn small(name: &str) -> Workload {
        Workload { clients: 5, entities: 200, side: 400.0, ..Workload::named(name).unwrap() }
    }

    #[test]
    fn every_workload_ends_right() {
        for workload in ["arena", "sparse", "idle", "join", "world"].map(small) {
            for library in Library::COLYSEUS.into_iter().filter(|library| library.can_run(&workload)) {
                let mut colyseus = Colyseus::new(&workload, library).unwrap();
                colyseus.sampling.replays = 1;
                let (traffic, _) = colyseus.run(&workload).unwrap();
                let bytes_per_update = traffic.bytes.checked_div(traffic.updates);
                assert!(bytes_per_update.map_or(traffic.bytes == 0, |each| (8..40).contains(&each)), "{traffic:?}");
            }
        }
    }

    #[test]
    fn a_run_that_leaves_a_client_with_wrong_values_does_not_count() {
        let workload = Workload { side: 2_000.0, ..small("arena") };
        let colyseus = Colyseus::new(&workload, Library::ColyseusShared).unwrap();
        // The script now says that every coordinate fits 16 bits.
        let path = colyseus.folder.path().join("script");
        let mut script = fs::read(&path).unwrap();
        script[12..16].fill(0);
        fs::write(path, script).unwrap();
        let error = String::from_utf8(colyseus.command("record").output().unwrap().stderr).unwrap();
        assert!(error.contains("client 0 holds"), "{error}");
    }
}
