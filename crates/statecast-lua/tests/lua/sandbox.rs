//! Scripts that go wrong, or reach too far.

use std::time::{Duration, Instant};

use statecast_lua::{ModSettings, Simulation};
use statecast_sim::Sim;

use crate::support::{assert_start, new_mod, play, said, serve};

const ALIVE: &str = "TheWorld:DoTaskInTime(1.5, function() print('alive', #string.rep('x', 1e5)) end)\n";

fn brief() -> ModSettings {
    ModSettings::default().time_limit(Duration::from_millis(300))
}

#[test]
fn every_sort_of_error_names_the_mod_file_and_line_and_the_rest_goes_on() {
    for fault in [
        "local x = nil; x.y = 1",
        "error('plain', 0)",
        "error({})",
        "error()",
        "TheWorld.AddTag('dot for colon')",
        "require('statecast').despawn(5)",
        "local function deep() return 1 + deep() end deep()",
        "TheWorld:ListenForEvent('e', function() error('in a listener') end) TheWorld:PushEvent('e')",
        "TheWorld:DoTaskInTime(0, function() coroutine.wrap(error)('in a coroutine') end)",
    ] {
        let lines = serve(&format!("{ALIVE}\n{fault}"), &ModSettings::default());
        assert_start(&lines, &["server error: m/server.lua:3: ", "server: alive"]);
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_with_its_callers_and_other_mods_still_run() {
    let broken = new_mod("a", &[("modmain.lua", "\nrequire('lib')"), ("scripts/lib.lua", "\n\nlocal = 1")]);
    let lines = play(&[broken, new_mod("b", &[("modmain.lua", "print('here')")])], &ModSettings::default(), 0);
    assert_start(&lines, &["server error: a/scripts/lib.lua:3: Expected identifier", "server: here"]);
    assert!(lines[0].ends_with("\n  called from a/modmain.lua:2"), "{lines:?}");
}

#[test]
fn an_endless_loop_is_stopped_however_it_hides() {
    for endless in [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "xpcall(function() while true do end end, function() while true do end end) while true do end",
        "coroutine.wrap(function() repeat until false end)()",
        "TheWorld:ListenForEvent('e', function() end) while true do TheWorld:PushEvent('e') end",
        "string.find(string.rep('a', 50), string.rep('a*', 50) .. 'b')",
        "table.sort({ 1, 2 }, function() while true do end end)",
        "print(setmetatable({}, { __tostring = function() while true do end end }))",
    ] {
        let lines = serve(&format!("{ALIVE}\n{endless}"), &brief());
        assert_start(&lines, &["server error: m/server.lua:3: it ran for more than 300ms", "server: alive"]);
    }
}

#[test]
fn a_callback_has_all_of_its_time() {
    let mods = [new_mod("m", &[("server.lua", "TheWorld:DoTaskInTime(0, function() while true do end end)")])];
    let mut simulation = Simulation::new(Sim::new(1), &mods, &brief()).unwrap();
    let start = Instant::now();
    simulation.step();
    assert!(start.elapsed() >= Duration::from_millis(300));
    assert_start(&said(&mut simulation), &["server error: m/server.lua:1: it ran for more than 300ms"]);
}

#[test]
fn a_callback_that_never_ends_is_given_up_after_three_tries() {
    let script = format!("{ALIVE}TheWorld:DoPeriodicTask(0, function() print('try') while true do end end)");
    let lines = serve(&script, &brief());
    assert_eq!(lines.iter().filter(|line| *line == "server: try").count(), 3);
    assert!(
        lines.iter().any(|line| line.ends_with("m/server.lua:2 has done so 3 times, and will not be called again"))
    );
    assert!(lines.last().unwrap().starts_with("server: alive"), "{lines:?}");
}

#[test]
fn runaway_memory_is_stopped_even_if_the_mod_keeps_it() {
    for runaway in [
        "local s = 'x' while true do s = s .. s end",
        "string.rep('x', 1e9)",
        "Hoard = {} while true do Hoard[#Hoard + 1] = string.rep('x', 1e4) .. #Hoard end",
        "while true do Hoard = { Hoard } end",
        "TheWorld:DoTaskInTime(0, function() while true do CreateEntity() end end)",
    ] {
        let settings = ModSettings::default().memory_limit(16 << 20).time_limit(Duration::from_secs(60));
        let lines = serve(&format!("{ALIVE}\n{runaway}"), &settings);
        assert_start(
            &lines,
            &["server error: m/server.lua:3: not enough memory: mods may take 16 MiB", "server: alive"],
        );
    }
}

#[test]
fn a_mod_may_keep_most_of_the_memory_limit_and_a_hoarder_never_gets_double() {
    let settings = ModSettings::default().memory_limit(16 << 20).time_limit(Duration::from_secs(60));
    let script = "local hoard = {}
        TheWorld:DoPeriodicTask(0, function()
            while true do hoard[#hoard + 1] = string.rep(string.char(#hoard), 2 ^ 20) print(#hoard) end
        end)";
    let lines = serve(script, &settings);
    let mebibytes = |line: &String| line.strip_prefix("server: ")?.parse::<u32>().ok();
    let [first, most] = [lines.iter().map_while(mebibytes).last(), lines.iter().filter_map(mebibytes).max()];
    assert!(matches!((first, most), (Some(12..16), Some(28..32))), "{lines:?}");
}

#[test]
fn a_table_that_unfolds_without_end_is_refused() {
    let script = "local statecast = require('statecast')
        statecast.add_component('Any', { value = 'value' })
        local value, type = {}, 'bool'
        for _ = 1, 20 do value, type = { value, value, value }, { 'struct', { a = type, b = type, c = type } } end
        print(pcall(statecast.spawn, { Any = { value = value } }))
        print(pcall(statecast.add_component, 'Huge', { value = type }))";
    let lines = serve(script, &ModSettings::default().time_limit(Duration::from_secs(60)));
    let starts =
        ["server: false\tm/server.lua:5: spawn: Any: value: a value may have", "server: false\tm/server.lua:6: "];
    assert_start(&lines, &starts);
}

#[test]
fn a_flood_of_prints_and_an_error_on_every_tick_are_bounded() {
    let settings = ModSettings::default().time_limit(Duration::from_secs(60));
    let lines = serve("for _ = 1, 1000 do print(string.rep('é', 1e5)) end", &settings);
    assert!(lines.iter().map(String::len).sum::<usize>() < 17 << 20);
    assert!(lines.last().unwrap().starts_with("server warning: 74"), "{:?}", lines.last());
    let lines = serve("TheWorld:DoPeriodicTask(0, function() error('again') end)", &settings);
    assert_eq!(lines, ["server error: m/server.lua:1: again", "server error: m/server.lua:1: again (10 times so far)"]);
}

#[test]
fn a_printed_line_has_64_kibibytes() {
    let lines = serve("print(string.rep('x', 65536)) print(string.rep('x', 65537))", &ModSettings::default());
    assert!(lines == ["", "…"].map(|end| format!("server: {}{end}", "x".repeat(65_536))));
}

#[test]
fn a_script_reaches_no_file_process_or_other_code() {
    let script = "print(io, debug, package, load, loadstring, loadfile, dofile, getfenv, setfenv, collectgarbage)
        print(os.execute, os.getenv, os.remove, os.exit, string.dump, GLOBAL.io, _G.loadstring)
        for _, name in ipairs({ '../other/secret', '/etc/passwd', 'C:/x', '@self/x', 'io', 'runtime.raw', 'dst/nodes' }) do
            assert(not pcall(require, name), name)
        end
        assert(not pcall(function() getmetatable('').__index.rep = nil end))
        assert(not pcall(function() require('statecast').set = nil end))";
    let nils = |count| format!("server: {}", vec!["nil"; count].join("\t"));
    assert_eq!(serve(script, &ModSettings::default()), [nils(10), nils(7)]);
}

#[test]
fn bytecode_is_not_run() {
    let bytecode = mlua::chunk::Compiler::new().compile("print('ran')").unwrap();
    let forged = statecast_lua::Mod::new("m", [("server.lua", bytecode)]).unwrap();
    assert_start(&play(&[forged], &ModSettings::default(), 0), &["server error: m/server.lua:1: "]);
}

#[test]
fn c11_a_seed_gives_the_same_numbers_on_each_run_and_others_on_each_node() {
    let dice = [new_mod("m", &[("modmain.lua", "print(math.random(1e9))")])];
    let run = |seed| play(&dice, &ModSettings::default().seed(seed), 2);
    assert_eq!(run(4), run(4));
    assert_ne!(run(4), run(5));
    let numbers: std::collections::BTreeSet<_> =
        run(4).iter().map(|line| line.split(' ').nth(1).unwrap().to_owned()).collect();
    assert_eq!(numbers.len(), 3);
}

#[test]
fn an_rpc_has_200_arguments_and_a_table_in_it_20_levels() {
    let shared = "AddModRPCHandler('M', 'Take', function(_, ...) print(select('#', ...)) end)";
    let client = "local function send(...) print((pcall(SendModRPCToServer, MOD_RPC.M.Take, ...))) end
        send(table.unpack(table.create(200, 1)))
        send(table.unpack(table.create(201, 1)))
        local nested = {}
        for _ = 2, 20 do nested = { nested } end
        send(nested)
        send({ { { { nested } } } })";
    let lines = play(&[new_mod("m", &[("modmain.lua", shared), ("client.lua", client)])], &ModSettings::default(), 1);
    assert_eq!(lines, ["1: true", "1: false", "1: true", "1: false", "server: 200", "server: 1"]);
}

#[test]
fn a_turn_of_many_slow_callbacks_ends_at_eight_times_the_limit() {
    let task = |number| format!("TheWorld:DoTaskInTime(0, function() print({number}) while true do end end)\n");
    let mods = [new_mod("m", &[("server.lua", &(1..=20).map(task).collect::<String>())])];
    let mut simulation = Simulation::new(Sim::new(1), &mods, &brief()).unwrap();
    let start = Instant::now();
    simulation.step();
    assert!(start.elapsed() >= 8 * Duration::from_millis(300));
    let began = said(&mut simulation).iter().filter(|line| line.starts_with("server: ")).count();
    assert!((2..=9).contains(&began), "{began} began");
}

#[test]
fn a_clients_mods_start_early_once_256_calls_wait() {
    for (calls, has_started) in [(255, false), (256, true)] {
        let server = format!(
            "local statecast = require('statecast')
            statecast.add_component('Heavy', {{ text = 'text' }})
            statecast.spawn({{ Heavy = {{ text = string.rep('x', 1e6) }} }})
            AddClientModRPCHandler('M', 'Hi', function() end)
            TheWorld:DoTaskInTime(0.5, function()
                for _ = 1, {calls} do SendModRPCToClient(CLIENT_MOD_RPC.M.Hi, nil) end
            end)"
        );
        let client = "AddClientModRPCHandler('M', 'Hi', function() end) print('started')";
        let lines =
            play(&[new_mod("m", &[("server.lua", &server), ("client.lua", client)])], &ModSettings::default(), 1);
        assert_eq!(lines.contains(&"1: started".to_owned()), has_started, "{lines:?}");
    }
}

#[test]
fn a_lone_shard_keeps_65_536_calls_to_itself_for_the_next_tick() {
    let script = "local statecast = require('statecast')
        TheWorld:DoTaskInTime(0, function()
            for _ = 1, 65536 do statecast.call_shards('M.ping', 1) end
            print(pcall(statecast.call_shards, 'M.ping', 1))
        end)";
    let lines = serve(script, &ModSettings::default().time_limit(Duration::from_secs(60)));
    assert!(lines.len() == 1 && lines[0].contains("65536 shard calls are waiting"), "{lines:?}");
}
