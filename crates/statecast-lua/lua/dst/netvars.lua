-- Netvars, and their dirty events. Each is a component with one field, `value`.

local core = require("runtime.core")
local events = require("dst.events")
local kinds = require("dst.kinds")
local nodes = require("dst.nodes")
local statecast = require("statecast")

local IS_SERVER = core.is_server
local set_field = statecast.set

---@class NetvarState
---@field node Node
---@field kind Kind
---@field kind_name string
---@field name string
---@field component string
---@field replica string? The replica that declared it.
---@field events string[]
---@field current any What this side reads.
---@field shared any The server's value, beneath a local one.
---@field told any What `shared` was at the last dirty event, or when it was pristine.
---@field pristine any
---@field field integer? On the server, once its entity has the component.
---@field is_local boolean
---@field is_forced boolean
---@field is_queued boolean
---@field pushes integer
---@field since number? When it was declared, or on the server, first sent.
---@field place string? Where a client declared it.
local Netvar = {}
Netvar.__index = Netvar

local netvars = {}

---@type NetvarState[]
local queue = {}

---@param netvar NetvarState
local function enqueue(netvar)
    if not netvar.is_queued then
        netvar.is_queued = true
        queue[#queue + 1] = netvar
    end
end

---@param netvar NetvarState
---@param action string
local function refuse_client(netvar, action)
    core.fail(
        "only the server can %s %s %q. Send it a mod RPC, use `set_local` for this client alone, or guard this "
            .. "with `if TheWorld.ismastersim`",
        action,
        netvar.kind_name,
        netvar.name
    )
end

---A reference arrives with its target, so that a dirty listener finds it.
---@param id Entity
---@param field integer
---@param sent any
function netvars.write(id, field, sent)
    if type(sent) ~= "userdata" then
        set_field(id, field, sent)
    elseif statecast.contains(sent) then
        set_field(id, field, sent)
        statecast.tie({ id, sent })
    else
        set_field(id, field, nil)
    end
end

---@return any
function Netvar:value()
    local read = self.kind.read
    if read then
        return read(self.current)
    end
    return self.current
end

---@param value any
---@param is_forced boolean?
function Netvar:set(value, is_forced)
    if getmetatable(self) ~= Netvar then
        core.fail("a netvar's methods are called with a colon, as in `netvar:set(value)`")
    end
    local node, kind = self.node, self.kind
    if not IS_SERVER and (node.is_pristine or node.id) then
        refuse_client(self, "set")
    end
    value = kind.check(value, self)
    is_forced = is_forced == true or self.is_local
    if value == self.shared and not is_forced then
        return
    end
    local field, id = self.field, node.id
    if field and id then
        if kind.encode then
            netvars.write(id, field, kind.encode(value))
        else
            set_field(id, field, value)
        end
        if is_forced then
            statecast.force(id, field)
        end
    end
    self.current, self.shared, self.is_local, self.is_forced = value, value, false, self.is_forced or is_forced
    if IS_SERVER and not self.is_queued then
        self.is_queued = true
        queue[#queue + 1] = self
    end
end

---@param value any
function Netvar:set_local(value)
    self.current, self.is_local = self.kind.check(value, self), true
end

function Netvar:push()
    if self.kind_name ~= "net_event" then
        core.fail("%s %q has a value, so `set` it; only a net_event is pushed", self.kind_name, self.name)
    elseif not IS_SERVER then
        refuse_client(self, "push")
    end
    nodes.link.pushed(self)
    netvars.hear_pushes(self, 1)
end

---@param kind_name string
---@param guid integer
---@param name string
---@param event string?
---@return NetvarState
function netvars.declare(kind_name, guid, name, event)
    local inst = nodes.insts[guid]
    if not inst then
        core.fail('%s takes a living entity\'s GUID first, as in %s(inst.GUID, "name")', kind_name, kind_name)
    elseif type(name) ~= "string" or #name == 0 or #name > 100 or name:find("%c") or not utf8.len(name) then
        core.fail("a netvar's name is a string of 1 to 100 bytes, with no control characters")
    elseif event ~= nil then
        core.expect(event, "string", "a dirty event's name")
    end
    local node, kind = nodes.of(inst, "a netvar's owner"), kinds[kind_name]
    for _, other in ipairs(node.netvars) do
        if other.name == name then
            core.fail("%s has a netvar named %q already; give each its own name", tostring(inst), name)
        end
    end
    local netvar = setmetatable({
        node = node,
        kind = kind,
        kind_name = kind_name,
        name = name,
        replica = nodes.context and nodes.context.node == node and nodes.context.replica or nil,
        component = kind_name .. ":" .. name,
        events = { event or name .. "dirty", not event and kind_name == "net_event" and name or nil },
        current = kind.zero,
        shared = kind.zero,
        told = kind.zero,
        pristine = kind.zero,
        is_local = false,
        is_forced = false,
        is_queued = false,
        pushes = 0,
    }, Netvar)
    nodes.link.declared(netvar)
    table.insert(node.netvars, netvar)
    node.by_component[netvar.component] = netvar
    if not node.id then
        nodes.stir(node)
    end
    return netvar
end

---Makes an entity's values so far those that it starts with.
---@param node Node
function netvars.settle(node)
    for _, netvar in ipairs(node.netvars) do
        netvar.told, netvar.pristine, netvar.is_forced = netvar.shared, netvar.shared, false
    end
end

---Takes the server's value, on a client.
---@param netvar NetvarState
---@param sent any
---@param is_forced boolean
function netvars.hear(netvar, sent, is_forced)
    local value = sent
    if netvar.kind.decode then
        value = netvar.kind.decode(sent)
    end
    if netvar.kind_name ~= "net_event" and (is_forced or value ~= netvar.shared) then
        netvar.current, netvar.shared, netvar.is_local, netvar.is_forced = value, value, false, true
        enqueue(netvar)
    end
end

---@param netvar NetvarState
---@param times integer
function netvars.hear_pushes(netvar, times)
    netvar.pushes = netvar.pushes + times
    enqueue(netvar)
end

---@param netvar NetvarState
local function tell(netvar)
    local times = (netvar.is_forced or netvar.shared ~= netvar.told) and 1 or netvar.pushes
    netvar.told, netvar.is_forced, netvar.pushes = netvar.shared, false, 0
    local node, first, second = netvar.node, netvar.events[1], netvar.events[2]
    -- A late joiner builds a replica that has been removed, but only for its netvars to match.
    if (node.listeners[first] or second) and not (netvar.replica and not node.inst.replica[netvar.replica]) then
        for _ = 1, times do
            events.push(node, first)
            events.push(node, second)
        end
    end
end

---Fires an entity's dirty events now, since it is about to go.
---@param node Node
function netvars.fire_last(node)
    for _, netvar in ipairs(node.netvars) do
        tell(netvar)
    end
end

---Fires the dirty events that are due. Those that their listeners cause wait for the next time.
function netvars.fire()
    if #queue == 0 then
        return
    end
    local due = queue
    queue = {}
    for index = 1, #due do
        due[index].is_queued = false
    end
    for index = 1, #due do
        tell(due[index])
    end
end

return netvars
