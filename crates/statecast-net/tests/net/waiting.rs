//! Waiting for data, in a plain thread and in tokio.

use std::time::Duration;

use statecast::{DisconnectReason, Server, Time};
use statecast_net::{Clock, Listener, ServerNet};
use tokio::time::timeout;

use crate::PATIENCE;
use crate::game::{Player, Score, server_settings};

#[test]
fn a_wait_times_out_in_silence_and_ends_when_something_arrives() {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let address = listener.address();
    let mut net = ServerNet::new(listener);
    assert!(!net.wait(Duration::from_millis(20)));

    let mut player = Player::over_quic(&address);
    assert!(net.wait(PATIENCE) && player.net.wait(PATIENCE));
    assert!(net.wait(Duration::MAX), "it is still unread");
    // The network thread may announce the opening while it is being read, and once more just after.
    let falls_silent = (0..3).any(|_| {
        player.step(Time::ZERO);
        !player.net.wait(Duration::from_millis(20))
    });
    assert!(falls_silent, "the server has not ticked");
}

/// Each end is a task. The server drops its listener there, and the client wakes only for data.
async fn play_in_tasks() {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let mut player = Player::over_quic(&listener.address());
    let mut server = Server::new(server_settings()).unwrap();
    let entity = server.world_mut().spawn(Score { points: 7 }).unwrap();

    let serving = tokio::spawn(async move {
        let (mut net, mut clock) = (ServerNet::new(listener), Clock::new(30.0).unwrap());
        loop {
            timeout(clock.until_tick(), net.ready()).await.ok();
            net.receive(&mut server);
            while let Some(event) = server.poll_event() {
                if let statecast::ServerEvent::Loaded { .. } = event {
                    server.shutdown("done");
                    return net.send(&mut server);
                }
            }
            if clock.take_tick() {
                server.tick(clock.now());
                net.send(&mut server);
            }
        }
    });
    let playing = tokio::spawn(async move {
        let (clock, mut score) = (Clock::new(30.0).unwrap(), None);
        while player.reason.is_none() {
            player.net.ready().await;
            player.step(clock.now());
            score = score.or(player.score(entity));
        }
        (score, player.reason.clone())
    });
    let outcome = timeout(PATIENCE, playing).await.unwrap().unwrap();
    assert_eq!(outcome, (Some(7), Some(DisconnectReason::Shutdown("done".into()))));
    serving.await.unwrap();
}

#[tokio::test]
async fn a_game_is_played_and_dropped_on_a_tokio_runtime_with_one_thread() {
    play_in_tasks().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_game_is_played_and_dropped_on_a_tokio_runtime_with_several_threads() {
    play_in_tasks().await;
}
