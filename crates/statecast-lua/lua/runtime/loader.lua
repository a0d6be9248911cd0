-- The mods' globals, and `require`.

local core = require("runtime.core")
local raw = require("runtime.raw")

-- All that a mod gets of Luau's own. Its `os` only tells the time.
local LIBRARY = [[
    _VERSION assert error getmetatable ipairs next pairs pcall rawequal rawget rawlen rawset select setmetatable
    tonumber tostring type typeof unpack xpcall bit32 buffer coroutine math os string table utf8 vector
]]

---@class Mod: ModFiles
---@field globals table
---@field results table<string, table | false> What each file returned; false while it runs.

---What all mods share. A mod's own globals fall back on it.
---@type table<string, any>
local GLOBAL = {}
for name in LIBRARY:gmatch("%S+") do
    -- selene: allow(global_usage)
    local value = _G[name]
    GLOBAL[name] = type(value) == "table" and table.clone(value) or value
end
GLOBAL.GLOBAL, GLOBAL._G = GLOBAL, GLOBAL

---@param ... any
function GLOBAL.print(...)
    local parts = table.pack(...)
    for index = 1, parts.n do
        parts[index] = tostring(parts[index])
    end
    raw.say("print", table.concat(parts, "\t"))
end

local loader = {
    GLOBAL = GLOBAL,
    ---@type Mod[]
    mods = {},
    ---The runtime's own modules.
    ---@type table<string, any>
    modules = {},
}

---@param mod Mod
---@param path string
---@return string?
local function file_in(mod, path)
    for _, pattern in ipairs({ "%s.lua", "scripts/%s.lua", "%s/init.lua", "scripts/%s/init.lua" }) do
        if mod.files[pattern:format(path)] then
            return pattern:format(path)
        end
    end
end

---Looks in one mod first, and then in all of them in order.
---@param name string
---@param first Mod?
---@return Mod?, string?
function loader.find(name, first)
    local path = name:gsub("\\", "/"):gsub("^%./", ""):gsub("%.lua$", "")
    local dotted = path:gsub("%.", "/")
    for index = 0, #loader.mods do
        local mod = index == 0 and first or loader.mods[index]
        local file = mod and (file_in(mod, path) or file_in(mod, dotted))
        if file then
            return mod, file
        end
    end
end

---Runs a file the first time, and gives all that it returned.
---@param mod Mod
---@param file string
---@return any ...
function loader.run(mod, file)
    local title = mod.name .. "/" .. file
    if mod.results[file] == false then
        core.fail("%s requires itself, by way of other files, or failed when it was first run", title)
    elseif mod.results[file] == nil then
        local chunk, why = raw.compile(title, mod.files[file], mod.globals)
        if not chunk then
            error(why, 0)
        end
        mod.results[file] = false
        mod.results[file] = table.pack(chunk())
    end
    local results = mod.results[file] --[[@as table]]
    return unpack(results, 1, results.n)
end

---@param name string
---@param first Mod?
---@return any ...
function loader.load(name, first)
    core.expect(name, "string", "a module's name")
    if name:find("..", 1, true) or name:find("^[/\\@~]") or name:find("^%a:") then
        core.fail("cannot require %q: `require` stays inside the mods, so give a path from the mod's folder", name)
    end
    local mod, file = loader.find(name, first)
    if not (mod and file) then
        return core.fail("no mod has %s.lua, or that under scripts/", name)
    end
    return loader.run(mod, file)
end

---@param mod Mod?
---@return fun(name: string): any
local function requirer(mod)
    return function(name)
        local module = loader.modules[name]
        if module == nil then
            module = loader.load(name, mod)
        end
        return module == nil or module
    end
end
GLOBAL.require = requirer(nil)

---@param given ModFiles
function loader.add(given)
    local globals = setmetatable({ modname = given.name, GLOBAL = GLOBAL }, { __index = GLOBAL })
    ---@type Mod
    local mod = { name = given.name, files = given.files, globals = globals, results = {} }
    globals.env, globals.require, globals.modimport = globals, requirer(mod), requirer(mod)
    table.insert(loader.mods, mod)
end

---Runs that file of each mod that has one.
---@param file string
function loader.run_all(file)
    for _, mod in ipairs(loader.mods) do
        if mod.files[file] then
            core.guard(loader.run, mod, file)
        end
    end
end

return loader
