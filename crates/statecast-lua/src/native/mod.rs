//! The functions of the `statecast` module. `types/statecast.lua` documents each.
//!
//! Each gives a value, or nil and a message, which `lua/runtime/module.lua` raises. So a mod's `pcall` gets a string,
//! and not the userdata that an error from Rust would be.

mod args;
mod calls;
mod collections;
mod definitions;
mod entities;
mod prediction;
mod requests;
mod rights;
mod shards;

use std::cell::RefCell;
use std::rc::Rc;

use args::Args;
use mlua::{Lua, MultiValue, Table, Value as LuaValue};
use statecast::{Type, Value};

use crate::ModSettings;
use crate::host::{Fault, Host};
use crate::values::{entity_of, from_lua, to_lua};
use crate::vm::places;

type Answer = Result<Value, Fault>;
type Native = fn(&mut Host, &mut Args) -> Answer;

/// What a function with no result gives.
fn done<T>(_: T) -> Value {
    Value::Nil
}

pub(crate) fn add_all(lua: &Lua, raw: &Table, host: &Rc<RefCell<Host>>, settings: &ModSettings) -> mlua::Result<()> {
    let public = [
        definitions::ALL,
        entities::ALL,
        collections::ALL,
        rights::ALL,
        requests::ALL,
        calls::ALL,
        prediction::ALL,
        shards::ALL,
    ];
    raw.set("public", table_of(lua, host, &public.concat())?)?;
    raw.set("stepping", table_of(lua, host, prediction::STEPPING)?)?;

    let game = lua.create_table()?;
    for (name, function) in &settings.functions {
        let (host, function, title) = (Rc::clone(host), Rc::clone(function), format!("game.{name}"));
        let run = move |lua: &Lua, args: MultiValue| {
            let args = args.iter().map(|arg| from_lua(&Type::Dynamic, arg)).collect::<Result<Vec<_>, _>>();
            let answer = args.and_then(|args| function(host.borrow_mut().side(), &args).map_err(Fault));
            reply(lua, &title, answer)
        };
        game.set(name.as_str(), lua.create_function(run)?)?;
    }
    raw.set("game", game)?;

    let text = lua.create_function(|_, id| Ok(entity_of(id).to_string()))?;
    let methods = lua.create_table_from([("__tostring", text)])?;
    methods.set_readonly(true);
    lua.set_type_metatable::<mlua::LightUserData>(Some(methods));
    Ok(())
}

fn table_of(lua: &Lua, host: &Rc<RefCell<Host>>, natives: &[(&'static str, Native)]) -> mlua::Result<Table> {
    let table = lua.create_table()?;
    for &(name, native) in natives {
        let host = Rc::clone(host);
        let run = move |lua: &Lua, (a, b, c, d): (LuaValue, LuaValue, LuaValue, LuaValue)| {
            let answer = native(&mut host.borrow_mut(), &mut Args::new([a, b, c, d]));
            reply(lua, name, answer)
        };
        table.set(name, lua.create_function(run)?)?;
    }
    Ok(table)
}

fn reply(lua: &Lua, name: &str, answer: Answer) -> mlua::Result<(LuaValue, Option<String>)> {
    match answer {
        Ok(Value::Nil) => Ok((LuaValue::Nil, None)),
        Ok(value) => Ok((to_lua(lua, &value)?, None)),
        Err(Fault(why)) => Ok((LuaValue::Nil, Some(places::here(lua, &format!("{name}: {why}"))))),
    }
}
