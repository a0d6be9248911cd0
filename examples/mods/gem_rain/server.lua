-- Extends the demo game through the native module: say "rain" in the chat, and gems fall around you.
--
--   cargo xtask demo --mod examples/mods/gem_rain
--
-- The page runs no Lua. It draws these gems as it does the game's own.

local statecast = require("statecast")
-- The demo's own functions: see examples/demo/src/mods.rs.
local game = require("game")

local STONES = { "Ruby", "Emerald", "Sapphire", "Topaz" }
local REST, LIFE = 20, 15

---@param text string
---@param client ClientId?
local function announce(text, client)
    statecast.call("Said", { name = "The sky", hue = 200, text = text }, client)
end

---@param around number[]
local function rain(around)
    for index = 1, 8 do
        local angle = index * math.pi / 4
        local place = { around[1] + 2 * math.cos(angle), around[2] + 2 * math.sin(angle) }
        if game.is_open_ground(place) then
            local stone = STONES[math.random(#STONES)]
            local gem = statecast.spawn({ Body = { position = place }, Gem = { stone = stone } }, "gem")
            statecast.set_visibility(gem, "distance")
            TheWorld:DoTaskInTime(LIFE, function()
                if statecast.contains(gem) then
                    statecast.despawn(gem)
                end
            end)
        end
    end
end

statecast.on("loaded", function(event)
    announce('Say "rain", and see what falls', event.client)
end)

local next_rain = 0

statecast.on("call", function(call)
    local pawn = call.name == "Say" and call.args.text:lower() == "rain" and statecast.pawn(call.sender)
    if not pawn then
        return
    elseif statecast.time() < next_rain then
        announce("The clouds are empty for now", call.sender)
        return
    end
    next_rain = statecast.time() + REST
    rain(statecast.get(pawn, "Body.position"))
    announce("It rains gems")
end)
