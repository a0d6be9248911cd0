use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::SystemTime;

use crate::identity::WallClock;
use crate::origin::Origins;
use crate::{Error, Identity};

/// Settings for [`Listener::bind_with`](crate::Listener::bind_with).
///
/// ```
/// use statecast_net::{Listener, ListenerSettings};
///
/// let settings = ListenerSettings::default().allow_origin("https://game.example")?;
/// let listener = Listener::bind_with("127.0.0.1:0", settings)?;
/// # Ok::<(), statecast_net::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ListenerSettings {
    pub(super) identity: Option<Identity>,
    pub(super) max_connections: usize,
    pub(super) origins: Origins,
    pub(super) proxies: Vec<IpAddr>,
    pub(super) has_websocket: bool,
    pub(super) clock: WallClock,
}

impl Default for ListenerSettings {
    fn default() -> ListenerSettings {
        ListenerSettings {
            identity: None,
            max_connections: 8192,
            origins: Origins::default(),
            proxies: Vec::new(),
            has_websocket: true,
            clock: Arc::new(SystemTime::now),
        }
    }
}

impl ListenerSettings {
    /// The certificate to show. By default the listener makes one, so its join address is new each time.
    pub fn identity(self, identity: Identity) -> ListenerSettings {
        ListenerSettings { identity: Some(identity), ..self }
    }

    /// The most connections over UDP, counting those that are opening or closing, and the most WebSockets; 8,192 by
    /// default.
    ///
    /// This bounds memory. To limit players, set the server's `max_clients`.
    pub fn max_connections(self, max_connections: usize) -> ListenerSettings {
        ListenerSettings { max_connections, ..self }
    }

    /// Lets the pages of one more origin connect: `"https://game.example"`, `"https://*.game.example"` for all names
    /// under that, or `"*"` for every page.
    ///
    /// Always allowed are pages on loopback, `https` pages on a name that the listener's certificate covers, and
    /// programs that are not browsers.
    pub fn allow_origin(mut self, origin: &str) -> Result<ListenerSettings, Error> {
        self.origins.allow(origin)?;
        Ok(self)
    }

    /// Names one more proxy that ends TLS. The listener takes plain WebSocket from it, as it does from loopback, and
    /// takes the last address in its `X-Forwarded-For` for the client's. The proxy must set that header.
    pub fn trust_proxy(mut self, proxy: impl Into<IpAddr>) -> ListenerSettings {
        self.proxies.push(proxy.into().to_canonical());
        self
    }

    /// Leaves the TCP port alone. Browsers can still join by WebTransport.
    pub fn without_websocket(self) -> ListenerSettings {
        ListenerSettings { has_websocket: false, ..self }
    }

    /// The date by which certificates for browsers are renewed, for a test that cannot wait for weeks.
    #[doc(hidden)]
    pub fn wall_clock(self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> ListenerSettings {
        ListenerSettings { clock: Arc::new(clock), ..self }
    }
}

impl fmt::Debug for ListenerSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListenerSettings")
            .field("identity", &self.identity)
            .field("max_connections", &self.max_connections)
            .field("origins", &self.origins)
            .field("proxies", &self.proxies)
            .field("has_websocket", &self.has_websocket)
            .finish_non_exhaustive()
    }
}
