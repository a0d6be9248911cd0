//! Saves; and recordings, from a server to a file and on to the clients of a replay.

mod damage;
mod fixture;
mod random;
mod recording;
mod replaying;
mod saves;
mod story;
mod support;
mod writing;
