-- What clients need of it, on both sides.

local Fueled = Class()

---@param inst Inst
function Fueled:ctor(inst)
    self.fuel = net_byte(inst.GUID, "fueled.fuel", "fueldirty")
    inst:ListenForEvent("fueldirty", function()
        inst:PushEvent("fuelchanged", self.fuel:value())
    end)
end

---@param fuel integer
function Fueled:SetFuel(fuel)
    self.fuel:set(fuel)
end

return Fueled
