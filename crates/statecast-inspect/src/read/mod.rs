//! The page's questions. Each gathers plain data on the game's thread, and sorts and writes it on the request's.

mod catalog;
mod entity;
mod history;
mod list;
mod map;
mod query;
mod status;
mod sweep;
mod words;

pub(crate) use entity::entity;
pub(crate) use history::history;
pub(crate) use list::entities;
pub(crate) use map::map;
use statecast::{ClientId, EntityId, Server};
pub(crate) use status::status;

use crate::http::{Failure, Status};

fn find_client(server: &Server, number: Option<u64>) -> Result<Option<ClientId>, Failure> {
    let find = |number| {
        let client = server.clients().find(|client| client.get() == number);
        client.ok_or_else(|| Failure::new(Status::NOT_FOUND, format!("client {number} is not connected")))
    };
    number.map(find).transpose()
}

/// The inverse of an id's `Display`.
fn parse_entity(text: &str) -> Option<EntityId> {
    let (origin, counter) = text.split_once(':')?;
    let (origin, counter) = (origin.parse::<u32>().ok()?, counter.parse::<u64>().ok()?);
    let entity = EntityId::from_bits(u64::from(origin) << 40 | counter);
    (entity.origin() == origin && entity.counter() == counter).then_some(entity)
}
