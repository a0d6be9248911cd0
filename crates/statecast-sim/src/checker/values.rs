//! C2 and C3: one entity on a client, beside what the server had at the tick that the client claims.

use statecast::{EntityId, Schema, Tick, Type};

use super::replay::Told;
use super::replica::Held;
use super::state::{Cell, Part, definition, is_server_only, sort, title};
use super::timeline::{Entry, Sight, Timeline, View};
use super::violation::{Verdict, brief, require};

pub(super) struct Comparison<'a> {
    pub(super) schema: &'a Schema,
    pub(super) held: &'a Held,
    /// What the client held before this packet.
    pub(super) before: Option<&'a Held>,
    pub(super) entry: &'a Entry,
    pub(super) view: &'a View,
    /// The server is known to have heard that the client has everything up to this tick.
    pub(super) acknowledged: Tick,
}

impl Comparison<'_> {
    pub(super) fn check(&self) -> Verdict {
        let (has, server) = (&self.held.state, &*self.view.state);
        require!(has.parent == server.parent, NeverTorn, "its parent is {:?}, not {:?}", has.parent, server.parent);
        require!(has.owner == server.owner, NeverTorn, "its owner is {:?}, not {:?}", has.owner, server.owner);
        require!(has.prefab == server.prefab, NeverTorn, "its prefab is {:?}, not {:?}", has.prefab, server.prefab);

        let name = |part: &Part| self.schema.component(part.component).map_or("", |def| &def.name).to_owned();
        let is_secret = |part: &Part| !self.view.is_whole && is_server_only(self.schema, part.component);
        for part in &has.parts {
            require!(!is_secret(part), NeverLeaks, "it has `{}`", name(part));
            require!(server.part(part.component).is_some(), NeverTorn, "it has `{}`, unlike the server", name(part));
        }
        let (mut cells, mut sights) = (has.cells(), self.view.sights.iter());
        for part in &server.parts {
            let is_sent = has.part(part.component).is_some();
            let is_unknown = self.held.draft.is_some() && part.cells.is_empty();
            require!(is_sent || is_unknown || is_secret(part), NeverTorn, "it lacks `{}`", name(part));
            for (server, sight) in part.cells.iter().zip(sights.by_ref()).filter(|_| is_sent) {
                let checked = cells.next().map_or(Ok(()), |cell| self.check_cell(cell, (part, server, *sight)));
                checked.map_err(|violation| violation.field(title(self.schema, server.field)))?;
            }
        }
        Ok(())
    }

    fn check_cell(&self, cell: &Cell, (part, server, sight): (&Part, &Cell, Sight)) -> Verdict {
        let is_default = || {
            let def = definition(self.schema, cell.field);
            cell.value == def.default || {
                let mut default = def.default.clone();
                sort(&def.ty, &mut default);
                cell.value == default
            }
        };
        let is_kept = || self.before.and_then(|held| held.state.cell(cell.field)).map(|old| old.value == cell.value);
        let (reads, had) = (|| brief(&cell.value), || brief(&server.value));
        match sight {
            Sight::Full => {
                require!(cell.value == server.value, NeverTorn, "it reads {}, and the server had {}", reads(), had());
            }
            Sight::Hidden => {
                require!(is_default(), NeverLeaks, "it reads {} outside the field's audience", reads());
            }
            Sight::First => {
                let arrived = self.entry.entered.max(part.added);
                let may_keep = self.before.is_some_and(|before| before.confirmed >= arrived);
                if !(may_keep && is_kept() == Some(true)) {
                    let fits = cell.value == server.value;
                    require!(fits, NeverTorn, "its first value is {}, and the server had {}", reads(), had());
                    require!(arrived > self.acknowledged, NeverLeaks, "it got {} after the first send", reads());
                }
            }
            Sight::Unsure => {
                let fits = cell.value == server.value || is_default() || is_kept() == Some(true);
                require!(fits, NeverTorn, "it reads {}, and the server ended with {}", reads(), had());
            }
        }
        Ok(())
    }
}

/// Triggers and forced changes between two confirmed ticks are reported once: neither lost nor made up. A draft
/// has changes of its own, so of an entity that has one only the triggers count.
pub(super) fn check_signals(
    schema: &Schema,
    (entity, is_drafted): (EntityId, bool),
    entries: &[Entry],
    view: &View,
    told: &Told,
) -> Verdict {
    let Some(first) = entries.first().and_then(|entry| entry.standing.view()) else { return Ok(()) };
    for (part, cell, _) in view.cells() {
        let key = (entity, cell.field);
        let Some((_, old, _)) = first.cell(cell.field).filter(|old| old.0.added == part.added) else { continue };
        let (made, raised) = (cell.signals - old.signals, told.signals.get(&key).copied().unwrap_or(0));
        let check = || {
            let is_full = |entry: &Entry| {
                entry.standing.view().and_then(|view| view.cell(cell.field)).is_some_and(|found| found.2 == Sight::Full)
            };
            let is_trigger = definition(schema, cell.field).ty == Type::Trigger;
            if (is_trigger || !is_drafted) && (made == 0 || entries.iter().all(is_full)) {
                let fits = if is_trigger || made == 0 { raised == made } else { told.changed.contains(&key) };
                require!(fits, WholeLives, "it was fired or forced {made} times, and events tell of {raised}");
            }
            Ok(())
        };
        if made + raised > 0 {
            check().map_err(|violation| violation.field(title(schema, cell.field)))?;
        }
    }
    Ok(())
}

/// The newest tick from `first` to `last` on which the entity came into view or changed.
pub(super) fn last_news(timeline: &Timeline, first: Tick, last: Tick) -> Option<Tick> {
    let entries = timeline.during(first, last).iter().rev();
    entries.filter(|entry| entry.is_news).map(|entry| entry.tick).find(|tick| *tick >= first)
}
