//! Moving entities to another shard (C12).
//!
//! The target is first asked, while the entities play on. If it agrees, they leave the world and become a letter in one
//! checkpoint, and the letter becomes entities in one checkpoint of the target's.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{EntityId, Migration, Moment, Server, Snapshot, Value};
use statecast_save::Save;

use crate::limits::MAX_OFFERS;
use crate::message::{Answer, Cargo, Letter, Message, Parcel, Who, check_size, encode, random};
use crate::mirrors::Published;
use crate::post::Post;
use crate::shard::Office;
use crate::travellers::Travellers;
use crate::{Error, ErrorKind, OfferId, ShardEvent};

/// How many seconds an offer waits for its answer, and a place is kept for the players of one that was accepted.
const PATIENCE: f64 = 2.0;

impl Cargo {
    pub(crate) fn pack(server: &Server, save: &Save, snapshot: &Snapshot) -> Result<Cargo, Error> {
        Ok(Cargo { snapshot: snapshot.pruned()?.to_bytes()?, version: save.version(), tick_rate: server.tick_rate() })
    }

    /// Gives `import` the entities, and the hook that suits them to this shard's version and clock.
    pub(crate) fn unpack(
        &self,
        here: Moment,
        save: &Save,
        import: impl FnOnce(&Snapshot, statecast::Migrate) -> Result<(), statecast::Error>,
    ) -> Result<Snapshot, Error> {
        if self.version > save.version() || !(0.1..=1000.0).contains(&self.tick_rate) {
            let (theirs, own) = (self.version, save.version());
            return Err(Error::invalid(format_args!("version {theirs} of the game sent it, to version {own}")));
        }
        let snapshot = Snapshot::from_bytes(&self.snapshot)?;
        let there = Moment::new(snapshot.tick(), self.tick_rate);
        let migrate = |entity: &mut Migration| save.migrate(self.version, entity).map(|()| entity.retime(there, here));
        import(&snapshot, &migrate).map(|()| snapshot).map_err(Error::from)
    }
}

#[derive(Debug)]
struct Asked {
    entity: EntityId,
    to: String,
    note: Vec<u8>,
    since: f64,
    is_accepted: bool,
}

#[derive(Debug)]
struct Offered {
    from: String,
    number: u64,
    players: usize,
    since: f64,
    /// Until it is sent.
    answer: Option<Answer>,
}

#[derive(Debug, Default)]
pub(crate) struct Handovers {
    /// By random numbers, so that an answer to an earlier run is not taken for one to this.
    asked: BTreeMap<u64, Asked>,
    offered: BTreeMap<u64, Offered>,
    offers: u64,
}

/// An entity and all that goes with it: its belongings, and the players whose pawns are among them.
fn party(server: &Server, entity: EntityId) -> Vec<EntityId> {
    let mut tops = BTreeSet::from([entity]);
    loop {
        let (party, before) = (server.belongings(&Vec::from_iter(tops.iter().copied())), tops.len());
        tops.extend(party.iter().filter_map(|member| server.world().possessor(*member)));
        if tops.len() == before {
            return party;
        }
    }
}

fn controllers(snapshot: &Snapshot) -> impl Iterator<Item = EntityId> {
    snapshot.entities().filter(|entity| snapshot.is_controller(*entity))
}

impl Parcel {
    fn pack(server: &Server, save: &Save, number: u64, asked: &Asked) -> Result<(Parcel, Snapshot), Error> {
        let (world, party) = (server.world(), party(server, asked.entity));
        if party.is_empty() {
            return Err(Error::invalid("it was despawned, or has left already"));
        }
        if let Some(fixed) = party.iter().find(|member| server.is_mirror(**member) || world.has::<Published>(**member))
        {
            return Err(Error::invalid(format_args!("entity {fixed} is published, so every shard has it")));
        }
        let (snapshot, mut users) = (server.export(&party), Vec::new());
        for controller in controllers(&snapshot) {
            match (save.user_of(controller), world.owning_client(controller)) {
                (_, Some(client)) if server.is_local(client) => {
                    return Err(Error::invalid("the host's own player cannot go to another server"));
                }
                (Some(user), _) => users.push((controller.to_bits(), user.into())),
                (None, Some(client)) if server.user(client).is_some() => {
                    return Err(Error::invalid(format_args!("client {client} has not been welcomed yet")));
                }
                (None, _) => {}
            }
        }
        let (entity, cargo) = (asked.entity.to_bits(), Cargo::pack(server, save, &snapshot)?);
        Ok((Parcel { number, entity, cargo, users, note: asked.note.clone() }, snapshot))
    }

    fn who(&self, controller: EntityId) -> Who {
        let user = self.users.iter().find(|user| user.0 == controller.to_bits());
        user.map_or(Who::Guest(controller.to_bits()), |user| Who::User(user.1.clone()))
    }

    /// With `is_trial`, nothing changes.
    fn unpack(&self, server: &mut Server, save: &Save, is_trial: bool) -> Result<(Snapshot, Value), Error> {
        if let Some((_, user)) = self.users.iter().find(|user| save.has_user(&user.1)) {
            return Err(Error::invalid(format_args!("it has another player of user {user:?}")));
        }
        let note = Value::from_bytes(&self.note)?;
        let snapshot = self.cargo.unpack(server.moment(), save, |snapshot, migrate| match is_trial {
            true => server.check_import(snapshot, Some(migrate)),
            false => server.import(snapshot, Some(migrate)),
        })?;
        Ok((snapshot, note))
    }
}

/// The side that sends.
impl Handovers {
    pub(crate) fn ask(
        &mut self,
        server: &Server,
        office: &Office,
        entity: EntityId,
        to: &str,
        note: &Value,
    ) -> Result<(), Error> {
        if self.is_asked(entity) {
            return Err(Error::invalid("it is being handed over already"));
        }
        if self.asked.len() >= MAX_OFFERS {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format_args!("{MAX_OFFERS} handovers are waiting for answers"),
            ));
        }
        let asked = Asked { entity, to: to.into(), note: note.to_bytes()?, since: office.now, is_accepted: false };
        let number = u64::from_le_bytes(random()?);
        let offer = Message::Offer(Parcel::pack(server, &office.save, number, &asked)?.0);
        check_size(encode(&offer).len())?;
        office.link.send(to, &offer);
        self.asked.insert(number, asked);
        Ok(())
    }

    pub(crate) fn is_asked(&self, entity: EntityId) -> bool {
        self.asked.values().any(|asked| asked.entity == entity)
    }

    pub(crate) fn hear(&mut self, office: &mut Office, from: &str, number: u64, answer: Answer) {
        let Some(asked) = self.asked.get_mut(&number).filter(|asked| asked.to == from) else { return };
        let reason = match answer {
            Answer::Yes => return asked.is_accepted = true,
            Answer::Full(why) => Error::new(ErrorKind::Full, format_args!("shard {from:?} is full: {why}")),
            Answer::No(why) => Error::new(ErrorKind::Refused, format_args!("shard {from:?} refused: {why}")),
        };
        let stayed =
            self.asked.remove(&number).map(|Asked { to, entity, .. }| ShardEvent::Stayed { to, entity, reason });
        office.events.extend(stayed);
    }

    pub(crate) fn has_departures(&self) -> bool {
        self.asked.values().any(|asked| asked.is_accepted)
    }

    pub(crate) fn update(&mut self, server: &mut Server, office: &mut Office, travellers: &mut Travellers) {
        let now = office.now;
        for (number, asked) in self.asked.extract_if(.., |_, asked| asked.is_accepted || now - asked.since > PATIENCE) {
            let silent = || Err(Error::new(ErrorKind::NotLive, format_args!("shard {:?} did not answer", asked.to)));
            let outcome = if asked.is_accepted { depart(server, office, travellers, number, &asked) } else { silent() };
            let Asked { to, entity, .. } = asked;
            office.events.push_back(match outcome {
                Ok(()) => ShardEvent::Departed { to, entity },
                Err(reason) => ShardEvent::Stayed { to, entity, reason },
            });
        }
        self.offered.retain(|_, offered| {
            let is_refused = matches!(offered.answer, Some(Answer::No(_)));
            let answer = offered.answer.take().map(|answer| Message::Answer(offered.number, answer));
            answer.iter().for_each(|answer| office.link.send(&offered.from, answer));
            !is_refused && now - offered.since <= PATIENCE
        });
    }
}

fn depart(
    server: &mut Server,
    office: &mut Office,
    travellers: &mut Travellers,
    number: u64,
    asked: &Asked,
) -> Result<(), Error> {
    let (parcel, snapshot) = Parcel::pack(server, &office.save, number, asked)?;
    let players: Vec<_> = controllers(&snapshot).map(|controller| (controller, parcel.who(controller))).collect();
    let letter = encode(&Letter::Parcel(parcel));
    office.post.check_room(&asked.to, &letter)?;
    for (controller, who) in &players {
        let client = server.world().owning_client(*controller).filter(|client| server.send_away(*client).is_ok());
        client.into_iter().for_each(|client| travellers.follow(office, client, who.clone(), &asked.to));
    }
    server.withdraw(&snapshot.entities().collect::<Vec<_>>())?;
    for (_, who) in players {
        if let Who::User(user) = who {
            office.save.forget_user(server, &user);
            Travellers::point(&mut office.save, &user, Some(&asked.to));
        }
    }
    office.post.write(&mut office.save, &asked.to, &letter);
    Ok(())
}

/// The side that receives.
impl Handovers {
    pub(crate) fn consider(&mut self, server: &mut Server, office: &mut Office, from: String, parcel: &Parcel) {
        let refuse = |answer| office.link.send(&from, &Message::Answer(parcel.number, answer));
        let unpacked = Post::check_sender(&office.save, &from).and_then(|()| parcel.unpack(server, &office.save, true));
        let (entities, note) = match unpacked {
            Ok(unpacked) => unpacked,
            Err(error) => return refuse(Answer::No(error.to_string())),
        };
        let (players, promised) = (controllers(&entities).count(), self.offered.values().map(|it| it.players).sum());
        let places = server.free_places().saturating_sub(promised);
        if players > 0 && office.own.address.is_none() {
            return refuse(Answer::No("it has no address for clients".into()));
        }
        if players > places {
            return refuse(Answer::Full(format!("it has room for {places} more players")));
        }
        if self.offered.len() >= MAX_OFFERS {
            return refuse(Answer::Full(format!("{MAX_OFFERS} handovers are on their way there")));
        }
        self.offers += 1;
        let offered = Offered {
            from: from.clone(),
            number: parcel.number,
            players,
            since: office.now,
            answer: Some(Answer::Yes),
        };
        self.offered.insert(self.offers, offered);
        let (offer, entity, entities) = (OfferId(self.offers), EntityId::from_bits(parcel.entity), Box::new(entities));
        office.events.push_back(ShardEvent::Offered { offer, from, entity, entities, note });
    }

    pub(crate) fn refuse(&mut self, offer: OfferId, why: &str) -> Result<(), Error> {
        let offered = self.offered.get_mut(&offer.0).filter(|offered| offered.answer.is_some());
        let offered =
            offered.ok_or_else(|| Error::invalid("that offer has been answered; refuse before the next update"))?;
        (offered.answer, offered.players) = (Some(Answer::No(why[..why.floor_char_boundary(1024)].into())), 0);
        Ok(())
    }

    /// A parcel that does not fit goes back. If one that has come back does not fit, it is an error and stays unread.
    pub(crate) fn receive(
        &mut self,
        server: &mut Server,
        office: &mut Office,
        from: &str,
        (parcel, refusal): (Parcel, Option<String>),
    ) -> Result<(), Error> {
        self.offered.retain(|_, offered| (offered.number, offered.from.as_str()) != (parcel.number, from));
        let (snapshot, note) = match parcel.unpack(server, &office.save, false) {
            Err(error) if refusal.is_none() => {
                office.post.write(&mut office.save, from, &encode(&Letter::Returned(parcel, error.to_string())));
                return Ok(());
            }
            unpacked => unpacked?,
        };
        // The clients are waiting at the shard that the parcel first left.
        let waiting_at = if refusal.is_some() { office.link.name.clone() } else { from.into() };
        for controller in controllers(&snapshot) {
            let who = parcel.who(controller);
            if let Who::User(user) = &who {
                Travellers::point(&mut office.save, user, None);
                let seated = office.save.seat(server, user, controller);
                seated.unwrap_or_else(|error| office.fail(error.into()));
            } else {
                office.guests.insert(controller);
            }
            Travellers::invite(server, office, &waiting_at, who, Some(controller));
        }
        let (shard, entity, entities) =
            (from.to_owned(), EntityId::from_bits(parcel.entity), snapshot.entities().collect());
        office.events.push_back(match refusal {
            None => ShardEvent::Arrived { from: shard, entity, entities, note },
            Some(why) => {
                let reason = Error::new(ErrorKind::Refused, format_args!("shard {from:?} refused: {why}"));
                ShardEvent::Returned { to: shard, entity, entities, reason }
            }
        });
        Ok(())
    }
}
