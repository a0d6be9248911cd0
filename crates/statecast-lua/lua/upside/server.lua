-- The server's side: its own objects, and clients' requests.

local core = require("runtime.core")
local object = require("upside.object")
local objects = require("runtime.objects")
local players = require("dst.players")
local statecast = require("statecast")

local COMPONENT, PROPERTIES, link = object.COMPONENT, object.PROPERTIES, object.link
local KINDS = { spawn = "New", change = "Change", despawn = "Destroy" }

statecast.add_component(COMPONENT, { class = "text", properties = { "map", "text", "value" } })

function link.made(state)
    object.set_id(state, statecast.spawn({ [COMPONENT] = { class = state.class } }))
end

function link.id(state)
    return state.id and statecast.contains(state.id) and state.id or nil
end

function link.write(state, key, value)
    local id, sent = link.id(state), objects.export(value)
    if id then
        statecast.set_item(id, PROPERTIES, key, sent)
    end
    state.sent[key] = sent
end

function link.destroy(state)
    local id = link.id(state)
    if id then
        statecast.despawn(id)
    end
    object.finish(state)
end

-- E1: the server's objects need no asking.
function link.replicate() end

function link.set_authority(state, is_clients)
    local id, maker = link.id(state), state.maker
    if not id then
        return
    end
    local holder = maker and statecast.is_connected(maker) and maker or statecast.owning_client(id)
    if is_clients and not holder and not maker then
        core.fail(
            "no client made or owns %s; give it an owner with `statecast.set_owner` first",
            tostring(state.object)
        )
    end
    statecast.set_authority(id, is_clients and holder or nil)
end

---What a request proposes, or why it is refused unseen: a client that has authority can ask for any component.
---@param event RequestEvent
---@param state ObjectState?
---@return { class: string, properties: table }?, string?
local function proposal(event, state)
    local proposed = { class = state and state.class or "", properties = state and state.sent or {} }
    local is_ours, has_other = state ~= nil, false
    for _, change in ipairs(event.changes) do
        is_ours = is_ours or change.component == COMPONENT
        if change.component ~= COMPONENT or state and change.field ~= "properties" then
            has_other = true
        elseif change.field then
            proposed[change.field] = change.new
        end
    end
    if not is_ours or not KINDS[event.kind] or not state and event.kind ~= "spawn" then
        return nil
    elseif has_other then
        return nil, "a client may write only an object's properties"
    elseif event.kind == "despawn" and statecast.authority(event.entity) ~= statecast.controller(event.sender) then
        return nil, "the client does not have authority over the object"
    end
    return proposed
end

---@param event RequestEvent
---@param state ObjectState?
---@param class string
---@return ObjectState?
local function accept(event, state, class)
    if not statecast.accept(event) then
        return state
    elseif not state then
        state = object.create(class)
        state.maker = event.sender
        object.set_id(state, event.entity)
    end
    if event.kind == "despawn" then
        object.finish(state)
    else
        state.sent = statecast.get(event.entity, PROPERTIES)
    end
    return state
end

---@param event RequestEvent
core.hook("request", function(event)
    if not statecast.is_connected(event.sender) then
        return
    end
    ---@type ObjectState?
    local state = object.by_id[event.entity]
    local proposed, why = proposal(event, state)
    if not proposed then
        return why and statecast.refuse(event, why)
    end
    local is_new, player = not state, players.by_client[event.sender]
    ---@type "accepted" | "refused" | nil
    local verdict
    local request = {
        ClientId = player and player.inst.userid or tostring(event.sender),
        Player = player and player.inst,
        Kind = KINDS[event.kind],
        Object = state and state.object,
        Content = {},
    }
    for key, value in pairs(proposed.properties) do
        request.Content[key] = objects.import(value)
    end
    request.Content.ClassName = proposed.class

    function request.Accept()
        if verdict == "refused" then
            core.fail("this request has been refused. Accept one before its handlers return")
        elseif not verdict then
            verdict, state = "accepted", accept(event, state, proposed.class)
        end
        return state and state.object
    end

    function request.Reject(_, reason)
        if verdict == "accepted" then
            core.fail("this request has been accepted, so it cannot be rejected")
        elseif not verdict then
            verdict = "refused"
            statecast.refuse(event, tostring(reason or "the server rejected it"))
        end
    end

    object.signals:fire("ReplicationRequest", request)
    if not verdict then
        request:Reject("no ReplicationRequest handler accepted it")
    elseif is_new and state and not state.is_destroyed then
        object.signals:fire("Build", state.object)
    end
end)

---@param event { entities: Entity[] }
core.hook("restored", function(event)
    local made = {}
    for _, id in ipairs(event.entities) do
        if statecast.has(id, COMPONENT) and not object.by_id[id] then
            local state = object.create(statecast.get(id, COMPONENT .. ".class"))
            object.set_id(state, id)
            state.sent, made[#made + 1] = statecast.get(id, PROPERTIES), state
        end
    end
    for _, state in ipairs(made) do
        object.signals:fire("Build", state.object)
    end
end)

---@param event { entity: Entity }
core.hook("disappeared", function(event)
    if object.by_id[event.entity] then
        object.finish(object.by_id[event.entity])
    end
end)

return link
