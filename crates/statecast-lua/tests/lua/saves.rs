//! `inst.persists`, `OnSave` and `OnLoad`.

use statecast::{LeavePolicy, ServerSettings};

use crate::realm::{Realm, new_mod};

const NOTE: (&str, &str) = (
    "components/note.lua",
    "local Note = Class()
    function Note:OnSave() return self.data end
    function Note:OnLoad(data) self.data = data end
    return Note",
);

const PREFABS: &str = "
    statecast = require('statecast')
    function prefab(name, fn)
        Prefab(name, function()
            local inst = CreateEntity()
            inst.entity:AddTransform()
            inst.entity:AddNetwork()
            inst.size, inst.friend = net_byte(inst.GUID, 'size'), net_entity(inst.GUID, 'friend')
            if name == 'secret' then inst:Hide() end
            inst.entity:SetPristine()
            if TheWorld.ismastersim then
                inst.size:set(1)
                inst:AddComponent('note')
                if fn then fn(inst) end
            end
            return inst
        end)
    end
    function all(name)
        local found = {}
        for _, inst in pairs(Ents) do found[#found + 1] = inst.prefab == name and inst or nil end
        return found
    end
    prefab('rock') prefab('secret') prefab('chest', function(inst)
        inst.secret = SpawnPrefab('secret')
        inst.secret:SetParent(inst)
        inst.secret.friend:set(inst)
    end)";

fn files<'a>(modmain: &'a str, server: &'a str) -> [(&'a str, &'a str); 4] {
    [("modmain.lua", modmain), ("server.lua", server), ("modinfo.lua", "version = '1'"), NOTE]
}

fn realm(server: &str) -> Realm {
    Realm::new(&files(PREFABS, server), 1)
}

#[test]
fn d13_an_inst_comes_back_with_its_id_netvars_links_and_data_and_its_classified_is_made_again() {
    let mut realm = realm(
        "if TheWorld.isnew then
            local chest, rock = SpawnPrefab('chest'), SpawnPrefab('rock')
            chest.size:set(9) chest.friend:set(rock) chest:AddTag('open') chest.Transform:SetPosition(1, 2, 3)
            chest.secret.size:set(7)
            chest.components.note.data = { rock = rock, world = TheWorld, list = { 'a', 2.5 } }
            rock:SetParent(chest)
            SpawnPrefab('rock').persists = false
        end
        function id() print(statecast.entity_of(all('chest')[1]), statecast.entity_of(TheWorld)) end
        function look()
            local chest, rock = all('chest')[1], all('rock')[1]
            local data = chest.components.note.data
            assert(chest.friend:value() == rock and rock.parent == chest and data.rock == rock and data.world == TheWorld)
            assert(statecast.get(statecast.entity_of(chest.secret), 'net_entity:friend.value') == statecast.entity_of(chest))
            print(#all('chest'), #all('rock'), #all('secret'), #statecast.entities('dst.Entity'), chest.size:value(),
                chest.secret.size:value(), chest:HasTag('open'), data.list[2], chest.Transform:GetWorldPosition())
        end",
    );
    realm.tell("surface", "id");
    let ids = realm.expect("surface: 1:");
    for _ in 0..2 {
        realm.restart("surface");
        realm.tell("surface", "id");
        realm.expect(&ids);
        realm.tell("surface", "look");
        realm.expect("surface: 1 1 1 4 9 1 true 2.5 1 2 3");
        realm.join("ann", "surface");
        realm.assert_quiet();
    }
}

#[test]
fn the_world_unnetworked_prefabs_objects_and_native_entities_are_saved() {
    let modmain = "statecast = require('statecast')
        statecast.add_component('Vault', { gold = { type = 'int', to = 'server' } })
        Prefab('spawner', function()
            local inst = CreateEntity()
            function inst.OnSave(_, data) data.left = inst.left end
            function inst.OnLoad(_, data) print('left', data.left) end
            return inst
        end)";
    let server = "local day = net_int(TheWorld.GUID, 'day')
        day:set(1)
        TheWorld:AddComponent('note')
        UpsideEngine.GetService('NetworkingService'):On('Build', function(kite) print('kite', kite.Colour) end)
        if statecast.is_new() then
            day:set(40)
            TheWorld.components.note.data = 'winter'
            SpawnPrefab('spawner').left = 3
            statecast.persist(statecast.spawn({ Vault = { gold = 12 } }))
            statecast.spawn({ Vault = { gold = 99 } })
            local kite = UpsideEngine.new('Sprite')
            kite.Colour = 'red'
            statecast.persist(statecast.entity_of(kite))
        end
        function look()
            local vaults = statecast.entities('Vault')
            print(day:value(), TheWorld.components.note.data, #vaults, statecast.get(vaults[1], 'Vault.gold'))
        end";
    let mut realm = Realm::new(&files(modmain, server), 1);
    realm.restart("surface");
    realm.tell("surface", "look");
    for words in ["surface: 40 winter 1 12", "surface: left 3", "surface: kite red"] {
        realm.expect(words);
    }
    realm.assert_quiet();
}

#[test]
fn what_the_mods_no_longer_have_or_fail_on_is_kept() {
    let server = "if TheWorld.isnew then
            local rock = SpawnPrefab('rock')
            rock.components.note.data = 'precious'
            rock.size:set(5)
        end
        function look() print(all('rock')[1].components.note.data, all('rock')[1].size:value()) end";
    let mut realm = realm(server);
    let bare = "Prefab('rock', function() local inst = CreateEntity() inst.entity:AddNetwork() return inst end)";
    let breaking = |code: &str| format!("{PREFABS} AddComponentPostInit('note', function(note) {code} end)");
    for (modmain, complaint) in [
        (bare.into(), None),
        (String::new(), Some("no mod has the prefab \"rock\"")),
        ("Prefab('rock', function() CreateEntity() error('no rock') end)".into(), Some("no rock")),
        (breaking("function note:OnLoad() error('no load') end"), Some("no load")),
        (breaking("function note:OnSave() error('no save') end"), Some("no save")),
        (breaking("function note:OnSave() return { print } end"), Some("cannot be saved")),
    ] {
        realm.mods = vec![new_mod(&files(&modmain, ""))];
        realm.restart("surface");
        realm.mods = vec![new_mod(&files(PREFABS, server))];
        realm.restart("surface");
        complaint.into_iter().for_each(|words| _ = realm.expect(words));
        realm.tell("surface", "look");
        realm.expect("surface: precious 5");
        realm.assert_quiet();
    }
}

const PLAYERS: &str = "
    AddPlayerPostInit(function(player)
        player.score = net_byte(player.GUID, 'score')
        if not TheWorld.ismastersim then return end
        player.score:set(1)
        player:AddComponent('note')
        player.secret = SpawnPrefab('secret')
        player.secret:SetParent(player)
    end)
    function show() print(ThePlayer.score:value(), #all('secret'), #all('rock'), #AllPlayers) end";

const ARRIVALS: &str = "
    TheWorld:ListenForEvent('ms_playerjoined', function(_, player)
        local data = player.components.note.data
        print(player.userid, statecast.entity_of(player), data and data.axe.parent == player, #all('secret'))
        if not data then
            local axe = SpawnPrefab('rock')
            axe:SetParent(player) axe:Hide()
            player.components.note.data = { axe = axe }
            player.score:set(8)
        end
    end)
    TheWorld:ListenForEvent('ms_playerleft', function(_, player) print('left', player.userid) end)";

fn show(realm: &mut Realm, user: &str, words: &str) {
    realm.assert_quiet();
    realm.tell(user, "show");
    realm.expect(&format!("{user}: {words}"));
}

#[test]
fn d13_a_returning_user_gets_the_same_player_with_its_items_and_one_classified() {
    let mut realm = Realm::new(&files(&format!("{PREFABS}{PLAYERS}"), ARRIVALS), 1);
    realm.join("ann", "surface");
    let back = realm.expect("surface: ann 1:").replace("nil", "true");
    realm.leave("ann");
    realm.expect("surface: left ann");
    assert_eq!(realm.server("surface").world().len(), 1, "only TheWorld is left");

    realm.join("ann", "surface");
    realm.expect(&back);
    show(&mut realm, "ann", "8 1 1 1");
    realm.restart("surface");
    realm.join("ann", "surface");
    realm.expect(&back);
    realm.join("bob", "surface");
    realm.expect("surface: bob 1:");
    show(&mut realm, "ann", "8 1 1 2");
    show(&mut realm, "bob", "8 1 1 2");
}

#[test]
fn a_player_that_the_leave_policy_keeps_is_in_the_world_after_a_load_and_is_its_users_again() {
    let mut realm = Realm::new(&files(&format!("{PREFABS}{PLAYERS}"), ARRIVALS), 0);
    let keeping = || ServerSettings::default().leave_policy(LeavePolicy::Keep);
    realm.start("surface", keeping());
    realm.join("ann", "surface");
    let back = realm.expect("surface: ann 1:").replace("nil 1", "true 2");
    realm.stop("surface");
    realm.start("surface", keeping());
    realm.join("bob", "surface");
    realm.expect("surface: bob 1:");
    show(&mut realm, "bob", "8 1 1 2");
    realm.join("ann", "surface");
    realm.expect(&back);
    show(&mut realm, "ann", "8 1 1 2");
}

#[test]
fn a_reference_to_a_player_who_is_away_holds_again_when_they_are_back() {
    let mut realm = realm(
        "if TheWorld.isnew then SpawnPrefab('rock') end
        TheWorld:ListenForEvent('ms_playerjoined', function(_, player)
            print('friend', all('rock')[1].friend:value() == player)
            all('rock')[1].friend:set(player)
        end)",
    );
    realm.join("ann", "surface");
    realm.expect("friend false");
    realm.restart("surface");
    realm.restart("surface");
    realm.join("ann", "surface");
    realm.expect("friend true");
    realm.assert_quiet();
}

/// Every later release must open the file whole. Never write it again.
#[test]
fn d13_a_save_of_format_1_that_mods_wrote_opens_whole() {
    let server = "TheWorld:DoTaskInTime(0, function()
            local chest, rock = all('chest')[1], all('rock')[1]
            local data, x, y, z = chest.components.note.data, chest.Transform:GetWorldPosition()
            print(chest.size:value(), chest:HasTag('open'), x, y, z, data.list[1], data.list[2])
            print(chest.friend:value() == rock, data.rock == rock, data.world == TheWorld, rock.entity:GetParent() == chest)
        end)
        AddPlayerPostInit(function(inst) inst:AddComponent('note') end)
        function who() print(AllPlayers[1].userid, AllPlayers[1].components.note.data.hat) end
        TheWorld:ListenForEvent('ms_playerjoined', function() print('joined') end)";
    let mut realm = Realm::new(&files(PREFABS, server), 0);
    std::fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.save"), realm.path("surface")).unwrap();
    realm.start("surface", ServerSettings::default());
    realm.expect("surface: 9 true 1 2 3 a 2.5");
    realm.expect("surface: true true true true");
    realm.join("ann", "surface");
    realm.expect("surface: joined");
    realm.tell("surface", "who");
    realm.expect("surface: ann felt");
}
