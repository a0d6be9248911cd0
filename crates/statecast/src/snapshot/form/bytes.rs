//! The form's smallest parts: bytes, numbers, text and ids.

use crate::base::limits::MAX_NAME;
use crate::base::{EntityId, Error, ErrorKind, Name};

/// The most items that room is made for before they are read. A list that never has to grow wastes no memory, and lies
/// next to the one before it, which a large world's many passes are much the quicker for.
const AHEAD: u64 = 32;

#[cold]
pub(super) fn invalid(text: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, text)
}

#[derive(Debug, Default)]
pub(super) struct Output(pub(super) Vec<u8>);

impl Output {
    pub(super) fn byte(&mut self, byte: u8) -> &mut Output {
        self.0.push(byte);
        self
    }

    /// The first flag is the lowest bit.
    pub(super) fn flags<const N: usize>(&mut self, flags: [bool; N]) -> &mut Output {
        self.byte(flags.iter().rev().fold(0, |byte, flag| byte << 1 | u8::from(*flag)))
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) -> &mut Output {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Seven bits to a byte, lowest first, with the top bit set on all but the last.
    pub(super) fn uint(&mut self, number: impl Into<u128>) -> &mut Output {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.byte(rest as u8)
    }

    pub(super) fn count(&mut self, count: usize) -> &mut Output {
        self.uint(count as u64)
    }

    /// 0, -1, 1, -2 are written as 0, 1, 2, 3.
    pub(super) fn int(&mut self, number: impl Into<i128>) -> &mut Output {
        let number = number.into();
        self.uint((number << 1 ^ number >> 127) as u128)
    }

    pub(super) fn float(&mut self, number: f64) -> &mut Output {
        self.raw(&number.to_le_bytes())
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> &mut Output {
        self.count(bytes.len()).raw(bytes)
    }

    pub(super) fn text(&mut self, text: &str) -> &mut Output {
        self.bytes(text.as_bytes())
    }

    pub(super) fn entity(&mut self, entity: EntityId) -> &mut Output {
        self.uint(entity.origin()).uint(entity.counter())
    }

    /// The place of `item` in a table of all that it can be.
    pub(super) fn choice<T: PartialEq + std::fmt::Debug>(&mut self, table: &[T], item: &T) -> Result<(), Error> {
        let index = table.iter().position(|entry| entry == item);
        self.count(index.ok_or_else(|| invalid(format_args!("{item:?} has no portable form")))?);
        Ok(())
    }
}

/// Everything that is read takes at least a byte, and little is allocated ahead of it, so a forged count costs little.
#[derive(Debug)]
pub(super) struct Input<'a> {
    rest: &'a [u8],
    /// How many more parts of values and types may be made.
    pub(super) parts: usize,
}

impl<'a> Input<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Input<'a> {
        Input { rest: bytes, parts: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn spend_part(&mut self) -> Result<(), Error> {
        self.parts = self.parts.checked_sub(1).ok_or_else(|| invalid("a value or a schema has too many parts"))?;
        Ok(())
    }

    pub(super) fn raw<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(|| invalid("the bytes end too soon"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    pub(super) fn byte(&mut self) -> Result<u8, Error> {
        self.raw().map(|[byte]| byte)
    }

    pub(super) fn flags<const N: usize>(&mut self) -> Result<[bool; N], Error> {
        match self.byte()? {
            byte if byte >> N == 0 => Ok(std::array::from_fn(|bit| byte >> bit & 1 != 0)),
            _ => Err(invalid("an unknown flag is set")),
        }
    }

    pub(super) fn flag(&mut self) -> Result<bool, Error> {
        self.flags().map(|[flag]| flag)
    }

    pub(super) fn uint<T: TryFrom<u128>>(&mut self) -> Result<T, Error> {
        let mut number = 0;
        for shift in (0..70).step_by(7) {
            let byte = self.byte()?;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number.try_into().map_err(|_| invalid("a number is too large"));
            }
        }
        Err(invalid("a number is too long"))
    }

    pub(super) fn int<T: TryFrom<i128>>(&mut self) -> Result<T, Error> {
        let folded: i128 = self.uint()?;
        (folded >> 1 ^ -(folded & 1)).try_into().map_err(|_| invalid("a number is too large"))
    }

    pub(super) fn float(&mut self) -> Result<f64, Error> {
        self.raw().map(f64::from_le_bytes)
    }

    pub(super) fn bytes(&mut self) -> Result<&'a [u8], Error> {
        let len = self.uint()?;
        self.rest.split_off(..len).ok_or_else(|| invalid("a length runs past the end"))
    }

    pub(super) fn text(&mut self) -> Result<&'a str, Error> {
        std::str::from_utf8(self.bytes()?).map_err(|_| invalid("a string is not UTF-8"))
    }

    pub(super) fn name(&mut self) -> Result<Name, Error> {
        Some(self.text()?).filter(|text| text.len() <= MAX_NAME).map(Name::from).ok_or_else(|| invalid("a long name"))
    }

    pub(super) fn entity(&mut self) -> Result<EntityId, Error> {
        match (self.uint()?, self.uint()?) {
            (origin @ ..=EntityId::MAX_ORIGIN, counter @ ..=EntityId::MAX_COUNTER) => {
                Ok(EntityId::new(origin, counter))
            }
            _ => Err(invalid("an entity's id has more than 64 bits")),
        }
    }

    pub(super) fn choice<'t, T>(&mut self, table: &'t [T], what: &str) -> Result<&'t T, Error> {
        table.get(self.uint::<usize>()?).ok_or_else(|| invalid(format_args!("an unknown {what}")))
    }

    /// A count, and that many.
    pub(super) fn many<T>(&mut self, mut one: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let count: u64 = self.uint()?;
        let mut all = Vec::with_capacity(count.min(AHEAD) as usize);
        for _ in 0..count {
            all.push(one(self)?);
        }
        Ok(all)
    }

    /// Reads one if `flag` says that it is there.
    pub(super) fn maybe<T>(
        &mut self,
        flag: bool,
        one: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        flag.then(|| one(self)).transpose()
    }
}
