-- `ThePlayer`, `AllPlayers`, `AddPlayerPostInit` and `TheWorld`.

local core = require("runtime.core")
local entity = require("dst.entity")
local events = require("dst.events")
local loader = require("runtime.loader")
local nodes = require("dst.nodes")
local prefabs = require("dst.prefabs")

---@param prefab string
---@return Node
local function create(prefab)
    local node = entity.create()
    node.prefab, node.inst.prefab, node.is_pristine = prefab, prefab, true
    node.inst.persists = true
    node.inst.entity:AddNetwork()
    return node
end

local players = {
    ---`AllPlayers`.
    ---@type table[]
    all = {},
    ---On the server.
    ---@type table<integer, Node>
    by_client = {},
    world = create("world"),
}
players.world.inst.ismastersim = core.is_server

---@param name string
---@param userid string
---@return Node
function players.create(name, userid)
    local node = create("player")
    node.is_player, node.tags.player, node.inst.name, node.inst.userid = true, true, name, userid
    return node
end

---Shows mods a player that has its entity.
---@param node Node
function players.announce(node)
    local inst = node.inst
    table.insert(players.all, inst)
    events.listen(node, node, "onremove", function()
        table.remove(players.all, table.find(players.all, inst) or #players.all + 1)
        events.push(players.world, core.is_server and "ms_playerleft" or "playerexited", inst)
        if loader.GLOBAL.ThePlayer == inst then
            loader.GLOBAL.ThePlayer = nil
        end
    end)
    nodes.within(node, nil, prefabs.run_post_inits, node)
end

---`AddPrefabPostInit`. The world and the players that are here already get theirs at once.
---@param prefab string
---@param fn function
function players.add_post_init(prefab, fn)
    core.expect(prefab, "string", "a prefab's name")
    core.expect(fn, "function", "a post-init")
    local all = table.clone(prefabs.post_inits[prefab] or {})
    all[#all + 1], prefabs.post_inits[prefab] = fn, all
    for _, inst in
        ipairs(prefab == "player" and table.clone(players.all) or { prefab == "world" and players.world.inst or nil })
    do
        nodes.within(inst._node, nil, core.guard, fn, inst)
    end
end

return players
