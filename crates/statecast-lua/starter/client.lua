AddPlayerPostInit(function(player)
    player:ListenForEvent("wavesdirty", function()
        print(player.name .. "'s waves: " .. player.waves:value())
    end)
end)

ThePlayer:DoPeriodicTask(2, function()
    SendModRPCToServer(MOD_RPC[modname].Wave)
end, 0)
