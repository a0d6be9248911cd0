//! Which certificate a listener shows to whom, and when.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ServerConfig, SupportedProtocolVersion};

use super::dated::{self, Period};
use super::{Credential, Identity, provider};
use crate::signal::lock;
use crate::{CertificateHash, Error};

/// What a native client asks for in TLS. It has no version: the core's handshake compares versions, and can say which
/// they are.
pub(crate) const NATIVE_PROTOCOL: &[u8] = b"statecast";

pub(crate) type WallClock = Arc<dyn Fn() -> SystemTime + Send + Sync>;

/// A listener's certificates for new connections. Whoever first looks in a new period renews them.
pub(crate) struct Shown {
    clock: WallClock,
    state: Mutex<State>,
}

struct State {
    identity: Identity,
    period: Period,
    for_browsers: Arc<CertifiedKey>,
    hashes: Arc<[CertificateHash]>,
}

impl State {
    fn new(identity: Identity, period: Period) -> State {
        let dated = |lasting: &Credential, period| {
            let made = lasting.is_self_made.then(|| dated::credential(lasting, period))?;
            made.inspect_err(|error| tracing::warn!(%error, "cannot make a certificate for browsers")).ok()
        };
        let for_browsers = dated(&identity.current, period).unwrap_or_else(|| identity.current.clone()).certified;
        let both = identity.credentials().flat_map(|lasting| [dated(lasting, period), dated(lasting, period.next())]);
        let hashes = identity.hashes().into_iter().chain(both.flatten().map(|dated| dated.hash)).collect();
        State { identity, period, for_browsers, hashes }
    }
}

impl Shown {
    pub(crate) fn new(identity: Identity, clock: WallClock) -> Shown {
        Shown { state: Mutex::new(State::new(identity, Period::at(clock()))), clock }
    }

    pub(crate) fn set(&self, identity: &Identity) {
        *lock(&self.state) = State::new(identity.clone(), Period::at((self.clock)()));
    }

    /// The hashes of the join address.
    pub(crate) fn hashes(&self) -> Arc<[CertificateHash]> {
        self.current().hashes.clone()
    }

    pub(crate) fn is_self_made(&self) -> bool {
        lock(&self.state).identity.current.is_self_made
    }

    /// Whether the certificate is from elsewhere, and names this host.
    pub(crate) fn is_certified_for(&self, host: &str) -> bool {
        let credential = lock(&self.state).identity.current.clone();
        !credential.is_self_made && super::names(&credential.certified, host)
    }

    /// The TLS settings of a socket that shows these certificates.
    pub(crate) fn tls(
        self: &Arc<Self>,
        versions: &[&'static SupportedProtocolVersion],
        protocols: &[&[u8]],
    ) -> Result<ServerConfig, Error> {
        let mut config = ServerConfig::builder_with_provider(Arc::new(provider()))
            .with_protocol_versions(versions)
            .map_err(Error::system)?
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
        // Clients keep no tickets: each connection checks the certificate afresh.
        config.send_tls13_tickets = 0;
        Ok(config)
    }

    fn current(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let period = Period::at((self.clock)());
        if state.period != period {
            *state = State::new(state.identity.clone(), period);
            if state.identity.current.is_self_made {
                tracing::info!(hashes = ?state.hashes, "renewed the certificate for browsers");
            }
        }
        state
    }
}

impl ResolvesServerCert for Shown {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let is_native = hello.alpn().is_some_and(|mut asked| asked.any(|protocol| protocol == NATIVE_PROTOCOL));
        let state = self.current();
        Some(if is_native { state.identity.current.certified.clone() } else { state.for_browsers.clone() })
    }
}

impl fmt::Debug for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shown").finish_non_exhaustive()
    }
}
