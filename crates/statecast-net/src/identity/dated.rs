//! The short-lived certificates that stand for a self-made identity before browsers.
//!
//! A browser takes a certificate by its hash only if its key is ECDSA and it is valid now, for at most 14 days in all.
//! So time is cut into periods, each with a certificate for the identity's key. That certificate follows from the key
//! and the period alone: the next one's hash is known ahead, a restart changes nothing, and nothing need be saved.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rcgen::{CertificateParams, DnType, Issuer, KeyPair, PublicKeyData, SignatureAlgorithm, SigningKey};
use ring::hmac;
use ring::signature::{Ed25519KeyPair, KeyPair as _};
use time::OffsetDateTime;

use super::{Credential, OWN_NAME};
use crate::{Error, limits};

/// How far a browser's clock may be off, either way.
const MARGIN: Duration = Duration::from_secs(24 * 3600);
/// Both ends count as part of it.
const VALIDITY: Duration = Duration::from_secs(limits::RENEWAL_PERIOD.as_secs() + 2 * MARGIN.as_secs() - 1);

/// A number of [`limits::RENEWAL_PERIOD`]s since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Period(u16);

impl Period {
    pub(super) fn at(time: SystemTime) -> Period {
        let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Period(u16::try_from(seconds / limits::RENEWAL_PERIOD.as_secs()).unwrap_or(u16::MAX))
    }

    pub(super) fn next(self) -> Period {
        Period(self.0.saturating_add(1))
    }
}

pub(super) fn credential(lasting: &Credential, period: Period) -> Result<Credential, Error> {
    let mut params = CertificateParams::new([OWN_NAME.to_owned()]).map_err(Error::system)?;
    params.distinguished_name.push(DnType::CommonName, OWN_NAME);
    params.serial_number = Some((u64::from(period.0) + 1).into());
    params.not_before = OffsetDateTime::UNIX_EPOCH + limits::RENEWAL_PERIOD * period.0.into() - MARGIN;
    params.not_after = params.not_before + VALIDITY;

    let mut issuer = CertificateParams::default();
    issuer.distinguished_name.push(DnType::CommonName, "statecast identity");
    let key = KeyPair::try_from(&*lasting.key).map_err(Error::system)?;
    let certificate = params.signed_by(&key, &Issuer::new(issuer, Signer::of(lasting)?)).map_err(Error::system)?;
    Credential::new(vec![certificate.into()], lasting.key.clone_key()).map_err(Error::system)
}

/// Nobody checks a pinned certificate's signature, but its hash covers it. Ed25519 signs the same way every time, and
/// ring's ECDSA does not.
struct Signer(Ed25519KeyPair);

impl Signer {
    fn of(lasting: &Credential) -> Result<Signer, Error> {
        let seed = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, lasting.key.secret_der()), b"statecast issuer 1");
        Ed25519KeyPair::from_seed_unchecked(seed.as_ref())
            .map(Signer)
            .map_err(|error| Error::System(std::io::Error::other(error.to_string())))
    }
}

impl PublicKeyData for Signer {
    fn der_bytes(&self) -> &[u8] {
        self.0.public_key().as_ref()
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_ED25519
    }
}

impl SigningKey for Signer {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        Ok(self.0.sign(message).as_ref().to_vec())
    }
}
