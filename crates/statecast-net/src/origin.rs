//! Which web pages may connect.
//!
//! Any page that a player visits can dial any server that the player's machine reaches, those behind a firewall too.
//! The browser names the page in `Origin`, and the page cannot change that.

use statecast::DisconnectReason;
use url::{Host, Url};

use crate::identity::Shown;
use crate::{Error, JoinRefusal};

/// Leaves room for the other words in a WebSocket's close.
const QUOTED: usize = 50;

/// The origins that a game has allowed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origins {
    any: bool,
    listed: Vec<Url>,
}

impl Origins {
    pub(crate) fn allow(&mut self, origin: &str) -> Result<(), Error> {
        if origin == "*" {
            self.any = true;
            return Ok(());
        }
        let is_sound = |url: &Url| url.host_str().is_some_and(|host| !host.trim_start_matches("*.").contains('*'));
        self.listed.push(parse(origin).filter(is_sound).ok_or_else(|| {
            Error::Setting(format!(
                "{origin:?} is not an origin. Give a scheme and a host, perhaps a port, and no path, as in \
                 \"https://game.example\" or \"https://*.game.example\""
            ))
        })?);
        Ok(())
    }

    /// Only a browser sends an origin, and any other program could send whichever it liked.
    ///
    /// The host that the page dialled proves nothing: the page's owner can point any name of theirs at this server.
    pub(crate) fn check(&self, origin: Option<&[u8]>, shown: &Shown) -> Result<(), DisconnectReason> {
        let Some(origin) = origin.filter(|_| !self.any).map(String::from_utf8_lossy) else { return Ok(()) };
        let is_allowed = |page: Url| {
            is_loopback(&page)
                || self.listed.iter().any(|listed| covers(listed, &page))
                || page.scheme() == "https" && page.host_str().is_some_and(|host| shown.is_certified_for(host))
        };
        if parse(&origin).is_some_and(is_allowed) {
            return Ok(());
        }
        let quoted = origin[..origin.floor_char_boundary(QUOTED)].replace(char::is_control, " ");
        Err(DisconnectReason::Refused(format!("{}: {quoted}. See `allow_origin`", JoinRefusal::WrongOrigin)))
    }
}

fn parse(origin: &str) -> Option<Url> {
    Url::parse(origin).ok().filter(|url| {
        let has_more = url.query().or(url.fragment()).or(url.password()).is_some() || !url.username().is_empty();
        matches!(url.path(), "" | "/") && !has_more
    })
}

fn is_loopback(page: &Url) -> bool {
    match page.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

fn covers(listed: &Url, page: &Url) -> bool {
    let Some((pattern, host)) = listed.host_str().zip(page.host_str()) else { return false };
    (listed.scheme(), listed.port()) == (page.scheme(), page.port())
        && pattern.strip_prefix('*').map_or(pattern == host, |ending| host.ends_with(ending))
}
