-- This runs afresh on each shard.
local _, height = ThePlayer.Transform:GetWorldPosition()
print("Climbs: " .. ThePlayer.climbs:value() .. ", height: " .. height)

AddPrefabPostInit("ladder", function(ladder)
    ladder:DoPeriodicTask(3, function()
        SendModRPCToServer(MOD_RPC[modname].Climb, ladder)
    end)
end)
