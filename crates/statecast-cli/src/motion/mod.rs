//! Motion traces: where each entity of a game was on each tick.

mod error;
mod header;
mod number;
mod reader;
#[cfg(test)]
mod tests;

pub(crate) use reader::parse;

/// A whole trace. An entity exists on exactly the ticks where it has a row.
#[derive(Debug)]
pub(crate) struct Motion {
    /// Sorted by step and then entity, with no pair twice, and never empty.
    rows: Vec<Row>,
    /// Each entity's id as the file spells it.
    ids: Vec<Vec<u8>>,
    first_tick: i64,
    notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    /// Ticks since the trace's first.
    pub(crate) step: u64,
    /// An index into the trace's ids.
    pub(crate) entity: usize,
    /// In metres.
    pub(crate) position: [f64; 3],
    /// In radians.
    pub(crate) yaw: f64,
}

impl Motion {
    /// How many ticks it spans, empty ones included.
    pub(crate) fn steps(&self) -> u64 {
        self.rows.last().map_or(0, |row| row.step + 1)
    }

    /// The entities that exist on a step, in order.
    pub(crate) fn at(&self, step: u64) -> &[Row] {
        let rest = &self.rows[self.rows.partition_point(|row| row.step < step)..];
        &rest[..rest.partition_point(|row| row.step == step)]
    }

    pub(crate) fn row(&self, step: u64, entity: usize) -> Option<&Row> {
        let index = self.rows.binary_search_by_key(&(step, entity), |row| (row.step, row.entity)).ok()?;
        Some(&self.rows[index])
    }

    /// The file's own number for a step.
    pub(crate) fn tick(&self, step: u64) -> i128 {
        i128::from(self.first_tick) + i128::from(step)
    }

    /// The file's own id for an entity.
    pub(crate) fn id(&self, entity: usize) -> &[u8] {
        &self.ids[entity]
    }

    /// An entity and a step in the file's own terms, for a message.
    pub(crate) fn describe(&self, step: u64, entity: usize) -> String {
        format!("entity {} at tick {}", error::quote(self.id(entity)), self.tick(step))
    }

    /// What the reader assumed or doubts, for the user to check.
    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }
}
