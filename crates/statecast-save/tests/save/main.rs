//! Recordings, from a server to a file and on to the clients of a replay.

mod damage;
mod fixture;
mod random;
mod recording;
mod replaying;
mod story;
mod support;
mod writing;
