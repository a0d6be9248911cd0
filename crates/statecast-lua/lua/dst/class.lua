-- `Class`.

local core = require("runtime.core")

---@alias Setter fun(self: table, value: any, old: any)

---The nearest constructor, whether it was given as a function or written as a `ctor` method.
---@param class table?
---@return function?
local function constructor(class)
    while class do
        local found = rawget(class, "_ctor") or rawget(class, "ctor")
        if found then
            return found
        end
        class = rawget(class, "_base")
    end
end

---@param self table
---@param wanted table
---@return boolean
local function is_a(self, wanted)
    local class = getmetatable(self)
    while class and class ~= wanted do
        class = rawget(class, "_base")
    end
    return class ~= nil
end

---Keeps those fields aside, under `_`, so that every write to one calls its setter.
---@param class table
---@param setters table<string, Setter>
local function add_setters(class, setters)
    class._setters = setters
    class.__index = function(self, key)
        if setters[key] then
            return rawget(self, "_")[key]
        end
        return class[key]
    end
    class.__newindex = function(self, key, value)
        if not setters[key] then
            rawset(self, key, value)
            return
        end
        local kept = rawget(self, "_")
        local old = kept[key]
        kept[key] = value
        setters[key](self, value, old)
    end
end

local CLASS = {
    __index = function(class, key)
        local base = rawget(class, "_base")
        return key == "_ctor" and constructor(class) or base and base[key]
    end,
    __call = function(class, ...)
        local instance, construct = setmetatable({ _ = class._setters and {} }, class), constructor(class)
        if construct then
            construct(instance, ...)
        end
        return instance
    end,
}

---@param base table | function | nil
---@param construct function?
---@param setters table<string, Setter>?
---@return table
return function(base, construct, setters)
    if type(base) == "function" then
        base, construct = nil, base
    elseif base ~= nil then
        core.expect(base, "table", "a base class")
    end
    local class, all_setters = {}, table.clone(base and base._setters or {})
    -- Metamethods are not looked up through `__index`.
    for key, value in pairs(base or {}) do
        if type(key) == "string" and key:find("^__") then
            class[key] = value
        end
    end
    class._base, class._ctor, class.__index, class.is_a = base, construct, class, is_a
    for key, setter in pairs(setters or {}) do
        all_setters[key] = setter
    end
    if next(all_setters) then
        add_setters(class, all_setters)
    end
    return setmetatable(class, CLASS)
end
