//! The files that hold players' keys and the keys for tokens.

use std::fs;

use statecast_net::{PlayerKey, TokenIssuer, TokenKey};

use crate::admission::FOREIGN_KEY;
use crate::assert_says;

/// As `openssl pkey -pubout` wrote it.
const FOREIGN_PEM: &str = "-----BEGIN PUBLIC KEY-----
MCowBQYDK2VwAyEAgmbFoEavXsGc9z0IbV3qlXe2jPZwG7dSfnWNw/D6OrI=
-----END PUBLIC KEY-----
";

#[test]
fn keys_are_made_once_for_their_owners_eyes_and_then_kept() {
    let folder = tempfile::tempdir().unwrap();
    let (player, issuer) = (folder.path().join("new/player.key"), folder.path().join("issuer.pem"));
    let load = || {
        let key = TokenIssuer::load_or_create(&issuer).unwrap().key();
        (PlayerKey::load_or_create(&player).unwrap().user(), key.to_string())
    };
    let first = load();
    assert_eq!(load(), first);
    assert_ne!(PlayerKey::generate().unwrap().user(), first.0);
    #[cfg(unix)]
    for path in [&player, &issuer] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_damaged_player_key_is_an_error_and_is_left_as_it_is_and_never_reads_as_another_player() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("player.key");
    let user = PlayerKey::load_or_create(&path).unwrap().user();
    let sound = fs::read(&path).unwrap();
    let mut errors = 0;
    for index in 0..sound.len() {
        let mut changed = sound.clone();
        changed[index] ^= 1;
        for damaged in [&changed[..], &sound[..index]] {
            fs::write(&path, damaged).unwrap();
            match PlayerKey::load_or_create(&path) {
                Ok(key) => assert_eq!(key.user(), user),
                Err(error) => {
                    errors += 1;
                    assert_says(error, "player.key");
                }
            }
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
    }
    assert!(errors > sound.len());
}

#[test]
fn a_token_key_reads_the_same_in_either_form_however_an_editor_saved_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("token.pub");
    for text in [FOREIGN_PEM, FOREIGN_KEY] {
        for text in [text.into(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")), format!("\n  {text}  \n")] {
            fs::write(&path, &text).unwrap();
            assert_eq!(TokenKey::from_file(&path).unwrap().to_string(), FOREIGN_KEY, "{text:?}");
        }
    }
}

#[test]
fn a_wrong_kind_of_token_key_is_named_and_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("issuer.pem");
    TokenIssuer::load_or_create(&path).unwrap();
    let ecdsa = rcgen::KeyPair::generate().unwrap();
    for (text, words) in [
        (fs::read_to_string(&path).unwrap(), "it is the private key"),
        (ecdsa.public_key_pem(), "not an Ed25519 key"),
        (FOREIGN_KEY.replace("public", "secret"), "not a whole k4.public key"),
        (FOREIGN_KEY[..40].into(), "not a whole k4.public key"),
        (FOREIGN_PEM.repeat(2), "more than one"),
        (String::new(), "no whole BEGIN PUBLIC KEY block"),
    ] {
        let message = text.parse::<TokenKey>().unwrap_err().to_string();
        assert_says(&message, words);
        assert!(text.lines().all(|line| !message.contains(line)), "{message}");
    }
    fs::write(&path, ecdsa.serialize_pem()).unwrap();
    assert_says(TokenIssuer::load_or_create(&path).unwrap_err(), "not an Ed25519 key");
}
