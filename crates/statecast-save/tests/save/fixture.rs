//! Files of format 1, which every release must open whole. They are never written again.

use statecast::{Delta, EntityId, Snapshot, Tick, Value};
use statecast_save::Recording;

use crate::story;
use crate::support::{assert_same, open, picture, records, title};

pub(crate) const WORLD: &[u8] = include_bytes!("../fixtures/format-1-world.screc");
pub(crate) const VIEW: &[u8] = include_bytes!("../fixtures/format-1-view.screc");
const SNAPSHOT: &[u8] = include_bytes!("../fixtures/format-1.snapshot");

/// Everything but the values that were written, a line each.
fn events(mut recording: Recording) -> Vec<String> {
    let mut lines = Vec::new();
    while let Some(changes) = recording.advance().unwrap() {
        let schema = recording.state().schema();
        let line = |delta| match delta {
            Delta::Level { name, .. } => Some(format!("level {name}")),
            Delta::Appeared { entity, .. } => Some(format!("{entity} enters")),
            Delta::Withheld { entity, field, .. } => Some(format!("{entity} withholds {}", title(schema, field))),
            Delta::Forced { entity, field, .. } => Some(format!("{entity} forces {}", title(schema, field))),
            Delta::Triggered { entity, field, times, .. } => {
                Some(format!("{entity} fires {} {times}", title(schema, field)))
            }
            Delta::Called { call, entity, args, is_private, .. } => {
                Some(format!("{} {entity:?} {args:?} {is_private}", call.name))
            }
            Delta::Disappeared { entity, reason, .. } => Some(format!("{entity} {reason:?}")),
            _ => None,
        };
        lines.extend(changes.iter(schema).filter_map(line).map(|line| format!("{}: {line}", changes.tick())));
    }
    lines
}

#[test]
fn format_1_opens_to_the_states_and_the_schema_that_its_server_had() {
    let (story, mut recording) = (story::play().unwrap(), open(WORLD).unwrap());
    assert_eq!(records(WORLD).iter().map(|record| record.kind).collect::<Vec<_>>(), b"HTTKTTTE");
    assert_eq!((recording.ticks(), recording.tick_rate()), (Tick::new(10)..=Tick::new(16), 30.0));
    assert_eq!((recording.viewer(), recording.is_cut_short()), (None, false));
    for tick in (10..=16).chain((10..=16).rev()).chain([16]) {
        recording.seek(Tick::new(tick)).unwrap();
        assert_same(&picture(recording.state()), &story.pictures[tick as usize - 10], format_args!("tick {tick}"));
    }
    let (read, own) = (recording.state().schema(), story.last.schema());
    assert_eq!(read.components().collect::<Vec<_>>(), own.components().collect::<Vec<_>>());
    assert_eq!(read.calls().collect::<Vec<_>>(), own.calls().collect::<Vec<_>>());
    let hero = read.prefabs().next().unwrap().1;
    assert_eq!(hero.components[0], ("Body".into(), Value::record([("at", [1.0, 2.0].into())])));
    assert_eq!(recording.state().level(), Some("cave"));
}

#[test]
fn format_1_keeps_the_triggers_teleports_calls_and_departures_of_a_world() {
    let expected = [
        "10: 1:1 enters",
        "10: 1:2 enters",
        "10: 1:3 enters",
        "11: 1:2 forces Body.at",
        "11: 1:2 forces Body.angle",
        "11: 1:2 forces Body.custom",
        "11: 1:2 forces Body.turn",
        "11: 1:2 fires Body.jump 3",
        "13: 1:4 enters",
        "13: 1:5 enters",
        "13: 1:6 enters",
        r#"13: Boom Some(1:4) Record([("size", Int(7))]) false"#,
        r#"13: Tell Some(1:2) Record([("text", Text("psst"))]) true"#,
        "13: Cheer None Record([]) false",
        "13: 1:4 Despawned",
        "15: level cave",
        "15: 1:5 Despawned",
        "15: 1:6 Despawned",
    ];
    assert_eq!(events(open(WORLD).unwrap()), expected);
    assert_eq!(events(open(&story::play().unwrap().world).unwrap()), expected);
}

#[test]
fn format_1_keeps_what_one_client_gained_and_lost() {
    let [controller, pawn] = [1, 2].map(|counter| EntityId::from_bits(1 << 40 | counter));
    for bytes in [VIEW, &story::play().unwrap().view] {
        let mut recording = open(bytes).unwrap();
        assert_eq!(recording.viewer(), Some(controller));
        let mut secrets = |tick| {
            recording.seek(Tick::new(tick)).unwrap();
            let values = picture(recording.state()).remove(&pawn).unwrap().values;
            let names = values.into_keys().filter_map(|name| Some(name.strip_prefix("Secrets.")?.to_owned()));
            (names.collect::<Vec<_>>().join(" "), recording.state().pawn(controller))
        };
        assert_eq!(secrets(13), ("first owner then".into(), Some(pawn)));
        assert_eq!(secrets(14), ("first others then".into(), None));
        let events = events(open(bytes).unwrap());
        for line in ["14: 1:2 withholds Secrets.owner", "14: 1:5 TornOff", "14: 1:6 OutOfView", "13: 1:4 Despawned"] {
            assert!(events.iter().any(|event| event == line), "{line} in {events:#?}");
        }
    }
}

#[test]
fn a_snapshot_of_form_1_reads_as_the_one_that_was_written() {
    let (read, own) = (Snapshot::from_bytes(SNAPSHOT).unwrap(), story::play().unwrap().last);
    assert_same(&picture(&read), &picture(&own), "the snapshot");
    assert_eq!((read.is_whole(), read.tick(), read.level()), (true, Tick::new(16), Some("cave")));
    // That covers who may see what, which has no getter.
    assert!(own.changes_to(&read).unwrap().is_empty());
}
