return Prefab("campfire", function()
    local inst = CreateEntity()
    inst.entity:AddTransform()
    inst.entity:AddNetwork()
    inst:AddTag("campfire")
    inst.flare = net_event(inst.GUID, "flare")

    inst.entity:SetPristine()
    if not TheWorld.ismastersim then
        return inst
    end

    inst:AddComponent("fueled"):DoDelta(10)
    inst:DoPeriodicTask(3, function()
        inst.components.fueled:DoDelta(-1)
    end)
    return inst
end)
