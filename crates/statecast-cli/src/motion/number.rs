//! Reads the numbers in a trace's cells. An error is the cause, without the place.

use super::error::quote;

/// The largest coordinate or yaw, either side of zero. 10,000 km holds any map grid.
const MAX_VALUE: f64 = 1e7;

/// Reads one file's decimals, which may use points or commas but not both: beside `1.5`, `1,234` could be a thousand.
#[derive(Debug, Default)]
pub(super) struct Decimals {
    /// The mark first seen, and the quoted cell that had it.
    first: Option<(u8, String)>,
}

impl Decimals {
    pub(super) fn read(&mut self, cell: &[u8]) -> Result<f64, String> {
        let value: f64 =
            normalise(cell).parse().map_err(|_| format!("{} is not a number such as -12.5", quote(cell)))?;
        if !value.is_finite() {
            return Err(format!("{} is not a finite number; correct it or remove the row", quote(cell)));
        }
        if value.abs() > MAX_VALUE {
            return Err(format!("{} is out of range; the limit is {MAX_VALUE} either side of zero", quote(cell)));
        }
        if let Some(&mark) = cell.iter().find(|byte| matches!(byte, b'.' | b',')) {
            let (first, example) = self.first.get_or_insert_with(|| (mark, quote(cell)));
            if mark != *first {
                return Err(format!(
                    "{} has another decimal mark than {example} before it; use one mark, and no thousands separator",
                    quote(cell)
                ));
            }
        }
        Ok(value)
    }
}

/// A whole number, which a spreadsheet or an array library may have saved as `12.0` or `1.2e1`.
pub(super) fn tick(cell: &[u8]) -> Result<i64, String> {
    /// From here on, a float no longer tells neighbouring whole numbers apart.
    const EXACT: f64 = (1u64 << 53) as f64;
    let text = normalise(cell);
    text.parse().or_else(|_| match text.parse::<f64>() {
        Ok(value) if value.fract() == 0.0 && value.abs() < EXACT => Ok(value as i64),
        Ok(value) if value.fract() == 0.0 => Err(format!("{} is out of range; count ticks from 0", quote(cell))),
        _ => Err(format!("{} is not a whole number; ticks count a game's steps, as in 0, 1, 2", quote(cell))),
    })
}

fn normalise(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim().replace(',', ".").replace('\u{2212}', "-")
}
