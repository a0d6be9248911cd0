-- The server's quick way to set a netvar that is a number or a bool.
--
-- With thousands of netvars the cost is in cache misses and native calls. So this touches only the small table that a
-- script holds, and hands the turn's writes to each field over in one call.

local dirty = require("dst.dirty")
local events = require("dst.events")
local statecast = require("statecast")

---@class Batch
---@field field integer
---@field entities Entity[]
---@field values any[]
---@field count integer

local batches = {}

---@type table<integer, Batch>
local by_field = {}
---@type Batch[]
local waiting = {}

function batches.flush()
    while #waiting > 0 do
        local batch = table.remove(waiting)
        batch.count = 0
        statecast.set_many(batch.field, batch.entities, batch.values)
        table.clear(batch.entities)
        table.clear(batch.values)
    end
end

---@param kind Kind
---@param field integer
---@param event string
---@param slow_set function For all that is out of the ordinary.
---@return function
function batches.setter(kind, field, event, slow_set)
    by_field[field] = by_field[field] or { field = field, entities = {}, values = {}, count = 0 }
    local batch, heard, unheard = by_field[field], events.heard, dirty.unheard
    local entities, values, low, high, check = batch.entities, batch.values, kind.low, kind.high, kind.check

    return function(netvar, value, is_forced)
        local id = type(netvar) == "table" and netvar[2]
        if not id or is_forced then
            return slow_set(netvar, value, is_forced)
        elseif not (low and type(value) == "number" and value >= low and value <= high and value % 1 == 0) then
            value = check(value, netvar[3])
        end
        local old = netvar[1]
        if value == old then
            return
        end
        local count = batch.count + 1
        netvar[1], batch.count, entities[count], values[count] = value, count, id, value
        if count == 1 then
            waiting[#waiting + 1] = batch
        end
        if heard[event] then
            dirty.add(netvar[3], old)
        else
            local last = dirty.unheard_count + 2
            unheard[last - 1] = netvar
            unheard[last], dirty.unheard_count = old, last
        end
    end
end

return batches
