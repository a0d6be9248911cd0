-- The server makes random moves in both dialects, and at the end tells each client what it should have.

local kinds = { net_bool, net_tinybyte, net_int, net_float, net_string, net_bytearray, net_entity }

local function pick(list)
    return list[math.random(math.max(#list, 1))]
end

local function declare(inst)
    inst.serial, inst.vars, inst.heard = net_uint(inst.GUID, "serial"), {}, {}
    for index, kind in ipairs(kinds) do
        local netvar = kind(inst.GUID, "v" .. index)
        inst.vars[index], inst.heard[index] = netvar, netvar:value()
        inst:ListenForEvent("v" .. index .. "dirty", function()
            inst.heard[index] = netvar:value()
        end)
    end
end

local function show(value, is_seen)
    if checkentity(value) then
        return value:IsValid() and is_seen(value) and "#" .. value.serial:value() or "nil"
    end
    return type(value) == "table" and table.concat(value, ",") or tostring(value)
end

local function describe(insts, objects, is_seen)
    local lines = {}
    for _, inst in pairs(insts) do
        if inst.prefab == "thing" and is_seen(inst) then
            local parts = { inst.serial:value(), show(inst.entity:GetParent(), is_seen), show(inst:HasTag("odd")) }
            parts[#parts + 1] = inst.replica.hunger and inst.replica.hunger.current:value() or "-"
            parts[#parts + 1] = table.concat({ inst.Transform:GetWorldPosition() }, ",")
            for index, netvar in ipairs(inst.vars) do
                parts[#parts + 1] = show(netvar:value(), is_seen)
                assert(parts[#parts] == show(inst.heard[index], is_seen), "a change had no dirty event")
            end
            lines[#lines + 1] = table.concat(parts, " ")
        end
    end
    for _, object in pairs(objects) do
        lines[#lines + 1] = object.Name .. " " .. show(object.A) .. " " .. show(object.B)
    end
    table.sort(lines)
    return table.concat(lines, "\n")
end

local function play(objects)
    local things, serial = {}, 0
    local function thing()
        local inst = pick(things)
        return inst and inst:IsValid() and inst or nil
    end
    local moves = {
        function()
            serial = serial + 1
            things[#things + 1] = SpawnPrefab("thing")
            things[#things].serial:set(serial)
        end,
        function(inst)
            local values = { math.random() < 0.5, math.random(0, 7), math.random(-9, 9), math.random() }
            values[5], values[6], values[7] = string.rep("x", math.random(0, 2)), { math.random(0, 1) }, thing()
            local index = math.random(#kinds)
            inst.vars[index]:set(values[index], math.random() < 0.2)
        end,
        function(inst)
            (math.random() < 0.5 and inst.AddTag or inst.RemoveTag)(inst, "odd")
            inst.Transform:SetPosition(math.random(9), 0, math.random(9))
        end,
        function(inst)
            pcall(inst.SetParent, inst, math.random() < 0.6 and thing() or nil)
        end,
        function(inst)
            inst.target = math.random() < 0.4 and pick(AllPlayers) or nil
            inst.Network:SetClassifiedTarget(inst.target)
        end,
        function(inst)
            (math.random() < 0.6 and inst.AddComponent or inst.RemoveComponent)(inst, "hunger")
        end,
        function(inst)
            return math.random() < 0.2 and inst:Remove()
        end,
        function()
            local name = "object" .. math.random(5)
            objects[name] = objects[name] or UpsideEngine.new("Box")
            objects[name].Name, objects[name][pick({ "A", "B" })] = name, pick({ 1, "two", { 3 }, false })
            if math.random() < 0.1 then
                objects[name]:Destroy()
                objects[name] = nil
            end
        end,
    }
    local task = TheWorld:DoPeriodicTask(0, function()
        for _ = 1, math.random(0, 4) do
            local inst = thing()
            moves[inst and pick({ 1, 2, 2, 2, 2, 3, 4, 5, 6, 7, 8 }) or 1](inst)
        end
    end)
    TheWorld:DoTaskInTime(8.5, function()
        task:Cancel()
    end)
end

story("C1, C3: after random moves, each client's scripts read what the server's say that it may see", function()
    local objects, wanted, own_note = {}, nil, note
    env.note = function() end
    prefab("thing", declare)
    UpsideEngine.GetService("NetworkingService"):On("Build", function(object)
        objects[object] = object
        object:On("Destroy", function()
            objects[object] = nil
        end)
    end)
    AddClientModRPCHandler("Test", "Wanted", function(text)
        wanted = text
    end)
    if IS_SERVER then
        play(objects)
    end
    at("server", 9, function()
        for _, viewer in ipairs(AllPlayers) do
            local function is_seen(inst)
                return not inst or (inst.target or viewer) == viewer and is_seen(inst.entity:GetParent())
            end
            SendModRPCToClient(CLIENT_MOD_RPC.Test.Wanted, viewer, describe(Ents, objects, is_seen))
        end
    end)
    at_end(function()
        if not IS_SERVER then
            local got = describe(Ents, objects, checkentity)
            own_note(got == wanted and #got > 0 or "got\n" .. got .. "\nwanted\n" .. tostring(wanted))
        end
    end)
    expect({ clients = "true" })
end)
