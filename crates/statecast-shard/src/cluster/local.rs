//! A cluster in one process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::{Carrier, Inbox, Input, Output, ShardInfo, Venue, check_life, check_origin, lock, name_taken};
use crate::Error;

#[derive(Debug, Default)]
pub(super) struct Hub(Mutex<Directory>);

#[derive(Debug, Default)]
struct Directory {
    live: BTreeMap<String, (ShardInfo, Arc<Inbox>)>,
    origins: BTreeMap<u32, String>,
    lives: BTreeMap<u32, String>,
    homes: BTreeMap<String, String>,
}

impl Venue for Hub {
    fn list(&self) -> Result<Vec<ShardInfo>, Error> {
        Ok(lock(&self.0).live.values().map(|shard| shard.0.clone()).collect())
    }

    fn join(self: Arc<Self>, own: &ShardInfo, life: String, inbox: Arc<Inbox>) -> Result<Box<dyn Carrier>, Error> {
        let mut directory = lock(&self.0);
        if directory.live.contains_key(&own.name) {
            return Err(name_taken(&own.name));
        }
        check_origin(own, directory.origins.entry(own.origin).or_insert_with(|| own.name.clone()))?;
        check_life(own, &life, directory.lives.get(&own.origin).map(String::as_str))?;
        directory.live.insert(own.name.clone(), (own.clone(), inbox));
        Ok(Box::new(Member { hub: self.clone(), name: own.name.clone(), origin: own.origin, life }))
    }
}

#[derive(Debug)]
struct Member {
    hub: Arc<Hub>,
    name: String,
    origin: u32,
    life: String,
}

impl Carrier for Member {
    fn post(&self, output: Output) {
        let Directory { live, homes, lives, .. } = &mut *lock(&self.hub.0);
        let deliver = |to: &str, input| live.get(to).map(|shard| shard.1.push(input));
        match output {
            Output::Letter(to, bytes) | Output::Notice(Some(to), bytes) => _ = deliver(&to, Input::Bytes(bytes)),
            Output::Notice(None, bytes) => live.values().for_each(|shard| shard.1.push(Input::Bytes(bytes.clone()))),
            Output::Claim(user) => {
                let shard = homes.entry(user.clone()).or_insert_with(|| self.name.clone()).clone();
                deliver(&self.name, Input::Home { user, shard });
            }
            Output::BindOrigin => _ = lives.entry(self.origin).or_insert_with(|| self.life.clone()),
            Output::Describe(own) => _ = live.entry(self.name.clone()).and_modify(|shard| shard.0 = own),
        }
    }

    fn live(&self) -> Vec<ShardInfo> {
        self.hub.list().unwrap_or_default()
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        lock(&self.hub.0).live.remove(&self.name);
    }
}
