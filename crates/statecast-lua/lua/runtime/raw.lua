---@meta
-- What `src/vm` and `src/native` give the runtime. This file is for the type checker, and is never run.

---@class ModFiles
---@field name string
---@field files table<string, string>

---@class Raw
---@field is_server boolean
---@field seed integer?
---@field public public table<string, function>
---@field stepping table<string, function>
---@field game table<string, function>
---@field guard fun(fn: function, ...): boolean, any Calls it under the limits, and reports its failure.
---@field here fun(message: string): string Puts the running mod's file and line first.
---@field say fun(sort: "print" | "warning" | "error", text: string)
---@field compile fun(file: string, text: string, globals: table): function?, string?
local raw = {}

return raw
