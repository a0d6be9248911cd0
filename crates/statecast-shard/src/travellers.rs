//! Bringing each client to the shard where its player lives.
//!
//! The directory knows where each user began, and a shard's save knows where each went from there. So the trail from the
//! first home, or from any shard on the way, ends at the player.

use std::collections::BTreeMap;

use statecast::{ClientId, EntityId, Server, Ticket};
use statecast_save::Save;

use crate::message::{Message, Who, check_name, random};
use crate::shard::Office;
use crate::{Error, ShardEvent};

/// For each user who has left this shard, where to.
const WENT: &str = "statecast.went/";
/// How many seconds pass before a question is asked again.
const PATIENCE: f64 = 0.5;

/// A client that was sent away, and the shards at which the search for its player starts and has arrived.
#[derive(Debug)]
struct Search {
    who: Who,
    start: String,
    at: String,
    asked: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Travellers {
    /// The clients whose users this shard has never seen, and when the directory was last asked.
    strangers: BTreeMap<ClientId, f64>,
    searches: BTreeMap<ClientId, Search>,
}

fn went(save: &Save, user: &str) -> Option<String> {
    save.note(&format!("{WENT}{user}")).map(|shard| String::from_utf8_lossy(shard).into_owned())
}

impl Travellers {
    pub(crate) fn point(save: &mut Save, user: &str, to: Option<&str>) {
        save.set_note(&format!("{WENT}{user}"), to.map(str::as_bytes));
    }

    pub(crate) fn forget(save: &mut Save, shard: &str) {
        let trails = save.notes(WENT).filter(|note| note.1 == shard.as_bytes()).map(|note| note.0.to_owned());
        trails.collect::<Vec<_>>().iter().for_each(|key| save.set_note(key, None));
    }

    /// `home` is the user's first, if the directory has said.
    pub(crate) fn welcome(&mut self, server: &mut Server, office: &mut Office, client: ClientId, home: Option<&str>) {
        let Some(user) = server.user(client).map(str::to_owned) else {
            let is_new = server.controller(client).map(|controller| !office.guests.contains(&controller));
            return office.events.extend(is_new.map(|is_new| ShardEvent::Welcomed { client, is_new }));
        };
        let trail = went(&office.save, &user).map(|_| office.link.name.as_str());
        let outcome = match trail.or(home) {
            _ if office.save.has_user(&user) => seat(server, office, client, &user),
            Some(home) if trail.is_none() && home == office.link.name => seat(server, office, client, &user),
            Some(start) => server.send_away(client).map_err(Error::from).map(|()| {
                let at = went(&office.save, &user).unwrap_or(start.into());
                self.searches.insert(client, Search { who: Who::User(user), start: start.into(), at, asked: f64::MIN });
            }),
            None => {
                office.link.claim(&user);
                self.strangers.insert(client, office.now);
                return;
            }
        };
        if let Err(error) = outcome {
            server.kick(client, "the server cannot bring back your player");
            office.fail(error);
        }
    }

    pub(crate) fn hear_home(&mut self, server: &mut Server, office: &mut Office, user: &str, home: &str) {
        let waiting = self.strangers.extract_if(.., |client, _| server.user(*client) == Some(user));
        for client in waiting.map(|stranger| stranger.0).collect::<Vec<_>>() {
            self.welcome(server, office, client, Some(home));
        }
    }

    /// A client's player has been sent to a shard, which will say when it is there.
    pub(crate) fn follow(&mut self, office: &Office, client: ClientId, who: Who, to: &str) {
        let start = if let Who::User(_) = who { office.link.name.clone() } else { to.into() };
        self.searches.insert(client, Search { who, start, at: to.into(), asked: office.now });
    }

    /// Issues a ticket, and tells the shard where the client waits.
    pub(crate) fn invite(
        server: &mut Server,
        office: &mut Office,
        asker: &str,
        who: Who,
        controller: Option<EntityId>,
    ) {
        let user = if let Who::User(user) = &who { Some(user.as_str()) } else { None };
        let mut issue = || {
            let address = office.own.address.clone().ok_or_else(|| Error::invalid("this shard has no address"))?;
            let ticket = random()?;
            server.issue_ticket(Ticket(ticket), user, controller)?;
            Ok::<_, Error>((address, ticket))
        };
        match issue() {
            Ok((address, ticket)) => office.link.send(asker, &Message::Found { who, address, ticket }),
            Err(error) => office.fail(error.during("a client cannot follow its player here")),
        }
    }

    pub(crate) fn answer(server: &mut Server, office: &mut Office, asker: &str, who: Who, is_home: bool) {
        let (is_here, controller, trail) = match &who {
            Who::Guest(controller) => {
                let controller = EntityId::from_bits(*controller);
                (server.world().is_controller(controller), Some(controller), None)
            }
            Who::User(user) => {
                let trail = went(&office.save, user);
                (office.save.has_user(user) || is_home && trail.is_none(), office.save.controller_of(user), trail)
            }
        };
        match is_here {
            true => {
                Travellers::invite(server, office, asker, who, controller.filter(|it| server.world().contains(*it)))
            }
            false => office.link.send(asker, &Message::Elsewhere(who, trail)),
        }
    }

    pub(crate) fn hear_found(
        &mut self,
        server: &mut Server,
        who: &Who,
        address: &str,
        ticket: Ticket,
    ) -> Result<(), Error> {
        let mut waiting = self.searches.iter().filter(|search| search.1.who == *who).map(|search| *search.0);
        let client = waiting.find(|client| server.needs_directions(*client) == Some(true));
        client.map_or(Ok(()), |client| Ok(server.direct(client, address, ticket)?))
    }

    /// A trail goes cold while the player is in a letter. The search then starts again, after a while.
    pub(crate) fn hear_elsewhere(&mut self, from: &str, who: &Who, next: Option<String>) {
        for search in self.searches.values_mut().filter(|search| search.who == *who && search.at == from) {
            match next.clone().filter(|next| check_name(next).is_ok()) {
                Some(next) => (search.at, search.asked) = (next, f64::MIN),
                None => search.at.clone_from(&search.start),
            }
        }
    }

    pub(crate) fn update(&mut self, server: &Server, office: &Office) {
        let is_due = |asked: &mut f64| (office.now - *asked > PATIENCE).then(|| *asked = office.now).is_some();
        self.strangers.retain(|client, asked| {
            server.user(*client).inspect(|user| _ = is_due(asked).then(|| office.link.claim(user))).is_some()
        });
        self.searches.retain(|client, Search { who, start, at, asked }| {
            let needs = server.needs_directions(*client);
            if needs == Some(true) && is_due(asked) {
                let is_home = matches!(who, Who::User(_)) && at == start && *start != office.link.name;
                office.link.send(at, &Message::Locate { who: who.clone(), is_home });
            }
            needs.is_some()
        });
    }
}

fn seat(server: &mut Server, office: &mut Office, client: ClientId, user: &str) -> Result<(), Error> {
    let is_new = !office.save.welcome(server, client)?;
    if !is_new {
        // It changes nothing unless the directory has been lost.
        office.link.claim(user);
    }
    office.events.push_back(ShardEvent::Welcomed { client, is_new });
    Ok(())
}
