//! What one client may hold of one entity, tick by tick.

use std::sync::Arc;

use statecast::{Departure, FieldId, Tick};

use super::state::{Cell, Part, State};

/// What a client reads of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    Hidden,
    First,
    Full,
    /// The value, the default or what it read before: the entity has ended, and its owners may have too.
    Unsure,
}

/// An entity as one client sees it.
#[derive(Clone, Debug)]
pub(crate) struct View {
    pub(crate) state: Arc<State>,
    /// One for each of the state's cells.
    pub(crate) sights: Vec<Sight>,
    /// `None` where it is unsure.
    pub(crate) owned: Option<bool>,
    /// It is a successor's, so it has the components that are for the server only.
    pub(crate) is_whole: bool,
}

impl PartialEq for View {
    /// A state that has not been written to is the same allocation, so its values need no comparing.
    fn eq(&self, other: &View) -> bool {
        let sight = |view: &View| (view.owned, view.is_whole);
        Arc::ptr_eq(&self.state, &other.state) && self.sights == other.sights && sight(self) == sight(other)
    }
}

impl View {
    pub(crate) fn cells(&self) -> impl Iterator<Item = (&Part, &Cell, Sight)> {
        let cells = self.state.parts.iter().flat_map(|part| part.cells.iter().map(move |cell| (part, cell)));
        cells.zip(&self.sights).map(|((part, cell), sight)| (part, cell, *sight))
    }

    pub(crate) fn cell(&self, field: FieldId) -> Option<(&Part, &Cell, Sight)> {
        self.cells().find(|found| found.1.field == field)
    }

    /// Whether a client that held `self` certainly needs a record to hold `next`.
    fn differs_from(&self, next: &View) -> bool {
        let is_news = |(_, cell, sight): (&Part, &Cell, Sight)| {
            sight == Sight::Full && self.cell(cell.field).is_none_or(|old| old.1.value != cell.value)
        };
        let links = |state: &State| (state.parent, state.owner, state.holder);
        links(&self.state) != links(&next.state) || next.cells().any(is_news)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Standing {
    Seen(View),
    Unseen,
    /// It has ended, and the client may keep it a while. A record made between ticks does not know its last state.
    Lingering(Departure, Option<View>),
    /// It has ended, and nothing keeps it.
    Gone(Departure),
}

impl Standing {
    pub(crate) fn view(&self) -> Option<&View> {
        match self {
            Standing::Seen(view) | Standing::Lingering(_, Some(view)) => Some(view),
            _ => None,
        }
    }

    pub(crate) fn end(&self) -> Option<Departure> {
        match self {
            Standing::Lingering(why, _) | Standing::Gone(why) => Some(*why),
            Standing::Seen(_) | Standing::Unseen => None,
        }
    }

    pub(crate) fn is_seen(&self) -> bool {
        matches!(self, Standing::Seen(_))
    }

    pub(crate) fn may_be_held(&self) -> bool {
        matches!(self, Standing::Seen(_) | Standing::Lingering(..))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// It holds from this tick until the next entry's.
    pub(crate) tick: Tick,
    pub(crate) standing: Standing,
    /// When the entity last came into view.
    pub(crate) entered: Tick,
    /// Whether the entity came into view, or changed for this client, on this tick.
    pub(crate) is_news: bool,
}

/// Oldest first. Before its first entry, the entity was not in view.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline(Vec<Entry>);

impl Timeline {
    pub(crate) fn push(&mut self, tick: Tick, standing: Standing) {
        let last = self.0.last();
        // An end that is recorded between ticks may be that of another life than the last one's.
        if last.is_some_and(|last| last.standing == standing) && !matches!(standing, Standing::Lingering(_, None)) {
            return;
        }
        let is_back = |last: &Entry| last.standing.end().is_some() && standing.is_seen();
        let held = last.filter(|last| last.standing.may_be_held() && !is_back(last));
        let old = held.and_then(|held| held.standing.view());
        let is_news = matches!(&standing, Standing::Seen(new) if old.is_none_or(|old| old.differs_from(new)));
        self.0.push(Entry { tick, standing, entered: held.map_or(tick, |held| held.entered), is_news });
    }

    /// How many entries begin at or before `tick`.
    fn begun(&self, tick: Tick) -> usize {
        self.0.partition_point(|entry| entry.tick <= tick)
    }

    pub(crate) fn at(&self, tick: Tick) -> Option<&Entry> {
        self.0[..self.begun(tick)].last()
    }

    pub(crate) fn last(&self) -> Option<&Entry> {
        self.0.last()
    }

    /// The entries that hold at some tick from `first` to `last`.
    pub(crate) fn during(&self, first: Tick, last: Tick) -> &[Entry] {
        self.0.get(self.begun(first).saturating_sub(1)..self.begun(last)).unwrap_or_default()
    }

    pub(crate) fn since(&self, first: Tick) -> &[Entry] {
        self.during(first, Tick::new(u64::MAX))
    }

    pub(crate) fn forget_before(&mut self, tick: Tick) {
        self.0.drain(..self.begun(tick).saturating_sub(1));
    }
}
