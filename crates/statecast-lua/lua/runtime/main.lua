-- Where Rust comes in. Each of these is one turn.

local core = require("runtime.core")
local loader = require("runtime.loader")
local prediction = require("runtime.prediction")
local raw = require("runtime.raw")

local main = {}

---@param mods ModFiles[]
function main.begin(mods)
    for _, mod in ipairs(mods) do
        loader.add(mod)
    end
    if raw.seed then
        math.randomseed(raw.seed)
    end
    local game = {}
    for name, native in pairs(raw.game) do
        game[name] = core.raising(native)
    end
    loader.modules.game = table.freeze(game)
    loader.modules.statecast = require("statecast")
    require("dst.globals")
    require("upside.engine")

    core.run_hooks("begin")
    loader.run_all("modmain.lua")
end

---By now a server has loaded its save.
function main.finish_starting()
    core.run_hooks("prepare")
    loader.run_all(core.is_server and "server.lua" or "client.lua")
    core.run_hooks("flush")
end

---@param name string
---@param data any
function main.raise(name, data)
    if name == "call" or name == "reply" then
        core.run_hooks("catch_up")
    end
    core.emit(name, data)
    core.run_hooks("flush")
end

---@param time number
function main.tick(time)
    local passed = time - core.time
    core.time = time
    core.run_hooks("catch_up")
    prediction.run()
    core.emit("tick", passed)
    core.run_hooks("flush")
    core.run_hooks("sent")
end

return main
