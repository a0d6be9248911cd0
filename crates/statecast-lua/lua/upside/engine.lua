-- `UpsideEngine` and its services. `types/upside.lua` documents them.

local core = require("runtime.core")
local loader = require("runtime.loader")
local object = require("upside.object")
local statecast = require("statecast")

local link = require(core.is_server and "upside.server" or "upside.client") --[[@as ObjectLink]]

local services = { NetworkingService = {}, AuthorityService = {} }

---@param name string
---@param fn function
---@return Connection
function services.NetworkingService.On(_, name, fn)
    return object.signals:connect(name, fn)
end

---@param target table
function services.NetworkingService.ReplicateOnChange(_, target)
    local state = object.state_of(target)
    if not state.is_scene then
        link.replicate(state)
    end
end

---@param target table
---@param authority "Client" | "Server"
function services.AuthorityService.SetAuthority(_, target, authority)
    local state = object.state_of(target)
    if authority ~= "Client" and authority ~= "Server" then
        core.fail('an authority is "Client" or "Server", not %s', tostring(authority))
    end
    link.set_authority(state, authority == "Client")
end

---@param target table
---@return "Client" | "Server"
function services.AuthorityService.GetAuthority(_, target)
    local id = object.state_of(target).id
    return id and statecast.authority(id) and "Client" or "Server"
end

local engine = {}

---@param class string
---@return table
function engine.new(class)
    core.expect(class, "string", "a class's name")
    local state = object.create(class, class == "Scene")
    if not state.is_scene then
        link.made(state)
    end
    return state.object
end

---@param name any
---@param after_colon string?
---@return table
function engine.GetService(name, after_colon)
    name = name == engine and after_colon or name
    if not services[name] then
        core.fail("there is no service %s, only NetworkingService and AuthorityService", tostring(name))
    end
    return services[name]
end

loader.GLOBAL.UpsideEngine, loader.modules.UpsideEngine = engine, engine

return engine
