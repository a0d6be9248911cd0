//! Reads a mod's folder.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use walkdir::WalkDir;

use crate::Error;

const MOST_FILES: usize = 4096;
const MOST_BYTES: u64 = 16 << 20;

type Files = Vec<(String, Vec<u8>)>;

/// The folder's name, and its Lua files by their paths within it.
pub(super) fn read(folder: &Path) -> Result<(String, Files), Error> {
    let root = fs::canonicalize(folder).map_err(Error::new)?;
    if !root.is_dir() {
        return Err(Error::new("it is a file, and a mod is the folder that holds modmain.lua"));
    }
    let name = folder.file_name().or(root.file_name()).unwrap_or_default().to_string_lossy().into_owned();
    let is_inside = |path: &Path| fs::canonicalize(path).is_ok_and(|path| path.starts_with(&root));
    let walk = WalkDir::new(&root).follow_links(true).min_depth(1).into_iter().filter_entry(|entry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".")
            && (entry.file_type().is_file() || is_inside(entry.path()))
    });

    let (mut files, mut room) = (Files::new(), MOST_BYTES);
    for entry in walk {
        let entry = match entry {
            // An editor's lock file is a link to nothing, and a loop of links holds no further file.
            Err(error) if error.loop_ancestor().is_some() || error.path().is_some_and(Path::is_symlink) => continue,
            entry => entry.map_err(Error::new)?,
        };
        if !entry.file_type().is_file() || entry.path().extension().is_none_or(|extension| extension != "lua") {
            continue;
        }
        let parts = entry.path().strip_prefix(&root).map_err(Error::new)?.iter().map(|part| part.to_string_lossy());
        let path = parts.collect::<Vec<_>>().join("/");
        if !is_inside(entry.path()) {
            return Err(Error::new(format_args!("{path:?} is a link to a file outside the mod; copy the file in")));
        }
        let mut text = Vec::new();
        let read = File::open(entry.path()).and_then(|file| file.take(room + 1).read_to_end(&mut text));
        read.map_err(|error| Error::new(format_args!("{path:?}: {error}")))?;
        if text.len() as u64 > room || files.len() == MOST_FILES {
            return Err(Error::new(format_args!(
                "it has more than {MOST_FILES} Lua files or {} MiB of them",
                MOST_BYTES >> 20
            )));
        }
        room -= text.len() as u64;
        files.push((path, text));
    }
    Ok((name, files))
}
