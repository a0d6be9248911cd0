//! Recordings and saves. Checksums would stop nearly every input at the door, so most are made good afterwards.

use std::error::Error;
use std::io::{Cursor, Write};

use statecast::{Client, ClientSettings, EntityId, LocalLink, Server, ServerSettings, Snapshot, Tick, Time};
use statecast_save::{Recording, Replay, SaveFile};

use crate::game::read_everything;
use crate::{tagged, take, take_number};

const WORLD: &[u8] = include_bytes!("../../crates/statecast-save/tests/fixtures/format-1-world.screc");
const VIEW: &[u8] = include_bytes!("../../crates/statecast-save/tests/fixtures/format-1-view.screc");
const SAVE: &[u8] = include_bytes!("../../crates/statecast-save/tests/fixtures/format-1.save");
const SNAPSHOT: &[u8] = include_bytes!("../../crates/statecast-save/tests/fixtures/format-1.snapshot");

/// A server, and a client that is sent all that it has.
struct Show(Server, Client, LocalLink);

impl Show {
    fn new(mut server: Server) -> Show {
        let mut client = Client::new(ClientSettings::default());
        let link = LocalLink::new(&mut server, &mut client);
        Show(server, client, link)
    }

    fn tick(&mut self) {
        let Show(server, client, link) = self;
        while server.poll_event().is_some() {}
        server.tick(Time::ZERO);
        link.carry(server, client);
        while client.poll_event().is_some() {}
        _ = client.ready();
        client.tick(Time::ZERO);
        link.carry(server, client);
    }
}

/// Writes every checksum afresh, as `docs/recording-format.md` says.
fn mend(file: &mut [u8]) -> Option<()> {
    let mut sum = |record: usize, bytes: std::ops::Range<usize>| {
        let sum = crc32fast::hash(&[&(record as u64).to_le_bytes()[..], file.get(bytes.clone())?].concat());
        file.get_mut(bytes.end..bytes.end + 4)?.copy_from_slice(&sum.to_le_bytes());
        Some(u32::from_le_bytes(*file[..bytes.end].last_chunk()?) as usize)
    };
    sum(0, 0..12)?;
    let mut record = 16;
    loop {
        let body = record + 17..record + 17 + sum(record, record..record + 13)?;
        sum(record, body.clone())?;
        record = body.end + 4;
    }
}

pub(crate) fn recording(input: &[u8]) -> bool {
    let Some((&tag, file)) = input.split_first() else { return false };
    let mut file = file.to_vec();
    (tag > 0).then(|| mend(&mut file));
    replay(file).is_ok()
}

fn replay(file: Vec<u8>) -> Result<(), Box<dyn Error>> {
    let mut recording = Recording::new(Cursor::new(file.clone()))?;
    while let Some(changes) = recording.advance()? {
        changes.iter(recording.state().schema()).for_each(drop);
    }
    let mut replay = Replay::new(Recording::new(Cursor::new(file))?)?;
    let mut server = Server::new(replay.server_settings())?;
    replay.step(&mut server)?;
    let mut show = Show::new(server);
    for seek in [None; 7].into_iter().chain([12, 10, u64::MAX].map(Some)) {
        seek.into_iter().for_each(|tick| replay.seek(Tick::new(tick)));
        replay.step(&mut show.0)?;
        show.tick();
    }
    read_everything(show.1.world());
    Ok(())
}

pub(crate) fn recordings() -> Vec<Vec<u8>> {
    vec![tagged(0, VIEW), tagged(1, VIEW), tagged(1, WORLD)]
}

/// Either edits to a real save's pages, or what its rows hold: a snapshot after its length, and then one entity.
pub(crate) fn save(input: &[u8]) -> bool {
    match input.split_first() {
        Some((0, edits)) => edited_save(edits).is_ok(),
        Some((&counter, rows)) => forged_rows(counter, rows).is_ok(),
        None => false,
    }
}

fn edited_save(edits: &[u8]) -> Result<(), Box<dyn Error>> {
    let (mut bytes, mut file) = (SAVE.to_vec(), tempfile::NamedTempFile::new().unwrap());
    for &[low, high, mask] in edits.as_chunks().0 {
        match usize::from(u16::from_le_bytes([low, high])) {
            at if at < bytes.len() => bytes[at] ^= mask,
            _ => bytes.resize(usize::from(mask) * 300, 0),
        }
    }
    file.write_all(&bytes).unwrap();
    let save = SaveFile::open(file.path())?;
    save.users_away().try_for_each(|user| user.map(drop))?;
    host(save.world())
}

fn forged_rows(counter: u8, mut rows: &[u8]) -> Result<(), Box<dyn Error>> {
    let len = take_number(&mut rows);
    let mut snapshot = Snapshot::from_bytes(take(&mut rows, len.into()))?;
    if !rows.is_empty() {
        snapshot.add_entity_bytes(EntityId::from_bits(1 << 40 | u64::from(counter)), rows)?;
    }
    host(&snapshot)
}

/// What a server has taken in, it must be able to send, and to save again.
fn host(snapshot: &Snapshot) -> Result<(), Box<dyn Error>> {
    _ = Server::new(ServerSettings::default())?.restore(snapshot);
    let mut server = Server::new(ServerSettings::default())?;
    server.skip_to(snapshot.tick())?;
    server.import(snapshot, None)?;
    let mut show = Show::new(server);
    (0..4).for_each(|_| show.tick());
    read_everything(show.0.world());
    read_everything(show.1.world());
    Snapshot::from_bytes(&show.0.snapshot().to_bytes().unwrap()).expect("a server's own snapshot does not open");
    Ok(())
}

pub(crate) fn saves() -> Vec<Vec<u8>> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(SAVE).unwrap();
    let world = SaveFile::open(file.path()).unwrap().world().clone();
    let entity = world.entity_to_bytes(world.entities().next().unwrap()).unwrap();
    let rows = |snapshot: &[u8], entity: &[u8]| [&(snapshot.len() as u16).to_le_bytes(), snapshot, entity].concat();
    vec![
        tagged(0, [9, 0, 0, 64, 0, 0, 0, 16, 0]),
        tagged(1, rows(SNAPSHOT, &[])),
        tagged(200, rows(&world.to_bytes().unwrap(), &entity)),
    ]
}
