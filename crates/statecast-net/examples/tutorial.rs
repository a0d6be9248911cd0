//! The manual's tutorial, in one piece: two players walk about, and each sees both.

use statecast::{Call, Client, ClientEvent, ClientSettings, Replicate, Server, ServerEvent, ServerSettings};
use statecast_net::{ClientNet, Clock, Listener, ServerNet};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Replicate, Default)]
struct Player {
    name: String,
    #[net(precision = 0.01)]
    position: [f32; 2],
    #[net(to = server)]
    heading: f32,
}

#[derive(Call)]
#[net(to = server)]
struct Steer {
    heading: f32,
}

fn serve(listener: Listener) -> Result {
    let mut net = ServerNet::new(listener);
    let mut server = Server::new(ServerSettings::default())?;
    let mut clock = Clock::new(server.tick_rate())?;
    server.world_mut().add_call(Steer::definition())?;
    loop {
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            handle(&mut server, event)?;
        }
        walk(&mut server)?;
        server.tick(clock.now());
        net.send(&mut server);
        clock.wait();
    }
}

fn handle(server: &mut Server, event: ServerEvent) -> Result {
    match event {
        ServerEvent::Joined { client, .. } => {
            let pawn = server.world_mut().spawn(Player { name: format!("player {client}"), ..Player::default() })?;
            server.possess(client, pawn)?;
        }
        ServerEvent::Call(call) => {
            let pawn = call.sender.and_then(|client| server.pawn(client));
            if let (Some(pawn), Some(Steer { heading })) = (pawn, call.get())
                && heading.is_finite()
            {
                server.world_mut().update(pawn, |player: &mut Player| player.heading = heading)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn walk(server: &mut Server) -> Result {
    let players: Vec<_> = server.world().iter::<Player>().map(|(id, _)| id).collect();
    for id in players {
        server.world_mut().update(id, |player: &mut Player| {
            player.position[0] += 0.1 * player.heading.cos();
            player.position[1] += 0.1 * player.heading.sin();
        })?;
    }
    Ok(())
}

/// Plays until `draw` returns false.
fn play(address: &str, heading: f32, mut draw: impl FnMut(Vec<Player>) -> bool) -> Result {
    let mut net = ClientNet::connect(&address.parse()?)?;
    let mut client = Client::new(ClientSettings::default());
    let mut clock = Clock::new(10.0)?;
    while draw(client.world().iter::<Player>().map(|(_, player)| player).collect()) {
        net.receive(&mut client);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Connected { .. } => _ = client.call(&Steer { heading })?,
                ClientEvent::Disconnected { reason, .. } => return Err(reason.into()),
                _ => {}
            }
        }
        client.tick(clock.now());
        net.send(&mut client);
        clock.wait();
    }
    Ok(())
}

fn main() {
    if let Err(error) = run() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn run() -> Result {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => {
            let listener = Listener::bind("127.0.0.1:0")?;
            println!("{}", listener.address());
            serve(listener)
        }
        [address, degrees] => play(address, degrees.parse::<f32>()?.to_radians(), |players| {
            for Player { name, position: [x, y], .. } in players {
                print!("{name} at ({x:.2}, {y:.2})   ");
            }
            println!();
            true
        }),
        _ => Err("give nothing to serve, or an address and a heading in degrees to play".into()),
    }
}

#[test]
fn each_player_sees_both_move() -> Result {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    let listener = Listener::bind("127.0.0.1:0")?;
    let address = listener.address().to_string();
    std::thread::spawn(|| serve(listener).unwrap());
    let has_seen = [AtomicBool::new(false), AtomicBool::new(false)];
    let watch = |me: usize, degrees: f32| {
        let mut frames = 0..300;
        play(&address, degrees.to_radians(), |players| {
            assert!(frames.next().is_some(), "they have not both moved after 30 seconds");
            let has_gone = |axis: usize| players.iter().any(|player| player.position[axis] < -1.0);
            has_seen[me].fetch_or(has_gone(0) && has_gone(1), Relaxed);
            !has_seen.iter().all(|seen| seen.load(Relaxed))
        })
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| watch(0, 180.0));
        watch(1, 270.0).and(other.join().unwrap())
    })
}
