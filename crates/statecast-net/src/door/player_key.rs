use std::fmt;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

use super::key_file::{self, PRIVATE};
use crate::{Error, PeerInfo, files};

/// Comes before the binding, so that the signature is good for nothing else.
const PURPOSE: &[u8] = b"statecast player key 1\n";

/// A key that a player makes and keeps, which gives the same user id on every server, with no backend.
///
/// The key never leaves the client. A server gets a signature of that one connection's
/// [binding](PeerInfo::binding), which is of no use on any other.
///
/// ```
/// use statecast_net::PlayerKey;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("player.key");
/// let key = PlayerKey::load_or_create(&path)?;
/// assert_eq!(PlayerKey::load_or_create(&path)?.user(), key.user());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct PlayerKey(Arc<Ed25519KeyPair>);

impl PlayerKey {
    /// Makes a key that is kept nowhere: for one visit, or a bot.
    pub fn generate() -> Result<PlayerKey, Error> {
        PlayerKey::decode(generate()?.as_bytes()).map_err(|problem| Error::Key { path: None, problem })
    }

    /// Reads the key kept at `path`. If there is no such file, makes a key and saves it there, in one atomic step and
    /// on Unix for its owner's eyes only.
    ///
    /// A damaged file is an error and is never replaced, since a new key is a new player.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<PlayerKey, Error> {
        let path = path.as_ref();
        let damaged =
            |problem| key_file::unusable(path, format!("{problem}. Restore it, or move it away to be a new player"));
        files::load_or_create(path, |text| PlayerKey::decode(text).map_err(damaged), generate)
    }

    fn decode(text: &[u8]) -> Result<PlayerKey, String> {
        // This form of PKCS #8 holds the public key too, so a changed bit is an error and not another player.
        let pair = Ed25519KeyPair::from_pkcs8(&key_file::decode(PRIVATE, text)?);
        Ok(PlayerKey(Arc::new(pair.map_err(|_| "it was changed, or is not a player's key")?)))
    }

    /// The user id that servers see: `key:` and the public key in base64url.
    pub fn user(&self) -> String {
        user(self.0.public_key().as_ref())
    }

    pub(super) fn prove(&self, binding: &[u8; 32]) -> Proof {
        let signature = self.0.sign(&[PURPOSE, binding].concat());
        Proof { key: BASE64.encode(self.0.public_key()), signature: BASE64.encode(signature) }
    }
}

fn generate() -> Result<String, Error> {
    let der = Ed25519KeyPair::generate_pkcs8(&SystemRandom::new());
    let der = der.map_err(|_| Error::System(std::io::Error::other("no random numbers")))?;
    Ok(key_file::encode(PRIVATE, der.as_ref()))
}

fn user(public_key: &[u8]) -> String {
    format!("key:{}", BASE64.encode(public_key))
}

/// The user id of a browser. It has no binding to sign, and a dishonest server could pass on any challenge that it
/// signed instead. So it keeps 32 random bytes for each server, which are of no use at any other.
pub(super) fn user_of_secret(secret: &str) -> Option<String> {
    let secret = BASE64.decode(secret).ok().filter(|secret| secret.len() == 32)?;
    Some(format!("secret:{}", BASE64.encode(digest(&SHA256, &secret))))
}

/// Shows only the user id.
impl fmt::Debug for PlayerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PlayerKey").field(&self.user()).finish()
    }
}

/// A public key and its signature of a binding, both in base64url.
pub(super) struct Proof {
    pub(super) key: String,
    pub(super) signature: String,
}

impl Proof {
    /// The user id, if this was made for that connection.
    pub(super) fn verify(&self, peer: &PeerInfo) -> Option<String> {
        let (key, signature) = (BASE64.decode(&self.key).ok()?, BASE64.decode(&self.signature).ok()?);
        UnparsedPublicKey::new(&ED25519, &key).verify(&[PURPOSE, &peer.binding?].concat(), &signature).ok()?;
        Some(user(&key))
    }
}
