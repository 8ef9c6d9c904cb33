-- The verdict on one rule: its cases are checked from the narrowest to the widest, so that a
-- counterexample is as small as it can be.
local Case = require "ldag.prove.case"
local Refinement = require "ldag.prove.refinement"
local counterexample = require "ldag.prove.counterexample"
local match = require "ldag.prove.match"
local plan = require "ldag.prove.plan"
local schedule = require "ldag.prove.schedule"
local survey = require "ldag.prove.survey"
local types = require "ldag.prove.types"

---@class ldag.Verdict
---@field name string of the rule
---@field firings? integer of a walker or a pass that is checked
---@field status "proved"|"checked"|"refuted"|"vacuous"|"unknown"
---@field widths integer[] at which all cases were proved
---@field formats string[] likewise, of floats
---@field cached? boolean it is that of an earlier run
---@field counterexample? ldag.Counterexample
---@field reason? string why it is unknown
---@field left_out? string the kind of rule that the prover has no model of, such as "floats"
---@field text string `NAME: status`, and the rest

---@class ldag.prove.Settings
---@field widths? integer[]
---@field timeout number seconds for each query
---@field is_stock? boolean there are no other scripts

local rule = {}

-- After a timeout the verdict can only get worse, and a counterexample is mostly quick to find. So
-- queries get less time, and a stage ends with its next timeout.
local MAX_TIMEOUTS, SHORTER = 6, 10

---Every way in which a rule can fire.
---@param universe ldag.prove.Universe
---@param process ldag.prove.Process
---@param tree ldag.RuleTree
---@param found ldag.prove.Survey
---@param visit fun(case: ldag.prove.Case): any true stops
---@return ldag.prove.Gap?
function rule.each_case(universe, process, tree, found, visit)
  return Case.enumerate(universe, process, function(case)
    case.root, case.early_guards = case:input(), found.early_guards
    case.separate_phis, case.intrinsics = found.separate_phis, found.intrinsics
    case.splats = not found.moves_lanes and not found.touches_memory and not case:selects()
    case.values[tree.root] = case.root
    match.pattern(case, tree.pattern, case.root)
    match.clauses(case, tree.clauses)
    case:require(case.is_fresh or not next(universe.checked or {}))
    plan.results(case, tree)
    match.finish(case)
  end, visit)
end

local FAST_MATH = {
  kind = "floats",
  reason = "it relies on or adds reassoc, arcp, contract or afn, which are not modelled",
}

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
---@field cases integer
---@field free_sizes integer the most that one case has chosen
---@field timeouts integer
---@field known table<string, ldag.prove.Answer>
---@field held table<integer, true> the types of the cases that are proved in every combination
---@field universe? ldag.prove.Universe the largest whose cases have all been tried
---@field has_matched_in_full? boolean in a stage that was no sample
---@field is_unsteady? boolean Z3 or the interpreter has failed, and may not next time
---@field is_cut_short? boolean some stage was not finished
---@field undecided number the narrowest width of a case that is not decided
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
---@param case ldag.prove.Case
---@param seconds number
---@return boolean holds
local function check_case(tally, case, seconds)
  local refinement, known = Refinement.new(case), tally.known
  refinement.is_hasty = tally.timeouts > 0
  local answer = refinement:check(refinement.is_hasty and seconds / SHORTER or seconds, known)
  local example = answer == "sat" and refinement:simplify_model() and counterexample(refinement)
    or nil
  if example and example.confirmed then
    tally.counterexample = example
    return false
  elseif answer == "unsat" and not tally.matches then
    answer = case.process:check { formula = refinement.matches, seconds = seconds, known = known }
    tally.matches = answer == "sat"
    answer = tally.matches and "unsat" or answer
  end
  if answer == "unsat" then return true end
  if answer == "fast-math" then
    -- Wider formats would only say the same, and slowly.
    tally.gap, tally.timeouts = tally.gap or FAST_MATH, MAX_TIMEOUTS
    return false
  end
  tally.is_unsteady = tally.is_unsteady or answer ~= "timeout"
  local widest = 0
  for word in pairs(case.chosen) do
    widest = math.max(widest, types.bits(word))
  end
  tally.reason = tally.reason or reason_for(case, answer, example, seconds)
  tally.undecided, tally.timeouts = math.min(tally.undecided, widest), tally.timeouts + 1
  return false
end

---@param tally ldag.prove.Tally
---@param stage ldag.prove.Stage
---@param each_case fun(universe: ldag.prove.Universe, visit: function): ldag.prove.Gap?
---@param seconds number
local function check_stage(tally, stage, each_case, seconds)
  local held, is_stopped = {}, false
  local gap = each_case(stage.universe, function(case)
    tally.cases, tally.free_sizes = tally.cases + 1, math.max(tally.free_sizes, case.free_sizes)
    local holds = check_case(tally, case, seconds)
    for word in pairs(holds and case.chosen or {}) do
      held[word] = true
    end
    is_stopped = not holds and (tally.counterexample ~= nil or tally.timeouts > 1)
    return is_stopped
  end)
  tally.gap, tally.is_cut_short = tally.gap or gap, tally.is_cut_short or is_stopped
  -- A rule that matches in no full stage is named by what it has matched at.
  local counts = not stage.is_sample or not tally.has_matched_in_full
  if tally.is_cut_short or not counts then return end
  for word in pairs(held) do
    tally.held[word] = true
  end
  tally.has_matched_in_full = tally.has_matched_in_full or not stage.is_sample and tally.matches
  tally.universe = not stage.is_sample and stage.universe or tally.universe
end

---Vectors may have been tried at fewer widths than scalars.
---@param universe ldag.prove.Universe
---@param widths integer[]
---@param counts integer[] of lanes
---@return string
local function lane_limit(universe, widths, counts)
  local has = {}
  for _, word in ipairs(universe.checked and universe.types or {}) do
    has[word] = true
  end
  for index, bits in ipairs(widths) do
    local word = types.integer(bits)
    if has[word] and not has[types.vector(counts[1], word)] and index > 1 then
      return (" of up to %d bits"):format(widths[index - 1])
    end
  end
  return ""
end

---@param tally ldag.prove.Tally
---@return integer[] widths
---@return string[] formats
---@return string text
local function coverage(tally)
  local widths, float_widths, lanes, names, formats = {}, {}, {}, {}, {}
  for word in pairs(tally.held) do
    if not types.is_pointer(word) and types.bits(word) < tally.undecided then
      (types.is_float(word) and float_widths or widths)[types.bits(word)] = true
      lanes[types.is_vector(word) and types.lanes(word) or 0] = true
    end
  end
  local list, has_scalars = survey.sorted(widths), lanes[0]
  for index, bits in ipairs(list) do
    names[index] = "i" .. bits
  end
  for index, bits in ipairs(survey.sorted(float_widths)) do
    formats[index], names[#names + 1] = types.FORMATS[bits], types.FORMATS[bits]
  end
  lanes[0] = nil
  local text = "at " .. (names[1] and table.concat(names, ", ") or "its fixed types")
  if next(lanes) then
    local counts = survey.sorted(lanes)
    text = ("%s%s in vectors of %s lanes%s"):format(
      text,
      has_scalars and ", and" or ",",
      table.concat(counts, ", "),
      lane_limit(tally.universe, list, counts)
    )
  end
  return list, formats, text
end

---@param name string
---@param tally ldag.prove.Tally
---@return ldag.Verdict
local function verdict_of(name, tally)
  local widths, formats, covered = coverage(tally)
  local verdict, detail =
    { name = name, status = "proved", widths = {}, formats = {} }, " " .. covered
  if tally.counterexample then
    verdict.status, verdict.counterexample = "refuted", tally.counterexample
    detail = ": " .. tally.counterexample.text
  elseif tally.gap then
    verdict.status, verdict.reason = "unknown", tally.gap.reason
    verdict.left_out = tally.gap.kind ~= "size" and tally.gap.kind ~= "analyses" and tally.gap.kind
      or nil
    detail = ": " .. tally.gap.reason
  elseif tally.reason then
    verdict.status, verdict.reason = "unknown", tally.reason
    detail = ": " .. tally.reason .. ((widths[1] or formats[1]) and "; it holds " .. covered or "")
  elseif not tally.matches then
    verdict.status = "vacuous"
    detail = ": its pattern, its guards and the types of its result never hold together"
  end
  if not tally.counterexample and not tally.gap and tally.matches then
    verdict.widths, verdict.formats = widths, formats
  end
  verdict.text = ("%s: %s%s"):format(name, verdict.status, detail)
  return verdict
end

---@param rule_set ldag.RuleSet
---@param id integer
---@param process ldag.prove.Process
---@param settings ldag.prove.Settings
---@return ldag.Verdict
---@return boolean? lasts another run would give the same, and no sooner
function rule.prove(rule_set, id, process, settings)
  local definition = rule_set:definition(id)
  local tally = { held = {}, known = {}, undecided = math.huge }
  tally.cases, tally.free_sizes, tally.timeouts = 0, 0, 0
  local tree = rule_set:tree(id)
  local found = survey.of(tree, definition.target)
  local function each_case(universe, visit)
    return rule.each_case(universe, process, tree, found, visit)
  end
  -- What has no model keeps a rule from being proved, but its other alternatives may refute it.
  tally.gap = found.gap
  if tree.names_long_float then return verdict_of(definition.name, tally), true end
  local next_stage = schedule.stages(definition, found, settings.widths)
  while not tally.counterexample and tally.timeouts < MAX_TIMEOUTS do
    local stage = next_stage(tally)
    if not stage or stage.is_last_resort and (tally.matches or tally.reason or tally.gap) then
      break
    end
    check_stage(tally, stage, each_case, settings.timeout)
    if tally.gap and (tally.cases == 0 or tally.gap.kind == "size") then break end
  end
  return verdict_of(definition.name, tally), not (tally.counterexample or tally.is_unsteady)
end

return rule
