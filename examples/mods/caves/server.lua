local here = TheShard:GetShardId()

-- After a load the ladder is there already.
if TheWorld.isnew then
    local ladder = SpawnPrefab("ladder")
    ladder.Transform:SetPosition(0, here == "caves" and -50 or 0, 0)
    ladder.components.worldmigrator:SetDestinationWorld(here == "caves" and "surface" or "caves")
end

TheWorld:ListenForEvent("ms_playerjoined", function(_, player)
    local came_from = player.components.travels.came_from
    local words = "You are in the " .. here .. (came_from and ", and came from the " .. came_from or "")
    SendModRPCToClient(CLIENT_MOD_RPC[modname].Tell, player, words)
end)
