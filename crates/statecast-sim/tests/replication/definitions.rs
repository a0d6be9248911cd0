//! The derive and the run-time builder.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{
    Audience, Component, ComponentDef, EntityId, ErrorKind, FieldDef, Float, NameHash, Replicate, Trigger, Type, Value,
    limits,
};
use statecast_sim::Sim;

use crate::stage::*;

#[derive(Replicate, Debug, Default, PartialEq)]
enum Stance {
    #[default]
    Stand,
    #[net(name = "Duck")]
    Crouch { low: bool },
}

#[derive(Replicate, Debug, PartialEq)]
#[net(name = "Hero", rate = 10)]
struct Player {
    #[net(precision = 0.01, position, threshold = 0.05)]
    place: [f32; 3],
    #[net(angle, bits = 10)]
    yaw: f32,
    #[net(quaternion)]
    turn: [f32; 4],
    #[net(name = "hp", range = 0..=100)]
    health: u8,
    #[net(bits = 4)]
    lean: i8,
    #[net(half)]
    speed: Option<f32>,
    #[net(precision = 0.5, range = 0.0..=8.0)]
    zoom: f64,
    #[net(to = owner)]
    items: Vec<String>,
    #[net(to = group("red"))]
    allies: BTreeSet<EntityId>,
    skills: BTreeMap<NameHash, bool>,
    stance: Stance,
    portrait: Vec<u8>,
    jump: Trigger,
    script: Value,
    #[net(skip)]
    frames: u64,
}

impl Default for Player {
    fn default() -> Player {
        Player {
            place: [0.0; 3],
            yaw: 0.0,
            turn: [0.0, 0.0, 0.0, 1.0],
            health: 100,
            lean: 0,
            speed: None,
            zoom: 1.0,
            items: vec!["torch".into()],
            allies: BTreeSet::new(),
            skills: BTreeMap::new(),
            stance: Stance::Stand,
            portrait: Vec::new(),
            jump: Trigger::default(),
            script: Value::Nil,
            frames: 0,
        }
    }
}

fn built_hero() -> ComponentDef {
    let duck = Type::Struct(vec![("low".into(), Type::Bool)]);
    let stance = Type::Enum(vec![("Stand".into(), Type::Struct(vec![])), ("Duck".into(), duck)]);
    let zoom = Type::Float(Float::Stepped { step: 0.5, range: Some((0.0, 8.0)) });
    ComponentDef::new("Hero")
        .rate(10.0)
        .field(FieldDef::new("place", Type::stepped(0.01).array(3)).position().threshold(0.05))
        .field(FieldDef::new("yaw", Type::Angle { bits: 10 }))
        .field(FieldDef::new("turn", Type::Quaternion { bits: 12 }))
        .field(FieldDef::new("hp", Type::int(0..=100)).default(100))
        .field(FieldDef::new("lean", Type::int(-8..=7)))
        .field(FieldDef::new("speed", Type::Float(Float::Half).optional()))
        .field(FieldDef::new("zoom", zoom).default(1.0))
        .field(FieldDef::new("items", Type::Text.list()).to(Audience::Owner).default(["torch"]))
        .field(FieldDef::new("allies", Type::Set(Type::Entity.into())).to(Audience::Group("red".into())))
        .field(FieldDef::new("skills", Type::Map(Type::NameHash.into(), Type::Bool.into())))
        .field(FieldDef::new("stance", stance))
        .field(FieldDef::new("portrait", Type::Bytes))
        .field(FieldDef::new("jump", Type::Trigger))
        .field(FieldDef::new("script", Type::Dynamic))
}

#[test]
fn the_derive_and_the_builder_make_the_same_definition() {
    assert_eq!(Player::definition(), built_hero());
}

#[test]
fn what_a_script_builds_and_writes_a_client_reads_as_its_rust_type() {
    let (mut sim, client) = pair(rough());
    let world = sim.world_mut();
    let (hero, entity) = (world.add_component(built_hero()).unwrap(), world.spawn(()).unwrap());
    let duck = Value::Variant("Duck".into(), Value::record([("low", true.into())]).into());
    world.insert_values(entity, hero, &Value::record([("hp", 40.into()), ("stance", duck)])).unwrap();
    sim.settle();
    let expected = Player { health: 40, stance: Stance::Crouch { low: true }, ..Player::default() };
    assert_eq!(sim.replica(client).get(entity), Ok(expected));
}

#[test]
fn a_client_with_no_types_learns_the_definition_and_reads_by_name() {
    let (mut sim, client) = pair(rough());
    let entity = sim.world_mut().spawn(Player { health: 7, ..Player::default() }).unwrap();
    sim.settle();
    let replica = sim.replica(client);
    assert_eq!(replica.schema().components().map(|entry| entry.1).collect::<Vec<_>>(), [&built_hero()]);
    assert_eq!(replica.get_field(entity, "Hero.hp"), Ok(7.into()));
}

#[test]
fn the_same_definition_again_is_the_same_component_and_another_is_refused() {
    let mut sim = Sim::new(1);
    let world = sim.world_mut();
    world.register::<Player>().unwrap();
    assert_eq!(world.add_component(built_hero()).ok(), world.schema().find_component("Hero"));
    assert_refused(world.add_component(built_hero().rate(5.0)), ErrorKind::Invalid, "Hero");
}

#[test]
fn two_rust_types_cannot_share_a_name() {
    #[derive(Replicate, Default)]
    #[net(name = "Score")]
    struct Rival {
        points: i32,
    }

    let mut sim = Sim::new(1);
    sim.world_mut().spawn(score(1)).unwrap();
    assert_refused(sim.world_mut().spawn(Rival::default()), ErrorKind::Invalid, "Score");
}

#[test]
fn a_field_that_makes_no_sense_is_refused_by_name_and_adds_nothing() {
    let field = |ty| FieldDef::new("odd", ty);
    let deep = (0..limits::MAX_NESTING).fold(Type::Bool, |ty, _| ty.list());
    let mut sim = Sim::new(1);
    for (field, kind) in [
        (field(Type::Int { min: 5, max: 4 }), ErrorKind::Invalid),
        (field(Type::stepped(0.0)), ErrorKind::Invalid),
        (field(Type::stepped(f64::NAN)), ErrorKind::Invalid),
        (field(Type::Angle { bits: 0 }), ErrorKind::Invalid),
        (field(Type::Enum(vec![])), ErrorKind::Invalid),
        (field(Type::Trigger.list()), ErrorKind::Invalid),
        (field(Type::Bool.optional().optional()), ErrorKind::Invalid),
        (field(Type::Text).threshold(1.0), ErrorKind::Invalid),
        (field(Type::Bool).position(), ErrorKind::Invalid),
        (field(Type::int(0..=9)).default(10), ErrorKind::OutOfRange),
        (field(Type::Bool.array(u32::MAX)), ErrorKind::TooLarge),
        (field(deep), ErrorKind::TooLarge),
    ] {
        assert_refused(sim.world_mut().add_component(ComponentDef::new("Mod").field(field)), kind, "Mod.odd");
    }
    assert_eq!(sim.world().schema().components().count(), 0);
}

#[test]
fn a_recursive_type_is_refused_by_name() {
    #[derive(Replicate, Default)]
    struct Tree {
        branches: Vec<Branch>,
    }
    #[derive(Replicate)]
    struct Branch(Option<Box<Tree>>, Option<Box<Tree>>);

    let error = Sim::new(1).world_mut().spawn(Tree::default()).unwrap_err();
    assert!(error.to_string().contains("Tree.branches"), "{error}");
}
