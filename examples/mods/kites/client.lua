local Networking = UpsideEngine.GetService("NetworkingService")

local kite = UpsideEngine.new("Kite")
kite:SetScene(env.Sky)
kite.Height = 0
Networking:ReplicateOnChange(kite)

local climbing = TheWorld:DoPeriodicTask(1, function()
    kite.Height = kite.Height + 12
end)

Networking:On("ReplicationRefused", function(_, reason)
    climbing:Cancel()
    print("My kite stays at " .. kite.Height .. ": " .. reason)
end)

Networking:On("Build", function(other)
    print(other.Flyer .. " flies a kite in the " .. other.Scene.Name)
end)
