//! Finds the header, and through it the separator and the columns.

use super::error::{MotionError, line_at, quote};

/// How many lines of title may come before the header, blank ones aside.
const MAX_TITLE_LINES: usize = 100;
const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Tick,
    Entity,
    X,
    Y,
    Z,
    Yaw,
}

impl Column {
    const ALL: [Column; 6] = [Column::Tick, Column::Entity, Column::X, Column::Y, Column::Z, Column::Yaw];
    const REQUIRED: [Column; 4] = [Column::Tick, Column::Entity, Column::X, Column::Y];

    pub(super) fn name(self) -> &'static str {
        ["tick", "entity", "x", "y", "z", "yaw"][self as usize]
    }

    fn named(cell: &[u8]) -> Option<Column> {
        let name = String::from_utf8_lossy(cell);
        let name = name.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '#');
        Column::ALL.into_iter().find(|column| column.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug)]
pub(super) struct Header {
    pub(super) separator: u8,
    /// Where its line starts and ends in the text.
    pub(super) start: usize,
    pub(super) end: usize,
    /// What each of its cells names, if anything.
    pub(super) cells: Vec<Option<Column>>,
}

impl Header {
    /// The first line that names every required column.
    pub(super) fn find(text: &[u8]) -> Result<Header, MotionError> {
        let mut offset = 0;
        let lines = text.split(|byte| matches!(byte, b'\r' | b'\n')).map(|line| {
            let start = offset;
            offset += line.len() + 1;
            (start, line)
        });
        // Each line is read alone, so that a stray quote in a title cannot swallow the header.
        let candidates = lines.filter(|(_, line)| !line.trim_ascii().is_empty()).take(MAX_TITLE_LINES + 1).flat_map(
            |(start, line)| {
                SEPARATORS.map(|separator| {
                    let names = csv_reader(line, separator).into_byte_records().flatten().next().unwrap_or_default();
                    let cells = names.iter().map(Column::named).collect();
                    Header { separator, start, end: start + line.len(), cells }
                })
            },
        );
        let header = candidates.min_by_key(|header| header.missing().len()).ok_or(MotionError::Empty)?;
        header.validate(text)?;
        Ok(header)
    }

    pub(super) fn index(&self, column: Column) -> Option<usize> {
        self.cells.iter().position(|&cell| cell == Some(column))
    }

    fn missing(&self) -> Vec<&'static str> {
        Column::REQUIRED.into_iter().filter(|&column| self.index(column).is_none()).map(Column::name).collect()
    }

    fn validate(&self, text: &[u8]) -> Result<(), MotionError> {
        let line = line_at(text, self.start);
        let missing = self.missing();
        if !missing.is_empty() {
            let cause = format!(
                "no column is named {} in {}; the header must name tick, entity, x and y, with commas, semicolons or \
                 tabs between them",
                missing.join(" or "),
                quote(&text[self.start..self.end]),
            );
            return Err(MotionError::Line { line, cause });
        }
        for column in Column::ALL {
            let mut places = (1..).zip(&self.cells).filter(|&(_, &cell)| cell == Some(column));
            if let (Some((first, _)), Some((second, _))) = (places.next(), places.next()) {
                let cause = format!("column {first} has the same name; rename one of them");
                return Err(MotionError::Cell { line, column: second, name: column.name(), cause });
            }
        }
        Ok(())
    }
}

pub(super) fn csv_reader(text: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}
