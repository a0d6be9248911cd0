//! Controllers whose clients have left or are yet to come, and the tickets that those will bring.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{LeavePolicy, Server, Visibility};
use crate::base::limits::MAX_TICKETS;
use crate::base::{EntityId, Error, ErrorKind, Name, Slot, Time};
use crate::schema::{Audience, check_name};
use crate::wire::Ticket;

/// How long a ticket is good for.
const TICKET_LIFE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Booking {
    ticket: Ticket,
    pub(super) user: Option<Name>,
    pub(super) controller: Option<EntityId>,
    since: Option<Time>,
}

#[derive(Debug, Default)]
pub(super) struct Vacancies {
    /// The controllers of clients that have left since the last tick.
    pub(super) leavers: Vec<Slot>,
    pub(super) held: BTreeSet<EntityId>,
    /// Oldest first.
    bookings: Vec<Booking>,
}

impl Vacancies {
    pub(super) fn find(&self, ticket: Ticket) -> Option<&Booking> {
        self.bookings.iter().find(|booking| booking.ticket == ticket)
    }

    /// Voids a ticket, and the others that were issued for the same player.
    pub(super) fn spend(&mut self, ticket: Ticket) {
        let Some(used) = self.bookings.iter().position(|booking| booking.ticket == ticket) else { return };
        let used = self.bookings.remove(used);
        let is_guest = used.user.is_none() && used.controller.is_none();
        self.bookings.retain(|other| is_guest || (&other.user, other.controller) != (&used.user, used.controller));
    }

    fn expected(&self) -> impl Iterator<Item = EntityId> {
        self.bookings.iter().filter_map(|booking| booking.controller)
    }
}

/// Players without clients. `statecast-save` and `statecast-shard` do all of this for a game.
impl Server {
    /// Lets the client that brings this ticket within 30 seconds join as `user`, once, with no other admission. If
    /// `controller` is still vacant by then, it is that client's; if none comes, the [`LeavePolicy`] applies,
    /// unless a save keeps it.
    pub fn issue_ticket(
        &mut self,
        ticket: Ticket,
        user: Option<&str>,
        controller: Option<EntityId>,
    ) -> Result<(), Error> {
        user.map_or(Ok(()), check_name).map_err(|error| error.about("user id"))?;
        controller.map(|controller| self.controller_slot(controller)).transpose()?;
        if self.vacancies.bookings.len() >= MAX_TICKETS {
            return Err(Error::new(ErrorKind::TooLarge, format_args!("{MAX_TICKETS} tickets are waiting to be used")));
        }
        self.vacancies.bookings.push(Booking { ticket, user: user.map(Name::from), controller, since: None });
        Ok(())
    }

    /// Whether a controller has no client, and no ticket has been issued for it that may yet bring one.
    #[doc(hidden)]
    pub fn is_abandoned(&self, controller: EntityId) -> bool {
        self.controller_slot(controller).is_ok_and(|slot| self.world.state.graph.controls(slot).is_none())
            && self.vacancies.expected().all(|expected| expected != controller)
    }

    /// How many more clients it has room for, beside those that tickets are keeping a controller for.
    #[doc(hidden)]
    pub fn free_places(&self) -> usize {
        let expected: BTreeSet<_> =
            self.vacancies.expected().filter(|expected| self.world.contains(*expected)).collect();
        self.settings.max_clients.saturating_sub(self.replicator.interest.viewers.all.len() + expected.len())
    }

    /// What becomes of a leaver's entities.
    pub fn leave_policy(&self) -> LeavePolicy {
        self.settings.leave_policy
    }

    /// Puts off the [`LeavePolicy`] for a controller until it is [released](Self::release_controller).
    #[doc(hidden)]
    pub fn hold_controller(&mut self, controller: EntityId) -> Result<(), Error> {
        self.controller_slot(controller).map(|_| _ = self.vacancies.held.insert(controller))
    }

    /// Ends a [hold](Self::hold_controller), if there is one. If the controller [is abandoned](Self::is_abandoned), the
    /// [`LeavePolicy`] applies at once.
    #[doc(hidden)]
    pub fn release_controller(&mut self, controller: EntityId) {
        self.vacancies.held.remove(&controller);
        let slot = self.controller_slot(controller).ok().filter(|_| self.is_abandoned(controller));
        slot.into_iter().for_each(|slot| self.apply_leave_policy(slot));
    }

    pub(super) fn controller_slot(&self, controller: EntityId) -> Result<Slot, Error> {
        let slot = self.world.state.slot(controller)?;
        let other = || Error::new(ErrorKind::Invalid, format_args!("entity {controller} is not a controller"));
        self.world.is_controller(controller).then_some(slot).ok_or_else(other)
    }

    /// The slot of a controller that has no client. One whose client left on this tick is saved from the policy.
    pub(super) fn take_vacant(&mut self, controller: EntityId) -> Option<Slot> {
        let slot = self.controller_slot(controller).ok()?;
        if let Some(index) = self.vacancies.leavers.iter().position(|leaver| *leaver == slot) {
            self.vacancies.leavers.remove(index);
            self.vacate(slot);
        }
        self.world.state.graph.controls(slot).is_none().then_some(slot)
    }

    pub(super) fn release_leavers(&mut self, now: Time) {
        for slot in std::mem::take(&mut self.vacancies.leavers) {
            if self.vacancies.held.contains(&self.world.state.store.pages.id(slot)) {
                self.vacate(slot);
            } else {
                self.apply_leave_policy(slot);
            }
        }
        let is_over = |booking: &mut Booking| now.since(*booking.since.get_or_insert(now)) > TICKET_LIFE;
        let lapsed = self.vacancies.bookings.extract_if(.., is_over).filter_map(|booking| booking.controller);
        lapsed.collect::<Vec<_>>().into_iter().for_each(|controller| self.release_unless_held(controller));
    }

    pub(super) fn release_unless_held(&mut self, controller: EntityId) {
        if !self.vacancies.held.contains(&controller) {
            self.release_controller(controller);
        }
    }

    /// Takes a controller from its client. What was for that client alone is then for whoever owns it next.
    pub(super) fn vacate(&mut self, controller: Slot) {
        let Some(former) = self.world.state.graph.controls(controller).map(|client| vec![client]) else { return };
        for (slot, _) in self.world.state.graph.owners.tree(controller) {
            let (state, interest) = (&self.world.state, &mut self.replicator.interest);
            if matches!(interest.rules.get(slot), Visibility::Clients(clients) if *clients == former) {
                interest.set_visibility(slot, Visibility::OwnerOnly);
            }
            let theirs =
                interest.audiences.own(&state.schema, slot).filter(|it| *it.1 == Audience::Clients(former.clone()));
            for field in theirs.map(|it| it.0).collect::<Vec<_>>() {
                interest.audiences.set(slot, field, Audience::Owner);
            }
            if state.store.pages.alive.contains(slot) {
                self.record_policy(slot);
            }
        }
        self.world.state.graph.set_controller(controller, None);
    }

    fn apply_leave_policy(&mut self, controller: Slot) {
        let state = &mut self.world.state;
        let doomed = match self.settings.leave_policy {
            LeavePolicy::Despawn => state.graph.owners.tree(controller),
            LeavePolicy::ToServer => vec![(controller, 0)],
            LeavePolicy::Keep => return self.vacate(controller),
        };
        state.graph.set_controller(controller, None);
        for (slot, _) in doomed.into_iter().rev() {
            if state.store.pages.alive.contains(slot) {
                state.despawn(slot);
            }
        }
    }
}
