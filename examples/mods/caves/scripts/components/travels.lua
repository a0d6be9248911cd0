-- What only the server knows of a player. It is saved, and goes with the player from shard to shard.

local Travels = Class()

---@return table
function Travels:OnSave()
    return { came_from = self.came_from }
end

---@param data table
function Travels:OnLoad(data)
    self.came_from = data.came_from
end

return Travels
