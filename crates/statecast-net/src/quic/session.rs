//! WebTransport: the little HTTP/3 that a browser needs before it exchanges datagrams.
//!
//! A connection has one session, which lives on its first stream. The browser's other streams are never read: the
//! settings that we send leave nothing to learn from them, and QUIC's flow control bounds what they hold.

use bytes::Bytes;
use quinn_proto::{Connection, Dir, ReadError, Side, StreamId};
use statecast::DisconnectReason;
use web_transport_proto::{
    Capsule, CapsuleError, ConnectRequest, ConnectResponse, Frame, Setting, Settings, StreamUni, VarInt,
};

use crate::{CertificateHash, limits};

pub(super) const PROTOCOL: &[u8] = b"h3";
/// HTTP/3's code for a close that is no error.
pub(super) const NO_ERROR: u32 = 0x100;
/// The number of the session's stream, which begins each of its datagrams and streams.
const SESSION: u8 = 0;
/// The newer drafts' setting for the number of sessions, which Safari demands.
const MAX_SESSIONS: Setting = Setting(VarInt::from_u32(0x14e9_cd29));

/// What the browser has said.
pub(super) enum Said {
    /// It asks for a session, for a page of this origin.
    Request(Option<Vec<u8>>),
    Closed(DisconnectReason),
}

#[derive(Default)]
pub(super) struct Session {
    is_requested: bool,
    is_closed: bool,
    /// The start of a frame, and of a capsule, whose rest has not come.
    frames: Vec<u8>,
    capsules: Vec<u8>,
}

fn stream() -> StreamId {
    StreamId::new(Side::Client, Dir::Bi, SESSION.into())
}

impl Session {
    /// Offers WebTransport. A peer that has no room for the offer never asks, and its handshake times out.
    pub(super) fn start(quic: &mut Connection) -> Session {
        let (mut settings, mut bytes) = (Settings::default(), Vec::new());
        settings.enable_webtransport(1);
        settings.insert(MAX_SESSIONS, VarInt::from_u32(1));
        settings.encode(&mut bytes);
        if let Some(control) = quic.streams().open(Dir::Uni) {
            write(quic, control, &bytes);
        }
        Session::default()
    }

    /// The next thing that the browser has said. `Closed` is the last.
    pub(super) fn poll(&mut self, quic: &mut Connection) -> Option<Said> {
        let said = if self.is_closed { None } else { self.read(quic) };
        self.is_closed |= matches!(said, Some(Said::Closed(_)));
        said
    }

    fn read(&mut self, quic: &mut Connection) -> Option<Said> {
        loop {
            let room = match self.parse() {
                Ok(None) => self.room(),
                Ok(said) => return said,
                Err(problem) => Err(problem),
            };
            let room = match room {
                Ok(room) => room,
                Err(problem) => return Some(Said::Closed(DisconnectReason::Protocol(problem))),
            };
            // Until a stream is accepted, quinn does not count it as open.
            quic.streams().accept(Dir::Bi);
            let mut stream = quic.recv_stream(stream());
            let mut chunks = stream.read(true).ok()?;
            let chunk = chunks.next(room);
            // The link takes a turn at the socket after every packet in any case.
            _ = chunks.finalize();
            match chunk {
                Ok(Some(chunk)) => self.frames.extend_from_slice(&chunk.bytes),
                Err(ReadError::Blocked) => return None,
                Ok(None) | Err(ReadError::Reset(_)) => return Some(Said::Closed(gone())),
            }
        }
    }

    /// How many more bytes may be taken, once all that is whole has been parsed.
    fn room(&self) -> Result<usize, String> {
        match limits::MAX_BROWSER_REQUEST.saturating_sub(self.frames.len() + self.capsules.len()) {
            0 => Err(format!("an HTTP/3 frame is longer than {} bytes", limits::MAX_BROWSER_REQUEST)),
            room => Ok(room),
        }
    }

    fn parse(&mut self) -> Result<Option<Said>, String> {
        let (mut rest, mut said) = (&self.frames[..], None);
        while said.is_none()
            && let Some((kind, payload, after)) = split_frame(rest)
        {
            if kind == Frame::HEADERS && !self.is_requested {
                let request = ConnectRequest::decode(&mut rest)
                    .map_err(|error| format!("the request is not one for WebTransport: {error}"))?;
                self.is_requested = true;
                said = Some(Said::Request(request.headers.get("origin").map(|origin| origin.as_bytes().to_vec())));
            } else if kind == Frame::DATA && self.is_requested {
                self.capsules.extend_from_slice(payload);
            }
            rest = after;
        }
        self.frames.drain(..self.frames.len() - rest.len());
        if said.is_some() { Ok(said) } else { self.parse_capsules() }
    }

    fn parse_capsules(&mut self) -> Result<Option<Said>, String> {
        let mut rest = &self.capsules[..];
        loop {
            let mut after = rest;
            match Capsule::decode(&mut after) {
                Ok(Capsule::CloseWebTransportSession { code: 0, .. }) => return Ok(Some(Said::Closed(gone()))),
                Ok(Capsule::CloseWebTransportSession { code, reason }) => {
                    let reason = DisconnectReason::from_parts(u8::try_from(code).unwrap_or(0), reason.as_bytes());
                    return Ok(Some(Said::Closed(reason)));
                }
                Ok(_) => rest = after,
                Err(CapsuleError::UnexpectedEnd | CapsuleError::VarInt(_)) => break,
                Err(error) => return Err(format!("a WebTransport capsule is unreadable: {error}")),
            }
        }
        self.capsules.drain(..self.capsules.len() - rest.len());
        Ok(None)
    }
}

/// Reads what a browser might send on its session's stream, piece by piece. It is for fuzzing, and not part of the API.
pub fn read_session_stream<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Result<bool, String> {
    let mut session = Session::default();
    for mut piece in pieces {
        while !piece.is_empty() {
            let taken = piece.split_off(..session.room()?.min(piece.len())).unwrap_or_default();
            session.frames.extend_from_slice(taken);
            while let Some(said) = session.parse()? {
                if let Said::Closed(_) = said {
                    return Ok(session.is_requested);
                }
            }
        }
    }
    Ok(session.is_requested)
}

/// Why a session ended whose page gave no reason, as when it is reloaded.
pub(super) fn gone() -> DisconnectReason {
    DisconnectReason::Transport("the browser closed the connection".into())
}

/// A whole frame's kind and payload, and what follows it.
fn split_frame(mut bytes: &[u8]) -> Option<(Frame, &[u8], &[u8])> {
    let kind = Frame::decode(&mut bytes).ok()?;
    let length = usize::try_from(VarInt::decode(&mut bytes).ok()?.into_inner()).ok()?;
    bytes.split_at_checked(length).map(|(payload, rest)| (kind, payload, rest))
}

/// Grants the request. A refusal does so too, and then closes: a page is never shown an HTTP status.
pub(super) fn accept(quic: &mut Connection) {
    let mut bytes = Vec::new();
    if ConnectResponse::OK.encode(&mut bytes).is_ok() {
        write(quic, stream(), &bytes);
    }
}

/// Tells the page which hashes to dial with from now on.
pub(super) fn announce(quic: &mut Connection, hashes: &[CertificateHash]) {
    let mut bytes = Vec::new();
    StreamUni::WEBTRANSPORT.encode(&mut bytes);
    bytes.push(SESSION);
    bytes.extend(hashes.iter().map(CertificateHash::to_string).collect::<Vec<_>>().join(",").bytes());
    if let Some(stream) = quic.streams().open(Dir::Uni) {
        write(quic, stream, &bytes);
        quic.send_stream(stream).finish().ok();
    }
}

pub(super) fn close(quic: &mut Connection, reason: &DisconnectReason) {
    let (code, text) = reason.to_parts();
    let (mut capsule, mut bytes) = (Vec::new(), Vec::new());
    Capsule::CloseWebTransportSession { code: code.into(), reason: text.into() }.encode(&mut capsule);
    Frame::DATA.encode(&mut bytes);
    VarInt::from_u32(capsule.len() as u32).encode(&mut bytes);
    bytes.append(&mut capsule);
    write(quic, stream(), &bytes);
    quic.send_stream(stream()).finish().ok();
}

/// All that we ever write to a stream is a few hundred bytes, so a peer that has no room for it does not want it.
fn write(quic: &mut Connection, stream: StreamId, bytes: &[u8]) {
    if quic.send_stream(stream).write(bytes) != Ok(bytes.len()) {
        tracing::debug!(remote = %quic.remote_address(), %stream, "the browser does not take a write");
    }
}

/// The bytes that [`wrap`] adds.
pub(super) const OVERHEAD: usize = 1;

pub(super) fn wrap(datagram: &[u8]) -> Bytes {
    [&[SESSION], datagram].concat().into()
}

/// `None` if it is not the session's.
pub(super) fn unwrap(mut datagram: &[u8]) -> Option<&[u8]> {
    (VarInt::decode(&mut datagram).ok()?.into_inner() == u64::from(SESSION)).then_some(datagram)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c9_a_frame_of_a_browsers_request_has_16_kibibytes() {
        let read = |len: usize| {
            // A kind that HTTP/3 reserves, and a length of two bytes.
            let mut frame = [&[0x21][..], &(0x4000 | (len - 3) as u16).to_be_bytes()].concat();
            frame.resize(len, 0);
            read_session_stream(frame.chunks(1000))
        };
        assert_eq!(read(16 << 10), Ok(false));
        assert_eq!(read((16 << 10) + 1), Err("an HTTP/3 frame is longer than 16384 bytes".into()));
    }
}
