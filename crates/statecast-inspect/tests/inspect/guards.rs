//! Who is answered, and the limits on what is asked.

use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use statecast::{Server, ServerSettings};
use statecast_inspect::Inspector;

use crate::support::*;

#[test]
fn it_listens_on_loopback_under_a_token_that_no_other_has() {
    let [(one, []), (other, [])] = [Game::new(), Game::new()];
    assert!(one.host.starts_with("127.0.0.1:"));
    assert_eq!(one.token.len(), 32);
    assert_ne!(one.token, other.token);
    assert!(!format!("{:?}", one.inspector).contains(&one.token));
}

#[test]
fn nothing_is_served_without_the_whole_token() {
    let (mut game, []) = Game::new();
    let (host, token) = (game.host.clone(), game.token.clone());
    for start in ["".into(), "/".into(), format!("/{}", &token[1..]), format!("/{token}0"), format!("/x/{token}")] {
        for path in ["/", "/main.js", "/metrics", "/api/status"] {
            let answer = game.send(format!("GET {start}{path} HTTP/1.1\r\nHost: {host}\r\n\r\n"));
            assert_eq!(answer.status, 403, "{start}{path}");
            assert!(answer.text().contains("token") && !answer.head.contains(&token));
        }
    }
    let moved = game.send(format!("GET /{token} HTTP/1.1\r\nHost: {host}\r\n\r\n"));
    assert!(moved.status == 307 && moved.head.contains(&format!("Location: /{token}/\r\n")));
    assert_eq!(game.get("../Cargo.toml").status, 404);
}

#[test]
fn a_request_under_another_sites_name_or_from_its_page_is_refused_though_it_has_the_token() {
    let (mut game, []) = Game::new();
    let token = game.token.clone();
    for (headers, status) in [
        ("Host: 127.0.0.1:1\r\n", 200),
        ("host: LOCALHOST\r\n", 200),
        ("Host: [::1]:8080\r\n", 200),
        ("Host: localhost:9\r\nOrigin: http://localhost:9\r\n", 200),
        ("", 403),
        ("Host: game.example\r\n", 403),
        ("Host: localhost.game.example:80\r\n", 403),
        ("Host: localhost:80@game.example\r\n", 403),
        ("Host: localhost\r\nHost: game.example\r\n", 403),
        ("Host: localhost:9\r\nOrigin: http://localhost:10\r\n", 403),
        ("Host: localhost:9\r\nOrigin: null\r\n", 403),
    ] {
        assert_eq!(game.send(format!("GET /{token}/ HTTP/1.1\r\n{headers}\r\n")).status, status, "{headers}");
    }
}

#[test]
fn every_file_of_the_page_is_served_and_every_answer_carries_the_policy() -> Outcome {
    let (mut game, []) = Game::new();
    let mut answers = vec![game.get("api/status"), game.get("missing"), game.send("GET / HTTP/1.1\r\n\r\n")];
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page"))? {
        let file = file?;
        let answer = game.get(file.file_name().to_str().unwrap());
        assert!(answer.body == std::fs::read(file.path())?, "{file:?} is not embedded");
        answers.push(answer);
    }
    for Answer { head, .. } in answers {
        assert!(head.contains("Content-Security-Policy: default-src 'none'; script-src 'self';"), "{head}");
        assert!(head.contains("nosniff") && head.contains("no-referrer") && !head.contains("unsafe"));
    }
    Ok(())
}

#[test]
fn a_bad_request_is_told_why_and_the_next_is_answered() {
    let (mut game, []) = Game::new();
    game.spawn(Body::default());
    let too_large = (431, "a request may have 32768 bytes and 64 headers");
    assert_eq!(game.get(&"a".repeat(40_000)).outcome(), too_large);
    assert_eq!(game.send(format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(65))).outcome(), too_large);
    assert_eq!(game.send(b"\x16\x03\x01\xff\x00").outcome(), (400, "that is not an HTTP/1 request: invalid token"));
    assert_eq!(game.send(game.request("DELETE", "api/status")).outcome(), (405, "use GET"));
    for (path, outcome) in [
        ("entity?id=52", (400, "`id` must be an entity's, like 1:52")),
        ("entity?id=16777216:1", (400, "`id` must be an entity's, like 1:52")),
        ("entity?id=1:52", (404, "entity 1:52 is not in the world")),
        ("map?client=-1", (400, "`client` is not a number in range")),
        ("entities?client=7", (404, "client 7 is not connected")),
        ("entities?q=a+b+c+d+e+f+g+h+i", (400, "a search may have 256 bytes and 8 terms")),
        ("entities?q=helth<5", (400, "no field is called `helth`")),
        ("entities?q=position>5", (400, "`position` is not a single number, so `>` cannot compare it")),
        ("entities?q=is:seen", (400, "`is:seen` needs a client to view as")),
        ("entities?q=owner:me", (400, "`owner:` and `authority:` take a client's number, `any` or `server`")),
    ] {
        assert_eq!(game.get(&format!("api/{path}")).outcome(), outcome);
    }
    assert_eq!(game.json("entities?q=%ff%00%C4%B0&offset=4000000000")["total"], 0);
}

#[test]
fn a_request_and_a_search_at_their_limits_are_answered() {
    let (mut game, []) = Game::new();
    let bare = game.request("GET", "api/status");
    let with = |headers: String| format!("{}{headers}\r\n", bare.strip_suffix("\r\n").unwrap());
    let padded = |len: usize| with(format!("A: {}\r\n", "b".repeat(len - bare.len() - 5)));
    let crowded = |count: usize| with("A: b\r\n".repeat(count + 2 - bare.lines().count()));
    for (request, status) in [(padded(32_768), 200), (padded(32_769), 431), (crowded(64), 200), (crowded(65), 431)] {
        assert_eq!(game.send(request).status, status);
    }
    for (search, status) in [("a+b+c+d+e+f+g+h".into(), 200), ("a".repeat(256), 200), ("a".repeat(257), 400)] {
        assert_eq!(game.get(&format!("api/entities?q={search}")).status, status);
    }
}

#[test]
fn connections_beyond_the_limit_are_turned_away_until_the_silent_ones_time_out() -> Outcome {
    let ((game, []), start) = (Game::new(), Instant::now());
    let silent = (0..32).map(|_| TcpStream::connect(&game.host)).collect::<Result<Vec<_>, _>>()?;
    assert_eq!(exchange(&game.host, b"")?.outcome(), (503, "the inspector has 32 connections already"));
    for mut stream in &silent {
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        assert_eq!(stream.read(&mut [0])?, 0, "it was turned away");
        assert!(start.elapsed() >= Duration::from_secs(10));
    }
    let deadline = Instant::now() + Duration::from_secs(120);
    while !exchange(&game.host, game.request("GET", "").as_bytes()).is_ok_and(|answer| answer.status == 200) {
        assert!(Instant::now() < deadline, "the silent connections are kept");
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

#[test]
fn a_server_that_has_stopped_ticking_is_said_to_have() -> Outcome {
    let (mut game, []) = Game::new();
    let answer = exchange(&game.host, game.request("GET", "api/status").as_bytes())?;
    assert_eq!(answer.outcome(), (503, "the server is not ticking"));
    assert_eq!(game.json("status")["entities"], 0);
    Ok(())
}

#[test]
fn an_inspector_ends_with_its_server_and_another_can_take_its_address() -> Outcome {
    let (game, []) = Game::new();
    let (port, token, url) = (game.host[10..].parse()?, game.token.clone(), game.inspector.url().to_owned());
    let mut server = Server::new(ServerSettings::default())?;
    let busy = Inspector::attach(&mut server, port).unwrap_err();
    assert!(busy.kind() == ErrorKind::AddrInUse && busy.to_string().contains(&game.host), "{busy}");
    for weak in ["short", "sixteen/letters/!"] {
        assert_eq!(Inspector::attach_with_token(&mut server, 0, weak).unwrap_err().kind(), ErrorKind::InvalidInput);
    }

    // A connection that has been closed keeps the system from giving its port to another test meanwhile.
    exchange(&game.host, game.request("GET", "").as_bytes())?;
    drop(game.sim);
    assert_eq!(Inspector::attach_with_token(&mut server, port, &token)?.metrics_url(), url + "metrics");
    Ok(())
}
