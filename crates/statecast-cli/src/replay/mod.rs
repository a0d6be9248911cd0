//! `statecast replay`: serves a recording to ordinary clients and the inspector.

mod order;

use std::fmt::Display;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};

use anyhow::{Context, Result};
use order::{HELP, Order, Place};
use statecast::{Server, ServerEvent};
use statecast_inspect::{Inspector, Playback, PlaybackCommand};
use statecast_net::{Clock, Listener, ServerNet};
use statecast_save::{Recording, Replay};

#[derive(Debug, clap::Args)]
#[command(after_help = HELP)]
pub(crate) struct Args {
    /// A recording
    file: PathBuf,
    /// Where clients connect; port 0 is any free one. Anyone who can connect can watch
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    listen: String,
    /// The inspector's port on loopback; 0 is any free one
    #[arg(long, value_name = "PORT", default_value_t = 0)]
    inspector_port: u16,
    /// Starts at a tick, or at a time from the start such as 90s
    #[arg(long, value_name = "TICK")]
    from: Option<Place>,
    /// How many times as fast as the game, from 0.01 to 100
    #[arg(long, value_name = "TIMES", default_value_t = 1.0)]
    speed: f64,
    /// Waits for `play`
    #[arg(long)]
    paused: bool,
}

/// A replay goes on serving though nobody reads what it says.
fn say(line: impl Display) {
    writeln!(std::io::stdout(), "{line}").ok();
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let in_file = || format!("cannot replay {:?}", args.file);
    let recording = Recording::open(&args.file)?;
    crate::export::note_cut(&recording);
    let mut replay = Replay::new(recording).with_context(in_file)?;
    replay.set_speed(args.speed).context("--speed")?;
    args.from.into_iter().for_each(|place| replay.seek(place.tick(replay.recording())));
    if args.paused {
        replay.pause();
    }
    let mut server = Server::new(replay.server_settings()).with_context(in_file)?;
    let listener = Listener::bind(args.listen.as_str())?;
    let inspector = Inspector::attach(&mut server, args.inspector_port)?;
    crate::stop::listen()?;
    say(format_args!("join at {}\ninspector: {}\n{HELP}\n{}", listener.address(), inspector.url(), status(&replay)));

    let (mut net, mut clock, typed) = (ServerNet::new(listener), Clock::new(server.tick_rate())?, read_lines());
    let ended = loop {
        net.receive(&mut server);
        handle_events(&mut server);
        let typed = typed.try_iter().filter(|line| !line.trim().is_empty());
        let typed = typed.filter_map(|line| line.parse().map_err(say).ok());
        let orders: Vec<Order> = std::iter::from_fn(|| inspector.poll_command()).map(from_page).chain(typed).collect();
        orders.iter().for_each(|order| obey(&mut replay, *order));
        let was_paused = replay.is_paused();
        let stepped = replay.step(&mut server).with_context(in_file);
        if stepped.is_err() || orders.contains(&Order::Quit) || crate::stop::is_asked() {
            break stepped;
        }
        if !orders.is_empty() || replay.is_paused() != was_paused {
            say(status(&replay));
        }
        inspector.show_playback(playback(&replay));
        server.tick(clock.now());
        net.send(&mut server);
        clock.wait();
    };
    server.shutdown("the replay has stopped");
    net.send(&mut server);
    ended
}

/// The lines of standard input. Its end is no order to stop, since a service has none.
fn read_lines() -> Receiver<String> {
    let (sender, lines) = sync_channel(64);
    std::thread::spawn(move || {
        let mut lines = std::io::stdin().lock().split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    lines
}

fn handle_events(server: &mut Server) {
    while let Some(event) = server.poll_event() {
        match event {
            ServerEvent::Joined { client, .. } => say(format_args!("client {client} is watching")),
            ServerEvent::Left { client, .. } => say(format_args!("client {client} has left")),
            ServerEvent::Request(request) => _ = server.refuse(request.id, "this is a replay"),
            _ => {}
        }
    }
}

fn from_page(command: PlaybackCommand) -> Order {
    match command {
        PlaybackCommand::Pause => Order::Pause,
        PlaybackCommand::Play => Order::Play,
        PlaybackCommand::Speed(times) => Order::Speed(times),
        PlaybackCommand::Seek(tick) => Order::Seek(Place::Tick(tick)),
        _ => Order::Status,
    }
}

fn obey(replay: &mut Replay, order: Order) {
    match order {
        Order::Pause => replay.pause(),
        Order::Play => replay.play(),
        Order::Speed(times) => replay.set_speed(times).unwrap_or_else(say),
        Order::Seek(place) => replay.seek(place.tick(replay.recording())),
        Order::Status | Order::Quit => {}
    }
}

fn playback(replay: &Replay) -> Playback {
    let mut playback = Playback::new(replay.recording().ticks());
    (playback.tick, playback.speed, playback.is_paused) = (replay.position(), replay.speed(), replay.is_paused());
    playback
}

fn status(replay: &Replay) -> String {
    let Playback { first, last, tick, speed, is_paused, .. } = playback(replay);
    let [shown, length] = [tick, last].map(|tick| (tick.get() - first.get()) as f64 / replay.recording().tick_rate());
    let state = if is_paused { "paused" } else { "playing" };
    format!("{state} at tick {tick} of {first} to {last} ({shown:.1}s of {length:.1}s), speed {speed}")
}
