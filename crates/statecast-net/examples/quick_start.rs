//! A server rolls a ball, and a client watches it over QUIC. Each has a plain loop, as it would in its own program.

use statecast::{Client, ClientEvent, ClientSettings, Replicate, Server, ServerEvent, ServerSettings};
use statecast_net::{ClientNet, Clock, JoinAddress, Listener, ServerNet};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Replicate, Default)]
struct Ball {
    #[net(precision = 0.01)]
    position: [f32; 3],
}

fn main() -> Result<()> {
    let listener = Listener::bind("127.0.0.1:0")?;
    let address = listener.address();
    println!("server: join at {address}");
    let server = std::thread::spawn(|| serve(ServerNet::new(listener)));
    play(&address)?;
    server.join().expect("the server panicked")
}

fn serve(mut net: ServerNet) -> Result<()> {
    let mut server = Server::new(ServerSettings::default())?;
    let mut clock = Clock::new(server.tick_rate())?;
    let ball = server.world_mut().spawn(Ball::default())?;
    loop {
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Left { client, reason, .. } = event {
                println!("server: client {client} is gone ({reason})");
                return Ok(());
            }
        }
        server.world_mut().update(ball, |ball: &mut Ball| ball.position[0] += 0.25)?;
        server.tick(clock.now());
        net.send(&mut server);
        clock.wait();
    }
}

fn play(address: &JoinAddress) -> Result<()> {
    let mut client = Client::new(ClientSettings::default());
    let mut net = ClientNet::connect(address)?;
    let mut clock = Clock::new(30.0)?;
    let mut x = 0.0;
    while x < 3.0 {
        net.receive(&mut client);
        while let Some(event) = client.poll_event() {
            if let ClientEvent::Disconnected { reason, .. } = event {
                return Err(reason.into());
            }
        }
        for (id, ball) in client.world().iter::<Ball>() {
            x = ball.position[0];
            println!("client: ball {id} is at x = {x}");
        }
        client.tick(clock.now());
        net.send(&mut client);
        clock.wait();
    }
    client.disconnect("seen enough");
    net.send(&mut client);
    Ok(())
}

#[test]
fn the_client_sees_the_ball_roll_and_the_server_sees_it_leave() -> Result<()> {
    main()
}
