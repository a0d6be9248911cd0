//! Reads certificates and keys that other tools made.

use std::path::Path;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::Credential;
use crate::Error;
use crate::files::read_limited;

/// At least one certificate.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(&read_limited(path)?).collect::<Result<Vec<_>, _>>() {
        Ok(chain) if chain.is_empty() => Err(unusable(path, "it has no BEGIN CERTIFICATE block")),
        Ok(chain) => Ok(chain),
        Err(_) => Err(unusable(path, BROKEN_BLOCK)),
    }
}

pub(super) fn read_credential(chain_path: &Path, key_path: &Path) -> Result<Credential, Error> {
    let chain = read_certificates(chain_path)?;
    let key = PrivateKeyDer::from_pem_slice(&read_limited(key_path)?).map_err(|error| match error {
        pem::Error::NoItemsFound => unusable(key_path, "it has no unencrypted BEGIN PRIVATE KEY block"),
        _ => unusable(key_path, BROKEN_BLOCK),
    })?;
    Credential::new(chain, key).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            unusable(key_path, &format!("its key does not belong to the first certificate in {chain_path:?}"))
        }
        rustls::Error::InvalidCertificate(error) => {
            unusable(chain_path, &format!("its first certificate is not valid X.509 version 3: {error}"))
        }
        _ => unusable(key_path, "its key is damaged, or is not RSA, ECDSA (P-256, P-384) or Ed25519"),
    })
}

// The parser's own words can quote the file, which may hold a key.
const BROKEN_BLOCK: &str = "a block in it is cut short or is not base64";

fn unusable(path: &Path, problem: &str) -> Error {
    Error::Pem { path: path.into(), problem: problem.into() }
}
