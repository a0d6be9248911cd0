//! The identity file: a line with the format and a checksum, then for each credential its key and its chain, as PEM.
//!
//! Without the checksum, a changed bit in a certificate would pass as another certificate with another hash.

use std::fs;
use std::path::Path;

use pem::{EncodeConfig, LineEnding, Pem};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Credential, Identity};
use crate::files::{self, Existing};
use crate::{CertificateHash, Error};

const MAGIC: &str = "statecast identity ";
const FORMAT: &str = "1";
const CERTIFICATE: &str = "CERTIFICATE";

pub(super) fn load_or_create(path: &Path) -> Result<Identity, Error> {
    files::load_or_create(path, |bytes| read(path, bytes), || Ok(encode(&Identity::generate()?)))
}

pub(super) fn save(identity: &Identity, path: &Path) -> Result<(), Error> {
    let written = match files::load(path, |bytes| read(path, bytes))? {
        // Through a symbolic link, replace its target and not the link.
        Some(_) => fs::canonicalize(path).and_then(|path| files::write(&encode(identity), &path, Existing::Replace)),
        None => files::write(&encode(identity), path, Existing::Keep),
    };
    written.map_err(|cause| Error::Write { path: path.into(), cause })
}

fn read(path: &Path, bytes: &[u8]) -> Result<Identity, Error> {
    decode(bytes).map_err(|problem| Error::Damaged { path: path.into(), problem: problem.into() })
}

fn encode(identity: &Identity) -> String {
    let mut blocks = Vec::new();
    for credential in identity.credentials() {
        let tag = match *credential.key {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        blocks.push(Pem::new(tag, credential.key.secret_der()));
        blocks.extend(credential.certified.cert.iter().map(|certificate| Pem::new(CERTIFICATE, certificate.to_vec())));
    }
    format!("{MAGIC}{FORMAT} {}\n{}", checksum(&blocks), to_text(&blocks))
}

fn decode(bytes: &[u8]) -> Result<Identity, &'static str> {
    const CHANGED: &str = "it was cut short or changed";
    if bytes.is_empty() {
        return Err("it is empty");
    }
    let text = String::from_utf8_lossy(bytes);
    let rest = text.strip_prefix(MAGIC).ok_or("it does not begin with \"statecast identity\"")?;
    let (header, body) = rest.split_once('\n').ok_or(CHANGED)?;
    let (format, sum) = header.trim_end().split_once(' ').ok_or(CHANGED)?;
    if format != FORMAT {
        return Err("its format is not 1, so it may be from a newer statecast");
    }
    let blocks = pem::parse_many(body).map_err(|_| CHANGED)?;
    if checksum(&blocks) != sum {
        return Err(CHANGED);
    }
    let mut credentials = blocks.chunk_by(|_, block| block.tag() == CERTIFICATE).map(|blocks| {
        let key = PrivateKeyDer::try_from(blocks[0].contents().to_vec()).map_err(|_| "a key in it is unreadable")?;
        let chain = blocks[1..].iter().map(|block| CertificateDer::from(block.contents().to_vec())).collect();
        Credential::new(chain, key).map_err(|_| "a key in it does not match its certificate")
    });
    Ok(Identity { current: credentials.next().ok_or(CHANGED)??, next: credentials.next().transpose()? })
}

fn to_text(blocks: &[Pem]) -> String {
    pem::encode_many_config(blocks, EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// Taken over the blocks as we would write them, so that a copy with other line endings still passes.
fn checksum(blocks: &[Pem]) -> String {
    CertificateHash::of(to_text(blocks).as_bytes()).to_string()
}
