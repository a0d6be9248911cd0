-- The types of netvar. Each keeps its value in a form that `==` compares.

local core = require("runtime.core")
local nodes = require("dst.nodes")
local statecast = require("statecast")

local MOST_ITEMS = 31

---@class Kind
---@field type FieldType
---@field zero any
---@field check fun(value: any, netvar: NetvarState): any Gives the kept form of what a script sets.
---@field low number? With `high`, the range of a whole number.
---@field high number?
---@field read (fun(kept: any): any)? Gives what a script reads.
---@field encode (fun(kept: any): any)? Gives what is sent.
---@field decode (fun(sent: any): any)?

---@param netvar NetvarState
---@param takes string
---@param value any
local function refuse(netvar, takes, value)
    local shown = type(value) == "string" and string.format("%q", value:sub(1, 40)) or tostring(value)
    core.fail("%s %q takes %s, not %s", netvar.kind_name, netvar.name, takes, shown)
end

---@param low number
---@param high number
---@return Kind
local function whole(low, high)
    local function check(value, netvar)
        if type(value) ~= "number" or value % 1 ~= 0 then
            refuse(netvar, "a whole number (round it with math.floor)", value)
        elseif value < low or value > high then
            refuse(netvar, string.format("the range %.0f to %.0f (clamp it, or use a wider type)", low, high), value)
        end
        return value
    end
    return { type = { "int", low, high }, zero = 0, check = check, low = low, high = high }
end

---@param kept string
---@return integer[]
local function items_of(kept)
    return { kept:byte(1, -1) }
end

---It is kept as a string.
---@param high integer
---@return Kind
local function array(high)
    local function check(items, netvar)
        if type(items) ~= "table" or #items > MOST_ITEMS then
            refuse(netvar, "a list of up to 31 items", type(items) == "table" and #items or items)
        end
        for index = 1, #items do
            local item = items[index]
            if type(item) ~= "number" or item % 1 ~= 0 or item < 0 or item > high then
                refuse(netvar, "whole numbers in the range 0 to " .. high, item)
            end
        end
        return string.char(unpack(items))
    end
    local function decode(items)
        return items and string.char(unpack(items)) or ""
    end
    -- Inside an option a list is sent whole, and its items then cost only their bits.
    local sent = { "optional", { "list", { "int", 0, high } } }
    local function encode(kept)
        return kept ~= "" and items_of(kept) or nil
    end
    return { type = sent, zero = "", check = check, read = items_of, encode = encode, decode = decode }
end

local scratch = buffer.create(4)
local uint = whole(0, 2 ^ 32 - 1)

---@type table<string, Kind>
return {
    net_tinybyte = whole(0, 7),
    net_smallbyte = whole(0, 63),
    net_byte = whole(0, 255),
    net_shortint = whole(-32767, 32767),
    net_ushortint = whole(0, 65535),
    net_int = whole(-2147483647, 2147483647),
    net_uint = uint,
    net_bytearray = array(255),
    net_smallbytearray = array(63),
    net_bool = {
        type = "bool",
        zero = false,
        check = function(value, netvar)
            if type(value) ~= "boolean" then
                refuse(netvar, "true or false", value)
            end
            return value
        end,
    },
    net_float = {
        type = "float",
        zero = 0,
        check = function(value, netvar)
            local is_held = type(value) == "number" and math.abs(value) <= 3.4028234663852886e38
            if not is_held then
                refuse(netvar, "a finite number in the range of 32 bits", value)
            end
            buffer.writef32(scratch, 0, value)
            return buffer.readf32(scratch, 0)
        end,
    },
    net_hash = {
        type = "hash",
        zero = 0,
        check = function(value, netvar)
            if type(value) ~= "string" and type(value) ~= "number" then
                refuse(netvar, "a string or a hash", value)
            end
            return type(value) == "string" and statecast.hash(value) or uint.check(value, netvar)
        end,
    },
    -- A Lua string need not be UTF-8, and such a one is sent as bytes.
    net_string = {
        type = "value",
        zero = "",
        check = function(value, netvar)
            if type(value) ~= "string" or #value > 2 ^ 20 then
                refuse(netvar, "a string of up to 1 MiB", value)
            end
            return value
        end,
        encode = function(kept)
            return kept ~= "" and kept or nil
        end,
        decode = function(sent)
            return sent or ""
        end,
    },
    -- It keeps a node where a script set it, and an id where the server did.
    net_entity = {
        type = "entity",
        check = function(value, netvar)
            local node = nodes.find(value)
            if value ~= nil and not (node and nodes.is_networked(node)) then
                refuse(netvar, "nil or an entity that has had `entity:AddNetwork()`", value)
            end
            return node
        end,
        read = function(kept)
            local node = type(kept) == "userdata" and nodes.by_id[kept] or kept
            node = type(node) == "table" and nodes.current(node)
            return node and not node.is_removed and node.inst or nil
        end,
        encode = function(node)
            return node and nodes.link.id(nodes.current(node))
        end,
    },
    net_event = {
        type = "trigger",
        zero = false,
        check = function(value, netvar)
            refuse(netvar, "no value (call `push`)", value)
        end,
    },
}
