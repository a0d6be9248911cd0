-- `CreateEntity`, and the methods of an inst.

local Engine = require("dst.engine")
local components = require("dst.components")
local core = require("runtime.core")
local dirty = require("dst.dirty")
local events = require("dst.events")
local nodes = require("dst.nodes")
local tasks = require("dst.tasks")
local twins = require("dst.twins")

---@class InstState
---@field _node Node
---@field entity EnginePart
---@field prefab string?
local Script = {}
Script.__index = Script

local entity = { Script = Script }

local last_guid = 100000
local new_inst = core.pool(function()
    return { GUID = 0, components = false, replica = false, _node = false, entity = false, persists = false }
end)
---Those that were made in this turn.
---@type Node[]
local fresh = {}

---@return Node
function entity.create()
    last_guid = last_guid + 1
    ---@type Node
    local node = {
        inst = setmetatable(new_inst(), Script),
        guid = last_guid,
        context = nodes.context,
        tags = {},
        children = {},
        netvars = {},
        by_component = {},
        replicas = {},
        listeners = {},
        listening = {},
        tasks = {},
    }
    node.inst.GUID, node.inst.components, node.inst.replica = last_guid, {}, {}
    node.inst._node, node.inst.entity = node, setmetatable({ _node = node }, Engine)
    -- What modmain.lua or another entity's constructor makes, it makes again after a load.
    node.inst.persists = nodes.has_begun and nodes.depth <= 1 and not nodes.context
    nodes.insts[last_guid], fresh[#fresh + 1] = node.inst, node
    return node
end

---@return integer
function entity.last_guid()
    return last_guid
end

---Calls a function that makes an entity. If it fails, nothing that it has made is left.
---@param make function
---@param ... any
---@return any
function entity.all_or_nothing(make, ...)
    local first = last_guid + 1
    local is_made, result = pcall(make, ...)
    if not is_made then
        for guid = last_guid, first, -1 do
            if nodes.insts[guid] then
                entity.remove(nodes.insts[guid]._node)
            end
        end
        error(result, 0)
    end
    return result
end

---@param node Node
function entity.remove(node)
    local inst = node.inst
    if not nodes.insts[node.guid] then
        return
    end
    nodes.insts[node.guid] = nil
    for _, state in ipairs(node.netvars) do
        dirty.tell(state)
    end
    events.push(node, "onremove")
    for _, group in ipairs({ inst.components, inst.replica }) do
        for _, component in pairs(table.clone(group)) do
            if type(component) == "table" and component.OnRemoveEntity then
                core.guard(component.OnRemoveEntity, component)
            end
        end
    end
    if inst.OnRemoveEntity then
        core.guard(inst.OnRemoveEntity, inst)
    end
    twins.forget(node)
    nodes.set_parent(node, nil)
    node.is_removed = true
    for _, child in ipairs(node.children) do
        entity.remove(child)
    end
    events.forget(node)
    for task in pairs(node.tasks) do
        task:Cancel()
    end
    nodes.link.removed(node)
    node.last_id = core.is_server and node.id or nil
    nodes.set_id(node, nil)
end

core.hook("prepare", function()
    nodes.has_begun = true
end)

-- Setting up ends with the turn, whether or not a script says so.
core.hook("flush", function()
    nodes.making, nodes.context, nodes.depth = nil, nil, 0
    for _, node in ipairs(fresh) do
        node.is_pristine = true
    end
    table.clear(fresh)
end)

---@return string
function Script:__tostring()
    return string.format("%d - %s", self._node.guid, tostring(self.prefab or ""))
end

---@return Entity?
function Script:__entity()
    local node = self._node
    local id = nodes.link.id(node)
    if not id and not node.is_removed then
        core.fail(
            "%s is on this side alone, so it cannot be sent. Make it on the server, with `entity:AddNetwork()`",
            tostring(self)
        )
    end
    return id
end

function Script:Remove()
    if self._node.prefab == "world" then
        core.fail("TheWorld cannot be removed")
    end
    entity.remove(self._node)
end

---@return boolean
function Script:IsValid()
    return not self._node.is_removed
end

---@param tag string
function Script:AddTag(tag)
    if type(tag) ~= "string" or not utf8.len(tag) then
        core.fail("a tag is a string of text, not %s", tostring(tag))
    elseif not self._node.tags[tag] then
        nodes.link.tagged(self._node, tag, true)
        self._node.tags[tag] = true
    end
end

---@param tag string
function Script:RemoveTag(tag)
    if self._node.tags[tag] then
        nodes.link.tagged(self._node, tag, false)
        self._node.tags[tag] = nil
    end
end

---@param tag string
---@return boolean
function Script:HasTag(tag)
    return self._node.tags[tag] == true
end

---@param parent table?
function Script:SetParent(parent)
    self.entity:SetParent(parent)
end

---@param child table
function Script:AddChild(child)
    nodes.of(child, "a child").inst.entity:SetParent(self)
end

function Script:Hide()
    self.entity:Hide()
end

function Script:Show()
    self.entity:Show()
end

---@param event string
---@param fn function
---@param source table?
function Script:ListenForEvent(event, fn, source)
    events.listen(self._node, nodes.of(source or self, "an event's source"), event, fn)
end

---@param event string
---@param fn function
---@param source table?
function Script:RemoveEventCallback(event, fn, source)
    events.stop(self._node, nodes.of(source or self, "an event's source"), event, fn)
end

---@param event string
---@param data any
function Script:PushEvent(event, data)
    events.push(self._node, event, data)
end

---@param seconds number
---@param fn function
---@param ... any
---@return TaskState
function Script:DoTaskInTime(seconds, fn, ...)
    return tasks.start(self._node, seconds, nil, fn, ...)
end

---@param period number
---@param fn function
---@param first number?
---@param ... any
---@return TaskState
function Script:DoPeriodicTask(period, fn, first, ...)
    if type(period) ~= "number" or period ~= period then
        core.fail("a task's period must be a number of seconds, and is %s", tostring(period))
    end
    return tasks.start(self._node, first or period, period, fn, ...)
end

---@param name string
---@return table
function Script:AddComponent(name)
    return components.add(self._node, name)
end

---@param name string
function Script:RemoveComponent(name)
    components.remove(self._node, name)
end

---@param component table
function Script:StartUpdatingComponent(component)
    components.start_updating(self._node, component)
end

---@param component table
function Script.StopUpdatingComponent(_, component)
    components.stop_updating(component)
end

return entity
