//! A mod's files, and the comparing of a client's mods with its server's.

mod folder;
mod roster;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use xxhash_rust::xxh64::Xxh64;

pub(crate) use self::roster::{announce_shard, check_names, compare, is_shard, publish};
use crate::{Error, vm};

const ENTRIES: [&str; 3] = ["modmain.lua", "server.lua", "client.lua"];

macro_rules! starter {
    ($($path:literal = $source:literal,)*) => { &[$(($path, include_str!(concat!("../../", $source)))),*] };
}

/// The files of a small mod that works, with the type definitions for an editor: each one's path and text.
#[doc(hidden)]
pub const STARTER: &[(&str, &str)] = starter![
    "modmain.lua" = "starter/modmain.lua",
    "server.lua" = "starter/server.lua",
    "client.lua" = "starter/client.lua",
    ".luarc.json" = "starter/luarc.json",
    ".types/statecast.lua" = "types/statecast.lua",
    ".types/dst.lua" = "types/dst.lua",
    ".types/upside.lua" = "types/upside.lua",
];

/// A mod's Lua files, read into memory. Its scripts can reach no others.
#[derive(Clone, Debug)]
pub struct Mod {
    name: String,
    version: String,
    pub(crate) files: Arc<BTreeMap<String, Vec<u8>>>,
}

impl Mod {
    /// Reads a folder, whose name is the mod's. Files and folders whose names start with a dot are passed over.
    pub fn load(folder: impl AsRef<Path>) -> Result<Mod, Error> {
        let folder = folder.as_ref();
        let read = folder::read(folder).and_then(|(name, files)| Mod::new(&name, files));
        read.map_err(|error| Error::new(format_args!("cannot load the mod in {folder:?}: {error}")))
    }

    /// Makes one of paths, such as `prefabs/torch.lua`, and their contents.
    pub fn new(
        name: &str,
        files: impl IntoIterator<Item = (impl Into<String>, impl AsRef<[u8]>)>,
    ) -> Result<Mod, Error> {
        if !(1..=64).contains(&name.len()) || name.contains(|letter: char| letter.is_control() || letter == '/') {
            return Err(Error::new("a mod's name has 1 to 64 bytes, and no slash or control character"));
        }
        let files: BTreeMap<_, _> = files.into_iter().map(|(path, text)| (path.into(), plain(text.as_ref()))).collect();
        if !ENTRIES.iter().any(|entry| files.contains_key(*entry)) {
            return Err(Error::new("it has no modmain.lua, server.lua or client.lua; `statecast new` writes them"));
        }
        let declared = files.get("modinfo.lua").map(|text| vm::declared_version(name, text)).transpose()?;
        let version = declared.flatten().unwrap_or_else(|| fingerprint(&files));
        Ok(Mod { name: name.into(), version, files: Arc::new(files) })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The `version` in its `modinfo.lua`, or else a hash of all its files but `server.lua` and `client.lua`.
    pub fn version(&self) -> &str {
        &self.version
    }
}

/// Without a byte order mark, and with one sort of line ending, so that an editor's habits make no other version.
fn plain(bytes: &[u8]) -> Vec<u8> {
    let decoded;
    let bytes = match Encoding::for_bom(bytes) {
        Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => &bytes[mark..],
        Some((encoding, _)) => {
            decoded = encoding.decode_with_bom_removal(bytes).0;
            decoded.as_bytes()
        }
        None => bytes,
    };
    let kept = bytes.iter().enumerate().filter(|(at, _)| !bytes[*at..].starts_with(b"\r\n"));
    let comment = if bytes.starts_with(b"#!") { &b"--"[..] } else { &[] };
    comment.iter().copied().chain(kept.map(|(_, byte)| if *byte == b'\r' { b'\n' } else { *byte })).collect()
}

fn fingerprint(files: &BTreeMap<String, Vec<u8>>) -> String {
    let mut hash = Xxh64::new(0);
    for (path, text) in files.iter().filter(|(path, _)| !ENTRIES[1..].contains(&path.as_str())) {
        for part in [path.as_bytes(), text] {
            hash.update(&(part.len() as u64).to_le_bytes());
            hash.update(part);
        }
    }
    format!("#{:08x}", hash.digest() >> 32)
}
