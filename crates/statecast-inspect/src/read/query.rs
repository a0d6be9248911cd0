//! The search box: terms between spaces, all of which must hold, in any case.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use statecast::{ClientId, ComponentId, EntityId, FieldDef, FieldId, PrefabId, Server, Type, Value, World};

use super::catalog::{Catalog, short_text, short_value};
use super::{parse_entity, words};
use crate::http::Failure;

const LONGEST: usize = 256;
const MAX_TERMS: usize = 8;

/// Some fields, by their components.
type Fields = BTreeMap<ComponentId, Vec<FieldId>>;

/// Whether a comparison holds, given how the value compares. `None` is a value that is only unequal.
type Test = fn(Option<Ordering>) -> bool;

/// Each comes before any that it starts with.
const SIGNS: [(&str, Test); 7] = [
    ("<=", |order| order.is_some_and(Ordering::is_le)),
    (">=", |order| order.is_some_and(Ordering::is_ge)),
    ("==", |order| order == Some(Ordering::Equal)),
    ("!=", |order| order != Some(Ordering::Equal)),
    ("<", |order| order == Some(Ordering::Less)),
    (">", |order| order == Some(Ordering::Greater)),
    ("=", |order| order == Some(Ordering::Equal)),
];

#[derive(Debug)]
enum Who {
    Server,
    AnyClient,
    Client(u64),
}

#[derive(Debug)]
enum Term {
    Id(EntityId),
    Owner(Who),
    Authority(Who),
    Seen(ClientId, bool),
    Compare(Fields, Test, String),
    /// With the components and prefabs whose names hold it.
    Word(String, BTreeSet<ComponentId>, BTreeSet<PrefabId>),
}

#[derive(Debug)]
pub(super) struct Query {
    terms: Vec<Term>,
    texts: Fields,
}

impl Query {
    pub(super) fn parse(text: &str, world: &World, client: Option<ClientId>) -> Result<Query, Failure> {
        let terms = split(text);
        if text.len() > LONGEST || terms.len() > MAX_TERMS {
            return Err(Failure::bad(format!("a search may have {LONGEST} bytes and {MAX_TERMS} terms")));
        }
        let terms = terms.iter().map(|term| Term::parse(&term.to_lowercase(), world, client));
        Ok(Query { terms: terms.collect::<Result<_, _>>()?, texts: fields(world, |_, field| field.ty == Type::Text) })
    }

    pub(super) fn matches(&self, server: &Server, catalog: &Catalog, entity: EntityId) -> bool {
        let world = server.world();
        self.terms.iter().all(|term| match term {
            Term::Id(id) => *id == entity,
            Term::Owner(who) => who.is(world.owning_client(entity)),
            Term::Authority(who) => who.is(server.authority(entity)),
            Term::Seen(client, seen) => server.sees(*client, entity) == *seen,
            Term::Compare(fields, test, wanted) => own(world, entity, fields)
                .filter_map(|field| short_value(world, entity, field))
                .any(|value| test(compare(&value, wanted))),
            Term::Word(word, components, prefabs) => {
                word.parse() == Ok(entity.counter())
                    || world.prefab(entity).is_some_and(|prefab| prefabs.contains(&prefab))
                    || world.components(entity).any(|component| components.contains(&component))
                    || catalog.is_controller(entity) && "controller".contains(word)
                    || own(world, entity, &self.texts)
                        .filter_map(|field| short_text(world, entity, field))
                        .any(|text| text.to_lowercase().contains(word))
            }
        })
    }
}

impl Term {
    fn parse(text: &str, world: &World, client: Option<ClientId>) -> Result<Term, Failure> {
        if let Some(entity) = parse_entity(text) {
            return Ok(Term::Id(entity));
        }
        match text.split_once(':') {
            Some(("owner", who)) => return Who::parse(who).map(Term::Owner),
            Some(("authority", who)) => return Who::parse(who).map(Term::Authority),
            Some(("is", sight @ ("seen" | "hidden"))) => {
                let client = client.ok_or_else(|| Failure::bad(format!("`is:{sight}` needs a client to view as")))?;
                return Ok(Term::Seen(client, sight == "seen"));
            }
            Some(("is", _)) => return Err(Failure::bad("`is:` takes `seen` or `hidden`")),
            _ => {}
        }
        if let Some(at) = text.find(['<', '=', '>', '!']).filter(|at| *at > 0)
            && let Some(&(sign, test)) = SIGNS.iter().find(|(sign, _)| text[at..].starts_with(sign))
        {
            return Term::comparison(world, &text[..at], (sign, test), &text[at + sign.len()..]);
        }
        let (schema, has) = (world.schema(), |name: &str| name.to_lowercase().contains(text));
        let components = schema.components().filter(|(_, def)| has(&def.name)).map(|found| found.0);
        let prefabs = schema.prefabs().filter(|(_, def)| has(&def.name)).map(|found| found.0);
        Ok(Term::Word(text.into(), components.collect(), prefabs.collect()))
    }

    fn comparison(world: &World, path: &str, (sign, test): (&str, Test), value: &str) -> Result<Term, Failure> {
        let (of, name) = path.rsplit_once('.').map_or((None, path), |(component, name)| (Some(component), name));
        let found = fields(world, |component, field| {
            field.name.to_lowercase() == name && of.is_none_or(|of| component.to_lowercase() == of)
        });
        if found.is_empty() {
            return Err(Failure::bad(format!("no field is called `{path}`")));
        }
        let is_ordered = sign.starts_with(['<', '>']);
        if is_ordered && value.parse::<f64>().is_err() {
            return Err(Failure::bad(format!("`<` and `>` compare with a number, which `{value}` is not")));
        }
        let is_number = |field: &FieldId| {
            let ty = world.schema().field(*field).map(|(_, def)| &def.ty);
            matches!(ty, Some(Type::Int { .. } | Type::Float(_) | Type::Angle { .. } | Type::Option(_) | Type::Dynamic))
        };
        if is_ordered && !found.values().flatten().any(is_number) {
            return Err(Failure::bad(format!("`{path}` is not a single number, so `{sign}` cannot compare it")));
        }
        Ok(Term::Compare(found, test, value.into()))
    }
}

impl Who {
    fn parse(text: &str) -> Result<Who, Failure> {
        match (text, text.parse()) {
            ("server", _) => Ok(Who::Server),
            ("any", _) => Ok(Who::AnyClient),
            (_, Ok(number)) => Ok(Who::Client(number)),
            _ => Err(Failure::bad("`owner:` and `authority:` take a client's number, `any` or `server`")),
        }
    }

    fn is(&self, client: Option<ClientId>) -> bool {
        match self {
            Who::Server => client.is_none(),
            Who::AnyClient => client.is_some(),
            Who::Client(number) => client.map(ClientId::get) == Some(*number),
        }
    }
}

/// At the spaces that are outside quotes.
fn split(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let terms = text.split(|letter: char| {
        is_quoted ^= letter == '"';
        letter.is_whitespace() && !is_quoted
    });
    terms.map(|term| term.replace('"', "")).filter(|term| !term.is_empty()).collect()
}

/// The fields that pass a test, which is given the name of each one's component.
fn fields(world: &World, test: impl Fn(&str, &FieldDef) -> bool) -> Fields {
    let (schema, mut found) = (world.schema(), Fields::new());
    for (component, def) in schema.components() {
        for (field, _) in schema.fields_of(component).zip(&def.fields).filter(|field| test(&def.name, field.1)) {
            found.entry(component).or_default().push(field);
        }
    }
    found
}

fn own(world: &World, entity: EntityId, fields: &Fields) -> impl Iterator<Item = FieldId> {
    world.components(entity).filter_map(|component| fields.get(&component)).flatten().copied()
}

/// A float is compared as the page shows it, so that `speed=0.1` finds an `f32`.
fn compare(value: &Value, wanted: &str) -> Option<Ordering> {
    let text = match value {
        Value::Int(number) => {
            let exactly = wanted.parse().ok().map(|wanted| number.cmp(&wanted));
            return exactly.or_else(|| (*number as f64).partial_cmp(&wanted.parse().ok()?));
        }
        Value::Float(number) => return words::float(*number).parse::<f64>().ok()?.partial_cmp(&wanted.parse().ok()?),
        Value::Text(text) => text.to_lowercase(),
        Value::Variant(name, _) => name.to_lowercase(),
        other => words::value(other).text.to_lowercase(),
    };
    (text == wanted).then_some(Ordering::Equal)
}
