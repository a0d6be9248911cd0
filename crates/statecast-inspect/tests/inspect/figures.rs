//! Bytes and times, problems, and metrics.

use std::time::Duration;

use serde_json::{Value, json};
use statecast::{ServerEvent, To};
use statecast_sim::LinkSettings;

use crate::support::*;

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// The newest value of each line that passes a test.
fn latest(history: &Value, test: impl Fn(&Value) -> bool) -> Vec<f64> {
    let lines = history["lines"].as_array().unwrap().iter().filter(|line| test(line));
    lines.map(|line| *numbers(&line["values"]).last().unwrap()).collect()
}

fn metric(game: &mut Game, name: &str) -> f64 {
    let answer = game.get("metrics");
    let value = answer.text().lines().find_map(|line| line.strip_prefix(&format!("statecast_{name} ")));
    value.unwrap_or_else(|| panic!("no {name} in {}", answer.text())).parse().unwrap()
}

#[test]
fn bytes_are_counted_only_while_a_page_is_open_and_a_scrape_does_not_open_it() {
    let (mut game, [ann]) = Game::new();
    let is_counting = |game: &mut Game| {
        game.sim.step();
        game.sim.server().traffic(ann).is_some()
    };
    assert_eq!(metric(&mut game, "inspector_open"), 0.0);
    assert!(!is_counting(&mut game));

    game.json("status");
    game.sim.run_for(Duration::from_secs(9));
    assert!(is_counting(&mut game));
    assert_eq!(metric(&mut game, "inspector_open"), 1.0);

    game.sim.run_for(Duration::from_secs(2));
    assert!(!is_counting(&mut game));
    assert_eq!(game.json("history")["tickRate"], json!([]), "nothing is kept either");
}

#[test]
fn the_history_has_each_seconds_bytes_by_client_field_and_call() -> Outcome {
    let (mut game, [ann, _]) = Game::new();
    let pawn = game.spawn(person("Ann", 0));
    game.sim.server_mut().possess(ann, pawn)?;
    game.sim.server_mut().call(To::All, &News(String::new()))?;
    game.sim.settle();
    game.json("status");
    for step in 0..95u64 {
        game.sim.world_mut().set_field(pawn, Person::GOLD, step.pow(9))?;
        game.sim.server_mut().call(To::All, &News("x".repeat(100)))?;
        game.sim.client_mut(ann).call(&Use(7))?;
        game.sim.step();
    }

    let [all, anns, bobs] = ["history", "history?client=1", "history?client=2"].map(|path| game.json(path));
    assert_eq!(numbers(&all["tickTime"]["mean"]).len(), 3);
    let gold = |history| latest(history, |line| line["component"] == "Person" && line["name"] == "gold");
    assert!(gold(&anns)[0] > 30.0);
    assert_eq!((gold(&all), gold(&bobs)), (gold(&anns), vec![]), "only the owner is sent it");

    let call = |history, sort: &str, name: &str| latest(history, |line| line["sort"] == sort && line["name"] == name);
    assert_eq!(call(&all, "callsSent", "News")[0].round(), 60.0);
    assert_eq!(call(&all, "callsReceived", "Use")[0].round(), 30.0);
    assert!((3000.0..3300.0).contains(&call(&bobs, "bytesOfCallsSent", "News")[0]));

    let parts: f64 = latest(&anns, |line| line["sort"] == "field" || line["sort"] == "overhead").iter().sum();
    assert!((parts - numbers(&all["clients"]["1"]["sent"])[2]).abs() < 1.0, "the parts make up the whole");
    assert!(numbers(&all["clients"]["1"]["received"])[2] > numbers(&all["clients"]["2"]["received"])[2]);
    Ok(())
}

#[test]
fn a_poor_link_shows_in_the_round_trip_and_the_loss() -> Outcome {
    let (mut game, [_, bob]) = Game::new();
    let ball = game.spawn(Body::default());
    game.json("status");
    game.sim.set_link(bob, LinkSettings::default().delay(Duration::from_millis(150)).loss(0.3));
    for step in 0..250 {
        game.sim.world_mut().set(ball, Body { position: [step as f32, 0.0] })?;
        game.sim.step();
    }
    for (client, round_trip, loss) in [(1, 1.0..100.0, 0.0..0.01), (2, 299.0..500.0, 0.1..0.6)] {
        let history = game.json(&format!("history?client={client}"));
        assert!(round_trip.contains(&numbers(&history["roundTrip"]["mean"])[7]), "{}", history["roundTrip"]);
        assert!(loss.contains(&numbers(&history["loss"]["mean"])[7]), "{}", history["loss"]);
    }
    assert!(metric(&mut game, "round_trip_seconds{client=\"median\"}") < 0.1);
    assert!(metric(&mut game, "round_trip_seconds{client=\"worst\"}") > 0.299);
    Ok(())
}

#[test]
fn what_was_dropped_or_refused_while_closed_is_listed_with_its_reason_and_the_game_heard_of_it_too() -> Outcome {
    let (mut game, [ann]) = Game::new();
    let door = game.spawn(Body::default());
    game.sim.settle();
    (0..3).try_for_each(|_| game.sim.client_mut(ann).call_on(door, &Use(1)).map(drop))?;
    let request = game.sim.client_mut(ann).request_authority(door)?;
    game.sim.run_until(|sim| matches!(sim.server_events().last(), Some(ServerEvent::Request(_))));
    game.sim.server_mut().refuse(request, &"no".repeat(1000))?;
    let dropped = game.sim.server_events().iter().filter(|event| matches!(event, ServerEvent::CallDropped(_)));
    assert_eq!(dropped.count(), 3);

    let problems = game.json("problems");
    let brief = |it: &Value| json!([it["kind"], it["what"], it["client"], it["entity"], it["times"]]);
    let expected = json!([["request", "for authority", 1, "1:2", 1], ["call", "Use from the client", 1, "1:2", 3]]);
    assert_eq!(problems.as_array().unwrap().iter().map(brief).collect::<Value>(), expected);
    assert_eq!(problems[0]["reason"], format!("{}…", &format!("the server said: {}", "no".repeat(1000))[..512]));
    assert!(problems[1]["reason"].as_str().unwrap().starts_with("the caller does not own the entity"));
    assert_eq!(metric(&mut game, "dropped_calls_total{reason=\"not_owner\"}"), 3.0);
    assert_eq!(metric(&mut game, "refused_requests_total{reason=\"declined\"}"), 1.0);
    Ok(())
}

#[test]
fn a_flood_of_problems_keeps_the_newest_and_counts_them_all() -> Outcome {
    let (mut game, [ann]) = Game::new();
    let doors: Vec<_> = (0..700).map(|_| game.spawn(Body::default())).collect();
    game.sim.settle();
    doors.iter().try_for_each(|door| game.sim.client_mut(ann).call_on(*door, &Use(1)).map(drop))?;
    game.sim.run(10);
    assert_eq!(game.json("problems").as_array().unwrap().len(), 500);
    assert_eq!(game.json("status")["problems"], 700);
    assert!(metric(&mut game, "dropped_calls_total{reason=\"too_fast\"}") > 0.0);
    Ok(())
}

#[test]
fn counters_survive_a_client_and_the_histogram_counts_every_tick() {
    let (mut game, [ann]) = Game::new();
    game.sim.run(20);
    let sent = game.sim.server().stats(ann).unwrap().bytes_sent as f64;
    game.sim.server_mut().kick(ann, "bye");
    game.sim.run(5);
    let before = game.sim.server().current_tick().get() as f64;
    let ticks = metric(&mut game, "tick_seconds_count");
    assert!((before..game.sim.server().current_tick().get() as f64).contains(&ticks));
    assert!(metric(&mut game, "sent_bytes_total") > sent);
    assert_eq!(metric(&mut game, "clients"), 0.0);
    assert_eq!(metric(&mut game, "departures_total{reason=\"kicked\"}"), 1.0);

    let answer = game.get("metrics");
    assert!(answer.head.contains("text/plain; version=0.0.4"));
    let values = |start: &str| -> Vec<f64> {
        let lines = answer.text().lines().filter(|line| line.starts_with(start));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
    };
    let buckets = values("statecast_tick_seconds_bucket");
    assert!(buckets.is_sorted() && buckets.last() == values("statecast_tick_seconds_count").first());
}
