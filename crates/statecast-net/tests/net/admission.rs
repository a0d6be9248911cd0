//! Tokens, player keys and passwords, over QUIC.

use std::time::Duration;

use statecast::{Admission, DisconnectReason, SecondLogin, ServerEvent, ServerSettings};
use statecast_net::{
    Claims, ClientNet, Doorkeeper, JoinRefusal, Listener, Login, PeerInfo, PlayerKey, Rooms, TokenIssuer, limits,
};

use crate::game::{Game, Player, Score, server_settings};
use crate::{PATIENCE, assert_says};

fn asking() -> ServerSettings {
    server_settings().admission(Admission::Ask)
}

fn guarded(door: Doorkeeper) -> Game {
    let mut game = Game::new(asking());
    game.door = Some(door);
    game
}

fn refusal(reason: DisconnectReason) -> JoinRefusal {
    JoinRefusal::of(&reason).unwrap_or_else(|| panic!("{reason:?} is no refusal"))
}

fn knock(game: &mut Game, login: Login) -> Result<Option<String>, JoinRefusal> {
    game.try_join(Player::with_login(&game.listener().address(), login)).map_err(refusal)
}

fn claims(user: &str) -> Claims {
    Claims::new(user, 10 * PATIENCE)
}

fn token(issuer: &TokenIssuer, claims: Claims) -> Login {
    Login::default().token(&issuer.issue(&claims).unwrap())
}

#[test]
fn a_token_brings_its_user_in_and_each_fault_has_its_own_refusal() {
    let [issuer, next, stranger] = [(); 3].map(|()| TokenIssuer::generate().unwrap());
    let mut game = guarded(Doorkeeper::default().token_key(issuer.key()).token_key(next.key()));
    for (login, verdict) in [
        (token(&issuer, claims("ada")), Ok(Some("ada".into()))),
        (token(&next, claims("bob")), Ok(Some("bob".into()))),
        (Login::default(), Err(JoinRefusal::NoToken)),
        (Login::default().key(PlayerKey::generate().unwrap()), Err(JoinRefusal::NoToken)),
        (Login::default().token("v4.public.nonsense"), Err(JoinRefusal::BadToken)),
        (token(&stranger, claims("ada")), Err(JoinRefusal::BadToken)),
        (token(&issuer, Claims::new("ada", Duration::ZERO)), Err(JoinRefusal::ExpiredToken)),
        (token(&issuer, claims("ada").audience("eu")), Err(JoinRefusal::WrongAudience)),
        (token(&issuer, claims("ada").room("kitchen")), Err(JoinRefusal::WrongRoom)),
    ] {
        assert_eq!(knock(&mut game, login), verdict);
    }
    assert_eq!((game.joined.len(), game.left.len()), (2, 0));
}

/// Made by pyseto 1.10, a PASETO library for Python, with a key from OpenSSL. It says
/// `{"sub": "ada", "aud": "eu", "room": "kitchen", "exp": "2999-01-01T00:00:00+00:00"}`, and has a footer.
const FOREIGN_TOKEN: &str = "v4.public.eyJzdWIiOiAiYWRhIiwgImF1ZCI6ICJldSIsICJyb29tIjogImtpdGNoZW4iLCAiZXhwIjogIjI5OTktMD\
    EtMDFUMDA6MDA6MDArMDA6MDAifT3BDeuhsntXPcyv0I9KnT_ph9NMgVLDrmaMKfZhjHAV3Q1A_wReUAISIOjtjj6MqN2iaise8K1IlIFnu63HmQU.\
    eyJraWQiOiAiMSJ9";
pub(crate) const FOREIGN_KEY: &str = "k4.public.gmbFoEavXsGc9z0IbV3qlXe2jPZwG7dSfnWNw_D6OrI";

#[test]
fn a_token_from_a_backend_in_python_opens_its_room_on_its_servers_and_no_other() {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let address = listener.address();
    let rooms = Rooms::new(listener).unwrap();
    let visit = |code: &str, audience: &str| {
        let mut game = Game::over(rooms.open(code).unwrap(), asking());
        game.door = Some(Doorkeeper::default().token_key(FOREIGN_KEY.parse().unwrap()).audience(audience));
        let address = address.clone().with_room(code).unwrap();
        game.try_join(Player::with_login(&address, Login::default().token(FOREIGN_TOKEN))).map_err(refusal)
    };
    assert_eq!(visit("kitchen", "eu"), Ok(Some("ada".into())));
    assert_eq!(visit("cellar", "eu"), Err(JoinRefusal::WrongRoom));
    assert_eq!(visit("kitchen", "us"), Err(JoinRefusal::WrongAudience));
}

#[test]
fn no_login_that_is_cut_short_or_changed_in_one_byte_gets_in() {
    let (issuer, key) = (TokenIssuer::generate().unwrap(), PlayerKey::generate().unwrap());
    let door = Doorkeeper::default().token_key(issuer.key()).player_keys();
    let mut peer = PeerInfo::default();
    peer.binding = Some([7; 32]);
    for login in [token(&issuer, claims("ada")), Login::default().key(key)] {
        let sound = login.credentials(&peer).unwrap();
        assert!(door.check(&sound, &peer).is_ok());
        for index in 0..sound.len() {
            let mut changed = sound.clone();
            changed[index] ^= 1 << (index % 8);
            assert!(door.check(&changed, &peer).is_err() && door.check(&sound[..index], &peer).is_err(), "{index}");
        }
    }
}

#[test]
fn a_player_key_is_the_same_user_on_every_server() {
    let key = PlayerKey::generate().unwrap();
    for _ in 0..2 {
        let mut game = guarded(Doorkeeper::default().player_keys());
        assert_eq!(knock(&mut game, Login::default().key(key.clone())), Ok(Some(key.user())));
        assert_eq!(knock(&mut game, Login::default()), Err(JoinRefusal::NoKey));
    }
}

/// Plays a server with no doorkeeper until somebody has applied, and returns what they showed.
fn until_applied(game: &mut Game) -> Vec<u8> {
    game.until("somebody has applied", |game| !game.others.is_empty());
    let ServerEvent::Applied { credentials, .. } = game.others.remove(0) else { panic!("another event came first") };
    credentials.as_bytes().to_vec()
}

#[test]
fn what_a_player_showed_to_one_server_is_refused_on_another() {
    let mut visited = Game::new(asking());
    let login = Login::default().key(PlayerKey::generate().unwrap());
    visited.players.push(Player::with_login(&visited.listener().address(), login));
    let shown = until_applied(&mut visited);

    let mut game = guarded(Doorkeeper::default().player_keys());
    let mut poser = Player::over_quic(&game.listener().address());
    poser.client.set_credentials(&shown).unwrap();
    assert_eq!(game.try_join(poser).map_err(refusal), Err(JoinRefusal::BadKey));
}

#[test]
fn c3_nothing_is_sent_before_admission() {
    let mut game = Game::new(asking());
    game.server.world_mut().spawn(Score { points: 7 }).unwrap();
    game.players.push(Player::over_quic(&game.listener().address()));
    game.until("the client has applied", |game| !game.others.is_empty());
    let ServerEvent::Applied { client, .. } = game.others[0] else { panic!("{:?}", game.others) };
    assert!(game.net.peer(client).unwrap().address.unwrap().ip().is_loopback());
    (0..20).for_each(|_| game.step());
    assert_eq!((game.players[0].client.stats().bytes_received, game.others.len()), (0, 1));

    game.server.admit(client, None).unwrap();
    game.converge();
}

#[test]
fn a_password_is_demanded_beside_the_key() {
    let mut game = guarded(Doorkeeper::default().player_keys().password("sword\"fish ü").unwrap());
    let key = PlayerKey::generate().unwrap();
    let login = Login::default().key(key.clone());
    assert_eq!(knock(&mut game, login.clone()), Err(JoinRefusal::NoPassword));
    assert_eq!(knock(&mut game, login.clone().password("sword")), Err(JoinRefusal::WrongPassword));
    assert_eq!(knock(&mut game, Login::default().password("sword\"fish ü")), Err(JoinRefusal::NoKey));
    assert_eq!(knock(&mut game, login.password("sword\"fish ü")), Ok(Some(key.user())));
}

#[test]
fn a_guesser_is_made_to_wait_however_often_it_connects() {
    let mut game = guarded(Doorkeeper::default().password("swordfish").unwrap());
    let mut guess = || knock(&mut game, Login::default().password("password"));
    assert!((0..limits::MAX_GUESSES).all(|_| guess() == Err(JoinRefusal::WrongPassword)));
    // On a slow machine it may have earned another guess meanwhile.
    assert!((0..20).any(|_| guess() == Err(JoinRefusal::TooManyGuesses)));
}

#[test]
fn a_full_server_refuses_a_sound_login_as_full() {
    let mut game = Game::new(asking().max_clients(1));
    game.door = Some(Doorkeeper::default().player_keys());
    let mut join = || knock(&mut game, Login::default().key(PlayerKey::generate().unwrap())).err();
    assert_eq!([join(), join()], [None, Some(JoinRefusal::Full)]);
}

#[test]
fn a_second_login_with_one_key_replaces_the_first() {
    let mut game = guarded(Doorkeeper::default().player_keys());
    let login = Login::default().key(PlayerKey::generate().unwrap());
    assert_eq!(knock(&mut game, login.clone()), knock(&mut game, login));
    game.until("the first has heard", |game| game.players[0].reason.is_some());
    assert!(matches!(game.players[0].reason, Some(DisconnectReason::Kicked(_))));
    assert_eq!(game.server.clients().collect::<Vec<_>>(), [game.players[1].client.id().unwrap()]);
}

#[test]
fn a_second_login_is_refused_by_name_where_the_server_forbids_it() {
    let mut game = Game::new(asking().second_login(SecondLogin::Refuse));
    game.door = Some(Doorkeeper::default().player_keys());
    let login = Login::default().key(PlayerKey::generate().unwrap());
    assert_eq!([(); 2].map(|()| knock(&mut game, login.clone()).err()), [None, Some(JoinRefusal::AlreadyHere)]);
}

#[test]
fn what_cannot_work_is_an_error_when_it_is_set_up() {
    let (listener, issuer) = (Listener::bind("127.0.0.1:0").unwrap(), TokenIssuer::generate().unwrap());
    let connect = |login| ClientNet::connect(&listener.address()).unwrap().with_login(login).unwrap_err();
    let long = "x".repeat(1000);
    assert_says(connect(Login::default().token(&long)), "fewer claims");
    assert_says(connect(Login::default().password(&long[..=limits::MAX_PASSWORD])), "longer than 128 bytes");
    assert_says(Doorkeeper::default().password(&long[..=limits::MAX_PASSWORD]).unwrap_err(), "longer than 128 bytes");
    assert!(Doorkeeper::default().password(&long[..limits::MAX_PASSWORD]).is_ok());
    assert_says(Doorkeeper::default().password("").unwrap_err(), "empty");
    assert_says(issuer.issue(&claims("")).unwrap_err(), "a user id has");
    assert_says(issuer.issue(&claims("ada").room("a b")).unwrap_err(), "a room code has");
    assert_says(issuer.issue(&Claims::new("ada", Duration::MAX)).unwrap_err(), "too long");
}

#[test]
fn debug_output_holds_no_secret() {
    let (issuer, key) = (TokenIssuer::generate().unwrap(), PlayerKey::generate().unwrap());
    let login = Login::default().token("v4.public.secret").password("secret").key(key.clone());
    assert_eq!(
        format!("{login:?}"),
        format!("Login {{ has_token: true, key: Some(PlayerKey({:?})), has_password: true }}", key.user())
    );
    assert_eq!(format!("{issuer:?}"), format!("TokenIssuer({})", issuer.key()));
    assert!(format!("{:?}", Doorkeeper::default().password("secret").unwrap()).ends_with("has_password: true, .. }"));

    let mut game = Game::new(asking());
    game.players.push(Player::with_login(&game.listener().address(), login));
    game.until("the client has applied", |game| !game.others.is_empty());
    let text = format!("{:?} {:?} {:?}", game.others, game.players[0].client, game.players[0].net);
    let as_numbers = format!("{:?}", b"secret");
    assert!(!text.contains("secret") && !text.contains(as_numbers.trim_matches(['[', ']'])), "{text}");
}
