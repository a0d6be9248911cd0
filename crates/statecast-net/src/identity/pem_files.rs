//! Reads certificates and keys that other tools made.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::Credential;
use crate::{Error, limits};

pub(super) fn read_limited(path: &Path) -> Result<Vec<u8>, Error> {
    let read = || {
        let mut bytes = Vec::new();
        if File::open(path)?.take(limits::FILE_SIZE as u64 + 1).read_to_end(&mut bytes)? > limits::FILE_SIZE {
            let text = format!("it is larger than {} bytes, which no key or certificate is", limits::FILE_SIZE);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, text));
        }
        // Some editors begin a text file with a byte order mark.
        Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
    };
    read().map_err(|cause| Error::Read { path: path.into(), cause })
}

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
