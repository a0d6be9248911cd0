-- The server's side: gives each networked inst an entity.
--
-- An entity is spawned as late as it can be: when its prefab's function has returned, when its id is needed, or at the
-- end of the turn. By then it is known which prefab it is of.

local batches = require("dst.batches")
local core = require("runtime.core")
local dirty = require("dst.dirty")
local entity = require("dst.entity")
local netvars = require("dst.netvars")
local nodes = require("dst.nodes")
local players = require("dst.players")
local statecast = require("statecast")
local twins = require("dst.twins")

local ENTITY, TRANSFORM, link = nodes.ENTITY, nodes.TRANSFORM, nodes.link
local TAGS = ENTITY .. ".tags"
-- A trigger reaches only the clients that have its entity. For this many seconds a push goes as a call, which waits for it.
local YOUNG = 2

statecast.add_component(ENTITY, { prefab = "text", twin = "text", tags = { "set", "text" }, netvars = "int" })
statecast.add_component(nodes.PLAYER, { name = "text", userid = "text", client = "double" })
statecast.add_component(nodes.WORLD)
statecast.add_call(nodes.PUSH, { to = "viewers", args = { netvar = "text" } })

---By component.
---@type table<string, integer>
local fields = {}
---The components of each prefab in the schema; false if the game has taken its name.
---@type table<string, table | false>
local defined = {}
---@type NetvarState[]
local pushes = {}
---Those with a trigger in this tick, which a despawn in the same tick would swallow.
---@type table<Node, true>
local triggered = {}

---@param netvar NetvarState
---@return any
local function encode(netvar)
    local encoder = netvar.kind.encode
    if encoder then
        return encoder(dirty.shared(netvar))
    end
    return dirty.shared(netvar)
end

---Without references, since two new entities may name each other.
---@param node Node
---@param prefab string?
---@return table<string, table>
local function components_of(node, prefab)
    local tags = {}
    for tag in pairs(node.tags) do
        tags[#tags + 1] = tag
    end
    local all = { [ENTITY] = { prefab = prefab or "", tags = tags, netvars = #node.netvars } }
    all[TRANSFORM] = node.position and { translation = node.position }
    for _, netvar in ipairs(node.netvars) do
        all[netvar.component] = {}
        if netvar.kind_name ~= "net_entity" and netvar.kind_name ~= "net_event" then
            all[netvar.component].value = encode(netvar)
        end
    end
    return all
end

---The first entity of a prefab defines it. Every client is sent the schema, so a secret's values are left out.
---@param node Node
---@return table?
local function prefab_of(node)
    local name, pristine = node.prefab, node.pristine
    node.pristine = nil
    if name and defined[name] == nil and name ~= "world" then
        local all = pristine or components_of(node, name)
        if not pristine or node.is_hidden or node.keeper or node.target then
            for component in pairs(all) do
                all[component] = {}
            end
        end
        all[ENTITY].prefab, all[TRANSFORM] = name, all[TRANSFORM] and {}
        defined[name] = pcall(statecast.add_prefab, name, all) and all
    end
    return name and defined[name] or nil
end

---@param node Node
---@param id Entity
local function attach(node, id)
    nodes.set_id(node, id)
    link.classified(node)
    for _, netvar in ipairs(node.netvars) do
        netvar.netvar[2], netvar.since = not netvar.is_local and id, core.time
    end
    for _, netvar in ipairs(node.netvars) do
        -- Nil is written too where the prefab may have another value.
        if netvar.kind.encode and not (node.away and node.away[netvar.component] and encode(netvar) == nil) then
            netvars.write(id, fields[netvar.component], encode(netvar))
        end
    end
    nodes.stir(node)
    for _, child in ipairs(node.children) do
        nodes.stir(child)
    end
end

function link.id(node)
    if node.id or node.is_removed or not nodes.is_networked(node) then
        return node.id
    end
    local all, prefab = components_of(node, node.prefab), prefab_of(node)
    local id = statecast.spawn(all, prefab and node.prefab)
    for component in pairs(prefab or {}) do
        if not all[component] then
            statecast.remove(id, component)
        end
    end
    attach(node, id)
    return id
end

---The game may have despawned it, which is heard only after the tick.
function link.living(node)
    return node.id and statecast.contains(node.id) and node.id or nil
end

---Its entity, which for one that is not networked is hidden, and is there only to be saved.
function link.keep(node)
    if not link.id(node) then
        node.is_unsent = true
        attach(node, statecast.spawn(components_of(node, node.prefab)))
        statecast.set_visibility(node.id --[[@as Entity]], "hidden")
    end
    return node.id --[[@as Entity]]
end

---Gives an inst a saved entity, in place of any that its constructor needed.
function link.adopt(node, id)
    batches.flush()
    local old, all = link.living(node), components_of(node, node.prefab)
    for _, component in ipairs(statecast.components(id)) do
        local target = component:find("^net_entity:") and statecast.get(id, component).value
        -- A field may keep a reference to an entity that is not here, but cannot be given one again.
        if target and not statecast.contains(target) then
            node.away = node.away or {}
            node.away[component], all[component] = true, nil
        elseif component:find("^net_%l+:") and not all[component] then
            statecast.remove(id, component)
        end
    end
    for component, values in pairs(all) do
        statecast.insert(id, component, values)
    end
    node.pristine, node.is_unsent = nil, not nodes.is_networked(node)
    attach(node, id)
    if node.is_unsent then
        statecast.set_visibility(id, "hidden")
    end
    if not old then
        return
    end
    for _, component in ipairs(statecast.components(old)) do
        if not statecast.has(id, component) then
            statecast.insert(id, component, statecast.get(old, component))
        end
    end
    for _, child in ipairs(statecast.children(old)) do
        statecast.set_parent(child, id)
    end
    -- Only what was made with it can name it.
    for later = node.guid, entity.last_guid() do
        local other = nodes.insts[later] and nodes.insts[later]._node
        for _, netvar in ipairs(other and link.living(other) and other.netvars or {}) do
            if dirty.shared(netvar) == node then
                netvars.write(other.id, netvar.field, id)
            end
        end
    end
    statecast.despawn(old)
end

---Gives an inst an entity that the game made.
function link.take_over(node, id)
    statecast.insert(id, ENTITY, components_of(node, node.prefab)[ENTITY])
    if statecast.has(id, TRANSFORM) then
        node.inst.entity:AddTransform()
    end
    attach(node, id)
end

---Gives a netvar its saved value, if it has one.
function link.recall(netvar)
    local node, handle = netvar.node, netvar.netvar --[[@as any]]
    local saved, id = node.undeclared[netvar.component], link.living(node)
    node.undeclared[netvar.component] = nil
    if not (saved and id) then
        return
    end
    local value, kind = saved.value, netvar.kind
    if netvar.kind_name ~= "net_entity" then
        value = kind.decode and kind.decode(value) or value
        handle:set(kind.read and kind.read(value) or value)
    elseif value == nil or nodes.by_id[value] then
        handle:set(value and nodes.by_id[value].inst)
    elseif not handle:value() then
        -- Its target is away. Had the constructor made another, as it does a classified, that would stay.
        handle[1] = nodes.named(value)
    end
end

function link.pristine(node)
    if nodes.making and defined[nodes.making] == nil then
        node.pristine = components_of(node, nil)
    end
end

function link.spawned(node)
    if node.id then
        statecast.set(node.id, ENTITY, { prefab = node.prefab })
    end
    link.id(node)
end

function link.tagged(node, tag, has)
    local id, edit = link.living(node), has and statecast.insert_item or statecast.remove_item
    if id then
        edit(id, TAGS, tag)
    end
end

function link.moved(node, position)
    local id = link.living(node)
    if id then
        statecast.insert(id, TRANSFORM, { translation = position })
    end
end

function link.classified(node)
    -- Showing a classified, or taking it from its player, must not give it away. An item that is put down again is for all.
    local is_kept = node.keeper and (node.was_made_hidden or not node.prefab)
    if node.parent and node.parent.is_player and (node.is_hidden or is_kept) then
        node.keeper = node.parent
    elseif not is_kept then
        node.keeper = nil
    end
    local id, target = link.living(node), node.target
    if target == nil then
        target = node.keeper
    end
    if id and (target or node.is_classified) and not node.is_unsent then
        statecast.set_visibility(id, target and { clients = { nodes.current(target).client } } or "always")
        node.is_classified = target and true or false
    end
end

function link.declared(netvar)
    local component, id = netvar.component, link.living(netvar.node)
    if not fields[component] then
        statecast.add_component(component, { value = netvar.kind.type })
        fields[component] = statecast.field(component .. ".value")
    end
    netvar.field = fields[component]
    if id then
        if not (netvar.node.away and netvar.node.away[component]) then
            statecast.insert(id, component)
        end
        statecast.set(id, ENTITY, { netvars = #netvar.node.netvars + 1 })
        netvar.netvar[2], netvar.since = id, core.time
    end
end

function link.pushed(netvar)
    local id = link.living(netvar.node)
    if id and core.time - netvar.since > YOUNG then
        statecast.force(id, netvar.field)
        triggered[netvar.node] = true
    elseif id then
        statecast.call(nodes.PUSH, { netvar = netvar.component }, id)
    else
        pushes[#pushes + 1] = netvar
    end
end

function link.removed(node)
    batches.flush()
    for _, netvar in ipairs(node.netvars) do
        netvar.netvar[2] = false
    end
    local id = link.living(node)
    if id and node.is_spared then
        statecast.remove(id, ENTITY)
        statecast.remove(id, nodes.PLAYER)
    elseif id then
        -- An inst that has left it in this turn is still its entity's child.
        for _, child in ipairs(statecast.children(id)) do
            if nodes.by_id[child] then
                statecast.set_parent(child, nil)
            end
        end
        -- A call on an entity brings its last state with it, so one that names no netvar saves the triggers.
        if triggered[node] then
            statecast.call(nodes.PUSH, { netvar = "" }, id)
        end
        statecast.despawn(id)
    end
end

---@param node Node
local function relink(node)
    local id = link.id(node) and link.living(node)
    if id then
        if node.is_unsent and nodes.is_networked(node) then
            node.is_unsent, node.is_classified = false, true
            link.classified(node)
        end
        local parent = node.parent and link.id(node.parent) and link.living(node.parent)
        -- A child is sent only with its parent.
        parent = parent and (node.is_unsent or nodes.is_networked(node.parent)) and parent or nil
        -- A parent that is no inst is the game's own affair.
        local old = statecast.parent(id)
        if parent or nodes.by_id[old] then
            statecast.set_parent(id, parent)
        end
        statecast.set(id, ENTITY, { twin = node.twin or "" })
    end
end

core.hook("flush", function()
    for stirred in nodes.take_stirred do
        twins.name_all(stirred)
        for _, node in ipairs(stirred) do
            core.attempt(relink, node)
        end
    end
    for _, netvar in ipairs(#pushes > 0 and table.clone(pushes) or pushes) do
        if link.living(netvar.node) then
            link.pushed(netvar)
        end
    end
    table.clear(pushes)
end)

core.hook("begin", function()
    players.world.inst.isnew = statecast.is_new()
    statecast.insert(link.id(players.world) --[[@as Entity]], nodes.WORLD)
end)

core.hook("flush", batches.flush)
core.hook("sent", function()
    table.clear(triggered)
end)

---@param event { entity: Entity }
core.hook("disappeared", function(event)
    if nodes.by_id[event.entity] then
        entity.remove(nodes.by_id[event.entity])
    end
end)

return link
