-- A client's side: makes an inst for each of the server's, and keeps it up to date.
--
-- A packet's events only update values. Scripts hear of them at `catch_up`, so a listener never reads half a tick.

local components = require("dst.components")
local core = require("runtime.core")
local dirty = require("dst.dirty")
local entity = require("dst.entity")
local loader = require("runtime.loader")
local mismatch = require("dst.mismatch")
local netvars = require("dst.netvars")
local nodes = require("dst.nodes")
local players = require("dst.players")
local prefabs = require("dst.prefabs")
local statecast = require("statecast")
local twins = require("dst.twins")

local ENTITY, link = nodes.ENTITY, nodes.link

statecast.watch(ENTITY)

---Those whose parent, replicas or `OnEntityReplicated` are due.
---@type Node[]
local ripening = {}
---The server's bare entities that have no twin here, and whether there is news for them.
---@type Entity[]
local unpaired = {}
local has_news = false
---@type table<string, true>
local watched = {}

local function nothing() end
link.spawned, link.tagged, link.classified, link.pushed, link.removed = nothing, nothing, nothing, nothing, nothing

function link.id(node)
    return node.id
end

function link.pristine(node)
    node.pristine_tags = table.clone(node.tags)
end

function link.moved(node, position)
    if node.id and statecast.has(node.id, nodes.TRANSFORM) then
        statecast.set_local(node.id, "statecast.Transform.translation", position)
    end
end

---@param netvar NetvarState
local function read(netvar)
    local id = netvar.node.id
    if id and statecast.has(id, netvar.component) then
        netvars.hear(netvar, statecast.get(id, netvar.component .. ".value"), false)
    end
end

function link.declared(netvar)
    if not watched[netvar.component] then
        watched[netvar.component] = true
        statecast.watch(netvar.component)
    end
    mismatch.declared(netvar)
    read(netvar)
end

---@param node Node
---@param id Entity
local function bind(node, id)
    nodes.set_id(node, id)
    for tag in pairs(node.pristine_tags or {}) do
        node.tags[tag] = nil
    end
    for _, tag in ipairs(statecast.get(id, ENTITY .. ".tags") or {}) do
        node.tags[tag] = true
    end
    if statecast.has(id, nodes.TRANSFORM) then
        node.inst.entity:AddTransform()
    end
    for _, netvar in ipairs(node.netvars) do
        read(netvar)
    end
    ripening[#ripening + 1] = node
end

---A twin that leaves view stays, as it was when it was made.
---@param node Node
local function unbind(node)
    nodes.set_id(node, nil)
    node.is_ripe = false
    for _, netvar in ipairs(node.netvars) do
        netvar.netvar[1], netvar.is_local = netvar.pristine, false
    end
end

---For an entity that no script here makes.
---@param id Entity
---@param prefab string?
local function stand_in(id, prefab)
    local node = entity.create()
    node.prefab, node.inst.prefab, node.is_stand_in, node.is_pristine = prefab, prefab, true, true
    node.inst.entity:AddNetwork()
    bind(node, id)
end

---@param id Entity
local function build(id)
    local state = not nodes.by_id[id] and statecast.has(id, ENTITY) and statecast.get(id, ENTITY)
    if not state then
        return
    elseif statecast.has(id, nodes.PLAYER) then
        local player = statecast.get(id, nodes.PLAYER)
        local node, is_own = players.create(player.name, player.userid), player.client == statecast.client()
        if is_own then
            loader.GLOBAL.ThePlayer = node.inst
        end
        bind(node, id)
        players.announce(node)
        node.inst:DoTaskInTime(0, function(inst)
            players.world.inst:PushEvent("playerentered", inst)
            if is_own then
                players.world.inst:PushEvent("playeractivated", inst)
            end
        end)
    elseif state.prefab == "" then
        unpaired[#unpaired + 1], has_news = id, true
    elseif not prefabs.find(state.prefab) then
        stand_in(id, state.prefab)
    else
        local is_made, node = core.guard(prefabs.spawn, state.prefab)
        if is_made and not node.is_removed then
            bind(node, id)
        end
    end
end

---@param node Node
local function follow_parent(node)
    local parent = nodes.by_id[
        statecast.parent(node.id --[[@as Entity]])
    ]
    -- A parent that only this client has is its own affair.
    if parent ~= node.parent and (parent or node.parent and node.parent.id) then
        local ancestor = parent
        while ancestor and ancestor ~= node do
            ancestor = ancestor.parent
        end
        -- The two have changed places, and the other has yet to hear.
        if ancestor then
            nodes.set_parent(parent, nil)
            ripening[#ripening + 1] = parent
        end
        nodes.set_parent(node, parent)
    end
end

---@param node Node
local function ripen(node)
    if not node.id then
        return
    end
    follow_parent(node)
    components.follow_tags(node)
    if not node.is_ripe then
        if node.inst.OnEntityReplicated then
            core.guard(node.inst.OnEntityReplicated, node.inst)
        end
        node.is_ripe = true
        mismatch.arrived(node)
    end
end

---@param id Entity
---@return boolean is_settled
local function pair(id)
    local twin, old = statecast.get(id, ENTITY .. ".twin"), nodes.by_id[id]
    if not twin or old and not old.is_stand_in then
        return true
    end
    local node = twins.find(twin, nodes.by_id[statecast.parent(id)])
    if not node or node.id then
        return twin == "" and old ~= nil
    end
    if old then
        for _, child in ipairs(table.clone(old.children)) do
            nodes.set_parent(child, node)
        end
        entity.remove(old)
    end
    bind(node, id)
    return true
end

---A replica may make a twin, and a twin may have replicas, so this goes round until nothing is new.
local function build_all()
    local is_last = false
    while true do
        local stirred, due = nodes.take_stirred(), ripening
        if stirred or has_news then
            twins.name_all(stirred or {})
            local rest = {}
            for _, id in ipairs(unpaired) do
                rest[#rest + 1] = not pair(id) and id or nil
            end
            unpaired, is_last, has_news = rest, true, false
        elseif #due > 0 then
            ripening = {}
            for _, node in ipairs(due) do
                core.attempt(ripen, node)
            end
        elseif is_last then
            is_last = false
            for _, id in ipairs(unpaired) do
                if not nodes.by_id[id] then
                    stand_in(id, nil)
                end
            end
        else
            return
        end
    end
end

local function catch_up()
    build_all()
    dirty.fire()
end
core.hook("catch_up", catch_up)

core.hook("begin", function()
    local id = statecast.entities(nodes.WORLD)[1]
    if id then
        bind(players.world, id)
    end
end)

-- So that client.lua finds ThePlayer, with its replicas. Its dirty events wait for that file's listeners.
core.hook("prepare", function()
    for _, id in ipairs(statecast.entities(nodes.PLAYER)) do
        if statecast.get(id, nodes.PLAYER).client == statecast.client() then
            build(id)
        end
    end
    build_all()
end)

---@param event { entity: Entity }
core.hook("appeared", function(event)
    build(event.entity)
end)

---@param event { entity: Entity, reason: string }
local function leave(event)
    if nodes.by_id[event.entity] then
        catch_up()
    end
    local node = nodes.by_id[event.entity]
    if node == players.world or node and node.twin and event.reason == "out_of_view" then
        unbind(node)
    elseif node then
        -- The server's children go first, so one that is still here has another parent, of which it has yet to hear.
        for _, child in ipairs(table.clone(node.children)) do
            if child.id then
                nodes.set_parent(child, nil)
                ripening[#ripening + 1] = child
            end
        end
        entity.remove(node)
    end
end
core.hook("disappeared", leave)

---@param name string
---@param fn fun(node: Node, netvar: NetvarState?, event: table)
local function on(name, fn)
    core.hook(name, function(event)
        local node = nodes.by_id[event.entity]
        if node then
            fn(node, node.by_component[event.component], event)
        elseif name == "added" and event.component == ENTITY then
            build(event.entity)
        end
    end)
end

on("added", function(_, netvar)
    if netvar then
        read(netvar)
    end
end)

on("removed", function(_, _, event)
    if event.component == ENTITY then
        leave(event)
    end
end)

on("changed", function(node, netvar, event)
    if netvar then
        -- Then this is a later packet, and the earlier one's value is still to be told.
        if netvar.is_queued then
            catch_up()
        end
        local decode = netvar.kind.decode
        netvars.hear(
            netvar,
            event.new,
            event.old == event.new or decode ~= nil and decode(event.old) == decode(event.new)
        )
    elseif event.component == ENTITY and event.field == "netvars" then
        mismatch.check_later(node)
    end
end)

on("resolved", function(_, netvar, event)
    if netvar then
        netvars.hear(netvar, event.target, true)
    end
end)

on("triggered", function(_, netvar, event)
    if netvar then
        netvars.hear_pushes(netvar, event.times)
    end
end)

on("call", function(node, _, event)
    local netvar = event.name == nodes.PUSH and node.by_component[event.args.netvar]
    if netvar then
        netvars.hear_pushes(netvar, 1)
        dirty.fire()
    end
end)

on("parent_changed", function(node)
    ripening[#ripening + 1] = node
end)

for name, has in pairs({ item_added = true, item_removed = false }) do
    on(name, function(node, _, event)
        if event.component == ENTITY then
            node.tags[event.key] = has or nil
            ripening[#ripening + 1] = event.key:find("^_") and node or nil
        end
    end)
end

return link
