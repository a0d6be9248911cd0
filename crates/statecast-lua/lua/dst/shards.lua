-- `TheShard`, migration, and the `worldmigrator` component.

local Class = require("dst.class")
local components = require("dst.components")
local core = require("runtime.core")
local events = require("dst.events")
local nodes = require("dst.nodes")
local players = require("dst.players")
local statecast = require("statecast")

local shards = {}

---@return string
function shards.GetShardId()
    return statecast.shard()
end

---@param node Node
---@param worldid string?
---@param reason string
local function fail(node, worldid, reason)
    if node.listeners.migration_failed then
        events.push(node, "migration_failed", { worldid = worldid, reason = reason })
    else
        core.warn("%s did not migrate: %s", tostring(node.inst), reason)
    end
end

---@param inst any
---@param worldid string?
---@param portalid any
---@return string? why_not
local function migrate(inst, worldid, portalid)
    local node = nodes.of(inst, "what migrates")
    if not node.prefab or node.is_removed then
        core.fail("only a player or a prefab's entity that is still here can migrate, not %s", tostring(inst))
    end
    ---@type string?
    local why = "the portal is not linked to a shard"
    if worldid ~= nil then
        why = statecast.hand_over(nodes.link.keep(node), worldid, { migration = { portalid = portalid } })
    end
    if why then
        fail(node, worldid, why)
    end
    return why
end

---@class Migrator
---@field inst any
---@field id any
---@field enabled boolean
---@field linkedWorld string?
---@field receivedPortal any
local Migrator = Class(function(self, inst)
    self.inst, self.id, self.enabled = inst, 1, true
end)
components.built_in.worldmigrator = Migrator

---@param id any
function Migrator:SetID(id)
    self.id = id
end

---@param enabled boolean
function Migrator:SetEnabled(enabled)
    self.enabled = enabled
end

---@param worldid string?
function Migrator:SetDestinationWorld(worldid)
    self.linkedWorld = worldid
end

---@param worldid string
---@param portalid any
function Migrator:SetReceivedPortal(worldid, portalid)
    self.linkedWorld, self.receivedPortal = worldid, portalid
end

---@return boolean
function Migrator:IsLinked()
    return self.linkedWorld ~= nil
end

---@return boolean
function Migrator:IsActive()
    return self.enabled and self:IsLinked() and table.find(statecast.shards(), self.linkedWorld) ~= nil
end

---@param worldid string
---@param portalid any
---@return boolean
function Migrator:IsDestinationForPortal(worldid, portalid)
    return self.linkedWorld == worldid and (self.receivedPortal or self.id) == portalid
end

---@param doer any
---@return boolean, string?
function Migrator:Activate(doer)
    if not self.enabled then
        fail(nodes.of(doer, "what migrates"), self.linkedWorld, "the portal is not enabled")
        return false, "the portal is not enabled"
    end
    local why = migrate(doer, self.linkedWorld, self.id)
    if not why then
        self.inst:PushEvent("migration_activate", { doer = doer })
    end
    return not why, why
end

---@return table
function Migrator:OnSave()
    return { id = self.id, enabled = self.enabled, linkedWorld = self.linkedWorld, receivedPortal = self.receivedPortal }
end

---@param data table
function Migrator:OnLoad(data)
    self.id, self.enabled = data.id, data.enabled
    self.linkedWorld, self.receivedPortal = data.linkedWorld, data.receivedPortal
end

---The oldest of those that are linked to another shard's portal.
---@param worldid string
---@param portalid any
---@return any
local function portal_for(worldid, portalid)
    local found
    for _, inst in pairs(nodes.insts) do
        local migrator = inst.components.worldmigrator
        if migrator and migrator:IsDestinationForPortal(worldid, portalid) then
            found = found and found.GUID < inst.GUID and found or inst
        end
    end
    return found
end

---@param note any
---@return any
local function portal_in(note)
    return type(note) == "table" and type(note.migration) == "table" and note.migration.portalid or nil
end

if core.is_server then
    events.listen(players.world, players.world, "ms_playerdespawnandmigrate", function(_, data)
        core.expect(data, "table", "the data of ms_playerdespawnandmigrate")
        migrate(data.player, data.worldid, data.portalid)
    end)
end

---@param event HandoverEvent
core.hook("offered", function(event)
    local portalid = portal_in(event.note)
    if portalid and not portal_for(event.from, portalid) then
        local why = string.format("no portal there is linked to portal %s of %q", tostring(portalid), event.from)
        statecast.refuse_offer(event, why)
    end
end)

---@param event HandoverEvent
core.hook("arrived", function(event)
    local node, portalid = nodes.by_id[event.entity], portal_in(event.note)
    if not node then
        return
    end
    local portal = portalid and portal_for(event.from, portalid)
    if portal and portal.Transform and node.inst.Transform then
        node.inst.Transform:SetPosition(portal.Transform:GetWorldPosition())
    end
    node.inst.migration = { worldid = event.from, portalid = portalid }
    events.push(node, "migration_arrived", node.inst.migration)
end)

for _, name in ipairs({ "stayed", "returned" }) do
    ---@param event HandoverEvent
    core.hook(name, function(event)
        if nodes.by_id[event.entity] then
            fail(nodes.by_id[event.entity], event.to, event.reason)
        end
    end)
end

return shards
