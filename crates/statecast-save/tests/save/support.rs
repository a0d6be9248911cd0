use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};
use std::sync::{Arc, Mutex};

use statecast::{
    ComponentId, EntityId, FieldDef, FieldId, Schema, Server, ServerSettings, Snapshot, Subject, Time, Type, Value,
    World,
};
use statecast_save::{Error, Recorder, Recording, Replay};
use statecast_sim::Sim;

/// A file in memory.
#[derive(Clone, Default)]
pub(crate) struct Disk(Arc<Mutex<Vec<u8>>>);

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Disk {
    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

pub(crate) struct Tape {
    pub(crate) recorder: Recorder,
    pub(crate) disk: Disk,
}

impl Tape {
    pub(crate) fn start(server: &mut Server, subject: Subject) -> Tape {
        let disk = Disk::default();
        Tape { recorder: Recorder::new(server, subject, disk.clone()).unwrap(), disk }
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.recorder.finish().unwrap();
        self.disk.bytes()
    }
}

pub(crate) fn open(bytes: &[u8]) -> Result<Recording, Error> {
    Recording::new(Cursor::new(bytes.to_vec()))
}

pub(crate) fn server() -> Server {
    Server::new(ServerSettings::default()).unwrap()
}

pub(crate) fn tick(server: &mut Server) {
    server.tick(Time::ZERO);
    while server.poll_event().is_some() {}
}

/// A replay and its clients, with the contract checked on every step.
pub(crate) struct Cinema {
    pub(crate) replay: Replay,
    pub(crate) sim: Sim,
}

impl Cinema {
    /// Paused on the first tick.
    pub(crate) fn new(bytes: &[u8], seed: u64) -> Cinema {
        let mut replay = Replay::new(open(bytes).unwrap()).unwrap();
        let mut sim = Sim::with_server(Server::new(replay.server_settings()).unwrap(), seed);
        sim.check_contract_of_replay();
        replay.pause();
        let mut cinema = Cinema { replay, sim };
        cinema.step();
        cinema
    }

    pub(crate) fn step(&mut self) {
        self.replay.step(self.sim.server_mut()).unwrap();
        self.sim.step();
        // Its clients load a level at once. To say so with none to load is an error, and harmless.
        self.sim.clients().collect::<Vec<_>>().into_iter().for_each(|client| _ = self.sim.client_mut(client).ready());
    }

    pub(crate) fn play_to_end(&mut self) {
        self.replay.play();
        while !self.replay.is_paused() {
            self.step();
        }
        self.sim.converge();
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entity {
    pub(crate) prefab: Option<String>,
    /// Parent, owner and authority.
    pub(crate) links: [Option<EntityId>; 3],
    /// Each component's name with nil, and each `Component.field` with its value.
    pub(crate) values: BTreeMap<String, Value>,
}

/// A world by names, so that two with different schemas can be compared.
pub(crate) type Picture = BTreeMap<EntityId, Entity>;

pub(crate) fn title(schema: &Schema, field: FieldId) -> String {
    let (component, def) = schema.field(field).unwrap();
    format!("{}.{}", schema.component(component).unwrap().name, def.name)
}

fn values(
    schema: &Schema,
    components: impl Iterator<Item = ComponentId>,
    value: impl Fn(FieldId, &FieldDef) -> Option<Value>,
) -> BTreeMap<String, Value> {
    let mut values = BTreeMap::new();
    for component in components {
        let def = schema.component(component).unwrap();
        values.insert(def.name.to_string(), Value::Nil);
        for (field, def) in schema.fields_of(component).zip(&def.fields).filter(|it| it.1.ty != Type::Trigger) {
            values.extend(value(field, def).map(|value| (title(schema, field), value)));
        }
    }
    values
}

/// `missing` gives the value of a field that the snapshot lacks.
fn picture_with(state: &Snapshot, missing: fn(&FieldDef) -> Option<Value>) -> Picture {
    let schema = state.schema();
    let entity = |id| Entity {
        prefab: state.prefab(id).map(|prefab| schema.prefab(prefab).unwrap().name.to_string()),
        links: [state.parent(id), state.owner(id), state.authority(id)],
        values: values(schema, state.components(id), |field, def| state.value(id, field).or_else(|| missing(def))),
    };
    state.entities().map(|id| (id, entity(id))).collect()
}

pub(crate) fn picture(state: &Snapshot) -> Picture {
    picture_with(state, |_| None)
}

/// What a replay should make of a state: a field that was not recorded has its default.
pub(crate) fn picture_with_defaults(state: &Snapshot) -> Picture {
    picture_with(state, |def| Some(def.default.clone()))
}

/// Reads a world through its own API, with the fields that `keep` passes.
pub(crate) fn world_picture(world: &World, keep: impl Fn(EntityId, FieldId, &FieldDef) -> bool) -> Picture {
    let schema = world.schema();
    let entity = |id| Entity {
        prefab: world.prefab(id).map(|prefab| schema.prefab(prefab).unwrap().name.to_string()),
        links: [world.parent(id), world.owner(id), world.authority(id)],
        values: values(schema, world.components(id), |field, def| {
            keep(id, field, def).then(|| world.get_replicated(id, field).unwrap())
        }),
    };
    world.entities().map(|id| (id, entity(id))).collect()
}

/// Says which entity or value differs, where `assert_eq` would print two worlds.
#[track_caller]
pub(crate) fn assert_same(got: &Picture, expected: &Picture, when: impl std::fmt::Display) {
    assert_eq!(got.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>(), "{when}");
    for ((id, got), expected) in got.iter().zip(expected.values()) {
        assert_eq!((&got.prefab, got.links), (&expected.prefab, expected.links), "{when}, entity {id}");
        for name in got.values.keys().chain(expected.values.keys()) {
            assert_eq!(got.values.get(name), expected.values.get(name), "{when}, entity {id}, {name}");
        }
    }
}

pub(crate) fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// Seeded numbers below a bound.
pub(crate) fn dice(mut seed: u64) -> impl FnMut(u64) -> u64 {
    move |bound| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % bound
    }
}

/// A record of the file, taken apart as the format's page describes and without the crate's own reader.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) kind: u8,
    pub(crate) tick: u64,
    pub(crate) body: Vec<u8>,
    /// The offset of the byte after it.
    pub(crate) end: usize,
}

pub(crate) fn records(bytes: &[u8]) -> Vec<Record> {
    let (mut records, mut at) = (Vec::new(), 16);
    while at < bytes.len() {
        let tick = u64::from_le_bytes(bytes[at + 1..at + 9].try_into().unwrap());
        let len = u32::from_le_bytes(bytes[at + 9..at + 13].try_into().unwrap()) as usize;
        records.push(Record { kind: bytes[at], tick, body: bytes[at + 17..][..len].to_vec(), end: at + 21 + len });
        at += 21 + len;
    }
    records
}

/// A file of that format with these records, and with good checksums.
pub(crate) fn forge(format: u32, records: &[Record]) -> Vec<u8> {
    let summed = |offset: usize, bytes: &[u8]| {
        let sum = crc32fast::hash(&[&(offset as u64).to_le_bytes()[..], bytes].concat());
        [bytes, &sum.to_le_bytes()].concat()
    };
    let mut file = summed(0, &[&b"\x89SCR\r\n\x1a\n"[..], &format.to_le_bytes()].concat());
    for Record { kind, tick, body, .. } in records {
        let header = [&[*kind][..], &tick.to_le_bytes(), &(body.len() as u32).to_le_bytes()].concat();
        file.extend([summed(file.len(), &header), summed(file.len(), body)].concat());
    }
    file
}
