local function on_current(self, current)
    self.inst.replica.hunger:SetCurrent(current)
end

return Class(function(self, inst)
    note("component", inst.replica.hunger ~= nil)
    self.inst = inst
    self.current = 150
end, nil, { current = on_current })
