//! Ed25519 keys as PEM text.

use std::path::Path;

use pem::{EncodeConfig, LineEnding, Pem};

use crate::Error;

pub(super) const PRIVATE: &str = "PRIVATE KEY";
pub(super) const PUBLIC: &str = "PUBLIC KEY";

pub(super) fn encode(tag: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(tag, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// The contents of the one block with this tag.
pub(super) fn decode(tag: &str, text: &[u8]) -> Result<Vec<u8>, String> {
    // The parser's own words can quote the file, which may hold a key.
    let blocks = pem::parse_many(text).map_err(|_| "a block in it is cut short or is not base64")?;
    let mut wanted = blocks.iter().filter(|block| block.tag() == tag);
    match (wanted.next(), wanted.next()) {
        (Some(block), None) => Ok(block.contents().to_vec()),
        (Some(_), Some(_)) => Err(format!("it has more than one BEGIN {tag} block")),
        (None, _) if blocks.iter().any(|block| block.tag() == PRIVATE) => {
            Err("it is the private key. Give the public one: openssl pkey -in FILE -pubout".into())
        }
        (None, _) => Err(format!("it has no whole BEGIN {tag} block in UTF-8 text")),
    }
}

pub(super) fn unusable(path: &Path, problem: String) -> Error {
    Error::Key { path: Some(path.into()), problem }
}
