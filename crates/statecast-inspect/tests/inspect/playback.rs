use serde_json::json;
use statecast::Tick;
use statecast_inspect::{Playback, PlaybackCommand};

use crate::support::*;

fn playback() -> Playback {
    let mut playback = Playback::new(Tick::new(10)..=Tick::new(500));
    playback.tick = Tick::new(20);
    playback
}

fn post(game: &mut Game, query: &str) -> Answer {
    game.send(game.request("POST", &format!("api/playback?{query}")))
}

#[test]
fn commands_reach_the_server_in_order_and_a_drag_counts_once() {
    let (mut game, []) = Game::new();
    game.inspector.show_playback(playback());
    let shown = json!({ "first": 10, "last": 500, "tick": 20, "speed": 1.0, "isPaused": false });
    assert_eq!(game.json("status")["playback"], shown);
    for query in ["do=pause", "do=seek&to=10", "do=seek&to=500", "do=speed&to=0.5", "do=play"] {
        assert_eq!(post(&mut game, query).status, 200);
    }
    let commands: Vec<_> = std::iter::from_fn(|| game.inspector.poll_command()).collect();
    assert_eq!(
        commands,
        [
            PlaybackCommand::Pause,
            PlaybackCommand::Seek(Tick::new(500)),
            PlaybackCommand::Speed(0.5),
            PlaybackCommand::Play
        ]
    );
}

#[test]
fn a_command_that_is_out_of_place_or_of_range_never_reaches_the_server() {
    let (mut game, []) = Game::new();
    assert_eq!(post(&mut game, "do=pause").outcome(), (404, "this server is not playing a recording"));
    game.inspector.show_playback(playback());
    assert_eq!(post(&mut game, "do=seek&to=9").outcome(), (400, "`to` must be a tick from 10 to 500"));
    for query in ["", "do=stop", "do=seek", "do=seek&to=501", "do=speed&to=0", "do=speed&to=NaN", "do=speed&to=inf"] {
        assert_eq!(post(&mut game, query).status, 400, "{query}");
    }
    assert_eq!(game.get("api/playback?do=pause").outcome(), (405, "use POST"));
    assert_eq!(game.inspector.poll_command(), None);

    (0..64).for_each(|_| assert_eq!(post(&mut game, "do=pause").status, 200));
    assert_eq!(post(&mut game, "do=pause").outcome(), (503, "the server is not calling `poll_command`"));
}
