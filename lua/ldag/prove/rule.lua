-- The verdict on one rule: its cases are checked from the narrowest to the widest, so that a
-- counterexample is as small as it can be.
local Case = require "ldag.prove.case"
local Refinement = require "ldag.prove.refinement"
local counterexample = require "ldag.prove.counterexample"
local match = require "ldag.prove.match"
local plan = require "ldag.prove.plan"
local survey = require "ldag.prove.survey"
local types = require "ldag.prove.types"

---@class ldag.Verdict
---@field name string of the rule
---@field status "proved"|"refuted"|"vacuous"|"unknown"
---@field widths integer[] at which all cases were proved
---@field counterexample? ldag.Counterexample
---@field reason? string why it is unknown
---@field left_out? string the kind of rule that the prover has no model of, such as "floats"
---@field text string `NAME: status`, and the rest

---@class ldag.prove.Settings
---@field widths integer[]
---@field timeout number seconds for each query

local rule = {}

rule.WIDTHS = { 1, 5, 8, 16, 32, 64 }
-- Tried before a rule is called vacuous.
local UNUSUAL_WIDTHS = { 1, 2, 3, 4, 7, 8, 12, 24, 48, 128 }
-- After a timeout the verdict can only get worse, and a counterexample is mostly quick to find.
local MAX_TIMEOUTS, SHORTER = 3, 10

---@param case ldag.prove.Case
---@return integer widest lane
---@return integer lanes the most, or 0 without vectors
local function size_of(case)
  local widest, lanes = 0, 0
  for word in pairs(case.chosen) do
    widest = math.max(widest, types.bits(word))
    lanes = math.max(lanes, types.is_vector(word) and types.lanes(word) or 0)
  end
  return widest, lanes
end

---Every way in which a rule can fire.
---@param universe ldag.prove.Universe
---@param process ldag.prove.Process
---@param tree ldag.RuleTree
---@param found ldag.prove.Survey
---@return ldag.prove.Case[]
---@return ldag.prove.Gap?
function rule.cases(universe, process, tree, found)
  local cases, gap = Case.enumerate(universe, process, function(case)
    case.root, case.early_guards = case:input(), found.early_guards
    case.splats = not found.moves_lanes and not found.touches_memory
    case.values[tree.root] = case.root
    match.pattern(case, tree.pattern, case.root)
    match.clauses(case, tree.clauses)
    plan.results(case, tree)
    match.finish(case)
  end)
  -- Bytes come before odd widths and single bits, whose counterexamples are harder to read.
  for index, case in ipairs(cases) do
    case.width, case.lanes = size_of(case)
    local rank = case.width == 8 and 0 or case.width
    case.order = (rank * (types.MAX_LANES + 1) + case.lanes) * (#cases + 1) + index
  end
  table.sort(cases, function(first, second)
    return first.order < second.order
  end)
  return cases, gap
end

---@param words table<integer, true>
---@return string
local function names_of(words)
  local names = {}
  for index, word in ipairs(survey.sorted(words)) do
    names[index] = types.name(word)
  end
  return table.concat(names, ", ")
end

---What has come of a rule's cases so far.
---@class ldag.prove.Tally
---@field matches? boolean
---@field proved ldag.prove.Case[]
---@field undecided? integer the narrowest width of a case that is not decided
---@field reason? string
---@field gap? ldag.prove.Gap
---@field counterexample? ldag.Counterexample

---@param case ldag.prove.Case
---@param answer ldag.prove.Answer
---@param example? ldag.Counterexample
---@param seconds number
---@return string
local function reason_for(case, answer, example, seconds)
  local place = next(case.chosen) and " at " .. names_of(case.chosen) or ""
  if example then
    return ("the interpreter does not confirm Z3's counterexample%s: %s"):format(
      place,
      example.text
    )
  end
  return answer == "timeout" and ("timeout after %g s%s"):format(seconds, place)
    or "Z3 failed" .. place
end

---@param tally ldag.prove.Tally
---@param cases ldag.prove.Case[]
---@param seconds number
local function check_cases(tally, cases, seconds)
  local known, timeouts = {}, 0
  for index, case in ipairs(cases) do
    local refinement, process = Refinement.new(case), case.process
    refinement.is_hasty = timeouts > 0
    local answer = refinement:check(timeouts > 0 and seconds / SHORTER or seconds, known)
    local example = answer == "sat" and refinement:simplify_model() and counterexample(refinement)
      or nil
    if example and example.confirmed then
      tally.counterexample = example
      return
    elseif answer == "unsat" and not tally.matches then
      answer = process:check { formula = refinement.matches, seconds = seconds, known = known }
      tally.matches = answer == "sat"
      answer = tally.matches and "unsat" or answer
    end
    if answer == "unsat" then
      table.insert(tally.proved, case)
    else
      tally.reason = tally.reason or reason_for(case, answer, example, seconds)
      tally.undecided, timeouts = math.min(tally.undecided or case.width, case.width), timeouts + 1
    end
    for later = index + 1, timeouts == MAX_TIMEOUTS and #cases or 0 do
      tally.undecided = math.min(tally.undecided, cases[later].width)
    end
    if timeouts == MAX_TIMEOUTS then return end
  end
end

---@param tally ldag.prove.Tally
---@return integer[] widths
---@return string text
local function coverage(tally)
  local widths, lanes, names = {}, {}, {}
  for _, case in ipairs(tally.proved) do
    for word in pairs(case.width < (tally.undecided or math.huge) and case.chosen or {}) do
      widths[types.bits(word)] = true
      lanes[types.is_vector(word) and types.lanes(word) or 0] = true
    end
  end
  local list, has_scalars = survey.sorted(widths), lanes[0]
  for index, bits in ipairs(list) do
    names[index] = "i" .. bits
  end
  lanes[0] = nil
  local text = "at " .. (names[1] and table.concat(names, ", ") or "its fixed types")
  if next(lanes) then
    local counts = table.concat(survey.sorted(lanes), ", ")
    text = ("%s%s in vectors of %s lanes"):format(text, has_scalars and ", and" or ",", counts)
  end
  return list, text
end

---@param name string
---@param tally ldag.prove.Tally
---@return ldag.Verdict
local function verdict_of(name, tally)
  local widths, covered = coverage(tally)
  local verdict, detail = { name = name, status = "proved", widths = widths }, " " .. covered
  if tally.counterexample then
    verdict.status, verdict.widths, verdict.counterexample = "refuted", {}, tally.counterexample
    detail = ": " .. tally.counterexample.text
  elseif tally.gap then
    verdict.status, verdict.widths, verdict.reason = "unknown", {}, tally.gap.reason
    verdict.left_out = tally.gap.kind ~= "size" and tally.gap.kind ~= "analyses" and tally.gap.kind
      or nil
    detail = ": " .. tally.gap.reason
  elseif tally.reason then
    verdict.status, verdict.reason = "unknown", tally.reason
    detail = ": " .. tally.reason .. (widths[1] and "; it holds " .. covered or "")
  elseif not tally.matches then
    verdict.status, verdict.widths = "vacuous", {}
    detail = ": its pattern, its guards and the types of its result never hold together"
  end
  verdict.text = ("%s: %s%s"):format(name, verdict.status, detail)
  return verdict
end

---The widths to try, each list only if the rule matches at none of those before.
---@param widths integer[]
---@return integer[][]
local function widenings(widths)
  local lists, widest = { widths }, math.max(table.unpack(widths))
  for _, bits in ipairs(rule.WIDTHS) do
    if bits > widest then table.insert(lists, { bits, table.unpack(lists[#lists]) }) end
  end
  for index, bits in ipairs(rule.WIDTHS) do
    if widths[index] ~= bits then
      table.insert(lists, rule.WIDTHS)
      break
    end
  end
  table.insert(lists, UNUSUAL_WIDTHS)
  return lists
end

local WALKER = { kind = "walkers", reason = "a walker is checked as it fires, by --validate" }
local FLOATS = { kind = "floats", reason = "it matches no integer, and floats are not modelled" }

---@param rule_set ldag.RuleSet
---@param id integer
---@param process ldag.prove.Process
---@param settings ldag.prove.Settings
---@return ldag.Verdict
function rule.prove(rule_set, id, process, settings)
  local definition = rule_set:definition(id)
  local left_out = definition.kind == "walker" and WALKER or survey.target_gap(definition)
  if left_out then return verdict_of(definition.name, { gap = left_out, proved = {} }) end
  local tree = rule_set:tree(id)
  local found = survey.of(tree)
  local tally = { gap = found.gap, proved = {} }
  for _, widths in ipairs(tally.gap and {} or widenings(settings.widths)) do
    local universe, is_fixed = survey.universe(definition, found, widths)
    local cases, gap = rule.cases(universe, process, tree, found)
    tally = { gap = gap, proved = {} }
    check_cases(tally, cases, settings.timeout)
    if is_fixed or gap or tally.matches or tally.reason or tally.counterexample then break end
  end
  if found.asks_kind and not (tally.matches or tally.reason) then
    tally.gap = tally.gap or FLOATS
  end
  return verdict_of(definition.name, tally)
end

return rule
