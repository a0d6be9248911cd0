//! The short game that is in the fixtures of format 1. It uses every type, setting and kind of record.
//!
//! The fixtures are never written again, so what happens here must not change either.

use std::time::Duration;

use statecast::{
    Audience, CallDef, ComponentDef, DynamicCall, EntityId, FieldDef, Float, Forced, Interpolation, PrefabDef,
    Recorded, Route, Snapshot, Subject, To, Type, Value,
};
use statecast_sim::{LinkSettings, Sim};

use crate::support::{Picture, Tape, world_picture};

pub(crate) struct Story {
    pub(crate) world: Vec<u8>,
    pub(crate) view: Vec<u8>,
    /// The server's own world on each tick, without what is never recorded.
    pub(crate) pictures: Vec<Picture>,
    pub(crate) last: Snapshot,
}

fn variant(name: &str, data: Value) -> Value {
    Value::Variant(name.into(), Box::new(data))
}

fn texts<const N: usize>(texts: [&str; N]) -> Value {
    texts.into()
}

fn every_type(other: EntityId) -> Vec<(&'static str, Type, Value)> {
    let unit = || Type::Struct(Vec::new());
    let ranged = Type::Float(Float::Stepped { step: 0.25, range: Some((-10.0, 10.0)) });
    let shape = || Type::Enum(vec![("dot".into(), unit()), ("disc".into(), Type::Float(Float::Single))]);
    let map = |key, item| Type::Map(Box::new(key), Box::new(item));
    let dynamic = Value::List(vec![
        Value::Nil,
        true.into(),
        (-7).into(),
        0.1.into(),
        "text".into(),
        Value::Bytes(vec![0, 255]),
        other.into(),
        Value::Map(vec![(1.into(), "one".into())]),
        Value::record([("member", 2.5.into())]),
        variant("some", 3.into()),
    ]);
    let nested = Type::Struct(vec![
        ("list".into(), Type::Bool.list()),
        ("set".into(), Type::Set(Box::new(Type::int(0..=9)))),
        ("map".into(), map(Type::Text, Type::Bool)),
        ("unit".into(), unit()),
        ("none".into(), Type::Bool.array(0)),
    ]);
    let members =
        [("list", [true, false].into()), ("set", [4].into()), ("map", Value::Map(vec![("k".into(), true.into())]))];
    vec![
        ("bool", Type::Bool, true.into()),
        ("small", Type::int(-5..=250), (-3).into()),
        ("least", Type::int(i64::MIN.into()..=i64::MAX.into()), i64::MIN.into()),
        ("most", Type::int(0..=u64::MAX.into()), u64::MAX.into()),
        ("half", Type::Float(Float::Half), 1.5.into()),
        ("single", Type::Float(Float::Single), (-0.375).into()),
        ("double", Type::Float(Float::Double), 1e300.into()),
        ("stepped", Type::stepped(0.01), (-123.45).into()),
        ("ranged", ranged, 2.75.into()),
        ("angle", Type::Angle { bits: 8 }, (-std::f64::consts::FRAC_PI_2).into()),
        ("quaternion", Type::Quaternion { bits: 10 }, [0.0, 0.6, 0.0, 0.8].into()),
        ("array", Type::int(0..=9).array(2), [1, 2].into()),
        ("some", Type::Text.optional(), "here".into()),
        ("none", Type::Bool.optional(), Value::Nil),
        ("struct", nested, Value::record(members)),
        ("dot", shape(), variant("dot", Value::Nil)),
        ("disc", shape(), variant("disc", 0.5.into())),
        ("text", Type::Text, "naïve \"<b>\"\n🦀".into()),
        ("bytes", Type::Bytes, Value::Bytes(vec![1, 2, 3])),
        ("hash", Type::NameHash, "walk".into()),
        ("entity", Type::Entity, other.into()),
        ("dynamic", Type::Dynamic, dynamic),
        ("custom", Type::Custom("codec".into()), Value::Bytes(vec![9])),
        ("list", Type::Text.list(), texts(["a", "c"])),
        ("set", Type::Set(Box::new(Type::Text)), texts(["x"])),
        ("map", map(Type::int(0..=9), Type::Text), Value::Map(vec![(1.into(), "one".into())])),
    ]
}

fn body() -> ComponentDef {
    let number = |name: &str, mode| FieldDef::new(name, Type::stepped(0.5)).interpolate(mode);
    ComponentDef::new("Body")
        .rate(10.0)
        .field(FieldDef::new("at", Type::stepped(0.5).array(2)).position().interpolate(Interpolation::Linear))
        .field(number("step", Interpolation::Step).threshold(2.0).default(4.0))
        .field(number("angle", Interpolation::Angle))
        .field(number("custom", Interpolation::Custom))
        .field(FieldDef::new("turn", Type::Quaternion { bits: 4 }).interpolate(Interpolation::Slerp))
        .field(FieldDef::new("jump", Type::Trigger))
}

fn secrets() -> ComponentDef {
    let text = |name: &str| FieldDef::new(name, Type::Text);
    ComponentDef::new("Secrets")
        .field(text("owner").to(Audience::Owner))
        .field(text("others").to(Audience::AllButOwner))
        .field(text("first").to(Audience::FirstSend))
        .field(text("then").to(Audience::FirstSendThenOwner))
        .field(text("red").to(Audience::Group("red".into())))
        .field(text("chosen").to(Audience::Clients(Vec::new())))
        .field(text("server").to(Audience::Server))
        .field(text("never").record(Recorded::Never))
        .field(text("only").record(Recorded::Only))
}

pub(crate) fn play() -> Result<Story, Box<dyn std::error::Error>> {
    let mut sim = Sim::new(1);
    let client = sim.join(LinkSettings::default());
    while sim.server().current_tick().get() < 10 {
        sim.step();
    }
    let mut tapes = [Subject::World, Subject::Client(client)].map(|subject| Tape::start(sim.server_mut(), subject));
    let mut pictures = Vec::new();
    let mut step = |sim: &mut Sim| {
        pictures.push(world_picture(sim.world(), |_, _, def| def.recorded != Recorded::Never));
        sim.step();
    };

    // Tick 10: a pawn from a prefab, with a child that has every type.
    let world = sim.world_mut();
    let [body, _] = [world.add_component(body())?, world.add_component(secrets())?];
    let secret = |def: &FieldDef| (def.name.clone(), Value::from(format!("{} secret", def.name)));
    let hero = PrefabDef::new("hero").with_values("Body", Value::record([("at", [1.0, 2.0].into())]));
    let hero = world.add_prefab(hero.with_values("Secrets", Value::record(secrets().fields.iter().map(secret))))?;
    let (pawn, all) = (world.spawn_prefab(hero, ())?, world.spawn(())?);
    let fields = every_type(pawn).into_iter().map(|(name, ty, _)| FieldDef::new(name, ty));
    let types = world.add_component(fields.fold(ComponentDef::new("All"), ComponentDef::field))?;
    world.insert_values(all, types, &Value::record(every_type(pawn).into_iter().map(|it| (it.0, it.2))))?;
    world.set_parent(all, Some(pawn))?;
    sim.server_mut().possess(client, pawn)?;
    step(&mut sim);

    // Tick 11: a teleport, a trigger, and edits of collections.
    let world = sim.world_mut();
    world.set_field(pawn, "Body.at", [50.0, -50.0].into())?;
    world.teleport(pawn)?;
    world.set_field(pawn, "Body.jump", 3.into())?;
    world.set_field(all, "All.list", texts(["a", "b", "c"]))?;
    world.set_field(all, "All.set", texts(["y"]))?;
    world.set_field(all, "All.map", Value::Map(vec![(1.into(), "uno".into()), (2.into(), "two".into())]))?;
    step(&mut sim);
    tapes.iter_mut().try_for_each(|tape| tape.recorder.key_frame())?;

    // Tick 12: nothing. Tick 13: the schema grows, and there are calls.
    step(&mut sim);
    let world = sim.world_mut();
    let tag = world.add_component(ComponentDef::new("Tag"))?;
    world.insert_values(all, tag, &Value::Nil)?;
    world.add_call(CallDef::new("", "Ask", Route::Server).open().reply(Type::Bool, Duration::from_millis(1500)))?;
    world.add_call(CallDef::new("fx", "Boom", Route::Viewers).arg("size", Type::int(0..=9)).unreliable())?;
    world.add_call(CallDef::new("", "Tell", Route::Owner).arg("text", Type::Text).channel(3).in_step())?;
    world.add_call(CallDef::new("", "Cheer", Route::Clients))?;
    let [spark, corpse, ghost] = [world.spawn(())?, world.spawn(())?, world.spawn(())?];
    let server = sim.server_mut();
    server.call(To::Viewers(spark), &DynamicCall::new("fx", "Boom", Value::record([("size", 7.into())])))?;
    server.call(To::Owner(pawn), &DynamicCall::new("", "Tell", Value::record([("text", "psst".into())])))?;
    server.call(To::All, &DynamicCall::new("", "Cheer", Value::Nil))?;
    server.world_mut().despawn(spark)?;
    server.set_authority(all, Some(client))?;
    step(&mut sim);

    // Tick 14: things are taken away, in every way.
    let server = sim.server_mut();
    server.world_mut().remove_component(pawn, body)?;
    server.unpossess(client)?;
    server.tear_off(corpse)?;
    server.force_visibility(ghost, client, Some(Forced::Off))?;
    step(&mut sim);

    // Tick 15: another level. Tick 16: nothing.
    sim.server_mut().change_level("cave", &[pawn])?;
    step(&mut sim);
    let last = sim.server().snapshot();
    step(&mut sim);
    let [world, view] = tapes.map(Tape::finish);
    Ok(Story { world, view, pictures, last })
}
