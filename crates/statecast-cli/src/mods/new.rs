//! `statecast new`: a mod to start from.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use statecast_lua::{Mod, STARTER};

use super::console::say;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The folder to make. Its last part is the mod's name
    name: PathBuf,
}

pub(crate) fn run(Args { name: folder }: &Args) -> Result<()> {
    write(folder).with_context(|| format!("cannot make a mod in {folder:?}"))?;
    say(format_args!(
        "Wrote a mod in {folder:?}. Read its modmain.lua, and try it with: statecast simulate {folder:?}"
    ));
    Ok(())
}

fn write(folder: &PathBuf) -> Result<()> {
    let is_free =
        fs::symlink_metadata(folder).is_err() || fs::read_dir(folder).is_ok_and(|mut all| all.next().is_none());
    ensure!(is_free, "something is there already, and is never overwritten; give another name");
    if let Some(name) = folder.file_name() {
        Mod::new(&name.to_string_lossy(), STARTER.iter().copied())?;
    }
    for (path, text) in STARTER {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}
