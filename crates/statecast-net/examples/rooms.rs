//! One listener with a room for each of two tables, each on a thread of its own. A player joins one with a token.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use statecast::{Admission, Client, ClientEvent, ClientSettings, Server, ServerEvent, ServerSettings};
use statecast_net::{
    Claims, ClientNet, Clock, Doorkeeper, JoinAddress, JoinRefusal, Listener, Login, Rooms, ServerNet, TokenIssuer,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> Result<()> {
    // In a real game the issuer is in the backend, and servers have only its key.
    let issuer = TokenIssuer::generate()?;
    let door = Arc::new(Doorkeeper::default().token_key(issuer.key()));

    let listener = Listener::bind("127.0.0.1:0")?;
    let address = listener.address();
    let rooms = Rooms::new(listener)?;
    let mut threads = Vec::new();
    for code in ["red", "blue"] {
        let (net, door) = (ServerNet::new(rooms.open(code)?), door.clone());
        threads.push(thread::spawn(move || serve(code, net, &door)));
    }

    let token = |user, room| issuer.issue(&Claims::new(user, Duration::from_secs(300)).room(room));
    let visit = |room, token: String| visit(&address.clone().with_room(room)?, &token);
    assert_eq!(visit("blue", token("ada", "red")?)?, Some(JoinRefusal::WrongRoom));
    assert_eq!(visit("green", token("ada", "green")?)?, Some(JoinRefusal::UnknownRoom));
    assert_eq!(visit("red", token("ada", "red")?)?, None);
    assert_eq!(visit("blue", token("bob", "blue")?)?, None);
    threads.into_iter().try_for_each(|thread| thread.join().expect("a room panicked"))
}

/// Runs a room until its first player has left. The room closes when `net` is dropped.
fn serve(code: &str, mut net: ServerNet, door: &Doorkeeper) -> Result<()> {
    let mut server = Server::new(ServerSettings::default().admission(Admission::Ask))?;
    let mut clock = Clock::new(server.tick_rate())?;
    loop {
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Applied { client, credentials, .. } => {
                    door.answer(&mut server, &net, client, &credentials)
                }
                ServerEvent::Joined { user: Some(user), .. } => println!("{code}: {user} has joined"),
                ServerEvent::Left { .. } => return Ok(()),
                _ => {}
            }
        }
        server.tick(clock.now());
        net.send(&mut server);
        clock.wait();
    }
}

/// Joins and leaves again, or says why it could not.
fn visit(address: &JoinAddress, token: &str) -> Result<Option<JoinRefusal>> {
    let mut client = Client::new(ClientSettings::default());
    let mut net = ClientNet::connect(address)?.with_login(Login::default().token(token))?;
    let mut clock = Clock::new(30.0)?;
    while client.id().is_none() {
        net.receive(&mut client);
        while let Some(event) = client.poll_event() {
            if let ClientEvent::Disconnected { reason, .. } = event {
                println!("client: {reason}");
                return Ok(Some(JoinRefusal::of(&reason).ok_or(reason)?));
            }
        }
        client.tick(clock.now());
        net.send(&mut client);
        clock.wait();
    }
    client.disconnect("just looking");
    net.send(&mut client);
    Ok(None)
}

#[test]
fn each_token_opens_its_own_room_and_no_other() -> Result<()> {
    main()
}
