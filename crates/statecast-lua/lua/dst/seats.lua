-- On the server: gives each client a player, and ends it when the client has gone.

local core = require("runtime.core")
local entity = require("dst.entity")
local events = require("dst.events")
local link = require("dst.server")
local nodes = require("dst.nodes")
local players = require("dst.players")
local statecast = require("statecast")

---The players, by controller, which a second login takes over.
---@type table<Entity, Node>
local seats = {}
---@type Entity[]
local vacated = {}

---@param node Node
---@param event { client: integer, controller: Entity }
local function seat(node, event)
    if node.controller then
        seats[node.controller] = nil
    end
    node.client, players.by_client[event.client] = event.client, node
    node.controller, seats[event.controller] = event.controller, node
    local values = { name = node.inst.name, userid = node.inst.userid, client = event.client }
    statecast.insert(node.id --[[@as Entity]], nodes.PLAYER, values)
end

---@param event { client: integer, controller: Entity, user: string? }
core.hook("joined", function(event)
    local client = event.client
    if not statecast.is_connected(client) then
        return
    end
    local pawn = statecast.pawn(client)
    local taken = seats[event.controller] or nodes.by_id[pawn]
    -- A returning user may have been possessing something else.
    for _, inst in ipairs(not (taken and taken.is_player) and players.all or {}) do
        local id = link.living(inst._node)
        taken = id and statecast.owner(id) == event.controller and inst._node or taken
    end
    if taken and taken.is_player and link.living(taken) then
        local is_first = not taken.controller
        seat(taken, event)
        for _, node in pairs(nodes.by_id) do
            link.classified(node)
        end
        if is_first then
            events.push(players.world, "ms_playerjoined", taken.inst)
        end
        return
    end
    local node = players.create("Player " .. client, event.user or tostring(client))
    node.is_the_games = pawn ~= nil and not nodes.by_id[pawn]
    if pawn and node.is_the_games then
        link.take_over(node, pawn)
    else
        node.inst.entity:AddTransform()
        statecast.possess(client, link.id(node))
    end
    seat(node, event)
    players.announce(node)
    events.push(players.world, "ms_playerjoined", node.inst)
end)

---@param event { client: integer, controller: Entity }
core.hook("left", function(event)
    local node = players.by_client[event.client]
    players.by_client[event.client] = nil
    if node and node.client == event.client then
        node.client = nil
        -- The save puts a user's player away, and its inst then goes with its entity.
        vacated[#vacated + 1] = not statecast.is_kept(event.controller) and event.controller or nil
    end
end)

---@param event { entity: Entity }
core.hook("disappeared", function(event)
    vacated[#vacated + 1] = seats[event.entity] and event.entity
end)

-- By now any second login has been heard of.
core.hook("tick", function()
    while #vacated > 0 do
        local controller = table.remove(vacated, 1)
        local left = seats[controller]
        if left and not left.client then
            seats[controller], left.is_spared = nil, left.is_the_games
            entity.remove(left)
        end
    end
end)
