-- `inst.persists`, `OnSave` and `OnLoad`.
--
-- The entity itself holds an inst's netvars, tags, parent and position. The rest is in a map that only the server has,
-- with an item for each component, so that one which fails, or which the mods no longer have, leaves the others be.

local core = require("runtime.core")
local entity = require("dst.entity")
local kinds = require("dst.kinds")
local link = require("dst.server")
local nodes = require("dst.nodes")
local objects = require("runtime.objects")
local players = require("dst.players")
local prefabs = require("dst.prefabs")
local statecast = require("statecast")

local ENTITY, SAVED, PERSIST = nodes.ENTITY, "dst.Saved", "statecast.Persist"
local DATA = SAVED .. ".data"
-- The map's keys beside the components' names: the inst's own `OnSave`, and what the runtime keeps.
local INST, STATE = "$inst", "$state"

statecast.add_component(SAVED, { data = { type = { "map", "text", "value" }, to = "server" } })

---What an entity held before any script here touched it.
---@class Record
---@field id Entity
---@field data table<string, any>
---@field state { is_hidden: boolean?, target: Entity | false | nil, is_the_games: boolean?, netvars: table? }
---@field netvars table<string, { value: any }> By component.
---@field tags string[]
---@field parent Entity?
---@field position number[]?

---@param node Node
---@return boolean
local function persists(node)
    local is_classified = node.was_made_hidden and (node.parent or node.target ~= nil)
    return node.prefab ~= nil and node.inst.persists and not is_classified or false
end

---@param node Node
---@param key string
---@param value any
local function write(node, key, value)
    local id = node.id --[[@as Entity]]
    if value ~= nil and not statecast.has(id, SAVED) then
        statecast.insert(id, SAVED)
    end
    if value ~= nil or statecast.has(id, SAVED) then
        statecast.set_item(id, DATA, key, objects.export(value))
    end
end

---After a failure, what was last saved stays.
---@param node Node
---@param key string
---@param value any
local function keep(node, key, value)
    local keys = node.saved_keys or {}
    node.saved_keys = keys
    if node.id and (value ~= nil or keys[key]) then
        local is_written, why = pcall(write, node, key, value)
        if is_written then
            keys[key] = value ~= nil or nil
        else
            local what = key == INST and "OnSave" or string.format("the OnSave of %q", key)
            core.report("what %s gave for prefab %q cannot be saved: %s", what, node.prefab, tostring(why))
        end
    end
end

---@param node Node
local function save(node)
    local inst, unloaded = node.inst, node.unloaded or {}
    for name, component in pairs(table.clone(inst.components)) do
        if type(component) == "table" and component.OnSave and not unloaded[name] then
            local is_done, data = core.guard(component.OnSave, component)
            if is_done then
                keep(node, name, data)
            end
        end
    end
    for key in pairs(node.saved_keys or {}) do
        if key ~= INST and key ~= STATE and not inst.components[key] then
            keep(node, key, nil)
        end
    end
    local data = {}
    if inst.OnSave and not unloaded[INST] and core.guard(inst.OnSave, inst, data) then
        keep(node, INST, next(data) ~= nil and data or nil)
    end
    local state = {
        is_hidden = node.is_hidden or nil,
        target = node.target and (node.target.id or node.target.last_id or node.id),
        is_the_games = node.is_the_games or nil,
        netvars = node.undeclared and next(node.undeclared) and node.undeclared,
    }
    keep(node, STATE, next(state) and state)
end

---@param event { leaving: Entity[] }
core.hook("saving", function(event)
    -- All get their entities first, since one's data may name another.
    local due = {}
    for _, inst in pairs(nodes.insts) do
        local node = inst._node
        local is_kept = persists(node)
        local id = is_kept and link.keep(node) or node.id
        if id and is_kept ~= (node.is_marked or false) and statecast.contains(id) then
            statecast.persist(id, is_kept)
            node.is_marked = is_kept
        end
        due[#due + 1] = (is_kept or id and node.prefab and table.find(event.leaving, id)) and node or nil
    end
    for _, node in ipairs(due) do
        if node.id and statecast.contains(node.id) then
            core.attempt(save, node)
        end
    end
end)

---@param id Entity
---@return Record
local function record_of(id)
    local data = statecast.get(id, DATA) or {}
    local state = data[STATE] or {}
    local netvars = state.netvars or {}
    for _, component in ipairs(statecast.components(id)) do
        local kind = component:match("^(net_%l+):")
        if kinds[kind] and kind ~= "net_event" then
            netvars[component] = statecast.get(id, component)
        end
    end
    return {
        id = id,
        data = data,
        state = state,
        netvars = netvars,
        tags = statecast.get(id, ENTITY .. ".tags"),
        parent = statecast.parent(id),
        position = statecast.get(id, nodes.TRANSFORM .. ".translation"),
    }
end

---Puts back what the entity held, over what the constructor has set.
---@param node Node
---@param record Record
local function restore(node, record)
    local inst, state = node.inst, record.state
    node.is_marked = statecast.has(record.id, PERSIST)
    inst.persists = node.is_marked
    node.undeclared, node.is_the_games, node.saved_keys = record.netvars, state.is_the_games, { [STATE] = true }
    for _, netvar in ipairs(node.netvars) do
        link.recall(netvar)
    end
    for _, tag in ipairs(record.tags) do
        -- Those of replicas follow the components that it has now.
        if not tag:find("^_") then
            inst:AddTag(tag)
        end
    end
    if record.position and inst.Transform then
        inst.Transform:SetPosition(unpack(record.position))
    end
    if nodes.by_id[record.parent] then
        inst.entity:SetParent(nodes.by_id[record.parent].inst)
    end
    node.is_hidden = state.is_hidden
    if state.target ~= nil then
        node.target = state.target and nodes.named(state.target)
    end
    link.classified(node)
end

---Data that an `OnLoad` has failed on is not written over, so that a mended mod can have it.
---@param node Node
---@param key string
---@param owner table
---@param data any
local function load_part(node, key, owner, data)
    if not owner.OnLoad or node.is_removed then
        return
    elseif core.guard(owner.OnLoad, owner, objects.import(data)) then
        node.saved_keys[key] = true
    else
        node.unloaded = node.unloaded or {}
        node.unloaded[key] = true
    end
end

---@param node Node
---@param record Record
local function load_all(node, record)
    local inst, names = node.inst, {}
    for key in pairs(record.data) do
        names[#names + 1] = key ~= INST and key ~= STATE and key or nil
    end
    table.sort(names)
    for _, name in ipairs(names) do
        local data = record.data[name]
        if type(data) == "table" and data.add_component_if_missing and not node.is_removed then
            core.guard(inst.AddComponent, inst, name)
        end
        if inst.components[name] then
            load_part(node, name, inst.components[name], data)
        end
    end
    load_part(node, INST, inst, record.data[INST])
end

---@param id Entity
---@return Node?
local function construct(id)
    local prefab, player = statecast.get(id, ENTITY .. ".prefab"), statecast.get(id, nodes.PLAYER)
    if statecast.has(id, nodes.PLAYER) then
        local node = players.create(player.name, player.userid)
        if statecast.has(id, nodes.TRANSFORM) then
            node.inst.entity:AddTransform()
        end
        link.adopt(node, id)
        -- Its old number may be another client's here.
        statecast.set(id, nodes.PLAYER, { client = 0 })
        players.announce(node)
        return node
    elseif not prefabs.find(prefab) then
        core.warn("no mod has the prefab %q, so its entities are kept with no inst", prefab)
        return nil
    end
    local is_made, node = core.guard(prefabs.spawn, prefab, id)
    return is_made and node or nil
end

---One that does not persist has come along with a traveller, whose constructor makes it again.
---@param id Entity
local function discard(id)
    for _, child in ipairs(statecast.children(id)) do
        if statecast.has(child, PERSIST) then
            statecast.set_parent(child, nil)
        end
    end
    statecast.despawn(id)
end

---@type Record?
local saved_world

-- So that server.lua finds TheWorld with its lasting id.
core.hook("prepare", function()
    for _, id in ipairs(statecast.entities(nodes.WORLD)) do
        if id ~= players.world.id then
            saved_world = record_of(id)
            link.adopt(players.world, id)
        end
    end
end)

---@param event { entities: Entity[], entity: Entity? }
core.hook("restored", function(event)
    local made = { saved_world and { players.world, saved_world } }
    saved_world = nil
    for _, id in ipairs(event.entities) do
        local is_due = statecast.has(id, ENTITY) and not nodes.by_id[id]
        if is_due and (statecast.has(id, PERSIST) or id == event.entity or statecast.has(id, nodes.PLAYER)) then
            local record = record_of(id)
            local node = construct(id)
            made[#made + 1] = node and { node, record }
        elseif is_due then
            discard(id)
        end
    end
    -- Each step is taken for all before the next, so that they find each other.
    for _, step in ipairs({ restore, load_all }) do
        for _, pair in ipairs(made) do
            if not pair[1].is_removed then
                core.attempt(step, pair[1], pair[2])
            end
        end
    end
    for _, pair in ipairs(made) do
        local node = pair[1]
        -- The leave policy has taken it from its user.
        if node.is_player and node.id and not statecast.owner(node.id) then
            node.is_spared = node.is_the_games
            entity.remove(node)
        end
    end
end)

return {}
