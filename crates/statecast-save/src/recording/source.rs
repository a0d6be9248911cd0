//! Reads a file's records, and checks them.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use super::format::{self, Header, PROLOGUE, damaged};
use crate::Error;

trait File: Read + Seek + Send {}

impl<T: Read + Seek + Send> File for T {}

pub(super) struct Source {
    file: BufReader<Box<dyn File>>,
    /// Where the next read starts, unless one has failed.
    position: Option<u64>,
    /// As it was when it was opened. A recorder may still be adding to it.
    pub(super) len: u64,
}

impl Source {
    pub(super) fn open(mut file: impl Read + Seek + Send + 'static) -> Result<Source, Error> {
        let len = file.seek(SeekFrom::End(0))?;
        let mut source = Source { file: BufReader::with_capacity(1 << 16, Box::new(file)), position: None, len };
        let mut prologue = Vec::new();
        source.read(0, len.min(PROLOGUE as u64), |bytes| prologue.extend_from_slice(bytes))?;
        format::check_prologue(&prologue).map(|()| source)
    }

    fn read(&mut self, offset: u64, len: u64, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        match self.position.take() {
            Some(position) => self.file.seek_relative(offset.wrapping_sub(position) as i64)?,
            None => _ = self.file.seek(SeekFrom::Start(offset))?,
        }
        let mut part = self.file.by_ref().take(len);
        while part.limit() > 0 {
            let bytes = part.fill_buf()?;
            if bytes.is_empty() {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it has become shorter since it was opened"));
            }
            take(bytes);
            let count = bytes.len();
            part.consume(count);
        }
        self.position = Some(offset + len);
        Ok(())
    }

    fn array<const N: usize>(&mut self, offset: u64) -> io::Result<[u8; N]> {
        let (mut array, mut filled) = ([0; N], 0);
        self.read(offset, N as u64, |bytes| {
            array[filled..][..bytes.len()].copy_from_slice(bytes);
            filled += bytes.len();
        })?;
        Ok(array)
    }

    /// The header of the record at `offset`, or `None` if the file ends before that record does.
    pub(super) fn header(&mut self, offset: u64) -> Result<Option<Header>, Error> {
        if self.len.saturating_sub(offset) < Header::SIZE as u64 {
            return Ok(None);
        }
        Ok(Some(Header::read(offset, self.array(offset)?)?).filter(|header| header.end() <= self.len))
    }

    /// Checks a record's body, which `take` is given piece by piece.
    pub(super) fn check(&mut self, header: Header, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        let mut hasher = format::hasher(header.offset);
        self.read(header.offset + Header::SIZE as u64, header.len.into(), |bytes| {
            hasher.update(bytes);
            take(bytes);
        })?;
        if self.array(header.end() - 4)? != hasher.finalize().to_le_bytes() {
            return Err(damaged(header.offset, "a record does not match its checksum"));
        }
        Ok(())
    }

    pub(super) fn body(&mut self, header: Header) -> Result<Vec<u8>, Error> {
        let mut body = Vec::with_capacity(header.len as usize);
        self.check(header, |bytes| body.extend_from_slice(bytes)).map(|()| body)
    }
}
