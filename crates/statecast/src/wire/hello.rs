//! A client's first word, which it repeats until it is answered.

use super::header::{HELLO, VERSION};
use crate::base::limits::{MAX_CREDENTIALS, MAX_ROOM_CODE};
use crate::base::{ClientId, Credentials};
use crate::bits::{BitReader, BitWriter, Malformed};

/// The secret with which a client may take up its connection again.
#[derive(Clone, Copy)]
pub(crate) struct ResumeKey(pub(crate) [u8; 16]);

impl ResumeKey {
    /// It takes the same time wherever they differ.
    pub(crate) fn opens(&self, other: &ResumeKey) -> bool {
        std::hint::black_box(u128::from_le_bytes(self.0) ^ u128::from_le_bytes(other.0)) == 0
    }
}

impl std::fmt::Debug for ResumeKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ResumeKey(..)")
    }
}

/// The secret with which a client that follows its player is admitted to another server, once. It must be random.
#[derive(Clone, Copy, Eq)]
pub struct Ticket(pub [u8; 16]);

/// It takes the same time wherever they differ.
impl PartialEq for Ticket {
    fn eq(&self, other: &Ticket) -> bool {
        ResumeKey(self.0).opens(&ResumeKey(other.0))
    }
}

impl std::fmt::Debug for Ticket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Ticket(..)")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Hello {
    /// How many definitions the client already has, and their hash.
    pub(crate) definitions: u32,
    pub(crate) hash: u64,
    pub(crate) key: Option<ResumeKey>,
    /// Who it was, if it is not new.
    pub(crate) resumes: Option<ClientId>,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) room: String,
    pub(crate) credentials: Credentials,
}

impl Hello {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let w = &mut BitWriter::new();
        w.bits(HELLO.into(), 8);
        w.bits(VERSION.into(), 16);
        w.bits(self.definitions.into(), 32);
        w.bits(self.hash, 64);
        let [key, resumes, ticket] = [self.key.is_some(), self.resumes.is_some(), self.ticket.is_some()].map(u64::from);
        w.bits(key | resumes << 1 | ticket << 2, 8);
        self.key.iter().for_each(|key| w.bytes(&key.0));
        self.resumes.iter().for_each(|client| w.bits(client.0, 64));
        self.ticket.iter().for_each(|ticket| w.bytes(&ticket.0));
        w.bits(self.room.len() as u64, 8);
        w.bytes(self.room.as_bytes());
        w.bits(self.credentials.as_bytes().len() as u64, 16);
        w.bytes(self.credentials.as_bytes());
        w.to_bytes()
    }

    /// The inner error is the client's version, where that is not ours.
    pub(crate) fn read(bytes: &[u8]) -> Result<Result<Hello, u16>, Malformed> {
        let r = &mut BitReader::new(bytes);
        let version = r.bits(16)? as u16;
        if version != VERSION {
            return Ok(Err(version));
        }
        let (definitions, hash, has) = (r.bits(32)? as u32, r.bits(64)?, r.bits(8)?);
        let key = (has & 1 != 0).then(|| r.bytes(16)).transpose()?.and_then(|key| key.try_into().ok()).map(ResumeKey);
        let resumes = (has & 2 != 0).then(|| r.bits(64)).transpose()?.map(ClientId);
        let ticket = (has & 4 != 0).then(|| r.bytes(16)).transpose()?.and_then(|it| it.try_into().ok()).map(Ticket);
        let mut sized = |bits, limit, what| match r.bits(bits)? as usize {
            len if len > limit => Err(Malformed(what)),
            len => r.bytes(len),
        };
        let room = String::from_utf8(sized(8, MAX_ROOM_CODE, "a room code passes `MAX_ROOM_CODE`")?).ok();
        let room = room.filter(|room| !room.contains(char::is_control)).ok_or(Malformed("a room code is not text"))?;
        let credentials = Credentials(sized(16, MAX_CREDENTIALS, "credentials pass `MAX_CREDENTIALS`")?);
        Ok(Ok(Hello { definitions, hash, key, resumes, ticket, room, credentials }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c9_a_hello_with_too_long_a_room_code_or_credentials_is_refused() {
        let read = |room: usize, credentials: usize| {
            let hello =
                Hello { room: "x".repeat(room), credentials: Credentials(vec![1; credentials]), ..Hello::default() };
            Hello::read(&hello.to_bytes()[1..]).err()
        };
        assert_eq!(read(MAX_ROOM_CODE, MAX_CREDENTIALS), None);
        assert_eq!(read(MAX_ROOM_CODE + 1, 0), Some(Malformed("a room code passes `MAX_ROOM_CODE`")));
        assert_eq!(read(0, MAX_CREDENTIALS + 1), Some(Malformed("credentials pass `MAX_CREDENTIALS`")));
    }
}
