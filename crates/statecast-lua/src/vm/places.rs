//! Where in a mod something has happened.

use mlua::{Function, Lua};

/// The names of the runtime's own chunks start with this, and no mod's can.
pub(super) const OWN: &str = "/statecast/";
/// How many frames of a stack are looked at.
const DEEPEST: usize = 256;

/// `mod/file:line`, if that is a mod's.
fn place(source: &str, line: usize) -> Option<String> {
    let file = source.strip_prefix('=').filter(|file| !file.starts_with(OWN) && file.contains('/'))?;
    Some(format!("{file}:{line}"))
}

/// The mods' lines that are running, innermost first.
pub(super) fn running(lua: &Lua) -> impl Iterator<Item = String> {
    let frame = |level| lua.inspect_stack(level, |frame| place(&frame.source().source?, frame.current_line()?));
    (0..DEEPEST).map_while(frame).flatten()
}

pub(super) fn of(function: &Function) -> Option<String> {
    let info = function.info();
    place(&info.source?, info.line_defined?)
}

/// Puts the innermost line of a mod before a message.
pub(crate) fn here(lua: &Lua, message: &str) -> String {
    running(lua).next().map_or_else(|| message.into(), |place| format!("{place}: {message}"))
}

/// Whether a message starts with a mod's line already.
pub(super) fn is_placed(message: &str) -> bool {
    let is_line = |rest: &str| rest.split_once(':').is_some_and(|(line, _)| line.parse::<u32>().is_ok());
    !message.starts_with(OWN)
        && message.split_once(".lua:").is_some_and(|(file, rest)| file.contains('/') && is_line(rest))
}
