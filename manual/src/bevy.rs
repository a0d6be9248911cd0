//! What the blocks about Bevy take for granted.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_time::Time;
use bevy_transform::prelude::*;
use statecast_bevy::prelude::*;

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
struct Health(u8);

#[derive(Component, Replicate, Clone, PartialEq)]
struct Marker;

#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Walk;

#[derive(Component)]
struct Door;

#[derive(Call)]
#[net(to = viewers)]
struct Roar;

#[derive(Call)]
#[net(to = clients)]
struct Dawn;

#[derive(Component)]
struct Model {
    path: String,
}

/// In place of `bevy_asset` and `bevy_gltf`, which would add minutes to a build.
#[derive(Resource)]
struct AssetServer;

struct Gltf;

impl AssetServer {
    fn load<T>(&self, _path: &str) -> Option<T> {
        None
    }
}

#[derive(Component)]
struct Pending(Option<Gltf>);

blocks! {
    bevy_0(mut app: App, mut commands: Commands);
    bevy_1(mut app: App, mut commands: Commands, door: Entity, troll: Entity);
    bevy_2();
    bevy_3(mut app: App);
    bevy_4(mut app: App);
    bevy_5(game: fn() -> App);
}
