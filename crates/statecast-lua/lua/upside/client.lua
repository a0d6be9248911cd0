-- A client's side: copies of the server's objects, and its own on their way there.

local core = require("runtime.core")
local object = require("upside.object")
local objects = require("runtime.objects")
local statecast = require("statecast")

local COMPONENT, PROPERTIES, link = object.COMPONENT, object.PROPERTIES, object.link

statecast.watch(COMPONENT)

---Those that go to the server at the end of the turn, so that writes just after `ReplicateOnChange` go too.
---@type ObjectState[]
local asked = {}
---Those whose `Build` is due. It waits until all that came with them is here.
---@type ObjectState[]
local arrived = {}

---The entities of those that were destroyed before the verdict, until that comes.
---@type table<Entity, true>
local abandoned = {}

---@param state ObjectState
local function warn_once(state)
    if not state.has_warned then
        state.has_warned = true
        core.warn(
            'this client has no authority over %s, so its changes stay local. The server gives it with SetAuthority(object, "Client")',
            tostring(state.object)
        )
    end
end

---@param state ObjectState
local function send(state)
    state.stage = nil
    local properties = table.clone(state.sent)
    for key, own in pairs(state.own) do
        properties[key] = objects.export(own.value)
    end
    local id = statecast.spawn({ [COMPONENT] = { class = state.class, properties = properties } })
    local is_asked, why = pcall(statecast.replicate, id)
    if not is_asked then
        statecast.despawn(id)
        error(why, 0)
    end
    state.sent, state.own, state.stage = properties, {}, "pending"
    object.set_id(state, id)
end

function link.made() end

function link.id(state)
    if state.stage == "asked" then
        send(state)
    end
    return state.id
end

function link.write(state, key, value)
    local id = state.id
    if id and statecast.has_authority(id) then
        local sent = objects.export(value)
        statecast.set_item(id, PROPERTIES, key, sent)
        state.sent[key], state.own[key] = sent, nil
        return
    end
    state.own[key] = { value = value }
    if id and not state.stage then
        warn_once(state)
    end
end

function link.destroy(state)
    local id = state.id
    if id and statecast.has_authority(id) then
        statecast.request_despawn(id)
        return
    elseif id and state.stage then
        -- The server takes it if it gives authority as it accepts.
        statecast.request_despawn(id)
        abandoned[id] = true
    elseif id then
        warn_once(state)
    end
    object.finish(state)
end

function link.replicate(state)
    if not (state.id or state.stage or state.is_destroyed) then
        state.stage, state.place, asked[#asked + 1] = "asked", core.here(""), state
    end
end

function link.set_authority()
    core.fail("only the server can SetAuthority; move this to server.lua")
end

core.hook("flush", function()
    for _, state in ipairs(asked) do
        local is_sent, why = pcall(link.id, state)
        if not is_sent then
            core.report("%sReplicateOnChange: %s", state.place, tostring(why))
        end
    end
    table.clear(asked)
end)

local function build_all()
    local due = arrived
    arrived = #due > 0 and {} or arrived
    for _, state in ipairs(due) do
        object.signals:fire("Build", state.object)
    end
end
core.hook("catch_up", build_all)

---@param event { entity: Entity }
core.hook("appeared", function(event)
    local id = event.entity
    local values = not object.by_id[id] and statecast.has(id, COMPONENT) and statecast.get(id, COMPONENT)
    if values and not abandoned[id] then
        local state = object.create(values.class)
        state.sent, arrived[#arrived + 1] = values.properties, state
        object.set_id(state, id)
    end
end)

---@param name string
---@param fn fun(state: ObjectState, event: table)
local function on(name, fn)
    core.hook(name, function(event)
        if object.by_id[event.entity] then
            fn(object.by_id[event.entity], event)
        end
    end)
end

for _, name in ipairs({ "item_added", "item_changed", "item_removed" }) do
    on(name, function(state, event)
        -- The event may be of a write of this client's, which a later one has replaced.
        if event.component == COMPONENT and statecast.contains(event.entity) then
            state.sent[event.key], state.own[event.key] = statecast.get_item(event.entity, PROPERTIES, event.key), nil
        end
    end)
end

-- Authority that comes with the verdict covers what was written while it was awaited.
on("authority_gained", function(state)
    state.has_warned = false
    for key, own in pairs(state.stage and table.clone(state.own) or {}) do
        core.attempt(link.write, state, key, own.value)
    end
end)

---@param event { entity: Entity }
core.hook("accepted", function(event)
    abandoned[event.entity] = nil
end)

on("accepted", function(state, event)
    if event.kind == "spawn" then
        state.stage = nil
        if next(state.own) then
            warn_once(state)
        end
    end
end)

---Between the going of a refused object's entity and the verdict, which says why.
---@type table<Entity, ObjectState>
local refused = {}

on("disappeared", function(state, event)
    if event.reason == "refused" then
        refused[event.entity], state.stage = state, nil
        object.set_id(state, nil)
    else
        build_all()
        object.finish(state)
    end
end)

---@param event { entity: Entity, reason: string }
core.hook("refused", function(event)
    local state = refused[event.entity] or object.by_id[event.entity]
    refused[event.entity], abandoned[event.entity] = nil, nil
    if state then
        core.warn("the server refused %s: %s", tostring(state.object), event.reason)
        object.signals:fire("ReplicationRefused", state.object, event.reason)
    end
end)

return link
