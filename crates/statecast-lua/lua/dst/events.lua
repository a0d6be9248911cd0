-- `ListenForEvent` and `PushEvent`.

local core = require("runtime.core")

---@class Listener
---@field owner Node
---@field source Node
---@field event string
---@field fn function? None once it is removed.

local events = {
    ---The names that anyone has ever listened for, and how many they are.
    ---@type table<string, true>
    heard = {},
    heard_count = 0,
}

---@param owner Node
---@param source Node
---@param event string
---@param fn function
function events.listen(owner, source, event, fn)
    core.expect(event, "string", "an event's name")
    core.expect(fn, "function", "a listener")
    if owner.is_removed or source.is_removed then
        return
    end
    if not events.heard[event] then
        events.heard[event], events.heard_count = true, events.heard_count + 1
    end
    ---@type Listener
    local listener = { owner = owner, source = source, event = event, fn = fn }
    source.listeners[event] = source.listeners[event] or {}
    table.insert(source.listeners[event], listener)
    owner.listening[listener] = true
end

---@param listener Listener
local function remove(listener)
    local all = listener.source.listeners
    listener.fn, listener.owner.listening[listener] = nil, nil
    all[listener.event] = all[listener.event] and core.without(all[listener.event], listener)
end

---@param owner Node
---@param source Node
---@param event string
---@param fn function
function events.stop(owner, source, event, fn)
    for _, listener in ipairs(source.listeners[event] or {}) do
        if listener.owner == owner and listener.fn == fn then
            remove(listener)
        end
    end
end

---@param source Node
---@param event string?
---@param data any
function events.push(source, event, data)
    local all = source.listeners[event]
    for index = 1, all and #all or 0 do
        local fn = all[index].fn
        if fn then
            core.guard(fn, source.inst, data)
        end
    end
end

---Ends all listening by and to an entity.
---@param node Node
function events.forget(node)
    for _, all in pairs(node.listeners) do
        for _, listener in ipairs(all) do
            listener.fn, listener.owner.listening[listener] = nil, nil
        end
    end
    node.listeners = {}
    for listener in pairs(node.listening) do
        remove(listener)
    end
end

return events
