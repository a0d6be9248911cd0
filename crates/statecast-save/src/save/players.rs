//! Players' entities: in the world while they are here, and put away by user id while they are not.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{ClientId, EntityId, LeavePolicy, Migration, Server, Snapshot, World};

use super::tables::{Stowed, unreadable};
use super::{Marks, Save, SaveEvent};
use crate::{Error, ErrorKind};

#[derive(Debug)]
pub(super) struct Players {
    /// The controller of each user whose entities are in the world, and the other way about.
    seats: BTreeMap<String, EntityId>,
    users: BTreeMap<EntityId, String>,
    away: BTreeSet<String>,
    /// Controllers that could not be put away, and so stay.
    stuck: BTreeSet<EntityId>,
}

impl Players {
    pub(super) fn new(seats: BTreeMap<String, EntityId>, away: BTreeSet<String>) -> Players {
        let users = seats.iter().map(|(user, controller)| (*controller, user.clone())).collect();
        Players { seats, users, away, stuck: BTreeSet::new() }
    }

    /// The controllers whose clients have gone for good.
    pub(super) fn leavers(&self, server: &Server) -> Vec<EntityId> {
        if server.leave_policy() == LeavePolicy::Keep {
            return Vec::new();
        }
        self.users.keys().copied().filter(|seat| server.is_abandoned(*seat) && !self.stuck.contains(seat)).collect()
    }
}

/// Players.
impl Save {
    /// Gives a client that has [joined](statecast::ServerEvent::Joined) what its user had, and keeps that from now on.
    /// Returns whether the user has been here before. A client with no user id never has, and nothing of it is kept.
    ///
    /// After an error what was saved is unharmed, and nothing that this client does is kept: kick it.
    pub fn welcome(&mut self, server: &mut Server, client: ClientId) -> Result<bool, Error> {
        let Some((user, controller)) = server.user(client).map(str::to_owned).zip(server.controller(client)) else {
            return Ok(false);
        };
        let mut welcome = || {
            let (kept, most) = (self.players.seats.len() + self.players.away.len(), self.settings.max_users);
            if kept >= most && !self.has_user(&user) {
                return Err(Error::new(
                    ErrorKind::Full,
                    format_args!("it is new, and the save's `max_users` is {most}"),
                ));
            }
            let seat = self.controller_of(&user).filter(|seat| server.world().contains(*seat));
            let former = seat.map_or_else(|| self.bring_back(server, &user), |seat| Ok(Some(seat)))?;
            if let Some(former) = former.filter(|former| *former != controller) {
                let is_here = |other: ClientId| server.controller(other) == Some(former);
                if server.clients().any(is_here) {
                    return Err(Error::new(ErrorKind::Invalid, "another client has that user's entities"));
                }
                server.reclaim(client, former)?;
            }
            self.seat(server, &user, controller).map(|()| former.is_some())
        };
        welcome().map_err(|error| error.during(format_args!("cannot bring back user {user:?}")))
    }

    /// Whether it keeps a user's entities, in the world or put away.
    pub fn has_user(&self, user: &str) -> bool {
        self.players.seats.contains_key(user) || self.players.away.contains(user)
    }

    /// The controller of a user whose entities are in the world.
    pub fn controller_of(&self, user: &str) -> Option<EntityId> {
        self.players.seats.get(user).copied()
    }

    /// The user whose controller this is, with or without a client.
    pub fn user_of(&self, controller: EntityId) -> Option<&str> {
        self.players.users.get(&controller).map(String::as_str)
    }

    /// Keeps a controller and its belongings as a user's, in place of anything that the user had.
    pub fn seat(&mut self, server: &mut Server, user: &str, controller: EntityId) -> Result<(), Error> {
        server.hold_controller(controller)?;
        if self.controller_of(user) != Some(controller) {
            self.forget_user(server, user);
            self.players.seats.insert(user.into(), controller);
            self.players.users.insert(controller, user.into());
            self.edits.seats.insert(user.into(), Some(controller));
        }
        Ok(())
    }

    /// Stops keeping a user. What was put away is deleted, and what is in the world is as a guest's.
    pub fn forget_user(&mut self, server: &mut Server, user: &str) {
        if let Some(controller) = self.players.seats.remove(user) {
            self.players.users.remove(&controller);
            self.players.stuck.remove(&controller);
            self.edits.seats.insert(user.into(), None);
            server.release_controller(controller);
        }
        if self.players.away.remove(user) {
            self.edits.players.insert(user.into(), None);
        }
    }

    fn stowed(&self, user: &str) -> Result<Option<Stowed>, Error> {
        let writing = || self.writer.batch.as_ref()?.edits.players.get(user);
        match self.edits.players.get(user).or_else(writing) {
            _ if !self.players.away.contains(user) => Ok(None),
            Some(newer) => Ok(newer.clone()),
            None => self.writer.read_player(user),
        }
    }

    /// Returns the controller, which is vacant.
    fn bring_back(&mut self, server: &mut Server, user: &str) -> Result<Option<EntityId>, Error> {
        let Some((version, bytes)) = self.stowed(user)? else { return Ok(None) };
        let snapshot = Snapshot::from_bytes(&bytes).map_err(unreadable)?;
        self.settings.check_version(version)?;
        let migrate = |entity: &mut Migration| (self.settings.migrate)(version, entity);
        server.import(&snapshot, (version < self.settings.version).then_some(&migrate))?;
        let controller = snapshot.entities().find(|entity| snapshot.is_controller(*entity));
        controller.map_or(Ok(()), |controller| self.seat(server, user, controller))?;
        Ok(controller)
    }

    /// Treats those who were here at the last checkpoint as having left.
    pub(super) fn see_off_players(&mut self, server: &mut Server, saved: Option<&Snapshot>) {
        for (user, controller) in self.players.seats.clone() {
            if server.hold_controller(controller).is_err() {
                self.forget_user(server, &user);
            }
        }
        self.stow_all(server, self.players.leavers(server));
        let is_guest = |entity: &EntityId| server.world().is_controller(*entity) && self.user_of(*entity).is_none();
        let guests: Vec<_> = saved.iter().flat_map(|saved| saved.entities().filter(is_guest)).collect();
        guests.into_iter().for_each(|guest| server.release_controller(guest));
    }

    pub(super) fn stow_all(&mut self, server: &mut Server, leavers: Vec<EntityId>) {
        for controller in leavers {
            let user = self.user_of(controller).unwrap_or_default().to_owned();
            if let Err(error) = self.stow(server, &user, controller) {
                self.players.stuck.insert(controller);
                self.tell(SaveEvent::Failed(error.during(format_args!("user {user:?} stays in the world"))));
            }
        }
    }

    /// Puts away what persists of all that the leave policy would despawn, and despawns the rest.
    fn stow(&mut self, server: &mut Server, user: &str, controller: EntityId) -> Result<(), Error> {
        let doomed = loop {
            let doomed = doomed(server, controller);
            let is_anothers = |entity: &&EntityId| keeper(server.world(), **entity).is_some_and(|it| it != controller);
            let Some(passenger) = doomed.iter().find(is_anothers) else { break doomed };
            server.set_down(*passenger)?;
        };
        let marks = Marks::of(server);
        let kept: Vec<_> = doomed.iter().copied().filter(|entity| marks.persists(server, *entity)).collect();
        let stowed = (self.settings.version, server.export(&kept).pruned()?.to_bytes()?.into());
        server.withdraw(&kept)?;
        for entity in doomed {
            if server.world().contains(entity) {
                server.world_mut().despawn(entity)?;
            }
        }
        self.forget_user(server, user);
        self.players.away.insert(user.into());
        self.edits.players.insert(user.into(), Some(stowed));
        Ok(())
    }
}

/// Parents and owners come before what hangs from them.
fn doomed(server: &Server, controller: EntityId) -> Vec<EntityId> {
    if server.leave_policy() == LeavePolicy::Despawn {
        return server.belongings(&[controller]);
    }
    let (mut tree, mut next) = (vec![controller], 0);
    while let Some(&parent) = tree.get(next) {
        tree.extend(server.world().children(parent));
        next += 1;
    }
    tree
}

/// The controller at the top of an entity's chain of owners.
fn keeper(world: &World, entity: EntityId) -> Option<EntityId> {
    std::iter::successors(Some(entity), |entity| world.owner(*entity)).last().filter(|top| world.is_controller(*top))
}
