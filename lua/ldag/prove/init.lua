-- Proves rules with Z3. doc/proving.md says what a proof means; the parts are:
--
--   survey, sizes, schedule   which types to try a rule at
--   rule, cache        the verdict from its cases, and those of earlier runs
--   case, match, plan  the graphs before and after a firing, with unknown values and constants
--   expressions, facts, number   guards
--   evaluator, operations, floats, memory, atomics   what the graphs compute
--   instructions, meaning, registers   the same for selected instructions
--   refinement, probe, tactics, float_tactics   the question for the solver, and ways to make it easier
--   term, smt, solver  formulas, their text, and the processes
--   replay, counterexample   the interpreter's second opinion
--   validator, snapshot, branches, firing   the same question about real firings
local check_options = require("ldag.prove.options").check
local rule = require "ldag.prove.rule"
local solver = require "ldag.prove.solver"

local DEFAULT_SECONDS = 10

---@class ldag.ProveOptions
---@field widths? integer[] for rules without fixed types; in place of the default ones
---@field timeout? number seconds for one query
---@field jobs? integer how many queries run at once; by default, one for each processor
---@field cache? boolean|string keep verdicts in this folder, or with `true` in the user's cache
---@field report? fun(verdict: ldag.Verdict, index: integer) gets each verdict as soon as it is there

local MAX_SECONDS, MAX_JOBS = 100000, 256

---@param rule_set ldag.RuleSet
---@param globs string[]
---@return integer[]? ids
---@return string? problem
local function find_rules(rule_set, globs)
  local ids = {}
  for _, glob in ipairs(globs) do
    local id, problem = rule_set:find(glob)
    local found = id and { { id = id } } or rule_set:list(glob)
    if not found[1] then return nil, problem end
    for _, info in ipairs(found) do
      ids[#ids + 1] = info.id
    end
  end
  return ids
end

---@param rule_set ldag.RuleSet
---@param id integer
---@param process ldag.prove.Process
---@param settings ldag.prove.Settings
---@param cache? ldag.prove.Cache
---@return ldag.Verdict
local function verdict_on(rule_set, id, process, settings, cache)
  local definition = rule_set:definition(id)
  local key = cache and not rule.left_out(definition) and cache.key(rule_set, id, settings)
  local found = cache and key and cache:find(key, definition.name)
  if found then return found end
  local verdict, lasts = rule.prove(rule_set, id, process, settings)
  if cache and key and lasts then cache:add(key, verdict) end
  return verdict
end

---@param rule_set ldag.RuleSet
---@param globs string[]
---@param options? ldag.ProveOptions
---@return ldag.Verdict[]? verdicts
---@return string? problem
return function(rule_set, globs, options)
  options = check_options(options, "widths timeout jobs cache report")
  local ids, unknown = find_rules(rule_set, globs)
  if not ids then return nil, unknown end
  local jobs = math.min(options.jobs or #ids > 1 and solver.processors() or 1, #ids, MAX_JOBS)
  local pool <close>, problem = solver.start(jobs)
  if not pool then return nil, problem end
  local seconds = math.min(options.timeout or DEFAULT_SECONDS, MAX_SECONDS)
  local settings, verdicts = { widths = options.widths, timeout = seconds }, {}
  local Cache = options.cache and require "ldag.prove.cache"
  local folder = options.cache == true and Cache.default_folder() or options.cache
  local cache <close> = type(folder) == "string" and Cache.open(folder, pool.processes[1]:version())
    or nil
  pool:run(#ids, function(process, index)
    verdicts[index] = verdict_on(rule_set, ids[index], process, settings, cache)
    if options.report then options.report(verdicts[index], index) end
  end)
  return verdicts
end
