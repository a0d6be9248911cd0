//! The two halves of the Ed25519 key behind join tokens.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::SystemTime;

use pasetors::keys::{AsymmetricPublicKey, AsymmetricSecretKey};
use pasetors::paserk::FormatAsPaserk;
use pasetors::token::UntrustedToken;
use pasetors::version4::{PublicToken, V4};
use ring::signature::{Ed25519KeyPair, KeyPair};

use super::Claims;
use super::key_file::{self, PRIVATE, PUBLIC};
use crate::identity::random;
use crate::{Error, files};

/// RFC 8410 leaves an Ed25519 key one encoding, with its 32 bytes after these.
const PUBLIC_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const PRIVATE_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const NOT_ED25519: &str = "it is not an Ed25519 key. Make one with: openssl genpkey -algorithm ed25519";

/// The public key by which a server checks join tokens. It is no secret, and cannot make a token.
///
/// It is read from PEM (`BEGIN PUBLIC KEY`) or from PASERK (`k4.public.…`), and shown as PASERK.
#[derive(Clone)]
pub struct TokenKey(AsymmetricPublicKey<V4>);

impl TokenKey {
    /// Reads a file that holds the key in either form.
    pub fn from_file(path: impl AsRef<Path>) -> Result<TokenKey, Error> {
        let path = path.as_ref();
        let text = files::read_limited(path)?;
        TokenKey::decode(&String::from_utf8_lossy(&text)).map_err(|problem| key_file::unusable(path, problem))
    }

    fn decode(text: &str) -> Result<TokenKey, String> {
        let text = text.trim();
        if text.starts_with("k4.") {
            let problem = "it is not a whole k4.public key. A server needs neither a secret key nor a local one";
            return Ok(TokenKey(text.try_into().map_err(|_| problem)?));
        }
        let der = key_file::decode(PUBLIC, text.as_bytes())?;
        let key = der.strip_prefix(PUBLIC_PREFIX).and_then(|key| AsymmetricPublicKey::from(key).ok());
        Ok(TokenKey(key.ok_or(NOT_ED25519)?))
    }

    /// The payload of a token that was signed for this key.
    pub(super) fn open(&self, token: &str) -> Option<String> {
        let token = UntrustedToken::try_from(token).ok()?;
        Some(PublicToken::verify(&self.0, &token, None, None).ok()?.payload().into())
    }
}

impl FromStr for TokenKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<TokenKey, Error> {
        TokenKey::decode(text).map_err(|problem| Error::Key { path: None, problem })
    }
}

impl fmt::Display for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        FormatAsPaserk::fmt(&self.0, f)
    }
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Signs join tokens, for a backend in Rust. One in another language uses any PASETO library.
///
/// ```
/// use std::time::Duration;
/// use statecast_net::{Claims, Doorkeeper, Login, PeerInfo, TokenIssuer};
///
/// let issuer = TokenIssuer::generate()?;
/// let token = issuer.issue(&Claims::new("ada", Duration::from_secs(300)))?;
///
/// let (door, peer) = (Doorkeeper::default().token_key(issuer.key()), PeerInfo::default());
/// let credentials = Login::default().token(&token).credentials(&peer)?;
/// assert_eq!(door.check(&credentials, &peer)?.as_deref(), Some("ada"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct TokenIssuer {
    secret: AsymmetricSecretKey<V4>,
    key: TokenKey,
}

impl TokenIssuer {
    /// Makes a key that is kept nowhere.
    pub fn generate() -> Result<TokenIssuer, Error> {
        TokenIssuer::decode(generate()?.as_bytes()).map_err(|problem| Error::Key { path: None, problem })
    }

    /// Reads the private key at `path`, in the form that `openssl genpkey -algorithm ed25519` writes. If there is no
    /// such file, makes a key and saves it there, on Unix for its owner's eyes only. It never replaces a file.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<TokenIssuer, Error> {
        let path = path.as_ref();
        let decode = |text: &[u8]| TokenIssuer::decode(text).map_err(|problem| key_file::unusable(path, problem));
        files::load_or_create(path, decode, generate)
    }

    fn decode(text: &[u8]) -> Result<TokenIssuer, String> {
        let der = key_file::decode(PRIVATE, text)?;
        let halves = || {
            // The signing library panics on a seed of zeros.
            let seed = der.strip_prefix(PRIVATE_PREFIX).filter(|seed| seed.iter().any(|&byte| byte != 0))?;
            let pair = Ed25519KeyPair::from_seed_unchecked(seed).ok()?;
            let public = pair.public_key().as_ref();
            let secret = AsymmetricSecretKey::from(&[seed, public].concat()).ok()?;
            Some(TokenIssuer { secret, key: TokenKey(AsymmetricPublicKey::from(public).ok()?) })
        };
        Ok(halves().ok_or(NOT_ED25519)?)
    }

    /// The key to give to servers.
    pub fn key(&self) -> TokenKey {
        self.key.clone()
    }

    /// A token. Whoever has it can join as that user until it expires, so send it to that user alone.
    pub fn issue(&self, claims: &Claims) -> Result<String, Error> {
        self.sign(&claims.payload(SystemTime::now())?)
    }

    pub(super) fn sign(&self, payload: &str) -> Result<String, Error> {
        let failed = |error| Error::Key { path: None, problem: format!("signing failed: {error:?}") };
        PublicToken::sign(&self.secret, payload.as_bytes(), None, None).map_err(failed)
    }
}

fn generate() -> Result<String, Error> {
    Ok(key_file::encode(PRIVATE, &[PRIVATE_PREFIX, &random::<32>()?].concat()))
}

/// Shows only the public key.
impl fmt::Debug for TokenIssuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TokenIssuer").field(&self.key).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test vector 4-S-1 of the PASETO standard.
    const PRIVATE_KEY: &str = "-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEILTL+0PfTOIQcn2VPkpxMwf6Gbt9n4UEFDjZ4RuUKjd0
-----END PRIVATE KEY-----";
    const PAYLOAD: &str = r#"{"data":"this is a signed message","exp":"2022-01-01T00:00:00+00:00"}"#;
    const TOKEN: &str = "v4.public.eyJkYXRhIjoidGhpcyBpcyBhIHNpZ25lZCBtZXNzYWdlIiwiZXhwIjoiMjAyMi0wMS0wMVQwMDowMDowMCsw\
        MDowMCJ9bg_XBBzds8lTZShVlwwKSgeKpLT3yukTw6JUz3W4h_ExsQV-P0V54zemZDcAxFaSeef1QlXEFtkqxT1ciiQEDA";

    #[test]
    fn the_standards_test_vector_is_signed_and_read_byte_for_byte() {
        let issuer = TokenIssuer::decode(PRIVATE_KEY.as_bytes()).unwrap();
        assert_eq!(issuer.sign(PAYLOAD).unwrap(), TOKEN);
        assert_eq!(issuer.key().open(TOKEN).unwrap(), PAYLOAD);
    }

    #[test]
    fn a_private_key_of_zeros_is_an_error() {
        let text = key_file::encode(PRIVATE, &[PRIVATE_PREFIX, &[0; 32]].concat());
        assert_eq!(TokenIssuer::decode(text.as_bytes()).unwrap_err(), NOT_ED25519);
    }
}
