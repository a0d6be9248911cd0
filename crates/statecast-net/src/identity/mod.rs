//! The certificates by which clients recognise a server.

mod file;
mod pem_files;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use ring::rand::{SecureRandom, SystemRandom};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;

use crate::{CertificateHash, Error};

pub(crate) use pem_files::read_certificates;

/// Browsers accept a certificate by its hash only if it is ECDSA and valid for at most 14 days, ends included.
const VALIDITY: Duration = Duration::from_secs(14 * 24 * 3600 - 1);
/// A certificate starts this long before it is made, for clients whose clocks are behind.
const BACKDATE: Duration = Duration::from_secs(3600);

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
/// // After a restart the join address has the same hash.
/// assert_eq!(Identity::load_or_create(&path)?.hashes(), listener.address().hashes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Identity {
    current: Credential,
    next: Option<Credential>,
}

impl Identity {
    /// Makes a key and a self-signed certificate: ECDSA P-256, valid for 14 days.
    ///
    /// The dates matter only to browsers. This crate's clients go by the hash alone, so a join address works for as
    /// long as the server keeps the identity.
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

    /// Moves on to the certificate that the last renewal announced, if there was one, and announces a new one.
    ///
    /// A join address holds both hashes, so each address survives one renewal. [`save`](Self::save) the result, and
    /// give it to [`Listener::set_identity`](crate::Listener::set_identity).
    pub fn renew(&mut self) -> Result<(), Error> {
        if let Some(announced) = self.next.replace(Credential::generate()?) {
            self.current = announced;
        }
        Ok(())
    }

    /// The hash of the certificate in use, then that of the announced one.
    pub fn hashes(&self) -> Vec<CertificateHash> {
        self.credentials().map(|credential| credential.hash).collect()
    }

    pub(crate) fn certified_key(&self) -> Arc<CertifiedKey> {
        self.current.certified.clone()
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
}

impl Credential {
    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Credential, rustls::Error> {
        let certified = CertifiedKey::from_der(chain, key.clone_key(), &provider())?;
        let hash = CertificateHash::of(certified.end_entity_cert()?);
        Ok(Credential { key: Arc::new(key), certified: Arc::new(certified), hash })
    }

    fn generate() -> Result<Credential, Error> {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(Error::system)?;
        let mut params = rcgen::CertificateParams::new(["statecast".to_owned()]).map_err(Error::system)?;
        params.distinguished_name.push(rcgen::DnType::CommonName, "statecast");
        params.not_before = (SystemTime::now() - BACKDATE).into();
        params.not_after = params.not_before + VALIDITY;
        let certificate = params.self_signed(&key).map_err(Error::system)?;
        Credential::new(vec![certificate.into()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())
            .map_err(Error::system)
    }
}
