//! A certificate that another tool keeps renewed, such as certbot.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use statecast_net::{Error, Identity};

const INTERVAL: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) struct Certificate {
    files: [PathBuf; 2],
    pub(super) identity: Identity,
    read_at: Instant,
    is_failing: bool,
}

impl Certificate {
    pub(super) fn read(chain: PathBuf, key: PathBuf) -> Result<Certificate, Error> {
        let identity = Identity::from_pem_files(&chain, &key)?;
        Ok(Certificate { files: [chain, key], identity, read_at: Instant::now(), is_failing: false })
    }

    /// A new identity in the files, or why they have ceased to hold one. Each is told once.
    pub(super) fn poll(&mut self) -> Option<Result<&Identity, Error>> {
        if self.read_at.elapsed() < INTERVAL {
            return None;
        }
        let read = Identity::from_pem_files(&self.files[0], &self.files[1]);
        let was_failing = std::mem::replace(&mut self.is_failing, read.is_err());
        self.read_at = Instant::now();
        match read {
            Ok(identity) if identity.hashes() == self.identity.hashes() => None,
            Ok(identity) => {
                self.identity = identity;
                Some(Ok(&self.identity))
            }
            Err(error) => (!was_failing).then_some(Err(error)),
        }
    }
}
