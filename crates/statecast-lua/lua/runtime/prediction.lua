-- `statecast.start_prediction`: one step function for the server's inputs and a client's predictions.

local core = require("runtime.core")
local raw = require("runtime.raw")

---@type table<string, function>
local native = {}
for name, fn in pairs(raw.stepping) do
    native[name] = core.raising(fn)
end
local clients = core.raising(raw.public.clients)

local prediction = {}

---@type string?
local input
---@type Prediction
local game

---@param component string
---@param functions Prediction
function prediction.start(component, functions)
    if input then
        core.fail("a client sends one sort of input, and a mod already predicts with %q", input)
    end
    core.expect(functions, "table", "the second argument")
    core.expect(functions.step, "function", "`step`")
    if not core.is_server then
        core.expect(functions.sample, "function", "`sample`")
    end
    native.add_input(component)
    input, game = component, functions
end

local function step_server()
    for _, client in ipairs(clients()) do
        -- An earlier step may have kicked it.
        local next_step = raw.stepping.server_step(input, client)
        if next_step then
            core.guard(game.step, next_step[1], next_step[2])
        end
    end
end

local function step_client()
    for step in native.client_step do
        if type(step) == "number" then
            core.emit("rollback", { to = step })
        else
            if not step.is_replay then
                local is_sampled, sample = core.guard(game.sample)
                if is_sampled then
                    core.attempt(native.set_input, input, sample)
                end
            end
            core.guard(game.step, step, native.input(input))
        end
    end
end

function prediction.run()
    if input then
        core.attempt(core.is_server and step_server or step_client)
        native.end_steps()
    end
end

return prediction
