//! Follows one client: what it may hold at each tick, and what it held when it was last checked.

use std::collections::BTreeMap;

use statecast::{ClientEvent, Departure, EntityId, Schema, Tick};

use super::authority::Authorities;
use super::replay::{Told, replay};
use super::replica::{Held, Replica};
use super::timeline::{Entry, Standing, Timeline};
use super::values::{Comparison, check_signals, last_news};
use super::violation::{Promise, Verdict, Violation, require};
use super::{Knowledge, Tie};

/// What is the same for all clients.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) schema: &'a Schema,
    pub(super) knowledge: Knowledge,
    pub(super) ties: &'a [Tie],
    /// The server's last tick.
    pub(super) now: Tick,
    pub(super) is_replay: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Follower {
    pub(super) timelines: BTreeMap<EntityId, Timeline>,
    pub(super) replica: Replica,
    /// The entities that have left, with the last reason and the tick that they had reached.
    departed: BTreeMap<EntityId, (Departure, Tick)>,
    authorities: Authorities,
    pub(super) acknowledged: Tick,
    pub(super) may_resync: bool,
    /// It joined a world that had entities already.
    pub(super) came_late: bool,
    pub(super) disconnected: bool,
}

impl Follower {
    /// `sent` is the tick on which the packet that led to `after` was sent, if that is known.
    pub(super) fn check(
        &mut self,
        context: Context,
        after: Replica,
        events: &[ClientEvent],
        sent: Option<Tick>,
    ) -> Verdict {
        if self.replica.controller.is_some_and(|controller| after.own.contains(&controller)) {
            // It has kept the world, all of which is now its own.
            (self.disconnected, self.replica) = (true, after);
            return Ok(());
        }
        let told = replay(context, (&self.replica, &after), events)?;
        self.authorities.check((&self.replica, &after), events)?;
        self.disconnected |= told.disconnected;
        let (old, new) = (self.replica.complete, after.complete);
        require!(old <= new && new <= Some(context.now), NeverTorn, "its complete tick went from {old:?} to {new:?}");
        require!(!self.disconnected || after.entities.is_empty(), WholeLives, "it has entities after `Disconnected`");

        for (&entity, &why) in &told.departures {
            self.check_departure(context, entity, why, &after).map_err(|violation| violation.entity(entity))?;
            self.departed.insert(entity, (why, self.replica.entities[&entity].confirmed));
        }
        for (&entity, held) in &after.entities {
            let checked = self.check_entity(context, (entity, held), &told, sent);
            let checked = checked.and_then(|()| check_family(&after, entity, held));
            checked.map_err(|violation| violation.entity(entity).at(held.confirmed))?;
        }
        self.check_pawn(&after)?;
        if !self.disconnected {
            context.ties.iter().try_for_each(|tie| self.check_tie(tie, &after))?;
        }
        self.replica = after;
        if let Some(complete) = new.filter(|_| old < new && !self.disconnected) {
            self.check_complete(complete)?;
            self.forget_before(complete);
        }
        Ok(())
    }

    fn check_entity(
        &self,
        context: Context,
        (entity, held): (EntityId, &Held),
        told: &Told,
        sent: Option<Tick>,
    ) -> Verdict {
        let (before, departed) = (self.replica.entities.get(&entity), self.departed.get(&entity));
        let may_return = |why| matches!(why, Departure::OutOfView | Departure::Moved) || context.is_replay;
        if let Some((why, _)) = departed.filter(|last| !may_return(last.0)) {
            return Err(Violation::new(Promise::TrueReferences, format_args!("its id is back after {why:?}")));
        }
        let last = before.map(|before| before.confirmed).or(departed.map(|last| last.1)).unwrap_or_default();
        require!(held.confirmed >= last, NeverTorn, "its confirmed tick went back from {last}");
        require!(
            held.confirmed <= sent.unwrap_or(context.now).max(last),
            NeverTorn,
            "its confirmed tick is yet to come"
        );

        let Some(timeline) = self.timelines.get(&entity) else {
            // An entity that lives within one tick is sent for the sake of a call on it.
            require!(context.knowledge == Knowledge::Ticks, NeverLeaks, "the client has it, and may not see it");
            return Ok(());
        };
        let Some(entry) = timeline.at(held.confirmed).filter(|entry| entry.standing.may_be_held()) else {
            return Err(match timeline.at(held.confirmed).and_then(|entry| entry.standing.end()) {
                Some(why) => Violation::new(Promise::NeverTorn, format_args!("the client has it after {why:?}")),
                None => Violation::new(Promise::NeverLeaks, "the client has it, and may not see it"),
            });
        };
        if let Some(sent) = sent.filter(|_| held.confirmed > last) {
            let in_view = timeline.at(sent).is_some_and(|entry| entry.standing.may_be_held());
            require!(in_view, NeverLeaks, "part of it was sent on tick {sent}, when it was out of view");
        }
        let Some(view) = entry.standing.view() else { return Ok(()) };
        let (schema, acknowledged) = (context.schema, self.acknowledged);
        Comparison { schema, held, before, entry, view, acknowledged }.check()?;
        let (holder, had) = (held.state.holder, view.state.holder);
        require!(holder == had, OneWriter, "its holder is {holder:?}, not {had:?}");
        require!(view.owned.is_none_or(|owned| owned == held.owned), NeverTorn, "`owns` is {}", held.owned);
        if before.is_some()
            && context.knowledge == Knowledge::Writes
            && (held.confirmed > last || !told.signals.is_empty())
        {
            let is_drafted = held.draft.is_some() || self.replica.has_draft(entity);
            check_signals(schema, (entity, is_drafted), timeline.during(last, held.confirmed), view, told)?;
        }
        Ok(())
    }

    fn check_departure(&self, context: Context, entity: EntityId, why: Departure, after: &Replica) -> Verdict {
        let Some(timeline) = self.timelines.get(&entity) else { return Ok(()) };
        let before = &self.replica.entities[&entity];
        let is_cause = |entry: &&Entry| match why {
            Departure::OutOfView => matches!(entry.standing, Standing::Unseen | Standing::Lingering(..)),
            Departure::Disconnected => self.disconnected,
            // Between ticks there is no telling that an entity was torn off just before it was despawned.
            Departure::TornOff if context.knowledge == Knowledge::Ticks => entry.standing.end().is_some(),
            _ => entry.standing.end() == Some(why),
        };
        let Some(cause) = timeline.since(before.confirmed).iter().find(is_cause) else {
            let text = format_args!("it disappeared as {why:?}, which it has not been since");
            return Err(Violation::new(Promise::WholeLives, text).at(before.confirmed));
        };
        if why != Departure::TornOff {
            return Ok(());
        }
        let Some(held) = after.torn.get(&entity) else {
            return Err(Violation::new(Promise::WholeLives, "it was torn off, and did not stay as the client's own"));
        };
        require!(
            held.confirmed >= before.confirmed,
            NeverTorn,
            "its confirmed tick went back from {}",
            before.confirmed
        );
        let entry = timeline.at(before.confirmed).filter(|entry| entry.tick > cause.tick).unwrap_or(cause);
        let Some(view) = entry.standing.view() else { return Ok(()) };
        let (schema, acknowledged) = (context.schema, self.acknowledged);
        let comparison = Comparison { schema, held, before: Some(before), entry, view, acknowledged };
        comparison.check().map_err(|violation| violation.at(entry.tick))
    }

    fn check_pawn(&self, after: &Replica) -> Verdict {
        let confirmed = |entity: EntityId| Some((self.timelines.get(&entity)?, after.entities.get(&entity)?.confirmed));
        let Some((timeline, tick)) = after.controller.and_then(confirmed) else { return Ok(()) };
        let Some(view) = timeline.at(tick).and_then(|entry| entry.standing.view()) else { return Ok(()) };
        let pawn = view.state.pawn.filter(|pawn| after.entities.get(pawn).is_some_and(|held| held.owned));
        require!(after.pawn == pawn, NeverTorn, "its pawn is {:?}, not {pawn:?} as of tick {tick}", after.pawn);
        Ok(())
    }

    /// A client that has one member's change from within a tie has every member's changes up to that one.
    fn check_tie(&self, tie: &Tie, after: &Replica) -> Verdict {
        if self.replica.complete >= Some(tie.until) {
            return Ok(());
        }
        let members = || tie.members.iter().filter_map(|entity| Some((*entity, self.timelines.get(entity)?)));
        let last_bound = |entity| Tick::new(tie.withdrawn.get(&entity).map_or(u64::MAX, |tick| tick.get() - 1));
        let reached = |(entity, timeline): (EntityId, &Timeline)| {
            let held = after.entities.get(&entity).filter(|held| held.confirmed <= last_bound(entity))?;
            Some((last_news(timeline, tie.from, held.confirmed.min(tie.until))?, entity))
        };
        let Some((newest, leader)) = members().filter_map(reached).max() else { return Ok(()) };
        for (entity, timeline) in members() {
            let Some(due) = last_news(timeline, tie.from, newest.min(last_bound(entity))) else { continue };
            let has_it = match after.entities.get(&entity) {
                Some(held) => held.confirmed >= due,
                None => !timeline.since(due).iter().all(|entry| entry.standing.is_seen()),
            };
            if !has_it {
                let text = format_args!(
                    "its change is missing, though it is tied to {leader}, whose of tick {newest} is here"
                );
                return Err(Violation::new(Promise::NeverTorn, text).entity(entity).at(due));
            }
        }
        Ok(())
    }

    fn missing(&self, tick: Tick) -> Option<EntityId> {
        let seen = self.timelines.iter().filter(|known| known.1.at(tick).is_some_and(|entry| entry.standing.is_seen()));
        seen.map(|known| *known.0).find(|entity| !self.replica.entities.contains_key(entity))
    }

    /// What is here has been checked at its confirmed tick, which is no older. That leaves what is not here.
    fn check_complete(&self, complete: Tick) -> Verdict {
        let stale = self.replica.entities.iter().find(|held| held.1.confirmed < complete).map(|held| *held.0);
        let Some(entity) = self.missing(complete).or(stale) else { return Ok(()) };
        Err(Violation::new(Promise::NeverTorn, "the client lacks it at a tick that it calls complete")
            .entity(entity)
            .at(complete))
    }

    fn forget_before(&mut self, complete: Tick) {
        self.timelines.retain(|entity, timeline| {
            timeline.forget_before(complete);
            let is_over = timeline.last().is_some_and(|last| last.tick <= complete && last.standing.end().is_some());
            !is_over || self.replica.entities.contains_key(entity)
        });
    }

    /// Whether the client holds what it may see at `tick` or later, and nothing else. Its values have been checked.
    pub(super) fn check_converged(&self, tick: Tick) -> Verdict {
        let promise = if self.came_late { Promise::CatchesUp } else { Promise::Converges };
        let fail = |entity, text: &str| Err(Violation::new(promise, text).entity(entity).at(tick));
        for (&entity, held) in &self.replica.entities {
            match self.timelines.get(&entity).and_then(Timeline::last) {
                Some(last) if last.standing.is_seen() && held.confirmed >= last.tick => {}
                Some(last) if last.standing.is_seen() => return fail(entity, "its last change never arrived"),
                _ => return fail(entity, "it never left"),
            }
        }
        if let Some(entity) = self.missing(Tick::new(u64::MAX)) {
            return fail(entity, "it never arrived");
        }
        match self.replica.complete {
            Some(complete) if complete >= tick => Ok(()),
            complete => Err(Violation::new(promise, format_args!("its complete tick stays at {complete:?}")).at(tick)),
        }
    }
}

fn check_family(replica: &Replica, entity: EntityId, held: &Held) -> Verdict {
    let parent = |entity: &EntityId| replica.entities.get(entity)?.state.parent;
    if let Some(above) = held.state.parent {
        let lists_it = replica.entities.get(&above).map(|above| above.children.binary_search(&entity).is_ok());
        require!(lists_it.is_some(), TrueReferences, "it is here without its parent {above}");
        require!(lists_it == Some(true), TrueReferences, "it is not among the children of its parent {above}");
        let mut ancestors = std::iter::successors(Some(above), parent).take(replica.entities.len());
        require!(ancestors.all(|ancestor| ancestor != entity), TrueReferences, "it is its own ancestor");
    }
    for child in &held.children {
        require!(parent(child) == Some(entity), TrueReferences, "it lists {child}, which is not its child");
    }
    Ok(())
}
