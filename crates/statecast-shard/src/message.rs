//! What shards say to each other. Letters are also kept in saves, so every later release must read them: add variants
//! at the end, and change none.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_MESSAGE, MAX_NAME};
use crate::{Error, ErrorKind};

/// Whom a client is looking for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Who {
    User(String),
    /// A player with no user id, by its controller.
    Guest(u64),
}

/// Entities on their way to another shard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cargo {
    pub(crate) snapshot: Vec<u8>,
    /// The version of the game's data, and the rate of the clock that its timers count by.
    pub(crate) version: u32,
    pub(crate) tick_rate: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    /// Pairs it with its offer.
    pub(crate) number: u64,
    pub(crate) entity: u64,
    pub(crate) cargo: Cargo,
    /// The controllers that are users'.
    pub(crate) users: Vec<(u64, String)>,
    pub(crate) note: Vec<u8>,
}

/// What is delivered once, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Letter {
    Call { namespace: String, name: String, args: Vec<u8> },
    Parcel(Parcel),
    Returned(Parcel, String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Yes,
    Full(String),
    No(String),
}

/// A letter's place in its sender's run. `life` tells that save from any other of the same shard, and the letters before
/// `first` have been acknowledged.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) life: u64,
    pub(crate) first: u64,
    pub(crate) number: u64,
}

/// All but letters may be lost, and are then asked for again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    Letter(Stamp, Vec<u8>),
    /// The letters of that life before `next` are in the receiver's save.
    Saved {
        life: u64,
        next: u64,
    },
    Offer(Parcel),
    Answer(u64, Answer),
    /// The receiver `is_home` if the directory says that the user began there.
    Locate {
        who: Who,
        is_home: bool,
    },
    Found {
        who: Who,
        address: String,
        ticket: [u8; 16],
    },
    /// Where the player went from the sender, if it knows.
    Elsewhere(Who, Option<String>),
    /// All that the sender publishes. `digest` changes when that does.
    Published {
        digest: u64,
        cargo: Cargo,
    },
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("these types are plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|_| Error::invalid("it is damaged, or a newer version of statecast made it"))
}

pub(crate) fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_MESSAGE {
        return Err(Error::new(
            ErrorKind::TooLarge,
            format_args!("it takes {bytes} bytes, and the limit is {MAX_MESSAGE}"),
        ));
    }
    Ok(())
}

/// Names become parts of NATS subjects and of keys, so they have nothing that means anything there.
pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if !(is_plain && (1..=MAX_NAME).contains(&name.len())) {
        let shown: String = name.chars().take(2 * MAX_NAME).collect();
        return Err(Error::invalid(format_args!(
            "{shown:?} is not a name: use 1 to {MAX_NAME} of A-Z, a-z, 0-9, _ and -"
        )));
    }
    Ok(())
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::invalid(format_args!("the system has no randomness: {error}")))?;
    Ok(bytes)
}
