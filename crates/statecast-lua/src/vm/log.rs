//! What mods have to say, until the game reads it.

use std::collections::{HashMap, VecDeque};

/// The bytes that may wait to be read, counting each line as 64 more.
const MOST_BYTES: usize = 16 << 20;
/// A longer line is cut.
const LONGEST: usize = 64 << 10;
const MOST_COUNTED: usize = 1024;

/// Something that a mod has said. The text is the mod's, and may hold a player's: escape it for a log or a page.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// A `print`.
    Print(String),
    /// Something was dropped or stayed local, and the script went on.
    Warning(String),
    /// A file or a callback failed, and the others go on. It starts with the mod, file and line where there is one.
    Error(String),
}

impl Output {
    /// Its text.
    pub fn text(&self) -> &str {
        let (Output::Print(text) | Output::Warning(text) | Output::Error(text)) = self;
        text
    }
}

#[derive(Default)]
pub(super) struct Log {
    lines: VecDeque<Output>,
    bytes: usize,
    /// Prints that found no room.
    dropped: u64,
    /// How often each warning and error has come.
    counts: HashMap<String, u64>,
}

impl Log {
    pub(super) fn print(&mut self, text: String) {
        if self.bytes < MOST_BYTES { self.push(Output::Print(cut(text))) } else { self.dropped += 1 }
    }

    /// One that comes on every tick is told the first time, the tenth, the hundredth and so on.
    pub(super) fn complain(&mut self, sort: fn(String) -> Output, text: String) {
        let text = cut(text);
        if self.counts.len() == MOST_COUNTED && !self.counts.contains_key(&text) {
            self.counts.clear();
        }
        let count = self.counts.entry(text.clone()).or_default();
        *count += 1;
        match *count {
            _ if self.bytes >= 2 * MOST_BYTES => self.dropped += 1,
            1 => self.push(sort(text)),
            count if count == 10u64.pow(count.ilog10()) => self.push(sort(format!("{text} ({count} times so far)"))),
            _ => {}
        }
    }

    fn push(&mut self, line: Output) {
        self.bytes += line.text().len() + 64;
        self.lines.push_back(line);
    }

    pub(super) fn poll(&mut self) -> Option<Output> {
        let Some(line) = self.lines.pop_front() else {
            let dropped = Some(std::mem::take(&mut self.dropped)).filter(|dropped| *dropped > 0)?;
            return Some(Output::Warning(format!("{dropped} lines were dropped, since too much was printed at once")));
        };
        self.bytes -= line.text().len() + 64;
        Some(line)
    }
}

fn cut(mut text: String) -> String {
    if text.len() > LONGEST {
        text = format!("{}…", &text[..text.floor_char_boundary(LONGEST)]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_are_kept_until_16_mebibytes_are_unread_and_complaints_until_32() {
        let line = |number: usize, size: usize| format!("{number:0width$}", width = size - 64);
        for (room, kept) in [(1, 257), (0, 256)] {
            let (mut prints, mut errors) = (Log::default(), Log::default());
            let size = |number| if number == 0 { (64 << 10) - room } else { 64 << 10 };
            (0..600).for_each(|number| prints.print(line(number, size(number))));
            (0..600).for_each(|number| errors.complain(Output::Error, line(number, size(number))));
            assert_eq!([prints.lines.len(), errors.lines.len()], [kept, 256 + kept]);
            assert_eq!([prints.dropped, errors.dropped], [600 - kept as u64, 344 - kept as u64]);
        }
    }
}
