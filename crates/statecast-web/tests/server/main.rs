//! The native server that the tests in `tests/js` play against. It prints what happens, a line for each event.
//!
//! Arguments are `name=value`: `timeout` in milliseconds, `password`, `room`, `origin`, and `renewing`, with which it
//! starts a renewal period in the past. It ends when its input does. With `print` it only prints a certificate.

mod game;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, TryRecvError};
use std::time::{Duration, SystemTime};

use statecast::{Admission, SecondLogin, Server, ServerEvent, ServerSettings};
use statecast_net::{Clock, Doorkeeper, Listener, ListenerSettings, Rooms, ServerNet, limits};

/// How many renewal periods the listener's date is behind.
static PERIODS_BEHIND: AtomicU32 = AtomicU32::new(0);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().collect();
    let args: HashMap<&str, &str> = args.iter().filter_map(|arg| arg.split_once('=')).collect();

    if args.contains_key("print") {
        let made = rcgen::generate_simple_self_signed(["localhost".into()])?;
        println!("{}{}", made.signing_key.serialize_pem(), made.cert.pem());
        return Ok(());
    }
    let timeout = Duration::from_millis(args.get("timeout").unwrap_or(&"60000").parse()?);
    let settings = ServerSettings::default().admission(Admission::Ask).second_login(SecondLogin::TakeOver);
    let mut server = Server::new(settings.timeout(timeout).grace(Duration::from_secs(120)))?;
    let game = game::Game::new(&mut server)?;
    let mut door = Doorkeeper::default().player_keys();
    if let Some(password) = args.get("password") {
        door = door.password(password)?;
    }

    PERIODS_BEHIND.store(args.contains_key("renewing").into(), Ordering::Relaxed);
    let date = || SystemTime::now() - limits::RENEWAL_PERIOD * PERIODS_BEHIND.load(Ordering::Relaxed);
    let mut listening = ListenerSettings::default().wall_clock(date);
    if let Some(origin) = args.get("origin") {
        listening = listening.allow_origin(origin)?;
    }
    let listener = Listener::bind_with("127.0.0.1:0", listening)?;
    let address = listener.address();
    let (mut net, address, _rooms) = match args.get("room") {
        Some(code) => {
            let rooms = Rooms::new(listener)?;
            (ServerNet::new(rooms.open(code)?), address.with_room(code)?, Some(rooms))
        }
        None => (ServerNet::new(listener), address, None),
    };
    println!("address {address}");

    let (sender, commands) = mpsc::channel();
    std::thread::spawn(move || std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let mut clock = Clock::new(server.tick_rate())?;
    loop {
        match commands.try_recv().as_deref() {
            Ok("shutdown") => server.shutdown("closing time"),
            Ok("renew") => PERIODS_BEHIND.store(0, Ordering::Relaxed),
            Ok("tick") => println!("tick {}", server.current_tick()),
            Ok(other) => return Err(format!("there is no command {other:?}").into()),
            Err(TryRecvError::Disconnected) => return Ok(()),
            Err(TryRecvError::Empty) => {}
        }
        net.receive(&mut server);
        while let Some(event) = server.poll_validated(game::validate, |_, _| Ok(())) {
            match event {
                ServerEvent::Applied { client, credentials, .. } => {
                    door.answer(&mut server, &net, client, &credentials)
                }
                ServerEvent::Joined { client, .. } => game.welcome(&mut server, client)?,
                ServerEvent::Interrupted { client, .. } => println!("client {client} interrupted"),
                ServerEvent::Left { client, reason, .. } => println!("client {client} left: {reason}"),
                ServerEvent::Call(call) => game.run(&mut server, &call)?,
                ServerEvent::Reply(reply) => println!("reply {:?}", reply.value),
                ServerEvent::Request(request) => _ = game.judge(&mut server, &request),
                _ => {}
            }
        }
        game.step(&mut server)?;
        server.tick(clock.now());
        net.send(&mut server);
        clock.wait();
    }
}
