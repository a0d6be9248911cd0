//! A game with one of everything that a web client can do.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{
    Call, ClientId, EntityId, Error, IncomingCall, NameHash, PrefabDef, Replicate, Request, RequestKind, Server, Step,
    To, Transform, Trigger, Value, World,
};

#[derive(Replicate, Default)]
struct Body {
    #[net(precision = 0.01, interpolate)]
    position: [f64; 2],
}

#[derive(Replicate, Default)]
struct Bag {
    #[net(to = owner)]
    items: Vec<String>,
}

#[derive(Replicate, Default)]
struct Marker {
    #[net(range = 0..=100)]
    place: u8,
}

#[derive(Replicate, Default)]
struct Ball {
    place: i32,
    kicked: Trigger,
}

/// On the one entity that never rests.
#[derive(Replicate, Default)]
struct Clock {
    tick: u32,
}

#[derive(Replicate, Default)]
struct Shot;

#[derive(Replicate, Default)]
struct Controls {
    #[net(range = -1.0..=1.0, precision = 0.01)]
    direction: [f64; 2],
    fire: bool,
}

#[derive(Replicate, Default)]
enum Team {
    #[default]
    Red,
    Blue,
}

#[derive(Replicate, Default)]
enum Order {
    #[default]
    Idle,
    Follow {
        whom: EntityId,
    },
}

#[derive(Replicate, Default)]
struct Sampler {
    flag: bool,
    small: i16,
    large: u64,
    least: i64,
    real: f64,
    text: String,
    bytes: Vec<u8>,
    hash: NameHash,
    target: EntityId,
    nobody: EntityId,
    maybe: Option<u8>,
    pair: (u8, String),
    team: Team,
    orders: Vec<Order>,
    tags: BTreeSet<String>,
    scores: BTreeMap<u64, Option<EntityId>>,
    anything: Value,
}

fn sampler(target: EntityId) -> Sampler {
    Sampler {
        flag: true,
        small: -7,
        large: u64::MAX,
        least: i64::MIN,
        real: 0.1,
        text: "\u{feff}é <b>🙂".into(),
        bytes: vec![0, 255],
        hash: NameHash::of("a"),
        target,
        nobody: EntityId::NONE,
        maybe: None,
        pair: (1, "one".into()),
        team: Team::Blue,
        orders: vec![Order::Idle, Order::Follow { whom: target }],
        tags: ["x".into()].into(),
        scores: [(1, Some(target))].into(),
        anything: Value::record([("__proto__", Value::record([("admin", true.into())])), ("who", target.into())]),
    }
}

/// Is answered with what it was given.
#[derive(Call)]
#[net(to = server, namespace = "test", reply = Sampler)]
struct Echo {
    sampler: Sampler,
}

/// Has the server do one of the things in [`Game::obey`].
#[derive(Call)]
#[net(to = server)]
struct Do {
    what: String,
}

#[derive(Call)]
#[net(to = clients, reply = u32)]
struct Double {
    number: u32,
}

pub(crate) fn validate(call: &IncomingCall, _: &World) -> Result<(), String> {
    if call.get().is_some_and(|Echo { sampler }| sampler.text == "rude") { Err("be polite".into()) } else { Ok(()) }
}

fn walk(world: &mut World, step: &Step, controls: &Controls) -> Result<(), Error> {
    let Some(pawn) = step.pawn else { return Ok(()) };
    world.update(pawn, |body: &mut Body| {
        body.position =
            [0, 1].map(|axis| body.position[axis] + controls.direction[axis] * 6.0 * f64::from(step.seconds));
    })?;
    if controls.fire && !step.is_missing {
        step.spawn(world, 1, Shot)?;
    }
    Ok(())
}

pub(crate) struct Game {
    clock: EntityId,
    ball: EntityId,
}

impl Game {
    pub(crate) fn new(server: &mut Server) -> Result<Game, Error> {
        server.add_input::<Controls>()?;
        let world = server.world_mut();
        world.register::<Bag>()?;
        world.register::<Shot>()?;
        world.add_prefab(PrefabDef::new("flag").with(Marker { place: 9 }))?;
        [Echo::definition(), Do::definition(), Double::definition()]
            .into_iter()
            .try_for_each(|def| world.add_call(def))?;
        let clock = world.spawn((Clock::default(), Body::default()))?;
        let ball = world.spawn((Ball::default(), Transform::at([1.0, 0.0, 0.0])))?;
        let child = world.spawn((sampler(ball), Transform::at([0.0, 2.0, 0.0])))?;
        world.set_parent(child, Some(ball))?;
        Ok(Game { clock, ball })
    }

    pub(crate) fn welcome(&self, server: &mut Server, client: ClientId) -> Result<(), Error> {
        if server.pawn(client).is_some() {
            return Ok(());
        }
        let pawn = server.world_mut().spawn((Body::default(), Bag { items: vec![format!("key {client}")] }))?;
        server.possess(client, pawn)
    }

    pub(crate) fn step(&self, server: &mut Server) -> Result<(), Error> {
        for (step, controls) in server.inputs::<Controls>()? {
            walk(server.world_mut(), &step, &controls)?;
        }
        let tick = server.current_tick().get() as u32;
        server.world_mut().insert(self.clock, (Clock { tick }, Body { position: [tick.into(), 0.0] }))
    }

    pub(crate) fn send_ball_away(&self, server: &mut Server) -> Result<(), Error> {
        server.withdraw(&server.belongings(&[self.ball]))
    }

    pub(crate) fn judge(&self, server: &mut Server, request: &Request) -> Result<(), Error> {
        let is_unlucky = request.proposed(server.world()).is_ok_and(|marker: Marker| marker.place == 13)
            || request.change(server.world(), Ball::PLACE).is_some_and(|(_, new)| new == 13);
        match request.kind {
            RequestKind::Spawn | RequestKind::Change if is_unlucky => server.refuse(request.id, "not 13"),
            _ => server.accept(request.id),
        }
    }

    pub(crate) fn run(&self, server: &mut Server, call: &IncomingCall) -> Result<(), Error> {
        match (call.get(), call.get(), call.sender) {
            (Some(Echo { sampler }), ..) => server.reply(call, &sampler),
            (_, Some(Do { what }), Some(client)) => self.obey(server, client, &what),
            _ => Ok(()),
        }
    }

    fn obey(&self, server: &mut Server, client: ClientId, what: &str) -> Result<(), Error> {
        println!("client {client} asked: {what}");
        let pawn = server.pawn(client).unwrap_or_default();
        match what {
            "shove" => server.world_mut().update(pawn, |body: &mut Body| body.position[1] += 50.0),
            "give" => server.world_mut().list_push(pawn, Bag::ITEMS, "apple".into()),
            "mark" => server.world_mut().insert(self.ball, Marker::default()),
            "double" => server.call(To::Client(client), &Double { number: 21 }).map(drop),
            "level" => server.change_level("cellar", &[self.clock]),
            "crowd" => (0..5000).try_for_each(|_| server.world_mut().spawn(Marker::default()).map(drop)),
            "kick" => {
                server.kick(client, &"é".repeat(100));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
