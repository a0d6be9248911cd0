-- An object: an entity with one component, whose properties are a map.

local Signals = require("upside.signal")
local core = require("runtime.core")
local objects = require("runtime.objects")

---@class ObjectState
---@field object table
---@field class string
---@field id Entity?
---@field sent table<string, any> The properties as they travel.
---@field own table<string, { value: any }> Those that are on this side alone, and that hide the others.
---@field signals Signals?
---@field stage "asked" | "pending" | nil How far a client's own is on its way to the server.
---@field maker integer? On the server, the client that made it.
---@field place string? Where `ReplicateOnChange` was called.
---@field has_warned boolean?
---@field is_scene boolean?
---@field is_destroyed boolean?

---What differs between the sides. `upside.server` or `upside.client` fills it in.
---@class ObjectLink
---@field made fun(state: ObjectState)
---@field id fun(state: ObjectState): Entity?
---@field write fun(state: ObjectState, key: string, value: any)
---@field destroy fun(state: ObjectState)
---@field replicate fun(state: ObjectState)
---@field set_authority fun(state: ObjectState, is_clients: boolean)

local object = {
    COMPONENT = "upside.Object",
    PROPERTIES = "upside.Object.properties",
    ---NetworkingService's events.
    signals = Signals.new("Build", "ReplicationRequest", "ReplicationRefused"),
    ---@type table<Entity, ObjectState>
    by_id = {},
    ---@type ObjectLink
    link = {} --[[@as any]],
}

-- The key under which an object has its state. No property's name is a table.
local STATE = {}
---Weak, since peers can name any number of them.
---@type table<string, table>
local scenes = setmetatable({}, { __mode = "v" })

---@param value any
---@return ObjectState
function object.state_of(value)
    local state = type(value) == "table" and rawget(value, STATE)
    if not state then
        core.fail(
            "expected an object from UpsideEngine.new, found %s. A method is called with a colon",
            tostring(value)
        )
    end
    return state --[[@as ObjectState]]
end

local Methods = {}

---@param scene table | string | nil
function Methods:SetScene(scene)
    if type(scene) ~= "string" and scene ~= nil and not object.state_of(scene).is_scene then
        core.fail('SetScene takes an UpsideEngine.new("Scene"), or its name')
    end
    object.state_of(self).object.Scene = scene
end

---@param name string
function Methods:SetName(name)
    object.state_of(self).object.Name = name
end

function Methods:Destroy()
    local state = object.state_of(self)
    if state.is_scene then
        object.finish(state)
    elseif not state.is_destroyed then
        object.link.destroy(state)
    end
end

---@param name string
---@param fn function
---@return Connection
function Methods:On(name, fn)
    local state = object.state_of(self)
    state.signals = state.signals or Signals.new("Destroy")
    return state.signals:connect(name, fn)
end

local Object = {}

---@param key any
---@return any
function Object:__index(key)
    local state = rawget(self, STATE)
    if key == "ClassName" or Methods[key] then
        return Methods[key] or state.class
    elseif state.own[key] then
        return state.own[key].value
    elseif key == "Name" and state.sent.Name == nil then
        return state.class
    end
    return objects.import(state.sent[key])
end

---@param key any
---@param value any
function Object:__newindex(key, value)
    local state = rawget(self, STATE)
    if type(key) ~= "string" or key == "ClassName" or Methods[key] then
        core.fail("%s is not a property that can be written", tostring(key))
    elseif state.is_scene and key == "Name" then
        core.expect(value, "string", "a scene's name")
        scenes[self.Name] = scenes[self.Name] ~= self and scenes[self.Name] or nil
        scenes[value] = self
    end
    if state.is_scene or state.is_destroyed then
        state.own[key] = { value = value }
    else
        object.link.write(state, key, value)
    end
end

---@return string
function Object:__tostring()
    return tostring(self.Name)
end

---@return Entity?
function Object:__entity()
    local state = rawget(self, STATE)
    local id = not state.is_scene and object.link.id(state) or nil
    if not id and not state.is_destroyed then
        core.fail("%s is on this side alone, so it cannot be sent; give it to ReplicateOnChange first", tostring(self))
    end
    return id
end

local Scene = table.clone(Object)

---@return table
function Scene:__export()
    return { ["$scene"] = self.Name }
end

---@param class string
---@param is_scene boolean?
---@return ObjectState
function object.create(class, is_scene)
    ---@type ObjectState
    local state = { object = {}, class = class, sent = {}, own = {}, is_scene = is_scene }
    state.object[STATE] = state
    setmetatable(state.object, is_scene and Scene or Object)
    if is_scene then
        scenes[class] = scenes[class] or state.object
    end
    return state
end

objects.importers["$scene"] = function(name)
    local scene = scenes[name]
    if not scene and type(name) == "string" then
        scene = object.create("Scene", true).object
        scene.Name = name
    end
    return scene
end

---@param state ObjectState
---@param id Entity?
function object.set_id(state, id)
    objects.set_id(object.by_id, state, state.object, id)
end

---Ends it on this side. Its properties can still be read.
---@param state ObjectState
function object.finish(state)
    if not state.is_destroyed then
        state.is_destroyed, state.stage = true, nil
        object.set_id(state, nil)
        if state.signals then
            state.signals:fire("Destroy", state.object)
        end
    end
end

return object
