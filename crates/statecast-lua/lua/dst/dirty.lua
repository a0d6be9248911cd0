-- The netvars whose dirty events are due.

local core = require("runtime.core")
local events = require("dst.events")

local dirty = {
    ---The changes since the last firing whose events nobody listened for, each as a netvar and its old value. They are
    ---looked at only if somebody has begun to listen since.
    ---@type any[]
    unheard = {},
    unheard_count = 0,
}

---@type NetvarState[]
local queue = {}
local heard_count = 0

---@param state NetvarState
---@return any
function dirty.shared(state)
    if state.is_local then
        return state.beneath
    end
    return state.netvar[1]
end

---@param state NetvarState
---@param old any Its shared value before the change.
function dirty.add(state, old)
    if not state.is_queued then
        state.is_queued, state.old = true, old
        queue[#queue + 1] = state
    end
end

---@param state NetvarState
function dirty.tell(state)
    if not state.is_queued then
        return
    end
    local times = (state.is_forced or dirty.shared(state) ~= state.old) and 1 or state.pushes
    state.is_queued, state.is_forced, state.pushes = false, false, 0
    -- A late joiner builds a replica that has been removed, but only for its netvars to match.
    if not (state.replica and not state.node.inst.replica[state.replica]) then
        for _ = 1, times do
            events.push(state.node, state.event)
            events.push(state.node, state.bare_event)
        end
    end
end

---Those that the listeners cause wait for the next time.
function dirty.fire()
    if heard_count ~= events.heard_count then
        heard_count = events.heard_count
        for index = 1, dirty.unheard_count, 2 do
            dirty.add(dirty.unheard[index][3], dirty.unheard[index + 1])
        end
    end
    dirty.unheard_count = 0
    local due = queue
    queue = #due > 0 and {} or queue
    for index = 1, #due do
        dirty.tell(due[index])
    end
end

if core.is_server then
    core.hook("catch_up", dirty.fire)
end

return dirty
