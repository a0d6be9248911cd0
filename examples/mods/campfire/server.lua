SpawnPrefab("campfire").Transform:SetPosition(4, 0, -2)
