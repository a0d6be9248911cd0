//! One pass over a file, which checks every record and notes where reading can start.

use statecast::Tick;

use super::format::{END, HEAD, Head, Header, KEY, PROLOGUE, TICK, damaged, empty};
use super::source::Source;
use crate::{Error, ErrorKind};

#[derive(Debug)]
pub(super) struct Index {
    pub(super) head: Head,
    /// The first tick's changes, which hold the whole world.
    pub(super) first: Header,
    pub(super) last_tick: Tick,
    /// In the order of their ticks.
    pub(super) keys: Vec<Header>,
    pub(super) is_cut_short: bool,
}

impl Index {
    pub(super) fn scan(source: &mut Source) -> Result<Index, Error> {
        let header = source.header(PROLOGUE as u64)?.ok_or_else(empty)?;
        let head = Head::read(&source.body(header)?).filter(|_| header.kind == HEAD);
        let head = head.ok_or_else(|| damaged(header.offset, "the first record is not a valid head"))?;
        let (mut first, mut last, mut keys, mut is_cut_short) = (None, None, Vec::new(), true);
        let mut offset = header.end();
        while is_cut_short && let Some(header) = source.header(offset)? {
            source.check(header, |_| {})?;
            match header.kind {
                TICK if last < Some(header.tick) => (first, last) = (first.or(Some(header)), Some(header.tick)),
                KEY if last == Some(header.tick) => keys.push(header),
                END if last <= Some(header.tick) => (last, is_cut_short) = (Some(header.tick), false),
                HEAD | TICK | KEY | END => return Err(damaged(offset, "a record is out of order")),
                b'a'..=b'z' => {}
                kind => {
                    let text = format_args!("its record of kind {kind} needs a newer version of statecast");
                    return Err(Error::new(ErrorKind::Newer, text));
                }
            }
            offset = header.end();
        }
        if !is_cut_short && offset < source.len {
            return Err(damaged(offset, "there are bytes after its end"));
        }
        let (first, last_tick) = first.zip(last).ok_or_else(empty)?;
        Ok(Index { head, first, last_tick, keys, is_cut_short })
    }
}
