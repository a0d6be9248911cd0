//! Puts the end of a QUIC connection into the game's words.

use quinn_proto::{ConnectionError, TransportErrorCode};
use rustls::AlertDescription;
use statecast::DisconnectReason;

use super::session;

/// The most of a failure's words, some of them the peer's, that go into the log.
const LOGGED: usize = 400;

/// Why an open connection ended.
pub(super) fn of_loss(error: &ConnectionError) -> DisconnectReason {
    match error {
        ConnectionError::ApplicationClosed(close) if close.error_code == session::NO_ERROR.into() => session::gone(),
        ConnectionError::ApplicationClosed(close) => {
            DisconnectReason::from_parts(u8::try_from(close.error_code.into_inner()).unwrap_or(0), &close.reason)
        }
        ConnectionError::TimedOut => DisconnectReason::TimedOut,
        ConnectionError::Reset => transport("the other side has ended the connection, and its reason was lost"),
        _ => transport(&error.to_string()),
    }
}

/// Why a client's handshake with the server at `place` failed.
pub(super) fn of_handshake(error: &ConnectionError, place: &str) -> DisconnectReason {
    let is = |code, alert: AlertDescription| code == TransportErrorCode::crypto(alert.into());
    match error {
        ConnectionError::TransportError(error) if is(error.code, AlertDescription::AccessDenied) => {
            transport(&format!(
                "the server's certificate matches no hash in the join address. Get the current address of {place}"
            ))
        }
        ConnectionError::TransportError(error) if error.reason.starts_with("invalid peer certificate") => {
            transport(&format!(
                "the server's certificate is not trusted. If it is self-made, use the join address with its hash. \
                 {place}: {}",
                error.reason
            ))
        }
        ConnectionError::ConnectionClosed(close) if close.error_code == TransportErrorCode::CONNECTION_REFUSED => {
            DisconnectReason::Refused("the server takes no more connections now".into())
        }
        ConnectionError::ConnectionClosed(close) if is(close.error_code, AlertDescription::NoApplicationProtocol) => {
            transport(&format!("{place} is not a statecast server. Check the port"))
        }
        ConnectionError::ApplicationClosed(_) => of_loss(error),
        _ => transport(&format!("the handshake with {place} failed: {error}")),
    }
}

/// Why a handshake at the listener failed. A page is told nothing, so this is all that its developer has to go by.
pub(super) fn for_log(error: &ConnectionError) -> String {
    use AlertDescription::{AccessDenied, BadCertificate, CertificateExpired, CertificateUnknown, UnknownCA};
    let is_about_certificate = |code| {
        let alerts = [AccessDenied, BadCertificate, CertificateExpired, CertificateUnknown, UnknownCA];
        alerts.into_iter().any(|alert| code == TransportErrorCode::crypto(alert.into()))
    };
    let text = match error {
        ConnectionError::ConnectionClosed(close) if is_about_certificate(close.error_code) => format!(
            "the client did not accept the certificate. Its join address may be old or lack its hashes, or a browser's \
             clock may be more than a day off: {error}"
        ),
        _ => error.to_string(),
    };
    text[..text.floor_char_boundary(LOGGED)].into()
}

/// The text may quote a peer, so it is cut and cleaned like a peer's.
pub(super) fn transport(text: &str) -> DisconnectReason {
    let (code, _) = DisconnectReason::Transport(String::new()).to_parts();
    DisconnectReason::from_parts(code, text.as_bytes())
}
