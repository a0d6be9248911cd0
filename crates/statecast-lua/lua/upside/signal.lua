-- `On`, for services and objects.

local core = require("runtime.core")

---@class Signals
---@field private handlers table<string, { fn: function? }[]>
local Signals = {}
Signals.__index = Signals

---@param ... string The names of the events.
---@return Signals
function Signals.new(...)
    local handlers = {}
    for _, name in ipairs({ ... }) do
        handlers[name] = {}
    end
    return setmetatable({ handlers = handlers }, Signals)
end

---@param name string
---@param fn function
---@return Connection
function Signals:connect(name, fn)
    if not self.handlers[name] then
        local names = {}
        for known in pairs(self.handlers) do
            names[#names + 1] = known
        end
        table.sort(names)
        core.fail("there is no event %s; call `:On` with one of %s", tostring(name), table.concat(names, ", "))
    end
    core.expect(fn, "function", "a handler")
    local handler = { fn = fn }
    table.insert(self.handlers[name], handler)
    local function disconnect()
        handler.fn = nil
        self.handlers[name] = core.without(self.handlers[name], handler)
    end
    return { Disconnect = disconnect }
end

---@param name string
---@param ... any
function Signals:fire(name, ...)
    local all = self.handlers[name]
    for index = 1, #all do
        local fn = all[index].fn
        if fn then
            core.guard(fn, ...)
        end
    end
end

return Signals
