//! A small world to try the inspector on: `meadow [SIZE] [--playback | --cost]`.
//!
//! With `--playback` it can be paused and wound, as a recording can. With `--cost` it prints what the inspector adds to
//! a tick.

mod cost;
mod game;

use std::time::{Duration, Instant};

use game::Meadow;
use statecast::Tick;
use statecast_inspect::{Inspector, Playback, PlaybackCommand};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const PERIOD: Duration = Duration::from_micros(33_333);

fn main() -> Outcome {
    let (mut size, mut is_playback, mut is_cost) = (600, false, false);
    for argument in std::env::args().skip(1) {
        match argument.as_str() {
            "--playback" => is_playback = true,
            "--cost" => is_cost = true,
            number => size = number.parse().map_err(|_| "usage: meadow [SIZE] [--playback | --cost]")?,
        }
    }
    if is_cost {
        return cost::report(size);
    }

    let mut meadow = Meadow::new(size, 4)?;
    let inspector = Inspector::attach(meadow.sim.server_mut(), 0)?;
    println!("inspector: {}", inspector.url());

    let mut playback = Playback::new(Tick::new(0)..=Tick::new(18_000));
    let mut place = 0.0;
    loop {
        let start = Instant::now();
        while let Some(command) = inspector.poll_command() {
            match command {
                PlaybackCommand::Pause | PlaybackCommand::Play => {
                    playback.is_paused = command == PlaybackCommand::Pause
                }
                PlaybackCommand::Speed(speed) => playback.speed = speed,
                PlaybackCommand::Seek(tick) => place = tick.get() as f64,
                _ => {}
            }
        }
        place += if playback.is_paused { 0.0 } else { playback.speed };
        if is_playback {
            place = place.min(playback.last.get() as f64);
            playback.tick = Tick::new(place as u64);
            inspector.show_playback(playback);
        }
        meadow.play(place as u64)?;
        meadow.sim.step();
        std::thread::sleep(PERIOD.saturating_sub(start.elapsed()));
    }
}
