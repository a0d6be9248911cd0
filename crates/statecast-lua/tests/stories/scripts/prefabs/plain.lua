local function make(has_network)
    return function()
        local inst = CreateEntity()
        inst.entity:AddTransform()
        if has_network then
            inst.entity:AddNetwork()
        end
        inst.entity:SetPristine()
        return inst
    end
end

return Prefab("rock", make(true)), Prefab("common/objects/dust", make(false))
