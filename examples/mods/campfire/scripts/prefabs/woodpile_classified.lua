-- Only its player's client is sent this.
return Prefab("woodpile_classified", function()
    local inst = CreateEntity()
    inst.entity:AddNetwork()
    inst.entity:Hide()
    inst.logs = net_smallbyte(inst.GUID, "woodpile.logs", "logsdirty")

    inst.entity:SetPristine()
    if not TheWorld.ismastersim then
        inst:ListenForEvent("logsdirty", function()
            inst.entity:GetParent():PushEvent("logschanged", inst.logs:value())
        end)
    end
    return inst
end)
