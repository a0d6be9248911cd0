//! The native server that the tests in `tests/js` play against. It prints what happens, a line for each event.
//!
//! Arguments are `name=value`: `rate` in ticks a second, `password`, `room`, `origin`, `onward`, an address
//! to send everyone on to, and `renewing`, with which it starts a renewal period in the past. It ends when its input
//! does. With `print` it only prints a certificate.

mod game;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, TryRecvError};
use std::time::{Duration, SystemTime};

use statecast::{Admission, SecondLogin, Server, ServerEvent, ServerSettings, Ticket};
use statecast_net::{Clock, Doorkeeper, Listener, ListenerSettings, Rooms, ServerNet, limits};

/// So long that only a test which has time hurried reaches it.
const TIMEOUT: Duration = Duration::from_secs(120);
const TICKET: Ticket = Ticket([7; 16]);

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
    let rate = args.get("rate").unwrap_or(&"30").parse()?;
    let settings = ServerSettings::default().admission(Admission::Ask).second_login(SecondLogin::TakeOver);
    let mut server = Server::new(settings.tick_rate(rate).timeout(TIMEOUT).grace(2 * TIMEOUT))?;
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
    // While it hurries, time runs fast until a client has timed out.
    let (mut skipped, mut is_hurrying) = (Duration::ZERO, false);
    loop {
        match commands.try_recv().as_deref() {
            Ok("shutdown") => server.shutdown("closing time"),
            Ok("renew") => PERIODS_BEHIND.store(0, Ordering::Relaxed),
            Ok("tick") => println!("tick {}", server.current_tick()),
            Ok("hurry") => is_hurrying = true,
            Ok("expect") => server.issue_ticket(TICKET, Some("ann"), None)?,
            Ok(line) if line.starts_with("send ") => {
                for client in server.clients().collect::<Vec<_>>() {
                    server.send_away(client)?;
                    server.direct(client, &line["send ".len()..], TICKET)?;
                }
            }
            Ok("export") => game.send_ball_away(&mut server)?,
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
                ServerEvent::Joined { client, .. } if args.contains_key("onward") => {
                    server.send_away(client)?;
                    server.direct(client, args["onward"], TICKET)?;
                }
                ServerEvent::Joined { client, user, .. } => {
                    println!("client {client} joined as {}", user.as_deref().unwrap_or("a guest"));
                    game.welcome(&mut server, client)?
                }
                ServerEvent::Interrupted { client, .. } => {
                    println!("client {client} interrupted");
                    is_hurrying = false;
                }
                ServerEvent::Left { client, reason, .. } => println!("client {client} left: {reason}"),
                ServerEvent::Call(call) => game.run(&mut server, &call)?,
                ServerEvent::Reply(reply) => println!("reply {:?}", reply.value),
                ServerEvent::Request(request) => _ = game.judge(&mut server, &request),
                _ => {}
            }
        }
        game.step(&mut server)?;
        skipped += if is_hurrying { TIMEOUT / 4 } else { Duration::ZERO };
        server.tick(clock.now() + skipped);
        net.send(&mut server);
        clock.wait();
    }
}
