-- `Prefab`, `PrefabFiles` and `SpawnPrefab`.

local core = require("runtime.core")
local entity = require("dst.entity")
local loader = require("runtime.loader")
local nodes = require("dst.nodes")

---@class PrefabState
---@field name string
---@field fn function
---@field place string

local prefabs = {
    ---@type table<string, PrefabState>
    all = {},
    ---@type table<string, function[]>
    post_inits = {},
}

---@type table<Mod, table<string, true>>
local listed = {}

---@param path string Its last part is the name.
---@param fn function
---@return PrefabState
function prefabs.define(path, fn)
    core.expect(path, "string", "a prefab's name")
    core.expect(fn, "function", "a prefab's function")
    local name = path:match("[^/]*$")
    if #name == 0 or #name > 100 or name:find("%c") or not utf8.len(name) or name == "world" or name == "player" then
        core.fail('a prefab\'s name has 1 to 100 bytes and no control characters, and is not "world" or "player"')
    end
    prefabs.all[name] = { name = name, fn = fn, place = core.here("") }
    return prefabs.all[name]
end

---Runs the files in each mod's `PrefabFiles` that have not been run.
local function load_listed()
    for _, mod in ipairs(loader.mods) do
        local names = rawget(mod.globals, "PrefabFiles") or {}
        listed[mod] = listed[mod] or {}
        for _, name in ipairs(type(names) == "table" and names or { names }) do
            if not listed[mod][name] then
                listed[mod][name] = true
                local owner, file = loader.find("prefabs/" .. tostring(name), mod)
                if owner then
                    core.guard(loader.run, owner, file)
                else
                    core.report(
                        "%s/modmain.lua: PrefabFiles lists %q, and there is no prefabs/%s.lua",
                        mod.name,
                        tostring(name),
                        tostring(name)
                    )
                end
            end
        end
    end
end
core.hook("prepare", load_listed)

---@param name string
---@return PrefabState?
function prefabs.find(name)
    if not prefabs.all[name] then
        load_listed()
    end
    return prefabs.all[name]
end

---@param node Node
function prefabs.run_post_inits(node)
    for _, post_init in ipairs(prefabs.post_inits[node.prefab] or {}) do
        core.guard(post_init, node.inst)
    end
end

---@param prefab PrefabState
---@return Node
local function construct(prefab)
    local inst = prefab.fn()
    if not nodes.find(inst) then
        error(string.format("%sthe function of prefab %q must return its entity", prefab.place, prefab.name), 0)
    end
    return inst._node
end

---@param name string
---@param id Entity? The saved entity that it is for.
---@return Node
function prefabs.spawn(name, id)
    core.expect(name, "string", "a prefab's name")
    local prefab = prefabs.find(name)
    if not prefab then
        core.fail("there is no prefab %q; return it from prefabs/%s.lua, and list that in PrefabFiles", name, name)
    end
    local outer = nodes.making
    nodes.making, nodes.depth = name, nodes.depth + 1
    local is_made, node = pcall(entity.all_or_nothing, construct, prefab)
    nodes.making, nodes.depth = outer, nodes.depth - 1
    if not is_made then
        error(node, 0)
    end
    if node.prefab then
        -- Its function has only passed on another prefab's entity, which is therefore no part of something else.
        node.inst.persists = nodes.has_begun and nodes.depth == 0 and not nodes.context
    end
    node.prefab, node.inst.prefab, node.is_pristine = name, name, true
    if id then
        nodes.link.adopt(node, id)
    end
    nodes.depth = nodes.depth + 1
    prefabs.run_post_inits(node)
    nodes.depth = nodes.depth - 1
    nodes.link.spawned(node)
    return node
end

return prefabs
