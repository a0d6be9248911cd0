//! Plain-text tables.

use std::{array, iter};

/// The first `text_columns` are aligned left, and the rest right.
pub fn table<const N: usize>(
    header: [&str; N],
    text_columns: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = iter::once(header.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; N] =
        array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).fold(0, usize::max));
    let line = |row: &[String; N]| {
        let cells: [String; N] = array::from_fn(|column| {
            let (cell, width) = (&row[column], widths[column]);
            if column < text_columns { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        });
        cells.join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}

/// At least three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = if value == 0.0 { 0 } else { (2.0 - value.abs().log10().floor()).max(0.0) as usize };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_at_any_size() {
        assert_eq!([0.0, 0.004_321, 1.0, 41.26, 7_312.4].map(figure), ["0", "0.00432", "1.00", "41.3", "7312"]);
    }

    #[test]
    fn text_goes_left_and_numbers_right() {
        let rows = [["a", "1"], ["longer", "100"]].map(|row| row.map(str::to_owned));
        assert_eq!(table(["name", "n"], 1, rows.into_iter()), "name      n\na         1\nlonger  100\n");
    }
}
