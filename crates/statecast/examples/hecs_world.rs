//! Binds a hecs world on each side. The client's orcs take five frames to load, and both sides load the level's crates.

use std::time::Duration;

use hecs::Entity;
use statecast::{
    BindEvent, Call, Client, ClientBinder, ClientEvent, ClientSettings, Disposal, EntityId, LocalLink, Replicate,
    Server, ServerBinder, ServerEvent, ServerSettings, Time, WorldEvent,
};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const LEVEL: [(&str, f32); 2] = [("left crate", -3.0), ("right crate", 3.0)];
const LOADING_FRAMES: u32 = 5;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Position {
    #[net(precision = 0.01)]
    x: f32,
}

/// Only the server has this.
struct Speed(f32);

/// Only a client has this, and shows the object once it is there.
struct Visible;

#[derive(Call)]
#[net(to = viewers)]
struct Roar;

struct Host {
    server: Server,
    scene: hecs::World,
    binder: ServerBinder<Entity>,
}

impl Host {
    fn new() -> Outcome<Host> {
        let server = Server::new(ServerSettings::default())?;
        let mut host = Host { server, scene: hecs::World::new(), binder: ServerBinder::default() };
        for (name, x) in LEVEL {
            let object = host.scene.spawn((Position { x }, name));
            host.binder.place(host.server.world_mut(), name, object, Position { x })?;
        }
        Ok(host)
    }

    fn spawn_orc(&mut self) -> Outcome<EntityId> {
        let object = self.scene.spawn((Position::default(), Speed(0.25)));
        Ok(self.binder.spawn(self.server.world_mut(), object, Position::default())?)
    }

    fn smash(&mut self, name: &str) -> Outcome {
        let mut named = self.scene.query_mut::<(Entity, &&str)>().into_iter();
        let (object, _) = named.find(|found| *found.1 == name).ok_or("no such object")?;
        self.delete(object)
    }

    fn delete(&mut self, object: Entity) -> Outcome {
        self.binder.despawn(self.server.world_mut(), &object)?;
        Ok(self.scene.despawn(object)?)
    }

    fn frame(&mut self, now: Time) -> Outcome {
        while let Some(event) = self.binder.poll(&mut self.server) {
            match event {
                BindEvent::Spawn { entity, .. } => self.binder.skip(entity),
                BindEvent::Unbound { object, disposal: Disposal::Delete, .. } => self.scene.despawn(object)?,
                BindEvent::Other(ServerEvent::Joined { client, .. }) => println!("server: client {client} joined"),
                _ => {}
            }
        }
        for (object, position, speed) in self.scene.query_mut::<(Entity, &mut Position, &Speed)>() {
            position.x += speed.0;
            if let Some(entity) = self.binder.entity(&object) {
                self.server.world_mut().set(entity, *position)?;
            }
        }
        self.server.tick(now);
        Ok(())
    }
}

struct Player {
    client: Client,
    scene: hecs::World,
    binder: ClientBinder<Entity>,
    /// Models on their way from disk, with the frames that each has left.
    loading: Vec<(EntityId, u32)>,
    log: Vec<String>,
}

impl Player {
    fn new() -> Outcome<Player> {
        let (mut client, mut scene) = (Client::new(ClientSettings::default()), hecs::World::new());
        client.world_mut().watch::<Position>();
        let mut binder = ClientBinder::default();
        for (name, x) in LEVEL {
            binder.place(name, scene.spawn((Position { x },)))?;
        }
        Ok(Player { client, scene, binder, loading: Vec::new(), log: Vec::new() })
    }

    fn frame(&mut self, now: Time) -> Outcome {
        self.loading.iter_mut().for_each(|model| model.1 -= 1);
        for (entity, _) in self.loading.extract_if(.., |model| model.1 == 0) {
            self.binder.provide(entity, self.scene.spawn(()))?;
        }
        while let Some(event) = self.binder.poll(&mut self.client) {
            self.handle(event)?;
        }
        self.client.tick(now);
        Ok(())
    }

    fn handle(&mut self, event: BindEvent<Entity, ClientEvent>) -> Outcome {
        let world = self.client.world();
        match event {
            BindEvent::Spawn { entity, .. } if world.has::<Position>(entity) => {
                self.loading.push((entity, LOADING_FRAMES));
            }
            BindEvent::Spawn { entity, .. } => self.binder.skip(entity),
            BindEvent::Cancelled { entity, .. } => {
                self.loading.retain(|model| model.0 != entity);
                self.log.push(format!("{entity} died before its model loaded"));
            }
            BindEvent::ComponentBound { object, component, .. } => {
                if let Some(position) = component.get::<Position>(world) {
                    self.scene.insert_one(object, position)?;
                }
            }
            BindEvent::Activated { entity, object, .. } => {
                self.scene.insert_one(object, Visible)?;
                self.log.push(format!("{entity} is shown"));
            }
            BindEvent::Unbound { object, disposal: Disposal::Delete, .. } => self.scene.despawn(object)?,
            BindEvent::Gone { name, object, .. } => {
                self.scene.despawn(object)?;
                self.log.push(format!("the {name} was smashed earlier"));
            }
            BindEvent::Other(ClientEvent::World(event @ WorldEvent::Changed { .. })) => {
                if let Some(((_, x), object)) = event.change(world, Position::X).zip(self.binder.object(event.entity()))
                {
                    self.scene.get::<&mut Position>(*object)?.x = x;
                }
            }
            BindEvent::Other(ClientEvent::Call(call)) => {
                if let Some((Roar, object)) = call.get().zip(call.entity.and_then(|entity| self.binder.object(entity)))
                {
                    self.log.push(format!("a roar at {}", self.scene.get::<&Position>(*object)?.x));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn play() -> Outcome<(Host, Player)> {
    let (mut host, mut player) = (Host::new()?, Player::new()?);
    host.smash("left crate")?;
    let link = LocalLink::new(&mut host.server, &mut player.client);
    let mut orcs = Vec::new();
    for frame in 0..20 {
        match frame {
            5 => orcs = vec![host.spawn_orc()?, host.spawn_orc()?],
            7 => _ = host.server.call_on(orcs[0], &Roar)?,
            8 => host.delete(*host.binder.object(orcs[1]).ok_or("no such orc")?)?,
            _ => {}
        }
        let now = Time::from(frame * Duration::from_millis(33));
        host.frame(now)?;
        link.carry(&mut host.server, &mut player.client);
        player.frame(now)?;
        link.carry(&mut host.server, &mut player.client);
    }
    Ok((host, player))
}

fn main() -> Outcome {
    play()?.1.log.iter().for_each(|line| println!("client: {line}"));
    Ok(())
}

#[test]
fn l4_a_hecs_world_follows_the_servers_though_its_objects_load_slowly() -> Outcome {
    let (mut host, mut player) = play()?;
    let story = [
        "1:3 is shown",
        "the left crate was smashed earlier",
        "1:6 died before its model loaded",
        "1:5 is shown",
        "a roar at 0.75",
    ];
    assert_eq!(player.log, story);

    let places = |scene: &mut hecs::World| {
        let mut places: Vec<f32> = scene.query_mut::<&Position>().into_iter().map(|position| position.x).collect();
        places.sort_by(f32::total_cmp);
        places
    };
    assert_eq!((places(&mut host.scene), places(&mut player.scene)), (vec![3.0, 3.75], vec![3.0, 3.75]));
    Ok(())
}
