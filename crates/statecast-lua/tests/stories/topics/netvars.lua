local statecast = require("statecast")

-- Each value is set in turn, half a second apart, and every node notes it.
local function round_trip(make, values, shown)
    local netvar = make(TheWorld.GUID, "v" .. #TheWorld._node.netvars, "changed")
    for index, value in ipairs(values) do
        at("server", 2.4 + index * 0.9, function()
            netvar:set(value)
        end)
    end
    at_end(function()
        note((shown or tostring)(netvar:value()))
    end)
    return netvar
end

story("D2: a netvar's dirty event is the one given, or its name followed by dirty", function()
    local named, plain = net_byte(TheWorld.GUID, "a", "rang"), require("net_byte")(TheWorld.GUID, "b")
    note_dirty(TheWorld, "rang", named)
    note_dirty(TheWorld, "adirty", named)
    note_dirty(TheWorld, "bdirty", plain)
    at("server", 3, function()
        named:set(1)
        plain:set(2)
    end)
    fails('named "a" already', net_bool, TheWorld.GUID, "a")
    fails("takes a living entity's GUID", net_bool, TheWorld, "c")
    expect({ all = "rang 1; bdirty 2" })
end)

story("D2: netvars that differ between the sides are errors that name them and say what to do", function()
    prefab("odd", function(inst)
        (IS_SERVER and net_byte or net_float)(inst.GUID, "kind")
        net_bool(inst.GUID, IS_SERVER and "theirs" or "ours")
    end)
    at("server", 3, function()
        SpawnPrefab("odd")
        net_int(TheWorld.GUID, "late")
    end)
    complains("clients", '"kind" of prefab "odd" is a net_float on this client, and a net_byte on the server. Declare')
    complains("clients", '"ours" of prefab "odd" is a net_bool on this client, and not declared on the server')
    complains("clients", '"theirs" of prefab "odd" is a net_bool on the server, and not declared on this client')
    complains("clients", '"late" of prefab "world" is a net_int on the server')
    expect({})
end)

story("D2: a netvar that each side declares a little later than the other is no error", function()
    at("server", 3, function()
        SpawnPrefab("rock")
    end)
    AddPrefabPostInit("rock", function(inst)
        inst:DoTaskInTime(IS_SERVER and 0.5 or 0, function()
            inst.mass = net_byte(inst.GUID, "mass")
            note_dirty(inst, "massdirty", inst.mass)
            if IS_SERVER then
                inst.mass:set(9)
            end
        end)
    end)
    expect({ all = "massdirty 9" })
end)

story("D3, D4: each whole type holds the ends of its range, and refuses what is past them", function()
    local ranges = {
        { net_tinybyte, 0, 7 },
        { net_smallbyte, 0, 63 },
        { net_byte, 0, 255 },
        { net_ushortint, 0, 65535 },
        { net_uint, 0, 4294967295 },
        { net_shortint, -32767, 32767 },
        { net_int, -2147483647, 2147483647 },
    }
    for _, range in ipairs(ranges) do
        local low = round_trip(range[1], { range[3], range[2] })
        round_trip(range[1], { range[3] })
        fails(string.format("the range %.0f to %.0f (clamp it", range[2], range[3]), low.set_local, low, range[3] + 1)
        fails("the range", low.set_local, low, range[2] - 1)
        fails("a whole number", low.set_local, low, 0.5)
        fails("a whole number", low.set_local, low, "1")
    end
    local flag = round_trip(net_bool, { true })
    fails("takes true or false, not 1", flag.set_local, flag, 1)
    expect({ all = "0; 7; 0; 63; 0; 255; 0; 65535; 0; 4294967295; -32767; 32767; -2147483647; 2147483647; true" })
end)

story("D4: a float has 32 bits, on the server too, and must be finite", function()
    local float = round_trip(net_float, { 0.1 })
    for _, value in ipairs({ 0 / 0, math.huge, 1e39 }) do
        fails("a finite number", float.set_local, float, value)
    end
    expect({ all = "0.10000000149011612" })
end)

story("D5: hashes, strings and arrays arrive as they were set", function()
    local function items(list)
        return "{" .. table.concat(list, ",") .. "}"
    end
    round_trip(net_hash, { 7, "spear" }, function(value)
        return value == hash("spear")
    end)
    round_trip(net_string, { "héllo" })
    round_trip(net_string, { "\255\0x" }, function(value)
        return items({ value:byte(1, -1) })
    end)
    round_trip(net_string, { "gone", "" }, string.len)
    local bytes = round_trip(net_bytearray, { { 0, 255, 3 } }, items)
    local small = round_trip(net_smallbytearray, { { 63, 0 }, {} }, items)
    fails("up to 31 items, not 32", bytes.set_local, bytes, { string.rep("a", 32):byte(1, -1) })
    fails("the range 0 to 63, not 64", small.set_local, small, { 64 })
    expect({ all = "true; héllo; {255,0,120}; 0; {0,255,3}; {}" })
end)

story(
    "D5: an entity reads as this side's inst, as nil while that is out of view, and as nil once it is gone",
    function()
        local target = net_entity(TheWorld.GUID, "target")
        TheWorld:ListenForEvent("targetdirty", function()
            note(target:value() and target:value().prefab)
        end)
        at("server", 3, function()
            fails("has had `entity:AddNetwork()`", target.set, target, SpawnPrefab("dust"))
            local rock = SpawnPrefab("rock")
            statecast.set_visibility(statecast.entity_of(rock), { clients = { 1 } })
            target:set(rock)
            rock:DoTaskInTime(2, function()
                statecast.set_visibility(statecast.entity_of(rock), "always")
            end)
            rock:DoTaskInTime(7, rock.Remove)
        end)
        at_end(function()
            note(target:value())
        end)
        expect({ all = "rock; nil", [2] = "nil; rock; nil" })
    end
)

story("D1, D6: only the server sets, and only a real change is dirty, before the next updates", function()
    local level, has_fired = net_byte(TheWorld.GUID, "level"), false
    note_dirty(TheWorld, "leveldirty", level)
    TheWorld:ListenForEvent("leveldirty", function()
        has_fired = true
    end)
    at("server", 3, function()
        level:set(4)
        note("reads", level:value(), has_fired)
        TheWorld:DoTaskInTime(0, function()
            note("update", has_fired)
        end)
    end)
    at("server", 4, function()
        level:set(4)
    end)
    at("server", 5, function()
        level:set(5)
        level:set(4)
    end)
    at("clients", 1, function()
        fails('only the server can set net_byte "level". Send it a mod RPC', level.set, level, 1)
    end)
    expect({ server = "reads 4 false; leveldirty 4; update true", clients = "leveldirty 4" })
end)

story("C2, D6: a dirty listener reads the entity's other netvars as of the same tick", function()
    local first, second = net_int(TheWorld.GUID, "first"), net_int(TheWorld.GUID, "second")
    local heard = 0
    for _, event in ipairs({ "firstdirty", "seconddirty" }) do
        TheWorld:ListenForEvent(event, function()
            assert(first:value() == -second:value(), "half a tick")
            heard = heard + 1
        end)
    end
    if IS_SERVER then
        TheWorld:DoPeriodicTask(0, function()
            first:set(first:value() + 1)
            second:set(-first:value())
        end)
    end
    at_end(function()
        note(heard > 100)
    end)
    expect({ all = "true" })
end)

story("D7, D19: set_local is silent and stays here, and the server's next set is dirty even if equal", function()
    local timer = net_byte(TheWorld.GUID, "timer")
    note_dirty(TheWorld, "timerdirty", timer)
    at("server", 0, function()
        timer:set(60)
    end)
    at("server", 3, function()
        timer:set_local(59)
        note("local", timer:value())
    end)
    at(1, 1, function()
        timer:set_local(58)
        note("local", timer:value())
    end)
    at("server", 4.5, function()
        timer:set(60)
    end)
    expect({
        server = "timerdirty 60; local 59; timerdirty 60",
        [1] = "timerdirty 60; local 58; timerdirty 60",
        [2] = "timerdirty 60; timerdirty 60",
        [3] = "timerdirty 60",
    })
end)

story("D8: set with true is dirty on an equal value", function()
    local flag, list = net_bool(TheWorld.GUID, "flag"), net_bytearray(TheWorld.GUID, "list")
    note_dirty(TheWorld, "flagdirty", flag)
    TheWorld:ListenForEvent("listdirty", function()
        note("list", #list:value())
    end)
    for time, is_forced in ipairs({ false, false, true }) do
        at("server", 2 + time, function()
            flag:set(false, is_forced)
        end)
        at("server", 2.5 + time, function()
            list:set({ 1 }, is_forced)
        end)
    end
    expect({ all = "list 1; flagdirty false; list 1", [3] = "list 1" })
end)

story("D9: each push is heard once, also on the tick of the spawn, and never by a late joiner", function()
    prefab("bell", function(inst)
        inst.ring = net_event(inst.GUID, "ring")
        inst:ListenForEvent("ring", function()
            note("ring")
        end)
        if not IS_SERVER then
            fails("only the server can push", inst.ring.push, inst.ring)
        end
    end, function(inst)
        inst.ring:push()
        inst:DoTaskInTime(2.4, function()
            inst.ring:push()
            inst.ring:push()
        end)
    end)
    at("server", 3, function()
        SpawnPrefab("bell")
    end)
    expect({ all = "ring; ring; ring", [3] = "" })
end)

story("D12: a first value is dirty only if it differs from the pristine one, for late joiners too", function()
    prefab("tree", function(inst)
        inst.age, inst.height = net_byte(inst.GUID, "age"), net_byte(inst.GUID, "height")
        inst.age:set(5)
        inst.height:set(9)
        note_dirty(inst, "agedirty", inst.age)
        note_dirty(inst, "heightdirty", inst.height)
    end, function(inst)
        inst.height:set(0)
    end)
    at("server", 3, function()
        SpawnPrefab("tree")
    end)
    at_end(function()
        note(find("tree").age:value(), statecast.prefab(statecast.entity_of(find("tree"))))
    end)
    expect({ all = "heightdirty 0; 5 tree" })
end)

story("D9: a push just before Remove is heard, whether the entity is young or old", function()
    prefab("bomb", function(inst)
        inst.boom = net_event(inst.GUID, "boom")
        inst:ListenForEvent("boom", function()
            note("boom")
        end)
    end)
    for _, fuse in ipairs({ 1.5, 2.5 }) do
        at("server", 3, function()
            SpawnPrefab("bomb"):DoTaskInTime(fuse, function(inst)
                inst.boom:push()
                inst:Remove()
            end)
        end)
    end
    expect({ all = "boom; boom", [3] = "" })
end)

story("D6: a listener that is added after a set, in the same tick, still hears it", function()
    local level, other = net_byte(TheWorld.GUID, "level"), net_float(TheWorld.GUID, "other")
    at("server", 3, function()
        level:set(1)
    end)
    at("server", 4, function()
        level:set(0)
        other:set(0.5)
        other:set(0)
        note_dirty(TheWorld, "leveldirty", level)
        note_dirty(TheWorld, "otherdirty", other)
        fails("called with a colon", level.set, 3)
        level:set(2)
        level:set(3, true)
    end)
    at_end(function()
        note(level:value(), other:value())
    end)
    expect({ server = "leveldirty 3; 3 0", clients = "3 0" })
end)
