//! Shard RPCs, migration and published entities.

use statecast::ServerSettings;
use statecast_lua::ModSettings;

use crate::realm::Realm;
use crate::support::serve;

#[test]
fn d15_shard_rpcs_go_to_one_a_list_or_all_once_each_and_in_order() {
    let server = "local heard = {}
        AddShardModRPCHandler('Mod', 'Say', function(from, word, gap, more)
            assert(from == 'surface' and gap == nil and more.deep[1] == 2)
            table.insert(heard, word)
            if word == 'all' then print(table.concat(heard, ' ')) end
        end)
        function send()
            for _, call in ipairs({ { 'one', 'caves' }, { 'list', { 'sky', 'caves', 'sky' } }, { 'all' } }) do
                SendModRPCToShard(SHARD_MOD_RPC.Mod.Say, call[2], call[1], nil, { deep = { 2 } })
            end
            SendModRPCToShard(GetShardModRPC('Mod', 'Unknown'), 'sky')
        end";
    let mut realm = Realm::new(&[("server.lua", server)], 3);
    realm.tell("surface", "send");
    for words in ["surface: all", "caves: one list all", "sky: list all", "sky error: the mod RPC Mod.shard.Unknown"] {
        realm.expect(words);
    }
    realm.assert_quiet();
}

#[test]
fn d15_a_server_that_is_no_shard_hears_its_own_shard_rpcs_and_refuses_migration() {
    let script = "AddShardModRPCHandler('Mod', 'Say', print)
        SendModRPCToShard(SHARD_MOD_RPC.Mod.Say, nil, 'all')
        SendModRPCToShard(SHARD_MOD_RPC.Mod.Say, 'caves', 'other')
        SendModRPCToShard(SHARD_MOD_RPC.Mod.Say, TheShard:GetShardId(), 'own')
        local statecast = require('statecast')
        print(TheWorld.isnew, statecast.hand_over(statecast.spawn(), 'caves'):match('only shard'))";
    let said = serve(script, &ModSettings::default());
    assert_eq!(said, ["server: true\tonly shard", "server: main\tall", "server: main\town"]);
}

const MIGRATION: [(&str, &str); 3] = [
    (
        "modmain.lua",
        "statecast = require('statecast')
        for _, name in ipairs({ 'portal', 'bat' }) do
            Prefab(name, function()
                local inst = CreateEntity()
                inst.entity:AddTransform()
                inst.entity:AddNetwork()
                return inst
            end)
        end
        AddPlayerPostInit(function(player)
            local secret = CreateEntity()
            secret:Hide()
            secret:SetParent(player)
            player.gold = net_byte(secret.GUID, 'gold')
            if not TheWorld.ismastersim then return end
            function player.OnSave(_, data) data.gold, data.pet = player.gold:value(), player.pet end
            function player.OnLoad(_, data) player.gold:set(data.gold) player.pet = data.pet end
            player:ListenForEvent('migration_failed', function(_, failure) print(failure.worldid, failure.reason) end)
        end)",
    ),
    (
        "server.lua",
        "local here, portal = TheShard:GetShardId(), SpawnPrefab('portal')
        local migrator = portal:AddComponent('worldmigrator')
        portal.persists = false
        portal.Transform:SetPosition(#here, 0, 0)
        migrator:SetID(here == 'caves' and 20 or 10)
        if here == 'caves' then migrator:SetReceivedPortal('surface', 10) end
        function link() migrator:SetReceivedPortal('caves', 20) end
        function enter() migrator:Activate(AllPlayers[1]) end
        for _, to in ipairs({ 'sky', 'moon' }) do
            env[to] = function()
                TheWorld:PushEvent('ms_playerdespawnandmigrate', { player = AllPlayers[1], portalid = 10, worldid = to })
            end
        end
        function count() print(#AllPlayers, #statecast.entities('dst.Entity')) end
        TheWorld:ListenForEvent('ms_playerjoined', function(_, player)
            if player.migration then
                print('from', player.migration.worldid, player.migration.portalid, player.pet.prefab)
            elseif not player.pet then
                player.gold:set(7)
                player.pet = SpawnPrefab('bat')
                statecast.set_owner(statecast.entity_of(player.pet), statecast.entity_of(player))
            end
        end)",
    ),
    ("client.lua", "TheWorld:DoTaskInTime(0, function()
            print(statecast.entity_of(ThePlayer), ThePlayer.gold:value(), ThePlayer.Transform:GetWorldPosition())
        end)"),
];

#[test]
fn d22_a_player_migrates_with_its_belongings_to_the_linked_portal_and_its_client_starts_afresh() {
    for user in ["ann", ""] {
        let mut realm = Realm::new(&MIGRATION, 2);
        realm.join(user, "surface");
        let first = realm.expect(" 7 0 0 0");
        realm.tell("surface", "link");
        realm.tell("surface", "enter");
        realm.expect("caves: from surface 10 bat");
        realm.expect(&first.replace("7 0 0 0", "7 5 0 0"));
        realm.tell("surface", "count");
        realm.expect("surface: 0 2");
        realm.tell("caves", "count");
        realm.expect("caves: 1 5");

        realm.tell("caves", "enter");
        realm.expect("surface: from caves 20 bat");
        realm.expect(&first.replace("7 0 0 0", "7 7 0 0"));
        realm.assert_quiet();
    }
}

#[test]
fn d22_a_user_who_logs_in_at_another_shard_is_brought_to_their_player() {
    let mut realm = Realm::new(&MIGRATION, 2);
    realm.join("ann", "caves");
    let first = realm.expect("ann: 2:");
    realm.restart("caves");
    realm.join("ann", "surface");
    realm.expect(&first);
    realm.tell("surface", "count");
    realm.expect("surface: 0 2");
    realm.assert_quiet();
}

#[test]
fn d22_an_unlinked_portal_or_an_unknown_or_full_shard_refuses_with_a_reason() {
    let mut realm = Realm::new(&MIGRATION, 1);
    realm.start("caves", ServerSettings::default().max_clients(1));
    realm.start("sky", ServerSettings::default());
    for (user, at) in [("ann", "surface"), ("bob", "caves")] {
        realm.join(user, at);
        realm.expect(" 7 0 0 0");
    }
    for (function, words) in [
        ("enter", "nil the portal is not linked"),
        ("moon", "no shard of that name is running"),
        ("sky", "sky shard \"sky\" refused: no portal there is linked to portal 10"),
        ("link", ""),
        ("enter", "caves shard \"caves\" is full"),
        ("count", "1 5"),
    ] {
        realm.tell("surface", function);
        Some(words).filter(|words| !words.is_empty()).into_iter().for_each(|words| _ = realm.expect(words));
    }
    realm.assert_quiet();
}

#[test]
fn the_native_module_publishes_hands_over_refuses_and_calls() {
    let modmain = "statecast = require('statecast')
        statecast.add_component('Clock', { hour = 'int' })
        statecast.add_component('Crate')
        Prefab('spark', function()
            local inst = CreateEntity()
            inst.entity:AddNetwork()
            inst.persists = false
            function inst.OnSave(_, data) data.heat = 3 end
            function inst.OnLoad(_, data) print('heat', data.heat, inst.persists) end
            return inst
        end)";
    let server = "statecast.on('offered', function(event)
            if event.note == 'bad' then statecast.refuse_offer(event, 'no thanks') end
        end)
        statecast.on('arrived', function(event) print('arrived', event.from, event.note) end)
        statecast.on('stayed', function(event) print(event.reason) end)
        statecast.on('shard_call', function(event) print(event.name, event.args.x) end)
        statecast.on('appeared', function(event)
            if statecast.is_mirror(event.entity) then
                print('hour', statecast.get(event.entity, 'Clock.hour'), (pcall(statecast.set, event.entity, 'Clock.hour', 1)))
            end
        end)
        function go()
            statecast.publish(statecast.spawn({ Clock = { hour = 6 } }))
            assert(not statecast.hand_over(statecast.spawn({ Crate = {} }), 'caves', 'bad'))
            assert(not statecast.hand_over(statecast.entity_of(SpawnPrefab('spark')), 'caves', 'good'))
            assert(not pcall(statecast.publish, statecast.entity_of(TheWorld)))
            statecast.call_shards('Mod.ping', { x = 4 }, 'caves')
            print(table.concat(statecast.shards(), ' '))
        end";
    let mut realm = Realm::new(&[("modmain.lua", modmain), ("server.lua", server)], 2);
    realm.tell("surface", "go");
    for words in [
        "surface: caves surface",
        "caves: hour 6 false",
        "refused: no thanks",
        "caves: heat 3 false",
        "caves: arrived surface good",
        "caves: Mod.ping 4",
    ] {
        realm.expect(words);
    }
    realm.assert_quiet();
}
