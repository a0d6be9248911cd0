-- Mod RPCs. Each is a call with one argument, `args`: `Mod.Name` to the server, `Mod.client.Name` to clients,
-- and `Mod.shard.Name` to shards.

local core = require("runtime.core")
local nodes = require("dst.nodes")
local objects = require("runtime.objects")
local players = require("dst.players")
local statecast = require("statecast")

local MOST_ARGS = 200

---@class RpcId
---@field namespace string
---@field name string

local rpc = {}

---By the call's title.
---@type table<string, function>
local handlers = {}
---@type table<string, function>
local shard_handlers = {}
---@type table<string, true>
local added = {}

---A handler may be added on its own side alone, so the other side cannot know which names exist, and all do.
---@type table<string, table<string, RpcId>>
rpc.ids = setmetatable({}, {
    __index = function(namespaces, namespace)
        core.expect(namespace, "string", "an RPC's namespace")
        namespaces[namespace] = setmetatable({}, {
            __index = function(names, name)
                core.expect(name, "string", "an RPC's name")
                names[name] = { namespace = namespace, name = name }
                return names[name]
            end,
        })
        return namespaces[namespace]
    end,
})

local INFIXES = { server = ".", clients = ".client.", shards = ".shard." }

---@param id any
---@param to "server" | "clients" | "shards"
---@return string
local function title_of(id, to)
    if type(id) ~= "table" or type(rawget(id, "namespace")) ~= "string" then
        core.fail('name the RPC first, as MOD_RPC.Mod.Name or GetModRPC("Mod", "Name")')
    end
    local title = id.namespace .. INFIXES[to] .. id.name
    if to == "shards" then
        return title
    elseif core.is_server and not added[title] then
        ---@cast to "server" | "clients"
        statecast.add_call(title, { to = to, args = { args = { "list", "value" } } })
    end
    added[title] = true
    return title
end

---@param to "server" | "clients"
---@param namespace string
---@param name string
---@param fn function
function rpc.add_handler(to, namespace, name, fn)
    core.expect(fn, "function", "an RPC's handler")
    local title = title_of(rpc.ids[namespace][name], to)
    if (to == "server") == core.is_server then
        handlers[title] = fn
    end
end

---@param ... any
---@return table
local function pack(...)
    local args = table.pack(...)
    if args.n > MOST_ARGS then
        core.fail("an RPC takes up to %d arguments; put more in a table", MOST_ARGS)
    end
    for index = 1, args.n do
        args[index] = objects.export(args[index])
    end
    return { args = args }
end

---@param id RpcId
---@param ... any
function rpc.send_to_server(id, ...)
    if core.is_server then
        core.fail("only a client can SendModRPCToServer; on the server, call the handler's function")
    end
    local title = title_of(id, "server")
    if statecast.has_call(title) then
        statecast.call(title, pack(...))
    else
        core.warn("the mod RPC %s was dropped: the server has no AddModRPCHandler for it", title)
    end
end

---@param to any A player, a user id or a list of them. Those who have left are passed over.
---@param clients integer[]
---@return integer[]
local function clients_of(to, clients)
    if type(to) == "string" then
        for client, player in pairs(players.by_client) do
            clients[#clients + 1] = player.inst.userid == to and client or nil
        end
    elseif type(to) == "table" and not nodes.find(to) then
        for _, one in pairs(to) do
            clients_of(one, clients)
        end
    elseif type(to) == "table" and to._node.is_player then
        clients[#clients + 1] = to._node.client
    else
        core.fail("send it to a player, a user id, a list of those, or nil for all; not to %s", tostring(to))
    end
    return clients
end

---@param id RpcId
---@param to any
---@param ... any
function rpc.send_to_clients(id, to, ...)
    if not core.is_server then
        core.fail("only the server can send to clients; ask it to with SendModRPCToServer")
    end
    statecast.call(title_of(id, "clients"), pack(...), to ~= nil and { clients = clients_of(to, {}) } or nil)
end

---@param namespace string
---@param name string
---@param fn function
function rpc.add_shard_handler(namespace, name, fn)
    core.expect(fn, "function", "an RPC's handler")
    shard_handlers[title_of(rpc.ids[namespace][name], "shards")] = fn
end

---@param id RpcId
---@param to string | string[] | nil
---@param ... any
function rpc.send_to_shards(id, to, ...)
    if not core.is_server then
        core.fail("only the server can send to shards; ask it to with SendModRPCToServer")
    end
    statecast.call_shards(title_of(id, "shards"), pack(...), to)
end

---@param event { from: string, name: string, args: any }
core.hook("shard_call", function(event)
    local handler, args = shard_handlers[event.name], type(event.args) == "table" and event.args.args
    if type(args) ~= "table" or not event.name:find(INFIXES.shards, 1, true) then
        return
    elseif not handler then
        core.warn("the mod RPC %s was dropped: this shard has no AddShardModRPCHandler for it", event.name)
        return
    end
    core.guard(handler, event.from, unpack(objects.import(args), 1, math.min(args.n or #args, MOST_ARGS)))
end)

---@param event CallEvent
core.hook("call", function(event)
    local handler, args = handlers[event.name], event.args.args
    if not handler then
        if args and not core.is_server and event.name:find(".client.", 1, true) then
            core.warn("the mod RPC %s was dropped: this client has no AddClientModRPCHandler for it", event.name)
        end
        return
    end
    local count, player = args.n or #args, players.by_client[event.sender]
    if count > MOST_ARGS or core.is_server and (not player or player.is_removed) then
        local why = count > MOST_ARGS and "it has too many arguments" or "its sender's player has been removed"
        core.warn("the mod RPC %s was dropped: %s", event.name, why)
        return
    end
    for index = 1, count do
        args[index] = objects.import(args[index])
    end
    if core.is_server then
        core.guard(handler, player.inst, unpack(args, 1, count))
    else
        core.guard(handler, unpack(args, 1, count))
    end
end)

---@param event { client: integer, limit: string }
core.hook("limit_passed", function(event)
    core.warn("client %d sends too fast, and what passes the server's `%s` is dropped", event.client, event.limit)
end)

---@param event { name: string, reason: string }
core.hook("call_dropped", function(event)
    if added[event.name] then
        core.warn("%s", event.reason)
    end
end)

return rpc
