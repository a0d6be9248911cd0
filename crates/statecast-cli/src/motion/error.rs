/// Why a text is not a motion trace. Lines and columns count from 1, as in an editor or a spreadsheet.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum MotionError {
    #[error("it is empty; a trace has a header such as tick,entity,x,y,z,yaw and a row for each entity on each tick")]
    Empty,
    #[error("line {line}: {cause}")]
    Line { line: usize, cause: String },
    #[error("line {line}, column {column} ({name}): {cause}")]
    Cell { line: usize, column: usize, name: &'static str, cause: String },
}

/// A piece of the file, cut short and quoted so that it is safe to print.
pub(super) fn quote(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let shown = &text[..text.floor_char_boundary(80)];
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

/// The line of the first thing at or after `offset`. The CSV reader's own count misses blank lines and lone CRs.
pub(super) fn line_at(text: &[u8], offset: usize) -> usize {
    let start = offset + text[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    let ends_line = |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    1 + (0..start).filter(ends_line).count()
}
