//! The manual's Lua and settings, run as they are printed.

use std::fs;

use crate::{of_node, run};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

fn blocks<const N: usize>(page: &str, language: &str) -> [String; N] {
    let text = fs::read_to_string(format!("{DOCS}/{page}")).unwrap();
    let fence = format!("```{language}");
    let blocks: Vec<_> = text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect();
    blocks.try_into().unwrap_or_else(|_| panic!("this test knows of {N} blocks of {language} in {page}"))
}

/// Plays a mod of these files with two clients, and returns what it printed.
#[track_caller]
fn play(files: &[(&str, &str)], flags: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join("farm").join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let (is_fine, printed, errors) = run(&folder, &format!("simulate farm --seconds 2 {flags}"));
    assert!(is_fine, "{errors}");
    printed
}

#[test]
fn dont_starve_togethers_blocks_run() {
    let [torch, rpcs, saving, shard_rpc, migration] = blocks("mods-dst.md", "lua");
    let modmain = ("modmain.lua", "PrefabFiles = { 'torch' }");
    let server = "local torch = SpawnPrefab('torch') torch:DoTaskInTime(1, function() torch.fuel:set(99) end)";
    let printed = play(&[modmain, ("prefabs/torch.lua", &torch), ("server.lua", server)], "");
    assert_eq!(of_node(&printed, "client 1").last(), Some(&"99"));

    // Handlers are added on every node, and each call is sent from its own side.
    let lines = [rpcs, shard_rpc].concat();
    let with = |start: &str| lines.lines().filter(|line| line.starts_with(start)).collect::<Vec<_>>().join("\n");
    let handlers = with("Add").replace(") end)", ") print('ran') end)");
    let (to_client, to_shard) = (with("SendModRPCToClient"), with("SendModRPCToShard").replace("caves", "main"));
    let server =
        format!("TheWorld:DoTaskInTime(1, function() local player = AllPlayers[1] {to_client} {to_shard} end)");
    let files = [("modmain.lua", &*handlers), ("client.lua", &with("SendModRPCToServer")), ("server.lua", &server)];
    let printed = play(&files, "");
    assert_eq!((of_node(&printed, "server").len(), of_node(&printed, "client 1").len()), (3, 1), "{printed}");

    let server = format!("local Fueled = {{ fuel = 7 }} {saving} Fueled:OnLoad(Fueled:OnSave()) print(Fueled.fuel)");
    assert_eq!(of_node(&play(&[("server.lua", &server)], ""), "server"), ["7"]);

    let given = "local player, portal = AllPlayers[1], CreateEntity()";
    let server = format!("TheWorld:DoTaskInTime(1, function() {given} {migration} print('asked') end)");
    assert_eq!(of_node(&play(&[("server.lua", &server)], ""), "server"), ["asked"]);
}

#[test]
fn upside_engines_blocks_run() {
    let [client, server] = blocks("mods-upside.md", "lua");
    let printed = play(&[("client.lua", &client), ("server.lua", &server)], "");
    assert!(of_node(&printed, "client 1").iter().any(|line| line.starts_with("Sprite")), "{printed}");
}

#[test]
fn the_native_modules_block_runs_with_the_settings_that_are_shown() {
    let ([modmain], [all], [deployed]) =
        (blocks("mods.md", "lua"), blocks("mods.md", "toml"), blocks("deployment.md", "toml"));
    let client = "local statecast = require('statecast')
        TheWorld:DoTaskInTime(1, function() print(statecast.get(statecast.pawn(), 'Body.position')[1] > 1) end)";
    for settings in [all, deployed] {
        let files = [("modmain.lua", &*modmain), ("client.lua", client), ("server.toml", &settings)];
        assert_eq!(of_node(&play(&files, "--settings farm/server.toml"), "client 1"), ["true"]);
    }
}

#[test]
fn no_other_page_has_lua_or_settings() {
    let pages = fs::read_dir(DOCS).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for page in pages.filter(|page| page.ends_with(".md")) {
        if !["mods.md", "mods-dst.md", "mods-upside.md"].contains(&&*page) {
            blocks::<0>(&page, "lua");
        }
        if !["mods.md", "deployment.md"].contains(&&*page) {
            blocks::<0>(&page, "toml");
        }
    }
}
