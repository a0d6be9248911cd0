//! Who is answered. Loopback keeps out other machines, the token other users and programs, and `Host` and `Origin` the
//! web pages that are open in the developer's browser, even if one points its own name at 127.0.0.1.

use std::io;

use subtle::ConstantTimeEq;

use super::{Failure, Request, Status};

/// The secret first part of every path.
#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    pub(crate) fn random() -> io::Result<Token> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(format!("no random token: {error}")))?;
        Ok(Token(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    pub(crate) fn new(text: &str) -> io::Result<Token> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_plain || !(16..=128).contains(&text.len()) {
            let text = "the inspector's token must be 16 to 128 ASCII letters, digits, `-` and `_`";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, text));
        }
        Ok(Token(text.into()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// The port may be any, since a tunnel may lead here from another.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Returns the request with the token taken off its path.
pub(super) fn admit(mut request: Request, token: &Token) -> Result<Request, Failure> {
    let forbid = |text: &str| Err(Failure::new(Status::FORBIDDEN, text));
    let host = match request.headers("host")[..] {
        [host] if is_loopback(host) => host,
        _ => return forbid("`Host` must be 127.0.0.1, localhost or [::1]"),
    };
    if request.headers("origin").iter().any(|origin| origin.strip_prefix("http://") != Some(host)) {
        return forbid("the inspector does not answer other sites' pages");
    }
    let path = request.path.strip_prefix('/').unwrap_or_default();
    let (given, rest) = path.split_once('/').map_or((path, None), |(given, rest)| (given, Some(rest)));
    if !bool::from(given.as_bytes().ct_eq(token.0.as_bytes())) {
        return forbid("the address lacks the inspector's token. Use the whole address that the server printed");
    }
    // The page's links are relative, so its address must end in a slash.
    let to_folder = || Failure::new(Status::MOVED, "add a slash").with_header("Location", &format!("/{}/", token.0));
    request.path = rest.ok_or_else(to_folder)?.into();
    Ok(request)
}
