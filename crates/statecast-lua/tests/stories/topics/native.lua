local statecast = require("statecast")

statecast.add_component("Chest", {
    label = { type = "text", default = "chest" },
    gold = { type = { "int", 0, 1000 }, to = "owner" },
    items = { "list", "text" },
    counts = { "map", "text", "int" },
    seen = { "set", "entity" },
    state = { "enum", "shut", "open" },
    lid = { "struct", { angle = { "float", 0.5 }, lock = { "optional", "bool" } } },
    creak = "trigger",
})

story("C3: an owner's field goes to the owner, and visibility follows groups", function()
    statecast.add_prefab("box", { Chest = { label = "box" } })
    at("server", 3, function()
        local chest = statecast.spawn({ Chest = { gold = 5, state = "open", lid = { angle = 1.3 } } }, "box")
        statecast.set_owner(chest, statecast.pawn(1))
        statecast.set_visibility(chest, { group = "red" })
        statecast.join_group(2, "red")
        note(statecast.owning_client(chest), tostring(chest):match("^1:%d+$") ~= nil)
    end)
    at_end(function()
        for _, entity in ipairs(statecast.entities("Chest")) do
            local chest = statecast.get(entity, "Chest")
            note(statecast.prefab(entity), chest.label, chest.gold, chest.state, chest.lid.angle, chest.lid.lock)
        end
    end)
    local whole = "box box 5 open 1.5 nil"
    expect({ server = "1 true; " .. whole, [1] = whole, [2] = "box box 0 open 1.5 nil" })
end)

story("C4: collections are edited in place, and raise their items' events", function()
    statecast.watch("Chest")
    for _, name in ipairs({ "item_added", "item_changed", "item_removed", "triggered" }) do
        statecast.on(name, function(event)
            if event.component == "Chest" and event.field ~= "seen" then
                note(name, event.field, event.key or event.times, event.new)
            end
        end)
    end
    at("server", 0, function()
        local chest = statecast.spawn({ Chest = { items = { "b" }, counts = { a = 1 } } })
        local edits = {
            function()
                statecast.insert_item(chest, "Chest.items", "a", 1)
                statecast.insert_item(chest, "Chest.seen", chest)
            end,
            function()
                statecast.set_item(chest, "Chest.counts", "a", 2)
            end,
            function()
                assert(statecast.remove_item(chest, "Chest.items", 2) == "b", "it gives the item")
                statecast.force(chest, "Chest.creak")
            end,
        }
        for index, edit in ipairs(edits) do
            TheWorld:DoTaskInTime(2.5 + index * 0.8, edit)
        end
    end)
    at_end(function()
        local chest = statecast.entities("Chest")[1]
        local first, has = statecast.get_item(chest, "Chest.items", 1), statecast.get_item(chest, "Chest.seen", chest)
        note(statecast.count(chest, "Chest.items"), first, has)
    end)
    local edits = "item_added items 1 a; item_changed counts a 2; triggered creak 1 nil; item_removed items 2 nil; "
    expect({ all = edits .. "1 a true", [3] = "1 a true" })
end)

story("C6: a call gets its reply, and one without the right is dropped", function()
    statecast.add_call("shop.Buy", { to = "server", args = { count = "int", from = "entity" }, reply = "text" })
    statecast.on("call", function(call)
        statecast.reply(call, call.name .. " " .. call.sender .. " " .. call.args.count)
    end)
    at(1, 1, function()
        local id = statecast.call("shop.Buy", { count = 3 })
        statecast.on("reply", function(reply)
            note(reply.id == id, reply.value)
            statecast.call("shop.Buy", { count = 1 }, statecast.entity_of(TheWorld))
        end)
    end)
    statecast.on("call_dropped", function(dropped)
        note(dropped.reason:match("does not own"))
    end)
    expect({ server = "does not own", [1] = "true shop.Buy 1 3; does not own" })
end)

story("C7: a client's entity is accepted, written under authority, and refused", function()
    statecast.on("request", function(request)
        local last = request.changes[#request.changes]
        note(request.kind, request.sender, last.field, last.new)
        if last.new == "rude" then
            statecast.refuse(request, "manners")
        elseif statecast.accept(request) then
            statecast.set_authority(request.entity, request.sender)
        end
    end)
    at(2, 1, function()
        statecast.replicate(statecast.spawn({ Chest = { label = "mine" } }))
    end)
    statecast.on("authority_gained", function(event)
        statecast.set(event.entity, "Chest.label", "rude")
    end)
    statecast.on("refused", function(event)
        note(event.kind, event.reason, statecast.get(event.entity, "Chest.label"))
    end)
    expect({ server = "spawn 2 label mine; change 2 label rude", [2] = "change manners mine" })
end)

story("D18: a client predicts its pawn from its inputs, and is corrected when the server disagrees", function()
    statecast.add_component("Controls", { stride = { "int", -1, 1 } })
    statecast.add_component("Runner", { x = { type = "int", interpolate = true } })
    statecast.on("joined", function(event)
        statecast.insert(statecast.pawn(event.client), "Runner")
    end)
    local is_ahead, rollbacks = false, 0
    statecast.start_prediction("Controls", {
        sample = function()
            return { stride = ME == 1 and GetTime() > 2 and GetTime() < 7 and 1 or 0 }
        end,
        step = function(step, input)
            local x = step.pawn and statecast.get(step.pawn, "Runner.x")
            if x then
                statecast.set(step.pawn, "Runner.x", math.min(x + input.stride, 100))
                if input.stride == 1 and x == 0 and not IS_SERVER then
                    is_ahead = is_ahead or statecast.is_predicted(step.pawn)
                end
            end
        end,
    })
    statecast.on("rollback", function()
        rollbacks = rollbacks + 1
    end)
    at("server", 10, function()
        note(statecast.get(statecast.pawn(1), "Runner.x"), statecast.rewound(2, statecast.pawn(1), "Runner.x"))
        statecast.set(statecast.pawn(1), "Runner.x", 50)
    end)
    at_end(function()
        if not IS_SERVER then
            note(statecast.shown(statecast.entity_of(player(1)), "Runner.x"), is_ahead, ME ~= 1 or rollbacks > 0)
        end
    end)
    expect({ server = "100 100", clients = "50 false true", [1] = "50 true true" })
end)

story("a misuse of the native module is a string that says what to do, and changes nothing", function()
    local world, before = statecast.entity_of(TheWorld), #statecast.entities()
    fails("`statecast.entity_of` gives its id", statecast.get, TheWorld, "Chest")
    fails('no component "Chset"', statecast.get, world, "Chset")
    fails("1001 is outside the range 0..=1000", statecast.spawn, { Chest = { gold = 1001 } })
    fails('has no field "glod"', statecast.spawn, { Chest = { glod = 1 } })
    fails("expected a list", statecast.spawn, { Chest = { items = { a = 1 } } })
    fails("that is not a type", statecast.add_component, "Odd", { x = "integer" })
    fails('no option "defualt"', statecast.add_component, "Odd", { x = { type = "int", defualt = 1 } })
    fails("only inside the `step` function", statecast.once, 1)
    if IS_SERVER then
        fails("move it to client.lua", statecast.replicate, world)
        fails("client 9 is not connected", statecast.kick, 9)
        fails("is not one of always, owner_only", statecast.set_visibility, world, "never")
    else
        fails("move it to server.lua", statecast.set_visibility, world, "hidden")
    end
    note(#statecast.entities() - before, statecast.get(world, "Chest"))
    expect({ all = "0 nil" })
end)
