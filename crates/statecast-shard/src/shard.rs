//! One server's part in a cluster: a thin front over its post, handovers, travellers and mirrors.

use std::collections::{BTreeSet, VecDeque};

use statecast::{Call, ClientId, DynamicCall, EntityId, Server, Ticket, Value};
use statecast_save::{Save, SaveSettings};

use crate::cluster::{Input, Link};
use crate::handover::Handovers;
use crate::limits::MAX_SHARDS;
use crate::message::{Letter, Message, Stamp, check_name, decode, encode};
use crate::mirrors::{Mirrors, Published};
use crate::post::Post;
use crate::travellers::Travellers;
use crate::{Cluster, Error, ErrorKind, OfferId, ShardEvent, ShardInfo};

/// The shard whose save it is, and each other shard that it has seen running.
const NAME: &str = "statecast.shard";
const SEEN: &str = "statecast.seen/";
/// How many seconds pass between looks at the directory.
const GLANCE: f64 = 0.25;

/// Who a [`Shard`] is.
#[derive(Clone, Debug)]
#[must_use]
pub struct ShardSettings {
    name: String,
    address: Option<String>,
}

impl ShardSettings {
    /// A name has 1 to 64 ASCII letters, digits, `_` and `-`.
    pub fn new(name: &str) -> ShardSettings {
        ShardSettings { name: name.into(), address: None }
    }

    /// Where clients reach this server, as they would be given it to connect. Without one it takes no players.
    pub fn address(self, address: impl ToString) -> ShardSettings {
        ShardSettings { address: Some(address.to_string()), ..self }
    }
}

/// Which shards a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToShards<'a> {
    /// One, which need not have started yet.
    One(&'a str),
    /// Each of these, once.
    List(&'a [&'a str]),
    /// This shard, and every other that it has ever seen running and has not [forgotten](Shard::forget).
    All,
}

/// What all of a shard's parts use.
#[derive(Debug)]
pub(crate) struct Office {
    pub(crate) own: ShardInfo,
    pub(crate) link: Link,
    pub(crate) save: Save,
    pub(crate) post: Post,
    pub(crate) events: VecDeque<ShardEvent>,
    /// The controllers of players without user ids that came from other shards.
    pub(crate) guests: BTreeSet<EntityId>,
    /// The game's time at the last update, in seconds.
    pub(crate) now: f64,
}

impl Office {
    pub(crate) fn fail(&mut self, error: Error) {
        tracing::warn!("{error}");
        self.events.push_back(ShardEvent::Failed(error));
    }
}

/// One server's part in a game of several. It has that server's [`Save`].
///
/// On each tick the game:
///
/// 1. calls [`welcome`](Self::welcome) for each client that joins;
/// 2. drains [`poll_event`](Self::poll_event);
/// 3. calls [`update`](Self::update), when it has dealt with those events. It takes the place of the save's.
#[derive(Debug)]
pub struct Shard {
    office: Office,
    handovers: Handovers,
    travellers: Travellers,
    mirrors: Mirrors,
    /// The other shards that were running at the last glance, and when that was.
    live: BTreeSet<String>,
    glanced: f64,
}

fn seconds(server: &Server) -> f64 {
    server.current_tick().get() as f64 / server.tick_rate()
}

fn check_address(address: &str) -> Result<(), Error> {
    let most = statecast::limits::MAX_ADDRESS;
    let is_valid = (1..=most).contains(&address.len()) && address.bytes().all(|byte| byte.is_ascii_graphic());
    is_valid
        .then_some(())
        .ok_or_else(|| Error::invalid(format_args!("an address has 1 to {most} visible ASCII characters")))
}

impl Shard {
    /// Joins a cluster, waiting for NATS if it uses that. Each shard's server needs an
    /// [origin](statecast::ServerSettings::origin) of its own, and one that another shard has ever had is refused.
    ///
    /// Without a save, all that is on this shard or on its way from it ends with the process.
    pub fn join(
        server: &mut Server,
        cluster: &Cluster,
        settings: ShardSettings,
        save: Option<Save>,
    ) -> Result<Shard, Error> {
        let ShardSettings { name, address } = settings;
        check_name(&name)?;
        address.as_deref().map_or(Ok(()), check_address)?;
        let mut save = save.map_or_else(|| Save::in_memory(server, SaveSettings::default())?.load(server), Ok)?;
        if let Some(other) = save.note(NAME).filter(|other| *other != name.as_bytes()).map(String::from_utf8_lossy) {
            return Err(Error::invalid(format_args!("the save is that of shard {other:?}, not {name:?}")));
        }
        server.world_mut().register::<Published>()?;
        let own = ShardInfo { name, origin: server.origin(), address, clients: server.clients().count() };
        let post = Post::open(&mut save)?;
        let link = cluster
            .join(&own, post.life)
            .map_err(|error| error.during(format_args!("shard {:?} cannot join", own.name)))?;
        save.set_note(NAME, Some(own.name.as_bytes()));
        let office =
            Office { own, link, save, post, events: VecDeque::new(), guests: BTreeSet::new(), now: seconds(server) };
        let (handovers, travellers, mirrors, live) = Default::default();
        let mut shard = Shard { office, handovers, travellers, mirrors, live, glanced: 0.0 };
        shard.glance(server);
        Ok(shard)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.office.own.name
    }

    /// The shards that are running, this one too, by name.
    pub fn live(&self) -> Vec<ShardInfo> {
        self.office.link.live()
    }

    /// Its save.
    pub fn save(&self) -> &Save {
        &self.office.save
    }

    /// Its save, to [flush](Save::flush) or to keep notes in.
    pub fn save_mut(&mut self) -> &mut Save {
        &mut self.office.save
    }

    /// Changes where clients are sent to reach it, as when its certificate has been renewed.
    pub fn set_address(&mut self, address: impl ToString) -> Result<(), Error> {
        let address = address.to_string();
        check_address(&address)?;
        self.office.own.address = Some(address);
        self.office.link.describe(self.office.own.clone());
        Ok(())
    }

    /// Finds the player of a client that has [joined](statecast::ServerEvent::Joined). Either
    /// [`Welcomed`](ShardEvent::Welcomed) follows, or the client is sent to the shard where its player lives.
    pub fn welcome(&mut self, server: &mut Server, client: ClientId) {
        self.travellers.welcome(server, &mut self.office, client, None);
    }

    /// Makes a call on shards. It runs once on each, after this shard's earlier calls and handovers to that one, however
    /// long that is down. It is sent once the next checkpoint is on the disk.
    pub fn call(&mut self, to: ToShards<'_>, call: &impl Call) -> Result<(), Error> {
        self.call_dynamic(to, &DynamicCall::of(call)?)
    }

    /// [`call`](Self::call), for one that has no Rust type. It need not be in the schema.
    pub fn call_dynamic(&mut self, to: ToShards<'_>, call: &DynamicCall) -> Result<(), Error> {
        if to == ToShards::All {
            self.remember(self.live());
        }
        let Office { save, post, own, .. } = &mut self.office;
        let shards: BTreeSet<String> = match to {
            ToShards::One(shard) => [shard.to_owned()].into(),
            ToShards::List(shards) => shards.iter().map(|shard| (*shard).to_owned()).collect(),
            ToShards::All => {
                save.notes(SEEN).map(|note| note.0[SEEN.len()..].to_owned()).chain([own.name.clone()]).collect()
            }
        };
        let (namespace, name) = (call.namespace().into(), call.name().into());
        let letter = encode(&Letter::Call { namespace, name, args: call.args().to_bytes()? });
        let checked =
            shards.iter().try_for_each(|shard| check_name(shard).and_then(|()| post.check_room(shard, &letter)));
        checked.map_err(|error| error.during(format_args!("call `{}` was not made", call.name())))?;
        shards.iter().for_each(|shard| post.write(save, shard, &letter));
        Ok(())
    }

    /// Asks another shard to take an entity, its children and all that it owns, under the same ids. A player whose pawn
    /// or controller is among them goes too, with all that it owns, and its client follows. The other game gets `note`.
    ///
    /// They play on here until that shard agrees. Unless this is an error, [`Departed`](ShardEvent::Departed) or
    /// [`Stayed`](ShardEvent::Stayed) follows within two seconds.
    pub fn hand_over(&mut self, server: &Server, entity: EntityId, to: &str, note: &Value) -> Result<(), Error> {
        let outcome = match self.live().iter().any(|shard| shard.name == to) {
            _ if to == self.name() => Err(Error::invalid("it is on that shard already")),
            true => self.handovers.ask(server, &self.office, entity, to, note),
            false => Err(Error::new(ErrorKind::NotLive, "no shard of that name is running")),
        };
        outcome.map_err(|error| error.during(format_args!("entity {entity} cannot go to shard {to:?}")))
    }

    /// Whether an entity was [handed over](Self::hand_over), and has neither departed nor stayed yet.
    pub fn is_leaving(&self, entity: EntityId) -> bool {
        self.handovers.is_asked(entity)
    }

    /// Refuses an [offer](ShardEvent::Offered). The other shard is told the first KiB of these words.
    pub fn refuse(&mut self, offer: OfferId, why: &str) -> Result<(), Error> {
        self.handovers.refuse(offer, why)
    }

    /// How many of its calls and handovers their shards have yet to save.
    pub fn unconfirmed(&self) -> u64 {
        self.office.post.waiting()
    }

    /// Gives up on a shard that is gone for good: drops the calls that wait for it, its mirrors, and the trails of the
    /// users who went there. It is an error while entities are on their way to it.
    pub fn forget(&mut self, server: &mut Server, shard: &str) -> Result<(), Error> {
        self.office.post.forget(&mut self.office.save, shard)?;
        self.office.save.set_note(&format!("{SEEN}{shard}"), None);
        Travellers::forget(&mut self.office.save, shard);
        self.mirrors.forget(server, shard)
    }

    /// Reads or changes the messages that wait to be polled. It is for statecast's fuzzing.
    #[doc(hidden)]
    pub fn edit_inbox(&self, edit: impl FnOnce(&mut Vec<Vec<u8>>)) {
        self.office.link.edit_inbox(edit);
    }

    /// The next event. Arriving entities enter the world here.
    pub fn poll_event(&mut self, server: &mut Server) -> Option<ShardEvent> {
        loop {
            if let Some(event) =
                self.office.events.pop_front().or_else(|| self.office.save.poll_event().map(ShardEvent::Save))
            {
                return Some(event);
            }
            match self.office.link.poll()? {
                Input::Home { user, shard } => self.travellers.hear_home(server, &mut self.office, &user, &shard),
                Input::Failed(error) => self.office.fail(error),
                Input::Bytes(bytes) => {
                    let opened = Link::open(&bytes).map_err(|error| error.during("a message was dropped"));
                    let outcome = opened.and_then(|(from, message)| {
                        self.obey(server, &from, message)
                            .map_err(|error| error.during(format_args!("from shard {from:?}")))
                    });
                    outcome.unwrap_or_else(|error| self.office.fail(error));
                }
            }
        }
    }

    fn obey(&mut self, server: &mut Server, from: &str, message: Message) -> Result<(), Error> {
        let office = &mut self.office;
        match message {
            Message::Letter(stamp, letter) => self.read(server, from, stamp, &letter)?,
            Message::Saved { life, next } => office.post.confirm(&mut office.save, from, (life, next), office.now),
            Message::Offer(parcel) => self.handovers.consider(server, office, from.into(), &parcel),
            Message::Answer(number, answer) => self.handovers.hear(office, from, number, answer),
            Message::Locate { who, is_home } => Travellers::answer(server, office, from, who, is_home),
            Message::Found { who, address, ticket } => {
                self.travellers.hear_found(server, &who, &address, Ticket(ticket))?
            }
            Message::Elsewhere(who, next) => self.travellers.hear_elsewhere(from, &who, next),
            Message::Published { digest, cargo } => self.mirrors.hear(server, office, from, digest, &cargo)?,
        }
        Ok(())
    }

    /// A letter that cannot be read holds up those behind it, and loses nothing.
    fn read(&mut self, server: &mut Server, from: &str, stamp: Stamp, letter: &[u8]) -> Result<(), Error> {
        let office = &mut self.office;
        if !office.post.is_next(&office.save, from, stamp) {
            return Ok(());
        }
        Post::check_sender(&office.save, from)?;
        match decode(letter)? {
            Letter::Call { namespace, name, args } => {
                let call = DynamicCall::new(namespace, name, Value::from_bytes(&args)?);
                office.events.push_back(ShardEvent::Call { from: from.into(), call });
            }
            Letter::Parcel(parcel) => self.handovers.receive(server, office, from, (parcel, None))?,
            Letter::Returned(parcel, why) => self.handovers.receive(server, office, from, (parcel, Some(why)))?,
        }
        office.post.mark_read(&mut office.save, from, stamp);
        Ok(())
    }

    /// Answers offers, sends off what was accepted, [updates](Save::update) the save, and sends what that has written.
    pub fn update(&mut self, server: &mut Server) {
        self.update_with(server, |_| {});
    }

    /// [`update`](Self::update), for a game that keeps state outside the world. `prepare` is called if anything is
    /// about to be saved or to depart, to write that state into components.
    pub fn update_with(&mut self, server: &mut Server, prepare: impl FnOnce(&mut Server)) {
        let mut prepare = Some(prepare);
        let mut prepare = |server: &mut Server| prepare.take().into_iter().for_each(|prepare| prepare(server));
        self.office.now = seconds(server);
        if self.office.now - self.glanced >= GLANCE {
            self.glance(server);
        }
        if self.handovers.has_departures() {
            prepare(server);
        }
        let office = &mut self.office;
        self.handovers.update(server, office, &mut self.travellers);
        self.travellers.update(server, office);
        let published = self.mirrors.update(server, office);
        published.unwrap_or_else(|error| office.fail(error.during("the published entities were not sent")));
        office.save.update_with(server, prepare);
        let is_live = |shard: &str| shard == office.own.name || self.live.contains(shard);
        office.post.send(&office.save, &office.link, is_live, office.now);
    }

    /// Leaves the cluster and [closes](Save::close) the save. What is unconfirmed is sent by the next run.
    pub fn close(self, server: &mut Server) -> Result<(), Error> {
        Ok(self.office.save.close(server)?)
    }

    fn glance(&mut self, server: &Server) {
        let (live, clients) = (self.live(), server.clients().count());
        let names = live.iter().map(|shard| shard.name.clone()).filter(|name| name != self.name()).collect();
        let before = std::mem::replace(&mut self.live, names);
        let events = &mut self.office.events;
        events.extend(before.difference(&self.live).map(|shard| ShardEvent::Down { shard: shard.clone() }));
        events.extend(self.live.difference(&before).map(|shard| ShardEvent::Up { shard: shard.clone() }));
        if !self.live.is_subset(&before) {
            self.mirrors.send_again();
            self.remember(live);
        }
        if std::mem::replace(&mut self.office.own.clients, clients) != clients {
            self.office.link.describe(self.office.own.clone());
        }
        self.office.guests.retain(|controller| server.world().contains(*controller));
        self.glanced = self.office.now;
    }

    fn remember(&mut self, live: Vec<ShardInfo>) {
        let room = MAX_SHARDS.saturating_sub(self.office.save.notes(SEEN).count());
        let keys = live.into_iter().map(|shard| format!("{SEEN}{}", shard.name));
        let new: Vec<_> = keys.filter(|key| self.office.save.note(key).is_none()).take(room).collect();
        new.iter().for_each(|key| self.office.save.set_note(key, Some(&[])));
    }
}
