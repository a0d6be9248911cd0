//! Programs from conda-forge, kept in the user's cache.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::step::Step;

fn folder(name: &str) -> Option<PathBuf> {
    let named = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let cache =
        named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA")).or_else(|| Some(env::home_dir()?.join(in_home)));
    Some(cache?.join("statecast").join(name))
}

/// An install that was cut short lacks its last file, and is made again.
pub(crate) fn installed(name: &str) -> Option<PathBuf> {
    folder(name).filter(|folder| folder.join("complete").exists())
}

pub(crate) fn programs(folder: &Path) -> PathBuf {
    folder.join(if cfg!(windows) { "Library/bin" } else { "bin" })
}

pub(crate) fn install(name: &str, packages: &[String]) -> Result<PathBuf, String> {
    if let Some(folder) = installed(name) {
        return Ok(folder);
    }
    if !Step::new("micromamba").with(["--version"]).succeeds() {
        return Err("micromamba is not on the path".into());
    }
    let folder = folder(name).ok_or("there is no home folder to install in")?;
    let unwritable = |error| format!("{} cannot be written: {error}", folder.display());
    fs::create_dir_all(folder.parent().unwrap_or(&folder)).map_err(unwritable)?;
    // Another checkout may be doing the same.
    let lock = fs::File::create(folder.with_added_extension("lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    if installed(name).is_none() {
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(unwritable)?;
        }
        eprintln!("xtask: installing {} in {}", packages.join(", "), folder.display());
        Step::new("micromamba")
            .with(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .with([&folder])
            .with(packages)
            .run()?;
        fs::write(folder.join("complete"), "").map_err(unwritable)?;
    }
    Ok(folder)
}
