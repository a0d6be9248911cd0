//! Runs a mod's function so that nothing it does stops the others: an error, an endless loop or runaway memory.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mlua::{Function, IntoLuaMulti, Lua, Value, VmState};

use super::log::{Log, Output};
use super::places;
use crate::ModSettings;

/// Luau interrupts at each call and each turn of a loop. The clock is read on one in so many.
const STRIDE: u32 = 16;
/// One event or tick may take this many times the limit of each of its callbacks.
const TURN: u32 = 8;
/// The same for a turn that loads or saves, whose length follows the size of the world.
const LONG_TURN: u32 = 100_000;
/// A function that runs out of time this often is not called again.
const STRIKES: u8 = 3;
const MOST_CALLERS: usize = 6;
const NO_MEMORY: &str = "not enough memory";

pub(super) struct Guard {
    time_limit: Duration,
    memory_limit: usize,
    /// The limit, or more while mods hold on to nearly all of that.
    allowance: Cell<usize>,
    /// How many guarded calls are running. The first is the runtime's own turn, and the second has the clock.
    depth: Cell<u32>,
    countdown: Cell<u32>,
    deadline: Cell<Instant>,
    end_of_turn: Cell<Instant>,
    /// Whether the next turn is a long one.
    pub(super) is_patient: Cell<bool>,
    /// Once time has run out, the message. Every interrupt then fails, so that no `pcall` can carry on.
    overrun: RefCell<Option<String>>,
    /// The outermost of a mod's functions that the overrun has left.
    culprit: Cell<Option<String>>,
    strikes: RefCell<HashMap<String, u8>>,
    /// What the error handler found, while the stack was still there.
    failure: Cell<Option<String>>,
    pub(super) log: RefCell<Log>,
}

/// Lua's `xpcall`, and the handler for it.
#[derive(Clone)]
pub(super) struct Catcher(Function, Function);

impl Guard {
    pub(super) fn install(lua: &Lua, settings: &ModSettings) -> mlua::Result<(Rc<Guard>, Catcher)> {
        let deadline = Cell::new(Instant::now() + settings.time_limit.max(Duration::from_secs(60)));
        let guard = Rc::new(Guard {
            time_limit: settings.time_limit,
            memory_limit: settings.memory_limit,
            allowance: Cell::new(settings.memory_limit),
            depth: Cell::new(0),
            countdown: Cell::new(0),
            end_of_turn: deadline.clone(),
            is_patient: Cell::new(false),
            deadline,
            overrun: RefCell::default(),
            culprit: Cell::default(),
            strikes: RefCell::default(),
            failure: Cell::default(),
            log: RefCell::default(),
        });
        lua.set_memory_limit(settings.memory_limit)?;
        let (watcher, witness) = (Rc::clone(&guard), Rc::clone(&guard));
        lua.set_interrupt(move |lua| watcher.interrupt(lua));
        let handler = lua.create_function(move |lua, error: Value| {
            witness.failure.set(Some(describe(lua, &error)));
            Ok(())
        })?;
        Ok((guard, Catcher(lua.globals().get("xpcall")?, handler)))
    }

    fn interrupt(&self, lua: &Lua) -> mlua::Result<VmState> {
        if let Some(left) = self.countdown.get().checked_sub(1) {
            self.countdown.set(left);
        } else if Instant::now() < self.deadline.get() {
            self.countdown.set(STRIDE);
        } else {
            let stopped = || {
                let text =
                    format!("it ran for more than {:?} and was stopped; is this an endless loop?", self.time_limit);
                places::here(lua, &text)
            };
            return Err(mlua::Error::runtime(self.overrun.borrow_mut().get_or_insert_with(stopped)));
        }
        Ok(VmState::Continue)
    }

    /// The function's first result, or `None` if it failed, which is then in the log. It is an error only while an
    /// overrun is on its way to the call that has the clock.
    pub(super) fn call(
        &self,
        lua: &Lua,
        Catcher(xpcall, handler): &Catcher,
        function: &Function,
        args: impl IntoLuaMulti,
    ) -> mlua::Result<Option<Value>> {
        let strikes = self.strikes.borrow();
        if !strikes.is_empty() && places::of(function).is_some_and(|place| strikes.get(&place) == Some(&STRIKES)) {
            return Ok(None);
        }
        drop(strikes);
        let depth = self.depth.get();
        if depth == 0 {
            let turn = if self.is_patient.take() { LONG_TURN } else { TURN };
            self.end_of_turn.set(Instant::now() + self.time_limit * turn);
            if lua.used_memory() > self.allowance.get() / 16 * 15 && self.allowance.get() < 2 * self.memory_limit {
                self.make_room(lua);
            }
        }
        self.wind_clock(depth + 1);
        let result = xpcall.call::<(bool, Value)>((function, handler, args));
        self.depth.set(depth);

        let has_overrun = self.overrun.borrow().is_some();
        if has_overrun {
            places::of(function).into_iter().for_each(|place| self.culprit.set(Some(place)));
            if depth > 1 {
                return Err(mlua::Error::runtime(self.overrun.borrow().as_deref().unwrap_or_default()));
            }
        }
        let found = self.failure.take();
        let failure = match result {
            _ if has_overrun => self.strike(),
            Ok((true, value)) => {
                self.wind_clock(depth);
                return Ok(Some(value));
            }
            Ok((false, error)) => found.unwrap_or_else(|| unplaced(function, &text_of(&error))),
            Err(error) => found.unwrap_or_else(|| unplaced(function, &error.to_string())),
        };
        self.report(lua, failure);
        self.wind_clock(depth);
        Ok(None)
    }

    /// Only the two outermost calls have clocks of their own, or a loop could win time by calling a listener.
    fn wind_clock(&self, depth: u32) {
        let left = self.depth.replace(depth);
        match depth {
            1 => self.deadline.set(self.end_of_turn.get()),
            2 if left == 1 => self.deadline.set(self.end_of_turn.get().min(Instant::now() + self.time_limit)),
            _ => {}
        }
    }

    fn strike(&self) -> String {
        let mut text = self.overrun.take().unwrap_or_default();
        if let Some(place) = self.culprit.take() {
            let mut strikes = self.strikes.borrow_mut();
            let count = strikes.entry(place.clone()).or_default();
            *count += 1;
            if *count == STRIKES {
                text += &format!(" The function at {place} has done so {STRIKES} times, and will not be called again");
            }
        }
        text
    }

    pub(super) fn report(&self, lua: &Lua, mut failure: String) {
        // An error that has been through mlua carries the runtime's own frames.
        failure.truncate(failure.find("\nstack traceback:").unwrap_or(failure.len()));
        if failure.contains(NO_MEMORY) {
            let limit = format!("{NO_MEMORY}: mods may take {} MiB in all", self.memory_limit >> 20);
            failure = failure.replacen(NO_MEMORY, &limit, 1);
            self.make_room(lua);
        }
        self.log.borrow_mut().complain(Output::Error, failure);
    }

    /// A runaway may have kept what it took. The others then get some more to go on with, up to twice the limit.
    fn make_room(&self, lua: &Lua) {
        // Collecting can itself allocate. Neither call fails in a state that mlua has made.
        _ = lua.set_memory_limit(0).and_then(|_| lua.gc_collect());
        let allowance = (lua.used_memory() + self.memory_limit / 4).clamp(self.memory_limit, 2 * self.memory_limit);
        self.allowance.set(allowance);
        _ = lua.set_memory_limit(allowance);
    }
}

fn text_of(error: &Value) -> String {
    match error {
        Value::String(text) => text.to_string_lossy(),
        Value::Error(error) => error.chain().last().map_or_else(String::new, ToString::to_string),
        Value::Integer(number) => number.to_string(),
        Value::Number(number) => number.to_string(),
        other => format!("an error that is {}", crate::values::sort(other)),
    }
}

fn unplaced(function: &Function, text: &str) -> String {
    places::of(function)
        .filter(|_| !places::is_placed(text))
        .map_or_else(|| text.into(), |place| format!("{place}: {text}"))
}

fn describe(lua: &Lua, error: &Value) -> String {
    let text = text_of(error);
    let mut text = if places::is_placed(&text) { text } else { places::here(lua, &text) };
    let mut callers: Vec<String> =
        places::running(lua).filter(|place| !text.starts_with(&format!("{place}:"))).collect();
    callers.dedup();
    callers.iter().take(MOST_CALLERS).for_each(|place| text += &format!("\n  called from {place}"));
    text
}
