//! Reads and writes the small files that hold keys.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use crate::{Error, limits};

pub(crate) fn read_limited(path: &Path) -> Result<Vec<u8>, Error> {
    let read = || {
        let mut bytes = Vec::new();
        if File::open(path)?.take(limits::MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes)? > limits::MAX_FILE_SIZE {
            let text = format!("it is larger than {} bytes, which no key or certificate is", limits::MAX_FILE_SIZE);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, text));
        }
        // Some editors begin a text file with a byte order mark.
        Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
    };
    read().map_err(|cause| Error::Read { path: path.into(), cause })
}

/// `None` if there is no such file.
pub(crate) fn load<T>(path: &Path, decode: impl Fn(&[u8]) -> Result<T, Error>) -> Result<Option<T>, Error> {
    match read_limited(path) {
        Ok(bytes) => decode(&bytes).map(Some),
        Err(Error::Read { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Decodes the file, after writing it with the text from `make` if there is none. It never replaces a file.
pub(crate) fn load_or_create<T>(
    path: &Path,
    decode: impl Fn(&[u8]) -> Result<T, Error>,
    make: impl FnOnce() -> Result<String, Error>,
) -> Result<T, Error> {
    if let Some(loaded) = load(path, &decode)? {
        return Ok(loaded);
    }
    let text = make()?;
    match write(&text, path, Existing::Keep) {
        Ok(()) => decode(text.as_bytes()),
        // Another process made the file meanwhile, and both must end up with the same key.
        Err(cause) => load(path, decode).ok().flatten().ok_or(Error::Write { path: path.into(), cause }),
    }
}

pub(crate) enum Existing {
    Keep,
    Replace,
}

/// Writes in one atomic step, on Unix for the owner's eyes only.
pub(crate) fn write(text: &str, path: &Path, existing: Existing) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // It is created with mode 0600, so there is no moment at which others can read the key.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    match existing {
        Existing::Keep => file.persist_noclobber(path)?,
        Existing::Replace => file.persist(path)?,
    };
    // This makes the new name durable. Not every system can sync a folder, and the file is in place either way.
    if let Err(error) = fs::File::open(folder).and_then(|folder| folder.sync_all()) {
        tracing::debug!(?folder, %error, "cannot sync a key's folder");
    }
    Ok(())
}
