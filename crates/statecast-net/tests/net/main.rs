//! Tests through the public API, on real sockets on loopback. One program, so that it is linked once.

mod address;
mod admission;
mod custom;
mod follow;
mod game;
mod identity;
mod keys;
mod play;
mod quic;
mod relay;
mod renewal;
mod resume;
mod rooms;
mod story;
mod verify;
mod waiting;
mod websocket;
mod wire;

use std::time::{Duration, Instant};

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Calls `step` about every other millisecond until it gives a value.
#[track_caller]
fn until<T>(what: &str, mut step: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = step() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
fn assert_says(message: impl ToString, words: &str) {
    let message = message.to_string();
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}
