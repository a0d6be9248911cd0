local Hunger = Class()

function Hunger:ctor(inst)
    note("replica")
    self.current = net_byte(inst.GUID, "hunger.current", "hungerdirty")
    inst:ListenForEvent("hungerdirty", function()
        inst:PushEvent("hungerdelta", self.current:value())
    end)
end

function Hunger:SetCurrent(current)
    if TheWorld.ismastersim then
        self.current:set(current)
    end
end

return Hunger
