local statecast = require("statecast")

story("D1: each client has a player, which every node knows by name and user id", function()
    AddPlayerPostInit(function(inst)
        if inst == ThePlayer then
            note("me", inst.name, inst.userid, Ents[inst.GUID] == inst)
        end
    end)
    at("server", 9, function()
        statecast.kick(2, "enough")
    end)
    TheWorld:ListenForEvent("ms_playerleft", function(_, inst)
        note("left", inst.name)
    end)
    at_end(function()
        note(#AllPlayers, player(3) and player(3).name, ThePlayer ~= nil, GLOBAL.TheWorld.ismastersim)
    end)
    expect({
        server = "left Player 2; 2 Player 3 false true",
        [1] = "me Player 1 1 true; 2 Player 3 true false",
        [2] = "me Player 2 2 true; 0 nil false false",
        [3] = "me Player 3 3 true; 2 Player 3 true false",
    })
end)

story("D12: only an entity with AddNetwork is sent, hidden or not, with its tags, parent and place", function()
    at("server", 3, function()
        SpawnPrefab("dust")
        local rock = SpawnPrefab("rock")
        rock.entity:Hide()
        rock:AddTag("wet")
        rock:AddTag("hot")
        rock.Transform:SetPosition(1.5, 0, -2.25)
        rock:DoTaskInTime(1, function()
            rock:RemoveTag("hot")
            rock:SetParent(player(1))
            rock.entity:Show()
            player(1).Transform:SetPosition(10, 1, 0.1)
        end)
    end)
    AddPrefabPostInit("rock", function()
        note("rock")
    end)
    at_end(function()
        local rock = find("rock")
        note(find("dust") ~= nil, rock:HasTag("wet"), rock:HasTag("hot"), rock.entity:GetParent().name)
        note(rock.Transform:GetWorldPosition())
    end)
    local rest = " true false Player 1; 11.5 1 -2.15"
    expect({ server = "rock; true" .. rest, clients = "rock; false" .. rest })
end)

story("C4: removing an entity ends its children, tasks and listeners everywhere", function()
    prefab("nest", function(inst)
        inst:ListenForEvent("onremove", function()
            note("nest goes")
        end)
        inst:ListenForEvent("end", note, TheWorld)
        inst:DoTaskInTime(4, note)
    end, function(inst)
        SpawnPrefab("rock").entity:SetParent(inst.entity)
        inst:DoTaskInTime(2, inst.Remove)
    end)
    at("server", 3, function()
        SpawnPrefab("nest")
    end)
    at_end(function()
        note(find("nest"), find("rock"))
    end)
    expect({ all = "nest goes; nil nil", [3] = "nil nil" })
end)

story("events reach their listeners in order, with the source, until they are removed", function()
    local speaker, listener = CreateEntity(), CreateEntity()
    local function second(source, data)
        note("second", source == speaker, data)
    end
    speaker:ListenForEvent("said", function(_, data)
        note("first", data)
        if data == 2 then
            listener:RemoveEventCallback("said", second, speaker)
        end
    end)
    listener:ListenForEvent("said", second, speaker)
    listener:PushEvent("said", 0)
    speaker:PushEvent("said", 1)
    speaker:PushEvent("said", 2)
    expect({ all = "first 1; second true 1; first 2" })
end)

story("tasks run in the order of their times, with their arguments, until they are cancelled", function()
    for _, time in ipairs({ 0.5, 0.2, 0.9, 0.2, 0, 0.7 }) do
        TheWorld:DoTaskInTime(time, function(_, ...)
            note(...)
        end, time, nil)
    end
    TheWorld:DoTaskInTime(0.3, note):Cancel()
    local task, count = nil, 0
    task = TheWorld:DoPeriodicTask(1, function()
        count = count + 1
        note(math.floor(GetTime() * 10 + 0.5) / 10)
        if count == 3 then
            task:Cancel()
        end
    end, 1.5)
    expect({ all = "0 nil; 0.2 nil; 0.2 nil; 0.5 nil; 0.7 nil; 0.9 nil; 1.5; 2.5; 3.5" })
end)

story("a class takes a constructor or a ctor method, and inherits", function()
    local Animal = Class()
    function Animal:ctor(name)
        self.name = name
    end
    function Animal:__tostring()
        return self.name .. self:Sound()
    end
    function Animal.Sound()
        return "..."
    end
    local Dog = Class(Animal, function(self, name)
        Animal._ctor(self, name .. " the dog")
    end)
    function Dog.Sound()
        return "!"
    end
    local Puppy = Class(Dog)
    note(Animal("Io"), Puppy("Rex"), Puppy("Rex"):is_a(Animal), Animal("Io"):is_a(Dog))
    expect({ all = "Io... Rex the dog! true false" })
end)

story("D10, D11: a replica is built on both sides, before the component and before OnEntityReplicated", function()
    prefab("pig", function(inst)
        inst:ListenForEvent("hungerdelta", function(_, current)
            note("hunger", current)
        end)
        inst.OnEntityReplicated = function()
            note("replicated", inst.components.hunger, inst.replica.hunger.current:value())
            inst.replica.hunger:SetCurrent(1)
        end
    end, function(inst)
        inst:AddComponent("hunger")
        inst:DoTaskInTime(2, function()
            inst.components.hunger.current = inst.components.hunger.current - 30
        end)
    end)
    at("server", 3, function()
        SpawnPrefab("pig")
    end)
    expect({
        server = "replica; component true; hunger 150; hunger 120",
        clients = "replica; replicated nil 150; hunger 150; hunger 120",
        [3] = "replica; replicated nil 120; hunger 120",
    })
end)

story("D10: a replica follows a component that is added and removed long after SetPristine", function()
    at("server", 3, function()
        player(1):AddComponent("hunger")
    end)
    at("server", 5.5, function()
        player(1):RemoveComponent("hunger")
    end)
    at(2, 4.5, function()
        note(player(1).replica.hunger.current:value())
    end)
    at_end(function()
        note(player(1).replica.hunger)
    end)
    AddPlayerPostInit(function(inst)
        inst:ListenForEvent("hungerdirty", function()
            assert(inst.replica.hunger, "a replica that is gone has a dirty event")
        end)
    end)
    expect({ server = "replica; component true; nil", clients = "replica; nil", [2] = "replica; 150; nil" })
end)

story("C3, D13: a classified goes to its target alone, and with nil to everyone", function()
    prefab("secret", function(inst)
        inst.entity:Hide()
        inst.code = net_ushortint(inst.GUID, "code")
        inst.OnEntityReplicated = function()
            inst.entity:GetParent():ListenForEvent("codedirty", function(source)
                note(source.code:value())
            end, inst)
        end
    end)
    at("server", 3, function()
        local secret = SpawnPrefab("secret")
        secret:SetParent(SpawnPrefab("rock"))
        secret.Network:SetClassifiedTarget(player(1))
        secret.code:set(111)
        secret:DoTaskInTime(2, function()
            secret.Network:SetClassifiedTarget(player(2))
            secret.code:set(222)
        end)
        secret:DoTaskInTime(6, function()
            secret.Network:SetClassifiedTarget(nil)
            secret.code:set(333)
        end)
    end)
    expect({ [1] = "111; 333", [2] = "222; 333", [3] = "333" })
end)

story("C3, D13: bare classifieds pair up by parent and order, and a player's hidden child is that player's", function()
    local function classified(inst, name, has_network)
        local child = CreateEntity()
        if has_network then
            child.entity:AddNetwork()
        end
        child.entity:Hide()
        child.gold = net_byte(child.GUID, "gold")
        inst:ListenForEvent("golddirty", function()
            if not IS_SERVER then
                note(inst.userid, name, child.gold:value())
            end
        end, child)
        return child
    end
    AddPlayerPostInit(function(inst)
        inst.purse, inst.vault = classified(inst, "purse", true), classified(inst, "vault", false)
        inst.vault.entity:SetParent(inst.entity)
        inst.purse.entity:SetParent(inst.entity)
        if IS_SERVER then
            inst.purse.gold:set(tonumber(inst.userid))
            inst.vault:DoTaskInTime(3, function(vault)
                vault.gold:set(10 * tonumber(inst.userid))
            end)
        end
    end)
    at("server", 10.5, function()
        player(1).purse.Network:SetClassifiedTarget(player(2))
    end)
    at_end(function()
        note(player(1).purse.gold:value(), player(1).purse:IsValid())
    end)
    expect({
        server = "1 true",
        [1] = "1 purse 1; 1 vault 10; 0 true",
        [2] = "2 purse 2; 2 vault 20; 1 purse 1; 1 true",
        [3] = "3 purse 3; 3 vault 30; 0 true",
    })
end)

story("a bare entity with no parent pairs by its netvar, even late, and one with no twin still appears", function()
    local function board()
        local inst = CreateEntity()
        inst.entity:AddNetwork()
        inst.score = net_int(inst.GUID, "score")
        note_dirty(inst, "scoredirty", inst.score)
        return inst
    end
    at("server", 0, function()
        local sign = CreateEntity()
        sign.entity:AddNetwork()
        sign:AddTag("sign")
        board().score:set(7)
    end)
    at("clients", 1, board)
    at_end(function()
        local signs, all = 0, 0
        for _, inst in pairs(Ents) do
            signs, all = signs + (inst:HasTag("sign") and 1 or 0), all + 1
        end
        note(signs, all)
    end)
    expect({ all = "scoredirty 7; 1 6" })
end)

story("D21: with visibility by distance, a client holds only what is near its player", function()
    at("server", 3, function()
        local rock = SpawnPrefab("rock")
        rock.Transform:SetPosition(100, 0, 0)
        statecast.set_visibility(statecast.entity_of(rock), "distance")
        statecast.set_radius(statecast.entity_of(rock), 64)
        for step, x in ipairs({ 37, 24, 23 }) do
            rock:DoTaskInTime(2 * step - 1, function()
                player(1).Transform:SetPosition(x, 0, 0)
            end)
        end
    end)
    AddPrefabPostInit("rock", function(inst)
        inst:ListenForEvent("onremove", function()
            note("asleep at", (ThePlayer.Transform:GetWorldPosition()) <= 24)
        end)
        note("awake")
    end)
    expect({ server = "awake", [1] = "awake; asleep at true" })
end)

story("a prefab that fails leaves nothing, and a misuse says what to do", function()
    prefab("broken", function()
        error("no legs")
    end)
    fails("no legs", SpawnPrefab, "broken")
    fails("list that in PrefabFiles", SpawnPrefab, "unheard")
    fails("no mod has components/wings.lua", TheWorld.AddComponent, TheWorld, "wings")
    fails("its own ancestor", TheWorld.SetParent, TheWorld, TheWorld)
    local dust = SpawnPrefab("dust")
    fails("SetPosition takes x, y and z", dust.Transform.SetPosition, dust.Transform, 1, 0 / 0, 2)
    dust:Remove()
    at_end(function()
        local count = 0
        for _ in pairs(Ents) do
            count = count + 1
        end
        note(count)
    end)
    expect({ all = "4" })
end)

story(
    "D13: bare children pair rightly from replicas in any order, past the server's own, and with no parent",
    function()
        AddReplicableComponent("purse")
        AddReplicableComponent("bank")
        AddPlayerPostInit(function(inst)
            local loose, child = CreateEntity(), CreateEntity()
            if IS_SERVER then
                loose.effect = CreateEntity()
                loose.effect.entity:AddNetwork()
                loose.effect:SetParent(inst)
                inst:AddComponent("purse")
                inst:AddComponent("bank")
            end
            inst.loose, inst.child = net_byte(loose.GUID, "gold"), net_byte(child.GUID, "gold")
            child:SetParent(inst)
            loose.entity:AddNetwork():SetClassifiedTarget(inst)
            if IS_SERVER then
                inst.loose:set(tonumber(inst.userid))
                inst.child:set(33)
            end
        end)
        at_end(function()
            local third = player(3)
            note(third.replica.purse.gold:value(), third.replica.bank.gold:value(), third.child:value())
            note(player(1).loose:value(), player(2).loose:value(), third.loose:value())
        end)
        local third = "11 22 33; "
        expect({ server = third .. "1 2 3", [1] = third .. "1 0 0", [2] = third .. "0 2 0", [3] = third .. "0 0 3" })
    end
)

story(
    "C3, D13: a player's hidden child stays that player's when it is shown or detached, until it has a target",
    function()
        prefab("secret", function(inst)
            inst:Hide()
            note("secret", IS_SERVER or TheWorld:HasTag("targeted"))
        end)
        at("server", 3, function()
            local secret = SpawnPrefab("secret")
            secret:SetParent(player(1))
            secret:DoTaskInTime(1, secret.Show)
            secret:DoTaskInTime(2, secret.SetParent, nil)
            secret:DoTaskInTime(5, function()
                TheWorld:AddTag("targeted")
            end)
            secret:DoTaskInTime(7, function()
                secret.Network:SetClassifiedTarget(nil)
            end)
        end)
        expect({ all = "secret true", [1] = "secret false" })
    end
)

story("C5: a child that leaves its parent as that is removed lives on", function()
    prefab("egg", function() end)
    at("server", 3, function()
        local nest, egg = SpawnPrefab("rock"), SpawnPrefab("egg")
        egg:SetParent(nest)
        nest:DoTaskInTime(2, function()
            egg:SetParent(player(1))
            nest:Remove()
        end)
    end)
    at_end(function()
        note(find("rock"), find("egg").entity:GetParent().name)
    end)
    expect({ all = "nil Player 1" })
end)
