---@meta
-- What the runtime's own Lua uses of Luau's library, beyond Lua 5.1.

---@class tablelib
---@field clone fun(source: table): any
---@field freeze fun(source: table): any
---@field clear fun(source: table)
---@field find fun(list: table, item: any): integer?

---@type { create: (fun(size: integer): userdata), writef32: fun(into: userdata, at: integer, value: number), readf32: fun(from: userdata, at: integer): number }
buffer = nil

---@type { len: fun(text: string): integer? }
utf8 = nil
