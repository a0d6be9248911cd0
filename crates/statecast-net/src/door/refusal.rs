use statecast::DisconnectReason;

/// Why a client was not let in. It travels as its words, which are for the player; [`of`](Self::of) reads them back
/// for a game that acts on them.
///
/// ```
/// use statecast::DisconnectReason;
/// use statecast_net::JoinRefusal;
///
/// let reason = DisconnectReason::Refused(JoinRefusal::ExpiredToken.to_string());
/// assert_eq!(JoinRefusal::of(&reason), Some(JoinRefusal::ExpiredToken));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JoinRefusal {
    /// The server has `max_clients` clients.
    #[error("the server is full")]
    Full,
    /// The two ends speak different versions of the protocol. The reason's own words say which.
    #[error("the server speaks protocol version")]
    WrongVersion,
    /// The user is on the server already, and its `second_login` refuses another.
    #[error("this user is already connected")]
    AlreadyHere,
    /// The client came to resume, but its place or its room is gone.
    #[error("the server no longer has this client's place")]
    PlaceGone,
    /// The listener has rooms, and the client named none.
    #[error("this server has rooms. Join with an address that has a room code, as in host:port/code")]
    NoRoom,
    /// No room with that code is open.
    #[error("no room with that code is open. Check the code")]
    UnknownRoom,
    /// The credentials are not a [`Login`](crate::Login).
    #[error("the login is unreadable. Check that the game and the server are of one version")]
    Unreadable,
    /// The server takes only tokens, and the client showed none.
    #[error("this server needs a join token. Sign in to get one")]
    NoToken,
    /// The token is damaged, lacks a claim, or was not signed by a key that the server knows.
    #[error("the join token is not valid. Sign in again to get a new one")]
    BadToken,
    /// The token's time has passed.
    #[error("the join token has expired. Sign in again to get a new one")]
    ExpiredToken,
    /// The token's time has not come.
    #[error("the join token is not valid yet. Try again later")]
    EarlyToken,
    /// The token's audience is not the server's.
    #[error("the join token is for another server. Get one for this server")]
    WrongAudience,
    /// The token names another room.
    #[error("the join token is for another room. Get one for this room")]
    WrongRoom,
    /// The server takes player keys, and the client showed neither that nor a token that would do instead.
    #[error("this server needs a player key")]
    NoKey,
    /// The key's signature is damaged, or was made for another connection; or a browser's secret is damaged.
    #[error("the player key's proof is not valid on this connection")]
    BadKey,
    /// The server has a password, and the client gave none.
    #[error("this server needs a password. Ask its host")]
    NoPassword,
    /// The password is not the server's.
    #[error("the password is wrong")]
    WrongPassword,
    /// Too many wrong passwords came from the client's address, so this one was not looked at.
    #[error("too many wrong passwords were tried. Wait a while, and try again")]
    TooManyGuesses,
    /// The client is a web page whose origin the listener does not allow. The reason's own words name it.
    #[error("this server does not allow the page's origin")]
    WrongOrigin,
    /// The client used plain WebSocket, and is neither on the server's machine nor behind a proxy that it trusts.
    #[error("this server takes plain WebSocket only from its own machine or its proxy. Use wss:// or WebTransport")]
    NotEncrypted,
}

impl JoinRefusal {
    /// The refusal that ended a connection. `None` for any other end, and for a refusal in the game's own words.
    pub fn of(reason: &DisconnectReason) -> Option<JoinRefusal> {
        use JoinRefusal::*;
        let DisconnectReason::Refused(words) = reason else { return None };
        let entry = [Full, WrongVersion, AlreadyHere, PlaceGone, NoRoom, UnknownRoom, Unreadable];
        let tokens = [NoToken, BadToken, ExpiredToken, EarlyToken, WrongAudience, WrongRoom];
        let others = [NoKey, BadKey, NoPassword, WrongPassword, TooManyGuesses, WrongOrigin, NotEncrypted];
        entry.into_iter().chain(tokens).chain(others).find(|refusal| words.starts_with(&refusal.to_string()))
    }
}
