-- What every part of the runtime uses: errors, guarded calls, time and events.

---@type Raw
local raw = require("runtime.raw")

local core = {
    is_server = raw.is_server,
    -- Seconds since the mods started, as of the last tick.
    time = 0,
    guard = raw.guard,
    here = raw.here,
}

---Raises an error at the line of the mod that led here.
---@param format string
---@param ... any
function core.fail(format, ...)
    error(raw.here(string.format(format, ...)), 0)
end

---@param format string
---@param ... any
function core.warn(format, ...)
    raw.say("warning", raw.here(string.format(format, ...)))
end

---Tells of an error that no script is there to be stopped by.
---@param format string
---@param ... any
function core.report(format, ...)
    raw.say("error", string.format(format, ...))
end

---@param value any
---@param wanted type
---@param what string
function core.expect(value, wanted, what)
    if type(value) ~= wanted then
        core.fail("%s must be a %s, and is %s", what, wanted, value == nil and "nil" or "a " .. type(value))
    end
end

---Calls a function of the runtime's own. Unlike `guard` it starts no clock, so each callback within gets its own.
---@param fn function
---@param ... any
function core.attempt(fn, ...)
    local is_done, why = pcall(fn, ...)
    if not is_done then
        raw.say("error", tostring(why))
    end
end

---Makes a native function raise the message that it returns.
---@param native fun(...): any, string?
---@return function
function core.raising(native)
    return function(...)
        local value, why = native(...)
        if why then
            error(why, 0)
        end
        return value
    end
end

---A copy of a list without an item. Lists of callbacks are never edited, so that one can go while they are called.
---@generic T
---@param list T[]
---@param item T
---@return T[]
function core.without(list, item)
    local rest = {}
    for _, other in ipairs(list) do
        if other ~= item then
            rest[#rest + 1] = other
        end
    end
    return rest
end

---Hands out tables that are made many at a time. They then lie side by side in memory, so a loop over thousands of them
---has fewer cache misses.
---@param make fun(): table
---@return fun(): any
function core.pool(make)
    local made, taken = {}, 0
    return function()
        if taken == #made then
            for index = 1, math.min(2 * taken + 1, 256) do
                made[index] = make()
            end
            taken = 0
        end
        taken = taken + 1
        local next_one = made[taken]
        made[taken] = false
        return next_one
    end
end

---@type table<string, function[]>
local hooks = {}
---@type table<string, { fn: function? }[]>
local handlers = {}

---For the runtime's own parts, which hear an event before any mod does. They have five events of their own: `begin` before
---the mods' files run, `prepare` between modmain.lua and a side's file, `catch_up` before calls and ticks, `flush`
---at the end of each turn, and `sent` after a tick's last write.
---@param name string
---@param fn function
function core.hook(name, fn)
    hooks[name] = hooks[name] or {}
    table.insert(hooks[name], fn)
end

---@param name string
---@param data any
function core.run_hooks(name, data)
    local all = hooks[name]
    for index = 1, all and #all or 0 do
        core.attempt(all[index], data)
    end
end

---@param name string
---@param fn function
---@return fun() stop
function core.on(name, fn)
    core.expect(name, "string", "an event's name")
    core.expect(fn, "function", "a handler")
    local handler = { fn = fn }
    handlers[name] = handlers[name] or {}
    table.insert(handlers[name], handler)
    return function()
        handler.fn = nil
        handlers[name] = core.without(handlers[name], handler)
    end
end

---@param name string
---@param data any
function core.emit(name, data)
    core.run_hooks(name, data)
    local all = handlers[name]
    for index = 1, all and #all or 0 do
        local fn = all[index].fn
        if fn then
            core.guard(fn, data)
        end
    end
end

return core
