//! The HTTP request that opens a WebSocket, and who may make one.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, SocketAddr};

use statecast::DisconnectReason;
use tungstenite::handshake::machine::TryParse;
use tungstenite::handshake::server::{Request, create_response, write_response};

use super::link::Context;
use super::stream::Stream;
use crate::listener::Rules;
use crate::{JoinRefusal, limits};

#[derive(Default)]
pub(super) struct Handshake {
    has_begun: bool,
    head: Vec<u8>,
}

/// How a whole request was answered.
pub(super) enum Answer {
    /// It is a WebSocket now. A refusal is made on that, since a page is never shown an HTTP status.
    Upgraded(Request),
    /// With an HTTP error, for this reason.
    Rejected(String),
}

impl Handshake {
    /// Reads what has come. The error is `WouldBlock` until the request is whole.
    pub(super) fn advance(&mut self, stream: &mut Stream, context: &Context) -> io::Result<Answer> {
        if !self.has_begun && stream.begins_with_tls()? {
            if context.rules.shown.is_self_made() {
                return Err(io::Error::other(
                    "wss:// needs a public certificate, or a proxy that has one: browsers take no hash for it",
                ));
            }
            stream.start_tls(context.tls.clone())?;
        }
        self.has_begun = true;
        let upgraded = self.read(stream)?.and_then(|request| {
            let response = create_response(&request).map_err(|error| error.to_string())?;
            Ok((request, response))
        });
        let mut bytes = Vec::new();
        let answer = match upgraded {
            Ok((request, response)) => {
                write_response(&mut bytes, &response).map_err(io::Error::other)?;
                Answer::Upgraded(request)
            }
            Err(problem) => {
                let body = format!("This is a statecast game server, which takes only WebSockets: {problem}\n");
                let head = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Type: text/plain; charset=utf-8";
                write!(bytes, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
                Answer::Rejected(problem)
            }
        };
        // A new socket has room for this much. `WouldBlock` must not pass for a request that is not whole yet.
        stream.write_all(&bytes).map_err(io::Error::other)?;
        Ok(answer)
    }

    fn read(&mut self, stream: &mut Stream) -> io::Result<Result<Request, String>> {
        let mut buffer = [0; 2048];
        loop {
            let room = buffer.len().min(limits::MAX_BROWSER_REQUEST - self.head.len());
            if room == 0 {
                return Ok(Err(format!("the request is longer than {} bytes", limits::MAX_BROWSER_REQUEST)));
            }
            let length = stream.read(&mut buffer[..room])?;
            if length == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.head.extend_from_slice(&buffer[..length]);
            // Parsed only at an empty line, so that a request which drips in is not parsed again for every byte.
            let fresh = &self.head[self.head.len().saturating_sub(length + 2)..];
            if !fresh.windows(2).any(|end| end == b"\n\n") && !fresh.windows(3).any(|end| end == b"\n\r\n") {
                continue;
            }
            return Ok(match Request::try_parse(&self.head) {
                Ok(Some((length, request))) if length == self.head.len() => Ok(request),
                Ok(_) => Err("there are stray bytes around the request".into()),
                Err(error) => Err(error.to_string()),
            });
        }
    }
}

/// The client's address, if it may come in. `is_encrypted` tells of our own TLS.
pub(super) fn judge(
    request: &Request,
    remote: SocketAddr,
    is_encrypted: bool,
    rules: &Rules,
) -> Result<SocketAddr, DisconnectReason> {
    let ip = remote.ip().to_canonical();
    let is_proxy = rules.proxies.contains(&ip);
    if !(is_encrypted || is_proxy || ip.is_loopback()) {
        return Err(DisconnectReason::Refused(JoinRefusal::NotEncrypted.to_string()));
    }
    rules.origins.check(request.headers().get("origin").map(|origin| origin.as_bytes()), &rules.shown)?;
    Ok(forwarded_for(request).filter(|_| is_proxy).unwrap_or(remote))
}

/// The last entry is the proxy's own. Those before it are whatever the client sent.
fn forwarded_for(request: &Request) -> Option<SocketAddr> {
    let header = request.headers().get_all("x-forwarded-for").iter().next_back()?;
    let last = str::from_utf8(header.as_bytes().rsplit(|&byte| byte == b',').next()?).ok()?.trim();
    last.parse::<IpAddr>().map(|ip| (ip, 0).into()).or_else(|_| last.parse()).ok()
}

/// What needs a peer on another machine.
#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::SystemTime;

    use super::*;
    use crate::Identity;
    use crate::identity::Shown;

    #[test]
    fn plain_websocket_is_taken_only_from_loopback_and_named_proxies() {
        let shown = Arc::new(Shown::new(Identity::generate().unwrap(), Arc::new(SystemTime::now)));
        let rules = Rules { shown, max_connections: 1, origins: <_>::default(), proxies: vec![[192, 0, 2, 1].into()] };
        let refusal = |remote: &str, is_encrypted| {
            let reason = judge(&Request::default(), remote.parse().unwrap(), is_encrypted, &rules).err()?;
            Some(JoinRefusal::of(&reason).unwrap())
        };
        for near in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            assert_eq!(refusal(near, false), None, "{near}");
        }
        for far in ["192.0.2.2:1", "[2001:db8::1]:1"] {
            assert_eq!((refusal(far, false), refusal(far, true)), (Some(JoinRefusal::NotEncrypted), None), "{far}");
        }
    }
}
