//! Ctrl-C and SIGTERM, for the commands that have peers to say goodbye to.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

static IS_ASKED: AtomicBool = AtomicBool::new(false);

/// From now on a signal only asks. A second one ends the process.
pub(crate) fn listen() -> Result<()> {
    let handler = || {
        if IS_ASKED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    };
    ctrlc::set_handler(handler).context("cannot listen for Ctrl-C")
}

pub(crate) fn is_asked() -> bool {
    IS_ASKED.load(Ordering::Relaxed)
}
