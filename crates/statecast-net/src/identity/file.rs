//! The identity file: a line with the format and a checksum, then for each credential its key and its chain, as PEM.
//!
//! Without the checksum, a changed bit in a certificate would pass as another certificate with another hash.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use pem::{EncodeConfig, LineEnding, Pem};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::pem_files::read_limited;
use super::{Credential, Identity};
use crate::{CertificateHash, Error};

const MAGIC: &str = "statecast identity ";
const FORMAT: &str = "1";
const CERTIFICATE: &str = "CERTIFICATE";

pub(super) fn load_or_create(path: &Path) -> Result<Identity, Error> {
    if let Some(identity) = load(path)? {
        return Ok(identity);
    }
    let identity = Identity::generate()?;
    match write(&identity, path, Existing::Keep) {
        Ok(()) => Ok(identity),
        // Another process made the file meanwhile, and both must end up with the same identity.
        Err(cause) => load(path).ok().flatten().ok_or(Error::Write { path: path.into(), cause }),
    }
}

pub(super) fn save(identity: &Identity, path: &Path) -> Result<(), Error> {
    let written = match load(path)? {
        // Through a symbolic link, replace its target and not the link.
        Some(_) => fs::canonicalize(path).and_then(|path| write(identity, &path, Existing::Replace)),
        None => write(identity, path, Existing::Keep),
    };
    written.map_err(|cause| Error::Write { path: path.into(), cause })
}

fn load(path: &Path) -> Result<Option<Identity>, Error> {
    match read_limited(path) {
        Ok(bytes) => match decode(&bytes) {
            Ok(identity) => Ok(Some(identity)),
            Err(problem) => Err(Error::Damaged { path: path.into(), problem: problem.into() }),
        },
        Err(Error::Read { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

enum Existing {
    Keep,
    Replace,
}

fn write(identity: &Identity, path: &Path, existing: Existing) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // It is created with mode 0600, so there is no moment at which others can read the key.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(encode(identity).as_bytes())?;
    file.as_file().sync_all()?;
    match existing {
        Existing::Keep => file.persist_noclobber(path)?,
        Existing::Replace => file.persist(path)?,
    };
    // This makes the new name durable. Not every system can sync a folder, and the file is in place either way.
    if let Err(error) = fs::File::open(folder).and_then(|folder| folder.sync_all()) {
        tracing::debug!(?folder, %error, "cannot sync the identity's folder");
    }
    Ok(())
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
