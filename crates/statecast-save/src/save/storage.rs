//! The bytes beneath the database: a locked file, and a view of it that can be written to without changing it.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

use crate::{Error, ErrorKind};

const PAGE: u64 = 4096;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes that outlive any one opening of the database, and keep their lock meanwhile.
#[derive(Clone, Debug)]
pub(super) struct Storage(pub(super) Arc<dyn StorageBackend>);

impl Storage {
    /// The lock ends with the process, however that does.
    pub(super) fn lock(file: File, how: fn(&File) -> Result<(), TryLockError>) -> Result<Storage, Error> {
        match how(&file) {
            Ok(()) => Ok(Storage(Arc::new(Disk { file, cursor: Mutex::default() }))),
            Err(TryLockError::WouldBlock) => {
                Err(Error::new(ErrorKind::InUse, "it is in use; stop the server that has it"))
            }
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// A copy on write. Opening a database marks it and may repair it, and a file that is refused must stay as it was.
    pub(super) fn overlay(&self) -> Result<Storage, Error> {
        let len = self.len().map_err(io::Error::other)?;
        let changes = Mutex::new(Changes { len, beneath: len, pages: BTreeMap::new() });
        Ok(Storage(Arc::new(Overlay { storage: self.clone(), changes })))
    }
}

impl StorageBackend for Storage {
    fn len(&self) -> Result<u64, BackendError> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.0.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.0.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.0.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.write(offset, data)
    }
}

#[derive(Debug)]
struct Disk {
    file: File,
    /// Held from a seek to the read or write that follows it, and never during a sync.
    cursor: Mutex<()>,
}

impl Disk {
    fn at(&self, offset: u64, act: impl FnOnce(&File) -> io::Result<()>) -> Result<(), BackendError> {
        let _cursor = lock(&self.cursor);
        (&self.file).seek(SeekFrom::Start(offset))?;
        Ok(act(&self.file)?)
    }
}

/// Closing is not enough: a process that another thread is starting has a copy of the file for a moment, and so the lock.
impl Drop for Disk {
    fn drop(&mut self) {
        _ = self.file.unlock();
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.file.metadata()?.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.at(offset, |mut file| file.read_exact(out))
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        Ok(self.file.set_len(len)?)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(self.file.sync_data()?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.at(offset, |mut file| file.write_all(data))
    }
}

#[derive(Debug)]
struct Overlay {
    storage: Storage,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    len: u64,
    /// How much of the storage still shows through.
    beneath: u64,
    pages: BTreeMap<u64, Vec<u8>>,
}

/// The pieces of a range that each lie in one page: the page, the place in it, and the piece's place in the range.
fn pieces(offset: u64, len: usize) -> impl Iterator<Item = (u64, usize, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = offset + done as u64;
        let piece = done..len.min(done + (PAGE - at % PAGE) as usize);
        done = piece.end;
        (!piece.is_empty()).then_some((at / PAGE, (at % PAGE) as usize, piece))
    })
}

impl Overlay {
    fn read_beneath(&self, beneath: u64, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (shown, rest) = out.split_at_mut(beneath.saturating_sub(offset).min(out.len() as u64) as usize);
        rest.fill(0);
        if shown.is_empty() { Ok(()) } else { self.storage.read(offset, shown) }
    }
}

impl Changes {
    fn check(&self, offset: u64, len: usize) -> io::Result<()> {
        let is_within = offset.checked_add(len as u64).is_some_and(|end| end <= self.len);
        if is_within { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(lock(&self.changes).len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = lock(&self.changes);
        changes.check(offset, out.len())?;
        self.read_beneath(changes.beneath, offset, out)?;
        for (page, start, piece) in pieces(offset, out.len()) {
            if let Some(page) = changes.pages.get(&page) {
                out[piece.clone()].copy_from_slice(&page[start..start + piece.len()]);
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut changes = lock(&self.changes);
        (changes.len, changes.beneath) = (len, changes.beneath.min(len));
        changes.pages.split_off(&len.div_ceil(PAGE));
        changes.pages.entry(len / PAGE).and_modify(|last| last[(len % PAGE) as usize..].fill(0));
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut changes = lock(&self.changes);
        changes.check(offset, data.len())?;
        for (number, start, piece) in pieces(offset, data.len()) {
            let mut page = changes.pages.remove(&number).unwrap_or_default();
            if page.is_empty() {
                page.resize(PAGE as usize, 0);
                self.read_beneath(changes.beneath, number * PAGE, &mut page)?;
            }
            page[start..start + piece.len()].copy_from_slice(&data[piece]);
            changes.pages.insert(number, page);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_ends_with_the_storage_while_a_child_process_still_has_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let open = || File::create(folder.path().join("world.save")).unwrap();
        let file = open();
        let _inherited = file.try_clone().unwrap();
        let storage = Storage::lock(file, File::try_lock).unwrap();
        assert_eq!(Storage::lock(open(), File::try_lock).unwrap_err().kind(), ErrorKind::InUse);
        drop(storage);
        Storage::lock(open(), File::try_lock).unwrap();
    }
}
