-- Don't Starve Together's names. `types/dst.lua` documents them.

local components = require("dst.components")
local core = require("runtime.core")
local entity = require("dst.entity")
local kinds = require("dst.kinds")
local loader = require("runtime.loader")
local netvars = require("dst.netvars")
local nodes = require("dst.nodes")
local players = require("dst.players")
local prefabs = require("dst.prefabs")
local rpc = require("dst.rpc")
local statecast = require("statecast")

require(core.is_server and "dst.server" or "dst.client")
if core.is_server then
    require("dst.seats")
    require("dst.saves")
end

local G = loader.GLOBAL

G.TheWorld, G.AllPlayers, G.Ents, G.EntityScript = players.world.inst, players.all, nodes.insts, entity.Script
G.Class, G.Prefab, G.AddPrefabPostInit = require("dst.class"), prefabs.define, players.add_post_init
G.GetTime, G.hash, G.FRAMES = statecast.time, statecast.hash, 1 / 30
G.MOD_RPC, G.CLIENT_MOD_RPC, G.SHARD_MOD_RPC = rpc.ids, rpc.ids, rpc.ids
G.TheShard, G.SendModRPCToShard = require("dst.shards"), rpc.send_to_shards
G.SendModRPCToServer, G.SendModRPCToClient = rpc.send_to_server, rpc.send_to_clients
loader.modules.class, loader.modules.netvars = G.Class, {}

for name in pairs(kinds) do
    G[name] = function(guid, title, event)
        return netvars.declare(name, guid, title, event)
    end
    loader.modules[name], loader.modules.netvars[name] = G[name], G[name]
end

---Nothing is drawn here, but prefabs list their art.
---@param sort string
---@param file string
function G.Asset(sort, file)
    return { type = sort, file = file }
end

function G.CreateEntity()
    return entity.create().inst
end

---@param name string
function G.SpawnPrefab(name)
    return prefabs.spawn(name).inst
end

---@param fn function
function G.AddPlayerPostInit(fn)
    players.add_post_init("player", fn)
end

---@param name string
---@param fn function
function G.AddComponentPostInit(name, fn)
    core.expect(name, "string", "a component's name")
    core.expect(fn, "function", "a post-init")
    components.post_inits[name] = components.post_inits[name] or {}
    table.insert(components.post_inits[name], fn)
end

---@param name string
function G.AddReplicableComponent(name)
    core.expect(name, "string", "a component's name")
    components.replicable[name] = true
end

---@param namespace string
---@param name string
---@param fn function
function G.AddModRPCHandler(namespace, name, fn)
    rpc.add_handler("server", namespace, name, fn)
end

---@param namespace string
---@param name string
---@param fn function
function G.AddClientModRPCHandler(namespace, name, fn)
    rpc.add_handler("clients", namespace, name, fn)
end

---@param namespace string
---@param name string
---@param fn function
function G.AddShardModRPCHandler(namespace, name, fn)
    rpc.add_shard_handler(namespace, name, fn)
end

---@param namespace string
---@param name string
function G.GetModRPC(namespace, name)
    return rpc.ids[namespace][name]
end
G.GetClientModRPC, G.GetShardModRPC = G.GetModRPC, G.GetModRPC

---@param id RpcId
---@param ... any
function G.SendModRPCToAllClients(id, ...)
    rpc.send_to_clients(id, nil, ...)
end

---@type table<string, fun(value: any): boolean>
local CHECKS = {
    bool = function(value)
        return type(value) == "boolean"
    end,
    number = function(value)
        return type(value) == "number"
    end,
    uint = function(value)
        return type(value) == "number" and value >= 0 and value % 1 == 0
    end,
    string = function(value)
        return type(value) == "string"
    end,
    entity = function(value)
        return type(value) == "table" and getmetatable(value) == entity.Script
    end,
}

for name, check in pairs(CHECKS) do
    G["check" .. name] = check
    G["opt" .. name] = function(value)
        return value == nil or check(value)
    end
end

return G
