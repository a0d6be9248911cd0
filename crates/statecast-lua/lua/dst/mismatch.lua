-- Tells when a client has not declared the netvars that the server has.

local core = require("runtime.core")
local prefabs = require("dst.prefabs")
local statecast = require("statecast")

-- Once an entity is made, each side may declare a further netvar at its own time. They have this many seconds to agree.
local GRACE = 2
local ADVICE = "Declare the same netvars on both sides: before `SetPristine`, in a replica, or in modmain.lua"

local mismatch = {}

---@type { node: Node, due: number }[]
local checks = {}

---@param node Node
function mismatch.arrived(node)
    checks[#checks + 1] = { node = node, due = core.time }
end

---@param node Node
function mismatch.check_later(node)
    checks[#checks + 1] = { node = node, due = core.time + GRACE }
end

---@param netvar NetvarState
function mismatch.declared(netvar)
    netvar.place = core.here("")
    if netvar.node.is_ripe and core.time > 0 then
        netvar.since = core.time
        mismatch.check_later(netvar.node)
    end
end

---@param node Node
---@param id Entity
local function check(node, id)
    local what = node.prefab and string.format("prefab %q", node.prefab)
        or "an entity from CreateEntity(), paired by its parent and the order of making,"
    local theirs, names = {}, {}
    for _, component in ipairs(statecast.components(id)) do
        local kind, name = component:match("^(net_%l+):(.*)$")
        if kind then
            theirs[name], names[#names + 1] = kind, name
        end
    end
    for _, netvar in ipairs(node.netvars) do
        local kind = theirs[netvar.name]
        theirs[netvar.name] = nil
        if kind ~= netvar.kind_name and (kind or not netvar.since or core.time >= netvar.since + GRACE) then
            local there = kind and "a " .. kind or "not declared"
            local text = "%sthe netvar %q of %s is a %s on this client, and %s on the server. %s"
            core.report(text, netvar.place, netvar.name, what, netvar.kind_name, there, ADVICE)
        end
    end
    for _, name in ipairs(names) do
        if theirs[name] then
            local place = prefabs.all[node.prefab] and prefabs.all[node.prefab].place or ""
            local text = "%sthe netvar %q of %s is a %s on the server, and not declared on this client. %s"
            core.report(text, place, name, what, theirs[name], ADVICE)
        end
    end
end

-- This comes after the tick's tasks, so that one with no delay may still declare.
core.hook("tick", function()
    local waiting = checks
    checks = #waiting > 0 and {} or checks
    for _, entry in ipairs(waiting) do
        local node = entry.node
        if entry.due >= core.time then
            checks[#checks + 1] = entry
        elseif node.id and statecast.contains(node.id) and (node.prefab or not node.is_stand_in) then
            check(node, node.id)
        end
    end
end)

return mismatch
