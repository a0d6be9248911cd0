//! Reads a trace's rows, and puts them in order.

use std::collections::HashMap;
use std::f64::consts::TAU;

use csv::ByteRecord;

use super::error::{MotionError, line_at, quote};
use super::header::{Column, Header, csv_reader};
use super::number::{self, Decimals};
use super::{Motion, Row};

/// The most empty ticks in a row. Each is replayed, and a longer gap is a typing error or a timestamp.
const MAX_GAP: u64 = 100_000;
const MISSING: &str = "the value is missing; fill it in or remove the row";

pub(crate) fn parse(text: &[u8]) -> Result<Motion, MotionError> {
    let header = Header::find(text)?;
    let body = header.end;
    let mut records = csv_reader(&text[body..], header.separator);
    let mut reader = Reader {
        text,
        header,
        decimals: Decimals::default(),
        ids: HashMap::new(),
        entries: Vec::new(),
        absent: Vec::new(),
    };
    let mut record = ByteRecord::new();
    loop {
        let offset = body + records.position().byte() as usize;
        match records.read_byte_record(&mut record) {
            Ok(true) => reader.read(&record, offset)?,
            Ok(false) => return reader.finish(),
            Err(error) => return Err(reader.line_error(offset, error.to_string())),
        }
    }
}

struct Reader<'a> {
    text: &'a [u8],
    header: Header,
    decimals: Decimals,
    /// Each id's number, in the order first read.
    ids: HashMap<Vec<u8>, usize>,
    entries: Vec<Entry>,
    /// The optional columns that have had no value.
    absent: Vec<Column>,
}

/// A row as the file has it.
struct Entry {
    tick: i64,
    entity: usize,
    position: [f64; 3],
    yaw: f64,
    /// Where it is in the text.
    offset: usize,
}

impl Reader<'_> {
    fn read(&mut self, record: &ByteRecord, offset: usize) -> Result<(), MotionError> {
        if record.iter().all(|cell| cell.trim_ascii().is_empty()) {
            return Ok(());
        }
        self.check_shape(record, offset)?;
        let tick = self.required(record, Column::Tick, offset)?;
        let tick = number::tick(tick).map_err(|cause| self.cell_error(offset, Column::Tick, cause))?;
        let id = self.required(record, Column::Entity, offset)?;
        let next = self.ids.len();
        let entity = self.ids.get(id).copied().unwrap_or_else(|| *self.ids.entry(id.to_vec()).or_insert(next));

        let x = self.decimal(record, Column::X, offset)?;
        let y = self.decimal(record, Column::Y, offset)?;
        let z = self.optional(record, Column::Z, offset)?;
        let yaw = self.optional(record, Column::Yaw, offset)?;
        self.entries.push(Entry { tick, entity, position: [x, y, z], yaw, offset });
        Ok(())
    }

    fn decimal(&mut self, record: &ByteRecord, column: Column, offset: usize) -> Result<f64, MotionError> {
        let value = self.decimals.read(self.required(record, column, offset)?);
        value.map_err(|cause| self.cell_error(offset, column, cause))
    }

    /// An optional column is 0 if every row lacks it. The first row decides which is expected.
    fn optional(&mut self, record: &ByteRecord, column: Column, offset: usize) -> Result<f64, MotionError> {
        let empty = self.cell(record, column).is_empty();
        if empty && self.entries.is_empty() {
            self.absent.push(column);
        }
        match (self.absent.contains(&column), empty) {
            (true, true) => Ok(0.0),
            (true, false) => Err(self.cell_error(self.entries[0].offset, column, MISSING.into())),
            (false, _) => self.decimal(record, column, offset),
        }
    }

    /// Refuses the two slips that would otherwise shift columns or drop rows without a word.
    fn check_shape(&self, record: &ByteRecord, offset: usize) -> Result<(), MotionError> {
        let width = self.header.cells.len();
        let is_row = |line: &[u8]| line.iter().filter(|&&byte| byte == self.header.separator).count() + 1 >= width;
        for (column, cell) in (1..).zip(record) {
            let cause = if column > width && !cell.trim_ascii().is_empty() {
                format!("the header has only {width} columns; if this is a decimal comma, separate with semicolons")
            } else if cell.split(|byte| matches!(byte, b'\r' | b'\n')).skip(1).any(is_row) {
                "a quote opens here and swallows the rows below; close or remove it".into()
            } else {
                continue;
            };
            let name = self.header.cells.get(column - 1).copied().flatten().map_or("extra", Column::name);
            return Err(MotionError::Cell { line: line_at(self.text, offset), column, name, cause });
        }
        Ok(())
    }

    fn cell<'r>(&self, record: &'r ByteRecord, column: Column) -> &'r [u8] {
        self.header.index(column).and_then(|index| record.get(index)).unwrap_or_default().trim_ascii()
    }

    fn required<'r>(&self, record: &'r ByteRecord, column: Column, offset: usize) -> Result<&'r [u8], MotionError> {
        match self.cell(record, column) {
            [] => Err(self.cell_error(offset, column, MISSING.into())),
            cell => Ok(cell),
        }
    }

    fn finish(mut self) -> Result<Motion, MotionError> {
        // Entities are numbered by id, short ones first, so that the order of the rows changes nothing.
        let mut ids: Vec<(Vec<u8>, usize)> = self.ids.drain().collect();
        ids.sort_unstable_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        let mut rank = vec![0; ids.len()];
        for (sorted, (_, read)) in ids.iter().enumerate() {
            rank[*read] = sorted;
        }
        for entry in &mut self.entries {
            entry.entity = rank[entry.entity];
        }
        self.entries.sort_unstable_by_key(|entry| (entry.tick, entry.entity, entry.offset));
        let ids: Vec<Vec<u8>> = ids.into_iter().map(|(id, _)| id).collect();

        let Some(first_tick) = self.entries.first().map(|entry| entry.tick) else {
            return Err(self.line_error(self.header.start, "the header has no rows below it".into()));
        };
        for [before, entry] in self.entries.array_windows() {
            self.check_neighbours(before, entry, &ids)?;
        }
        let mut notes = self.notes();
        let count = self.entries.len();
        self.entries.dedup_by_key(|entry| (entry.tick, entry.entity));
        if self.entries.len() < count {
            notes.push(format!("rows that repeat another exactly are ignored: {}", count - self.entries.len()));
        }
        let rows = self.entries.into_iter().map(|Entry { tick, entity, position, yaw, .. }| Row {
            step: tick.abs_diff(first_tick),
            entity,
            position,
            yaw,
        });
        Ok(Motion { rows: rows.collect(), ids, first_tick, notes })
    }

    fn check_neighbours(&self, before: &Entry, entry: &Entry, ids: &[Vec<u8>]) -> Result<(), MotionError> {
        let same_place = (before.position, before.yaw) == (entry.position, entry.yaw);
        if (before.tick, before.entity) == (entry.tick, entry.entity) && !same_place {
            let (id, line) = (quote(&ids[entry.entity]), line_at(self.text, before.offset));
            let cause = format!("{id} has other values for tick {} on line {line}; keep one of the rows", entry.tick);
            return Err(self.cell_error(entry.offset, Column::Entity, cause));
        }
        if entry.tick.abs_diff(before.tick) > MAX_GAP + 1 {
            let cause = format!(
                "tick {} follows tick {} (line {}) after more than {MAX_GAP} empty ones; number ticks as a game's \
                 steps, or split the file",
                entry.tick,
                before.tick,
                line_at(self.text, before.offset),
            );
            return Err(self.cell_error(entry.offset, Column::Tick, cause));
        }
        Ok(())
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for column in &self.absent {
            notes.push(format!("no values in a column named {0}: {0} is 0 throughout", column.name()));
        }
        // The margin lets a rounded full turn pass.
        if let Some(entry) = self.entries.iter().find(|entry| entry.yaw.abs() > TAU + 0.1) {
            let line = line_at(self.text, entry.offset);
            notes.push(format!("line {line}: a yaw of {} is read as radians; convert it if it is degrees", entry.yaw));
        }
        let strides = self.entries.array_windows().map(|[a, b]| b.tick.abs_diff(a.tick)).filter(|&stride| stride > 0);
        if let Some(stride @ 2..) = strides.clone().min()
            && strides.count() > 1
        {
            notes.push(format!(
                "ticks are at least {stride} apart, so every entity lives for one tick at a time; if they are \
                 timestamps, number them 0, 1, 2"
            ));
        }
        notes
    }

    fn line_error(&self, offset: usize, cause: String) -> MotionError {
        MotionError::Line { line: line_at(self.text, offset), cause }
    }

    fn cell_error(&self, offset: usize, column: Column, cause: String) -> MotionError {
        let number = self.header.index(column).map_or(0, |index| index + 1);
        MotionError::Cell { line: line_at(self.text, offset), column: number, name: column.name(), cause }
    }
}
