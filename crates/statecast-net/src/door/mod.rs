//! Who may join: tokens from a backend, keys that players keep, and a host's password.

mod key_file;
mod login;
mod player_key;
mod refusal;
mod token;
mod token_keys;

use std::fmt;
use std::sync::Mutex;
use std::time::{Instant, SystemTime};

use ring::digest::{SHA256, digest};
use statecast::{ClientId, Credentials, Server};
use subtle::ConstantTimeEq;

pub use login::Login;
use login::Shown;
pub use player_key::PlayerKey;
pub use refusal::JoinRefusal;
pub use token::Claims;
pub use token_keys::{TokenIssuer, TokenKey};

use crate::allowances::Allowances;
use crate::signal::lock;
use crate::{Error, PeerInfo, ServerNet, limits};

/// Answers `ServerEvent::Applied` by the [`Login`] that the client shows.
///
/// The server must have `Admission::Ask`, or nobody is asked. With [`token_key`](Self::token_key) or
/// [`player_keys`](Self::player_keys) every client needs a user id; with neither, clients join without one. One
/// doorkeeper can serve many rooms, on any threads.
///
/// ```
/// use statecast::{Admission, Server, ServerEvent, ServerSettings};
/// use statecast_net::{Doorkeeper, Listener, ServerNet};
///
/// let door = Doorkeeper::default().player_keys().password("swordfish")?;
/// let mut server = Server::new(ServerSettings::default().admission(Admission::Ask))?;
/// let mut net = ServerNet::new(Listener::bind("127.0.0.1:0")?);
///
/// net.receive(&mut server);
/// while let Some(event) = server.poll_event() {
///     match event {
///         ServerEvent::Applied { client, credentials, .. } => door.answer(&mut server, &net, client, &credentials),
///         ServerEvent::Joined { user, .. } => println!("{user:?} is here"),
///         _ => {}
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Doorkeeper {
    token_keys: Vec<TokenKey>,
    audience: Option<String>,
    takes_player_keys: bool,
    /// Its SHA-256, so that the comparison takes the same time whatever the lengths.
    password: Option<ring::digest::Digest>,
    guesses: Mutex<Allowances>,
}

impl Default for Doorkeeper {
    fn default() -> Doorkeeper {
        let guesses = Mutex::new(Allowances::new(limits::MAX_GUESSES, limits::GUESS_TIME));
        Doorkeeper { token_keys: Vec::new(), audience: None, takes_player_keys: false, password: None, guesses }
    }
}

impl Doorkeeper {
    /// Admits those who show a current token that was signed for `key`. Give two keys while a backend changes its own.
    pub fn token_key(mut self, key: TokenKey) -> Doorkeeper {
        self.token_keys.push(key);
        self
    }

    /// Takes only tokens that name this audience. Without it, only tokens that name none are taken.
    pub fn audience(self, audience: &str) -> Doorkeeper {
        Doorkeeper { audience: Some(audience.into()), ..self }
    }

    /// Admits those who prove that they hold a [`PlayerKey`], and browsers that show the secret which they keep for
    /// this server. Anyone can make either, so it tells who a player is, and keeps nobody out.
    pub fn player_keys(self) -> Doorkeeper {
        Doorkeeper { takes_player_keys: true, ..self }
    }

    /// Demands this password of everyone, beside any token or key. It has 1 to
    /// [`limits::MAX_PASSWORD`](crate::limits::MAX_PASSWORD) bytes.
    pub fn password(self, password: &str) -> Result<Doorkeeper, Error> {
        if password.is_empty() {
            return Err(Error::Setting("the password is empty. For a game without one, do not set one".into()));
        }
        login::check_password(password)?;
        Ok(Doorkeeper { password: Some(digest(&SHA256, password.as_bytes())), ..self })
    }

    /// Admits the client under its user id, or turns it away with the [`JoinRefusal`]'s words.
    pub fn answer(&self, server: &mut Server, net: &ServerNet, client: ClientId, credentials: &Credentials) {
        // One that has gone already gets no verdict, and no guess.
        let Some(peer) = net.peer(client) else { return };
        let answered = match self.check(credentials.as_bytes(), &peer) {
            Ok(user) => server.admit(client, user.as_deref()),
            Err(refusal) => {
                tracing::debug!(%client, ?refusal, "turned away");
                server.turn_away(client, &refusal.to_string())
            }
        };
        // The server is full or has that user already, and has told the client so.
        if let Err(error) = answered {
            tracing::debug!(%error, "not admitted");
        }
    }

    /// The verdict alone, with the user id if there is one: for a game that adds rules of its own, such as a ban list.
    /// `peer` comes from [`ServerNet::peer`].
    pub fn check(&self, credentials: &[u8], peer: &PeerInfo) -> Result<Option<String>, JoinRefusal> {
        let shown = Shown::read(credentials).ok_or(JoinRefusal::Unreadable)?;
        // First, so that those who could not join anyway get no guesses at the password.
        let user = self.identify(&shown, peer)?;
        if let Some(expected) = &self.password {
            let given = digest(&SHA256, shown.password.ok_or(JoinRefusal::NoPassword)?.as_bytes());
            let is_wrong = !bool::from(given.as_ref().ct_eq(expected.as_ref()));
            // A source without guesses learns nothing: not even the right password passes.
            if !lock(&self.guesses).take(peer.address.map(|address| address.ip()), Instant::now(), || is_wrong) {
                return Err(JoinRefusal::TooManyGuesses);
            }
            if is_wrong {
                return Err(JoinRefusal::WrongPassword);
            }
        }
        Ok(user)
    }

    fn identify(&self, shown: &Shown, peer: &PeerInfo) -> Result<Option<String>, JoinRefusal> {
        let takes_tokens = !self.token_keys.is_empty();
        match (&shown.token, &shown.key, &shown.secret) {
            (Some(token), ..) if takes_tokens => {
                let place = (self.audience.as_deref(), peer.room.as_deref());
                token::verify(token, &self.token_keys, place, SystemTime::now()).map(Some)
            }
            (_, Some(proof), _) if self.takes_player_keys => proof.verify(peer).map(Some).ok_or(JoinRefusal::BadKey),
            (.., Some(secret)) if self.takes_player_keys => {
                player_key::user_of_secret(secret).map(Some).ok_or(JoinRefusal::BadKey)
            }
            _ if self.takes_player_keys => Err(JoinRefusal::NoKey),
            _ if takes_tokens => Err(JoinRefusal::NoToken),
            _ => Ok(None),
        }
    }
}

/// Shows nothing of the password.
impl fmt::Debug for Doorkeeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Doorkeeper")
            .field("token_keys", &self.token_keys)
            .field("audience", &self.audience)
            .field("takes_player_keys", &self.takes_player_keys)
            .field("has_password", &self.password.is_some())
            .finish_non_exhaustive()
    }
}
