//! A headless game over QUIC: players walk to coins, and the server keeps the score.
//!
//! With no arguments it runs a host and a client side by side. To run them apart, give one `host` and the other the
//! address that the host prints.

use std::time::Duration;

use bevy_app::{ScheduleRunnerPlugin, prelude::*};
use bevy_ecs::prelude::*;
use bevy_math::{Vec2, Vec3};
use bevy_time::Time;
use bevy_transform::components::Transform;
use statecast_bevy::prelude::*;

const SPEED: f32 = 6.0;
const REACH: f32 = 0.5;

/// Clients draw players smoothly: their own as predicted, and the others a little in the past.
#[derive(Component, Replicate, Clone, PartialEq)]
#[require(Smooth)]
struct Player {
    coins: u32,
}

#[derive(Component, Replicate, Clone, PartialEq)]
struct Coin;

/// The input: which way a player walks.
#[derive(Component, Replicate, Clone, Default)]
struct Walk(#[net(range = -1.0..=1.0, bits = 8)] Vec2);

/// A call from a player to the server.
#[derive(Call)]
#[net(to = server)]
struct Take {
    coin: Entity,
}

fn main() -> Result {
    let argument = std::env::args().nth(1);
    if let Some(address) = argument.as_deref().filter(|argument| *argument != "host") {
        return finish(client(&address.parse()?)?.run());
    }
    let listener = Listener::bind("127.0.0.1:0")?;
    let address = listener.address();
    println!("join at {address}");
    let guest = argument.is_none().then(|| std::thread::spawn(move || finish(client(&address)?.run())));
    finish(host(listener).run())?;
    guest.map_or(Ok(()), |guest| guest.join().expect("the client panicked"))
}

fn finish(exit: AppExit) -> Result {
    if exit.is_success() { Ok(()) } else { Err("the game did not end well".into()) }
}

/// The game, which is the same on every side.
fn game() -> App {
    let mut app = App::new();
    app.add_plugins((ScheduleRunnerPlugin::run_loop(Duration::from_secs(1) / 60), StatecastPlugin::default()))
        .replicate::<Player>()
        .replicate::<Coin>()
        .replicate_transform()
        .watch::<Player>()
        .add_input::<Walk>()
        .add_call::<Take>()
        .add_systems(PredictedUpdate, walk)
        .add_observer(welcome)
        .add_observer(take)
        .add_observer(announce);
    app
}

fn host(listener: Listener) -> App {
    let mut app = game();
    app.add_observer(|_: On<Left>, mut exit: MessageWriter<AppExit>| _ = exit.write(AppExit::Success));
    for x in [3.0, -2.0, 5.0] {
        app.world_mut().spawn((Replicated, Coin, Transform::from_xyz(x, 2.0, 0.0)));
    }
    app.world_mut().commands().host(ServerNet::new(listener));
    app.world_mut().flush();
    app
}

fn client(address: &JoinAddress) -> Result<App> {
    let mut app = game();
    app.add_systems(Update, seek).add_observer(|lost: On<Disconnected>, mut exit: MessageWriter<AppExit>| {
        eprintln!("{}", lost.reason);
        exit.write(AppExit::error());
    });
    app.world_mut().commands().join(ClientNet::connect(address)?);
    app.world_mut().flush();
    Ok(app)
}

/// On the server: each player gets a pawn.
fn welcome(joined: On<Joined>, mut commands: Commands) {
    commands.spawn((Replicated, Player { coins: 0 }, Transform::default(), PawnOf(joined.controller)));
}

/// On both sides: the server runs it for every pawn, and a client runs it ahead for its own.
fn walk(mut pawns: Query<(&Walk, &mut Transform)>, time: Res<Time>) {
    for (walk, mut transform) in &mut pawns {
        transform.translation += walk.0.clamp_length_max(1.0).extend(0.0) * SPEED * time.delta_secs();
    }
}

/// On the server: a player may take a coin that is within reach.
fn take(
    call: On<Called<Take>>,
    pawns: Query<&Pawn>,
    mut players: Query<(&mut Player, &Transform)>,
    coins: Query<&Transform, With<Coin>>,
    mut commands: Commands,
) {
    if let Ok((mut player, place)) = pawns.get(call.entity).and_then(|pawn| players.get_mut(pawn.get()))
        && coins.get(call.coin).is_ok_and(|coin| coin.translation.distance(place.translation) < 2.0 * REACH)
    {
        player.coins += 1;
        commands.entity(call.coin).despawn();
    }
}

/// For each player, the host's too.
fn announce(update: On<Updated<Player>>, own: Query<(), With<Possessed>>) {
    if own.contains(update.entity) && update.old.is_some() {
        println!("I have {} of the coins", update.new.coins);
    }
}

/// On the client, in place of a keyboard: walk to the nearest coin and take it, until it has all three.
fn seek(
    pawn: Single<(&Player, &Transform), With<Possessed>>,
    coins: Query<(Entity, &Transform), With<Coin>>,
    mut input: ResMut<LocalInput<Walk>>,
    mut exit: MessageWriter<AppExit>,
    mut commands: Commands,
) {
    let (player, place) = *pawn;
    let ways = coins.iter().map(|(coin, at)| (coin, at.translation - place.translation));
    let (coin, way) =
        ways.min_by(|a, b| a.1.length().total_cmp(&b.1.length())).unwrap_or((Entity::PLACEHOLDER, Vec3::ZERO));
    input.0 = Walk(way.truncate().clamp_length_max(1.0));
    if player.coins == 3 {
        exit.write(AppExit::Success);
    } else if coins.contains(coin) && way.length() < REACH {
        commands.call(Take { coin });
    }
}

#[test]
fn a_client_collects_the_hosts_coins_over_quic() -> Result {
    let listener = Listener::bind("127.0.0.1:0")?;
    let address = listener.address();
    let host = std::thread::spawn(|| host(listener).run());
    finish(client(&address)?.run())?;
    finish(host.join().expect("the host panicked"))
}
