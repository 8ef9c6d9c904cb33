-- Makes a failing case smaller, for as long as it fails in the same place. Each round tries every
-- single step at once, since machine code is linked in batches, and takes the first that still fails.
local cases = require "ldag.test.cases"
local construct = require "ldag.test.construct"
local new_random = require "ldag.test.random"
local shapes = require "ldag.test.shapes"
local typing = require "ldag.test.typing"
local words = require "ldag.words"

local MAX_ROUNDS, MAX_STEPS, INPUTS = 60, 300, 24

local case_options = words "loops asks_cpu drops_result is_dirty loads_first"
local term_options = words [[
  extra_place later_store_place starts_block known_zero known_one sign_bits well_defined escapes
]]
local shared = { rule = true, random = true, guards = true, tests = true, owner = true }

---@param value any
---@param copies table<table, table>
---@return any
local function copy_of(value, copies)
  if type(value) ~= "table" then return value end
  if not copies[value] then
    copies[value] = {}
    for key, item in pairs(value) do
      copies[value][key] = shared[key] and item or copy_of(item, copies)
    end
  end
  return copies[value]
end

---@param case ldag.test.Case
---@param old ldag.test.Term
---@param new ldag.test.Term
local function replace(case, old, new)
  for _, term in ipairs(case.terms) do
    for index, operand in ipairs(term) do
      if operand == old then term[index] = new end
    end
    if term.next == old then term.next = new end
  end
  if case.root == old then case.root = new end
end

---@alias ldag.test.Step fun(case: ldag.test.Case, term: ldag.test.Term)

---Calls `add` with each way to make a term's part of the graph smaller.
---@param term ldag.test.Term
---@param add fun(step: ldag.test.Step)
local function cuts(term, add)
  if not term[1] or term.is_address or term.leaves_unless then return end
  add(function(case, own)
    case.root, case.drops_result = own, nil
  end)
  if term.lane.kind == "void" then return end
  add(function(case, own)
    local parameter = shapes.new_term()
    parameter.lane, parameter.shape = own.lane, own.shape
    parameter.is_amount, parameter.indexes = own.is_amount, own.indexes
    if own.is_near or own == case.root then shapes.give_up() end
    replace(case, own, parameter)
  end)
  for index, operand in ipairs(term) do
    if typing.name(operand) == typing.name(term) then
      add(function(case, own)
        replace(case, own, own[index])
      end)
    end
  end
end

---The same for what makes it plainer.
---@param term ldag.test.Term
---@param add fun(step: ldag.test.Step)
local function simplifications(term, add)
  for _, option in ipairs(term_options) do
    if term[option] then add(function(_, own)
      own[option] = nil
    end) end
  end
  for flag in require("ldag.keys").sorted(term.flags) do
    add(function(_, own)
      own.flags[flag] = nil
    end)
  end
  if term.op == "const" and term.lanes and not term.picks_from then
    add(function(_, own)
      own.lanes, own.literal, own.drawn_for = nil, own.lanes[1], nil
    end)
  end
  if term.shape.count > 0 then add(function(_, own)
    own.shape.count = 0
  end) end
  local bits = term.lane.kind == "integer" and term.lane.bits or 1
  for _, narrower in ipairs { 8, 32 } do
    if bits > narrower then add(function(_, own)
      own.lane.bits = narrower
    end) end
  end
  local value = bits > 1 and term.op == "const" and not term.lanes and term.value or 0
  for _, smaller in ipairs { 1, 2, value >> 1 } do
    if smaller > 0 and math.ult(smaller, value) and not term.is_near then
      add(function(_, own)
        own.literal, own.drawn_for = smaller, nil
      end)
    end
  end
end

---@param case ldag.test.Case
---@return { step: ldag.test.Step, term: ldag.test.Term }[] steps the boldest first
local function steps_of(case)
  local steps = {}
  local function adder(term)
    return function(step)
      steps[#steps + 1] = #steps < MAX_STEPS and { step = step, term = term } or nil
    end
  end
  for _, option in ipairs(case_options) do
    if case[option] then adder(case.root)(function(copy)
      copy[option] = false
    end) end
  end
  for index = 1, #case.statements do
    adder(case.root)(function(copy)
      table.remove(copy.statements, index)
    end)
  end
  for _, each in ipairs { cuts, simplifications } do
    for index = #case.terms, 1, -1 do
      local term = case.terms[index]
      if each ~= cuts or term ~= case.root or term.lane.kind ~= "void" then
        each(term, adder(term))
      end
    end
  end
  return steps
end

---@param fault ldag.test.Fault
---@param step ldag.test.Step
---@param term ldag.test.Term
---@return ldag.test.Case? case nil if the step leaves no valid graph, or changes nothing
local function take(fault, step, term)
  local old, copies = fault.run.case, {}
  local case = copy_of(old, copies)
  case.random, case.owner, case.input_count = new_random(1), case, INPUTS
  for _, each in ipairs(case.terms) do
    if each.op == "const" and not each.picks_from then
      each.literal, each.equals = (each.equals or each).value, nil
    end
  end
  -- The input that has shown the fault may well show it again.
  case.known_input = fault.input and { poisoned = false, fork = fault.input.fork }
  for index, parameter in ipairs(fault.input and old.parameters or {}) do
    local own = copies[parameter.carries or parameter]
    case.known_input[own], case.known_input.memory = fault.input[index], fault.input.memory
    if fault.input.poisoned == index then case.known_input.poisoned = own end
  end
  local is_valid, text = pcall(function()
    step(case, copies[term])
    cases.revise(case)
    return construct.module(case, fault.run.backend):dump "read"
  end)
  return is_valid and text and text ~= construct.module(old, fault.run.backend):dump "read" and case
    or nil
end

---@param trial ldag.test.Trial
---@param fault ldag.test.Fault
---@return ldag.test.Fault
return function(trial, fault)
  for _ = 1, MAX_ROUNDS do
    local run, tried = fault.run, {}
    if run.only then
      -- It is easier to show with the other combines on.
      tried[1] = copy_of(run.case, {})
      tried[1].owner = tried[1]
      trial:try(tried[1], run.target)
    end
    for _, entry in ipairs(steps_of(run.case)) do
      local last = trial.faults[tried[#tried]]
      if last and last.place == fault.place then break end
      local case = take(fault, entry.step, entry.term)
      if case then
        table.insert(tried, case)
        trial:try(case, run.target, run.only)
      end
    end
    if fault.place == "machine code" then trial:finish() end
    local smaller
    for _, case in ipairs(tried) do
      local found = trial.faults[case]
      smaller = smaller or found and found.place == fault.place and found
    end
    if not smaller then break end
    fault = smaller
  end
  return fault
end
