-- Runs the one story that `tests/lua/stories.rs` names, on a server, two clients, and a third that joins after 6 seconds.
--
-- A story makes notes, and says what each node must have noted by the end, at 12 seconds.

local game = require("game")
local statecast = require("statecast")

PrefabFiles = { "plain" }
AddReplicableComponent("hunger")

IS_SERVER = TheWorld.ismastersim
ME = IS_SERVER and "server" or statecast.client()

local notes, expected = {}, nil

function env.note(...)
    local parts = table.pack(...)
    for index = 1, parts.n do
        parts[index] = tostring(parts[index])
    end
    notes[#notes + 1] = table.concat(parts, " ")
end

-- `who` is "server", a client's number, "clients" or "all".
local function is_me(who)
    return who == ME or who == "all" or who == "clients" and not IS_SERVER
end

-- A client's time counts from when it has loaded. By 3 on the server, the first two have.
function env.at(who, seconds, fn)
    if is_me(who) then
        TheWorld:DoTaskInTime(seconds, fn)
    end
end

function env.at_end(fn)
    TheWorld:ListenForEvent("end", fn)
end

function env.expect(by_node)
    expected = by_node[ME] or not IS_SERVER and by_node.clients or by_node.all or ""
end

-- That node must have a warning or an error with these words, and may have no others.
function env.complains(who, words)
    if is_me(who) then
        print("complains: " .. words)
    end
end

function env.fails(words, fn, ...)
    local is_done, why = pcall(fn, ...)
    assert(not is_done, "it did not fail with: " .. words)
    assert(why:find("^stories/[%w_/]+%.lua:%d+: ") and why:find(words, 1, true), why)
end

function env.player(number)
    for _, inst in ipairs(AllPlayers) do
        if inst.userid == tostring(number) then
            return inst
        end
    end
end

function env.find(prefab)
    for _, inst in pairs(Ents) do
        if inst.prefab == prefab then
            return inst
        end
    end
    return nil
end

-- Defines a networked prefab. `common` runs before SetPristine, and `master` after it on the server.
function env.prefab(name, common, master)
    Prefab(name, function()
        local inst = CreateEntity()
        inst.entity:AddTransform()
        inst.entity:AddNetwork()
        common(inst)
        inst.entity:SetPristine()
        if IS_SERVER and master then
            master(inst)
        end
        return inst
    end)
end

function env.note_dirty(inst, event, netvar)
    inst:ListenForEvent(event, function()
        note(event, netvar:value())
    end)
end

function env.story(name, fn)
    if name == game.story() then
        fn()
    end
end

local stop
stop = statecast.on("tick", function()
    if game.is_over() then
        stop()
        TheWorld:PushEvent("end")
        local noted = table.concat(notes, "; ")
        if noted ~= expected then
            error(string.format("\n   noted: %s\nexpected: %s", noted, tostring(expected)))
        end
        print("done")
    end
end)

require(game.topic())
