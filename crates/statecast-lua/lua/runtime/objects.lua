-- The dialects' objects, and values that hold them.
--
-- An object's metatable has `__entity`, which gives its id, or `__export`, which gives what is sent in its place.

local core = require("runtime.core")

local DEEPEST = 20

local objects = {
    ---@type table<Entity, table>
    by_entity = {},
    ---By the one key of a table that `__export` makes.
    ---@type table<string, fun(value: any): any>
    importers = {},
}

---@param value table
---@param name string
---@return function?
local function metamethod(value, name)
    local meta = getmetatable(value)
    return type(meta) == "table" and rawget(meta, name) or nil
end

---Gives a dialect's record another entity, or none, in that dialect's index and in `by_entity`.
---@param index table<Entity, any>
---@param record { id: Entity? }
---@param object table What scripts hold.
---@param id Entity?
function objects.set_id(index, record, object, id)
    if record.id then
        index[record.id], objects.by_entity[record.id] = nil, nil
    end
    record.id = id
    if id then
        index[id], objects.by_entity[id] = record, object
    end
end

---@param object any
---@return Entity?
function objects.entity_of(object)
    local entity = type(object) == "table" and metamethod(object, "__entity")
    if not entity then
        return core.fail("only an inst or an UpsideEngine object has an entity")
    end
    return entity(object)
end

---A copy with ids for objects.
---@param value any
---@param depth integer?
---@return any
function objects.export(value, depth)
    if type(value) ~= "table" then
        return value
    end
    local own = metamethod(value, "__export") or metamethod(value, "__entity")
    if own then
        return own(value)
    end
    depth = (depth or 0) + 1
    if depth > DEEPEST then
        core.fail("a table that contains itself, or nests more than %d deep, cannot be sent", DEEPEST)
    end
    local copy = {}
    for key, item in next, value do
        local sent = objects.export(key, depth)
        if sent ~= nil then
            copy[sent] = objects.export(item, depth)
        end
    end
    if objects.importers[next(copy)] and next(copy, (next(copy))) == nil then
        core.fail("a table whose one key is %q cannot be sent: that is how a scene travels", (next(copy)))
    end
    return copy
end

---A copy with objects for ids, and nil for those that are not here.
---@param value any
---@return any
function objects.import(value)
    if type(value) == "userdata" then
        return objects.by_entity[value]
    elseif type(value) ~= "table" then
        return value
    end
    local first, inner = next(value)
    if objects.importers[first] and next(value, first) == nil then
        return objects.importers[first](inner)
    end
    local copy = {}
    for sent, item in pairs(value) do
        local key = objects.import(sent)
        if key ~= nil then
            copy[key] = objects.import(item)
        end
    end
    return copy
end

return objects
