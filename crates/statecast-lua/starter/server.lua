TheWorld:ListenForEvent("ms_playerjoined", function(_, player)
    print(player.name .. " has joined")
end)
