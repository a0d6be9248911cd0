---@meta
-- Upside Engine's names.

---@class Connection
---@field Disconnect fun(self: Connection)

---Any other key is a property. A table is read as a copy, so change it and then assign it.
---@class UpsideObject
---@field ClassName string
---@field Name string
---@field Scene any
---@field SetName fun(self: UpsideObject, name: string)
---@field SetScene fun(self: UpsideObject, scene: UpsideObject | string | nil) Others get their own scene of that name.
---@field Destroy fun(self: UpsideObject)
---@field On fun(self: UpsideObject, event: "Destroy", fn: fun(object: UpsideObject)): Connection
---@field [string] any

---@class ReplicationRequest
---@field ClientId string The `userid` of the player who really sent it.
---@field Player Inst
---@field Kind "New" | "Change" | "Destroy"
---@field Object UpsideObject? As it is now; nil if it is new.
---@field Content table<string, any> The properties that it would have, and its `ClassName`.
---@field Accept fun(self: ReplicationRequest): UpsideObject
---@field Reject fun(self: ReplicationRequest, reason: string?)

---@class NetworkingService
---@field ReplicateOnChange fun(self: NetworkingService, object: UpsideObject)
local NetworkingService = {}

---@param event "ReplicationRequest"
---@param fn fun(request: ReplicationRequest)
---@return Connection
---@overload fun(self: NetworkingService, event: "Build", fn: fun(object: UpsideObject)): Connection
---@overload fun(self: NetworkingService, event: "ReplicationRefused", fn: fun(object: UpsideObject, reason: string)): Connection
function NetworkingService:On(event, fn) end

---@class AuthorityService
---@field SetAuthority fun(self: AuthorityService, object: UpsideObject, authority: "Client" | "Server") "Client" is its maker, or else its owner.
---@field GetAuthority fun(self: AuthorityService, object: UpsideObject): "Client" | "Server"

UpsideEngine = {}

---@param class string Any name. A "Scene" stays on its own side.
---@return UpsideObject
function UpsideEngine.new(class) end

---@param name "NetworkingService"
---@return NetworkingService
---@overload fun(name: "AuthorityService"): AuthorityService
function UpsideEngine.GetService(name) end
