-- Tries cases: the combined graph must refine the original in the interpreter, in both byte orders,
-- and machine code must too. That is run in batches, so its faults are known after `finish`.
local construct = require "ldag.test.construct"
local core = require "ldag.core"
local inputs = require "ldag.test.inputs"
local ldag = require "ldag"
local native = require "ldag.test.native"
local outcomes = require "ldag.test.outcomes"

---One case on one back end.
---@class ldag.test.Run
---@field case ldag.test.Case
---@field target string
---@field backend ldag.Backend
---@field only? integer the one combine that is on
---@field firings table<string, true>
---@field externals table<string, function> what a script has made it call
---@field inputs ldag.test.Input[] for machine code
---@field expected table<ldag.test.Input, ldag.test.Outcome>
---@field has_failed? boolean

---@class ldag.test.Fault
---@field run ldag.test.Run
---@field place string where it shows
---@field problem string
---@field input? ldag.test.Input

---@class ldag.test.Trial
---@field base ldag.Backend
---@field step string the pass after which the graph is interpreted
---@field has_passes? boolean a script has declared one
---@field faults table<any, ldag.test.Fault> the first of each case's `owner`
---@field graphs table<any, integer> by owner, how many were run
---@field inputs table<any, integer> likewise
---@field hits table<any, integer> by owner, in how many its rule fired
---@field firings table<string, integer> in how many of the graphs each rule or pass fired
---@field unrun table<any, string> by owner, why some machine code was not run
---@field private backends table<any, table<string, ldag.Backend>>
---@field private pending table<string, ldag.test.Run[]>
---@field private fired table<string, true> in the current run
local Trial = {}
Trial.__index = Trial

local INPUTS_PER_CASE, BATCH_SIZE, MOST_STEPS = 8, 4000, 1000000

---@param base ldag.Backend
---@return ldag.test.Trial
function Trial.new(base)
  local self = { base = base, faults = {}, graphs = {}, inputs = {}, firings = {}, unrun = {} }
  self.backends, self.pending, self.hits = {}, {}, {}
  -- The stock passes after "early" prepare for code, and may let one poison byte spoil a word.
  for _, pass in ipairs(base:passes()) do
    local is_watched = pass.name == "early" or not pass.stock and pass.form == "generic"
    self.step, self.has_passes =
      is_watched and pass.name or self.step, self.has_passes or not pass.stock
  end
  return setmetatable(self, Trial)
end

---@param subject { target?: string }
---@return string[]
function Trial:targets_of(subject)
  local target = subject.target or self.base.target
  return target and { target } or ldag.targets
end

---@param target string
---@param big_endian boolean
---@param only? integer
---@return ldag.Backend
function Trial:backend(target, big_endian, only)
  local made, key = self.backends[only or "all"] or {}, target .. tostring(big_endian)
  self.backends[only or "all"] = made
  if made[key] then return made[key] end
  local changes = { target = target, big_endian = big_endian, verify = true, warn = error }
  local backend = assert(self.base:with(changes))
  for _, id in ipairs(only and core.rules_order(backend.native) or {}) do
    if id ~= only then core.rules_disable(backend.native, id) end
  end
  backend:observe {
    after_firing = function(_, name, result)
      if result then self.fired[name] = true end
    end,
  }
  made[key] = backend
  return backend
end

---Frees the back ends that have only this rule.
---@param only? integer
function Trial:forget(only)
  if only then self.backends[only] = nil end
end

---@private
---@param run ldag.test.Run
---@param place string
---@param problem any
---@param input? ldag.test.Input
function Trial:fail(run, place, problem, input)
  local owner = run.case.owner
  run.has_failed = true
  self.faults[owner] = self.faults[owner]
    or { run = run, place = place, problem = tostring(problem), input = input }
end

---@private
---@param run ldag.test.Run
---@param place string
---@param input ldag.test.Input
---@param actual ldag.test.Outcome
function Trial:judge(run, place, input, actual)
  local problem = outcomes.judge(run.case, input, run.expected[input], actual, function()
    return construct.module(run.case, run.backend)
  end)
  if problem then self:fail(run, place, problem, input) end
end

---Draws inputs on which the original is defined, and runs the combined graph on them.
---@private
---@param run ldag.test.Run
---@param module ldag.Module
---@param place string
function Trial:interpret(run, module, place)
  local case, wanted = run.case, run.case.input_count or INPUTS_PER_CASE
  local original <close> = assert(module:interpreter { raw = true, steps = MOST_STEPS })
  local options = { raw = true, after = self.step, steps = 2 * MOST_STEPS, symbols = run.externals }
  options.choice = case.random:bits()
  local combined <close>, problem = module:interpreter(options)
  if not combined then return self:fail(run, place, problem) end
  for turn = 1, 3 * wanted do
    local input = inputs.draw(case, turn)
    local expected = outcomes.interpret(original, case, input)
    if not expected.problem and (expected.memory or expected.lanes[1] ~= ldag.poison) then
      run.expected[input] = expected
      self:judge(run, place, input, outcomes.interpret(combined, case, input))
      self.inputs[case.owner] = (self.inputs[case.owner] or 0) + 1
      if not input.poisoned then table.insert(run.inputs, input) end
      if #run.inputs == wanted or run.has_failed then break end
    end
  end
end

---@private
---@param target string
function Trial:flush(target)
  local runs = self.pending[target]
  self.pending[target] = nil
  local ran, reason = native.run(target, runs, function(run, input, outcome)
    self:judge(run, "machine code", input, outcome)
  end)
  for _, run in ipairs(ran and {} or runs) do
    self.unrun[run.case.owner] = reason
  end
end

---Runs the machine code that is still waiting.
function Trial:finish()
  for target in require("ldag.keys").sorted(self.pending) do
    self:flush(target)
  end
end

local function zero()
  return 0
end

---A pass may add calls, to count or to check something. They do nothing here.
---@private
---@param run ldag.test.Run
---@param module ldag.Module
---@return true?, string?
function Trial:compile(run, module)
  local case, callees = run.case, {}
  local compiled, problem = true, nil ---@type any, string?
  -- Among thousands of graphs, looking for what passes do is worth its time only if one is tested.
  local watches = self.has_passes or case.rule.kind == "pass" or case.owner == case
  local before = watches and run.backend.native:passes() or {}
  if before[1] or case.is_graph_only then
    compiled, problem = module:visit(self.step, function(graph)
      for _, node in ipairs(graph:nodes()) do
        callees[#callees + 1] = node.callee
      end
    end)
  end
  for _, callee in ipairs(callees) do
    run.externals[callee] = not module:symbol(callee) and zero or nil
  end
  if compiled and not case.is_graph_only then
    compiled, problem = module:sizes()
  end
  for index, pass in ipairs(before[1] and run.backend.native:passes() or {}) do
    if pass.firings > before[index].firings then run.firings[pass.name] = true end
  end
  return compiled and true, problem
end

---@param case ldag.test.Case
---@param target string
---@param only? integer|false the one combine to leave on
---@param only_if_fired? boolean nothing is run unless the case's rule has fired
function Trial:try(case, target, only, only_if_fired)
  local rule, firings = case.rule, {}
  local function new_run(big_endian)
    local run = { case = case, target = target, only = only or nil, firings = firings }
    run.backend = self:backend(target, big_endian, run.only)
    run.externals, run.inputs, run.expected = {}, {}, {}
    return run, construct.module(case, run.backend)
  end
  self.fired = firings
  local run, module = new_run(false)
  local compiled, problem = self:compile(run, module)
  if not compiled then return self:fail(run, "compiling", problem) end
  local is_wanted = firings[rule.name] or not only_if_fired
  if is_wanted then self:interpret(run, module, "the combined graph") end
  if case.has_byte_order and not rule.is_late and (is_wanted or rule.asks_byte_order) then
    local reversed, reversed_module = new_run(true)
    reversed.externals = run.externals
    self:interpret(reversed, reversed_module, "the big-endian graph")
  end
  if only_if_fired and not firings[rule.name] then return end
  self.graphs[case.owner] = (self.graphs[case.owner] or 0) + 1
  for name in pairs(firings) do
    self.firings[name] = (self.firings[name] or 0) + 1
  end
  self.hits[case.owner] = firings[rule.name] and (self.hits[case.owner] or 0) + 1
    or self.hits[case.owner]
  -- Building the batch fires the rules again.
  self.fired = {}
  if case.is_graph_only or run.has_failed or not run.inputs[1] then return end
  self.pending[target] = self.pending[target] or {}
  table.insert(self.pending[target], run)
  if #self.pending[target] >= BATCH_SIZE then self:flush(target) end
end

return Trial
