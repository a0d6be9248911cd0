//! Folders, files and versions.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use statecast_lua::{Mod, ModSettings, STARTER};

use crate::support::{assert_start, new_mod, play, serve};

fn folder(parent: &Path, files: &[(&str, &[u8])]) -> Result<Mod, String> {
    for (path, bytes) in files {
        let path = parent.join("m").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    Mod::load(parent.join("m")).map_err(|error| error.to_string())
}

#[test]
fn byte_order_marks_and_line_endings_change_neither_the_lines_nor_the_version() {
    let text = "print(#[[a\nb]], 'é')\n\nerror('third')\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        text.into(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").into(),
        utf16,
    ];
    let mut versions = BTreeSet::new();
    for bytes in forms {
        let loaded = folder(tempfile::tempdir().unwrap().path(), &[("modmain.lua", &bytes)]).unwrap();
        versions.insert(loaded.version().to_owned());
        assert_eq!(
            play(&[loaded], &ModSettings::default(), 0),
            ["server: 3\té", "server error: m/modmain.lua:4: third"]
        );
    }
    assert_eq!(versions.len(), 1);
}

#[test]
fn a_version_is_the_declared_one_or_follows_the_files_that_both_sides_run() {
    let version = |files: &[(&str, &str)]| new_mod("m", files).version().to_owned();
    assert_eq!(version(&[("modmain.lua", "a()"), ("server.lua", "b()")]), version(&[("modmain.lua", "a()")]));
    assert_ne!(version(&[("modmain.lua", "a()"), ("prefabs/b.lua", "")]), version(&[("modmain.lua", "a()")]));
    assert_eq!(
        version(&[("modmain.lua", ""), ("modinfo.lua", "name = 'M'\nversion = table.concat({ 1, 2 }, '.')")]),
        "1.2"
    );
    for (info, words) in [("version = {}", "must be a string"), ("\nwhile true do end", "m/modinfo.lua:2: it ran")] {
        let error = Mod::new("m", [("modmain.lua", ""), ("modinfo.lua", info)]).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn what_is_no_mod_is_refused_in_words() {
    let parent = tempfile::tempdir().unwrap();
    assert!(folder(parent.path(), &[]).unwrap_err().starts_with("cannot load the mod in"));
    assert!(folder(parent.path(), &[("main.lua", b"")]).unwrap_err().contains("it has no modmain.lua"));
    assert!(Mod::load(parent.path().join("m/main.lua")).unwrap_err().to_string().contains("it is a file"));
    assert!(folder(parent.path(), &[("server.lua", &vec![b' '; 17 << 20])]).unwrap_err().contains("16 MiB"));
}

#[cfg(unix)]
#[test]
fn a_link_cannot_bring_in_a_file_from_outside() {
    use std::os::unix::fs::symlink;
    let parent = tempfile::tempdir().unwrap();
    let main: &[(&str, &[u8])] =
        &[("server.lua", b"print((pcall(require, 'up/secret')), require('alias'))"), ("real.lua", b"return 5")];
    fs::write(parent.path().join("secret.lua"), "return 1").unwrap();
    folder(parent.path(), main).unwrap();
    for (target, name) in [("..", "up"), (".", "loop"), ("nothing", "dangling.lua"), ("real.lua", "alias.lua")] {
        symlink(target, parent.path().join("m").join(name)).unwrap();
    }
    assert_eq!(play(&[folder(parent.path(), &[]).unwrap()], &ModSettings::default(), 0), ["server: false\t5"]);
    symlink("../secret.lua", parent.path().join("m/secret.lua")).unwrap();
    assert!(folder(parent.path(), &[]).unwrap_err().contains("\"secret.lua\" is a link to a file outside the mod"));
}

#[test]
fn mods_load_in_order_with_their_own_globals_and_share_modules_and_global() {
    let first = [
        (
            "modmain.lua",
            "GLOBAL.setmetatable(env, { __index = function(_, key) return GLOBAL.rawget(GLOBAL, key) end })
             Own = 'a' GLOBAL.Shared = 'from a' print(modname, require('lib').owner)",
        ),
        ("server.lua", "print('a', Own, require('only_b'))"),
        ("lib.lua", "return { owner = modname }"),
    ];
    let second = [
        ("modmain.lua", "print(modname, require('lib').owner, Own, Shared)"),
        ("client.lua", "print('b', ThePlayer.name, require('lib') == require('./lib.lua'))"),
        ("scripts/lib.lua", "return { owner = modname }"),
        ("only_b.lua", "return 'lent'"),
    ];
    let lines = play(&[new_mod("a", &first), new_mod("b", &second)], &ModSettings::default(), 1);
    let both = ["a\ta", "b\tb\tnil\tfrom a"];
    let server = both.iter().chain(&["a\ta\tlent"]).map(|line| format!("server: {line}"));
    let client = both.iter().chain(&["b\tPlayer 1\ttrue"]).map(|line| format!("1: {line}"));
    assert_eq!(lines, server.chain(client).collect::<Vec<_>>());
}

#[test]
fn a_missing_prefab_file_and_a_ring_of_requires_are_named() {
    let files = [
        ("modmain.lua", "PrefabFiles = { 'ghost' } require('a')"),
        ("a.lua", "require('b')"),
        ("b.lua", "require('a')"),
    ];
    let lines = play(&[new_mod("m", &files)], &ModSettings::default(), 0);
    let starts = [
        "server error: m/b.lua:1: m/a.lua requires itself",
        "server error: m/modmain.lua: PrefabFiles lists \"ghost\"",
    ];
    assert_start(&lines, &starts);
}

#[test]
fn the_type_definitions_name_just_what_a_mod_is_given() {
    let types = |name: &str| STARTER.iter().find(|file| file.0 == format!(".types/{name}.lua")).unwrap().1;
    let keys = |table: &str| {
        let lines = serve(&format!("for key in pairs({table}) do print(key) end"), &ModSettings::default());
        lines.iter().map(|line| line["server: ".len()..].to_owned()).collect::<BTreeSet<_>>()
    };
    let fields = types("statecast").split("---@class statecast").nth(1).unwrap().split("---@field ").skip(1);
    let declared = fields.map(|field| field.split(' ').next().unwrap()).chain(["on"]).map(String::from).collect();
    assert_eq!(keys("require('statecast')"), declared);

    let declared = types("dst").lines().filter_map(|line| line.strip_suffix(" = nil")).chain(["UpsideEngine"]);
    let declared: BTreeSet<_> = declared.map(String::from).collect();
    let given = &keys("GLOBAL") | &keys("env");
    assert_eq!(Vec::from_iter(&declared - &given), ["PrefabFiles", "ThePlayer"]);
    let undeclared =
        given.difference(&declared).filter(|name| name.starts_with(char::is_uppercase) || name.starts_with("net_"));
    assert_eq!(undeclared.count(), 0);
}

#[test]
fn a_mod_has_4096_files_and_16_mebibytes() {
    let (many, large) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let names: Vec<_> = (1..4096).map(|number| format!("{number}.lua")).chain(["modmain.lua".into()]).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    assert!(
        folder(many.path(), &files).is_ok() && folder(large.path(), &[("modmain.lua", &vec![b' '; 16 << 20])]).is_ok()
    );
    for full in [many, large] {
        assert!(folder(full.path(), &[("more.lua", b" ")]).unwrap_err().contains("more than 4096 Lua files or 16 MiB"));
    }
}
