//! One Luau state, with the runtime's own Lua in it.

mod guard;
mod log;
pub(crate) mod places;

use std::cell::RefCell;
use std::rc::Rc;

use guard::{Catcher, Guard};
pub use log::Output;
use mlua::chunk::ChunkMode;
use mlua::{Function, IntoLuaMulti, Lua, LuaString, MultiValue, Table, Value};

use crate::events::Event;
use crate::host::{End, Host, Lent, lend};
use crate::{Error, Mod, ModSettings, mods, native, values};

macro_rules! prelude {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../lua/", $name, ".lua")))),*] };
}

const PRELUDE: &[(&str, &str)] = &prelude![
    "runtime/core" "runtime/loader" "runtime/main" "runtime/module" "runtime/objects" "runtime/prediction"
    "dst/batches" "dst/class" "dst/client" "dst/components" "dst/dirty" "dst/engine" "dst/entity" "dst/events"
    "dst/globals" "dst/kinds" "dst/mismatch" "dst/netvars" "dst/nodes" "dst/players" "dst/prefabs"
    "dst/rpc" "dst/saves" "dst/seats" "dst/server" "dst/shards" "dst/tasks" "dst/twins"
    "upside/client" "upside/engine" "upside/object" "upside/server" "upside/signal"
];

pub(crate) struct Vm {
    lua: Lua,
    guard: Rc<Guard>,
    catcher: Catcher,
    /// `lua/runtime/main.lua`'s `begin`, `raise`, `tick` and `finish_starting`.
    entries: [Function; 4],
    pub(crate) host: Rc<RefCell<Host>>,
}

impl Vm {
    pub(crate) fn new(spare: End, mods: &[Mod], settings: &ModSettings) -> Result<Vm, Error> {
        settings.check()?;
        mods::check_names(mods)?;
        Vm::build(spare, settings).map_err(|error| Error::new(format_args!("the sandbox cannot start: {error}")))
    }

    fn build(spare: End, settings: &ModSettings) -> mlua::Result<Vm> {
        let lua = Lua::new();
        let (guard, catcher) = Guard::install(&lua, settings)?;
        let raw = own_functions(&lua, &guard, &catcher)?;
        raw.set("is_server", matches!(spare, End::Server(_)))?;
        raw.set("seed", settings.seed.map(|seed| seed % i32::MAX as u64))?;
        let host = Rc::new(RefCell::new(Host::new(spare)));
        native::add_all(&lua, &raw, &host, settings)?;

        // Mods have globals of their own, and cannot reach these.
        let loaded = lua.create_table_from([("runtime/raw", raw)])?;
        let require = lua.create_function(move |lua, name: String| require_own(lua, &loaded, &name))?;
        lua.globals().set("require", &require)?;
        for name in ["loadstring", "getfenv", "setfenv", "debug", "print"] {
            lua.globals().set(name, Value::Nil)?;
        }
        lua.sandbox(true)?;
        let main: Table = require.call("runtime.main")?;
        let entries = [main.get("begin")?, main.get("raise")?, main.get("tick")?, main.get("finish_starting")?];
        Ok(Vm { lua, guard, catcher, entries, host })
    }

    /// Runs each `modmain.lua`.
    pub(crate) fn begin(&self, end: &mut impl Lent, mods: &[Mod]) {
        self.enter(end, &self.entries[0], mods.iter().map(|one| files(&self.lua, one)).collect::<Result<Vec<_>, _>>());
    }

    /// Runs the prefabs' files, and then each `server.lua` or `client.lua`.
    pub(crate) fn finish_starting(&self, end: &mut impl Lent) {
        self.enter(end, &self.entries[3], Ok(()));
    }

    pub(crate) fn report(&self, error: impl std::fmt::Display) {
        self.guard.log.borrow_mut().complain(Output::Error, error.to_string());
    }

    pub(crate) fn raise(&self, end: &mut impl Lent, event: Event) {
        let data = values::to_lua(&self.lua, &event.data).and_then(|data| {
            if let Some((table, ticket)) = data.as_table().zip(event.ticket) {
                table.raw_set("ticket", self.lua.create_any_userdata(ticket)?)?;
            }
            Ok((event.name.as_str(), data))
        });
        self.enter(end, &self.entries[1], data);
    }

    /// For loading and saving, which would lose data if they were cut short. Each callback still has its own limit.
    pub(crate) fn raise_patiently(&self, end: &mut impl Lent, event: Event) {
        self.guard.is_patient.set(true);
        self.raise(end, event);
    }

    pub(crate) fn tick(&self, end: &mut impl Lent, seconds: f64) {
        self.enter(end, &self.entries[2], Ok(seconds));
    }

    pub(crate) fn poll_output(&self) -> Option<Output> {
        self.guard.log.borrow_mut().poll()
    }

    fn enter(&self, end: &mut impl Lent, entry: &Function, args: mlua::Result<impl IntoLuaMulti>) {
        lend(&self.host, end, || {
            if let Err(error) = args.and_then(|args| self.guard.call(&self.lua, &self.catcher, entry, args)) {
                self.guard.report(&self.lua, format!("an event could not be handed to the mods: {error}"));
            }
        });
    }
}

fn files(lua: &Lua, one: &Mod) -> mlua::Result<Table> {
    let files = lua.create_table()?;
    one.files.iter().try_for_each(|(path, text)| files.set(path.as_str(), lua.create_string(text)?))?;
    let table = lua.create_table_from([("files", files)])?;
    table.set("name", one.name()).map(|()| table)
}

fn require_own(lua: &Lua, loaded: &Table, name: &str) -> mlua::Result<Value> {
    let path = if name == "statecast" { "runtime/module".into() } else { name.replace('.', "/") };
    if !loaded.contains_key(path.as_str())? {
        let (_, text) = PRELUDE.iter().find(|file| file.0 == path).ok_or_else(|| mlua::Error::runtime(name))?;
        let module: Value = lua.load(*text).set_name(format!("={}{path}.lua", places::OWN)).call(())?;
        loaded.set(path.as_str(), module)?;
    }
    loaded.get(path)
}

/// Only text is taken: bytecode is not checked, and could leave the sandbox.
fn compile(lua: &Lua, file: &str, text: &[u8], globals: Table) -> Result<Function, String> {
    let chunk = lua.load(text).set_name(format!("={file}")).set_mode(ChunkMode::Text).set_environment(globals);
    chunk.into_function().map_err(|error| match error {
        mlua::Error::SyntaxError { message, .. } if places::is_placed(&message) => message,
        mlua::Error::SyntaxError { message, .. } if message.starts_with(char::is_numeric) => {
            format!("{file}:{message}")
        }
        other => format!("{file}:1: {other}"),
    })
}

/// What the runtime's own Lua needs beside the native module.
fn own_functions(lua: &Lua, guard: &Rc<Guard>, catcher: &Catcher) -> mlua::Result<Table> {
    let raw = lua.create_table()?;
    let (caller, catcher) = (Rc::clone(guard), catcher.clone());
    let call = move |lua: &Lua, (function, args): (Function, MultiValue)| {
        caller.call(lua, &catcher, &function, args).map(|value| (value.is_some(), value))
    };
    raw.set("guard", lua.create_function(call)?)?;
    let speaker = Rc::clone(guard);
    let say = move |_: &Lua, (sort, text): (String, LuaString)| {
        let (mut log, text) = (speaker.log.borrow_mut(), text.to_string_lossy());
        match sort.as_str() {
            "print" => log.print(text),
            "warning" => log.complain(Output::Warning, text),
            _ => log.complain(Output::Error, text),
        }
        Ok(())
    };
    raw.set("say", lua.create_function(say)?)?;
    raw.set("here", lua.create_function(|lua, text: LuaString| Ok(places::here(lua, &text.to_string_lossy())))?)?;
    let load = |lua: &Lua, (file, text, globals): (String, LuaString, Table)| {
        Ok(compile(lua, &file, &text.as_bytes(), globals))
    };
    raw.set("compile", lua.create_function(load)?)?;
    Ok(raw)
}

/// The `version` that a `modinfo.lua` sets. It runs in a state of its own, with only the pure parts of the library.
pub(crate) fn declared_version(name: &str, text: &[u8]) -> Result<Option<String>, Error> {
    let lua = Lua::new();
    let (guard, catcher) = Guard::install(&lua, &ModSettings::default().memory_limit(16 << 20)).map_err(Error::new)?;
    let globals = lua.create_table().map_err(Error::new)?;
    lua.sandbox(true).map_err(Error::new)?;
    for name in
        ["ipairs", "math", "next", "pairs", "select", "string", "table", "tonumber", "tostring", "type", "unpack"]
    {
        lua.globals().get::<Value>(name).and_then(|value| globals.set(name, value)).map_err(Error::new)?;
    }
    let chunk = compile(&lua, &format!("{name}/modinfo.lua"), text, globals.clone()).map_err(Error::new)?;
    guard.call(&lua, &catcher, &chunk, ()).map_err(Error::new)?;
    if let Some(failure) = guard.log.borrow_mut().poll() {
        return Err(Error::new(failure.text()));
    }
    let version = globals.raw_get::<Option<String>>("version").ok();
    let version = version.filter(|version| version.as_ref().is_none_or(|version| version.len() <= 64));
    version.ok_or_else(|| Error::new(format_args!("{name}/modinfo.lua: `version` must be a string of up to 64 bytes")))
}
