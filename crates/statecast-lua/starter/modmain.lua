-- This runs on the server and on every client. Then server.lua runs on the one, and client.lua on the others.

-- Both sides declare a netvar. The server sets it, and every client reads it.
AddPlayerPostInit(function(player)
    player.waves = net_ushortint(player.GUID, "waves", "wavesdirty")
end)

-- A client asks, and the server decides. `player` is the one who really sent it.
AddModRPCHandler(modname, "Wave", function(player)
    player.waves:set(math.min(player.waves:value() + 1, 65535))
end)
