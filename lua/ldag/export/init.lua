-- A rule as `@src` and `@tgt` pairs in LLVM IR. The prover's cases are the rule's forms at real types;
-- each form is built as two functions, and the module's own printer spells them.
local Case = require "ldag.prove.case"
local Function = require "ldag.export.function"
local Refinement = require "ldag.prove.refinement"
local keys = require "ldag.keys"
local rule = require "ldag.prove.rule"
local schedule = require "ldag.prove.schedule"
local solver = require "ldag.prove.solver"
local survey = require "ldag.prove.survey"
local term = require "ldag.prove.term"

local all, no, resolve = term.all, term.no, Case.resolve

local WIDTHS = { 8, 16, 32 }
local MAX_FORMS, MAX_CASES, SECONDS = 16, 300, 2
-- A longer guard is of no use to a reader.
local MAX_GUARD_OPERATIONS = 40

---@class ldag.ExportOptions
---@field widths? integer[] to choose the types from; by default 8, 16 and 32
---@field constants? boolean give concrete constants even where the guard could be assumed

---@param node ldag.prove.Node
---@return string form its operations, without their types
local function form_of(node)
  local parts = {}
  for index, operand in ipairs(resolve(node)) do
    parts[index] = form_of(operand)
  end
  return ("%s(%s)"):format(resolve(node).op, table.concat(parts, ","))
end

---@param case ldag.prove.Case
---@return string? reason why two functions cannot say what the case does
local function obstacle(case)
  for _, node in ipairs(case.nodes) do
    if node.op == "phi" or node.op == "br" then return "it changes control flow" end
    if not node.is_new and (node.op == "aext" or node.op:find "xload$") then
      return "it matches an extension by unspecified bits, which LLVM IR lacks"
    end
    if node.op == "store" and node ~= case.root or node.op == "store" and #case.stores ~= 1 then
      return "it relies on the engine for the order of stores"
    end
  end
  return case.big_endian and "it is for big-endian targets" or nil
end

---@param process ldag.prove.Process
---@param formula ldag.prove.Term
---@return boolean can_hold
local function holds(process, formula)
  return process:check { formula = formula, seconds = SECONDS } == "sat"
end

---Of the cases with one form, the best: its old code is not always poison, and few of its types are i1.
---@param definition ldag.Definition
---@param tree ldag.RuleTree
---@param process ldag.prove.Process
---@param widths integer[]
---@return ldag.prove.Refinement[]
---@return string? reason if there is none
local function forms_of(definition, tree, process, widths)
  local found, forms, places, count = survey.of(tree), {}, {}, 0
  local tally, reason = { cases = 0, free_sizes = 0 }, found.gap and found.gap.reason
  local next_stage = schedule.stages(definition, found, widths)
  local function visit(case)
    count, reason = count + 1, obstacle(case) or reason
    local form = case.stores[1] and form_of(case.stores[1]) or ""
    for _, pair in ipairs(case.pairs) do
      form = form .. form_of(pair.old) .. form_of(pair.new)
    end
    local place = places[form] or #forms + 1
    local rival = forms[place]
    local may_be_better = not rival
      or not rival.has_value
      or case.free_sizes > rival.case.free_sizes
    local refinement = may_be_better and not obstacle(case) and Refinement.new(case)
    if refinement and holds(process, refinement.matches) then
      local has_value = all(refinement.matches, no(refinement.evaluator.old_undefined))
      for _, lane in ipairs(refinement.lanes) do
        has_value = all(has_value, no(lane.old.poison))
      end
      refinement.has_value = holds(process, has_value) and has_value or nil
      if refinement.has_value or not rival then
        forms[place], places[form] = refinement, place
      end
    end
    return count >= MAX_CASES or #forms == MAX_FORMS
  end
  repeat
    local stage = next_stage(tally)
    local gap = stage and rule.each_case(stage.universe, process, tree, found, visit)
    reason = gap and gap.reason or reason
  until not stage or forms[1] or reason
  return forms, reason or "it never matches"
end

---Gives values to all that LLVM IR cannot leave open: flags, and what the target and the uses say.
---@param refinement ldag.prove.Refinement
---@param wants_flags boolean an old node is to have as many as it can, else as few
---@param is_concrete boolean the constants get values too
---@return table<ldag.prove.Term, ldag.prove.Term> values
local function pin(refinement, wants_flags, is_concrete)
  local case, formula, open = refinement.case, refinement.has_value or refinement.matches, {}
  local function prefer(condition)
    if holds(case.process, all(formula, condition)) then formula = all(formula, condition) end
  end
  local function leave_open(x)
    if open[x] ~= nil then return end
    open[x] = x.name ~= nil and x.bits ~= nil
    for _, operand in ipairs(x) do
      leave_open(operand)
    end
  end
  for _, node in ipairs(case.nodes) do
    -- What is in memory, or is arbitrary, has no one value either.
    local is_unknown = node.bits and node.op ~= "store" or node.op == "undef"
    for _, lane in ipairs(is_unknown and not node.is_new and refinement.evaluator:value(node) or {}) do
      leave_open(lane.bits)
    end
    for _, lane in ipairs(node.op == "input" and refinement.evaluator:value(node) or {}) do
      open[lane.bits] = not Function.must_be_constant(case, node)
      prefer(no(lane.poison))
    end
    for name, flag in keys.sorted(node.flags) do
      local is_wanted = wants_flags and name ~= "volatile" and name ~= "atomic"
      if flag.name then prefer(is_wanted and flag or no(flag)) end
    end
  end
  -- Zeros, ones and equal constants would let other combines take the example.
  local earlier
  for _, node in ipairs(case.nodes) do
    local lane = node.constant and not node.constant.value and node.constant
    if lane and is_concrete then
      prefer(all(no(term.below(lane, 2)), no(term.is(lane, -1))))
      prefer(term.below(lane, 256))
      if earlier and earlier.bits == lane.bits then prefer(no(term.equal(lane, earlier))) end
      earlier = lane
    elseif lane then
      open[lane.op == "zero_extend" and lane[1] or lane] = true
    end
  end
  assert(holds(case.process, formula))
  -- What is never asked about is read from the same model when it is needed.
  return setmetatable({}, {
    __index = function(values, x)
      if not x.name or open[x] or not is_concrete and case.analysed[x] then return nil end
      values[x] = term.of_value(case.process:value(x), x.bits)
      return values[x]
    end,
  })
end

---@param refinement ldag.prove.Refinement
---@param wants_flags boolean
---@param is_concrete boolean
---@return string? pair
---@return string? problem
local function pair_of(refinement, wants_flags, is_concrete)
  local values = pin(refinement, wants_flags, is_concrete)
  local text, operations = Function.print_pair(refinement, values)
  if is_concrete or text and operations <= MAX_GUARD_OPERATIONS then
    return text, not text and operations or nil
  end
  return pair_of(refinement, wants_flags, true)
end

---@param refinement ldag.prove.Refinement
---@return boolean
local function passes_flags(refinement)
  for _, node in ipairs(refinement.evaluator.new_nodes) do
    for _, flag in pairs(node.flags) do
      if flag ~= term.TRUE then return true end
    end
  end
  return false
end

---@param name string
---@param pairs_of_functions string[]
---@return string
local function join(name, pairs_of_functions)
  local parts, declarations = { ("; %s\n"):format(name:gsub("%c", "?")) }, {}
  for index, text in ipairs(pairs_of_functions) do
    local suffix = pairs_of_functions[2] and "_" .. index or ""
    for definition in text:gmatch "\ndefine .-\n}\n" do
      table.insert(parts, (definition:gsub("@(%a%a%a)%(", "@%1" .. suffix .. "(", 1)))
    end
    for declaration in text:gmatch "\ndeclare [^\n]*" do
      declarations[declaration] = true
    end
  end
  for declaration in keys.sorted(declarations) do
    table.insert(parts, declaration)
  end
  return table.concat(parts) .. (next(declarations) and "\n" or "")
end

---@param rule_set ldag.RuleSet
---@param name string
---@param options ldag.ExportOptions
---@return string? text
---@return string? problem
return function(rule_set, name, options)
  require("ldag.prove.options").check({ widths = options.widths }, "widths")
  local id, unknown = rule_set:find(name)
  if not id then return nil, unknown end
  local definition = rule_set:definition(id)
  local function refuse(reason)
    return nil, ("'%s' cannot be exported: %s"):format(name, reason)
  end
  if definition.kind ~= "rule" then return refuse "it is Lua code, and no rule" end
  if definition.phases[1] == "select" or definition.phases[1] == "peephole" then
    return refuse "LLVM IR has no selected instructions"
  end
  local pool <close>, problem = solver.start(1)
  if not pool then return nil, problem end
  local forms, reason =
    forms_of(definition, rule_set:tree(id), pool.processes[1], options.widths or WIDTHS)
  local texts, seen = {}, {}
  for _, refinement in ipairs(forms) do
    for _, wants_flags in ipairs { false, passes_flags(refinement) or nil } do
      local text, failure = pair_of(refinement, wants_flags, options.constants or false)
      reason = failure or reason
      if text and not seen[text] then
        texts[#texts + 1], seen[text] = text, true
      end
    end
  end
  if not texts[1] then return refuse(reason) end
  return join(name, texts)
end
