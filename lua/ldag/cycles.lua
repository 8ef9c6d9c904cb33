-- An estimate of the cycles that selected code takes: each instruction's cost, times a weight for the
-- loops around it. It knows nothing of spills, caches, or how often a function is called.
local cycles = {}

local ROUNDS_PER_LOOP, DEEPEST_NEST = 8, 4

-- Typical latencies of the operations that take more than one cycle.
-- stylua: ignore
local latencies = {
  load = 4, zload = 4, sload = 4, xload = 4, fload = 4, mul = 3, umulh = 3, smulh = 3,
  udiv = 20, sdiv = 20, urem = 20, srem = 20, ctpop = 3, ctlz = 3, cttz = 3,
  fadd = 4, fsub = 4, fmul = 4, fma = 4, fdiv = 13, fsqrt = 15, sqrt = 15,
  sitofp = 4, uitofp = 4, fptosi = 4, fptoui = 4, fpext = 4, fptrunc = 4,
}

---@param op string
---@return integer
function cycles.latency(op)
  return latencies[op] or 1
end

---What its description states, or else the time of its slowest operation and of its load.
---@param instruction table
---@return number
local function cost_of(instruction)
  if instruction.cost then return instruction.cost end
  if instruction.result == "operand" then return 0 end
  local slowest = 1
  for op in (instruction.meaning or ""):gmatch "([%a_]+)[{<(]" do
    slowest = op:find "load$" and slowest or math.max(slowest, cycles.latency(op))
  end
  return slowest + (instruction.reads and latencies.load - 1 or 0)
end

---@type table<string, table<string, number>> by target and opcode
local costs = {}

---@param depth integer
---@return integer weight of code in so many loops
function cycles.weight(depth)
  return math.tointeger(ROUNDS_PER_LOOP ^ math.min(depth, DEEPEST_NEST)) --[[@as integer]]
end

---@param graph ldag.Graph
---@return integer
local function estimate(graph)
  local known, total = costs[graph.target], 0
  if not known then
    known = { phi = 0, parameter = 0 }
    for _, instruction in ipairs(require("ldag.targets." .. graph.target).instructions) do
      known["$" .. instruction.name] = cost_of(instruction)
    end
    costs[graph.target] = known
  end
  for _, block in ipairs(graph:blocks()) do
    local sum = 0
    for _, node in ipairs(block:nodes()) do
      sum = sum + (known[node.op] or node.effect and 1 or 0)
    end
    total = total + sum * cycles.weight(block.loop_depth)
  end
  return math.floor(total + 0.5)
end

---@param module ldag.Module
---@param wants? fun(name: string): any is asked once a function has been compiled that far
---@return table<string, integer>? estimates by function
---@return string? problem
function cycles.of(module, wants)
  local steps, estimates = require("ldag.module").steps_of(module.backend), {}
  local visited, problem = module:visit(steps[#steps], function(graph)
    if not wants or wants(graph.name) then estimates[graph.name] = estimate(graph) end
  end)
  return visited and estimates, problem
end

return cycles
