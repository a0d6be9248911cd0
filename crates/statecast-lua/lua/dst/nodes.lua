-- What the runtime keeps for each inst, out of the way of the fields that mods put on it.

local core = require("runtime.core")
local objects = require("runtime.objects")

---@class Node
---@field inst any
---@field guid integer
---@field id Entity? Its entity, once it has one.
---@field prefab string? None if it came from a bare `CreateEntity()`.
---@field tags table<string, true>
---@field parent Node?
---@field children Node[]
---@field netvars NetvarState[] In the order of their declaring.
---@field by_component table<string, NetvarState>
---@field replicas table<string, table | false>
---@field listeners table<string, Listener[]> Those that listen to it, by event.
---@field listening table<Listener, true> Where it listens.
---@field tasks table<TaskState, true>
---@field position number[]? Its own copy, for while it has no entity.
---@field target Node | false | nil `SetClassifiedTarget`'s; false for everyone.
---@field keeper Node? The player whose hidden child it was, and to whom it goes until it has a target.
---@field context { node: Node, replica: string? }? What was being set up when it was made.
---@field client integer? A player's, on the server.
---@field twin string? What pairs a bare entity with the other side's.
---@field twins table<string, Node>? Its bare children, by that.
---@field twin_counts table<string, integer>?
---@field pristine table? Its components at `SetPristine`, if its prefab has yet to be defined.
---@field pristine_tags table<string, true>?
---@field has_network boolean?
---@field is_player boolean?
---@field is_hidden boolean?
---@field was_made_hidden boolean?
---@field is_classified boolean?
---@field is_pristine boolean?
---@field is_ripe boolean? On a client, it has had its replicas and its `OnEntityReplicated`.
---@field is_stand_in boolean? On a client, no script made it.
---@field is_spared boolean? On the server, its entity is the game's, and outlives it.
---@field last_id Entity? The entity that it had when it was removed, which may come back with another inst.
---@field controller Entity? A player's, on the server, once its client has joined.
---@field is_the_games boolean? A player's entity is a pawn that the game made.
---@field is_unsent boolean? It is not networked, and has an entity only to be saved.
---@field is_marked boolean? Its entity is marked to persist.
---@field saved_keys table<string, true>? The items of its saved data that it answers for.
---@field unloaded table<string, true>? Those whose `OnLoad` failed.
---@field undeclared table<string, { value: any }>? Saved netvars that have not been declared, by component.
---@field away table<string, true>? The `net_entity` components whose targets were not here when it was loaded.
---@field is_stirred boolean?
---@field is_removed boolean?

---What differs between the sides. `dst.server` or `dst.client` fills it in.
---@class Link
---@field id fun(node: Node): Entity?
---@field pristine fun(node: Node)
---@field spawned fun(node: Node)
---@field tagged fun(node: Node, tag: string, has: boolean)
---@field moved fun(node: Node, position: number[])
---@field classified fun(node: Node)
---@field declared fun(netvar: NetvarState)
---@field pushed fun(netvar: NetvarState)
---@field removed fun(node: Node)
---@field keep fun(node: Node): Entity On the server, like the rest.
---@field living fun(node: Node): Entity?
---@field take_over fun(node: Node, id: Entity)
---@field adopt fun(node: Node, id: Entity)
---@field recall fun(netvar: NetvarState)

local nodes = {
    ENTITY = "dst.Entity",
    PLAYER = "dst.Player",
    WORLD = "dst.World",
    TRANSFORM = "statecast.Transform",
    PUSH = "dst.push",
    ---`Ents`.
    ---@type table<integer, table>
    insts = {},
    ---@type table<Entity, Node>
    by_id = {},
    ---The prefab whose function is running.
    ---@type string?
    making = nil,
    ---How many prefabs are being spawned, one within another.
    depth = 0,
    ---Whether modmain.lua has had its turn.
    has_begun = false,
    ---The player whose post-inits are running, or the entity whose replica is being built, with that replica's name.
    ---@type { node: Node, replica: string? }?
    context = nil,
    ---@type Link
    link = {} --[[@as any]],
}

---@type Node[]
local stirred = {}

---A table from a peer may have any key, but has no metatable.
---@param value any An inst, or its `entity`.
---@return Node?
function nodes.find(value)
    return type(value) == "table" and getmetatable(value) and rawget(value, "_node") or nil
end

---@param value any
---@param what string
---@return Node
function nodes.of(value, what)
    local node = nodes.find(value)
    if not node then
        core.fail("%s must be an entity, and is %s", what, tostring(value))
    end
    return node --[[@as Node]]
end

---The node of an entity, or else one that stands for it while it is away.
---@param id Entity
---@return Node
function nodes.named(id)
    return nodes.by_id[id] or { last_id = id, is_removed = true } --[[@as any]]
end

---The same node, unless its entity has left and come back.
---@param node Node
---@return Node
function nodes.current(node)
    return node.is_removed and nodes.by_id[node.last_id] or node
end

---A bare child with netvars needs no `AddNetwork`: they could mean nothing else.
---@param node Node
---@return boolean
function nodes.is_networked(node)
    local parent = not node.prefab and #node.netvars > 0 and node.parent
    return node.has_network or (parent and nodes.is_networked(parent)) or false
end

---Calls a function, noting what it sets up in each entity that it makes.
---@param node Node
---@param replica string?
---@param fn function
---@param ... any
---@return any
function nodes.within(node, replica, fn, ...)
    local outer = nodes.context
    nodes.context = { node = node, replica = replica }
    local is_done, result = pcall(fn, ...)
    nodes.context = outer
    if not is_done then
        error(result, 0)
    end
    return result
end

---Notes that its link to the network may have changed.
---@param node Node
function nodes.stir(node)
    if not node.is_stirred then
        node.is_stirred = true
        stirred[#stirred + 1] = node
    end
end

---@return Node[]?
function nodes.take_stirred()
    if #stirred == 0 then
        return nil
    end
    local taken = stirred
    stirred = {}
    for _, node in ipairs(taken) do
        node.is_stirred = false
    end
    return taken
end

---@param node Node
---@param id Entity?
function nodes.set_id(node, id)
    objects.set_id(nodes.by_id, node, node.inst, id)
end

---@param node Node
---@param parent Node?
function nodes.set_parent(node, parent)
    local old = node.parent
    if old and not old.is_removed then
        table.remove(old.children, table.find(old.children, node))
    end
    node.parent, node.inst.parent = parent, parent and parent.inst
    if parent then
        table.insert(parent.children, node)
    end
end

return nodes
