local Authority = UpsideEngine.GetService("AuthorityService")
local Networking = UpsideEngine.GetService("NetworkingService")

local CLOUDS = 30

Networking:On("ReplicationRequest", function(request)
    local kite = request.Content
    if kite.ClassName ~= "Kite" or type(kite.Height) ~= "number" then
        request:Reject("only kites fly here")
    elseif kite.Height > CLOUDS then
        request:Reject("that is above the clouds")
    elseif request.Kind == "New" then
        local object = request:Accept()
        object.Flyer = request.Player.name
        Authority:SetAuthority(object, "Client")
    elseif request.Object and kite.Flyer == request.Object.Flyer then
        request:Accept()
    end
end)
