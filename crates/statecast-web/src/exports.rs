//! The module's three exports.

#![allow(unsafe_code, reason = "`no_mangle` counts as unsafe; there is no unsafe block")]

use std::cell::RefCell;

use statecast::{Error, ErrorKind};

use crate::args::Args;
use crate::js::{Js, object, word};
use crate::session::Session;

/// A buffer that one large value has grown past this is given back.
const KEPT_BUFFER: usize = 1 << 20;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

/// Makes room for a command of that many bytes, and says where to write it.
#[unsafe(no_mangle)]
extern "C" fn statecast_command(length: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.clear();
        buffer.shrink_to(KEPT_BUFFER);
        buffer.resize(length, 0);
        buffer.as_mut_ptr()
    })
}

/// Runs the command. If this gives false, the answer is an error's code and message.
#[unsafe(no_mangle)]
extern "C" fn statecast_run() -> bool {
    let command = BUFFER.with_borrow(|buffer| Js::from_bytes(buffer));
    let result = SESSION.with_borrow_mut(|session| run(session, command));
    let is_ok = result.is_ok();
    answer(
        &result.unwrap_or_else(|error| object([("code", word(&error.kind())), ("message", error.to_string().into())])),
    );
    is_ok
}

/// Where the answer starts. After a panic, that is its message.
#[unsafe(no_mangle)]
extern "C" fn statecast_answer() -> *const u8 {
    BUFFER.with_borrow(|buffer| buffer.as_ptr())
}

fn answer(value: &Js) {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.clear();
        value.write(buffer);
    });
}

fn run(session: &mut Option<Session>, command: Option<Js>) -> Result<Js, Error> {
    let Some(Js::Array(command)) = command else {
        return Err(Error::new(ErrorKind::Invalid, "statecast.wasm is not from the same build as its JavaScript"));
    };
    let args = &mut Args::new(command);
    let name = args.text("a command")?;
    match session {
        Some(session) => session.run(&name, args),
        None => {
            std::panic::set_hook(Box::new(|panic| answer(&panic.to_string().into())));
            *session = Some(Session::new(args)?);
            Ok(Js::Undefined)
        }
    }
}
