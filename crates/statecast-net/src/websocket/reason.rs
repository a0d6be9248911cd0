//! Puts the end of a WebSocket into the game's words, and back.

use std::io::{self, ErrorKind};

use statecast::DisconnectReason;
use statecast::limits::MAX_DATAGRAM;
use tungstenite::Error;
use tungstenite::error::ProtocolError;
use tungstenite::protocol::CloseFrame;

/// A close's code is this plus the reason's. RFC 6455 leaves the codes from here on to applications.
const FIRST_CODE: u16 = 4000;
/// The longest text that a close holds.
const CLOSE_TEXT: usize = 123;

/// The words for an error that is the peer's fault. Any other is passed on.
pub(super) fn violation(error: Error) -> Result<String, Error> {
    match error {
        Error::Capacity(_) => Ok(format!("a WebSocket message is longer than {MAX_DATAGRAM} bytes")),
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => {
            Err(io::Error::from(ErrorKind::UnexpectedEof).into())
        }
        Error::Protocol(error) => Ok(format!("a WebSocket frame is not valid: {error}")),
        Error::Utf8(_) => Ok("a WebSocket frame's text is not UTF-8".into()),
        other => Err(other),
    }
}

pub(super) fn of_close(close: Option<CloseFrame>) -> DisconnectReason {
    let ours = close.and_then(|CloseFrame { code, reason }| {
        let code = u8::try_from(u16::from(code).checked_sub(FIRST_CODE)?).ok()?;
        Some(DisconnectReason::from_parts(code, reason.as_bytes()))
    });
    ours.unwrap_or_else(|| DisconnectReason::Transport("the browser closed the connection".into()))
}

pub(super) fn to_close(reason: &DisconnectReason) -> CloseFrame {
    let (code, text) = reason.to_parts();
    let text = &text[..text.floor_char_boundary(CLOSE_TEXT)];
    CloseFrame { code: (FIRST_CODE + u16::from(code)).into(), reason: text.into() }
}
