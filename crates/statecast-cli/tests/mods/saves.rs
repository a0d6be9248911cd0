//! `statecast serve --save`, and `statecast export` of what it writes.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{Running, run};

/// Counts its runs and each player's visits. A shard call is sent only once a checkpoint has what came before it.
fn counting() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("m")).unwrap();
    let script = "local runs = 0
        function TheWorld.OnSave(_, data) data.runs = runs + 1 end
        function TheWorld.OnLoad(_, data) runs = data.runs end
        AddShardModRPCHandler('m', 'Saved', function(_, run) print('saved run ' .. run) end)
        AddPlayerPostInit(function(player) player.visits = net_byte(player.GUID, 'visits') end)
        TheWorld:ListenForEvent('ms_playerjoined', function(_, player)
            player.visits:set(player.visits:value() + 1)
            print('visit ' .. player.visits:value() .. ' of ' .. tostring(require('statecast').entity_of(player)))
            SendModRPCToShard(SHARD_MOD_RPC.m.Saved, nil, runs + 1)
        end)
        TheWorld:ListenForEvent('ms_playerleft', function() print('put away') end)";
    fs::write(folder.path().join("m/modmain.lua"), script).unwrap();
    folder
}

/// The server, a client of it, and what the server says of that visit.
fn visit(folder: &Path, flags: &str) -> (Running, Running, String) {
    let mut server = Running::start(folder, "serve m --save world.save");
    let client = Running::start(folder, &format!("join {} m {flags}", server.after("join at ")));
    let visit = server.after("visit ");
    (server, client, visit)
}

#[test]
fn a_world_and_its_player_outlast_a_stop_and_a_kill() {
    let folder = counting();
    let (mut server, _client, first) = visit(folder.path(), "");
    assert!(first.starts_with("1 of 1:"), "{first}");
    server.stop();

    let (mut server, _client, second) = visit(folder.path(), "");
    assert_eq!(second, first.replacen('1', "2", 1));
    server.after("saved run 2");
    drop(server);

    let (mut server, _client, third) = visit(folder.path(), "");
    assert_eq!(third, first.replacen('1', "3", 1));
    server.after("saved run 3");
    drop(server);
    assert!(visit(folder.path(), "--new-player").2.starts_with("1 of "));
}

#[test]
fn a_save_that_is_in_use_or_damaged_is_refused_by_name_and_left_untouched() {
    let folder = counting();
    let mut server = Running::start(folder.path(), "serve m --save world.save");
    server.after("join at ");
    let assert_refused = || {
        for line in ["serve m --save world.save --seconds 0", "export world.save"] {
            let (is_fine, _, errors) = run(&folder, line);
            assert!(!is_fine && errors.contains("cannot open the save \"world.save\""), "{line}: {errors}");
        }
    };
    assert_refused();
    server.stop();

    let path = folder.path().join("world.save");
    let half = fs::read(&path).map(|bytes| bytes[..1000].to_vec()).unwrap();
    fs::write(&path, &half).unwrap();
    assert_refused();
    assert_eq!(fs::read(&path).unwrap(), half);
}

#[test]
fn export_reads_a_save_with_its_server_only_data_and_the_users_who_are_away() {
    let folder = counting();
    let (mut server, mut client, visit) = visit(folder.path(), "");
    client.after("joined as client");
    client.stop();
    server.after("put away");
    server.stop();

    let (is_fine, printed, errors) = run(&folder, "export world.save");
    assert!(is_fine, "{errors}");
    let lines: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[0]["type"], "save");
    let (world, away) = lines.split_at(lines.iter().position(|line| line["type"] == "user").unwrap());
    let data = json!([["$inst", { "runs": 1 }]]);
    assert!(world.iter().any(|line| line["components"]["dst.Saved"]["data"] == data), "{printed}");
    assert!(away[0]["away"] == true && away[0]["user"].as_str().unwrap().starts_with("key:"), "{printed}");
    let player = away.iter().find(|line| line["entity"] == visit.strip_prefix("1 of ").unwrap()).unwrap();
    assert_eq!(player["components"]["net_byte:visits"]["value"], 1);
    assert_eq!(player["owner"], away[0]["controller"]);
}

#[test]
fn a_shard_with_a_login_and_no_server_to_use_it_on_says_that_it_runs_alone() {
    let (is_fine, printed, errors) = run(counting().path(), "serve m --shard caves --nats-user ann --seconds 0");
    assert!(is_fine && printed.contains("this shard runs alone"), "{printed}{errors}");
}
