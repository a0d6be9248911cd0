use statecast_net::{JoinAddress, limits};

use crate::assert_says;

fn hashes(count: usize) -> String {
    (0..count).map(|index| format!("{index:x}f").repeat(32)).collect::<Vec<_>>().join(",")
}

#[test]
fn an_address_reads_back_as_it_is_written() {
    for place in [
        "127.0.0.1:1",
        "[::1]:65535",
        "[fe80::1%2]:4433",
        "localhost:4433",
        "[::1]:1/Red_room-2",
        "eu-1.game.example:443",
    ] {
        for text in [place.into(), format!("{place}#{}", hashes(1)), format!("{place}#{}", hashes(limits::MAX_HASHES))]
        {
            assert_eq!(text.parse::<JoinAddress>().unwrap().to_string(), text);
        }
    }
}

#[test]
fn space_around_an_address_and_its_case_do_not_matter() {
    let text = format!("game.example:4433#{}", hashes(2));
    let address: JoinAddress = format!("  {}\r\n", text.to_uppercase()).parse().unwrap();
    assert_eq!(address.to_string(), text);
    assert_eq!((address.host(), address.port()), ("game.example", 4433));
    assert_eq!(address.hashes()[1].as_bytes(), &[0x1f; 32]);
}

#[test]
fn a_bad_address_gets_an_error_that_names_the_fault() {
    for (text, words) in [
        ("", "no host"),
        (":4433", "no host"),
        ("game.example", "no port"),
        ("[::1]", "no port"),
        ("game.example:", "1 to 65535"),
        ("game.example:0", "1 to 65535"),
        ("game.example:65536", "1 to 65535"),
        ("::1:4433", "brackets"),
        ("[::1:4433", "brackets"),
        ("[game.example]:4433", "brackets"),
        ("[::g]:4433", "neither an IP address nor a host name"),
        ("my game:4433", "neither an IP address nor a host name"),
        ("300.0.0.1:4433", "neither an IP address nor a host name"),
        ("0.0.0.0:4433", "one machine"),
        ("https://game.example:4433", "no scheme"),
        ("game.example:4433/", "a room code has"),
        ("game.example:4433/a/b", "a room code has"),
        ("game.example:4433/küche", "a room code has"),
        ("game.example/kitchen", "no port"),
        ("game.example:4433#", "hash 1 is not 64 hex digits"),
        (&format!("game.example:4433#{}", &hashes(2)[..100]), "hash 2 is not 64 hex digits"),
        (&format!("game.example:4433#{}", "é".repeat(32)), "hash 1 is not 64 hex digits"),
        (&format!("game.example:4433#{}", hashes(limits::MAX_HASHES + 1)), "more than 8 hashes"),
    ] {
        assert_says(text.parse::<JoinAddress>().unwrap_err(), words);
    }
}

#[test]
fn an_error_quotes_the_address_as_short_plain_text() {
    let message = format!("\x1b[2J\n{}", "é".repeat(5000)).parse::<JoinAddress>().unwrap_err().to_string();
    assert!(message.len() < 400 && !message.contains(char::is_control), "{message:?}");
}

#[test]
fn host_and_port_can_be_replaced_and_the_hashes_stay() {
    let address: JoinAddress = format!("127.0.0.1:1#{}", hashes(1)).parse().unwrap();
    for host in ["::1", "[::1]"] {
        let moved = address.clone().with_host(host).unwrap().with_port(2).unwrap();
        assert_eq!(moved.to_string(), format!("[::1]:2#{}", hashes(1)));
    }
    assert_says(address.clone().with_host("game.example:80").unwrap_err(), "neither an IP address nor a host name");
    assert_says(address.with_port(0).unwrap_err(), "1 to 65535");
}
