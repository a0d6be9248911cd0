//! What a client shows at the door. In the hello it is a JSON object, which a client in any language can write.

use std::fmt;

use serde_json::{Map, Value};
use statecast::limits::MAX_CREDENTIALS;

use super::player_key::{PlayerKey, Proof};
use crate::{Error, PeerInfo, limits};

/// What a client shows to a [`Doorkeeper`](crate::Doorkeeper): any of a token, a key and a password.
///
/// It is sent only once the server has been verified, and encrypted.
///
/// ```
/// use statecast_net::{ClientNet, Login, PlayerKey};
///
/// # let listener = statecast_net::Listener::bind("127.0.0.1:0")?;
/// # let address = listener.address();
/// let login = Login::default().key(PlayerKey::generate()?).password("swordfish");
/// let net = ClientNet::connect(&address)?.with_login(login)?;
/// # Ok::<(), statecast_net::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Login {
    token: Option<String>,
    key: Option<PlayerKey>,
    password: Option<String>,
}

impl Login {
    /// A join token from the game's backend. Space around it is ignored.
    pub fn token(self, token: &str) -> Login {
        Login { token: Some(token.trim().into()), ..self }
    }

    /// The player's own key. A server that takes both tokens and keys goes by the token.
    pub fn key(self, key: PlayerKey) -> Login {
        Login { key: Some(key), ..self }
    }

    /// The host's password. An empty one is none.
    pub fn password(self, password: &str) -> Login {
        Login { password: (!password.is_empty()).then(|| password.into()), ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.token.is_none() && self.key.is_none() && self.password.is_none()
    }

    /// Whether it fits a hello, which does not depend on the connection.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.password.as_deref().map_or(Ok(()), check_password)?;
        match self.credentials(&PeerInfo { binding: Some([0; 32]), ..PeerInfo::default() })?.len() {
            ..=MAX_CREDENTIALS => Ok(()),
            length => Err(Error::Setting(format!(
                "the login takes {length} bytes, and a hello holds {MAX_CREDENTIALS}. Put fewer claims in the token"
            ))),
        }
    }

    /// The bytes for `Client::set_credentials` on a connection, for a client that runs without a
    /// [`ClientNet`](crate::ClientNet). An error if there is a key and the connection has no binding.
    pub fn credentials(&self, peer: &PeerInfo) -> Result<Vec<u8>, Error> {
        let unbound = || Error::Setting("a player key needs a transport whose `peer` gives a binding".into());
        let proof = self.key.as_ref().map(|key| peer.binding.map(|binding| key.prove(&binding)).ok_or_else(unbound));
        let (key, signature) = proof.transpose()?.map(|proof| (proof.key, proof.signature)).unzip();
        let members =
            [("token", self.token.clone()), ("password", self.password.clone()), ("key", key), ("proof", signature)];
        let object = members.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into()))).collect();
        Ok(Value::Object(object).to_string().into_bytes())
    }
}

pub(super) fn check_password(password: &str) -> Result<(), Error> {
    match password.len() {
        ..=limits::MAX_PASSWORD => Ok(()),
        _ => Err(Error::Setting(format!("the password is longer than {} bytes", limits::MAX_PASSWORD))),
    }
}

/// Shows neither the token nor the password.
impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login")
            .field("has_token", &self.token.is_some())
            .field("key", &self.key)
            .field("has_password", &self.password.is_some())
            .finish()
    }
}

/// A login as the server reads it.
#[derive(Default)]
pub(super) struct Shown {
    pub(super) token: Option<String>,
    pub(super) key: Option<Proof>,
    pub(super) secret: Option<String>,
    pub(super) password: Option<String>,
}

impl Shown {
    /// Members that it does not know are the game's own, or a later version's.
    pub(super) fn read(credentials: &[u8]) -> Option<Shown> {
        if credentials.is_empty() {
            return Some(Shown::default());
        }
        let object: Map<String, Value> = serde_json::from_slice(credentials).ok()?;
        let text = |name| text_member(&object, name).ok().map(|text| text.map(str::to_owned));
        let key = text("key")?.zip(text("proof")?).map(|(key, signature)| Proof { key, signature });
        Some(Shown { token: text("token")?, key, secret: text("secret")?, password: text("password")? })
    }
}

/// A member that may be absent or null. If it is anything but text, the error is its name.
pub(super) fn text_member<'a>(
    object: &'a Map<String, Value>,
    name: &'static str,
) -> Result<Option<&'a str>, &'static str> {
    object.get(name).filter(|value| !value.is_null()).map(|value| value.as_str().ok_or(name)).transpose()
}
