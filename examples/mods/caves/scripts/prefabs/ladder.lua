return Prefab("ladder", function()
    local inst = CreateEntity()
    inst.entity:AddTransform()
    inst.entity:AddNetwork()

    inst.entity:SetPristine()
    if TheWorld.ismastersim then
        inst:AddComponent("worldmigrator")
    end
    return inst
end)
