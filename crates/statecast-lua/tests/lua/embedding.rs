//! A Rust game with mods in it, and Rust clients of a Lua server.

use statecast::{
    Admission, ClientEvent, ClientId, DynamicCall, Replicate, SecondLogin, Server, ServerEvent, ServerSettings, Value,
};
use statecast_lua::{ClientMods, Mod, ModSettings, Output, ServerMods, Side, Simulation};
use statecast_sim::{LinkSettings, Sim};

use crate::support::{assert_start, new_mod, said};

#[derive(Replicate, Default, Debug, PartialEq)]
struct Health {
    points: u8,
}

/// A game that gives each newcomer a pawn, and logs everyone in as one user.
fn run(sim: &mut Sim, mods: &mut ServerMods, ticks: u32) -> Vec<String> {
    for _ in 0..ticks {
        for event in sim.take_server_events() {
            assert!(!mods.handle(sim.server_mut(), &event));
            match event {
                ServerEvent::Applied { client, .. } => sim.server_mut().admit(client, Some("ada")).unwrap(),
                ServerEvent::Joined { client, .. } if sim.server().pawn(client).is_none() => {
                    let pawn = sim.world_mut().spawn(Health { points: 10 }).unwrap();
                    sim.server_mut().possess(client, pawn).unwrap();
                }
                _ => {}
            }
        }
        mods.tick(sim.server_mut());
        sim.step();
    }
    std::iter::from_fn(|| mods.poll_output()).map(|output| output.text().to_owned()).collect()
}

fn game(script: &str, settings: &ModSettings) -> (Sim, ServerMods) {
    let server = ServerSettings::default().admission(Admission::Ask).second_login(SecondLogin::TakeOver);
    let mut sim = Sim::with_server(Server::new(server).unwrap(), 1);
    sim.check_contract();
    sim.world_mut().register::<Health>().unwrap();
    let mods = ServerMods::start(sim.server_mut(), &[new_mod("m", &[("server.lua", script)])], settings).unwrap();
    (sim, mods)
}

#[test]
fn a_game_gives_mods_its_pawns_components_functions_and_events() {
    let script = "local statecast, game = require('statecast'), require('game')
        AddPlayerPostInit(function(player)
            local pawn = statecast.entity_of(player)
            statecast.set(pawn, 'Health.points', statecast.get(pawn, 'Health').points + 5)
            print(player.userid, game.hurt(pawn, 3), pcall(game.hurt, 'nobody'))
        end)
        statecast.on('storm', function(storm) print('storm', storm.force) end)";
    let settings = ModSettings::default().function("hurt", |mut side: Side<'_>, args| {
        let [Value::Entity(pawn), Value::Int(damage)] = args else { return Err("give a pawn and a number".into()) };
        let left = side.world_mut().update(*pawn, |health: &mut Health| {
            health.points -= *damage as u8;
            health.points
        });
        left.map(Value::from).map_err(|error| error.to_string())
    });
    let (mut sim, mut mods) = game(script, &settings);
    let client = sim.add_client(LinkSettings::default());
    assert_eq!(run(&mut sim, &mut mods, 20), ["ada\t12\tfalse\tm/server.lua:5: game.hurt: give a pawn and a number"]);
    let client = sim.client(client);
    assert_eq!(client.world().get(client.pawn().unwrap()), Ok(Health { points: 12 }));

    mods.emit(sim.server_mut(), "storm", Value::record([("force", 9.into())]));
    assert_eq!(mods.poll_output(), Some(Output::Print("storm\t9".into())));
}

#[test]
fn c3_a_second_login_takes_over_the_player_and_its_classified() {
    let script = "AddPlayerPostInit(function(player)
            print('new')
            local child = CreateEntity()
            child.entity:Hide()
            child:SetParent(player)
            net_byte(child.GUID, 'gold'):set(7)
        end)
        TheWorld:ListenForEvent('ms_playerleft', function() print('left') end)";
    let (mut sim, mut mods) = game(script, &ModSettings::default());
    let gold = |sim: &Sim, client: ClientId| {
        let world = sim.client(client).world();
        world.entities().find_map(|entity| world.get_field(entity, "net_byte:gold.value").ok())
    };
    sim.add_client(LinkSettings::default());
    assert_eq!(run(&mut sim, &mut mods, 20), ["new"]);
    let second = sim.add_client(LinkSettings::default());
    assert_eq!(run(&mut sim, &mut mods, 20), [""; 0]);
    assert_eq!(gold(&sim, second), Some(7.into()));
    sim.client_mut(second).disconnect("bye");
    assert_eq!(run(&mut sim, &mut mods, 20), ["left"]);
    assert_eq!(sim.world().len(), 1, "only TheWorld is left");
}

#[test]
fn a_rust_client_reads_netvars_and_makes_mod_rpcs_and_nothing_that_it_sends_stops_the_server() {
    let script = "local sum = net_int(TheWorld.GUID, 'sum')
        AddModRPCHandler('Maths', 'Add', function(_, number) sum:set(sum:value() + (tonumber(number) or 0)) end)";
    let mut simulation =
        Simulation::new(Sim::new(1), &[new_mod("m", &[("modmain.lua", script)])], &ModSettings::default()).unwrap();
    let id = simulation.sim_mut().add_client(LinkSettings::default());
    (0..10).for_each(|_| simulation.step());
    let odd_keys = Value::Map(vec![(Value::Nil, 1.into()), (statecast::EntityId::NONE.into(), 2.into())]);
    let scene = Value::record([("$scene", Value::List(Vec::new()))]);
    for args in [vec![4.into()], vec![odd_keys], vec![scene], vec![Value::Nil; 100_000], vec![3.into()]] {
        let call = DynamicCall::new("Maths", "Add", Value::record([("args", Value::List(args))]));
        simulation.sim_mut().client_mut(id).call(&call).unwrap();
    }
    (0..30).for_each(|_| simulation.step());
    let world = simulation.sim().client(id).world();
    assert_eq!(world.entities().find_map(|entity| world.get_field(entity, "net_int:sum.value").ok()), Some(7.into()));
    assert_start(&said(&mut simulation), &["server warning: the mod RPC Maths.Add was dropped: it has too many"]);
}

#[test]
fn a_client_that_lacks_a_mod_or_has_another_version_is_told_which_and_leaves() {
    let versioned =
        |name, version: &str| new_mod(name, &[("client.lua", ""), ("modinfo.lua", &format!("version = '{version}'"))]);
    let join = |own: &[Mod]| {
        let mut sim = Sim::new(1);
        ServerMods::start(
            sim.server_mut(),
            &[versioned("farm", "2"), versioned("boats", "1")],
            &ModSettings::default(),
        )
        .unwrap();
        let (id, mut mods) =
            (sim.join(LinkSettings::default()), ClientMods::new(own, &ModSettings::default()).unwrap());
        let connected = sim.take_events(id).into_iter().find(|event| matches!(event, ClientEvent::Connected { .. }));
        let outcome = mods.handle(sim.client_mut(id), &connected.unwrap()).map_err(|error| error.to_string());
        sim.run(5);
        assert_eq!(sim.server().clients().count(), usize::from(outcome.is_ok()));
        outcome
    };
    assert_eq!(join(&[versioned("boats", "1"), versioned("farm", "2"), versioned("own", "1")]), Ok(()));
    let words = "the server has version \"2\" of the mod \"farm\", and this client has \"3\"; the server runs the mod \
                 \"boats\" (version \"1\"), which this client lacks. Get the server's copy, and join with it";
    assert_eq!(join(&[versioned("farm", "3")]), Err(words.into()));
}

#[test]
fn a_client_runs_its_mods_in_the_servers_order() {
    let [a, b, own] = ["a", "b", "own"].map(|name| new_mod(name, &[("client.lua", "print(modname)")]));
    let mut sim = Sim::new(1);
    ServerMods::start(sim.server_mut(), &[a.clone(), b.clone()], &ModSettings::default()).unwrap();
    let (id, mut mods) =
        (sim.join(LinkSettings::default()), ClientMods::new(&[own, b, a], &ModSettings::default()).unwrap());
    sim.run(10);
    sim.take_events(id).iter().for_each(|event| mods.handle(sim.client_mut(id), event).unwrap());
    let printed: Vec<_> = std::iter::from_fn(|| mods.poll_output()).map(|output| output.text().to_owned()).collect();
    assert_eq!(printed, ["a", "b", "own"]);
}

#[test]
fn d3_netvars_cost_their_true_widths_on_the_wire() {
    let bits = |kind: &str, high: u32| {
        let script = format!(
            "local all = {{}}
            for index = 1, 500 do
                local inst = CreateEntity()
                inst.entity:AddNetwork()
                all[index] = {kind}(inst.GUID, 'v')
            end
            TheWorld:DoPeriodicTask(0, function() for _, v in ipairs(all) do v:set(math.random(0, {high})) end end)"
        );
        let settings = ModSettings::default().seed(1).time_limit(std::time::Duration::from_secs(60));
        let mut simulation =
            Simulation::new(Sim::new(1), &[new_mod("m", &[("server.lua", &script)])], &settings).unwrap();
        let id = simulation.sim_mut().add_client(LinkSettings::default());
        (0..100).for_each(|_| simulation.step());
        simulation.sim().client(id).traffic().fields().map(|(_, bits)| bits).max().unwrap() as f64 / 500.0 / 100.0
    };
    for (kind, width) in [("net_tinybyte", 3), ("net_smallbyte", 6), ("net_byte", 8), ("net_ushortint", 16)] {
        let cost = bits(kind, (1 << width) - 1);
        assert!((cost - f64::from(width)).abs() < 1.0, "{kind} costs {cost} bits");
    }
}
