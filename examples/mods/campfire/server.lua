-- With `--save`, the fire is there already after a restart.
if TheWorld.isnew then
    SpawnPrefab("campfire").Transform:SetPosition(4, 0, -2)
end
