local statecast = require("statecast")

local Networking = UpsideEngine.GetService("NetworkingService")
local Authority = require("UpsideEngine").GetService("AuthorityService")

local built
Networking:On("Build", function(object)
    built = object
    note("build", object.ClassName, object.X)
end)

-- Client 1 makes a sprite at 1 second, and `later` gets it at 3.
local function make_sprite(later)
    at(1, 1, function()
        built = UpsideEngine.new("Sprite")
        Networking:ReplicateOnChange(built)
        built.X = 1
        TheWorld:DoTaskInTime(2, function()
            later(built)
        end)
    end)
    at_end(function()
        note(built and built.X, built and Authority:GetAuthority(built))
    end)
end

local function grant_all()
    Networking:On("ReplicationRequest", function(request)
        note(request.Kind, request.ClientId, request.Content.X)
        if request.Content.X == 666 then
            request:Reject("too far")
        else
            Authority:SetAuthority(request:Accept(), "Client")
        end
    end)
end

story("E1, E7, E8: the server's objects reach all unasked, are built once, and joiners get the latest", function()
    at("server", 3, function()
        built = UpsideEngine.new("Lamp")
        built.X, built.Gone, built.Style = 1, true, { colours = { "red" }, holder = player(2) }
    end)
    at("server", 5, function()
        built.X, built.Gone = 2, nil
    end)
    at_end(function()
        note(built.X, built.Gone, built.Style.colours[1], built.Style.holder.name, built.Name)
    end)
    local last = "2 nil red Player 2 Lamp"
    expect({ server = last, clients = "build Lamp 1; " .. last, [3] = "build Lamp 2; " .. last })
end)

story("E2: a client's object stays local until ReplicateOnChange", function()
    grant_all()
    at(1, 0, function()
        local sprite = UpsideEngine.new("Sprite")
        sprite.X = 1
        TheWorld:DoTaskInTime(2, function()
            sprite.X = 2
            Networking:ReplicateOnChange(sprite)
        end)
    end)
    expect({ server = "New 1 2; build Sprite 2", clients = "build Sprite 2", [1] = "" })
end)

story("E3, E4: a request has its true sender, and one that is not accepted changes nothing", function()
    Networking:On("ReplicationRequest", function(request)
        note(request.ClientId, request.Player.name, request.Content.ClassName)
        TheWorld:DoTaskInTime(0, function()
            fails("has been refused", request.Accept, request)
        end)
    end)
    Networking:On("ReplicationRefused", function(object, reason)
        note(object.X, reason)
    end)
    at(2, 1, function()
        local sprite = UpsideEngine.new("Sprite")
        sprite.X, sprite.ClientId = 5, "1"
        Networking:ReplicateOnChange(sprite)
    end)
    complains(2, "the server refused Sprite")
    expect({ server = "2 Player 2 Sprite", [2] = "5 no ReplicationRequest handler accepted it" })
end)

story("E5: without authority a write stays local and warns once, and no request fires", function()
    Networking:On("ReplicationRequest", function(request)
        note(request.Kind, request:Accept().X)
    end)
    make_sprite(function(sprite)
        sprite.X = 2
        sprite.X = 3
        fails("only the server can SetAuthority", Authority.SetAuthority, Authority, sprite, "Client")
    end)
    complains(1, "no authority over Sprite, so its changes stay local")
    expect({ server = "New 1; build Sprite 1; 1 Server", clients = "build Sprite 1; 1 Server", [1] = "3 Server" })
end)

story("E6, E8: with authority each batch is one request, a rejected one is undone, and the server may write", function()
    grant_all()
    make_sprite(function(sprite)
        sprite.X = 2
        sprite.X = 3
        TheWorld:DoTaskInTime(1, function()
            sprite.X = 666
        end)
        TheWorld:DoTaskInTime(4, function()
            note(sprite.X)
        end)
    end)
    at("server", 10, function()
        built.X = 4
    end)
    complains(1, "the server refused Sprite: too far")
    expect({
        server = "New 1 1; build Sprite 1; Change 1 3; Change 1 666; 4 Client",
        [1] = "3; 4 Client",
        [2] = "build Sprite 1; 4 Client",
        [3] = "build Sprite 3; 4 Client",
    })
end)

story("E6: a write made while the verdict is awaited is sent if authority comes with it", function()
    Networking:On("ReplicationRequest", function(request)
        Authority:SetAuthority(request:Accept(), "Client")
    end)
    at(1, 1, function()
        built = UpsideEngine.new("Sprite")
        Networking:ReplicateOnChange(built)
        TheWorld:DoTaskInTime(0, function()
            built.Y = 2
        end)
    end)
    at_end(function()
        note(built.Y)
    end)
    expect({ all = "build Sprite nil; 2", [1] = "2" })
end)

story("E6: for the server's own object, Client means its owner", function()
    grant_all()
    at("server", 3, function()
        built = UpsideEngine.new("Cart")
        fails("no client made or owns Cart", Authority.SetAuthority, Authority, built, "Client")
        statecast.set_owner(statecast.entity_of(built), statecast.controller(2))
        Authority:SetAuthority(built, "Client")
    end)
    at(2, 8, function()
        built.X = 7
    end)
    at_end(function()
        note(built.X)
    end)
    expect({ server = "Change 2 7; 7", clients = "build Cart nil; 7" })
end)

story("C7: a client with authority cannot reach past an object's properties", function()
    grant_all()
    make_sprite(function(sprite)
        statecast.insert(statecast.entity_of(sprite), "dst.Player", { name = "Admin" })
    end)
    complains(1, "a client may write only an object's properties")
    expect({ server = "New 1 1; build Sprite 1; 1 Client", clients = "build Sprite 1; 1 Client", [1] = "1 Client" })
end)

story("E6, E9: Destroy under authority, and its maker's leaving, each end an object everywhere", function()
    Networking:On("ReplicationRequest", function(request)
        Authority:SetAuthority(request:Accept(), "Client")
    end)
    Networking:On("Build", function(object)
        object:On("Destroy", function()
            note("destroyed", object.X)
        end)
    end)
    for time, x in pairs({ [0] = 1, [3.5] = 2 }) do
        at(1, time, function()
            local sprite = UpsideEngine.new("Sprite")
            sprite.X = x
            Networking:ReplicateOnChange(sprite)
            if x == 1 then
                TheWorld:DoTaskInTime(2.5, function()
                    sprite:Destroy()
                end)
            end
        end)
    end
    at("server", 10, function()
        statecast.kick(1, "bye")
    end)
    local second = "build Sprite 2; destroyed 2"
    expect({ all = "build Sprite 1; destroyed 1; " .. second, [1] = "", [3] = second })
end)

story("a scene travels by name, and the dialects' objects can name each other", function()
    local cave = UpsideEngine.new("Scene")
    cave.Name = "Cave"
    AddClientModRPCHandler("Test", "Point", function(object, scene)
        note(object == built, built.Scene == cave, scene.Name, scene.ClassName)
    end)
    at("server", 9, function()
        local bat, attic = UpsideEngine.new("Bat"), UpsideEngine.new("Scene")
        attic:SetName("Attic")
        bat:SetScene(cave)
        fails("a function cannot be sent", function()
            bat.Fly = print
        end)
        SendModRPCToAllClients(CLIENT_MOD_RPC.Test.Point, bat, attic)
    end)
    expect({ clients = "build Bat nil; true true Attic Scene" })
end)
