-- `inst.entity`, `inst.Transform` and `inst.Network`.

local core = require("runtime.core")
local netvars = require("dst.netvars")
local nodes = require("dst.nodes")
local statecast = require("statecast")

-- The range of `statecast.Transform`.
local FURTHEST = 2e6

---@class TransformPart
---@field _node Node
local Transform = {}
Transform.__index = Transform

---@param x number
---@param y number
---@param z number
function Transform:SetPosition(x, y, z)
    local position = { x, y, z }
    for axis = 1, 3 do
        local is_held = type(position[axis]) == "number" and math.abs(position[axis]) <= FURTHEST
        if not is_held then
            core.fail("SetPosition takes x, y and z, each within two million, not %s", tostring(position[axis]))
        end
    end
    nodes.link.moved(self._node, position)
    self._node.position = position
end

---@param node Node
---@return number[]
local function position_of(node)
    return node.id and statecast.get(node.id, "statecast.Transform.translation") or node.position or { 0, 0, 0 }
end

---@return number, number, number
function Transform:GetLocalPosition()
    local position = position_of(self._node)
    return position[1], position[2], position[3]
end

---@return number, number, number
function Transform:GetWorldPosition()
    ---@type Node?
    local node = self._node
    local x, y, z = 0, 0, 0
    while node do
        local position = position_of(node)
        x, y, z, node = x + position[1], y + position[2], z + position[3], node.parent
    end
    return x, y, z
end

---@class NetworkPart
---@field _node Node
local Network = {}
Network.__index = Network

---@param target table?
function Network:SetClassifiedTarget(target)
    self._node.target = target ~= nil and nodes.of(target, "a classified's target")
    nodes.link.classified(self._node)
end

---@class EnginePart
---@field _node Node
local Engine = {}
Engine.__index = Engine

---@return TransformPart
function Engine:AddTransform()
    local node = self._node
    if not node.position then
        node.position = { 0, 0, 0 }
        node.inst.Transform = setmetatable({ _node = node }, Transform)
        if core.is_server then
            nodes.link.moved(node, node.position)
        end
    end
    return node.inst.Transform
end

---@return NetworkPart
function Engine:AddNetwork()
    local node = self._node
    node.has_network = true
    node.inst.Network = node.inst.Network or setmetatable({ _node = node }, Network)
    nodes.stir(node)
    return node.inst.Network
end

function Engine:SetPristine()
    local node = self._node
    if not node.is_pristine then
        node.is_pristine = true
        netvars.settle(node)
        nodes.link.pristine(node)
    end
end

---@param parent table?
function Engine:SetParent(parent)
    local node, above = self._node, parent ~= nil and nodes.of(parent, "a parent") or nil
    if above == node.parent or node.is_removed then
        return
    elseif above and above.is_removed then
        core.fail("%s has been removed, so it cannot be a parent", tostring(above.inst))
    end
    local ancestor = above
    while ancestor do
        if ancestor == node then
            core.fail("%s cannot be its own ancestor", tostring(node.inst))
        end
        ancestor = ancestor.parent
    end
    -- Its place among the old parent's children means nothing under the new one.
    if node.twin and node.parent and node.parent.twins and node.parent.twins[node.twin] == node then
        node.parent.twins[node.twin], node.twin = nil, nil
    end
    nodes.set_parent(node, above)
    nodes.stir(node)
    nodes.link.classified(node)
end

---@return table?
function Engine:GetParent()
    return self._node.parent and self._node.parent.inst
end

function Engine:Hide()
    self._node.is_hidden = true
    self._node.was_made_hidden = self._node.was_made_hidden or not self._node.is_pristine
    nodes.link.classified(self._node)
end

function Engine:Show()
    self._node.is_hidden = false
    nodes.link.classified(self._node)
end

---@return boolean
function Engine:IsVisible()
    return not self._node.is_hidden
end

---@return boolean
function Engine:IsValid()
    return not self._node.is_removed
end

---@return integer
function Engine:GetGUID()
    return self._node.guid
end

return Engine
