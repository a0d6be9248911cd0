//! The certificates by which clients recognise a server.

mod dated;
mod file;
mod pem_files;
mod shown;

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use ring::rand::{SecureRandom, SystemRandom};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, ServerName};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;

use crate::{CertificateHash, Error};

pub(crate) use pem_files::read_certificates;
pub(crate) use shown::{NATIVE_PROTOCOL, Shown, WallClock};

/// The name in a self-made certificate, for which no public authority would issue one.
const OWN_NAME: &str = "statecast";

/// Named outright, so that it does not matter which provider the game's other dependencies install.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds everywhere with only a C compiler")]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Bytes that nobody can guess.
pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::System(io::Error::other("no random numbers")))?;
    Ok(bytes)
}

/// A server's certificate and private key, and perhaps the pair that will follow them.
///
/// ```
/// use statecast_net::{Identity, Listener, ListenerSettings};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("server.identity");
/// let identity = Identity::load_or_create(&path)?;
/// let listener = Listener::bind_with("127.0.0.1:0", ListenerSettings::default().identity(identity))?;
///
/// // After a restart the join address begins with the same hash.
/// assert_eq!(Identity::load_or_create(&path)?.hashes()[0], listener.address().hashes()[0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Identity {
    current: Credential,
    next: Option<Credential>,
}

impl Identity {
    /// Makes an ECDSA P-256 key and a self-signed certificate.
    ///
    /// This crate's clients go by its hash, so their join address works for as long as the server keeps the identity.
    /// For browsers, a listener makes short-lived certificates from it, and renews them on its own.
    pub fn generate() -> Result<Identity, Error> {
        Ok(Identity { current: Credential::generate()?, next: None })
    }

    /// Reads the identity kept at `path`. If there is no such file, makes an identity and saves it there.
    ///
    /// A damaged file is an error and is never replaced, since a new identity would void every join address.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<Identity, Error> {
        file::load_or_create(path.as_ref())
    }

    /// Reads a certificate chain (the server's own first) and its unencrypted private key. One file may hold both.
    pub fn from_pem_files(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Identity, Error> {
        Ok(Identity { current: pem_files::read_credential(chain.as_ref(), key.as_ref())?, next: None })
    }

    /// Writes it to `path` in one atomic step, on Unix for its owner's eyes only. It replaces a sound identity file,
    /// and no other file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        file::save(self, path.as_ref())
    }

    /// Changes keys: moves on to the certificate that the last renewal announced, if there was one, and announces a
    /// new one.
    ///
    /// A join address holds both hashes, so each address survives one renewal. [`save`](Self::save) the result, and
    /// give it to [`Listener::set_identity`](crate::Listener::set_identity).
    pub fn renew(&mut self) -> Result<(), Error> {
        if let Some(announced) = self.next.replace(Credential::generate()?) {
            self.current = announced;
        }
        Ok(())
    }

    /// The hash of the certificate in use, then that of the announced one. A join address begins with these, and goes on
    /// with those for browsers.
    pub fn hashes(&self) -> Vec<CertificateHash> {
        self.credentials().map(|credential| credential.hash).collect()
    }

    fn credentials(&self) -> impl Iterator<Item = &Credential> {
        std::iter::once(&self.current).chain(&self.next)
    }
}

/// Shows no key.
impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Identity").field(&self.hashes()).finish()
    }
}

/// A certificate chain and a key that is known to match it.
#[derive(Clone)]
struct Credential {
    key: Arc<PrivateKeyDer<'static>>,
    certified: Arc<CertifiedKey>,
    hash: CertificateHash,
    is_self_made: bool,
}

impl Credential {
    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Credential, rustls::Error> {
        let certified = CertifiedKey::from_der(chain, key.clone_key(), &provider())?;
        let hash = CertificateHash::of(certified.end_entity_cert()?);
        let is_self_made = names(&certified, OWN_NAME);
        Ok(Credential { key: Arc::new(key), certified: Arc::new(certified), hash, is_self_made })
    }

    fn generate() -> Result<Credential, Error> {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(Error::system)?;
        let mut params = rcgen::CertificateParams::new([OWN_NAME.to_owned()]).map_err(Error::system)?;
        params.distinguished_name.push(rcgen::DnType::CommonName, OWN_NAME);
        let certificate = params.self_signed(&key).map_err(Error::system)?;
        Credential::new(vec![certificate.into()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())
            .map_err(Error::system)
    }
}

/// Whether the certificate is one for `host`.
fn names(certified: &CertifiedKey, host: &str) -> bool {
    let certificate = certified.end_entity_cert().and_then(ParsedCertificate::try_from).ok();
    let both = certificate.zip(ServerName::try_from(host).ok());
    both.is_some_and(|(certificate, name)| rustls::client::verify_server_name(&certificate, &name).is_ok())
}
