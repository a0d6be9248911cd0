-- `require("statecast")`.

local core = require("runtime.core")
local objects = require("runtime.objects")
local prediction = require("runtime.prediction")
local raw = require("runtime.raw")

local module = {
    is_server = core.is_server,
    on = core.on,
    start_prediction = prediction.start,
    entity_of = objects.entity_of,
}

for name, native in pairs(raw.public) do
    module[name] = core.raising(native)
end

---@return number
function module.time()
    return core.time
end

---@param entity Entity
---@return any
function module.object_of(entity)
    return objects.by_entity[entity]
end

return table.freeze(module)
