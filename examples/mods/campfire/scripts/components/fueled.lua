-- The logic, on the server alone.

local MOST = 255

---@param self table
---@param inst Inst
local function construct(self, inst)
    self.inst, self.fuel = inst, 0
end

local Fueled = Class(construct)

---@param amount integer
function Fueled:DoDelta(amount)
    self.fuel = math.max(0, math.min(MOST, self.fuel + amount))
    self.inst.replica.fueled:SetFuel(self.fuel)
end

---@return table
function Fueled:OnSave()
    return { fuel = self.fuel }
end

---@param data table
function Fueled:OnLoad(data)
    self:DoDelta(data.fuel - self.fuel)
end

return Fueled
