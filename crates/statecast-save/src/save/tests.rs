//! What needs a disk that fails on demand.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use redb::backends::InMemoryBackend;
use redb::{BackendError, StorageBackend};
use statecast::{Replicate, Server, ServerSettings, Time};

use super::storage::Storage;
use super::{Persist, PreparedSave, Save, SaveEvent, SaveSettings, tables};
use crate::ErrorKind;

#[derive(Replicate, Default, Debug, PartialEq)]
struct Coins(u32);

/// It takes so many more writes, of which the last is torn.
#[derive(Debug)]
struct Filling {
    bytes: InMemoryBackend,
    left: AtomicI64,
}

impl StorageBackend for Filling {
    fn len(&self) -> Result<u64, BackendError> {
        self.bytes.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.bytes.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.write(0, &[]).and_then(|()| self.bytes.set_len(len))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        match self.left.fetch_sub(1, Ordering::Relaxed) {
            1.. => return self.bytes.write(offset, data),
            0 => self.bytes.write(offset, &data[..data.len() / 1024 * 512])?,
            _ => {}
        }
        Err(io::Error::from(io::ErrorKind::StorageFull).into())
    }
}

fn disk() -> Arc<Filling> {
    let disk = Arc::new(Filling { bytes: InMemoryBackend::new(), left: AtomicI64::new(i64::MAX) });
    tables::create(Storage(disk.clone())).unwrap();
    disk
}

fn open(disk: &Arc<Filling>) -> (Server, Save) {
    disk.left.store(i64::MAX, Ordering::Relaxed);
    let mut server = Server::new(ServerSettings::default()).unwrap();
    let prepared = PreparedSave::new(&mut server, "the save".into(), Storage(disk.clone()), SaveSettings::default());
    let save = prepared.unwrap().load(&mut server).unwrap();
    (server, save)
}

#[test]
fn a_checkpoint_that_is_cut_short_at_any_write_leaves_a_whole_one_and_no_id_is_issued_twice() {
    let mut outcomes = Vec::new();
    for writes in 0.. {
        let disk = disk();
        let (mut server, mut save) = open(&disk);
        let purses: Vec<_> = (0..2000).map(|_| server.world_mut().spawn((Coins(1), Persist)).unwrap()).collect();
        save.flush(&mut server).unwrap();
        purses.iter().for_each(|purse| server.world_mut().set(*purse, Coins(2)).unwrap());
        let last = server.world_mut().spawn(()).unwrap();
        save.set_note("round", Some(&[2]));
        disk.left.store(writes, Ordering::Relaxed);
        let is_written = save.flush(&mut server).is_ok();
        disk.left.store(-1, Ordering::Relaxed);
        drop(save);

        let (mut server, save) = open(&disk);
        let round = save.note("round").map_or(1, |note| note[0].into());
        assert!(purses.iter().all(|purse| server.world().get(*purse) == Ok(Coins(round))), "after {writes} writes");
        assert!(server.world_mut().spawn(()).unwrap() > last);
        outcomes.push(round);
        if is_written {
            break;
        }
    }
    assert!(outcomes.len() > 5 && outcomes[0] == 1 && outcomes.last() == Some(&2), "{outcomes:?}");
}

#[test]
fn a_full_disk_is_an_event_and_the_first_checkpoint_with_room_has_everything() {
    let disk = disk();
    let (mut server, mut save) = open(&disk);
    let [early, doomed] = [1, 2].map(|coins| server.world_mut().spawn((Coins(coins), Persist)).unwrap());
    server.tick(Time::ZERO);
    save.flush(&mut server).unwrap();
    save.poll_event();

    disk.left.store(-1, Ordering::Relaxed);
    server.world_mut().set(early, Coins(10)).unwrap();
    server.world_mut().despawn(doomed).unwrap();
    save.set_note("kept", Some(b"yes"));
    for _ in 0..3 {
        server.tick(Time::ZERO);
        assert!(save.flush(&mut server).is_err());
        let Some(SaveEvent::Failed(error)) = save.poll_event() else { panic!("no event") };
        assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::StorageFull), "{error}");
        assert_eq!(save.writer.read_player("nobody"), Ok(None));
    }
    let late = server.world_mut().spawn((Coins(3), Persist)).unwrap();

    disk.left.store(i64::MAX, Ordering::Relaxed);
    save.close(&mut server).unwrap();
    let (server, save) = open(&disk);
    assert_eq!(server.world().iter().collect::<Vec<_>>(), [(early, Coins(10)), (late, Coins(3))]);
    assert_eq!(save.note("kept"), Some(&b"yes"[..]));
}
