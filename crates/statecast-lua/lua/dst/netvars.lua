-- Netvars. Each is a component with one field, `value`.

local batches = require("dst.batches")
local core = require("runtime.core")
local dirty = require("dst.dirty")
local kinds = require("dst.kinds")
local nodes = require("dst.nodes")
local statecast = require("statecast")

local IS_SERVER = core.is_server

---What a script holds: the value that this side reads; its entity's id, while `dst.batches` may set it; and the rest.
---@alias NetvarHandle [any, Entity | false, NetvarState]

---@class NetvarState
---@field netvar NetvarHandle
---@field node Node
---@field kind Kind
---@field kind_name string
---@field name string
---@field component string
---@field replica string? The replica that declared it.
---@field event string
---@field bare_event string? A net_event's own name.
---@field beneath any The server's value, while there is a local one.
---@field old any The server's value before the changes that are queued.
---@field pristine any
---@field field integer? On the server.
---@field is_local boolean?
---@field is_forced boolean?
---@field is_queued boolean?
---@field pushes integer
---@field since number? When it was declared, or on the server, first sent.
---@field place string? Where a client declared it.

local netvars = {}
local Netvar = {}
local new_netvar = core.pool(function()
    return { false, false, false }
end)

---@param netvar any
---@return NetvarState
local function state_of(netvar)
    local state = type(netvar) == "table" and netvar[3]
    if type(state) ~= "table" or state.netvar ~= netvar then
        core.fail("a netvar's methods are called with a colon, as in `netvar:set(value)`")
    end
    return state --[[@as NetvarState]]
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
        statecast.set(id, field, sent)
    elseif statecast.contains(sent) then
        statecast.set(id, field, sent)
        statecast.tie({ id, sent })
    else
        statecast.set(id, field, nil)
    end
end

---@return any
function Netvar:value()
    local read = state_of(self).kind.read
    if read then
        return read(self[1])
    end
    return self[1]
end

---@param value any
---@param is_forced boolean?
function Netvar:set(value, is_forced)
    local state = state_of(self)
    local kind, id, old = state.kind, state.node.id, dirty.shared(state)
    if not IS_SERVER and (state.node.is_pristine or id) then
        refuse_client(state, "set")
    end
    value = kind.check(value, state)
    is_forced = is_forced == true or state.is_local
    if value == old and not is_forced then
        return
    end
    if id and state.field and statecast.contains(id) then
        batches.flush()
        local sent = value
        if kind.encode then
            sent = kind.encode(value)
        end
        netvars.write(id, state.field, sent)
        if is_forced then
            statecast.force(id, state.field)
        end
    end
    self[1], self[2], state.is_local = value, IS_SERVER and id or false, false
    if IS_SERVER then
        state.is_forced = state.is_forced or is_forced
        dirty.add(state, old)
    end
end

---@param value any
function Netvar:set_local(value)
    local state = state_of(self)
    value = state.kind.check(value, state)
    state.beneath, state.is_local, self[1], self[2] = dirty.shared(state), true, value, false
end

function Netvar:push()
    local state = state_of(self)
    if state.kind_name ~= "net_event" then
        core.fail("%s %q has a value, so `set` it; only a net_event is pushed", state.kind_name, state.name)
    elseif not IS_SERVER then
        refuse_client(state, "push")
    end
    nodes.link.pushed(state)
    netvars.hear_pushes(state, 1)
end

---The metatables, by component and event.
---@type table<string, table>
local classes = {}

---@param state NetvarState
---@return table
local function class_of(state)
    local key = state.component .. "\n" .. state.event
    if not classes[key] then
        local class = table.clone(Netvar)
        if state.field and not state.kind.encode then
            class.set = batches.setter(state.kind, state.field, state.event, Netvar.set)
        end
        class.__index, classes[key] = class, class
    end
    return classes[key]
end

---@param kind_name string
---@param guid integer
---@param name string
---@param event string?
---@return NetvarHandle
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
    local netvar = new_netvar()
    ---@type NetvarState
    local state = {
        netvar = netvar,
        node = node,
        kind = kind,
        kind_name = kind_name,
        name = name,
        component = kind_name .. ":" .. name,
        replica = nodes.context and nodes.context.node == node and nodes.context.replica or nil,
        event = event or name .. "dirty",
        bare_event = not event and kind_name == "net_event" and name or nil,
        pristine = kind.zero,
        pushes = 0,
    }
    netvar[1], netvar[3] = kind.zero, state
    nodes.link.declared(state)
    table.insert(node.netvars, state)
    node.by_component[state.component] = state
    if not node.id then
        nodes.stir(node)
    end
    setmetatable(netvar, class_of(state))
    if node.undeclared then
        nodes.link.recall(state)
    end
    return netvar
end

---Makes an entity's values so far those that it starts with.
---@param node Node
function netvars.settle(node)
    for _, state in ipairs(node.netvars) do
        state.old, state.pristine, state.is_forced = dirty.shared(state), dirty.shared(state), false
    end
end

---Takes the server's value, on a client.
---@param state NetvarState
---@param sent any
---@param is_forced boolean
function netvars.hear(state, sent, is_forced)
    local value, old = sent, dirty.shared(state)
    if state.kind.decode then
        value = state.kind.decode(sent)
    end
    if state.kind_name ~= "net_event" and (is_forced or value ~= old) then
        state.netvar[1], state.is_local, state.is_forced = value, false, true
        dirty.add(state, old)
    end
end

---@param state NetvarState
---@param times integer
function netvars.hear_pushes(state, times)
    state.pushes = state.pushes + times
    dirty.add(state, false)
end

return netvars
