-- Saves and shards: a player climbs between the surface and the caves, and every shard hears of it.
--
--   nats-server --jetstream
--   statecast serve examples/mods/caves --shard surface --save surface.save --nats nats://127.0.0.1:4222
--   statecast serve examples/mods/caves --shard caves --save caves.save --nats nats://127.0.0.1:4222
--   statecast join ADDRESS examples/mods/caves

PrefabFiles = { "ladder" }

AddPlayerPostInit(function(player)
    player.climbs = net_ushortint(player.GUID, "climbs")
    if not TheWorld.ismastersim then
        return
    end
    player:AddComponent("travels")
    player:ListenForEvent("migration_arrived", function(_, migration)
        player.climbs:set(math.min(player.climbs:value() + 1, 65535))
        player.components.travels.came_from = migration.worldid
        SendModRPCToShard(SHARD_MOD_RPC[modname].Arrived, nil, player.name)
    end)
    player:ListenForEvent("migration_failed", function(_, failure)
        SendModRPCToClient(CLIENT_MOD_RPC[modname].Tell, player, "You cannot climb: " .. failure.reason)
    end)
end)

AddModRPCHandler(modname, "Climb", function(player, ladder)
    if checkentity(ladder) and ladder.components.worldmigrator then
        ladder.components.worldmigrator:Activate(player)
    end
end)

AddShardModRPCHandler(modname, "Arrived", function(shard, name)
    print(name .. " has reached the " .. shard)
end)

AddClientModRPCHandler(modname, "Tell", print)
