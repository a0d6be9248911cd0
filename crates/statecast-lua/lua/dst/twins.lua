-- Names the entities that both sides make with a bare `CreateEntity()`, so that a client can pair its own with the
-- server's. A child's name is its number among its parent's. Any other's is its first netvar's name, with a number
-- among those that were made for the same player or replica.

local nodes = require("dst.nodes")

local twins = {}

---@type table<string, Node>
local loose = {}
---@type table<string, integer>
local counts = {}

---@param node Node
local function name(node)
    local parent, context = node.parent, node.context
    -- A client builds replicas in an order of its own, so each counts apart.
    local group = context and context.replica or ""
    if parent and nodes.is_networked(parent) then
        -- One with no netvars may well be the server's alone.
        group = #node.netvars > 0 and group or group .. "?"
        parent.twin_counts, parent.twins = parent.twin_counts or {}, parent.twins or {}
        parent.twin_counts[group] = (parent.twin_counts[group] or 0) + 1
        node.twin = group .. "/" .. parent.twin_counts[group]
        parent.twins[node.twin] = node
    elseif node.netvars[1] then
        -- It meets the players in an order of its own too.
        local made_for = context and nodes.link.id(context.node)
        local tally = counts
        if context and made_for then
            tally = context.node.twin_counts or {}
            context.node.twin_counts = tally
        end
        group = string.format("%s %s %s#", tostring(made_for or ""), group, node.netvars[1].name)
        tally[group] = (tally[group] or 0) + 1
        node.twin = group .. tally[group]
        loose[node.twin] = node
    end
end

---Names those that need it, in the order of their making.
---@param stirred Node[]
function twins.name_all(stirred)
    local bare = {}
    for _, node in ipairs(stirred) do
        if not (node.prefab or node.twin or node.is_stand_in or node.is_removed) and nodes.is_networked(node) then
            bare[#bare + 1] = node
        end
    end
    table.sort(bare, function(a, b)
        return a.guid < b.guid
    end)
    for _, node in ipairs(bare) do
        name(node)
    end
end

---@param twin string
---@param parent Node?
---@return Node?
function twins.find(twin, parent)
    return loose[twin] or parent and parent.twins and parent.twins[twin]
end

---@param node Node
function twins.forget(node)
    local siblings = node.parent and node.parent.twins or loose
    for _, names in ipairs({ siblings, loose }) do
        if node.twin and names[node.twin] == node then
            names[node.twin] = nil
        end
    end
end

return twins
