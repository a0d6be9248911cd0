//! One game over QUIC, from the first pass to the day after its server.

use statecast::{Client, ClientSettings, DisconnectReason, EntityId, RequestKind, Role, ServerEvent};

use crate::game::{Game, Player, Score, TIMEOUT, forgiving};
use crate::relay::Relay;
use crate::resume::Talk;

/// Plays, and grants every bid for authority.
fn referee(game: &mut Game, what: &str, done: impl Fn(&Game) -> bool) {
    crate::until(what, || {
        game.step();
        for event in game.others.drain(..) {
            if let ServerEvent::Request(request) = event {
                assert_eq!(request.kind, RequestKind::Authority);
                game.server.accept(request.id).unwrap();
            }
        }
        done(game).then_some(())
    });
}

fn kick(player: &mut Player, ball: EntityId) {
    player.client.world_mut().update(ball, |kicks: &mut Score| kicks.points += 1).unwrap();
}

fn all_agree(game: &Game, ball: EntityId, kicks: u64) -> bool {
    game.server.world().get::<Score>(ball).unwrap().points == kicks
        && game.players.iter().all(|player| player.score(ball) == Some(kicks))
}

/// The player takes the ball and kicks it once. The ball counts the kicks, so one that is lost or repeated shows.
fn pass_to(game: &mut Game, player: usize, ball: EntityId, kicks: u64) {
    game.players[player].client.request_authority(ball).unwrap();
    referee(game, "the ball has changed hands", |game| {
        game.players[player].client.has_authority(ball) && !game.players[1 - player].client.has_authority(ball)
    });
    assert!(game.players[1 - player].client.world_mut().set(ball, Score { points: 99 }).is_err());
    kick(&mut game.players[player], ball);
    referee(game, "all have seen the kick", |game| all_agree(game, ball, kicks));
    game.players[player].client.release_authority(ball).unwrap();
    referee(game, "the ball is free", |game| game.server.authority(ball).is_none());
}

#[test]
fn c6_c7_c8_two_clients_pass_a_ball_one_is_cut_off_and_resumes_and_one_plays_on_when_the_server_stops() {
    let mut game = Game::new(forgiving());
    let ball = game.server.world_mut().spawn(Score::default()).unwrap();
    game.server.auto_accept(ball, true).unwrap();
    let relay = Relay::to(&game.listener().address());
    let ada = game.admit(Player::over_quic(&relay.address));
    let mut keeper = Player::over_quic(&game.listener().address());
    keeper.client = Client::new(ClientSettings::default().timeout(TIMEOUT).keep_world(true));
    game.admit(keeper);
    game.converge();
    for kicks in 1..=4 {
        pass_to(&mut game, kicks as usize % 2, ball, kicks);
    }

    // Ada is cut off with the ball at her feet, and kicks and talks before she or the server knows.
    game.players[0].client.request_authority(ball).unwrap();
    referee(&mut game, "Ada has the ball", |game| game.players[0].client.has_authority(ball));
    let (mut talk, controller) = (Talk::default(), game.players[0].client.controller());
    talk.go_on(&mut game, ada, 2);
    relay.sever();
    kick(&mut game.players[0], ball);
    talk.go_on(&mut game, ada, 3);
    game.time_out(0);
    assert!(game.interrupted.is_empty() && game.players[1].score(ball) == Some(4));
    kick(&mut game.players[0], ball);
    talk.assert_all_heard_once(&mut game, ada);
    referee(&mut game, "all have seen both kicks", |game| all_agree(game, ball, 6));
    assert_eq!((game.players[0].resumed, game.players[0].client.controller()), (1, controller));
    assert_eq!((game.server.authority(ball), game.joined.len(), game.left.len()), (Some(ada), 2, 0));
    game.players[0].client.release_authority(ball).unwrap();
    referee(&mut game, "the ball is free", |game| game.server.authority(ball).is_none());
    pass_to(&mut game, 1, ball, 7);

    let now = game.now();
    game.server.shutdown("full time");
    game.net.send(&mut game.server);
    drop((game.net, game.server));
    for player in &mut game.players {
        assert_eq!(player.until_disconnected(now), DisconnectReason::Shutdown("full time".into()));
    }
    assert_eq!(game.players[0].score(ball), None);
    let mut bob = game.players.remove(1);
    assert_eq!(bob.client.role(ball), Some(Role::Authority));
    kick(&mut bob, ball);
    let spare = bob.client.world_mut().spawn(Score { points: 0 }).unwrap();
    bob.step(now);
    assert_eq!((bob.score(ball), bob.score(spare)), (Some(8), Some(0)));
    assert_ne!(spare.origin(), ball.origin());

    // He hosts what he has, and Ada finds the same ball there.
    let mut game = Game::new(forgiving());
    game.server.restore(&bob.client.world().snapshot()).unwrap();
    game.server.auto_accept(ball, true).unwrap();
    (0..2).for_each(|_| _ = game.join());
    game.converge();
    assert_eq!(game.players[0].score(spare), Some(0));
    pass_to(&mut game, 0, ball, 9);
}
