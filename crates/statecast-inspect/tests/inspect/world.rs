//! The list, the search, one entity and the map.

use serde_json::{Value, json};
use statecast::{EntityId, PrefabDef, Replicate, Viewpoint, Visibility};
use statecast_sim::Direction;

use crate::support::*;

fn found(game: &mut Game, query: &str) -> Vec<String> {
    let page = game.json(&format!("entities?{query}"));
    page["rows"].as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap().into()).collect()
}

/// The legend, and each entity with its position and its flags.
fn map(game: &mut Game, query: &str) -> (Value, Vec<(EntityId, [f32; 3], u8)>) {
    let body = game.get(&format!("api/map?{query}")).body;
    let words: Vec<u32> = body.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let end = 4 + words[0] as usize;
    let points = words[end / 4..].as_chunks().0.iter().map(|&[low, high, x, y, z, last]| {
        (EntityId::from_bits(u64::from(high) << 32 | u64::from(low)), [x, y, z].map(f32::from_bits), (last >> 24) as u8)
    });
    (serde_json::from_slice(&body[4..end]).unwrap(), points.collect())
}

#[test]
fn a_search_finds_entities_by_name_text_id_field_owner_authority_and_sight() -> Outcome {
    let (mut game, [ann, bob]) = Game::new();
    let goblin = game.sim.world_mut().add_prefab(PrefabDef::new("Goblin").with(Body::default()))?;
    let goblin = game.sim.world_mut().spawn_prefab(goblin, ())?;
    let asa = game.spawn((Body::default(), Person { speed: 0.1, ..person("Åsa <b>", 5) }));
    let rich = game.spawn(Person { friends: vec![asa], ..person("Croesus", u64::MAX) });
    game.sim.server_mut().possess(ann, asa)?;
    game.sim.server_mut().set_authority(goblin, Some(bob))?;
    game.sim.server_mut().set_visibility(rich, Visibility::Hidden)?;
    game.sim.settle();
    let [anns, bobs] = [ann, bob].map(|client| game.sim.server().controller(client).unwrap());

    for (query, expected) in [
        ("", vec![anns, bobs, goblin, asa, rich]),
        ("q=gob", vec![goblin]),
        ("q=BODY", vec![goblin, asa]),
        ("q=body+person", vec![asa]),
        ("q=controller", vec![anns, bobs]),
        ("q=%C3%A5sa", vec![asa]),
        ("q=%3Cb%3E", vec![asa]),
        (&format!("q={rich}"), vec![rich]),
        (&format!("q={}", rich.counter()), vec![rich]),
        ("q=gold%3C5.5", vec![asa]),
        ("q=Person.gold%3E18446744073709551614", vec![rich]),
        ("q=speed%3D0.1", vec![asa]),
        ("q=name%3Dcroesus", vec![rich]),
        ("q=name%3D%3Dcroesus", vec![rich]),
        ("q=name!%3Dcroesus+person", vec![asa]),
        ("q=name%3D%22%C3%A5sa+%3Cb%3E%22", vec![asa]),
        ("q=gold%3E%3D18446744073709551615", vec![rich]),
        ("q=gold%3C%3D5.5", vec![asa]),
        ("q=owner:1", vec![anns, asa]),
        ("q=owner:server", vec![goblin, rich]),
        ("q=authority:any", vec![goblin]),
        ("q=is:hidden+person&client=2", vec![rich]),
        ("q=is:seen+person&client=2", vec![asa]),
    ] {
        assert_eq!(found(&mut game, query), expected.iter().map(EntityId::to_string).collect::<Vec<_>>(), "{query}");
    }
    let row = json!({
        "id": asa.to_string(), "kind": "Body + Person", "label": "Åsa <b>", "owner": 1, "authority": null, "seen": true
    });
    assert_eq!(game.json("entities?q=gold%3D5&client=2")["rows"], json!([row]));
    assert_eq!(game.json("status")["clients"][0]["name"], "Åsa <b>");
    Ok(())
}

#[test]
fn an_entity_shows_its_owners_its_authority_its_fields_and_what_a_client_is_sent_of_them() -> Outcome {
    let (mut game, [ann, bob]) = Game::new();
    let pawn = game.spawn(person("Ann", 0));
    let pet = game.spawn(Person { speed: 0.1, friends: vec![pawn, EntityId::NONE], ..person("Rex", u64::MAX) });
    game.sim.server_mut().possess(ann, pawn)?;
    game.sim.world_mut().set_owner(pet, Some(pawn))?;
    game.sim.server_mut().set_authority(pet, Some(bob))?;
    game.sim.settle();

    let detail = game.json(&format!("entity?id={pet}&client=2"));
    let chain = json!([
        { "id": pawn.to_string(), "kind": "Person", "label": "Ann" },
        { "id": "1:1", "kind": "controller", "label": "Ann" },
    ]);
    assert_eq!([&detail["owners"], &detail["owner"], &detail["authority"]], [&chain, &json!(1), &json!(2)]);
    let fields = detail["components"][0]["fields"].as_array().unwrap();
    let shown: Vec<_> = fields.iter().map(|it| json!([it["name"], it["value"]["text"], it["access"]])).collect();
    let expected = json!([
        ["name", "“Rex”", "full"],
        ["speed", "0.1", "full"],
        ["gold", "18446744073709551615", "hidden"],
        ["friends", format!("[{pawn}, none]"), "full"],
    ]);
    assert_eq!(json!(shown), expected);
    assert_eq!(fields[3]["value"]["references"], json!([pawn.to_string()]));

    game.sim.server_mut().set_visibility(pet, Visibility::OwnerOnly)?;
    game.sim.settle();
    let detail = game.json(&format!("entity?id={pet}&client=2"));
    let why = format!("Client 2 does not see entity {pet}: it is for its owner only, and client 1 owns it.");
    assert!(detail["explain"].as_str().unwrap().starts_with(&why), "{detail}");
    assert_eq!(detail["seenBy"], json!([1]));
    Ok(())
}

#[test]
fn a_long_value_is_cut_and_a_huge_one_is_not_read() {
    let (mut game, []) = Game::new();
    let entity = game.spawn(Person { friends: vec![EntityId::NONE; 50_000], ..person(&"é".repeat(3000), 0) });
    let detail = game.json(&format!("entity?id={entity}"));
    let fields = &detail["components"][0]["fields"];
    assert_eq!(fields[0]["value"]["text"], format!("“{}…", "é".repeat(998)));
    assert!(fields[3]["value"].is_null() && fields[3]["size"].as_u64() > Some(50_000));
    assert_eq!(detail["label"], Value::Null);
}

#[test]
fn a_kibibyte_is_searched_and_8_of_a_value_and_32_of_an_entity_are_read() {
    #[derive(Replicate, Default)]
    struct Book(String, String, String, String, String);

    let (mut game, []) = Game::new();
    // A text's length takes 3 bytes at the one size, and 4 at the other.
    let text = |size: usize| "z".repeat(size - if size < 8192 { 3 } else { 4 });
    let [searched, _] = [1024, 1025].map(|size| game.spawn(person(&text(size), 0)));
    assert_eq!(found(&mut game, "q=zzz"), [searched.to_string()]);

    let mut read = |book: Book| {
        let entity = game.spawn(book);
        let detail = game.json(&format!("entity?id={entity}"));
        let field = |field: &Value| (field["size"].as_u64().unwrap(), !field["value"].is_null());
        detail["components"][0]["fields"].as_array().unwrap().iter().map(field).collect::<Vec<_>>()
    };
    assert_eq!(
        read(Book(text(8193), text(8192), text(8192), text(8192), text(8192)))[..2],
        [(8193, false), (8192, true)]
    );
    let full = read(Book(text(8192), text(8192), text(8192), text(8192), String::new()));
    assert_eq!(full, [(8192, true), (8192, true), (8192, true), (8192, true), (1, false)]);
}

#[test]
fn the_map_tells_what_a_client_has_from_what_is_hidden_from_it_or_on_its_way() -> Outcome {
    let (mut game, [ann]) = Game::new();
    let place = |game: &mut Game, x: f32| {
        let entity = game.spawn(Body { position: [x, 2.0] });
        game.sim.server_mut().set_visibility(entity, Visibility::Distance).map(|()| entity)
    };
    let (pawn, far) = (place(&mut game, 0.0)?, place(&mut game, 99.0)?);
    game.sim.server_mut().possess(ann, pawn)?;
    game.sim.server_mut().set_viewpoints(ann, &[Viewpoint::pawn().radius(10.0)])?;
    game.sim.settle();
    game.sim.hold(ann, Direction::ToClient);
    let new = place(&mut game, 5.0)?;
    game.sim.step();

    let (legend, points) = map(&mut game, "client=1");
    assert_eq!(points, [(pawn, [0.0, 2.0, 0.0], 8), (far, [99.0, 2.0, 0.0], 1), (new, [5.0, 2.0, 0.0], 2)]);
    let ranges = json!([[[0.0, 2.0, 0.0], 10.0]]);
    assert_eq!(legend, json!({ "kinds": ["Body"], "labels": [[0, "client 1"]], "ranges": ranges, "leftOut": 0 }));
    let flags: Vec<u8> = map(&mut game, &format!("q={far}")).1.iter().map(|point| point.2).collect();
    assert_eq!(flags, [8 | 4, 0, 4], "as the server has it, with what fails the search marked");
    Ok(())
}

#[test]
fn a_hundred_thousand_entities_are_listed_searched_and_mapped() {
    let (mut game, []) = Game::new();
    for index in 1..=100_000 {
        game.spawn((Body { position: [index as f32, 0.0] }, person(&format!("no{index}."), index)));
    }
    let page = game.json("entities?offset=1000000");
    assert_eq!(json!([page["total"], page["offset"], page["rows"][99]["id"]]), json!([100_000, 99_900, "1:100000"]));
    assert_eq!(found(&mut game, "q=no77777."), ["1:77777"]);
    let (legend, points) = map(&mut game, "");
    assert_eq!((points.len(), legend["labels"].as_array().unwrap().len()), (100_000, 1000));
    assert!(points.iter().all(|(entity, [x, ..], _)| entity.counter() as f32 == *x));
}
