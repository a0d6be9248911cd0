-- In Don't Starve Together's names: players feed a shared fire from their own, secret, piles of wood.
--
--   statecast simulate examples/mods/campfire --seconds 8 --late 1

PrefabFiles = { "campfire", "woodpile_classified" }

AddReplicableComponent("fueled")

AddPlayerPostInit(function(player)
    if TheWorld.ismastersim then
        player.woodpile = SpawnPrefab("woodpile_classified")
        player.woodpile.entity:SetParent(player.entity)
        player.woodpile.Network:SetClassifiedTarget(player)
        player.woodpile.logs:set(2)
        -- A classified is not saved, so its player keeps what it shows.
        function player.OnSave(_, data)
            data.logs = player.woodpile.logs:value()
        end
        function player.OnLoad(_, data)
            player.woodpile.logs:set(data and data.logs or 2)
        end
    end
end)

-- A client may send anything, so the handler checks its argument.
AddModRPCHandler(modname, "Feed", function(player, fire)
    if not (checkentity(fire) and fire.components.fueled) then
        return
    end
    local logs = player.woodpile.logs
    if logs:value() == 0 then
        SendModRPCToClient(CLIENT_MOD_RPC[modname].Tell, player, "You have no wood left")
        return
    end
    logs:set(logs:value() - 1)
    fire.components.fueled:DoDelta(3)
    fire.flare:push()
end)

AddClientModRPCHandler(modname, "Tell", print)
