//! Files that are cut short, damaged, forged or of another sort.

use statecast::{Server, Tick};
use statecast_save::{Error, ErrorKind, Recording, Replay};

use crate::fixture::{VIEW, WORLD};
use crate::support::{Record, assert_same, dice, forge, open, picture, records, tick};

#[track_caller]
fn refusal(bytes: &[u8]) -> (ErrorKind, String) {
    let error = open(bytes).and_then(|mut recording| recording.seek(Tick::new(u64::MAX))).unwrap_err();
    (error.kind(), error.to_string())
}

#[test]
fn a_file_cut_at_any_byte_opens_up_to_its_last_whole_tick() {
    let (records, mut whole) = (records(WORLD), open(WORLD).unwrap());
    for cut in 0..WORLD.len() {
        let Some(last) = records.iter().rfind(|record| record.kind == b'T' && record.end <= cut) else {
            assert_eq!(refusal(&WORLD[..cut]), (ErrorKind::Empty, "it ends before its first tick".into()), "{cut}");
            continue;
        };
        let mut recording = open(&WORLD[..cut]).unwrap();
        assert!(recording.is_cut_short());
        assert_eq!(recording.ticks(), Tick::new(10)..=Tick::new(last.tick), "cut at {cut}");
        recording.seek(Tick::new(u64::MAX)).unwrap();
        whole.seek(Tick::new(last.tick)).unwrap();
        assert_same(&picture(recording.state()), &picture(whole.state()), format_args!("cut at {cut}"));
    }
}

#[test]
fn any_flipped_bit_or_byte_is_an_error_and_never_passes_for_a_cut() {
    for at in 0..WORLD.len() {
        for mask in (0..8).map(|bit| 1 << bit).chain([0xff]) {
            let mut bytes = WORLD.to_vec();
            bytes[at] ^= mask;
            let error = open(&bytes).expect_err("a damaged file opened");
            assert_eq!(error.kind(), if at < 8 { ErrorKind::Foreign } else { ErrorKind::Damaged }, "{at}: {error}");
        }
    }
}

#[test]
fn a_record_that_is_lost_repeated_or_added_after_the_end_is_damage() {
    let ends: Vec<usize> = records(WORLD).iter().map(|record| record.end).collect();
    for pair in ends[..ends.len() - 1].windows(2) {
        let lost = [&WORLD[..pair[0]], &WORLD[pair[1]..]].concat();
        let text = format!("it is damaged at byte {}: a record's header does not match its checksum", pair[0]);
        assert_eq!(refusal(&lost), (ErrorKind::Damaged, text));
        assert_eq!(refusal(&[&WORLD[..pair[1]], &WORLD[pair[0]..]].concat()).0, ErrorKind::Damaged);
    }
    assert!(refusal(&[WORLD, &[0]].concat()).1.ends_with("there are bytes after its end"));
}

#[test]
fn a_newer_format_record_or_section_is_refused_by_name() {
    let mut records = records(WORLD);
    assert_eq!(forge(1, &records), WORLD);
    let text = "it has format 2, and this version of statecast reads up to 1";
    assert_eq!(refusal(&forge(2, &records)), (ErrorKind::Newer, text.into()));

    let mut sections = records.clone();
    sections[2].body.extend([200, 1, 0]);
    let text = "tick 11: section 200 needs a newer version of statecast";
    assert_eq!(open(&forge(1, &sections)).unwrap().seek(Tick::new(10)), Ok(()));
    let error = replay_all(&forge(1, &sections)).unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Newer, text.into()));

    records.insert(2, Record { kind: b'X', tick: 10, body: vec![1], end: 0 });
    assert_eq!(refusal(&forge(1, &records)).0, ErrorKind::Newer);
}

#[test]
fn what_a_later_release_marks_as_optional_is_skipped() {
    let mut records = records(WORLD);
    records[0].body.extend(b"a longer head");
    records[1].body.extend([201, 2, 7, 7]);
    records.insert(2, Record { kind: b'x', tick: 0, body: b"a note".to_vec(), end: 0 });
    let (mut newer, mut plain) = (open(&forge(1, &records)).unwrap(), open(WORLD).unwrap());
    while plain.advance().unwrap().is_some() {
        newer.advance().unwrap();
        assert_same(&picture(newer.state()), &picture(plain.state()), plain.state().tick());
    }
}

#[test]
fn another_sort_of_file_is_refused_with_its_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.csv");
    let error = |path| Recording::open(path).map(drop).map_err(|error| (error.kind(), error.to_string())).unwrap_err();
    assert_eq!(error(&path).0, ErrorKind::Io(std::io::ErrorKind::NotFound));
    std::fs::write(&path, "tick,entity,x,y\n1,1,0,0\n").unwrap();
    let text = format!("cannot open the recording {path:?}: it is not a statecast recording");
    assert_eq!(error(&path), (ErrorKind::Foreign, text));
    assert_eq!(error(&folder.path().into()).0, ErrorKind::Foreign);
}

/// Plays a file through, and jumps back and forth in it.
fn replay_all(bytes: &[u8]) -> Result<(), Error> {
    let mut replay = Replay::new(open(bytes)?)?;
    let mut server = Server::new(replay.server_settings())?;
    for seek in [None; 7].into_iter().chain([10, 12, 16, 11].map(Some)) {
        seek.into_iter().for_each(|tick| replay.seek(Tick::new(tick)));
        replay.step(&mut server)?;
        tick(&mut server);
    }
    Ok(())
}

#[test]
fn forged_records_with_good_checksums_never_panic_or_take_much_memory() {
    let (mut roll, mut outcomes) = (dice(1), [0; 2]);
    for file in [WORLD, VIEW] {
        let records = records(file);
        for (index, at) in
            records.iter().enumerate().flat_map(|(index, it)| (0..it.body.len()).map(move |at| (index, at)))
        {
            let mut forged = records.clone();
            let body = &mut forged[index].body;
            match roll(6) {
                0 => body[at] = roll(256) as u8,
                1 => body[at] ^= 1 << roll(8),
                2 => body[at] = body[at].wrapping_add(1),
                3 => body[at] = body[at].wrapping_sub(1),
                // A count or a length of four billion.
                4 => body[at..].iter_mut().zip([0xff, 0xff, 0xff, 0xff, 0x0f]).for_each(|(byte, new)| *byte = new),
                _ => body[at] = 0,
            }
            let bytes = forge(1, &forged);
            let memory = allocation_counter::measure(|| outcomes[usize::from(replay_all(&bytes).is_ok())] += 1);
            assert!(memory.bytes_max < 8 << 20, "record {index}, byte {at}: {memory:?}");
        }
    }
    assert!(outcomes.iter().all(|count| *count > 500), "too few were refused, or too few played: {outcomes:?}");
}
