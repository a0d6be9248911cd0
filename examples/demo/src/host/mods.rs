//! The mods that were named, if any. A build without them needs no C++ compiler.

use std::path::PathBuf;

use statecast::{Server, ServerEvent};

#[cfg(feature = "mods")]
pub(crate) struct Mods(Option<statecast_lua::ServerMods>);

#[cfg(feature = "mods")]
impl Mods {
    pub(crate) fn start(server: &mut Server, folders: &[PathBuf]) -> anyhow::Result<Mods> {
        Ok(Mods((!folders.is_empty()).then(|| statecast_demo::mods::start(server, folders)).transpose()?))
    }

    /// Whether a mod has answered it.
    pub(crate) fn handle(&mut self, server: &mut Server, event: &ServerEvent) -> bool {
        self.0.as_mut().is_some_and(|mods| mods.handle(server, event))
    }

    pub(crate) fn tick(&mut self, server: &mut Server) {
        let Some(mods) = &mut self.0 else { return };
        mods.tick(server);
        while let Some(output) = mods.poll_output() {
            println!("mod: {output:?}");
        }
    }
}

#[cfg(not(feature = "mods"))]
pub(crate) struct Mods;

#[cfg(not(feature = "mods"))]
impl Mods {
    pub(crate) fn start(_: &mut Server, folders: &[PathBuf]) -> anyhow::Result<Mods> {
        anyhow::ensure!(folders.is_empty(), "this build has no Lua; `cargo xtask demo --mod` makes one that has");
        Ok(Mods)
    }

    pub(crate) fn handle(&mut self, _: &mut Server, _: &ServerEvent) -> bool {
        false
    }

    pub(crate) fn tick(&mut self, _: &mut Server) {}
}
