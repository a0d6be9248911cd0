-- `DoTaskInTime` and `DoPeriodicTask`.

local core = require("runtime.core")

-- Times within this are the same, so that a second is 30 ticks and not 31.
local SLACK = 1e-5

---@class TaskState
---@field node Node
---@field due number
---@field serial integer
---@field period number?
---@field fn function? None once it is over.
---@field args table
local Task = {}
Task.__index = Task

function Task:Cancel()
    self.fn, self.args, self.node.tasks[self] = nil, {}, nil
end

---A binary heap, soonest first, and then in the order of their making.
---@type TaskState[]
local heap = {}
local serial = 0

---@param a TaskState
---@param b TaskState
---@return boolean
local function is_before(a, b)
    return a.due < b.due or a.due == b.due and a.serial < b.serial
end

---@param task TaskState
---@param due number
local function add(task, due)
    -- Never in the tick that is running, or a task that adds itself would not let it end.
    task.due = math.max(due, core.time + 2 * SLACK)
    local at = #heap + 1
    while at > 1 and is_before(task, heap[math.floor(at / 2)]) do
        heap[at], at = heap[math.floor(at / 2)], math.floor(at / 2)
    end
    heap[at] = task
end

---@return TaskState
local function pop()
    local first, last, at = heap[1], table.remove(heap), 1
    while heap[2 * at] do
        local child = 2 * at
        if heap[child + 1] and is_before(heap[child + 1], heap[child]) then
            child = child + 1
        end
        if not is_before(heap[child], last) then
            break
        end
        heap[at], at = heap[child], child
    end
    if first ~= last then
        heap[at] = last
    end
    return first
end

local tasks = {}

---@param node Node
---@param delay number
---@param period number?
---@param fn function
---@param ... any
---@return TaskState
function tasks.start(node, delay, period, fn, ...)
    if type(delay) ~= "number" or delay ~= delay then
        core.fail("a task's time must be a number of seconds, and is %s", tostring(delay))
    end
    core.expect(fn, "function", "a task")
    serial = serial + 1
    local task = setmetatable({ node = node, serial = serial, period = period, args = table.pack(...) }, Task)
    if not node.is_removed then
        task.fn, node.tasks[task] = fn, true
        add(task, core.time + delay)
    end
    return task
end

core.hook("tick", function()
    while heap[1] and heap[1].due <= core.time + SLACK do
        local task = pop()
        local fn, args = task.fn, task.args
        if fn then
            if task.period then
                add(task, task.due + task.period)
            else
                task:Cancel()
            end
            core.guard(fn, task.node.inst, unpack(args, 1, args.n))
        end
    end
end)

return tasks
