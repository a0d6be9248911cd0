//! What native functions work on.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use statecast::{
    CallDef, Client, ClientId, ComponentId, EntityId, FieldId, Name, RequestId, Server, Step, Time, World,
};
use statecast_shard::Shard;

use crate::events::Event;
use crate::{ShardSetup, Side};

/// Why a native function failed, in words for the modder.
pub(crate) struct Fault(pub(crate) String);

impl<E: Display> From<E> for Fault {
    fn from(error: E) -> Fault {
        Fault(error.to_string())
    }
}

pub(crate) enum End {
    Server(Box<Server>),
    Client(Box<Client>),
}

/// A server's place among the shards.
pub(crate) struct Place {
    pub(crate) name: String,
    /// Whether the mods must make its world.
    pub(crate) is_new: bool,
    pub(crate) post: Post,
    /// What mods have handed over, which is saved for the journey even if it does not persist.
    pub(crate) leaving: Vec<EntityId>,
}

pub(crate) enum Post {
    /// There is no shard, and these are the calls that the server has made on itself.
    Lone(Vec<Event>),
    Shard(Box<Shard>),
    /// The shard has yet to start, is saving, or has closed.
    Busy,
}

impl Post {
    pub(crate) const MOST_CALLS: usize = 1 << 16;
}

impl Default for Place {
    fn default() -> Place {
        Place { name: ShardSetup::LONE.into(), is_new: true, post: Post::Lone(Vec::new()), leaving: Vec::new() }
    }
}

impl Place {
    pub(crate) fn shard(&mut self) -> Result<&mut Shard, Fault> {
        match &mut self.post {
            Post::Shard(shard) => Ok(shard),
            _ => Err("shards cannot be reached from modmain.lua or while saving; do this in a task".into()),
        }
    }
}

pub(crate) struct Host {
    /// The game's own while Lua runs, and otherwise a spare: see [`lend`].
    pub(crate) end: End,
    /// By the handles that `statecast.field` gives.
    pub(crate) fields: Vec<FieldId>,
    /// By title. A schema only grows, so these never go stale.
    calls: HashMap<String, CallDef>,
    /// The game may watch others, whose events mods are spared.
    pub(crate) watched: HashSet<Name>,
    pub(crate) step: Option<Step>,
    pub(crate) now: Time,
    pub(crate) answered: Vec<RequestId>,
    pub(crate) place: Place,
}

impl Host {
    pub(crate) fn new(end: End) -> Host {
        let (fields, calls, watched, answered, place) = Default::default();
        Host { end, fields, calls, watched, step: None, now: Time::ZERO, answered, place }
    }

    pub(crate) fn side(&mut self) -> Side<'_> {
        match &mut self.end {
            End::Server(server) => Side::Server(server),
            End::Client(client) => Side::Client(client),
        }
    }

    pub(crate) fn world(&mut self) -> &mut World {
        match &mut self.end {
            End::Server(server) => server.world_mut(),
            End::Client(client) => client.world_mut(),
        }
    }

    pub(crate) fn server(&mut self) -> Result<&mut Server, Fault> {
        Server::within(&mut self.end).ok_or_else(|| "only the server can do this; move it to server.lua".into())
    }

    pub(crate) fn client(&mut self) -> Result<&mut Client, Fault> {
        Client::within(&mut self.end).ok_or_else(|| "only a client can do this; move it to client.lua".into())
    }

    pub(crate) fn client_id(&mut self, number: f64) -> Result<ClientId, Fault> {
        let found = self.server()?.clients().find(|client| client.get() as f64 == number);
        found.ok_or_else(|| format!("client {number} is not connected").into())
    }

    /// Those of them that are connected. A client can be gone before its `left` is heard.
    pub(crate) fn client_ids(&mut self, numbers: &[f64]) -> Result<Vec<ClientId>, Fault> {
        Ok(self.server()?.clients().filter(|client| numbers.contains(&(client.get() as f64))).collect())
    }

    pub(crate) fn component(&mut self, name: &str) -> Result<ComponentId, Fault> {
        let found = self.world().schema().find_component(name);
        found.ok_or_else(|| format!("the schema has no component {name:?}; the server must `add_component` it").into())
    }

    pub(crate) fn call(&mut self, title: &str) -> Result<CallDef, Fault> {
        if let Some(def) = self.calls.get(title) {
            return Ok(def.clone());
        }
        let found = self.world().schema().calls().find(|def| def.title() == *title).cloned();
        let def = found.ok_or_else(|| format!("the schema has no call {title:?}; the server must `add_call` it"))?;
        Ok(self.calls.entry(title.into()).or_insert(def).clone())
    }
}

pub(crate) trait Lent: Sized {
    fn within(end: &mut End) -> Option<&mut Self>;
}

impl Lent for Server {
    fn within(end: &mut End) -> Option<&mut Server> {
        if let End::Server(server) = end { Some(server) } else { None }
    }
}

impl Lent for Client {
    fn within(end: &mut End) -> Option<&mut Client> {
        if let End::Client(client) = end { Some(client) } else { None }
    }
}

/// Lua's functions outlive any borrow, so the game's end changes places with the host's spare while `run` lasts.
pub(crate) fn lend<T: Lent>(host: &RefCell<Host>, end: &mut T, run: impl FnOnce()) {
    struct Loan<'a, T: Lent>(&'a RefCell<Host>, &'a mut T);

    impl<T: Lent> Loan<'_, T> {
        fn swap(&mut self) {
            T::within(&mut self.0.borrow_mut().end).into_iter().for_each(|spare| std::mem::swap(spare, self.1));
        }
    }

    impl<T: Lent> Drop for Loan<'_, T> {
        fn drop(&mut self) {
            self.swap();
        }
    }

    let mut loan = Loan(host, end);
    loan.swap();
    run();
}
