//! One entity's recent past: a series for each field of its interpolated components.

use super::coverage::Coverage;
use super::pace::Pace;
use super::series::{Cursor, Series, Span};
use crate::base::{EntityId, Moment, Slot, Tick};
use crate::schema::{ComponentId, FieldId, Interpolation, PARENT, Schema, Stored, Type};
use crate::world::{Sample, State};

/// The seconds over which a wrong guess is made good.
const MEND: f64 = 0.1;

/// Where the moment shown is in an entity's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Coming,
    Shown,
    Gone,
}

/// What all tracks are read by.
#[derive(Clone, Copy, Debug)]
pub(super) struct View {
    pub(super) shown: Moment,
    /// How many ticks may be extrapolated.
    pub(super) reach: f64,
}

/// A record that has just been applied to the replica.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record<'a> {
    pub(super) state: &'a State,
    pub(super) slot: Slot,
    /// The entity's interpolated components, and the one whose values are relative to a parent.
    pub(super) components: &'a [ComponentId],
    pub(super) relative: Option<ComponentId>,
    /// A tick at which the server knows that this client was right about the entity.
    pub(super) baseline: Option<Tick>,
    pub(super) coverage: &'a Coverage,
}

/// What a record brought besides values.
#[derive(Debug, Default)]
pub(super) struct News {
    pub(super) is_teleport: bool,
    pub(super) parents: Option<(Option<EntityId>, Option<EntityId>)>,
    has_moved: bool,
}

#[derive(Debug)]
pub(super) struct Track {
    pub(super) stage: Stage,
    /// Whether the replica has the entity, and whether it had a draft when the server last spoke of it.
    pub(super) is_here: bool,
    pub(super) had_draft: bool,
    /// How many of its appearances are still to be shown.
    pub(super) appearances: u32,
    /// Whether it moved in its newest record, and nothing has said since that it stopped.
    pub(super) is_open: bool,
    /// Whether it moved or began in its newest record, and whether it had also in the one before, with no rest between.
    /// One step alone says too little of its speed to go on with.
    has_moved: bool,
    is_steady: bool,
    /// The tick of its newest record.
    pub(super) last: Tick,
    pub(super) pace: Pace,
    /// Its parent, and how many times that has changed: as far as is known, and as shown.
    parent: (Option<EntityId>, u32),
    pub(super) shown_parent: (Option<EntityId>, u32),
    /// Sorted by field, with each component's presence.
    series: Vec<Series>,
}

impl Track {
    pub(super) fn new(record: &Record, stage: Stage, interval: u64) -> Track {
        let parent = (record.state.link(record.slot, PARENT), 0);
        Track {
            stage,
            is_here: false,
            had_draft: false,
            appearances: 0,
            is_open: false,
            has_moved: false,
            is_steady: false,
            last: record.state.store.now,
            pace: Pace::new(interval),
            parent,
            shown_parent: parent,
            series: Vec::new(),
        }
    }

    pub(super) fn footprint(&self) -> usize {
        size_of::<Track>() + self.series.iter().map(Series::footprint).sum::<usize>()
    }

    pub(super) fn cursor(&self, view: View) -> Cursor {
        let (moment, open) = (self.pace.moment(view.shown), (self.is_open && self.is_steady).then_some(self.last));
        Cursor { moment, open, space: self.shown_parent.1, reach: view.reach }
    }

    fn find(&self, field: FieldId) -> Result<usize, usize> {
        self.series.binary_search_by_key(&field, |series| series.field)
    }

    pub(super) fn series(&self, field: FieldId) -> Option<&Series> {
        self.find(field).ok().map(|index| &self.series[index])
    }

    pub(super) fn series_mut(&mut self, field: FieldId) -> Option<&mut Series> {
        self.find(field).ok().map(|index| &mut self.series[index])
    }

    /// Whether the entity has a component at its moment.
    pub(super) fn has(&self, schema: &Schema, component: ComponentId, cursor: Cursor) -> bool {
        let span =
            self.series(schema.component_info(component).presence()).map(|it| it.span(Interpolation::Step, cursor));
        matches!(span, Some(Span::At(key)) if key.value == Stored::present())
    }

    /// A trigger has no series, and reads as its default.
    pub(super) fn sample(&self, schema: &Schema, field: FieldId, cursor: Cursor) -> Sample {
        let def = &schema.info(field).def;
        self.series(field).map_or_else(|| Sample::Value(def.default.clone()), |series| series.sample(def, cursor))
    }

    /// The two ticks that its place is blended from, or failing that its first field that is in motion.
    pub(super) fn ticks(&self, schema: &Schema, cursor: Cursor) -> (Tick, Tick, f64) {
        let def = |series: &Series| &schema.info(series.field).def;
        let places = self.series.iter().filter(|series| def(series).is_position);
        let moving =
            places.chain(&self.series).find_map(|series| match series.span(def(series).interpolation, cursor) {
                Span::Between(_, to, fraction) => Some((to.start, to.tick, fraction)),
                Span::At(_) => None,
            });
        // At rest, the newest change that has been shown has the right values whatever was lost since.
        let changes = self.series.iter().filter_map(|series| match series.span(Interpolation::Step, cursor) {
            Span::At(key) => Some(key.tick),
            Span::Between(..) => None,
        });
        moving.unwrap_or_else(|| {
            let tick = changes.max().unwrap_or(self.last);
            (tick, tick, 0.0)
        })
    }

    /// Makes a change to the path after the newest record. If the screen is there already, it eases over.
    fn mending<R>(&mut self, schema: &Schema, view: View, change: impl FnOnce(&mut Track) -> R) -> R {
        let cursor = self.cursor(view);
        let def = |series: &Series| &schema.info(series.field).def;
        let is_ahead = self.stage == Stage::Shown && cursor.moment.ticks_after(self.last) > 0.0;
        let blended = self.series.iter().filter(|series| is_ahead && def(series).interpolation.blends());
        let before: Vec<_> = blended.map(|series| (series.field, series.before(def(series), cursor))).collect();
        let result = change(self);
        let cursor = self.cursor(view);
        for (field, before) in before {
            if let Some(series) = self.series_mut(field) {
                series.mend(def(series), cursor, before, MEND);
            }
        }
        result
    }

    /// It has stopped at its newest record.
    pub(super) fn close(&mut self, schema: &Schema, view: View) {
        self.mending(schema, view, |track| track.is_open = false);
    }

    pub(super) fn add(&mut self, record: &Record, view: View) -> News {
        let (last, interval) = (self.last, self.pace.interval());
        let tick = record.state.store.now.max(last);
        let rested = record.coverage.rested_until(last, interval).max(record.baseline.unwrap_or(last));
        // Within one interval, a rest is only the game writing less often than it ticks.
        let start = if tick.0 - last.0 <= interval { last } else { rested.min(Tick(tick.0 - 1)) };
        let news = self.mending(&record.state.schema, view, |track| {
            let news = track.read(record, (start, tick));
            track.is_steady = track.has_moved && news.has_moved && start == last;
            track.has_moved = news.has_moved || !track.is_here;
            (track.last, track.is_open, track.is_here) = (tick, news.has_moved, true);
            news
        });
        if self.is_steady && rested == last && record.coverage.explains_gap(last) {
            self.pace.learn(tick.0 - last.0, view.shown);
        }
        let cursor = self.cursor(view);
        self.series.iter_mut().for_each(|series| series.prune(cursor));
        news
    }

    /// Adds a key for each field that the record changed.
    fn read(&mut self, record: &Record, ticks: (Tick, Tick)) -> News {
        let (State { schema, store, .. }, tick) = (record.state, ticks.1);
        let (mut news, is_first) = (News::default(), self.series.is_empty());
        let parent = record.state.link(record.slot, PARENT);
        if parent != self.parent.0 {
            news.parents = Some((self.parent.0, parent));
            self.parent = (parent, self.parent.1.saturating_add(1));
        }
        for series in self.series.iter_mut().filter(|series| schema.is_presence(series.field)) {
            if store.cell(record.slot, series.field).is_none() && series.newest().value == Stored::present() {
                series.push(ticks, 0, true, schema.info(series.field).default.clone());
            }
        }
        for &component in record.components {
            let info = schema.component_info(component);
            if let Some(index) = self.find(info.presence()).err().filter(|_| !is_first) {
                let absent = schema.info(info.presence()).default.clone();
                self.series.insert(index, Series::new(info.presence(), Tick(0), 0, absent));
            }
            let had = self.series(info.presence()).is_some_and(|series| series.newest().value == Stored::present());
            let is_afresh = !(had && self.is_here);
            for cell in info.fields.clone().filter_map(|field| store.cell(record.slot, FieldId(field))) {
                let (def, column) = (&schema.info(cell.field).def, store.column(cell.field));
                let is_relative = record.relative == Some(component) && cell.field != info.presence();
                let space = if is_relative { self.parent.1 } else { 0 };
                let series = match self.find(cell.field) {
                    _ if def.ty == Type::Trigger => continue,
                    Ok(index) => &mut self.series[index],
                    Err(index) => {
                        self.series.insert(index, Series::new(cell.field, tick, space, column.stored(cell.row)));
                        continue;
                    }
                };
                let moves = def.interpolation.moves();
                let is_teleport = moves && column.forced(cell.row) == Some(store.now);
                let may_differ = record.baseline.is_none() || column.changed(cell.row) >= store.now;
                let differs = may_differ && !column.holds(cell.row, &series.newest().value);
                if differs || is_teleport || is_afresh || space != series.newest().space {
                    series.push(ticks, space, is_teleport || is_afresh, column.stored(cell.row));
                }
                news.is_teleport |= is_teleport && !is_afresh;
                news.has_moved |= moves && differs && !is_afresh;
            }
        }
        news
    }
}
