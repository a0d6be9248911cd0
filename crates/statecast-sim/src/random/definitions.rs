//! Random schemas.

use statecast::{Audience, ComponentDef, FieldDef, Float, Interpolation, Name, Recorded, Replicate, Type};

use super::dice::Dice;
use super::profile::Profile;
use super::values::Source;

pub(super) const GROUPS: [&str; 3] = ["red", "blue", "lobby"];

/// The one Rust type, for the typed way of writing.
#[derive(Replicate, Clone, Debug, Default)]
pub(super) struct Body {
    #[net(precision = 0.01, position)]
    pub(super) position: [f32; 3],
    #[net(angle, bits = 10)]
    pub(super) yaw: f32,
}

/// A second sort of position, on the ground.
pub(super) fn spot(dice: &mut Dice) -> ComponentDef {
    let number = dice.one_of([Type::Float(Float::Single), Type::Float(Float::Double), Type::int(-60..=60)]);
    ComponentDef::new("Spot").field(FieldDef::new("at", number.array(2)).position())
}

pub(super) fn component(dice: &mut Dice, profile: &Profile, name: String) -> ComponentDef {
    let mut def = ComponentDef::new(name);
    for index in 0..dice.one_of([0, 1, 1, 2, 2, 3, 3, 4, 5]) {
        let ty = if dice.chance(0.08) { Type::Trigger } else { any_type(dice, 0) };
        let mut field = FieldDef::new(format!("f{index}"), ty.clone());
        if ty != Type::Trigger && dice.chance(0.4) {
            field = field.default(Source::plain(dice.fork()).fresh(&ty));
        }
        if dice.chance(profile.privacy[0]) {
            field = field.to(audience(dice));
        }
        let number = if let Type::Array(item, ..=4) = &ty { item } else { &ty };
        if matches!(number, Type::Int { .. } | Type::Float(_) | Type::Angle { .. }) && dice.chance(0.3) {
            field = field.threshold(dice.between(0.02, 2.5));
        }
        if profile.has_blends && dice.chance(0.5) {
            field = field.interpolate(Interpolation::of(&ty));
        }
        let recorded = match (index, &field.audience) {
            (0, Audience::Server) => Recorded::Only,
            (2, _) => Recorded::Never,
            _ => Recorded::Usual,
        };
        def = def.field(field.record(recorded));
    }
    if dice.chance(0.15) { def.rate(profile.rate(dice)) } else { def }
}

pub(super) fn audience(dice: &mut Dice) -> Audience {
    let group = Audience::Group(dice.one_of(GROUPS).into());
    dice.one_of([
        Audience::Owner,
        Audience::Owner,
        Audience::AllButOwner,
        Audience::FirstSend,
        Audience::FirstSendThenOwner,
        group,
        Audience::Clients(Vec::new()),
        Audience::Server,
    ])
}

fn integer(dice: &mut Dice) -> Type {
    let (int, long) = (i128::from(i32::MAX), i128::from(i64::MAX));
    let ranges = [0..=1, 7..=7, 0..=100, -5..=250, 1000..=70_000, -int - 1..=int, -long - 1..=long, 0..=2 * long + 1];
    Type::int(dice.one_of(ranges))
}

fn float(dice: &mut Dice) -> Type {
    let step = dice.one_of([0.001, 0.01, 0.25, 2.0]);
    let ranged = Float::Stepped { step, range: Some(dice.one_of([(0.0, 10.0), (-100.0, 60.0)])) };
    Type::Float(dice.one_of([Float::Half, Float::Single, Float::Double, Float::Stepped { step, range: None }, ranged]))
}

fn parts(types: Vec<Type>) -> Vec<(Name, Type)> {
    types.into_iter().enumerate().map(|(index, ty)| (format!("m{index}").into(), ty)).collect()
}

fn key_type(dice: &mut Dice) -> Type {
    let (number, pair) = (integer(dice), Type::Struct(parts(vec![Type::Bool, Type::int(0..=3)])));
    dice.one_of([number, Type::int(0..=9), Type::Text, Type::Entity, Type::NameHash, pair])
}

fn any_type(dice: &mut Dice, depth: usize) -> Type {
    let inner = |dice: &mut Dice| any_type(dice, depth + 1);
    let unit = || Type::Struct(Vec::new());
    match dice.count(0..=[25, 21, 14][depth]) {
        0 => Type::Bool,
        1..=3 => integer(dice),
        4..=6 => float(dice),
        7 => Type::Angle { bits: dice.one_of([1, 8, 10, 24]) },
        8 => Type::Quaternion { bits: dice.one_of([6, 12, 20]) },
        9 => Type::Text,
        10 => dice.one_of([Type::Bytes, Type::Custom("codec".into())]),
        11 => Type::NameHash,
        12 => Type::Entity,
        13 => Type::Dynamic,
        14 => Type::Enum(parts(dice.many(1..=5, |_| unit()))),
        15 if depth == 0 => float(dice).array(dice.one_of([2, 3, 4, 40])),
        15 => inner(dice).array(2),
        16 => match inner(dice) {
            nullable @ (Type::Option(_) | Type::Dynamic) => nullable,
            item => item.optional(),
        },
        17 => Type::Struct(parts(dice.many(1..=3, inner))),
        18 => Type::Enum(parts(dice.many(1..=3, |dice| dice.maybe(0.7, inner).unwrap_or_else(unit)))),
        19 | 22 | 23 => inner(dice).list(),
        20 | 24 => Type::Set(Box::new(key_type(dice))),
        _ => Type::Map(Box::new(key_type(dice)), Box::new(inner(dice))),
    }
}
