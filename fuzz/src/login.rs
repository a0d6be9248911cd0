//! Credentials, the claims in a well-signed token, token keys and join addresses.

use std::sync::LazyLock;

use pasetors::keys::{AsymmetricPublicKey, AsymmetricSecretKey};
use pasetors::paserk::FormatAsPaserk;
use pasetors::version4::{PublicToken, V4};
use ring::signature::{Ed25519KeyPair, KeyPair};
use statecast_net::{Doorkeeper, JoinAddress, Login, PeerInfo, PlayerKey, TokenKey};

use crate::tagged;

const CLAIMS: &str = r#"{"sub":"ada","exp":"2999-01-01T00:00:00.5+01:00","nbf":"2001-01-01T00:00:00Z","room":"den"}"#;

/// The backend's secret key, and its public one as text.
static KEYS: LazyLock<(AsymmetricSecretKey<V4>, String)> = LazyLock::new(|| {
    let (seed, mut text) = ([7; 32], String::new());
    let public = Ed25519KeyPair::from_seed_unchecked(&seed).unwrap().public_key().as_ref().to_vec();
    FormatAsPaserk::fmt(&AsymmetricPublicKey::<V4>::from(&public).unwrap(), &mut text).unwrap();
    (AsymmetricSecretKey::from(&[&seed[..], &public].concat()).unwrap(), text)
});

fn peer() -> PeerInfo {
    let mut peer = PeerInfo::default();
    (peer.binding, peer.room) = (Some([5; 32]), Some("den".into()));
    peer
}

fn with_token(claims: &[u8]) -> Option<Vec<u8>> {
    let token = PublicToken::sign(&KEYS.0, claims, None, None).ok()?;
    Login::default().token(&token).password("swordfish").credentials(&peer()).ok()
}

fn is_admitted(credentials: &[u8]) -> bool {
    let door = Doorkeeper::default().token_key(KEYS.1.parse().unwrap()).player_keys().password("swordfish").unwrap();
    let Ok(user) = door.check(credentials, &peer()) else { return false };
    let user = user.expect("this doorkeeper takes no guests");
    assert!((1..=statecast::limits::MAX_NAME).contains(&user.len()) && !user.contains(char::is_control), "{user:?}");
    true
}

pub(crate) fn run(input: &[u8]) -> bool {
    let Some((tag, bytes)) = input.split_first() else { return false };
    let text = String::from_utf8_lossy(bytes);
    match tag % 4 {
        0 => is_admitted(bytes),
        1 => with_token(bytes).is_some_and(|credentials| is_admitted(&credentials)),
        2 => text.parse::<TokenKey>().is_ok(),
        _ => text.parse::<JoinAddress>().inspect(|it| assert_eq!(it.to_string().parse().as_ref(), Ok(it))).is_ok(),
    }
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let with_key = Login::default().key(PlayerKey::generate().unwrap()).password("swordfish");
    let pem = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE=\n-----END PUBLIC KEY-----";
    vec![
        tagged(0, with_token(CLAIMS.as_bytes()).unwrap()),
        tagged(0, with_key.credentials(&peer()).unwrap()),
        tagged(0, format!(r#"{{"secret":"{}","password":"swordfish"}}"#, "A".repeat(43))),
        tagged(1, CLAIMS),
        tagged(2, &KEYS.1),
        tagged(2, pem),
        tagged(3, format!("[::1]:4433/den#{0},{0}", "5e".repeat(32))),
        tagged(3, "game.example:4433"),
    ]
}
