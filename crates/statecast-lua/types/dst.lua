---@meta
-- Don't Starve Together's names.

---@class Netvar
---@field value fun(self: Netvar): any
---@field set fun(self: Netvar, value: any, is_forced: boolean?) On the server. On a client, only before `SetPristine`.
---@field set_local fun(self: Netvar, value: any) With no sync and no event. The server's next `set` is dirty even if equal.
---@field push fun(self: Netvar) Fires a `net_event`.

---@class Task
---@field Cancel fun(self: Task)

---@class Transform
---@field SetPosition fun(self: Transform, x: number, y: number, z: number) Within its parent, to a thousandth.
---@field GetLocalPosition fun(self: Transform): number, number, number
---@field GetWorldPosition fun(self: Transform): number, number, number

---@class Network
---@field SetClassifiedTarget fun(self: Network, player: Inst?) Nil is everyone, and an inst that is no player is nobody.

---@class EngineEntity
---@field AddTransform fun(self: EngineEntity): Transform
---@field AddNetwork fun(self: EngineEntity): Network
---@field SetPristine fun(self: EngineEntity) Ends the setting up that both sides do.
---@field SetParent fun(self: EngineEntity, parent: Inst | EngineEntity | nil)
---@field GetParent fun(self: EngineEntity): Inst?
---@field Hide fun(self: EngineEntity) A hidden child of a player goes to that player alone, until it has a target.
---@field Show fun(self: EngineEntity)
---@field IsVisible fun(self: EngineEntity): boolean
---@field IsValid fun(self: EngineEntity): boolean
---@field GetGUID fun(self: EngineEntity): integer

---@class Inst
---@field GUID integer Its key in `Ents`. Each side has its own.
---@field prefab string?
---@field parent Inst?
---@field entity EngineEntity
---@field Transform Transform
---@field Network Network
---@field components table<string, any>
---@field replica table<string, any>
---@field name string A player's.
---@field userid string A player's.
---@field ismastersim boolean TheWorld's: whether this is the server.
---@field isnew boolean TheWorld's, on the server: whether no save has been loaded, so that mods must make the world.
---@field persists boolean Whether it is saved. True at first, unless modmain.lua or another's constructor made it.
---@field migration { worldid: string, portalid: any }? The shard and portal that it has just come from.
---@field OnSave fun(inst: Inst, data: table)? Fills `data`. A component's `OnSave` returns its own.
---@field OnLoad fun(inst: Inst, data: table?)? Called after those of its components.
---@field OnEntityReplicated fun(inst: Inst)? Called on a client, once it has its first state and its replicas.
---@field OnRemoveEntity fun(inst: Inst)?
---@field Remove fun(self: Inst)
---@field IsValid fun(self: Inst): boolean
---@field AddTag fun(self: Inst, tag: string)
---@field RemoveTag fun(self: Inst, tag: string)
---@field HasTag fun(self: Inst, tag: string): boolean
---@field SetParent fun(self: Inst, parent: Inst | EngineEntity | nil)
---@field AddChild fun(self: Inst, child: Inst)
---@field Hide fun(self: Inst)
---@field Show fun(self: Inst)
---@field ListenForEvent fun(self: Inst, event: string, fn: fun(source: Inst, data: any), source: Inst?)
---@field RemoveEventCallback fun(self: Inst, event: string, fn: function, source: Inst?)
---@field PushEvent fun(self: Inst, event: string, data: any)
---@field DoTaskInTime fun(self: Inst, seconds: number, fn: fun(inst: Inst, ...), ...): Task
---@field DoPeriodicTask fun(self: Inst, period: number, fn: fun(inst: Inst, ...), first: number?, ...): Task
---@field AddComponent fun(self: Inst, name: string): any
---@field RemoveComponent fun(self: Inst, name: string)
---@field StartUpdatingComponent fun(self: Inst, component: table) Calls its `OnUpdate(seconds)` on each tick.
---@field StopUpdatingComponent fun(self: Inst, component: table)
---@field [string] any

---@class Rpc

---@class Shard
---@field GetShardId fun(self: Shard): string This shard's name, on the server.

---`inst:AddComponent("worldmigrator")`: a portal.
---@class WorldMigrator
---@field SetID fun(self: WorldMigrator, id: number | string) It is 1 at first.
---@field SetEnabled fun(self: WorldMigrator, enabled: boolean)
---@field SetDestinationWorld fun(self: WorldMigrator, worldid: string?) Links it to the portal of the same id there.
---@field SetReceivedPortal fun(self: WorldMigrator, worldid: string, portalid: number | string) Links it to that one.
---@field IsLinked fun(self: WorldMigrator): boolean
---@field IsActive fun(self: WorldMigrator): boolean It is enabled and linked, and that shard is running.
---@field IsDestinationForPortal fun(self: WorldMigrator, worldid: string, portalid: number | string): boolean
---@field Activate fun(self: WorldMigrator, doer: Inst): boolean, string? Whether the other shard was asked, or why not.

---The globals that all mods share.
---@type table<string, any>
GLOBAL = nil

---This mod's own globals.
---@type table<string, any>
env = nil

---This mod's name, which is its folder's.
---@type string
modname = nil

---The same as `require`.
---@type fun(path: string): any
modimport = nil

---The files in `prefabs/` to load, without `.lua`.
---@type string[]
PrefabFiles = nil

---@type Inst
TheWorld = nil

---@type Shard
TheShard = nil

---On a client, its own player. It is there from client.lua on.
---@type Inst
ThePlayer = nil

---@type Inst[]
AllPlayers = nil

---@type table<integer, Inst>
Ents = nil

---The methods of every inst.
---@type table
EntityScript = nil

---A thirtieth of a second.
---@type number
FRAMES = nil

---@type fun(): number
GetTime = nil

---@type fun(name: string): integer
hash = nil

---The constructor may also be a `ctor` method. A setter is called on each write to its field.
---@type fun(base: table | function | nil, constructor: function?, setters: table<string, fun(self: any, value: any, old: any)>?): any
Class = nil

---@type fun(name: string, fn: (fun(): Inst), ...): table
Prefab = nil

---It only describes a file, which nothing loads.
---@type fun(sort: string, file: string): table
Asset = nil

---@type fun(name: string): Inst
SpawnPrefab = nil

---@type fun(): Inst
CreateEntity = nil

---@type fun(fn: fun(player: Inst))
AddPlayerPostInit = nil

---@type fun(prefab: string, fn: fun(inst: Inst))
AddPrefabPostInit = nil

---@type fun(name: string, fn: fun(component: any, inst: Inst))
AddComponentPostInit = nil

---Gives the component the replica in `components/NAME_replica.lua`.
---@type fun(name: string)
AddReplicableComponent = nil

---@type fun(namespace: string, name: string, fn: fun(player: Inst, ...))
AddModRPCHandler = nil

---@type fun(namespace: string, name: string, fn: fun(...))
AddClientModRPCHandler = nil

---@type table<string, table<string, Rpc>>
MOD_RPC = nil

---@type table<string, table<string, Rpc>>
CLIENT_MOD_RPC = nil

---@type fun(namespace: string, name: string): Rpc
GetModRPC = nil

---@type fun(namespace: string, name: string): Rpc
GetClientModRPC = nil

---@type fun(rpc: Rpc, ...)
SendModRPCToServer = nil

---To a player, a user id, a list of those, or with nil, all.
---@type fun(rpc: Rpc, to: Inst | string | (Inst | string)[] | nil, ...)
SendModRPCToClient = nil

---@type fun(rpc: Rpc, ...)
SendModRPCToAllClients = nil

---@type fun(namespace: string, name: string, fn: fun(shard: string, ...))
AddShardModRPCHandler = nil

---@type table<string, table<string, Rpc>>
SHARD_MOD_RPC = nil

---@type fun(namespace: string, name: string): Rpc
GetShardModRPC = nil

---To a shard's name, a list of names, or with nil, all shards and this one too.
---@type fun(rpc: Rpc, to: string | string[] | nil, ...)
SendModRPCToShard = nil

---1 bit.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_bool = nil

---0 to 7.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_tinybyte = nil

---0 to 63.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_smallbyte = nil

---0 to 255.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_byte = nil

----32,767 to 32,767.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_shortint = nil

---0 to 65,535.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_ushortint = nil

----2,147,483,647 to 2,147,483,647.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_int = nil

---0 to 4,294,967,295.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_uint = nil

---32 bits.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_float = nil

---Set by a string or a hash, and read as a hash.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_hash = nil

---Up to 1 MiB.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_string = nil

---A networked inst, or nil. It reads as nil while that is not here.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_entity = nil

---Up to 31 numbers from 0 to 255.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_bytearray = nil

---Up to 31 numbers from 0 to 63.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_smallbytearray = nil

---A signal with no value. With no `dirty_event` it fires both `name` and `name .. "dirty"`.
---@type fun(guid: integer, name: string, dirty_event: string?): Netvar
net_event = nil

-- Whether an RPC's argument has that type. Each `opt` also passes nil.

---@type fun(value: any): boolean
checkbool = nil

---@type fun(value: any): boolean
checknumber = nil

---@type fun(value: any): boolean
checkuint = nil

---@type fun(value: any): boolean
checkstring = nil

---@type fun(value: any): boolean
checkentity = nil

---@type fun(value: any): boolean
optbool = nil

---@type fun(value: any): boolean
optnumber = nil

---@type fun(value: any): boolean
optuint = nil

---@type fun(value: any): boolean
optstring = nil

---@type fun(value: any): boolean
optentity = nil
