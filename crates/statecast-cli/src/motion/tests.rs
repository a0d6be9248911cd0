use super::{Motion, Row, parse};

const PLAIN: &str = "tick,entity,x,y,z,yaw\n0,7,1.5,-2,3,0.25\n0,10,4,5,6,-1\n2,7,1.75,-2,3,0.5\n";

fn read(text: &str) -> Motion {
    parse(text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

#[track_caller]
fn refused(text: &str, start: &str) {
    let error = parse(text.as_bytes()).unwrap_err().to_string();
    assert!(error.starts_with(start), "{error}");
}

#[test]
fn an_entity_exists_on_exactly_the_ticks_of_its_rows() {
    let motion = read(PLAIN);
    assert_eq!(motion.steps(), 3);
    assert_eq!([0, 1, 2, 3].map(|step| motion.at(step).len()), [2, 0, 1, 0]);
    assert_eq!(motion.row(2, 0), Some(&Row { step: 2, entity: 0, position: [1.75, -2.0, 3.0], yaw: 0.5 }));
    assert_eq!(motion.row(2, 1), None);
    assert_eq!([motion.id(0), motion.id(1)], [&b"7"[..], b"10"]);
    assert!(motion.notes().is_empty());
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let forms = [
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', "\n\n  \n,,,\n"),
        PLAIN.replace('\n', ",\n"),
        PLAIN.replace('\n', ",\"a, b\nc\"\n").replacen("\"a, b\nc\"", "note", 1),
        PLAIN.trim_end().into(),
        PLAIN.replace(',', "\t"),
        PLAIN.replace(',', " , "),
        PLAIN.replace(',', ";").replace('.', ","),
        PLAIN.replace("1.5", "\"1,5\"").replace("1.75", "\"1,75\"").replace("0.25", "25e-2").replace("0.5", "5E-1"),
        PLAIN.replace('-', "\u{2212}"),
        PLAIN.replace("\n2,", "\n2.0,"),
        PLAIN.replace("tick,entity,x", "# Tick, ENTITY ,\"X\""),
        format!("A \"title; with, tick and x\n\nsep=,\n{PLAIN}"),
        "yaw,team,z,y,x,entity,tick\n0.5,a,3,-2,1.75,7,2\n-1,b,6,5,4,10,0\n0.25,a,3,-2,1.5,7,0\n".into(),
    ];
    let expected = read(PLAIN);
    for form in forms {
        let motion = read(&form);
        assert_eq!((&motion.rows, &motion.ids), (&expected.rows, &expected.ids), "{form:?}");
    }
}

#[test]
fn z_and_yaw_may_be_missing_or_empty_throughout() {
    for text in ["tick,entity,x,y\n0,a,1,2\n1,a,1,2", "tick,entity,x,y,z,yaw\n0,a,1,2,,\n1,a,1,2,,"] {
        let motion = read(text);
        assert_eq!(motion.at(1), [Row { step: 1, entity: 0, position: [1.0, 2.0, 0.0], yaw: 0.0 }]);
        assert_eq!(motion.notes().len(), 2);
    }
    refused("tick,entity,x,y,z\n0,a,1,2,\n1,a,1,2,3", "line 2, column 5 (z): the value is missing");
    refused("tick,entity,x,y,z\n0,a,1,2,3\n1,a,1,2", "line 3, column 5 (z): the value is missing");
}

#[test]
fn ids_are_text_in_any_encoding() {
    let motion = parse(b"tick,entity,x,y\n0,M\xfcller,1,2\n0,M\xf6ller,1,2\n0,007,1,2\n0,7,1,2\n").unwrap();
    assert_eq!(motion.ids, [&b"7"[..], b"007", b"M\xf6ller", b"M\xfcller"]);
}

#[test]
fn ticks_may_start_anywhere() {
    for first in [-5, 1000, i64::MIN, i64::MAX - 1] {
        let motion = read(&format!("tick,entity,x,y\n{},a,1,2\n{first},a,1,2\n", first + 1));
        assert_eq!((motion.steps(), motion.tick(0), motion.tick(1)), (2, first.into(), i128::from(first) + 1));
    }
}

#[test]
fn a_gap_is_kept_up_to_its_limit() {
    assert_eq!(read("tick,entity,x,y\n0,a,1,2\n100001,a,1,2").steps(), 100_002);
    refused(
        "tick,entity,x,y\n100002,a,1,2\n0,a,1,2",
        "line 2, column 1 (tick): tick 100002 follows tick 0 (line 3) after more than 100000 empty ones",
    );
    refused(&format!("tick,entity,x,y\n{},a,1,2\n{},a,1,2", i64::MIN, i64::MAX), "line 3, column 1 (tick)");
}

#[test]
fn a_repeated_row_is_noted_and_a_conflicting_one_refused() {
    let motion = read(&format!("{PLAIN}0,7,1.50,-2,3,0.25\n"));
    assert_eq!(motion.rows, read(PLAIN).rows);
    assert_eq!(motion.notes(), ["rows that repeat another exactly are ignored: 1"]);
    refused(
        &format!("{PLAIN}0,7,9,-2,3,0.25\n"),
        "line 5, column 2 (entity): \"7\" has other values for tick 0 on line 2",
    );
}

#[test]
fn degrees_and_timestamps_are_pointed_out() {
    let motion = read("tick,entity,x,y,z,yaw\n0,a,1,2,3,6.2832\n33,a,1,2,3,270\n67,a,1,2,3,0");
    assert!(motion.notes()[0].starts_with("line 3: a yaw of 270 is read as radians"));
    assert!(motion.notes()[1].starts_with("ticks are at least 33 apart"));
}

#[test]
fn a_bad_cell_gets_its_line_column_and_cause() {
    let cases = [
        ("3,7,NaN,0,0,0", "column 3 (x): \"NaN\" is not a finite number"),
        ("3,7,0,-inf,0,0", "column 4 (y): \"-inf\" is not a finite number"),
        ("3,7,0,0,1e8,0", "column 5 (z): \"1e8\" is out of range"),
        ("3,7,0,0,0,n/a", "column 6 (yaw): \"n/a\" is not a number"),
        ("3,7,\x1b[2J,0,0,0", "column 3 (x): \"\\u{1b}[2J\" is not a number"),
        ("3,7,\"1,234\",0,0,0", "column 3 (x): \"1,234\" has another decimal mark than \"1.5\""),
        ("3,7,0", "column 4 (y): the value is missing"),
        ("3,,0,0,0,0", "column 2 (entity): the value is missing"),
        ("3.5,7,0,0,0,0", "column 1 (tick): \"3.5\" is not a whole number"),
        ("99999999999999999999,7,0,0,0,0", "column 1 (tick): \"99999999999999999999\" is out of range"),
        ("3,7,1,5,0,0,0", "column 7 (extra): the header has only 6 columns"),
    ];
    for (row, expected) in cases {
        for end in ["\n", "\r\n", "\r"] {
            refused(&format!("Title\n\n{PLAIN}\n\n{row}\n").replace('\n', end), &format!("line 9, {expected}"));
        }
    }
}

#[test]
fn an_open_quote_cannot_swallow_rows() {
    refused("tick,entity,x,y,note\n0,a,1,2,\"oops\n1,a,1,2,fine\n", "line 2, column 5 (extra): a quote opens here");
}

#[test]
fn a_bad_header_says_what_is_missing() {
    refused("", "it is empty");
    refused("\n \r\n", "it is empty");
    refused("Title\ntick,entity,x,y\n\n", "line 2: the header has no rows below it");
    refused("Title\nframe;entity;x;y\n0;a;1;2", "line 2: no column is named tick in \"frame;entity;x;y\"");
    refused("0,a,1,2\n", "line 1: no column is named tick or entity or x or y in \"0,a,1,2\"");
    refused("tick,entity,x,y,X\n0,a,1,2,3", "line 1, column 5 (x): column 3 has the same name");
}

#[test]
fn any_one_damaged_byte_gives_a_trace_or_a_line_in_the_file() {
    for at in 0..PLAIN.len() {
        for byte in *b"\"\r\n,;-.e9 \xff" {
            let mut text = PLAIN.as_bytes().to_vec();
            text[at] = byte;
            match parse(&text) {
                Ok(motion) => assert!(motion.steps() > 0),
                Err(error) => assert!((1..=5).any(|line| error.to_string().starts_with(&format!("line {line}")))),
            }
        }
    }
}
