-- Components, and their replicas.
--
-- The tag `_NAME` says that an entity has a replica. `__NAME` says that it had one, whose netvars it therefore still has.

local core = require("runtime.core")
local loader = require("runtime.loader")
local nodes = require("dst.nodes")

local components = {
    ---@type table<string, true>
    replicable = {},
    ---@type table<string, function[]>
    post_inits = {},
    ---The classes that mods need not have.
    ---@type table<string, any>
    built_in = {},
}

---Those whose `OnUpdate` is called, in order. An entry with no component has stopped.
---@type { node: Node, component: table? }[]
local updating = {}
---@type table<table, { node: Node, component: table? }>
local entries = {}

---@param file string
---@return any
local function class_in(file)
    if components.built_in[file] and not loader.find("components/" .. file) then
        return components.built_in[file]
    end
    local class = loader.load("components/" .. file)
    if type(class) ~= "table" and type(class) ~= "function" then
        core.fail("components/%s.lua must return its class", file)
    end
    return class
end

---@param node Node
---@param name string
local function build_replica(node, name)
    if node.replicas[name] == nil then
        node.replicas[name] = false
        node.replicas[name] = nodes.within(node, name, class_in(name .. "_replica"), node.inst)
    end
    node.inst.replica[name] = node.replicas[name] or nil
end

---@param node Node
---@param name string
---@return table
function components.add(node, name)
    core.expect(name, "string", "a component's name")
    local inst = node.inst
    if inst.components[name] then
        return inst.components[name]
    end
    local class = class_in(name)
    if components.replicable[name] then
        build_replica(node, name)
        inst:AddTag("_" .. name)
        inst:RemoveTag("__" .. name)
    end
    local component = class(inst)
    inst.components[name] = component
    for _, post_init in ipairs(components.post_inits[name] or {}) do
        core.guard(post_init, component, inst)
    end
    return component
end

---@param node Node
---@param name string
function components.remove(node, name)
    local inst = node.inst
    local component = inst.components[name]
    if not component then
        return
    end
    components.stop_updating(component)
    inst.components[name] = nil
    if component.OnRemoveFromEntity then
        core.guard(component.OnRemoveFromEntity, component)
    end
    if node.replicas[name] then
        inst.replica[name] = nil
        inst:RemoveTag("_" .. name)
        inst:AddTag("__" .. name)
    end
end

---On a client, brings an entity's replicas into line with its tags.
---@param node Node
function components.follow_tags(node)
    local names = {}
    for tag in pairs(node.tags) do
        local name = tag:match("^__?(.+)$")
        if name and loader.find("components/" .. name .. "_replica") then
            names[#names + 1] = name
        end
    end
    table.sort(names)
    for _, name in ipairs(names) do
        core.guard(build_replica, node, name)
    end
    for name in pairs(node.replicas) do
        if not node.tags["_" .. name] then
            node.inst.replica[name] = nil
        end
    end
end

---@param node Node
---@param component table
function components.start_updating(node, component)
    core.expect(component, "table", "a component")
    core.expect(component.OnUpdate, "function", "its `OnUpdate`")
    if not entries[component] then
        entries[component] = { node = node, component = component }
        table.insert(updating, entries[component])
    end
end

---@param component table
function components.stop_updating(component)
    if entries[component] then
        entries[component].component = nil
        entries[component] = nil
    end
end

---@param seconds number
core.hook("tick", function(seconds)
    for index = 1, #updating do
        local component = updating[index].component
        if component and updating[index].node.is_removed then
            components.stop_updating(component)
        elseif component then
            core.guard(component.OnUpdate, component, seconds)
        end
    end
    local going_on = {}
    for _, entry in ipairs(updating) do
        going_on[#going_on + 1] = entry.component and entry
    end
    updating = going_on
end)

return components
